"""`Cursor`: the state of the lexer and the parser after some text."""

from __future__ import annotations

from typing import Any, Final

from chopchop.automata.states import State
from chopchop.engine.earley_sets import EarleySet
from chopchop.engine.engine import Engine
from chopchop.syntax.contexts import NO_TEAM
from chopchop.syntax.lexer import LexemeEnd, LexerState
from chopchop.syntax.rules import END, IGNORED, Terminal

_CHUNK: Final = 256
"""A lexeme is held in pieces of this many bytes, so that one more token never copies all of it."""
_FEW_READINGS: Final = 6
"""Up to this many readings are carried along unchecked, since the lexer soon ends most of them.

Asking the parser about one can cost much: after a long list of conditions, the `o` of `or` could
also start `order`, and to expect that, the whole list has to be finished."""
_DEEP, _FORESIGHT = 32, 16
"""Under this many open rules, this many bytes are lexed ahead before the parser is asked."""


class Reading:
    """One way to split the text into lexemes, of which the last is still being read.

    `let x` may be read as the keyword `let`, a blank and the start of a name. `before` is the
    parser's state ahead of that last lexeme, and `lexer_state` is the lexer's state inside it.
    """

    __slots__ = ("_chunks", "_ended", "_tail", "before", "lexer_state", "progress")

    def __init__(self, before: EarleySet, lexer_state: LexerState, text: bytes) -> None:
        self.before, self.lexer_state, self._tail = before, lexer_state, text
        self._chunks: tuple[Any, ...] = ()
        """The start of a long lexeme, as a linked list."""
        self.progress: dict[State, State | None] = {}
        """For each automaton that the lexeme was tried on, the state that it has reached."""
        self._ended: tuple[tuple[Terminal, EarleySet | None], ...] = ()

    @property
    def text(self) -> bytes:
        """The lexeme so far."""
        if not self._chunks:
            return self._tail
        pieces, chunks = [self._tail], self._chunks
        while chunks:
            chunks, piece = chunks
            pieces.append(piece)
        return b"".join(reversed(pieces))

    @property
    def text_key(self) -> object:
        """A key that is equal only for equal lexemes, and is cheap however long they are."""
        return self if self._chunks else self._tail

    def extended(self, lexer_state: LexerState, data: bytes) -> Reading:
        """The reading after `data`, which goes on with the same lexeme."""
        longer = Reading(self.before, lexer_state, self._tail + data)
        longer._chunks = self._chunks
        if len(longer._tail) > _CHUNK:
            longer._chunks, longer._tail = (self._chunks, longer._tail), b""
        for initial, state in self.progress.items():
            longer.progress[initial] = state and state.run(data)
        return longer

    def state(self, initial: State) -> State | None:
        """The state that the lexeme leads to from `initial`, or `None` if it is refused."""
        if initial.free:
            return initial
        if initial not in self.progress:
            self.progress[initial] = initial.run(self.text)
        return self.progress[initial]

    def ended(self, terminal: Terminal) -> EarleySet | None:
        """The parser's state if the lexeme ends here as `terminal`, or `None` if it cannot."""
        if terminal is IGNORED:
            return self.before
        for known, after in self._ended:
            if known is terminal:
                return after
        if not self.before.explore(terminal.first):
            return None
        expected, accepted = self.before.expected(terminal), []
        for initial in expected.states:
            if (state := self.state(initial)) is not None and state.accepting:
                accepted.append(initial)
        text = self.text if expected.reads else b""
        after = self.before.shift(terminal, tuple(accepted), text) if accepted else None
        self._ended += ((terminal, after),)
        return after

    def is_alive(self, engine: Engine) -> bool:
        """Whether the lexeme can still become a text that some item of the parser expects."""
        before, lexer_state = self.before, self.lexer_state
        if lexer_state.candidates & IGNORED.first and engine.can_ignore(before, lexer_state):
            return True
        # What the lexeme already is comes first, so that `else` need not be tried as a name.
        for terminal, _ in lexer_state.endings:
            if self._can_become(terminal.first, engine):
                return True
        return self._can_become(lexer_state.candidates, engine)

    def _can_become(self, terminals: int, engine: Engine) -> bool:
        for terminal in engine.terminals(self.before.explore(terminals)):
            for initial in self.before.expected(terminal).states:
                state = self.state(initial)
                if state is not None and engine.speller.fits(self.lexer_state, terminal, state):
                    return True
        return False


class Cursor:
    """A realizable prefix: the ways to read it, of which at least one is known to be alive.

        cursor = Cursor.start(engine)
        cursor = cursor.read(b"1 + 2")  # This gives `None` if no accepted text starts so.
        cursor.is_complete              # This says whether "1 + 2" is itself accepted.

    A cursor is immutable, so forking a text or taking tokens back only copies a reference.
    """

    __slots__ = ("engine", "ignored_run", "length", "readings", "whole")

    def __init__(
        self,
        engine: Engine,
        readings: tuple[Reading, ...],
        whole: State,
        ignored_run: int,
        length: int,
    ) -> None:
        self.engine, self.readings, self.length = engine, readings, length
        self.whole = whole
        """The state of the automaton that the whole text must pass."""
        self.ignored_run = ignored_run
        """The number of bytes of ignored text at the end of the prefix."""

    @staticmethod
    def start(engine: Engine) -> Cursor | None:
        """The cursor of the empty prefix, or `None` if the constraint accepts no text at all."""
        reading = Reading(engine.first_set, engine.lexer.start, b"")
        return Cursor(engine, (reading,), engine.whole, 0, 0).read(b"")

    @property
    def live_readings(self) -> list[Reading]:
        return [reading for reading in self.readings if reading.is_alive(self.engine)]

    @property
    def is_complete(self) -> bool:
        for reading in self.readings if self.whole.accepting else ():
            for terminal, boundary in reading.lexer_state.endings:
                if boundary.can_end and terminal.follow & END.first:
                    after = reading.ended(terminal)
                    if after is not None and after.can_end:
                        return True
        return False

    def read(self, data: bytes) -> Cursor | None:
        """The cursor after `data`, or `None` if that prefix is not realizable."""
        if (length := self.length + len(data)) > self.engine.longest_text:
            raise self.engine.limits.exceeded("text_bytes", "bytes of text")
        if (whole := self.whole.run(data)) is None:
            return None
        moving = [_MovingReading(reading, 0) for reading in self.readings]
        ignored_run = self.ignored_run
        for index in range(len(data)):
            if not (moving := _after_byte(moving, data, index, self.engine)):
                return None
            is_ignored = moving[-1].lexer_state.candidates == IGNORED.first
            ignored_run = ignored_run + 1 if is_ignored else 0
        readings = [each.caught_up(data, len(data)) for each in moving]
        alive = _without_dead(readings, self.engine)
        return Cursor(self.engine, tuple(alive), whole, ignored_run, length) if alive else None

    def is_finished_by(self, data: bytes) -> bool:
        """Whether the prefix and `data` make an accepted text."""
        after = self.read(data)
        return after is not None and after.is_complete

    def situation(self, horizon: int = 0) -> tuple[object, ...]:
        """A key that is equal only for cursors after which the same texts can follow.

        With a `horizon`, that holds only for the next so many bytes. Then the key stays the same
        through most of a string, even if its length is counted.
        """
        parts: list[object] = [self.whole.horizon(horizon) if horizon else self.whole]
        for reading in self.readings:
            before = reading.before
            parts.append(before)
            parts.append(reading.lexer_state)
            for terminal in self.engine.terminals(before.explore(reading.lexer_state.candidates)):
                expected = before.expected(terminal)
                if expected.reads:
                    parts.append(reading.text_key)
                for initial in expected.states:
                    state = reading.state(initial)
                    parts.append(state.horizon(horizon) if state and horizon else state)
        return tuple(parts)


class _MovingReading:
    """A reading while a token goes by, a byte at a time.

    Only `lexer_state` follows each byte. The reading itself lags at the index `start`, and takes
    the bytes from there in one step when its lexeme ends, or when the token does.
    """

    __slots__ = ("lexer_state", "reading", "start")

    def __init__(self, reading: Reading, start: int) -> None:
        self.reading, self.lexer_state, self.start = reading, reading.lexer_state, start

    def caught_up(self, data: bytes, index: int) -> Reading:
        if self.start < index:
            self.reading = self.reading.extended(self.lexer_state, data[self.start : index])
            self.start = index
        return self.reading


def _after_byte(
    moving: list[_MovingReading], data: bytes, index: int, engine: Engine
) -> list[_MovingReading]:
    """The readings whose lexeme goes on with `data[index]`, then those where it starts one."""
    moved = []
    started: dict[LexerState, EarleySet] = {}
    for each in moving:
        move = each.lexer_state.move(data[index])
        for ending in move.endings:
            if _may_be_followed(each.reading.before, ending, data, index, engine):
                is_crowded = len(moving) > _FEW_READINGS
                _start_next_lexeme(each.caught_up(data, index), ending, started, is_crowded)
        if move.inside is not None:
            each.lexer_state = move.inside
            moved.append(each)
    for lexer_state, before in started.items():
        moved.append(_MovingReading(Reading(before, lexer_state, b""), index))
    return moved


def _may_be_followed(
    before: EarleySet, ending: LexemeEnd, data: bytes, index: int, engine: Engine
) -> bool:
    """Whether the grammar lets the bytes from `index` on follow a lexeme that ends so.

    In `else if`, the word `else` is no name, since `if` cannot follow a name. To hear that from the
    parser, it would have to finish every `if` statement that is open.
    """
    follow = ending.terminal.follow
    if not ending.candidates & (follow | IGNORED.first):
        return False
    if before.depth < _DEEP or before.context is not None or ending.terminal is IGNORED:
        return True
    return _next_terminals(ending, data[index + 1 : index + _FORESIGHT], engine) & follow != 0


def _start_next_lexeme(
    reading: Reading, ending: LexemeEnd, started: dict[LexerState, EarleySet], is_crowded: bool
) -> None:
    """Readings that start a lexeme in the same lexer state are merged, so they cannot multiply."""
    if (after := reading.ended(ending.terminal)) is None:
        return
    possible = (after.explore(ending.candidates) if is_crowded else after.ahead) | IGNORED.first
    for lexer_state in ending.starts(after.team):
        if lexer_state.candidates & possible:
            other = started.get(lexer_state)
            started[lexer_state] = after if other is None else other.merged(after)


def _without_dead(readings: list[Reading], engine: Engine) -> list[Reading]:
    """Drops readings until one is found to be alive. That one makes the prefix realizable."""
    if len(readings) == 1 or len(readings) > _FEW_READINGS:
        return [reading for reading in readings if reading.is_alive(engine)]
    for reading in sorted(readings, key=_specificity, reverse=True):
        if reading.is_alive(engine):
            break
        readings.remove(reading)
    return readings


def _specificity(reading: Reading) -> int:
    """A whole keyword is likelier to be alive than the name that it also spells."""
    return max([0, *[terminal.cost for terminal, _ in reading.lexer_state.endings]])


def _next_terminals(ending: LexemeEnd, data: bytes, engine: Engine) -> int:
    """What the next lexeme that is not ignored can be, given `data` after the next byte."""
    terminals, states = 0, list(ending.starts(NO_TEAM))
    for byte in data:
        moves = [state.move(byte) for state in dict.fromkeys(states)]
        states = [move.inside for move in moves if move.inside is not None]
        for later in [later for move in moves for later in move.endings]:
            if later.terminal is IGNORED:
                states += later.starts(NO_TEAM)
            else:
                terminals |= later.terminal.first
    for state in states:
        if state.candidates & IGNORED.first:
            return -1
        for terminal in engine.terminals(state.candidates & ~terminals):
            if engine.speller.fits(state, terminal, engine.any_text):
                terminals |= terminal.first
    return terminals
