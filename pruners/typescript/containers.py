"""Array literals, and what they share with object literals."""

from __future__ import annotations

from chopchop.rules import require, rule

from ..values import Value, replace, value
from .ambiguities import after_less
from .assignability import best
from .contexts import element_context, stored, wants_tuple
from .judgements import checked, expression_case, grown, typed
from .protocols import element_of
from .scopes import FlowScope
from .shapes import is_generic, is_object, rest_element
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    UNDEFINED,
    Array,
    Tuple,
    Type,
    either,
)
from .unions import (
    present,
    regular,
)
from .wants import CONDITION, FROZEN, Form, Iterated, Returned, Typed, TypeWant, guided
from .world import TypeWorld

NEW_VALUE = Form.TRUTHY | Form.NEVER_EQUAL | Form.CONTEXTUAL | Form.PURE
_MAX_TUPLE = 10_000


def check_place(world: TypeWorld, want: TypeWant, what: str) -> None:
    require(want is not CONDITION, "this is always truthy, so it is no condition")
    require(
        want.takes_objects(world), lambda: f"this is {what}, and {want.place} must be {want.goal}"
    )


def only_target(world: TypeWorld, want: TypeWant) -> Type | None:
    """The one type of object that is wanted, so that each part must fit its part of it."""
    is_binding = type(want) is TypeWant or (
        type(want) is Returned and want.is_binding and not want.is_inferred and not want.is_async
    )
    target = present(world.resolved(want.type))
    return target if is_binding and is_object(target) and not is_generic(target) else None


def part_want(world: TypeWorld, want: TypeWant, context: Type | None, place: str) -> TypeWant:
    if want is FROZEN:
        return FROZEN
    return TypeWant(place, context) if context and only_target(world, want) else guided(context)


def kept_type(result: Typed, want: TypeWant, context: Type | None) -> Type:
    return (
        regular(result.type) if want is FROZEN else stored(result.scope.world, result.type, context)
    )


@value
class _ArraySoFar(Value):
    want: TypeWant
    scope: FlowScope
    is_tuple: bool
    elements: tuple[Type, ...] = ()
    """Outside a tuple, each type is listed once."""
    rest: Type | None = None
    form: int = 0


@expression_case(ast.List)
def _array(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    world = scope.world
    check_place(world, want, "an array")
    is_tuple = want is FROZEN or wants_tuple(world, want.context)
    state = grown(node.children[0], _element, _ArraySoFar(want, scope, is_tuple))
    form = (
        NEW_VALUE
        | state.form & Form.SENSITIVE
        | (0 if state.elements or state.rest else Form.EMPTY_ARRAY)
    )
    if not (is_tuple or state.elements or world.has_strict_nulls):
        return Typed(Array(ANY), state.scope, form)
    if not is_tuple:
        return Typed(Array(best(world, *state.elements)), state.scope, form)
    tuple_ = Tuple(state.elements, len(state.elements), state.rest, want is FROZEN)
    return Typed(tuple_.map(lambda part: part), state.scope, form)


@rule
def _element(node: Tree, state: _ArraySoFar) -> _ArraySoFar:
    want, world, elements, rest = state.want, state.scope.world, state.elements, state.rest
    if state.form & Form.HAS_LESS:
        after_less(node)
    context = element_context(
        world, want.context, len(elements) if state.is_tuple and not rest else None
    )
    if type(node) is ast.AfterHole:
        require(not (state.is_tuple and rest), "a hole after `...` in a tuple is not supported")
        part_want(world, want, context, "a hole").require(world, UNDEFINED)
        return _element(node.children[0], replace(state, elements=(*elements, UNDEFINED)))
    if type(node) is ast.Spread:
        result = typed(
            node.children[0],
            state.scope,
            Iterated("what is spread"),
        )
        source = result.type
        if state.is_tuple and not rest and (type(source) is Tuple or is_generic(source)):
            added, rest = (source.elements, source.rest) if type(source) is Tuple else ((), source)
            require(len(elements + added) < _MAX_TUPLE, "this tuple is too long")
            return _ArraySoFar(want, result.scope, True, elements + added, rest, state.form)
        type_, is_spread = element_of(world, source) or NEVER, True
    else:
        result = checked(node, state.scope, part_want(world, want, context, "this element"))
        type_, is_spread = kept_type(result, want, context), False
    if state.is_tuple and (rest or is_spread):
        rest = Array(either(rest_element(world, rest) or NEVER, type_))
    elif state.is_tuple or type_ not in elements:
        elements += (type_,)
    form = state.form | result.form & (Form.SENSITIVE | Form.HAS_LESS)
    return _ArraySoFar(want, result.scope, state.is_tuple, elements, rest, form)
