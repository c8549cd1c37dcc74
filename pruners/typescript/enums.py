"""`enum`."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final

from chopchop.rules import Refused, require, rule, word

from .annotations import KEYWORD_TYPES, literal_type
from .interfaces import is_declared
from .judgements import Flow, grown, statement_case, unsupported
from .names import declare
from .scopes import TYPES, VALUES, NameBinding
from .symbols import Symbol
from .syntax import Tree, ast
from .types import (
    NUMBER,
    STRING,
    UNSETTLED,
    Enumeration,
    Index,
    Member,
    Object,
    OwnDeclaration,
    TypeDefinition,
    either,
)
from .unions import enum_member, is_numeric
from .unmodeled import left_to_judge, needs_judge
from .wants import Form

_CONSTANT_OPERATORS: Final[dict[str, Callable[[int, int], int]]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul},
    **{"|": operator.or_, "&": operator.and_, "^": operator.xor},
    **{"<<": lambda one, other: one << (other & 31), ">>": lambda one, other: one >> (other & 31)},
}
_EnumMembers = tuple[tuple[str, float | str], ...]


@statement_case(ast.Enum)
def _enum(node: Tree, flow: Flow) -> Flow:
    is_constant, name = word(node.children[0]) != "enum", word(node.children[1])
    require(name not in KEYWORD_TYPES, f'an enum cannot be called "{name}"')
    if is_declared(flow, name, "enum"):
        needs_judge(flow.scope, "declaring an enum twice")
        return flow.then(left_to_judge(flow.scope, name))
    scope = declare(
        flow.scope, flow.outer, VALUES, NameBinding(name, "enum", UNSETTLED, is_ahead=True)
    )
    scope = declare(scope, flow.outer, TYPES, NameBinding(name, "enum", is_ahead=True))
    if flow.announce:
        flow.announce(VALUES, scope.names[name], scope)
    try:
        enum = Enumeration(name, grown(node.children[2], _enum_member, ()))
    except Refused:
        if not scope.world.library.is_judged:
            raise
        return flow.then(left_to_judge(scope, name))  # A member may be computed.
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
    value = literal_type(word(leaf)).value
    require(value != float("inf"), "this number is too large for an enum")
    return value


def _whole_number(value: float | str) -> float:
    if isinstance(value, str) or not value.is_integer() or abs(value) >= 2**31:
        unsupported("computing with other than whole numbers of 32 bits in an enum")
    return value


@rule
def _operated(node: Tree, left: float, earlier: _EnumMembers) -> float:
    require(type(node) is ast.Operation, "this value of an enum's member is not supported")
    symbol = word(
        node.children[0], among=_CONSTANT_OPERATORS, why="this operator is not supported in an enum"
    )
    right = int(_whole_number(_constant(node.children[1], earlier)))
    require(symbol not in ("<<", ">>") or abs(right) < 32, "a shift must be by less than 32")
    found = _CONSTANT_OPERATORS[symbol](int(left), right)
    return float((found + 2**31) % 2**32 - 2**31 if symbol == "<<" else found)
