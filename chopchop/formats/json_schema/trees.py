"""JSON's grammar, its constructors, and the values of its finished trees."""

import json
from decimal import Decimal
from fractions import Fraction
from typing import Any

from chopchop.analysis.fold import fold
from chopchop.constraint.grammar import Grammar
from chopchop.formats.json_schema.values import Rounded, Value, ValueKind

# A member holds the rest of its object, so that a pruner that knows the key can narrow what follows
# without waiting for the value. The closing bracket is part of the chain for the same reason.
JSON_RULES = r"""
    ?start: value
    value: "{" members -> object
         | "[" items -> array
         | STRING -> string
         | NUMBER -> number
         | CONSTANT -> constant

    members: "}" -> end | STRING ":" value more_members -> member
    more_members: "}" -> end | "," STRING ":" value more_members -> member
    items: "]" -> end | value more_items -> item
    more_items: "]" -> end | "," value more_items -> item

    HEX: /[0-9a-fA-F]/
    BASIC: /[0-9a-cA-CeEfF]/ HEX HEX HEX | /[dD][0-7]/ HEX HEX
    PAIR: /[dD][89abAB]/ HEX HEX /\\u[dD][c-fC-F]/ HEX HEX
    STRING: "\"" (/[ !#-\[\]-\U0010ffff]/ | /\\["\\\/bfnrt]/ | /\\u/ (BASIC | PAIR))* "\""
    NUMBER: /-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?/
    CONSTANT: "null" | "true" | "false"
    %ignore /[ \t\n\r]+/
    """
JSON = Grammar(JSON_RULES)
Object, Member, Array, Item, End = (
    JSON.ast.Object,
    JSON.ast.Member,
    JSON.ast.Array,
    JSON.ast.Item,
    JSON.ast.End,
)
String, Number, Constant = JSON.ast.String, JSON.ast.Number, JSON.ast.Constant

_FAR = 400
"""No double has such an exponent, and the exact value of a far larger one fills the memory."""


def text_of(leaf: Any) -> str:
    """The characters of a finished key or string."""
    text: str = json.loads(leaf.text) if "\\" in leaf.text else leaf.text[1:-1]
    return text


@fold
def value_of(tree: Any) -> Value:
    match tree:
        case String(leaf):
            return text_of(leaf)
        case Number(leaf):
            digits, _, exponent = leaf.text.lower().partition("e")
            power = int(Decimal(exponent or 0).min(_FAR).max(-_FAR))
            number = Fraction(Decimal(digits)) * Fraction(10) ** power
            return Rounded(number) if exponent or "." in digits else number
        case Constant(leaf):
            return ValueKind(leaf.text)
    parts: list[Any] = []
    (chain,) = tree.children
    while chain.children:
        *key, value, chain = chain.children
        parts.append((text_of(key[0]), value_of(value)) if key else value_of(value))
    return frozenset(parts) if isinstance(tree, Object) else tuple(parts)
