"""Models, and the ways to sample from them under a constraint."""
