"""Type annotations: known names, with as many arguments as each takes."""

from __future__ import annotations

from chopchop import EMPTY, Cons, Join, done, refuse, union

from ..library import UNDECLARABLE, Library
from ..rules import Pruned, Tree, rule
from ..syntax import ast

_KEYS = frozenset({"string", "number"})


def loosely(child: Tree, library: Library) -> Pruned:
    """An annotation that a late check may refuse. With `any` it passes every such check."""
    return child and union(_ending_in_any(child, library), annotation(child, library))


@rule
def _ending_in_any(node: Tree, library: Library) -> Pruned:
    match node:
        case ast.NamedType(name, None):
            return ast.NamedType(name.among({"any"}), None)
        case ast.UnionType(left, right):
            return ast.UnionType(annotation(left, library), _ending_in_any(right, library))
    return EMPTY


@rule
def literal(node: Tree, spellings: frozenset[str]) -> Pruned:
    if isinstance(node, ast.LiteralType):
        return ast.LiteralType(node.children[0].among(spellings))
    return EMPTY


@rule
def annotation(node: Tree, library: Library) -> Pruned:
    match node:
        case ast.NamedType(name, arguments):
            known = [
                n for n, arity in library.arities.items() if bool(arity) == (arguments is not None)
            ]
            name = name.among(known, why=lambda text: _why_not(text, library))
            if arguments is not None and (written := done(name)):
                count = library.arities[written.text]
                arguments = type_arguments(arguments, count, library, written.text == "Record")
            return ast.NamedType(name, arguments)
        case ast.FunctionType(parameters, result):
            parameters = _parameters(parameters, library, frozenset(), False)
            return ast.FunctionType(parameters, annotation(result, library))
        case ast.ObjectType(fields):
            return ast.ObjectType(_fields(fields, library, frozenset()))
        case ast.LiteralType():
            return node
        case ast.Predicate():
            return refuse("a type predicate may only be given in the declarations")
    return node.map(lambda child: annotation(child, library))


def _why_not(name: str, library: Library) -> str:
    if name in library.arities:
        return f'"{name}" takes {library.arities[name]} type argument(s)'
    return f'the type "{name}" is not declared, or is not supported'


@rule
def array_annotation(node: Tree, library: Library) -> Pruned:
    if isinstance(node, ast.ArrayType):
        return annotation(node, library)
    return refuse("the type of a rest parameter must be written `T[]`")


@rule
def type_arguments(node: Tree, count: int, library: Library, keyed: bool = False) -> Pruned:
    """Exactly `count` of them. The first of a `keyed` list is the type of a Record's keys."""
    match node:
        case ast.TypeArguments(types):
            return ast.TypeArguments(type_arguments(types, count, library, keyed))
        case Cons(first, rest) if count:
            first = _key(first) if keyed else annotation(first, library)
            return Cons(first, type_arguments(rest, count - 1, library, False))
        case Cons():
            return refuse("this type takes no more arguments")
    return refuse("this type needs another argument") if count else node


@rule
def _key(node: Tree) -> Pruned:
    match node:
        case ast.NamedType(name, None):
            return ast.NamedType(name.among(_KEYS, why="a key must be `string` or `number`"), None)
    return refuse("a key must be `string` or `number`")


@rule
def _parameters(node: Tree, library: Library, taken: frozenset[str], optional: bool) -> Pruned:
    match node:
        case Cons(first, rest):
            first = _parameter(first, library, taken, optional)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            if isinstance(finished, ast.TypedRest):
                return Cons(first, no_more(rest))
            name, mark, _ = finished.children
            return Cons(first, _parameters(rest, library, taken | {name.text}, mark is not None))
    return node


@rule
def _parameter(node: Tree, library: Library, taken: frozenset[str], optional: bool) -> Pruned:
    name = node.children[0].excluding(taken | UNDECLARABLE, why="this name is taken")
    if isinstance(node, ast.TypedRest):
        return ast.TypedRest(name, array_annotation(node.children[1], library))
    _, mark, type_ = node.children
    if optional and mark is None:
        return refuse("a required parameter cannot come after an optional one")
    return ast.Typed(name, mark, annotation(type_, library))


@rule
def no_more(node: Tree) -> Pruned:
    return refuse("nothing more may come in this list") if node.children else node


@rule
def _fields(node: Tree, library: Library, taken: frozenset[str]) -> Pruned:
    """Named members, or else one index signature."""
    match node:
        case ast.First(first, rest):
            first = _field(first, library, taken)
            if (finished := done(first)) is None:
                return ast.First(first, rest)
            if isinstance(finished, ast.IndexField):
                return ast.First(first, no_more(rest))
            return ast.First(first, _fields(rest, library, taken | {finished.children[1].text}))
    return node


@rule
def _field(node: Tree, library: Library, taken: frozenset[str]) -> Pruned:
    match node:
        case ast.Field(readonly, name, optional, type_):
            name = name.excluding(taken, why=lambda text: f'"{text}" is declared twice')
            return ast.Field(readonly, name, optional, annotation(type_, library))
        case ast.IndexField(name, key, entry) if not taken:
            name = name.excluding(UNDECLARABLE, why="this name is reserved")
            return ast.IndexField(name, _key(key), annotation(entry, library))
    return refuse("an object type has `name: type` members, or else one index signature")


@rule
def same(node: Tree, model: Tree, why: str | None = None) -> Pruned:
    """Exactly the tree `model`, which is of another text."""
    if not isinstance(node, Join) and not isinstance(model, Join):
        return node.among({model.text}, why=why)
    pairs = (
        list(zip(node.children, model.children, strict=True)) if type(node) is type(model) else None
    )
    if pairs is None or any((child is None) != (part is None) for child, part in pairs):
        return refuse(why) if why else EMPTY
    return type(node)(*(same(child, part, why) for child, part in pairs))
