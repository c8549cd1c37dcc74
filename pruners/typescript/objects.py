"""Object literals."""

from __future__ import annotations

from typing import Any

from chopchop import EMPTY, Leaf, pruner
from chopchop.rules import Refused, narrow, prefer, require, rule, word

from ..values import Value, replace, value
from .assignability import assignable, best
from .bodies import checked_body, entered
from .containers import NEW_VALUE, check_place, kept_type, only_target, part_want
from .contexts import member_context, signature_context
from .filters import truthy
from .functions import function_value
from .headers import Header, function_type, header
from .judgements import expression_case, grown, hint_at_value, trusted, typed, unsupported
from .member_keys import member_key
from .mentions import returned_by, words_in
from .names import named
from .receivers import discriminated, early_this, expected_this, returning_itself, with_this_marker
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
    Signature,
    Type,
    UnionType,
    either,
    members,
)
from .unions import (
    is_numeric,
    may_be_missing,
    optional,
    settled,
    without_undefined,
)
from .unmodeled import needs_judge, prefixed
from .wants import ANYTHING, FROZEN, Form, Typed, TypeWant, guided
from .world import TypeWorld

_MAX_CHOICES = 32


_COMPUTED = "a computed key"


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
    expected = expected_this(world, want) if world.has_option("noImplicitThis") else ANY
    this = UNSETTLED if expected is None or type(expected) is UnionType else expected
    state = grown(node.children[0], _property, _ObjectSoFar(want, scope, this))
    whole = _whole(state)
    if this is UNSETTLED and state.form & Form.LAMBDA:
        # Its methods use `this`, whose type is known only now.
        listed = narrow(node.children[0])
        if expected is None:
            state, whole = _with_own_this(listed, _ObjectSoFar(want, scope, this), state)
        else:
            start = _ObjectSoFar(want, scope, discriminated(world, expected, whole))
            whole = _whole(state := grown(listed, _property, start))
    return Typed(whole, state.scope, NEW_VALUE | state.form & Form.SENSITIVE)


def _with_own_this(
    listed: Tree, start: _ObjectSoFar, state: _ObjectSoFar
) -> tuple[_ObjectSoFar, Type]:
    """Checks the members again, with the object's type as `this`, until that type is stable."""
    whole = returning_itself(_whole(state), listed, start.scope, "this", start.this)
    for _ in range(4):
        if settled(whole) is start.this:
            break
        start = replace(start, this=settled(whole))
        state = grown(listed, _property, start)
        whole = returning_itself(_whole(state), listed, start.scope, "this", start.this)
    if type(start.this) is Object and not start.scope.world.is_judged:
        _check_getters(listed, start, start.this)
    return state, whole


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
    context = with_this_marker(world, member_context(world, want.context, name), want.context)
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
        hint_at_value(node.children[1], scope, wanted)
        result = _value(node.children[1], scope, wanted, state.this, early_this(world, want))
    member = Member(kept_type(result, want, context), False, want is FROZEN)
    form = result.form & Form.SENSITIVE
    if result.form & Form.LAMBDA and type(node) is ast.Property:
        function = narrow(node.children[1])
        form |= Form.LAMBDA * (type(function) is ast.FunctionValue and "this" in words_in(function))
    return _with_member(state, key, member, result.scope, form)


@rule
def _value(node: Tree, scope: FlowScope, want: TypeWant, this: Type, early: Type | None) -> Typed:
    """What follows a key. A `function` has the same `this` there as a method."""
    if type(node) is not ast.FunctionValue:
        return typed(node, scope, want)
    result = function_value(node, scope, want, this)
    if (
        early
        and signature_context(scope.world, want.context)
        and _infers_from_this(*map(narrow, node.children[-2:]))
    ):
        inferred = function_value(narrow(node), scope.at(is_result_only=True), want, early)
        result = replace(result, type=inferred.type)
    return want.check(trusted(result))


def _infers_from_this(head: Tree, body: Tree) -> bool:
    """Whether the result of a function is inferred, and may depend on `this`."""
    return head.children[2] is None and "this" in words_in(body) and any(returned_by(body))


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

    def check(
        head: Tree, body: Tree, around: FlowScope, this: Type
    ) -> tuple[Header, Signature, FlowScope]:
        receiver = Receiver((expected and expected.this) or this)
        written = header(head, entered(around, flavor, receiver, keeps_facts=True), expected, role)
        return written, *checked_body(body, written, around, expected, not role)

    written, signature, scope = check(head, body, outer, state.this)
    early = expected and early_this(outer.world, state.want)
    if early and _infers_from_this(head := narrow(head), body := narrow(body)):
        _, signature, _ = check(head, body, outer.at(is_result_only=True), early)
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
