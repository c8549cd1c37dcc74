"""JSON values as hashable ones, equal exactly when JSON Schema says that they are."""

from enum import Enum
from fractions import Fraction
from typing import Any

from chopchop.automata.numerals import exact
from chopchop.formats.nesting import Nested, unnested


class Kind(Enum):
    """The kinds of value, the cheapest first. The three with one value each stand for it."""

    NULL = "null"
    TRUE = "true"
    FALSE = "false"
    NUMBER = "a number"
    STRING = "a string"
    ARRAY = "an array"
    OBJECT = "an object"

    __hash__ = object.__hash__


Value = Kind | Fraction | str | tuple[Any, ...] | frozenset[tuple[str, Any]]


def kind_of(value: Value) -> Kind:
    if isinstance(value, Kind):
        return value
    if isinstance(value, str | Fraction):
        return Kind.STRING if isinstance(value, str) else Kind.NUMBER
    return Kind.ARRAY if isinstance(value, tuple) else Kind.OBJECT


def frozen(data: Any) -> Value:
    """The value of what `json.loads` returns."""
    return data if isinstance(data, str) else unnested(_frozen(data))


def _frozen(data: Any) -> Nested[Value]:
    if data is None or isinstance(data, bool):
        return Kind.NULL if data is None else Kind.TRUE if data else Kind.FALSE
    if not isinstance(data, list | dict):
        return data if isinstance(data, str) else exact(data)
    parts = []
    for part in data if isinstance(data, list) else data.values():
        parts.append((yield _frozen(part)))
    return tuple(parts) if isinstance(data, list) else frozenset(zip(data, parts, strict=True))
