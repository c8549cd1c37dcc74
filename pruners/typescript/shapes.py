"""The members and signatures that a value of a type has."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ..values import replace
from .substitution import Chosen, bound_of, pairing, substituted
from .types import (
    ANY,
    BIGINT,
    HAS_OWN,
    NEVER,
    NON_PRIMITIVE,
    NULLISH,
    NUMBER,
    OWNER,
    SOMETHING,
    STRING,
    SYMBOL,
    THIS,
    UNDEFINED,
    UNKNOWN,
    WILD,
    Array,
    Computed,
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
    Primitive,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import each, is_numeric, may_be_missing, settled
from .world import TypeWorld, remembered

PROPERTY_KEY = either(STRING, NUMBER, SYMBOL)
_WRAPPERS = {name.lower(): name for name in ("Number", "String", "Boolean", "BigInt", "Symbol")}


class Members(Mapping[str, Member]):
    """Members by name, whose type arguments are put in only when they are read."""

    def __init__(self, own: Iterable[tuple[str, Member]], chosen: Chosen, bases: list[Members]):
        self._own, self._chosen = dict(own), chosen
        self._read: dict[str, Member] = {}
        self._homes: dict[str, Members] = {}
        for inherited in reversed(bases):
            self._homes |= inherited._homes
        self._homes |= dict.fromkeys(self._own, self)

    def __getitem__(self, name: str) -> Member:
        home = self._homes[name]
        if (found := home._read.get(name)) is None:
            found = home._read[name] = home._own[name].map(lambda t: substituted(t, home._chosen))
        return found

    def hidden(self) -> list[str]:
        """The names of those that are not public."""
        return [name for name, home in self._homes.items() if home._own[name].access != "public"]

    def __contains__(self, name: object) -> bool:
        return name in self._homes

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)


class TypeShape(NamedTuple):
    fields: Members
    calls: tuple[Signature, ...] = ()
    constructs: tuple[Signature, ...] = ()
    indexes: tuple[Index, ...] = ()
    origin: str = "declared"
    """That of an `Object`, or "declared" for an interface or the instance of a class."""
    is_open: bool = False

    @property
    def is_empty(self) -> bool:
        return not (self.fields or self.calls or self.constructs or self.indexes or self.is_open)

    def index_by(self, key: Type) -> Index | None:
        """The index signature that applies to keys of a primitive type."""
        found = {index.key: index for index in self.indexes}
        return found.get(key) or (found.get(STRING) if key is NUMBER else None)

    def index_for(self, name: str) -> Index | None:
        if not self.indexes or name.startswith("[Symbol."):
            return None
        return self.index_by(NUMBER if is_numeric(name) else STRING)


NO_SHAPE = TypeShape(Members((), {}, []))


def is_generic(type_: Type) -> bool:
    """Whether a resolved type is one that only a substitution can tell more about."""
    if isinstance(type_, UnionType | IntersectionType):
        return any(map(is_generic, type_.members))
    if type(type_) is Operator and type_.name == "template":
        return any(map(is_generic, type_.operands))
    return isinstance(type_, TypeParameter | InferenceVariable | Computed)


def constraint_of(world: TypeWorld, type_: Type) -> Type:
    """The type itself, resolved. If it is generic, then what every instance of it is."""
    type_ = world.resolved(type_)
    return (
        _constraint_of(world, type_)
        if type(type_) is not Primitive and is_generic(type_)
        else type_
    )


def keyed_bound(world: TypeWorld, type_: Type) -> Type:
    """`constraint_of`, except that `T extends Record<K, V>` keeps its keys, which are generic."""
    if type(type_) is TypeParameter:
        upper = world.resolved(bound_of(type_))
        if type(upper) is Mapped and not is_generic(upper.source or ANY) and upper.renamed is None:
            return upper
    return constraint_of(world, type_)


def may_be_absent(world: TypeWorld, type_: Type) -> bool:
    """Whether it has `null` or `undefined` among its members, or in the bound of one."""
    return any(may_be_missing(constraint_of(world, m)) for m in members(world.resolved(type_)))


@remembered
def _constraint_of(world: TypeWorld, type_: Type) -> Type:
    def bound(part: Type) -> Type:
        return constraint_of(world, part)

    match type_:
        case TypeParameter():
            return bound(bound_of(type_))
        case InferenceVariable(parameter, _, expected):
            return bound(expected or parameter)
        case UnionType() | IntersectionType():
            return world.resolved(type_.map(bound))
        case Operator("keyof"):
            return PROPERTY_KEY
        case Operator("index", (owner, key)):
            found = world.resolved(Operator("index", (keyed_bound(world, owner), bound(key))))
            return UNKNOWN if found is type_ else bound(found)
        case Operator("each", (_, _, body)) | Operator("awaited", (body,)):
            return bound(body)
        case Operator():
            return STRING
        case Conditional(checked, pattern, then, otherwise):
            if type(checked) is TypeParameter and checked.bound and not is_generic(pattern):
                # Every instance takes the first branch, if the bound does.
                loose = substituted(pattern, {p.identity: ANY for p in type_.inferred})
                at_bound = substituted(type_, {checked.identity: bound(checked)})
                is_decided = world.assignable(bound(checked), loose)
                found = world.resolved(at_bound) if is_decided else NEVER
                if found is not NEVER and not is_generic(found):
                    return found
            kept = IntersectionType((then, pattern)) if then is checked else then
            signatures = (*pattern.calls, *pattern.constructs) if type(pattern) is Object else ()
            if then in type_.inferred and any(then is s.rest for s in signatures):
                kept = Array(UNKNOWN)  # As in `Parameters<T>`.
            return bound(either(kept, otherwise))
        case Mapped(source=source) if source and type(source) is TypeParameter:
            upper = bound(source)
            chosen = {source.identity: SOMETHING if upper is UNKNOWN else upper}
            found = world.resolved(substituted(type_, chosen))
            return SOMETHING if is_generic(found) else found
    return SOMETHING


def tuple_element(world: TypeWorld, type_: Tuple) -> Type:
    """The union of a tuple's elements."""
    return either(*type_.elements, rest_element(world, type_.rest) or NEVER)


def rest_element(world: TypeWorld, rest: Type | None) -> Type | None:
    """The type of each argument that a rest parameter takes."""
    if rest is None or type(rest) is Array:
        return rest and rest.element
    return world.resolved(Operator("index", (rest, NUMBER)))


def as_array(world: TypeWorld, type_: Type) -> Array | None:
    """The array whose members a value of this type has."""
    match type_:
        case Array():
            return type_
        case Tuple():
            return Array(tuple_element(world, type_), type_.readonly)
        case Named():
            return next(filter(None, [as_array(world, b) for b in bases_of(world, type_)]), None)
    return None


@remembered
def bases_of(world: TypeWorld, type_: Named) -> tuple[Type, ...]:
    definition = world.definition(type_.declaration)
    chosen = pairing(definition.parameters, type_.arguments)
    return tuple([world.resolved(substituted(base, chosen)) for base in definition.bases])


@remembered
def shape_of(world: TypeWorld, type_: Type, this: Type | None = None) -> TypeShape:
    """Of a type that is no union. `this` is the type of the owner, if that is more than `type_`."""
    this = this or type_
    match type_ := constraint_of(world, type_):
        case Object():
            return _instance(_with_owner(type_), {}, [], type_.origin, False)
        case Named(declaration, arguments):
            definition = world.definition(declaration)
            if type(body := definition.body) is not Object:
                return NO_SHAPE._replace(is_open=True)
            chosen = {**pairing(definition.parameters, arguments), THIS.identity: this}
            bases = [shape_of(world, base, this) for base in bases_of(world, type_)]
            origin = "declared" if body.origin == "type" else body.origin
            return _instance(body, chosen, bases, origin, definition.is_open)
        case Array(element, readonly):
            name = "ReadonlyArray" if readonly else "Array"
            return shape_of(world, world.standard(name, element), this)
        case Tuple(elements, required, rest, readonly):
            fields = [(str(i), Member(t, i >= required, readonly)) for i, t in enumerate(elements)]
            sizes = [LiteralType("number", float(n)) for n in range(required, len(elements) + 1)]
            fields.append(("length", Member(NUMBER if rest else either(*sizes), False, readonly)))
            array = shape_of(world, Array(tuple_element(world, type_), readonly), this)
            return _instance(Object(tuple(fields)), {}, [array], "declared", False)
        case IntersectionType(parts):
            return _merged([shape_of(world, part, this) for part in parts])
        case Operator("template"):
            return shape_of(world, STRING)
        case LiteralType(name) | Primitive(name) if name in _WRAPPERS:
            return shape_of(world, world.standard(_WRAPPERS[name]))
    return NO_SHAPE._replace(is_open=type_ in WILD)


def _with_owner(whole: Object) -> Object:
    """The object, with its own type as the result of each method that returns `OWNER`."""
    methods: dict[str, Member] = {}
    for name, member in whole.fields:
        match member.type:
            case Object((), (signature,)) if signature.returns is OWNER:
                # The members that it got from other objects of a union are not its own.
                own = [(n, m) for n, m in whole.fields if not (m.optional and m.type is UNDEFINED)]
                returns = settled(replace(whole, fields=tuple(own)))
                method = replace(member.type, calls=(replace(signature, returns=returns),))
                methods[name] = member._replace(type=method)
    if not methods:
        return whole
    return replace(whole, fields=tuple((dict(whole.fields) | methods).items()))


def _instance(
    body: Object, chosen: Chosen, bases: list[TypeShape], origin: str, is_open: bool
) -> TypeShape:
    def change(part: Type) -> Any:
        return substituted(part, chosen)

    indexes = {index.key: index for base in reversed(bases) for index in base.indexes}
    indexes |= {index.key: index._replace(type=change(index.type)) for index in body.indexes}
    inherited = bases if origin == "declared" else []  # A class has only its own constructors.
    return TypeShape(
        Members(body.fields, chosen, [base.fields for base in bases]),
        (*map(change, body.calls), *[call for base in inherited for call in base.calls]),
        (*map(change, body.constructs), *[new for base in inherited for new in base.constructs]),
        tuple(indexes.values()),
        origin,
        is_open or any(base.is_open for base in bases),
    )


def _merged(shapes: list[TypeShape]) -> TypeShape:
    """Of an intersection."""
    fields: dict[str, Member] = {}
    for shape in shapes:
        for name, member in shape.fields.items():
            if (old := fields.get(name)) and old.type is not member.type:
                member = old._replace(
                    type=IntersectionType((old.type, member.type)),
                    optional=old.optional and member.optional,
                    readonly=old.readonly and member.readonly,
                    writes=(old.writes or member.writes)
                    and IntersectionType((old.writes or old.type, member.writes or member.type)),
                )
            fields[name] = member
    indexes: dict[Type, Index] = {}
    for index in [index for shape in shapes for index in shape.indexes]:
        both = (indexes.get(index.key, index).type, index.type)
        indexes[index.key] = index._replace(type=IntersectionType(both))
    origins = {shape.origin for shape in shapes}
    return TypeShape(
        Members(fields.items(), {}, []),
        tuple([call for shape in shapes for call in shape.calls]),
        tuple([new for shape in shapes for new in shape.constructs]),
        tuple(indexes.values()),
        "declared" if "declared" in origins else "type",
        any(shape.is_open for shape in shapes),
    )


def _inherited(world: TypeWorld, shape: TypeShape) -> Iterator[Members]:
    """A shape's members, and then those that every function and every object has."""
    yield shape.fields
    if shape.calls or shape.constructs:
        name = "CallableFunction" if shape.calls else "NewableFunction"
        name = name if world.has_option("strictBindCallApply") else "Function"
        yield shape_of(world, world.standard(name)).fields
    yield shape_of(world, world.standard("Object")).fields


def declared_member(world: TypeWorld, shape: TypeShape, name: str) -> Member | None:
    return next((fields[name] for fields in _inherited(world, shape) if name in fields), None)


def eager_parts(type_: Type) -> Iterator[Type]:
    """The deferred types that `tsc` works out as soon as it needs a member of this type."""
    if isinstance(type_, UnionType | Array | Tuple) or (
        type(type_) is Named and not type_.is_deferred
    ):
        for part in type_.parts():
            yield from eager_parts(part)
    elif type_.is_deferred:
        yield type_


def worked_out(world: TypeWorld, type_: Type) -> Type:
    """The resolved type. It is refused if one of its eager parts is defined by itself."""
    if type_.traits & HAS_OWN and not world.is_judged:
        for part in eager_parts(type_):
            world.resolved(part)
    return world.resolved(type_)


def has_members(type_: Type) -> bool:
    return type_ not in NULLISH and type_ is not UNKNOWN and type_ is not NEVER


@remembered
def member_of(world: TypeWorld, type_: Type, name: str) -> Member | None:
    """What `value.name` reads, with a resolved type. It may come from an index signature."""
    upper = constraint_of(world, type_)
    if upper in WILD:
        return Member(upper)
    if type(upper) is not UnionType:
        if not has_members(upper):
            return None
        shape = shape_of(world, type_)
        found = declared_member(world, shape, name)
        if found is None and (index := shape.index_for(name)):
            if type(upper) is Tuple and is_numeric(name):
                rest = rest_element(world, upper.rest)
                if rest is None:
                    return None
                return Member(world.resolved(rest), False, index.readonly, kind="index")
            found = Member(index.type, False, index.readonly, kind="index")
        return found and found.map(lambda part: worked_out(world, part))
    parts = [member_of(world, member, name) for member in upper.members]
    if not any(parts):
        return None
    for position, member in enumerate(upper.members):
        if parts[position] is None and type(member) is Tuple and name.isdigit():
            parts[position] = Member(UNDEFINED)
    found_in_all = [part for part in parts if part]
    if len(found_in_all) < len(parts):
        return None
    first = found_in_all[0]
    if any(part.access != "public" and part.owner != first.owner for part in [*found_in_all]):
        return None
    return first._replace(
        type=either(*[part.type for part in found_in_all]),
        optional=any(part.optional for part in found_in_all),
        readonly=any(part.readonly for part in found_in_all),
        writes=either(*[part.writes or part.type for part in found_in_all])
        if any(part.writes for part in found_in_all)
        else None,
    )


@remembered
def names_of(world: TypeWorld, type_: Type) -> frozenset[str] | None:
    """The names that may follow a dot, or `None` if any may."""
    found = None
    upper = constraint_of(world, type_)
    for member in members(upper) or (NEVER,):
        shape = shape_of(world, member)
        if not (shape.is_open or shape.index_by(STRING)):
            names = frozenset().union(*_inherited(world, shape) if has_members(member) else ())
            found = names if found is None else found & names
    return found


def is_primitive(type_: Type) -> bool:
    if type(type_) is IntersectionType:
        return any(map(is_primitive, type_.members))
    if type(type_) is Primitive:
        return type_ in (NUMBER, STRING, BIGINT, SYMBOL) or type_ in NULLISH
    return type(type_) is LiteralType or (type(type_) is Operator and type_.name == "template")


def is_object(type_: Type) -> bool:
    if type(type_) is IntersectionType:
        return not is_primitive(type_) and any(map(is_object, type_.members))
    return type_ is NON_PRIMITIVE or isinstance(type_, Object | Named | Array | Tuple | Mapped)


def is_callable(world: TypeWorld, type_: Type) -> bool:
    shape = shape_of(world, type_) if is_object(type_) else NO_SHAPE
    return bool(
        shape.calls or shape.constructs or ("bind" in shape.fields and "apply" in shape.fields)
    )


def parameter_at(world: TypeWorld, signature: Signature, position: int) -> Type | None:
    """The type of an argument, or `None` if there is no room for it."""
    if position < len(signature.parameters):
        return signature.parameters[position]
    return rest_element(world, signature.rest)


def parameters_from(signature: Signature, start: int) -> Type:
    """The parameters from a position on, as the type of a rest parameter."""
    rest, required = signature.rest, max(signature.required - start, 0)
    if rest and start >= len(signature.parameters):
        return rest
    return Tuple(signature.parameters[start:], required, rest)


def spread_out(world: TypeWorld, signature: Signature) -> Signature:
    """With a rest parameter that is an alias resolved, and one that is a tuple taken apart."""
    if (rest := signature.rest) is None or type(rest) is Array:
        return signature
    plain = each(world.resolved(rest), lambda member: Array(ANY) if member is ANY else member)
    return replace(signature, rest=plain).map(lambda part: part)
