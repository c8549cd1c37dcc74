"""Which names a finished piece of a program mentions, and which it assigns."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

import networkx as nx

from chopchop import Join, Leaf, fold
from chopchop.rules import Refused

from .facts import ANY_ELEMENT, AUTO, AUTO_ARRAY, Facts
from .syntax import Tree, ast
from .types import UnionType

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
def _gathered(tree: Tree, pick: Callable[[Tree], Iterable[Found]]) -> frozenset[Found]:
    """What `pick` finds in each node. A list of statements reuses the answer for its start."""
    found: set[Found] = set()
    earlier: frozenset[Found] = frozenset()
    todo = [tree]
    if isinstance(tree, ast.Then):
        earlier, todo = _gathered(tree.children[0], pick), [tree.children[1]]
    while todo:
        if isinstance(node := todo.pop(), ast.Then):
            found |= _gathered(node, pick)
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
    return _gathered(tree, _word)


def _mention(node: Tree) -> Iterable[str]:
    return (node.children[0].text,) if type(node) in (ast.Name, ast.Shorthand) else ()


def names_used(tree: Tree) -> frozenset[str]:
    """The variables that it mentions and does not declare."""
    return _gathered(tree, _mention) - names_bound(tree)


def _binder(node: Tree) -> Iterable[str]:
    return (node.children[0].text,) if type(node) in (ast.Bind, ast.ShortSlot) else ()


def names_bound(pattern: Tree) -> frozenset[str]:
    return _gathered(pattern, _binder)


def _target(node: Tree) -> Tree:
    kind = type(node)
    is_step = kind is ast.Access and type(node.children[1]) is ast.Step
    return node.children[0] if is_step or kind in (ast.Assign, ast.Increment, ast.Unpack) else None


def _assigned(node: Tree) -> Iterable[str]:
    if (target := _target(node)) is None:
        return ()
    if type(node) is ast.Unpack:
        return _gathered(target, _mention) | names_bound(target)
    while type(target) is ast.Parenthesized or (
        type(target) is ast.Access and type(target.children[1]) is ast.Assertion
    ):
        target = target.children[0]
    return _mention(target)


def names_assigned(tree: Tree) -> frozenset[str]:
    return _gathered(tree, _assigned)


def _captured(node: Tree) -> Iterable[str]:
    return names_assigned(node) if type(node) in FUNCTIONS else ()


def names_assigned_in_functions(tree: Tree) -> frozenset[str]:
    return _gathered(tree, _captured)


def _changed(node: Tree) -> Iterable[str]:
    is_deletion = type(node) is ast.Unary and node.children[0].text == "delete"
    target: Tree = node.children[1] if is_deletion else _target(node)
    while type(target) is ast.Access and type(target.children[1]) is ast.Assertion:
        target = target.children[0]
    if type(target) is ast.Access:
        key = target.children[1]
        if type(key) is ast.Member:
            return words_in(key)
        index: Tree = key.children[0] if key.children else None
        quoted = [index.children[0].text[1:-1]] if index and type(index) is ast.Constant else []
        return (ANY_ELEMENT, *quoted, *words_in(key))
    return () if target is None else words_in(target)


def words_changed(tree: Tree) -> frozenset[str]:
    """The variables and the members that are assigned to, and `ANY_ELEMENT` if an element is."""
    return _gathered(tree, _changed)


def _root(tree: Tree) -> list[str]:
    """The variable that a reference starts with."""
    while isinstance(tree, ast.Access | ast.Parenthesized | ast.Unary):
        tree = tree.children[-1 if isinstance(tree, ast.Unary) else 0]
    return list(_mention(tree))


def _dependency(node: Tree) -> Iterable[tuple[str, str, str]]:
    """`(how, a, b)`, where `tsc` may ask for the type of `b` to learn that of `a`."""
    match node:
        case ast.Variable(pattern, None, source) | ast.Each(_, _, pattern, _, source) if source:
            links = [("declares", list(names_bound(pattern)), source)]
        case ast.Assign(ast.Name(name), operator, source) if operator.text == "=":
            links = [("assigns", [name.text], source)]
        case ast.Assign(target, operator, source) if operator.text == "=":
            links = [("pushes", _root(target), source)]
        case ast.Access(ast.Access(array, ast.Member()), ast.Call(_, source)):
            links = [("pushes", _root(array), source)]
        case ast.Extend(left, ast.Operation(operator, right)) if operator.terminal == "EQUALITY":
            links = [("tests", _root(left), right), ("tests", _root(right), left)]
        case _:
            return ()
    return [(how, a, b) for how, names, tree in links for a in names for b in _needed(tree)]


def _needed(tree: Tree) -> Iterable[str]:
    """A cast gives its type without a look at its operand."""
    while type(tree) is ast.Parenthesized:
        tree = tree.children[0]
    is_cast = type(tree) is ast.Extend and type(tree.children[1]) is ast.Cast
    return () if is_cast else _gathered(tree, _mention)


def check_inference(trees: Iterable[Tree], start: Facts) -> None:
    """Refuse `const y = !x; x = y;` in a loop that `x` enters narrowed: `y` would be `any`."""
    needs = {need for tree in trees for need in _gathered(tree, _dependency)}
    inferred = {name for how, name, _ in needs if how == "declares"}
    if not inferred:
        return
    flows: set[tuple[str, object]] = set()
    for path, fact in start.known.items():
        flows.add(("tests", path[0]))
        if fact.declared is AUTO or fact.declared is AUTO_ARRAY:
            flows |= {("assigns", path[0]), ("pushes", path[0])}
        elif isinstance(fact.declared, UnionType):
            flows.add(("assigns" if len(path) == 2 else "pushes", path[0]))
    graph = nx.DiGraph((a, b) for how, a, b in needs if how == "declares" or (how, a) in flows)
    for circle in nx.strongly_connected_components(graph):
        if len(circle) > 1 and circle & inferred:
            name = min(circle & inferred)
            raise Refused(f'"{name}" needs a type, since in this loop its value depends on itself')
