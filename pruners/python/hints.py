"""Texts that the search for a witness should try first. None of them refuses anything."""

from __future__ import annotations

from chopchop import Leaf
from chopchop.rules import narrow, prefer, require, rule, word

from .state import Need, ProgramState, Tree
from .syntax import ast
from .types import ClassObject, Instance, Routine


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
def built(node: Tree, constructor: type, *children: object) -> None:
    """A node of that constructor, whose first children survive those pruners."""
    require(isinstance(node, constructor))
    for child, pruner in zip(node.children, children, strict=False):
        if pruner is not None:
            narrow(child, pruner)  # type: ignore[arg-type]


def prefer_payment(statement: Tree, state: ProgramState) -> None:
    """Asks for a statement that pays the oldest debt that can be paid here."""
    kind = state.place.kind
    for need in state.debts:
        is_due = need.kind == "nonlocal" and kind != "class" and need.name not in state.names
        if is_due or kind == "module":
            return prefer(statement, _payment(need, state))  # type: ignore[arg-type]
    return None


def _payment(need: Need, state: ProgramState) -> object:
    target = named.given(need.name)
    if need.kind == "function":
        return built.given(ast.Definition, built.given(ast.Function, None, target))
    if need.kind == "attribute":
        owner = need.owner.instance if type(need.owner) is ClassObject else need.owner
        name = owner.cls.name if type(owner) is Instance else ""
        name = owner.name if type(owner) is Routine else name
        holder = named.given(name) if name in state.names else ellipsis.given()
        target = built.given(ast.Access, holder, built.given(ast.Attribute, target))
    return built.given(ast.Assign, target, built.given(ast.Assignment))
