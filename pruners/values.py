"""Immutable records that are hashed once, because a pruner's arguments are hashed at every call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def value(kind: type[T]) -> type[T]:
    """Makes a subclass of `Value` a dataclass. Only mypy keeps it frozen, which costs no time."""
    made: Any = dataclass(slots=True, eq=False)(kind)
    made._fields = _layout(made)[0]
    return made  # type: ignore[no-any-return]


@cache
def _layout(kind: Any) -> tuple[Callable[[Any], Any], dict[str, int]]:
    """A function that gives all the fields of a record, and the place of each."""
    names = kind.__match_args__

    def read(record: Any) -> tuple[Any, ...]:
        return tuple([getattr(record, name) for name in names])

    places = {name: place for place, name in enumerate(names)}
    return attrgetter(*names) if len(names) > 1 else read, places


@value
class Value:
    """A record that is compared by its fields. Declare one with `@value`:

    @value
    class Point(Value):
        x: int
        y: int
    """

    _hash: int = field(default=0, init=False, repr=False)
    _fields: ClassVar[Callable[[Any], object]]

    def __hash__(self) -> int:
        if not self._hash:
            kind = type(self)
            self._hash = hash((kind, kind._fields(self)))  # type: ignore[misc]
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


def replace(old: T, /, **changes: Any) -> T:
    """As `dataclasses.replace`, without the checks that are most of its cost."""
    kind: Any = type(old)
    read, places = _layout(kind)
    fields = list(read(old))
    for name, changed in changes.items():
        fields[places[name]] = changed
    made: T = kind(*fields)
    return made
