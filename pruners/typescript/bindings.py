"""Declarations of variables, and the patterns that take a value apart."""

from __future__ import annotations

from chopchop import fold

from ..values import value
from .annotations import spelled
from .assignability import assignable, element_of, shape_of
from .names import AUTO, AUTO_ARRAY, Binding, Names, NarrowedType
from .narrowing import assigned, learned
from .recursion import checked, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope
from .syntax import ast
from .types import (
    ANY,
    NEVER,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    Between,
    Iterates,
    Member,
    Object,
    Tuple,
    Type,
    UnionType,
    described,
    members,
    widened,
)
from .wants import ANYTHING, AccessPath, Form, Present, Typed, TypeWant


def declared(tree: Tree, binding: Binding, scope: FlowScope) -> FlowScope:
    return scope.with_names(_added(tree, binding, scope.names), binding.depth)


@fold
def _added(tree: Tree, binding: Binding, names: Names) -> Names:
    """A fold, so that equal declarations in equal scopes leave the very same names."""
    return names.add(binding)


def part_of(type_: Type, key: int | str) -> Type:
    """What a pattern finds at a position, or under a name."""
    if type_ is ANY:
        return ANY
    if isinstance(type_, Tuple) and isinstance(key, int):
        if key >= len(type_.elements):
            raise IllTyped(f"{type_} has no element {key}")
        return type_.elements[key]
    found = None
    if isinstance(key, str):
        shape = shape_of(type_)
        member = dict(shape.fields).get(key) if shape else None
        found = member.type if member else None
    elif not isinstance(type_, UnionType | Between):
        found = element_of(type_)
    if found is None:
        raise IllTyped(f"{described(type_)} cannot be taken apart like this")
    return found


@judgement
def parts(pattern: Tree, type_: Type) -> tuple[tuple[Tree, Type], ...]:
    """Each name of a pattern, with the type that it gets."""
    match pattern:
        case ast.Bind(name):
            return ((name, type_),)
        case ast.BindMembers(names):
            return tuple((name, part_of(type_, name.text)) for name in names)
    elements = enumerate(pattern.children[0])
    return tuple(part for at, element in elements for part in parts(element, part_of(type_, at)))


@judgement
def outline(pattern: Tree) -> Type:
    """The shape of a pattern, as a type."""
    match pattern:
        case ast.BindElements(elements):
            return Tuple(tuple(map(outline, elements)))
        case ast.BindMembers(names):
            return Object(tuple(sorted((name.text, Member(UNKNOWN)) for name in names)))
    return UNKNOWN


@value
class Unpacks(Present):
    """That a value can be taken apart as `type` outlines. An array will do for a tuple."""

    @property
    def goal(self) -> str:
        return f"fit for the pattern {self.type}".replace("unknown", "_")

    @property
    def context(self) -> Type | None:
        return self.type if isinstance(self.type, Tuple) else None

    def admits(self, type_: Type) -> bool:
        try:
            return Present.admits(self, type_) and _unpacks(type_, self.type)
        except IllTyped:
            return False


def _unpacks(type_: Type, shape: Type) -> bool:
    match shape:
        case Tuple(elements):
            return all(_unpacks(part_of(type_, at), part) for at, part in enumerate(elements))
        case Object(fields) if all(member.type is UNKNOWN for _, member in fields) and fields:
            return all(part_of(type_, name) for name, _ in fields)
        case Iterates(element):
            found = element_of(type_)
            return found is not None and _unpacks(found, element)
    return assignable(type_, shape)


def hiding(pattern: Tree, scope: FlowScope, depth: int, type_: Type = NEVER) -> FlowScope:
    """The scope of an initializer, in which the names being declared cannot be used."""
    for name, _ in parts(pattern, ANY):
        scope = declared(name, Binding(name.text, depth, type_, ready=False), scope)
    return scope


def bound(pattern: Tree, type_: Type, scope: FlowScope, depth: int, mutable: bool) -> FlowScope:
    for name, part in parts(pattern, type_):
        scope = declared(name, Binding(name.text, depth, part, mutable), scope)
    return scope


def initializer(
    pattern: Tree, annotation: Tree, scope: FlowScope, depth: int
) -> tuple[FlowScope, TypeWant, Binding | None]:
    """The scope of an initializer, the want on it, and the name by which it may call itself."""
    type_ = NEVER if annotation is None else spelled(annotation, scope.library)
    scope = hiding(pattern, scope, depth, type_)
    own = scope.names.get(pattern.children[0].text) if isinstance(pattern, ast.Bind) else None
    if annotation is not None:
        parts(pattern, type_)
        return scope, TypeWant("the value of this variable", type_), own
    return scope, ANYTHING if own else Unpacks("what is taken apart", outline(pattern)), own


@judgement
def variable(tree: Tree, scope: FlowScope, depth: int, mutable: bool) -> FlowScope:
    """The scope after `name: type = value`."""
    pattern, annotation, initial = tree.children
    inner, want, own = initializer(pattern, annotation, scope, depth)
    if initial is None:
        type_ = AUTO if annotation is None else want.type
        return _without_value(pattern.children[0], type_, inner, depth)
    if isinstance(initial, ast.Lambda):
        given = want.check(folds.function_value(initial, inner, want.context, own))
    else:
        given = checked(initial, inner, want)
    type_ = want.type if annotation is not None else widened(given.type) if mutable else given.type
    if own is None:
        scope = bound(pattern, type_, given.scope, depth, mutable)
        for (name, part), (_, start) in zip(
            parts(pattern, type_), _starts(pattern, given), strict=True
        ):
            scope = assigned(scope, AccessPath((name.text, depth), part), start)
        return scope
    if annotation is None and given.form & Form.EMPTY_ARRAY:
        type_ = AUTO_ARRAY
    elif annotation is None and mutable and given.form & Form.NULLISH:
        type_ = AUTO
    tests = None if mutable or annotation is not None else learned(given)
    binding = Binding(own.name, depth, type_, mutable, tests=tests)
    scope = declared(pattern, binding, given.scope)
    if not scope.reachable and type_ in (AUTO, AUTO_ARRAY):
        return scope.knowing({(own.name, depth): NarrowedType(UNASSIGNED, type_)})
    return assigned(scope, AccessPath((own.name, depth), type_), given.type, given.form)


def _starts(pattern: Tree, given: Typed) -> tuple[tuple[Tree, Type], ...]:
    """The first values of a pattern's names, where the value's own type can be taken apart."""
    try:
        return parts(pattern, given.type)
    except IllTyped:
        return parts(pattern, ANY)


def _without_value(name: Tree, type_: Type, scope: FlowScope, depth: int) -> FlowScope:
    scope = declared(name, Binding(name.text, depth, type_, mutable=True), scope)
    if type_ is not AUTO and members(type_) & {ANY, UNKNOWN, UNDEFINED}:
        return scope
    start = UNDEFINED if type_ is AUTO and scope.reachable else UNASSIGNED
    return scope.knowing({(name.text, depth): NarrowedType(start, type_)})
