"""Why a text is refused: where, and what could have come there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from chopchop.automata.texts import Words
from chopchop.constraint.judges import Objection
from chopchop.engine.cursor import Cursor, Reading
from chopchop.engine.earley_sets import EarleySet
from chopchop.engine.engine import Engine
from chopchop.syntax.positions import Position
from chopchop.syntax.rules import END, Terminal

_STRIDE = 64
"""The text is read this many bytes at a time, and the piece that fails a byte at a time."""
_SHOWN = 12
"""The continuations that a report lists."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a text is refused. It prints as a report, such as this one.

    line 1, column 4: unexpected ']'
        [1,]
           ^
    could continue with: INT
    """

    offset: int
    """The index of the first impossible character, or the length of a text that is unfinished."""
    line: int
    column: int
    expected: tuple[str, ...]
    """What could have come: words, and the names of terminals."""
    reason: str
    _report: str = field(repr=False)
    objection: Objection | None = None
    """Set if only a judge refuses the text. With no offset from it, `offset` is the text's end."""

    def __str__(self) -> str:
        if not self.expected:
            return self._report
        more = ", ..." if len(self.expected) > _SHOWN else ""
        shown = [
            w if w.isprintable() and w.strip(" ,") else repr(w) for w in self.expected[:_SHOWN]
        ]
        return f"{self._report}\ncould continue with: {', '.join(shown)}{more}"


def longest_prefix(engine: Engine, data: bytes) -> tuple[Cursor | None, int]:
    """The cursor after the longest realizable prefix, and its length."""
    cursor, length = Cursor.start(engine), 0
    for stride in (_STRIDE, 1):
        while cursor and length < len(data):
            if (after := cursor.read(piece := data[length : length + stride])) is None:
                break
            cursor, length = after, length + len(piece)
    return cursor, length


def explanation(
    data: bytes, offset: int, cursor: Cursor | None, reason: str | None, in_bytes: bool
) -> Explanation:
    position = Position.of(data, offset)
    if reason is None:
        reason = (
            (_wrong_indentation(cursor, position) or position.surprise)
            if cursor
            else "the constraint accepts no text at all"
        )
    elif offset == len(data):
        reason = f"{position.surprise}: {reason}"
    words = [w for r in cursor.live_readings for w in _expected(r, cursor.engine)] if cursor else []
    expected = dict.fromkeys(words)
    offset = len(position.before.encode()) if in_bytes else len(position.before)
    if not position.after:
        offset = len(data) if in_bytes else offset
    return Explanation(
        offset, position.line, position.column, tuple(expected), reason, position.report(reason)
    )


def continuations(cursor: Cursor) -> tuple[str, ...]:
    """The words, and the names of terminals, that could come next."""
    return explanation(b"", 0, cursor, "", in_bytes=False).expected


def objected(data: bytes, objection: Objection, in_bytes: bool) -> Explanation:
    text, reason = data.decode(), objection.reason
    position = Position.within(text, len(text) if objection.offset is None else objection.offset)
    offset = len(position.before.encode()) if in_bytes else len(position.before)
    report = position.report(reason)
    return Explanation(offset, position.line, position.column, (), reason, report, objection)


def _wrong_indentation(cursor: Cursor, position: Position) -> str | None:
    """Why a line cannot begin at `position`, if it is because of the blanks before it."""
    for reading in cursor.live_readings if position.after.strip() else ():
        if (context := reading.before.context) is not None:
            layout = context.layout
            width = layout.width(reading.text)
            is_line_start = width is not None and reading.lexer_state.ends_as(layout.line_break)
            if is_line_start and width and not reading.ended(layout.line_break):
                if width > context.indents[-1]:
                    return "this line is indented, but no block begins here"
                if width not in context.indents:
                    return "the indentation of this line matches no open block"
    return None


def _expected(reading: Reading, engine: Engine) -> Iterator[str]:
    """What the lexeme could become, and then what could follow it."""
    before, lexer_state = reading.before, reading.lexer_state
    for terminal in engine.terminals(before.explore(lexer_state.candidates)):
        for state in filter(None, map(reading.state, before.expected(terminal).states)):
            rests = engine.speller.all_rests(lexer_state, terminal, state)
            if rests is None and not (lexer_state.ends_as(terminal) and state.accepting):
                yield _name(terminal)
            yield from _readable([reading.text + rest for rest in rests or () if rest])
    for terminal, _ in lexer_state.endings:
        if after := reading.ended(terminal):
            yield from _next_words(engine, after)


def _next_words(engine: Engine, before: EarleySet) -> Iterator[str]:
    words: list[bytes] = []
    names = []
    for terminal in engine.terminals(before.explore(-1)):
        for state in before.expected(terminal).states:
            if not engine.speller.exists(terminal, state):
                continue
            if isinstance(state.texts, Words):
                words += state.texts.words
            elif terminal.literal is not None:
                words.append(terminal.literal.encode())
            elif texts := engine.speller.all_rests(
                engine.lexer.origins(terminal)[0], terminal, state
            ):
                words += texts
            else:
                names.append(_name(terminal))
    yield from [*names, *_readable(words), *[END.name] * before.can_end]


def _readable(words: list[bytes]) -> list[str]:
    """Words before signs, and one spelling of a word whose case is free."""
    spellings = {word.lower(): word.decode(errors="replace") for word in sorted(words)}
    return sorted(spellings.values(), key=lambda word: (not word[:1].islower(), len(word), word))


def _name(terminal: Terminal) -> str:
    return "a pattern's text" if terminal.name.startswith("__") else terminal.name.lstrip("_")
