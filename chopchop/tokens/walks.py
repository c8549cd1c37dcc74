"""Running one lexeme over a part of the trie: where each token ends, and where the lexeme can."""

from __future__ import annotations

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.automata.texts import ALL_BYTES
from chopchop.syntax.lexer import LexemeBoundary, LexerState
from chopchop.syntax.rules import Terminal, indexes_in
from chopchop.syntax.spelling import Speller
from chopchop.tokens.trie import Trie

_SMALL: Final = 150
"""Tokens under a node below which visiting them one by one beats NumPy."""
_UNKNOWN, _DEAD = -1, 0


class Spot(NamedTuple):
    """A lexeme that is to be a `terminal`, part way through."""

    place: LexerState
    terminal: Terminal
    state: State


class Exit(NamedTuple):
    """A node where a lexeme can end. Compiled code would copy a plain tuple wherever it is put."""

    node: int
    gap: LexemeBoundary


class Walk(NamedTuple):
    tokens: list[int] | NDArray[np.intp]
    """Those that end with the lexeme still alive."""
    ends: list[int] | NDArray[np.intp]
    """For each of them, the index in `spots` of where it leaves the lexeme."""
    spots: list[Spot]
    exits: list[Exit]
    """The nodes where the lexeme can end and some token goes on."""


Detail = dict[Spot, NDArray[np.intp]]
"""The tokens of a walk, by where they leave the lexeme."""


def by_spot(walk: Walk) -> Detail:
    tokens, ends = np.asarray(walk.tokens, np.intp), np.asarray(walk.ends, np.intp)
    parts: dict[Spot, list[NDArray[np.intp]]] = {}
    for end in np.bincount(ends).nonzero()[0].tolist():
        parts.setdefault(walk.spots[end], []).append(tokens[ends == end])
    return {spot: np.concatenate(some) for spot, some in parts.items()}


class Walker:
    def __init__(self, trie: Trie, speller: Speller) -> None:
        self._trie, self._speller = trie, speller
        self._numbers: dict[Spot, int] = {}
        self._spots: list[Spot] = []
        """Spot `n` of the tables is at `n - 1`."""
        self._next = np.zeros((16, 256), np.int32)
        self._leaves = np.zeros((16, 256), np.bool_)
        """Whether a lexeme can end before a byte. It is known wherever `_next` is."""
        self._after_gaps: dict[tuple[LexemeBoundary, ...], NDArray[np.bool_]] = {}

    @property
    def size(self) -> int:
        return len(self._spots)

    def walk(self, node: int, spot: Spot) -> Walk:
        if self._trie.size[node] < _SMALL or spot.state.firsts != ALL_BYTES:
            return self.one_by_one(node, spot)
        return self.level_by_level(node, spot)

    def one_by_one(self, root: int, spot: Spot) -> Walk:
        trie, terminal = self._trie, spot.terminal
        tokens: list[int] = []
        spots: list[Spot] = []
        exits: list[Exit] = []
        todo = [(root, spot)] if self._speller.fits(*spot) else []
        for node, spot in todo:
            if trie.token[node] >= 0:
                tokens.append(trie.token[node])
                spots.append(spot)
            children = trie.children(node)
            if spot.state.accepting:
                labels = trie.byte[children.start : children.stop]
                exits.extend(
                    Exit(node, gap)
                    for ended, gap in spot.place.endings
                    if ended is terminal and any(map(gap.starts, labels))
                )
            firsts = spot.state.firsts
            for child in children:
                if firsts >> trie.byte[child] & 1 and (after := self._step(spot, trie.byte[child])):
                    todo.append((child, after))
        return Walk(tokens, list(range(len(spots))), spots, exits)

    def level_by_level(self, root: int, spot: Spot) -> Walk:
        trie = self._trie
        if not self._speller.fits(*spot):
            return Walk([], [], [], [])
        low = root
        numbers = np.array([self._number(spot)], np.intp)
        nodes, reached = [], []
        exits: list[tuple[int, int]] = []
        while len(alive := numbers.nonzero()[0]):
            nodes.append(alive + low)
            reached.append(numbers[alive])
            start = trie.first_child[low + alive[0]]
            stop = trie.first_child[low + alive[-1] + 1]
            parents = trie.parent_array[start:stop]
            cells = numbers[parents - low] * 256 + trie.byte_array[start:stop]
            if len(unknown := cells[self._next.take(cells) == _UNKNOWN]):
                for number in set((unknown >> 8).tolist()):
                    self._fill(number)
            leaving = self._leaves.take(cells).nonzero()[0]
            exits += zip(parents[leaving].tolist(), (cells[leaving] >> 8).tolist(), strict=True)
            low, numbers = start, self._next.take(cells).astype(np.intp)
        tokens, numbers = trie.token_array[np.concatenate(nodes)], np.concatenate(reached)
        return Walk(
            tokens[tokens >= 0],
            numbers[tokens >= 0] - 1,
            self._spots,
            [
                Exit(node, gap)
                for node, number in dict.fromkeys(exits)
                for ended, gap in self._spots[number - 1].place.endings
                if ended is spot.terminal
            ],
        )

    def _step(self, spot: Spot, byte: int) -> Spot | None:
        place, terminal = spot.place.step(byte), spot.terminal
        if not place or not place.candidates & terminal.first:
            return None
        state = spot.state.step(byte)
        if state and self._speller.fits(place, terminal, state):
            return Spot(place, terminal, state)
        return None

    def _fill(self, number: int) -> None:
        """One row of the tables. Bytes between two cuts lead to the same spot."""
        spot = self._spots[number - 1]
        cuts = [*indexes_in((spot.place.cuts | spot.state.texts.cuts | 1) & ALL_BYTES), 256]
        targets = np.zeros(256, np.int32)
        for index, byte in enumerate(cuts[:-1]):
            if (after := self._step(spot, byte)) is not None:
                targets[byte : cuts[index + 1]] = self._number(after)
        if spot.state.accepting:
            self._leaves[number] = self._followers(spot.place, spot.terminal)
        self._next[number] = targets

    def _followers(self, place: LexerState, terminal: Terminal) -> NDArray[np.bool_]:
        """The bytes before which a lexeme can end as `terminal`."""
        gaps = tuple([gap for ended, gap in place.endings if ended is terminal])
        if gaps not in self._after_gaps:
            flags = [any(gap.admits(byte) for gap in gaps) for byte in range(256)]
            self._after_gaps[gaps] = np.array(flags, np.bool_)
        return self._after_gaps[gaps]

    def _number(self, spot: Spot) -> int:
        if spot not in self._numbers:
            number = len(self._spots) + 1
            if number >= len(self._next):
                self._leaves = np.resize(self._leaves, (2 * number, 256))
                self._next = np.resize(self._next, (2 * number, 256))
            self._next[number], self._leaves[number] = _UNKNOWN, False
            self._spots.append(spot)
            self._numbers[spot] = number
        return self._numbers[spot]
