"""Which names a piece of a program mentions, and the loops in which inference runs in a circle."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

import networkx as nx

from chopchop import Join, fold

from .names import AUTO, AUTO_ARRAY, Names
from .rules import IllTyped, Tree
from .scopes import FlowScope
from .syntax import ast
from .types import UnionType, high

T = TypeVar("T")


@fold
def _gathered(tree: Tree, pick: Callable[..., Iterable[T]], *arguments: object) -> frozenset[T]:
    """What `pick` finds in each node. A list of statements reuses the answer for its start."""
    found: set[T] = set()
    earlier: frozenset[T] = frozenset()
    todo = [tree]
    if isinstance(tree, ast.Then):
        earlier, todo = _gathered(tree.children[0], pick, *arguments), [tree.children[1]]
    while todo:
        if isinstance(node := todo.pop(), ast.Then):
            found |= _gathered(node, pick, *arguments)
        elif isinstance(node, Join):
            found.update(pick(node, *arguments))
            todo += node.children
    return earlier if found <= earlier else earlier | found


def _mention(node: Tree, names: Names | None = None) -> Iterable[str]:
    if type(node) not in (ast.Name, ast.Shorthand, ast.New):
        return ()
    name = node.children[0].text
    return (name,) if names is None or names.get(name) else ()


def mentioned(tree: Tree, names: Names) -> frozenset[str]:
    """Those of `names` that `tree` mentions."""
    return _gathered(tree, _mention, names)


def _binder(node: Tree) -> Iterable[str]:
    if isinstance(node, ast.BindMembers):
        return [name.text for name in node.children[0]]
    return (node.children[0].text,) if isinstance(node, ast.Bind) else ()


def _root(tree: Tree) -> list[str]:
    """The variable that a reference starts with."""
    while isinstance(tree, ast.Access | ast.Parenthesized | ast.Unary):
        tree = tree.children[-1 if isinstance(tree, ast.Unary) else 0]
    return list(_gathered(tree, _mention))


def _dependency(node: Tree) -> Iterable[tuple[str, str, str]]:
    """`(how, a, b)`, where `tsc` may ask for the type of `b` to learn that of `a`."""
    match node:
        case ast.Variable(pattern, None, source) | ast.Each(_, pattern, _, source) if source:
            links = [("declares", list(_gathered(pattern, _binder)), source)]
        case ast.Assign(target, operator, source) if operator.text == "=":
            links = [("assigns", _root(target), source)]
        case ast.Access(ast.Access(array, ast.Member()), ast.Call(source)):
            links = [("pushes", _root(array), source)]
        case ast.Extend(left, ast.Operation(operator, right)) if operator.terminal == "EQUALITY":
            links = [("tests", _root(left), right), ("tests", _root(right), left)]
        case _:
            return ()
    return [
        (how, a, b) for how, names, tree in links for a in names for b in _gathered(tree, _mention)
    ]


def check_inference(trees: Iterable[Tree], start: FlowScope) -> None:
    """Refuse `const y = !x; x = y;` in a loop that `x` enters narrowed: `y` would be `any`."""
    needs = {need for tree in trees for need in _gathered(tree, _dependency)}
    inferred = {name for how, name, _ in needs if how == "declares"}
    if not inferred:
        return
    flows: set[tuple[str, object]] = set()
    for path, fact in start.facts.known.items():
        flows.add(("tests", path[0]))
        if fact.declared is AUTO or fact.declared is AUTO_ARRAY:
            flows |= {("assigns", path[0]), ("pushes", path[0])}
        elif isinstance(high(fact.declared), UnionType):
            flows.add(("assigns", path[0]))
    graph = nx.DiGraph((a, b) for how, a, b in needs if how == "declares" or (how, a) in flows)
    for circle in nx.strongly_connected_components(graph):
        if len(circle) > 1 and circle & inferred:
            name = min(circle & inferred)
            raise IllTyped(f'"{name}" needs a type, since in this loop its value depends on itself')
