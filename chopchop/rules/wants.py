"""What a rule asks of a child's type: anything, one type, one of several, or a property."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from chopchop.rules.refusals import Refused

Type = TypeVar("Type")


class SuchThat:
    """The types for which `test(type, *arguments)` holds.

    Two of these are equal if their parts are, so `test` should be a function with a name: a
    `lambda` inside a rule is a new function at every run, and nothing would be shared.
    """

    __slots__ = ("_hash", "arguments", "test")

    def __init__(self, test: Callable[..., object], *arguments: Hashable) -> None:
        self.test, self.arguments, self._hash = test, arguments, hash((test, arguments))

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is SuchThat
            and self.test == other.test
            and self.arguments == other.arguments
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return SuchThat, (self.test, *self.arguments)

    def __repr__(self) -> str:
        name = getattr(self.test, "__name__", repr(self.test))
        return f"{name}({', '.join(map(described, self.arguments))})"


def fits(type_: Any, want: Any) -> bool:
    """Whether a type is wanted. A want is `None` for any, a frozenset, a `SuchThat`, or a type."""
    if want is None or type_ is want:
        return True
    if type(want) is SuchThat:
        return bool(want.test(type_, *want.arguments))
    return bool(type_ == want) or (type(want) is frozenset and type_ in want)


def expect(type_: Type, want: Any) -> Type:
    """In a rule: refuse unless `type_` fits `want`, and give `type_`."""
    if not fits(type_, want):
        raise Refused(lambda: f"expected a value of type {described(want)}, not {type_}")
    return type_


def described(want: Any) -> str:
    if type(want) is frozenset and want:
        return " or ".join(sorted(map(str, want)))
    return "any" if want is None else str(want)
