"""What is known of a finished expression, and what its place wants of it."""

from __future__ import annotations

from typing import ClassVar

from ..values import Value, value
from .assignability import assignable, comparable, overloads_of
from .names import Path
from .rules import IllTyped
from .scopes import FlowScope
from .types import (
    ANY,
    BOOLEAN,
    GROWS,
    NEVER,
    NULL,
    NULLISH,
    NUMBER,
    OWED,
    STRING,
    UNDEFINED,
    UNINFERRED,
    UNKNOWN,
    VOID,
    Evolving,
    Function,
    Iterates,
    Primitive,
    Type,
    described,
    either,
    low,
    members,
)

_NO_VALUES = frozenset({VOID, UNINFERRED})


class Form:
    """Bits for how an expression is written, which some rules of `tsc` go by."""

    FIXED_TRUTH = 1 << 0  # `"a"`, `[]`, `null`: testing it is an error.
    NEVER_EQUAL = 1 << 1  # `[]`, `NaN`: comparing it is an error.
    UNTESTABLE = 1 << 2
    ACCESS = 1 << 3  # A name, a member or a call.
    LAMBDA = 1 << 4
    NUMERIC_KEY = 1 << 5
    NULLISH = 1 << 6
    IN_PARENTHESES = (1 << 7) - 1  # Those above hold in parentheses too.
    KEYWORD = 1 << 7  # `true`, `false`: the other branch is unreachable.
    NUMERAL = 1 << 8
    EMPTY_ARRAY = 1 << 9
    SHAPED = 1 << 10  # An array or an object, whose type depends on its context.
    HAS_LESS = 1 << 11  # A `<` that a later `>` would turn into type arguments.
    ENDS_IN_TYPE = 1 << 12
    ASSERTED = 1 << 13
    PARENTHESIZED = 1 << 14


@value
class AccessPath(Value):
    """A name or a chain of members: what tests and assignments narrow."""

    path: Path
    declared: Type
    doubtful: bool = False
    """`tsc` may not narrow it, as when its index is a variable that is assigned somewhere."""
    owner: Typed | None = None


@value
class Typed(Value):
    """A finished expression: its type, and what the rules around it need to know of it."""

    type: Type
    scope: FlowScope
    """The scope after the expression is evaluated."""
    form: int = 0
    reference: AccessPath | None = None
    writes: Type | None = None
    """What may be assigned to it, if anything."""
    branches: tuple[FlowScope, FlowScope] | None = None
    """The scopes if it is truthy and if it is falsy, where it is a test."""
    unless_skipped: Type | None = None
    """In an optional chain, its type where no `?.` has cut the chain short."""
    queried: Typed | None = None
    """The operand, if it is a `typeof`."""

    def __str__(self) -> str:
        if self.reference and len(self.reference.path) == 2:
            return f'"{self.reference.path[0]}"'
        return "this"


def _is_callee(type_: Type) -> bool:
    """Whether a value of this type is of use only with a suffix."""
    if isinstance(type_, Function):
        return type_.overloads[0].returns is UNINFERRED
    return type_ is OWED or type_ is GROWS or isinstance(type_, Evolving)


@value
class TypeWant(Value):
    """The demand that an expression be assignable to `type`.

    In `let n: number = `, the want is `TypeWant("the value of this variable", NUMBER)`. `place`
    names the expression in the reason for a refusal. Each subclass is another kind of demand.
    """

    place: str
    type: Type = UNKNOWN
    takes_callees: ClassVar[bool] = False

    @property
    def context(self) -> Type | None:
        """What guides the typing of literals and functions, if anything does."""
        return None if self.type is BOOLEAN or type(self.type) is Primitive else self.type

    @property
    def inner(self) -> TypeWant:
        """The want on a part that gives the whole its value, such as a branch of `?:`."""
        return self

    @property
    def left(self) -> TypeWant:
        """The want on the left side of an operator. A `?:` or an `as` could still mend anything."""
        return OPERAND

    @property
    def goal(self) -> str:
        return described(self.type)

    def admits(self, type_: Type) -> bool:
        if type(self.type) is Iterates and low(type_) is NEVER:
            return False
        return assignable(type_, self.type)

    def require(self, type_: Type, subject: object = "this") -> None:
        if not self.admits(type_):
            raise IllTyped(
                lambda: f"{subject} is {described(type_)}, and {self.place} must be {self.goal}"
            )

    def check(self, typed: Typed) -> Typed:
        if _is_callee(typed.type) and not self.takes_callees:
            raise IllTyped(lambda: _no_value(typed))
        self.require(typed.type, typed)
        return typed


def _no_value(typed: Typed) -> str:
    if typed.type is OWED:
        return f"{typed} is not declared"
    if isinstance(typed.type, Function):
        return f"{typed} needs a return type, to be used in its own body"
    return f"{typed} needs a type, to be read before anything is written to it"


@value
class Tight(TypeWant):
    """On the right of an operator that binds too tightly for a `?:` or an `as` to follow."""

    @property
    def inner(self) -> TypeWant:
        return TypeWant(self.place, self.type)

    @property
    def left(self) -> TypeWant:
        return self


@value
class Present(TypeWant):
    """Any value, and so no `void`."""

    @property
    def goal(self) -> str:
        return "a value"

    def admits(self, type_: Type) -> bool:
        return members(type_).isdisjoint(_NO_VALUES)


@value
class Operand(Present):
    """What comes before a suffix. It is the same want whatever follows, so all share it."""

    takes_callees: ClassVar[bool] = True

    @property
    def inner(self) -> TypeWant:
        return VALUE


@value
class Discarded(TypeWant):
    """An expression whose value is not used, so it may have any type."""

    def admits(self, type_: Type) -> bool:
        return True


@value
class Condition(Present):
    """What an `if`, a loop or a `?:` tests."""

    def check(self, typed: Typed) -> Typed:
        if why := untestable(TypeWant.check(self, typed)):
            raise IllTyped(why)
        return typed


def untestable(typed: Typed) -> str | None:
    if typed.form & Form.FIXED_TRUTH:
        return "this is always truthy or always falsy, so it is no condition"
    if typed.form & Form.UNTESTABLE:
        return "a condition may not end in a function, or have `??` outermost"
    sure = members(low(typed.type)) or members(typed.type)
    if any(map(overloads_of, members(typed.type))) and not sure & NULLISH:
        return "a function is always truthy. Did you mean to call it?"
    return None


@value
class ComparableTo(TypeWant):
    """The other side of `===`."""

    @property
    def context(self) -> None:
        return None

    @property
    def goal(self) -> str:
        return f"able to equal {self.type}"

    def admits(self, type_: Type) -> bool:
        if not VALUE.admits(type_):
            return False
        return bool({type_, self.type} & {NULL, UNDEFINED}) or comparable(self.type, type_)

    def check(self, typed: Typed) -> Typed:
        return TypeWant.check(self, ever_equal(typed))


def ever_equal(typed: Typed) -> Typed:
    if typed.form & Form.NEVER_EQUAL:
        raise IllTyped("nothing is equal to NaN, or to a new array, object or pattern")
    return typed


@value
class ArrayIndex(TypeWant):
    """An index of an array."""

    def check(self, typed: Typed) -> Typed:
        return typed if typed.form & Form.NUMERIC_KEY else TypeWant.check(self, typed)


@value
class Untyped(TypeWant):
    """Exactly `any`. A search for a witness that is handed this finds `as any`."""

    @property
    def goal(self) -> str:
        return "of a type that fits what comes before it"

    def admits(self, type_: Type) -> bool:
        return type_ is ANY


@value
class Both(TypeWant):
    """The value of an assignment, which is stored and also used."""

    outer: TypeWant = TypeWant("this")

    def admits(self, type_: Type) -> bool:
        return TypeWant.admits(self, type_) and self.outer.admits(type_)

    def require(self, type_: Type, subject: object = "this") -> None:
        self.outer.require(type_, subject)
        TypeWant.require(self, type_, subject)

    def check(self, typed: Typed) -> Typed:
        return TypeWant.check(self, self.outer.check(typed))


def guided(context: Type | None) -> TypeWant:
    """No want at all, but for the context."""
    return Discarded("this", context) if context else DISCARDED


ANYTHING = TypeWant("this")
VALUE = Present("this")
OPERAND = Operand("an operand")
DISCARDED = Discarded("a statement")
CONDITION = Condition("a condition")
ARITHMETIC = Tight("an operand of arithmetic", NUMBER)
KEY = TypeWant("a key", either(NUMBER, STRING))
POSITION = ArrayIndex("an index", NUMBER)
ITERABLE = TypeWant("what is spread", Iterates(UNKNOWN))
UNTYPED = Untyped("this", ANY)
