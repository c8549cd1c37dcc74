"""What stands between Lark's lexer and its parser: the indenter, and the contextual lexer's state.

The parser carries a `LexingContext` from one lexeme to the next. The lexer's own states know none
of it, so their caches serve every depth of indentation.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from chopchop.syntax.ebnf import Indentation, LalrTable
from chopchop.syntax.rules import IGNORED, Terminal

NO_TEAM = 0
IN_BRACKETS = IGNORED.first
"""A *team* is the terminals that compete for a lexeme. With this bit, line breaks are ignored."""


class _Stack:
    """The states of the LALR parser, as a linked list that is compared by value."""

    __slots__ = ("_hash", "below", "state")

    def __init__(self, state: int, below: _Stack | None) -> None:
        self.state, self.below = state, below or self
        self._hash: int = hash((state, below._hash if below else 0))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        own = self
        while isinstance(other, _Stack) and own._hash == other._hash and own.state == other.state:
            if own is other or (own.below is own and other.below is other):
                return True
            own, other = own.below, other.below
        return False


class Layout:
    """A grammar's indenter and LALR table, in terms of its terminals. It may lack either."""

    def __init__(
        self,
        indentation: Indentation | None,
        table: LalrTable | None,
        named: Mapping[str, Terminal],
    ) -> None:
        self.table = table
        self.line_break = self.indent = self.dedent = Terminal("no terminal", len(named) + 2)
        self.tab_length = 1
        self.brackets: dict[str, int] = {}
        """For each bracket, how it changes the number of those that are open."""
        if indentation:
            self.line_break, self.tab_length = named[indentation.line_break], indentation.tab_length
            self.indent, self.dedent = named[indentation.indent], named[indentation.dedent]
            self.brackets = dict.fromkeys(indentation.closing, -1)
            self.brackets |= dict.fromkeys(indentation.opening, 1)
        expected = (
            [state.keys() & named.keys() for state in table.actions] if table else [set(named)]
        )
        inserted = self.indent.first | self.dedent.first
        self.teams = [
            sum(named[name].first for name in names) & ~inserted | self.line_break.first
            for names in expected
        ]
        """For each state of the table, the terminals that the lexer tries there."""
        self.start = LexingContext(self, _Stack(0, None), (0,), 0)
        self.fragment = LexingContext(self, None, (0,), 0)
        """The context for a part of a text, of which the table can say nothing."""

    def widen_follows(self, terminals: list[Terminal], end: Terminal) -> None:
        """Lets `follow` see past the terminals that have no bytes in the text."""
        for terminal in terminals:
            if terminal.follow & self.dedent.first:
                terminal.follow |= end.first
        self.line_break.follow |= self.indent.follow | self.dedent.follow

    def width(self, line_break: bytes) -> int | None:
        """The indentation after it. Lark counts each space and tab after the last line feed."""
        _, found, line = line_break.rpartition(b"\n")
        return line.count(b" ") + line.count(b"\t") * self.tab_length if found else None

    def fed(self, stack: _Stack, names: list[str]) -> _Stack | None:
        """The LALR parser's stack after those terminals, or `None` if it refuses one."""
        assert self.table is not None
        actions = self.table.actions
        for name in names:
            reduced: set[_Stack] = set()
            while isinstance(action := actions[stack.state].get(name), tuple):
                head, size = action
                for _ in range(size):
                    stack = stack.below
                after = actions[stack.state][head]
                assert isinstance(after, int)
                stack = _Stack(after, stack)
                if name == LalrTable.END and after == self.table.accepting:
                    return stack
                if stack in reduced:  # Priorities can make `a: b` and `b: a` a loop in the table.
                    return None
                reduced.add(stack)
            if action is None:
                return None
            stack = _Stack(action, stack)
        return stack


class Insertion(NamedTuple):
    """A lexeme that the indenter gives the parser, and that has no bytes of its own in the text."""

    terminal: Terminal
    text: bytes


class LexingContext(NamedTuple):
    """All that decides how the rest of a text is lexed, beside the lexer's own state.

    After `if x:`, a line feed and four spaces, `after` gives a context whose `indents` are
    `(0, 4)`, and an `_INDENT` for the parser to take next.
    """

    layout: Layout
    stack: _Stack | None
    indents: tuple[int, ...]
    brackets: int
    """How many are open."""

    @property
    def team(self) -> int:
        if self.stack is None:
            return NO_TEAM
        return self.layout.teams[self.stack.state] | (IN_BRACKETS if self.brackets else 0)

    def after(
        self, terminal: Terminal, text: bytes
    ) -> tuple[LexingContext, list[Insertion]] | None:
        """The context after a lexeme, or `None` if it is refused. Only line breaks need `text`."""
        layout, stack, indents, brackets = self
        inserted: list[Insertion] = []
        if terminal is IGNORED:
            return self, inserted
        if terminal is layout.line_break:
            if (width := layout.width(text)) is None:
                return None
            line = text.rpartition(b"\n")[2]
            if width > indents[-1]:
                inserted, indents = [Insertion(layout.indent, line)], (*indents, width)
            elif width in indents:
                kept = indents.index(width) + 1
                inserted = [Insertion(layout.dedent, line)] * (len(indents) - kept)
                indents = indents[:kept]
            else:
                return None
        if (brackets := brackets + layout.brackets.get(terminal.name, 0)) < 0:
            return None
        if layout.table and stack:
            names = [terminal.name, *[insertion.terminal.name for insertion in inserted]]
            if (stack := layout.fed(stack, names)) is None:
                return None
        return LexingContext(layout, stack, indents, brackets), inserted

    def at_end(self) -> list[Insertion] | None:
        """What closes the open blocks if the text ends here, or `None` if it cannot end here."""
        layout, stack, indents, _ = self
        names = [*[layout.dedent.name] * (len(indents) - 1), LalrTable.END]
        if layout.table and stack and layout.fed(stack, names) is None:
            return None
        return [Insertion(layout.dedent, b"")] * (len(indents) - 1)

    def paddings(self, line_break: bytes, inserted: list[Terminal]) -> Iterator[bytes]:
        """Blanks to put after `line_break`, such that the indenter may insert those terminals."""
        layout, indents = self.layout, self.indents
        if (width := layout.width(line_break)) is None:
            return
        if layout.indent in inserted:
            yield b" " * max(indents[-1] + 1 - width, 0)
            yield b"\t" * (max(indents[-1] - width, 0) // layout.tab_length + 1)
            return
        # At the end of a text, blocks close whatever the width is. So the wider ones are tried too.
        for missing in [wanted - width for wanted in indents[-1 - len(inserted) :]]:
            if missing >= 0:
                yield b" " * missing
                yield b"\t" * (missing // layout.tab_length) + b" " * (missing % layout.tab_length)
