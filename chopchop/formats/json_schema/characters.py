"""Lazy automata on characters, which a JSON string may spell in more than one way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from operator import itemgetter
from typing import Protocol, TypeVar

from chopchop.automata.patterns import Chars, parse, parts_of
from chopchop.automata.regex import full_match
from chopchop.automata.texts import Texts
from chopchop.limits import Limits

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


class Automaton(Protocol):
    """A state. If too many states follow it to search, it offers an `ending` that it accepts."""

    @property
    def accepting(self) -> bool: ...
    @property
    def edges(self) -> Spans[Automaton]: ...


class Matches:
    """The strings that a Python regex matches in full. It is compiled when it is first needed."""

    def __init__(self, regex: Callable[[], str]) -> None:
        self._regex = regex
        self._states: dict[Texts, _Match] = {}

    @cached_property
    def _source(self) -> str:
        return self._regex()

    @cached_property
    def _start(self) -> Automaton:
        return self.state(full_match(self._source))

    @cached_property
    def classes(self) -> Spans[bytes]:
        """Each character stands for all those that the regex does not tell from it."""
        sets = {part.ranges for part in parts_of(parse(self._source)) if isinstance(part, Chars)}
        changes = dict.fromkeys((edge for span in _CHARACTERS for edge in span), 0)
        for index, ranges in enumerate(sets):
            for edge in (edge for low, high in ranges for edge in (low, high + 1)):
                changes[edge] = changes.get(edge, 0) ^ 1 << index
        spans, within = [], 0
        delegates: dict[int, bytes] = {}
        for start, stop in pairwise(sorted(changes)):
            within ^= changes[start]
            if any(first <= start < last for first, last in _CHARACTERS):
                spans.append((start, stop, delegates.setdefault(within, chr(start).encode())))
        return tuple(spans)

    def state(self, texts: Texts) -> _Match:
        return self._states.get(texts) or self._states.setdefault(texts, _Match(self, texts))

    @property
    def accepting(self) -> bool:
        return self._start.accepting

    @property
    def edges(self) -> Spans[Automaton]:
        return self._start.edges


class _Match:
    def __init__(self, matches: Matches, texts: Texts) -> None:
        self._matches, self._texts = matches, texts
        self.accepting = texts.accepting

    @cached_property
    def edges(self) -> Spans[Automaton]:
        classes, onward = self._matches.classes, {}
        for character in {delegate for _, _, delegate in classes}:
            texts: Texts | None = self._texts
            for byte in character:
                texts = texts and texts.step(byte)
            if texts:
                onward[character] = self._matches.state(texts)
        return merged((start, stop, onward[c]) for start, stop, c in classes if c in onward)


class Trie:
    """A finite set of strings, less their first `depth` characters, which they share."""

    def __init__(self, words: frozenset[str], depth: int = 0) -> None:
        self._key = words, depth

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trie) and self._key == other._key

    @cached_property
    def accepting(self) -> bool:
        return self._key[1] in map(len, self._key[0])

    @cached_property
    def edges(self) -> Spans[Automaton]:
        words, depth = self._key
        groups = defaultdict(list)
        for word in words:
            if len(word) > depth:
                groups[ord(word[depth])].append(word)
        return tuple((code, code + 1, _rests(groups[code], depth + 1)) for code in sorted(groups))


def _rests(words: list[str], depth: int) -> Trie:
    """Short rests are cut off, so that sets with the same rests share their states and masks."""
    if max(map(len, words)) - depth > 64:
        return Trie(frozenset(words), depth)
    return Trie(frozenset([word[depth:] for word in words]))


def _accepts(state: Automaton | None, text: str) -> bool:
    for character in text:
        if state is None:
            break
        state = target(state.edges, ord(character))
    return state is not None and state.accepting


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
        self._cofinite = not inside and all(type(part) is Trie for part in outside)
        self.accepting = all(a.accepting for a in inside) and not any(a.accepting for a in outside)
        self._distance: int | None = 0 if self.accepting else -1  # -1: unknown; None: no way
        self._onward: tuple[str, Language] | None = None
        self._ending = ""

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
        return _accepts(self, text)

    def has(self, least: int, most: int | None) -> bool:
        """Whether some string has a length in these bounds."""
        if self._cofinite and most is None:
            return True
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
            return "".join(letters) + state._ending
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
            if state.accepting or state._takes_an_offered_ending():
                state._distance = distance = len(state._ending)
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

    def _takes_an_offered_ending(self) -> bool:
        inside, outside = self._parts
        for part in inside:
            if (
                (ending := getattr(part, "ending", None))
                and all(other is part or _accepts(other, ending) for other in inside)
                and not any(_accepts(other, ending) for other in outside)
            ):
                self._ending, self._onward = ending, None
                return True
        return False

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
