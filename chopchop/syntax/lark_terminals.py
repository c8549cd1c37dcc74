"""The terminals of a grammar that Lark has read, with the patterns and the order that it gives."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from lark import Tree
from lark.lexer import Pattern, PatternStr, TerminalDef
from lark.load_grammar import PrepareLiterals, TerminalTreeToPattern

from chopchop.automata.patterns import parse
from chopchop.errors import GrammarError
from chopchop.limits import Limits
from chopchop.syntax.allowance import Allowance
from chopchop.syntax.ebnf import TerminalDefinition
from chopchop.syntax.lexer import matches_whole

USE = "use"
"""The kind of tree that stands, in a terminal's own tree, for another terminal by its name."""
_CHARACTERS_PER_SYMBOL = 8
"""Joining the text of patterns is this much cheaper than the work on one symbol of a rule."""


def named_terminals(trees: dict[str, tuple[Any, int]], allowance: Allowance) -> list[TerminalDef]:
    """As Lark's own compiler makes them, but a terminal that others use is written out once."""
    made: dict[int, Any] = {}
    for name, (root, _) in trees.items():
        todo, opened = [root], set()
        while todo:
            tree = todo[-1]
            children = [_tree_of(tree.children[0], trees)] if tree.data == USE else tree.children
            if id(tree) in made:
                todo.pop()
            elif inner := [c for c in children if isinstance(c, Tree) and id(c) not in made]:
                if id(tree) in opened:
                    raise GrammarError(f"terminal {name} is recursive, which only a rule may be")
                opened.add(id(tree))
                todo += inner
            else:
                parts = [made.get(id(child), child) for child in children]
                made[id(tree)] = _pattern(tree.data, parts, name, allowance)
    return [TerminalDef(name, made[id(root)], priority) for name, (root, priority) in trees.items()]


def _tree_of(name: str, trees: dict[str, tuple[Any, int]]) -> Any:
    if name not in trees:
        raise GrammarError(f"terminal {name} is used but not defined")
    return trees[name][0]


def _pattern(kind: str, parts: list[Any], name: str, allowance: Allowance) -> Any:
    if kind == USE:
        return parts[0]
    if kind in ("literal", "range"):
        return getattr(PrepareLiterals(), kind)(*parts).children[0]
    if not hasattr(TerminalTreeToPattern, kind):
        raise GrammarError(f"terminal {name} uses a template, which only a rule may do")
    if len(parts) > 1 or kind == "maybe":
        length = sum(len(part.value) for part in parts if isinstance(part, Pattern))
        allowance.spend(length // _CHARACTERS_PER_SYMBOL, f"the terminal {name}")
    return getattr(TerminalTreeToPattern(), kind)(parts)


def in_lexing_order(
    terminals: list[Any], ignored: Collection[str], lexer: str, allowance: Allowance
) -> tuple[TerminalDefinition, ...]:
    for terminal in terminals:
        allowance.spend(len(terminal.pattern.value), f"the terminal {terminal.name}")
        try:
            parse(terminal.pattern.to_regexp())
        except GrammarError as error:
            raise GrammarError(f"terminal {terminal.name}: {error}") from None
        if terminal.pattern.min_width == 0:
            raise GrammarError(f"terminal {terminal.name} can match the empty text")
    ordered = sorted(
        terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name)
    )
    keywords = {} if lexer == "dynamic" else _keywords(ordered, allowance.limits)
    embedded = {
        word
        for host, words in keywords.items()
        for word in words
        if word.pattern.flags <= host.pattern.flags
    }
    return tuple(
        TerminalDefinition(
            name=str(t.name),
            regex=t.pattern.to_regexp(),
            literal=t.pattern.value if isinstance(t.pattern, PatternStr) else None,
            ignored=t.name in ignored,
            keywords=tuple(str(word.name) for word in keywords.get(t, ())),
            embedded=t in embedded,
        )
        for t in ordered
    )


def _keywords(terminals: list[Any], limits: Limits) -> dict[Any, list[Any]]:
    """For each regular expression, the strings of the same priority that it matches."""
    strings = [t for t in terminals if isinstance(t.pattern, PatternStr)]
    keywords = {}
    for host in terminals:
        if not isinstance(host.pattern, PatternStr):
            matches = matches_whole(host.pattern.to_regexp(), limits)
            rivals = [word for word in strings if word.priority == host.priority]
            keywords[host] = [word for word in rivals if matches(word.pattern.value)]
    return keywords
