"""`@predicate`: a test of finished subtrees, as a pruner."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any

from chopchop.errors import PrunerError
from chopchop.space.nodes import Empty, Join, Leaf, done, refuse
from chopchop.space.pickling import picklable
from chopchop.space.pruner import Pruner


def predicate(*kinds: type[Join] | str) -> Callable[[Callable[[Any], object]], Pruner]:
    """Make a pruner of a test, which every finished subtree of one of `kinds` must pass.

    A kind is a constructor or the name of a terminal. The test returns a truth value, or
    `refuse(why)`. It says nothing of unfinished text, so it can leave dead ends.
    """
    if not kinds or not all(
        isinstance(kind, str) or (isinstance(kind, type) and issubclass(kind, Join))
        for kind in kinds
    ):
        raise PrunerError(
            'say what a predicate tests, as in @predicate(Call) or @predicate("NAME")'
        )
    return lambda test: Predicate(test, kinds)


class Predicate(Pruner):
    """What `@predicate` makes: a pruner that tests some nodes, and hands itself to all children."""

    def __init__(self, test: Callable[[Any], object], kinds: tuple[type[Join] | str, ...]) -> None:
        super().__init__(lambda node: self._narrowed(node))
        update_wrapper(self, test, updated=())
        self._test, self.name, self.labels = test, getattr(test, "__name__", repr(test)), kinds

    def _narrowed(self, node: Any) -> Any:
        kind = node.terminal if type(node) is Leaf else type(node)
        if kind in self.labels and (tree := done(node)):
            verdict = self._test(tree)
            if type(verdict) is Empty:
                return verdict
            if not verdict:
                return refuse(f"`{self.name}` does not hold")
        return node.map(self)

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Under the decorator, the test's name belongs to the predicate."""
        if getattr(sys.modules.get(self.__module__), self.name, None) is self:
            return str(self.name)
        return Predicate, (picklable(self._test), self.labels)
