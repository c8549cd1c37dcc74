"""Fields, methods, accessors and constructors."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop import Leaf
from chopchop.rules import Refused, narrow, require, rule, word

from ..values import replace
from .access import assigned_mark
from .annotations import annotation_of
from .assignability import assignable
from .bodies import checked_body, constructed, left_function, provisional
from .class_bodies import (
    VISIBILITY,
    ClassHead,
    ClassSoFar,
    MemberName,
    body_of,
    check_overriding,
    existing_member,
    inherited_member,
    inside_member,
    marks_of,
    name_of,
    with_access,
    with_body,
    with_member,
)
from .functions import check_implementation
from .headers import (
    CONSTRUCTOR,
    Header,
    function_type,
    header,
    in_order_of_trial,
    written_signature,
)
from .interfaces import own_parameters
from .judgements import checked
from .mentions import words_in
from .names import SUPER_CALLED
from .object_types import index_signatures
from .scopes import FlowScope
from .shapes import shape_of
from .spelling import shown
from .substitution import generalized
from .syntax import Tree, ast
from .types import (
    HAS_UNSETTLED,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    Member,
    Signature,
    Type,
)
from .unions import only, optional, settled, widened
from .unmodeled import needs_judge, prefixed
from .wants import Guided, TypeWant

_UNTYPED: Final = "untyped"
"""Among the modifiers of a setter whose parameter has the type of its getter."""


@rule
def class_member(node: Tree, state: ClassSoFar) -> ClassSoFar:
    if type(node) is ast.Nothing:
        require(state.overloads is None, "a body must come next")
        return state
    if type(node) is ast.Prefixed:
        state = replace(state, scope=prefixed(node.children[0], state.scope))
        if state.scope.world.is_judged and isinstance(node.children[0], Leaf):
            return _suppressed(node.children[1], state)
        return class_member(node.children[1], state)
    if type(node) is ast.StaticBlock:
        needs_judge(state.scope, "a static block")
        return state
    if type(node) is ast.IndexField:
        return _index_signature(node, state)
    if type(node) is ast.ClassField:
        return _initialized(node.children[1], _field(node.children[0], state), state)
    name = name_of(node.children[0], state)
    if type(node) is ast.OptionalMethod:
        return _optional_method(node.children[1], name, state)
    making = {"unassigned": state.unassigned} if name.role == CONSTRUCTOR else {}
    getter = (
        existing_member(state, name)
        if name.role == "set" and (name.is_static, name.name, "get") in state.seen
        else None
    )
    context = getter and Signature((getter.type,), 1, None, VOID)
    written = header(node.children[1], inside_member(state, name, **making), context, name.role)
    return _method(node.children[2], name, written, state)


def _suppressed(node: Tree, state: ClassSoFar) -> ClassSoFar:
    """A member whose first line may have any error, such as a missing body."""
    try:
        return replace(class_member(node, state), overloads=None)
    except Refused:
        head = narrow(node)
        while type(head) in (ast.ClassField, ast.FieldHead, ast.ClassMethod, ast.OptionalMethod):
            head = head.children[0]
        if type(head) is not ast.MemberName:
            return state
        name = name_of(head, state)
        return (
            state if name.role else with_member(state, name, Member(UNMODELED, kind=""), name.scope)
        )


def _optional_method(node: Tree, name: MemberName, state: ClassSoFar) -> ClassSoFar:
    is_plain = not (name.role or state.overloads or {"async", "*"} & set(name.words))
    require(is_plain and not name.name.startswith("#"), "this method cannot be optional")
    signature, inner = written_signature(node, inside_member(state, name))
    type_ = optional(function_type(replace(signature, is_method=True)))
    scope = left_function(inner, name.scope)
    return with_member(state, name, Member(type_, True, kind="method"), scope)


def _index_signature(node: Tree, state: ClassSoFar) -> ClassSoFar:
    require(state.overloads is None, "a body must come next")
    indexes, scope = index_signatures(node, state.scope)
    marks = {(False, f"[{shown(index.key)}]", "index") for index in indexes}
    require(state.seen.isdisjoint(marks), "this index signature is given twice")
    body = body_of(scope.world, state.head.instance)
    merged = {index.key: index for index in (*body.indexes, *indexes)}
    body = replace(body, indexes=tuple(merged.values()))
    world = with_body(scope.world, state.head.instance, body)
    return replace(state, scope=scope.in_world(world), seen=state.seen | marks)


class _FieldHead(NamedTuple):
    name: MemberName
    mark: str | None
    type: Type | None


@rule
def _field(node: Tree, state: ClassSoFar) -> _FieldHead:
    name, mark, annotation = (
        name_of(node.children[0], state),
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
    type_, inner = annotation_of(annotation, inside_member(state, name))
    type_ = optional(type_) if mark == "?" else type_
    check_overriding(state, name, Member(type_, mark == "?", access=name.access))
    return _FieldHead(name._replace(scope=left_function(inner, name.scope)), mark, type_)


@rule
def _initialized(node: Tree, head: _FieldHead, state: ClassSoFar) -> ClassSoFar:
    (name, mark, type_), world = head, state.scope.world
    is_readonly, is_abstract, is_ambient = (
        "readonly" in name.words,
        "abstract" in name.words,
        state.scope.site.is_ambient or "declare" in name.words,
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
        old = inherited_member(state, name)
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
        state = with_member(state, name, Member(type_, mark == "?", is_readonly), name.scope)
        if mark:
            return replace(state, initialized=state.initialized | {key})
        return state if is_free else replace(state, unassigned=state.unassigned | {name.name})
    require(mark != "!" and not is_abstract, "this field cannot have a value")
    early = with_member(
        state,
        name,
        Member(
            type_ or (old.type if (old := existing_member(state, name)) else UNSETTLED),
            mark == "?",
            is_readonly,
        ),
        name.scope,
    )
    others = [(is_static, each) for is_static, each, _ in state.seen if is_static != name.is_static]
    ready = state.initialized.union(["static " * is_static + each for is_static, each in others])
    inner = inside_member(early, name._replace(scope=early.scope), initialized=ready)
    if name.is_static:
        inner = inner.at(runs_from=name.scope.site.runs_from)
    given = checked(
        node, inner, (TypeWant if type_ else Guided)("the value of this field", type_ or UNKNOWN)
    )
    is_inferred = type_ is None
    if type_ is None:
        type_ = settled(given.type) if is_readonly else widened(given.type)
        if given.scope.notes.is_guessed and not type_.traits & HAS_UNSETTLED:
            type_ = UNSETTLED
        type_ = optional(type_) if mark == "?" else type_
    state = with_member(
        state,
        name,
        Member(type_, mark == "?", is_readonly, is_inferred=is_inferred),
        left_function(given.scope, name.scope),
    )
    return replace(state, initialized=state.initialized | {key})


@rule
def _method(body: Tree, name: MemberName, written: Header, state: ClassSoFar) -> ClassSoFar:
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
            and (old := existing_member(state, name))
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
                after,
                seen=state.seen,
                overloads=((name.is_static, name.name), signatures),
                access=name.access,
            )
        )
    require(not (is_abstract or is_ambient), "this method cannot have a body")
    if earlier:
        check_implementation(state.scope.world, earlier, provisional(written), True)
    old = existing_member(state, name)
    if name.role == "get" and written.returns is None and old and old.writes:
        written = written._replace(returns=old.writes)  # The type that its setter spells out.
    if name.role == "set" and written.is_sensitive:
        name = name._replace(words=(*name.words, _UNTYPED))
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
    for key, member, is_override in written.properties:
        field = MemberName(key, (member.access,), early.scope)
        require(
            not is_override or inherited_member(early, field),
            f'the base class has no "{key}" to override',
        )
        require(key != CONSTRUCTOR, f'a member cannot be called "{key}"')
        require(early.seen.isdisjoint(marks_of(field)), f'"{key}" is already declared')
        early = with_member(early, field, member, early.scope)
    written = written._replace(scope=written.scope.in_world(early.scope.world))
    if name.role == CONSTRUCTOR:
        return _constructor(body, written, replace(early, overloads=None))
    signature, scope = checked_body(body, written, name.scope, None)
    if earlier:
        check_implementation(scope.world, earlier, signature, True)
    return replace(_with_signatures(state, name, earlier or (signature,), scope), overloads=None)


def _with_signatures(
    state: ClassSoFar, name: MemberName, signatures: tuple[Signature, ...], scope: FlowScope
) -> ClassSoFar:
    head, world = state.head, state.scope.world
    if name.role == CONSTRUCTOR:
        made = tuple([constructor_signature(head, signature) for signature in signatures])
        body = replace(body_of(world, head.statics), constructs=in_order_of_trial(made))
        world = with_body(world, head.statics, with_access(body, head, name.access))
        return replace(state, scope=scope.in_world(world), seen=state.seen | marks_of(name))
    if not name.role:
        type_ = function_type(*[replace(signature, is_method=True) for signature in signatures])
        return with_member(state, name, Member(type_, kind="method"), scope)
    old, signature = existing_member(state, name), signatures[0]
    has_other = (name.is_static, name.name, "set" if name.role == "get" else "get") in state.seen
    require(
        not (has_other and old) or old.is_abstract == ("abstract" in name.words),
        "both accessors must be abstract, or neither",
    )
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
            or VISIBILITY.index(old.access) >= VISIBILITY.index(name.access),
            "a getter must be as visible as its setter",
        )
        member = Member(
            old.type if old else taken,
            kind="accessor" if old and old.kind == "accessor" else "setter",
            writes=None if _UNTYPED in name.words else taken,
            write_access=name.access,
        )
        name = name._replace(words=(old.access, *name.words)) if old and has_other else name
    return with_member(state, name, member, scope)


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
