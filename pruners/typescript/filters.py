"""What is left of a type once a value of it has passed a test, or failed it."""

from __future__ import annotations

from typing import Final

from .assignability import assignable, comparable, derives, strict_subtype, subtype
from .shapes import (
    constraint_of,
    is_callable,
    is_generic,
    is_object,
    is_primitive,
    member_of,
    shape_of,
)
from .types import (
    ANY,
    BASES,
    BIGINT,
    BOOLEAN,
    FALSE,
    NEVER,
    NON_PRIMITIVE,
    NULL,
    NULLISH,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    TRUE,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Change,
    IntersectionType,
    LiteralType,
    Member,
    Named,
    Object,
    Type,
    either,
    members,
)
from .unions import each, is_unit, only, primitive, regular, text_type
from .world import TypeWorld, is_standard, remembered

_PRIMITIVES: Final = {**BASES, "symbol": SYMBOL, "undefined": UNDEFINED}
TYPEOF: Final = either(*map(text_type, [*_PRIMITIVES, "object", "function"]))
_ANYTHING = either(SOMETHING, NULL, UNDEFINED)
_ZEROS: Final[dict[Type, Type]] = {
    NUMBER: LiteralType("number", 0.0),
    STRING: text_type(""),
    BIGINT: LiteralType("bigint", 0.0),
}


def _by_members(world: TypeWorld, type_: Type, change: Change) -> Type:
    """`change` is given no union and no generic type. A generic one is cut down by its bound."""

    def plain(member: Type) -> Type:
        if member is not UNKNOWN:
            return member if member in WILD else change(member)
        return UNKNOWN if (found := each(_ANYTHING, change)) is _ANYTHING else found

    def one(member: Type) -> Type:
        if not is_generic(member):
            return plain(member)
        upper = constraint_of(world, member)
        found = each(upper, plain)
        return member if found is upper else world.resolved(IntersectionType((member, found)))

    return each(type_, one)


@remembered
def defined(world: TypeWorld, type_: Type) -> Type:
    """Without `null` and `undefined`."""
    return _by_members(world, type_, lambda member: NEVER if member in NULLISH else member)


@remembered
def missing(world: TypeWorld, type_: Type) -> Type:
    return _by_members(world, type_, lambda member: member if member in NULLISH else NEVER)


def _literals(type_: Type) -> list[LiteralType]:
    """The literal that it is, with or without a brand."""
    parts = type_.members if type(type_) is IntersectionType else (type_,)
    return [part for part in parts if type(part) is LiteralType]


@remembered
def truthy(world: TypeWorld, type_: Type) -> Type:
    return only(defined(world, type_), lambda m: all(literal.value for literal in _literals(m)))


@remembered
def falsy(world: TypeWorld, type_: Type) -> Type:
    def may_be(member: Type) -> bool:
        if is_generic(member):
            return falsy(world, constraint_of(world, member)) is not NEVER
        if literals := _literals(member):
            return not literals[0].value
        if is_object(member) and world.has_strict_nulls:
            return type(member) is Object and shape_of(world, member).is_empty
        return member is not SYMBOL

    return only(type_, may_be)


def falsy_values(type_: Type) -> Type:
    """What `x && y` is where `y` is not evaluated."""

    def part(member: Type) -> Type:
        if type(member) is LiteralType:
            return NEVER if member.value else member
        return (
            member
            if member in NULLISH or member in WILD or member is UNKNOWN
            else _ZEROS.get(member, NEVER)
        )

    return each(type_, part)


@remembered
def equal_to(world: TypeWorld, type_: Type, other: Type, is_strict: bool, holds: bool) -> Type:
    if type_ in WILD or other in WILD:
        return type_
    if other is NULL or other is UNDEFINED:
        hit = NULLISH if not is_strict else {NULL} if other is NULL else {UNDEFINED, VOID}
        if not world.has_strict_nulls:
            return type_

        def part(member: Type) -> Type:
            if holds and is_generic(member) and constraint_of(world, member) is UNKNOWN:
                return member  # `tsc` narrows a bare `T` only where the test has failed.
            return _by_members(world, member, lambda m: m if (m in hit) == holds else NEVER)

        return each(type_, part)
    if not holds:
        return only(
            type_, lambda m: not (is_unit(other) and is_unit(m) and comparable(world, m, other))
        )
    if (
        is_strict
        and (type_ is UNKNOWN or SOMETHING in members(type_))
        and (len(members(other)) == 1 or other is BOOLEAN)
    ) and not is_generic(other):
        return NON_PRIMITIVE if is_object(other) and other is not SOMETHING else other

    def kept(member: Type) -> Type:
        is_coerced = (
            not is_strict
            and member in (NUMBER, STRING, TRUE, FALSE)
            and other in (NUMBER, STRING, BOOLEAN)
        )
        if not (is_coerced or comparable(world, member, other)):
            return NEVER
        if member in _ZEROS and member not in members(other):
            literals = only(other, lambda value: primitive(value) is member)
            return member if literals is NEVER else literals
        return member

    return each(type_, kept)


@remembered
def of_kind(world: TypeWorld, type_: Type, name: str, holds: bool) -> Type:
    """By `typeof x === name`."""
    if type_ is ANY:
        return _PRIMITIVES.get(name, ANY) if holds else ANY
    implied = _PRIMITIVES.get(name) or (
        world.standard("Function") if name == "function" else NON_PRIMITIVE
    )

    def kind(member: Type) -> str:
        if type(member) is IntersectionType:
            member = next(filter(is_primitive, member.members), member)
        for its_name, its_type in _PRIMITIVES.items():
            if is_primitive(member) and member is not NULL and assignable(world, member, its_type):
                return its_name
        return (
            "undefined"
            if member is VOID
            else "function"
            if is_callable(world, member)
            else "object"
        )

    def part(member: Type) -> Type:
        is_vague = member is SOMETHING or (member is NON_PRIMITIVE and name == "function")
        if not holds:
            return member if is_vague or kind(member) != name else NEVER
        if (
            name != "undefined"
            and is_object(member)
            and (is_vague or (name != "object" and subtype(world, implied, member)))
        ):
            return implied
        return (UNDEFINED if member is VOID else member) if kind(member) == name else NEVER

    return _by_members(world, type_, part)


@remembered
def guarded_as(world: TypeWorld, type_: Type, guard: Type, by_descent: bool, holds: bool) -> Type:
    """By a type predicate, or with `by_descent` by `instanceof`."""
    guard = world.resolved(guard)
    if type_ in (UNSETTLED, UNMODELED) or guard in (UNSETTLED, UNMODELED):
        return guard if holds and type_ not in (UNSETTLED, UNMODELED) else type_
    if type_ is ANY or type_ is UNKNOWN:
        is_vague = type_ is ANY and is_standard(guard, "Object", "Function")
        return guard if holds and not is_vague else type_
    if not holds:
        if by_descent:
            return only(type_, lambda member: not derives(world, member, guard))
        passing = members(guarded_as(world, type_, guard, False, True))
        return only(type_, lambda member: member not in passing)

    def narrower(member: Type, candidate: Type) -> Type:
        for is_below in (derives,) if by_descent else (strict_subtype, subtype):
            if is_below(world, member, candidate):
                return member
            if is_below(world, candidate, member):
                return candidate
        return NEVER

    def part(candidate: Type) -> Type:
        found = each(type_, lambda member: narrower(member, candidate))
        if found is not NEVER:
            return found
        generic = only(
            type_, lambda m: is_generic(m) and subtype(world, candidate, constraint_of(world, m))
        )
        return world.resolved(IntersectionType((generic, candidate)))

    if (found := each(guard, part)) is not NEVER:
        return found
    if subtype(world, guard, type_):
        return guard
    if assignable(world, type_, guard):
        return type_
    return (
        guard
        if assignable(world, guard, type_)
        else world.resolved(IntersectionType((type_, guard)))
    )


def constructed_by(world: TypeWorld, class_: Type, type_: Type) -> Type:
    """By `x.constructor === class_`."""
    prototype = shape_of(world, class_).fields.get("prototype") if is_object(class_) else None
    made = world.resolved(prototype.type) if prototype else ANY
    if made in WILD or is_standard(made, "Object", "Function") or type_ in (UNSETTLED, UNMODELED):
        return type_

    def is_made(member: Type) -> bool:
        if type(member) is Named and type(made) is Named and not made.declaration.is_standard:
            return member.declaration == made.declaration
        return subtype(world, member, made)

    return made if type_ is ANY else only(type_, is_made)


@remembered
def having(world: TypeWorld, type_: Type, name: str, holds: bool) -> Type:
    """By `name in x`."""

    def is_possible(member: Type, is_there: bool) -> bool:
        found = member_of(world, member, name)
        return (
            not is_there if found is None else is_there or found.optional or found.kind == "index"
        )

    if type_ in WILD:
        return type_
    if any(is_possible(member, True) for member in members(type_)):
        return only(type_, lambda member: is_possible(member, holds))
    return (
        world.resolved(IntersectionType((type_, Object(((name, Member(UNKNOWN)),)))))
        if holds
        else type_
    )


@remembered
def holding(world: TypeWorld, declared: Type, value: Type) -> Type:
    """The alternatives of a declared union that an assigned value may be."""
    if value is declared or value is NEVER or value is UNSETTLED:
        return value
    kept = only(declared, lambda m: any(assignable(world, given, m) for given in members(value)))
    if type(value) is LiteralType and value.fresh and value.base == "boolean":
        kept = each(kept, lambda member: value if member is regular(value) else member)
    return kept if assignable(world, value, kept) else declared
