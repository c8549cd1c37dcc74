"""The list of a grammar's constructors, each with its children and the ways it is written."""

from __future__ import annotations

import json
from dataclasses import dataclass

from chopchop.space.nodes import Cons, Join
from chopchop.space.splicing import built_by
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.tables import GrammarTables


@dataclass(frozen=True, slots=True)
class ConstructorShape:
    """One way in which a grammar builds a constructor.

    `sum "+" product -> add` has the children `("sum", "product")` and the spelling `(0, '"+"', 1)`.
    """

    constructor: type[Join]
    children: tuple[str | None, ...]
    """For each child, the rule or terminal that it comes from, or `None` if it is absent."""
    spelling: tuple[int | str, ...]
    """The text in order: a number is that child, and a string is what the tree leaves out."""

    def __str__(self) -> str:
        written = (self.children[part] if isinstance(part, int) else part for part in self.spelling)
        children = ", ".join(map(str, self.children))
        return f"{self.constructor.__name__}({children}): {' '.join(map(str, written))}".rstrip()


def shapes_in(tables: GrammarTables) -> tuple[ConstructorShape, ...]:
    """The shapes of the grammar's own constructors that some text has, sorted by name."""
    own = set(tables.constructors.values())
    shapes = {
        _shape(rule): None
        for head in tables.symbols
        if isinstance(head, Nonterminal)
        for rule in head.rules
        if rule.shape and built_by(rule.shape[0]) in own
    }
    return tuple(sorted(shapes, key=lambda shape: shape.constructor.__name__))


def _shape(rule: Rule) -> ConstructorShape:
    assert rule.shape is not None
    constructor, present = rule.shape
    kept = dict(rule.children_from[0])
    children = tuple(_name(kept[slot]) if here else None for slot, here in enumerate(present))
    spelling = tuple(
        _left_out(symbol) if slot is None else slot
        for symbol, slot in zip(rule.symbols, rule.slots, strict=True)
    )
    return ConstructorShape(built_by(constructor), children, spelling)


def _name(symbol: Symbol) -> str:
    """The symbols that the grammar's author did not name have names such as `a repetition`."""
    if " " not in symbol.name:
        return symbol.name
    kind = symbol.name.partition(" ")[2]
    if kind not in ("repetition", "list") or not isinstance(symbol, Nonterminal):
        return f"<{kind}>"
    links = (rule for rule in symbol.flat if rule.shape and rule.shape[0] is Cons)
    elements = {_element(dict(rule.children_from[0]).get(0)): None for rule in links}
    return f"<list of {' | '.join(elements)}>"


def _element(symbol: Symbol | None) -> str:
    """An element that keeps other than one child is a `Group`."""
    if not isinstance(symbol, Nonterminal) or symbol.name != "a group":
        return "None" if symbol is None else _name(symbol)
    options: dict[str, None] = {}
    for rule in symbol.rules:
        children = ", ".join(_name(child) for _, child in rule.children_from[0])
        options[f"{rule.shape[0].__name__}({children})" if rule.shape else children] = None
    return " | ".join(options)


def _left_out(symbol: Symbol) -> str:
    if isinstance(symbol, Terminal):
        literal = symbol.literal
        return symbol.name if literal is None else json.dumps(literal, ensure_ascii=False)
    parts = [part for rule in symbol.rules for part in rule.symbols]
    if not all(isinstance(part, Terminal) for part in parts):
        return _name(symbol)
    options = (" ".join(map(_left_out, rule.symbols)) for rule in symbol.rules)
    return f"({' | '.join(options)})"
