"""What can be assigned or deleted, and what assigning it does."""

from __future__ import annotations

from typing import Any, NamedTuple

from chopchop import Leaf
from chopchop.rules import Refused, require, rule, word

from . import names, operators
from .members import attribute_names, can_hold_attributes, is_growing
from .state import Inferred, Mark, ProgramState, Status, Tree, Variable
from .syntax import any_name, ast
from .types import (
    ClassObject,
    Instance,
    ModuleObject,
    ProgramClass,
    Routine,
    Value,
    described,
    inherits,
    options,
)

Typing = Any
"""The rule for expressions. It uses the rules here, so they get it as an argument."""

GLOBALS = "globals()"
"""In the place of a variable's name, the origin of what `globals()` gives."""
_UNBOUND = Variable(status=Status.UNBOUND)


class NameTarget(NamedTuple):
    name: str
    has_value: bool


class AttributeTarget(NamedTuple):
    owner: Value
    name: str
    is_new: bool


class ItemTarget(NamedTuple):
    origin: str | None


class Unpacking(NamedTuple):
    parts: tuple[Any, ...] = ()
    star: int | None = None


Assignable = NameTarget | AttributeTarget | ItemTarget | Unpacking


@rule
def target(
    node: Tree, typed: Typing, use: str | frozenset[str], state: ProgramState
) -> tuple[Assignable, ProgramState]:
    """`use` is `assign`, `chain` for a second target, or `delete`.

    For a comprehension's target, it is the set of the names that `:=` has taken there.
    """
    match node:
        case Leaf():
            require(node.terminal == "NAME", "a constant cannot be assigned or deleted")
            return _name(any_name(node), use, state)
        case ast.Access(operand, suffix):
            return _part(suffix, typed, use, typed(operand, state))
        case ast.Parenthesized(first, None):
            return target(first, typed, use, state)
        case ast.Parenthesized(first, rest) | ast.List(first, rest) | ast.Tuple(first, rest):
            return _parts(rest, typed, use, *_parts(first, typed, use, Unpacking(), state))
        case ast.EmptyTuple() | ast.EmptyList():
            return Unpacking(), state
    raise Refused("this cannot be assigned or deleted")


def _name(
    name: str, use: str | frozenset[str], state: ProgramState
) -> tuple[Assignable, ProgramState]:
    if isinstance(use, frozenset):
        require(name not in use and name != "__debug__", f"{name} cannot be a loop's variable here")
        return NameTarget(name, False), state
    is_known = name in state.names and state.names[name].status is not Status.UNBOUND
    is_outer = not state.place.in_function and any(name in each for each in state.place.outer)
    has_value = is_known or name in state.provided or (name in state.names and name in state.shared)
    require(use != "delete" or has_value or Mark.ANY_NAME in state.marks, names.undefined(name))
    return NameTarget(name, has_value or is_outer), names.reserved(name, state)


@rule
def _parts(
    node: Tree, typed: Typing, use: str | frozenset[str], before: Unpacking, state: ProgramState
) -> tuple[Any, ProgramState]:
    match node:
        case None:
            return before, state
        case ast.More(parts):
            return _parts(parts, typed, use, before, state)
        case ast.Then(earlier, last):
            return _parts(last, typed, use, *_parts(earlier, typed, use, before, state))
        case ast.Starred(inner):
            require(use != "delete", "a starred name cannot be deleted")
            require(before.star is None, "only one target may have a star")
            before, node = before._replace(star=len(before.parts)), inner
    part, state = target(node, typed, use, state)
    return before._replace(parts=(*before.parts, part)), state


@rule
def _part(
    suffix: Tree, typed: Typing, use: str | frozenset[str], operand: Inferred
) -> tuple[Assignable, ProgramState]:
    owner, state = operand.type, operand.state
    match suffix:
        case ast.Attribute(leaf):
            require(can_hold_attributes(owner), lambda: f"{described(owner)} takes no attributes")
            known = attribute_names(owner, state.world)
            if known is not None and state.debts:
                known |= {need.name for need in state.debts if need.kind == "attribute"}
            if known is None or state.place.is_guarded or _takes_new(owner, use, state):
                name = word(leaf, excluding=["__debug__"])
            else:
                why = f"{described(owner)} has no attribute "
                name = names.member_name(leaf, owner, known, lambda text: why + text)
            is_new = name not in (attribute_names(owner, state.world) or ())
            return AttributeTarget(owner, name, is_new), state
        case ast.Index(index):
            if use == "delete":
                operators.require_method(owner, state.world, "deleted from", "__delitem__")
            else:
                operators.require_method(owner, state.world, "assigned into", "__setitem__")
            return ItemTarget(operand.origin), typed(index, state).state
    raise Refused("this cannot be assigned or deleted")


def _takes_new(owner: Value, use: str | frozenset[str], state: ProgramState) -> bool:
    """Whether a new attribute may be set on it.

    If that were allowed on every object, `x = np.resa` could go on with `= 1`, and an invented
    name would never be refused while it is written.
    """
    for each in options(owner):
        instance = each.instance if type(each) is ClassObject else each
        if type(instance) is Instance and is_growing(instance, state.world):
            return True
        is_own = type(instance) is Instance and (
            type(instance.cls) is ProgramClass or inherits(instance.cls, "builtins.BaseException")
        )
        if use == "assign" and (is_own or type(each) is Routine):
            return True
    return False


def assigned(
    where: Assignable, value: Value, state: ProgramState, in_comprehension: bool = False
) -> ProgramState:
    """The state after `where = value`."""
    match where:
        case NameTarget(name) if in_comprehension:
            return state._replace(iterated=state.iterated.plus(name, Variable(value)))
        case NameTarget(name):
            # Whether a function that is only assigned will be bound to its object cannot be told.
            is_alias = type(value) is Routine and state.place.kind == "class"
            return names.bound(name, None if is_alias else value, state)
        case AttributeTarget():
            return with_attribute(where, value, state)
        case ItemTarget(origin):
            return changed(origin, state)
    element = operators.element_of(value, state.world)
    items = value.items if type(value) is Instance and where.star is None else None
    if items is None or len(items) != len(where.parts):
        items = (element,) * len(where.parts)
    for index, (part, item) in enumerate(zip(where.parts, items, strict=True)):
        if index == where.star:
            item = operators.container("builtins.list", [item], state.world)
        state = assigned(part, item, state, in_comprehension)
    return state


def with_attribute(
    where: AttributeTarget, value: Value, state: ProgramState, is_declared: bool = False
) -> ProgramState:
    owner = where.owner.instance if type(where.owner) is ClassObject else where.owner
    if type(owner) is Instance and type(owner.cls) is ProgramClass:
        if where.name == "__dict__":
            return names.with_table(owner.cls, state, is_open=True)
        kept = None if type(value) is Routine else value
        return names.with_member(owner.cls, where.name, kept, state, is_declared)
    if isinstance(owner, ModuleObject):
        return names.with_extra(
            [f"{owner.name}.{where.name}", where.name][: 1 + where.is_new], state
        )
    return names.with_extra([where.name], state) if where.is_new else state


def changed(origin: str | None, state: ProgramState) -> ProgramState:
    """The state after something was put into the container that a variable holds."""
    if origin == GLOBALS:
        return state.marked(Mark.ANY_NAME)
    if origin is None or origin not in state.names:
        return state
    return names.retyped(origin, names.without_contents(state.names[origin].type), state)


def deleted(where: Assignable, state: ProgramState) -> ProgramState:
    if type(where) is Unpacking:
        for part in where.parts:
            state = deleted(part, state)
    elif type(where) is NameTarget and state.names.get(where.name, _UNBOUND).status is Status.BOUND:
        if state.place.in_function:
            return state._replace(names=state.names.plus(where.name, _UNBOUND))
        return state._replace(names=state.names.minus(where.name))
    return state
