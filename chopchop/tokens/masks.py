"""The mask: every token that a cursor can read. Only lexemes that end reach the parser."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.engine.cursor import Cursor, Thread
from chopchop.engine.earley_sets import EarleySet
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.tokens.scans import LexemeStarts, Scanner, TokenScan
from chopchop.tokens.vocabulary import Index
from chopchop.tokens.walks import Detail

if TYPE_CHECKING:
    from chopchop.engine.engine import Engine

Mask = NDArray[np.bool_]
Allowed = tuple[TokenScan, EarleySet, State, Thread | None]
"""Tokens that end in a lexeme after a row, under one automaton. A thread has begun that lexeme."""


class Masker:
    """Masks for one engine and one vocabulary."""

    def __init__(self, speller: Speller, index: Index) -> None:
        lexer, self._trie = speller.lexer, index.trie
        if index not in lexer.indexes:
            shared = Scanner(self._trie, Speller(lexer, speller.limits), None)
            lexer.indexes.setdefault(index, shared)
        self._shared: Scanner = lexer.indexes[index]
        self._own = Scanner(self._trie, speller, self._shared)
        self._room = speller.limits.cache_entries // 2
        self._known: dict[tuple[object, ...], NDArray[np.uint8]] = {}
        """The masks of situations that can recur, as bits."""
        self._latest: tuple[tuple[object, ...], Mask] | None = None

    @property
    def size(self) -> int:
        return self._own.size + self._trie.weight * len(self._known)

    def mask(self, cursor: Cursor, root: int) -> Mask:
        """The tokens under `root` whose remaining bytes can be read."""
        situation = self._situation(cursor, root)
        if (known := self._known.get(situation)) is not None:
            return _unpacked(known, len(self._trie.tokens))
        if self._latest is not None and self._latest[0] == situation:
            return self._latest[1].copy()
        mask = self._computed(cursor, root)
        recurs = all(thread.row.shared for thread in cursor.threads)
        if recurs and self._trie.weight * len(self._known) < self._room:
            self._known[situation] = np.packbits(mask, bitorder="little")
        else:
            self._latest = (situation, mask.copy())
        return mask

    def _situation(self, cursor: Cursor, root: int) -> tuple[object, ...]:
        """All that a mask depends on. It stays the same through most of a string or a comment."""
        longest = self._trie.longest
        parts: list[object] = [root, cursor.whole]
        for thread in cursor.threads:
            row = thread.row
            parts.append(row)
            parts.append(thread.place)
            for terminal in cursor.engine.terminals(row.explore(thread.place.candidates)):
                expected = row.expected(terminal)
                if expected.reads:
                    parts.append(thread.identity)
                for initial in expected.states:
                    state = thread.state(initial)
                    parts.append(None if state is None else state.horizon(longest))
        return tuple(parts)

    def _computed(self, cursor: Cursor, root: int) -> Mask:
        bits = 0
        few: list[int] = []
        for scan in {allowed[0] for allowed in self.allowed(cursor, root)}:
            if scan.bits:
                bits |= scan.bits
            few.extend(scan.few)
        size = len(self._trie.tokens)
        if bits:
            mask = _unpacked(
                np.frombuffer(bits.to_bytes((size + 7) // 8, "little"), np.uint8), size
            )
        else:
            mask = np.zeros(size, np.bool_)
        mask[np.fromiter(few, np.intp, len(few))] = True
        if not cursor.whole.free:
            mask &= self._own.surviving(root, cursor.whole.horizon(self._trie.longest))
        return mask

    def allowed(self, cursor: Cursor, root: int) -> list[Allowed]:
        """EarleySets that reach the same fan are merged, one lexeme of the tokens after another."""
        sweep = _Sweep(cursor.engine, self._own, self._shared)
        with self._shared.lock:
            for thread in cursor.threads:
                sweep.go_on(thread, root)
            while sweep.fans:
                fans, sweep.fans = sweep.fans, {}
                for fan, row in fans.items():
                    sweep.begin(fan, row)
        return sweep.found

    def walks(self, scan: TokenScan) -> list[tuple[Detail, int]]:
        with self._shared.lock:
            return self._own.walks(scan)


class _Sweep:
    """One pass over the vocabulary. `fans` are where its tokens' next lexemes begin."""

    def __init__(self, engine: Engine, own: Scanner, shared: Scanner) -> None:
        self._engine, self._own, self._shared = engine, own, shared
        self._longest = own.trie.longest
        self.found: list[Allowed] = []
        self.fans: dict[LexemeStarts, EarleySet] = {}

    def go_on(self, thread: Thread, root: int) -> None:
        row, place, free = thread.row, thread.place, self._shared.free
        depth = self._own.trie.depth[root]
        if place.candidates & IGNORED.first and (row.viable or row.picky):
            scan = self._shared.scan(root, place, IGNORED, free, depth)
            self._idle(scan, row, thread)
            if scan.exits is not None:
                self._reach(self._shared.after(scan.exits), row)
        for terminal in self._engine.terminals(row.explore(place.candidates)):
            for initial in row.expected(terminal).states:
                if (state := thread.state(initial)) is not None:
                    scan = self._own.scan(
                        root, place, terminal, state.horizon(self._longest), depth
                    )
                    self.found.append((scan, row, initial, thread))
                    self._leave(row, terminal, initial, scan, thread)

    def begin(self, fan: LexemeStarts, row: EarleySet) -> None:
        for terminal in self._engine.terminals(row.explore(fan.terminals)):
            for initial in row.expected(terminal).states:
                scan = self._own.fanned(fan, terminal, initial.horizon(self._longest))
                if scan.has_tokens:
                    self.found.append((scan, row, initial, None))
                self._leave(row, terminal, initial, scan, None)
        if fan.idle.has_tokens and (row.viable or row.picky):
            self._idle(fan.idle, row, None)

    def _idle(self, scan: TokenScan, row: EarleySet, thread: Thread | None) -> None:
        """Allows tokens that end in ignored text."""
        allowed = scan if row.viable else self._shared.followed_by(scan, row.picky)
        self.found.append((allowed, row, self._shared.free, thread))

    def _leave(
        self,
        row: EarleySet,
        terminal: Terminal,
        initial: State,
        scan: TokenScan,
        thread: Thread | None,
    ) -> None:
        """Ends the lexeme wherever a token goes on."""
        if (exits := scan.exits) is None:
            return
        if not row.expected(terminal).reads:
            if _may_follow(fan := self._shared.after(exits), terminal):
                self._reach(fan, row.shift(terminal, (initial,), b""))
            return
        written = b"" if thread is None else thread.text
        for text, fan in self._shared.each_after(exits).items():
            if not _may_follow(fan, terminal):
                continue
            if thread is not None and not text:
                self._reach(fan, thread.ended(terminal))
            else:
                self._reach(fan, row.shift(terminal, (initial,), written + text))

    def _reach(self, fan: LexemeStarts, row: EarleySet | None) -> None:
        if row is not None:
            other = self.fans.get(fan)
            self.fans[fan] = row if other is None else other.merged(row)


def _may_follow(fan: LexemeStarts, terminal: Terminal) -> bool:
    return fan.idle.has_tokens or fan.terminals & terminal.follow != 0


def _unpacked(bits: NDArray[np.uint8], size: int) -> Mask:
    return np.unpackbits(bits, count=size, bitorder="little").view(np.bool_)
