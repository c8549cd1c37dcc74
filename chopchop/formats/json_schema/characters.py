"""Lazy automata on characters, which a JSON string may spell in more than one way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from heapq import heappop, heappush
from itertools import count, pairwise, takewhile
from operator import itemgetter, methodcaller, or_
from typing import Any, Protocol, TypeVar

from chopchop.automata.patterns import Chars, parse, parts_of
from chopchop.automata.regex import full_match
from chopchop.automata.texts import Texts
from chopchop.formats.json_schema.allowance import StepAllowance

T = TypeVar("T")
Spans = tuple[tuple[int, int, T], ...]
"""Sorted, disjoint ranges `(start, stop, target)`."""

_CHARACTERS = ((0, 0xD800), (0xE000, 0x110000))  # half a surrogate pair is no character
_FEW_NAMES = 4
"""A subset of so few names is cheap to spell out, and then equals the same set from elsewhere."""
_STEPS_FOR_A_STATE = 12
"""What it costs to build a state, in the steps of a `StepAllowance`."""
_UNKNOWN = -1
_SHORT_REST = 64
"""The ends of longer words are not copied at each character, which would be quadratic."""
_FEW_STATES = 64
"""The most states of an automaton that are visited only to let its masks be shared."""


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


class CharacterAutomaton(Protocol):
    """One state of a deterministic automaton on code points.

    If too many states follow it to search, it offers an `ending` that it accepts.
    """

    @property
    def accepting(self) -> bool: ...
    @property
    def edges(self) -> Spans[CharacterAutomaton]: ...


class Matches:
    """The strings that a Python regex matches in full. It is compiled when it is first needed."""

    def __init__(self, regex: Callable[[], str], slack: int | None = None) -> None:
        self._regex = regex
        self.slack = slack
        """A length in which any start of a match can be finished, if one is known."""
        self._states: dict[Texts, _Match] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (self._regex, self.slack)

    @cached_property
    def _source(self) -> str:
        return self._regex()

    @cached_property
    def _start(self) -> CharacterAutomaton:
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
    def edges(self) -> Spans[CharacterAutomaton]:
        return self._start.edges


class _Match:
    def __init__(self, matches: Matches, texts: Texts) -> None:
        self._matches, self._texts = matches, texts
        self.accepting, self.slack = texts.accepting, matches.slack

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        classes, onward = self._matches.classes, {}
        for character in {delegate for _, _, delegate in classes}:
            texts: Texts | None = self._texts
            for byte in character:
                texts = texts and texts.step(byte)
            if texts:
                onward[character] = self._matches.state(texts)
        return merged((start, stop, onward[c]) for start, stop, c in classes if c in onward)


class CharacterTrie:
    """A finite set of strings, less their first `depth` characters, which they share."""

    def __init__(self, words: frozenset[str], depth: int = 0) -> None:
        self._key = words, depth

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CharacterTrie) and self._key == other._key

    @property
    def words(self) -> frozenset[str]:
        return self._key[0]

    @cached_property
    def accepting(self) -> bool:
        return self._key[1] in map(len, self._key[0])

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        words, depth = self._key
        groups = defaultdict(list)
        for word in words:
            if len(word) > depth:
                groups[ord(word[depth])].append(word)
        return tuple((code, code + 1, _rests(groups[code], depth + 1)) for code in sorted(groups))


def _rests(words: list[str], depth: int) -> CharacterTrie:
    """Short rests are cut off, so that sets with the same rests share their states and masks."""
    if max(map(len, words), default=0) - depth > _SHORT_REST:
        return CharacterTrie(frozenset(words), depth)
    return CharacterTrie(frozenset([word[depth:] for word in words]))


class NameTree:
    """A trie of names that each have a bit, so that any subset of them is an automaton at once."""

    def __init__(self, bits: dict[str, int], depth: int = 0) -> None:
        self._bits, self._depth = bits, depth
        self._all = sum(bits.values())

    def subset(self, bits: int, *, extended: bool = False) -> CharacterAutomaton:
        """The names with these bits. If `extended`, the strings that start with one of them."""
        bits &= self._all
        if extended:
            return _EVERYTHING if bits & self.own else _Subset(self, bits, True)
        if len(self._bits) > _FEW_NAMES:
            return _Subset(self, bits, False)
        return _rests([name for name, bit in self._bits.items() if bit & bits], self._depth)

    def extensions(self, bits: int) -> int:
        """The names that start with one of those in `bits`."""
        return reduce(or_, (more for bit, more in self._extensions if bit & bits), 0)

    @cached_property
    def _extensions(self) -> list[tuple[int, int]]:
        names, found = sorted(self._bits), []
        for index, name in enumerate(names):
            longer = takewhile(methodcaller("startswith", name), names[index + 1 :])
            if more := sum(map(self._bits.__getitem__, longer)):
                found.append((self._bits[name], more))
        return found

    @cached_property
    def own(self) -> int:
        """The bit of the name that ends here, if any does."""
        return sum(bit for name, bit in self._bits.items() if len(name) == self._depth)

    def children(self, bits: int) -> Iterator[tuple[int, NameTree]]:
        return ((code, child) for code, child in self._children if child._all & bits)

    @cached_property
    def _children(self) -> list[tuple[int, NameTree]]:
        groups: dict[int, dict[str, int]] = defaultdict(dict)
        for name, bit in self._bits.items():
            if len(name) > self._depth:
                groups[ord(name[self._depth])][name] = bit
        return [(code, NameTree(groups[code], self._depth + 1)) for code in sorted(groups)]


@dataclass(frozen=True)
class _Subset:
    tree: NameTree
    bits: int
    extended: bool

    @property
    def accepting(self) -> bool:
        return bool(self.bits & self.tree.own)

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        return tuple(
            (code, code + 1, child.subset(self.bits, extended=self.extended))
            for code, child in self.tree.children(self.bits)
        )


class _Everything:
    accepting = True

    @property
    def edges(self) -> Spans[CharacterAutomaton]:
        return tuple((start, stop, self) for start, stop in _CHARACTERS)


_EVERYTHING = _Everything()


def _accepts(state: CharacterAutomaton | None, text: str) -> bool:
    for character in text:
        if state is None:
            break
        state = target(state.edges, ord(character))
    return state is not None and state.accepting


def _is_finite(part: CharacterAutomaton) -> bool:
    return type(part) is CharacterTrie or (type(part) is _Subset and not part.extended)


Parts = tuple[CharacterAutomaton, ...]


class StringLanguage:
    """The strings that every automaton `inside` accepts, and none `outside` does.

    This is one state of the product automaton. `table` holds each state once, so that what is
    learned about it is kept.
    """

    def __init__(
        self,
        inside: Parts,
        outside: Parts,
        allowance: StepAllowance,
        table: dict[Any, StringLanguage],
    ) -> None:
        self._parts = inside, outside
        self._hash = hash(self._parts)
        self.allowance, self._table = allowance, table
        self.free = not inside and not outside
        self.cofinite = not inside and all(map(_is_finite, outside))
        self._listed = not outside and len(inside) == 1 and type(inside[0]) is _Subset
        self.accepting = all(a.accepting for a in inside) and not any(a.accepting for a in outside)
        self._distance: int | None = 0 if self.accepting else _UNKNOWN
        """The length of the shortest string, or `None` if there is no string."""
        if _EVERYTHING in outside:
            self._distance = None
        self._onward: tuple[str, StringLanguage] | None = None
        self._ending = ""

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StringLanguage) and self._parts == other._parts

    @cached_property
    def edges(self) -> Spans[StringLanguage]:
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
        size = len(inside)
        return merged((a, b, self.state(parts[:size], parts[size:])) for a, b, parts in spans)

    @cached_property
    def watched(self) -> int | None:
        """If this only excludes strings that start in ASCII, a bit for each first character."""
        inside, outside = self._parts
        if inside or any(part.edges and part.edges[-1][1] > 0x80 for part in outside):
            return None
        return reduce(or_, ((1 << b) - (1 << a) for part in outside for a, b, _ in part.edges), 0)

    def after(self, code: int) -> StringLanguage | None:
        """One of the `edges`, without the work for the others."""
        inside, outside = self._parts
        onward = [target(part.edges, code) for part in inside]
        if None in onward:
            return None
        left = (target(part.edges, code) for part in outside)
        return self.state(tuple(filter(None, onward)), tuple(filter(None, left)))

    def state(self, inside: Parts, outside: Parts) -> StringLanguage:
        known = self._table.get((inside, outside))
        return known or self._table.setdefault(
            (inside, outside), StringLanguage(inside, outside, self.allowance, self._table)
        )

    @cached_property
    def _moves(self) -> dict[StringLanguage, str]:
        """The states one character away, each with a character that leads there, plainest first."""
        moves: dict[StringLanguage, str] = {}
        self.allowance.spend(_STEPS_FOR_A_STATE + len(self.edges) * sum(map(len, self._parts)) // 2)
        for start, stop in _PLAINEST:
            for first, _, after in clipped(self.edges, start, stop):
                moves.setdefault(after, chr(first))
        return moves

    def __contains__(self, text: str) -> bool:
        inside, outside = self._parts
        return all(_accepts(a, text) for a in inside) and not any(
            _accepts(a, text) for a in outside
        )

    def has(self, least: int, most: int | None) -> bool:
        """Whether some string has a length in these bounds."""
        if self.cofinite and (most is None or most >= max(least, 1)):
            return True  # There are more characters than a schema or a document rules out.
        if most is None and self.watched is not None:
            return True
        if self._listed and not least and most is None:
            return True
        if (distance := self._shortest()) is None or (
            most is not None and most < max(least, distance)
        ):
            return False
        if distance >= least or self._way_out(least, most):
            return True
        return self._length(least, most) is not None

    def _way_out(self, least: int, most: int | None) -> tuple[str, StringLanguage] | None:
        """A first character that no excluded word has, which spares a search through them all."""
        if self._relaxed is not self and most != 0:
            for after, letter in self._moves.items():
                if after._relaxed is after and after.has(least - 1, most and most - 1):
                    return letter, after
        return None

    @cached_property
    def _relaxed(self) -> StringLanguage:
        """This language with the single words that it excludes."""
        inside, outside = self._parts
        kept = tuple(part for part in outside if not _is_finite(part))
        return self if len(kept) == len(outside) else self.state(inside, kept)

    def example(self, least: int, most: int | None) -> str | None:
        """A short string with a length in these bounds."""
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
        if way_out := self._way_out(least, most):
            return way_out[0] + (way_out[1].example(least - 1, most and most - 1) or "")
        length = self._length(least, most) or 0
        state = next(last for last in self._layers.at(length) if last.accepting)
        for depth in range(length, 0, -1):
            letter, state = self._layers.at(depth)[state]
            letters.append(letter)
        return "".join(reversed(letters))

    def _length(self, least: int, most: int | None) -> int | None:
        layers, length = self._layers, least
        while most is None or length <= most:
            with self.allowance:
                layer = layers.at(length)
            if any(state.accepting for state in layer):
                return length
            if layers.period and length > least + len(layers):
                break
            length += 1
        return None

    @cached_property
    def _layers(self) -> _Layers:
        return _Layers(self)

    def _shortest(self) -> int | None:
        """A* search. Its estimate ignores the excluded words, so it does not visit them all."""
        if self._distance != _UNKNOWN:
            return self._distance
        with self.allowance:
            return self._search()

    def _search(self) -> int | None:
        before: dict[StringLanguage, tuple[str, StringLanguage] | None] = {self: None}
        depths, turn = {self: 0}, count()
        queue = [(0, 0, 0, self)]
        while queue:
            state = heappop(queue)[-1]
            if state._distance == _UNKNOWN and (ending := state._offered_ending()):
                state._ending, state._distance = ending, len(ending)
            if (distance := state._distance) is not None and distance != _UNKNOWN:
                while step := before[state]:
                    distance += 1
                    step[1]._onward, step[1]._distance = (step[0], state), distance
                    state = step[1]
                return distance
            depth = depths[state] + 1
            for after, letter in state._moves.items():
                if depth < depths.get(after, depth + 1) and (left := after._estimate()) is not None:
                    before[after], depths[after] = (letter, state), depth
                    heappush(queue, (depth + left, -depth, next(turn), after))
        for state in before:
            state._distance = None
        return None

    def _offered_ending(self) -> str | None:
        inside, outside = self._parts
        for part in inside:
            if (
                (ending := getattr(part, "ending", None))
                and all(other is part or _accepts(other, ending) for other in inside)
                and not any(_accepts(other, ending) for other in outside)
            ):
                return str(ending)
        return None

    def _estimate(self) -> int | None:
        """No more than the length of the shortest string."""
        if self._distance != _UNKNOWN:
            return self._distance
        return 0 if self._relaxed is self else self._relaxed._shortest()

    @cached_property
    def slack(self) -> int | None:
        """A length in which any start of a string can be finished, if that is cheap to find."""
        inside, outside = self._parts
        if len(inside) == 1 and not outside and (known := getattr(inside[0], "slack", None)):
            return int(known)
        seen, todo = {self}, [self]
        while todo and len(seen) <= _FEW_STATES:
            todo += (fresh := todo.pop()._moves.keys() - seen)
            seen |= fresh
        return None if todo else max(state._shortest() or 0 for state in seen)


class _Layers:
    """The states that are reached by strings of each length. They repeat sooner or later."""

    def __init__(self, start: StringLanguage) -> None:
        self._start = start
        self._layers = {0: {start: ("", start)}}
        self._depths: dict[frozenset[StringLanguage], int] = {}
        self.period = 0

    def __len__(self) -> int:
        return len(self._layers)

    def at(self, length: int) -> dict[StringLanguage, tuple[str, StringLanguage]]:
        """Each state, with a character and a state of the layer before that lead to it."""
        while not self.period and length >= (depth := len(self._layers)):
            layer: dict[StringLanguage, tuple[str, StringLanguage]] = {}
            for state in self._layers[depth - 1]:
                for after, letter in state._moves.items():
                    layer.setdefault(after, (letter, state))
            self._start.allowance.spend(len(layer))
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
