"""Decimal numerals whose values lie in exact bounds, as an automaton that is never unrolled."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import ceil, floor, gcd, lcm, log10
from typing import NamedTuple

from chopchop.automata.texts import Texts
from chopchop.errors import ChopChopError

Number = int | float | Decimal | Fraction

_DIGITS = b"0123456789"
_CUTS = sum(1 << byte for byte in {0, *(b + d for b in b"+-.0123456789Ee" for d in (0, 1))})
_POWERS = range(-307, 308)
"""The powers of ten at which a double neither overflows nor loses digits."""


def exact(number: Number) -> Fraction:
    """The number as it was written: the float 0.1 is one tenth."""
    try:
        return Fraction(repr(number) if isinstance(number, float) else number)
    except (ValueError, OverflowError, TypeError):
        raise ChopChopError(f"{number!r} is not a finite number") from None


def common_multiple(a: Fraction, b: Fraction) -> Fraction:
    return Fraction(lcm(a.numerator, b.numerator), gcd(a.denominator, b.denominator))


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """A set of numbers, and the ways in which they may be written."""

    low: Fraction | None = None
    high: Fraction | None = None
    low_open: bool = False
    high_open: bool = False
    multiple_of: Fraction | None = None
    not_multiple_of: frozenset[Fraction] = frozenset()
    excluded: frozenset[Fraction] = frozenset()
    places: int | None = None
    """The most digits after the point. With 0 there is no point."""
    digits: int | None = None
    """The most digits in a numeral that has a point."""
    exponent: bool = False
    """Whether an exponent may follow `d` or `d.ddd`. It never rescues digits that are out of
    bounds, so a model that writes 5 where 1 is the most is stopped, not steered to `5e-1`."""

    def __contains__(self, value: Fraction) -> bool:
        return self._coarse(value) and self._fine(value) and value not in self.excluded

    def _coarse(self, value: Fraction) -> bool:
        """The conditions that stay true when the value is multiplied by ten."""
        inside = self._under(value) if value < 0 else self._over(value)
        return inside and not (self.multiple_of and value % self.multiple_of)

    def _fine(self, value: Fraction) -> bool:
        """The conditions that stay true when the value is divided by ten."""
        inside = self._over(value) if value < 0 else self._under(value)
        return inside and all(value % factor for factor in self.not_multiple_of)

    def _over(self, value: Fraction) -> bool:
        return self.low is None or value > self.low or (value == self.low and not self.low_open)

    def _under(self, value: Fraction) -> bool:
        return self.high is None or value < self.high or (value == self.high and not self.high_open)

    @cached_property
    def _scale(self) -> _Scale:
        return _Scale(self)


class _Grid(NamedTuple):
    """The magnitudes of one sign that have a given number of places, counted in last places."""

    low: int
    high: int | None
    step: int
    avoided: tuple[int, ...]
    excluded: frozenset[Fraction]
    one: int

    def least(self, start: int, stop: int) -> int | None:
        if any(self.step % factor == 0 for factor in self.avoided):
            return None
        units = -(-max(start, self.low) // self.step) * self.step
        while units < stop and (self.high is None or units <= self.high):
            excluded = self.excluded and Fraction(units, self.one) in self.excluded
            if not excluded and all(units % factor for factor in self.avoided):
                return units
            units += self.step
        return None


class _Scale:
    """What the states of one automaton share: past `widest` digits before the point and `finest`
    after it, more digits bring nothing new."""

    def __init__(self, numbers: Numbers) -> None:
        self.numbers = numbers
        self.hash = hash(numbers)
        self.period = numbers.multiple_of
        for factor in numbers.not_multiple_of:
            self.period = common_multiple(self.period or factor, factor)
        self.landmarks = [abs(bound) for bound in (numbers.low, numbers.high) if bound is not None]
        if numbers.exponent:
            self.landmarks += [_mantissa(bound) for bound in self.landmarks if bound]
        self.largest_excluded = max((abs(n.numerator) for n in numbers.excluded), default=-1)
        constants = [*self.landmarks, *numbers.excluded, *numbers.not_multiple_of, self.period or 1]
        margin = _width(len(constants))
        self.widest = _width(max(abs(c.numerator) for c in constants)) + margin
        self.finest = max(map(_places, {c.denominator for c in constants})) + margin
        self._grids: dict[tuple[int, int], _Grid] = {}

    def grid(self, sign: int, places: int) -> _Grid:
        if (grid := self._grids.get((sign, places))) is not None:
            return grid
        numbers, unit = self.numbers, 10**places
        ends = [(numbers.low, numbers.low_open), (numbers.high, numbers.high_open)][::sign]
        (low, low_open), (high, high_open) = [(b and b * sign * unit, o) for b, o in ends]
        grid = _Grid(
            0 if low is None else max(0, floor(low) + 1 if low_open else ceil(low)),
            None if high is None else ceil(high) - 1 if high_open else floor(high),
            (numbers.multiple_of * unit).numerator if numbers.multiple_of else 1,
            tuple((factor * unit).numerator for factor in numbers.not_multiple_of),
            numbers.excluded,
            sign * unit,
        )
        if places <= 2 * self.finest:
            self._grids[sign, places] = grid
        return grid


class Numerals(Texts):
    """The numerals of `numbers`, in JSON's syntax: no plus sign, no leading zeros, digits on both
    sides of the point. There is a minus sign only if the bounds admit a negative number.

    `step` is exact: it returns `None` at the first byte after which no numeral is in the set.
    """

    __slots__ = ("_key", "_places", "_scale", "_sign", "_units", "_whole")

    def __init__(self, numbers: Numbers) -> None:
        self._scale = numbers._scale
        self._sign = 1
        self._units = 0  # These are the digits so far, without the point.
        self._whole = 0  # So many of them stand before the point,
        self._places: int | None = None  # and so many after it.
        self._key: Hashable = 1

    @classmethod
    def between(
        cls,
        low: Number | None = None,
        high: Number | None = None,
        *,
        multiple_of: Number | None = None,
        places: int | None = None,
    ) -> Numerals:
        """From `low` to `high`, both included, with at most `places` digits after the point."""
        least, most, step = (None if n is None else exact(n) for n in (low, high, multiple_of))
        if step is not None and step <= 0:
            raise ChopChopError(f"multiple_of must be more than 0, not {multiple_of}")
        return cls(Numbers(low=least, high=most, multiple_of=step, places=places))

    def __hash__(self) -> int:
        return hash((self._scale.hash, self._key))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Numerals)
            and self._key == other._key
            and (self._scale is other._scale or self._scale.numbers == other._scale.numbers)
        )

    @property
    def cuts(self) -> int:
        return _CUTS

    @property
    def accepting(self) -> bool:
        if not self._whole or self._places == 0:
            return False
        grid = self._scale.grid(self._sign, self._places or 0)
        return grid.least(self._units, self._units + 1) is not None

    def step(self, byte: int) -> Texts | None:
        if byte in b"eE":
            return self._exponent()
        after = self._after(byte)
        if after is None or after.example() is None:
            return None
        after._key = after._summary()
        return after

    def example(self) -> bytes | None:
        """A short way to finish the numeral."""
        if self._whole:
            return self._ending()
        endings = []
        for byte in b"0123456789-":
            if (after := self._after(byte)) and (ending := after.example()) is not None:
                endings.append(bytes([byte]) + ending)
                if not ending:
                    break
        return min(endings, key=len, default=None)

    def _after(self, byte: int) -> Numerals | None:
        numbers = self._scale.numbers
        sign, units, whole, places = self._sign, self._units, self._whole, self._places
        if byte in _DIGITS and places is not None:
            units, places = units * 10 + byte - 48, places + 1
        elif byte in _DIGITS and (units or not whole):
            units, whole = units * 10 + byte - 48, whole + 1
        elif byte == ord(".") and whole and places is None:
            places = 0
        elif (
            byte == ord("-") and not whole and sign > 0 and (numbers.low is None or numbers.low < 0)
        ):
            sign = -1
        else:
            return None
        after = Numerals(numbers)
        after._sign, after._units, after._whole, after._places = sign, units, whole, places
        return after

    def _ending(self) -> bytes | None:
        written = self._places or 0
        for more, places in self._sizes():
            if (units := self._least(more, places)) is None:
                continue
            count = more + places - written
            tail = format(Decimal(units % 10**count), "f").zfill(count) if count else ""
            point = "." if places and self._places is None else ""
            return (tail[:more] + point + tail[more:]).encode()
        return None

    def _sizes(self) -> Iterator[tuple[int, int]]:
        """Digits to add before the point, and places in all, that are worth a try."""
        scale, written = self._scale, self._places or 0
        high = scale.grid(self._sign, 0).high
        widths = [0]
        if self._places is None:
            yield 0, 0
            while self._units and widths[-1] < scale.widest:
                if high is not None and self._units * 10 ** len(widths) > high:
                    break
                widths.append(len(widths))
                yield widths[-1], 0
        for more in widths:
            most = max(scale.finest, written + 1)
            if scale.numbers.places is not None:
                most = min(most, scale.numbers.places)
            if scale.numbers.digits is not None:
                most = min(most, scale.numbers.digits - self._whole - more)
            if most >= max(written, 1) and self._least(more, most) is not None:
                yield from ((more, places) for places in range(max(written, 1), most + 1))

    def _least(self, more: int, places: int) -> int | None:
        shift = 10 ** (more + places - (self._places or 0))
        grid = self._scale.grid(self._sign, places)
        return grid.least(self._units * shift, (self._units + 1) * shift)

    @property
    def _scientific(self) -> bool:
        normal = self._whole == 1 and self._units >= 10 ** (self._places or 0)
        return normal and self._scale.numbers.exponent

    def _exponent(self) -> Texts | None:
        if not self._scientific or self._places == 0:
            return None
        numbers = self._scale.numbers
        mantissa = Fraction(self._sign * self._units, 10 ** (self._places or 0))

        def value(power: int) -> Fraction:
            return mantissa * Fraction(10) ** power

        first = bisect_left(_POWERS, True, key=lambda power: numbers._coarse(value(power)))
        last = bisect_left(_POWERS, True, key=lambda power: not numbers._fine(value(power)))
        ratios = (other / mantissa for other in numbers.excluded)
        holes = frozenset(_power(ratio) for ratio in ratios if ratio > 0 and _mantissa(ratio) == 1)
        exponents = _Exponents(_POWERS[first:last], holes)
        return None if exponents.example() is None else exponents

    def _summary(self) -> Hashable:
        """All that the future depends on, so that masks are shared between different digits."""
        scale, units, whole, places = self._scale, self._units, self._whole, self._places
        numbers, period = scale.numbers, scale.period
        if not whole:
            return self._sign
        summary: list[Hashable] = [self._sign, self._scientific]
        if places is None:
            floors = [(floor(mark), _width(floor(mark)) - whole) for mark in scale.landmarks]
            summary += [_compare(units, n // 10**cut) if cut >= 0 else 1 for n, cut in floors]
            summary += [units == 0, min(whole, max(scale.widest, numbers.digits or 0))]
            summary += [period and units % period.numerator]
            near = units <= scale.largest_excluded
        else:
            value, unit = Fraction(units, 10**places), 10**places
            sides = tuple(_compare(units, floor(mark * unit)) for mark in scale.landmarks)
            shift = self._sign * unit
            near = any(n.numerator * shift // n.denominator == units for n in numbers.excluded)
            counted = near or period or 0 in sides
            on_grid = (value * 10**scale.finest).denominator == 1
            summary += [sides, min(places, scale.finest if counted else 1)]
            summary += [value % period if period and on_grid else None]
            summary += [numbers.places and places, numbers.digits and whole + places]
        if self._scientific and (numbers.not_multiple_of or numbers.excluded):
            summary.append((units, places))
        elif near or (self._scientific and period):
            summary.append(Fraction(units, 10 ** (places or 0)))
        return tuple(summary)


@dataclass(frozen=True, slots=True)
class _Exponents(Texts):
    """What follows the `e`: an optional sign and up to three digits."""

    powers: range
    holes: frozenset[int]
    text: bytes = b""

    @property
    def cuts(self) -> int:
        return _CUTS

    @property
    def accepting(self) -> bool:
        return self.example() == b""

    def step(self, byte: int) -> Texts | None:
        if byte not in (_DIGITS if self.text else b"+-" + _DIGITS):
            return None
        after = _Exponents(self.powers, self.holes, self.text + bytes([byte]))
        return None if after.example() is None else after

    def example(self) -> bytes | None:
        digits = self.text.lstrip(b"+-")
        for sign in (b"",) if self.text else (b"", b"-"):
            for count in range(0 if digits else 1, 4 - len(digits)):
                first, direction = int(digits or 0) * 10**count, int(sign + self.text[:1] + b"1")
                for rest in range(10**count):
                    power = first + rest if direction > 0 else -first - rest
                    if power in self.powers and power not in self.holes:
                        return sign + (b"%0*d" % (count, rest) if count else b"")
        return None


def _compare(a: int, b: int) -> int:
    return (a > b) - (a < b)


def _width(number: int) -> int:
    return Decimal(number).adjusted() + 1


def _places(denominator: int) -> int:
    """Enough places to write a fraction with this denominator, or to tell it from its peers."""
    bits = denominator.bit_length()
    return next((n for n in range(bits) if 10**n % denominator == 0), 2 * _width(denominator))


def _power(value: Fraction) -> int:
    guess = floor(log10(value.numerator) - log10(value.denominator))
    return next(n for n in (guess + 1, guess, guess - 1) if Fraction(10) ** n <= value)


def _mantissa(value: Fraction) -> Fraction:
    return value / Fraction(10) ** _power(value)
