"""The numerals of a set of numbers that stay in the set when a parser rounds them.

Parsers read a numeral with a point or an exponent as a double. So `0.99999999999999999999` must not
pass as less than 1, nor `1.00000000000000000001` as other than 1.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import inf, isinf, nextafter

from chopchop.automata.numerals import Numbers, Numerals, exact
from chopchop.automata.regex import full_match
from chopchop.automata.texts import Texts
from chopchop.formats.json_schema.values import Rounded, double, parsed_number

_EXACT_DIGITS = 15
"""A double holds this many digits, so a parser still sees whether the number is a multiple."""
_DISTINCT_DIGITS = 17
"""So many digits can name any double. Close to an excluded number, no more are taken."""
_TELLING_DIGITS = 14
"""Numerals that round to one double agree in so many digits with it or with a neighbour."""
_SMALLEST_PLACE = 300
"""A numeral with many more zeros after its point rounds to 0."""
_EXACT_INTEGERS = 2**53
"""Doubles hold every integer up to this."""
_PROBES = [bytes([digit]) for digit in b"0123456789"]
_PROBES += [digit * count for count in range(2, 10) for digit in (b"1", b"5", b"9")]
"""Digits that often lead past the excluded numbers, so that those need not be searched."""


def written(value: Fraction) -> str:
    """A decimal fraction, in full."""
    places = next(
        n for n in range(value.denominator.bit_length()) if 10**n % value.denominator == 0
    )
    sign, digits, _ = Decimal(int(value * 10**places)).as_tuple()
    return format(Decimal((sign, digits, -places)), "f")


def numerals_among(values: frozenset[Fraction], spelling: Numbers) -> Texts:
    ways = (way for value in sorted(values) for way in _spellings(value, spelling))
    return full_match("|".join(way.replace(".", r"\.").replace("+", r"\+") for way in ways))


def _spellings(value: Fraction, spelling: Numbers) -> Iterator[str]:
    """The decimal, with any zeros after it, and Python's spelling. Only `*` and `?` are special."""
    plain = written(value) if value else "-?0"
    if spelling.places == 0:
        yield written(value)
        return
    as_parsed = parsed_number(value)
    if value.denominator > 1:
        yield plain + "0*"
    else:
        if as_parsed == value:
            yield plain
        if as_parsed == double(value):
            yield plain + ".00*"
    shortest = repr(double(value))
    if "e" in shortest and as_parsed == double(value) and Fraction(shortest) == value:
        yield shortest


def numerals_except(numbers: Numbers, excluded: tuple[ExcludedNumbers, ...]) -> Texts:
    numerals = _numerals(numbers)
    return _Except(numerals, excluded, b"") if excluded else numerals


def some_numeral(numbers: Numbers, excluded: tuple[ExcludedNumbers, ...]) -> bytes | None:
    """A numeral that is not excluded, if there is any. It looks at every excluded number."""
    values = frozenset(value for part in excluded for value in part.values)
    return _numerals(replace(numbers, excluded=values)).example() if values else None


def _numerals(numbers: Numbers) -> Texts:
    """Integers are read exactly. Other numerals may need narrower bounds."""
    integers = replace(
        numbers,
        low=_bound_on_integers(numbers.low, max),
        high=_bound_on_integers(numbers.high, min),
        places=0,
        exponent=False,
    )
    if numbers.places == 0 and not numbers.exponent:
        return Numerals(integers)
    factors = [*filter(None, [numbers.multiple_of]), *numbers.not_multiple_of]
    low = _safe_bound(numbers.low, numbers.low_open, inf)
    high = _safe_bound(numbers.high, numbers.high_open, -inf)
    if any(factor.numerator > 1 for factor in factors):
        # A larger double is an integer, and another one than was written.
        edge = Fraction(_EXACT_INTEGERS)
        low = -edge if low is None else max(low, -edge)
        high = edge if high is None else min(high, edge)
    digits = _EXACT_DIGITS if factors else numbers.digits
    rounded = replace(numbers, low=low, high=high, low_open=False, high_open=False, digits=digits)
    ends = ((integers.low, low), (integers.high, high))
    if all(one == other or abs(other or Fraction(0)) < _EXACT_INTEGERS for one, other in ends):
        return Numerals(rounded)
    return _EitherNumeral(Numerals(integers), Numerals(rounded))


def _bound_on_integers(
    bound: Fraction | None, narrower: Callable[..., Fraction]
) -> Fraction | None:
    """The bound `1e23` is also the double that is a little less than that."""
    if not isinstance(bound, Rounded) or not float(_EXACT_INTEGERS) < abs(double(bound)) < inf:
        return bound
    return narrower(bound, Fraction(double(bound)))


def _safe_bound(bound: Fraction | None, is_open: bool, inward: float) -> Fraction | None:
    """A closed bound within which a numeral's double is within `bound` too."""
    if bound is None:
        return None
    as_parsed, nearest = parsed_number(bound), double(bound)
    if not is_open and nearest == as_parsed:
        return bound
    if not (nearest > as_parsed if inward > 0 else nearest < as_parsed):
        nearest = nextafter(nearest, inward)
    if isinf(nearest):
        return bound + (1 if inward > 0 else -1)
    safe = exact(nearest)
    if safe > bound if inward > 0 else safe < bound:
        return safe
    return exact(nextafter(nearest, inward))


@dataclass(frozen=True)
class ExcludedNumbers:
    """Numbers that another must differ from, both exactly and as a parser reads them."""

    values: frozenset[Fraction]

    def __hash__(self) -> int:
        return hash(self.values)

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, ExcludedNumbers) and self.values == other.values
        return same and self._parsed == other._parsed  # type: ignore[attr-defined]

    def __contains__(self, value: Fraction) -> bool:
        return value in self.values or parsed_number(value) in self._parsed

    @cached_property
    def _parsed(self) -> frozenset[int | float]:
        return frozenset(map(parsed_number, self.values))

    @cached_property
    def _beginnings(self) -> list[bytes] | None:
        """The first significant digits of the numerals that may be excluded, if they are known."""
        doubles = [abs(double(value)) for value in self.values if value]
        if any(not 10.0**-_SMALLEST_PLACE < each < 10.0**_SMALLEST_PLACE for each in doubles):
            return None
        near = (nextafter(each, side) for each in doubles for side in (0, inf))
        return sorted({(b"%.20e" % each).replace(b".", b"")[:_TELLING_DIGITS] for each in near})

    def may_start_with(self, digits: bytes) -> bool:
        if (beginnings := self._beginnings) is None:
            return True
        index = bisect_left(beginnings, start := digits[:_TELLING_DIGITS])
        return index < len(beginnings) and beginnings[index].startswith(start)


@dataclass(frozen=True, slots=True)
class _Except(Texts):
    """Numerals, less some. The text is kept only while it may become an excluded number."""

    numerals: Texts
    excluded: tuple[ExcludedNumbers, ...]
    text: bytes

    @property
    def accepting(self) -> bool:
        if not self.numerals.accepting:
            return False
        value = Fraction(Decimal(self.text.decode()))
        value = value if self.text.lstrip(b"-").isdigit() else Rounded(value)
        return not any(value in part for part in self.excluded)

    @property
    def cuts(self) -> int:
        return self.numerals.cuts | _DIGIT_CUTS

    def step(self, byte: int) -> Texts | None:
        if (numerals := self.numerals.step(byte)) is None:
            return None
        text = self.text + bytes([byte])
        mantissa = text.lower().partition(b"e")[0]
        digits = mantissa.replace(b".", b"").lstrip(b"-0")
        near = tuple(part for part in self.excluded if not digits or part.may_start_with(digits))
        if not near:
            return numerals
        if b"." in text and (
            len(digits) + text.endswith(b".") > _DISTINCT_DIGITS or len(text) > _SMALLEST_PLACE
        ):
            return None
        return _Except(numerals, near, text)

    def example(self) -> bytes | None:
        for sign in (b"",) if self.text else (b"", b"-"):
            for probe in (b"", *_PROBES):
                start = _after(self.numerals, sign + probe)
                if start is not None and (ending := start.example()) is not None:
                    end = _after(self, text := sign + probe + ending)
                    if end is not None and end.accepting:
                        return text
        return None


_DIGIT_CUTS = sum(1 << byte for byte in b"0123456789:")


def _after(texts: Texts, data: bytes) -> Texts | None:
    state: Texts | None = texts
    for byte in data:
        state = state and state.step(byte)
    return state


@dataclass(frozen=True, slots=True)
class _EitherNumeral(Texts):
    """The `integers`, and those of `others` that go on to a point or an exponent."""

    integers: Texts | None
    others: Texts

    @property
    def accepting(self) -> bool:
        return self.integers is not None and self.integers.accepting

    @property
    def cuts(self) -> int:
        return self.others.cuts

    def step(self, byte: int) -> Texts | None:
        integers, others = self.integers and self.integers.step(byte), self.others.step(byte)
        if others is None or byte in b".eE":
            return others or integers
        return _EitherNumeral(integers, others)

    def example(self) -> bytes | None:
        example = self.integers.example() if self.integers else None
        return self.others.example() if example is None else example


@dataclass(frozen=True, slots=True)
class Preferring(Texts):
    """The same texts, with the one that a witness tries first."""

    texts: Texts
    text: bytes

    @property
    def accepting(self) -> bool:
        return self.texts.accepting

    @property
    def cuts(self) -> int:
        return self.texts.cuts

    def step(self, byte: int) -> Texts | None:
        return self.texts.step(byte)

    def example(self) -> bytes:
        return self.text
