"""What a test or an assignment tells about the references in it."""

from __future__ import annotations

from functools import partial

from ..values import replace
from .assignability import assignable, comparable
from .facts import AUTO, AUTO_ARRAY, EXACT, IN_LOOP, NO_FACTS, Facts, NarrowedType
from .filters import constructed_by, defined, equal_to, falsy, guarded_as, holding, of_kind, truthy
from .scopes import FlowScope
from .shapes import as_array, constraint_of, is_generic, member_of
from .structures import is_tag
from .types import (
    ANY,
    HAS_UNSETTLED,
    NEVER,
    NULLISH,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNSETTLED,
    Array,
    Change,
    Evolving,
    IntersectionType,
    LiteralType,
    Operator,
    Type,
    UnionType,
    either,
    members,
)
from .unions import base, each, is_unit, only, present, settled, widened
from .wants import AccessPath, Form, StoredTest, Typed
from .world import TypeWorld

BranchScopes = tuple[FlowScope, FlowScope]
_MAX_STORED = 5


def fact_of(scope: FlowScope, reference: AccessPath) -> NarrowedType:
    """A member's declared type changes when its owner is narrowed, and then both count."""
    declared = reference.declared
    if (fact := scope.facts.known.get(reference.path)) is None:
        return NarrowedType(declared, declared)
    if fact.declared is declared or len(reference.path) == 2:
        return fact
    kept = only(fact.type, lambda member: assignable(scope.world, member, declared))
    return NarrowedType(declared if kept is NEVER else kept, declared, fact.doubt)


def _changed(scope: FlowScope, reference: AccessPath, change: Change) -> FlowScope:
    type_, declared, doubt = fact_of(scope, reference)
    if UNASSIGNED in members(type_) or type(type_) is Evolving or type_ in (AUTO, AUTO_ARRAY):
        return scope
    found = change(type_)
    if doubt and (declared is AUTO or declared is AUTO_ARRAY):
        found = UNSETTLED if found is NEVER else found
    elif doubt:
        # Later text may widen the type, so that a branch that now seems dead may not be.
        widest = change(declared)
        found = widest if found is NEVER else found
        doubt = EXACT if found is widest and doubt == IN_LOOP else doubt
    return scope.narrowed(reference.path, NarrowedType(found, declared, doubt))


def narrowed(scope: FlowScope, typed: Typed, change: Change) -> FlowScope:
    """`scope`, where the value of `typed` is known to be of the type that `change` leaves."""
    if not scope.is_reachable:
        return scope
    world, reference = scope.world, typed.reference
    if typed.chain and change(UNDEFINED) is NEVER:
        for link in typed.chain:
            scope = _changed(scope, link, partial(defined, world))
    if reference is None:
        return scope
    scope = _changed(scope, reference, change)
    alias = reference.stands_for
    if alias and alias.sibling and _is_constant(scope, reference.path):
        scope = _assuming_constant(scope, reference.path)
        scope = narrowed(scope, Typed(typed.type, scope, 0, alias.sibling), change)
    if alias and alias.reference:
        reference = alias.reference
        if not _is_constant(scope, reference.path):
            return scope
    owner, name = reference.owner, reference.path[-1]
    if owner and isinstance(name, str):
        now = fact_of(scope, owner).type
        unions = [present(constraint_of(world, t)) for t in (owner.declared, now)]
        if any(type(union) is UnionType and is_tag(world, union, name) for union in unions):
            scope = _changed(scope, owner, lambda type_: _tagged(world, type_, name, change))
            scope = scope if not alias else _assuming_constant(scope, owner.path)
    return scope


def _tagged(world: TypeWorld, type_: Type, name: str, change: Change) -> Type:
    """The members of a union whose own member `name` passes the test."""

    def tag(member: Type) -> Type:
        found = None if member in NULLISH else member_of(world, member, name)
        return found.type if found else UNDEFINED if member in NULLISH else UNKNOWN

    def part(member: Type) -> Type:
        if is_generic(member) and type(upper := constraint_of(world, member)) is UnionType:
            return world.resolved(IntersectionType((member, each(upper, part))))
        own = tag(member)
        if tags is UNKNOWN and own is not UNKNOWN:
            return member
        # In `{ kind: "a" } | { kind: string }`, the test is of a `string`, whichever it is.
        is_apart = set(members(own)) <= set(members(tags)) and not has_template
        left = change(own if is_apart else tags)
        return member if left is not NEVER and comparable(world, left, own) else NEVER

    tags = either(*map(tag, members(type_)))
    has_template = any(type(found) is Operator for found in members(tags))
    return each(type_, part)


def _is_constant(scope: FlowScope, path: tuple[object, ...]) -> bool:
    """Whether a variable is not known to be assigned anywhere."""
    binding = scope.names.get(str(path[0]))
    if binding is None or binding.path != path[:2]:
        return path[0] == "this"
    is_local = binding.kind == "parameter" or (binding.kind == "let" and binding.level > 0)
    return not binding.is_mutable or (is_local and binding.name not in scope.site.reassigned)


def _assuming_constant(scope: FlowScope, path: tuple[object, ...]) -> FlowScope:
    binding = scope.names.get(str(path[0]))
    is_open = binding and binding.is_mutable and binding.name not in scope.site.foreseen
    return scope.assuming(path[:2]) if is_open else scope


def constant_key(index: Typed) -> tuple[object, ...] | None:
    """The path of a variable by which an element can be narrowed, as `i` is in `a[i]`."""
    path = index.reference.path if index.reference else ()
    return (
        path if len(path) == 2 and path[0] != "this" and _is_constant(index.scope, path) else None
    )


def relying_on(scope: FlowScope, reference: AccessPath) -> FlowScope:
    """Notes the indexes that must stay unassigned for a fact to hold."""
    for key in reference.path[2:]:
        scope = _assuming_constant(scope, key) if isinstance(key, tuple) and key[1:] else scope
    return scope


def branches(typed: Typed) -> BranchScopes:
    """The scopes in which a condition has held, and has failed."""
    if typed.form & Form.KEYWORD:
        taken, never = typed.scope, typed.scope.unreachable()
        return (taken, never) if truthy(taken.world, typed.type) is not NEVER else (never, taken)
    return unfolded(typed)


def unfolded(typed: Typed) -> BranchScopes:
    """`branches`, where a constant does not make either unreachable."""
    scope = typed.scope
    yes, no = typed.branches or (scope, scope)
    if typed.reference or typed.chain:
        yes = narrowed(yes, typed, partial(truthy, scope.world))
        no = narrowed(no, typed, partial(falsy, scope.world))
        if typed.reference and (test := typed.reference.stands_for):
            yes, no = _recalled(yes, test.held), _recalled(no, test.failed)
    return yes.noting(scope.notes), no.noting(scope.notes)


def stored_test(given: Typed) -> StoredTest | None:
    """What testing a constant with this value will tell, if anything."""
    before, reference = given.scope.facts.known, given.reference
    held, failed = (
        Facts({p: f for p, f in way.facts.known.items() if before.get(p) != f and len(p) == 2})
        for way in given.branches or (given.scope, given.scope)
    )
    if held.known or failed.known:
        # `tsc` follows a test through only so many constants.
        tests = [b.stands_for for b in given.scope.names.values() if b.stands_for]
        paths = {*held.known, *failed.known}
        if sum(not paths.isdisjoint(test.held.known) for test in tests) >= _MAX_STORED:
            held = failed = NO_FACTS
    is_tagged = (
        not given.form & Form.PARENTHESIZED
        and reference
        and reference.owner
        and type(constraint_of(given.scope.world, reference.owner.declared)) is UnionType
    )
    return (
        StoredTest(reference if is_tagged else None, held, failed)
        if is_tagged or held.known or failed.known
        else None
    )


def _recalled(scope: FlowScope, learned: Facts) -> FlowScope:
    """What a test that was stored in a constant told about variables that are never assigned."""
    world = scope.world
    for path, fact in learned.known.items():
        if _is_constant(scope, path):
            change = partial(_within, world, fact.type)
            scope = _assuming_constant(
                _changed(scope, AccessPath(path, fact.declared), change), path
            )
    return scope


def _within(world: TypeWorld, known: Type, type_: Type) -> Type:
    return only(known, lambda member: assignable(world, member, type_))


def equality(left: Typed, right: Typed, is_strict: bool) -> BranchScopes:
    """The scopes in which the two are equal, and are not."""
    yes = no = right.scope
    world = yes.world
    for one, other in ((left, right), (right, left)):
        value = other.type
        if (
            one.inner
            and not one.form & Form.ACCESS
            and type(value) is LiteralType
            and other.form & Form.LITERAL
        ):
            name, one = str(value.value), one.inner
            holds = partial(lambda n, t: of_kind(world, t, n, True), name)
            fails = partial(lambda n, t: of_kind(world, t, n, False), name)
        elif other.form & Form.KEYWORD and one.branches and not one.reference:
            assert type(value) is LiteralType
            held, failed = unfolded(one)
            return (held, failed) if value.value else (failed, held)
        elif one.inner and one.reference and one.reference.path[-1] == "constructor":
            yes = narrowed(yes, one.inner, partial(constructed_by, world, value))
            continue
        elif one.reference or one.chain:
            if other.form & Form.DOUBTFUL:
                continue
            holds = partial(lambda v, t: equal_to(world, t, v, is_strict, True), value)
            fails = partial(lambda v, t: equal_to(world, t, v, is_strict, False), value)
            if (
                one.chain
                and not is_unit(value)
                and NULLISH.isdisjoint(members(value))
                and value not in (ANY, UNKNOWN)
            ):
                holds = partial(lambda test, t: defined(world, test(t)), holds)
        else:
            continue
        yes, no = narrowed(yes, one, holds), narrowed(no, one, fails)
    return yes, no


def guarded(scope: FlowScope, typed: Typed, guard: Type, by_descent: bool = False) -> BranchScopes:
    """The scopes in which `typed` has been found to be a `guard`, and not to be one."""
    world = scope.world
    if by_descent and typed.reference:  # `instanceof` tells nothing about the member's owner.
        typed = replace(typed, reference=AccessPath(typed.reference.path, typed.reference.declared))
    return (
        narrowed(scope, typed, lambda type_: guarded_as(world, type_, guard, by_descent, True)),
        narrowed(scope, typed, lambda type_: guarded_as(world, type_, guard, by_descent, False)),
    )


def assigned(scope: FlowScope, reference: AccessPath, value: Type, form: int = 0) -> FlowScope:
    """After a value is assigned to a reference."""
    world, declared = scope.world, reference.declared
    type_ = declared
    if declared is AUTO or declared is AUTO_ARRAY:
        # A generic value whose bound is a union is stored as that union.
        upper = constraint_of(world, value)
        value = upper if type(upper) is UnionType and type(value) is not UnionType else value
        form |= Form.EMPTY_ARRAY if value is Array(NEVER) and form & Form.NEVER_EQUAL else 0
        type_ = Evolving(NEVER) if form & Form.EMPTY_ARRAY else widened(value)
        if declared is AUTO_ARRAY and not (form & Form.EMPTY_ARRAY or as_array(world, type_)):
            type_ = UNSETTLED if value is UNSETTLED else Array(ANY)
    elif type(declared) is UnionType:
        type_ = holding(world, declared, value)
    doubt = IN_LOOP if form & Form.DOUBTFUL else EXACT
    if type_ is UNSETTLED and declared is AUTO:  # It may be made from the variable's own value.
        doubt |= fact_of(scope, reference).doubt & IN_LOOP
    facts = scope.facts.overwritten(reference.path)
    return scope.knowing(facts.having(reference.path, NarrowedType(type_, declared, doubt)))


def updated(scope: FlowScope, reference: AccessPath) -> FlowScope:
    """After `+=`, `++` and the like."""
    type_, declared, doubt = fact_of(scope, reference)
    facts = scope.facts.overwritten(reference.path)
    return scope.knowing(facts.having(reference.path, NarrowedType(base(type_), declared, doubt)))


def grown_by(scope: FlowScope, reference: AccessPath, element: Type) -> FlowScope:
    """After an element is written to an array that began as `[]`."""
    fact = fact_of(scope, reference)
    if type(fact.type) is not Evolving:
        return scope
    if fact.doubt & IN_LOOP and element.traits & HAS_UNSETTLED:
        return scope  # The next round of the loop knows more, or else adds it as it is.
    added = settled(base(element))
    return scope.narrowed(
        reference.path, fact._replace(type=Evolving(either(fact.type.element, added)))
    )
