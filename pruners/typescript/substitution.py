"""Putting types in the place of type parameters and of inference variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from .types import (
    HAS_PARAMETER,
    HAS_VARIABLE,
    NEVER,
    UNKNOWN,
    Conditional,
    InferenceVariable,
    Mapped,
    Operator,
    Signature,
    Type,
    TypeParameter,
    UnionType,
)

Chosen = Mapping[tuple[str, object], Type]
"""A type for the identity of each parameter."""


def pairing(
    parameters: Iterable[TypeParameter], types: Iterable[Type]
) -> dict[tuple[str, object], Type]:
    return {p.identity: type_ for p, type_ in zip(parameters, types, strict=False)}


def substituted(type_: Type, chosen: Chosen, distributes: bool = True) -> Type:
    """The type with the `chosen` types for its free parameters."""
    if not (chosen and type_.traits & HAS_PARAMETER):
        return type_
    changed: dict[Type, Type] = {}  # A part can be repeated thousands of times.

    def change(part: Type) -> Type:
        if not part.traits & HAS_PARAMETER:
            return part
        if type(part) is TypeParameter and (found := chosen.get((part.name, part.owner))):
            return found
        if (found := changed.get(part)) is None:
            found = changed[part] = _inside(part, chosen, change, distributes)
        return found

    return change(type_)


def _inside(type_: Type, chosen: Chosen, change: Callable[[Type], Type], distributes: bool) -> Type:
    if distributes and (subject := _distributed_over(type_)):
        value = chosen.get(subject.identity)
        if value and (type(value) is UnionType or value is NEVER or value.is_deferred):
            # Its members are known only once it is resolved.
            each = TypeParameter(subject.name, ("each", subject.owner))
            body = substituted(type_, {**chosen, subject.identity: each})
            return Operator("each", (each, value, body))
    if hidden := [p.identity for p in _binders(type_) if p.identity in chosen]:
        visible = {key: value for key, value in chosen.items() if key not in hidden}
        return substituted(type_, visible, distributes)
    return type_.map(change)


def _binders(type_: Type) -> Iterable[TypeParameter]:
    match type_:
        case Signature():
            return type_.variables
        case Mapped():
            return (type_.key,)
        case Conditional():
            return type_.inferred
    return ()


def _distributed_over(type_: Type) -> TypeParameter | None:
    subject = None
    if type(type_) is Conditional:
        subject = type_.checked
    elif type(type_) is Mapped and type_.source and type_.keys is keys_of(type_.source):
        subject = type_.source
    return subject if type(subject) is TypeParameter else None


def keys_of(type_: Type) -> Type:
    return Operator("keyof", (type_,))


def bound_of(parameter: TypeParameter) -> Type:
    return substituted(parameter.bound or UNKNOWN, {parameter.identity: parameter})


def instantiated(signature: Signature, types: Iterable[Type]) -> Signature:
    """The signature without type parameters, and with `types` in their place."""
    s = signature
    plain = Signature(
        s.parameters, s.required, s.rest, s.returns, (), s.predicate, s.is_method, s.this
    )
    result = substituted(plain, pairing(s.variables, types))
    assert isinstance(result, Signature)
    return result


def generalized(signature: Signature, parameters: tuple[TypeParameter, ...]) -> Signature:
    """The generic signature of a function, whose body has these rigid parameters.

    They are renamed, so that no call from the body can confuse its own with the callee's.
    """
    renamed = pairing(parameters, [TypeParameter(p.name, ("bound", p.owner)) for p in parameters])
    variables = []
    for parameter in parameters:
        owner = ("bound", parameter.owner)
        bound, default = (
            t and substituted(t, renamed) for t in (parameter.bound, parameter.default)
        )
        variables.append(TypeParameter(parameter.name, owner, bound, default, parameter.is_const))
        renamed[parameter.identity] = variables[-1]
    s = substituted(signature, renamed)
    assert isinstance(s, Signature)
    return Signature(
        s.parameters,
        s.required,
        s.rest,
        s.returns,
        tuple(variables),
        s.predicate,
        s.is_method,
        s.this,
    )


def filled(type_: Type, choose: Callable[[InferenceVariable], Type]) -> Type:
    """The type with what `choose` gives for each inference variable."""

    def change(part: Type) -> Type:
        if not part.traits & HAS_VARIABLE:
            return part
        return choose(part) if type(part) is InferenceVariable else part.map(change)

    return change(type_)


def occurs(part: Type, whole: Type) -> bool:
    if part is whole:
        return True
    return part.depth < whole.depth and any(occurs(part, inner) for inner in whole.parts())
