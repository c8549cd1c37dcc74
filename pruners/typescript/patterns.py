"""Binding the names of a pattern, and assigning to the places of one."""

from __future__ import annotations

from typing import Any, NamedTuple

from chopchop import Leaf
from chopchop.rules import Refused, narrow, require, rule, through, word

from ..values import replace
from .access import member_named, reached
from .annotations import literal_type
from .assignability import assignable, best
from .assignments import store
from .facts import NO_FACTS
from .indexing import element_read
from .judgements import expression_case, grown, trusted, typed
from .mentions import plain_name
from .names import declare, named
from .narrowing import assigned, stored_test
from .operators import KEY
from .protocols import element_of
from .scopes import VALUES, FlowScope, NameBinding, joined
from .shapes import as_array, constraint_of, is_generic, is_object, shape_of
from .spelling import described
from .syntax import Tree, ast, elements
from .types import (
    ANY,
    HAS_FRESH_OBJECT,
    NEVER,
    UNDEFINED,
    UNMODELED,
    UNSETTLED,
    WILD,
    Array,
    InferenceVariable,
    LiteralType,
    Member,
    Object,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import (
    each,
    is_fresh,
    key_name,
    optional,
    settled,
    text_type,
    widened,
    without_undefined,
)
from .wants import (
    ANYTHING,
    OPERAND,
    AccessPath,
    Form,
    StoredTest,
    Typed,
    TypeWant,
    guided,
    readable,
)
from .world import TypeWorld

_ANY_PART = InferenceVariable(TypeParameter("part"))
_ABSENT = Member(UNDEFINED, True, kind="absent")


class Binder(NamedTuple):
    """How the names of a pattern are declared."""

    kind: str
    """The keyword, "parameter", or "=" where they are places that exist already."""
    outer: FlowScope
    is_ahead: bool = False
    is_annotated: bool = False
    depth: int = 0
    """How many patterns are around the name."""
    names: tuple[str, ...] = ()
    """All of those in a parameter's pattern."""


class _PatternSoFar(NamedTuple):
    source: Typed
    binder: Binder
    scope: FlowScope
    taken: tuple[str, ...] = ()
    is_over: bool = False
    """Whether `...` has taken the rest."""
    whole: AccessPath | None = None
    """A union that is taken apart. It has no name, so its path starts with the first part's."""
    computed: Type = NEVER
    """The union of the computed keys that name no one member."""


def names_ahead(pattern: Tree, scope: FlowScope, binder: Binder) -> FlowScope:
    """The scope while the value for a pattern is being written."""
    after = bound(pattern, Typed(UNSETTLED, scope), binder._replace(is_ahead=True))
    return after.with_notes(
        scope.notes._replace(debts=after.notes.debts & _module_debts(after) | scope.notes.debts)
    )


def _module_debts(scope: FlowScope) -> frozenset[Any]:
    return frozenset([debt for debt in scope.notes.debts if debt.kind == "module"])


def implied(pattern: Tree) -> Type:
    """The context that a finished pattern gives its value, which makes an array a tuple."""
    if type(pattern) in (ast.Slot, ast.KeyedSlot):
        return implied(pattern.children[-2])
    if type(pattern) is ast.BindElements:
        if type(next(iter(pattern.children[0]))) is ast.RestSlot:
            return Array(_ANY_PART)
        parts = tuple(map(implied, pattern.children[0]))
        return Tuple(parts, len(parts), Array(_ANY_PART))
    if type(pattern) is ast.BindMembers:
        keyed = [
            e
            for e in elements(pattern.children[0])
            if type(e) is ast.KeyedSlot and type(e.children[0]) is Leaf
        ]
        # With an open part, the pattern is not taken for the type argument of a generic call.
        fields = [(e.children[0].text, Member(implied(e))) for e in keyed]
        return Object((*fields, ("", Member(_ANY_PART, True))))
    return _ANY_PART


@rule
def bound(node: Tree, source: Typed, binder: Binder) -> FlowScope:
    """The scope after `source` is taken apart by a pattern."""
    scope, world = source.scope, source.scope.world
    if type(node) in (ast.BindElements, ast.BindMembers):
        binder = binder._replace(depth=binder.depth + 1)
    match node:
        case ast.Bind(leaf) | ast.Lone(leaf):
            return _one_name(word(leaf), source, binder)
        case ast.Counter(leaf):
            require(word(leaf) != "async", "the variable of this loop cannot be `async`")
            return _one_place(named(leaf, scope, ANYTHING), source, binder)
        case ast.BindElements(slots):
            upper = constraint_of(world, source.type)
            require(
                upper is not NEVER and element_of(world, upper),
                lambda: f"{described(source.type)} cannot be taken apart as an array",
            )
            state: _PatternSoFar = through(slots, _slot, _PatternSoFar(source, binder, scope))
            return state.scope
        case ast.BindMembers(entries):
            owner = reached(replace(source, type=_completed(world, source.type)))
            state = grown(entries, _entry, _PatternSoFar(owner, binder, scope))
            assert isinstance(state, _PatternSoFar)
            if is_fresh(source.type) and not state.is_over:
                fields = shape_of(world, source.type).fields
                extra = [
                    name
                    for name in fields
                    if name not in state.taken and fields[name].kind != "spread"
                ]
                is_empty = not state.taken and state.computed is NEVER
                require(not extra or is_empty, lambda: f'the pattern has no "{extra[0]}"')
            return state.scope
    return _one_place(typed(node, scope, OPERAND), source, binder)


def _completed(world: TypeWorld, type_: Type) -> Type:
    """In `const { a } = options ?? {}`, the new object counts as having an undefined `a`."""
    if type(type_) is not UnionType or not type_.traits & HAS_FRESH_OBJECT:
        return type_
    names = [name for member in type_.members for name in shape_of(world, member).fields]

    def whole(member: Type) -> Type:
        if (
            type(member) is not Object
            or not is_fresh(member)
            or any(m.kind == "spread" for _, m in member.fields)
        ):
            return member
        fields = dict.fromkeys(names, _ABSENT) | dict(member.fields)
        return replace(member, fields=tuple(fields.items()), origin="literal")

    return each(type_, whole)


def of_defaults(pattern: Tree, scope: FlowScope) -> Type | None:
    """The type of the parameter `{ a = 1, b = "" } = {}`, if each of its names has a default."""
    if type(pattern) is not ast.BindMembers:
        return None
    fields = []
    for entry in elements(pattern.children[0]):
        if type(entry) is ast.ShortSlot and entry.children[1] is not None:
            given = typed(entry.children[1], scope, ANYTHING)
            if given.form & (Form.EMPTY_ARRAY | Form.NULLISH):
                return None
            fields.append((entry.children[0].text, Member(optional(widened(given.type)), True)))
        elif type(entry) is not ast.Nothing:
            return None
    return Object(tuple(fields))


def _one_name(name: str, source: Typed, binder: Binder) -> FlowScope:
    type_ = source.type
    if not binder.is_annotated:
        type_ = settled(type_) if binder.kind == "const" else widened(type_)
    is_alias = binder.kind == "const" and not binder.is_annotated and binder.depth < 2
    test = stored_test(source) if is_alias else None
    form = (Form.EXPLICIT if binder.is_annotated else 0) | source.form & (
        Form.NUMERIC_KEY | Form.DOUBTFUL
    )
    binding = NameBinding(
        name, binder.kind, type_, is_ahead=binder.is_ahead, form=form, stands_for=test
    )
    scope = declare(source.scope, binder.outer, VALUES, binding)
    if binder.is_ahead:
        return scope
    reference = AccessPath(scope.names[name].path, scope.world.resolved(type_))
    return (
        assigned(scope, reference, source.type)
        if type_ is not source.type or binder.kind == "var"
        else scope
    )


def _one_place(target: Typed, source: Typed, binder: Binder) -> FlowScope:
    if target.form & Form.GROWS and target.inner:
        # In a pattern, an element of an array that began as `[]` adds nothing to its type.
        element = None if target.fault else element_of(target.scope.world, target.inner.type)
        target = Typed(target.type, target.scope, writes=element if target.writes is ANY else None)
    if target.writes is None:
        raise Refused(lambda: target.fault or f"{target} cannot be assigned to")
    if binder.is_ahead:
        return target.scope
    TypeWant("what is assigned here", target.writes).require(
        target.scope.world, settled(source.type)
    )
    return store(target, target.scope, source)


def _defaulted(part: Typed, default: Tree, binder: Binder) -> Typed:
    if default is None:
        return trusted(readable(part))
    world, type_ = part.scope.world, part.type
    want = TypeWant("this default", type_) if binder.is_annotated else guided(type_)
    given = typed(default, part.scope, want)
    kept = type_ if UNDEFINED in members(given.type) else without_undefined(type_)
    whole = kept if binder.is_annotated else best(world, kept, given.type)
    whole = given.type if type_ is ANY and binder.kind == "=" else whole
    return trusted(Typed(whole, joined(part.scope, given.scope)))


@rule
def _slot(node: Tree, state: _PatternSoFar) -> _PatternSoFar:
    source, binder, scope, taken, is_over, *_ = state
    require(not is_over, "nothing can follow `...` in a pattern")
    world, position = scope.world, len(taken)
    is_indexed = all(
        as_array(world, member) for member in members(constraint_of(world, source.type))
    )
    element = element_of(world, source.type) or NEVER
    if type(node) is ast.RestSlot:

        def others(member: Type) -> Type:
            if type(member) is not Tuple:
                return Array(element)
            return Tuple(
                member.elements[position:], max(member.required - position, 0), member.rest
            ).map(lambda t: t)

        rest = element if source.type in WILD else each(constraint_of(world, source.type), others)
        scope = bound(node.children[0], trusted(Typed(rest, scope)), binder)
    elif type(node) is ast.Slot:
        part = Typed(element, scope)
        if is_indexed:
            index = Typed(LiteralType("number", float(position)), scope, Form.LITERAL)
            is_beyond = (
                type(source.type) is Tuple
                and not source.type.rest
                and position >= len(source.type.elements)
            )
            if is_beyond and node.children[1] is not None and not binder.is_annotated:
                part = Typed(UNDEFINED, scope)
            else:
                part = element_read(replace(source, scope=scope, form=0), index)
        scope = _with_default(node.children[0], node.children[1], part, binder)
        if is_indexed and node.children[1] is None:
            state, scope = _linked(
                state, str(position), plain_name(narrow(node.children[0])), scope
            )
    is_over = type(node) is ast.RestSlot
    return state._replace(scope=scope, taken=(*taken, str(position)), is_over=is_over)


def _with_default(pattern: Tree, default: Tree, part: Typed, binder: Binder) -> FlowScope:
    if default is not None:
        bound(pattern, Typed(UNSETTLED, part.scope), binder._replace(is_ahead=True))
        if type(tree := narrow(pattern)) in (ast.BindMembers, ast.BindElements):
            given = typed(default, part.scope, guided(implied(tree)))
            has_members = type(given.type) is Object and given.type.fields and is_fresh(given.type)
            if part.type is ANY or (has_members and not binder.is_annotated):
                bound(tree, given, binder)  # The default alone must suit the pattern.
    return bound(pattern, _defaulted(part, default, binder), binder)


@rule
def _entry(node: Tree, state: _PatternSoFar) -> _PatternSoFar:
    source, binder, scope, taken, is_over, *_ = state
    require(not is_over, "nothing can follow `...` in a pattern")
    if type(node) is ast.Nothing:  # A comma at the end.
        return state
    owner = replace(source, scope=scope, form=0)
    if type(node) is ast.RestSlot:
        rest = Typed(_others(owner, taken, state.computed), scope)
        scope = _rest_name(node.children[0], trusted(rest), binder)
        return state._replace(scope=scope, is_over=True)
    if type(node) is ast.KeyedSlot:
        key, part = _keyed(node.children[0], owner)
        scope = _with_default(node.children[1], node.children[2], part, binder)
        if isinstance(key, str):
            if node.children[2] is None:
                state, scope = _linked(state, key, plain_name(narrow(node.children[1])), scope)
            return state._replace(scope=scope, taken=(*taken, key))
        return state._replace(scope=scope, computed=either(state.computed, key))
    leaf, default = node.children
    name = word(leaf)
    part = _defaulted(member_named(owner, name), default, binder)
    if binder.kind == "=":
        scope = _one_place(named(leaf, part.scope, OPERAND), part, binder)
    else:
        scope = _one_name(name, part, binder)
        if default is None:
            state, scope = _linked(state, name, name, scope)
    return state._replace(scope=scope, taken=(*taken, name))


def _linked(
    state: _PatternSoFar, key: str, name: str, scope: FlowScope
) -> tuple[_PatternSoFar, FlowScope]:
    """Makes a test of one part of a union narrow the other parts. `name` holds the part `key`."""
    is_constant = state.binder.kind in ("const", "parameter")
    if not (name and is_constant and type(state.source.type) is UnionType):
        return state, scope
    binding = scope.names[name]
    whole = state.whole or AccessPath(
        (*binding.path, ("whole", *state.binder.names)), state.source.type
    )
    sibling = AccessPath((*whole.path, key), scope.world.resolved(binding.type), whole)
    test = (binding.stands_for or StoredTest(None, NO_FACTS, NO_FACTS))._replace(sibling=sibling)
    return state._replace(whole=whole), scope.binding(VALUES, replace(binding, stands_for=test))


@rule
def _rest_name(node: Tree, rest: Typed, binder: Binder) -> FlowScope:
    require(
        type(node) not in (ast.BindElements, ast.BindMembers), "only a name can follow `...` here"
    )
    return bound(node, rest, binder)


@rule
def _keyed(node: Tree, owner: Typed) -> tuple[str | Type, Typed]:
    if isinstance(node, Leaf):
        name = word(node) if node.terminal == "WORD" else str(key_name(literal_type(word(node))))
        return name, member_named(owner, name)
    key = typed(node.children[0], owner.scope, KEY)
    owner = replace(owner, scope=key.scope)
    if (text := key_name(key.type)) is not None:
        return text, member_named(owner, text)
    return key.type, element_read(owner, key)


def _others(owner: Typed, taken: tuple[str, ...], computed: Type) -> Type:
    """What `...` leaves of an object."""
    world, type_ = owner.scope.world, owner.type
    if type_ in WILD or computed in (UNSETTLED, UNMODELED):
        return type_ if type_ in WILD else computed
    is_unbounded = type(type_) is TypeParameter and type_.bound is None
    require(
        is_unbounded or all(map(is_object, members(constraint_of(world, type_)))),
        "`...` in a pattern needs an object",
    )
    omitted = either(*map(text_type, taken), computed)
    if is_generic(type_) or is_generic(omitted):
        return each(type_, lambda member: world.standard("Omit", member, omitted))

    def is_omitted(name: str) -> bool:
        key = LiteralType("number", float(name)) if name.isdecimal() else text_type(name)
        return name in taken or assignable(world, key, computed)

    def without(member: Type) -> Type:
        shape = shape_of(world, member)
        kept = [
            (name, Member(m.type, m.optional))
            for name, m in shape.fields.items()
            if m != _ABSENT and not is_omitted(name)
            if m.access == "public" and not (m.owner and m.kind != "property")
        ]
        return Object(tuple(kept), (), (), shape.indexes)

    return each(type_, without)


@expression_case(ast.Unpack)
def _unpack(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    pattern, source = node.children
    binder = Binder("=", scope)
    names_ahead(pattern, scope, binder)
    given = typed(source, scope, guided(implied(narrow(pattern))))
    return Typed(given.type, bound(pattern, given, binder), Form.ACCESS)
