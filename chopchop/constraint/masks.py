"""The mask: every token that a cursor can read. Only lexemes that end reach the parser."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.cursor import Cursor, Thread
from chopchop.constraint.engine import Engine
from chopchop.constraint.rows import Row
from chopchop.constraint.scans import Fan, Scan, Scanner
from chopchop.constraint.vocabulary import Index
from chopchop.constraint.walks import Spot, Walk
from chopchop.space.texts import State
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller

Mask = NDArray[np.bool_]
Allowed = tuple[Scan, Row, State, Thread | None]
"""Tokens that end in a lexeme after a row, under one automaton. A thread has begun that lexeme."""


class Masker:
    """Masks for one engine and one vocabulary."""

    def __init__(self, engine: Engine, index: Index) -> None:
        self._engine, self._trie = engine, index.trie
        lexer = engine.lexer
        if index not in lexer.indexes:
            lexer.indexes.setdefault(index, Scanner(index.trie, Speller(lexer, engine.limits)))
        if index not in engine.scanners:
            engine.scanners[index] = Scanner(index.trie, engine.speller)
        self._shared: Scanner = lexer.indexes[index]
        self._own: Scanner = engine.scanners[index]
        self._latest: tuple[list[object], Mask] | None = None

    def mask(self, cursor: Cursor, root: int) -> Mask:
        """The tokens under `root` whose remaining bytes can be read."""
        situation = self._situation(cursor, root)
        if self._latest is None or self._latest[0] != situation:
            self._latest = (situation, self._computed(cursor, root))
        return self._latest[1].copy()

    def _situation(self, cursor: Cursor, root: int) -> list[object]:
        """All that a mask depends on. It stays the same through most of a string or a comment."""
        longest = self._trie.longest
        parts: list[object] = [root, cursor.whole]
        for thread in cursor.threads:
            row = thread.row
            parts += (row, thread.place)
            for terminal in self._engine.terminals(row.explore(thread.place.candidates)):
                states, reads, _ = row.expected(terminal)
                if reads:
                    return [root, cursor]
                parts += [state and state.horizon(longest) for state in map(thread.state, states)]
        return parts

    def _computed(self, cursor: Cursor, root: int) -> Mask:
        bits = 0
        few: list[int] = []
        for scan in {allowed[0] for allowed in self.allowed(cursor, root)}:
            if scan.bits:
                bits |= scan.bits
            few += scan.few
        size = len(self._trie.tokens)
        if bits:
            packed = np.frombuffer(bits.to_bytes((size + 7) // 8, "little"), np.uint8)
            mask = np.unpackbits(packed, count=size, bitorder="little").view(np.bool_)
        else:
            mask = np.zeros(size, np.bool_)
        mask[np.fromiter(few, np.intp, len(few))] = True
        if not cursor.whole.free:
            mask &= self._own.surviving(root, cursor.whole.horizon(self._trie.longest))
        return mask

    def allowed(self, cursor: Cursor, root: int) -> list[Allowed]:
        """Rows that reach the same fan are merged, one lexeme of the tokens after another."""
        found: list[Allowed] = []
        fans: dict[Fan, Row] = {}
        with self._shared.lock:
            for thread in cursor.threads:
                self._go_on(thread, root, found, fans)
            while fans:
                current, fans = fans, {}
                for fan, row in current.items():
                    self._begin(fan, row, found, fans)
        return found

    def walks(self, scan: Scan) -> list[tuple[Walk, int]]:
        """The detail of a scan: each walk, and the index in its tokens of the lexeme's bytes."""
        with self._shared.lock:
            return [
                ((self._shared if spot.state.free else self._own).walk(node, spot), start)
                for node, spot, start in scan.sources
            ]

    def _go_on(self, thread: Thread, root: int, found: list[Allowed], fans: dict[Fan, Row]) -> None:
        row, place, shared = thread.row, thread.place, self._shared
        depth = self._trie.depth[root]
        if place.candidates & IGNORED.first and row.viable:
            scan = shared.scan(root, Spot(place, IGNORED, shared.free), depth)
            found.append((scan, row, shared.free, thread))
            _reach(fans, shared.after(scan), row)
        for terminal in self._engine.terminals(row.explore(place.candidates)):
            states, reads, _ = row.expected(terminal)
            leaving = []
            for initial in states:
                if reached := thread.state(initial):
                    scanner, state = self._scanner_for(reached)
                    scan = scanner.scan(root, Spot(place, terminal, state), depth)
                    found.append((scan, row, initial, thread))
                    leaving.append((initial, scan))
            self._leave(row, terminal, leaving, thread.text if reads else None, fans, thread)

    def _begin(self, fan: Fan, row: Row, found: list[Allowed], fans: dict[Fan, Row]) -> None:
        expected = fan.terminals & row.ahead and row.explore(fan.terminals)
        for terminal in self._engine.terminals(expected) if expected else ():
            states, reads, _ = row.expected(terminal)
            leaving = []
            for initial in states:
                if not initial.free:
                    scanner, state = self._scanner_for(initial)
                    scan = scanner.fanned(fan, terminal, state)
                elif terminal in fan.whole:
                    scan = fan.whole[terminal]
                else:
                    scan = self._shared.fanned(fan, terminal, self._shared.free)
                    fan.whole[terminal] = scan
                found.append((scan, row, initial, None))
                if scan.exits:
                    leaving.append((initial, scan))
            if leaving:
                self._leave(row, terminal, leaving, b"" if reads else None, fans)
        if fan.idle.sources and row.viable:
            found.append((fan.idle, row, self._shared.free, None))

    def _scanner_for(self, state: State) -> tuple[Scanner, State]:
        state = state.horizon(self._trie.longest)
        return (self._shared, self._shared.free) if state.free else (self._own, state)

    def _leave(
        self,
        row: Row,
        terminal: Terminal,
        scans: list[tuple[State, Scan]],
        written: bytes | None,
        fans: dict[Fan, Row],
        thread: Thread | None = None,
    ) -> None:
        """Ends the lexeme wherever a token goes on. `written` is its start, if that is read."""
        shared, follow = self._shared, terminal.follow
        for initial, scan in scans:
            for text, fan in shared.each_after(scan) if written is not None else ():
                if not (fan.terminals & follow or fan.idle.sources):
                    continue
                if thread and not text:
                    _reach(fans, fan, thread.ended(terminal))
                else:
                    _reach(fans, fan, row.shift(terminal, (initial,), (written or b"") + text))
            if written is None and scan.exits:
                fan = scan.after or shared.after(scan)
                if fan.terminals & follow or fan.idle.sources:
                    _reach(fans, fan, row.shift(terminal, (initial,), b""))


def _reach(fans: dict[Fan, Row], fan: Fan, row: Row | None) -> None:
    if row:
        fans[fan] = fans[fan].merged(row) if fan in fans else row
