"""Every way in which Pydantic writes a number: plain digits, scientific notation and minus zero."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import reduce
from math import inf, log10
from operator import or_

from chopchop.automata.numerals import Numbers, Numerals
from chopchop.automata.regex import full_match
from chopchop.automata.texts import Texts, Words

ANY_NUMERAL = r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,6})?"
_POWERS = (*range(-324, -4), *range(1, 309))
"""The exponents that Python or Pydantic writes, for a `float` or for a `Decimal` of its range."""
_FIRST_FLOAT_POWER = 16
"""A `float` with a smaller positive exponent is written in plain digits."""
_MANTISSA_PLACES = 27
"""The places of a `Decimal` mantissa at the default precision. A `float` has fewer."""


def written_numerals(numbers: Numbers, *, of_decimal: bool) -> Texts:
    """The numerals of `numbers`, with those such as `5e-7` whose first digits are out of bounds."""
    if numbers == Numbers(exponent=True):
        return _AnyNumeral((Numerals(numbers), full_match(f"-?{ANY_NUMERAL}")))
    parts = [Numerals(numbers), *_scientific(numbers, 1 if of_decimal else _FIRST_FLOAT_POWER)]
    if Fraction(0) in numbers:
        parts.append(full_match(r"-?0(\.0+|E[+-][0-9]{1,3})?" if of_decimal else r"-0\.0"))
    return _AnyNumeral(tuple(parts))


def _scientific(numbers: Numbers, first_power: int) -> Iterator[Texts]:
    """One automaton for each sign and each group of exponents that admit the same mantissas."""
    low, high, step = numbers.low, numbers.high, numbers.multiple_of
    least = _magnitude(step) - 1 if step else -inf
    most = inf if low is None or high is None else _magnitude(max(-low, high) or Fraction(1)) + 1
    within = [n for n in _POWERS if least <= n <= most and not 0 < n < first_power]
    for sign in (1, -1):
        groups: dict[Numbers, list[int]] = defaultdict(list)
        for power in within:
            if mantissas := _mantissas(numbers, sign, power):
                groups[mantissas].append(power)
        for mantissas, powers in groups.items():
            exponents = Words.of(
                {f"{letter}{n:{form}}" for n in powers for letter in "eE" for form in ("", "+")}
            )
            if Numerals(mantissas).example() is not None:
                yield _WithExponent(Numerals(mantissas), exponents)


def _magnitude(value: Fraction) -> float:
    return log10(abs(value.numerator)) - log10(value.denominator)


def _mantissas(numbers: Numbers, sign: int, power: int) -> Numbers | None:
    unit = Fraction(10) ** power
    low, low_open, high, high_open = (1, False, 10, True) if sign > 0 else (-10, True, -1, False)
    lows, highs = [(Fraction(low), low_open)], [(Fraction(high), not high_open)]
    if numbers.low is not None:
        lows.append((numbers.low / unit, numbers.low_open))
    if numbers.high is not None:
        highs.append((numbers.high / unit, not numbers.high_open))
    (least, low_open), (most, high_closed) = max(lows), min(highs)
    step = numbers.multiple_of and numbers.multiple_of / unit
    if least > most or (step and step >= 10):
        return None
    mantissas = Numbers(low=least, high=most, low_open=low_open, high_open=not high_closed)
    if step is not None:
        exact = Fraction(1, 10**_MANTISSA_PLACES) % step == 0
        mantissas = replace(mantissas, places=_MANTISSA_PLACES, multiple_of=None if exact else step)
    excluded = (value / unit for value in numbers.excluded)
    return replace(mantissas, excluded=frozenset(v for v in excluded if least <= v <= most))


def _shortest(examples: Iterable[bytes | None]) -> bytes | None:
    return min((example for example in examples if example is not None), key=len, default=None)


@dataclass(frozen=True, slots=True)
class _AnyNumeral(Texts):
    parts: tuple[Texts, ...]

    @property
    def accepting(self) -> bool:
        return any(part.accepting for part in self.parts)

    @property
    def cuts(self) -> int:
        return reduce(or_, (part.cuts for part in self.parts))

    def step(self, byte: int) -> Texts | None:
        parts = tuple(dict.fromkeys(filter(None, (part.step(byte) for part in self.parts))))
        return _AnyNumeral(parts) if len(parts) > 1 else next(iter(parts), None)

    def example(self) -> bytes | None:
        return _shortest(part.example() for part in self.parts)


@dataclass(frozen=True, slots=True)
class _WithExponent(Texts):
    mantissa: Texts
    exponents: Texts

    @property
    def accepting(self) -> bool:
        return False

    @property
    def cuts(self) -> int:
        return self.mantissa.cuts | self.exponents.cuts

    def step(self, byte: int) -> Texts | None:
        if byte in b"eE":
            return self.exponents.step(byte) if self.mantissa.accepting else None
        rest = self.mantissa.step(byte)
        return None if rest is None else _WithExponent(rest, self.exponents)

    def example(self) -> bytes | None:
        return (self.mantissa.example() or b"") + (self.exponents.example() or b"")


@dataclass(frozen=True, slots=True)
class Vetted(Texts):
    """The numerals of `texts` that also pass a test of the whole numeral."""

    texts: Texts
    passes: Callable[[bytes], bool]
    written: bytes = b""

    @property
    def accepting(self) -> bool:
        return self.texts.accepting and self.passes(self.written)

    @property
    def cuts(self) -> int:
        return self.texts.cuts

    def step(self, byte: int) -> Texts | None:
        rest = self.texts.step(byte)
        return None if rest is None else Vetted(rest, self.passes, self.written + bytes([byte]))

    def example(self) -> bytes | None:
        return self.texts.example()
