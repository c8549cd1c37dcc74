"""Full matches of patterns without lookaround, by Antimirov's partial derivatives.

A state is the set of things that may be left to match. After `a`, `(ab){1,9}c` leaves
`b(ab){0,8}c`. Counts stay numbers, so one that is far from its bound is seen to be so, and the
state can share its masks with `b(ab)*c`.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import chain
from math import inf
from operator import ge, or_
from typing import NamedTuple

from chopchop.automata.overrun import overrun_after
from chopchop.automata.patterns import Branches, Chars, Pattern, Repeat
from chopchop.automata.texts import PLAINEST_FIRST, Texts
from chopchop.automata.utf8 import FINISHED, SURROGATES, CharacterSet, character_set
from chopchop.limits import Limits

_PAIRS_COMPARED = 2_000
"""Steps spent on showing that a state agrees with its uncounted twin: less than one mask costs."""
_EXAMPLE_LENGTHS = range(32, 40_000)
"""A shorter text is found by a search at once, and a longer one would take seconds to check."""
_FEW_ROUNDS = 4
"""Rests that differ in a larger count than this are joined, once there are many rests."""
_MANY_RESTS, _COST_OF_A_COUNT = 64, 2
"""Among so many rests, each that has a count is charged as so many more places."""
_SCANNED_FOR_A_PLACE = 16
"""So many rests can be looked at in the time that it takes to follow one."""
_FEW_RESTS = 8
"""Up to here each rest is opened by itself, and remembered. Beyond, that could be quadratic."""


class _Round(NamedTuple):
    """From `least` to `most` rounds of `body`. With no bound, `most` is infinite."""

    body: _Alternation
    least: int
    most: float
    ahead: int = 1
    """A bit for each number of rounds that may already be taken off both bounds.

    After `aaaa`, `(a|aa){9}` has done 2, 3 or 4 rounds: it is 7 rounds, with the bits 0, 1 and 2.
    """

    @property
    def owed(self) -> int:
        return max(self.least - self.ahead.bit_length() + 1, 0)

    def again(self) -> _Round:
        """What is left after one more round."""
        return _Round(self.body, max(self.least - 1, 0), self.most - 1, self.ahead).trimmed()

    def trimmed(self) -> _Round:
        """Of the counts that owe no round, the one with most to spare stands for all."""
        if not (paid := self.ahead >> self.least):
            return self
        first = (paid & -paid).bit_length() - 1 + self.least
        kept = first + 1 if first <= self.most else first
        return self._replace(ahead=self.ahead & (1 << kept) - 1)


class _Alternation:
    """Alternative sequences. It is compared by identity, which makes it cheap to hash."""

    __slots__ = ("count", "sequences", "shortest")

    def __init__(self, sequences: list[list[_Factor]]) -> None:
        self.sequences = sequences
        self.shortest = min([sum(map(_shortest, sequence)) for sequence in sequences], default=0)
        """In characters."""
        self.count = 0
        """If it is repeated, the least number of rounds that the pattern asks for."""


_Factor = CharacterSet | _Alternation | _Round


def _shortest(factor: _Factor) -> int:
    if isinstance(factor, _Round):
        return factor.owed * factor.body.shortest
    return factor.shortest if isinstance(factor, _Alternation) else 1


def _example(factor: _Factor) -> bytes:
    """One of its shortest texts."""
    if isinstance(factor, _Round):
        return _example(factor.body) * factor.owed if factor.owed else b""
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
                    options.count = least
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

    __slots__ = ("bounds", "counter", "factor", "nearby", "opened", "shortest", "then", "uncounted")

    def __init__(self, factor: _Factor | None, then: _Rest | None) -> None:
        self.factor, self.then = factor, then or self
        self.shortest: int = _shortest(factor) + then.shortest if factor and then else 0
        self.uncounted = self
        """The same, with no upper bound on the counts along it."""
        self.bounds: tuple[float, ...] = ()
        """The upper bounds that `uncounted` drops."""
        self.counter: _Rest | None = then.counter if then else None
        """The link from here on that has the largest count, if any has a large one."""
        if _count(self) > max(_FEW_ROUNDS, _count(self.counter)):
            self.counter = self
        self.opened: frozenset[_Rest] | None = None
        self.nearby: tuple[int, _Rest] | None = None


def _count(rest: _Rest | None) -> int:
    return rest.factor.body.count if rest and isinstance(rest.factor, _Round) else 0


class _Rests:
    """The table of one pattern's rests."""

    def __init__(self, pattern: _Alternation, of_any_text: bool, limits: Limits | None) -> None:
        self.of_any_text, self._pattern, self.limits = of_any_text, pattern, limits
        self.end = _Rest(None, None)
        self._table: dict[tuple[_Factor, _Rest], _Rest] = {}
        self._relaxed: dict[tuple[_Alternation, int], _Alternation] = {}

    def rest(self, factor: _Factor, then: _Rest) -> _Rest:
        if (rest := self._table.get((factor, then))) is None:
            rest = _Rest(factor, then)
            endless = factor
            if isinstance(factor, _Round) and factor.ahead == 1:
                endless = factor._replace(most=inf)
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
                key, most = (factor.body, factor.least, factor.ahead, then), factor.most
            if most_seen.get(key, -1) >= most:
                continue
            most_seen[key] = most
            if isinstance(factor, _Round):
                todo += [] if factor.owed else [then]
                if factor.most:
                    todo.append(self.rest(factor.body, self.rest(factor.again(), then)))
            elif isinstance(factor, _Alternation):
                todo += [self._before(sequence, then) for sequence in factor.sequences]
            else:
                found.append(rest)
        return frozenset(found)

    def joined(self, rests: set[_Rest]) -> set[_Rest]:
        """Rests that differ only in the rounds that they have done, as one."""
        groups: dict[tuple[tuple[_Factor, ...], _Alternation, float, _Rest], list[_Round]] = {}
        found = {rest for rest in rests if rest.counter is None}
        for rest in rests - found:
            before = []
            while rest.counter is not rest and rest.factor is not None:
                before.append(rest.factor)
                rest = rest.then
            count = rest.factor
            assert isinstance(count, _Round)
            # A horizon moves one bound without the other, which `_union` could not express.
            slack = count.most - count.least if count.least or count.most == inf else -1
            groups.setdefault((tuple(before), count.body, slack, rest.then), []).append(count)
        for (factors, _, _, then), rounds in groups.items():
            found.add(self._before([*factors, _union(rounds)], then))
        return found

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
            if factor.ahead > 1 and factor.owed < reach:
                return factor._replace(body=body)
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


def _union(rounds: list[_Round]) -> _Round:
    """Each is the largest of them, with some rounds taken off both its bounds."""
    first = max(rounds, key=lambda each: (each.most, each.least))
    if first.most == inf:
        return _Round(first.body, min(each.owed for each in rounds), inf)
    ahead = reduce(or_, [each.ahead << int(first.most - each.most) for each in rounds])
    return first._replace(ahead=ahead).trimmed()


def _without_subsumed(rests: Iterable[_Rest]) -> frozenset[_Rest]:
    """Of rests that differ only in how many rounds they allow, those that allow the most."""
    widest: dict[_Rest, list[_Rest]] = {}
    for rest in sorted(rests, key=lambda rest: rest.bounds, reverse=True):
        kept = widest.setdefault(rest.uncounted, [])
        if not any(all(map(ge, other.bounds, rest.bounds)) for other in kept):
            kept.append(rest)
    return frozenset([rest for kept in widest.values() for rest in kept])


@dataclass(frozen=True, slots=True)
class Derivative(Texts):
    table: _Rests
    rests: frozenset[_Rest]
    """Each begins with a character or part of one, or is the end."""
    overrun: int = field(default=0, compare=False)
    """That of the text that first led here."""

    @property
    def sets(self) -> frozenset[CharacterSet]:
        """The sets of characters that the next step looks at."""
        return frozenset([r.factor for r in self.rests if type(r.factor) is CharacterSet])

    @property
    def accepting(self) -> bool:
        return self.table.end in self.rests

    @property
    def exact(self) -> bool:
        return self.table.of_any_text and len(self.rests) > self.accepting

    @property
    def cuts(self) -> int:
        return reduce(or_, [r.factor.cuts for r in self.rests if type(r.factor) is CharacterSet], 0)

    def step(self, byte: int) -> Derivative | None:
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
        places = len(after_character) + (len(self.rests) + len(rests)) // _SCANNED_FOR_A_PLACE
        if len(rests) > _MANY_RESTS:  # Counts within counts make new rests at every step.
            places += _COST_OF_A_COUNT * sum([rest.counter is not None for rest in rests])
        overrun = overrun_after(self.overrun, places, table.limits)
        if len(rests) > _FEW_RESTS:
            rests = table.joined(rests)
        kept = _without_subsumed(rests) if counted else frozenset(rests)
        return Derivative(table, kept, overrun)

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
        near = Derivative(table, _without_subsumed({table.nearby(r, length) for r in self.rests}))
        endless = Derivative(table, frozenset([rest.uncounted for rest in near.rests]))
        if endless != near and near._agrees_with(endless, length):
            return endless
        return self if near == self else near

    def _agrees_with(self, wider: Derivative, length: int) -> bool:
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

    def _after(self, data: bytes) -> Derivative | None:
        state: Derivative | None = self
        for byte in data:
            state = state and state.step(byte)
        return state

    @property
    def _weight(self) -> int:
        return len(self.rests)


def derivatives(pattern: Pattern, of_any_text: bool, limits: Limits | None) -> Derivative:
    table = _Rests(options := _alternation([pattern]), of_any_text, limits)
    return Derivative(table, table.opened(table.rest(options, table.end)))
