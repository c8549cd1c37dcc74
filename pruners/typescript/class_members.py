"""The members of a class, one at a time."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from chopchop.rules import narrow, require, rule, word

from ..values import Value, value
from .access import assigned_mark
from .annotations import annotation_of
from .assignability import assignable
from .functions import (
    check_implementation,
    checked_body,
    constructed,
    entered,
    left_function,
    provisional,
)
from .headers import CONSTRUCTOR, Header, function_type, header, in_order_of_trial
from .interfaces import member_name, own_parameters
from .judgements import checked, unsupported
from .mentions import words_in
from .names import SUPER_CALLED
from .scopes import FlowScope, Receiver
from .shapes import shape_of
from .spelling import shown
from .substitution import generalized
from .syntax import Tree, ast
from .types import (
    HAS_UNSETTLED,
    THIS,
    UNDEFINED,
    UNMODELED,
    UNSETTLED,
    VOID,
    Member,
    Named,
    Object,
    OwnDeclaration,
    Signature,
    Type,
)
from .unions import only, optional, settled, widened
from .wants import ANYTHING, TypeWant
from .world import TypeWorld

_VISIBILITY = ("private", "protected", "public")


class ClassHead(NamedTuple):
    """What stands before the `{` of a class."""

    instance: Named
    statics: Named
    is_abstract: bool
    outer: FlowScope
    """Static members see its types, and not the class's type parameters."""
    base: Type | None = None
    base_class: Type | None = None
    """Its static members, and its constructors with the type arguments that it is given."""
    interfaces: tuple[Type, ...] = ()


@value
class ClassSoFar(Value):
    head: ClassHead
    scope: FlowScope
    seen: frozenset[tuple[bool, str, str]] = frozenset()
    """Whether it is static, its name, and "get" or "set". Other members count as both."""
    unassigned: frozenset[str] = frozenset()
    """The fields that the constructor must assign."""
    initialized: frozenset[str] = frozenset()
    assigned: frozenset[str] | None = None
    """What the constructor has assigned, once there is one. It has "" if it never ends."""
    overloads: tuple[tuple[bool, str], tuple[Signature, ...]] | None = None


class _MemberName(NamedTuple):
    name: str
    words: tuple[str, ...]
    scope: FlowScope

    @property
    def is_static(self) -> bool:
        return "static" in self.words

    @property
    def access(self) -> str:
        written = next((each for each in self.words if each in _VISIBILITY), "public")
        return "private" if self.name.startswith("#") else written

    @property
    def role(self) -> str:
        return (
            CONSTRUCTOR
            if self.name == CONSTRUCTOR
            else next((w for w in self.words if w in ("get", "set")), "")
        )


@rule
def _name(node: Tree, state: ClassSoFar) -> _MemberName:
    words = tuple((word(node.children[0]) or "").split())
    require(
        "abstract" not in words or state.head.is_abstract,
        "only an abstract class has abstract members",
    )
    require(
        "abstract" not in words or not {"private", "async", "*"} & set(words),
        "this member cannot be abstract",
    )
    require("override" not in words or state.head.base, "this class extends no other")
    name, scope = member_name(node.children[1], state.scope)
    found = _MemberName(name, words, scope)
    require(
        not (name.startswith("#") and {*_VISIBILITY, "abstract"} & set(words)),
        "a name with `#` is private already",
    )
    require(
        name != "#constructor" and not (name == "prototype" and found.is_static),
        f'a member cannot be called "{name}"',
    )
    require(
        name != CONSTRUCTOR or set(words) <= set(_VISIBILITY),
        "a constructor cannot have these modifiers",
    )
    if state.overloads:
        require(
            state.overloads[0] == (found.is_static, name),
            f'the body of "{state.overloads[0][1]}" must come next',
        )
        first = state.head.statics if found.is_static else state.head.instance
        earlier = dict(body_of(scope.world, first).fields).get(name)
        require(not earlier or earlier.access == found.access, "overloads must be equally visible")
    require(state.seen.isdisjoint(_marks(found)), f'"{name}" is already declared')
    require(
        "override" not in words or _inherited(state, found),
        f'the base class has no "{name}" to override',
    )
    return found


def _marks(name: _MemberName) -> set[tuple[bool, str, str]]:
    roles = (name.role,) if name.role in ("get", "set") else ("get", "set")
    return {(name.is_static, name.name, role) for role in roles}


def _this(head: ClassHead) -> Type:
    return replace(THIS, bound=head.instance)


def _inherited(state: ClassSoFar, name: _MemberName) -> Member | None:
    head = state.head
    base = head.base_class if name.is_static else head.base
    if base is None or name.name.startswith("#"):
        return None
    shape = shape_of(state.scope.world, base, None if name.is_static else _this(head))
    return shape.fields.get(name.name) or (Member(UNSETTLED, kind="") if shape.is_open else None)


def _inside(state: ClassSoFar, name: _MemberName, **making: frozenset[str]) -> FlowScope:
    head, scope = state.head, name.scope
    receiver = Receiver(
        _this(head), head.base, head.base_class if name.role == CONSTRUCTOR else None, **making
    )
    if name.is_static:
        scope, receiver = (
            replace(scope, types=head.outer.types),
            Receiver(head.statics, head.base_class, None, **making),
        )
    return entered(scope, " ".join(word for word in name.words if word in ("async", "*")), receiver)


def body_of(world: TypeWorld, type_: Named) -> Object:
    body = world.definition(type_.declaration).body
    assert type(body) is Object
    return body


def with_body(world: TypeWorld, type_: Named, body: Object) -> TypeWorld:
    assert type(type_.declaration) is OwnDeclaration
    return world.defining(
        type_.declaration, world.definition(type_.declaration)._replace(body=body)
    )


def _existing(state: ClassSoFar, name: _MemberName) -> Member | None:
    """The member as an earlier round, or its other accessor, has left it."""
    owner = state.head.statics if name.is_static else state.head.instance
    return dict(body_of(state.scope.world, owner).fields).get(name.name)


def _defined(state: ClassSoFar, name: _MemberName, member: Member, scope: FlowScope) -> ClassSoFar:
    owner = state.head.statics if name.is_static else state.head.instance
    member = member._replace(
        access=name.access, owner=owner.declaration, is_abstract="abstract" in name.words
    )
    body = body_of(world := state.scope.world, owner)
    world = with_body(
        world, owner, replace(body, fields=tuple({**dict(body.fields), name.name: member}.items()))
    )
    state = replace(state, scope=scope.in_world(world), seen=state.seen | _marks(name))
    _check_overriding(state, name, member)
    return state


def _check_overriding(state: ClassSoFar, name: _MemberName, member: Member) -> None:
    world, head = state.scope.world, state.head
    if (old := _inherited(state, name)) and old.kind:
        kinds = (old.kind, member.kind)
        require(
            "private" not in (old.access, member.access)
            and _VISIBILITY.index(member.access) >= _VISIBILITY.index(old.access)
            and member.optional <= old.optional
            and (
                old.kind == member.kind
                or kinds == ("method", "property")
                or ("method" not in kinds and (old.is_abstract or not old.owner))
            )
            and assignable(world, member.type, old.type),
            f'"{name.name}" does not fit the member of the base class',
        )
    for interface in () if name.is_static else head.interfaces:
        if wanted := shape_of(world, interface, _this(head)).fields.get(name.name):
            fits = (
                member.access == "public"
                and member.optional <= wanted.optional
                and assignable(world, member.type, wanted.type)
            )
            require(fits, f'"{name.name}" does not fit the member of {shown(interface)}')


@rule
def class_member(node: Tree, state: ClassSoFar) -> ClassSoFar:
    if type(node) is ast.Nothing:
        require(state.overloads is None, "a body must come next")
        return state
    if type(node) is ast.Unsupported:
        unsupported("a static block")
    if type(node) is ast.ClassField:
        return _initialized(node.children[1], _field(node.children[0], state), state)
    name = _name(node.children[0], state)
    making = {"unassigned": state.unassigned} if name.role == CONSTRUCTOR else {}
    getter = (
        _existing(state, name)
        if name.role == "set" and (name.is_static, name.name, "get") in state.seen
        else None
    )
    context = getter and Signature((getter.type,), 1, None, VOID)
    written = header(node.children[1], _inside(state, name, **making), context, name.role)
    return _method(node.children[2], name, written, state)


class _FieldHead(NamedTuple):
    name: _MemberName
    mark: str | None
    type: Type | None


@rule
def _field(node: Tree, state: ClassSoFar) -> _FieldHead:
    name, mark, annotation = (
        _name(node.children[0], state),
        word(node.children[1]),
        node.children[2],
    )
    require(name.name != CONSTRUCTOR and state.overloads is None, "this cannot be a field")
    require(
        mark != "!" or (annotation and not {"static", "abstract"} & set(name.words)),
        "`!` is for an instance's field with a type",
    )
    if annotation is None:
        return _FieldHead(name, mark, None)
    type_, inner = annotation_of(annotation, _inside(state, name))
    type_ = optional(type_) if mark == "?" else type_
    _check_overriding(state, name, Member(type_, mark == "?", access=name.access))
    return _FieldHead(name._replace(scope=left_function(inner, name.scope)), mark, type_)


@rule
def _initialized(node: Tree, head: _FieldHead, state: ClassSoFar) -> ClassSoFar:
    (name, mark, type_), world = head, state.scope.world
    is_readonly, is_abstract, is_ambient = (
        "readonly" in name.words,
        "abstract" in name.words,
        state.scope.site.is_ambient,
    )
    key = "static " * name.is_static + name.name
    if type(node) is ast.Nothing:
        if type_ is None:
            require(world.is_judged, f'"{name.name}" needs a type or a value')
            type_ = UNMODELED
        is_free = (
            mark
            or name.is_static
            or is_abstract
            or is_ambient
            or assignable(world, UNDEFINED, only(world.resolved(type_), lambda m: m is not VOID))
        )
        is_free = is_free or not world.has_option("strictPropertyInitialization")
        old = _inherited(state, name)
        is_reset = (
            old
            and old.owner
            and not old.is_abstract
            and not (name.is_static or is_abstract or is_ambient)
        )
        require(
            not (is_reset and is_free), f'"{name.name}" would overwrite the field of the base class'
        )
        require(
            is_free or state.assigned is None or {name.name, ""} & state.assigned,
            f'the constructor does not assign "{name.name}"',
        )
        state = _defined(state, name, Member(type_, mark == "?", is_readonly), name.scope)
        if mark == "!":
            return replace(state, initialized=state.initialized | {key})
        return state if is_free else replace(state, unassigned=state.unassigned | {name.name})
    require(mark != "!" and not is_abstract, "this field cannot have a value")
    early = _defined(
        state,
        name,
        Member(
            type_ or (old.type if (old := _existing(state, name)) else UNSETTLED),
            mark == "?",
            is_readonly,
        ),
        name.scope,
    )
    ready = frozenset(
        [
            each.removeprefix("static ")
            for each in state.initialized
            if each.startswith("static ") == name.is_static
        ]
    )
    inner = _inside(early, name._replace(scope=early.scope), initialized=ready)
    if name.is_static:
        inner = inner.at(runs_from=name.scope.site.runs_from)
    given = checked(node, inner, TypeWant("the value of this field", type_) if type_ else ANYTHING)
    if type_ is None:
        type_ = settled(given.type) if is_readonly else widened(given.type)
        if given.scope.notes.is_guessed and not type_.traits & HAS_UNSETTLED:
            type_ = UNSETTLED
        type_ = optional(type_) if mark == "?" else type_
    state = _defined(
        state, name, Member(type_, mark == "?", is_readonly), left_function(given.scope, name.scope)
    )
    return replace(state, initialized=state.initialized | {key})


@rule
def _method(body: Tree, name: _MemberName, written: Header, state: ClassSoFar) -> ClassSoFar:
    is_ambient, is_abstract = state.scope.site.is_ambient, "abstract" in name.words
    earlier = state.overloads[1] if state.overloads else ()
    if type(body) is ast.Nothing:
        require(
            not written.has_default and not written.properties,
            "only a function with a body can have these parameters",
        )
        require(
            written.returns or name.role in (CONSTRUCTOR, "set"),
            "this signature needs a return type",
        )
        require(
            "*" not in name.words and (name.role in ("", CONSTRUCTOR) or is_abstract or is_ambient),
            "this needs a body",
        )
        scope, signatures = (
            left_function(written.scope, name.scope),
            (*earlier, written.signature(written.returns or VOID)),
        )
        if (
            is_ambient
            and not name.role
            and (old := _existing(state, name))
            and (name.is_static, name.name, "overloaded") in state.seen
        ):
            signatures = (*shape_of(scope.world, old.type).calls, *signatures)
        if (
            is_ambient
            and name.role == CONSTRUCTOR
            and (False, CONSTRUCTOR, "overloaded") in state.seen
        ):
            signatures = (*body_of(scope.world, state.head.statics).constructs, *signatures)
        after = _with_signatures(state, name, signatures, scope)
        if is_ambient and name.role in ("", CONSTRUCTOR):
            return replace(after, seen=state.seen | {(name.is_static, name.name, "overloaded")})
        return (
            after
            if is_abstract or is_ambient
            else replace(
                after, seen=state.seen, overloads=((name.is_static, name.name), signatures)
            )
        )
    require(not (is_abstract or is_ambient), "this method cannot have a body")
    if earlier:
        check_implementation(state.scope.world, earlier, provisional(written))
    old = _existing(state, name)
    is_known = (
        old
        and written.returns is None
        and name.role != "set"
        and (name.is_static, name.name, "set") not in state.seen
    )
    early = (
        state
        if is_known
        else _with_signatures(state, name, earlier or (provisional(written),), name.scope)
    )
    for key, member in written.properties:
        field = _MemberName(key, (member.access,), early.scope)
        require(early.seen.isdisjoint(_marks(field)), f'"{key}" is already declared')
        early = _defined(early, field, member, early.scope)
    written = written._replace(scope=written.scope.in_world(early.scope.world))
    if name.role == CONSTRUCTOR:
        return _constructor(body, written, replace(early, overloads=None))
    signature, scope = checked_body(body, written, name.scope, None)
    if earlier:
        check_implementation(scope.world, earlier, signature)
    return replace(_with_signatures(state, name, earlier or (signature,), scope), overloads=None)


def _with_signatures(
    state: ClassSoFar, name: _MemberName, signatures: tuple[Signature, ...], scope: FlowScope
) -> ClassSoFar:
    head, world = state.head, state.scope.world
    if name.role == CONSTRUCTOR:
        made = tuple([constructor_signature(head, signature) for signature in signatures])
        origin = (
            "abstract" if head.is_abstract else "class" if name.access == "public" else name.access
        )
        world = with_body(
            world,
            head.statics,
            replace(
                body_of(world, head.statics), constructs=in_order_of_trial(made), origin=origin
            ),
        )
        return replace(state, scope=scope.in_world(world), seen=state.seen | _marks(name))
    if not name.role:
        type_ = function_type(*[replace(signature, is_method=True) for signature in signatures])
        return _defined(state, name, Member(type_, kind="method"), scope)
    old, signature = _existing(state, name), signatures[0]
    has_other = (name.is_static, name.name, "set" if name.role == "get" else "get") in state.seen
    require(
        not (has_other and old and old.access != name.access and name.role == "get"),
        "a getter must be as visible as its setter",
    )
    if name.role == "get":
        member = Member(
            signature.returns,
            False,
            bool(old and old.readonly),
            kind="accessor",
            writes=old and old.writes,
            write_access=old.write_access if old else "public",
        )
    else:
        taken = signature.parameters[0]
        require(
            not (has_other and old)
            or _VISIBILITY.index(old.access) >= _VISIBILITY.index(name.access),
            "a getter must be as visible as its setter",
        )
        member = Member(
            old.type if old else taken, kind="accessor", writes=taken, write_access=name.access
        )
        name = name._replace(words=(old.access, *name.words)) if old and has_other else name
    return _defined(state, name, member, scope)


def constructor_signature(head: ClassHead, signature: Signature) -> Signature:
    if signature.variables:
        return signature
    made = replace(signature, returns=head.instance, is_method=True)
    return generalized(made, own_parameters(head.instance)) if head.instance.arguments else made


def _constructor(body: Tree, written: Header, state: ClassSoFar) -> ClassSoFar:
    end, scope = constructed(body, written, state.scope)
    marks = end.facts.known
    if state.head.base_class:
        is_called = SUPER_CALLED in marks if end.is_reachable else "super" in words_in(narrow(body))
        require(is_called, "this constructor must call `super(...)`")
    names = [path[2][-1] for path in marks if len(path) == 3 and isinstance(path[2], tuple)]
    assigned = frozenset(
        [name for name in names if assigned_mark(name) in marks] if end.is_reachable else [""]
    )
    lacking = sorted(state.unassigned - assigned) if end.is_reachable else []
    require(not lacking, lambda: f'the constructor does not assign "{lacking[0]}"')
    return replace(state, scope=scope, assigned=assigned)
