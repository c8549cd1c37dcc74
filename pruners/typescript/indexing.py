"""Reading an element: `[key]` and `?.[key]`."""

from __future__ import annotations

from chopchop.rules import Refused, require

from ..values import replace, value
from .access import ONLY_MEMBERS, continued, is_writable, link_owner, narrowed_part
from .assignability import assignable
from .judgements import checked, suffix_case
from .narrowing import constant_key
from .scopes import GLOBAL
from .shapes import (
    constraint_of,
    has_members,
    is_generic,
    member_of,
    shape_of,
)
from .spelling import described, shown
from .substitution import keys_of
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    NON_PRIMITIVE,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    UNMODELED,
    UNSETTLED,
    WILD,
    Array,
    Index,
    IntersectionType,
    LiteralType,
    Mapped,
    Member,
    Operator,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import is_fresh, key_name, optional, primitive
from .wants import Form, Typed, TypeWant, readable
from .world import TypeWorld, remembered


@value
class _Indexing(TypeWant):
    """A key of `owner`."""

    owner: Type = ANY

    @property
    def context(self) -> None:
        return None

    @property
    def goal(self) -> str:
        return "a number" if self.type is NUMBER else f"a key of {shown(self.owner)}"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return element_at(world, self.owner, type_) is not None

    def takes_objects(self, world: TypeWorld) -> bool:
        return False

    def check(self, typed: Typed) -> Typed:
        self.require(typed.scope.world, _key_type(readable(typed), self.owner), typed)
        return typed


_POSITION = _Indexing("an index", NUMBER, Array(ANY))


def _key_type(index: Typed, owner: Type) -> Type:
    if name := well_known_symbol(index):
        return LiteralType("string", name)
    world = index.scope.world
    return (
        NUMBER
        if index.form & Form.NUMERIC_KEY and not element_at(world, owner, index.type)
        else index.type
    )


def well_known_symbol(key: Typed) -> str | None:
    path = key.reference.path if key.reference else ()
    return f"[Symbol.{path[2]}]" if len(path) == 3 and path[:2] == ("Symbol", GLOBAL) else None


@remembered
def element_at(world: TypeWorld, owner: Type, key: Type) -> Member | None:
    """What `value[key]` reads."""
    key = NUMBER if key is UNSETTLED and (type(owner) is Array or owner is STRING) else key
    if owner is UNSETTLED and element_at(world, ANY, key) is None:
        return None  # No declaration could make it a key.
    if key in (UNSETTLED, UNMODELED) or owner in (UNSETTLED, UNMODELED):
        return Member(key if key in (UNSETTLED, UNMODELED) else owner, kind="index")
    if world.is_judged and key in (SYMBOL, NEVER):  # A symbol may be unique.
        return Member(UNMODELED, kind="index")
    if is_generic(key):
        if owner is not ANY and assignable(world, key, keys_of(owner)):
            found = element_at(world, constraint_of(world, owner), constraint_of(world, key))
            is_readonly = (
                owner.readonly > 0 if type(owner) is Mapped else bool(found and found.readonly)
            )
            return Member(world.resolved(Operator("index", (owner, key))), False, is_readonly)
        found = element_at(world, owner, constraint_of(world, key))
        return found or (Member(UNMODELED, kind="index") if world.is_judged else None)
    parts: list[Member | None] = []
    for one in members(key) or (NUMBER,):
        if (name := key_name(one)) is not None:
            found = member_of(world, owner, name)
            if found and found.owner and name.startswith("#"):
                return None
            is_negative = type(owner) is Tuple and name.startswith("-")
            parts.append(
                None
                if is_negative
                else found or Member(UNSETTLED)
                if found or shape_of(world, owner).is_open
                else None
            )
            continue
        kind = NUMBER if one is ANY else constraint_of(world, primitive(one))
        kind = next((k for k in (STRING, NUMBER) if assignable(world, kind, k)), kind)
        for member in members(constraint_of(world, owner)) or (NEVER,):
            if member is ANY:
                parts.append(
                    Member(ANY, kind="index") if assignable(world, kind, keys_of(ANY)) else None
                )
                continue
            index = shape_of(world, member).index_by(kind)
            if index is None and is_fresh(owner) and key in (STRING, NUMBER):
                # An object that is written in place can be looked up by any name.
                found_in_place = [m.type for m in shape_of(world, owner).fields.values()]
                is_spread = any(m.kind == "spread" for m in shape_of(world, owner).fields.values())
                index = None if is_spread else Index(kind, optional(either(*found_in_place)), True)
            is_readonly = bool(index and index.readonly) or (is_generic(owner) and kind is STRING)
            parts.append(
                index and Member(world.resolved(index.type), False, is_readonly, kind="index")
            )
    found_all = [part for part in parts if part]
    if len(found_all) < len(parts) and key is NEVER:
        return Member(NEVER)
    if len(found_all) < len(parts):
        return None if world.has_option("noImplicitAny") else Member(ANY, kind="index")
    if len(found_all) == 1:
        return found_all[0]
    types = tuple([part.type for part in found_all])
    writes = world.resolved(IntersectionType(types)) if type(key) is UnionType else None
    is_optional = all(part.optional or part.kind == "index" for part in found_all)
    return Member(either(*types), is_optional, any(p.readonly for p in found_all), writes=writes)


@suffix_case(ast.Index, ast.ChainedIndex)
def _index(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_chained = type(node) is ast.ChainedIndex
    owner = link_owner(operand, is_chained)
    world, type_ = owner.scope.world, Array(ANY) if owner.fault else owner.type
    require(
        is_generic(type_) or has_members(constraint_of(world, type_)),
        lambda: f"{owner} is {described(type_)}, which has no elements",
    )
    if (type(type_) is Array or type_ is STRING) and world.has_option("noImplicitAny"):
        wanted = _POSITION
        if not (owner.scope.facts.known or owner.unless_skipped or owner.fault):
            want.require(world, type_.element if type(type_) is Array else STRING)
    else:
        wanted = _Indexing(
            "the index", ANY if type_ in WILD else world.resolved(keys_of(type_)), type_
        )
        has_keys = wanted.type is not NEVER or wanted.admits(world, NUMBER) or world.is_judged
        has_keys |= type_ in (NON_PRIMITIVE, SOMETHING)  # As in `value[key as keyof typeof value]`.
        has_keys = has_keys or all(_may_have_symbols(world, member) for member in members(type_))
        require(has_keys, lambda: f"{owner} is {described(type_)}, which has no keys")
    index = checked(node.children[0], owner.scope, wanted)
    result = element_read(replace(owner, type=type_, scope=index.scope), index)
    return continued(result, owner, operand)


def _may_have_symbols(world: TypeWorld, type_: Type) -> bool:
    shape = shape_of(world, type_)
    return shape.is_open or any(name.startswith("[Symbol.") for name in shape.fields)


def _narrowing_key(index: Typed, key: Type) -> object:
    """An element is narrowed only where its index is a literal, a constant or a plain variable."""
    if index.form & Form.PARENTHESIZED:
        return None
    is_constant = (
        index.reference
        and index.writes is None
        and (len(index.reference.path) == 2 or getattr(key, "enum", None) or key is not index.type)
    )
    name = key_name(key) if index.form & Form.LITERAL or is_constant else None
    return name or constant_key(index)


def element_read(owner: Typed, index: Typed) -> Typed:
    world, key = owner.scope.world, _key_type(index, owner.type)
    if (found := element_at(world, owner.type, key)) is None:
        raise Refused(lambda: f"{described(key)} is no key of {shown(owner.type)}")
    declared, writes = found.type, None if found.readonly else found.writes or found.type
    if (text := key_name(key)) and not is_writable(owner, text, found):
        writes = None
    if found.kind == "index" and world.has_option("noUncheckedIndexedAccess"):
        declared = optional(declared)
    form = Form.ACCESS | owner.form & Form.DOUBTFUL
    if writes and (
        found.optional
        or found.kind == "index"
        or is_generic(key)
        or assignable(world, optional(NEVER), declared)
    ):
        form |= Form.OPTIONAL
    elif found.kind == "index" and type(owner.type) is TypeParameter and not key_name(key):
        # An element of `T extends Record<string, V>` cannot be written, but can be deleted.
        of_bound = element_at(world, constraint_of(world, owner.type), key)
        form |= Form.OPTIONAL if of_bound and not of_bound.readonly else 0
    if owner.form & Form.EVOLVING:
        form, writes = form | Form.GROWS, ANY
    require(not owner.form & Form.CONST_ENUM or index.form & Form.LITERAL, ONLY_MEMBERS)
    result = narrowed_part(owner, _narrowing_key(index, key), declared, form, writes)
    return replace(result, fault=owner.fault) if owner.fault else result
