"""Operators, subscripts and iteration, by the special methods of their operands."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from chopchop.rules import Refused, require

from . import forms
from .calls import CallArguments, result_of
from .members import attribute, is_built_in, lacks, owner_of
from .types import (
    NONE,
    Alternatives,
    Instance,
    Routine,
    TypeForm,
    Value,
    World,
    arguments_as,
    described,
    either,
    is_of,
    lineage,
    options,
    shallow,
    substituted,
)

_ARITHMETIC = dict(
    zip(
        "+ - * / // % ** @ << >> & | ^".split(),
        "add sub mul truediv floordiv mod pow matmul lshift rshift and or xor".split(),
        strict=True,
    )
)
_ORDER = {"<": ("lt", "gt"), ">": ("gt", "lt"), "<=": ("le", "ge"), ">=": ("ge", "le")}
_SIGNS = {"-": "__neg__", "+": "__pos__", "~": "__invert__"}


def _special(value: Value, method: str, world: World, *given: Value) -> Value:
    """The result of a special method. It refuses if there is none, or if it does not take that."""
    require(not lacks(value, world, method))
    has_own = type(value) is Instance and owner_of(value.cls, method, world)
    routine = attribute(value, method, world) if has_own else None
    return result_of(routine, CallArguments(given), world) if type(routine) is Routine else None


def _any_way(ways: list[Callable[[], Value]], why: Callable[[], str]) -> Value:
    """A value with several possible types is refused only if every one of them is."""
    results = []
    for way in ways:
        try:
            results.append(way())
        except Refused:
            continue
    if not results:
        raise Refused(why())
    return either(results)


@lru_cache(8192)
def binary(sign: str, left: Value, right: Value, world: World) -> Value:
    """`sign` is an arithmetic operator, one of order, or an augmented assignment's."""
    if sign == "|" and (forms.is_type(left) or forms.is_type(right)):
        return TypeForm(either([forms.denoted(left), forms.denoted(right)]))
    if left is None or right is None:
        is_kept = sign[-1] == "=" and sign not in _ORDER and _is_mutable(left)
        if is_kept or (sign == "%" and is_of(left, "builtins.str")):
            return Instance(left.cls, is_exact=left.is_exact) if type(left) is Instance else None
        return None
    return _any_way(
        [
            lambda one=one, other=other: _between(sign, one, other, world)  # type: ignore[misc]
            for one in options(left)
            for other in options(right)
        ],
        lambda: f"{sign} does not apply to {described(left)} and {described(right)}",
    )


def _is_mutable(value: Value) -> bool:
    return any(is_of(value, f"builtins.{name}") for name in ("list", "set", "dict"))


def _between(sign: str, left: Value, right: Value, world: World) -> Value:
    attempts = []
    if sign in _ORDER:
        forward, backward = _ORDER[sign]
    else:
        forward = _ARITHMETIC[sign.removesuffix("=")]
        backward = f"r{forward}"
        if sign.endswith("=") and not lacks(left, world, f"__i{forward}__"):
            attempts.append((left, f"i{forward}", right))
    attempts += [(left, forward, right), (right, backward, left)]
    for one, method, other in attempts:
        try:
            result = _special(one, f"__{method}__", world, other)
        except Refused:
            continue
        # A method of a built-in class leaves to another class what it may not know.
        is_certain = is_built_in(other) or not is_built_in(one)
        if method == f"i{forward}" and _is_mutable(one) and type(one) is Instance:
            return one if one.is_declared or one == other else Instance(one.cls)
        return result if is_certain else None
    # Order may come from `total_ordering`, and another library's stubs may be incomplete.
    is_certain = is_built_in(left) and is_built_in(right)
    require(not is_certain and (sign in _ORDER or not all(map(_is_modest, (left, right)))))
    return None


def _is_modest(value: Value) -> bool:
    """Whether its class tells all the operators that it has. A library's `Sequence` may not."""
    if type(value) is not Instance:
        return True
    is_abstract = value.cls.name.startswith("typing.") and not value.is_declared
    return not (is_abstract or value.cls.name.startswith(("numpy.", "numbers.")))


def compared(left: Value, right: Value, world: World) -> Value:
    """The result of `==`, which some classes make an array."""
    is_plain = all(map(is_built_in, (*options(left), *options(right))))
    return world.standard.instance("builtins.bool") if is_plain else None


def unary(sign: str, value: Value, world: World) -> Value:
    match value:
        case Instance(literal=(int(number) | float(number),)) if sign == "-":
            return value._replace(literal=(-number,))
    return _any_way(
        [lambda each=each: _special(each, _SIGNS[sign], world) for each in options(value)],  # type: ignore[misc]
        lambda: f"{sign} does not apply to {described(value)}",
    )


def require_method(value: Value, world: World, what: str, *methods: str) -> None:
    if all(lacks(each, world, *methods) for each in options(value)):
        raise Refused(f"{described(value)} cannot be {what}")


@lru_cache(8192)
def indexed(value: Value, index: Value, world: World) -> Value:
    if forms.is_type(value):
        is_tuple = type(index) is Instance and index.items is not None
        given = index.items if type(index) is Instance and is_tuple else [index]
        return forms.subscripted(value, given or (), world.standard)
    if type(value) is Instance and value.items and type(index) is Instance and index.literal:
        place, count = index.literal[0], len(value.items)
        if len(index.literal) == 1 and isinstance(place, int) and -count <= place < count:
            return value.items[place]
    if is_of(value, "builtins.dict") and type(value) is Instance and not value.is_declared:
        return value.arguments[1] if len(value.arguments) == 2 else None
    return _any_way(
        [lambda each=each: _special(each, "__getitem__", world, index) for each in options(value)],  # type: ignore[misc]
        lambda: f"{described(value)} cannot be indexed by {described(index)}",
    )


def _argument(value: Value, ancestor: str, place: int, world: World) -> Value:
    """What `value` has for one parameter of a generic class of `typing`."""
    cls = world.standard.instance(ancestor).cls
    if type(value) is Alternatives:
        present = [each for each in value.options if not is_of(each, NONE)]
        return either([_argument(each, ancestor, place, world) for each in present])
    if type(value) is Instance and cls in lineage(value.cls):
        return (*arguments_as(value, cls), None)[place]
    return None


@lru_cache(4096)
def element_of(value: Value, world: World) -> Value:
    """It refuses what is not iterable."""
    require_method(value, world, "iterated", "__iter__", "__getitem__")
    if type(value) is Instance and not value.cls.name.startswith(
        ("builtins.", "typing.", "types.")
    ):
        try:  # The class may iterate otherwise than its bases do.
            iterator = _special(value, "__iter__", world)
        except Refused:
            return None
        return _argument(iterator, "typing.Iterable", 0, world)
    return _argument(value, "typing.Iterable", 0, world)


def awaited(value: Value, world: World) -> Value:
    require_method(value, world, "awaited", "__await__")
    return _argument(value, "typing.Awaitable", 0, world)


def entered(value: Value, world: World) -> Value:
    require_method(value, world, "entered by `with`", "__enter__")
    try:
        return _special(value, "__enter__", world)
    except Refused:
        return None


def container(name: str, elements: list[Value], world: World) -> Instance:
    """A new list, set, dict or generator, with the type of its elements for each parameter."""
    instance = world.standard.instance(name, *[shallow(each, 1) for each in elements])
    return instance._replace(is_exact=True)


def as_declared(annotated: Value) -> Value:
    """The type of a variable that the program declares so."""
    value = substituted(annotated, {})
    return either(
        each._replace(is_declared=True, literal=()) if type(each) is Instance else each
        for each in options(value)
    )
