"""Which names a finished piece of a program mentions, and which it assigns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from chopchop import Join, Leaf, fold

from .facts import ANY_ELEMENT
from .syntax import Tree, ast

Found = TypeVar("Found")

FUNCTIONS = (
    ast.Function,
    ast.FunctionValue,
    ast.Arrow,
    ast.ShortArrow,
    ast.ObjectMethod,
    ast.Class,
)


@fold
def gathered(tree: Tree, pick: Callable[[Tree], Iterable[Found]]) -> frozenset[Found]:
    """What `pick` finds in each node. A list of statements reuses the answer for its start."""
    found: set[Found] = set()
    earlier: frozenset[Found] = frozenset()
    todo = [tree]
    if isinstance(tree, ast.Then):
        earlier, todo = gathered(tree.children[0], pick), [tree.children[1]]
    while todo:
        if isinstance(node := todo.pop(), ast.Then):
            found |= gathered(node, pick)
        elif node is not None:
            found.update(pick(node))
            todo += node.children if isinstance(node, Join) else ()
    return earlier if found <= earlier else earlier | found


def _word(node: Tree) -> Iterable[str]:
    if type(node) is Leaf:
        return (node.text,) if node.terminal in ("NAME", "TYPE_NAME", "WORD") else ()
    return ("this",) if type(node) is ast.This else ("super",) if type(node) is ast.Super else ()


def words_in(tree: Tree) -> frozenset[str]:
    """The names of variables, types and members, and `this` and `super`."""
    return gathered(tree, _word)


def mention(node: Tree) -> Iterable[str]:
    return (node.children[0].text,) if type(node) in (ast.Name, ast.Shorthand) else ()


def names_used(tree: Tree) -> frozenset[str]:
    """The variables that it mentions and does not declare."""
    return gathered(tree, mention) - names_bound(tree)


def _binder(node: Tree) -> Iterable[str]:
    return (node.children[0].text,) if type(node) in (ast.Bind, ast.ShortSlot) else ()


def names_bound(pattern: Tree) -> frozenset[str]:
    return gathered(pattern, _binder)


def _dotted(node: Tree) -> Iterable[str]:
    if type(node) is ast.Access and type(suffix := node.children[1]) is ast.Assertion:
        return _dotted(node.children[0])
    if type(node) is ast.Access and type(suffix) in (ast.Member, ast.ChainedMember):
        return [f"{owner}.{suffix.children[0].text}" for owner in _dotted(node.children[0])]
    return ("this",) if type(node) is ast.This else mention(node)


def references_in(tree: Tree) -> frozenset[str]:
    """Such as "a" and "a.b", for the variables that it does not declare."""
    own = names_bound(tree)
    return frozenset([text for text in gathered(tree, _dotted) if text.split(".")[0] not in own])


def _target(node: Tree) -> Tree:
    kind = type(node)
    is_step = kind is ast.Access and type(node.children[1]) is ast.Step
    return node.children[0] if is_step or kind in (ast.Assign, ast.Increment, ast.Unpack) else None


def _assigned(node: Tree) -> Iterable[str]:
    if type(node) is ast.Counter:
        return words_in(node)
    if (target := _target(node)) is None:
        return ()
    if type(node) is ast.Unpack:
        return gathered(target, mention) | names_bound(target)
    while type(target) is ast.Parenthesized or (
        type(target) is ast.Access and type(target.children[1]) is ast.Assertion
    ):
        target = target.children[0]
    return mention(target)


def names_assigned(tree: Tree) -> frozenset[str]:
    return gathered(tree, _assigned)


def _captured(node: Tree) -> Iterable[str]:
    return names_assigned(node) if type(node) in FUNCTIONS else ()


def names_assigned_in_functions(tree: Tree) -> frozenset[str]:
    return gathered(tree, _captured)


def _changed(node: Tree) -> Iterable[str]:
    if type(node) is ast.Variables and node.children[0].text == "var":
        return [name for each in node.children[1] for name in names_bound(each.children[0])]
    if type(node) is ast.Each and getattr(node.children[1], "text", "") == "var":
        return names_bound(node.children[2])
    is_deletion = type(node) is ast.Unary and node.children[0].text == "delete"
    target: Tree = node.children[1] if is_deletion else _target(node)
    if type(node) is ast.Counter:
        return words_in(node)
    while type(target) is ast.Access and type(target.children[1]) is ast.Assertion:
        target = target.children[0]
    if type(target) is ast.Access:
        key = target.children[1]
        if type(key) is ast.Member:
            return words_in(key)
        return (
            ANY_ELEMENT,
            *[owner + ANY_ELEMENT for owner in words_in(target.children[0])],
            *words_in(key),
        )
    return () if target is None else words_in(target)


def words_changed(tree: Tree) -> frozenset[str]:
    """The variables and the members that are assigned to, and `ANY_ELEMENT` if an element is."""
    return gathered(tree, _changed)
