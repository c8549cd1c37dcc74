"""Types, in a normal form. Equal types are one object, so they are compared with `is`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from operator import attrgetter
from threading import Lock
from typing import Any, Final, NamedTuple, TypeVar, dataclass_transform
from weakref import WeakValueDictionary

from chopchop.rules import Refused

Change = Callable[["Type"], "Type"]
Kind = TypeVar("Kind")

_MAX_DEPTH, _MAX_SIZE = 40, 100_000
"""Functions of types recurse, and each line of a program can double the size of a type."""

HAS_PARAMETER: Final = 1
HAS_VARIABLE: Final = 2
HAS_UNSETTLED: Final = 4
HAS_FRESH_OBJECT: Final = 8
HAS_UNMODELED: Final = 32
HAS_OWN: Final = 16
"""Bits for what a type contains. The last is for a type that the program itself declares."""


class _Interning(type):
    """Makes a class give the same object for the same fields."""

    _held: Final[WeakValueDictionary[Any, Any]] = WeakValueDictionary()
    _lock: Final = Lock()
    _serials: Final = count()

    def __call__(cls, *fields: Any, **named: Any) -> Any:
        if not named and (found := cls._held.get((cls, *fields))) is not None:
            return found
        made = super().__call__(*fields, **named)
        with cls._lock:
            made.serial = next(cls._serials)
            made = cls._held.setdefault((cls, *map(made.__getattribute__, made.__slots__)), made)
            return made if named else cls._held.setdefault((cls, *fields), made)


@dataclass_transform(frozen_default=True)
def _interned(kind: type[Kind]) -> type[Kind]:
    return dataclass(slots=True, eq=False, repr=False)(kind)


class Type(metaclass=_Interning):
    """A type of TypeScript. `number[] | null` is `either(Array(NUMBER), NULL)`."""

    __slots__ = ("__weakref__", "depth", "is_deferred", "serial", "size", "traits")
    depth: int
    size: int
    serial: int
    """The order in which types were made, which is the order of a union's members."""
    traits: int
    is_deferred: bool
    """Whether `evaluation.resolved` may have to look up or compute what it stands for."""

    def __post_init__(self) -> None:
        depth, size, traits = 0, 1, 0
        for part in self.parts():
            depth, size, traits = max(depth, part.depth + 1), size + part.size, traits | part.traits
        if depth > _MAX_DEPTH or size > _MAX_SIZE:
            raise Refused(f"a type may be {_MAX_DEPTH} levels deep, and have {_MAX_SIZE} parts")
        self.depth, self.size, self.traits, self.is_deferred = depth, size, traits, False
        self._classify()

    def _classify(self) -> None:
        """Adds the traits that the type has by itself."""

    def parts(self) -> Iterable[Type]:
        return ()

    def map(self, change: Change) -> Type:
        """The same type, with each of its parts changed."""
        return self


@_interned
class Primitive(Type):
    name: str


ANY, UNKNOWN, NEVER = Primitive("any"), Primitive("unknown"), Primitive("never")
NUMBER, STRING, BIGINT = Primitive("number"), Primitive("string"), Primitive("bigint")
VOID, UNDEFINED, NULL = Primitive("void"), Primitive("undefined"), Primitive("null")
SYMBOL, NON_PRIMITIVE = Primitive("symbol"), Primitive("object")
UNMODELED = Primitive("a type that is not supported")
"""What the rules cannot model. It is let through if a compiler judges the text, else refused."""
UNMODELED.traits = HAS_UNMODELED
UNSETTLED = Primitive("a type that later text decides")
"""It is let through, and the text that relied on it is checked again once the type is known."""
UNSETTLED.traits = HAS_UNSETTLED
CIRCULAR = Primitive("a type that is being worked out")
"""Stands for the type of a member, to find out whether that type needs itself."""
CIRCULAR.is_deferred = True
OWNER = Primitive("this object")
"""The result of a method that returns the object literal that it is in. See `receivers.py`."""
UNASSIGNED = Primitive("unassigned")
"""Among the types of a variable while some path has not given it a value."""
WILD: Final = frozenset({ANY, UNMODELED, UNSETTLED})
NULLISH: Final = frozenset({NULL, UNDEFINED, VOID})


class Enumeration(NamedTuple):
    """An `enum`: its name, and the names and values of its members."""

    name: str
    members: tuple[tuple[str, float | str], ...]


@_interned
class LiteralType(Type):
    """`1`, `"a"`, `true` or `1n`. A fresh one comes from an expression, and widens in a `let`."""

    base: str
    """The name of its primitive type."""
    value: float | str | bool
    fresh: bool = False
    enum: Enumeration | None = None


@_interned
class UnionType(Type):
    """Made by `either`, which keeps it in normal form."""

    members: tuple[Type, ...]

    def _classify(self) -> None:
        self.is_deferred = any(member.is_deferred for member in self.members)

    def parts(self) -> Iterable[Type]:
        return self.members

    def map(self, change: Change) -> Type:
        return either(*map(change, self.members))


TRUE, FALSE = LiteralType("boolean", True), LiteralType("boolean", False)
BOOLEAN = UnionType((TRUE, FALSE))
BASES: Final = {"number": NUMBER, "string": STRING, "boolean": BOOLEAN, "bigint": BIGINT}


@_interned
class Array(Type):
    element: Type
    readonly: bool = False

    def parts(self) -> Iterable[Type]:
        return (self.element,)

    def map(self, change: Change) -> Type:
        return Array(change(self.element), self.readonly)


@_interned
class Evolving(Type):
    """A variable that began as `[]`, and what has been written to it."""

    element: Type


@_interned
class Tuple(Type):
    """`[A, B?, ...C[]]` is `Tuple((A, B | undefined), 1, Array(C))`."""

    elements: tuple[Type, ...]
    required: int
    rest: Type | None = None
    """An array, or a type parameter that stands for one."""
    readonly: bool = False

    def parts(self) -> Iterable[Type]:
        return (*self.elements, self.rest) if self.rest else self.elements

    def map(self, change: Change) -> Type:
        parts = tuple(map(change, self.elements)), self.required, self.rest and change(self.rest)
        elements, required, rest = _spliced(*parts)
        if type(rest) is Array and not elements:
            return Array(rest.element, self.readonly)
        return Tuple(elements, required, rest, self.readonly)


def _spliced(
    elements: tuple[Type, ...], required: int, rest: Type | None
) -> tuple[tuple[Type, ...], int, Type | None]:
    if type(rest) is not Tuple:
        return elements, required, rest
    required = len(elements) + rest.required if rest.required else required
    return elements + rest.elements, required, rest.rest


@_interned
class TypeParameter(Type):
    """A rigid type parameter: nothing is known of it but its bound.

    `name` and `owner` identify it. Inside its own bound it stands without one.
    """

    name: str
    owner: object = None
    """Any hashable value that tells it from other parameters of that name."""
    bound: Type | None = None
    default: Type | None = None
    is_const: bool = False

    def _classify(self) -> None:
        self.traits |= HAS_PARAMETER

    @property
    def identity(self) -> tuple[str, object]:
        return self.name, self.owner

    def parts(self) -> Iterable[Type]:
        return filter(None, (self.bound, self.default))

    def map(self, change: Change) -> TypeParameter:
        bound, default = self.bound and change(self.bound), self.default and change(self.default)
        return TypeParameter(self.name, self.owner, bound, default, self.is_const)


THIS = TypeParameter("this")
"""The type `this`, which reading a member replaces by the type of its owner."""


@_interned
class InferenceVariable(Type):
    """Stands for a type argument while a call is checked. Anything fits it."""

    parameter: TypeParameter
    guess: Type | None = None
    """What the earlier arguments suggest, which a callback's parameters go by."""
    expected: Type | None = None
    """What the place of the call's result suggests, which literals go by."""

    def _classify(self) -> None:
        self.traits |= HAS_VARIABLE


class TypePredicate(NamedTuple):
    """`x is T`, `asserts x is T`, or without a type `asserts x`."""

    position: int
    """Of the parameter, or -1 for `this`."""
    type: Type | None
    asserts: bool = False


@_interned
class Signature(Type):
    parameters: tuple[Type, ...]
    """The type of an optional one includes `undefined`."""
    required: int
    rest: Type | None
    """The type of the rest parameter as it is written: `number[]`, not `number`."""
    returns: Type
    variables: tuple[TypeParameter, ...] = ()
    predicate: TypePredicate | None = None
    is_method: bool = False
    """The parameters of a method or a constructor are compared in both directions."""
    this: Type | None = None

    def parts(self) -> Iterable[Type]:
        guarded = self.predicate and self.predicate.type
        others = (self.rest, self.returns, guarded, self.this)
        return (*self.parameters, *self.variables, *filter(None, others))

    def map(self, change: Change) -> Signature:
        parts = tuple(map(change, self.parameters)), self.required, self.rest and change(self.rest)
        predicate = self.predicate
        if predicate and predicate.type:
            predicate = predicate._replace(type=change(predicate.type))
        return Signature(
            *_spliced(*parts),
            change(self.returns),
            tuple([variable.map(change) for variable in self.variables]),
            predicate,
            self.is_method,
            self.this and change(self.this),
        )


class Member(NamedTuple):
    type: Type
    """That of an optional member includes `undefined`."""
    optional: bool = False
    readonly: bool = False
    access: str = "public"
    """Or "protected" or "private"."""
    owner: Declaration | OwnDeclaration | None = None
    """The class that declares it. Only a class's members have one."""
    kind: str = "property"
    """Or "method", "accessor", "index" if an index signature gives it, or "spread"."""
    is_abstract: bool = False
    writes: Type | None = None
    """What its setter takes, if that is not `type`."""
    key: Type | None = None
    """The literal type that names it in `keyof`, where its name alone does not tell."""
    write_access: str = "public"
    """That of its setter, which may be less visible than its getter."""
    is_inferred: bool = False
    """Whether it is a field or a variable whose type is not written out."""
    is_pending: bool = False
    """Whether its type is being inferred, so that no comparison may depend on it."""

    def map(self, change: Change) -> Member:
        return self._replace(type=change(self.type), writes=self.writes and change(self.writes))


class Index(NamedTuple):
    """An index signature. Its key is `STRING`, `NUMBER` or `SYMBOL`."""

    key: Type
    type: Type
    readonly: bool = False


@_interned
class Object(Type):
    """Members and signatures. A function is an object with `calls` and nothing else."""

    fields: tuple[tuple[str, Member], ...] = ()
    """A well-known symbol is named as in "[Symbol.iterator]"."""
    calls: tuple[Signature, ...] = ()
    constructs: tuple[Signature, ...] = ()
    indexes: tuple[Index, ...] = ()
    origin: str = "type"
    """Or "literal" for an object that an expression made, or "fresh" while it is that expression,
    or "widened" once a variable holds it.
    A class itself is "class", "abstract", or by its constructor "private" or "protected"."""
    alias: Type | None = None
    """The instance of a generic alias that it is. `tsc` compares two by their type arguments."""

    def _classify(self) -> None:
        self.traits |= HAS_FRESH_OBJECT if self.origin == "fresh" else 0

    def parts(self) -> Iterable[Type]:
        members = [member.type for _, member in self.fields]
        members += [self.alias] if self.alias else []
        return (*members, *self.calls, *self.constructs, *[index.type for index in self.indexes])

    def map(self, change: Change) -> Object:
        signature: Callable[[Any], Any] = change
        return Object(
            tuple([(name, member.map(change)) for name, member in self.fields]),
            tuple(map(signature, self.calls)),
            tuple(map(signature, self.constructs)),
            tuple([index._replace(type=change(index.type)) for index in self.indexes]),
            self.origin,
            self.alias and change(self.alias),
        )


SOMETHING = Object()
"""`{}`: any value but `null` and `undefined`."""


class TypeDefinition(NamedTuple):
    """What a name of a type stands for, in terms of its parameters."""

    parameters: tuple[TypeParameter, ...]
    body: Type
    """An `Object` with the own members of an interface or class. Any type, for an alias."""
    bases: tuple[Type, ...] = ()
    is_open: bool = False
    """Whether it is a class that is still being written, and so may gain members."""


@dataclass(eq=False)
class Declaration:
    """An interface, class or alias of a library. `load` runs when it is first looked into."""

    name: str
    is_alias: bool
    load: Callable[[], TypeDefinition] = field(repr=False)
    is_standard: bool = False
    loaded: TypeDefinition | None = field(default=None, repr=False)


class OwnDeclaration(NamedTuple):
    """One of the program. Its definition grows with the text, and so is kept in the `TypeWorld`."""

    name: str
    is_alias: bool
    depth: int
    is_standard: bool = False


@_interned
class Named(Type):
    """A declared type with all of its type arguments, such as `Map<string, number>`."""

    declaration: Declaration | OwnDeclaration
    arguments: tuple[Type, ...] = ()

    def _classify(self) -> None:
        self.is_deferred = self.declaration.is_alias
        self.traits |= HAS_OWN if type(self.declaration) is OwnDeclaration else 0

    def parts(self) -> Iterable[Type]:
        return self.arguments

    def map(self, change: Change) -> Type:
        return Named(self.declaration, tuple(map(change, self.arguments)))


class Computed(Type):
    """A type that is computed from others, once those are no longer type parameters."""

    __slots__ = ()

    def _classify(self) -> None:
        self.is_deferred = True


@_interned
class IntersectionType(Computed):
    members: tuple[Type, ...]

    def parts(self) -> Iterable[Type]:
        return self.members

    def map(self, change: Change) -> Type:
        return IntersectionType(tuple(map(change, self.members)))


@_interned
class Operator(Computed):
    """By its name: "keyof" of one type, "index" for `T[K]`, or "template" for a template literal
    type with its texts as literals. Or an intrinsic alias, such as "Uppercase" or "NoInfer"."""

    name: str
    operands: tuple[Type, ...]

    def parts(self) -> Iterable[Type]:
        return self.operands

    def map(self, change: Change) -> Type:
        return Operator(self.name, tuple(map(change, self.operands)))


@_interned
class Mapped(Computed):
    """`{ readonly [key in keys as renamed]?: value }`. A modifier is 1 for `+` and -1 for `-`."""

    key: TypeParameter
    keys: Type
    value: Type
    optional: int = 0
    readonly: int = 0
    renamed: Type | None = None
    source: Type | None = None
    """`T`, where `keys` is `keyof T` or a parameter with that bound. Its modifiers are kept."""

    def parts(self) -> Iterable[Type]:
        return filter(None, (self.keys, self.value, self.renamed, self.source))

    def map(self, change: Change) -> Type:
        renamed, source = self.renamed and change(self.renamed), self.source and change(self.source)
        keys, value = change(self.keys), change(self.value)
        return Mapped(self.key, keys, value, self.optional, self.readonly, renamed, source)


@_interned
class Conditional(Computed):
    """`checked extends pattern ? then : otherwise`, with the parameters that `infer` declares.

    Where `checked` is written as a bare type parameter, substitution distributes over a union.
    """

    checked: Type
    pattern: Type
    then: Type
    otherwise: Type
    inferred: tuple[TypeParameter, ...] = ()

    def parts(self) -> Iterable[Type]:
        return self.checked, self.pattern, self.then, self.otherwise

    def map(self, change: Change) -> Type:
        checked, pattern, then, otherwise = map(change, self.parts())
        return Conditional(checked, pattern, then, otherwise, self.inferred)


def members(type_: Type) -> tuple[Type, ...]:
    """The alternatives that a value of this type may have."""
    if type(type_) is UnionType:
        return type_.members
    return () if type_ is NEVER else (type_,)


def either(*types: Type) -> Type:
    """The union of `types`."""
    if len(distinct := set(types)) == 1:
        return types[0]
    found = {member for type_ in distinct for member in members(type_)}
    for top in (UNSETTLED, UNMODELED, ANY, UNKNOWN):
        if top in found:
            found &= {top, UNASSIGNED}
    literals = [member for member in found if type(member) is LiteralType]
    for literal in literals:
        regular = literal.fresh and LiteralType(literal.base, literal.value, False, literal.enum)
        if BASES[literal.base] in found or regular in found:
            found.remove(literal)
    if len(booleans := found.intersection(m for m in literals if m.base == "boolean")) == 2:
        found = found - booleans | {TRUE, FALSE}
    if len(evolving := [member for member in found if type(member) is Evolving]) > 1:
        found.difference_update(evolving)
        found.add(Evolving(either(*[array.element for array in evolving])))
    if len(found) < 2:
        return found.pop() if found else NEVER
    return UnionType(tuple(sorted(found, key=attrgetter("serial"))))
