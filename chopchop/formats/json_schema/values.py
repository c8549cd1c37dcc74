"""JSON values as hashable ones, equal exactly when JSON Schema says that they are."""

from collections.abc import Hashable
from enum import Enum
from fractions import Fraction
from math import inf
from typing import Any

from chopchop.automata.numerals import exact
from chopchop.formats.nesting import Nested, unnested


class ValueKind(Enum):
    """The kinds of value, the cheapest first. The three with one value each stand for it."""

    NULL = "null"
    TRUE = "true"
    FALSE = "false"
    NUMBER = "a number"
    STRING = "a string"
    ARRAY = "an array"
    OBJECT = "an object"

    __hash__ = object.__hash__


class Rounded(Fraction):
    """A number that was written with a point or an exponent, so that parsers make it a double."""

    __slots__ = ()


Value = ValueKind | Fraction | str | tuple[Any, ...] | frozenset[tuple[str, Any]]


def kind_of(value: Value) -> ValueKind:
    if isinstance(value, ValueKind):
        return value
    if isinstance(value, str | Fraction):
        return ValueKind.STRING if isinstance(value, str) else ValueKind.NUMBER
    return ValueKind.ARRAY if isinstance(value, tuple) else ValueKind.OBJECT


def double(number: Fraction) -> float:
    """The nearest double, which may be infinite."""
    try:
        return float(number)
    except OverflowError:
        return inf if number > 0 else -inf


def parsed_number(number: Fraction) -> int | float:
    """What `json.loads` makes of a number."""
    is_integer = number.denominator == 1 and not isinstance(number, Rounded)
    return number.numerator if is_integer else double(number)


def parsed(value: Value) -> Hashable:
    """A key that is equal for two values exactly when they are equal after `json.loads`."""
    if isinstance(value, Fraction):
        return parsed_number(value)
    return value if isinstance(value, str | ValueKind) else unnested(_parsed(value))


def _parsed(value: Any) -> Nested[Hashable]:
    if not isinstance(value, tuple | frozenset):
        return parsed_number(value) if isinstance(value, Fraction) else value
    parts = []
    for part in value:  # An object's member is a pair, which is treated like an array.
        parts.append((yield _parsed(part)))
    return type(value)(parts)


def frozen(data: Any) -> Value:
    """The value of what `json.loads` returns."""
    return data if isinstance(data, str) else unnested(_frozen(data))


def _frozen(data: Any) -> Nested[Value]:
    if data is None or isinstance(data, bool):
        return ValueKind.NULL if data is None else ValueKind.TRUE if data else ValueKind.FALSE
    if not isinstance(data, list | dict):
        if isinstance(data, float):
            return Rounded(exact(data))
        return data if isinstance(data, str) else exact(data)
    parts = []
    for part in data if isinstance(data, list) else data.values():
        parts.append((yield _frozen(part)))
    return tuple(parts) if isinstance(data, list) else frozenset(zip(data, parts, strict=True))
