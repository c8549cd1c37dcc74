"""Types, in a normal form: equal types are equal values."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Protocol

from ..values import Value, value
from .rules import IllTyped

_MAX_DEPTH, _MAX_SIZE = 32, 5000
"""Functions of types recurse, and each line of a program can double the size of a type."""


class Type(Value):
    """A type of TypeScript. `number[] | null` is `either(Array(NUMBER), NULL)`."""

    __slots__ = ("depth", "size")
    depth: int
    size: int

    def __post_init__(self) -> None:
        Value.__post_init__(self)
        depth, size = 0, 1
        for part in self.parts():
            depth, size = max(depth, part.depth + 1), size + part.size
        if depth > _MAX_DEPTH or size > _MAX_SIZE:
            raise IllTyped(f"a type may be {_MAX_DEPTH} levels deep, and have {_MAX_SIZE} parts")
        self.depth, self.size = depth, size

    def parts(self) -> Iterable[Type]:
        return ()

    def map(self, change: Callable[[Type], Type]) -> Type:
        """The same type, with each of its parts changed."""
        return self


@value
class Primitive(Type):
    name: str

    def __str__(self) -> str:
        return self.name


ANY, UNKNOWN, NEVER = Primitive("any"), Primitive("unknown"), Primitive("never")
NUMBER, STRING = Primitive("number"), Primitive("string")
VOID, UNDEFINED, NULL = Primitive("void"), Primitive("undefined"), Primitive("null")
UNASSIGNED = Primitive("unassigned")
"""Among the types of a variable while some path has not given it a value."""
UNINFERRED = Primitive("a result that is still being inferred")
"""What a function without a return type returns, as seen from its own body."""
OWED = Primitive("a function that is declared later")
GROWS = Primitive("`push` or `unshift` of an array that has no type yet")


@value
class LiteralType(Type):
    """`1`, `"a"` or `true`. A fresh one comes from an expression, and widens in a `let`."""

    base: str
    value: float | str | bool
    fresh: bool = False

    def __str__(self) -> str:
        return f"{self.value:g}" if self.base == "number" else json.dumps(self.value)


@value
class UnionType(Type):
    members: frozenset[Type]

    def parts(self) -> Iterable[Type]:
        return self.members

    def map(self, change: Callable[[Type], Type]) -> Type:
        return either(*map(change, self.members))

    def __str__(self) -> str:
        names = {f"({m})" if isinstance(m, Function) else str(m) for m in self.members}
        if {"true", "false"} <= names:
            names = names - {"true", "false"} | {"boolean"}
        return " | ".join(sorted(names, key=lambda name: (name in ("null", "undefined"), name)))


TRUE, FALSE = LiteralType("boolean", True), LiteralType("boolean", False)
BOOLEAN = UnionType(frozenset({TRUE, FALSE}))
_BASES: Mapping[str, Type] = {"number": NUMBER, "string": STRING, "boolean": BOOLEAN}


@value
class Between(Type):
    """A type that `tsc` decides by text yet to come, such as a later assignment in a loop.

    It has all of `low` and nothing beyond `high`, and a rule must hold for anything between.
    """

    low: Type
    high: Type

    def parts(self) -> Iterable[Type]:
        return self.low, self.high

    def map(self, change: Callable[[Type], Type]) -> Type:
        return between(change(self.low), change(self.high))

    def __str__(self) -> str:
        return str(self.high)


@value
class Array(Type):
    element: Type

    def parts(self) -> Iterable[Type]:
        return (self.element,)

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Array(change(self.element))

    def __str__(self) -> str:
        text = str(self.element)
        return f"({text})[]" if " | " in text or " => " in text else f"{text}[]"


@value
class Evolving(Type):
    """A variable that began as `[]`, and what has been written to it."""

    element: Type

    def __str__(self) -> str:
        return "[]"


@value
class Tuple(Type):
    elements: tuple[Type, ...]

    def parts(self) -> Iterable[Type]:
        return self.elements

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Tuple(tuple(map(change, self.elements)))

    def __str__(self) -> str:
        return f"[{', '.join(map(str, self.elements))}]"


@value
class TypeParameter(Type):
    """A type parameter. Until it is inferred, anything fits it."""

    name: str
    owner: str = ""
    """The interface or alias that has it. A signature's has none."""

    def __str__(self) -> str:
        return self.name


THIS = TypeParameter("this")


@value
class Signature(Type):
    parameters: tuple[Type, ...]
    """The type of an optional one includes `undefined`."""
    required: int
    rest: Type | None
    """The type of each further argument."""
    returns: Type
    variables: tuple[TypeParameter, ...] = ()
    guards: Type | None = None
    """`T`, where the result says whether the first argument is a `T`."""
    guards_this: bool = False
    """The result speaks of the receiver instead."""

    def parts(self) -> Iterable[Type]:
        return filter(None, (*self.parameters, self.rest, self.returns, self.guards))

    def map(self, change: Callable[[Type], Type]) -> Signature:
        return Signature(
            tuple(map(change, self.parameters)),
            self.required,
            self.rest and change(self.rest),
            change(self.returns),
            self.variables,
            self.guards and change(self.guards),
            self.guards_this,
        )

    def at(self, position: int) -> Type | None:
        """The type of an argument, or `None` if there is no room for it."""
        return self.parameters[position] if position < len(self.parameters) else self.rest

    def __str__(self) -> str:
        rest = [f"...{Array(self.rest)}"] if self.rest else []
        return f"({', '.join([*map(str, self.parameters), *rest])}) => {self.returns}"


@value
class Function(Type):
    overloads: tuple[Signature, ...]

    def parts(self) -> Iterable[Type]:
        return self.overloads

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Function(tuple(overload.map(change) for overload in self.overloads))

    def __str__(self) -> str:
        return str(self.overloads[-1])


@value
class Member(Value):
    type: Type
    optional: bool = False
    readonly: bool = False


CALL, CONSTRUCT = "()", "new()"
"""The names of the members that hold an object's call and construct signatures."""


@value
class Object(Type):
    fields: tuple[tuple[str, Member], ...] = ()
    """Sorted by name."""
    key: Type | None = None
    entry: Type | None = None
    """With `key`, the index signature."""

    def parts(self) -> Iterable[Type]:
        return filter(None, (*(member.type for _, member in self.fields), self.entry))

    def map(self, change: Callable[[Type], Type]) -> Object:
        fields = ((name, Member(change(m.type), m.optional, m.readonly)) for name, m in self.fields)
        return Object(tuple(fields), self.key, self.entry and change(self.entry))

    def __str__(self) -> str:
        fields = [f"{name}{'?' * m.optional}: {m.type}" for name, m in self.fields]
        index = [f"[key: {self.key}]: {self.entry}"] if self.key else []
        return f"{{ {'; '.join(fields + index)} }}" if fields or index else "{}"


class DeclaredInterface(Protocol):
    """What a type needs to know of the interface that it names."""

    name: str
    standard: bool
    """Whether it is part of the standard library."""

    def bases(self, arguments: tuple[Type, ...]) -> list[Type]:
        """The types that it extends, for these type arguments."""

    @property
    def shape(self) -> Callable[[tuple[Type, ...]], Object]:
        """Its members, for some type arguments."""


@value
class Named(Type):
    """An interface with its type arguments, such as `Map<string, number>`."""

    interface: DeclaredInterface
    arguments: tuple[Type, ...] = ()

    def parts(self) -> Iterable[Type]:
        return self.arguments

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Named(self.interface, tuple(map(change, self.arguments)))

    def __str__(self) -> str:
        arguments = f"<{', '.join(map(str, self.arguments))}>" if self.arguments else ""
        return self.interface.name + arguments


@value
class Iterates(Type):
    """`Iterable<T>`: whatever `for...of` and `...` can take apart."""

    element: Type

    def parts(self) -> Iterable[Type]:
        return (self.element,)

    def map(self, change: Callable[[Type], Type]) -> Type:
        return Iterates(change(self.element))

    def __str__(self) -> str:
        return "iterable" if self.element == UNKNOWN else f"Iterable<{self.element}>"


NULLISH = frozenset({NULL, UNDEFINED, VOID})
SOMETHING = Object()
"""`{}`: any value but `null` and `undefined`."""


def members(type_: Type) -> frozenset[Type]:
    """The alternatives that a value of this type may have."""
    if type(type_) is Between:
        type_ = type_.high
    if type(type_) is UnionType:
        return type_.members
    return frozenset(() if type_ is NEVER else (type_,))


def low(type_: Type) -> Type:
    return type_.low if type(type_) is Between else type_


def high(type_: Type) -> Type:
    return type_.high if type(type_) is Between else type_


def between(least: Type, most: Type) -> Type:
    least, most = low(least), either(low(least), high(most))
    return most if least == most else Between(least, most)


def either(*types: Type) -> Type:
    """The union of `types`."""
    if len(distinct := set(types)) == 1:
        return types[0]
    if any(type(type_) is Between for type_ in distinct):
        return between(either(*map(low, types)), either(*map(high, types)))
    found = {member for type_ in distinct for member in members(type_)}
    for top in (ANY, UNKNOWN):
        if top in found:
            found = found & {top, UNASSIGNED}
    for literal in [member for member in found if type(member) is LiteralType]:
        if _BASES[literal.base] in found or (literal.fresh and regular(literal) in found):
            found.remove(literal)
    if len(booleans := {m for m in found if type(m) is LiteralType and m.base == "boolean"}) == 2:
        found = found - booleans | BOOLEAN.members
    if len(evolving := [member for member in found if type(member) is Evolving]) > 1:
        found.difference_update(evolving)
        found.add(Evolving(either(*(array.element for array in evolving))))
    if len(found) < 2:
        return found.pop() if found else NEVER
    return BOOLEAN if found == BOOLEAN.members else UnionType(frozenset(found))


def each(type_: Type, change: Callable[[Type], Type]) -> Type:
    """The union of what `change` makes of each alternative."""
    if type(type_) is Between:
        return between(each(type_.low, change), each(type_.high, change))
    return either(*map(change, members(type_)))


def only(type_: Type, keep: Callable[[Type], bool]) -> Type:
    return each(type_, lambda member: member if keep(member) else NEVER)


def defined(type_: Type) -> Type:
    """Without `null` and `undefined`."""
    if type_ is UNKNOWN:
        return SOMETHING
    return only(type_, lambda m: m not in NULLISH) if members(type_) & NULLISH else type_


def regular(type_: Type) -> Type:
    if type(type_) is LiteralType:
        return LiteralType(type_.base, type_.value) if type_.fresh else type_
    return type_.map(regular) if isinstance(type_, UnionType | Between) else type_


def widened(type_: Type) -> Type:
    """The type of a mutable place that starts with a value of this type."""
    if type(type_) is Primitive:
        return type_
    return each(type_, lambda m: _BASES[m.base] if type(m) is LiteralType and m.fresh else m)


def base(type_: Type) -> Type:
    """With `number`, `string` or `boolean` for each literal."""
    return each(type_, lambda m: _BASES[m.base] if type(m) is LiteralType else m)


def is_unit(type_: Type) -> bool:
    """Whether the type has exactly one value."""
    return type(type_) is LiteralType or type_ is NULL or type_ is UNDEFINED


def substituted(type_: Type, chosen: Mapping[TypeParameter, Type]) -> Type:
    """The type with the `chosen` types for its type parameters."""
    # Aliases can repeat one part thousands of times, so each part is changed once.
    changed: dict[Type, Type] = dict(chosen.items())

    def change(part: Type) -> Type:
        if part not in changed:
            changed[part] = part.map(change)
        return changed[part]

    return change(type_) if chosen else type_


def contains(type_: Type, test: Callable[[Type], bool]) -> bool:
    return test(type_) or any(contains(part, test) for part in type_.parts())


def described(type_: Type) -> str:
    """`a number`, `undefined`, `an Error`: for a sentence."""
    text = str(base(type_) if type(type_) is LiteralType and type_.fresh else type_)
    if isinstance(high(type_), Function):
        return f"a function {text}"
    if text in (
        "any",
        "unknown",
        "never",
        "void",
        "null",
        "undefined",
        "true",
        "false",
        "iterable",
    ):
        return text
    if type_ is UNINFERRED or not text[0].isalpha():
        return text
    return f"{'an' if text[0] in 'aeiouAEIO' else 'a'} {text}"
