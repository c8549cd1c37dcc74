"""Whole texts as trees, by the demand engine, which is faster than `Grammar.parse`."""

from __future__ import annotations

from itertools import count
from typing import Any

from chopchop import Constraint, done, pruner

from .syntax import GRAMMAR, Tree, ast


class ProgramParser:
    """Texts that it reads share their caches, and their equal subtrees. It is for one thread."""

    def __init__(self) -> None:
        self._constraint = Constraint(GRAMMAR, lambda space: _noted(space, self))
        self._numbers = count()
        self._finished: list[Tree] = []

    def trees(self, text: str) -> list[Tree]:
        """The list of statements in each way to read the text: `f<T>(x)` has two, `f(` has none."""
        # A pruner sees each start of the text that is a program. A last statement marks the whole.
        label = f"$end{next(self._numbers)}"
        self._finished = []
        self._constraint.accepts(f"{text}\n{label}:{{}}")
        lists = [tree.children for tree in self._finished if type(tree) is ast.Then]
        return [
            before
            for before, last in dict.fromkeys(lists)
            if type(last) is ast.Labeled and last.children[0].text == label
        ]


@pruner
def _noted(node: Tree, parser: ProgramParser) -> Any:
    if tree := done(node.children[0]):
        parser._finished.append(tree)
    return node
