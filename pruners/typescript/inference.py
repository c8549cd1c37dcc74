"""What a type parameter stands for, given the types of the arguments."""

from __future__ import annotations

from collections.abc import Iterable

from .assignability import as_array, assignable, element_of, overloads_of, shape_of
from .types import (
    ANY,
    NEVER,
    NULL,
    SOMETHING,
    UNDEFINED,
    Array,
    Between,
    Function,
    Iterates,
    LiteralType,
    Named,
    Object,
    Primitive,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    base,
    contains,
    either,
    low,
    members,
    only,
    widened,
)


def covering(types: list[Type]) -> Type:
    """One that all the others fit, if there is one. To `tsc`, nothing else fits a new `{}`."""
    if ANY in types:
        return ANY
    absent = [m for type_ in types for m in members(low(type_)) if m in (NULL, UNDEFINED)]
    if absent and len(types) > 1:
        return either(covering([only(t, lambda m: m not in absent) for t in types]), *absent)
    if all(isinstance(t, LiteralType) for t in types) and len(set(map(base, types))) == 1:
        return either(*types)
    choices = [type_ for type_ in types if type_ != SOMETHING] or types
    return next((t for t in choices if all(assignable(o, widened(t)) for o in types)), choices[0])


def infer(source: Type, target: Type, found: dict[TypeParameter, list[Type]]) -> None:
    """Note what each type parameter in `target` stands for, if `source` is to fit it."""

    def pairwise(sources: Iterable[Type], targets: Iterable[Type]) -> None:
        for one, other in zip(sources, targets, strict=False):
            infer(one, other, found)

    if not found or (source is NEVER and not isinstance(target, TypeParameter)):
        return
    match target:
        case TypeParameter():
            if target in found and not contains(
                source, lambda part: isinstance(part, TypeParameter)
            ):
                found[target].append(source)
        case UnionType(alternatives):
            rest = only(source, lambda m: not (isinstance(m, Primitive) and m in alternatives))
            shaped = [a for a in alternatives if not isinstance(a, TypeParameter | Primitive)]
            for alternative in sorted(shaped, key=str):
                fits = only(rest, lambda m: m is not ANY and assignable(m, alternative))  # noqa: B023
                infer(fits, alternative, found)
            bare = only(rest, lambda m: m is ANY or not any(assignable(m, a) for a in shaped))
            if bare is not NEVER:
                pairwise([bare], (a for a in alternatives if isinstance(a, TypeParameter)))
        case _ if isinstance(source, UnionType):
            pairwise(sorted(members(source), key=str), [target] * len(members(source)))
        case Iterates(element) if source is not ANY and (given := element_of(source)):
            infer(given, element, found)
        case _ if isinstance(source, Between):
            pairwise(sorted(members(source), key=str), [target] * len(members(source)))
        case Array(element) if array := as_array(source):
            infer(array.element, element, found)
        case Tuple(elements) if isinstance(source, Tuple):
            pairwise(source.elements, elements)
        case Named(interface, arguments) if isinstance(source, Named):
            pairwise(source.arguments if source.interface is interface else (), arguments)
        case Function([wanted]) if len(offered := overloads_of(source)) == 1:
            pairwise([offered[0].returns], [wanted.returns])
            pairwise(filter(None, [offered[0].guards]), filter(None, [wanted.guards]))
        case Object(fields, _, entry) if shape := shape_of(source):
            given_fields = dict(shape.fields)
            for name, member in fields:
                pairwise([given_fields[name].type] if name in given_fields else (), [member.type])
            if parts := list(shape.parts()):
                pairwise([either(*parts)], filter(None, [entry]))
