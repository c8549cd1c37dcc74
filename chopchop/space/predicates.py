"""`@predicate`: a test of finished subtrees, as a pruner."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import Any

from chopchop.errors import PrunerError
from chopchop.space.nodes import Empty, Join, Leaf, done, refuse
from chopchop.space.pruner import Pruner


def predicate(*kinds: type[Join] | str) -> Callable[[Callable[[Any], object]], Pruner]:
    """Make a pruner of a test, which every finished subtree of one of `kinds` must pass.

    A kind is a constructor or the name of a terminal. The test returns a truth value, or
    `refuse(why)`. It says nothing of unfinished text, so it can leave dead ends.
    """
    constructors = tuple(k for k in kinds if isinstance(k, type) and issubclass(k, Join))
    terminals = {kind for kind in kinds if isinstance(kind, str)}
    if not kinds or any(kind not in constructors and not isinstance(kind, str) for kind in kinds):
        raise PrunerError(
            'say what a predicate tests, as in @predicate(Call) or @predicate("NAME")'
        )

    def decorate(test: Callable[[Any], object]) -> Pruner:
        def body(node: Any) -> Any:
            tested = (
                node.terminal in terminals if type(node) is Leaf else type(node) in constructors
            )
            if tested and (tree := done(node)):
                verdict = test(tree)
                if type(verdict) is Empty:
                    return verdict
                if not verdict:
                    return refuse(f"`{everywhere.name}` does not hold")
            return node.map(everywhere)

        everywhere = Pruner(body)
        update_wrapper(everywhere, test, updated=())
        everywhere.name, everywhere.labels = getattr(test, "__name__", repr(test)), kinds
        return everywhere

    return decorate
