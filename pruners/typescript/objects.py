"""Object literals."""

from __future__ import annotations

from typing import Any

from chopchop import EMPTY, Leaf, pruner
from chopchop.rules import Refused, narrow, prefer, require, rule, word

from ..values import Value, replace, value
from .annotations import literal_type
from .assignability import assignable, best
from .bodies import checked_body, entered
from .containers import NEW_VALUE, check_place, kept_type, only_target, part_want
from .contexts import member_context, signature_context
from .filters import truthy
from .headers import function_type, header
from .indexing import well_known_symbol
from .judgements import checked, expression_case, grown, trusted, typed, unsupported
from .mentions import words_in
from .names import named
from .operators import KEY
from .scopes import FlowScope, Receiver
from .shapes import constraint_of, is_generic, is_object, may_be_absent, shape_of
from .spelling import described
from .structures import NEEDS_ITSELF, with_pending
from .syntax import Tree, ast, elements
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
    Index,
    IntersectionType,
    Member,
    Object,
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
    settled,
    without_undefined,
)
from .unmodeled import needs_judge, prefixed
from .wants import ANYTHING, FROZEN, Form, Typed, TypeWant, guided
from .world import TypeWorld

_MAX_CHOICES = 32


_COMPUTED = "a computed key"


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
    check_place(world, want, "an object")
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
        if type(this) is Object and not world.is_judged:
            _check_getters(narrow(node.children[0]), _ObjectSoFar(want, scope, this), this)
    return Typed(_whole(state), state.scope, NEW_VALUE | state.form & Form.SENSITIVE)


def _check_getters(listed: Tree, start: _ObjectSoFar, this: Object) -> None:
    """Refuses `get x() { return f(this); }`, if `f` needs the type of `x`."""
    for part in elements(listed):
        if type(part) is ast.ObjectMethod and getattr(part.children[0], "text", "") == "get ":
            key, _ = member_key(part.children[1], start.scope)
            if isinstance(key, str) and part.children[2].children[2] is None:
                scope = start.scope.at(is_result_only=True)
                try:
                    _method(
                        part, _ObjectSoFar(start.want, scope, with_pending(this, {key})), key, None
                    )
                except Refused as refusal:
                    why = f'"{key}" needs a type, since its value depends on it'
                    require(refusal.why != NEEDS_ITSELF, why)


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
    if target := only_target(world, want):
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
    wanted = part_want(world, want, context, f'"{name}"')
    if type(node) is ast.Shorthand:
        result = wanted.check(trusted(named(written, scope, wanted)))
    else:
        result = checked(node.children[1], scope, wanted)
    member = Member(kept_type(result, want, context), False, want is FROZEN)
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
    signature, scope = checked_body(body, written, outer, expected, not role)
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
        sure = [] if may_be_absent(world, source.type) else members(constraint_of(world, type_))
        for shape in [shape_of(world, member) for member in sure]:
            for name, given in state.choices[0].fields:
                is_kept = (
                    given.kind == "spread"
                    or name not in shape.fields
                    or shape.fields[name].optional
                )
                require(is_kept, f'"{name}" is given, and then overwritten')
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
