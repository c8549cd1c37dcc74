"""Members without a type, such as `x = f(this)`, whose value needs that type to be checked.

A comparison of `this` with another type asks for the types of members that the text does not name.
To learn which, a value is checked again in a world where a comparison that reaches them is refused.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Final, NamedTuple

from chopchop import Join, Leaf
from chopchop.rules import Refused, require

from .bodies import checked_body
from .calls import signatures_of
from .class_bodies import ClassSoFar, MemberName, body_of, inside_member, name_of, with_body
from .headers import CONSTRUCTOR, header
from .judgements import Neighbor, executed, typed, unsupported
from .mentions import FUNCTIONS, gathered, returned_by, words_in
from .scopes import FlowScope
from .structures import NEEDS_ITSELF, with_pending
from .syntax import Tree, ast, elements, string_value
from .types import Named
from .wants import ANYTHING
from .world import TypeWorld

_WRITTEN_OUT: Final = (
    ast.Interface,
    ast.Alias,
    ast.RestParameter,
    ast.OptionalParameter,
    ast.ThisParameter,
)


class _Origin(NamedTuple):
    """The text from which `tsc` works out the type of a member, or of what a statement declares."""

    names: frozenset[str]
    uses: frozenset[str]
    """The names that the text mentions."""
    check: Callable[[TypeWorld], object] | None = None
    """Checks the text again. A type that is written out has nothing to check."""
    member: tuple[Named, str] | None = None
    is_function: bool = False

    def is_named_in(self, other: _Origin) -> bool:
        """A member such as `[Symbol.iterator]` can be used by any value, without its name."""
        is_symbol = any(name.startswith("[Symbol.") for name in self.names)
        return bool(self.names & other.uses or (is_symbol and other.check))


def check_fields(
    members: Sequence[tuple[Tree, ClassSoFar]], statements: Sequence[Neighbor], world: TypeWorld
) -> None:
    """Refuses a field or a getter whose type leads to a comparison that asks for that same type.

    `members` has those of whole classes, each with the state before it. The way back to a field
    may also lead through the `statements`.
    """
    origins = [found for tree, state in members for found in _of_member(tree, state)]
    _check_origins([*origins, *map(_of_statement, statements)], world)


def check_queried_fields(
    fields: Tree, owner: Named, statements: Sequence[Neighbor], world: TypeWorld
) -> None:
    """The same for an interface, whose members can have a type such as `ReturnType<typeof f>`."""
    origins = [
        _Origin(frozenset([name]), _type_names(fields), None, (owner, name))
        for name, _ in body_of(world, owner).fields
    ]
    _check_origins([*origins, *map(_of_statement, statements)], world)


def _check_origins(origins: list[_Origin], world: TypeWorld) -> None:
    keys = [origin.member for origin in origins if origin.member]
    compared = cache(lambda origin: _compared(origin, keys, world))
    # A comparison takes the result of a function that is pending to be `any`.
    for start in [origin for origin in origins if origin.member and not origin.is_function]:
        needed = [start]
        for each in needed:
            why = f'"{min(start.names)}" needs a type, since its value depends on it'
            require(start.member not in compared(each), why)
            needed += [
                other
                for other in origins
                if (other.is_named_in(each) or other.member in compared(each))
                and other not in needed
            ]


def check_enclosed_fields(namespace: Tree, circle: Sequence[Neighbor]) -> None:
    """Outside its namespace a class has another identity, so a circle cannot be followed there."""
    outside = [origin.names for origin in map(_of_statement, circle) if origin.check]
    for tree in gathered(namespace, _class_with_inferred_field):
        if any(names & words_in(tree) for names in outside):
            unsupported("a field without a type, in a circle that leaves its namespace,")


def _class_with_inferred_field(node: Tree) -> Iterator[Tree]:
    for member in elements(node.children[-1]) if type(node) is ast.Class else ():
        match _unprefixed(member):
            case ast.ClassField(ast.FieldHead(_, _, None), value) if not _is_plain(value):
                yield node
            case ast.ClassMethod(written, head, _) if head.children[2] is None:
                yield from [node] * ("get" in _modifiers(written).split())


def _compared(
    origin: _Origin, members: list[tuple[Named, str]], world: TypeWorld
) -> list[tuple[Named, str]]:
    """Those of the members whose types a comparison in this text asks for."""
    if not (check := origin.check):
        return []

    def asks_for(pending: list[tuple[Named, str]]) -> bool:
        inner = world
        for owner in {owner for owner, _ in pending}:
            names = {name for each, name in pending if each is owner}
            inner = with_body(inner, owner, with_pending(body_of(inner, owner), names))
        try:
            check(inner)
        except Refused as refusal:
            return refusal.why == NEEDS_ITSELF
        return False

    return [member for member in members if asks_for([member])] if asks_for(members) else []


def _of_statement(statement: Neighbor) -> _Origin:
    tree, before, names = statement
    if not _infers(tree):
        return _Origin(names, _type_names(tree))

    def check(world: TypeWorld) -> None:
        executed(tree, before.then(before.scope.in_world(world).at(is_result_only=True)))

    return _Origin(names, _names_in(tree), check)


def _infers(tree: Tree) -> bool:
    """Whether `tsc` has to look at a body or a value to learn the type of this declaration."""
    match tree:
        case ast.Function() | ast.Arrow() | ast.FunctionValue():
            _, parameters, result = tree.children[-2].children
            return result is None or any(map(_infers, parameters))
        case ast.Parameter(_, annotation, value):
            return annotation is None and value is not None and not _is_plain(value)
        case ast.Variables(_, variables):
            return any(map(_infers, variables))
        case ast.Variable(_, annotation, value):
            return annotation is None and _infers(value)
    return tree is not None and type(tree) not in _WRITTEN_OUT


def _names_in(tree: Tree) -> frozenset[str]:
    return words_in(tree) | gathered(tree, _key)


def _key(node: Tree) -> Iterable[str]:
    """The member that `a.#b`, `a["b"]` or the type `A["b"]` names."""
    if type(node) is Leaf:
        return [node.text] * (node.terminal == "PRIVATE_NAME")
    is_index = type(node) in (ast.Index, ast.ChainedIndex, ast.IndexedType)
    return gathered(node.children[-1], _string) if is_index else ()


def _string(node: Tree) -> Iterable[str]:
    return [string_value(node.text)] if type(node) is Leaf and node.terminal == "STRING" else ()


def _type_names(tree: Tree) -> frozenset[str]:
    """The names of types, those after `typeof` in a type, and the members that a type indexes."""
    return gathered(tree, _type_name)


def _type_name(node: Tree) -> Iterable[str]:
    is_name = type(node) is Leaf and node.terminal == "TYPE_NAME"
    return words_in(node) if is_name or type(node) is ast.QueryType else _key(node)


def _of_member(tree: Tree, state: ClassSoFar) -> Iterator[_Origin]:
    def key(name: MemberName) -> tuple[Named, str]:
        return state.head.statics if name.is_static else state.head.instance, name.name

    match tree := _unprefixed(tree):
        case ast.ClassField(ast.FieldHead(written, _, annotation)) if annotation is not None:
            name = name_of(written, state)
            yield _Origin(frozenset([name.name]), _type_names(annotation), None, key(name))
    for name, part in _inferred(tree, state):
        value, check = part.children[-1], partial(_check, name, part, state)
        is_method = type(part) is ast.ClassMethod and name.role != "get"
        is_function = is_method or type(value) in FUNCTIONS
        yield _Origin(frozenset([name.name]), _names_in(value), check, key(name), is_function)


def _modifiers(name: Tree) -> str:
    return getattr(name.children[0], "text", "")


def _unprefixed(tree: Tree) -> Tree:
    while type(tree) is ast.Prefixed:
        tree = tree.children[1]
    return tree


def _inferred(tree: Tree, state: ClassSoFar) -> Iterator[tuple[MemberName, Tree]]:
    """The member, if its type is inferred from text that can reach an instance of the class."""
    for parameter in tree.children[1].children[1] if type(tree) is ast.ClassMethod else ():
        match parameter:
            case ast.ParameterProperty(_, ast.Parameter(ast.Bind(leaf), None, value) as inner):
                if value is not None and "this" in words_in(value):
                    yield MemberName(leaf.text, (), state.scope), inner
    match tree:
        case ast.ClassField(ast.FieldHead(written, _, None), value):
            sources = [value]
        case ast.ClassMethod(written, head, value) if head.children[2] is None:
            sources = [value] if "*" in _modifiers(written) else list(returned_by(value))
        case _:
            return
    names, types = state.scope.names, state.scope.types
    if sources and any(word == "this" or word in names or word in types for word in words_in(tree)):
        name = name_of(written, state)
        if name.role not in ("set", CONSTRUCTOR) and not all(map(_is_plain, sources)):
            yield name, tree


def _is_plain(tree: Tree) -> bool:
    """Whether `tsc` takes its type without a look at any operand."""
    while type(tree) is ast.Parenthesized:
        tree = tree.children[0]
    return type(tree) is ast.Constant or (
        type(tree) is ast.Extend and type(tree.children[1]) is ast.Cast
    )


def _check(name: MemberName, tree: Tree, state: ClassSoFar, world: TypeWorld) -> None:
    name, value = name._replace(scope=name.scope.in_world(world)), tree.children[-1]
    scope = inside_member(state, name).at(is_result_only=True)
    if not name.is_static:
        _check_operands(value)
    if type(tree) is ast.ClassMethod:
        checked_body(value, header(tree.children[1], scope, None, name.role), name.scope, None)
    elif not _is_plain_call(value, scope):
        typed(value, scope, ANYTHING)


def _is_plain_call(tree: Tree, scope: FlowScope) -> bool:
    """Whether it has one signature, whose result `tsc` takes without a look at the arguments."""
    while type(tree) is ast.Parenthesized:
        tree = tree.children[0]
    if type(tree) is not ast.Access or type(tree.children[1]) is not ast.Call:
        return False
    found = signatures_of(scope.world, typed(tree.children[0], scope, ANYTHING).type, False)
    return len(found) == 1 and not found[0].variables


def _check_operands(body: Tree) -> None:
    """To learn that `this` is no primitive, `tsc` works out the types of all of its members."""
    todo = [*returned_by(body)]
    if type(body) is ast.Block:
        todo += [each for each in elements(body.children[0]) if type(each) is ast.Variables]
    while todo:
        match tree := todo.pop():
            case ast.Extend(ast.This(), ast.Operation(operator, _)):
                require(operator.text != "instanceof", NEEDS_ITSELF)
            case ast.Template(parts):
                require(ast.This not in map(type, parts), NEEDS_ITSELF)
            case ast.Call(_, arguments):
                callbacks = [
                    each for each in arguments if type(each) in (ast.Arrow, ast.ShortArrow)
                ]
                todo += [result for each in callbacks for result in returned_by(each.children[-1])]
        if isinstance(tree, Join) and type(tree) not in FUNCTIONS:
            todo += tree.children
