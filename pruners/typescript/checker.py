"""The type of a finished expression, and the scope that it leaves."""

from __future__ import annotations

from . import calls, literals, members, operators, signatures
from .annotations import spelled
from .bindings import Unpacks, part_of
from .narrowing import branches
from .recursion import checked, checked_in_turn, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope
from .syntax import ast
from .types import ANY, Tuple, Type
from .wants import (
    ANYTHING,
    CONDITION,
    OPERAND,
    POSITION,
    VALUE,
    AccessPath,
    Form,
    Typed,
    TypeWant,
    guided,
)


@judgement
def typed(tree: Tree, scope: FlowScope, context: Type | None) -> Typed:
    match tree:
        case ast.Name(name):
            return members.variable(name.text, scope)
        case ast.Access(head, suffix) | ast.Extend(head, suffix) | ast.CastObject(head, suffix):
            operand = checked(head, scope, OPERAND)
            if operand.form & Form.SHAPED and isinstance(suffix, ast.Cast):
                operand = typed(head, scope, spelled(suffix.children[0], scope.library))
            return extended(suffix, operand, context)
        case ast.Constant(leaf):
            return literals.constant(leaf, scope)
        case ast.Parenthesized(inner):
            return parenthesized(checked(inner, scope, guided(context)))
        case ast.Assign(left, operator, right):
            goal = target(left, scope, operator.text)
            given = checked(right, goal.scope, assigned_want(left, goal, operator.text))
            if isinstance(left, ast.List):
                return _unpacked(left, scope, given)
            return operators.assignment(goal, operator.text, given)
        case ast.Unary(operator, operand):
            want = operators.operand_want(operator.text)
            return operators.unary(operator.text, checked(operand, scope, want))
        case ast.Increment(place):
            return operators.stepped(checked(place, scope, VALUE))
        case ast.List(elements):
            return literals.array_of(elements, scope, context)
        case ast.Object(properties):
            return literals.object_of(properties, scope, context)
        case ast.Template(parts):
            return Typed(literals.TEMPLATE, checked_in_turn(parts, scope, ANYTHING))
        case ast.Lambda():
            return signatures.function_value(tree, scope, context, None)
        case ast.New(name, type_arguments, arguments):
            return constructed(arguments, constructors(name, type_arguments, scope), scope, context)
    raise IllTyped("`...` belongs in an array or a call")


@judgement
def extended(suffix: Tree, operand: Typed, context: Type | None) -> Typed:
    match suffix:
        case ast.Operation(operator, right):
            scope, want = operators.right_side(operand, operator.text, guided(context))
            return operators.binary(operand, operator.text, checked(right, scope, want))
        case ast.Member(dot, name):
            return members.member(operand, name.text, optional=dot.text == "?.")
        case ast.Call(arguments):
            return calls.call(operand, arguments, context)
        case ast.Index(index):
            return members.element(operand, checked(index, operand.scope, VALUE))
        case ast.Step():
            return operators.stepped(operand)
        case ast.Choice(then, otherwise):
            (yes, no), want = branches(CONDITION.check(operand)), guided(context)
            return operators.conditional(checked(then, yes, want), checked(otherwise, no, want))
        case ast.Cast(annotation):
            return operators.cast(operand, spelled(annotation, operand.scope.library))
    return operators.asserted(operand)


def parenthesized(inner: Typed) -> Typed:
    form = inner.form & (Form.IN_PARENTHESES | Form.SHAPED) | Form.PARENTHESIZED
    return Typed(
        inner.type, inner.scope, form, inner.reference, None, inner.branches, None, inner.queried
    )


def constructors(name: Tree, type_arguments: Tree, scope: FlowScope) -> calls.Overloads:
    given = None
    if type_arguments is not None:
        given = tuple(spelled(tree, scope.library) for tree in type_arguments.children[0])
    return calls.constructors(members.variable(name.text, scope), given)


def constructed(
    arguments: Tree, overloads: calls.Overloads, scope: FlowScope, context: Type | None
) -> Typed:
    signature, _, scope = calls.resolved(
        arguments, overloads, scope, calls.guide(overloads, context)
    )
    return Typed(signature.returns, scope)


@judgement
def target(tree: Tree, scope: FlowScope, operator: str) -> Typed:
    """The left side of an assignment."""
    match tree:
        case ast.Name(name) if operator == "=":
            return members.assignee(name.text, scope)
        case ast.List(elements) if operator == "=":
            types = []
            for element in elements:
                part = unpacked_into(element, scope)
                types.append(operators.assigned_want(part, "=").type)
                scope = part.scope
            return Typed(ANY, scope, writes=Tuple(tuple(types)) if types else None)
        case ast.Access(head, ast.Index(index)) if operator == "=":
            array = checked(head, scope, OPERAND)
            if array.reference and members.is_evolving(array):
                reference = AccessPath((*array.reference.path, "[]"), ANY, owner=array)
                return Typed(ANY, checked(index, array.scope, POSITION).scope, 0, reference, ANY)
    return checked(tree, scope, VALUE)


def unpacked_into(tree: Tree, scope: FlowScope) -> Typed:
    """A target in a pattern, where `tsc` takes `xs[0]` for a reading of `xs`."""
    if isinstance(tree, ast.Name | ast.List):
        return target(tree, scope, "=")
    return checked(tree, scope, VALUE)


def assigned_want(left: Tree, goal: Typed, operator: str, want: TypeWant = ANYTHING) -> TypeWant:
    if isinstance(left, ast.List) and isinstance(goal.writes, Tuple):
        if not want.admits(goal.writes) or want is CONDITION:
            raise IllTyped("a destructuring assignment has no value to use here")
        return Unpacks("what is taken apart", goal.writes)
    return operators.assigned_want(goal, operator, want)


@judgement
def _unpacked(pattern: Tree, before: FlowScope, given: Typed) -> Typed:
    """`[a, b] = [b, a]`"""
    scope = given.scope
    for position, element in enumerate(pattern.children[0]):
        part = Typed(part_of(given.type, position), scope)
        if isinstance(element, ast.List):
            scope = _unpacked(element, before, part).scope
        else:
            scope = operators.assignment(target(element, before, "="), "=", part).scope
    return Typed(given.type, scope)


folds.typed = typed
