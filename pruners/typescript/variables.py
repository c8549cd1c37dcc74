"""Declarations of variables, and of enums."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from chopchop.rules import Refused, narrow, prefer, require, rule, through, word

from ..values import replace
from . import hints
from .annotations import annotation_of, literal_type
from .assignability import assignable
from .facts import AUTO, AUTO_ARRAY, NarrowedType
from .judgements import Flow, checked, grown, statement_case, typed, unsupported
from .mentions import names_bound
from .names import declare
from .narrowing import assigned
from .patterns import Binder, bound, implied, names_ahead
from .scopes import TYPES, VALUES, FlowScope, NameBinding
from .symbols import Symbol
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_UNSETTLED,
    NUMBER,
    STRING,
    UNASSIGNED,
    UNDEFINED,
    UNSETTLED,
    VOID,
    Enumeration,
    Index,
    Member,
    Object,
    OwnDeclaration,
    Type,
    TypeDefinition,
    either,
)
from .unions import enum_member, is_numeric, only
from .wants import AccessPath, Form, Initial, Typed, TypeWant, guided

_VALUE = "the value of this variable"


@statement_case(ast.Variables)
def _variables(node: Tree, flow: Flow) -> Flow:
    result: Flow = through(node.children[1], _variable.given(word(node.children[0])), flow)
    return result


@rule
def _variable(node: Tree, kind: str, flow: Flow) -> Flow:
    scope, binder = flow.scope, Binder(kind, flow.outer)
    if type(node) is ast.PromisedVariable:
        require(
            kind != "const" and not scope.site.is_ambient,
            "`!` is only for a variable that is assigned later",
        )
        scope = names_ahead(node.children[0], scope, binder)
        name = narrow(node.children[0]).children[0].text
        if flow.announce:
            flow.announce(VALUES, scope.names[name], scope)
        type_, scope = annotation_of(node.children[1], scope)
        return flow.then(
            declare(scope, flow.outer, VALUES, NameBinding(name, kind, type_, form=Form.EXPLICIT))
        )
    written, annotation, initializer = node.children
    require(initializer or kind != "const" or scope.site.is_ambient, "a constant needs a value")
    scope = names_ahead(written, scope, binder)
    pattern = narrow(written)
    name = pattern.children[0].text if type(pattern) is ast.Bind else ""
    require(name or initializer, "a pattern needs a value")
    for each in sorted(names_bound(pattern)) if flow.announce else ():
        if flow.announce and each in scope.names:
            flow.announce(VALUES, scope.names[each], scope)
    if flow.announce and flow.announce.is_owed(name):
        prefer(initializer, hints.loose_value)
    if annotation is None:
        return flow.then(_inferred(pattern, name, initializer, scope, binder))
    type_, scope = annotation_of(annotation, scope)
    declared, binder = scope.world.resolved(type_), binder._replace(is_annotated=True)
    if initializer is None:
        return flow.then(_unassigned(name, type_, scope, binder))
    if name and scope.names[name].is_ahead:
        scope = scope.binding(VALUES, replace(scope.names[name], type=type_))
    given = checked(initializer, scope, TypeWant(_VALUE, declared))
    scope = bound(pattern, Typed(declared, given.scope), binder)
    if name:
        scope = assigned(
            scope, AccessPath(scope.names[name].path, declared), given.type, given.form
        )
    return flow.then(scope)


def _unassigned(name: str, type_: Type, scope: FlowScope, binder: Binder) -> FlowScope:
    declared = scope.world.resolved(type_)
    kept = declared if declared is VOID else only(declared, lambda member: member is not VOID)
    must_be_assigned = not (scope.site.is_ambient or assignable(scope.world, UNDEFINED, kept))
    is_watched = (
        must_be_assigned and binder.kind == "let" and (scope.site.level > 0 or scope.site.is_module)
    )
    is_new = scope.names[name].is_ahead
    binding = NameBinding(
        name, binder.kind, type_, form=Form.EXPLICIT, starts_unassigned=is_watched
    )
    scope = declare(scope, binder.outer, VALUES, binding)
    if not (must_be_assigned and is_new):
        return scope
    return scope.narrowed(
        scope.names[name].path, NarrowedType(either(declared, UNASSIGNED), declared)
    )


def _inferred(
    pattern: Tree, name: str, initializer: Tree, scope: FlowScope, binder: Binder
) -> FlowScope:
    given = Typed(UNDEFINED, scope, Form.NULLISH)
    if initializer is not None:
        want = Initial(_VALUE, name=name) if name else guided(implied(pattern))
        given = typed(initializer, scope.unguessed(), want)
        if given.scope.notes.is_guessed and not given.type.traits & HAS_UNSETTLED:
            given = Typed(UNSETTLED, given.scope)
    is_empty = given.form & Form.EMPTY_ARRAY
    if not name or not (
        is_empty
        or (
            given.form & Form.NULLISH
            and given.form & Form.PURE | (initializer is None)
            and binder.kind != "const"
        )
    ):
        return bound(pattern, given, binder)
    if not scope.world.has_option("noImplicitAny"):
        return bound(pattern, Typed(ANY, given.scope), binder)
    declared = AUTO_ARRAY if is_empty else AUTO
    scope = declare(given.scope, binder.outer, VALUES, NameBinding(name, binder.kind, declared))
    return assigned(scope, AccessPath(scope.names[name].path, declared), given.type, given.form)


_CONSTANT_OPERATORS: Final[dict[str, Callable[[int, int], int]]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"|": operator.or_, "&": operator.and_, "^": operator.xor},
    **{"<<": lambda one, other: one << (other & 31), ">>": lambda one, other: one >> (other & 31)},
}
_EnumMembers = tuple[tuple[str, float | str], ...]


@statement_case(ast.Enum)
def _enum(node: Tree, flow: Flow) -> Flow:
    is_constant, name = word(node.children[0]) != "enum", word(node.children[1])
    scope = declare(
        flow.scope, flow.outer, VALUES, NameBinding(name, "enum", UNSETTLED, is_ahead=True)
    )
    scope = declare(scope, flow.outer, TYPES, NameBinding(name, "enum", is_ahead=True))
    if flow.announce:
        flow.announce(VALUES, scope.names[name], scope)
    enum = Enumeration(name, grown(node.children[2], _enum_member, ()))
    declaration = OwnDeclaration(name, True, scope.types[name].generation)
    types = tuple([(key, enum_member(enum, value)) for key, value in enum.members])
    fields = tuple(
        [(key, Member(enum_member(enum, value, True), False, True)) for key, value in enum.members]
    )
    has_numbers = not is_constant and (not types or any(t.base == "number" for _, t in types))
    object_ = Object(fields, (), (), (Index(NUMBER, STRING, True),) * has_numbers, "enum")
    whole = either(*[type_ for _, type_ in types]) if types else NUMBER
    scope = scope.in_world(scope.world.defining(declaration, TypeDefinition((), whole)))
    scope = declare(
        scope,
        flow.outer,
        VALUES,
        NameBinding(name, "enum", object_, form=Form.EXPLICIT | Form.CONST_ENUM * is_constant),
    )
    return flow.then(
        declare(
            scope,
            flow.outer,
            TYPES,
            NameBinding(name, "enum", symbol=Symbol(None, declaration), stands_for=types),
        )
    )


@rule
def _enum_member(node: Tree, earlier: _EnumMembers) -> _EnumMembers:
    leaf, initializer = node.children
    text = word(leaf)
    name = str(literal_type(text).value) if text[0] in "\"'" else text
    require(
        name not in dict(earlier) and not is_numeric(name), f'an enum cannot have "{name}" here'
    )
    if initializer is not None:
        return (*earlier, (name, _constant(initializer, earlier)))
    last = earlier[-1][1] if earlier else -1.0
    if isinstance(last, str):
        raise Refused(f'"{name}" follows a string, and so needs a value')
    return (*earlier, (name, last + 1))


@rule
def _constant(node: Tree, earlier: _EnumMembers) -> float | str:
    """The value of an enum's member."""
    match node:
        case ast.Constant(leaf):
            return _plain_constant(leaf)
        case ast.Name(leaf):
            return dict(earlier)[
                word(leaf, among=dict(earlier), why="this is no earlier member of the enum")
            ]
        case ast.Parenthesized(inner):
            return _constant(inner, earlier)
        case ast.Unary(leaf, operand):
            word(leaf, among=["-"], why="this operator is not supported in an enum")
            return -_whole_number(_constant(operand, earlier))
        case ast.Extend(left, suffix):
            return _operated(suffix, _whole_number(_constant(left, earlier)), earlier)
    unsupported("this value of an enum's member")


@rule
def _plain_constant(leaf: Tree) -> float | str:
    require(
        leaf.terminal in ("NUMBER", "STRING", "TEMPLATE"), "an enum has only numbers and strings"
    )
    return literal_type(word(leaf)).value


def _whole_number(value: float | str) -> float:
    if isinstance(value, str) or not value.is_integer():
        unsupported("computing with other than whole numbers in an enum")
    return value


@rule
def _operated(node: Tree, left: float, earlier: _EnumMembers) -> float:
    require(type(node) is ast.Operation, "this value of an enum's member is not supported")
    symbol = word(
        node.children[0], among=_CONSTANT_OPERATORS, why="this operator is not supported in an enum"
    )
    right = int(_whole_number(_constant(node.children[1], earlier)))
    require(symbol not in ("<<", ">>") or abs(right) < 32, "a shift must be by less than 32")
    return float(_CONSTANT_OPERATORS[symbol](int(left), right))
