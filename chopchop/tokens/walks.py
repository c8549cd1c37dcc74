"""Running one lexeme over a part of the trie, to find which tokens it can take."""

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

_FEW_TOKENS: Final = 150
"""With fewer tokens than this under a node, visiting them one by one is faster than NumPy."""
_UNKNOWN, _DEAD = -1, 0


class ProductState(NamedTuple):
    """Part of the way through a lexeme that must be a `terminal`, and a text that a pruner allows.

    It pairs the lexer's state with `state`, the state of the automaton for those texts.
    """

    lexer_state: LexerState
    terminal: Terminal
    state: State


class Exit(NamedTuple):
    """A node of the trie at which a lexeme can end, while some token goes on."""

    node: int
    boundary: LexemeBoundary


class TrieWalk(NamedTuple):
    """What one lexeme does with the tokens under one node of the trie."""

    tokens: list[int] | NDArray[np.intp]
    """The tokens that end while the lexeme is alive."""
    ends: list[int] | NDArray[np.intp]
    """For each of those tokens, the index in `states` of the state in which it ends."""
    states: list[ProductState]
    exits: list[Exit]


TokensByState = dict[ProductState, NDArray[np.intp]]


def by_state(walk: TrieWalk) -> TokensByState:
    """The tokens of a walk, grouped by the state in which they leave the lexeme."""
    tokens, ends = np.asarray(walk.tokens, np.intp), np.asarray(walk.ends, np.intp)
    parts: dict[ProductState, list[NDArray[np.intp]]] = {}
    for end in np.bincount(ends).nonzero()[0].tolist():
        parts.setdefault(walk.states[end], []).append(tokens[ends == end])
    return {state: np.concatenate(some) for state, some in parts.items()}


class TrieWalker:
    """Walks a trie in two ways that give the same result: node by node, or a level at a time."""

    def __init__(self, trie: Trie, speller: Speller) -> None:
        self._trie, self._speller = trie, speller
        self._numbers: dict[ProductState, int] = {}
        self._states: list[ProductState] = []
        """The state with number `n` is at `n - 1`, since 0 is the dead state."""
        self._next = np.zeros((16, 256), np.int32)
        """For a state's number and a byte, the number of the next state."""
        self._can_end = np.zeros((16, 256), np.bool_)
        """For a state's number and a byte, whether the lexeme can end before that byte."""
        self._followers: dict[tuple[LexemeBoundary, ...], NDArray[np.bool_]] = {}

    @property
    def size(self) -> int:
        return len(self._states)

    def walk(self, node: int, start: ProductState) -> TrieWalk:
        if self._trie.size[node] < _FEW_TOKENS or start.state.firsts != ALL_BYTES:
            return self.node_by_node(node, start)
        return self.level_by_level(node, start)

    def node_by_node(self, root: int, start: ProductState) -> TrieWalk:
        """The plain walk. It is the faster one where the automaton takes few texts."""
        trie, terminal = self._trie, start.terminal
        tokens: list[int] = []
        states: list[ProductState] = []
        exits: list[Exit] = []
        todo = [(root, start)] if self._speller.fits(*start) else []
        for node, at in todo:
            if trie.token[node] >= 0:
                tokens.append(trie.token[node])
                states.append(at)
            children = trie.children(node)
            if at.state.accepting:
                labels = trie.byte[children.start : children.stop]
                exits.extend(
                    Exit(node, boundary)
                    for ended, boundary in at.lexer_state.endings
                    if ended is terminal and any(map(boundary.starts, labels))
                )
            firsts = at.state.firsts
            for child in children:
                if firsts >> trie.byte[child] & 1 and (after := self._step(at, trie.byte[child])):
                    todo.append((child, after))
        return TrieWalk(tokens, list(range(len(states))), states, exits)

    def level_by_level(self, root: int, start: ProductState) -> TrieWalk:
        """Takes all the nodes of a level through the table of transitions at once, in NumPy."""
        trie = self._trie
        if not self._speller.fits(*start):
            return TrieWalk([], [], [], [])
        # `numbers` holds the state at each node of a range of one level, which begins at `low`.
        low, numbers = root, np.array([self._number(start)], np.intp)
        nodes, reached = [], []
        exits: list[tuple[int, int]] = []
        while len(alive := numbers.nonzero()[0]):
            nodes.append(alive + low)
            reached.append(numbers[alive])
            first = trie.first_child[low + alive[0]]
            stop = trie.first_child[low + alive[-1] + 1]
            parents = trie.parent_array[first:stop]
            cells = numbers[parents - low] * 256 + trie.byte_array[first:stop]
            if len(unknown := cells[self._next.take(cells) == _UNKNOWN]):
                for number in set((unknown >> 8).tolist()):
                    self._fill(number)
            leaving = self._can_end.take(cells).nonzero()[0]
            exits += zip(parents[leaving].tolist(), (cells[leaving] >> 8).tolist(), strict=True)
            low, numbers = first, self._next.take(cells).astype(np.intp)
        tokens, numbers = trie.token_array[np.concatenate(nodes)], np.concatenate(reached)
        return TrieWalk(
            tokens[tokens >= 0],
            numbers[tokens >= 0] - 1,
            self._states,
            [
                Exit(node, boundary)
                for node, number in dict.fromkeys(exits)
                for ended, boundary in self._states[number - 1].lexer_state.endings
                if ended is start.terminal
            ],
        )

    def _step(self, at: ProductState, byte: int) -> ProductState | None:
        lexer_state, terminal = at.lexer_state.step(byte), at.terminal
        if not lexer_state or not lexer_state.candidates & terminal.first:
            return None
        state = at.state.step(byte)
        if state and self._speller.fits(lexer_state, terminal, state):
            return ProductState(lexer_state, terminal, state)
        return None

    def _fill(self, number: int) -> None:
        """Fills one state's row of both tables. All the bytes between two cuts behave alike."""
        at = self._states[number - 1]
        cuts = [*indexes_in((at.lexer_state.cuts | at.state.texts.cuts | 1) & ALL_BYTES), 256]
        targets = np.full(256, _DEAD, np.int32)
        for index, byte in enumerate(cuts[:-1]):
            if (after := self._step(at, byte)) is not None:
                targets[byte : cuts[index + 1]] = self._number(after)
        if at.state.accepting:
            self._can_end[number] = self._bytes_after(at.lexer_state, at.terminal)
        self._next[number] = targets

    def _bytes_after(self, lexer_state: LexerState, terminal: Terminal) -> NDArray[np.bool_]:
        """The bytes before which a lexeme can end as `terminal`."""
        boundaries = tuple([after for ended, after in lexer_state.endings if ended is terminal])
        if boundaries not in self._followers:
            flags = [any(each.admits(byte) for each in boundaries) for byte in range(256)]
            self._followers[boundaries] = np.array(flags, np.bool_)
        return self._followers[boundaries]

    def _number(self, at: ProductState) -> int:
        if at not in self._numbers:
            number = len(self._states) + 1
            if number >= len(self._next):
                self._can_end = np.resize(self._can_end, (2 * number, 256))
                self._next = np.resize(self._next, (2 * number, 256))
            self._next[number], self._can_end[number] = _UNKNOWN, False
            self._states.append(at)
            self._numbers[at] = number
        return self._numbers[at]
