"""The operators: what each wants of its operands, and what it yields."""

from __future__ import annotations

from ..values import value
from .assignability import assignable, best, comparable, overloads_of, shape_of
from .members import is_evolving
from .names import AUTO
from .narrowing import assigned, branches, equality, falsy, grown, narrowed, truthy, unfolded
from .rules import IllTyped
from .scopes import FlowScope, joined
from .types import (
    ANY,
    BOOLEAN,
    NEVER,
    NULL,
    NULLISH,
    NUMBER,
    SOMETHING,
    STRING,
    UNDEFINED,
    UNKNOWN,
    Between,
    LiteralType,
    Primitive,
    Type,
    base,
    between,
    defined,
    described,
    each,
    either,
    high,
    low,
    members,
)
from .wants import (
    ARITHMETIC,
    CONDITION,
    DISCARDED,
    KEY,
    UNTYPED,
    VALUE,
    Both,
    ComparableTo,
    Form,
    Present,
    Tight,
    Typed,
    TypeWant,
    ever_equal,
    untestable,
)

NUMERIC = frozenset({"-", "*", "/", "%", "**", "<<", ">>", ">>>", "&", "|", "^"})
EQUALITY = frozenset({"==", "!=", "===", "!=="})
LOGICAL = frozenset({"&&", "||", "??"})

_ADDED = Tight("what is added to a number", either(NUMBER, STRING))
_TEXT = Tight("the right side here", STRING)
_ORDERED = Tight("what is compared by size", either(NUMBER, STRING))
_CONVERTED = TypeWant("the operand of +", either(NUMBER, STRING, BOOLEAN))
_TYPEOF = either(
    *(
        LiteralType("string", name)
        for name in [
            "string",
            "number",
            "bigint",
            "boolean",
            "symbol",
            "undefined",
            "object",
            "function",
        ]
    )
)


@value
class Container(Present):
    """What `in` and `for...in` look into."""

    @property
    def goal(self) -> str:
        return "an object or an array"

    def admits(self, type_: Type) -> bool:
        if type_ is ANY:
            return True
        plain = isinstance(type_, Primitive | LiteralType | Between) or type_ == SOMETHING
        return len(members(type_)) == 1 and not plain


@value
class _TextOperand(Tight):
    def admits(self, type_: Type) -> bool:
        return type_ is ANY or _is_text(type_)

    @property
    def left(self) -> TypeWant:
        return _TEXT  # It takes `never`, which only a `+ ""` can mend.


_ORDERED_TEXT = _TextOperand("what a string is compared with", STRING)


@value
class _Searched(Container, Tight):
    def admits(self, type_: Type) -> bool:
        return type_ is NEVER or Container.admits(self, type_)

    @property
    def inner(self) -> TypeWant:
        return CONTAINER


CONTAINER, _SEARCHED = Container("what a loop runs over"), _Searched("the right side of `in`")


def _is(type_: Type, kind: Type) -> bool:
    """Whether it is surely a number, or surely a string."""
    return high(type_) is not ANY and assignable(type_, kind)


def _is_text(type_: Type) -> bool:
    return low(type_) is not NEVER and _is(type_, STRING)


def right_side(
    left: Typed, operator: str, want: TypeWant = DISCARDED
) -> tuple[FlowScope, TypeWant]:
    """The scope of the right operand and the want on it, given the want on the result."""
    if left.form & Form.ENDS_IN_TYPE and operator in ("<", "|", "&"):
        raise IllTyped(f"`{operator}` would be read as a part of the type. Add parentheses")
    if operator in left.scope.banned:
        raise IllTyped(f"`{operator}` would be read as something else here")
    VALUE.check(left)
    if operator in NUMERIC:
        ARITHMETIC.check(left)
        want.require(NUMBER)
        return left.scope, ARITHMETIC
    if operator == "+":
        return left.scope, _added_to(left.type, want)
    if operator == "??":
        return _fallback(left, want)
    if operator in LOGICAL:
        return _after_short_circuit(left, operator, want)
    if want.type is not BOOLEAN:
        want.require(BOOLEAN)
    if operator in EQUALITY:
        return left.scope, ComparableTo("the other side of this comparison", ever_equal(left).type)
    if operator == "in":
        KEY.check(left)
        return left.scope, _SEARCHED
    if high(left.type) is ANY:
        return left.scope, _ORDERED
    if _is_text(left.type):  # `tsc` orders `never` as a number.
        return left.scope, _ORDERED_TEXT
    if not _is(left.type, NUMBER):
        raise IllTyped(lambda: f"{left} is {described(left.type)}, which has no order")
    return left.scope, ARITHMETIC


def _added_to(left: Type, want: TypeWant) -> TypeWant:
    if _is_text(left):
        want.require(STRING)
        return VALUE
    if left is ANY:
        return VALUE
    if _is(left, NUMBER) and want.admits(NUMBER):
        return _ADDED if want.admits(STRING) else ARITHMETIC
    want.require(STRING)
    return _TEXT


def _after_short_circuit(left: Typed, operator: str, want: TypeWant) -> tuple[FlowScope, TypeWant]:
    if why := untestable(left):
        raise IllTyped(why)
    if not isinstance(want, ComparableTo):
        want.require(_kept(left.type, operator), left)
    return branches(left)[operator == "||"], want.inner


def _fallback(left: Typed, want: TypeWant) -> tuple[FlowScope, TypeWant]:
    """After `??`. Nothing can follow its result, so all that could refuse that is checked here."""
    if not left.form & Form.ACCESS:
        raise IllTyped("the left side of `??` must be a name, a member or a call")
    want.check(Typed(ANY, left.scope, Form.UNTESTABLE))
    scope = narrowed(left.scope, left, lambda type_: each(type_, _missing))
    if not _may_be_missing(left.type):
        want.require(left.type, left)
    fits = isinstance(want, ComparableTo) or want.admits(defined(left.type))
    return scope, want.inner if fits else UNTYPED


def _missing(member: Type) -> Type:
    if member is UNKNOWN:
        return between(either(NULL, UNDEFINED), UNKNOWN)
    return member if member in NULLISH or member is ANY else NEVER


def _may_be_missing(type_: Type) -> bool:
    return not members(type_).isdisjoint({*NULLISH, ANY, UNKNOWN})


def _kept(left: Type, operator: str) -> Type:
    """What is left of the left operand where the right one is not evaluated."""
    if operator == "&&":
        zeros = {
            NUMBER: LiteralType("number", 0.0),
            STRING: LiteralType("string", ""),
            SOMETHING: NEVER,
        }
        return each(falsy(left), lambda member: zeros.get(member, member))
    return truthy(left) if operator == "||" else defined(left)


def binary(left: Typed, operator: str, right: Typed) -> Typed:
    """`right` must have met the want of `right_side`."""
    form = right.form & Form.ENDS_IN_TYPE
    if operator in ("<", "<<") or (left.form | right.form) & Form.HAS_LESS:
        form |= Form.HAS_LESS
    if operator in NUMERIC:
        return Typed(NUMBER, right.scope, form)
    if operator == "+":
        return Typed(_sum(left.type, right.type), right.scope, form)
    if operator in LOGICAL:
        return _logical(left, operator, right, form)
    if operator in EQUALITY:
        yes, no = equality(left, right, strict=len(operator) == 3)
        tested = (yes, no) if operator[0] == "=" else (no, yes)
        return Typed(BOOLEAN, right.scope, form, branches=tested)
    if operator == "in" and isinstance(low(left.type), LiteralType) and right.type is not ANY:
        # If the key names a member, `tsc` knows that the test cannot fail.
        absent = narrowed(right.scope, right, lambda t: between(NEVER, t))
        shape = shape_of(right.type)
        if not (shape and shape.key and not shape.fields):
            return Typed(BOOLEAN, right.scope, form, branches=(right.scope, absent))
    return Typed(BOOLEAN, right.scope, form)


def _sum(left: Type, right: Type) -> Type:
    if _is(left, NUMBER) and _is(right, NUMBER):
        return NUMBER
    if _is_text(left) or _is_text(right):
        return STRING
    if (left is ANY or right is ANY) and NEVER not in (low(left), low(right)):
        return ANY
    if right is NEVER or left is NEVER:
        return between(NEVER, UNKNOWN) if ANY in (left, right) else STRING
    raise IllTyped(lambda: f"{described(left)} and {described(right)} cannot be added")


def _logical(left: Typed, operator: str, right: Typed, form: int) -> Typed:
    def result(type_: Type, other: Type) -> Type:
        if operator == "??":
            goes_on = _may_be_missing(type_)
        else:
            goes_on = (truthy if operator == "&&" else falsy)(type_) is not NEVER
        return best(_kept(type_, operator), other) if goes_on else type_

    type_ = between(
        result(low(left.type), low(right.type)), result(high(left.type), high(right.type))
    )
    if operator == "??":
        form |= Form.UNTESTABLE
        return Typed(type_, joined(narrowed(left.scope, left, defined), right.scope), form)
    if right.form & Form.UNTESTABLE or any(map(overloads_of, members(right.type))):
        form |= Form.UNTESTABLE
    (held, failed), (yes, no) = branches(left), branches(right)
    tested = (yes, joined(failed, no)) if operator == "&&" else (joined(held, yes), no)
    return Typed(type_, joined(*tested), form, branches=tested)


def conditional(then: Typed, otherwise: Typed) -> Typed:
    form = (then.form | otherwise.form) & (Form.FIXED_TRUTH | Form.SHAPED)
    form |= otherwise.form & Form.HAS_LESS
    return Typed(best(then.type, otherwise.type), joined(then.scope, otherwise.scope), form)


def operand_want(operator: str) -> TypeWant:
    return {"!": CONDITION, "typeof": VALUE, "+": _CONVERTED}.get(operator, ARITHMETIC)


def unary_result(operator: str) -> Type:
    return {"!": BOOLEAN, "typeof": _TYPEOF}.get(operator, NUMBER)


def unary(operator: str, operand: Typed) -> Typed:
    if operator == "!":
        type_ = between(_negated(low(operand.type)), _negated(high(operand.type)))
        yes, no = unfolded(operand)
        return Typed(type_, operand.scope, branches=(no, yes))
    if operator == "typeof":
        return Typed(_TYPEOF, operand.scope, queried=operand)
    if operator != "~" and operand.form & Form.NUMERAL and isinstance(operand.type, LiteralType):
        size = float(operand.type.value)
        return Typed(LiteralType("number", -size if operator == "-" else size, True), operand.scope)
    return Typed(NUMBER, operand.scope)


def _negated(type_: Type) -> Type:
    may_hold, may_fail = truthy(type_) is not NEVER, falsy(type_) is not NEVER
    return BOOLEAN if may_hold == may_fail else LiteralType("boolean", may_fail, True)


def _stored(target: Typed, operator: str) -> TypeWant:
    if target.writes is None:
        raise IllTyped(lambda: f"{target} cannot be assigned to")
    # The result of `+=` must also fit the type that the target has been narrowed to.
    narrower = operator != "=" and assignable(base(target.type), target.writes)
    return TypeWant("what is assigned here", base(target.type) if narrower else target.writes)


def assigned_want(target: Typed, operator: str, want: TypeWant = DISCARDED) -> TypeWant:
    """The want on the right side of `=`, `+=` and the like."""
    stored = _stored(target, operator)
    if not want.admits(UNKNOWN) or isinstance(want, Present):
        stored = Both(stored.place, stored.type, want.inner)
    return stored if operator == "=" else right_side(target, operator[:-1], stored)[1].inner


def assignment(target: Typed, operator: str, given: Typed) -> Typed:
    reference = target.reference
    form = given.form & (Form.HAS_LESS | Form.UNTESTABLE)
    if operator != "=":
        result = binary(target, operator[:-1], given).type
        _stored(target, operator).require(result)
        return Typed(result, _updated(target, given.scope), form)

    def stored(scope: FlowScope) -> FlowScope:
        if reference is None:
            return scope
        if reference.owner and reference.owner.reference and is_evolving(reference.owner):
            return grown(scope, reference.owner.reference, given.type)
        return assigned(scope, reference, given.type, given.form)

    yes, no = unfolded(given)
    scope = stored(given.scope)
    tested = None if yes is no else (stored(yes), stored(no))
    return Typed(given.type, scope, form, reference, branches=tested)


def stepped(target: Typed) -> Typed:
    """`x++` and `--x`."""
    ARITHMETIC.check(target)
    _stored(target, "=").require(NUMBER)
    return Typed(NUMBER, _updated(target, target.scope))


def _updated(target: Typed, scope: FlowScope) -> FlowScope:
    if target.reference is None:
        return scope
    alone = Typed(target.type, scope, 0, target.reference)
    return narrowed(scope.overwritten(target.reference.path), alone, base)


def asserted(operand: Typed) -> Typed:
    """`x!`"""
    if VALUE.check(operand).form & Form.ASSERTED:
        raise IllTyped("one `!` is enough")
    if operand.form & Form.SHAPED:  # `tsc` would hand the context on through the `!`.
        raise IllTyped("a new array or object needs no `!`")
    return Typed(
        _present(operand),
        operand.scope,
        operand.form & (Form.FIXED_TRUTH | Form.ACCESS | Form.UNTESTABLE) | Form.ASSERTED,
        operand.reference,
        branches=operand.branches,
        unless_skipped=operand.unless_skipped and defined(operand.unless_skipped),
    )


def _present(operand: Typed) -> Type:
    """Where `!` would leave nothing of a bare reference, `tsc` goes back to its declared type."""
    type_, reference = defined(operand.type), operand.reference
    if low(type_) is not NEVER or operand.type is NEVER:
        return type_
    if reference is None or operand.form & Form.PARENTHESIZED:
        return type_
    declared = ANY if reference.declared is AUTO else defined(reference.declared)
    if isinstance(operand.type, Between):
        return between(NEVER, UNKNOWN if declared is ANY else declared)
    return declared


def check_castable(operand: Typed) -> None:
    VALUE.check(operand)
    if str(operand) == '"type"':
        raise IllTyped("`type as` would be read as the start of a type's declaration")


def cast(operand: Typed, target: Type) -> Typed:
    check_castable(operand)
    if not comparable(base(operand.type), target):
        raise IllTyped(lambda: f"{operand} is {described(operand.type)}, and cannot be {target}")
    form = operand.form & (Form.FIXED_TRUTH | Form.HAS_LESS) | Form.ENDS_IN_TYPE
    return Typed(target, operand.scope, form)
