"""The names of members, as they are written in an object, a type or a class."""

from __future__ import annotations

from chopchop import Leaf
from chopchop.rules import rule, word

from .annotations import literal_type
from .indexing import well_known_symbol
from .judgements import typed
from .operators import KEY
from .scopes import FlowScope
from .syntax import Tree
from .types import SYMBOL, Type
from .unions import key_name
from .unmodeled import needs_judge


@rule
def member_key(node: Tree, scope: FlowScope) -> tuple[str | Type, FlowScope]:
    """The name of a member, or the type of a computed key that names none."""
    if isinstance(node, Leaf):
        text = word(node)
        return (key_name(literal_type(text)) or "") if node.terminal in (
            "STRING",
            "NUMBER",
        ) else text, scope
    key = typed(node.children[0], scope, KEY)
    name = well_known_symbol(key) or key_name(key.type)
    if name is None and key.type is SYMBOL and key.reference and key.writes is None:
        needs_judge(scope, "a unique symbol as a name")
    return key.type if name is None else name, key.scope
