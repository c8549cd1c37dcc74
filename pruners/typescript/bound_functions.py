"""`f.bind(owner, a)`, whose signature in the library splits a tuple, which is not modeled."""

from __future__ import annotations

from collections.abc import Iterator

from .shapes import shape_of, spread_out
from .types import UNKNOWN, Array, Object, Signature, Type
from .world import TypeWorld


def bind_signatures(world: TypeWorld, method: Type, function: Type) -> Iterator[Signature]:
    """One for each number of arguments, if `method` is the library's `bind` of a plain function."""
    if type(function) is not Object or len(function.calls) != 1 or world.is_judged:
        return
    bind = shape_of(world, world.standard("CallableFunction")).fields["bind"].type
    bind = world.resolved(bind)
    call = spread_out(world, function.calls[0])
    if method is not bind or call.variables or (call.rest and type(call.rest) is not Array):
        return
    yield shape_of(world, bind).calls[0]
    size = len(call.parameters)
    for count in range(min(size, 1), size + 1):
        left = Signature(
            call.parameters[count:], max(call.required - count, 0), call.rest, call.returns
        )
        taken = (call.this or UNKNOWN, *call.parameters[:count])
        yield Signature(
            taken, count + 1, call.rest if count == size else None, Object(calls=(left,))
        )
