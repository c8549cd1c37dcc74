"""Why a text is refused: where, what could have come there, and the pruner's reason."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from chopchop.constraint.cursor import Cursor, Thread
from chopchop.constraint.engine import Engine
from chopchop.constraint.rows import Row
from chopchop.errors import LimitError
from chopchop.space.demands import Demand
from chopchop.space.nodes import Join, Reason
from chopchop.space.texts import State, Words
from chopchop.syntax.chart import Forest, Lexeme
from chopchop.syntax.definition import OpenLeaf, Pruned
from chopchop.syntax.positions import Position
from chopchop.syntax.rules import END, IGNORED, Terminal

_STRIDE = 64
_SHOWN = 12
_SPACES_SEARCHED = 50_000
_CURRENT, _FINISHED, _OPEN, _AHEAD = range(4)
"""Where a reason was given, from the most telling: the lexeme being read, text before it, a rule
that is still open, or a part that has yet to be written."""


@dataclass(frozen=True, slots=True)
class Explanation:
    offset: int
    """Of the first character that cannot be, or the length of a text that is only unfinished."""
    line: int
    column: int
    expected: tuple[str, ...]
    """What could have come: words, and the names of terminals."""
    reason: str
    _report: str = field(repr=False)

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
    cursor, length = engine.cursor(b""), 0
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
        reason = position.surprise if cursor else "the constraint accepts no text at all"
    elif offset == len(data):
        reason = f"{position.surprise}: {reason}"
    expected = dict.fromkeys(
        w for t in (cursor.threads if cursor else ()) for w in _expected(t, cursor)
    )
    offset = len(position.before.encode()) if in_bytes else len(position.before)
    if not position.after:
        offset = len(data) if in_bytes else offset
    return Explanation(
        offset, position.line, position.column, tuple(expected), reason, position.report(reason)
    )


def _expected(thread: Thread, cursor: Cursor | None) -> Iterator[str]:
    assert cursor is not None
    engine, row, place = cursor.engine, thread.row, thread.place
    for terminal in engine.terminals(row.explore(place.candidates)):
        for initial in row.states(terminal):
            state = thread.state(initial)
            if state and engine.speller.fits(place, terminal, state):
                words = _words(terminal, initial)
                written = thread.text.decode(errors="ignore").lower()
                if terminal.literal is None and not isinstance(initial.texts, Words):
                    yield from () if place.ends_as(terminal) and state.accepting else words
                else:
                    yield from (
                        w for w in words if w.lower().startswith(written) and len(w) > len(written)
                    )
    for terminal, _ in place.endings:
        if after := thread.ended(terminal):
            yield from _next_words(engine, after)
    if place.candidates == IGNORED.first and not place.endings:
        yield "the rest of the ignored text"


def _next_words(engine: Engine, row: Row) -> Iterator[str]:
    narrowed = [
        (terminal, state)
        for terminal in engine.terminals(row.explore(-1))
        for state in row.states(terminal)
        if engine.speller.exists(terminal, state)
    ]
    words = [word for terminal, state in narrowed for word in _words(terminal, state)]
    yield from sorted(words, key=lambda word: (not word[:1].islower(), len(word), word))
    if row.can_end:
        yield END.name


def _words(terminal: Terminal, state: State) -> list[str]:
    if terminal.literal is not None:
        return [terminal.literal]
    if isinstance(state.texts, Words):
        return [word.decode(errors="replace") for word in state.texts.words]
    return ["a pattern's text" if terminal.name.startswith("__") else terminal.name]


def reason_for(refused: Callable[[], Pruned]) -> str | None:
    """The most telling reason that a pruner gave for an empty space."""
    found: dict[int, Reason] = {}
    seen = set()
    try:
        todo = [refused()]
        while todo and _CURRENT not in found and len(seen) < _SPACES_SEARCHED:
            if (space := todo.pop()) in seen or not space.is_empty:
                continue
            seen.add(space)
            below = []
            for option in space.alternatives:
                if isinstance(option, OpenLeaf):
                    space.reasons += _refusals(option, space)
                parts = option.children if isinstance(option, Join) else (option,)
                below += [p for p in parts if isinstance(p, Pruned) and p.is_empty][:1]
            if space.reasons:
                found.setdefault(_rank(space), space.reasons[0])
            todo += reversed(below)
    except LimitError:
        pass  # The reason is a courtesy. The verdict and its position stand without it.
    reason = found[min(found)] if found else None
    return reason() if callable(reason) else reason


def _rank(space: Pruned) -> int:
    part = space.part
    if isinstance(part, Lexeme):
        return _CURRENT if part.place else _FINISHED
    if isinstance(part, Forest):
        return _FINISHED if part.finished else _OPEN
    return _AHEAD


def _refusals(leaf: OpenLeaf, space: Pruned) -> list[Reason]:
    """What the restrictions that refuse a written lexeme have to say."""
    text, store = leaf.written.decode(errors="replace"), space._pruning.store
    restrictions: Demand = leaf.restrictions
    whys = [
        call.arguments[-1] or f"{text!r} is not allowed here"
        for call in restrictions.calls
        if text and not store.texts(call).accepts(leaf.written)
    ]
    return [why(text) if callable(why) else why for why in whys]
