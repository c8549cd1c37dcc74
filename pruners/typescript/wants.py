"""What is known of a finished expression, and what its place wants of it."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.rules import Refused

from ..values import Value, value
from .assignability import assignable, comparable
from .facts import Facts, Path
from .protocols import awaited, element_of
from .scopes import FlowScope
from .shapes import constraint_of, is_primitive
from .spelling import described, shown
from .types import NEVER, NULL, NUMBER, UNDEFINED, UNKNOWN, VOID, Type, members
from .unions import settled
from .world import TypeWorld


class Form:
    """Bits for how an expression is written, which some rules of `tsc` go by."""

    TRUTHY: Final = 1 << 0  # `"a"`, `[]`: testing it is an error.
    FALSY: Final = 1 << 1
    NULLISH: Final = 1 << 2  # `null`, `undefined`
    ACCESS: Final = 1 << 3  # A name, a member or a call, which may stand before `??`.
    IN_CAST: Final = (1 << 4) - 1  # Those above hold in a cast too.
    NEVER_EQUAL: Final = 1 << 4  # `[]`, `NaN`: comparing it is an error.
    LAMBDA: Final = 1 << 5
    CONTEXTUAL: Final = 1 << 6  # Its type depends on its context.
    SENSITIVE: Final = 1 << 7  # It has parameters that only its context gives a type.
    NUMERIC_KEY: Final = 1 << 8  # The variable of a `for...in` over an array.
    DOUBTFUL: Final = 1 << 9  # Later text may widen its type.
    EXPLICIT: Final = 1 << 10  # A name or a member whose type is written, not inferred.
    PURE: Final = 1 << 11  # It has no effect, so it may not stand before a comma.
    IN_PARENTHESES: Final = (1 << 12) - 1  # Those above hold in parentheses too.
    KEYWORD: Final = 1 << 12  # `true`, `false`: the other branch is unreachable.
    NUMERAL: Final = 1 << 13
    EMPTY_ARRAY: Final = 1 << 14
    EVOLVING: Final = 1 << 15  # A variable that began as `[]`.
    GROWS: Final = 1 << 16  # Its `push`, or one of its elements.
    HAS_LESS: Final = 1 << 17  # A `<` that a later `>` would turn into type arguments.
    LITERAL: Final = 1 << 18  # A string or a number that is written out, perhaps in parentheses.
    ENDS_IN_TYPE: Final = 1 << 19
    ONLY_CALLED: Final = 1 << 20  # Its fault is none if a call follows.
    UNASSIGNED: Final = 1 << 22  # Its fault is none if `!` follows.
    OPTIONAL: Final = 1 << 21  # A member that may be deleted.
    CONST_ENUM: Final = 1 << 28  # Only its members are values.
    CHAINED: Final = 1 << 23  # A link of an optional chain, even of one that is never cut short.
    PARENTHESIZED: Final = 1 << 24
    SUPER: Final = 1 << 25
    OF_CONTEXT: Final = CONTEXTUAL | SENSITIVE


class StoredTest(NamedTuple):
    """What a constant was given, which testing the constant then tells about."""

    reference: AccessPath | None
    held: Facts
    failed: Facts
    sibling: AccessPath | None = None
    """In `const { kind, value } = union`, the member of a nameless constant that has the whole."""


@value
class AccessPath(Value):
    """A name or a chain of members: what tests and assignments narrow."""

    path: Path
    declared: Type
    owner: AccessPath | None = None
    stands_for: StoredTest | None = None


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
    chain: tuple[AccessPath, ...] = ()
    """What stands before each `?.` of that chain."""
    inner: Typed | None = None
    """The operand of a `typeof`, or the owner of a member."""
    fault: str | None = None
    """Why it cannot be read. It may still be assigned to."""
    uncalled: tuple[str, ...] = ()
    """The functions and promises that it tests, although they are always there."""
    afterwards: FlowScope | None = None
    """The scope after it, if it is a statement that asserts something or never returns."""

    def __str__(self) -> str:
        if self.reference and len(self.reference.path) == 2:
            return f'"{self.reference.path[0]}"'
        return "this"


def readable(typed: Typed) -> Typed:
    if typed.fault:
        raise Refused(typed.fault)
    return typed


@value
class TypeWant(Value):
    """The demand that an expression be assignable to `type`.

    In `let n: number = `, the want is `TypeWant("the value of this variable", NUMBER)`. `place`
    names the expression in the reason for a refusal. Each subclass is another kind of demand.
    """

    place: str
    type: Type = UNKNOWN

    @property
    def context(self) -> Type | None:
        """What guides the typing of literals, functions and generic calls, if anything does."""
        return None if self.type is UNKNOWN else self.type

    @property
    def expects_unknown(self) -> bool:
        """Whether the place has the type `unknown`, as against no type at all."""
        return self.type is UNKNOWN and (type(self) is TypeWant or self is _AS_UNKNOWN)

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

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return self.type is UNKNOWN or assignable(world, type_, self.type)

    def takes_objects(self, world: TypeWorld) -> bool:
        """If not, a function or an object is refused before it is begun."""
        return self.type is UNKNOWN or not all(
            map(is_primitive, members(world.resolved(self.type)))
        )

    def require(self, world: TypeWorld, type_: Type, subject: object = "this") -> None:
        if not self.admits(world, type_):
            raise Refused(
                lambda: f"{subject} is {described(type_)}, and {self.place} must be {self.goal}"
            )

    def check(self, typed: Typed) -> Typed:
        self.require(typed.scope.world, readable(typed).type, typed)
        return typed


@value
class Operand(TypeWant):
    """What comes before a suffix. It is the same want whatever follows, so all share it."""

    @property
    def inner(self) -> TypeWant:
        return ANYTHING

    def check(self, typed: Typed) -> Typed:
        return typed


@value
class Tight(TypeWant):
    """On the right of an operator that binds too tightly for a `?:` or an `as` to follow."""

    @property
    def context(self) -> None:
        return None

    @property
    def inner(self) -> TypeWant:
        return TypeWant(self.place, self.type)

    @property
    def left(self) -> TypeWant:
        return self

    @property
    def goal(self) -> str:
        return "a number" if self.type is NUMBER else described(self.type)


@value
class Guided(TypeWant):
    """No demand at all, but a context."""

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return True

    def takes_objects(self, world: TypeWorld) -> bool:
        return True


@value
class Initial(Guided):
    """The value of a variable without a type. If it is a function, it can call itself by `name`."""

    name: str = ""

    @property
    def inner(self) -> TypeWant:
        return ANYTHING


@value
class Frozen(Guided):
    """What stands before `as const`."""


@value
class Discarded(Guided):
    """An expression that is a statement."""

    @property
    def goal(self) -> str:
        return "of some use"

    @property
    def inner(self) -> TypeWant:
        return ANYTHING


@value
class Returned(TypeWant):
    """What a function returns. If its type is inferred, `type` is only what its context expects."""

    is_async: bool = False
    is_inferred: bool = False
    is_binding: bool = True
    has_context: bool = True

    @property
    def expects_unknown(self) -> bool:
        return self.type is UNKNOWN and self.has_context

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        if not self.is_binding:
            return True
        type_ = settled(type_) if self.is_inferred else type_
        return assignable(world, awaited(world, type_) if self.is_async else type_, self.type)

    def takes_objects(self, world: TypeWorld) -> bool:
        return self.is_async or not self.is_binding or TypeWant.takes_objects(self, world)


@value
class Condition(TypeWant):
    """What an `if`, a loop, a `?:` or a `!` tests."""

    @property
    def goal(self) -> str:
        return "a value"

    @property
    def inner(self) -> TypeWant:
        return ANYTHING

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return type_ is not VOID

    def check(self, typed: Typed) -> Typed:
        if typed.form & (Form.TRUTHY | Form.FALSY):
            raise Refused("this is always truthy or always falsy, so it is no condition")
        return TypeWant.check(self, typed)


@value
class ComparableTo(TypeWant):
    """The other side of `===`."""

    @property
    def context(self) -> None:
        return None

    @property
    def inner(self) -> TypeWant:
        return ANYTHING

    @property
    def goal(self) -> str:
        return f"able to equal {shown(self.type)}"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        if type_ in (NULL, UNDEFINED) or self.type in (NULL, UNDEFINED):
            return True
        return comparable(world, self.type, type_)

    def takes_objects(self, world: TypeWorld) -> bool:
        return False

    def check(self, typed: Typed) -> Typed:
        return (
            ever_equal(typed)
            if typed.form & Form.DOUBTFUL
            else TypeWant.check(self, ever_equal(typed))
        )


def ever_equal(typed: Typed) -> Typed:
    if readable(typed).form & Form.NEVER_EQUAL:
        raise Refused("nothing is equal to NaN, or to a new array, object, function or pattern")
    return typed


@value
class Iterated(TypeWant):
    """What a `for...of` or a `...` takes apart. It gives no context."""

    is_async: bool = False

    @property
    def context(self) -> None:
        return None

    def takes_objects(self, world: TypeWorld) -> bool:
        return True

    @property
    def goal(self) -> str:
        return "iterable"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return constraint_of(world, type_) is not NEVER and bool(
            element_of(world, type_, self.is_async)
        )


def guided(context: Type | None) -> TypeWant:
    if context is UNKNOWN:
        return _AS_UNKNOWN
    return Guided("this", context) if context else ANYTHING


ANYTHING: Final = Guided("this")
_AS_UNKNOWN: Final = Guided("this value")
CALLED_AT_ONCE: Final = Guided("a function that is called where it is written")
OPERAND: Final = Operand("an operand")
DISCARDED: Final = Discarded("a statement")
FROZEN: Final = Frozen("this")
CONDITION: Final = Condition("a condition")
