"""The binary operators: what each wants of its operands, and what it yields."""

from __future__ import annotations

from functools import partial
from typing import Final

from chopchop.rules import Refused, require

from ..values import replace, value
from .assignability import assignable, best, comparable
from .facts import AUTO, AUTO_ARRAY
from .filters import defined, falsy, falsy_values, having, missing, truthy
from .narrowing import branches, equality, guarded, narrowed, unfolded
from .protocols import promised
from .scopes import FlowScope, joined
from .shapes import PROPERTY_KEY, constraint_of, is_callable, is_primitive, may_be_absent, shape_of
from .spelling import described, shown
from .substitution import instantiated
from .types import (
    ANY,
    BIGINT,
    BOOLEAN,
    NEVER,
    NON_PRIMITIVE,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    WILD,
    LiteralType,
    Object,
    Type,
    either,
    members,
)
from .unions import each, key_name, primitive, regular
from .unmodeled import needs_judge
from .wants import (
    ANYTHING,
    CONDITION,
    ComparableTo,
    Form,
    Returned,
    Tight,
    Typed,
    TypeWant,
    ever_equal,
    guided,
)
from .world import TypeWorld, is_standard

NUMERIC: Final = frozenset({"-", "*", "/", "%", "**", "<<", ">>", ">>>", "&", "|", "^"})
EQUALITY: Final = frozenset({"==", "!=", "===", "!=="})
LOGICAL: Final = frozenset({"&&", "||", "??"})
NUMBERS: Final = either(NUMBER, BIGINT)

_ARITHMETIC = "an operand of arithmetic"
ARITHMETIC: Final = Tight(_ARITHMETIC, NUMBER)
_BIG, _EITHER_SIZE = Tight(_ARITHMETIC, BIGINT), Tight(_ARITHMETIC, NUMBERS)
_ADDED = Tight("what is added to a number", either(NUMBER, STRING))
_TEXT = Tight("the right side here", STRING)
KEY: Final = TypeWant("a key", PROPERTY_KEY)


@value
class _Convertible(TypeWant):
    """What can become a string. With `type` as `NUMBER`, what can become a number."""

    @property
    def context(self) -> None:
        return None

    @property
    def goal(self) -> str:
        return "a value that is surely there" if self.type is NUMBER else "no symbol"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        upper = constraint_of(world, type_)
        if self.type is NUMBER and (
            type_ is UNKNOWN or (may_be_absent(world, type_) and world.has_strict_nulls)
        ):
            return False
        return SYMBOL not in members(upper)

    def takes_objects(self, world: TypeWorld) -> bool:
        return True


PRINTABLE: Final = _Convertible("what is made a string")
COUNTABLE = _Convertible("this operand", NUMBER)


@value
class _OrderedWith(_Convertible):
    """The other side of a `<` whose left side is no number."""

    left_type: Type = ANY

    @property
    def goal(self) -> str:
        return f"comparable with {shown(self.left_type)}"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        if not COUNTABLE.admits(world, type_):
            return False
        if type_ in WILD or self.left_type in WILD:
            return True
        return not assignable(world, type_, NUMBERS) and comparable(
            world, self.left_type, primitive(type_)
        )


@value
class Container(TypeWant):
    """What `in` and `for...in` look into."""

    @property
    def context(self) -> None:
        return None

    @property
    def goal(self) -> str:
        return "an object"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return assignable(world, type_, NON_PRIMITIVE) and SOMETHING not in members(
            constraint_of(world, type_)
        )


@value
class _Constructor(Container):
    @property
    def goal(self) -> str:
        return "a class"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        def is_class(member: Type) -> bool:
            if "[Symbol.hasInstance]" in shape_of(world, member).fields:
                return world.is_judged or is_standard(member, "Function")
            return member in WILD or is_callable(world, member)

        return all(map(is_class, members(constraint_of(world, type_))))


_SEARCHED, _CLASS = (
    Container("the right side of `in`"),
    _Constructor("the right side of `instanceof`"),
)


def _is(world: TypeWorld, type_: Type, kind: Type) -> bool:
    """Whether it is surely a number, or surely a string."""
    return type_ not in WILD and assignable(world, type_, kind)


def right_side(left: Typed, operator: str, want: TypeWant) -> tuple[FlowScope, TypeWant]:
    """The scope of the right operand and the want on it, given the want on the result."""
    scope, world, type_ = left.scope, left.scope.world, left.type
    if left.form & Form.ENDS_IN_TYPE and operator in ("<", "<<", "|", "&"):
        raise Refused(f"`{operator}` would be read as a part of the type. Add parentheses")
    if operator in NUMERIC:
        if type_ in WILD or type_ is NEVER:
            if not want.admits(world, BIGINT):
                want.require(world, NUMBER)
            return scope, ARITHMETIC if operator == ">>>" else _EITHER_SIZE
        is_big = operator != ">>>" and _is(world, type_, BIGINT)
        (_BIG if is_big else ARITHMETIC).check(left)
        want.require(world, BIGINT if is_big else NUMBER)
        return scope, _BIG if is_big else ARITHMETIC
    if operator == "+":
        return scope, _added_to(PRINTABLE.check(left), want)
    if operator in LOGICAL:
        return _after_short_circuit(left, operator, want)
    want.require(world, BOOLEAN)
    if operator in EQUALITY:
        other = ANY if ever_equal(left).form & Form.DOUBTFUL else type_
        return scope, ComparableTo("the other side of this comparison", other)
    if operator == "in":
        KEY.check(left)
        return scope, _SEARCHED
    if operator == "instanceof":
        is_plain = all(map(is_primitive, members(constraint_of(world, type_))))
        require(
            not is_plain, lambda: f"{left} is {described(type_)}, which is no instance of a class"
        )
        return scope, _CLASS
    COUNTABLE.check(left)
    if _is(world, type_, NUMBERS):
        return scope, _EITHER_SIZE
    return scope, _OrderedWith("the other side of this comparison", UNKNOWN, primitive(type_))


def _added_to(left: Typed, want: TypeWant) -> TypeWant:
    world, type_ = left.scope.world, left.type
    if type_ in WILD or type_ is NEVER:
        return PRINTABLE
    if _is(world, type_, STRING):
        want.require(world, STRING)
        return PRINTABLE
    for kind, wanted in ((NUMBER, ARITHMETIC), (BIGINT, _BIG)):
        if _is(world, type_, kind) and want.admits(world, kind):
            return (
                Tight(_ADDED.place, either(kind, STRING)) if want.admits(world, STRING) else wanted
            )
    want.require(world, STRING)
    return _TEXT


def _after_short_circuit(left: Typed, operator: str, want: TypeWant) -> tuple[FlowScope, TypeWant]:
    world = left.scope.world
    if operator == "??":
        require(left.form & Form.ACCESS, "the left side of `??` is always missing, or never is")
        scope = narrowed(left.scope, left, partial(missing, world))
    else:
        scope = branches(CONDITION.check(left))[operator == "||"]
    inner = want.inner
    if not inner.admits(world, _kept(world, left.type, operator)):
        # Only an `any` on the right makes the whole fit.
        goes_on = {"&&": truthy, "||": falsy, "??": missing}[operator](
            world, left.type
        ) is not NEVER
        if not (goes_on or left.form & Form.DOUBTFUL) or not inner.admits(world, ANY):
            inner.require(world, _kept(world, left.type, operator), left)
        return scope, _OnlyAny(f"what follows {described(left.type)} where {inner.goal} is wanted")
    is_dead = {"&&": truthy, "||": falsy, "??": missing}[operator](world, left.type) is NEVER
    if is_dead and not left.form & Form.DOUBTFUL and type(inner) in (TypeWant, Returned):
        return scope, guided(inner.context)  # In `list[0] ?? null`, the `null` adds no type.
    if operator != "&&" and inner.context is None and type(inner) is type(ANYTHING):
        return scope, guided(None if left.type in WILD else left.type)
    return scope, inner


@value
class _OnlyAny(TypeWant):
    @property
    def goal(self) -> str:
        return "of the type any"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return type_ in WILD


def _kept(world: TypeWorld, left: Type, operator: str) -> Type:
    """What is left of the left operand where the right one is not evaluated."""
    if operator == "&&":
        return falsy_values(left) if truthy(world, left) is not NEVER else left
    return truthy(world, left) if operator == "||" else defined(world, left)


def binary(left: Typed, operator: str, right: Typed) -> Typed:
    """`right` must have met the want of `right_side`."""
    scope, world = right.scope, right.scope.world
    form = right.form & Form.ENDS_IN_TYPE | left.form & right.form & Form.PURE
    if operator in LOGICAL:
        return _logical(left, operator, right, form | right.form & Form.HAS_LESS)
    form |= (left.form | right.form) & Form.HAS_LESS
    form |= Form.HAS_LESS if operator in ("<", "<<") else 0
    if operator in NUMERIC:
        return Typed(_product(world, left.type, right.type), scope, form)
    if operator == "+":
        return Typed(_sum(world, left.type, right.type), scope, form)
    tested = None
    if operator in EQUALITY:
        for one, other in ((left, right), (right, left)):
            if (exact := _as_written(one)) is not one.type:
                ComparableTo("the other side of this comparison", exact).require(world, other.type)
        check_symbols(left, right)
        yes, no = equality(left, right, len(operator) == 3)
        tested = (yes, no) if operator[0] == "=" else (no, yes)
    elif operator == "in" and (name := key_name(left.type)) is not None:
        yes, no = (
            narrowed(scope, right, partial(_having, world, name, holds)) for holds in (True, False)
        )
        tested = (yes, no)
    elif operator == "instanceof" and (instance := _instance(world, right.type)):
        tested = guarded(scope, left, instance, True)
    return Typed(BOOLEAN, scope, form, branches=tested)


def _as_written(operand: Typed) -> Type:
    """An object in a variable without a type is compared as the literal that it was."""
    reference = (operand.inner or operand).reference
    if not (reference and reference.declared in (AUTO, AUTO_ARRAY)):
        return operand.type
    return each(
        operand.type,
        lambda m: (
            replace(m, origin="fresh")
            if type(m) is Object and m.origin in ("literal", "widened")
            else m
        ),
    )


CONSTANT_TEXT: Final = LiteralType("string", "\0${...}", True)
"""`tsc` works out a template of constants. The tree lacks its texts, so it equals no literal."""


def check_symbols(one: Typed, other: Typed) -> None:
    """`const s = Symbol()` has a type of its own, and so has `Symbol.iterator`."""
    constants = [t.reference for t in (one, other) if t.type is SYMBOL and t.writes is None]
    differ = len(constants) == 2 and all(constants) and constants[0] != constants[1]
    require(not differ, "two different symbols are never equal")
    if regular(one.type) is regular(CONSTANT_TEXT) and type(other.type) is LiteralType:
        needs_judge(other.scope, "comparing a template of constants with a literal")


def _having(world: TypeWorld, name: str, holds: bool, type_: Type) -> Type:
    return having(world, type_, name, holds)


def _instance(world: TypeWorld, class_: Type) -> Type | None:
    if class_ in WILD:
        return None if class_ is ANY else class_
    prototype = shape_of(world, class_).fields.get("prototype")
    if prototype and (found := world.resolved(prototype.type)) is not ANY:
        return found
    made = [
        instantiated(s, [ANY] * len(s.variables)).returns
        for s in shape_of(world, class_).constructs
    ]
    return world.resolved(either(*made)) if made else None


def _product(world: TypeWorld, left: Type, right: Type) -> Type:
    if {left, right} & {UNSETTLED, UNMODELED} and not any(
        _is(world, t, NUMBERS) for t in (left, right)
    ):
        return UNSETTLED if UNSETTLED in (left, right) else UNMODELED
    is_big = [BIGINT in members(primitive(constraint_of(world, type_))) for type_ in (left, right)]
    require(
        not any(is_big) or all(assignable(world, t, BIGINT) for t in (left, right)),
        "a bigint and a number cannot be mixed",
    )
    return BIGINT if any(is_big) else NUMBER


def _sum(world: TypeWorld, left: Type, right: Type) -> Type:
    for kind in (NUMBER, BIGINT):
        if _is(world, left, kind) and _is(world, right, kind):
            return kind
    if _is(world, left, STRING) or _is(world, right, STRING):
        return STRING
    wild = [type_ for type_ in (left, right) if type_ in WILD]
    if wild:
        return either(*wild)
    raise Refused(lambda: f"{described(left)} and {described(right)} cannot be added")


def uncalled(test: Typed) -> tuple[str, ...]:
    """The functions and promises that a condition tests, although they are always there."""
    world, type_ = test.scope.world, test.type
    if test.uncalled or not world.has_strict_nulls or test.form & Form.DOUBTFUL:
        return test.uncalled
    path = test.reference.path if test.reference else ()
    name = ".".join(map(str, (*path[:1], *path[2:])))
    if not (test.form & Form.PURE or test.inner):  # An assignment is no use of its target.
        name = ""
    if type(type_) is LiteralType:
        return ("",) if type_.enum and test.inner and test.writes is None else ()
    choices = members(constraint_of(world, type_))
    if choices and all(promised(world, member) for member in choices):
        return (str(name),)
    is_function = choices and all(m not in WILD and shape_of(world, m).calls for m in choices)
    return (str(name),) if is_function and test.form & Form.ACCESS and (name or test.inner) else ()


def check_called(names: tuple[str, ...], used: frozenset[str]) -> None:
    require(
        used.issuperset(names),
        "this is always there, so it is no condition. Is a call or an `await` missing?",
    )


def _logical(left: Typed, operator: str, right: Typed, form: int) -> Typed:
    world, type_ = right.scope.world, left.type
    kept = _kept(world, type_, operator)
    if operator == "&&":
        type_ = (
            either(kept, right.type)
            if truthy(world, type_) is not NEVER or left.form & Form.DOUBTFUL
            else type_
        )
    elif (falsy if operator == "||" else missing)(
        world, type_
    ) is not NEVER or left.form & Form.DOUBTFUL:
        type_ = best(world, kept, right.type)
    form |= right.form & Form.OF_CONTEXT | (left.form | right.form) & Form.DOUBTFUL
    names = uncalled(right) if operator == "&&" else ("",) * bool(uncalled(left) + uncalled(right))
    if operator == "??":
        # As a condition, `tsc` takes it to hold whenever the left side is there.
        there, (yes, no) = narrowed(left.scope, left, partial(defined, world)), unfolded(right)
        scope, tested = joined(there, right.scope), (joined(there, yes), no)
        return Typed(type_, scope, form | right.form & Form.ACCESS, branches=tested, uncalled=names)
    (held, failed), (yes, no) = branches(left), branches(right)
    tested = (yes, joined(failed, no)) if operator == "&&" else (joined(held, yes), no)
    return Typed(type_, joined(*tested), form | Form.ACCESS, branches=tested, uncalled=names)
