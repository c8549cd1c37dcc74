"""Full matches of patterns without lookaround, by Antimirov's partial derivatives.

A state is the set of things that may be left to match. After `a`, `(ab){1,9}c` leaves
`b(ab){0,8}c`. Counts stay numbers, so one that is far from its bound is seen to be so, and the
state can share its masks with `b(ab)*c`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from math import inf
from operator import ge, or_
from typing import NamedTuple

from chopchop.automata.patterns import Branches, Chars, Pattern, Repeat
from chopchop.automata.texts import PLAINEST_FIRST, Texts
from chopchop.automata.utf8 import FINISHED, SURROGATES, CharacterSet, character_set

_PAIRS_COMPARED = 2_000
"""Steps spent on showing that a state agrees with its uncounted twin: less than one mask costs."""
_EXAMPLE_LENGTHS = range(32, 40_000)
"""A shorter text is found by a search at once, and a longer one would take seconds to check."""
_FEW_RESTS = 8
"""Up to here each rest is opened by itself, and remembered. Beyond, that could be quadratic."""


class _Round(NamedTuple):
    """From `least` to `most` rounds of `body`. With no bound, `most` is infinite."""

    body: _Alternation
    least: int
    most: float


class _Alternation:
    """Alternative sequences. It is compared by identity, which makes it cheap to hash."""

    __slots__ = ("sequences", "shortest")

    def __init__(self, sequences: list[list[_Factor]]) -> None:
        self.sequences = sequences
        self.shortest = min([sum(map(_shortest, sequence)) for sequence in sequences], default=0)
        """In characters."""


_Factor = CharacterSet | _Alternation | _Round


def _shortest(factor: _Factor) -> int:
    if isinstance(factor, _Round):
        return factor.least * factor.body.shortest
    return factor.shortest if isinstance(factor, _Alternation) else 1


def _example(factor: _Factor) -> bytes:
    """One of its shortest texts."""
    if isinstance(factor, _Round):
        return _example(factor.body) * factor.least if factor.least else b""
    if isinstance(factor, _Alternation):
        sequence = min(factor.sequences, key=lambda each: sum(map(_shortest, each)))
        return b"".join(map(_example, sequence))
    byte, left = next((byte, left) for byte in PLAINEST_FIRST if (left := factor.step(byte)))
    return bytes([byte]) + (b"" if left is FINISHED else _example(left))


def _alternation(branches: Iterable[Pattern]) -> _Alternation:
    """The branches that match some text. With only those, every state has a way to finish."""
    sequences = []
    for branch in branches:
        sequence: list[_Factor] = []
        for part in branch:
            match part:
                case Chars(ranges) if any(end not in SURROGATES for end in chain(*ranges)):
                    sequence.append(character_set(ranges))
                case Branches(inner) if (options := _alternation(inner)).sequences:
                    sequence.append(options)
                case Repeat(body, 0, 1):
                    sequence.append(_alternation([body, ()]))
                case Repeat(body, least, most) if (options := _alternation([body])).sequences:
                    least = least if options.shortest else 0  # Empty rounds can make up the count.
                    sequence.append(_Round(options, least, inf if most is None else most))
                case Repeat(least=0):
                    pass
                case _:
                    break
        else:
            sequences.append(sequence)
    return _Alternation(sequences)


class _Rest:
    """What is left to match: `factor`, and `then` the rest. Equal ones are one object."""

    __slots__ = ("bounds", "factor", "nearby", "opened", "shortest", "then", "uncounted")

    def __init__(self, factor: _Factor | None, then: _Rest | None) -> None:
        self.factor, self.then = factor, then or self
        self.shortest: int = _shortest(factor) + then.shortest if factor and then else 0
        self.uncounted = self
        """The same, with no upper bound on the counts along it."""
        self.bounds: tuple[float, ...] = ()
        """The upper bounds that `uncounted` drops."""
        self.opened: frozenset[_Rest] | None = None
        self.nearby: tuple[int, _Rest] | None = None


class _Rests:
    """The table of one pattern's rests."""

    def __init__(self, pattern: _Alternation, of_any_text: bool) -> None:
        self.of_any_text, self._pattern = of_any_text, pattern
        self.end = _Rest(None, None)
        self._table: dict[tuple[_Factor, _Rest], _Rest] = {}
        self._relaxed: dict[tuple[_Alternation, int], _Alternation] = {}

    def rest(self, factor: _Factor, then: _Rest) -> _Rest:
        if (rest := self._table.get((factor, then))) is None:
            rest = _Rest(factor, then)
            endless = factor._replace(most=inf) if isinstance(factor, _Round) else factor
            if endless != factor or then.uncounted is not then:
                rest.uncounted = self.rest(endless, then.uncounted)
            rest.bounds = (factor.most, *then.bounds) if isinstance(factor, _Round) else then.bounds
            rest = self._table.setdefault((factor, then), rest)
        return rest

    def opened(self, start: _Rest) -> frozenset[_Rest]:
        """The rests that `start` stands for and that begin with a character, or are the end."""
        if start.opened is None:
            start.opened = self.all_opened([start])
        return start.opened

    def all_opened(self, starts: list[_Rest]) -> frozenset[_Rest]:
        found, todo = [], list(starts)
        most_seen: dict[object, float] = {}
        while todo:
            factor, then = (rest := todo.pop()).factor, rest.then
            # A loop that is met again with fewer rounds left, as after an empty one, adds nothing.
            key: object = rest
            most = inf
            if isinstance(factor, _Round):
                key, most = (factor.body, factor.least, then), factor.most
            if most_seen.get(key, -1) >= most:
                continue
            most_seen[key] = most
            if isinstance(factor, _Round):
                todo += [] if factor.least else [then]
                if factor.most:
                    again = _Round(factor.body, max(factor.least - 1, 0), factor.most - 1)
                    todo.append(self.rest(factor.body, self.rest(again, then)))
            elif isinstance(factor, _Alternation):
                todo += [self._before(sequence, then) for sequence in factor.sequences]
            else:
                found.append(rest)
        return frozenset(found)

    def _before(self, sequence: list[_Factor], then: _Rest) -> _Rest:
        for factor in reversed(sequence):
            then = self.rest(factor, then)
        return then

    def nearby(self, rest: _Rest, length: int) -> _Rest:
        """`rest`, without the counts that `length` bytes cannot reach."""
        links = []
        while rest is not self.end and not (rest.nearby and rest.nearby[0] == length):
            links.append(rest)
            rest = rest.then
        near = rest.nearby[1] if rest.nearby else rest
        for link in reversed(links):
            assert link.factor is not None
            near = self.rest(self._within(link.factor, length), near)
            link.nearby = (length, near)
        return near

    def _within(self, factor: _Factor, length: int) -> _Factor:
        if isinstance(factor, _Round):
            body = self._within(factor.body, length)
            assert isinstance(body, _Alternation)
            reach = length // max(factor.body.shortest, 1) + 1
            most = inf if factor.most >= reach else factor.most
            return _Round(body, min(factor.least, reach), most)
        if not isinstance(factor, _Alternation):
            return factor
        if (key := (factor, length)) not in self._relaxed:
            sequences = [[self._within(f, length) for f in each] for each in factor.sequences]
            same = sequences == factor.sequences
            self._relaxed.setdefault(key, factor if same else _Alternation(sequences))
        return self._relaxed[key]

    @cached_property
    def letters(self) -> list[bytes]:
        """The lowest character of each group that the pattern does not tell apart."""
        sets, todo = set(), list[_Factor]([self._pattern])
        for factor in todo:
            if isinstance(factor, CharacterSet):
                sets.add(factor)
            else:
                options = factor.body if isinstance(factor, _Round) else factor
                todo += [inner for sequence in options.sequences for inner in sequence]
        changes = {SURROGATES.stop: 0}
        for index, characters in enumerate(sets):
            for edge in (edge for low, high in characters.ranges for edge in (low, high + 1)):
                changes[edge] = changes.get(edge, 0) ^ 1 << index
        lowest, inside = dict[int, bytes](), 0
        for edge in sorted(changes):
            inside ^= changes[edge]
            if inside and edge not in SURROGATES:
                lowest.setdefault(inside, chr(edge).encode())
        return list(lowest.values())


def _without_subsumed(rests: Iterable[_Rest]) -> frozenset[_Rest]:
    """Of rests that differ only in how many rounds they allow, those that allow the most."""
    widest: dict[_Rest, list[_Rest]] = {}
    for rest in sorted(rests, key=lambda rest: rest.bounds, reverse=True):
        kept = widest.setdefault(rest.uncounted, [])
        if not any(all(map(ge, other.bounds, rest.bounds)) for other in kept):
            kept.append(rest)
    return frozenset([rest for kept in widest.values() for rest in kept])


@dataclass(frozen=True, slots=True)
class _Derivative(Texts):
    table: _Rests
    rests: frozenset[_Rest]
    """Each begins with a character or part of one, or is the end."""

    @property
    def accepting(self) -> bool:
        return self.table.end in self.rests

    @property
    def exact(self) -> bool:
        return self.table.of_any_text and len(self.rests) > self.accepting

    @property
    def cuts(self) -> int:
        return reduce(or_, [r.factor.cuts for r in self.rests if type(r.factor) is CharacterSet], 0)

    def step(self, byte: int) -> _Derivative | None:
        table, counted = self.table, False
        rests: set[_Rest] = set()
        after_character = []
        for rest in self.rests:
            if type(rest.factor) is CharacterSet and (left := rest.factor.step(byte)):
                if left is FINISHED:
                    after_character.append(rest.then)
                else:
                    rests.add(table.rest(left, rest.then))
                counted = counted or rest.uncounted is not rest
        if len(after_character) > _FEW_RESTS:
            rests |= table.all_opened(after_character)
        else:
            rests.update(*map(table.opened, after_character))
        if not rests:
            return None
        return _Derivative(table, _without_subsumed(rests) if counted else frozenset(rests))

    def example(self) -> bytes | None:
        shortest = min([rest.shortest for rest in self.rests], default=0)
        if shortest not in _EXAMPLE_LENGTHS:
            return None
        examples = []
        for rest in [rest for rest in self.rests if rest.shortest == shortest]:
            pieces = []
            while rest.factor is not None:
                pieces.append(_example(rest.factor))
                rest = rest.then
            examples.append(b"".join(pieces))
        return min(examples)  # The order of a set differs from run to run.

    def horizon(self, length: int) -> Texts:
        table = self.table
        near = _Derivative(table, _without_subsumed({table.nearby(r, length) for r in self.rests}))
        endless = _Derivative(table, frozenset([rest.uncounted for rest in near.rests]))
        if endless != near and near._agrees_with(endless, length):
            return endless
        return self if near == self else near

    def _agrees_with(self, wider: _Derivative, length: int) -> bool:
        """Whether no text of `length` bytes tells them apart.

        In `(\\w+\\s?){1,50}` it takes two bytes to force a new round, which no count shows.
        """
        if any(type(rest.factor) is CharacterSet and rest.factor.pending for rest in self.rests):
            return False
        seen = {(self, wider)}
        level, steps = list(seen), 0
        for read in range(length + 1):  # A character has a byte or more.
            pairs, level = level, []
            for own, other in pairs:
                steps += len(self.table.letters) * len(own.rests)
                if own.accepting != other.accepting or steps > _PAIRS_COMPARED:
                    return False
                for letter in self.table.letters if read < length else ():
                    if (widely := other._after(letter)) is None:
                        continue
                    if (narrowly := own._after(letter)) is None:
                        return False
                    if narrowly != widely and (narrowly, widely) not in seen:
                        seen.add((narrowly, widely))
                        level.append((narrowly, widely))
        return True

    def _after(self, data: bytes) -> _Derivative | None:
        state: _Derivative | None = self
        for byte in data:
            state = state and state.step(byte)
        return state

    @property
    def _weight(self) -> int:
        return len(self.rests)


def derivatives(pattern: Pattern, of_any_text: bool) -> Texts:
    table = _Rests(options := _alternation([pattern]), of_any_text)
    return _Derivative(table, table.opened(table.rest(options, table.end)))
