"""`@fold`: a memoized function of a finished tree, safe at any depth."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Generic, TypeVar

from chopchop.space.pruner import positional
from chopchop.space.visit import Child

Value = TypeVar("Value")


class Fold(Generic[Value]):
    def __init__(self, body: Callable[..., Value]) -> None:
        update_wrapper(self, body)
        self.body = body

    def __call__(self, tree: Any, /, *arguments: Any, **named: Any) -> Value:
        if named:
            arguments = positional(self.body, tree, arguments, named)
        if type(tree) is Child:
            tree = tree.finished(f"called the fold `{self.body.__name__}` on")
        if (store := getattr(tree, "_store", None)) is None:
            return self.body(tree, *arguments)
        value: Value = store.remembered(self.body, tree, arguments)
        return value


def fold(body: Callable[..., Value]) -> Fold[Value]:
    """Mark a pure function of a finished tree and hashable arguments."""
    return Fold(body)
