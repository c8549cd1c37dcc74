"""Python's types as constraints. A type means what Pydantic means by it."""
