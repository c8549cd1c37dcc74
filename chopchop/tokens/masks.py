"""The mask: every token that a cursor can read.

The mask is a union of cached scans. The parser is asked only about lexemes that end inside a token,
such as the `)` of the token `);`.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.engine.cursor import Cursor, Reading
from chopchop.engine.earley_sets import EarleySet
from chopchop.engine.engine import Engine
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.tokens.scans import LexemeStarts, Scanner, TokenScan
from chopchop.tokens.trie import ROOT
from chopchop.tokens.walks import TokensByState

Mask = NDArray[np.bool_]

AllowedScan = tuple[TokenScan, EarleySet, Terminal, State, Reading | None]
"""Allowed tokens that all end in one kind of lexeme.

With the scan come the parser's state before that lexeme, its terminal, the automaton that it must
pass, and the cursor's reading if the lexeme began before the tokens.
"""


class WholeStates(NamedTuple):
    """Where each token leads the automaton on the whole text: to `states[numbers[token]]`."""

    numbers: NDArray[np.int32]
    """The number is -1 for a token that the automaton refuses."""
    states: list[State]


class Masker:
    """Computes masks for the cursors of one engine, over one vocabulary."""

    def __init__(self, engine: Engine, shared: Scanner) -> None:
        self._engine, self._shared, self._trie = engine, shared, shared.trie
        self._own = Scanner(shared.trie, engine.speller, shared)
        self._room = engine.limits.cache_entries // 2
        self._known: dict[tuple[object, ...], NDArray[np.uint8]] = {}
        """The masks of the situations that can recur, as bits."""
        self._latest: tuple[tuple[object, ...], Mask] | None = None
        self._whole_states: dict[tuple[int, State], WholeStates] = {}

    @property
    def size(self) -> int:
        bit_sets = len(self._known) + 32 * len(self._whole_states)
        return self._own.size + self._trie.weight * bit_sets

    def mask(self, cursor: Cursor, drops_space: bool) -> Mask:
        """The tokens that `cursor` can read, if need be without the space that they start with."""
        trie = self._trie
        mask = self._mask_under(cursor, ROOT)
        if drops_space and (space := trie.child(ROOT, ord(" "))) >= 0:
            mask &= ~trie.spaced
            mask |= self._mask_under(cursor, space)
        if trie.first_twin:
            mask[trie.twins[0]] = mask[trie.twins[1]]
        return mask

    def _mask_under(self, cursor: Cursor, root: int) -> Mask:
        """The tokens under `root` whose bytes after that node can be read."""
        situation = (root, *cursor.situation(self._trie.longest))
        if (known := self._known.get(situation)) is not None:
            return _unpacked(known, len(self._trie.tokens))
        if self._latest is not None and self._latest[0] == situation:
            return self._latest[1].copy()
        mask = self.union({allowed[0] for allowed in self.allowed(cursor, root)})
        if not cursor.whole.free:
            mask &= self.whole_states(cursor, root).numbers >= 0
        recurs = all(reading.before.shared for reading in cursor.readings)
        if recurs and self._trie.weight * len(self._known) < self._room:
            self._known[situation] = np.packbits(mask, bitorder="little")
        else:
            self._latest = (situation, mask.copy())
        return mask

    def union(self, scans: set[TokenScan]) -> Mask:
        """The tokens of all the scans."""
        bits, size = 0, len(self._trie.tokens)
        few: list[int] = []
        for scan in scans:
            if scan.bits:
                bits |= scan.bits
            few.extend(scan.few)
        if bits:
            data = bits.to_bytes((size + 7) // 8, "little")
            mask = _unpacked(np.frombuffer(data, np.uint8), size)
        else:
            mask = np.zeros(size, np.bool_)
        mask[np.fromiter(few, np.intp, len(few))] = True
        return mask

    def allowed(self, cursor: Cursor, root: int) -> list[AllowedScan]:
        """The scans whose union is the mask, found one lexeme of the tokens after another."""
        sweep = _Sweep(self._engine, self._own, self._shared)
        with self._shared.lock:
            for reading in cursor.readings:
                sweep.go_on(reading, root)
            while sweep.pending:
                pending, sweep.pending = sweep.pending, {}
                for starts, before in pending.items():
                    sweep.begin(starts, before)
        return sweep.found

    def by_state(self, scan: TokenScan) -> list[TokensByState]:
        with self._shared.lock:
            return self._own.by_state(scan)

    def whole_states(self, cursor: Cursor, root: int) -> WholeStates:
        """Runs the automaton on the whole text over every token under `root`."""
        trie = self._trie
        if (key := (root, cursor.whole.horizon(trie.longest))) not in self._whole_states:
            numbers: dict[State, int] = {}
            found = [-1] * (len(trie.tokens) + 1)  # The last entry is for nodes without a token.
            todo = [key]
            while todo:
                node, state = todo.pop()
                found[trie.token[node]] = numbers.setdefault(state, len(numbers))
                for child in trie.children(node):
                    if after := state.step(trie.byte[child]):
                        todo.append((child, after))
            self._whole_states[key] = WholeStates(np.array(found[:-1], np.int32), list(numbers))
        return self._whole_states[key]


class _Sweep:
    """One pass over the vocabulary, which collects the allowed scans in `found`.

    `pending` holds the places where tokens begin their next lexeme, each with the parser's state
    there. States that reach the same places are merged, so each place is handled once a round.
    """

    def __init__(self, engine: Engine, own: Scanner, shared: Scanner) -> None:
        self._engine, self._own, self._shared = engine, own, shared
        self._longest = own.trie.longest
        self.found: list[AllowedScan] = []
        self.pending: dict[LexemeStarts, EarleySet] = {}

    def go_on(self, reading: Reading, root: int) -> None:
        """Takes the tokens that go on with the lexeme that is being read, or end it at once."""
        before, lexer_state, shared = reading.before, reading.lexer_state, self._shared
        depth = shared.trie.depth[root]
        if lexer_state.candidates & IGNORED.first and (before.viable or before.picky):
            scan = shared.from_node(root, lexer_state, IGNORED, shared.any_text, depth)
            self._allow_ignored(scan, before, reading)
            if scan.exits is not None:
                self._reach(shared.after(scan.exits), before)
        for terminal in self._engine.terminals(before.explore(lexer_state.candidates)):
            for initial in before.expected(terminal).states:
                if (state := reading.state(initial)) is not None:
                    near = state.horizon(self._longest)
                    scan = self._own.from_node(root, lexer_state, terminal, near, depth)
                    self.found.append((scan, before, terminal, initial, reading))
                    self._end_lexeme(before, terminal, initial, scan, reading)

    def begin(self, starts: LexemeStarts, before: EarleySet) -> None:
        """Takes the tokens that begin a lexeme at `starts`.

        The parser is not asked about a keyword whose tokens have been allowed as a name's.
        """
        engine, later = self._engine, 0
        if starts.is_wide and not before.shared:
            for terminal in engine.terminals(starts.terminals & before.ahead):
                later |= self._shared.covered(starts, terminal, engine.terminals(starts.terminals))
        for terminal in engine.terminals(before.explore(starts.terminals & ~later)):
            if self._begin_as(starts, before, terminal) and later:
                later &= ~starts.covered[terminal]
        for terminal in engine.terminals(before.explore(later)) if later else ():
            self._begin_as(starts, before, terminal)
        if starts.ignored.has_tokens and (before.viable or before.picky):
            self._allow_ignored(starts.ignored, before, None)

    def _begin_as(self, starts: LexemeStarts, before: EarleySet, terminal: Terminal) -> bool:
        """Returns whether the pruners leave the terminal all of its tokens."""
        has_all = False
        for initial in before.expected(terminal).states:
            scan = self._own.from_starts(starts, terminal, initial.horizon(self._longest))
            if scan.has_tokens:
                self.found.append((scan, before, terminal, initial, None))
            self._end_lexeme(before, terminal, initial, scan, None)
            if scan.bits and (whole := starts.unrestricted.get(terminal)) is not None:
                has_all = has_all or (scan.bits == whole.bits and scan.few == whole.few)
        return has_all

    def _allow_ignored(self, scan: TokenScan, before: EarleySet, reading: Reading | None) -> None:
        allowed = scan if before.viable else self._shared.followed_by(scan, before.picky)
        self.found.append((allowed, before, IGNORED, self._shared.any_text, reading))

    def _end_lexeme(
        self,
        before: EarleySet,
        terminal: Terminal,
        initial: State,
        scan: TokenScan,
        reading: Reading | None,
    ) -> None:
        """Hands the lexeme to the parser, at each exit where some token goes on."""
        if (exits := scan.exits) is None:
            return
        if not before.expected(terminal).reads:
            if _may_follow(starts := self._shared.after(exits), terminal):
                self._reach(starts, before.shift(terminal, (initial,), b""))
            return
        written = b"" if reading is None else reading.text
        for text, starts in self._shared.after_each_text(exits).items():
            if not _may_follow(starts, terminal):
                continue
            if reading is not None and not text:
                self._reach(starts, reading.ended(terminal))
            else:
                self._reach(starts, before.shift(terminal, (initial,), written + text))

    def _reach(self, starts: LexemeStarts, before: EarleySet | None) -> None:
        if before is not None:
            if before.team:
                starts = self._shared.within(starts, before.team)
            other = self.pending.get(starts)
            self.pending[starts] = before if other is None else other.merged(before)


def _may_follow(starts: LexemeStarts, terminal: Terminal) -> bool:
    """A test by the grammar alone, which saves the parser most of the tokens."""
    return starts.ignored.has_tokens or starts.terminals & terminal.follow != 0


def _unpacked(bits: NDArray[np.uint8], size: int) -> Mask:
    return np.unpackbits(bits, count=size, bitorder="little").view(np.bool_)
