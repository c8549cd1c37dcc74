"""What `await` makes of a type, and what iterating over it yields."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import Refused

from .shapes import constraint_of, is_object, member_of, parameter_at, shape_of, tuple_element
from .types import (
    ANY,
    NEVER,
    NON_PRIMITIVE,
    SOMETHING,
    STRING,
    TRUE,
    UNDEFINED,
    UNKNOWN,
    UNSETTLED,
    WILD,
    Array,
    Named,
    Operator,
    Tuple,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import each, present, primitive
from .world import TypeWorld, is_standard, remembered

_ITERABLES = ("Iterable", "IterableIterator", "IteratorObject", "Generator")
_ITERATORS = (
    "ArrayIterator",
    "MapIterator",
    "SetIterator",
    "StringIterator",
    "RegExpStringIterator",
)
ASYNC_ITERABLES = (
    "AsyncIterable",
    "AsyncIterableIterator",
    "AsyncIteratorObject",
    "AsyncGenerator",
)


class Iteration(NamedTuple):
    """The type arguments of a `Generator`."""

    yields: Type
    returns: Type = ANY
    takes: Type = UNKNOWN


@remembered
def promised(world: TypeWorld, type_: Type) -> Type | None:
    """What a promise, or another object with a `then`, is fulfilled with."""
    if isinstance(type_, Named) and is_standard(type_, "Promise", "PromiseLike"):
        return type_.arguments[0]
    if (
        not is_object(upper := constraint_of(world, type_))
        or "then" not in shape_of(world, upper).fields
    ):
        return None
    then = member_of(world, upper, "then")
    for signature in shape_of(world, then.type).calls if then else ():
        callback = present(world.resolved(parameter_at(world, signature, 0) or NEVER))
        for called in shape_of(world, callback).calls:
            return parameter_at(world, called, 0)
    return None


@remembered
def awaited(world: TypeWorld, type_: Type) -> Type:
    """For a type parameter that may be a promise, it is decided when that is replaced."""

    def one(member: Type) -> Type:
        if (inner := promised(world, member)) is not None:
            return awaited(world, inner)
        upper = constraint_of(world, member)
        if type(member) is TypeParameter and upper in (UNKNOWN, ANY, SOMETHING, NON_PRIMITIVE):
            return Operator("awaited", (member,))
        then = is_object(upper) and shape_of(world, upper).fields.get("then")
        if then and shape_of(world, then.type).calls and not world.is_judged:
            raise Refused("this has a method `then`, but is no promise")
        return member

    return each(world.resolved(type_), one)


def iteration_of(type_: Type) -> Iteration | None:
    """Of one of the standard library's iterators and generators."""
    if isinstance(type_, Named) and is_standard(type_, *_ITERATORS):
        return Iteration(type_.arguments[0], UNDEFINED)
    names = (*_ITERABLES, *ASYNC_ITERABLES, "Iterator", "AsyncIterator")
    return (
        Iteration(*type_.arguments)
        if isinstance(type_, Named) and is_standard(type_, *names)
        else None
    )


@remembered
def element_of(world: TypeWorld, type_: Type, is_async: bool = False) -> Type | None:
    """What `for...of` yields, or with `is_async` what `for await` does."""
    type_ = constraint_of(world, type_)
    if type(type_) is UnionType:
        parts = [element_of(world, member, is_async) for member in type_.members]
        return either(*filter(None, parts)) if all(parts) else None
    if is_async:
        found = _yielded(world, type_, "[Symbol.asyncIterator]") or element_of(world, type_)
        return found and awaited(world, found)
    if type(type_) is Array:
        return world.resolved(type_.element)
    if type(type_) is Tuple:
        return world.resolved(tuple_element(world, type_))
    if type_ in WILD or primitive(type_) is STRING:
        return primitive(type_)
    return _yielded(world, type_, "[Symbol.iterator]")


def _yielded(world: TypeWorld, type_: Type, name: str) -> Type | None:
    if (iterator := _result_of(world, type_, name)) is None:
        return UNSETTLED if shape_of(world, type_).is_open else None
    if iterator in WILD:
        return iterator
    if known := iteration_of(iterator):
        # A loop and a spread send `undefined` to the iterator's `next`.
        return world.resolved(known.yields) if world.assignable(UNDEFINED, known.takes) else None
    if (step := _result_of(world, iterator, "next")) is None:
        return None
    for other in filter(None, [member_of(world, iterator, key) for key in ("return", "throw")]):
        if not (other.type in WILD or shape_of(world, present(other.type)).calls):
            return None
    values = []
    for result in members(step if name == "[Symbol.iterator]" else awaited(world, step)):
        done, value = member_of(world, result, "done"), member_of(world, result, "value")
        if not (done and done.type is TRUE):
            if value is None:
                return None
            values.append(value.type)
    return either(*values)


def _result_of(world: TypeWorld, type_: Type, name: str) -> Type | None:
    """Of a call of a method without arguments."""
    method = member_of(world, type_, name)
    if method is None or method.optional:
        return None
    if method.type in WILD:
        return method.type
    calls = [call for call in shape_of(world, method.type).calls if not call.required]
    return world.resolved(calls[0].returns) if calls else None
