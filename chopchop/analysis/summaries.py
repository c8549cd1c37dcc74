"""Summaries: what is known of the values of a space, and how a fold computes with that."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

from chopchop.analysis.algebra import Algebra, LeafText
from chopchop.errors import PrunerError
from chopchop.space.nodes import Empty, Join

_ROUNDS = 200
"""Widenings of one value, after which the widening is taken not to end."""

Summary = tuple[Any, ...]
"""Values that between them hold every value of a space."""


class SummarizedNode(NamedTuple):
    """A node with a summary for each child, and the index of the child that is being written."""

    constructor: type[Join]
    children: tuple[Summary, ...]
    hole: int

    def filled(self, summary: Summary) -> SummarizedNode:
        children = (*self.children[: self.hole], summary, *self.children[self.hole + 1 :])
        return SummarizedNode(self.constructor, children, self.hole)


class SummaryAlgebra:
    """A fold's step, lifted from values to summaries by the `join` and `widen` of its domain.

    For a fold that adds, the results of `Add` on the summaries `(Interval(1, 2),)` and
    `(Interval(0, inf),)` are `[Interval(1, inf)]`.
    """

    def __init__(self, algebra: Algebra, domain: Any) -> None:
        self._algebra, self._domain = algebra, domain

    def results(self, frame: SummarizedNode) -> list[Any]:
        """The fold's step on each combination of a frame's values, refusals included."""
        return [
            self._algebra.step(frame.constructor, values) for values in product(*frame.children)
        ]

    def joined(self, values: Iterable[Any]) -> Summary:
        """Words stay apart. The other values become one, which comes last."""
        possible = [value for value in values if type(value) is not Empty]
        words = sorted(dict.fromkeys(v for v in possible if isinstance(v, LeafText)))
        others = [value for value in possible if not isinstance(value, LeafText)]
        return (*words, reduce(self._domain.join, others)) if others else tuple(words)

    def widened(self, old: Summary, more: Iterable[Any]) -> Summary:
        """A summary that holds `old` and `more`, and that can grow only finitely often."""
        new = self.joined((*old, *more))
        if new == old or not old or isinstance(old[-1], LeafText):
            return new
        return (*new[:-1], self._domain.widen(old[-1], new[-1]))

    def fixpoint(self, start: Any, grow: Callable[[Any], Any]) -> Any:
        """Applies `grow` until nothing changes."""
        for _ in range(_ROUNDS + len(self._algebra.heads)):
            if (grown := grow(start)) == start:
                return start
            start = grown
        raise PrunerError(
            f"the summaries of fold `{self._algebra.name}` keep growing. Repeated, `widen` must "
            "reach a value that `join` no longer changes."
        )
