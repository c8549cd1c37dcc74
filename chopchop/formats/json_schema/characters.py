"""Lazy automata on characters, which a JSON string may spell in more than one way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import itemgetter
from typing import Protocol, TypeVar

from chopchop.limits import Limits
from chopchop.space.texts import Texts

T = TypeVar("T")
Spans = tuple[tuple[int, int, T], ...]
"""Sorted, disjoint ranges `(start, stop, target)`."""

_CHARACTERS = ((0, 0xD800), (0xE000, 0x110000))  # half a surrogate pair is no character


def target(spans: Spans[T], point: int) -> T | None:
    index = bisect_right(spans, point, key=itemgetter(0))
    return spans[index - 1][2] if index and point < spans[index - 1][1] else None


def merged(spans: Iterable[tuple[int, int, T]]) -> Spans[T]:
    result: list[tuple[int, int, T]] = []
    for start, stop, after in spans:
        if result and result[-1][1] == start and result[-1][2] == after:
            start = result.pop()[0]
        result.append((start, stop, after))
    return tuple(result)


def sequence_of(lead: int) -> tuple[int, int, int, int]:
    """For the first byte of a long UTF-8 sequence: how many bytes follow, the code point if their
    bits were all zero, and the range of code points that it may spell."""
    following = 1 + (lead >= 0xE0) + (lead >= 0xF0)
    base = (lead & 0x3F >> following) << 6 * following
    beyond = 0xD800 if lead == 0xED else 0x110000
    least = (0x80, 0x800, 0x10000)[following - 1]
    return following, base, max(base, least), min(base + 64**following, beyond)


LEADS = range(0xC2, 0xF5)


class Automaton(Protocol):
    @property
    def accepting(self) -> bool: ...
    @property
    def edges(self) -> Spans[Automaton]: ...


class Decoded:
    """An automaton on UTF-8 bytes, read a character at a time."""

    def __init__(self, texts: Texts, table: dict[Texts, Decoded] | None = None) -> None:
        self._texts = texts
        self._table = {texts: self} if table is None else table
        self.accepting = texts.accepting

    @cached_property
    def edges(self) -> Spans[Automaton]:
        spans = list(_steps(self._texts, 0, 0x80))
        tails: dict[tuple[Texts, int], Spans[Texts]] = {}
        for first, last, after in _steps(self._texts, LEADS.start, LEADS.stop):
            for lead in range(first, last):
                following, base, start, stop = sequence_of(lead)
                valid = clipped(_tails(after, following, tails), start - base, stop - base)
                spans += [(base + a, base + b, texts) for a, b, texts in valid]
        return tuple((start, stop, self._state(texts)) for start, stop, texts in merged(spans))

    def _state(self, texts: Texts) -> Decoded:
        return self._table.get(texts) or self._table.setdefault(texts, Decoded(texts, self._table))


def _steps(texts: Texts, start: int, stop: int) -> Iterator[tuple[int, int, Texts]]:
    cuts = texts.cuts >> start + 1 & (1 << stop - start - 1) - 1
    while start < stop:
        width = (cuts & -cuts).bit_length() or stop - start
        if (after := texts.step(start)) is not None:
            yield start, start + width, after
        start, cuts = start + width, cuts >> width


def _tails(texts: Texts, count: int, known: dict[tuple[Texts, int], Spans[Texts]]) -> Spans[Texts]:
    """Where `count` continuation bytes lead, by the number that their bits spell."""
    if not count:
        return ((0, 1, texts),)
    if (texts, count) not in known:
        size = 64 ** (count - 1)
        spans = []
        for first, last, after in _steps(texts, 0x80, 0xC0):
            rest = _tails(after, count - 1, known)
            if len(rest) == 1 and rest[0][:2] == (0, size):
                spans.append(((first - 0x80) * size, (last - 0x80) * size, rest[0][2]))
            else:
                bases = range((first - 0x80) * size, (last - 0x80) * size, size)
                spans += [(base + a, base + b, t) for base in bases for a, b, t in rest]
        known[texts, count] = merged(spans)
    return known[texts, count]


class Trie:
    """A finite set of strings, after the characters that a run of them has in common."""

    def __init__(self, words: frozenset[str], run: list[str] | None = None, depth: int = 0):
        self.words = words
        self._run = sorted(words) if run is None else run
        self._depth = depth
        self.accepting = bool(self._run) and len(self._run[0]) == depth
        self._key = (words, self._run[:1] and self._run[0], depth)
        self._hash = hash((words, *self._run[:1], depth))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trie) and self._key == other._key

    @cached_property
    def edges(self) -> Spans[Automaton]:
        run, letter = self._run, itemgetter(self._depth)
        edges, start = [], int(self.accepting)
        while start < len(run):
            character = letter(run[start])
            stop = bisect_right(run, character, start, key=letter)
            after = Trie(self.words, run[start:stop], self._depth + 1)
            edges.append((ord(character), ord(character) + 1, after))
            start = stop
        return tuple(edges)


Parts = tuple[Automaton, ...]


class Language:
    """The strings that every automaton `inside` accepts, and none `outside` does."""

    def __init__(
        self,
        inside: Parts,
        outside: Parts,
        limits: Limits,
        table: dict[tuple[Parts, Parts], Language] | None = None,
    ) -> None:
        self._parts = inside, outside
        self._hash = hash(self._parts)
        self._limits = limits
        self._table = {self._parts: self} if table is None else table
        self.free = not inside and not outside
        self.accepting = all(a.accepting for a in inside) and not any(a.accepting for a in outside)
        self._distance: int | None = 0 if self.accepting else -1  # -1: unknown; None: no way
        self._onward: tuple[str, Language] | None = None

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Language) and self._parts == other._parts

    @cached_property
    def edges(self) -> Spans[Language]:
        spans: list[tuple[int, int, Parts]] = [(start, stop, ()) for start, stop in _CHARACTERS]
        inside, outside = self._parts
        for part in inside:
            spans = [
                (a, b, (*parts, after))
                for start, stop, parts in spans
                for a, b, after in clipped(part.edges, start, stop)
            ]
        for part in outside:
            spans = [
                (a, b, parts if after is None else (*parts, after))
                for start, stop, parts in spans
                for a, b, after in _filled(clipped(part.edges, start, stop), start, stop)
            ]
        count = len(inside)
        return merged((a, b, self._state(parts[:count], parts[count:])) for a, b, parts in spans)

    def _state(self, inside: Parts, outside: Parts) -> Language:
        known = self._table.get((inside, outside))
        return known or self._table.setdefault(
            (inside, outside), Language(inside, outside, self._limits, self._table)
        )

    @cached_property
    def _moves(self) -> dict[Language, str]:
        """The states one character away, each with a character that leads there, plainest first."""
        moves: dict[Language, str] = {}
        for start, stop in _PLAINEST:
            for first, _, after in clipped(self.edges, start, stop):
                moves.setdefault(after, chr(first))
        return moves

    def __contains__(self, text: str) -> bool:
        state: Language | None = self
        for character in text:
            if state is None:
                break
            state = target(state.edges, ord(character))
        return state is not None and state.accepting

    def has(self, least: int, most: int | None) -> bool:
        """Whether some string has a length in these bounds."""
        if (distance := self._shortest()) is None or (
            most is not None and most < max(least, distance)
        ):
            return False
        return self.free or distance >= least or self._length(least, most) is not None

    def example(self, least: int, most: int | None) -> str | None:
        """One of the shortest strings with a length in these bounds."""
        if not self.has(least, most):
            return None
        if self.free:
            return "a" * least
        letters, state = [], self
        if (self._shortest() or 0) >= least:
            while state._onward:
                letter, state = state._onward
                letters.append(letter)
            return "".join(letters)
        length = self._length(least, most) or 0
        state = next(last for last in self._layers.at(length) if last.accepting)
        for depth in range(length, 0, -1):
            letter, state = self._layers.at(depth)[state]
            letters.append(letter)
        return "".join(reversed(letters))

    def _length(self, least: int, most: int | None) -> int | None:
        layers, length = self._layers, least
        while most is None or length <= most:
            if any(state.accepting for state in layers.at(length)):
                return length
            if layers.period and length > least + len(layers):
                break
            length += 1
        return None

    @cached_property
    def _layers(self) -> _Layers:
        return _Layers(self)

    def _shortest(self) -> int | None:
        if self._distance != -1:
            return self._distance
        before: dict[Language, tuple[str, Language] | None] = {self: None}
        queue = deque([self])
        while queue:
            state = queue.popleft()
            if state.accepting:
                distance = 0
                while step := before[state]:
                    distance += 1
                    step[1]._onward, step[1]._distance = (step[0], state), distance
                    state = step[1]
                return distance
            for after, letter in state._moves.items():
                if after not in before and after._distance is not None:
                    before[after] = letter, state
                    queue.append(after)
            self._watch(len(before))
        for state in before:
            state._distance = None
        return None

    def _watch(self, states: int) -> None:
        if states > self._limits.automaton_states:
            raise self._limits.exceeded("automaton_states", "states to find a string for a schema")

    @cached_property
    def slack(self) -> int | None:
        """A length in which any start of a string can be finished, if that is cheap to find."""
        seen, todo = {self}, [self]
        while todo and len(seen) <= 64:
            todo += (fresh := todo.pop()._moves.keys() - seen)
            seen |= fresh
        return None if todo else max(state._shortest() or 0 for state in seen)


class _Layers:
    """The states that are reached by strings of each length. They repeat sooner or later."""

    def __init__(self, start: Language) -> None:
        self._start = start
        self._layers = {0: {start: ("", start)}}
        self._depths: dict[frozenset[Language], int] = {}
        self._states = 0
        self.period = 0

    def __len__(self) -> int:
        return len(self._layers)

    def at(self, length: int) -> dict[Language, tuple[str, Language]]:
        """Each state, with a character and a state of the layer before that lead to it."""
        while not self.period and length >= (depth := len(self._layers)):
            layer: dict[Language, tuple[str, Language]] = {}
            for state in self._layers[depth - 1]:
                for after, letter in state._moves.items():
                    layer.setdefault(after, (letter, state))
            self._states += len(layer)
            self._start._watch(self._states)
            self._layers[depth] = layer
            self.period = depth - self._depths.setdefault(frozenset(layer), depth)
        last = len(self._layers) - 1
        return self._layers[length if length <= last else last - (last - length) % self.period]


_PLAINEST = (
    (97, 123),
    (48, 58),
    (65, 91),
    (35, 92),
    (93, 127),
    (32, 34),
    (0xA1, 0x110000),
    (0, 0xA1),
)


def clipped(spans: Spans[T], start: int, stop: int) -> Spans[T]:
    """The parts of `spans` in a range."""
    first = bisect_right(spans, start, key=itemgetter(1))
    last = bisect_left(spans, stop, key=itemgetter(0))
    return tuple([(max(a, start), min(b, stop), after) for a, b, after in spans[first:last]])


def _filled(spans: Spans[T], start: int, stop: int) -> Iterator[tuple[int, int, T | None]]:
    for span in spans:
        if start < span[0]:
            yield start, span[0], None
        yield span
        start = span[1]
    if start < stop:
        yield start, stop, None
