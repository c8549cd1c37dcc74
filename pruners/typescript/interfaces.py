"""Interfaces and aliases, and how any type is declared."""

from __future__ import annotations

from collections.abc import Iterable

from chopchop.rules import narrow, require, rule, through, word

from ..values import replace
from .access import STATIC
from .annotations import annotated, annotation_of
from .assignability import assignable
from .circles import ALIAS, check_alias, check_members, check_not_circular
from .field_circles import check_queried_fields
from .generics import type_parameters
from .judgements import Flow, grown, statement_case, unsupported
from .names import declare
from .object_types import FieldsSoFar, check_indexes, next_field
from .scopes import TYPES, VALUES, FlowScope, NameBinding, Receiver
from .shapes import is_generic, is_object, shape_of
from .spelling import shown
from .substitution import occurs
from .symbols import Symbol
from .syntax import Tree, ast
from .types import (
    ANY,
    SOMETHING,
    THIS,
    UNKNOWN,
    UNSETTLED,
    WILD,
    Declaration,
    Evolving,
    Named,
    Object,
    Operator,
    OwnDeclaration,
    Type,
    TypeDefinition,
    TypeParameter,
)
from .unions import text_type
from .unmodeled import left_to_judge, needs_judge
from .world import TypeWorld


def declared_type(
    leaf: Tree, generic: Tree, flow: Flow, kind: str
) -> tuple[Named, FlowScope, FlowScope]:
    """The type with its own parameters, the scope that declares it, and the scope inside it."""
    name, outer = word(leaf), flow.scope
    is_known = name in outer.types and outer.types[name].is_ahead and outer.types[name].symbol
    outer = declare(outer, flow.outer, TYPES, NameBinding(name, kind, is_ahead=True))
    declaration = OwnDeclaration(name, kind == "type", outer.types[name].generation)
    binding = NameBinding(name, kind, symbol=Symbol(None, declaration))
    if not is_known:
        held = [fact.type for fact in outer.facts.known.values()]
        held += [variable.type for variable in outer.notes.variables]
        if any(_mentions(type_, declaration) for type_ in held):
            unsupported(
                f'declaring "{name}" again, while a variable holds that of an earlier block,'
            )
    # Its parameters may mention it only once their number is known, so there it is declared later.
    early = (
        declare(outer, flow.outer, TYPES, binding)
        if is_known
        else replace(outer, types=flow.scope.types)
    )
    parameters, inner = type_parameters(generic, early)
    require(
        kind == "class" or not any(p.is_const for p in parameters),
        "only a function or a class has a `const` type parameter",
    )
    outer = declare(outer.noting(inner.notes), flow.outer, TYPES, binding)
    if not is_known:
        outer = outer.in_world(
            outer.world.defining(declaration, TypeDefinition(parameters, UNSETTLED))
        )
    inside = outer
    for parameter in parameters:
        inside = inside.binding(TYPES, inner.types[parameter.name])
    return Named(declaration, parameters), outer, inside


def _mentions(type_: Type, declaration: Declaration | OwnDeclaration) -> bool:
    if type(type_) is Evolving:
        return _mentions(type_.element, declaration)
    if (
        type(type_) is Named
        and type(own := type_.declaration) is OwnDeclaration
        and own._replace(name=own.name.removeprefix(STATIC)) == declaration
    ):
        return True
    return any(_mentions(part, declaration) for part in type_.parts())


def is_declared(flow: Flow, name: str, *kinds: str) -> bool:
    """Whether an earlier statement of this block declares a type of that name, and of a kind."""
    old = flow.scope.types.get(name)
    return bool(
        old and old.kind in kinds and not old.is_ahead and old != flow.outer.types.get(name)
    )


def own_parameters(type_: Named) -> tuple[TypeParameter, ...]:
    return tuple([argument for argument in type_.arguments if type(argument) is TypeParameter])


def _defined(
    type_: Named, body: Type, bases: tuple[Type, ...], outer: FlowScope, inner: FlowScope
) -> FlowScope:
    assert type(type_.declaration) is OwnDeclaration
    definition = TypeDefinition(own_parameters(type_), body, bases)
    world = outer.world.defining(type_.declaration, definition)
    for _, member in body.fields if type(body) is Object else ():
        if type(member.type) is Operator:
            world.resolved(member.type)  # This refuses a member whose type is its own type.
    check_members(world, type_)
    return outer.noting(inner.notes).in_world(world)


@statement_case(ast.Alias)
def _alias(node: Tree, flow: Flow) -> Flow:
    leaf, generic, written = node.children
    type_, outer, inner = declared_type(leaf, generic, flow, "type")
    body, inner = annotation_of(
        written, inner.at(receiver=Receiver(), name=ALIAS + type_.declaration.name)
    )
    scope = _defined(type_, body, (), outer, inner)
    check_alias(scope.world, type_, body)
    if _mentions(body, type_.declaration):  # Only now can it be held to bounds and keys.
        annotated(narrow(written), inner.in_world(scope.world))
    scope.world.resolved(type_)  # This refuses an alias that is defined by itself.
    if body in (ANY, UNKNOWN) and not scope.world.is_judged:
        # `A | any` is `any`, and yet `type A = A | any` is a circle.
        for part in _alternatives(narrow(written)):
            if (member := annotated(part, inner)[0]).is_deferred:
                check_not_circular(member, inner)
    return flow.then(scope)


def _alternatives(tree: Tree) -> list[Tree]:
    if type(tree) in (ast.UnionType, ast.ParenthesizedType):
        return [part for child in tree.children for part in _alternatives(child)]
    return [tree]


@statement_case(ast.Interface)
def _interface(node: Tree, flow: Flow) -> Flow:
    leaf, generic, extended, fields = node.children
    if is_declared(flow, name := word(leaf), "interface", "class", "namespace"):
        needs_judge(flow.scope, "merging an interface with another declaration")
        return flow.then(
            left_to_judge(flow.scope, name, (TYPES, VALUES)[: 1 + is_declared(flow, name, "class")])
        )
    type_, outer, inner = declared_type(leaf, generic, flow, "interface")
    bases, inner = base_types(extended, inner) if extended else ((), inner)
    require(
        not any(_inherits(inner.world, base, type_) for base in bases),
        "an interface cannot extend itself",
    )
    inner = inner.at(receiver=Receiver(replace(THIS, bound=type_)))
    body, inner, _ = grown(fields, next_field, FieldsSoFar(SOMETHING, inner, bases))
    scope = _defined(type_, body, bases, outer, inner)
    world = scope.world
    if any(_mentions(part, type_.declaration) for part in (body, *bases)):
        # Only now can it be held to bounds and keys.
        check_bases(type_, bases)
        check_bases(type_, [index.type for index in body.indexes])
        for name, member in body.fields:
            is_circle = occurs(Operator("index", (type_, text_type(name))), member.type)
            require(not is_circle, f'the type of "{name}" is defined by itself')
        if extended:
            base_types(narrow(extended), inner.in_world(world))
        grown(narrow(fields), next_field, FieldsSoFar(SOMETHING, inner.in_world(world), bases))
    for base in bases:
        require(
            assignable(world, type_, base), f'"{type_.declaration.name}" does not fit {shown(base)}'
        )
        inherited = shape_of(world, base).fields
        for name, member in shape_of(world, type_).fields.items() if len(bases) > 1 else ():
            is_same = (
                name in dict(body.fields) or name not in inherited or inherited[name] == member
            )
            require(is_same, f'the types that it extends disagree about "{name}"')
    if bases:
        check_indexes(world, type_)
    if flow.circle:
        others = [each for each in flow.circle if type(each.tree) is not ast.Class]
        check_queried_fields(fields, type_, others, world)
    return flow.then(scope)


def check_bases(type_: Named, parts: Iterable[Type]) -> None:
    """Refuses `extends Base<keyof Self>`, which needs the members that it is to give."""
    for part in parts:
        is_circle = type(part) is Operator and _mentions(part, type_.declaration)
        require(not is_circle, f'"{type_.declaration.name}" is defined by itself')
        check_bases(type_, part.parts())


def _inherits(world: TypeWorld, type_: Type, ancestor: Named) -> bool:
    if type(type_) is not Named or type(type_.declaration) is not OwnDeclaration:
        return False
    bases = world.definition(type_.declaration).bases
    return type_.declaration == ancestor.declaration or any(
        _inherits(world, base, ancestor) for base in bases
    )


@rule
def base_types(node: Tree, scope: FlowScope) -> tuple[tuple[Type, ...], FlowScope]:
    """What follows `extends` in an interface, or `implements` in a class."""
    found: tuple[tuple[Type, ...], FlowScope] = through(node.children[0], _base_type, ((), scope))
    return found


@rule
def _base_type(
    node: Tree, state: tuple[tuple[Type, ...], FlowScope]
) -> tuple[tuple[Type, ...], FlowScope]:
    written, scope = annotated(node, state[1])
    is_itself = type(written) is Named and not written.is_deferred
    for argument in () if is_itself or scope.world.is_judged else written.parts():
        is_open = (
            type(argument) is Named
            and scope.world.definition(argument.declaration).body is UNSETTLED
        )
        require(not is_open, "extending a type that is computed from this one is not supported")
    base = written if is_itself else scope.world.resolved(written)
    require(
        base in WILD or (is_object(base) and not is_generic(base)),
        lambda: f"{shown(base)} is no object type",
    )
    return (*state[0], base), scope
