"""The type that an annotation or a declaration spells."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Protocol

from .rules import IllTyped, Tree, judgement
from .syntax import ast, number_value, string_value
from .types import (
    BOOLEAN,
    CALL,
    CONSTRUCT,
    NUMBER,
    STRING,
    UNDEFINED,
    Array,
    Function,
    LiteralType,
    Member,
    Object,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    either,
)

Variables = tuple[TypeParameter, ...]


class TypeNames(Protocol):
    """What gives the names in an annotation their meaning: the library."""

    def named(self, name: str, arguments: tuple[Type, ...]) -> Type: ...


@judgement
def spelled(tree: Tree, library: TypeNames, variables: Variables = ()) -> Type:
    def read(part: Tree) -> Type:
        return spelled(part, library, variables)

    match tree:
        case ast.NamedType(name, arguments):
            if arguments is not None:
                return library.named(name.text, tuple(map(read, arguments.children[0])))
            parameters = (variable for variable in variables if variable.name == name.text)
            return next(parameters, None) or library.named(name.text, ())
        case ast.LiteralType(leaf) if leaf.terminal == "STRING":
            return LiteralType("string", string_value(leaf.text))
        case ast.LiteralType(leaf):
            return LiteralType("number", number_value(leaf.text))
        case ast.UnionType(left, right):
            return either(read(left), read(right))
        case ast.ArrayType(element):
            return Array(read(element))
        case ast.TupleType(elements):
            return Tuple(tuple(map(read, elements)))
        case ast.FunctionType(parameters, result):
            return Function((_signature(parameters, result, library, variables, ()),))
        case ast.ObjectType(fields):
            return object_of(fields, library, variables)
    raise AssertionError(tree)


def linked(tree: Tree) -> Iterator[Tree]:
    """The elements of a list of fields, or of a program."""
    while isinstance(tree, ast.First):
        first, tree = tree.children
        yield first


def type_parameters(tree: Tree, owner: str = "") -> Variables:
    return (
        () if tree is None else tuple(TypeParameter(name.text, owner) for name in tree.children[0])
    )


def overload_of(tree: Tree, library: TypeNames, variables: Variables = ()) -> Signature:
    generic, parameters, result = tree.children
    own = type_parameters(generic)
    return _signature(parameters, result, library, own + variables, own)


def _signature(
    parameters: Tree, result: Tree, library: TypeNames, variables: Variables, own: Variables
) -> Signature:
    types: list[Type] = []
    required, rest = 0, None
    for parameter in parameters:
        name, type_ = (
            parameter.children[0].text,
            spelled(parameter.children[-1], library, variables),
        )
        if rest is not None:
            raise IllTyped(f'"{name}" comes after a rest parameter')
        if isinstance(parameter, ast.TypedRest):
            if not isinstance(type_, Array):
                raise IllTyped(f'the rest parameter "{name}" must be an array')
            rest = type_.element
        elif parameter.children[1] is not None:
            types.append(either(type_, UNDEFINED))
        elif required < len(types):
            raise IllTyped(f'"{name}" is required, and comes after an optional parameter')
        else:
            types.append(type_)
            required += 1
    if not isinstance(result, ast.Predicate):
        return Signature(tuple(types), required, rest, spelled(result, library, variables), own)
    subject, guard = result.children[0].text, spelled(result.children[1], library, variables)
    if subject != "this" and subject not in [first.children[0].text for first in parameters][:1]:
        raise IllTyped(f"`{subject} is` must speak of the first parameter")
    return Signature(tuple(types), required, rest, BOOLEAN, own, guard, subject == "this")


def object_of(tree: Tree, library: TypeNames, variables: Variables) -> Object:
    fields: dict[str, Member] = {}
    key = entry = None
    for field in linked(tree):
        match field:
            case ast.Field(readonly, name, optional, annotation):
                if name.text in fields:
                    raise IllTyped(f'"{name.text}" is declared twice')
                type_ = spelled(annotation, library, variables)
                type_ = type_ if optional is None else either(type_, UNDEFINED)
                fields[name.text] = Member(type_, optional is not None, readonly is not None)
            case ast.IndexField(_, keys, annotation):
                if key or (key := spelled(keys, library, variables)) not in (STRING, NUMBER):
                    raise IllTyped("a type may have one index signature, for `string` or `number`")
                entry = spelled(annotation, library, variables)
            case ast.Method(name, overload):
                called = CONSTRUCT if name.text == "new" else name.text
                _add_overload(fields, called, overload_of(overload, library, variables))
            case ast.Callable(overload):
                _add_overload(fields, CALL, overload_of(overload, library, variables))
    return Object(tuple(sorted(fields.items())), key, entry)


def _add_overload(fields: dict[str, Member], name: str, signature: Signature) -> None:
    earlier = fields.get(name, Member(Function(()))).type
    if not isinstance(earlier, Function):
        raise IllTyped(f'"{name}" is declared twice')
    fields[name] = Member(Function((*earlier.overloads, signature)), readonly=True)
