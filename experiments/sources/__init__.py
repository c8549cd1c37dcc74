"""Public data sets: where each is published, and how it becomes the files that benchmarks read."""
