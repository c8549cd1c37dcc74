"""`Interval`: a ready domain for folds, with exact arithmetic that can also be run backwards."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from math import inf

from chopchop.automata.numerals import Number, exact
from chopchop.errors import ChopChopError

Bound = int | Fraction | float
"""A float is always infinite."""


class Interval:
    """The numbers from `low` to `high`, both included. `Interval(x)` is the one number `x`.

    It is immutable, and has `+`, `-`, `*`, `/` and `abs`, with intervals or numbers.
    """

    __slots__ = ("high", "low")

    def __init__(self, low: Number, high: Number | None = None) -> None:
        self.low: Bound = _bound(low)
        self.high: Bound = self.low if high is None else _bound(high)
        if self.low > self.high or self.low == inf or self.high == -inf:
            raise ChopChopError(f"there is no number from {self.low} to {self.high}")

    def join(self, other: Interval | Number) -> Interval:
        """The least interval that holds both."""
        other = interval_of(other)
        return _span(min(self.low, other.low), max(self.high, other.high))

    def widen(self, wider: Interval) -> Interval:
        """`wider`, with each bound that has moved pushed on to zero or to infinity."""
        low = self.low if wider.low >= self.low else 0 if wider.low >= 0 else -inf
        high = self.high if wider.high <= self.high else 0 if wider.high <= 0 else inf
        return _span(low, high)

    def meet(self, other: Interval) -> Interval | None:
        """The numbers in both, if there are any."""
        low, high = max(self.low, other.low), min(self.high, other.high)
        return _span(low, high) if low <= high else None

    def __contains__(self, number: Number) -> bool:
        return self.low <= _bound(number) <= self.high

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Interval):
            return self.low == other.low and self.high == other.high
        return isinstance(other, Number) and self.low == self.high == _bound(other)

    def __hash__(self) -> int:
        return hash(self.low if self.low == self.high else (self.low, self.high))

    def __repr__(self) -> str:
        return f"Interval({self.low}{'' if self.low == self.high else f', {self.high}'})"

    def __neg__(self) -> Interval:
        return _span(-self.high, -self.low)

    def __abs__(self) -> Interval:
        return _span(max(0, self.low, -self.high), max(self.high, -self.low))

    def __add__(self, other: Interval | Number) -> Interval:
        other = interval_of(other)
        return _span(_sum(self.low, other.low), _sum(self.high, other.high))

    def __mul__(self, other: Interval | Number) -> Interval:
        other = interval_of(other)
        corners = [_product(a, b) for a in self._ends() for b in other._ends()]
        return _span(min(corners), max(corners))

    def __radd__(self, other: Interval | Number) -> Interval:
        return self + other

    def __rmul__(self, other: Interval | Number) -> Interval:
        return self * other

    def __sub__(self, other: Interval | Number) -> Interval:
        return self + -interval_of(other)

    def __rsub__(self, other: Number) -> Interval:
        return -self + other

    def __truediv__(self, other: Interval | Number) -> Interval:
        return self * interval_of(other)._reciprocal()

    def __rtruediv__(self, other: Number) -> Interval:
        return self._reciprocal() * other

    def _ends(self) -> tuple[Bound, ...]:
        return (self.low,) if self.low is self.high else (self.low, self.high)

    def _reciprocal(self) -> Interval:
        """Of the numbers other than zero."""
        low, high = self.low, self.high
        if low == high == 0:
            raise ZeroDivisionError("division by zero")
        if low < 0 < high:
            return EVERYTHING
        return _span(_inverse(high) if high else -inf, _inverse(low) if low else inf)

    def origin(self, wanted: Interval) -> Interval | None:
        """Where the unknown of a `TracedInterval` must lie, for this result to be in `wanted`."""
        return EVERYTHING if self.meet(wanted) else None


Way = Callable[[Interval], Interval | None]


class TracedInterval(Interval):
    """An interval that remembers the way back to the one unknown that it was computed from."""

    __slots__ = ("_ways",)

    def __init__(self, value: Interval, *ways: Way) -> None:
        self.low, self.high, self._ways = value.low, value.high, ways

    def origin(self, wanted: Interval) -> Interval | None:
        if (possible := self.meet(wanted)) is None:
            return None
        found: Interval | None = EVERYTHING if self._ways else possible
        for way in self._ways:
            found = found and (back := way(possible)) and found.meet(back)
        return found

    def __neg__(self) -> Interval:
        return TracedInterval(super().__neg__(), lambda wanted: self.origin(-wanted))

    def __abs__(self) -> Interval:
        return TracedInterval(super().__abs__(), lambda wanted: self.origin(wanted.join(-wanted)))

    def __add__(self, other: Interval | Number) -> Interval:
        return self._combined(super().__add__(other), interval_of(other), Interval.__sub__)

    def __mul__(self, other: Interval | Number) -> Interval:
        return self._combined(super().__mul__(other), interval_of(other), _factors)

    # Python asks the right operand first only if its class overrides these.
    def __radd__(self, other: Interval | Number) -> Interval:
        return self + other

    def __rmul__(self, other: Interval | Number) -> Interval:
        return self * other

    def _reciprocal(self) -> Interval:
        def back(wanted: Interval) -> Interval | None:
            return None if wanted == 0 else self.origin(wanted._reciprocal())

        return TracedInterval(super()._reciprocal(), back)

    def _combined(
        self, value: Interval, other: Interval, undo: Callable[[Interval, Interval], Interval]
    ) -> Interval:
        def through(unknown: Interval, known: Interval) -> Way:
            return lambda wanted: unknown.origin(undo(wanted, _span(known.low, known.high)))

        both = [through(other, self)] if type(other) is TracedInterval else []
        return TracedInterval(value, through(self, other), *both)


def interval_of(value: Interval | Number) -> Interval:
    return value if isinstance(value, Interval) else Interval(value)


def _span(low: Bound, high: Bound) -> Interval:
    interval = Interval.__new__(Interval)
    interval.low, interval.high = low, high
    return interval


EVERYTHING = _span(-inf, inf)


def _bound(number: Number) -> Bound:
    if type(number) is int or type(number) is Fraction:
        return number
    if isinstance(number, float | Decimal) and number in (inf, -inf):
        return float(number)
    value = exact(number)
    return value.numerator if value.denominator == 1 else value


def _sum(a: Bound, b: Bound) -> Bound:
    return a if type(a) is float else b if type(b) is float else a + b


def _product(a: Bound, b: Bound) -> Bound:
    if type(a) is not float and type(b) is not float:
        return a * b
    return 0 if not (a and b) else inf if (a > 0) == (b > 0) else -inf


def _inverse(bound: Bound) -> Bound:
    return 0 if isinstance(bound, float) else Fraction(bound.denominator, bound.numerator)


def _factors(product: Interval, other: Interval) -> Interval:
    """The numbers that a number in `other` multiplies into `product`."""
    return EVERYTHING if 0 in other and (0 in product or other == 0) else product / other
