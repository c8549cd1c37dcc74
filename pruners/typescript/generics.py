"""Type parameters, as a declaration lists them."""

from __future__ import annotations

from typing import Any

from chopchop.rules import narrow, require, rule, through, word

from ..values import replace
from .annotations import annotated, annotation_of, check_bound, with_parameter
from .mentions import words_in
from .scopes import TYPES, FlowScope
from .shapes import PROPERTY_KEY
from .substitution import occurs, substituted
from .syntax import Tree
from .types import (
    ANY,
    HAS_PARAMETER,
    HAS_UNSETTLED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    IntersectionType,
    Mapped,
    Operator,
    Type,
    TypeParameter,
    UnionType,
)
from .world import TypeWorld


def type_parameters(node: Tree, scope: FlowScope) -> tuple[tuple[TypeParameter, ...], FlowScope]:
    """Those of `<...>` or of `None`, and the scope that has them."""
    return ((), scope) if node is None else _listed_parameters(node, scope)


@rule
def _listed_parameters(node: Tree, scope: FlowScope) -> Any:
    parameters, inner = through(node.children[0], _type_parameter, ((), scope))
    trees = list(narrow(node.children[0]))
    later = [
        parameter
        for place, parameter in enumerate(parameters)
        if any(parameter.name in words_in(tree) for tree in trees[:place])
    ]
    if not later:
        return parameters, inner
    # In `<K extends keyof T, T>` the first bound knows of `T`, but has only a rough bound for it.
    for parameter in later:
        rough = UNMODELED if scope.world.is_judged else _rough_bound(parameter)
        bare = TypeParameter(parameter.name, parameter.owner, rough)
        scope = scope.binding(TYPES, replace(inner.types[bare.name], type=bare, is_ahead=True))
    state = ((), scope)
    for tree in trees:
        state = _type_parameter(tree, state)
    return state


def _rough_bound(parameter: TypeParameter) -> Type | None:
    """One that mentions no other parameter."""
    if type(bound := parameter.bound) is Operator and bound.name == "keyof":
        return PROPERTY_KEY
    return None if bound is None or bound.traits & (HAS_PARAMETER | HAS_UNSETTLED) else bound


@rule
def _type_parameter(node: Tree, state: tuple[tuple[TypeParameter, ...], FlowScope]) -> Any:
    (constant, leaf, extended, default), (earlier, scope) = node.children, state
    if not scope.world.library.is_judged:
        word(constant, among=["const "], why="`in` or `out` is not supported without `project=`")
    name = word(
        leaf, excluding=[p.name for p in earlier], why="that type parameter is already declared"
    )
    require(
        default or not (earlier and earlier[-1].default), "this type parameter needs a default too"
    )
    # Inside its own bound it fits any other, and stands without one afterwards.
    loose, inner = with_parameter(scope, name, UNSETTLED, "parameter")
    bare = TypeParameter(name, loose.owner)
    bound = fallback = None
    if extended:
        bound, inner = annotation_of(extended, inner)
        bound = substituted(bound, {bare.identity: bare})
        require(not _leads_to(inner.world, bound, bare), f'"{name}" cannot extend itself')
        bound = None if inner.world.resolved(bound) is ANY else bound
    if default:
        fallback, after = annotation_of(default, scope.with_notes(inner.notes))
        require(
            not any(
                _is_later(scope.types[n].type, scope)
                for n in words_in(narrow(default))
                if n in scope.types
            ),
            "a default can use only the type parameters before it",
        )
        inner = inner.noting(after.notes)
        check_bound(inner.world, fallback, substituted(bound or UNKNOWN, {bare.identity: fallback}))
    parameter = TypeParameter(name, bare.owner, bound, fallback, word(constant) == "const ")
    inner = inner.binding(TYPES, replace(inner.types[name], type=parameter))
    if bound and occurs(bare, bound) and not (scope.world.is_judged or type(bound) is Mapped):
        annotated(narrow(extended), inner)  # Only now can it be held to other bounds.
    return (*earlier, parameter), inner


def _leads_to(world: TypeWorld, bound: Type, parameter: TypeParameter) -> bool:
    """Whether the parameter is needed to learn what its own bound is."""
    if type(bound) is TypeParameter:
        return bound.identity == parameter.identity or _leads_to(
            world, bound.bound or UNKNOWN, parameter
        )
    is_open = isinstance(bound, UnionType | IntersectionType) or (
        type(bound) is Operator and bound.name == "index"
    )
    return is_open and any(_leads_to(world, part, parameter) for part in bound.parts())


def _is_later(type_: Type, scope: FlowScope) -> bool:
    binding = scope.types.get(type_.name) if type(type_) is TypeParameter else None
    return bool(binding and binding.is_ahead and binding.type is type_)
