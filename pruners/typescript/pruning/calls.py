"""Calls and `new`: each argument is checked against the overloads that those before it leave."""

from __future__ import annotations

from chopchop import Cons, done, union

from ...values import Value, value
from .. import calls, checker
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import FlowScope
from ..syntax import ANY_VALUE, ast
from ..types import Iterates, Type, TypeParameter, contains, either
from ..wants import ITERABLE, Typed, TypeWant
from . import containers, type_annotations


@value
class _Arguments(Value):
    """A call, as far as it has been read."""

    overloads: calls.Overloads
    scope: FlowScope
    context: Type | None
    written: tuple[Tree, ...] = ()


@rule
def call(node: Tree, function: Typed, want: TypeWant) -> Pruned:
    overloads = calls.callee(function)
    _check_result(overloads, want, function)
    start = _Arguments(overloads, function.scope, calls.guide(overloads, want.context))
    given = _arguments(node.children[0], start, function.scope)
    if finished := done(given):
        want.check(calls.call(function, finished, want.context))
    return ast.Call(given)


@rule
def construction(node: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    name, type_arguments, given = node.children
    classes = [text for text in scope.library.classes if _is_global(text, scope)]
    name = name.among(classes, why=lambda text: f'"{text}" is no class that may be used here')
    if (class_ := done(name)) is None:
        return ast.New(name, type_arguments, given)
    overloads = checker.constructors(class_, None, scope)
    if type_arguments is not None:
        count = max(len(overload.variables) for overload in overloads)
        type_arguments = type_annotations.type_arguments(type_arguments, count, scope.library)
        if (written := done(type_arguments)) is None:
            return ast.New(name, type_arguments, given)
        overloads = checker.constructors(class_, written, scope)
    _check_result(overloads, want, "this")
    given = _arguments(
        given, _Arguments(overloads, scope, calls.guide(overloads, want.context)), scope
    )
    if finished := done(given):
        want.check(checker.constructed(finished, overloads, scope, want.context))
    return ast.New(name, type_arguments, given)


def _is_global(name: str, scope: FlowScope) -> bool:
    binding = scope.names.get(name)
    return binding is not None and binding.depth == 0


def _check_result(overloads: calls.Overloads, want: TypeWant, callee: object) -> None:
    """Refuse the opening bracket if no overload returns what is wanted."""
    results = [overload.returns for overload in overloads]
    if not any(
        contains(t, lambda part: isinstance(part, TypeParameter)) or want.admits(t) for t in results
    ):
        want.require(results[0], f"what {callee} returns")


@rule
def _arguments(node: Tree, call: _Arguments, scope: FlowScope) -> Pruned:
    match node:
        case Cons(first, rest):
            first = _argument(first, call, scope)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            written = (*call.written, finished)
            overloads = calls.viable(call.overloads, written, call.scope, call.context)
            scope = containers.after_element(finished, scope, _want(call))
            return Cons(
                first,
                _arguments(rest, _Arguments(overloads, call.scope, call.context, written), scope),
            )
    if all(len(call.written) < overload.required for overload in call.overloads):
        raise IllTyped(
            lambda: f"{call.overloads[0]} needs {call.overloads[0].required} argument(s)"
        )
    return node


def _want(call: _Arguments) -> TypeWant:
    position = len(call.written)
    type_ = calls.next_argument(call.overloads, call.written, position, call.scope, call.context)
    return TypeWant("this argument", type_)


def _argument(child: Tree, call: _Arguments, scope: FlowScope) -> Pruned:
    position = len(call.written)
    rests = [s.rest for s in call.overloads if s.rest and position >= len(s.parameters)]
    spread = TypeWant(ITERABLE.place, Iterates(either(*rests))) if rests else None
    narrowed = containers.element(child, scope, _want(call), spread)
    if position and (len(call.overloads) > 1 or call.overloads[0].variables):
        # It has to agree with the arguments before it. A witness can, by writing `0 as any`.
        return union(narrowed, type_annotations.same(narrowed, ANY_VALUE))
    return narrowed
