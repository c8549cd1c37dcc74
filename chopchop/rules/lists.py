"""Rules for the elements of a list, which keep no element once it is checked."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from chopchop.errors import PrunerError
from chopchop.rules.checkers import Checker, Given, demanded, rule
from chopchop.rules.refusals import Refused
from chopchop.space.nodes import Cons, Nil, refuse
from chopchop.space.pruner import pruner

ElementRule = Checker[Any] | Given


@rule
def through(
    chain: Any, step: ElementRule, state: Any, end: Callable[[Any], Any] | None = None
) -> Any:
    """Thread `state` through a list: each `step(element, state)` gives the next state.

    `step` is a rule, or a rule `.given` the arguments that come before the state. The result is the
    last state. `end(state)` is called on it, and may refuse to let the list end there.
    """
    match chain:
        case Cons(first, rest):
            check, arguments = _parts(step, "through")
            return through(rest, step, check(first, *arguments, state), end)
        case Nil() | None:
            if end is not None:
                end(state)
            return state
    raise _no_list(chain, "through")


def each(chain: Any, step: ElementRule) -> Any:
    """The values of `step`, a rule or a rule `.given` its arguments, for the elements of a list."""
    check, arguments = _parts(step, "each")
    return demanded("each", chain, _Each, (Given(check, arguments),))


class _Each:
    """The requirement of `each`."""

    @staticmethod
    def narrowed(space: Any, arguments: tuple[Any, ...]) -> Any:
        return _each(space, *arguments)

    @staticmethod
    def value(tree: Any, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if not isinstance(tree, Cons | Nil | None):
            raise _no_list(tree, "each")
        [step] = arguments
        return tuple([step.rule(element, *step.arguments) for element in tree or ()])


@pruner
def _each(chain: Any, element: Given) -> Any:
    match chain:
        case Cons(None, rest):
            try:
                element.rule(None, *element.arguments)
            except Refused as refusal:
                return refuse(refusal.why)
            return Cons(None, _each(rest, element))
        case Cons(first, rest):
            return Cons(element(first), _each(rest, element))
        case Nil():
            return chain
    raise _no_list(chain, "each")


def _parts(step: ElementRule, name: str) -> tuple[Checker[Any], tuple[Any, ...]]:
    if isinstance(step, Given):
        return step.rule, step.arguments
    if isinstance(step, Checker):
        return step, ()
    raise PrunerError(f"`{name}` takes a @rule, or a rule `.given` arguments, not {step!r}.")


def _no_list(node: Any, name: str) -> PrunerError:
    return PrunerError(f"`{name}` takes a list, and was given a {node.__class__.__name__}.")
