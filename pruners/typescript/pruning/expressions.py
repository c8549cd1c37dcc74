"""Expressions: atoms, and an operand with its suffix."""

from __future__ import annotations

from functools import cache

from chopchop import EMPTY, Cons, Leaf, Space, done, refuse, union

from ...values import value
from .. import checker, literals, members, operators
from ..library import Library
from ..names import (
    COUNTER,
    HOLDS_COUNTER,
    NO_NAMES,
    READABLE,
    WRITABLE,
    UndeclaredNames,
    Usable,
    holds_counter,
    is_counter,
)
from ..recursion import checked
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import Facts, FlowScope
from ..syntax import ast
from ..types import ANY, NEVER, NULL, NUMBER, STRING, UNDEFINED, LiteralType, Type, base, low
from ..types import members as alternatives
from ..wants import (
    ANYTHING,
    CONDITION,
    DISCARDED,
    OPERAND,
    POSITION,
    VALUE,
    Both,
    Form,
    Typed,
    TypeWant,
)
from . import calls, containers, functions, suffixes
from .operands import allowed, in_turn, readable, spelling, wanted_literals
from .recursion import outer
from .regex_literals import REGEX_LITERAL

_UNARY = ("+", "-", "~", "!", "typeof")
_ASSIGNING = ("=", "+=", *(f"{operator}=" for operator in operators.NUMERIC))


@rule
def expression(node: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    if low(want.type) is NEVER and not want.admits(ANY):  # As in `[].push(`
        return refuse(f"{want.place} must be of the type never, which not even `any` is")
    match node:
        case ast.Access(head, suffix):
            head = expression(head, scope, OPERAND)
            if finished := done(head):
                suffix = suffixes.suffix(suffix, checker.typed(finished, scope, None), want)
            return ast.Access(head, suffix)
        case ast.Extend():
            return _extended(node, scope, want)
        case ast.Name(name) if want is OPERAND:
            return ast.Name(union(readable(name, scope), *_owed(name, scope)))
        case ast.Name(name):
            return _checked(ast.Name(readable(name, scope)), scope, want)
        case ast.Constant(leaf):
            return ast.Constant(constant(leaf, want, scope.library))
        case ast.Parenthesized(inner):
            return ast.Parenthesized(expression(inner, scope, want.inner))
        case ast.Assign(left, operator, right):
            return _assignment(left, operator, right, scope, want)
        case ast.Unary(operator, operand):
            operator = _unary(operator, want)
            if finished := done(operator):
                operand = expression(operand, scope, operators.operand_want(finished.text))
            return _checked(ast.Unary(operator, operand), scope, want)
        case ast.Increment(place):
            want.require(NUMBER)
            return _checked(ast.Increment(counter(place, scope, True)), scope, want)
        case ast.Template(parts):
            want.check(Typed(literals.TEMPLATE, scope))
            return ast.Template(in_turn(parts, scope, ANYTHING))
        case ast.List(elements):
            return ast.List(containers.array(elements, scope, want))
        case ast.Object(properties):
            return ast.Object(containers.object_(properties, scope, want))
        case ast.CastObject():
            want.check(Typed(ANY, scope, Form.FIXED_TRUTH))
            return _extended(node, scope, want)
        case ast.Lambda():
            return functions.lambda_(node, scope, want, None)
        case ast.New():
            return calls.construction(node, scope, want)
    return refuse("`...` cannot stand here")


def _extended(node: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    head, suffix = node.children
    head = expression(head, scope, want.left)
    if (finished := done(head)) is None:
        return type(node)(head, suffix)
    operand = VALUE.check(checker.typed(finished, scope, None))
    narrowed = type(node)(head, suffixes.suffix(suffix, operand, want))
    # A cast changes the type of the array or object before it.
    return _checked(narrowed, scope, want) if operand.form & Form.SHAPED else narrowed


def _checked(node: Space, scope: FlowScope, want: TypeWant) -> Pruned:
    if finished := done(node):
        checked(finished, scope, want)
    return node


def _owed(name: Tree, scope: FlowScope) -> list[Pruned]:
    """Any other name is that of a function which is still to be declared."""
    return [] if scope.owed is None else [name.within(UndeclaredNames(scope.names, 0))]


@rule
def _unary(leaf: Leaf, want: TypeWant) -> Pruned:
    return allowed(leaf, _UNARY, lambda text: _check_unary(text, want))


def _check_unary(operator: str, want: TypeWant) -> None:
    signed = any(isinstance(m, LiteralType) and m.base == "number" for m in alternatives(want.type))
    if not (signed and operator == "-"):
        want.require(operators.unary_result(operator))


@rule
def constant(leaf: Leaf, want: TypeWant, library: Library) -> Pruned:
    """It is judged by its terminal where its text cannot matter. The scope never does."""
    scope = FlowScope(library, NO_NAMES, 0, Facts())
    kind = {"NUMBER": NUMBER, "STRING": STRING, "TEMPLATE": STRING}.get(leaf.terminal)
    if leaf.terminal == "REGEX":
        want.check(literals.constant(leaf, scope))
        return leaf.matching(REGEX_LITERAL, why="this pattern is wrong, or is not supported")
    if leaf.terminal == "NULLISH":
        typed = {str(type_): Typed(type_, scope, Form.FIXED_TRUTH) for type_ in (NULL, UNDEFINED)}
        return allowed(leaf, typed, lambda word: want.check(typed[word]))
    choices = [literal for literal in wanted_literals(want) if base(literal) is kind]
    if kind is NUMBER and want is CONDITION:
        return leaf.among(("0", "1"), why="this is always truthy, so it is no condition")
    if kind and not choices and not isinstance(want, Both):
        want.check(Typed(kind, scope, Form.FIXED_TRUTH))
        return leaf
    # Any text can begin an operand. The choices only lead a witness to one that needs no cast.
    narrowed = union(leaf.among(map(spelling, choices)), leaf)
    if finished := done(narrowed):
        want.check(literals.constant(finished, scope))
    return narrowed


def _assignment(
    left: Tree, operator: Tree, right: Tree, scope: FlowScope, want: TypeWant
) -> Pruned:
    left = target(left, scope)
    if (place := done(left)) is None:
        return ast.Assign(left, operator, right)

    def right_side(text: str) -> tuple[FlowScope, TypeWant]:
        goal = checker.target(place, scope, "=" if text == "=" else "+=")
        return goal.scope, checker.assigned_want(place, goal, text, want)

    operator = assigning(operator, place, scope, want)
    if (written := done(operator)) is None:
        return ast.Assign(left, operator, right)
    node = ast.Assign(left, operator, expression(right, *right_side(written.text)))
    return node if written.text == "=" and want is DISCARDED else _checked(node, scope, want)


@rule
def assigning(leaf: Leaf, place: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    @cache
    def check(operator: str) -> None:
        checker.assigned_want(place, checker.target(place, scope, operator), operator, want)

    return allowed(leaf, _ASSIGNING, lambda text: check(text if text in ("=", "+=") else "-="))


@rule
def target(node: Tree, scope: FlowScope) -> Pruned:
    """What can stand before `=`. Whether it can be written to is asked once it is finished."""
    match node:
        case ast.Name(name):
            usable = Usable(scope.names, READABLE | WRITABLE)
            return ast.Name(name.within(usable, why=lambda text: members.why_unusable(text, scope)))
        case ast.Access(head, suffix):
            head = expression(head, scope, OPERAND)
            if (finished := done(head)) is None:
                return ast.Access(head, suffix)
            return ast.Access(head, _part(suffix, checker.typed(finished, scope, None)))
        case ast.List(elements):
            return ast.List(_targets(elements, scope, 0))
    return EMPTY


@rule
def _part(node: Tree, owner: Typed) -> Pruned:
    match node:
        case ast.Index(index) if members.is_evolving(owner):
            return ast.Index(expression(index, owner.scope, POSITION))
        case ast.Index() | ast.Member():
            return suffixes.suffix(node, owner, OPERAND)
    return EMPTY


@rule
def _targets(node: Tree, scope: FlowScope, count: int) -> Pruned:
    match node:
        case Cons(first, rest):
            first = target(first, scope)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            part = checker.unpacked_into(finished, scope)
            operators.assigned_want(part, "=")
            return Cons(first, _targets(rest, part.scope, 1))
    return node if count else EMPTY


@rule
def counter(node: Tree, scope: FlowScope, whole: bool) -> Pruned:
    """What follows a `++`. No suffix can mend it, so it only takes steps that lead to a number."""
    match node:
        case ast.Name(name):
            usable = Usable(scope.names, COUNTER if whole else HOLDS_COUNTER)
            name = name.within(usable, why=lambda text: members.why_unusable(text, scope))
            return ast.Name(readable(name, scope))
        case ast.Access(head, suffix):
            head = counter(head, scope, False)
            if (finished := done(head)) is None:
                return ast.Access(head, suffix)
            want = _Counter("what `++` changes", NUMBER if whole else ANY)
            suffix = suffixes.suffix(suffix, checker.typed(finished, scope, None), want)
            return ast.Access(head, _unconditional(suffix))
    raise AssertionError(node)


@rule
def _unconditional(node: Tree) -> Pruned:
    if isinstance(node, ast.Member):
        dot, name = node.children
        return ast.Member(dot.among(["."], why="what follows a `?.` cannot be changed"), name)
    return node


@value
class _Counter(TypeWant):
    def admits(self, type_: Type) -> bool:
        return is_counter(type_) if self.type is NUMBER else holds_counter(type_)

    def check(self, typed: Typed) -> Typed:
        if typed.writes is None:
            raise IllTyped("this cannot be assigned to")
        return TypeWant.check(self, typed)


outer.expression = expression
