"""The statements that have no block."""

from __future__ import annotations

from chopchop.rules import Refused, require, rule, through, word

from . import forms, hints, imports, names, operators, parameters, targets
from .expressions import typed
from .state import Mark, Need, ProgramState, Status, Tree, Variable
from .syntax import any_name, ast
from .targets import Assignable, AttributeTarget, NameTarget, Unpacking
from .types import SpecialForm, Value


def simple(node: Tree, state: ProgramState) -> ProgramState:
    place = state.place
    match node:
        case ast.Evaluate(value):
            return typed(value, state).state
        case ast.Assign(left, rest):
            where, after = targets.target(left, typed, "assign", state)
            return _assignment(rest, left, where, state, after)[1]
        case ast.Return(value):
            require(place.in_function, "`return` is outside a function")
            require(not place.in_group_handler, "`return` cannot stand under `except*`")
            return state if value is None else _returning(value, state)
        case ast.Jump():
            require(place.may_jump, "there is no loop to leave or to go on with")
        case ast.Raise() | ast.Assert():
            for value in node.children:
                state = state if value is None else typed(value, state).state
            if isinstance(node, ast.Assert) and Mark.ASKED_PLATFORM in state.marks:
                return state.at(is_guarded=True)
        case ast.Delete(listed):
            return targets.deleted(*targets.target(listed, typed, "delete", state))
        case ast.Global(listed):
            state = through(listed, _declared.given(Status.GLOBAL), state)
        case ast.Nonlocal(listed):
            require(len(place.outer) > 2, "`nonlocal` needs an enclosing function")
            state = through(listed, _declared.given(Status.NONLOCAL), state)
        case ast.Import(listed):
            state = through(listed, imports.imported_module, state)
        case ast.ImportFrom(origin, members):
            return imports.import_from(origin, members, state)
    return state


def _returning(node: Tree, state: ProgramState) -> ProgramState:
    place, why = state.place, "an async generator cannot return a value"
    if place.kind == "async":
        require(Mark.YIELDED not in state.marks, why)
        state = state.marked(Mark.RETURNED_VALUE)
    if place.result is not None:
        hints.prefer_anything(node)
    value, state, *_ = typed(node, state)
    if Mark.YIELDED not in state.marks:
        names.require_fit(value, place.result, state, "the function is declared to return")
    return state


@rule
def _declared(leaf: Tree, status: Status, state: ProgramState) -> ProgramState:
    """One name of a `global` or a `nonlocal` statement."""
    name, place = any_name(leaf), state.place
    if name in state.names and state.names[name].status is status:
        return state
    is_used = name in state.names or name in state.free
    if place.kind == "module":
        is_used |= name in place.outer[-1] or Need("loop", name) in state.debts
    require(not is_used, f"{name} is used here before it is declared {status.name.lower()}")
    require(name != place.setting.required, f"{name} must be defined by `def`, and stay so")
    if place.kind == "module":
        return state
    if status is Status.NONLOCAL:
        found = next((scope[name] for scope in place.outer[:-2] if name in scope), None)
        require(not found or found.status is not Status.GLOBAL, f"{name} is global, not nonlocal")
        state = state if found else state.owing(Need("nonlocal", name))
    return state._replace(names=state.names.plus(name, Variable(status=status)))


@rule
def _assignment(
    node: Tree, left: Tree, where: Assignable, before: ProgramState, state: ProgramState
) -> tuple[Value, ProgramState]:
    """What follows a target, whose tree is `left`, and which was begun in `before`."""
    match node:
        case ast.Assignment(right):
            variable = state.names.get(where.name) if type(where) is NameTarget else None
            if type(where) is Unpacking or (variable and variable.is_declared):
                hints.prefer_anything(right)
            value, state, *_ = typed(right, state)
        case ast.Chained(second, rest):
            other, after = targets.target(second, typed, "chain", state)
            value, state = _assignment(rest, second, other, state, after)
        case ast.Augmentation(leaf, right):
            require(type(where) is not Unpacking, "only a single target can be augmented")
            if type(where) is NameTarget and not (where.has_value or Mark.ANY_NAME in state.marks):
                raise Refused(f"{where.name} has no value here yet")
            old, sign = typed(left, before), word(leaf)
            hints.prefer_anything(right)
            value, state, *_ = typed(right, old.state)
            value = operators.binary(sign, old.type, value, state.world)
        case _:
            return None, _declaration(node, where, state)
    return value, targets.assigned(where, value, state)


def _declaration(node: Tree, where: Assignable, state: ProgramState) -> ProgramState:
    (stated, right), place = node.children, state.place
    require(type(where) is not Unpacking, "only a single target can be annotated")
    if type(where) is NameTarget and where.name in state.names:
        is_own = state.names[where.name].status in (Status.BOUND, Status.UNBOUND)
        require(is_own, f"{where.name} belongs to another scope, and cannot be annotated here")
    form, state, *_ = parameters.annotation(stated, typed, state, is_run=not place.in_function)
    values = []
    if right is not None:
        hints.prefer_anything(right)
        value, state, *_ = typed(right, state)
        values = [value]
        if form in (SpecialForm("Final"), SpecialForm("TypeAlias")):
            return targets.assigned(where, value, state)
    # Programs often declare `x: int = None`, and assign a number later.
    type_ = operators.as_declared(forms.declared(form, values))
    for value in values:
        names.require_fit(value, type_, state, "the target is declared as")
    if type(where) is AttributeTarget and values:
        return targets.with_attribute(where, type_, state, is_declared=True)
    if type(where) is not NameTarget:
        return state
    if place.kind == "class" and place.cls:
        state = names.with_member(place.cls, where.name, type_, state, is_declared=True)
        if field := forms.field_of(where.name, form, values):
            fields = (*place.cls.table(state.world).fields, field)
            state = names.with_table(place.cls, state, fields=fields)
    if values or (where.name in state.names and where.has_value):
        return names.bound(where.name, type_, state, is_declared=True)
    variable = Variable(type_, Status.UNBOUND, is_declared=True)
    return state._replace(names=state.names.plus(where.name, variable))
