"""Immutable records that are hashed once, because a pruner's arguments are hashed at every call."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, TypeVar, dataclass_transform

T = TypeVar("T")


class Value:
    """A record that is compared by its fields. Declare one with `@value`:

    @value
    class Point(Value):
        x: int
        y: int
    """

    __slots__ = ("_hash",)
    _hash: int
    _fields: ClassVar[Callable[[Any], object]]

    def __post_init__(self) -> None:
        self._hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            kind = type(self)
            self._hash = hash((kind, kind._fields(self)))
        return self._hash

    def __eq__(self, other: Any) -> bool:
        kind = type(self)
        return self is other or (kind is type(other) and kind._fields(self) == kind._fields(other))

    def __reduce__(self) -> tuple[Any, ...]:
        # The hash of a string differs from process to process, so a pickle must not keep ours.
        kind: Any = type(self)
        return kind, tuple(getattr(self, name) for name in kind.__match_args__)


class Caching(Value):
    """A value with room for `cached_property`."""


@dataclass_transform(frozen_default=True)
def value(kind: type[T]) -> type[T]:
    """Makes a subclass of `Value` a dataclass. Only mypy keeps it frozen, which costs no time."""
    made: Any = dataclass(slots=True, eq=False)(kind)
    made._fields = attrgetter(*made.__match_args__)
    return made  # type: ignore[no-any-return]


def replace(old: T, /, **changes: Any) -> T:
    """As `dataclasses.replace`, without the checks that are most of its cost."""
    kind: Any = type(old)
    fields = [changes.pop(n) if n in changes else getattr(old, n) for n in kind.__match_args__]
    made: T = kind(*fields, **changes)
    return made
