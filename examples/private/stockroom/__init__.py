"""A small private package, which no model has seen. examples/python_package.py uses it."""

from stockroom.shelves import Crate, Depot, open_depot

__all__ = ["Crate", "Depot", "open_depot"]
