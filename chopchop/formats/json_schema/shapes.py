"""Shapes: what one alternative of a schema says about the values of one kind.

A shape is a plain conjunction. `meet` is the shape of the values that have both, or `None` if it
is plain that there are none.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from chopchop.automata.numerals import Numbers, common_multiple
from chopchop.automata.texts import Texts
from chopchop.formats.json_schema.characters import CharacterAutomaton
from chopchop.formats.json_schema.number_texts import (
    ExcludedNumbers,
    Preferring,
    numerals_among,
    numerals_except,
    some_numeral,
    written,
)

T = TypeVar("T")


class SchemaRule:
    """A set of values. Shapes hold rules for their items and properties, and `rules.py` has the
    kinds of rule."""

    __slots__ = ()


def _both(left: tuple[T, ...], right: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(left + right)) if left and right else left or right


def _least(left: int | None, right: int | None) -> int | None:
    return right if left is None else left if right is None else min(left, right)


def _common(left: frozenset[T] | None, right: frozenset[T] | None) -> frozenset[T] | None:
    return right if left is None else left if right is None else left & right


@dataclass(frozen=True)
class Unexamined:
    """Null, true or false; or a container, when all that matters is whether there may be one."""

    def meet(self, other: object) -> Unexamined:
        return self


@dataclass(frozen=True, kw_only=True)
class Strings:
    """The strings that every automaton `inside` accepts, and none `outside`, with a length in
    bounds."""

    among: frozenset[str] | None = None
    inside: tuple[CharacterAutomaton, ...] = ()
    outside: tuple[CharacterAutomaton, ...] = ()
    least: int = 0
    most: int | None = None
    notes: tuple[str, ...] = ()
    """The automata, in words."""

    def meet(self, other: Strings) -> Strings | None:
        among = _common(self.among, other.among)
        least, most = max(self.least, other.least), _least(self.most, other.most)
        inside, outside = _both(self.inside, other.inside), _both(self.outside, other.outside)
        if among == frozenset() or (most is not None and least > most) or {*inside} & {*outside}:
            return None
        notes = _both(self.notes, other.notes)
        return Strings(
            among=among, inside=inside, outside=outside, least=least, most=most, notes=notes
        )

    def __str__(self) -> str:
        noun = "a string"
        if self.among is not None:
            noun = one_of([json.dumps(word, ensure_ascii=False) for word in sorted(self.among)])
        lengths = [f"at least {self.least}"] * (self.least > 0)
        lengths += [f"at most {self.most}"] * (self.most is not None)
        length = [f"of {' and '.join(lengths)} characters"] * bool(lengths)
        return " ".join([noun, ", ".join([*length, *self.notes])]).strip()


@dataclass(frozen=True)
class Reals:
    """The numbers in `numbers`, or else those of `among`, that are not excluded."""

    numbers: Numbers = Numbers(exponent=True)  # noqa: RUF009 (it is frozen)
    among: frozenset[Fraction] | None = None
    preferred: Fraction | None = None
    """A witness takes the nearest number to this."""
    numerals: Callable[[Numbers], Texts] | None = None
    """How the numbers are written, if the reader of the text is not an ordinary JSON parser."""
    excluded: tuple[ExcludedNumbers, ...] = ()

    @classmethod
    def where(cls, **conditions: Any) -> Reals:
        return cls(Numbers(exponent=True, **conditions))

    def meet(self, other: Reals) -> Reals | None:
        one, two = self.numbers, other.numbers
        lows = [(n.low, n.low_open) for n in (one, two) if n.low is not None]
        highs = [(n.high, not n.high_open) for n in (one, two) if n.high is not None]
        low, low_open = max(lows) if lows else (None, False)
        high, high_closed = min(highs) if highs else (None, True)
        multiple = one.multiple_of or two.multiple_of
        if one.multiple_of and two.multiple_of:
            multiple = common_multiple(one.multiple_of, two.multiple_of)
        numbers = Numbers(
            low=low,
            high=high,
            low_open=low_open,
            high_open=not high_closed,
            multiple_of=multiple,
            not_multiple_of=one.not_multiple_of | two.not_multiple_of,
            places=_least(one.places, two.places),
            exponent=one.exponent and two.exponent,
        )
        preferred = other.preferred if self.preferred is None else self.preferred
        excluded = _both(self.excluded, other.excluded)
        if (among := _common(self.among, other.among)) is not None:
            left = (value for value in among if not any(value in part for part in excluded))
            among = frozenset(value for value in left if value in numbers)
            spelling = Numbers(places=numbers.places, exponent=numbers.exponent)
            return Reals(spelling, among, preferred) if among else None
        crossed = low is not None and high is not None and low > high
        numerals = self.numerals or other.numerals
        return None if crossed else Reals(numbers, None, preferred, numerals, excluded)

    @cached_property
    def texts(self) -> Texts:
        if (wanted := self.preferred) is None:
            return self._numerals
        low, high, step = self.numbers.low, self.numbers.high, self.numbers.multiple_of
        nearest = wanted if high is None else min(wanted, high)
        nearest -= nearest % step if step else 0
        nearest = nearest if low is None else max(nearest, low)
        if self.among is not None:
            nearest = min(self.among, key=lambda value: abs(value - wanted))
        return Preferring(self._numerals, written(nearest).encode())

    @cached_property
    def _numerals(self) -> Texts:
        if self.among is not None:
            return numerals_among(self.among, self.numbers)
        if self.numerals is not None:
            values = frozenset(value for part in self.excluded for value in part.values)
            return self.numerals(replace(self.numbers, excluded=values))
        return numerals_except(self.numbers, self.excluded)

    @cached_property
    def example(self) -> Fraction | None:
        if self.among is not None:
            return min(self.among, key=abs)
        text = self._numerals.example()
        if text is None and self.numerals is None:
            text = some_numeral(self.numbers, self.excluded)
        return None if text is None else Fraction(Decimal(text.decode()))

    def __str__(self) -> str:
        if self.among is not None:
            return one_of([written(value) for value in sorted(self.among)])
        numbers, notes = self.numbers, []
        if numbers.low is not None and numbers.low == numbers.high:
            return written(numbers.low)
        if numbers.low is not None:
            notes.append(
                f"{'more than' if numbers.low_open else 'at least'} {written(numbers.low)}"
            )
        if numbers.high is not None:
            bound = written(numbers.high)
            notes.append(f"{'less than' if numbers.high_open else 'at most'} {bound}")
        if numbers.multiple_of is not None and numbers.multiple_of != 1:
            notes.append(f"a multiple of {written(numbers.multiple_of)}")
        notes += [f"no multiple of {written(n)}" for n in sorted(numbers.not_multiple_of)]
        if excluded := sorted(value for part in self.excluded for value in part.values):
            notes.append("not " + one_of([written(value) for value in excluded]))
        noun = "an integer" if numbers.multiple_of == 1 else "a number"
        return f"{noun} that is {' and '.join(notes)}" if notes else noun


def one_of(names: list[str]) -> str:
    shown = names if len(names) <= 8 else [*names[:7], f"{len(names) - 7} more"]
    return " or ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


class ItemRule(NamedTuple):
    """The items from `start` up to `stop` follow the rule."""

    start: int
    stop: int | None
    rule: SchemaRule


class ItemCount(NamedTuple):
    """How many of the items from `start` on follow the rule."""

    start: int
    rule: SchemaRule
    least: int
    most: int | None


@dataclass(frozen=True, kw_only=True)
class Arrays:
    """The arrays that meet all of these conditions."""

    each: tuple[ItemRule, ...] = ()
    counts: tuple[ItemCount, ...] = ()
    least: int = 0
    most: int | None = None
    unique: bool | None = None
    """`False` asks for two equal items."""
    unlike: tuple[Any, ...] = ()
    """Arrays that are ruled out, in parts that are each an `Among`."""

    def meet(self, other: Arrays) -> Arrays | None:
        if {self.unique, other.unique} == {True, False}:
            return None
        arrays = Arrays(
            each=_both(self.each, other.each),
            counts=_both(self.counts, other.counts),
            least=max(self.least, other.least),
            most=_least(self.most, other.most),
            unique=other.unique if self.unique is None else self.unique,
            unlike=_both(self.unlike, other.unlike),
        )
        return arrays if arrays.has_room else None

    @property
    def has_room(self) -> bool:
        needed = [self.least, *(count.start + count.least for count in self.counts if count.least)]
        return self.most is None or self.most >= max(needed)

    def rules_at(self, index: int) -> tuple[SchemaRule, ...]:
        return tuple(
            rule for start, stop, rule in self.each if start <= index and (not stop or index < stop)
        )


@dataclass(frozen=True)
class Clause:
    """Some member's key and value follow one of the pairs of rules, or some name is absent."""

    present: tuple[tuple[SchemaRule, SchemaRule], ...]
    absent: frozenset[str] = frozenset()

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Clause, (self.present, self.absent)  # Another process has other hashes.

    @cached_property
    def _hash(self) -> int:
        return hash((self.present, self.absent))


class Precedence(NamedTuple):
    """The names of one `properties`, and those of them that must come before all later ones."""

    names: tuple[str, ...]
    leading: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Objects:
    """The objects that meet all of these conditions."""

    named: tuple[tuple[str, SchemaRule], ...] = ()
    """If the key is there, its value follows the rule."""
    each: tuple[tuple[SchemaRule, SchemaRule], ...] = ()
    """Every key that follows the first rule has a value that follows the second."""
    clauses: tuple[Clause, ...] = ()
    required: tuple[str, ...] = ()
    needs: tuple[tuple[str, str], ...] = ()
    """If the first key is there, so is the second."""
    least: int = 0
    most: int | None = None
    unlike: tuple[Any, ...] = ()
    """Objects that are ruled out, in parts that are each an `Among`."""
    order: tuple[str, ...] = ()
    """The declared names, in the order in which a witness writes them."""
    precedences: tuple[Precedence, ...] = ()

    def meet(self, other: Objects) -> Objects | None:
        objects = Objects(
            named=_both(self.named, other.named),
            each=_both(self.each, other.each),
            clauses=_both(self.clauses, other.clauses),
            required=_both(self.required, other.required),
            needs=_both(self.needs, other.needs),
            least=max(self.least, other.least),
            most=_least(self.most, other.most),
            unlike=_both(self.unlike, other.unlike),
            order=_both(self.order, other.order),
            precedences=_both(self.precedences, other.precedences),
        )
        needed = max(objects.least, len(objects.required))
        return objects if objects.most is None or objects.most >= needed else None

    @cached_property
    def rules_by_name(self) -> dict[str, tuple[SchemaRule, ...]]:
        rules: dict[str, tuple[SchemaRule, ...]] = {}
        for name, rule in self.named:
            rules[name] = (*rules.get(name, ()), rule)
        return rules


Shape = Unexamined | Strings | Reals | Arrays | Objects
