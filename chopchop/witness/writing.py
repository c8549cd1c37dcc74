"""From a plan's lexemes to a text in which the lexer finds those very lexemes again.

The plan `let`, `a` cannot be written `leta`. Ignored text is put between lexemes that would run
together, and if that does not help, a lexeme gets another of its texts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from chopchop.syntax.contexts import NO_TEAM, LexingContext
from chopchop.syntax.lexer import LexemeBoundary, LexerState
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.witness.plans import PlannedLexeme

_MOST_SEPARATORS: Final = 2
"""Ignored lexemes between two others. A comment needs a second one, to end its line."""


_Way = tuple[bytes, LexemeBoundary, LexingContext | None]
"""The text of a lexeme with the ignored text before it, and where that leaves the lexer."""


def written_out(
    lexemes: list[PlannedLexeme],
    speller: Speller,
    context: LexingContext | None,
    begun: bytes,
    spaced: bool = False,
) -> bytes | None:
    """Searches depth first for a way to write each lexeme after the one before it.

    `begun` is what the text has of the first lexeme. With `spaced`, ignored text is put wherever it
    can stand.
    """
    writer = _Writer(lexemes, speller, context, begun, spaced)
    tried: set[object] = set()
    stack = [(b"", writer.ways(0, speller.lexer.open_boundary, context))]
    while stack:
        if (way := next(stack[-1][1], None)) is None:
            stack.pop()
        elif (key := (len(stack), way[1], way[2])) not in tried:
            text, boundary, context = way
            tried.add(key)
            if len(stack) < len(writer.lexemes):
                stack.append((text, writer.ways(len(stack), boundary, context)))
                continue
            for between, end in _separators(boundary, context, speller):
                if end.can_end:
                    return b"".join([piece for piece, _ in stack]) + text + between
    return None


class _Writer:
    """Lists the ways to write each planned lexeme, with the ignored text that goes before it."""

    def __init__(
        self,
        planned: list[PlannedLexeme],
        speller: Speller,
        context: LexingContext | None,
        begun: bytes,
        spaced: bool,
    ) -> None:
        self._speller, self._begun, self._spaced = speller, begun, spaced
        self.lexemes: list[PlannedLexeme] = []
        """Those that have bytes in the text."""
        self._inserted: list[list[Terminal]] = []
        """For each of them, the terminals that an indenter must insert after it."""
        unwritten = [context.layout.indent, context.layout.dedent] if context else []
        for lexeme in planned:
            if lexeme.terminal in unwritten and self.lexemes:
                self._inserted[-1].append(lexeme.terminal)
            else:
                self.lexemes.append(lexeme)
                self._inserted.append([])

    def ways(
        self, index: int, boundary: LexemeBoundary, context: LexingContext | None
    ) -> Iterator[_Way]:
        """The ways to write one lexeme after `boundary`."""
        lexeme, wanted = self.lexemes[index], self._inserted[index]
        for text in self._spellings(index, context):
            later = context
            if context is not None:
                if (moved := context.after(lexeme.terminal, self._whole(index, text))) is None:
                    continue
                later, inserted = moved[0], [each.terminal for each in moved[1]]
                # After the last lexeme, the end of the text closes the blocks that are left.
                if inserted != (
                    wanted if index + 1 < len(self.lexemes) else wanted[: len(inserted)]
                ):
                    continue
            if lexeme.lexer_state is not None:
                for after in _boundaries([lexeme.lexer_state], text, lexeme.terminal):
                    yield text, after, later
                continue
            separators = _separators(boundary, context, self._speller)
            is_line_edge = context is not None and context.layout.line_break in (
                lexeme.terminal,
                self.lexemes[index - 1].terminal,
            )
            if (
                index
                and not is_line_edge
                and (self._spaced or (context and self._joins_words(index, text)))
            ):
                separators = iter(sorted(separators, key=lambda each: each[0] != b" "))
            for between, start in separators:
                for after in _boundaries(start.starts(text[0]), text[1:], lexeme.terminal):
                    yield between + text, after, later

    def _joins_words(self, index: int, text: bytes) -> bool:
        """A contextual lexer may read `casex` as `case x`, but the language itself would not."""
        last = self._whole(index - 1, self.lexemes[index - 1].text)[-1:]
        return (last + text[:1]).replace(b"_", b"a").isalnum() and len(last) > 0

    def _whole(self, index: int, text: bytes) -> bytes:
        return text if index else self._begun + text

    def _spellings(self, index: int, context: LexingContext | None) -> Iterator[bytes]:
        """A line break gets the indentation that the plan calls for."""
        lexeme = self.lexemes[index]
        if context is None or lexeme.terminal is not context.layout.line_break:
            yield lexeme.text
            yield from self._speller.several(lexeme.lexer_state, lexeme.terminal, lexeme.state)
            return
        others = self._speller.several(lexeme.lexer_state, lexeme.terminal, lexeme.state)
        for text in dict.fromkeys([b"\n"] * self._spaced + [lexeme.text, b"\n", *others]):
            for padding in context.paddings(self._whole(index, text), self._inserted[index]):
                yield text + padding


def _separators(
    boundary: LexemeBoundary, context: LexingContext | None, speller: Speller
) -> Iterator[tuple[bytes, LexemeBoundary]]:
    """Ignored texts that can come after `boundary`, from none at all to the longest."""
    team = NO_TEAM if context is None else context.team
    found = [(b"", boundary.within(team))]
    yield found[0]
    for _ in range(_MOST_SEPARATORS):
        shorter, found = found, []
        for before, start in shorter:
            for text in speller.separators:
                for after in _boundaries(start.starts(text[0]), text[1:], IGNORED):
                    found.append((before + text, after.within(team)))
                    yield found[-1]


def _boundaries(
    starts: Sequence[LexerState], text: bytes, terminal: Terminal
) -> list[LexemeBoundary]:
    """The boundaries after `text`, where that finishes a lexeme of `terminal`."""
    found = []
    for start in starts:
        if (end := start.run(text)) is not None:
            found += [boundary for ended, boundary in end.endings if ended is terminal]
    return found
