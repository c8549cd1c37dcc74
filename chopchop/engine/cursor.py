"""The state of the lexer and the parser after some text. Cursors are immutable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from chopchop.automata.states import State
from chopchop.engine.earley_sets import EarleySet
from chopchop.syntax.lexer import Ending, LexerState
from chopchop.syntax.rules import END, IGNORED, Terminal

if TYPE_CHECKING:
    from chopchop.engine.engine import Engine

_CHUNK: Final = 256


class Thread:
    """One way to read the text: the row before the last lexeme, and that lexeme so far."""

    __slots__ = ("_chunks", "_ended", "_tail", "place", "progress", "row")

    def __init__(self, row: EarleySet, place: LexerState, text: bytes) -> None:
        self.row, self.place, self._tail = row, place, text
        self._chunks: tuple[Any, ...] = ()
        """The start of a long lexeme, as a linked list, so that going on never copies it."""
        self.progress: dict[State, State | None] = {}
        """Where the lexeme has led each automaton that it has been tried on."""
        self._ended: tuple[tuple[Terminal, EarleySet | None], ...] = ()

    @property
    def text(self) -> bytes:
        if not self._chunks:
            return self._tail
        pieces, chunks = [self._tail], self._chunks
        while chunks:
            chunks, piece = chunks
            pieces.append(piece)
        return b"".join(reversed(pieces))

    @property
    def identity(self) -> object:
        """Equal only for equal lexemes, and cheap however long they are."""
        return self if self._chunks else self._tail

    def extended(self, place: LexerState, data: bytes) -> Thread:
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

    def ended(self, terminal: Terminal) -> EarleySet | None:
        """The row after the lexeme, if it ends here as `terminal`."""
        if terminal is IGNORED:
            return self.row
        for known, row in self._ended:
            if known is terminal:
                return row
        if not self.row.explore(terminal.first):
            return None
        expected, accepted = self.row.expected(terminal), []
        for initial in expected.states:
            if (state := self.state(initial)) is not None and state.accepting:
                accepted.append(initial)
        text = self.text if expected.reads else b""
        row = self.row.shift(terminal, tuple(accepted), text) if accepted else None
        self._ended += ((terminal, row),)
        return row

    def alive(self, engine: Engine) -> bool:
        row, place = self.row, self.place
        if place.candidates & IGNORED.first and engine.can_ignore(row, place):
            return True
        for terminal in engine.terminals(row.explore(place.candidates)):
            for initial in row.expected(terminal).states:
                state = self.state(initial)
                if state is not None and engine.speller.fits(place, terminal, state):
                    return True
        return False


class _Lagging:
    """A thread is brought up to date only when its lexeme ends. Until then it lags from `start`."""

    __slots__ = ("place", "start", "thread")

    def __init__(self, thread: Thread, start: int) -> None:
        self.thread, self.place, self.start = thread, thread.place, start

    def caught_up(self, data: bytes, index: int) -> Thread:
        if self.start < index:
            self.thread = self.thread.extended(self.place, data[self.start : index])
            self.start = index
        return self.thread


class Cursor:
    """A realizable prefix. `whole` is where it has led the automaton on the whole text."""

    __slots__ = ("engine", "ignored_run", "length", "threads", "whole")

    def __init__(
        self,
        engine: Engine,
        threads: tuple[Thread, ...],
        whole: State,
        ignored_run: int,
        length: int,
    ) -> None:
        self.engine, self.threads, self.whole = engine, threads, whole
        self.ignored_run, self.length = ignored_run, length

    @property
    def is_complete(self) -> bool:
        for thread in self.threads if self.whole.accepting else ():
            for terminal, gap in thread.place.endings:
                if gap.can_end and terminal.follow & END.first:
                    row = thread.ended(terminal)
                    if row is not None and row.can_end:
                        return True
        return False

    def read(self, data: bytes) -> Cursor | None:
        """The cursor after `data`, if that is realizable."""
        if (length := self.length + len(data)) > self.engine.longest_text:
            raise self.engine.limits.exceeded("text_bytes", "bytes of text")
        if (whole := self.whole.run(data)) is None:
            return None
        lagging = [_Lagging(thread, 0) for thread in self.threads]
        ignored_run = self.ignored_run
        for index in range(len(data)):
            if not (lagging := _moved(lagging, data, index)):
                return None
            ignored_run = ignored_run + 1 if lagging[-1].place.candidates == IGNORED.first else 0
        threads = [each.caught_up(data, len(data)) for each in lagging]
        alive = [thread for thread in threads if thread.alive(self.engine)]
        return Cursor(self.engine, tuple(alive), whole, ignored_run, length) if alive else None


def _moved(lagging: list[_Lagging], data: bytes, index: int) -> list[_Lagging]:
    """The threads after the byte at `index`: those that go on, and then those that it starts."""
    moved = []
    started: dict[LexerState, EarleySet] = {}
    for each in lagging:
        move = each.place.move(data[index])
        for ending in move.endings:
            if ending.candidates & (ending.terminal.follow | IGNORED.first):
                _start(each.caught_up(data, index), ending, started)
        if move.inside is not None:
            each.place = move.inside
            moved.append(each)
    for place, row in started.items():
        moved.append(_Lagging(Thread(row, place, b""), index))
    return moved


def _start(thread: Thread, ending: Ending, started: dict[LexerState, EarleySet]) -> None:
    if (row := thread.ended(ending.terminal)) is None:
        return
    expected = row.explore(ending.candidates) | IGNORED.first
    for place in ending.starts:
        if place.candidates & expected:
            other = started.get(place)
            started[place] = row if other is None else other.merged(row)
