"""What the type that a place expects says about the parts of an expression."""

from __future__ import annotations

from .protocols import element_of
from .shapes import (
    constraint_of,
    is_generic,
    is_object,
    is_primitive,
    parameter_at,
    rest_element,
    shape_of,
    spread_out,
)
from .substitution import filled
from .types import (
    BASES,
    NEVER,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    Array,
    InferenceVariable,
    LiteralType,
    Mapped,
    Operator,
    Signature,
    Tuple,
    Type,
    UnionType,
    either,
    members,
)
from .unions import regular, widened_literal
from .world import TypeWorld, remembered


def _choices(world: TypeWorld, context: Type) -> tuple[Type, ...]:
    found = world.resolved(context)
    if type(found) is Mapped:
        return members(constraint_of(world, found.source)) if found.source else (found,)
    return tuple(
        [part for member in members(found) for part in members(constraint_of(world, member))]
    )


def _union(types: list[Type | None]) -> Type | None:
    found = [type_ for type_ in types if type_]
    return either(*found) if found else None


@remembered
def member_context(world: TypeWorld, context: Type | None, name: str) -> Type | None:
    def of(choice: Type) -> Type | None:
        if type(choice) is Mapped:
            return choice.value
        if choice in (UNSETTLED, UNMODELED):
            return choice
        shape = shape_of(world, choice) if is_object(choice) else None
        if is_primitive(choice) and not world.is_judged:
            # In `string | { match: (x: T) => U }`, the method of strings is a context too.
            method = shape_of(world, choice).fields.get(name)
            return method.type if method and method.kind == "method" else None
        found = shape and (shape.fields.get(name) or shape.index_for(name))
        return found.type if found else None

    return context and _union([of(choice) for choice in _choices(world, context)])


@remembered
def element_context(world: TypeWorld, context: Type | None, position: int | None) -> Type | None:
    def of(choice: Type) -> Type | None:
        if type(choice) is Tuple and position is not None:
            return (
                choice.elements[position]
                if position < len(choice.elements)
                else rest_element(world, choice.rest)
            )
        if type(choice) is Array:
            return choice.element
        if choice in (UNSETTLED, UNMODELED):
            return choice
        if not is_object(choice):
            return None
        index = shape_of(world, choice).index_for("0")
        return index.type if index else element_of(world, choice)

    return context and _union([of(choice) for choice in _choices(world, context)])


@remembered
def wants_tuple(world: TypeWorld, context: Type | None) -> bool:
    return context is not None and any(
        type(choice) is Tuple or (is_object(choice) and "0" in shape_of(world, choice).fields)
        for choice in _choices(world, context)
    )


@remembered
def keeps_literal(world: TypeWorld, type_: Type, context: Type | None) -> bool:
    """Whether a place expects literals of the kind that `type_` has."""
    kinds = {member.base for member in members(type_) if type(member) is LiteralType}
    for choice in members(world.resolved(context)) if context else ():
        if type(choice) is InferenceVariable:
            if choice.parameter.is_const or keeps_literal(world, type_, choice.expected):
                return True
            choice = choice.parameter
        if is_generic(choice):
            upper = constraint_of(world, choice)
            if any(BASES[kind] in members(upper) for kind in kinds) or keeps_literal(
                world, type_, upper
            ):
                return True
        elif (
            choice in (UNSETTLED, UNMODELED)
            or (type(choice) is LiteralType and choice.base in kinds)
            or (type(choice) is Operator and "string" in kinds)
        ):
            return True
    return False


def stored(world: TypeWorld, type_: Type, context: Type | None) -> Type:
    """The type of a value as an element, a member or a result."""
    if type(type_) is not LiteralType and type(type_) is not UnionType:
        return type_
    return regular(
        type_ if context and keeps_literal(world, type_, context) else widened_literal(type_)
    )


@remembered
def signature_context(world: TypeWorld, context: Type | None) -> Signature | None:
    """What a function in this place is called with, and what it should return."""
    if context is None:
        return None
    choices = _choices(world, context)
    for wild in (UNSETTLED, UNMODELED):
        if wild in choices:
            return Signature((), 0, Array(wild), wild)
    found = [
        spread_out(world, s) for c in choices if is_object(c) for s in shape_of(world, c).calls
    ]
    if not found:
        return None

    def given(type_: Type) -> Type:
        return filled(type_, lambda variable: variable.guess or UNKNOWN)

    first = found[0]
    if len(found) == 1:
        taken = spread_out(
            world, Signature(first.parameters, first.required, first.rest, NEVER).map(given)
        )
        return Signature(
            taken.parameters,
            taken.required,
            taken.rest,
            first.returns,
            (),
            first.predicate,
            this=first.this and given(first.this),
        )
    # The overloads of a call disagree, and the function is checked again once one is chosen.
    doubt = UNMODELED if world.is_judged else UNSETTLED
    parameters = []
    for position in range(max(len(signature.parameters) for signature in found) + 1):
        types = {given(t) for signature in found if (t := parameter_at(world, signature, position))}
        parameters.append(types.pop() if len(types) == 1 else doubt)
    returns = {signature.returns for signature in found}
    return Signature(
        tuple(parameters[:-1]),
        0,
        Array(doubt),
        returns.pop() if len(returns) == 1 else UNSETTLED,
    )
