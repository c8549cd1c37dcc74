"""The patterns of a `match` statement."""

from __future__ import annotations

from typing import NamedTuple

from chopchop import Leaf
from chopchop.rules import require, rule, through, word

from . import names
from .expressions import typed
from .state import ProgramState, Tree
from .syntax import any_name, ast


class Captured(NamedTuple):
    """What the patterns of one case have done so far."""

    state: ProgramState
    names: frozenset[str] = frozenset()
    allowed: frozenset[str] | None = None
    """In a later alternative, the names that the first one captures."""
    is_irrefutable: bool = False
    seen: frozenset[object] = frozenset()
    """The keys, keywords and stars of the innermost list."""


@rule
def pattern(node: Tree, before: Captured) -> Captured:
    before = before._replace(is_irrefutable=False)
    match node:
        case ast.Capture(leaf):
            return _captured(leaf, before, may_be_blank=True)._replace(is_irrefutable=True)
        case ast.StarPattern(leaf):
            require("*" not in before.seen, "only one pattern of a sequence may have a star")
            return _captured(leaf, before, may_be_blank=True)._replace(seen=before.seen | {"*"})
        case ast.AsPattern(inner, leaf):
            return _captured(leaf, pattern(inner, before), may_be_blank=False)
        case ast.OrPattern(left, right):
            one = pattern(left, before)
            require(not one.is_irrefutable, "an alternative that always matches must be the last")
            other = pattern(right, before._replace(state=one.state, allowed=one.names))
            require(one.names == other.names, "the alternatives must capture the same names")
            return other._replace(allowed=before.allowed)
        case ast.Access():
            return before._replace(state=typed(node, before.state).state)
        case ast.OpenSequence(first, rest):
            inner = through(rest, pattern, pattern(first, before._replace(seen=frozenset())))
        case ast.SequencePattern():
            parts = node.children[0] if node.children else None
            inner = through(parts, pattern, before._replace(seen=frozenset()))
        case ast.MappingPattern(parts):
            inner = through(parts, _part, before._replace(seen=frozenset()))
        case ast.ClassPattern(cls, parts):
            state = typed(cls, before.state).state
            inner = through(parts, _part, before._replace(state=state, seen=frozenset()))
        case _:
            return before
    return inner._replace(seen=before.seen, is_irrefutable=False)  # type: ignore[no-any-return]


@rule
def _part(node: Tree, before: Captured) -> Captured:
    """Of a mapping's pattern, or of a class's."""
    require("**" not in before.seen, "nothing can follow the ** pattern")
    match node:
        case ast.RestPattern(leaf):
            return _captured(leaf, before, may_be_blank=False)._replace(seen=frozenset({"**"}))
        case ast.KeyPattern(key, inner):
            before = pattern(key, before)
            spelled = _spelled(key) if isinstance(key, ast.LiteralPattern) else None
            require(spelled is None or spelled not in before.seen, "this key is given twice")
            return pattern(inner, before._replace(seen=before.seen | {spelled}))
        case ast.KeywordPattern(leaf, inner):
            name = any_name(leaf)
            require(name not in {*before.seen, "__debug__"}, f"{name} is given twice")
            return pattern(inner, before._replace(seen=before.seen | {name}))
    require(not before.seen, "a keyword is needed after a keyword")
    return pattern(node, before)


def _spelled(tree: Tree) -> str:
    if isinstance(tree, Leaf):
        return tree.text.replace("'", '"')
    return "".join(_spelled(child) for child in tree.children if child is not None)


def _captured(leaf: Tree, before: Captured, may_be_blank: bool) -> Captured:
    allowed = None if before.allowed is None else {*before.allowed, "_"}
    why = "the alternatives must capture the same names"
    if (name := word(leaf, among=allowed, why=why)) == "_":
        require(may_be_blank, "_ captures nothing, so it cannot stand here")
        return before
    require(name not in before.names, f"{name} is captured twice")
    state = names.bound(name, None, names.reserved(name, before.state))
    return before._replace(state=state, names=before.names | {name})
