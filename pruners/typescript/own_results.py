"""In `identity(() => 1)` the function is its own context, and so returns `1` and not `number`.

`tsc` works out the result of a function without a context only when it is needed. If that is after
the call, the type of the parameter has become the type of the function itself, and the literal is
kept. To compare the function with another needs its result sooner, and widens the literal.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .contexts import element_context, member_context, signature_context, wants_tuple
from .mentions import returned_by
from .shapes import is_generic, is_object, shape_of
from .syntax import Tree, ast, elements
from .types import HAS_VARIABLE, InferenceVariable, Operator, Type, members
from .world import TypeWorld


class _ArgumentPart(NamedTuple):
    """Where a part of an argument stands. Two functions with the same place are compared."""

    variables: frozenset[Type] = frozenset()
    """Those that are inferred from it, or from a value around it."""
    steps: tuple[object, ...] = ()
    """The way to it. Of the steps before its variables were met, only the strings are kept."""

    def at(self, step: object) -> _ArgumentPart:
        return _ArgumentPart(self.variables, (*self.steps, step))


class OwnResults(NamedTuple):
    """The bodies of such functions in one argument, and the variables that they decide."""

    bodies: frozenset[Tree]
    variables: frozenset[Type]


def own_results(
    world: TypeWorld, arguments: Iterable[tuple[Tree, Type | None]]
) -> dict[int, OwnResults]:
    """By the position of each argument that has any. Each comes with the type of its parameter."""
    found = [
        (position, place, body)
        for position, (tree, taken) in enumerate(arguments)
        if taken and taken.traits & HAS_VARIABLE
        for place, body in _functions(world, tree, taken, _start(position, taken))
    ]
    counts = Counter(place for _, place, _ in found)
    results: dict[int, OwnResults] = {}
    for position, place, body in found:
        if counts[place] == 1:
            bodies, variables = results.get(position, (frozenset(), frozenset()))
            results[position] = OwnResults(bodies | {body}, variables | place.variables)
    return results


def _start(position: int, taken: Type) -> _ArgumentPart:
    """For `...rest: T`, each argument is an element of its own in a tuple."""
    return _ArgumentPart(steps=(str(position),) if type(taken) is Operator else ())


def _functions(
    world: TypeWorld, tree: Tree, context: Type | None, place: _ArgumentPart
) -> Iterator[tuple[_ArgumentPart, Tree]]:
    if not place.variables:
        if not (context and context.traits & HAS_VARIABLE):
            return
        if variables := _variables(world, context):
            kept = [step for step in place.steps if isinstance(step, str)]
            place, context = _ArgumentPart(variables, tuple(kept)), None
    parts: list[tuple[Tree, Type | None, _ArgumentPart]] = []
    match tree:
        case ast.Arrow() | ast.ShortArrow() | ast.FunctionValue() | ast.ObjectMethod():
            body, signature = tree.children[-1], signature_context(world, context)
            if place.variables:
                yield place, body
            parts = [(r, signature and signature.returns, place.at(())) for r in returned_by(body)]
        case ast.Object(listed):
            named = [(_name(part), part) for part in elements(listed)]
            keys = frozenset([name for name, _ in named])
            for name, part in named:
                value = part if type(part) is ast.ObjectMethod else part.children[-1]
                if type(part) is ast.Spread:
                    parts.append((value, context, place))
                else:  # The members under an index signature are united, and not compared.
                    step = name if _is_indexed(world, context, name) else (name, keys)
                    parts.append((value, member_context(world, context, name), place.at(step)))
        case ast.List(listed):
            is_tuple = wants_tuple(world, context) or place.steps[-1:] == (ast.ConstCast,)
            for position, part in enumerate(elements(listed)):
                at = position if is_tuple else None
                parts.append((part, element_context(world, context, at), place.at(at)))
        case ast.AfterHole(inner):
            parts = [(inner, context, place)]
        case ast.Extend(left, ast.ConstCast()):
            parts = [(left, context, place.at(ast.ConstCast))]
        case ast.Parenthesized(inner) | ast.Comma(_, inner) | ast.Access(inner, ast.Assertion()):
            parts = [(inner, context, place)]
        case ast.Extend(_, ast.Choice(one, other)) | ast.Extend(one, ast.Operation(_, other)):
            parts = [(one, context, place), (other, context, place)]
    for part, its_context, its_place in parts:
        yield from _functions(world, part, its_context, its_place)


def _variables(world: TypeWorld, context: Type) -> frozenset[Type]:
    """Those that take a value as a whole, as in `T`, `T | null` and `Partial<T>`."""
    parts = list(filter(is_generic, members(world.resolved(context))))
    for part in parts:
        parts += part.parts() if part.traits & HAS_VARIABLE else ()
    return frozenset([part for part in parts if type(part) is InferenceVariable])


def _name(part: Tree) -> str:
    key = part.children[type(part) is ast.ObjectMethod]
    while type(key) in (ast.Computed, ast.Constant):
        key = key.children[0]
    return str(getattr(key, "text", "")).strip("\"'")


def _is_indexed(world: TypeWorld, context: Type | None, name: str) -> bool:
    choices = members(world.resolved(context)) if context else ()
    return any(is_object(c) and shape_of(world, c).index_for(name) for c in choices)
