"""`let` and `const`, and the names that they and parameters may take."""

from __future__ import annotations

from chopchop import Cons, done, refuse

from ...values import Value, value
from .. import bindings
from ..assignability import shape_of
from ..circularity import mentioned
from ..members import no_member
from ..names import RESERVED, Binding, UndeclaredNames
from ..rules import Pruned, Tree, rule
from ..scopes import FlowScope
from ..syntax import ast
from ..types import ANY, Type
from ..wants import TypeWant
from . import type_annotations
from .recursion import outer


@value
class Room(Value):
    """The block that a name is declared in."""

    depth: int
    used: frozenset[str] = frozenset()
    """Outer names that it has used. A declaration would hide them from the start of the block."""


def fresh(name: Tree, scope: FlowScope, room: Room) -> Pruned:
    def why(text: str) -> str:
        if text in room.used or text in (scope.owed or ()):
            return f'"{text}" was used earlier in this block, with another meaning'
        binding = scope.names.get(text)
        reserved = binding is not None and binding.type is RESERVED
        return f'"{text}" is {"reserved" if reserved else "declared already"}'

    name = name.within(UndeclaredNames(scope.names, room.depth), why=why)
    used = room.used | (scope.owed or frozenset())
    return name.excluding(used, why=why) if used else name


@rule
def pattern(node: Tree, scope: FlowScope, room: Room, type_: Type) -> Pruned:
    """New names for the parts of a value of that type."""
    match node:
        case ast.Bind(name):
            return ast.Bind(fresh(name, scope, room))
        case ast.BindElements(elements):
            return ast.BindElements(_elements(elements, scope, room, type_, 0))
    return ast.BindMembers(_members(node.children[0], scope, room, type_))


@rule
def _elements(node: Tree, scope: FlowScope, room: Room, type_: Type, position: int) -> Pruned:
    match node:
        case Cons(first, rest):
            first = pattern(first, scope, room, bindings.part_of(type_, position))
            if (finished := done(first)) is None:
                return Cons(first, rest)
            scope = bindings.hiding(finished, scope, room.depth)
            return Cons(first, _elements(rest, scope, room, type_, position + 1))
    return node


@rule
def _members(node: Tree, scope: FlowScope, room: Room, type_: Type) -> Pruned:
    match node:
        case Cons(name, rest):
            name = fresh(name, scope, room)
            if type_ is not ANY:
                fields = shape.fields if (shape := shape_of(type_)) else ()
                name = name.among(dict(fields), why=lambda text: no_member(type_, text))
            if (written := done(name)) is None:
                return Cons(name, rest)
            room = Room(room.depth, room.used | {written.text})
            return Cons(name, _members(rest, scope, room, type_))
    return node


@rule
def variables(node: Tree, scope: FlowScope, room: Room, mutable: bool) -> Pruned:
    """Each variable is declared in the scope that those before it leave."""
    match node:
        case Cons(first, rest):
            first = _variable(first, scope, room, mutable)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            scope = bindings.variable(finished, scope, room.depth, mutable)
            return Cons(first, _later_variables(rest, finished, scope, room, mutable))
    return node


@rule
def _later_variables(node: Tree, last: Tree, scope: FlowScope, room: Room, mutable: bool) -> Pruned:
    if not isinstance(node, Cons):
        return node
    room = Room(room.depth, room.used | mentioned(last, scope.names))
    return variables(node, scope, room, mutable)


@rule
def _variable(node: Tree, scope: FlowScope, room: Room, mutable: bool) -> Pruned:
    names, annotation, initial = node.children
    if initial is None and not mutable:
        return refuse("a constant needs a value")
    names = pattern(names, scope, room, ANY)
    if (written := done(names)) is None:
        return ast.Variable(names, annotation, initial)
    if isinstance(written, ast.Bind):
        annotation = type_annotations.annotation(annotation, scope.library)
    elif initial is None:
        return refuse("a pattern needs a value to take apart")
    else:
        annotation = type_annotations.loosely(annotation, scope.library)
    if initial is not None and (annotation is None or done(annotation)):
        initial = _initial(
            initial, *bindings.initializer(written, done(annotation), scope, room.depth)
        )
    return ast.Variable(names, annotation, initial)


@rule
def _initial(node: Tree, scope: FlowScope, want: TypeWant, own: Binding | None) -> Pruned:
    if isinstance(node, ast.Lambda):
        return outer.lambda_(node, scope, want, own)
    return outer.expression(node, scope, want)
