"""Ready constraints, built on the public interface alone."""
