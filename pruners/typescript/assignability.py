"""Which types may stand for which, which are subtypes of which, and which may be compared."""

from __future__ import annotations

from typing import Final, NamedTuple

from chopchop.rules import Refused, require

from .protocols import element_of
from .shapes import (
    PROPERTY_KEY,
    as_array,
    bases_of,
    constraint_of,
    is_generic,
    is_object,
    is_primitive,
    keyed_bound,
    member_of,
    shape_of,
)
from .structures import (
    ASSIGNABLE,
    COMPARABLE,
    NEEDS_ITSELF,
    STRICT_SUBTYPE,
    SUBTYPE,
    StructuralComparison,
)
from .substitution import bound_of, keys_of, substituted
from .templates import fits_template
from .types import (
    ANY,
    BASES,
    HAS_PARAMETER,
    HAS_VARIABLE,
    NEVER,
    NON_PRIMITIVE,
    NULL,
    NUMBER,
    SOMETHING,
    STRING,
    THIS,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    Computed,
    Conditional,
    Declaration,
    InferenceVariable,
    IntersectionType,
    LiteralType,
    Mapped,
    Named,
    Object,
    Operator,
    OwnDeclaration,
    Primitive,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import is_fresh, key_name, regular
from .world import TypeWorld, is_standard, remembered

_MAX_DEPTH: Final = 24
_MAX_UNFOLDED: Final = 3
"""How often one generic declaration is unfolded inside itself before the rest is taken to hold."""
_MAX_STEPS: Final = 20_000
_MAX_STEPS_BEFORE_JUDGE: Final = 300
_MAX_REDUCED: Final = 128
_LOW = TypeParameter("low", "marker", _HIGH := TypeParameter("high", "marker"))
_OTHER = TypeParameter("other", "marker")


def assignable(world: TypeWorld, source: Type, target: Type) -> bool:
    if source is target and source is not UNMODELED:
        return True
    if type(source) is LiteralType and BASES[source.base] is target:
        return True
    return related(world, source, target, ASSIGNABLE)


def subtype(world: TypeWorld, source: Type, target: Type) -> bool:
    return source is target or related(world, source, target, SUBTYPE)


def strict_subtype(world: TypeWorld, source: Type, target: Type) -> bool:
    return source is target or related(world, source, target, STRICT_SUBTYPE)


def comparable(world: TypeWorld, one: Type, other: Type) -> bool:
    """Whether the two overlap, in either direction."""
    return related(world, one, other, COMPARABLE) or related(world, other, one, COMPARABLE)


@remembered
def related(world: TypeWorld, source: Type, target: Type, relation: str) -> bool:
    try:
        return _TypeComparison(world, relation).holds(source, target)
    except RecursionError:  # The bound of a generic method can lead back to the same question.
        raise Refused("a type is defined by itself, or is nested too deeply") from None


def best(world: TypeWorld, *types: Type) -> Type:
    """Their union, less its members that are subtypes of others: `[[1], []]` is a `number[][]`."""
    whole = either(*types)
    return _reduced(world, whole) if type(whole) is UnionType else whole


@remembered
def _reduced(world: TypeWorld, whole: Type) -> Type:
    kept = list(members(whole))
    structured = [member for member in kept if not isinstance(member, Primitive | LiteralType)]
    for member in reversed(structured if len(structured) <= _MAX_REDUCED else []):
        others = [other for other in kept if other is not member]
        if any(
            strict_subtype(world, member, o) and not _are_unrelated_classes(world, member, o)
            for o in others
        ):
            kept = others
    if SOMETHING in kept:
        kept = [
            member
            for member in kept
            if member in (NULL, UNDEFINED, VOID) or not is_primitive(member)
        ]
    return either(*[member for member in kept if member is not UNDEFINED or VOID not in kept])


def _are_unrelated_classes(world: TypeWorld, one: Type, other: Type) -> bool:
    def is_class(type_: Type) -> bool:
        return type(type_) is Named and any(m.owner for m in shape_of(world, type_).fields.values())

    return is_class(one) and is_class(other) and not derives(world, one, other)


def derives(world: TypeWorld, source: Type, target: Type) -> bool:
    """Whether `source` is the class or interface `target`, or extends it, with any arguments."""
    source = constraint_of(world, source)
    if type(source) is UnionType:
        return all(derives(world, member, target) for member in source.members)
    if type(source) is IntersectionType:
        return any(derives(world, member, target) for member in source.members)
    if type(target) is Array:
        return as_array(world, source) is not None
    if is_standard(target, "Object", "Function"):
        shape = shape_of(world, source)
        return (
            is_object(source)
            and source is not SOMETHING
            and (is_standard(target, "Object") or bool(shape.calls or shape.constructs))
        )
    if type(source) is not Named or type(target) is not Named:
        return False
    bases = bases_of(world, source)
    return source.declaration == target.declaration or any(derives(world, b, target) for b in bases)


class Variance(NamedTuple):
    """Whether the argument of a type parameter may be a subtype, a supertype, or any type."""

    rises: bool
    falls: bool
    is_independent: bool
    is_unreliable: bool


def variances(world: TypeWorld, type_: Named) -> tuple[Variance, ...]:
    declaration = type_.declaration
    return _variances(world, Named(declaration, world.definition(declaration).parameters))


@remembered
def _variances(world: TypeWorld, generic: Named) -> tuple[Variance, ...]:
    found = []
    for position in range(len(generic.arguments)):
        before, after = generic.arguments[:position], generic.arguments[position + 1 :]
        low, high = (Named(generic.declaration, (*before, m, *after)) for m in (_LOW, _HIGH))
        up, down = (_TypeComparison(world, ASSIGNABLE, True) for _ in range(2))
        rises, falls = up.holds(low, high), down.holds(high, low)
        other = Named(generic.declaration, (*before, _OTHER, *after))
        is_free = rises and falls and _TypeComparison(world, ASSIGNABLE, True).holds(other, high)
        found.append(Variance(rises, falls, is_free, up.is_unreliable or down.is_unreliable))
    return tuple(found)


def shared_alias(source: Type, target: Type) -> tuple[Named, Named] | None:
    """The two instances of one generic alias that these stand for, if they do."""
    if type(source) is Object and type(target) is Object:
        one, other = source.alias, target.alias
        if type(one) is Named and type(other) is Named and one.declaration == other.declaration:
            return one, other
    return None


def _computes(type_: Type) -> bool:
    if not type_.traits & HAS_PARAMETER:
        return False
    return (type_.is_deferred and type(type_) is not UnionType) or any(
        map(_computes, type_.parts())
    )


def _has_loose_parts(world: TypeWorld, type_: Type) -> bool:
    """Whether it is a plain object type with an index signature or an optional member."""
    if type(type_) is not Object:
        return False
    return bool(type_.indexes) or any(member.optional for _, member in type_.fields)


class _TypeComparison(StructuralComparison):
    """One question, with the pairs that are assumed to hold while their parts are compared."""

    def __init__(self, world: TypeWorld, relation: str, is_measuring: bool = False) -> None:
        super().__init__(world, relation)
        self._is_measuring = is_measuring
        """Whether it measures a variance, and so must not ask for one."""
        self._assumed: dict[tuple[Type, Type], None] = {}
        self._unfolding: list[tuple[Declaration | OwnDeclaration | None, int]] = []
        self._steps = 0

    def holds(self, source: Type, target: Type, is_part: bool = False) -> bool:
        world = self.world
        if source is target and source is not UNMODELED:
            return True
        if source.is_deferred or target.is_deferred:
            source, target = world.resolved(source), world.resolved(target)
        if (verdict := self._plainly(source, target)) is not None:
            return verdict
        if self.relation is COMPARABLE and target is not NEVER and self._plainly(target, source):
            return True
        if is_fresh(source) and not is_part and self.has_excess(source, target):
            return False
        if type(source) is UnionType:
            test = any if self.relation is COMPARABLE else all
            return test(self.holds(member, target, is_part) for member in source.members)
        if type(target) is UnionType:
            return self._union(source, target)
        if type(target) is IntersectionType:
            if self.shares_nothing(source, target) and not is_part:
                return False
            return all(self.holds(source, member, True) for member in target.members)
        if type(source) is IntersectionType and not is_fresh(target):
            is_plain = not (is_generic(target) or isinstance(target, Array | Tuple))
            if self.relation is COMPARABLE and is_generic(source) and is_plain:
                upper = constraint_of(world, source)
                if upper is NON_PRIMITIVE and is_object(target):
                    upper = SOMETHING
                return self.holds(upper, target) or (
                    is_primitive(target) and self.holds(target, upper)
                )
            if not is_part and self.shares_nothing(source, target):
                return False
            if is_generic(source) and is_plain and is_object(target):
                offered, wanted = shape_of(world, source).fields, shape_of(world, target).fields
                for name in [name for name in wanted if name in offered and wanted[name].optional]:
                    if not self.holds(offered[name].type, wanted[name].type):
                        return False
            parts = [m for m in source.members if m is not NON_PRIMITIVE or m is target]
            if _has_loose_parts(world, target) and not is_generic(source) and target not in parts:
                parts = []  # Each of its members could break what one alone would fit.
            if any(self.holds(member, target, True) for member in parts):
                return True
        if is_generic(source) or is_generic(target):
            return self._generic(source, target, is_part)
        if type(target) is Operator:
            return fits_template(source, target)
        if not is_object(target) or target is NON_PRIMITIVE or source is UNKNOWN:
            return False
        if source in (NULL, UNDEFINED, VOID) or (
            not is_part and self.shares_nothing(source, target)
        ):
            return False
        return self._structurally(source, target)

    def _plainly(self, source: Type, target: Type) -> bool | None:
        """The verdict, if it needs no look inside the two."""
        if source is UNMODELED or target is UNMODELED:
            return self.world.is_judged or target is ANY or target is UNKNOWN
        if source is target or source is NEVER or target is ANY:
            return True
        if target is UNKNOWN:
            return source is not ANY or self.relation is not STRICT_SUBTYPE
        for side in (source, target):
            if side is UNSETTLED or type(side) is InferenceVariable:
                return True
            if (
                side.traits & HAS_VARIABLE
                and isinstance(side, Computed)
                and type(side) is not IntersectionType
            ):
                return True
        if source is ANY:
            return target is not NEVER and self.relation in (ASSIGNABLE, COMPARABLE)
        if (source is NULL or source is UNDEFINED) and (
            not self.world.has_strict_nulls or (source is UNDEFINED and target is VOID)
        ):
            return True
        if source is UNKNOWN and target is SOMETHING and not self.world.has_strict_nulls:
            return True
        if target is NON_PRIMITIVE and is_object(source):
            return source is not SOMETHING or self.relation is not STRICT_SUBTYPE
        if type(source) is Operator and target is STRING and is_primitive(source):
            return True
        if type(source) is LiteralType and BASES[source.base] is target:
            return True
        if type(target) is not LiteralType:
            return None
        takes_numbers = (
            target.enum and target.base == "number" and self.relation in (ASSIGNABLE, COMPARABLE)
        )
        if type(source) is not LiteralType:
            return True if source is NUMBER and takes_numbers else None
        if (source.base, source.value) != (target.base, target.value):
            return False
        return target.enum in (None, source.enum) or bool(takes_numbers and not source.enum) or None

    def _union(self, source: Type, target: UnionType) -> bool:
        if regular(source) in target.members:
            return True
        if any(self.holds(self.unfreshened(source), member) for member in target.members):
            return True
        if is_generic(source):
            if (upper := self._above(source)) is not source and self.holds(upper, target):
                return True
            # Before `tsc` gives up on `this`, it works out the types of all of its members.
            if type(source) is TypeParameter and source.identity == THIS.identity:
                found = shape_of(self.world, source).fields.values()
                require(not any(member.is_pending for member in found), NEEDS_ITSELF)
            return False
        if source is UNKNOWN:
            return {NULL, UNDEFINED, SOMETHING} <= set(target.members)
        return is_object(source) and self.by_tags(source, target)

    def _above(self, type_: Type) -> Type:
        """The next more general type than a generic one."""
        if type(type_) is TypeParameter:
            return bound_of(type_)
        if type(type_) is Operator and type_.name == "awaited":
            return type_.operands[0]
        if type(type_) is Operator and type_.name == "index":
            owner, key = type_.operands
            upper = self.world.resolved(Operator("index", (constraint_of(self.world, owner), key)))
            if upper is not type_ and type(keyed_bound(self.world, owner)) is not Mapped:
                return upper
        return constraint_of(self.world, type_)

    def _generic(self, source: Type, target: Type, is_part: bool) -> bool:
        world = self.world
        if type(target) is Mapped or (type(target) is Operator and target.name == "template"):
            self.is_unreliable = True
        if world.is_judged and isinstance(source, Conditional | Mapped) and is_generic(target):
            return True
        if world.is_judged and type(source) is Operator and type(target) is TypeParameter:
            return source.name != "keyof"
        match source, target:
            case TypeParameter(), TypeParameter():
                if source.identity == target.identity:
                    return True
                return source.bound is not None and self.holds(bound_of(source), target)
            case Operator("template", ones), Operator("template", others):
                if (ones[0], ones[-1]) != (others[0], others[-1]) and not world.is_judged:
                    return False
            case Operator("keyof", (one,)), Operator("keyof", (other,)) if self.holds(other, one):
                return True
            case Operator("index", ones), Operator("index", others) if all(
                map(self.holds, ones, others)
            ):
                return True
            case _, Operator("keyof", (other,)):
                upper = keyed_bound(world, other)
                if upper is not other and self.holds(source, keys_of(upper)):
                    return True
            case _, Operator("index", (owner, key)) if not is_generic(owner):
                keys = members(constraint_of(world, key))
                if all(self.holds(source, Operator("index", (owner, k))) for k in keys):
                    return True
            case _, Operator("index", (TypeParameter() as owner, key)):
                if self._fits_member_of_bound(source, world.resolved(bound_of(owner)), key):
                    return True
            case _, Mapped() if target.renamed is None and self._fits_mapped(source, target):
                return True
            case Mapped(key, keys, value, optional, _, None, whole), _ if whole is target:
                has_all = optional <= 0 and self.holds(keys_of(target), keys)
                if has_all and value is Operator("index", (target, key)):
                    return True
            case Mapped(_, keys, value, _, _, None), Object((), (), (), (index,)):
                return self.holds(keys, PROPERTY_KEY) and self.holds(value, index.type)
            case Conditional(one, pattern), Conditional(other) if (
                self._is_measuring and pattern is target.pattern
            ):
                branches = (source.then, source.otherwise), (target.then, target.otherwise)
                if self.holds(one, other) or self.holds(other, one):
                    return all(map(self.holds, *branches))
            case Conditional(checked, pattern, then), _ if then is checked:
                if self.holds(IntersectionType((checked, pattern)), target) and self.holds(
                    source.otherwise, target
                ):
                    return True
        if type(source) is Conditional and self.holds(
            either(source.then, source.otherwise), target
        ):
            return True
        if not is_generic(source) or (upper := self._above(source)) is source:
            return world.is_judged and not isinstance(target, TypeParameter)
        if (
            type(source) is IntersectionType
            and type(upper) is IntersectionType
            and not is_generic(target)
        ):
            return is_object(target) and self._structurally(source, target)
        return self.holds(upper, target, is_part)

    def _fits_member_of_bound(self, source: Type, bound: Type, key: Type) -> bool:
        """`tsc` lets a number be a `T["id"]` if the bound of `T` declares `id` as a number."""
        world = self.world
        if self.relation not in (ASSIGNABLE, COMPARABLE) or is_generic(bound) or bound in WILD:
            return False
        for one in members(constraint_of(world, key)) or (NEVER,):
            if one is NUMBER and type(bound) is Array:
                taken = bound.element
            elif (found := member_of(world, bound, key_name(one) or "")) and found.kind != "index":
                taken = found.writes or found.type
            else:
                return False
            if not self.holds(source, taken):
                return False
        return True

    def _fits_mapped(self, source: Type, target: Mapped) -> bool:
        if type(source) is Mapped:
            value = substituted(source.value, {source.key.identity: target.key})
            fits = source.optional <= target.optional and self.holds(target.keys, source.keys)
            return fits and self.holds(value, target.value)
        if target.optional < 0:
            return False
        if target.optional > 0 and type(source) is Object and shape_of(self.world, source).is_empty:
            return True
        key = TypeParameter(target.key.name, target.key.owner, target.keys)
        value = substituted(target.value, {key.identity: key})
        has_keys = target.optional > 0 or self.holds(target.keys, keys_of(source))
        if (
            not is_generic(source)
            and (shape := shape_of(self.world, source)).indexes
            and shape.origin != "mapped"
        ):
            return False  # An index signature does not say that any key is there.
        return has_keys and self.holds(Operator("index", (source, key)), value)

    def _structurally(self, source: Type, target: Type) -> bool:
        if (source, target) in self._assumed:
            return True
        declaration = target.declaration if type(target) is Named else None
        if len(self._unfolding) >= _MAX_DEPTH:
            return self.world.is_judged
        deeper = [d for d, depth in self._unfolding if d == declaration and depth < target.depth]
        if declaration and len(deeper) >= _MAX_UNFOLDED - self._is_measuring:
            return True
        self._steps += 1
        if self.world.is_judged and self._steps > _MAX_STEPS_BEFORE_JUDGE:
            return True
        if self._steps > _MAX_STEPS:
            raise Refused(f"comparing these types takes more than {_MAX_STEPS} steps")
        earlier = len(self._assumed)
        self._assumed[source, target] = None
        self._unfolding.append((declaration, target.depth))
        holds = self._by_parts(source, target)
        self._unfolding.pop()
        while not holds and len(self._assumed) > earlier:
            self._assumed.popitem()
        return holds

    def _by_parts(self, source: Type, target: Type) -> bool:
        world = self.world
        if isinstance(target, Array | Tuple):
            return self.sequences(source, target)
        if type(target) is Named and target.arguments:
            if (
                is_standard(target, "Iterable")
                and (type(source) is not Named or source.declaration.is_standard)
                and target.arguments[1:] == (ANY, ANY)
                and type(source) is not Object
            ):
                element = element_of(world, source)
                return element is not None and self.holds(element, target.arguments[0])
            if type(source) is Named and source.declaration == target.declaration:
                if (verdict := self._by_arguments(source, target)) is not None:
                    return verdict
            # A package's generic types can be huge, and the compiler compares them anyway.
            elif (
                world.is_judged
                and not target.declaration.is_standard
                and derives(world, source, target)
            ):
                return True
        return self.shapes(source, target) and not self._aliases_differ(source, target)

    def _aliases_differ(self, source: Type, target: Type) -> bool:
        """`tsc` compares instances of `type X<T> = Pick<T, "x">` by `T`, and not by `x` alone."""
        if self._is_measuring or not (aliases := shared_alias(source, target)):
            return False
        if self._by_arguments(*aliases) is not False:
            return False
        pairs = zip(variances(self.world, aliases[1]), aliases[1].arguments, strict=True)
        return not any(v.is_unreliable or (v.rises and taken is VOID) for v, taken in pairs)

    def _by_arguments(self, source: Named, target: Named) -> bool | None:
        pairs = list(zip(source.arguments, target.arguments, strict=True))
        if is_standard(
            target,
            "Map",
            "Set",
            "ReadonlyMap",
            "ReadonlySet",
            "Promise",
            "PromiseLike",
            "ArrayLike",
        ):
            return all(self.holds(one, other) for one, other in pairs)
        if self.world.is_judged and not target.declaration.is_standard:
            either_way = self.relation in (ASSIGNABLE, COMPARABLE)
            fits = all(self.holds(a, b) or (either_way and self.holds(b, a)) for a, b in pairs)
            return fits or None
        if self._is_measuring:
            return None
        for position, (one, other) in enumerate(pairs):
            up, down = self.holds(one, other), self.holds(other, one)
            if not (up and down):
                rises, falls, is_independent, is_unreliable = variances(self.world, target)[
                    position
                ]
                if self.relation is COMPARABLE and not (rises or falls):
                    rises = falls = True
                if not ((up and rises) or (down and falls)):
                    return None if is_independent or (rises and falls and is_unreliable) else False
        # What is computed from an argument need not vary with it.
        is_own = type(target.declaration) is OwnDeclaration
        return (
            None if is_own and _computes(self.world.definition(target.declaration).body) else True
        )
