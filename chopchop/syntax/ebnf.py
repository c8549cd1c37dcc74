"""A grammar as it is written: rules with groups, options and repetition, and terminals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

LARK_UNROLLS = 50
"""Lark writes `x~n..m` out in place if `m` is less than this, and as a `_rule` otherwise."""


@dataclass(frozen=True, slots=True)
class Name:
    """A use of a rule or a terminal. It is `kept` if it becomes a child in the tree."""

    name: str
    is_terminal: bool
    kept: bool


@dataclass(frozen=True, slots=True)
class Series:
    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Options:
    options: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Maybe:
    """`[body]`, which leaves `None` for each absent child, or `body?`, which does not."""

    body: Expression
    placeholders: bool


@dataclass(frozen=True, slots=True)
class Repetition:
    body: Expression
    least: int
    most: int | None


Expression = Name | Series | Options | Maybe | Repetition


def names_in(expression: Expression) -> Iterator[Name]:
    """The rules and terminals that it uses, from left to right."""
    todo = [expression]
    while todo:
        match todo.pop():
            case Name() as name:
                yield name
            case Series(parts) | Options(parts):
                todo += reversed(parts)
            case Maybe(body) | Repetition(body):
                todo.append(body)


@dataclass(frozen=True, slots=True)
class Definition:
    """A rule as it is written. `inline_single` is the question mark of a `?rule`."""

    label: str
    """The name of its trees: the rule's, or its template's."""
    inline_single: bool
    alternatives: tuple[tuple[Expression, str | None], ...]
    """Each alternative comes with its alias, if it has one."""


@dataclass(frozen=True, slots=True)
class TerminalDefinition:
    name: str
    regex: str
    literal: str | None
    """Its text, if it was written as a string and not as a regular expression."""
    ignored: bool
    keywords: tuple[str, ...]
    """The terminals that the basic lexer finds among this one's matches."""
    embedded: bool
    """Whether the basic lexer finds it only as another terminal's keyword."""


@dataclass(frozen=True, slots=True)
class Indentation:
    """The settings of a `lark.indenter.Indenter`. All but the last name terminals."""

    line_break: str
    indent: str
    dedent: str
    opening: tuple[str, ...]
    closing: tuple[str, ...]
    tab_length: int


@dataclass(frozen=True, slots=True)
class LalrTable:
    """Lark's LALR parser, which tells the contextual lexer what may come. It starts in state 0."""

    END: ClassVar[str] = "$END"

    actions: tuple[dict[str, int | tuple[str, int]], ...]
    """For each state and symbol, the next state, or the head and length of a rule to reduce."""
    accepting: int


@dataclass(frozen=True, slots=True)
class Written:
    """All that a reader found. It needs no files any more, so it is what a `Grammar` pickles."""

    definitions: dict[str, Definition]
    terminals: tuple[TerminalDefinition, ...]
    """In the order in which the basic lexer tries them."""
    start: str
    lexer: str
    """One of Lark's three, or "any split", where a lexeme may end at any match."""
    length: int
    """The characters of the source."""
    indentation: Indentation | None = None
    table: LalrTable | None = None
