"""Plans: the lexemes with which the search proposes to finish a text."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.automata.states import State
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


class Plan:
    """A sequence of lexemes, held as a tree so that two plans are joined in constant time.

    `cost` is its length in bytes. `discrepancies` counts the places where it departs from the
    search's first choice, as in limited discrepancy search (Harvey and Ginsberg, 1995).
    """

    __slots__ = ("_parts", "cost", "count", "discrepancies")

    def __init__(
        self,
        parts: PlannedLexeme | tuple[Plan, Plan] | None,
        count: int,
        cost: int,
        discrepancies: int,
    ) -> None:
        self._parts, self.cost, self.discrepancies = parts, cost, discrepancies
        self.count = count
        """The number of its lexemes."""

    @staticmethod
    def of(lexeme: PlannedLexeme, discrepancies: int) -> Plan:
        return Plan(lexeme, 1, len(lexeme.text), discrepancies)

    def then(self, other: Plan) -> Plan:
        discrepancies = self.discrepancies + other.discrepancies
        if not (self.count and other.count):
            return (self if self.count else other).with_discrepancies(discrepancies)
        return Plan((self, other), self.count + other.count, self.cost + other.cost, discrepancies)

    def with_discrepancies(self, discrepancies: int) -> Plan:
        if discrepancies == self.discrepancies:
            return self
        return Plan(self._parts, self.count, self.cost, discrepancies)

    def departing(self, more: int) -> Plan:
        """The same plan, with `more` discrepancies."""
        return self.with_discrepancies(self.discrepancies + more)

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
        return found


NO_LEXEMES: Final = Plan(None, 0, 0, 0)
