"""Which names a finished piece of a program mentions, and which it assigns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from chopchop import Join, Leaf, fold

from .facts import ANY_ELEMENT
from .syntax import Tree, ast, elements

Found = TypeVar("Found")

FUNCTIONS = (
    ast.Function,
    ast.FunctionValue,
    ast.Arrow,
    ast.ShortArrow,
    ast.ObjectMethod,
    ast.Class,
)


_SCOPES = (ast.Block, ast.Function, ast.FunctionValue, ast.Arrow, ast.ShortArrow, ast.ObjectMethod)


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


def returned_by(body: Tree) -> Iterator[Tree]:
    """The expressions that a function with this body returns."""
    if type(body) is not ast.Block:
        yield body
        return
    todo = [body]
    while todo:
        if type(node := todo.pop()) is ast.Return:
            yield node.children[0]
        elif isinstance(node, Join) and type(node) not in FUNCTIONS:
            todo += node.children


def _constructor(node: Tree) -> tuple[type]:
    return (type(node),)


def constructors_in(tree: Tree) -> frozenset[type]:
    return gathered(tree, _constructor)


def _binder(node: Tree) -> Iterable[str]:
    return (node.children[0].text,) if type(node) in (ast.Bind, ast.ShortSlot) else ()


def plain_name(pattern: Tree) -> str:
    """The name that a finished pattern is, or "" if it takes a value apart."""
    return str(pattern.children[0].text) if type(pattern) is ast.Bind else ""


def names_bound(pattern: Tree) -> frozenset[str]:
    return gathered(pattern, _binder)


def dotted(node: Tree) -> Iterable[str]:
    if type(node) is ast.Access and type(suffix := node.children[1]) is ast.Assertion:
        return dotted(node.children[0])
    if type(node) is ast.Access and type(suffix) in (ast.Member, ast.ChainedMember):
        return [f"{owner}.{suffix.children[0].text}" for owner in dotted(node.children[0])]
    return ("this",) if type(node) is ast.This else mention(node)


def references_in(tree: Tree) -> frozenset[str]:
    """Such as "a" and "a.b", for the variables that it does not declare."""
    own = names_bound(tree)
    return frozenset([text for text in gathered(tree, dotted) if text.split(".")[0] not in own])


def _target(node: Tree) -> Tree:
    kind = type(node)
    is_step = kind is ast.Access and type(node.children[1]) is ast.Step
    return node.children[0] if is_step or kind in (ast.Assign, ast.Increment, ast.Unpack) else None


def unpacked_to(node: Tree) -> Iterable[str]:
    """The variable, or the chain of members, that one part of a pattern assigns to."""
    if type(node) is ast.ShortSlot:
        return (node.children[0].text,)
    if type(node) in (ast.Slot, ast.RestSlot, ast.KeyedSlot):
        return dotted(node.children[type(node) is ast.KeyedSlot])
    return ()


def _assigned(node: Tree) -> Iterable[str]:
    if type(node) is ast.Counter:
        return words_in(node)
    if (target := _target(node)) is None:
        return ()
    if type(node) is ast.Unpack:
        return [text for text in gathered(target, unpacked_to) if "." not in text]
    while type(target) is ast.Parenthesized or (
        type(target) is ast.Access and type(target.children[1]) is ast.Assertion
    ):
        target = target.children[0]
    return mention(target)


def _own_names(node: Tree) -> frozenset[str]:
    """The parameters of a function, or the variables that a block declares with `let`."""
    if type(node) is ast.ShortArrow:
        return words_in(node.children[1])
    if type(node) is ast.Block:
        lists = [each for each in elements(node.children[0]) if type(each) is ast.Variables]
        parts = [
            part for each in lists if each.children[0].text == "let" for part in each.children[1]
        ]
    else:
        parts = list(node.children[-2].children[1])
    return frozenset[str]().union(*[names_bound(part.children[0]) for part in parts])


@fold
def names_assigned(tree: Tree) -> frozenset[str]:
    """The variables that it assigns to, but for those of its own blocks and functions."""
    if not (everywhere := gathered(tree, _assigned)) or everywhere.isdisjoint(
        gathered(tree, _hiding)
    ):
        return everywhere
    found = frozenset(_assigned(tree)).union(
        *map(names_assigned, [c for c in tree.children if c is not None])
    )
    return found - _own_names(tree) if type(tree) in _SCOPES else found


def _hiding(node: Tree) -> Iterable[str]:
    return _own_names(node) if type(node) in _SCOPES else ()


def _given_value(node: Tree) -> Iterable[str]:
    if type(node) is ast.Assign and node.children[1].text not in ("=", "&&=", "||=", "??="):
        return ()
    return () if type(node) in (ast.Access, ast.Increment) else _assigned(node)


def names_given_value(tree: Tree) -> frozenset[str]:
    """Those that are assigned other than by `+=`, `++` and their kin."""
    return gathered(tree, _given_value)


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
