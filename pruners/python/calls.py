"""Whether arguments fit a callee, and what the call then gives."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from chopchop.rules import Refused

from . import forms
from .fitting import Degree, Matching, fits
from .members import ancestors, attribute, lacks, owner_of
from .types import (
    ANY_PARAMETERS,
    NONE,
    Alternatives,
    ClassObject,
    FormalParameter,
    Instance,
    ModuleObject,
    Overload,
    PythonClass,
    Routine,
    TypeVariable,
    Value,
    World,
    described,
    either,
    forced,
    is_of,
    options,
    substituted,
)

_MAKERS = {
    *("collections.namedtuple", "dataclasses.make_dataclass", "dataclasses.field"),
    *("builtins.type", "builtins.super", "typing.NamedTuple", "typing.NewType", "typing.cast"),
}
"""Their stubs say less, or something else, than a type checker knows of their results."""


class CallArguments(NamedTuple):
    """The arguments of a call, as far as they are written."""

    positional: tuple[Value, ...] = ()
    """Those before the first `*`."""
    keywords: tuple[tuple[str, Value], ...] = ()
    has_sequence: bool = False
    has_mapping: bool = False

    def without_types(self) -> CallArguments:
        keywords = tuple(sorted((name, None) for name, _ in self.keywords))
        return self._replace(positional=(None,) * len(self.positional), keywords=keywords)


@lru_cache(4096)
def routine_of(callee: Value, world: World) -> Routine | None:
    """What runs when `callee` is called, or `None` if that is not known. It refuses a number."""
    match callee:
        case Routine(binding="static" | "method"):
            return callee
        case ClassObject(instance, is_exact):
            return _constructor(instance, is_exact, world)
        case Instance() | ModuleObject() if lacks(callee, world, "__call__"):
            raise Refused(f"{described(callee)} cannot be called")
        case Instance(cls) if owner_of(cls, "__call__", world):
            method = attribute(callee, "__call__", world)
            return method if type(method) is Routine else None
        case Alternatives():
            first, *others = [each for each in callee.options if not is_of(each, NONE)]
            if not others:
                return routine_of(first, world)
            # Methods of several classes can still be held to the parameters that they all have.
            if type(first) is Routine and all(_shape(each) == _shape(first) for each in others):
                return forms.without_types(forms.without_results(first))
    return None


def _shape(value: Value) -> object:
    if type(value) is not Routine:
        return None
    return len(value.receiver), [[each[:3] for each in one.parameters] for one in value.overloads]


def _constructor(instance: Instance, is_exact: bool, world: World) -> Routine | None:
    cls = instance.cls
    if cls.is_dynamic or (cls.name.startswith("enum.") and cls.metaclass):
        return None
    made = instance._replace(arguments=instance.arguments or cls.parameters, is_exact=is_exact)
    overloads: tuple[Overload, ...] = (Overload(ANY_PARAMETERS, made),)
    if not is_exact or forms.is_enumeration(cls):
        return Routine(cls.name, overloads)
    for owner in ancestors(cls, world):
        table = owner.table(world)
        name = next((name for name in ("__init__", "__new__") if name in table.members), None)
        if owner.name == "builtins.object":
            overloads = (Overload((FormalParameter("self", "/"),), made),)
        elif name and type(method := table.members[name]) is Routine:
            result = made if owner is cls else made._replace(arguments=instance.arguments)
            overloads = tuple([_making(each, name, result) for each in method.overloads])
        elif not name and table.is_finished and owner.is_record:
            overloads = (Overload(_fields(owner, world), made),)
        elif not name and table.is_finished:
            continue
        break
    return Routine(cls.name, overloads, receiver=(None,))


def _making(overload: Overload, name: str, made: Instance) -> Overload:
    if name == "__new__":
        result = forced(overload.result)
        if result is None:
            return overload._replace(result=made._replace(is_exact=False))
        if type(result) is not TypeVariable and not (
            type(result) is Instance and not made.arguments
        ):
            return overload
    return overload._replace(result=made)


def _fields(cls: PythonClass, world: World) -> tuple[FormalParameter, ...]:
    records = [each for each in reversed(ancestors(cls, world)) if each.is_record]
    fields = list({f.name: f for each in records for f in each.table(world).fields}.values())
    if any(field.kind for field in fields):  # Their order is not certain.
        fields = [FormalParameter(field.name, "", True) for field in fields]
    return (FormalParameter("self", "/"), *fields)


def _paired(
    overload: Overload, given: int, arguments: CallArguments, is_whole: bool
) -> list[tuple[Value, FormalParameter]] | str:
    """Each argument with its parameter, or why they cannot be paired. `given` are bound already."""
    parameters = overload.parameters
    slots = [each for each in parameters if each.kind in ("/", "")]
    rest = next((each for each in parameters if each.kind == "*"), None)
    count = given + len(arguments.positional)
    if count > len(slots) and rest is None:
        most = max(len(slots) - given, 0)
        return f"takes at most {most} positional argument{'s' * (most != 1)}"
    places = [*slots, *[rest] * count][given:count]
    pairs = [(v, place) for v, place in zip(arguments.positional, places, strict=True) if place]
    filled = {each.name for each in slots[:count]}
    named = {each.name: each for each in parameters if each.kind in ("", "=")}
    others = next((each for each in parameters if each.kind == "**"), None)
    for name, value in arguments.keywords:
        if name in named and name in filled:
            return f"has been given {name} already"
        if (place := named.get(name, others)) is None:
            return f"has no parameter {name}"
        pairs.append((value, place))
        filled.update([name] * (name in named))
    for each in parameters if is_whole else ():
        is_spread = (arguments.has_sequence and each.kind in ("/", "")) or (
            arguments.has_mapping and each.kind != "/"
        )
        if not (each.is_optional or each.name in filled or is_spread):
            return f"needs an argument for {each.name or 'each parameter'}"
    return pairs


def misfit(parameters: tuple[FormalParameter, ...], arguments: CallArguments) -> str | None:
    """Why those parameters cannot take those arguments, whatever their types."""
    pairs = _paired(Overload(parameters), 0, arguments, is_whole=True)
    return pairs if isinstance(pairs, str) else None


@lru_cache(8192)
def result_of(
    routine: Routine, arguments: CallArguments, world: World, is_whole: bool = True
) -> Value:
    """It refuses arguments that no overload takes. Unless they are whole, more may follow."""
    results: dict[bool, list[Value]] = {True: [], False: []}
    reasons = []
    receiver = routine.receiver[0] if routine.receiver else None
    is_binding = type(receiver) is Instance and receiver.is_declared
    for overload in routine.overloads:
        pairs = _paired(overload, len(routine.receiver), arguments, is_whole)
        if isinstance(pairs, str):
            reasons.append((False, pairs))
            continue
        matching, degree = Matching(world, dict(routine.known), is_binding), Degree.YES
        if receiver and overload.parameters and overload.parameters[0].kind != "*":
            wanted = forced(overload.parameters[0].annotation)
            degree = max(matching.fit(receiver, wanted), Degree.UNLIKELY)
        for value, parameter in pairs:
            degree = min(degree, matching.fit(value, wanted := forced(parameter.annotation)))
            if degree == Degree.NO:
                wanted = substituted(wanted, dict(routine.known)) or wanted
                name = parameter.name or "its argument"
                reasons.append(
                    (True, f"takes {described(wanted)} for {name}, not {described(value)}")
                )
                break
        else:
            if not is_whole:
                return None
            result = substituted(forced(overload.result), matching.solution)
            results[degree > Degree.UNLIKELY].append(result)
            if degree == Degree.YES and not (arguments.has_sequence or arguments.has_mapping):
                break
            if result is None and degree > Degree.UNLIKELY:
                break
    if not (results[True] or results[False]):
        raise Refused(f"{described(routine)} {max(reasons, key=lambda each: each[0])[1]}")
    if routine.name in _MAKERS or (not results[True] and len(routine.overloads) > 1):
        return None
    return either(results[True] or results[False])


@lru_cache(4096)
def open_parameters(routine: Routine, arguments: CallArguments) -> tuple[FormalParameter, ...]:
    """The parameters, of any overload, that the next argument could be for."""
    found = []
    given = len(routine.receiver)
    count, named = given + len(arguments.positional), dict(arguments.keywords)
    for overload in routine.overloads:
        if not isinstance(_paired(overload, given, arguments, False), str):
            for index, each in enumerate(overload.parameters):
                if each.kind in ("*", "**", "=") or index >= count:
                    is_next = index == count and each.kind in ("/", "")
                    kind = "=" if each.kind == "" and not is_next else each.kind
                    if each.name not in named and (is_next or each.kind != "/"):
                        found.append(each._replace(kind=kind))
    return tuple(found)


def open_keywords(routine: Routine, arguments: CallArguments) -> frozenset[str] | None:
    """The keywords that may still be given, or `None` for any."""
    parameters = open_parameters(routine, arguments)
    if any(each.kind == "**" for each in parameters):
        return None
    return frozenset(each.name for each in parameters if each.kind in ("", "="))


def next_types(routine: Routine, arguments: CallArguments) -> list[Value]:
    """What the overloads declare for the next positional argument. It is empty if none has one."""
    parameters = open_parameters(routine, arguments)
    return [forced(each.annotation) for each in parameters if each.kind in ("/", "", "*")]


@lru_cache(4096)
def use_of_generators(routine: Routine, world: World) -> Degree:
    """`YES` if its first parameter is for an iterable, and `UNLIKELY` if for any object."""
    generator = world.standard.instance("types.GeneratorType")._replace(is_exact=True)
    degree = Degree.NO
    for wanted in next_types(routine, CallArguments()):
        for option in options(wanted):
            is_any = is_of(option, "builtins.object") or type(option) is TypeVariable
            if fits(generator, option, world):
                degree = max(degree, Degree.UNLIKELY if is_any else Degree.YES)
    return degree


@lru_cache(4096)
def missing_kinds(routine: Routine, arguments: CallArguments) -> tuple[str, ...]:
    """The kinds of the parameters that the first overload which still fits has no argument for."""
    given, named = len(routine.receiver), dict(arguments.keywords)
    for overload in routine.overloads:
        if not isinstance(_paired(overload, given, arguments, False), str):
            count = given + len(arguments.positional)
            left = [p for i, p in enumerate(overload.parameters) if i >= count or p.kind == "="]
            return tuple([p.kind for p in left if not p.is_optional and p.name not in named])
    return ()
