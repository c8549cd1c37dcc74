"""`as`, `as const`, `satisfies` and `<T>`."""

from __future__ import annotations

from chopchop.rules import Refused, prefer, require, rule

from ..values import replace
from . import hints
from .annotations import annotated, annotation_of
from .assignability import comparable
from .judgements import expression_case, extended, suffix_case, typed
from .scopes import FlowScope
from .shapes import constraint_of, is_callable, shape_of
from .spelling import described, shown
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_PARAMETER,
    NEVER,
    Array,
    LiteralType,
    Object,
    Signature,
    Tuple,
    Type,
    members,
)
from .unions import primitive, regular, settled
from .wants import (
    FROZEN,
    Form,
    Typed,
    TypeWant,
    guided,
)
from .world import TypeWorld


@rule
def recast(node: Tree, written: tuple[Tree, FlowScope], operand: Typed, want: TypeWant) -> Typed:
    """`written` has the tree of the operand and the scope before it, to type it again."""
    if type(node) is ast.ConstCast:
        frozen = typed(*written, FROZEN)
        wanted = members(frozen.scope.world.resolved(want.context or NEVER))
        if type(frozen.type) is Tuple and any(
            isinstance(part, Array | Tuple) and not part.readonly for part in wanted
        ):
            frozen = replace(frozen, type=replace(frozen.type, readonly=False))
        return extended(node, frozen, want)
    if type(node) in (ast.Cast, ast.Satisfies):
        _begin_cast(node.children[0], operand, want)
        target, _ = annotated(node.children[0], operand.scope)
        operand = typed(*written, guided(target))
    return extended(node, operand, want)


def _begin_cast(node: Tree, operand: Typed, want: TypeWant) -> None:
    world = operand.scope.world
    if not (operand.form & Form.DOUBTFUL or _may_be_function(world, operand.type)):
        _no_function(node)
    _hint_cast(node, world, want)


def _may_be_function(world: TypeWorld, type_: Type) -> bool:
    loosest = Object((), (Signature((), 0, Array(ANY), ANY),))
    has_signatures = any(is_callable(world, m) for m in members(constraint_of(world, type_)))
    return has_signatures or comparable(world, settled(type_), loosest)


@rule
def _no_function(node: Tree) -> None:
    """All that follows `=>` belongs to the result, so no `| any` could mend the cast later."""
    require(type(node) is not ast.FunctionType, "this can be no function")


def _hint_cast(node: Tree, world: TypeWorld, want: TypeWant) -> None:
    if want.admits(world, ANY):
        prefer(node, hints.any_type)
    elif world.resolved(want.type) is NEVER:
        prefer(node, hints.never_type)
    else:  # `any` is no key of an object.
        prefer(
            node, lambda space: hints.literal_type(space, tuple(hints.literal_spellings(want.type)))
        )


@suffix_case(ast.Cast, ast.Satisfies)
def _cast(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    if str(operand).strip('"') in ("type", "namespace", "module", "declare", "abstract", "using"):
        raise Refused(f"{operand} before `as` would be read as the start of a declaration")
    if type(node) is ast.Satisfies:
        want.require(operand.scope.world, operand.type, operand)
    _begin_cast(node.children[0], operand, want)
    target, scope = annotated(node.children[0], operand.scope)
    if type(node) is ast.Cast:
        return _converted(operand, target, scope)
    TypeWant("what stands before `satisfies`", target).check(operand)
    return Typed(
        operand.type, scope, operand.form & (Form.IN_CAST | Form.HAS_LESS) | Form.ENDS_IN_TYPE
    )


@suffix_case(ast.ConstCast)
def _const_cast(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_of_enum = (
        operand.inner and shape_of(operand.scope.world, operand.inner.type).origin == "enum"
    )
    is_literal = type(operand.type) is LiteralType and (
        is_of_enum
        or operand.form & Form.LITERAL
        or operand.form & (Form.PURE | Form.ACCESS | Form.PARENTHESIZED) == Form.PURE
    )
    is_new = (
        operand.form & Form.CONTEXTUAL
        and operand.form & Form.NEVER_EQUAL
        and not operand.form & Form.LAMBDA
    )
    require((is_literal and not operand.branches) or is_new, "`as const` is only for a literal")
    return Typed(
        regular(operand.type), operand.scope, operand.form & Form.IN_CAST | Form.ENDS_IN_TYPE
    )


@expression_case(ast.PrefixCast)
def _prefix_cast(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    target, scope = annotation_of(node.children[0], scope)
    want.require(scope.world, target)
    operand = typed(node.children[1], scope, guided(target))
    result = _converted(operand, target, operand.scope)
    return replace(result, form=result.form & ~Form.ENDS_IN_TYPE, writes=None)


def _converted(operand: Typed, target: Type, scope: FlowScope) -> Typed:
    world, source = scope.world, settled(operand.type)
    widest = (
        primitive(source)
        if not any(type(m) is LiteralType and m.enum for m in members(source))
        else source
    )
    is_possible = (
        operand.form & Form.DOUBTFUL
        or (world.is_judged and (source.traits | target.traits) & HAS_PARAMETER)
        or comparable(world, widest, target)
        or comparable(world, source, target)
    )
    require(is_possible, lambda: f"{operand} is {described(source)}, and cannot be {shown(target)}")
    form = operand.form & (Form.IN_CAST | Form.HAS_LESS) | Form.ENDS_IN_TYPE
    return Typed(world.resolved(target), scope, form, writes=target if operand.writes else None)
