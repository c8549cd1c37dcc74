"""Object and function types, and the members that they share with interfaces."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.rules import narrow, require, rule, word

from ..values import replace
from .annotations import OTHER_TYPES, Annotation, annotated, annotation_of
from .assignability import assignable
from .bodies import left_function
from .headers import function_type, header, in_order_of_trial, written_signature
from .judgements import grown
from .member_keys import member_key
from .scopes import FlowScope, Receiver
from .shapes import is_generic, shape_of
from .spelling import shown
from .syntax import Tree, ast
from .types import (
    NEVER,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    UNMODELED,
    Index,
    LiteralType,
    Member,
    Object,
    Signature,
    Type,
    either,
    members,
)
from .unions import is_numeric, is_unit, optional
from .unmodeled import needs_judge
from .world import TypeWorld

COMPUTED: Final = "[computed "
"""Starts the name of a member whose key is not modeled."""


class FieldsSoFar(NamedTuple):
    body: Object
    scope: FlowScope
    bases: tuple[Type, ...] = ()


def _object_type(node: Tree, scope: FlowScope) -> Annotation:
    receiver = scope.site.receiver
    body, after, _ = grown(
        node.children[0],
        next_field,
        FieldsSoFar(SOMETHING, scope.at(receiver=Receiver()) if receiver.this else scope),
    )
    return body, after.at(receiver=receiver) if receiver.this else after


def _function_type(node: Tree, scope: FlowScope) -> Annotation:
    signature, scope = written_signature(node.children[1], scope)
    if (new := word(node.children[0])) is None:
        return function_type(signature), scope
    _check_construct(signature)
    return Object(constructs=(signature,), origin="type" if new == "new" else "abstract"), scope


def _check_construct(signature: Signature) -> None:
    require(
        not (signature.this or signature.predicate), "a constructor has no `this`, and is no guard"
    )


def member_name(node: Tree, scope: FlowScope) -> tuple[str, FlowScope]:
    name, scope = member_key(node, scope)
    if not isinstance(name, str):
        needs_judge(scope, "this computed name")
        return f"{COMPUTED}{hash(narrow(node))}]", scope
    return name, scope


def index_signatures(node: Tree, scope: FlowScope) -> tuple[tuple[Index, ...], FlowScope]:
    """One for each type of key in `[key: string | symbol]: T`."""
    readonly, written_key, written = node.children
    key, scope = annotated(written_key, scope)
    keys = members(scope.world.resolved(key))
    is_plain = bool(keys) and {STRING, NUMBER, SYMBOL}.issuperset(keys)
    if not is_plain:
        require(
            keys and not any(map(is_unit, keys)) and not is_generic(either(*keys)),
            "an index signature is for string, number or symbol",
        )
        needs_judge(scope, "an index signature with this type of key")
    type_, scope = annotation_of(written, scope)
    if not is_plain:
        return (Index(STRING, UNMODELED),), scope
    return tuple([Index(one, type_, readonly is not None) for one in keys]), scope


def _accessor(
    head: Tree, role: str, old: Member | None, scope: FlowScope
) -> tuple[Member, FlowScope]:
    """A getter, a setter, or the setter after a getter."""
    is_pair = old and role == "set" and old.kind == "accessor" and old.writes is None
    require(old is None or is_pair, "only a setter can repeat a name, after its getter")
    found = header(head, scope.at(level=scope.site.level + 1, name=""), None, role)
    scope = left_function(found.scope, scope)
    if role == "get":
        require(found.returns and not found.predicate, "this getter needs a type")
        return Member(found.returns or NEVER, False, True, kind="accessor"), scope
    taken = found.parameters[0]
    return Member(old.type if old else taken, kind="accessor", writes=taken), scope


@rule
def next_field(node: Tree, state: FieldsSoFar) -> FieldsSoFar:
    body, scope, bases = state
    fields = dict(body.fields)
    match node:
        case ast.CallableField(new, head):
            signature, scope = written_signature(head, scope)
            if new:
                _check_construct(signature)
            body = (
                replace(body, constructs=in_order_of_trial((*body.constructs, signature)))
                if new
                else replace(body, calls=in_order_of_trial((*body.calls, signature)))
            )
            return FieldsSoFar(body, scope, bases)
        case ast.IndexField():
            indexes, scope = index_signatures(node, scope)
            keys = {index.key for index in indexes if index.type is not UNMODELED}
            require(
                not any(index.key in keys for index in body.indexes),
                "this index signature is given twice",
            )
            body = replace(body, indexes=(*body.indexes, *indexes))
        case ast.AccessorField(role, key, head):
            name, scope = member_name(key, scope)
            fields[name], scope = _accessor(head, word(role).strip(), fields.get(name), scope)
        case ast.Field(readonly, key, mark, written):
            name, scope = member_name(key, scope)
            require(name not in fields, f'"{name}" is given twice')
            type_, scope = annotation_of(written, scope)
            fields[name] = Member(
                optional(type_) if mark else type_, mark is not None, readonly is not None
            )
        case ast.MethodField(key, mark, head):
            name, scope = member_name(key, scope)
            old = fields.get(name)
            require(
                name != "new"
                and (old is None or (old.kind == "method" and not old.optional and mark is None)),
                f'"{name}" is given twice',
            )
            signature, scope = written_signature(head, scope)
            earlier = old.type.calls if old and type(old.type) is Object else ()
            type_ = function_type(*earlier, replace(signature, is_method=True))
            fields[name] = Member(
                optional(type_) if mark else type_, mark is not None, kind="method"
            )
    if type(node) is ast.Field and name.isdigit() and getattr(key, "terminal", "") == "STRING":
        fields[name] = fields[name]._replace(key=LiteralType("string", name))
    listed = [(name, member) for name, member in fields.items() if not name.startswith(COMPUTED)]
    body = replace(body, fields=tuple(listed))
    if body.indexes:
        check_indexes(scope.world, body)
    if type(node) is ast.Field:
        _check_against(scope.world, Object(((name, fields[name]),)), bases)
    return FieldsSoFar(body, scope, bases)


def check_indexes(world: TypeWorld, type_: Type) -> None:
    shape = shape_of(world, type_)
    for index in shape.indexes:
        named = [
            (f'"{n}"', m.type)
            for n, m in shape.fields.items()
            if not (m.owner and n.startswith("#"))
            if (index.key is SYMBOL and n.startswith("[Symbol."))
            or (
                shape.index_for(n)
                and (index.key is STRING or (index.key is NUMBER and is_numeric(n)))
            )
        ]
        others = [
            ("an index signature", other.type)
            for other in shape.indexes
            if other.key is NUMBER and index.key is STRING
        ]
        for what, found in named + others:
            require(
                assignable(world, found, index.type), f"{what} does not fit the index signature"
            )


def _check_against(world: TypeWorld, own: Type, bases: tuple[Type, ...]) -> None:
    fields = shape_of(world, own).fields
    for base in bases:
        inherited = shape_of(world, base).fields
        for name in fields:
            if name in inherited:
                mine, theirs = fields[name], inherited[name]
                fits = (
                    theirs.access == "public"
                    and mine.optional <= theirs.optional
                    and assignable(world, mine.type, theirs.type)
                )
                require(fits, f'"{name}" does not fit the member of {shown(base)}')


OTHER_TYPES.update({ast.ObjectType: _object_type, ast.FunctionType: _function_type})
