"""Filtering unions, and widening literals. None of this needs to look a declaration up."""

from __future__ import annotations

from collections.abc import Callable

from .types import (
    BASES,
    HAS_FRESH_OBJECT,
    NEVER,
    NULL,
    NULLISH,
    UNDEFINED,
    Array,
    Change,
    Enumeration,
    LiteralType,
    Member,
    Object,
    Tuple,
    Type,
    UnionType,
    either,
    members,
)


def each(type_: Type, change: Change) -> Type:
    """The union of what `change` makes of each alternative."""
    if type(type_) is UnionType:
        return either(*map(change, type_.members))
    return type_ if type_ is NEVER else change(type_)


def only(type_: Type, keep: Callable[[Type], object]) -> Type:
    kept = [member for member in members(type_) if keep(member)]
    return type_ if len(kept) == len(members(type_)) else either(*kept)


def may_be_missing(type_: Type) -> bool:
    return not NULLISH.isdisjoint(members(type_))


def present(type_: Type) -> Type:
    """Without `null`, `undefined` and `void`."""
    return only(type_, lambda member: member not in NULLISH) if may_be_missing(type_) else type_


def without_undefined(type_: Type) -> Type:
    return only(type_, lambda member: member is not UNDEFINED)


def optional(type_: Type) -> Type:
    return either(type_, UNDEFINED)


def text_type(text: str) -> LiteralType:
    return LiteralType("string", text)


def regular(type_: Type) -> Type:
    """With literals that no longer widen."""
    if type(type_) is LiteralType:
        return LiteralType(type_.base, type_.value, False, type_.enum) if type_.fresh else type_
    return type_.map(regular) if type(type_) is UnionType else type_


def enum_member(enum: Enumeration, value: float | str, fresh: bool = False) -> LiteralType:
    return LiteralType("string" if isinstance(value, str) else "number", value, fresh, enum)


def base(type_: Type) -> Type:
    """With its primitive type, or its enum, for each literal."""
    if type(type_) is not LiteralType:
        return type_.map(base) if type(type_) is UnionType else type_
    if enum := type_.enum:
        return either(*[enum_member(enum, value) for _, value in enum.members])
    return BASES[type_.base]


def primitive(type_: Type) -> Type:
    """With its primitive type for each literal, those of enums too."""
    return each(type_, lambda m: BASES[m.base] if type(m) is LiteralType else m)


def widened_literal(type_: Type) -> Type:
    if type(type_) is LiteralType:
        return base(type_) if type_.fresh else type_
    return type_.map(widened_literal) if type(type_) is UnionType else type_


def settled(type_: Type) -> Type:
    """The type of a place that holds this value: new objects are no longer checked for excess."""
    if not type_.traits & HAS_FRESH_OBJECT:
        return type_
    if type(type_) is UnionType:
        lists = [_fields(member) for member in type_.members if is_fresh(member)]
        plain = [fields for fields in lists if all(m.kind != "spread" for _, m in fields)]
        names = [name for fields in plain for name, _ in fields]
        return each(type_, lambda member: _settled_among(member, names))
    return _settled_among(type_, [])


def _settled_among(type_: Type, names: list[str]) -> Type:
    """New objects in one union get each other's members, as optional and `undefined`."""
    if type(type_) is Object and type_.origin == "fresh":
        fields = {name: member.map(settled) for name, member in type_.fields}
        fields |= {name: Member(UNDEFINED, True) for name in names if name not in fields}
        return Object(tuple(fields.items()), (), (), type_.indexes, "widened")
    return type_.map(settled) if isinstance(type_, Array | Tuple) else type_


def _fields(type_: Type) -> tuple[tuple[str, Member], ...]:
    return type_.fields if type(type_) is Object else ()


def is_fresh(type_: Type) -> bool:
    return type(type_) is Object and type_.origin == "fresh"


def widened(type_: Type) -> Type:
    """The type of a mutable place that starts with a value of this type."""
    return settled(widened_literal(type_))


def is_unit(type_: Type) -> bool:
    """Whether the type has exactly one value."""
    return type(type_) is LiteralType or type_ is NULL or type_ is UNDEFINED


def key_name(type_: Type) -> str | None:
    """The name of the member that a literal type names."""
    if type(type_) is not LiteralType or type_.base not in ("string", "number"):
        return None
    value = type_.value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def is_numeric(name: str) -> bool:
    """Whether an index signature for numbers applies to a member of this name."""
    try:
        number = float(name)
    except ValueError:
        return False
    return name in ("NaN", "Infinity", "-Infinity", key_name(LiteralType("number", number)))
