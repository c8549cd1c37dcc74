"""What a test or an assignment tells about the references in it."""

from __future__ import annotations

from collections.abc import Callable

from .assignability import MAX_PAIRED, as_array, assignable, overlap, overloads_of, shape_of
from .names import AUTO, AUTO_ARRAY, Knowledge, NarrowedType
from .scopes import FlowScope
from .types import (
    ANY,
    BOOLEAN,
    CONSTRUCT,
    NEVER,
    NULL,
    NULLISH,
    NUMBER,
    SOMETHING,
    STRING,
    UNDEFINED,
    UNKNOWN,
    VOID,
    Between,
    Evolving,
    LiteralType,
    Primitive,
    Tuple,
    Type,
    UnionType,
    base,
    between,
    defined,
    each,
    either,
    high,
    is_unit,
    low,
    members,
    only,
    regular,
    widened,
)
from .wants import AccessPath, Form, Typed

Change = Callable[[Type], Type]
Branches = tuple[FlowScope, FlowScope]

_TYPEOF = {"number": NUMBER, "string": STRING, "boolean": BOOLEAN, "undefined": UNDEFINED}


def truthy(type_: Type) -> Type:
    return only(defined(type_), lambda m: not isinstance(m, LiteralType) or bool(m.value))


def falsy(type_: Type) -> Type:
    def may_be(member: Type) -> bool:
        if isinstance(member, LiteralType):
            return not member.value
        return isinstance(member, Primitive) or member == SOMETHING

    return only(type_, may_be)


def narrowed(scope: FlowScope, typed: Typed, change: Change) -> FlowScope:
    """`scope`, where the value of `typed` is known to be of the type that `change` leaves."""
    if (reference := typed.reference) is None or not scope.reachable:
        return scope
    scope = _known(scope, reference, change(scope.type_at(reference.path, reference.declared)))
    if (owner := reference.owner) is None or owner.reference is None:
        return scope
    if typed.unless_skipped and change(UNDEFINED) is NEVER:
        scope = narrowed(scope, owner, defined)
    if len(members(base(defined(owner.reference.declared)))) > 1:
        scope = narrowed(scope, owner, lambda t: _discriminated(t, reference.path[-1], change))
    return scope


def _known(scope: FlowScope, reference: AccessPath, type_: Type) -> FlowScope:
    if reference.doubtful:
        type_ = between(type_, reference.declared)
    return scope.narrowed(reference.path, type_, reference.declared)


def _discriminated(type_: Type, key: object, change: Change) -> Type:
    """The members of a union whose own member `key` passes the test."""

    def tag(member: Type) -> Type:
        if isinstance(member, Tuple):
            tags = {str(index): element for index, element in enumerate(member.elements)}
            return {**tags, "length": LiteralType("number", len(tags))}.get(str(key), ANY)
        found = dict(shape.fields).get(str(key)) if (shape := shape_of(member)) else None
        return found.type if found else ANY

    kept = only(type_, lambda member: low(change(tag(member))) is not NEVER)
    tags = [unit for member in members(defined(type_)) for unit in members(tag(member))]
    return kept if kept is not NEVER and all(map(is_unit, tags)) else between(kept, type_)


def branches(typed: Typed) -> Branches:
    """The scopes in which a condition has held, and has failed."""
    if typed.form & Form.KEYWORD:
        taken, never = typed.scope, typed.scope.unreachable()
        return (taken, never) if truthy(typed.type) is not NEVER else (never, taken)
    return unfolded(typed)


def unfolded(typed: Typed) -> Branches:
    """`branches`, where a constant does not make either unreachable."""
    yes, no = typed.branches or (typed.scope, typed.scope)
    return narrowed(yes, typed, truthy), narrowed(no, typed, falsy)


def equality(left: Typed, right: Typed, strict: bool) -> Branches:
    """The scopes in which the two are equal, and are not."""
    yes = no = right.scope
    for one, other in ((left, right), (right, left)):
        if one.queried and isinstance(other.type, LiteralType) and not other.reference:
            holds, fails = _typeof(str(other.type.value))
            one = one.queried
        elif other.form & Form.KEYWORD and one.branches and not one.reference:
            assert isinstance(other.type, LiteralType)
            return one.branches if other.type.value else one.branches[::-1]
        elif one.reference:
            holds, fails = _equal_to(other.type, strict)
        else:
            continue
        yes, no = narrowed(yes, one, holds), narrowed(no, one, fails)
    return yes, no


def _equal_to(other: Type, strict: bool) -> tuple[Change, Change]:
    if isinstance(other, Between):
        holds, fails = _equal_to(other.high if other.low is NEVER else other.low, strict)
        return lambda t: between(holds(t), t), lambda t: between(fails(t), t)
    if other is NULL or other is UNDEFINED:
        hit = NULLISH if not strict else {NULL} if other is NULL else {UNDEFINED, VOID}
        return (
            lambda t: each(t, lambda m: m if m in hit or m is ANY else _unknown_as(m, hit)),
            lambda t: only(t, lambda m: m not in hit),
        )
    values = members(other)
    plain = all(isinstance(value, Primitive | LiteralType) for value in values)
    coerces = not strict and (other is BOOLEAN or not all(map(is_unit, values)))

    def equal(member: Type) -> Type:
        if member is ANY or other is NEVER or values & {ANY, UNKNOWN}:
            return member
        if member is UNKNOWN or member == SOMETHING:
            return between(other, member)
        if member in (NUMBER, STRING) and member not in values:
            literals = only(other, lambda value: base(value) is member)
            if literals is not NEVER:
                return literals
        if member not in values and len(values) > MAX_PAIRED:
            is_among = regular(member) in values or base(member) in values
            return member if is_among else between(NEVER, member)
        if member in values or any(overlap(member, value) for value in values):
            return member
        if member in NULLISH and not values & NULLISH:
            return NEVER
        exact = not coerces and (plain or isinstance(member, Primitive | LiteralType))
        return NEVER if exact else between(NEVER, member)

    def unequal(member: Type) -> bool:
        return not (is_unit(other) and is_unit(member) and overlap(member, other))

    return lambda t: each(t, equal), lambda t: only(t, unequal)


def _unknown_as(member: Type, types: frozenset[Type] | set[Primitive]) -> Type:
    return either(*(t for t in types if t is not VOID)) if member is UNKNOWN else NEVER


def _typeof(name: str) -> tuple[Change, Change]:
    def kind(member: Type) -> str:
        if isinstance(member, LiteralType):
            return member.base
        if isinstance(member, Primitive):
            return {"null": "object", "void": "undefined"}.get(member.name, member.name)
        return "function" if overloads_of(member) or overloads_of(member, CONSTRUCT) else "object"

    def holds(member: Type) -> Type:
        if member is ANY and name in ("object", "function"):
            return ANY
        if member is ANY or member is UNKNOWN or (member == SOMETHING and name != "undefined"):
            return _TYPEOF.get(name) or between(NULL, UNKNOWN)
        if kind(member) == name:
            return member
        return between(NEVER, member) if shape_of(member) and name != "undefined" else NEVER

    def fails(member: Type) -> Type:
        return member if kind(member) != name or member == SOMETHING else NEVER

    return lambda t: each(t, holds), lambda t: each(t, fails)


def guarded(scope: FlowScope, typed: Typed, guard: Type) -> Branches:
    """The scopes in which a function has said that `typed` is a `guard`, and that it is not."""

    def part(member: Type) -> Type:
        if member is ANY or member is UNKNOWN:
            return guard
        return member if assignable(member, guard) else only(guard, lambda g: assignable(g, member))

    def holds(type_: Type) -> Type:
        found = each(type_, part)
        return between(NEVER, type_) if found is NEVER else found

    def fails(type_: Type) -> Type:
        rest = only(type_, lambda m: m is ANY or not assignable(m, guard))
        return between(rest, type_) if isinstance(guard, Between) else rest

    return narrowed(scope, typed, holds), narrowed(scope, typed, fails)


def assigned(scope: FlowScope, reference: AccessPath, value: Type, form: int = 0) -> FlowScope:
    """After a value is assigned to a reference."""
    declared = reference.declared
    if declared is AUTO or declared is AUTO_ARRAY:
        type_ = Evolving(NEVER) if form & Form.EMPTY_ARRAY else widened(value)
        if declared is AUTO_ARRAY and not (form & Form.EMPTY_ARRAY or as_array(type_)):
            type_ = between(NEVER, type_)
    elif isinstance(high(declared), UnionType):
        type_ = between(_reduced(low(declared), low(value)), _reduced(high(declared), high(value)))
    else:
        type_ = declared
    return _known(scope.overwritten(reference.path), reference, type_)


def _reduced(declared: Type, value: Type) -> Type:
    if declared == value or value is ANY:
        return declared
    kept = only(declared, lambda m: any(assignable(given, m) for given in members(value)))
    if isinstance(value, LiteralType) and value.fresh and value.base == "boolean":
        return each(kept, lambda m: value if isinstance(m, LiteralType) else m)
    return kept


def learned(typed: Typed) -> tuple[Knowledge, Knowledge] | None:
    """What a constant that is given this value will tell, when it is tested."""
    yes, no = (
        frozenset(
            (path, scope.facts.known[path])
            for path in scope.facts.differences(typed.scope.facts)
            if path in scope.facts.known
        )
        for scope in unfolded(typed)
    )
    return (yes, no) if yes or no else None


def recalled(scope: FlowScope, knowledge: Knowledge) -> FlowScope:
    """`tsc` recalls a stored test only of what is never assigned, so it is held in doubt."""
    for path, fact in knowledge:
        now = scope.type_at(path, fact.declared)
        if fact.declared is not AUTO and fact.declared is not AUTO_ARRAY:
            least = only(low(fact.type), lambda m: assignable(m, low(now)))  # noqa: B023
            scope = scope.narrowed(path, between(least, now), fact.declared)
    return scope


def grown(scope: FlowScope, reference: AccessPath, element: Type) -> FlowScope:
    """After an element is written to an array that began as `[]`."""
    now = scope.type_at(reference.path, reference.declared)
    if not isinstance(now, Evolving):
        return scope
    type_ = Evolving(either(now.element, base(element)))
    return scope.knowing({reference.path: NarrowedType(type_, reference.declared)})
