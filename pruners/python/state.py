"""All that the rules know at one point of a program. They pass it along from left to right."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import Any, NamedTuple

from chopchop.rules import Debts, Refused, Scope

from .calls import CallArguments
from .library import Libraries
from .types import Overload, ProgramClass, Value, World

Tree = Any


@dataclass(frozen=True, eq=False)
class Setting:
    """The options of one constraint."""

    libraries: Libraries
    modules: frozenset[str] | None
    package: str
    required: str
    """The name of a function that the program must define, or an empty string."""
    signature: Overload | None


class Status(Enum):
    BOUND = auto()
    UNBOUND = auto()
    """The name is local, and has no value yet."""
    GLOBAL = auto()
    NONLOCAL = auto()


class Variable(NamedTuple):
    type: Value = None
    status: Status = Status.BOUND
    loops: int = 0
    """How many loops were open where it was assigned."""
    is_declared: bool = False
    """Whether an annotation holds later assignments to `type` too."""
    tells_platform: bool = False
    module: str = ""
    """For a built-in name, or one from `import *`, the module from which its type is read."""


class Need(NamedTuple):
    """A debt: something that the text has relied on, and that later text must supply.

    `kind` is `name`, `global`, `nonlocal`, `loop` for a name that the open loop must assign,
    `attribute` for one of `owner`, or `function` for the required one.
    """

    kind: str
    name: str
    owner: Value = None


class Mark(Enum):
    """Something that has happened in the text so far."""

    AT_START = auto()
    """Only a docstring and imports from `__future__` have come."""
    LAZY_ANNOTATIONS = auto()
    ANY_NAME = auto()
    """Globals have been set by names that cannot be read, as by `globals().update`."""
    YIELDED = auto()
    RETURNED_VALUE = auto()
    ASKED_PLATFORM = auto()
    """This statement has looked at the platform, or at Python's version."""
    MISSED_IMPORT = auto()
    """An open `try` has imported what does not exist, so it needs a handler."""


class Tentative(IntEnum):
    """What a `for` that is still to come may change, as it does for `x` after `[x.real`."""

    NOTHING = 0
    NAMES = 1
    TYPES = 2


class _PlaceFields(NamedTuple):
    setting: Setting
    outer: tuple[Scope[Variable], ...]
    """The enclosing functions' names, innermost first, then the module's, then the built-in."""
    kind: str = "module"
    """`module`, `class`, `function`, or `async` for a function."""
    closure: tuple[Scope[Variable], ...] = ()
    """In a class, what its methods have for `outer`."""
    cls: ProgramClass | None = None
    result: Value = None
    indent: str = ""
    is_deferred: bool = False
    """Whether this runs only when some function is called."""
    loops: int = 0
    loop: int = 0
    """A number for the outermost open loop, or 0."""
    uncertain: int = 0
    """The number of open loops in whose first round this point may be skipped."""
    may_jump: bool = False
    in_group_handler: bool = False
    is_guarded: bool = False
    """Whether this may be meant for another platform or version."""
    is_tried: bool = False
    tentative: Tentative = Tentative.NOTHING
    in_comprehension: bool = False
    in_iterable: bool = False
    in_annotation: bool = False
    in_test: bool = False
    """Whether this is the test of `a if test else b`, which runs before the text to its left."""


class Place(_PlaceFields):
    """What the enclosing constructs say. It is the same again after each of them."""

    _hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = tuple.__hash__(self)
        return self._hash

    @property
    def in_function(self) -> bool:
        return self.kind in ("function", "async")


class _StateFields(NamedTuple):
    place: Place
    world: World
    names: Scope[Variable] = Scope()
    """Of the innermost function or class, or of the module."""
    iterated: Scope[Variable] = Scope()
    """The variables of the open comprehensions."""
    free: Scope[int] = Scope()
    """The names that this function has read from outside, and so may not assign. A later round of
    a loop may be the first to read one, and then this holds the loop's number."""
    shared: frozenset[str] = frozenset()
    """Names that inner functions assign or test, so that their types are not known."""
    provided: frozenset[str] = frozenset()
    """The globals that functions assign."""
    debts: Debts = Debts()
    doubts: Debts = Debts()
    """The names that a `for` must bind for a tentative text to be right, each with the least
    `Tentative` that tolerates it. In the place of `where` is the reason."""
    early_calls: Scope[frozenset[CallArguments]] = Scope()
    """How functions were called before their definitions, which must then take those arguments."""
    marks: frozenset[Mark] = frozenset()
    loop_count: int = 0


class ProgramState(_StateFields):
    """For example, after `def f(x):` the `names` hold `x`, and `place.outer` holds `f`."""

    _hash = 0

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = tuple.__hash__(self)
        return self._hash

    def at(self, **changes: Any) -> ProgramState:
        """This state, with some changes to its place."""
        place = self.place._replace(**changes)
        return self if place == self.place else self._replace(place=place)

    def back_at(self, place: Place) -> ProgramState:
        return self if place is self.place else self._replace(place=place)

    def marked(self, mark: Mark) -> ProgramState:
        return self if mark in self.marks else self._replace(marks=self.marks | {mark})

    def unmarked(self, *marks: Mark) -> ProgramState:
        if self.marks.isdisjoint(marks):
            return self
        return self._replace(marks=self.marks.difference(marks))

    def owing(self, need: Need) -> ProgramState:
        return self if need in self.debts else self._replace(debts=self.debts.owe(need))

    def after_test(self) -> ProgramState:
        """What follows a test may be skipped in the first round of each open loop."""
        place = self.place
        return self if place.uncertain == place.loops else self.at(uncertain=place.loops)

    def may_doubt(self, origin: str | None) -> bool:
        return origin is not None and self.place.tentative == Tentative.TYPES

    def doubting(self, origin: str | None, reason: object) -> ProgramState:
        """Refuses, unless a `for` may yet bind the variable from which the fault comes."""
        if not self.may_doubt(origin):
            raise Refused(str(reason))
        return self._replace(doubts=self.doubts.owe((origin, Tentative.TYPES), where=str(reason)))


class Inferred(NamedTuple):
    """What an expression gives."""

    type: Value
    state: ProgramState
    origin: str | None = None
    """A variable on which the type depends."""
    name: str | None = None
    """The name, if the expression is nothing more."""
    implied: tuple[tuple[str, Value], ...] = ()
    """The types that variables have if the value is true."""
    awaited: str | None = None
    """For a name that is not defined yet, or such an attribute, its key in `early_calls`."""
