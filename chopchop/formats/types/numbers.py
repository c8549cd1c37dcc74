"""The rules of `int`, `float`, `Decimal`, `Fraction` and `complex`.

Each function takes `as_key`: a dictionary's key is always a string, so there a number is quoted.
"""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import chain
from math import ceil, floor, inf, isinf, nextafter

from pydantic_core import SchemaValidator, ValidationError, core_schema

from chopchop.automata.numerals import Numbers, Numerals, exact
from chopchop.automata.texts import Texts
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.rules import NEVER, All, Among, AnyOf, KeywordFact, SchemaRule
from chopchop.formats.json_schema.shapes import Reals
from chopchop.formats.json_schema.values import ValueKind
from chopchop.formats.types.checks import Checks
from chopchop.formats.types.numerals import ANY_NUMERAL, Vetted, written_numerals
from chopchop.formats.types.spellings import Finisher, NumeralString, Spelled, strings

_REAL = int | float | Decimal | Fraction
_DECIMAL_PRECISION = 28
"""Python's default. `multiple_of` fails on a `Decimal` whose quotient has more digits."""
_FRACTION_TRIALS = 200
"""Denominators of one length that are tried, to find one that gives a `multiple_of`."""
_FRACTION_DIGITS = 40
"""The most digits that an ending adds to a numerator or a denominator."""
_LONGEST_FRACTION = 200
"""The characters of a fraction with bounds. Each costs a search of its own."""


def integers(checks: Checks, *, as_key: bool) -> SchemaRule:
    whole = Reals(Numbers(multiple_of=Fraction(1), places=0))
    if (reals := _meet(_reals(checks), whole)) is None:
        return NEVER
    numbers = reals.numbers  # The bounds of a `Fraction` may have no decimal form to explain by.
    if numbers.low is not None and numbers.low.denominator > 1:
        numbers = replace(numbers, low=Fraction(ceil(numbers.low)), low_open=False)
    if numbers.high is not None and numbers.high.denominator > 1:
        numbers = replace(numbers, high=Fraction(floor(numbers.high)), high_open=False)
    reals = Reals(numbers)
    return _quoted(reals, Numerals(numbers)) if as_key else _bare(reals)


def floats(checks: Checks, *, as_key: bool, named: bool = False) -> SchemaRule:
    """With `named`, the infinities and NaN may be written as strings."""
    reals = _reals(checks)
    if False in checks.all("allow_inf_nan"):
        largest = exact(sys.float_info.max)
        reals, named = _meet(reals, Reals.where(low=-largest, high=largest)), False
    if reals is None:
        return NEVER
    numerals = partial(_float_numerals, steps=tuple(checks.all("multiple_of")))
    if as_key:
        return _quoted(reals, numerals(reals.numbers))
    finite = _bare(reals if reals == Reals() else replace(reals, numerals=numerals))
    return AnyOf((finite, _not_finite(reals))) if named else finite


def _float_numerals(numbers: Numbers, steps: tuple[float, ...]) -> Texts:
    # The numeral is rounded to a double, so 0.99999999999999999999 is not less than 1.
    if numbers.low is not None and numbers.low_open:
        numbers = replace(numbers, low=exact(nextafter(numbers.low, inf)), low_open=False)
    if numbers.high is not None and numbers.high_open:
        numbers = replace(numbers, high=exact(nextafter(numbers.high, -inf)), high_open=False)
    if not steps:
        return written_numerals(numbers, of_decimal=False)
    # Pydantic divides doubles, and so refuses some exact multiples, such as 123456789.07 of 0.01.
    judges = [SchemaValidator(core_schema.float_schema(multiple_of=float(step))) for step in steps]

    # After a validator or on a union it takes the remainder, which rounding a long numeral changes.
    binary = [float(step) for step in steps if step and Fraction(float(step)) == exact(step)]

    def passes(numeral: bytes) -> bool:
        value = float(numeral)
        divides = not any(value % step for step in binary)
        return divides and all(judge.isinstance_python(value) for judge in judges)

    numbers = replace(numbers, digits=sys.float_info.dig)
    return Vetted(written_numerals(numbers, of_decimal=False), passes)


def decimals(checks: Checks, *, as_key: bool) -> SchemaRule:
    """A `Decimal` is a string, as Pydantic writes it, or a number."""
    reals = _reals(checks)
    for step in checks.all("multiple_of"):
        reals = _meet(reals, _smaller_than(exact(step) * 10 ** (_DECIMAL_PRECISION - 1)))
    options: list[SchemaRule] = []
    for size in _decimal_sizes(checks):
        if (sized := _meet(reals, size)) is None:
            continue
        numerals = partial(_decimal_numerals, checks=checks)
        options.append(_quoted(sized, numerals(sized.numbers)))
        if not as_key:
            options.append(_bare(replace(sized, numerals=numerals)))
    if reals and checks.all("allow_inf_nan") == [True]:
        options.append(_not_finite(reals))
    return AnyOf(tuple(options))


def _decimal_numerals(numbers: Numbers, checks: Checks) -> Texts:
    numerals = written_numerals(numbers, of_decimal=True)
    digits, places = (min(checks.all(k), default=None) for k in ("max_digits", "decimal_places"))
    if digits is None or places is None or digits > places:
        return numerals
    # No digit may come before the point. Pydantic then takes 0.0, and refuses 0.
    judge = SchemaValidator(core_schema.decimal_schema(max_digits=digits, decimal_places=places))

    def passes(numeral: bytes) -> bool:
        try:
            judge.validate_python(numeral.decode())
        except ValidationError:
            return False
        return True

    return Vetted(numerals, passes)


def _decimal_sizes(checks: Checks) -> list[Reals]:
    """What `max_digits` and `decimal_places` admit. Zeros at the end of the places do not count."""
    digits, places = (min(checks.all(k), default=None) for k in ("max_digits", "decimal_places"))
    if digits is None:
        return [Reals() if places is None else Reals.where(multiple_of=Fraction(1, 10**places))]
    return [
        _smaller_than(Fraction(10 ** (digits - count)), multiple_of=Fraction(1, 10**count))
        for count in (range(digits + 1) if places is None else [min(places, digits)])
    ]


def fractions(checks: Checks, *, as_key: bool) -> SchemaRule:
    """A `Fraction` is a string such as `"1/3"` or `"0.5"`, or an integer."""
    if (reals := _reals(checks)) is None:
        return NEVER
    syntax = Spelled("-?(?:0|[1-9][0-9]*)(?:/[1-9][0-9]*)?")
    bounds = [] if reals == Reals() else [_Ratios(reals.numbers).automaton]
    plain = Numerals(replace(reals.numbers, exponent=False))
    note = ", ".join(["that holds a fraction", *(f"{k}={value}" for k, value in checks.pairs)])
    quoted = strings(note, syntax, *bounds), strings(note, NumeralString(plain))
    return AnyOf((*quoted, integers(checks, as_key=as_key)))


def complexes(*, as_key: bool) -> SchemaRule:
    part = f"(?:{ANY_NUMERAL}|inf|NaN)"
    text = strings("that holds a complex number", Spelled(f"-?{part}(?:j|[+-]{part}j)?"))
    return text if as_key else AnyOf((text, facts.of_types(["number"])))


@dataclass(frozen=True)
class _Ratios(Finisher):
    """The fractions, such as `-1/3`, whose values are in `numbers`."""

    numbers: Numbers
    letters = "-/0123456789"

    def ending(self, prefix: str) -> str | None:
        top, slash, bottom = prefix.partition("/")
        if len(prefix) > _LONGEST_FRACTION:
            return None
        if not top.lstrip("-"):
            starts = [*map(str, range(10)), *["-"] * (not top)]
            endings = ((start, self.ending(prefix + start)) for start in starts)
            return next((start + rest for start, rest in endings if rest is not None), None)
        if slash:
            return self._denominator(int(top), bottom)
        if Fraction(int(top)) in self.numbers:
            return ""
        if int(top) == 0:
            return None
        if (rest := self._denominator(int(top), "")) is not None:
            return "/" + rest
        return self._longer_numerator(int(top))

    def _denominator(self, top: int, written: str) -> str | None:
        sign = -1 if top < 0 else 1
        low, high = (n and n * sign for n in (self.numbers.low, self.numbers.high)[::sign])
        least = max(ceil(abs(top) / high), 1) if high and high > 0 else 1
        most = floor(abs(top) / low) if low and low > 0 else inf
        for count in range(0 if written else 1, _FRACTION_DIGITS):
            first = max(int(written or 0) * 10**count, least)
            stop = min((int(written or 0) + 1) * 10**count, first + _FRACTION_TRIALS)
            if first > most:
                break
            for bottom in range(first, stop):
                if Fraction(top, bottom) in self.numbers:
                    return str(bottom)[len(written) :]
        return None

    def _longer_numerator(self, top: int) -> str | None:
        """Digits that make the numerator a multiple of that of some number in the set."""
        numbers, sign = self.numbers, -1 if top < 0 else 1
        example = Numerals(replace(numbers, excluded=frozenset([Fraction(0)])))
        starts = filter(None, (example.step(byte) for byte in (b"-" if top < 0 else b"0")))
        found = [(b"-" if top < 0 else b"0") + (start.example() or b"") for start in starts]
        found += filter(None, [example.example()])
        values = chain((Fraction(text.decode()) for text in found), (numbers.low, numbers.high))
        wanted = next((v for v in values if v and v * sign > 0 and v in numbers), None)
        for count in range(1, _FRACTION_DIGITS if wanted else 0):
            assert wanted is not None
            times = -(-abs(top) * 10**count // abs(wanted.numerator))
            if (longer := times * abs(wanted.numerator)) < (abs(top) + 1) * 10**count:
                return f"{str(longer)[-count:]}/{times * wanted.denominator}"
        return None


def _reals(checks: Checks) -> Reals | None:
    reals: Reals | None = Reals()
    for name, bound in checks.bounds(_REAL):
        side = "low" if name[0] == "g" else "high"
        if not isinstance(bound, int | Fraction) and isinf(bound):
            reals = reals if (bound < 0) == (side == "low") else None
        else:
            conditions = {side: exact(bound), f"{side}_open": name[1] == "t"}
            reals = _meet(reals, Reals.where(**conditions))
    for step in filter(None, checks.all("multiple_of")):
        reals = _meet(reals, Reals.where(multiple_of=abs(exact(step))))
    return reals


def _smaller_than(size: Fraction, multiple_of: Fraction | None = None) -> Reals:
    return Reals.where(low=-size, high=size, low_open=True, high_open=True, multiple_of=multiple_of)


def _meet(reals: Reals | None, other: Reals) -> Reals | None:
    return None if reals is None else reals.meet(other)


def _bare(reals: Reals) -> SchemaRule:
    return All((facts.of_types(["number"]), KeywordFact(ValueKind.NUMBER, (reals,), ())))


def _quoted(reals: Reals, numerals: Texts) -> SchemaRule:
    return strings(f"that holds {reals}", NumeralString(numerals))


def _not_finite(reals: Reals) -> SchemaRule:
    numbers = reals.numbers
    passes = {
        "Infinity": numbers.high is None,
        "-Infinity": numbers.low is None,
        "NaN": numbers.low is None and numbers.high is None,
    }
    return Among(frozenset(name for name in passes if passes[name] and not numbers.multiple_of))
