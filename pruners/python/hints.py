"""Texts that the search for a witness should try first. None of them refuses anything."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from chopchop import Leaf
from chopchop.rules import narrow, prefer, require, rule, word

from .state import Need, ProgramState, Tree
from .syntax import ast
from .types import ClassObject, Instance

Pruning = Callable[[Tree], Tree]


@rule
def ellipsis(node: Tree) -> None:
    """`...` has an unknown type, so it fits wherever a value is wanted."""
    require(isinstance(node, Leaf) and node.terminal == "ELLIPSIS")


def prefer_anything(node: Tree) -> None:
    prefer(node, ellipsis.given())


@rule
def named(node: Tree, name: str) -> None:
    require(isinstance(node, Leaf))
    word(node, among=[name])


@rule
def built(node: Tree, constructor: type, *children: Pruning | None) -> None:
    """A node of that constructor, whose first children survive those pruners."""
    require(isinstance(node, constructor))
    for child, pruner in zip(node.children, children, strict=False):
        if pruner is not None:
            require(child is not None)
            narrow(child, pruner)


def prefer_binding(clause: Tree, names: list[str]) -> None:
    """Asks for the clause `for a, b in ...`."""
    target, *others = [named.given(name) for name in names]
    if others:
        listed = reduce(lambda earlier, last: built.given(ast.Then, earlier, last), others)
        target = built.given(ast.Tuple, target, built.given(ast.More, listed))
    prefer(clause, built.given(ast.ForClause, None, target, ellipsis.given()))


def prefer_payment(statement: Tree, state: ProgramState) -> None:
    """Asks for a statement that pays the debts which can be paid here, as `a=b=0` does."""
    kind = state.place.kind
    if not state.debts or kind == "class":
        return
    needs = [
        need
        for need in state.debts
        if kind == "module" or (need.kind == "nonlocal" and need.name not in state.names)
    ]
    if targets := tuple([_target(need, state) for need in needs if need.kind != "function"]):
        prefer(statement, _assigning.given(ast.Assign, targets))
    elif needs:
        header = built.given(ast.Function, None, named.given(needs[0].name))
        prefer(statement, built.given(ast.Definition, header))


def _target(need: Need, state: ProgramState) -> Pruning:
    name = named.given(need.name)
    if need.kind != "attribute":
        return name
    owner = need.owner.instance if type(need.owner) is ClassObject else need.owner
    holder = owner.cls.name if type(owner) is Instance else getattr(owner, "name", "")
    operand = named.given(holder) if holder in state.names else ellipsis.given()
    return built.given(ast.Access, operand, built.given(ast.Attribute, name))


@rule
def _assigning(node: Tree, constructor: type, targets: tuple[Pruning, ...]) -> None:
    require(isinstance(node, constructor if targets else ast.Assignment))
    if targets:
        narrow(node.children[0], targets[0])
        _assigning(node.children[1], ast.Chained, targets[1:])
