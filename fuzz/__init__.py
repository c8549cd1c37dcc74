"""Coverage-guided fuzzing of the readers of users' texts."""
