"""Array and object literals."""

from __future__ import annotations

from typing import Any

from chopchop import EMPTY, Leaf, pruner
from chopchop.rules import narrow, prefer, require, rule, word

from ..values import Value, replace, value
from .ambiguities import after_less
from .annotations import literal_type
from .assignability import assignable, best
from .bodies import checked_body, entered
from .contexts import element_context, member_context, signature_context, stored, wants_tuple
from .filters import truthy
from .headers import function_type, header
from .indexing import well_known_symbol
from .judgements import checked, expression_case, grown, trusted, typed, unsupported
from .mentions import words_in
from .names import named
from .operators import KEY
from .protocols import element_of
from .scopes import FlowScope, Receiver
from .shapes import constraint_of, is_generic, is_object, rest_element, shape_of
from .spelling import described
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    WILD,
    Array,
    Index,
    IntersectionType,
    Member,
    Object,
    Tuple,
    Type,
    either,
    members,
)
from .unions import (
    is_numeric,
    key_name,
    may_be_missing,
    optional,
    present,
    regular,
    settled,
    without_undefined,
)
from .unmodeled import needs_judge, prefixed
from .wants import ANYTHING, CONDITION, FROZEN, Form, Iterated, Returned, Typed, TypeWant, guided
from .world import TypeWorld

_NEW = Form.TRUTHY | Form.NEVER_EQUAL | Form.CONTEXTUAL | Form.PURE
_MAX_CHOICES = 32
_MAX_TUPLE = 10_000
_COMPUTED = "a computed key"


def _check_place(world: TypeWorld, want: TypeWant, what: str) -> None:
    require(want is not CONDITION, "this is always truthy, so it is no condition")
    require(
        want.takes_objects(world), lambda: f"this is {what}, and {want.place} must be {want.goal}"
    )


def _only_target(world: TypeWorld, want: TypeWant) -> Type | None:
    """The one type of object that is wanted, so that each part must fit its part of it."""
    is_binding = type(want) is TypeWant or (
        type(want) is Returned and want.is_binding and not want.is_inferred and not want.is_async
    )
    target = present(world.resolved(want.type))
    return target if is_binding and is_object(target) and not is_generic(target) else None


def _part_want(world: TypeWorld, want: TypeWant, context: Type | None, place: str) -> TypeWant:
    if want is FROZEN:
        return FROZEN
    return TypeWant(place, context) if context and _only_target(world, want) else guided(context)


def _kept(result: Typed, want: TypeWant, context: Type | None) -> Type:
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
    _check_place(world, want, "an array")
    is_tuple = want is FROZEN or wants_tuple(world, want.context)
    state = grown(node.children[0], _element, _ArraySoFar(want, scope, is_tuple))
    form = (
        _NEW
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
        result = checked(node, state.scope, _part_want(world, want, context, "this element"))
        type_, is_spread = _kept(result, want, context), False
    if state.is_tuple and (rest or is_spread):
        rest = Array(either(rest_element(world, rest) or NEVER, type_))
    elif state.is_tuple or type_ not in elements:
        elements += (type_,)
    form = state.form | result.form & (Form.SENSITIVE | Form.HAS_LESS)
    return _ArraySoFar(want, result.scope, state.is_tuple, elements, rest, form)


@rule
def member_key(node: Tree, scope: FlowScope) -> tuple[str | Type, FlowScope]:
    """The name of a member, or the type of a computed key that names none."""
    if isinstance(node, Leaf):
        text = word(node)
        return (key_name(literal_type(text)) or "") if node.terminal in (
            "STRING",
            "NUMBER",
        ) else text, scope
    key = typed(node.children[0], scope, KEY)
    name = well_known_symbol(key) or key_name(key.type)
    if name is None and key.type is SYMBOL and key.reference and key.writes is None:
        needs_judge(scope, "a unique symbol as a name")
    return key.type if name is None else name, key.scope


@value
class _ObjectSoFar(Value):
    want: TypeWant
    scope: FlowScope
    this: Type
    choices: tuple[Object, ...] = (Object(origin="fresh"),)
    """It has several shapes if a union is spread."""
    written: frozenset[str] = frozenset()
    others: tuple[Type, ...] = ()
    """What is spread and has no members to list: `any`, or a type parameter."""
    form: int = 0


@expression_case(ast.Object)
def _object(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    world = scope.world
    _check_place(world, want, "an object")
    this = present(world.resolved(want.context or UNSETTLED))
    this = this if is_object(this) else UNSETTLED
    this = this if world.has_option("noImplicitThis") else ANY
    state = grown(node.children[0], _property, _ObjectSoFar(want, scope, this))
    if this is UNSETTLED and state.form & Form.LAMBDA:
        # Its methods use `this`, whose type is known only now.
        for _ in range(4):
            if (found := settled(_whole(state))) is this:
                break
            this = found
            state = grown(narrow(node.children[0]), _property, _ObjectSoFar(want, scope, this))
    return Typed(_whole(state), state.scope, _NEW | state.form & Form.SENSITIVE)


def _whole(state: _ObjectSoFar) -> Type:
    own = either(*state.choices)
    return (
        state.scope.world.resolved(IntersectionType((*state.others, settled(own))))
        if state.others
        else own
    )


@pruner
def _named_property(node: Tree, name: str) -> Any:
    if type(node) is ast.Property:
        return ast.Property(_named_property(node.children[0], name), node.children[1])
    return node.among([name]) if type(node) is Leaf else EMPTY


@rule
def _property(node: Tree, state: _ObjectSoFar) -> _ObjectSoFar:
    scope, want, world = state.scope, state.want, state.scope.world
    if type(node) is ast.Prefixed:
        scope = prefixed(node.children[0], scope)
        if world.is_judged:
            return replace(state, scope=scope, others=(*state.others, UNMODELED))
        return _property(node.children[1], state)
    if type(node) is ast.Spread:
        return _spread(
            typed(node.children[0], scope, _Spreadable("what is spread", want.type)), state
        )
    if target := _only_target(world, want):
        fields = shape_of(world, target).fields
        if lacking := [
            n for n in fields if n not in dict(state.choices[0].fields) and not fields[n].optional
        ]:
            prefer(node, lambda space: _named_property(space, lacking[0]))
    written = node.children[type(node) is ast.ObjectMethod]
    if type(node) is ast.Shorthand:
        named(written, scope, ANYTHING)
    key, scope = member_key(written, scope)
    name = key if isinstance(key, str) else "0" if assignable(world, key, NUMBER) else " "
    context = member_context(world, want.context, name)
    if target and isinstance(key, str) and context is None:
        shape = shape_of(world, target)
        require(
            shape.is_empty or shape.is_open, lambda: f'{described(target)} has no member "{key}"'
        )
    if type(node) is ast.ObjectMethod:
        return _method(node, replace(state, scope=scope), key, context)
    wanted = _part_want(world, want, context, f'"{name}"')
    if type(node) is ast.Shorthand:
        result = wanted.check(trusted(named(written, scope, wanted)))
    else:
        result = checked(node.children[1], scope, wanted)
    member = Member(_kept(result, want, context), False, want is FROZEN)
    return _with_member(state, key, member, result.scope, result.form & Form.SENSITIVE)


def _with_member(
    state: _ObjectSoFar,
    key: str | Type,
    member: Member,
    scope: FlowScope,
    form: int,
    role: str = "",
) -> _ObjectSoFar:
    written = state.written
    if isinstance(key, str):
        roles = {f"{role} {key}"} if role else {f"get {key}", f"set {key}"}
        require(written.isdisjoint(roles), f'"{key}" is given twice')
        written |= roles
    else:
        written |= {_COMPUTED}

    def added(before: Object) -> Object:
        fields, indexes = dict(before.fields), {index.key: index.type for index in before.indexes}
        if isinstance(key, str):
            fields[key] = member
            # The index signature of what is spread does not outlast a member that is written.
            indexes = indexes if _COMPUTED in written else {}
        else:
            kinds = [kind for kind in (NUMBER, SYMBOL) if assignable(scope.world, key, kind)]
            indexes.setdefault(kinds[0] if kinds else STRING, NEVER)
        listed = [
            Index(
                kind,
                either(
                    type_,
                    *[
                        m.type
                        for n, m in [
                            *fields.items(),
                            ("0" if not isinstance(key, str) else "", member),
                        ]
                        if kind is STRING or is_numeric(n)
                    ],
                ),
            )
            for kind, type_ in indexes.items()
        ]
        return Object(tuple(fields.items()), (), (), tuple(listed), "fresh")

    return replace(
        state,
        scope=scope,
        choices=tuple(map(added, state.choices)),
        written=written,
        form=state.form | form,
    )


def _method(node: Tree, state: _ObjectSoFar, key: str | Type, context: Type | None) -> _ObjectSoFar:
    modifiers, _, head, body = node.children
    flavor, outer = word(modifiers) or "", state.scope
    role = flavor.strip() if flavor in ("get ", "set ") else ""
    expected = None if role else signature_context(outer.world, context)
    inner = entered(
        outer, flavor, Receiver((expected and expected.this) or state.this), keeps_facts=True
    )
    written = header(head, inner, expected, role)
    signature, scope = checked_body(body, written, outer, expected)
    form = (Form.SENSITIVE if written.is_sensitive else 0) | (
        Form.LAMBDA if "this" in words_in(narrow(body)) else 0
    )
    if not role:
        member = Member(function_type(replace(signature, is_method=True)), kind="method")
        return _with_member(state, key, member, scope, form)
    old = dict(state.choices[0].fields).get(key) if isinstance(key, str) else None
    type_ = signature.returns if role == "get" else signature.parameters[0]
    if old and UNSETTLED not in (old.type, type_) and old.type is not type_:
        needs_judge(scope, "a pair of accessors with different types, in an object,")
        type_ = UNMODELED
    kind = "setter" if role == "set" and not old else "property"
    member = Member(type_, False, role == "get" and not old, kind=kind)
    return _with_member(state, key, member, scope, form, role)


@value
class _Spreadable(TypeWant):
    @property
    def goal(self) -> str:
        return "an object"

    @property
    def inner(self) -> TypeWant:
        return guided(self.context)

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        found = members(truthy(world, constraint_of(world, type_)))
        return (
            bool(found) and all(m in WILD or is_object(m) for m in found) and (type_ is not UNKNOWN)
        )

    def takes_objects(self, world: TypeWorld) -> bool:
        return True


def _spread(source: Typed, state: _ObjectSoFar) -> _ObjectSoFar:
    world = source.scope.world
    type_ = truthy(world, source.type)
    if is_generic(type_) and may_be_missing(source.type) and not world.is_judged:
        return replace(state, scope=source.scope)  # It may add nothing.
    if type_ in WILD or is_generic(type_):
        return replace(state, scope=source.scope, others=(*state.others, type_))
    shapes = [shape_of(world, member) for member in members(type_)]
    full = [shape for shape in shapes if not shape.is_empty]
    is_partial = len(full) == 1 and (type_ is not source.type or len(shapes) > 1)
    shapes = (
        full if is_partial else shapes + [shape_of(world, SOMETHING)] * (type_ is not source.type)
    )
    if len(shapes) * len(state.choices) > _MAX_CHOICES:
        unsupported("spreading so many unions")
    choices = []
    for before, shape in [(before, shape) for before in state.choices for shape in shapes]:
        fields = dict(before.fields)
        for name, member in shape.fields.items():
            if member.access != "public":
                fields.pop(name, None)
                continue
            if member.owner and member.kind != "property":
                continue
            if member.kind == "setter":
                needs_judge(source.scope, "spreading a setter")
            found, is_optional = world.resolved(member.type), member.optional or is_partial
            if (old := fields.get(name)) and is_optional:
                found, is_optional = best(world, old.type, without_undefined(found)), old.optional
            else:
                require(
                    old is None or old.kind == "spread", f'"{name}" is given, and then overwritten'
                )
            fields[name] = Member(
                optional(found) if is_optional else found,
                is_optional,
                state.want is FROZEN,
                kind="spread",
            )
        indexes = shape.indexes
        if before.fields or before.indexes:
            indexes = tuple(
                [
                    i._replace(type=either(i.type, o.type))
                    for i in before.indexes
                    if (o := shape.index_by(i.key))
                ]
            )
        choices.append(
            Object(
                tuple(fields.items()),
                (),
                (),
                tuple([i._replace(readonly=False) for i in indexes]),
                "fresh",
            )
        )
    return replace(state, scope=source.scope, choices=tuple(dict.fromkeys(choices)))
