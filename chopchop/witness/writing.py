"""From a plan's lexemes to a text in which the lexer finds those very lexemes again.

The plan `let`, `a` cannot be written `leta`. Ignored text is put between lexemes that would run
together, and if that does not help, a lexeme gets another of its texts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from chopchop.syntax.lexer import LexemeBoundary, LexerState
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.witness.plans import PlannedLexeme

_MOST_SEPARATORS: Final = 2
"""Ignored lexemes between two others. A comment needs a second one, to end its line."""


def written_out(lexemes: list[PlannedLexeme], speller: Speller) -> bytes | None:
    """Searches depth first for a way to write each lexeme after the one before it."""
    tried: set[tuple[int, LexemeBoundary]] = set()
    stack = [(b"", _ways(lexemes[0], speller.lexer.open_gap, speller))]
    while stack:
        if (way := next(stack[-1][1], None)) is None:
            stack.pop()
        elif (len(stack), way[1]) not in tried:
            text, boundary = way
            tried.add((len(stack), boundary))
            if len(stack) < len(lexemes):
                stack.append((text, _ways(lexemes[len(stack)], boundary, speller)))
                continue
            for between, end in _separators(boundary, speller):
                if end.can_end:
                    return b"".join([piece for piece, _ in stack]) + text + between
    return None


def _ways(
    lexeme: PlannedLexeme, boundary: LexemeBoundary, speller: Speller
) -> Iterator[tuple[bytes, LexemeBoundary]]:
    """Texts for a lexeme that can come after `boundary`, each with the boundary that it leaves."""
    for text in _spellings(lexeme, speller):
        if lexeme.lexer_state is not None:
            for after in _boundaries([lexeme.lexer_state], text, lexeme.terminal):
                yield text, after
            continue
        for between, start in _separators(boundary, speller):
            for after in _boundaries(start.starts(text[0]), text[1:], lexeme.terminal):
                yield between + text, after


def _spellings(lexeme: PlannedLexeme, speller: Speller) -> Iterator[bytes]:
    yield lexeme.text
    yield from speller.several(lexeme.lexer_state, lexeme.terminal, lexeme.state)


def _separators(
    boundary: LexemeBoundary, speller: Speller
) -> Iterator[tuple[bytes, LexemeBoundary]]:
    """Ignored texts that can come after `boundary`, from none at all to the longest."""
    yield b"", boundary
    found = [(b"", boundary)]
    for _ in range(_MOST_SEPARATORS):
        shorter, found = found, []
        for before, start in shorter:
            for text in speller.separators:
                for after in _boundaries(start.starts(text[0]), text[1:], IGNORED):
                    found.append((before + text, after))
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
