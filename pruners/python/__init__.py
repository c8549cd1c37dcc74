"""Python that compiles, and that uses only what exists."""

from chopchop.pruners.python.constraint import grammar, valid_program
from chopchop.pruners.python.judges import Mypy

__all__ = ["Mypy", "grammar", "valid_program"]
