"""Numerals as grammars write them: with a plus sign, leading zeros, or a bare point."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from chopchop.automata.numerals import Number, Numbers, Numerals, exact
from chopchop.automata.regex import full_match
from chopchop.automata.texts import Texts, Words

DECIMAL = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)")
INTEGER = re.compile(r"[+-]?[0-9]+")

_CUTS = sum(1 << byte for byte in {0, *(b + d for b in b"+-.0123456789" for d in (0, 1))})
_START, _SIGNED, _ZEROS, _WHOLE, _POINT, _BARE_POINT = range(6)
_PLUS, _MINUS, _DOT, _ZERO, _NINE = b"+-.09"


def number_of(text: str) -> int | Fraction:
    """The value of a numeral of any length, which `int` would refuse past 4,300 digits."""
    numerator, denominator = Decimal(text).as_integer_ratio()
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def between(low: Number | None, high: Number | None, *, without_zero: bool = False) -> Texts:
    least, most = (None if bound is None else exact(bound) for bound in (low, high))
    excluded = frozenset([Fraction(0)] if without_zero else [])
    return Respelled(Numerals(Numbers(low=least, high=most, excluded=excluded)), points=True)


def integers(values: frozenset[int]) -> Texts:
    return Respelled(Words.of(map(str, values)), points=False)


@dataclass(frozen=True, slots=True)
class Respelled(Texts):
    """Every way to write the numbers of `plain`, which has them in JSON's syntax."""

    plain: Texts | None
    points: bool
    stage: int = _START
    zero: bool = False
    """Whether minus zero is in the set. A minus sign may leave nothing of `plain`."""

    @property
    def cuts(self) -> int:
        return _CUTS

    @property
    def accepting(self) -> bool:
        if self.stage == _ZEROS:
            return self.zero or _accepts(_after(self.plain, _ZERO))
        return self.stage == _BARE_POINT or (self.stage == _WHOLE and _accepts(self.plain))

    def example(self) -> bytes | None:
        return self.plain.example() if self.plain else None

    def step(self, byte: int) -> Texts | None:
        plain, stage = self.plain, self.stage
        if byte == _PLUS and stage == _START:
            return self._at(plain, _SIGNED)
        if byte == _MINUS and stage == _START:
            return self._at(_after(plain, byte), _SIGNED, _accepts(_after(plain, _ZERO)))
        if byte == _DOT and self.points and stage <= _WHOLE:
            whole = plain if stage == _WHOLE else _after(plain, _ZERO)
            after = _BARE_POINT if self.accepting else _POINT
            return self._at(_after(whole, byte), after, self.zero)
        if not _ZERO <= byte <= _NINE:
            return None
        if stage > _WHOLE:
            rest = _after(plain, byte)
            if self.zero and byte == _ZERO:
                return self._at(rest, _BARE_POINT, True) if rest else full_match("0*")
            return rest
        if byte == _ZERO and stage < _WHOLE:
            return self._at(plain, _ZEROS, self.zero)
        return self._at(_after(plain, byte), _WHOLE)

    def _at(self, plain: Texts | None, stage: int, zero: bool = False) -> Texts | None:
        alive = plain is not None or zero or stage == _BARE_POINT
        return Respelled(plain, self.points, stage, zero) if alive else None


@dataclass(frozen=True, slots=True)
class Remainders(Texts):
    """The integers that leave one of the `wanted` remainders."""

    modulus: int
    wanted: frozenset[int]
    sign: int = 0
    remainder: int | None = None

    @property
    def cuts(self) -> int:
        return _CUTS

    @property
    def accepting(self) -> bool:
        return self.remainder in self.wanted

    def step(self, byte: int) -> Texts | None:
        if byte in (_PLUS, _MINUS) and not self.sign:
            return Remainders(self.modulus, self.wanted, 1 if byte == _PLUS else -1)
        if not _ZERO <= byte <= _NINE:
            return None
        sign = self.sign or 1
        remainder = (10 * (self.remainder or 0) + sign * (byte - _ZERO)) % self.modulus
        return Remainders(self.modulus, self.wanted, sign, remainder)


def _after(texts: Texts | None, byte: int) -> Texts | None:
    return None if texts is None else texts.step(byte)


def _accepts(texts: Texts | None) -> bool:
    return texts is not None and texts.accepting
