"""A pruner that admits only the trees of a pattern.

A pattern is None for an absent child, a frozenset of lexemes or a regex for a leaf,
`(Constructor, *children)` for a node, or `(Cons, *elements)` for a whole chain.
"""

from itertools import repeat
from typing import Any

from chopchop import EMPTY, Cons, Nil, Space, pruner, refuse
from chopchop.pruners.sql.syntax import ast

Pattern = tuple[Any, ...]


@pruner
def exactly(node: Any, pattern: Pattern, why: str | None = None) -> Space:
    constructor, *parts = pattern
    if constructor is Cons:
        constructor, parts = (Cons, [parts[0], (Cons, *parts[1:])]) if parts else (Nil, [])
    if type(node) is not constructor or len(node.children) != len(parts):
        return _refused(why)
    narrowed: Space = constructor(*map(_part, node.children, parts, repeat(why)))
    return narrowed


def _part(child: Any, pattern: Any, why: str | None) -> Any:
    if child is None or pattern is None:
        return None if child is pattern else _refused(why)
    if isinstance(pattern, frozenset):
        return child.among(pattern, ignore_case=True, why=why)
    if isinstance(pattern, str):
        return child.matching(pattern, why=why)
    return exactly(child, pattern, why)


def _refused(why: str | None) -> Space:
    return refuse(why) if why else EMPTY


def lone(operand: Pattern) -> Pattern:
    """An expression with no operation."""
    return (ast.Expr, operand, (Cons,))
