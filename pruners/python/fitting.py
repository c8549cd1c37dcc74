"""Whether a value fits a declared type, as far as both are known."""

from __future__ import annotations

from collections.abc import Mapping
from enum import IntEnum
from functools import lru_cache

from . import forms
from .members import defined_names, is_growing
from .types import (
    NONE,
    Alternatives,
    ClassObject,
    Instance,
    ProgramClass,
    PythonClass,
    Routine,
    TypeVariable,
    Value,
    World,
    arguments_as,
    either,
    forced,
    is_of,
    lineage,
    shallow,
)

_PROMOTED = {
    "builtins.float": ("builtins.int",),
    "builtins.complex": ("builtins.int", "builtins.float"),
    "builtins.bytes": ("builtins.bytearray", "builtins.memoryview"),
}
_NUMBERS = ("builtins.int", "builtins.float", "builtins.complex", "builtins.bool")
_STANDARD = ("builtins.", "typing.", "collections.")
_MEMBERS_PER_GAP = 4
"""A callee seldom uses the whole of a large protocol, so one member in so many may be missing."""
_NO_PART_OF_A_PROTOCOL = {"__slots__", "__class_getitem__", "__init__", "__new__", "__hash__"}


class Degree(IntEnum):
    """How well a value fits. Only `NO` is refused, and the others choose among overloads."""

    NO = 0
    UNLIKELY = 1
    MAYBE = 2
    YES = 3


class Matching:
    """Fits the arguments of one call, and gathers what they say of the callee's type variables."""

    def __init__(
        self, world: World, known: Mapping[TypeVariable, Value] = {}, is_binding: bool = False
    ) -> None:
        self._world, self._known, self._is_binding = world, known, is_binding
        self._found: list[tuple[TypeVariable, Value]] = []

    @property
    def solution(self) -> dict[TypeVariable, Value]:
        solution: dict[TypeVariable, Value] = {}
        for variable, value in self._found:
            solution[variable] = either([solution.get(variable, value), value])
        return solution | dict(self._known)

    def fit(self, found: Value, wanted: Value) -> Degree:
        if wanted is None or is_of(wanted, "builtins.object"):
            return Degree.YES
        if type(wanted) is TypeVariable:
            return self._variable(found, wanted)
        if found is None:
            return self._undecided(wanted)
        if type(found) is Alternatives:
            degrees = [self.fit(option, wanted) for option in found.options]
            return max(degrees) if min(degrees) == Degree.YES else min(max(degrees), Degree.MAYBE)
        if type(wanted) is Alternatives:
            return self._best(found, wanted)
        if type(found) is Instance and type(wanted) is Instance:
            return self._instance(found, wanted)
        # A function, a class or a module is no string or number, and the other way round.
        plain = found if type(found) is Instance else wanted
        if type(plain) is Instance and _is_plain_data(plain.cls):
            return Degree.NO
        return self._undecided(wanted)

    def _undecided(self, wanted: Value) -> Degree:
        if type(wanted) is Routine:
            wanted = forced(wanted.overloads[0].result)
        elif type(wanted) is ClassObject:
            wanted = wanted.instance
        self._found += [(variable, None) for variable in forms.variables_in([wanted])]
        return Degree.MAYBE

    def _variable(self, found: Value, wanted: TypeVariable) -> Degree:
        if wanted in self._known:
            # A list that was only seen to hold numbers may be given anything.
            if (known := self._known[wanted]) is None:
                return Degree.MAYBE
            degree = Matching(self._world).fit(found, known)
            return degree if self._is_binding else max(degree, Degree.UNLIKELY)
        self._found.append((wanted, shallow(found)))
        return Matching(self._world).fit(found, forced(wanted.bound))

    def _best(self, found: Value, wanted: Alternatives) -> Degree:
        best, start, gathered = Degree.NO, len(self._found), []
        for option in sorted(wanted.options, key=lambda each: type(each) is TypeVariable):
            degree = self.fit(found, option)
            if degree > best:
                best, gathered = degree, self._found[start:]
            del self._found[start:]
            if best == Degree.YES:
                break
        self._found += gathered
        return best

    def _instance(self, found: Instance, wanted: Instance) -> Degree:
        cls, name, family = found.cls, wanted.cls.name, lineage(found.cls)
        if wanted.cls in family:
            return min(_constant(found, wanted), self._arguments(found, wanted))
        if any(each.name in _PROMOTED.get(name, ()) for each in family):
            return Degree.YES
        if cls.is_dynamic or wanted.cls.is_dynamic or name.startswith("numbers."):
            return self._undecided(wanted)
        if wanted.cls.is_protocol:
            names = defined_names(cls, self._world)
            if names is None or is_growing(found, self._world):
                return self._undecided(wanted)
            members = _protocol(wanted.cls, self._world)
            if members <= names:
                return self._undecided(wanted) if wanted.arguments else Degree.YES
            if len(members - names) * _MEMBERS_PER_GAP < len(members):
                return min(self._undecided(wanted), Degree.UNLIKELY)
        self._undecided(wanted)
        if not found.is_exact and (cls in lineage(wanted.cls) or self._may_be_both(cls, wanted)):
            return Degree.UNLIKELY
        # Such classes may be registered with an abstract one, or serve as numbers.
        is_foreign = not cls.name.startswith("builtins.") and cls.name != NONE
        if is_foreign and name.startswith("typing.") and not wanted.cls.is_protocol:
            return Degree.UNLIKELY
        if (
            is_foreign
            and name in _NUMBERS
            and "__float__" in (defined_names(cls, self._world) or ())
        ):
            return Degree.UNLIKELY
        return Degree.NO

    def _may_be_both(self, cls: PythonClass, wanted: Instance) -> bool:
        """Whether a subclass of `cls` may well be what is wanted too."""
        if cls.name.startswith("builtins.") or cls.name == NONE:
            return False
        if cls.is_protocol or wanted.cls.is_protocol:
            return True
        own = [table.cls for table in self._world.classes.values() if table.cls]
        families = [lineage(each) for each in (*own, *cls.subclasses)]
        is_abstract = type(cls) is ProgramClass and is_growing(Instance(cls), self._world)
        return is_abstract or any(cls in each and wanted.cls in each for each in families)

    def _arguments(self, found: Instance, wanted: Instance) -> Degree:
        if found.items is not None and wanted.items is not None:
            if len(found.items) != len(wanted.items):
                return Degree.NO
            pairs = list(zip(found.items, wanted.items, strict=True))
        else:
            given = (*arguments_as(found, wanted.cls), *[None] * len(wanted.arguments))
            pairs = list(zip(given, wanted.arguments, strict=False))
        degree = min([self.fit(*pair) for pair in pairs], default=Degree.YES)
        is_simple = wanted.cls.name.startswith(_STANDARD) and len(wanted.arguments) < 3
        return degree if is_simple else max(degree, Degree.UNLIKELY)


def _constant(found: Instance, wanted: Instance) -> Degree:
    if not wanted.literal:
        return Degree.YES
    if not found.literal:
        return Degree.MAYBE
    matches = [constant in wanted.literal for constant in found.literal]
    return Degree.YES if all(matches) else Degree.MAYBE if any(matches) else Degree.UNLIKELY


def _is_plain_data(cls: PythonClass) -> bool:
    names = "int float complex bool str bytes list dict set tuple".split()
    return cls.name == NONE or (cls.name.removeprefix("builtins.") in names and "." in cls.name)


@lru_cache(1024)
def _protocol(cls: PythonClass, world: World) -> frozenset[str]:
    tables = [each.table(world) for each in lineage(cls) if each.is_protocol]
    return frozenset(name for table in tables for name in table.members) - _NO_PART_OF_A_PROTOCOL


def fits(found: Value, wanted: Value, world: World) -> bool:
    return Matching(world).fit(found, wanted) != Degree.NO
