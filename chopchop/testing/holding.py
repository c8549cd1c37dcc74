"""Accepted texts that hold a node of a given shape, which random texts would seldom come upon."""

from __future__ import annotations

from dataclasses import replace
from itertools import product
from random import Random
from typing import Any

from chopchop import Constraint, Join, LimitError, pruner, union
from chopchop.space.visit import Shape, shape_of

_STEPS = 1_000
"""The patience of a search. Many fail, because the prefix has not declared what the node needs."""
_LONGEST_START = 500
"""In characters. Each search reads its start again, with empty caches."""


class MissingShapes:
    """The shapes of a grammar that no accepted text has had, and searches for texts with them.

    A use of a name needs its declaration, and the search does not think of writing one. So it
    starts from each text that was the first to hold some other shape, such as a declaration.
    """

    def __init__(self, constraint: Constraint) -> None:
        self._constraint = constraint
        self._missing: dict[Shape, Constraint | None] = {
            (shape.constructor, tuple([child is not None for child in shape.children])): None
            for shape in constraint.grammar.shapes
        }
        self._starts = [""]
        self._tried: set[tuple[Shape, str]] = set()

    def cross_off(self, text: str, tree: Any) -> None:
        """Notes the shapes of an accepted text."""
        nodes, before = [tree], len(self._missing)
        for node in nodes:
            if isinstance(node, Join):
                self._missing.pop(shape_of(node), None)
                nodes += node.children
        if len(self._missing) < before and len(text) <= _LONGEST_START:
            self._starts.append(text)

    def search(self, random: Random, seconds: float) -> str | None:
        """One more try. It goes on from the end of a text, or if that cannot be, from inside it."""
        pairs = [pair for pair in product(self._missing, self._starts) if pair not in self._tried]
        if not pairs:
            return None
        shape, start = random.choice(pairs)
        self._tried.add((shape, start))
        if (narrower := self._missing[shape]) is None:
            grammar, pruners = self._constraint.grammar, self._constraint.pruners
            limits = replace(self._constraint.limits, witness_steps=_STEPS)
            narrower = Constraint(grammar, lambda s: _holding(s, shape), *pruners, limits=limits)
            self._missing[shape] = narrower
        try:
            if not narrower.realizable(start):
                start = start[: random.randint(0, len(start))]
            text: str | None = narrower.complete(start, time_limit=seconds)
        except LimitError:  # The extra pruner may pass a limit that the constraint alone keeps.
            return None
        return text


@pruner
def _holding(node: Any, shape: Shape) -> Any:
    if shape_of(node) == shape:
        return node
    children = getattr(node, "children", ())
    return union(
        *[
            type(node)(*children[:index], _holding(child, shape), *children[index + 1 :])
            for index, child in enumerate(children)
            if child is not None
        ]
    )
