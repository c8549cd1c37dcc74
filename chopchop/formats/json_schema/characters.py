"""Lazy automata on characters, which a JSON string may spell in more than one way."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise, takewhile
from operator import itemgetter, methodcaller, or_
from typing import Any, Protocol, TypeVar

from chopchop.automata.regex import RegexState, full_match
from chopchop.automata.utf8 import SURROGATES, CharacterSet
from chopchop.limits import Limits

T = TypeVar("T")
Spans = tuple[tuple[int, int, T], ...]
"""Sorted, disjoint ranges `(start, stop, target)`."""

CHARACTERS = ((0, 0xD800), (0xE000, 0x110000))  # half a surrogate pair is no character
_STEPS_FOR_A_PLACE = 2
"""What it costs to follow one place of a regex, in the steps of a `StepAllowance`."""
_FEW_NAMES = 4
"""A subset of so few names is cheap to spell out, and then equals the same set from elsewhere."""
_SHORT_REST = 64
"""The ends of longer words are not copied at each character, which would be quadratic."""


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

    To spare a search, it may offer an `ending` that it accepts, or say whether it is `finishable`.
    If its edges or its ending were costly to find, its `effort` is that cost in steps. If it
    counts, it may have a `horizon` as `Texts` has, and the state `after_text` if it `counts_far`.
    """

    @property
    def accepting(self) -> bool: ...
    @property
    def edges(self) -> Spans[CharacterAutomaton]: ...


class Matches:
    """The strings that a Python regex matches in full. It is compiled when it is first needed."""

    def __init__(
        self, regex: Callable[[], str], slack: int | None = None, limits: Limits | None = None
    ) -> None:
        self._regex, self._limits = regex, limits
        self.slack = slack
        """A length in which any start of a match can be finished, if one is known."""
        self._states: dict[RegexState, _Match] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Matches, (self._regex, self.slack, self._limits)

    @cached_property
    def start(self) -> _Match:
        return self.state(full_match(self._regex(), of_any_text=True, limits=self._limits))

    def state(self, texts: RegexState) -> _Match:
        return self._states.get(texts) or self._states.setdefault(texts, _Match(self, texts))

    @property
    def accepting(self) -> bool:
        return self.start.accepting

    @property
    def edges(self) -> Spans[CharacterAutomaton]:
        return self.start.edges

    def horizon(self, length: int) -> CharacterAutomaton:
        near = self.start.horizon(length)
        return self if near is self.start else near


class _Match:
    def __init__(self, matches: Matches, texts: RegexState) -> None:
        self._matches, self._texts = matches, texts
        self.accepting, self.slack = texts.accepting, matches.slack
        self.finishable = texts.exact or None
        self.effort = 0

    def horizon(self, length: int) -> CharacterAutomaton:
        near = self._texts.horizon(length)
        return self._matches.state(near) if isinstance(near, RegexState) else self

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        classes, onward = _classes(self._texts.sets), {}
        for character in {delegate for _, _, delegate in classes}:
            texts: RegexState | None = self._texts
            for byte in character:
                texts = texts and texts.step(byte)
            if texts:
                onward[character] = self._matches.state(texts)
                self.effort += max(texts.overrun - self._texts.overrun, 0) * _STEPS_FOR_A_PLACE
        return merged((start, stop, onward[c]) for start, stop, c in classes if c in onward)


@lru_cache(maxsize=256)
def _classes(sets: frozenset[CharacterSet]) -> Spans[bytes]:
    """Each character stands for all those that the sets do not tell from it."""
    changes = dict.fromkeys((edge for span in CHARACTERS for edge in span), 0)
    for index, characters in enumerate(sets):
        for edge in (edge for low, high in characters.ranges for edge in (low, high + 1)):
            changes[edge] = changes.get(edge, 0) ^ 1 << index
    spans, within = [], 0
    delegates: dict[int, bytes] = {}
    for start, stop in pairwise(sorted(changes)):
        within ^= changes[start]
        if start not in SURROGATES:
            spans.append((start, stop, delegates.setdefault(within, chr(start).encode())))
    return tuple(spans)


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
            return EVERYTHING if bits & self.own else NameSubset(self, bits, True)
        if len(self._bits) > _FEW_NAMES:
            return NameSubset(self, bits, False)
        return _rests([name for name, bit in self._bits.items() if bit & bits], self._depth)

    def extensions(self, bits: int) -> int:
        """The names that start with one of those in `bits`."""
        return bits and reduce(or_, (more for bit, more in self._extensions if bit & bits), 0)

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
class NameSubset:
    """The state that `NameTree.subset` gives."""

    tree: NameTree
    bits: int
    extended: bool
    finishable = True

    def __hash__(self) -> int:
        # The hash of an integer repeats every 61 bits, so the subsets of a wide object collide.
        return hash((self.tree, self.bits, self.bits.bit_count()))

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
        return tuple((start, stop, self) for start, stop in CHARACTERS)


EVERYTHING = _Everything()


def accepts(state: CharacterAutomaton | None, text: str) -> bool:
    for character in text:
        if state is None:
            break
        state = target(state.edges, ord(character))
    return state is not None and state.accepting


def is_finite(part: CharacterAutomaton) -> bool:
    return type(part) is CharacterTrie or (type(part) is NameSubset and not part.extended)


def clipped(spans: Spans[T], start: int, stop: int) -> Spans[T]:
    """The parts of `spans` in a range."""
    first = bisect_right(spans, start, key=itemgetter(1))
    last = bisect_left(spans, stop, key=itemgetter(0))
    return tuple([(max(a, start), min(b, stop), after) for a, b, after in spans[first:last]])
