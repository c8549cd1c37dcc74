"""Constraints inside other inference engines. Each module imports the engine that it serves."""
