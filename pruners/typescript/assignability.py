"""Which types may stand for which, and which may be compared."""

from __future__ import annotations

from .rules import IllTyped
from .types import (
    ANY,
    CALL,
    NEVER,
    NULLISH,
    NUMBER,
    SOMETHING,
    STRING,
    UNDEFINED,
    UNINFERRED,
    UNKNOWN,
    VOID,
    Array,
    Between,
    Function,
    Iterates,
    LiteralType,
    Member,
    Named,
    Object,
    Primitive,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    defined,
    either,
    high,
    low,
    members,
)

_MAX_ASSUMED = 12
"""How deep two interfaces are unfolded before they are taken to differ."""
_MAX_COMPARED = 10_000
"""Members of interfaces in one comparison. Generic ones can unfold into exponentially many."""
MAX_PAIRED = 128
"""The most alternatives of a union that are compared pair by pair with those of another. Beyond
it, a rule gives the answer that refuses more."""
_UNDECIDED = Between(NEVER, UNKNOWN)
"""It may be any one type."""


def assignable(source: Type, target: Type) -> bool:
    if source is target:
        return source is not UNINFERRED
    if type(target) is Primitive and type(source) is LiteralType:
        return source.base == target.name or target is ANY or target is UNKNOWN
    if type(target) is Primitive and (source is NUMBER or source is STRING):
        return target is ANY or target is UNKNOWN
    return _Assignability(any_fits=True).holds(source, target)


def subtype(source: Type, target: Type) -> bool:
    """Assignable, and not thanks to an `any` in `source`."""
    return source is target or _Assignability(any_fits=False).holds(source, target)


def comparable(left: Type, right: Type) -> bool:
    """Whether `tsc` is sure to find that the two overlap."""

    if _UNDECIDED in (left, right):
        return not {ANY, UNKNOWN}.isdisjoint((left, right))

    def cases(type_: Type) -> frozenset[Type]:
        return members(type_) if low(type_) is NEVER else frozenset((low(type_),))

    def meet(ones: frozenset[Type], others: frozenset[Type]) -> bool:
        if (ones & others) - {UNINFERRED}:
            return True
        is_small = min(len(ones), len(others)) <= MAX_PAIRED
        return is_small and any(overlap(one, other) for one in ones for other in others)

    return all(meet(members(one), members(other)) for one in cases(left) for other in cases(right))


def overlap(left: Type, right: Type) -> bool:
    return assignable(left, right) or assignable(right, left)


def best(*types: Type) -> Type:
    """Their union, less the arrays that another of them covers: `[[1], []]` is a `number[][]`."""
    whole = either(*types)
    arrays = [member for member in members(whole) if isinstance(member, Array | Tuple)]
    if not 2 <= len(arrays) <= MAX_PAIRED or type(whole) is Between:
        return whole
    covered = {a for a in arrays for b in arrays if subtype(a, b) and not subtype(b, a)}
    return either(*members(whole) - covered)


def element_of(type_: Type) -> Type | None:
    """What iterating over a value yields, or `None` if it cannot be iterated over."""
    match type_:
        case Array(element) | Iterates(element):
            return element
        case Tuple(elements):
            return either(*elements)
        case LiteralType("string") | Primitive("string"):
            return STRING
        case Primitive("any"):
            return ANY
        case Named(interface, arguments):
            return next(filter(None, map(element_of, interface.bases(arguments))), None)
        case UnionType(alternatives):
            found = list(filter(None, map(element_of, alternatives)))
            return either(*found) if len(found) == len(alternatives) else None
        case Between(least, most):
            one, other = element_of(least), element_of(most)
            return one and other and (one if one == other else Between(low(one), high(other)))
    return None


def as_array(type_: Type) -> Array | None:
    """The array whose members a value of this type has."""
    match type_:
        case Array():
            return type_
        case Tuple(elements):
            return Array(either(*elements))
        case Named(interface, arguments):
            return next(filter(None, map(as_array, interface.bases(arguments))), None)
    return None


def shape_of(type_: Type) -> Object | None:
    match type_:
        case Object():
            return type_
        case Named(interface, arguments):
            return interface.shape(arguments)
    return None


def overloads_of(type_: Type, kind: str = CALL) -> tuple[Signature, ...]:
    if shape := shape_of(type_):
        type_ = dict(shape.fields).get(kind, Member(NEVER)).type
    elif kind != CALL:
        return ()
    return type_.overloads if isinstance(type_, Function) else ()


class _Assignability:
    """Where it is unsure it says no, so it may refuse what `tsc` accepts, never the reverse."""

    __slots__ = ("_any_fits", "_assumed", "_compared", "_depth")

    def __init__(self, any_fits: bool) -> None:
        self._any_fits = any_fits
        self._assumed: dict[tuple[Type, Type], None] = {}
        """In order, the pairs that are being compared, and those that hold if these do."""
        self._depth = self._compared = 0

    def holds(self, source: Type, target: Type) -> bool:
        if source is UNINFERRED:
            return False
        if source == target:
            return True
        source, target = high(source), low(target)
        if target is ANY or target is UNKNOWN or source is NEVER or type(target) is TypeParameter:
            return True
        if source is ANY or type(source) is TypeParameter:
            return self._any_fits and target is not NEVER
        if type(source) is UnionType:
            return all(self.holds(member, target) for member in source.members)
        match target:
            case UnionType(alternatives):
                return source in alternatives or any(self.holds(source, t) for t in alternatives)
            case Primitive(name):
                if type(source) is LiteralType:
                    return source.base == name
                return source is target or (source is UNDEFINED and target is VOID)
            case LiteralType(base, value):
                return type(source) is LiteralType and (source.base, source.value) == (base, value)
            case Array(element):
                array = as_array(source)
                return array is not None and self.holds(array.element, element)
            case Tuple(elements):
                return (
                    type(source) is Tuple
                    and len(source.elements) == len(elements)
                    and all(map(self.holds, source.elements, elements))
                )
            case Iterates(element):
                found = element_of(source)
                return found is not None and self.holds(found, element)
            case Function(overloads):
                offered = overloads_of(source)
                return len(offered) == 1 and all(self._signature(offered[0], t) for t in overloads)
            case Named():
                return self._named(source, target)
            case Object():
                return self._object(source, target)
        return False

    def _signature(self, source: Signature, target: Signature) -> bool:
        if source.variables or target.variables:
            return source == target
        if target.rest is None and source.required > len(target.parameters):
            return False
        for position in range(max(len(source.parameters), len(target.parameters)) + 1):
            taken, given = source.at(position), target.at(position)
            if taken and given and not self.holds(given, taken):
                return False
        if target.guards and not (source.guards and self.holds(source.guards, target.guards)):
            return False
        if target.returns is VOID:
            return source.returns is not UNINFERRED
        return self.holds(source.returns, target.returns)

    def _named(self, source: Type, target: Named) -> bool:
        if target.interface.standard:
            # The library here is a part of the real one, so its interfaces go by name alone.
            if type(source) is not Named:
                return False
            if source.interface is target.interface:
                return all(map(self.holds, source.arguments, target.arguments))
            bases = source.interface.bases(source.arguments)
            return any(self.holds(base, target) for base in bases)
        if (source, target) in self._assumed:
            return True
        if self._depth == _MAX_ASSUMED:
            return False
        shape, earlier = target.interface.shape(target.arguments), len(self._assumed)
        self._compared += len(shape.fields) + target.size
        if self._compared > _MAX_COMPARED:
            raise IllTyped(f"comparing these interfaces takes more than {_MAX_COMPARED} steps")
        self._assumed[source, target] = None
        self._depth += 1
        bases = target.interface.bases(target.arguments)
        holds = all(self.holds(source, base) for base in bases) and self._object(source, shape)
        self._depth -= 1
        while not holds and len(self._assumed) > earlier:
            self._assumed.popitem()
        return holds

    def _object(self, source: Type, target: Object) -> bool:
        if target == SOMETHING:
            return source is not UNKNOWN and not members(source) & NULLISH
        if (shape := shape_of(source)) is None:
            return False
        fields = dict(shape.fields)
        for name, wanted in target.fields:
            if (found := fields.get(name)) is None:
                if not wanted.optional or name in OBJECT_MEMBERS or shape.key:
                    return False
            elif found.optional > wanted.optional or not self.holds(found.type, wanted.type):
                return False
        if target.entry is None:
            # A type whose members are all optional must share one with what is assigned to it.
            is_empty = not fields and type(source) is Object
            return is_empty or any(name in fields for name, _ in target.fields)
        if type(source) is Named and shape.key not in (STRING, target.key):
            return False
        entries = [defined(m.type) if m.optional else m.type for m in fields.values()]
        if shape.entry is not None:
            entries.append(shape.entry)
        elif target.key is NUMBER:
            entries = [m.type for name, m in fields.items() if not name.isalpha()]
        return all(self.holds(entry, target.entry) for entry in entries)


OBJECT_MEMBERS = frozenset(
    [
        "constructor",
        "toString",
        "toLocaleString",
        "valueOf",
        "hasOwnProperty",
        "isPrototypeOf",
        "propertyIsEnumerable",
    ]
)
"""What every object inherits."""
