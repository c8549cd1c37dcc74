"""What aliases, intersections, `keyof`, `T[K]`, and mapped and conditional types stand for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from chopchop.rules import require

from ..values import replace
from .inference import Inference
from .protocols import awaited
from .shapes import (
    PROPERTY_KEY,
    constraint_of,
    is_generic,
    is_object,
    is_primitive,
    member_of,
    shape_of,
    worked_out,
)
from .substitution import Chosen, keys_of, pairing, substituted
from .types import (
    ANY,
    BASES,
    CIRCULAR,
    HAS_OWN,
    HAS_PARAMETER,
    HAS_UNMODELED,
    HAS_VARIABLE,
    NEVER,
    NON_PRIMITIVE,
    NULL,
    NULLISH,
    NUMBER,
    SOMETHING,
    STRING,
    SYMBOL,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    Conditional,
    Index,
    InferenceVariable,
    IntersectionType,
    LiteralType,
    Mapped,
    Member,
    Named,
    Object,
    Operator,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import (
    each,
    is_unit,
    key_name,
    optional,
    primitive,
    regular,
    text_type,
    without_undefined,
)
from .world import TypeWorld, is_standard, remembered

_MAX_COMBINATIONS = 2_000
_CASES: dict[str, Callable[[str], str]] = {
    "Uppercase": str.upper,
    "Lowercase": str.lower,
    "Capitalize": lambda text: text[:1].upper() + text[1:],
    "Uncapitalize": lambda text: text[:1].lower() + text[1:],
}


@remembered
def evaluated(world: TypeWorld, type_: Type) -> Type:
    """Of a deferred type. One that is computed from a type parameter stays as it is."""
    match type_:
        case UnionType():
            return type_.map(world.resolved)
        case Named(_, (promised,)) if is_standard(type_, "Awaited"):
            return awaited(world, promised)
        case Named():
            return _unaliased(world, type_)
        case IntersectionType(parts):
            choices = [members(world.resolved(part)) for part in parts]
            if prod(map(len, choices)) > _MAX_COMBINATIONS:
                return UNMODELED
            return either(*[_intersected(world, chosen) for chosen in product(*choices)])
        case Operator("keyof", (operand,)):
            return _keys(world, world.resolved(operand))
        case Operator("index", (owner, key)):
            return _indexed(world, world.resolved(owner), world.resolved(key))
        case Operator("each", (TypeParameter() as subject, value, body)):
            return each(
                world.resolved(value),
                lambda one: world.resolved(substituted(body, {subject.identity: one}, False)),
            )
        case Operator("template", operands):
            return _template([world.resolved(operand) for operand in operands])
        case Operator("awaited", (operand,)):
            return awaited(world, operand)
        case Operator("NoInfer", (operand,)):
            return world.resolved(operand)
        case Operator(name, (operand,)) if name in _CASES:
            operand = world.resolved(operand)
            return type_ if is_generic(operand) else each(operand, lambda text: _cased(name, text))
        case Mapped():
            return _mapped(world, type_)
        case Conditional():
            return _conditional(world, type_)
    require(type_ is not CIRCULAR, "a type is defined by itself")
    return UNMODELED


def _unaliased(world: TypeWorld, alias: Named) -> Type:
    definition = world.definition(alias.declaration)
    _work_out(world, alias.arguments)
    body = substituted(definition.body, pairing(definition.parameters, alias.arguments))
    found = world.resolved(body)
    if type(found) is not Object or world.is_judged or alias.declaration.is_standard:
        return found
    if (alias.arguments or found.alias) and _makes_object(world, definition.body):
        return replace(found, alias=alias if alias.arguments else None)
    return found


def _work_out(world: TypeWorld, types: Iterable[Type]) -> None:
    """Refuses those that are defined by themselves, where `tsc` does not put them off."""
    for type_ in () if world.is_judged else types:
        if type_.traits & HAS_OWN:
            world.resolved(type_)


def _makes_object(world: TypeWorld, body: Type) -> bool:
    """Whether an alias with this body gives its own name to an object type."""
    while type(body) is Named and body.is_deferred:
        if not body.arguments:
            return False
        body = world.definition(body.declaration).body
    if type(body) is Mapped:
        return body.source is None or body.keys is not keys_of(body.source)
    return type(body) is Object


def _intersected(world: TypeWorld, chosen: tuple[Type, ...]) -> Type:
    """Of types that are no unions."""
    flat = [p for t in chosen for p in (t.members if type(t) is IntersectionType else (t,))]
    parts = [part for part in dict.fromkeys(map(regular, flat)) if part is not UNKNOWN]
    for top in (UNSETTLED, UNMODELED, ANY):
        if top in parts:
            return top
    plain = [part for part in parts if is_primitive(part) and type(part) is not Operator]
    kinds = {
        UNDEFINED if p is VOID else BASES[p.base] if type(p) is LiteralType else p for p in plain
    }
    units = [part for part in plain if is_unit(part)]
    if len(kinds) > 1 or len(units) > 1 or (plain and NON_PRIMITIVE in parts):
        return NEVER
    if (NULL in parts or UNDEFINED in parts) and any(map(is_object, parts)):
        return NEVER
    parts = [part for part in parts if not units or part not in plain or part is units[0]]
    bounds = [constraint_of(world, part) for part in parts if part is not SOMETHING]
    if any(b is not UNKNOWN and NULLISH.isdisjoint(members(b)) for b in bounds):
        parts = [part for part in parts if part is not SOMETHING]
    if any(isinstance(part, Array | Tuple) for part in parts):
        parts = [part for part in parts if part is not NON_PRIMITIVE]
    if len(parts) < 2:
        return parts[0] if parts else UNKNOWN
    if any(map(is_generic, parts)):
        is_empty = (
            world.resolved(IntersectionType(tuple(bounds))) is NEVER
            if not any(map(is_generic, bounds))
            else False
        )
        return NEVER if is_empty else IntersectionType(tuple(parts))
    return NEVER if _have_clashing_tags(world, parts) else IntersectionType(tuple(parts))


def _have_clashing_tags(world: TypeWorld, parts: list[Type]) -> bool:
    """Whether they share a member that is private, or is a literal which another rules out."""
    shapes = [shape_of(world, part).fields for part in parts if is_object(part)]
    counts = Counter(name for fields in shapes for name in fields)
    for name in [name for name, count in counts.items() if count > 1 and name[:1] != "#"]:
        found = [fields[name] for fields in shapes if name in fields]
        if len({m.owner for m in found}) > 1 and any(m.access == "private" for m in found):
            return True
        types = tuple([member.type for member in found])
        if all(member.optional for member in found) or NEVER in types:
            continue
        plain = [t if type(t) is not Named else world.resolved(t) for t in types]
        is_tag = any(all(map(is_unit, members(type_))) for type_ in plain)
        if is_tag and world.resolved(IntersectionType(types)) is NEVER:
            return True
    return False


def _keys(world: TypeWorld, type_: Type) -> Type:
    if type(type_) is Mapped and type_.renamed is None:
        return world.resolved(type_.keys)
    if is_generic(type_):
        return keys_of(type_)
    if type_ in WILD or type_ is NEVER:
        return PROPERTY_KEY if type_ in (ANY, NEVER) else type_
    if type(type_) is UnionType:
        return world.resolved(IntersectionType(tuple(map(keys_of, type_.members))))
    shape = shape_of(world, type_)
    if shape.is_open:
        return UNSETTLED
    names = [
        n for n, m in shape.fields.items() if m.access == "public" and not n.startswith("[Symbol.")
    ]
    keys = [
        shape.fields[name].key
        or (
            LiteralType("number", float(name))
            if name.isdigit() and type(type_) is not Tuple
            else text_type(name)
        )
        for name in names
    ]
    indexes = [
        either(STRING, NUMBER) if i.key is STRING and shape.origin != "mapped" else i.key
        for i in shape.indexes
        if shape.origin != "enum"
    ]
    return either(*keys, *indexes)


def _indexed(world: TypeWorld, owner: Type, key: Type) -> Type:
    if owner in WILD or owner is NEVER or key in (UNSETTLED, UNMODELED):
        return owner if owner in WILD or owner is NEVER else key
    if type(owner) is Mapped and owner.renamed is None:
        value = world.resolved(substituted(owner.value, {owner.key.identity: key}))
        return optional(value) if owner.optional > 0 else value
    if is_generic(owner) or is_generic(key):
        shape = shape_of(world, owner)
        if not is_generic(owner) and not shape.fields and (index := shape.index_by(STRING)):
            return world.resolved(index.type)
        return Operator("index", (owner, key))

    def at(one: Type, its_key: Type) -> Type:
        if type(its_key) is IntersectionType:  # A branded key counts as its primitive part.
            its_key = next(filter(is_primitive, its_key.members), its_key)
        if (name := key_name(its_key)) is not None:
            found = member_of(world, one, name)
            return found.type if found else UNSETTLED if shape_of(world, one).is_open else UNKNOWN
        shape = shape_of(world, one)
        index = shape.index_by(NUMBER if its_key is ANY else primitive(its_key))
        index = index or (shape.index_by(STRING) if its_key is SYMBOL else None)
        return world.resolved(index.type) if index else UNKNOWN

    return either(*[at(one, its_key) for one in members(owner) for its_key in members(key)])


def _template(parts: list[Type]) -> Type:
    choices = [members(part) for part in parts]
    if prod(map(len, choices)) > _MAX_COMBINATIONS or {UNSETTLED, UNMODELED} & set(parts):
        return UNSETTLED if UNSETTLED in parts else UNMODELED

    def one(chosen: tuple[Type, ...]) -> Type:
        texts = [literal_text(part) for part in chosen]
        if None in texts:
            return Operator("template", chosen)
        return text_type("".join(map(str, texts)))

    return either(*map(one, product(*choices)))


def literal_text(type_: Type) -> str | None:
    if type(type_) is LiteralType and type_.base == "boolean":
        return str(type_.value).lower()
    return key_name(type_)


def _cased(name: str, type_: Type) -> Type:
    if type(type_) is LiteralType:
        return text_type(_CASES[name](str(type_.value)))
    return UNMODELED


def _mapped(world: TypeWorld, mapped: Mapped) -> Type:
    source = mapped.source and world.resolved(mapped.source)
    is_homomorphic = mapped.source is not None and mapped.keys is keys_of(mapped.source)
    keys = world.resolved(mapped.keys)
    if is_generic(keys):
        return mapped
    if keys in (UNSETTLED, UNMODELED):
        return keys

    def value(key: Type, was_optional: bool = False) -> Type:
        found = substituted(mapped.value, {mapped.key.identity: key})
        if mapped.optional < 0 and was_optional:
            return without_undefined(world.resolved(found))
        return optional(found) if mapped.optional > 0 or was_optional else found

    def modified(sign: int, was: bool) -> bool:
        return sign > 0 or (sign == 0 and was)

    if is_homomorphic and source and mapped.renamed is None:
        if is_primitive(source):
            return source
        if source is ANY and is_standard(mapped.value, "Awaited", "PromiseSettledResult"):
            return Array(value(NUMBER))  # `Promise.all` takes only arrays.
        if type(source) is Array:
            _work_out(world, [value(NUMBER)])
            return Array(value(NUMBER), modified(mapped.readonly, source.readonly))
        if type(source) is Tuple:
            size = len(source.elements)
            values = [value(text_type(str(i)), i >= source.required) for i in range(size)]
            _work_out(world, values)
            required = (source.required, 0, size)[mapped.optional]
            rest = source.rest and Array(value(NUMBER))
            return Tuple(tuple(values), required, rest, modified(mapped.readonly, source.readonly))
    shape = shape_of(world, source or SOMETHING)
    listed = list(members(STRING if keys is ANY else keys))
    if is_homomorphic and shape.indexes:  # The union of the keys has swallowed the names.
        listed = [*map(text_type, shape.fields), *[index.key for index in shape.indexes]]
    fields, indexes = {}, []
    for key in listed:
        old = shape.fields.get(key_name(key) or "") or Member(NEVER)
        new = world.resolved(substituted(mapped.renamed or key, {mapped.key.identity: key}))
        readonly = modified(mapped.readonly, old.readonly)
        for its_key in members(new):
            if (name := key_name(its_key)) is not None:
                is_optional = modified(mapped.optional, old.optional)
                fields[name] = Member(
                    value(key, old.optional), is_optional, readonly, key=regular(its_key)
                )
            elif its_key in (STRING, NUMBER, SYMBOL):
                indexes.append(Index(its_key, value(key), readonly))
            else:
                return UNMODELED
    return Object(tuple(fields.items()), (), (), tuple(indexes), "mapped")


def _has_template(type_: Type) -> bool:
    is_template = type(type_) is Operator and type_.name == "template"
    return is_template or any(map(_has_template, type_.parts()))


def _rigid_parameters(type_: Type) -> set[TypeParameter]:
    if type(type_) is TypeParameter:
        return (
            {type_} if isinstance(type_.owner, tuple) and type_.owner[0] == "parameter" else set()
        )
    parts = [part for part in type_.parts() if part.traits & HAS_PARAMETER]
    return set().union(*map(_rigid_parameters, parts))


def _depends_on_parameters(world: TypeWorld, checked: Type, pattern: Type) -> bool:
    """Whether `T[] extends string[]` could go either way, whatever the bound of `T` is."""
    if not (rigid := _rigid_parameters(checked) | _rigid_parameters(pattern)):
        return False
    if type(checked) is Tuple and type(pattern) is Tuple:
        return any(map(is_generic, (*checked.elements, *pattern.elements)))

    def holds(chosen: Chosen) -> bool:
        return world.assignable(substituted(checked, chosen), substituted(pattern, chosen))

    bare = {p.identity: TypeParameter(p.name, p.owner) for p in rigid}
    return holds(dict.fromkeys(bare, UNSETTLED)) and not holds(bare)


def _conditional(world: TypeWorld, type_: Conditional) -> Type:
    checked, pattern = world.resolved(type_.checked), type_.pattern
    if checked in (UNSETTLED, UNMODELED):
        return checked
    if is_generic(checked) or (checked.traits | pattern.traits) & HAS_VARIABLE:
        return type_
    if (checked.traits | world.resolved(pattern).traits) & HAS_UNMODELED:
        return UNMODELED
    if type_.inferred and _has_template(pattern):
        return UNMODELED
    then = type_.then
    if type_.inferred:
        inference = Inference(world, type_.inferred, widens=False)
        variables = pairing(type_.inferred, map(InferenceVariable, type_.inferred))
        inference.infer(checked, substituted(pattern, variables))
        chosen = pairing(type_.inferred, inference.solution())
        for found in chosen.values():
            worked_out(world, found)
        pattern, then = substituted(pattern, chosen), substituted(then, chosen)
    if is_generic(pattern := world.resolved(pattern)) and not is_primitive(pattern):
        return type_
    if _depends_on_parameters(world, checked, pattern):
        return type_
    if checked is ANY and pattern not in (ANY, UNKNOWN):
        return world.resolved(either(then, type_.otherwise))
    return world.resolved(then if world.assignable(checked, pattern) else type_.otherwise)
