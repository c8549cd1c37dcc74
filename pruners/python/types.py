"""What is known about a value. `None` stands for a value of which nothing is known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Protocol, TypeAlias

from chopchop.rules import Scope

_WIDEST_UNION = 12
_MOST_CONSTANTS = 200
_DEEPEST = 4
"""Types are hashed whole, so what is wider or deeper than this is forgotten."""

NONE = "types.NoneType"


class Deferred:
    """A type that is read from a library only when it is needed."""

    def __init__(self, read: Callable[[], Value]) -> None:
        self._read = read

    @cached_property
    def value(self) -> Value:
        return self._read()


def forced(annotation: Value | Deferred) -> Value:
    return annotation.value if isinstance(annotation, Deferred) else annotation


class Instance(NamedTuple):
    """An object of a class, or unless it `is_exact`, of a subclass."""

    cls: PythonClass
    arguments: tuple[Value, ...] = ()
    items: tuple[Value, ...] | None = None
    """The type at each place of a tuple whose length is known."""
    literal: tuple[object, ...] = ()
    """The constant, if it is known. In an annotation, the constants that are admitted."""
    is_exact: bool = False
    is_declared: bool = False
    """Whether the program's own annotation says so. Only then do the arguments bind a writer."""


class Alternatives(NamedTuple):
    """One of several types. What one of them allows is let through."""

    options: tuple[Value, ...]


class ClassObject(NamedTuple):
    """A class itself, or unless it `is_exact`, any of its subclasses."""

    instance: Instance
    is_exact: bool = True


class FormalParameter(NamedTuple):
    name: str
    kind: str
    """`/` if it is only positional, `=` if only a keyword, `*`, `**`, or empty for the rest."""
    is_optional: bool = False
    annotation: Value | Deferred = None


class Overload(NamedTuple):
    parameters: tuple[FormalParameter, ...]
    result: Value | Deferred = None


ANY_PARAMETERS = (FormalParameter("args", "*", True), FormalParameter("kwargs", "**", True))


class Routine(NamedTuple):
    """A function or a method. A call must fit one of its overloads."""

    name: str
    overloads: tuple[Overload, ...]
    binding: str = "static"
    """What a class makes of it: `method`, `class`, `property`, or `static` for nothing."""
    receiver: tuple[Value, ...] = ()
    """The first argument, once it is bound."""
    known: tuple[tuple[TypeVariable, Value], ...] = ()
    """What the receiver's type says of the variables in the overloads."""
    is_plain: bool = False
    """Whether the program defines it with no decorator, so that it has no other attributes."""


@dataclass(frozen=True, eq=False)
class TypeVariable:
    name: str
    bound: Deferred | None = None


SELF = TypeVariable("Self")


class SpecialForm(NamedTuple):
    """A name such as `Optional`, which only annotations give a meaning."""

    name: str


class TypeForm(NamedTuple):
    """The value of an expression such as `Optional[int]`, and the type for which it stands."""

    denoted: Value
    form: str = ""


class ModuleObject:
    """A module. Its members are read when they are asked for."""

    name: str

    @property
    def names(self) -> frozenset[str] | None:
        """Its attributes, or `None` if it makes some up as it runs."""
        raise NotImplementedError

    @property
    def names_elsewhere(self) -> frozenset[str]:
        """What it has only on another platform, or in another version."""
        raise NotImplementedError

    @property
    def hides_private_names(self) -> bool:
        """Whether it is compiled, so that its stub is all that can be read."""
        raise NotImplementedError

    def member(self, name: str) -> Value:
        raise NotImplementedError


class ClassTable(NamedTuple):
    """What the body of one class defines, without what it inherits."""

    members: Mapping[str, Value]
    fields: tuple[FormalParameter, ...] = ()
    """Its annotated names, from which a dataclass gets its constructor."""
    is_open: bool = False
    """Whether it sets attributes by computed names."""
    is_finished: bool = True
    cls: PythonClass | None = None


class PythonClass:
    """A class of a library, or of the program."""

    name: str
    """With its module, as in `builtins.int`. One of the program has only its own."""
    bases: tuple[Instance, ...]
    parameters: tuple[TypeVariable, ...]
    metaclass: PythonClass | None
    is_protocol: bool
    is_record: bool
    """Whether its constructor takes its fields, as that of a dataclass does."""
    is_dynamic: bool
    """Whether a base, a metaclass or a decorator that cannot be read may have changed it."""

    def table(self, world: World) -> ClassTable:
        raise NotImplementedError

    @property
    def hides_private_names(self) -> bool:
        """Whether it is known from a stub. The built-in classes have nothing private."""
        return False

    @property
    def subclasses(self) -> tuple[PythonClass, ...]:
        """Those that its own module defines, at any distance."""
        return ()


@dataclass(frozen=True)
class ProgramClass(PythonClass):
    """Its members grow while its body is written, so the `World` holds them, under its `key`."""

    key: str
    name: str
    bases: tuple[Instance, ...]
    metaclass: PythonClass | None
    is_protocol: bool
    is_record: bool
    is_dynamic: bool
    parameters = ()

    def __hash__(self) -> int:
        return hash(self.key)

    def table(self, world: World) -> ClassTable:
        return world.classes[self.key]

    @property
    def hides_private_names(self) -> bool:
        """Whether it extends a class of a compiled module, such as `_socket`."""
        return any(base.cls.hides_private_names and base.cls.name[0] == "_" for base in self.bases)


class StandardClasses(Protocol):
    def instance(self, name: str, *arguments: Value) -> Instance:
        """An object of the class with that full name, such as `builtins.int`."""


class World(NamedTuple):
    """The libraries, and what the program has added to them so far."""

    standard: StandardClasses
    classes: Scope[ClassTable] = Scope()
    extra: frozenset[str] = frozenset()
    """Attributes that the program sets from outside, or tests for. Any object may have them."""


Value: TypeAlias = (
    Instance
    | Alternatives
    | ClassObject
    | Routine
    | ModuleObject
    | TypeVariable
    | SpecialForm
    | TypeForm
    | None
)


def options(value: Value) -> tuple[Value, ...]:
    return value.options if type(value) is Alternatives else (value,)


def either(values: Iterable[Value]) -> Value:
    """The type of a value that has one of these. If one of them is unknown, so is the result."""
    found: dict[Any, Value] = {}
    for value in values:
        for option in options(value):
            if option is None:
                return None
            key = option.cls if type(option) is Instance else option
            earlier = found.setdefault(key, option)
            if type(option) is Instance and type(earlier) is Instance and earlier != option:
                found[key] = _merged(earlier, option)
    if len(found) == 1:
        return next(iter(found.values()))
    return Alternatives(tuple(found.values())) if 0 < len(found) <= _WIDEST_UNION else None


def _merged(one: Instance, other: Instance) -> Instance:
    def pairs(first: tuple[Value, ...], second: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(map(either, zip(first, second, strict=False)))

    items = None
    if one.items is not None and other.items is not None and len(one.items) == len(other.items):
        items = pairs(one.items, other.items)
    literal = tuple(dict.fromkeys(one.literal + other.literal))
    return Instance(
        one.cls,
        pairs(one.arguments, other.arguments),
        items,
        literal if one.literal and other.literal and len(literal) <= _MOST_CONSTANTS else (),
        one.is_exact and other.is_exact,
        one.is_declared and other.is_declared,
    )


def substituted(value: Value, known: Mapping[TypeVariable, Value], depth: int = 0) -> Value:
    """`value` as the type of a result: a variable that is not `known` says nothing."""
    match value:
        case TypeVariable():
            return shallow(known.get(value), depth)
        case Instance(cls) if cls.name == "builtins.object" and not value.is_exact:
            return None
        case Instance(_, arguments, items) if arguments or items:
            return value._replace(
                arguments=tuple([substituted(each, known, depth + 1) for each in arguments]),
                items=items and tuple([substituted(each, known, depth + 1) for each in items]),
            )
        case Alternatives():
            return either([substituted(option, known, depth) for option in value.options])
        case ClassObject(instance):
            inner = substituted(instance, known, depth)
            return value._replace(instance=inner) if type(inner) is Instance else None
        case Routine("type"):  # Any class.
            return None
        case Routine("Callable", (Overload(_, result),)) if not is_identity(value):
            overload = Overload(ANY_PARAMETERS, substituted(forced(result), known, depth + 1))
            return value._replace(overloads=(overload,))
    return value


def shallow(value: Value, depth: int = 0) -> Value:
    """`value` without its constant and without what is nested too deeply, to be part of a type."""
    if depth > _DEEPEST:
        return None
    if type(value) is Alternatives:
        return either([shallow(option, depth) for option in value.options])
    if type(value) is not Instance or not (value.arguments or value.items or value.literal):
        return value
    return value._replace(
        arguments=tuple([shallow(each, depth + 1) for each in value.arguments]),
        items=value.items and tuple([shallow(each, depth + 1) for each in value.items]),
        literal=(),
    )


def is_identity(routine: Routine) -> bool:
    """Whether its signature says that it returns what it is given, as many decorators do."""
    parameters, result = routine.overloads[0]
    given = parameters[len(routine.receiver) :][:1]
    return (
        type(forced(result)) is TypeVariable
        and len(given) == 1
        and forced(given[0].annotation) is forced(result)
    )


def is_of(value: Value, name: str) -> bool:
    return type(value) is Instance and value.cls.name == name


def is_placeholder(value: Value) -> bool:
    """Whether it is a constant such as `None` or `0`, which often stands in for a later value."""
    if type(value) is Alternatives:
        return any(map(is_placeholder, value.options))
    return type(value) is Instance and (
        value.cls.name == NONE
        or value.items == ()
        or any(not constant or constant == -1 for constant in value.literal)
    )


@lru_cache(4096)
def lineage(cls: PythonClass) -> Mapping[PythonClass, tuple[Value, ...]]:
    """The class and its ancestors, each after its subclasses, with the arguments that it gets."""
    found: dict[PythonClass, tuple[Value, ...]] = {cls: cls.parameters}
    for base in cls.bases:
        known = dict(zip(base.cls.parameters, base.arguments, strict=False))
        for ancestor, arguments in lineage(base.cls).items():
            inherited = tuple([substituted(each, known) for each in arguments])
            found[ancestor] = found.pop(ancestor, inherited)
    return found


def inherits(cls: PythonClass, name: str) -> bool:
    return any(ancestor.name == name for ancestor in lineage(cls))


def arguments_as(instance: Instance, ancestor: PythonClass) -> tuple[Value, ...]:
    """For a `list[int]` as an `Iterable`, `(int,)`."""
    if ancestor is instance.cls:
        return instance.arguments
    known = dict(zip(instance.cls.parameters, instance.arguments, strict=False))
    return tuple([substituted(each, known) for each in lineage(instance.cls)[ancestor]])


def described(value: Value) -> str:
    match value:
        case Instance(cls, arguments):
            name = "None" if cls.name == NONE else cls.name.rpartition(".")[2]
            return f"{name}[{', '.join(map(described, arguments))}]" if any(arguments) else name
        case Alternatives():
            return " | ".join(map(described, value.options))
        case ClassObject(instance):
            return f"the class {described(instance)}"
        case Routine(name):
            return name.removeprefix("builtins.") + "()"
        case ModuleObject():
            return f"the module {value.name}"
        case TypeVariable():
            return described(forced(value.bound))
    return "Any"
