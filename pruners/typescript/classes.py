"""Classes. A member may use those after it, so each is checked again once the class is whole."""

from __future__ import annotations

import json
import re
from typing import Final, NamedTuple

from chopchop import union
from chopchop.rules import Refused, narrow, prefer, require, rule, word

from ..values import replace
from . import hints
from .access import STATIC
from .annotations import KEYWORD_TYPES, completed, type_arguments
from .assignability import assignable
from .calls import CLASS, signatures_of
from .circles import check_members
from .class_bodies import ClassHead, ClassSoFar, body_of, with_access
from .class_members import class_member, constructor_signature
from .field_circles import check_fields
from .interfaces import base_types, check_bases, declared_type, is_declared, own_parameters
from .judgements import Flow, expression_case, statement_case, typed
from .mentions import words_in
from .names import declare
from .object_types import check_indexes
from .scopes import NO_NOTES, VALUES, FlowScope, NameBinding, Notes
from .shapes import is_generic, is_object, shape_of, spread_out
from .spelling import shown
from .structures import HIDDEN_CONSTRUCTOR
from .substitution import instantiated
from .syntax import Tree, ast, elements
from .types import (
    ANY,
    NEVER,
    SOMETHING,
    UNMODELED,
    UNSETTLED,
    WILD,
    Array,
    Member,
    Named,
    Object,
    OwnDeclaration,
    Signature,
    Type,
    TypeDefinition,
)
from .unmodeled import left_to_judge, needs_judge
from .wants import Form, Typed, TypeWant
from .world import TypeWorld

_MAX_ROUNDS: Final = 12
_ANY_ARGUMENTS: Final = Signature((), 0, Array(UNSETTLED), NEVER)


class _ClassListing(NamedTuple):
    state: ClassSoFar
    """Its scope has no notes."""
    pending: tuple[tuple[Tree, ClassSoFar, Notes], ...] = ()
    """The members that have let something through, each with the state before it."""


@statement_case(ast.Class)
def _class(node: Tree, flow: Flow) -> Flow:
    after, members = _checked_class(node, flow)
    if members and not flow.scope.world.is_judged:
        classes = [each for each in flow.circle if type(each.tree) is ast.Class]
        members += [m for tree, before, _ in classes for m in _checked_class(tree, before)[1]]
        others = [each for each in flow.circle if type(each.tree) is not ast.Class]
        check_fields(members, others, members[0][1].scope.world)
    return after


def _checked_class(node: Tree, flow: Flow) -> tuple[Flow, list[tuple[Tree, ClassSoFar]]]:
    """The flow after the class, and each of its members with the state before it."""
    keyword, leaf, heritage, body = node.children
    is_abstract, name = word(keyword) != "class", word(leaf)
    require(name not in KEYWORD_TYPES, f'a class cannot be called "{name}"')
    if is_declared(flow, name, "interface"):
        needs_judge(flow.scope, "merging a class with an interface")
        return flow.then(left_to_judge(flow.scope, name)), []
    scope = declare(
        flow.scope, flow.outer, VALUES, NameBinding(name, "class", UNSETTLED, is_ahead=True)
    )
    if flow.announce:
        flow.announce(VALUES, scope.names[name], scope)
    start, outer = _heritage(
        heritage, (narrow(leaf), is_abstract), replace(flow, scope=scope, announce=None)
    )
    listing = _members(body, start)
    if owed := _owed_members(listing):
        raise Refused(f'the class "{name}" has no member "{owed[0][1]}"')
    state = listing.state
    _check_whole(state, False)
    trees, world = elements(narrow(body)), _closed(state)
    for _ in range(_MAX_ROUNDS):
        state, notes = (
            replace(start, scope=start.scope.in_world(world), unassigned=state.unassigned),
            NO_NOTES,
        )
        checked = []
        for tree in trees:
            checked.append((tree, state))
            state, notes = _stripped(class_member(tree, state), notes)
        if (found := _closed(state)) == world:
            _check_whole(state, True)
            if not world.is_judged:
                check_members(world, state.head.instance)
            _check_heritage(narrow(heritage), replace(start, scope=start.scope.in_world(world)))
            return flow.then(outer.in_world(world).noting(notes)), checked
        world = found
    raise Refused("the members of this class depend on one another. Give them types")


def _check_heritage(heritage: Tree, state: ClassSoFar) -> None:
    """In `class A extends Base<A>`, only the whole class can be held to the bound."""
    head, (_, extended, implemented) = state.head, heritage.children
    if head.instance.declaration.name in words_in(heritage) and not state.scope.world.is_judged:
        check_bases(head.instance, filter(None, [head.base]))
        if extended:
            _superclass(extended, state.scope)
        if implemented:
            base_types(implemented, state.scope)


@expression_case(ast.NewTarget)
def _new_target(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    if scope.site.receiver.unassigned is None:
        needs_judge(scope, "`new.target` outside a constructor")
        return Typed(UNMODELED, scope, Form.ACCESS)
    own = scope.site.classes[-1].declaration
    assert type(own) is OwnDeclaration
    return Typed(Named(OwnDeclaration(STATIC + own.name, False, own.depth)), scope, Form.ACCESS)


@rule
def _heritage(node: Tree, written: tuple[Tree, bool], flow: Flow) -> tuple[ClassSoFar, FlowScope]:
    """The state before the first member, and the scope after the class but for its members."""
    (generic, extended, implemented), (leaf, is_abstract) = node.children, written
    name = leaf.text
    old = flow.scope.types.get(name)
    is_known = old and old.is_ahead and old.symbol
    instance, outer, inner = declared_type(leaf, generic, flow, "class")
    base, base_class, inner = _superclass(extended, inner) if extended else (None, None, inner)
    interfaces, inner = base_types(implemented, inner) if implemented else ((), inner)
    own = instance.declaration
    assert type(own) is OwnDeclaration
    statics = Named(static := OwnDeclaration(STATIC + name, False, own.depth))
    world = outer.world
    head = ClassHead(instance, statics, is_abstract, outer, base, base_class, interfaces)
    bodies: tuple[Type, Type]
    if is_known:
        bodies = body_of(world, instance), body_of(world, statics)
    else:
        prototype = Member(
            Named(own, (ANY,) * len(instance.arguments)), False, True, kind="prototype"
        )
        made = (constructor_signature(head, _ANY_ARGUMENTS),)
        bodies = (
            SOMETHING,
            Object(
                (("prototype", prototype),), (), made, (), "abstract" if is_abstract else "class"
            ),
        )
    world = world.defining(
        own,
        TypeDefinition(own_parameters(instance), bodies[0], (base,) if base else (), not is_known),
    )
    world = world.defining(
        static, TypeDefinition((), bodies[1], (base_class,) if base_class else (), not is_known)
    )
    binding = NameBinding(name, "class", statics, form=Form.EXPLICIT)
    outer = declare(outer.noting(inner.notes).in_world(world), flow.outer, VALUES, binding)
    site = replace(outer.site, classes=(*outer.site.classes, instance))
    head = head._replace(
        outer=FlowScope(flow.outer.world, flow.outer.names, outer.types, flow.outer.site)
    )
    return ClassSoFar(head, FlowScope(world, outer.names, inner.types, site)), outer


@rule
def _superclass(node: Tree, scope: FlowScope) -> tuple[Type, Type, FlowScope]:
    """The type of its instances, and the class with the type arguments that it is given."""
    prefer(node.children[0], hints.expression("Object"))
    class_ = typed(node.children[0], scope, CLASS)
    world, signatures = scope.world, signatures_of(scope.world, class_.type, True)
    for name in sorted(words_in(narrow(node.children[0]))):
        is_parameter = name in scope.types and scope.types[name].kind == "parameter"
        require(world.is_judged or not is_parameter, f'what a class extends cannot use "{name}"')
    if is_generic(class_.type):
        needs_judge(scope, "extending a type parameter")
        class_ = replace(class_, type=UNMODELED)
    if class_.type in WILD:
        return class_.type, class_.type, type_arguments(node.children[1], None, class_.scope)[1]
    shape = shape_of(world, class_.type)
    access = marker.access if (marker := shape.fields.get(HIDDEN_CONSTRUCTOR)) else shape.origin
    require(access != "private", "this class cannot be extended")
    given, scope = type_arguments(
        node.children[1], signatures[0].variables if len(signatures) == 1 else None, class_.scope
    )
    fitting = []
    for signature in signatures:
        try:
            fitting.append(
                spread_out(
                    world, instantiated(signature, completed(world, signature.variables, given))
                )
            )
        except Refused:
            continue
    require(fitting, "no constructor of this class takes these type arguments")
    base = world.resolved(fitting[0].returns)
    require(
        world.is_judged or all(world.resolved(each.returns) is base for each in fitting),
        "the constructors of this class make different types",
    )
    require(is_object(base), "this class cannot be extended")
    fields = tuple(
        [(name, m) for name, m in shape.fields.items() if name != "prototype" and name[:1] != "#"]
    )
    return (
        base,
        Object(fields, (), tuple(fitting), (), "protected" if access == "protected" else "class"),
        scope,
    )


def _stripped(state: ClassSoFar, notes: Notes = NO_NOTES) -> tuple[ClassSoFar, Notes]:
    if state.scope.notes == NO_NOTES:
        return state, notes
    return replace(state, scope=state.scope.with_notes(NO_NOTES)), notes.merged(state.scope.notes)


@rule
def _members(node: Tree, start: ClassSoFar) -> _ClassListing:
    if type(node) is not ast.Then:
        return _ClassListing(start)
    before, last = node.children
    state, pending = listing = _members(before, start)
    if text := _helpful(listing):
        owed = tuple([name for _, name in _owed_members(listing)])
        prefer(
            last,
            lambda space: union(hints.class_member(text)(space), hints.loose_method(space, owed)),
        )
    after, notes = _stripped(class_member(last, state))
    if notes.is_provisional:
        pending += ((narrow(last), state, notes),)
    declared = {name for _, name, _ in after.seen - state.seen}
    checked, world = [], after.scope.world
    for tree, earlier, notes in pending:
        if any(debt.kind == "member" and debt.name in declared for debt in notes.debts):
            again, notes = _stripped(
                class_member(tree, replace(earlier, scope=earlier.scope.in_world(world)))
            )
            world = again.scope.world
        checked += [(tree, earlier, notes)] if notes.is_provisional else []
    return _ClassListing(replace(after, scope=after.scope.in_world(world)), tuple(checked))


def _owed_members(listing: _ClassListing) -> list[tuple[bool, str]]:
    head = listing.state.head
    own = (head.instance.declaration, head.statics.declaration)
    debts = [
        debt
        for _, _, notes in listing.pending
        for debt in notes.debts
        if debt.kind == "member" and debt.detail in own
    ]
    return sorted((debt.detail == own[1], debt.name) for debt in debts)


def _lacking(state: ClassSoFar) -> list[str]:
    """The members that its interfaces and its abstract base class still need."""
    head, world = state.head, state.scope.world
    fields = shape_of(world, head.instance).fields
    wanted = [
        (name, m)
        for interface in head.interfaces
        for name, m in shape_of(world, interface).fields.items()
    ]
    lacking = [name for name, member in wanted if name not in fields and not member.optional]
    return lacking + [
        name for name in fields if not head.is_abstract and head.base and fields[name].is_abstract
    ]


def _helpful(listing: _ClassListing) -> str | None:
    """A member that brings the class closer to an end."""
    state = listing.state
    if state.overloads:
        is_static, name = state.overloads[0]
        result = "" if name == "constructor" else ":any"
        return f"{_spelled(is_static, name)}(...a:any[]){result}{{}}"
    for is_static, name in [*_owed_members(listing), *[(False, name) for name in _lacking(state)]]:
        return f"{_spelled(is_static, name)}:any"
    if state.unassigned and state.assigned is None:
        return "constructor(){throw super()}" if state.head.base else "constructor(){throw 0}"
    return None


def _spelled(is_static: bool, name: str) -> str:
    is_plain = re.fullmatch(r"#[\w$]+|[A-Za-z_$][A-Za-z0-9_$]*|\[Symbol\.\w+\]", name)
    return "static " * is_static + (name if is_plain else json.dumps(name))


def _closed(state: ClassSoFar) -> TypeWorld:
    """The world in which the class has all of its members."""
    head, world = state.head, state.scope.world
    for is_static, type_ in enumerate((head.instance, head.statics)):
        body = body_of(world, type_)
        fields = [
            (
                name,
                member._replace(readonly=(is_static, name, "set") not in state.seen)
                if member.kind == "accessor"
                else member,
            )
            for name, member in body.fields
        ]
        body = replace(body, fields=tuple(fields))
        if is_static and not any(name == "constructor" for _, name, _ in state.seen):
            inherited = (
                signatures_of(world, head.base_class, True)
                if head.base_class
                else (Signature((), 0, None, NEVER),)
            )
            body = replace(
                body,
                constructs=tuple(
                    [constructor_signature(head, signature) for signature in inherited]
                ),
            )
            if type(head.base_class) is Object and head.base_class.origin == "protected":
                body = with_access(body, head, "protected")
        assert type(type_.declaration) is OwnDeclaration
        definition = world.definition(type_.declaration)
        world = world.defining(type_.declaration, definition._replace(body=body, is_open=False))
    return world


def _check_whole(state: ClassSoFar, is_closed: bool) -> None:
    head, world = state.head, state.scope.world
    if state.overloads:
        raise Refused(f'"{state.overloads[0][1]}" has no body')
    if lacking := _lacking(state):
        raise Refused(f'this class lacks "{lacking[0]}"')
    if state.unassigned and state.assigned is None:
        raise Refused(f'"{min(state.unassigned)}" has no value, and no constructor assigns it')
    for interface in head.interfaces if is_closed else ():
        require(
            assignable(world, head.instance, interface),
            f"this class does not fit {shown(interface)}",
        )
    if is_closed and (indexes := shape_of(world, head.instance).indexes):
        check_indexes(world, head.instance)
        for index in indexes if head.base else ():
            old = shape_of(world, head.base or ANY).index_by(index.key)
            fits = old is None or assignable(world, index.type, old.type)
            require(fits, "this index signature does not fit that of the base class")
