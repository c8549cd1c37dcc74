"""What `this` is in the methods of an object literal, and methods that return it.

`this` has the type that the literal's place expects, and only if there is none the literal's own.
"""

from __future__ import annotations

from ..values import replace
from .assignability import assignable
from .member_keys import member_key
from .mentions import FUNCTIONS, returned_by
from .scopes import FlowScope
from .shapes import constraint_of, is_callable, is_generic, is_object, member_of
from .structures import is_tag
from .syntax import Tree, ast, elements
from .types import (
    HAS_VARIABLE,
    NEVER,
    OWNER,
    SOMETHING,
    UNMODELED,
    WILD,
    IntersectionType,
    Named,
    Object,
    Type,
    UnionType,
    either,
    members,
)
from .unions import each, is_unit, only, present
from .wants import Returned, TypeWant
from .world import TypeWorld, is_standard


def expected_this(world: TypeWorld, want: TypeWant) -> Type | None:
    """`None` if the place expects no type, or one that a call is still inferring."""
    if want.context is None:
        return SOMETHING if want.expects_unknown else None
    found = present(world.resolved(want.context))
    if found in WILD or _is_being_inferred(found):
        return None
    if marker := _this_marker(world, found):
        found = marker.arguments[0]
    if world.is_judged and (type(found) is UnionType or (marker and found.traits & HAS_VARIABLE)):
        return UNMODELED
    if found is NEVER:
        return SOMETHING
    if type(want) is Returned and want.is_async:
        return either(found, world.standard("PromiseLike", found))
    return found


def _this_marker(world: TypeWorld, context: Type) -> Named | None:
    """The `ThisType<T>` of `Methods & ThisType<T>`, which says that `this` is a `T`."""
    for choice in members(world.resolved(context)):
        for part in choice.members if type(choice) is IntersectionType else (choice,):
            if type(part) is Named and is_standard(part, "ThisType"):
                return part
    return None


def with_this_marker(world: TypeWorld, inner: Type | None, outer: Type | None) -> Type | None:
    """The context of a member. A `ThisType` holds for the objects inside an object too."""
    if inner and outer and (marker := _this_marker(world, outer)):
        found = world.resolved(inner)
        return each(found, lambda m: IntersectionType((m, marker)) if _is_plain(world, m) else m)
    return inner


def _is_plain(world: TypeWorld, type_: Type) -> bool:
    return type(type_) in (Object, Named) and not is_callable(world, type_)


def early_this(world: TypeWorld, want: TypeWant) -> Type | None:
    """What `this` is if a call needs a method's result before it has inferred the object's type."""
    found = want.context and world.resolved(want.context)
    return present(constraint_of(world, found)) if found and _is_being_inferred(found) else None


def _is_being_inferred(type_: Type) -> bool:
    return any(
        member.traits & HAS_VARIABLE and is_generic(member) and not is_object(member)
        for member in members(type_)
    )


def discriminated(world: TypeWorld, union: Type, literal: Type) -> Type:
    """Without the alternatives that a tag of the literal, such as `kind: "circle"`, rules out."""
    fields = literal.fields if type(literal) is Object else ()
    tags = [(n, m.type) for n, m in fields if is_unit(m.type) and is_tag(world, union, n)]

    def may_be(choice: Type) -> bool:
        return all(
            (tag := member_of(world, choice, name)) is None or assignable(world, given, tag.type)
            for name, given in tags
        )

    return union if (kept := only(union, may_be)) is NEVER else kept


def returning_itself(type_: Type, listed: Tree, scope: FlowScope, name: str, assumed: Type) -> Type:
    """The type of a literal, with `OWNER` as the result of each method that returns only `name`.

    The type of `{ add() { return this; } }` contains itself, and so cannot be written out. `name`
    is "this", or the constant that holds the object. It had the type `assumed` in the methods.
    """
    if type(type_) is not Object:
        return type_
    fields = dict(type_.fields)
    for part in elements(listed):
        is_method = type(part) is ast.ObjectMethod
        function = part.children[1] if type(part) is ast.Property else part
        if not _returns_only(function, name):
            continue
        key, _ = member_key(part.children[is_method], scope)
        if not isinstance(key, str) or key not in fields or fields[key].kind == "spread":
            continue
        match method := fields[key].type:
            case Object((), (signature,)) if signature.returns is assumed and not signature.this:
                calls = (replace(signature, returns=OWNER),)
                fields[key] = fields[key]._replace(type=replace(method, calls=calls))
    return replace(type_, fields=tuple(fields.items()))


def _returns_only(function: Tree, name: str) -> bool:
    if type(function) not in FUNCTIONS:
        return False
    if name == "this" and type(function) in (ast.Arrow, ast.ShortArrow):
        return False
    if type(body := function.children[-1]) is ast.Block:
        statements = elements(body.children[0])
        if not (statements and type(statements[-1]) is ast.Return):
            return False
    return all(
        type(value) is ast.This
        if name == "this"
        else type(value) is ast.Name and value.children[0].text == name
        for value in returned_by(body)
    )
