"""Plain text as one leaf, for the formats that are an automaton and no more."""

from typing import Any

from chopchop.automata.texts import Texts
from chopchop.constraint.constraint import Constraint
from chopchop.constraint.grammar import Grammar
from chopchop.limits import Limits
from chopchop.space.nodes import refuse
from chopchop.space.pruner import pruner

PLAIN = Grammar(r"""
    start: TEXT -> text | -> nothing
    TEXT: /[\x00-\U0010ffff]+/
""")


def text_in(texts: Texts, why: str, limits: Limits) -> Constraint:
    """All of them share a grammar, so any two combine with `&`."""

    @pruner
    def narrowed(node: Any) -> Any:
        if node.children:
            return node.map(lambda leaf: leaf.within(texts, why=why))
        return node if texts.accepting else refuse(why)

    return Constraint(PLAIN, narrowed, limits=limits)
