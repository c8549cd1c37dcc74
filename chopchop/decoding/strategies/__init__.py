"""The ways to choose tokens from a local model's scores under a constraint."""
