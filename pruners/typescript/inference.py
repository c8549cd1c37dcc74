"""Inferring type arguments, by matching the types that are given against those that are taken."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from typing import Final

from .assignability import assignable, best, shared_alias, strict_subtype, subtype, variances
from .protocols import element_of, iteration_of
from .shapes import (
    as_array,
    constraint_of,
    declared_member,
    is_generic,
    is_object,
    is_primitive,
    parameter_at,
    parameters_from,
    shape_of,
    spread_out,
)
from .substitution import filled, instantiated, keys_of, substituted
from .types import (
    ANY,
    HAS_VARIABLE,
    NEVER,
    NULL,
    NULLISH,
    NUMBER,
    STRING,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    Array,
    Conditional,
    InferenceVariable,
    IntersectionType,
    LiteralType,
    Mapped,
    Named,
    Operator,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import (
    base,
    is_fresh,
    is_numeric,
    only,
    primitive,
    regular,
    settled,
    widened_literal,
    without_undefined,
)
from .world import TypeWorld, is_standard

_NAKED: Final = 1
_MAPPED: Final = 8
_KEYS: Final = 32
FROM_RESULT: Final = 128
"""Bits for what makes a candidate worse. Only the candidates of the lowest rank are kept."""
_MAX_DEPTH: Final = 8


@dataclass(slots=True)
class _TypeCandidates:
    lower: list[Type] = field(default_factory=list)
    upper: list[Type] = field(default_factory=list)
    rank: int = 1 << 16
    is_top_level: bool = True
    """Whether each came from an argument as a whole, and not from a part of one."""
    fixed: Type | None = None


class Inference:
    """The candidates for some type parameters. Its targets have an `InferenceVariable` for each."""

    def __init__(
        self,
        world: TypeWorld,
        parameters: tuple[TypeParameter, ...],
        returns: Type = NEVER,
        widens: bool = True,
    ) -> None:
        self._world, self._parameters, self._returns, self._widens = (
            world,
            parameters,
            returns,
            widens,
        )
        self._found = {parameter: _TypeCandidates() for parameter in parameters}
        self._rank, self._is_upper, self._is_bivariant = 0, False, False
        self._whole: Type = NEVER
        self._seen: set[tuple[Type, Type, bool]] = set()
        self._depth = self._made = 0

    def infer(self, source: Type, target: Type, rank: int = 0) -> None:
        self._rank, self._whole, self._seen = rank, target, set()
        self._match(source, target)

    def fix(self, parameter: TypeParameter) -> Type:
        """Decides a type argument, because a callback's parameter needs it."""
        found = self._found[parameter]
        if found.fixed is None:
            found.fixed = self.guess(parameter)
        return found.fixed

    def guess(self, parameter: TypeParameter) -> Type:
        """What `fix` would decide."""
        return self._solved(parameter, True) or self._fallback(parameter)

    def inferred(self, parameter: TypeParameter) -> Type | None:
        return self._solved(parameter, False)

    def solution(self) -> list[Type]:
        return [self.inferred(p) or self._fallback(p) for p in self._parameters]

    def _fallback(self, parameter: TypeParameter) -> Type:
        return self._with_others(
            parameter.default or parameter.bound or UNKNOWN, parameter, UNKNOWN
        )

    def _with_others(self, type_: Type, parameter: TypeParameter, itself: Type) -> Type:
        """A bound or a default, with what is inferred for the parameters that it mentions."""
        chosen = {
            p.identity: self._unbounded(p, False) or p.default or p.bound or UNKNOWN
            for p in self._parameters
        }
        return substituted(type_, {**chosen, parameter.identity: itself})

    def _solved(self, parameter: TypeParameter, is_fixing: bool) -> Type | None:
        type_ = self._unbounded(parameter, is_fixing)
        if type_ is None or parameter.bound is None or self._found[parameter].fixed:
            return type_
        bound = self._with_others(parameter.bound, parameter, type_)
        return type_ if assignable(self._world, type_, bound) else bound

    def _unbounded(self, parameter: TypeParameter, is_fixing: bool) -> Type | None:
        world, found = self._world, self._found[parameter]
        if found.fixed:
            return found.fixed
        for wild in (UNSETTLED, UNMODELED):
            if wild in found.lower or wild in found.upper:
                return wild
        if not self._widens:
            if found.lower or not found.upper:
                return either(*found.lower) if found.lower else None
            return IntersectionType(tuple(found.upper))
        lower = self._common(parameter, found, is_fixing) if found.lower else None
        if not found.upper:
            return lower
        if (
            lower
            and lower not in (NEVER, ANY)
            and all(assignable(world, c, lower) for c in map(settled, found.lower))
        ) and any(assignable(world, lower, upper) for upper in found.upper):
            return lower
        return reduce(lambda one, other: other if subtype(world, other, one) else one, found.upper)

    def _common(self, parameter: TypeParameter, found: _TypeCandidates, is_fixing: bool) -> Type:
        world, types = self._world, found.lower
        if objects := [type_ for type_ in types if is_fresh(type_)]:
            types = [type_ for type_ in types if not is_fresh(type_)] + [best(world, *objects)]
        bound = members(constraint_of(world, parameter))
        if parameter.is_const or any(map(is_primitive, bound)):
            types = list(map(regular, types))
        elif found.is_top_level and (is_fixing or not _is_at_top(parameter, self._returns)):
            types = list(map(widened_literal, types))
        if found.rank & (FROM_RESULT | _KEYS):
            return settled(best(world, *types))
        missing = [m for type_ in types for m in members(type_) if m in (NULL, UNDEFINED)]
        types = [only(type_, lambda m: m not in (NULL, UNDEFINED)) for type_ in types]
        bases = {base(type_) for type_ in types if type_ is not NEVER}
        if len(bases) == 1 and not bases & set(types):
            return either(*types, *missing)
        chosen = reduce(
            lambda one, other: other if strict_subtype(world, one, other) else one, types
        )
        if not all(strict_subtype(world, type_, chosen) for type_ in types):
            chosen = reduce(lambda one, other: other if subtype(world, one, other) else one, types)
        return settled(either(chosen, *missing))

    def _match(self, source: Type, target: Type) -> None:
        if not target.traits & HAS_VARIABLE or is_standard(target, "NoInfer"):
            return
        world = self._world
        if (
            type(source) is Named
            and type(target) is Named
            and source.declaration == target.declaration
        ):
            self._each(source.arguments, target.arguments)
            return
        if type(target) is InferenceVariable:
            self._note(world.resolved(source), target.parameter)
            return
        if is_standard(target, "Awaited"):
            return self._match(source, next(iter(target.parts())))
        source, target = world.resolved(source), world.resolved(target)
        key = (source, target, self._is_upper)
        if key in self._seen or self._depth > _MAX_DEPTH or not target.traits & HAS_VARIABLE:
            return
        self._seen.add(key)
        self._depth += 1
        self._match_resolved(source, target)
        self._depth -= 1

    def _match_resolved(self, source: Type, target: Type) -> None:
        if source in (UNSETTLED, UNMODELED):
            filled(target, lambda variable: self._note(source, variable.parameter))
            return
        match target:
            case InferenceVariable(parameter):
                self._note(source, parameter)
            case UnionType():
                self._union(source, target)
            case IntersectionType(parts):
                known = [part for part in parts if not part.traits & HAS_VARIABLE]
                if type(source) is IntersectionType and (
                    left := [m for m in source.members if m not in known]
                ):
                    source = self._world.resolved(IntersectionType(tuple(left)))
                self._each([source] * len(parts), parts)
            case Operator(name, operands):
                if type(source) is Operator and source.name == name:
                    self._each(source.operands, operands)
            case Conditional(_, _, then, otherwise):
                self._ranked(source, either(then, otherwise), _NAKED)
            case _ if type(source) is UnionType:
                self._each(source.members, [target] * len(source.members))
            case Mapped():
                self._mapped(source, target)
            case _ if (upper := constraint_of(self._world, source)) is not source:
                self._match(upper, target)
            case _ if source not in NULLISH and source not in (ANY, UNKNOWN, NEVER):
                self._objects(source, target)

    def _each(self, sources: Iterable[Type], targets: Iterable[Type]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._match(source, target)

    def _ranked(self, source: Type, target: Type, rank: int) -> None:
        outer, self._rank = self._rank, self._rank | rank
        self._match(source, target)
        self._rank = outer

    def _note(self, source: Type, parameter: TypeParameter) -> Type:
        found = self._found.get(parameter)
        if found is None or source.traits & HAS_VARIABLE:
            return source
        self._made += 1
        if found.fixed or self._rank > found.rank:
            return source
        if self._rank < found.rank:
            found = self._found[parameter] = _TypeCandidates(rank=self._rank)
        candidates = found.upper if self._is_upper and not self._is_bivariant else found.lower
        if source not in candidates:
            candidates.append(source)
        if not self._rank & FROM_RESULT and not _is_at_top(parameter, self._whole):
            found.is_top_level = False
        return source

    def _union(self, source: Type, target: UnionType) -> None:
        sources, targets = list(members(source)) or [NEVER], list(target.members)
        for one, other in [(one, other) for one in sources for other in targets]:
            is_same = one is other or (
                type(one) is LiteralType and other in (regular(one), primitive(one))
            )
            if is_same or _are_alike(one, other):
                self._match(one, other)
                sources = [kept for kept in sources if kept is not one]
                targets = [kept for kept in targets if kept is not other]
        if not sources:
            return (
                self._ranked(source, either(*targets), _NAKED)
                if type(either(*targets)) is InferenceVariable
                else None
            )
        naked = [one for one in targets if type(one) is InferenceVariable]
        unmatched = list(sources)
        for other in targets:
            for one in sources if other not in naked else ():
                before = self._made
                self._match(one, other)
                if self._made > before and one in unmatched:
                    unmatched.remove(one)
        if len(naked) == 1 and unmatched:
            return self._match(either(*unmatched), naked[0])
        for variable in naked:
            self._ranked(either(*sources), variable, _NAKED)

    def _mapped(self, source: Type, target: Mapped) -> None:
        world = self._world
        if type(source) is Mapped:
            return self._each((source.keys, source.value), (target.keys, target.value))
        if target.source and target.keys is keys_of(target.source):
            if target.value is Operator("index", (target.source, target.key)):
                # The `T` of `Partial<T>` is what is given, with all of its members required.
                is_plain = target.optional > 0 and is_object(source) and not is_generic(source)
                if is_plain and any(m.optional for m in shape_of(world, source).fields.values()):
                    source = world.resolved(world.standard("Required", source))
                self._ranked(source, target.source, _MAPPED)
            else:
                self._ranked(UNMODELED, target.source, _MAPPED)
        elif is_object(upper := constraint_of(world, source)):
            shape = shape_of(world, upper)
            self._ranked(world.resolved(keys_of(source)), target.keys, _KEYS)
            values = [m.type for m in shape.fields.values()] + [i.type for i in shape.indexes]
            self._match(either(*values), target.value)

    def _objects(self, source: Type, target: Type) -> None:
        world = self._world
        if (
            type(source) is Named
            and type(target) is Named
            and source.declaration == target.declaration
        ):
            return self._each(source.arguments, target.arguments)
        if aliases := shared_alias(source, target):
            return self._by_variances(*aliases)
        if isinstance(target, Array | Tuple):
            return self._sequences(source, target)
        one, other = iteration_of(source), iteration_of(target)
        if one and other:
            return self._each(one, other)
        if other and is_standard(target, "Iterable"):
            return self._match(
                element_of(world, source) or InferenceVariable(TypeParameter("")), other.yields
            )
        found, wanted = shape_of(world, source), shape_of(world, target)
        lacks = any(
            not m.optional and not declared_member(world, found, n)
            for n, m in wanted.fields.items()
        )
        if lacks and any(
            n not in wanted.fields and not m.optional for n, m in found.fields.items()
        ):
            return
        for name, member in wanted.fields.items():
            if member.type.traits & HAS_VARIABLE and name in found.fields:
                self._match(found.fields[name].type, member.type)
        for offered, taken in ((found.calls, wanted.calls), (found.constructs, wanted.constructs)):
            for back in range(1, len(taken) + 1 if offered else 0):
                self.signatures(offered[max(len(offered) - back, 0)], taken[-back])
        for index in wanted.indexes:
            if own := found.index_by(index.key):
                self._match(own.type, index.type)
            elif found.origin != "declared" and not (found.calls or found.constructs):
                values = [
                    without_undefined(world.resolved(m.type)) if m.optional else m.type
                    for name, m in found.fields.items()
                    if index.key is STRING or (index.key is NUMBER and is_numeric(name))
                ]
                if values := values + [other.type for other in found.indexes]:
                    self._match(either(*values), index.type)

    def _by_variances(self, source: Named, target: Named) -> None:
        outer, found = self._is_upper, variances(self._world, target)
        for one, other, variance in zip(source.arguments, target.arguments, found, strict=True):
            self._is_upper = outer != (variance.falls and not variance.rises)
            self._match(one, other)
        self._is_upper = outer

    def _sequences(self, source: Type, target: Array | Tuple) -> None:
        if (array := as_array(self._world, source)) is None:
            if type(target) is Array and is_standard(
                source, "Iterable", "ArrayLike", "ConcatArray"
            ):
                self._match(next(iter(source.parts())), target.element)
            return
        if isinstance(target, Array):
            return self._match(array.element, target.element)
        if type(source) is not Tuple:
            self._each([array.element] * len(target.elements), target.elements)
            return self._match(array, target.rest or NEVER)
        self._each(source.elements, target.elements)
        if target.rest:
            size = len(target.elements)
            others = Tuple(source.elements[size:], max(source.required - size, 0), source.rest)
            self._match(others.map(lambda part: part), target.rest)

    def signatures(self, source: Signature, target: Signature) -> None:
        world = self._world
        bounds = [constraint_of(world, variable) for variable in source.variables]
        source = spread_out(world, instantiated(source, bounds))
        target = spread_out(world, instantiated(target, [ANY] * len(target.variables)))
        was_bivariant = self._is_bivariant
        self._is_upper, self._is_bivariant = not self._is_upper, was_bivariant or target.is_method
        self.parameters(source, target)
        self._is_upper, self._is_bivariant = not self._is_upper, was_bivariant
        found, wanted = source.predicate, target.predicate
        if found and wanted and found.type and wanted.type:
            self._match(found.type, wanted.type)
        else:
            self._match(source.returns, target.returns)

    def parameters(self, source: Signature, target: Signature) -> None:
        if source.this and target.this:
            self._match(source.this, target.this)
        for position, taken in enumerate(target.parameters):
            if given := parameter_at(self._world, source, position):
                self._match(given, taken)
        if target.rest:
            self._match(parameters_from(source, len(target.parameters)), target.rest)


def _are_alike(one: Type, other: Type) -> bool:
    if type(one) is Named and type(other) is Named:
        return one.declaration == other.declaration and bool(one.arguments)
    return type(one) is Array and type(other) is Array and one.readonly == other.readonly


def _is_at_top(parameter: TypeParameter, type_: Type) -> bool:
    if isinstance(type_, UnionType | IntersectionType):
        return any(_is_at_top(parameter, member) for member in type_.members)
    if type(type_) is Conditional:
        return _is_at_top(parameter, type_.then) or _is_at_top(parameter, type_.otherwise)
    return type(type_) is InferenceVariable and type_.parameter is parameter


def opened(signature: Signature) -> Signature:
    """With an inference variable for each of its type parameters."""
    return instantiated(signature, map(InferenceVariable, signature.variables))


def in_context(world: TypeWorld, generic: Signature, context: Signature) -> Signature:
    """`TypeWorld.in_context`"""
    open_ = spread_out(world, opened(generic))
    inference = Inference(world, generic.variables, open_.returns)
    inference.parameters(context, open_)
    inference.infer(context.returns, open_.returns, FROM_RESULT)
    return instantiated(generic, inference.solution())
