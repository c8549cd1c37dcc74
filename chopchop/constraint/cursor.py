"""The state of the lexer and the parser after some text. Cursors are immutable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from chopchop.constraint.rows import Row
from chopchop.space.texts import State
from chopchop.syntax.lexer import Place
from chopchop.syntax.rules import IGNORED, Terminal

if TYPE_CHECKING:
    from chopchop.constraint.engine import Engine

_CHUNK = 256


class Thread:
    """One way to read the text: the row before the last lexeme, and that lexeme so far."""

    __slots__ = ("_chunks", "_ended", "_tail", "place", "progress", "row")

    def __init__(self, row: Row, place: Place, text: bytes = b"") -> None:
        self.row, self.place, self._tail = row, place, text
        self._chunks: tuple[Any, ...] = ()
        """The start of a long lexeme, as a linked list, so that going on never copies it."""
        self.progress: dict[State, State | None] = {}
        """Where the lexeme has led each automaton that it has been tried on."""
        self._ended: tuple[tuple[Terminal, Row | None], ...] = ()

    @property
    def text(self) -> bytes:
        if not self._chunks:
            return self._tail
        pieces, chunks = [self._tail], self._chunks
        while chunks:
            chunks, piece = chunks
            pieces.append(piece)
        return b"".join(reversed(pieces))

    def extended(self, place: Place, data: bytes) -> Thread:
        thread = Thread(self.row, place, self._tail + data)
        thread._chunks = self._chunks
        if len(thread._tail) > _CHUNK:
            thread._chunks, thread._tail = (self._chunks, thread._tail), b""
        for initial, state in self.progress.items():
            thread.progress[initial] = state and state.run(data)
        return thread

    def state(self, initial: State) -> State | None:
        if initial.free:
            return initial
        if initial not in self.progress:
            self.progress[initial] = initial.run(self.text)
        return self.progress[initial]

    def ended(self, terminal: Terminal) -> Row | None:
        """The row after the lexeme, if it ends here as `terminal`."""
        if terminal is IGNORED:
            return self.row
        for known, row in self._ended:
            if known is terminal:
                return row
        if not self.row.explore(terminal.first):
            return None
        states, reads, _ = self.row.expected(terminal)
        accepted = [s for s in states if (state := self.state(s)) and state.accepting]
        row = self.row.shift(terminal, accepted, self.text if reads else b"") if accepted else None
        self._ended += ((terminal, row),)
        return row

    def alive(self, engine: Engine) -> bool:
        row, place = self.row, self.place
        if place.candidates & IGNORED.first and engine.ignorable(place) and row.viable:
            return True
        for terminal in engine.terminals(row.explore(place.candidates)):
            for initial in row.expected(terminal).states:
                if (state := self.state(initial)) and engine.speller.fits(place, terminal, state):
                    return True
        return False


class Cursor:
    """A realizable prefix. `whole` is where it has led the automaton on the whole text."""

    __slots__ = ("engine", "ignored_run", "threads", "whole")

    def __init__(
        self, engine: Engine, threads: tuple[Thread, ...], whole: State, ignored_run: int = 0
    ) -> None:
        self.engine, self.threads, self.whole = engine, threads, whole
        self.ignored_run = ignored_run

    @property
    def is_complete(self) -> bool:
        return self.whole.accepting and any(
            gap.can_end and (row := thread.ended(terminal)) and row.can_end
            for thread in self.threads
            for terminal, gap in thread.place.endings
        )

    def read(self, data: bytes) -> Cursor | None:
        """The cursor after `data`, if that is realizable."""
        if (whole := self.whole.run(data)) is None:
            return None
        # A thread is brought up to date only when its lexeme ends: until then it lags by `start`.
        lagging = [(thread, thread.place, 0) for thread in self.threads]
        ignored_run = self.ignored_run
        for index, byte in enumerate(data):
            moved = []
            started: dict[Place, Row] = {}
            for thread, place, start in lagging:
                inside, endings = place.moves.get(byte) or place.move(byte)
                if inside:
                    moved.append((thread, inside, start))
                if endings and start < index:
                    thread = thread.extended(place, data[start:index])
                for terminal, first in endings:
                    row = thread.ended(terminal)
                    if row and (first.candidates & IGNORED.first or row.explore(first.candidates)):
                        started[first] = started[first].merged(row) if first in started else row
            for first, row in started.items():
                moved.append((Thread(row, first), first, index))
            if not moved:
                return None
            lagging = moved
            ignored_run = ignored_run + 1 if moved[-1][1].candidates == IGNORED.first else 0
        threads = [thread.extended(place, data[start:]) for thread, place, start in lagging]
        alive = tuple([thread for thread in threads if thread.alive(self.engine)])
        return Cursor(self.engine, alive, whole, ignored_run) if alive else None
