"""What may follow an operand, given its type and what is wanted of the whole."""

from __future__ import annotations

from chopchop import Leaf, done, refuse, union

from .. import checker, members, operators
from ..assignability import OBJECT_MEMBERS
from ..library import Library
from ..narrowing import branches
from ..rules import IllTyped, Pruned, Tree, rule
from ..syntax import ast
from ..types import ANY, BOOLEAN, GROWS, NUMBER, OWED, Array, Evolving, Type, described
from ..wants import CONDITION, OPERAND, POSITION, VALUE, Form, Typed, TypeWant
from . import calls, operands, type_annotations
from .recursion import outer

_OPERATORS = {
    "EITHER": ("||",),
    "COALESCE": ("??",),
    "BOTH": ("&&",),
    "BITWISE": ("|", "&", "^"),
    "EQUALITY": ("===", "!==", "==", "!="),
    "RELATION": ("<", ">", "<=", ">=", "in"),
    "SHIFT": ("<<", ">>", ">>>"),
    "SUM": ("+", "-"),
    "PRODUCT": ("*", "/", "%"),
    "POWER": ("**",),
}
_ALIKE = ("EQUALITY", "SHIFT", "PRODUCT", "POWER")
"""The terminals whose operators all have the same rule."""


@rule
def suffix(node: Tree, operand: Typed, want: TypeWant) -> Pruned:
    if isinstance(node, ast.Call):
        return calls.call(node, operand, want)
    if operand.type is OWED or operand.type is GROWS:
        VALUE.check(operand)
    match node:
        case ast.Operation(operator, right):
            operator = _operator(operator, operand, want)
            if (written := done(operator)) is None:
                return ast.Operation(operator, right)
            scope, wanted = operators.right_side(operand, written.text, want)
            right = outer.expression(right, scope, wanted)
            if written.text == "??":
                right = _fallback(right, wanted)
            node = ast.Operation(operator, right)
            # The want on the right side settles the result of the other operators.
            settled = written.text != "+" and written.text not in operators.LOGICAL
            return node if settled else _checked(node, operand, want)
        case ast.Member(dot, name):
            dot = operands.allowed(dot, (".", "?."), lambda text: _reach(operand, text))
            if (written := done(dot)) is None:
                return ast.Member(dot, name)
            # A member that a test has narrowed may fit where its declared type does not.
            declared = OPERAND if operand.scope.facts.parts and type(want) is TypeWant else want
            name = _member(name, _reach(operand, written.text), declared, operand.scope.library)
            return _checked(ast.Member(dot, name), operand, want)
        case ast.Index(index):
            wanted = _index_want(operand, want)
            index = outer.expression(index, operand.scope, wanted)
            if operands.wanted_literals(wanted):
                index = _member_name(index)
            return _checked(ast.Index(index), operand, want)
        case ast.Choice(then, otherwise):
            yes, no = branches(CONDITION.check(operand))
            then = outer.expression(then, yes, want.inner)
            if operand.form & Form.ENDS_IN_TYPE:
                then = _like_a_type(then)
            if done(then) is None:
                return ast.Choice(then, otherwise)
            return ast.Choice(then, outer.expression(otherwise, no, want.inner))
        case ast.Cast(annotation):
            want.check(operators.cast(operand, ANY))
            narrowed = type_annotations.loosely(annotation, operand.scope.library)
            if literals := frozenset(map(operands.spelling, operands.wanted_literals(want))):
                # `any` is no key of an object, so a witness has to be led to one.
                narrowed = union(type_annotations.literal(annotation, literals), narrowed)
            return _checked(ast.Cast(narrowed), operand, want)
        case ast.Step():
            want.check(operators.stepped(operand))
        case ast.Assertion():
            want.check(operators.asserted(operand))
    return node


def _checked(node: Tree, operand: Typed, want: TypeWant) -> Pruned:
    """An index ends in a bracket, so this waits for the last child and not for the node."""
    if isinstance(node, ast.Index):
        if index := done(node.children[0]):
            want.check(members.element(operand, checker.typed(index, operand.scope, None)))
    elif finished := done(node):
        want.check(checker.extended(finished, operand, want.context))
    return node


@rule
def _fallback(node: Tree, want: TypeWant) -> Pruned:
    """No `?:` can follow a `??`, so nothing mends an operator that binds more loosely than `as`."""
    match node:
        case ast.Extend(head, rest):
            return ast.Extend(_fallback(head, want), _fallback(rest, want))
        case ast.Operation(operator, right):
            return ast.Operation(_fallback(operator, want), right)
        case Leaf(terminal="EQUALITY"):
            want.require(BOOLEAN)
        case Leaf(terminal="BITWISE"):
            want.require(NUMBER)
    return node


@rule
def _operator(leaf: Leaf, left: Typed, want: TypeWant) -> Pruned:
    choices = _OPERATORS[leaf.terminal]
    if leaf.terminal in _ALIKE:
        operators.right_side(left, choices[0], want)
        return leaf
    return operands.allowed(leaf, choices, lambda text: operators.right_side(left, text, want))


def _reach(owner: Typed, dot: str) -> Type:
    type_ = members.receiver(owner, optional=dot == "?.")
    if dot == "?.":
        VALUE.check(owner)
    if not (members.has_any_member(type_) or members.members_of(type_, owner.scope.library)):
        raise IllTyped(lambda: f"{owner} is {described(type_)}, which has no members")
    return type_


@rule
def _member(leaf: Leaf, owner: Type, want: TypeWant, library: Library) -> Pruned:
    found = members.members_of(owner, library)
    if members.has_any_member(owner):
        unknown = () if owner is ANY else OBJECT_MEMBERS - found.keys()
        return leaf.excluding(unknown, why=lambda name: members.no_member(owner, name))

    def check(name: str) -> None:
        want.require(found[name].type, f'"{name}"')

    known = leaf.among(found, why=lambda name: members.no_member(owner, name))
    return operands.allowed(known, found, check)


def _index_want(owner: Typed, want: TypeWant) -> TypeWant:
    index = members.index_want(owner)
    type_ = members.receiver(owner)
    if index is POSITION and isinstance(type_, Array | Evolving):
        element = members.element_at(type_, NUMBER, owner.scope.library).type
        (VALUE if owner.scope.facts.parts and want is not OPERAND else want).require(element)
    return index


@rule
def _member_name(node: Tree) -> Pruned:
    """`any` names no member, so the forms that only `as any` could mend are refused at once."""
    if isinstance(node, ast.Assign | ast.CastObject):
        return refuse("this must be the name of a member")
    return node


@rule
def _like_a_type(node: Tree) -> Pruned:
    """After `x as T ?`, `tsc` reads the `?` as a part of the type, unless a type can start next."""
    match node:
        case ast.Access(head, rest) | ast.Extend(head, rest):
            return type(node)(_like_a_type(head), rest)
        case ast.Constant(leaf):
            return ast.Constant(leaf.matching(r"[^/](?s:.*)"))
        case ast.Name() | ast.List() | ast.Object():
            return node
    return refuse("put the cast before this `?` in parentheses")
