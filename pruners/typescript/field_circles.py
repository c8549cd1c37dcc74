"""Members without a type, such as `x = f(this)`, whose value needs that type to be checked."""

from __future__ import annotations

from collections.abc import Iterator

from chopchop import Join
from chopchop.rules import Refused, require

from .bodies import checked_body
from .calls import signatures_of
from .class_bodies import ClassSoFar, MemberName, body_of, inside_member, name_of, with_body
from .headers import CONSTRUCTOR, header
from .judgements import typed
from .mentions import FUNCTIONS, returned_by, words_in
from .scopes import FlowScope
from .structures import NEEDS_ITSELF, with_pending
from .syntax import Tree, ast, elements
from .wants import ANYTHING
from .world import TypeWorld


def check_fields(trees: list[tuple[Tree, ClassSoFar]]) -> None:
    """Checks again what the type of each field and getter is inferred from, with it pending.

    `trees` has the members of a whole class, each with the state before it.
    """
    inferred = [found for tree, state in trees for found in _inferred(tree, state)]
    for start in inferred:
        name, tree, state = start
        is_method = type(tree) is ast.ClassMethod and name.role != "get"
        if is_method or type(tree.children[-1]) in FUNCTIONS:
            continue  # A comparison takes the result of a function that is pending to be `any`.
        needed = [start]
        for _, each, _ in needed:
            used = words_in(each.children[-1])
            needed += [m for m in inferred if m[0].name in used and m not in needed]
        world, head = state.scope.world, state.head
        owner = head.statics if name.is_static else head.instance
        world = with_body(world, owner, with_pending(body_of(world, owner), name.name))
        try:
            for member in needed:
                _check(*member, world)
        except Refused as refusal:
            why = f'"{name.name}" needs a type, since its value depends on it'
            require(refusal.why != NEEDS_ITSELF, why)


def _inferred(tree: Tree, state: ClassSoFar) -> Iterator[tuple[MemberName, Tree, ClassSoFar]]:
    """The member, if its type is inferred from text that can reach an instance of the class."""
    while type(tree) is ast.Prefixed:
        tree = tree.children[1]
    for parameter in tree.children[1].children[1] if type(tree) is ast.ClassMethod else ():
        match parameter:
            case ast.ParameterProperty(_, ast.Parameter(ast.Bind(leaf), None, value) as inner):
                if value is not None and "this" in words_in(value):
                    yield MemberName(leaf.text, (), state.scope), inner, state
    match tree:
        case ast.ClassField(ast.FieldHead(written, _, None), value):
            sources = [value]
        case ast.ClassMethod(written, head, value) if head.children[2] is None:
            sources = list(returned_by(value))
        case _:
            return
    if sources and any(word == "this" or word in state.scope.names for word in words_in(value)):
        name = name_of(written, state)
        if name.role not in ("set", CONSTRUCTOR) and not all(map(_is_plain, sources)):
            yield name, tree, state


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
