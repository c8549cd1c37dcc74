"""Array and object literals, steered by the type that is wanted of them."""

from __future__ import annotations

from collections.abc import Iterable

from chopchop import EMPTY, Cons, done, refuse, union

from .. import checker, literals
from ..assignability import element_of, shape_of
from ..members import variable
from ..recursion import checked
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import FlowScope
from ..syntax import ast
from ..types import (
    NEVER,
    NUMBER,
    SOMETHING,
    UNKNOWN,
    Array,
    Iterates,
    Object,
    Tuple,
    Type,
    TypeParameter,
    low,
    members,
)
from ..wants import ANYTHING, ITERABLE, Form, Typed, TypeWant
from . import operands
from .recursion import outer

_NEW = Form.FIXED_TRUTH | Form.NEVER_EQUAL


def _goals(want: TypeWant, kinds: type, anything: Type, scope: FlowScope) -> list[Type]:
    """The alternatives of the wanted type that a literal could be. `anything` if all would do."""
    if want.admits(anything) or any(isinstance(m, TypeParameter) for m in members(want.type)):
        want.check(Typed(anything, scope, _NEW))
        return [anything]
    goals = [
        m
        for m in members(low(want.type))
        if isinstance(m, kinds) or (kinds is Object and shape_of(m))
    ]
    if not goals:
        want.require(anything)
    return sorted(goals, key=str)


def array(elements: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    goals = _goals(want, Array | Tuple | Iterates, Array(UNKNOWN), scope)  # type: ignore[arg-type]
    if type(want) is not TypeWant or goals == [Array(UNKNOWN)]:
        goals = [Array(UNKNOWN)]
    narrowed = union(*(_elements(elements, scope, goal) for goal in goals))
    if finished := done(narrowed):
        want.check(literals.array_of(finished, scope, want.context))
    return narrowed


@rule
def _elements(node: Tree, scope: FlowScope, goal: Type) -> Pruned:
    """`goal` is what the elements from here on must make up."""
    left = goal.elements if isinstance(goal, Tuple) else None
    match node:
        case Cons(first, rest):
            if left == ():
                return refuse("the tuple has all its elements")
            type_ = left[0] if left else element_of(goal) or NEVER
            want = ANYTHING if type_ is UNKNOWN else TypeWant("this element", type_)
            spread = ITERABLE if left else TypeWant(ITERABLE.place, Iterates(type_))
            first = element(first, scope, want, spread)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            if left:
                goal = Tuple(left[_width(finished, scope) :])
            return Cons(first, _elements(rest, after_element(finished, scope, want), goal))
    return refuse(lambda: f"the tuple still lacks {goal}") if left else node


def _width(element: Tree, scope: FlowScope) -> int:
    if not isinstance(element, ast.Spread):
        return 1
    spread = checked(element.children[0], scope, ITERABLE).type
    if not isinstance(spread, Tuple):
        raise IllTyped("only a tuple can be spread into a tuple")
    return len(spread.elements)


def element(child: Tree, scope: FlowScope, want: TypeWant, spread: TypeWant | None) -> Pruned:
    narrowed = outer.expression(child, scope, want)
    return union(narrowed, _spread(child, scope, spread)) if spread else narrowed


@rule
def _spread(node: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    if isinstance(node, ast.Spread):
        return ast.Spread(outer.expression(node.children[0], scope, want))
    return EMPTY


def after_element(tree: Tree, scope: FlowScope, want: TypeWant) -> FlowScope:
    if isinstance(tree, ast.Spread):
        return operands.after_comma(checked(tree.children[0], scope, ITERABLE))
    return operands.after_comma(checker.typed(tree, scope, want.context))


def object_(properties: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    shapes = [shape_of(goal) or SOMETHING for goal in _goals(want, Object, SOMETHING, scope)]
    if type(want) is TypeWant and want.context:
        shapes = literals.shapes(want.type) or shapes
    narrowed = union(*(_properties(properties, scope, s, frozenset()) for s in shapes))
    if finished := done(narrowed):
        want.check(literals.object_of(finished, scope, want.context))
    return narrowed


@rule
def _properties(node: Tree, scope: FlowScope, shape: Object, given: frozenset[str]) -> Pruned:
    match node:
        case Cons(first, rest):
            first = _property(first, scope, shape, given)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            key = literals.key_of(finished.children[0])
            if isinstance(finished, ast.Property):
                scope = checked(finished.children[1], scope, _slot(shape, key)).scope
            return Cons(first, _properties(rest, scope, shape, given | {key}))
    for name, member in shape.fields:
        if not member.optional and name not in given:
            return refuse(f'the member "{name}" is missing')
    return node


def _slot(shape: Object, key: str) -> TypeWant:
    type_ = literals.slot(shape, key)
    return TypeWant(f'the member "{key}"', type_) if type_ else ANYTHING


@rule
def _property(node: Tree, scope: FlowScope, shape: Object, given: frozenset[str]) -> Pruned:
    key = _key(node.children[0], shape, given)
    if isinstance(node, ast.Shorthand):
        key = operands.readable(key, scope)
        if written := done(key):
            _slot(shape, written.text).check(variable(written.text, scope))
        return ast.Shorthand(key)
    value = node.children[1]
    if written := done(key):
        value = outer.expression(value, scope, _slot(shape, literals.key_of(written)))
    return ast.Property(key, value)


def _key(leaf: Tree, shape: Object, given: frozenset[str]) -> Pruned:
    def spellings(names: Iterable[str]) -> list[str]:
        return [f"{quote}{name}{quote}" for name in names for quote in ("", '"', "'")]

    # One spelling for each key, so that a second of the same name is refused in time.
    plain = r"""[^"'0-9.][^\\]*|"[^\\]*"|'[^\\]*'|0|[1-9][0-9]{0,8}"""
    leaf = leaf.matching(plain, why="write a key without escapes, or as a plain whole number")
    leaf = leaf.excluding(spellings(given), why=lambda text: f"{text} is given twice")
    if shape.key is NUMBER:
        leaf = leaf.matching("[0-9]+", why="the keys of this object are numbers")
    elif shape.fields and shape.key is None:
        names = spellings(name for name, _ in shape.fields)
        leaf = leaf.among(names, why=lambda text: f'{shape} has no member "{text}"')
    return leaf
