"""`@pruner`: a function of one node becomes a function of whole spaces."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import update_wrapper
from types import MethodType
from typing import Any

from chopchop.errors import PrunerError
from chopchop.space.demands import NOTHING, Demand, Demands
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import Root


class Pruner(Narrowing):
    """What `@pruner` makes. A call on a child runs nothing, and notes a demand on that child."""

    def __init__(self, body: Callable[..., Any]) -> None:
        update_wrapper(self, body)
        super().__init__(getattr(body, "__name__", repr(body)), body)

    def __call__(self, space: Any, /, *arguments: Any, **named: Any) -> Any:
        if space is None:
            return None
        if named:
            arguments = positional(self.body, space, arguments, named)
        try:
            narrowed = space.narrowed_by
        except AttributeError:
            raise PrunerError(f"pruner `{self.name}` was given {space!r}, not a space") from None
        return narrowed(self, arguments)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        """As a method, a pruner is one pruner for each instance."""
        if instance is None:
            return self
        return vars(instance).setdefault(self.name, Pruner(MethodType(self.body, instance)))

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Like a function, a pruner is pickled by its name."""
        if isinstance(self.body, MethodType):
            return getattr, (self.body.__self__, self.name)
        return self.__qualname__  # type: ignore[attr-defined, no-any-return]

    def __repr__(self) -> str:
        return f"<pruner {self.name}>"


def pruner(body: Callable[..., Any]) -> Pruner:
    """Make a pruner of a pure function of one `Join` or `Leaf`, and hashable arguments.

        @pruner
        def odds(node):
            match node:
                case Lit(digits):
                    return Lit(digits.matching("[0-9]*[13579]"))
                case Add(left, right):
                    return Add(odds(left), odds(right))

    The function returns `EMPTY`, the same constructor with the same children narrowed, or a
    `union` of those. Recursive calls are deferred, and a call that is met again closes a cycle.
    """
    return Pruner(body)


def positional(
    body: Callable[..., Any], first: Any, arguments: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Any, ...]:
    """The arguments after the first, all by position, so that equal calls look equal."""
    bound = inspect.signature(body).bind(first, *arguments, **named)
    bound.apply_defaults()
    if bound.kwargs:
        raise PrunerError(
            f"`{body.__name__}` takes `{next(iter(bound.kwargs))}` by keyword only. "
            "Let it be passed by position too."
        )
    return bound.args[1:]


def root_demand(demands: Demands, pruners: Sequence[Callable[[Any], Any]]) -> Demand:
    """The demand that a constraint's functions from space to space make of a whole text.

    Each function becomes a pruner of `Root`, the node that stands above the start rule.
    """

    def lifted(function: Callable[[Any], Any]) -> Narrowing:
        name = getattr(function, "__name__", repr(function))
        return Narrowing(name, lambda node: Root(function(node.children[0])))

    demand = NOTHING
    for function in pruners:
        demand = demands.meet(demand, demands.call(lifted(function), ()))
    return demand
