"""Literals and templates."""

from __future__ import annotations

from typing import Final

from chopchop.rules import prefer, require, rule, through, word

from . import hints
from .annotations import literal_type
from .judgements import expression_case, typed
from .operators import CONSTANT_TEXT, PRINTABLE
from .regex_literals import REGEX_LITERAL
from .scopes import FlowScope
from .shapes import constraint_of
from .syntax import Tree, ast
from .types import (
    ANY,
    BIGINT,
    NULL,
    NUMBER,
    STRING,
    UNDEFINED,
    UNMODELED,
    LiteralType,
    Operator,
    Type,
    members,
)
from .unions import primitive
from .wants import (
    CONDITION,
    Form,
    Typed,
    TypeWant,
)
from .world import TypeWorld

_KINDS: Final = {"NUMBER": NUMBER, "BIGINT": BIGINT, "STRING": STRING, "TEMPLATE": STRING}


@expression_case(ast.Constant)
def _constant(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    type_, form = _literal(node.children[0], scope.world, want)
    return Typed(type_, scope, form | Form.PURE)


@rule
def _literal(leaf: Tree, world: TypeWorld, want: TypeWant) -> tuple[Type, int]:
    terminal = leaf.terminal
    if terminal == "REGEX":
        require(want is not CONDITION, "this is always truthy, so it is no condition")
        want.require(world, world.standard("RegExp"))
        if not world.is_judged:
            word(leaf, within=REGEX_LITERAL, why="this pattern is wrong, or is not supported")
        return world.standard("RegExp"), Form.TRUTHY | Form.NEVER_EQUAL
    if terminal == "NULLISH":
        require(want is not CONDITION, "this is always falsy, so it is no condition")
        choices = {type_.name: type_ for type_ in (NULL, UNDEFINED)}
        allowed = [name for name, type_ in choices.items() if want.admits(world, type_)]
        name = word(
            leaf,
            among=allowed,
            why=lambda text: f"this is {text}, and {want.place} must be {want.goal}",
        )
        # Without `strictNullChecks`, what starts as `null` can hold anything.
        return choices[name] if world.has_strict_nulls else ANY, Form.FALSY | Form.NULLISH
    if terminal == "BOOLEAN":
        return LiteralType("boolean", word(leaf) == "true", True), Form.KEYWORD
    kind = _KINDS[terminal]
    if want is CONDITION:
        require(kind is NUMBER, "this is always truthy or always falsy, so it is no condition")
        word(leaf, among=("0", "1"), why="this is always truthy, so it is no condition")
    elif not want.admits(world, kind):
        wanted = constraint_of(world, want.type)
        if not any(primitive(m) is kind or type(m) is Operator for m in members(wanted)):
            want.require(world, kind)
        prefer(leaf, hints.one_of(lambda: hints.literal_spellings(wanted)))
    type_ = literal_type(text := word(leaf), fresh=True)
    if kind is STRING:
        return type_, Form.LITERAL | (Form.TRUTHY if type_.value else Form.FALSY)
    return type_, Form.LITERAL | Form.NUMERAL | (0 if text in ("0", "1") else Form.TRUTHY)


@expression_case(ast.Template)
def _template(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    is_pattern = any(type(m) is Operator for m in members(constraint_of(scope.world, want.type)))
    type_ = UNMODELED if is_pattern and scope.world.is_judged else STRING
    want.require(scope.world, type_)
    scope, is_constant = through(node.children[0], _substitution, (scope, True))
    return Typed(
        CONSTANT_TEXT if is_constant and not scope.world.is_judged else type_, scope, Form.PURE
    )


@rule
def _substitution(node: Tree, state: tuple[FlowScope, bool]) -> tuple[FlowScope, bool]:
    part = typed(node, state[0], PRINTABLE)
    is_literal = (
        type(part.type) is LiteralType
        and part.type.fresh
        and part.type.base in ("string", "number")
    )
    return part.scope, state[1] and is_literal
