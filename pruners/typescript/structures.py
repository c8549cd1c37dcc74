"""Comparing two object types by their members, and two signatures by their parameters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from itertools import product
from math import prod
from typing import Final

from chopchop.rules import Refused

from ..values import replace
from .shapes import (
    TypeShape,
    as_array,
    bases_of,
    constraint_of,
    declared_member,
    is_generic,
    is_object,
    is_primitive,
    member_of,
    parameter_at,
    parameters_from,
    rest_element,
    shape_of,
    spread_out,
)
from .substitution import instantiated
from .types import (
    ANY,
    HAS_FRESH_OBJECT,
    NUMBER,
    STRING,
    UNDEFINED,
    UNKNOWN,
    VOID,
    Array,
    Declaration,
    Index,
    IntersectionType,
    Member,
    Named,
    Object,
    OwnDeclaration,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import is_numeric, is_unit, may_be_missing, present, without_undefined
from .world import TypeWorld, is_standard, remembered

ASSIGNABLE: Final = "assignable"
COMPARABLE: Final = "comparable"
SUBTYPE: Final = "subtype"
STRICT_SUBTYPE: Final = "strict subtype"

HIDDEN_CONSTRUCTOR: Final = "#constructor"
"""No member can have this name. An abstract class has it if its constructor is not public."""
NEEDS_ITSELF: Final = "a member needs a type, since its value depends on it"
_MAX_TAGGINGS: Final = 25
_NOT_FOR_NEW: Final = ("abstract", "private", "protected")


@remembered
def is_tag(world: TypeWorld, union: Type, name: str) -> bool:
    """Whether a member tells the alternatives of a union apart, as `kind` does in a shape."""
    found = [
        member_of(world, member, name)
        for member in members(union)
        if is_object(member) or is_primitive(member)
    ]
    types = {member.type for member in found if member and member.kind != "index"}
    is_literal = any(all(map(is_unit, members(type_))) for type_ in types)
    return len(types) > 1 and is_literal and not any(map(is_generic, types))


def with_pending(type_: Object, names: set[str]) -> Object:
    """The same type, in which a comparison that reaches one of these members is refused."""
    fields = [(each, member._replace(is_pending=each in names)) for each, member in type_.fields]
    return replace(type_, fields=tuple(fields))


class StructuralComparison(ABC):
    """The half of a comparison that looks at members and signatures."""

    def __init__(self, world: TypeWorld, relation: str) -> None:
        self.world, self.relation = world, relation
        self._is_subtyping = relation in (SUBTYPE, STRICT_SUBTYPE)
        self.is_unreliable = False
        """Whether it has met a type that does not vary with a type parameter in one way alone."""

    @abstractmethod
    def holds(self, source: Type, target: Type, is_part: bool = False) -> bool:
        """`is_part` says that `target` is one of an intersection, which has had its own checks."""

    def unfreshened(self, type_: Type) -> Type:
        """A new object that has been checked for excess members, with those inside it."""
        if type(type_) is not Object or type_.origin != "fresh":
            return type_
        fields = [(name, member.map(self.unfreshened)) for name, member in type_.fields]
        return Object(tuple(fields), (), (), type_.indexes, "literal")

    def has_excess(self, source: Type, target: Type) -> bool:
        """Whether a new object has a member that `target` does not know."""
        world = self.world
        assert type(source) is Object
        if any(is_generic(m) and type(m) is not TypeParameter for m in members(target)):
            return False
        choices = [m for m in members(target) if is_object(m)]
        shapes = [shape_of(world, choice) for choice in choices]
        if not choices or any(shape.is_open for shape in shapes):
            return False
        if not self._is_subtyping and any(
            s.is_empty or is_standard(c, "Object") for c, s in zip(choices, shapes, strict=True)
        ):
            return False
        for name, member in source.fields if type(target) is UnionType else ():
            if is_tag(world, target, name):
                tags = [member_of(world, choice, name) for choice in choices]
                kept = [
                    c
                    for c, t in zip(choices, tags, strict=True)
                    if t and any(self.holds(m, t.type) for m in members(member.type))
                ]
                choices = kept or choices
        for name, member in source.fields:
            if member.kind == "spread":
                continue
            homes = [
                c for c in choices if name in (s := shape_of(world, c)).fields or s.index_for(name)
            ]
            if not homes:
                return True
            if type(target) is UnionType or (
                type(target) is IntersectionType and member.type.traits & HAS_FRESH_OBJECT
            ):
                types = [found.type for home in homes if (found := member_of(world, home, name))]
                lacking = [UNDEFINED] * (len(homes) < len(members(target)))
                if not self.holds(member.type, either(*types, *lacking)):
                    return True
        return False

    def shares_nothing(self, source: Type, target: Type) -> bool:
        """A type whose members are all optional must share one with what is assigned to it."""
        if (self.relation is COMPARABLE and not is_unit(source)) or isinstance(
            target, Array | Tuple
        ):
            return False
        if is_generic(source) or is_generic(target) or not is_object(target):
            return False
        wanted = shape_of(self.world, target)
        if not wanted.fields or wanted.calls or wanted.constructs or wanted.indexes:
            return False
        if not all(member.optional for member in wanted.fields.values()):
            return False
        found = shape_of(self.world, source)
        has_any = found.fields or found.calls or found.constructs
        return (
            bool(has_any)
            and not found.is_open
            and not any(name in found.fields for name in wanted.fields)
        )

    def by_tags(self, source: Type, target: UnionType) -> bool:
        """`{ kind: "a" | "b" }` fits `{ kind: "a" } | { kind: "b" }`."""
        world = self.world
        fields = dict(shape_of(world, source).fields) if isinstance(source, Object | Tuple) else {}
        tags = [
            n
            for n in fields
            if (type(source) is Object or n.isdigit()) and is_tag(world, target, n)
        ]
        values = [members(world.resolved(fields[name].type)) for name in tags]
        if not 1 < prod(map(len, values)) <= _MAX_TAGGINGS:
            return False

        def tagged(chosen: tuple[Type, ...]) -> Type:
            changed = dict(zip(tags, chosen, strict=True))
            if type(source) is Tuple:
                elements = [changed.get(str(i), t) for i, t in enumerate(source.elements)]
                return Tuple(tuple(elements), source.required, source.rest, source.readonly)
            listed = [(n, m._replace(type=changed.get(n, m.type))) for n, m in fields.items()]
            return Object(tuple(listed), origin="literal")

        return all(
            any(self.holds(tagged(chosen), m) for m in target.members)
            for chosen in product(*values)
        )

    def sequences(self, source: Type, target: Array | Tuple) -> bool:
        world = self.world
        array = as_array(world, source)
        if array is None or (array.readonly and not target.readonly):
            return False
        if isinstance(target, Array):
            return self.holds(array.element, target.element)
        if type(source) is not Tuple:
            source = Tuple((), 0, array)
        if (source.rest is None and len(source.elements) < target.required) or (
            source.rest and not target.rest
        ):
            return False
        if source.required < target.required and not (
            self.relation is COMPARABLE and source.rest is None
        ):
            return False
        if target.rest and is_generic(target.rest):
            size = len(target.elements)
            others = Tuple(source.elements[size:], max(source.required - size, 0), source.rest)
            whole = source.rest if source.rest and not others.elements else others
            return all(map(self.holds, source.elements, target.elements)) and self.holds(
                whole, target.rest
            )
        given, taken = rest_element(world, source.rest), rest_element(world, target.rest)
        for position in range(max(len(source.elements), len(target.elements)) + 1):
            one = source.elements[position] if position < len(source.elements) else given
            other = target.elements[position] if position < len(target.elements) else taken
            if one and not (other and self.holds(one, other)):
                return False
        return True

    def shapes(self, source: Type, target: Type) -> bool:
        world = self.world
        found, wanted = shape_of(world, source), shape_of(world, target)
        is_exact = wanted.origin == "fresh" and self.relation is COMPARABLE
        if is_exact or (self._is_subtyping and wanted.origin in ("fresh", "literal")):
            extra = [n for n in found.fields if n not in wanted.fields]
            if any(found.fields[name].type is not UNDEFINED for name in extra):
                return False
            if wanted.is_empty and not found.is_empty:
                return False
        if is_standard(target, "Function") and (found.calls or found.constructs):
            return True
        may_lack = (
            not self._is_subtyping or found.origin in ("fresh", "literal") or type(source) is Tuple
        )
        pairs = []
        for name, member in wanted.fields.items():
            given = declared_member(world, found, name)
            if given and name[:1] == "#" and given.owner != member.owner:
                # The class's own `#name` hides that of its base, which it still has.
                upper = constraint_of(world, source)
                bases = bases_of(world, upper) if type(upper) is Named else ()
                if not any(self.holds(base, target) for base in bases):
                    return False
            elif given:
                pairs.append((given, member))
            elif not (found.is_open or (member.optional and may_lack)):
                return False
        if (
            wanted.constructs
            and HIDDEN_CONSTRUCTOR in found.fields
            and HIDDEN_CONSTRUCTOR not in wanted.fields
            and wanted.origin == "abstract"
        ):
            return False
        if found.origin in _NOT_FOR_NEW and wanted.constructs and wanted.origin != found.origin:
            return False
        return (
            all(self._member(given, member) for given, member in pairs)
            and self._overloads(found.calls, wanted.calls)
            and self._overloads(found.constructs, wanted.constructs)
            and all(self._index(source, found, index, wanted) for index in wanted.indexes)
        )

    def _member(self, source: Member, target: Member) -> bool:
        if "private" in (source.access, target.access) and source.owner != target.owner:
            return False
        if target.access == "protected":
            if not _inherits(self.world, source.owner, target.owner):
                return False
        elif source.access == "protected":
            return False
        if self.relation is STRICT_SUBTYPE and source.readonly and not target.readonly:
            return False
        if source.optional and not target.optional and self.relation is not COMPARABLE:
            return False
        if target.is_pending or (source.is_pending and target.type not in (ANY, UNKNOWN)):
            raise Refused(NEEDS_ITSELF)
        return self.holds(source.type, target.type)

    def _index(self, source: Type, found: TypeShape, index: Index, wanted: TypeShape) -> bool:
        takes_all = index.type is ANY and wanted.index_by(STRING) and not is_primitive(source)
        if takes_all and self.relation is not STRICT_SUBTYPE:
            return True
        if own := found.index_by(index.key):
            return self.holds(own.type, index.type)
        is_literal = found.origin in ("fresh", "literal", "widened", "type", "mapped", "enum")
        if not is_literal or found.calls or found.constructs:
            return False
        if self.relation is STRICT_SUBTYPE and found.origin != "fresh":
            return False
        types = [
            without_undefined(self.world.resolved(m.type))
            if m.optional and index.key is STRING and m.type is not UNDEFINED
            else m.type
            for name, m in found.fields.items()
            if index.key is STRING or (index.key is NUMBER and is_numeric(name))
            if not (m.optional and m.type is UNDEFINED and found.origin != "type")
        ]
        types += [other.type for other in found.indexes if index.key is STRING]
        return all(self.holds(type_, index.type) for type_ in types)

    def _overloads(self, sources: tuple[Signature, ...], targets: tuple[Signature, ...]) -> bool:
        if len(sources) == len(targets) == 1 and self.relation is not COMPARABLE:
            return self.signatures(sources[0], targets[0])
        erased = [instantiated(s, [ANY] * len(s.variables)) for s in (*sources, *targets)]
        offered, wanted = erased[: len(sources)], erased[len(sources) :]
        return all(any(self.signatures(one, other) for one in offered) for other in wanted)

    def signatures(self, source: Signature, target: Signature, callback: str = "") -> bool:
        """`callback` is "strict" or "loose" where the two are the types of parameters."""
        world = self.world
        if source is target:
            return True
        if target.variables:
            target = instantiated(target, target.variables)
        source, target = spread_out(world, source), spread_out(world, target)
        size = len(target.parameters)
        if target.rest is None and least_arguments(world, source) > size:
            return False
        if (
            self.relation is STRICT_SUBTYPE
            and target.rest is None
            and (source.rest or len(source.parameters) > size)
        ):
            return False
        if source.variables:
            source = spread_out(world, world.in_context(source, target))
        is_strict = not (callback or target.is_method) and world.has_option("strictFunctionTypes")
        if (
            source.this
            and target.this
            and source.this is not VOID
            and not (self.holds(target.this, source.this) or self.holds(source.this, target.this))
        ):
            return False
        count = max(len(source.parameters), size) + 1
        if any(s.rest and type(s.rest) is not Array for s in (source, target)):
            self.is_unreliable = True
            count = min(len(s.parameters) for s in (source, target))
            taken, given = parameters_from(source, count), parameters_from(target, count)
            is_ignored = type(taken) is Tuple and not (taken.elements or taken.rest)
            if not (is_ignored or given is Array(ANY) or self.holds(given, taken)):
                return False
        for position in range(count):
            one, other = (
                parameter_at(world, source, position),
                parameter_at(world, target, position),
            )
            if one and other and not self._parameters(one, other, is_strict, callback):
                return False
        return self._results(source, target, callback)

    def _parameters(self, taken: Type, given: Type, is_strict: bool, callback: str) -> bool:
        if taken is given:
            return True
        taken, given = self.world.resolved(taken), self.world.resolved(given)
        one, other = _only_signature(present(taken)), _only_signature(present(given))
        if (
            one
            and other
            and not callback
            and may_be_missing(taken) == may_be_missing(given)
            and not (one.predicate or other.predicate)
        ):
            return self.signatures(other, one, "strict" if is_strict else "loose")
        return self.holds(given, taken) or (
            not callback and not is_strict and self.holds(taken, given)
        )

    def _results(self, source: Signature, target: Signature, callback: str) -> bool:
        returns = self.world.resolved(target.returns)
        if returns is VOID or returns is ANY:
            return True
        if wanted := target.predicate:
            found = source.predicate
            if found is None or (found.position, found.asserts) != (
                wanted.position,
                wanted.asserts,
            ):
                return wanted.asserts and found is None
            return found.type is wanted.type or bool(
                found.type and wanted.type and self.holds(found.type, wanted.type)
            )
        return self.holds(source.returns, returns) or (
            callback == "loose" and self.holds(returns, source.returns)
        )


def _inherits(
    world: TypeWorld,
    one: Declaration | OwnDeclaration | None,
    other: Declaration | OwnDeclaration | None,
) -> bool:
    """Whether a class is another, or extends it. The static side of a class has no ancestry."""
    if one is None or one == other or one.name.startswith("typeof "):
        return one is not None
    bases = [world.resolved(base) for base in world.definition(one).bases]
    return any(
        type(base) is not Named or _inherits(world, base.declaration, other) for base in bases
    )


def _only_signature(type_: Type) -> Signature | None:
    is_function = type(type_) is Object and len(type_.calls) == 1 and not type_.fields
    return type_.calls[0] if is_function and type(type_) is Object else None


def least_arguments(world: TypeWorld, signature: Signature) -> int:
    """Parameters at the end that take `void` may be left out."""
    count = signature.required
    while count and VOID in members(world.resolved(signature.parameters[count - 1])):
        count -= 1
    return count
