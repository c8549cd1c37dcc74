"""The prefix operators: what each wants of its operand, and what it yields."""

from __future__ import annotations

from chopchop.rules import require

from .filters import TYPEOF, falsy, truthy
from .narrowing import unfolded
from .operators import COUNTABLE, NUMBERS
from .protocols import awaited
from .shapes import constraint_of
from .types import (
    BIGINT,
    BOOLEAN,
    NEVER,
    NUMBER,
    UNDEFINED,
    UNMODELED,
    UNSETTLED,
    LiteralType,
    either,
    members,
)
from .unions import primitive
from .wants import (
    ANYTHING,
    CONDITION,
    Form,
    Typed,
    TypeWant,
    guided,
)
from .world import TypeWorld


def operand_want(operator: str, want: TypeWant, world: TypeWorld) -> TypeWant:
    """The want on the operand of a prefix operator, given that on the result."""
    result = {"!": BOOLEAN, "typeof": TYPEOF, "void": UNDEFINED, "delete": BOOLEAN}.get(operator)
    if operator == "await":
        context = want.context
        return guided(context and either(context, world.standard("PromiseLike", context)))
    if result is None:
        signed = any(
            type(m) is LiteralType and m.base in ("number", "bigint")
            for m in members(world.resolved(want.type))
        )
        if not (signed or (operator != "+" and want.admits(world, BIGINT))):
            want.require(world, NUMBER)
        return COUNTABLE
    if not (operator == "!" and any(want.admits(world, member) for member in members(BOOLEAN))):
        want.require(world, result)
    return CONDITION if operator == "!" else ANYTHING


def unary(operator: str, operand: Typed) -> Typed:
    scope, world, type_ = operand.scope, operand.scope.world, operand.type
    if operator == "!":
        may_hold, may_fail = truthy(world, type_) is not NEVER, falsy(world, type_) is not NEVER
        is_open = may_hold == may_fail or operand.form & Form.DOUBTFUL
        yes, no = unfolded(operand)
        return Typed(
            BOOLEAN if is_open else LiteralType("boolean", may_fail, True),
            scope,
            Form.PURE,
            branches=(no, yes),
        )
    if operator == "typeof":
        return Typed(TYPEOF, scope, Form.PURE, inner=operand)
    if operator == "void":
        return Typed(UNDEFINED, scope, Form.FALSY)
    if operator == "await":
        return Typed(awaited(world, type_), scope, Form.ACCESS | operand.form & Form.OF_CONTEXT)
    if operator == "delete":
        require(operand.form & Form.OPTIONAL, "only an optional member can be deleted")
        facts = (
            scope.facts.overwritten(operand.reference.path) if operand.reference else scope.facts
        )
        return Typed(BOOLEAN, scope.knowing(facts))
    kinds = members(primitive(constraint_of(world, type_)))
    require(operator != "+" or BIGINT not in kinds, "`+` does not take a bigint")
    if operator != "~" and operand.form & Form.NUMERAL and type(type_) is LiteralType:
        size = type_.value
        assert not isinstance(size, str)
        return Typed(
            LiteralType(type_.base, -size if operator == "-" else size, True), scope, Form.PURE
        )
    if type_ in (UNSETTLED, UNMODELED) and operator != "+":
        return Typed(type_, scope, Form.PURE)
    return Typed(
        NUMBER if BIGINT not in kinds else NUMBERS if NUMBER in kinds else BIGINT, scope, Form.PURE
    )
