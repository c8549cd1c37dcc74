"""Lists, tuples, sets and dicts, and the comprehensions that begin as they do.

After `[x.real`, nobody knows yet whether `for x in` will follow. So the first element is checked
*tentatively*: a fault that comes from a variable is only noted, as a doubt. If a comma or the
bracket follows, the doubt refuses it. If a `for` does, the element is checked again, in its scope.
"""

from __future__ import annotations

from typing import NamedTuple

from chopchop import Leaf, fold
from chopchop.rules import Refused, require, rule, through

from . import forms, hints, names, operators
from .state import Inferred, ProgramState, Tentative, Tree
from .syntax import ast
from .targets import Typing, assigned, target
from .types import Instance, Value, either, is_placeholder

_LONGEST_TUPLE = 16
"""Of a longer one, the type at each place is not kept."""


class Gathered(NamedTuple):
    """The elements of a display so far."""

    types: tuple[Value, ...]
    is_counted: bool
    state: ProgramState
    origin: str | None


def tentatively(state: ProgramState, level: Tentative) -> ProgramState:
    return state if state.place.tentative >= level else state.at(tentative=level)


def confirmed(before: ProgramState, state: ProgramState) -> ProgramState:
    """The state after a first element that was begun in `before`, and that no `for` follows."""
    for doubt in state.doubts if state.doubts else ():
        if doubt[1] > before.place.tentative:
            raise Refused(state.doubts.where(doubt))
    return state.back_at(before.place)


@rule
def display(
    rest: Tree, typed: Typing, kind: str, first: Tree, before: ProgramState, head: Inferred
) -> Inferred:
    """What follows the `first` element of a `tuple`, `list`, `set` or `dict`."""
    if isinstance(rest, ast.Comprehension):
        element = comprehension(rest, typed, first, before, head.state, kind == "tuple")
        value = _container("GeneratorType" if kind == "tuple" else kind, element.type, before)
        return Inferred(value, element.state, element.origin)
    state = confirmed(before, head.state)
    if rest is None and kind == "tuple":
        return head._replace(state=state)
    start = Gathered((head.type,), not isinstance(first, ast.Starred), state, head.origin)
    types, is_counted, state, origin = elements(rest, typed, start)
    if kind == "tuple" and is_counted:
        return Inferred(forms.tuple_of(types, state.world.standard), state, origin)
    value = _container(kind, either(types), state)
    if kind == "list" and is_counted and all(map(forms.is_type, types)):
        value = value._replace(items=types)  # As in `Callable[[int], str]`.
    return Inferred(value, state, origin)


def _container(kind: str, element: Value, state: ProgramState) -> Instance:
    parts = [element]
    if kind == "dict":
        parts = list(element.items) if type(element) is Instance and element.items else [None] * 2
    parts = [None if is_placeholder(part) else part for part in parts]
    module = "types" if kind == "GeneratorType" else "builtins"
    return operators.container(f"{module}.{kind}", parts, state.world)


@rule
def elements(node: Tree, typed: Typing, before: Gathered) -> Gathered:
    match node:
        case None | ast.Nothing():
            return before
        case ast.More(inner):
            return elements(inner, typed, before)
        case ast.Then(earlier, last):
            return elements(last, typed, elements(earlier, typed, before))
    value = typed(node, before.state)
    types, is_counted = (*before.types, value.type), not isinstance(node, ast.Starred)
    if len(types) > _LONGEST_TUPLE:
        types, is_counted = (either(types),), False
    return Gathered(
        types, is_counted and before.is_counted, value.state, before.origin or value.origin
    )


class Clauses(NamedTuple):
    """What the clauses of a comprehension have done so far."""

    state: ProgramState
    taken: frozenset[str]
    """The names that `:=` binds, which a `for` may not."""
    doubted: tuple[tuple[str, Tentative], ...]
    may_be_async: bool
    origin: str | None = None


def comprehension(
    node: Tree,
    typed: Typing,
    element: Tree,
    before: ProgramState,
    tentative: ProgramState,
    is_generator: bool,
) -> Inferred:
    """The type of `element`, in the scope of the clauses in `node`."""
    taken = _bound_inside(element)
    require("yield" not in taken, "a comprehension cannot yield")
    require(not taken or before.place.kind != "class", "in a class, a comprehension cannot use :=")
    doubted = tuple([doubt for doubt in tentative.doubts if doubt not in before.doubts])
    may_be_async = is_generator or before.place.kind == "async"
    clauses = clause(node.children[0], typed, Clauses(before, taken, doubted, may_be_async))
    clauses = through(node.children[1], clause.given(typed), clauses, _may_end)
    value = typed(element, clauses.state)
    state = value.state._replace(place=before.place, iterated=before.iterated)
    return Inferred(value.type, state, clauses.origin or value.origin)


def _may_end(clauses: Clauses) -> None:
    """The second check would refuse an unknown name too, but the search learns of it sooner so."""
    for name, level in clauses.doubted if not clauses.state.place.tentative else ():
        if level == Tentative.NAMES:
            names.value_of(name, clauses.state)


@rule
def clause(node: Tree, typed: Typing, before: Clauses) -> Clauses:
    state = before.state
    if doubted := [name for name, _ in before.doubted if name not in state.iterated]:
        hints.prefer_binding(node, list(dict.fromkeys(doubted)))
    if isinstance(node, ast.IfClause):
        test = typed(node.children[0], state)
        taken = before.taken | _bound_inside(node.children[0])
        return before._replace(state=names.narrowed(test), taken=taken)
    is_async, targets, iterable = node.children
    require(is_async is None or before.may_be_async, "`async for` is outside an async function")
    where, state = target(targets, typed, before.taken, state)
    hints.prefer_anything(iterable)
    source = typed(iterable, state.at(in_iterable=True))
    state = source.state.back_at(state.place).at(in_comprehension=True)
    try:
        element = None if is_async else operators.element_of(source.type, state.world)
        state = assigned(where, element, state, in_comprehension=True)
    except Refused as refusal:
        state = assigned(where, None, state.doubting(source.origin, refusal), in_comprehension=True)
    return before._replace(state=state, origin=before.origin or source.origin)


@fold
def _bound_inside(tree: Tree) -> frozenset[str]:
    """The names that `:=` binds in an expression, and the word `yield` if it yields."""
    if isinstance(tree, Leaf):
        return frozenset()
    children = tree.children[:1] if isinstance(tree, ast.Lambda) else tree.children
    found = frozenset[str]().union(*[_bound_inside(child) for child in children if child])
    if isinstance(tree, ast.Yield | ast.YieldFrom):
        return found | {"yield"}
    return found | {tree.children[0].text} if isinstance(tree, ast.Walrus) else found
