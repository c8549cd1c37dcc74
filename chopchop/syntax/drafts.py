"""Rules while a grammar is expanded: sequences of entries that know their place in both trees.

There are two trees: ChopChop's, where a repetition is one child, and Lark's, where each element is.
"""

from __future__ import annotations

from typing import NamedTuple

from chopchop.space.nodes import Join
from chopchop.syntax.rules import LarkShape, Nonterminal, Rule, Symbol


class Entry(NamedTuple):
    """A symbol of a rule, or, without one, the `None` that stands for an absent child."""

    symbol: Symbol | None
    kept: bool = True
    """Whether it is a child in ChopChop's tree."""
    is_larks_none: bool = False


Expansion = tuple[Entry, ...]


class RuleDraft(NamedTuple):
    """One alternative of a rule, with its groups and options already written out."""

    expansion: Expansion
    builds: str | type[Join] | None
    """The name of a rule or alias, a built-in constructor, or `None` to pass the one child on."""
    collapses: bool = False
    """Whether it is of a `?rule`, so that Lark builds no node around a single child."""
    passes_child_on: bool = False
    """Whether ChopChop's tree is the one child, whatever Lark builds."""

    def rule(self, head: Nonterminal, constructor: type[Join] | None) -> Rule:
        symbols: list[Symbol] = []
        slots: list[int | None] = []
        present: list[bool] = []
        nones: list[int] = []
        for symbol, kept, is_larks_none in self.expansion:
            if symbol is not None:
                symbols.append(symbol)
                slots.append(len(present) if kept else None)
            elif is_larks_none:
                nones.append(len(symbols))
            if kept:
                present.append(symbol is not None)
        shape = (constructor, tuple(present)) if constructor else None
        label = self.builds if isinstance(self.builds, str) else None
        in_lark = LarkShape(label, self.collapses, tuple(nones))
        return Rule(head, tuple(symbols), tuple(slots), shape, in_lark)


RuleDrafts = dict[Nonterminal, dict[RuleDraft, None]]
"""Each nonterminal's drafts, in order and without repeats."""


def width(expansion: Expansion) -> int:
    """The number of children in ChopChop's tree."""
    return sum(entry.kept for entry in expansion)


def is_single(expansion: Expansion) -> bool:
    return width(expansion) == 1 and all(entry.symbol for entry in expansion)
