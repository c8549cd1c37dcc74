"""Plans: the lexemes with which the search proposes to finish a text."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.automata.states import State
from chopchop.engine.earley_sets import Frame
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import Terminal


class PlannedLexeme(NamedTuple):
    """A text for a terminal, and the automaton from which other texts for it can be drawn.

    If it has a `lexer_state`, it is the rest of the lexeme that the cursor is in.
    """

    terminal: Terminal
    text: bytes
    state: State
    lexer_state: LexerState | None


class Tail:
    """The part of an ending that comes after one open rule: `lexemes[start:]` follow `frame`.

    Tails form a stack, from the innermost rule outwards. In `f(g(1` with the ending `))`, the tail
    of the argument `1` is `))`, and that of the call of `g` is `)`. After one more token, a search
    need only close the rules that are new, and can then try the tail of the first old one.
    """

    __slots__ = ("frame", "lexemes", "outer", "start")

    def __init__(
        self, frame: Frame, lexemes: list[PlannedLexeme], start: int, outer: Tail | None
    ) -> None:
        self.frame, self.lexemes, self.start, self.outer = frame, lexemes, start, outer


class _ClosedFrame:
    """A plan closed `frame` with its first `count` lexemes, after it had closed `inner`."""

    __slots__ = ("count", "frame", "inner")

    def __init__(self, frame: Frame, count: int, inner: _ClosedFrame | None) -> None:
        self.frame, self.count, self.inner = frame, count, inner


class Plan:
    """A sequence of lexemes, held as a tree so that two plans are joined in constant time.

    `cost` is its length in bytes, and `weight` what those count for in the agenda. `discrepancies`
    counts the places where it departs from the search's first choice, as in limited discrepancy
    search (Harvey and Ginsberg, 1995).
    """

    __slots__ = ("_closed", "_parts", "cost", "count", "discrepancies", "tail", "weight")

    def __init__(
        self,
        parts: PlannedLexeme | tuple[Plan, Plan] | None,
        count: int,
        cost: int,
        weight: int,
        discrepancies: int,
        closed: _ClosedFrame | None = None,
    ) -> None:
        self._parts, self.cost, self.discrepancies = parts, cost, discrepancies
        self._closed, self.weight = closed, weight
        self.count = count
        """The number of its lexemes."""
        self.tail: Tail | None = None
        """The part of an earlier ending that is to follow them."""

    @staticmethod
    def of(lexeme: PlannedLexeme, byte_weight: int, discrepancies: int) -> Plan:
        return Plan(lexeme, 1, len(lexeme.text), len(lexeme.text) * byte_weight, discrepancies)

    def then(self, other: Plan) -> Plan:
        discrepancies = self.discrepancies + other.discrepancies
        if not (self.count and other.count):
            return (self if self.count else other).with_discrepancies(discrepancies)
        count, cost = self.count + other.count, self.cost + other.cost
        return Plan(
            (self, other), count, cost, self.weight + other.weight, discrepancies, self._closed
        )

    def with_discrepancies(self, discrepancies: int) -> Plan:
        if discrepancies == self.discrepancies:
            return self
        return Plan(self._parts, self.count, self.cost, self.weight, discrepancies, self._closed)

    def departing(self, more: int) -> Plan:
        """The same plan, with `more` discrepancies."""
        return self.with_discrepancies(self.discrepancies + more)

    def closing(self, frame: Frame) -> Plan:
        """The same plan, with a note that it has just finished what `frame` predicted."""
        closed = _ClosedFrame(frame, self.count, self._closed)
        return Plan(self._parts, self.count, self.cost, self.weight, self.discrepancies, closed)

    def followed_by(self, tail: Tail) -> Plan:
        joined = Plan(
            self._parts, self.count, self.cost, self.weight, self.discrepancies, self._closed
        )
        joined.tail = tail
        return joined

    def lexemes(self) -> list[PlannedLexeme]:
        found: list[PlannedLexeme] = []
        todo = [self]
        while todo:
            parts = todo.pop()._parts
            if isinstance(parts, PlannedLexeme):
                found.append(parts)
            elif parts is not None:
                todo.append(parts[1])
                todo.append(parts[0])
        return found if self.tail is None else found + self.tail.lexemes[self.tail.start :]

    def tails(self, lexemes: list[PlannedLexeme]) -> Tail | None:
        """The stack of tails for a whole plan, given its `lexemes`."""
        tail, closed = self.tail, self._closed
        while closed is not None:
            tail, closed = Tail(closed.frame, lexemes, closed.count, tail), closed.inner
        return tail


NO_LEXEMES: Final = Plan(None, 0, 0, 0, 0)
