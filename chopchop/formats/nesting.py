"""Recursion without Python's stack: generators that yield the calls that they make."""

from collections.abc import Generator
from typing import Any, TypeVar

T = TypeVar("T")
Nested = Generator[Any, Any, T]
"""A computation that yields other such computations, and is sent their results."""


def unnested(root: Nested[T]) -> T:
    stack: list[Nested[Any]] = [root]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as stop:
            stack.pop()
            result = stop.value
    return result  # type: ignore[no-any-return]
