"""The mask: every token that a cursor can read. Only lexemes that end reach the parser."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.cursor import Cursor, Thread
from chopchop.constraint.engine import Engine
from chopchop.constraint.rows import Row
from chopchop.constraint.scans import Exit, Fan, Scan, Scanner
from chopchop.constraint.vocabulary import Index
from chopchop.constraint.walks import Spot
from chopchop.space.texts import State
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller

Mask = NDArray[np.bool_]


class Allowed(NamedTuple):
    """Tokens that end inside a lexeme after `row`. If `thread` is given, that lexeme is its."""

    scan: Scan
    scanner: Scanner
    row: Row
    initial: State
    thread: Thread | None

    @property
    def exact(self) -> bool:
        """Whether the scan ran the lexeme's own automaton, and not one that is alike nearby."""
        state = self.thread.state(self.initial) if self.thread else self.initial
        return state is None or state.horizon(self.scanner.trie.longest) is state


class Masker:
    """Masks for one engine and one vocabulary."""

    def __init__(self, engine: Engine, index: Index) -> None:
        self._engine, self._trie = engine, index.trie
        lexer = engine.lexer
        if index not in lexer.indexes:
            lexer.indexes.setdefault(index, Scanner(index.trie, Speller(lexer, engine.limits)))
        if index not in engine.scanners:
            engine.scanners[index] = Scanner(index.trie, engine.speller)
        self.shared: Scanner = lexer.indexes[index]
        self._own: Scanner = engine.scanners[index]

    def mask(self, cursor: Cursor, root: int) -> Mask:
        """The tokens under `root` whose remaining bytes can be read."""
        bits = 0
        few: list[int] = []
        with self.shared.lock:
            for allowed in self.allowed(cursor, root):
                if allowed.scan.bits:
                    bits |= allowed.scan.bits
                few += allowed.scan.few
        size = len(self._trie.tokens)
        packed = np.frombuffer(bits.to_bytes((size + 7) // 8, "little"), np.uint8)
        mask = np.unpackbits(packed, count=size, bitorder="little").view(np.bool_)
        mask[few] = True
        if not cursor.whole.free:
            mask &= self._own.surviving(root, cursor.whole.horizon(self._trie.longest))
        return mask

    def allowed(self, cursor: Cursor, root: int) -> Iterator[Allowed]:
        """Hold `shared.lock`. Rows that reach the same fan are merged, round by round."""
        shared = self.shared
        fans: dict[Fan, Row] = {}
        for thread in cursor.threads:
            yield from self._continuing(thread, root, fans)
        while fans:
            current, fans = fans, {}
            for fan, row in current.items():
                expected = row.explore(fan.terminals)
                for terminal in self._engine.terminals(expected):
                    scans = {}
                    for initial in row.states(terminal):
                        scanner, state = self._scanner_for(initial)
                        scans[initial] = scanner.fanned(fan, terminal, state)
                        yield Allowed(scans[initial], scanner, row, initial, None)
                    self._leave(row, terminal, scans, None, fans)
                if fan.idle.sources and row.viable:
                    yield Allowed(fan.idle, shared, row, shared.free, None)

    def _continuing(self, thread: Thread, root: int, fans: dict[Fan, Row]) -> Iterator[Allowed]:
        row, place, shared = thread.row, thread.place, self.shared
        depth = self._trie.depth[root]
        if place.candidates & IGNORED.first and row.viable:
            scan = shared.scan(root, Spot(place, IGNORED, shared.free), depth)
            yield Allowed(scan, shared, row, shared.free, thread)
            _reach(fans, shared.after(scan), row)
        for terminal in self._engine.terminals(row.explore(place.candidates)):
            scans = {}
            for initial in row.states(terminal):
                if reached := thread.state(initial):
                    scanner, state = self._scanner_for(reached)
                    scans[initial] = scanner.scan(root, Spot(place, terminal, state), depth)
                    yield Allowed(scans[initial], scanner, row, initial, thread)
            self._leave(row, terminal, scans, thread, fans)

    def _scanner_for(self, state: State) -> tuple[Scanner, State]:
        if not state.free:
            state = state.horizon(self._trie.longest)
        return (self.shared, self.shared.free) if state.free else (self._own, state)

    def _leave(
        self,
        row: Row,
        terminal: Terminal,
        scans: dict[State, Scan],
        thread: Thread | None,
        fans: dict[Fan, Row],
    ) -> None:
        """Finishes the lexeme wherever a token goes on after it."""
        scans = {initial: scan for initial, scan in scans.items() if scan.exits}
        if not scans:
            return
        if not row.reads(terminal):
            for initial, scan in scans.items():
                _reach(fans, self.shared.after(scan), row.shift(terminal, (initial,), b""))
            return
        exits: dict[bytes, tuple[list[State], dict[Exit, None]]] = {}
        for initial, scan in scans.items():
            for text, points in scan.exits.items():
                accepted, known = exits.setdefault(text, ([], {}))
                accepted.append(initial)
                known.update(dict.fromkeys(points))
        written = thread.text if thread else b""
        for text, (accepted, known) in exits.items():
            if thread and not text:
                after = thread.ended(terminal)
            else:
                after = row.shift(terminal, accepted, written + text)
            _reach(fans, self.shared.fan(tuple(known)), after)


def _reach(fans: dict[Fan, Row], fan: Fan, row: Row | None) -> None:
    if row:
        fans[fan] = fans[fan].merged(row) if fan in fans else row
