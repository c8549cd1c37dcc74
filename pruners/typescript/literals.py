"""The types of constants, arrays and objects."""

from __future__ import annotations

from .assignability import as_array, best, element_of, shape_of
from .members import key_text, variable
from .recursion import checked, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope
from .syntax import ast, number_value, string_value
from .types import (
    NEVER,
    NULL,
    STRING,
    UNDEFINED,
    Array,
    Between,
    Iterates,
    LiteralType,
    Member,
    Object,
    Tuple,
    Type,
    each,
    either,
    members,
    regular,
    widened,
)
from .wants import ANYTHING, ITERABLE, Form, Typed, TypeWant

_NEW_OBJECT = Form.FIXED_TRUTH | Form.NEVER_EQUAL

TEMPLATE = Between(LiteralType("string", "${}", fresh=True), STRING)
"""`tsc` works out the value of a template if its substitutions are all constants."""


def constant(leaf: Tree, scope: FlowScope) -> Typed:
    match leaf.terminal:
        case "NUMBER":
            size = number_value(leaf.text)
            form = Form.NUMERAL | Form.FIXED_TRUTH * (leaf.text not in ("0", "1"))
            return Typed(LiteralType("number", size, fresh=True), scope, form)
        case "BOOLEAN":
            return Typed(
                LiteralType("boolean", leaf.text == "true", fresh=True), scope, Form.KEYWORD
            )
        case "NULLISH":
            type_ = NULL if leaf.text == "null" else UNDEFINED
            return Typed(type_, scope, Form.NULLISH | Form.FIXED_TRUTH)
        case "REGEX":
            return Typed(scope.library.regexp(), scope, _NEW_OBJECT)
    return Typed(
        LiteralType("string", string_value(leaf.text), fresh=True), scope, Form.FIXED_TRUTH
    )


def stored(type_: Type, context: Type | None) -> Type:
    """The type of an element or a member. A literal stays one where the context has its like."""
    kept = {m.base for m in members(context) if isinstance(m, LiteralType)} if context else set()
    return each(type_, lambda m: regular(m) if getattr(m, "base", None) in kept else widened(m))


def element_context(context: Type | None, position: int) -> Type | None:
    found: list[Type] = []
    for member in members(context) if context else ():
        if isinstance(member, Tuple):
            found += member.elements[position : position + 1]
        elif isinstance(member, Iterates) or as_array(member):
            found.append(element_of(member) or NEVER)
    return TypeWant("", either(*found)).context if found else None


@judgement
def array_of(elements: Tree, scope: FlowScope, context: Type | None) -> Typed:
    types: list[Type] = []
    is_tuple = context is not None and any(isinstance(m, Tuple) for m in members(context))
    for tree in elements:
        inner = element_context(context, len(types))
        if isinstance(tree, ast.Spread):
            typed = checked(tree.children[0], scope, ITERABLE)
            is_tuple &= isinstance(typed.type, Tuple)
            spread = typed.type.elements if isinstance(typed.type, Tuple) else ()
            types += spread or [element_of(typed.type) or NEVER]
        else:
            typed = ANYTHING.check(folds.typed(tree, scope, inner))
            types.append(stored(typed.type, inner))
        scope = typed.scope
    form = _NEW_OBJECT | Form.SHAPED | Form.EMPTY_ARRAY * (not types)
    return Typed(Tuple(tuple(types)) if is_tuple else Array(best(*types)), scope, form)


def key_of(leaf: Tree) -> str:
    if leaf.terminal == "NUMBER":
        return key_text(LiteralType("number", number_value(leaf.text)))
    return string_value(leaf.text) if leaf.terminal == "STRING" else str(leaf.text)


def slot(shape: Object, key: str) -> Type | None:
    """What an object of this shape holds under `key`, or `None` if the key is one too many."""
    if member := dict(shape.fields).get(key):
        return member.type
    return shape.entry if shape.key is STRING or key.isdecimal() else None


def shapes(context: Type | None) -> list[Object]:
    """The shapes that a context offers for an object, if they restrict its keys."""
    found = [shape for member in members(context or NEVER) if (shape := shape_of(member))]
    return [] if Object() in found else sorted(found, key=str)


@judgement
def object_of(properties: Tree, scope: FlowScope, context: Type | None) -> Typed:
    fields: dict[str, Member] = {}
    offered = shapes(context)
    for tree in properties:
        key = key_of(tree.children[0])
        if key in fields:
            raise IllTyped(f'"{key}" is given twice')
        if offered and not (offered := [shape for shape in offered if slot(shape, key)]):
            raise IllTyped(f'{context} has no member "{key}"')
        slots = [slot(shape, key) or NEVER for shape in offered]
        inner = TypeWant("", either(*slots)).context if slots else None
        if isinstance(tree, ast.Shorthand):
            typed = variable(key, scope)
        else:
            typed = folds.typed(tree.children[1], scope, inner)
        fields[key], scope = Member(stored(ANYTHING.check(typed).type, inner)), typed.scope
    return Typed(Object(tuple(sorted(fields.items()))), scope, _NEW_OBJECT | Form.SHAPED)
