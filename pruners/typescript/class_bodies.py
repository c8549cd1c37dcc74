"""A class while it is being written, and how a member is added to it."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import narrow, require, rule, word

from ..values import Value, replace, value
from .assignability import assignable
from .bodies import entered
from .headers import CONSTRUCTOR
from .object_types import member_name
from .scopes import FlowScope, Receiver
from .shapes import shape_of
from .spelling import shown
from .structures import HIDDEN_CONSTRUCTOR
from .syntax import Tree
from .types import (
    THIS,
    UNDEFINED,
    UNSETTLED,
    Member,
    Named,
    Object,
    OwnDeclaration,
    Signature,
    Type,
)
from .unmodeled import needs_judge
from .world import TypeWorld

VISIBILITY = ("private", "protected", "public")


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
    access: str = "public"
    """That of the overloads."""


class MemberName(NamedTuple):
    name: str
    words: tuple[str, ...]
    scope: FlowScope

    @property
    def is_static(self) -> bool:
        return "static" in self.words

    @property
    def access(self) -> str:
        written = next((each for each in self.words if each in VISIBILITY), "public")
        return "private" if self.name.startswith("#") else written

    @property
    def role(self) -> str:
        return (
            CONSTRUCTOR
            if self.name == CONSTRUCTOR
            else next((w for w in self.words if w in ("get", "set")), "")
        )


@rule
def name_of(node: Tree, state: ClassSoFar) -> MemberName:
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
    for modifier in {"declare", "accessor"}.intersection(words):
        needs_judge(state.scope, f"`{modifier}` before a field")
    name, scope = member_name(node.children[1], state.scope)
    found = MemberName(name, words, scope)
    require(
        not (name.startswith("#") and {*VISIBILITY, "abstract"} & set(words)),
        "a name with `#` is private already",
    )
    require(
        name != "#constructor" and not (name == "prototype" and found.is_static),
        f'a member cannot be called "{name}"',
    )
    require(
        name != CONSTRUCTOR or set(words) <= set(VISIBILITY),
        "a constructor cannot have these modifiers",
    )
    if state.overloads:
        require(
            state.overloads[0] == (found.is_static, name),
            f'the body of "{state.overloads[0][1]}" must come next',
        )
        require(state.access == found.access, "overloads must be equally visible")
        require(
            "abstract" not in words and found.role in ("", CONSTRUCTOR),
            f'the body of "{name}" must come next',
        )
    if name.startswith("#"):
        if getattr(narrow(node.children[1]), "terminal", "") != "PRIVATE_NAME":
            needs_judge(scope, "a member whose name is a string that starts with `#`")
        twin = found._replace(words=("static",) * (not found.is_static))
        require(state.seen.isdisjoint(marks_of(twin)), f'"{name}" is already declared')
    require(state.seen.isdisjoint(marks_of(found)), f'"{name}" is already declared')
    require(
        "override" not in words or inherited_member(state, found),
        f'the base class has no "{name}" to override',
    )
    return found


def marks_of(name: MemberName) -> set[tuple[bool, str, str]]:
    roles = (name.role,) if name.role in ("get", "set") else ("get", "set")
    return {(name.is_static, name.name, role) for role in roles}


def _this(head: ClassHead) -> Type:
    return replace(THIS, bound=head.instance)


def inherited_member(state: ClassSoFar, name: MemberName) -> Member | None:
    head = state.head
    base = head.base_class if name.is_static else head.base
    if base is None or name.name.startswith("#"):
        return None
    shape = shape_of(state.scope.world, base, None if name.is_static else _this(head))
    return shape.fields.get(name.name) or (Member(UNSETTLED, kind="") if shape.is_open else None)


def inside_member(state: ClassSoFar, name: MemberName, **making: frozenset[str]) -> FlowScope:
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


def with_access(statics: Object, head: ClassHead, access: str) -> Object:
    """The static side of a class, which says how visible its constructor is."""
    if access == "public":
        return statics
    if not head.is_abstract:
        return replace(statics, origin=access)
    marker = Member(UNDEFINED, True, access=access, owner=head.statics.declaration)
    return replace(
        statics, fields=tuple({**dict(statics.fields), HIDDEN_CONSTRUCTOR: marker}.items())
    )


def existing_member(state: ClassSoFar, name: MemberName) -> Member | None:
    """The member as an earlier round, or its other accessor, has left it."""
    owner = state.head.statics if name.is_static else state.head.instance
    return dict(body_of(state.scope.world, owner).fields).get(name.name)


def with_member(
    state: ClassSoFar, name: MemberName, member: Member, scope: FlowScope
) -> ClassSoFar:
    owner = state.head.statics if name.is_static else state.head.instance
    member = member._replace(
        access=name.access, owner=owner.declaration, is_abstract="abstract" in name.words
    )
    body = body_of(world := scope.world, owner)
    world = with_body(
        world, owner, replace(body, fields=tuple({**dict(body.fields), name.name: member}.items()))
    )
    state = replace(state, scope=scope.in_world(world), seen=state.seen | marks_of(name))
    check_overriding(state, name, member)
    return state


def check_overriding(state: ClassSoFar, name: MemberName, member: Member) -> None:
    world, head = state.scope.world, state.head
    if (old := inherited_member(state, name)) and old.kind and member.kind:
        kinds = tuple([kind.replace("setter", "accessor") for kind in (old.kind, member.kind)])
        require(
            "private" not in (old.access, member.access)
            and VISIBILITY.index(member.access) >= VISIBILITY.index(old.access)
            and member.optional <= old.optional
            and (
                kinds[0] == kinds[1]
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
