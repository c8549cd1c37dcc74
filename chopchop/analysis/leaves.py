"""`Leaves`: how a fold gives values to the texts of a terminal."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from math import inf
from operator import or_
from typing import Any

from chopchop.analysis.intervals import Interval
from chopchop.automata import decimals
from chopchop.automata.numerals import Number
from chopchop.automata.regex import full_match
from chopchop.automata.states import State
from chopchop.automata.texts import Texts, Words
from chopchop.errors import ChopChopError
from chopchop.space.nodes import refuse


@dataclass(frozen=True, slots=True)
class Leaves:
    """The values of a terminal's texts. A text that is given no value is refused."""

    value: Callable[[str], Any]

    @staticmethod
    def classes(classes: Mapping[Any, str | Texts | Iterable[str]]) -> Leaves:
        """Each value with its texts: a regex, words or a `Texts`. The first class to match wins."""
        values = tuple(classes)
        sets = tuple(
            full_match(s) if isinstance(s, str) else s if isinstance(s, Texts) else Words.of(s)
            for s in classes.values()
        )

        def value(text: str) -> Any:
            matches = (State(texts, {}).accepts(text.encode()) for texts in sets)
            found = (value for value, match in zip(values, matches, strict=True) if match)
            return next(found, refuse(f"{text!r} is in none of the fold's classes"))

        def texts(wanted: frozenset[Any]) -> Texts:
            return _FirstMatch(tuple((s, v in wanted) for s, v in zip(sets, values, strict=True)))

        return Partition(value, values, texts)

    @staticmethod
    def integers(low: int, high: int) -> Leaves:
        """Each integer from `low` to `high` is its own value."""
        if not (isinstance(low, int) and isinstance(high, int) and low <= high):
            raise ChopChopError(f"there are no integers from {low!r} to {high!r}")

        def value(text: str) -> Any:
            if decimals.INTEGER.fullmatch(text) and low <= (n := decimals.number_of(text)) <= high:
                return n
            return refuse(f"{text} is not an integer from {low} to {high}")

        return Partition(value, range(low, high + 1), decimals.integers)

    @staticmethod
    def remainders(modulus: int) -> Leaves:
        """An integer's value is what Python's `%` leaves of it."""
        if not isinstance(modulus, int) or modulus < 1:
            raise ChopChopError(f"a modulus is a positive integer, not {modulus!r}")

        def value(text: str) -> Any:
            if decimals.INTEGER.fullmatch(text):
                return decimals.number_of(text) % modulus
            return refuse(f"{text} is not an integer")

        return Partition(value, range(modulus), lambda left: decimals.Remainders(modulus, left))

    @staticmethod
    def numbers(low: Number = -inf, high: Number = inf) -> Leaves:
        """For the domain `Interval`: each decimal numeral from `low` to `high` is its own value."""
        bounds = Interval(low, high)

        def value(text: str) -> Any:
            if decimals.DECIMAL.fullmatch(text) and (n := decimals.number_of(text)) in bounds:
                return Interval(n)
            return refuse(f"{text} is not a decimal numeral from {low} to {high}")

        return NumeralLeaves(value, bounds)

    @staticmethod
    def read(value: Callable[[str], Any], *, summary: Any) -> Leaves:
        """For a domain with a join: a function of the text, and a value that holds all of them."""
        return ReadLeaves(value, summary)


@dataclass(frozen=True, slots=True)
class Partition(Leaves):
    """Finitely many values, and the regular set of the texts that have some of them."""

    values: Sequence[Hashable]
    texts: Callable[[frozenset[Any]], Texts]


@dataclass(frozen=True, slots=True)
class ReadLeaves(Leaves):
    """Any number of values, all of which `summary` holds."""

    summary: Any


class NumeralLeaves(ReadLeaves):
    """Decimal numerals, whose texts can be narrowed to an interval."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class _FirstMatch(Texts):
    """The texts for which the first set that has them is a wanted one."""

    sets: tuple[tuple[Texts, bool], ...]

    @property
    def accepting(self) -> bool:
        return next((wanted for texts, wanted in self.sets if texts.accepting), False)

    @property
    def cuts(self) -> int:
        return reduce(or_, (texts.cuts for texts, _ in self.sets), 0)

    def step(self, byte: int) -> Texts | None:
        rests = [(rest, wanted) for texts, wanted in self.sets if (rest := texts.step(byte))]
        return _FirstMatch(tuple(rests)) if any(wanted for _, wanted in rests) else None
