"""Grammar-flow analysis: a fold with an infinite domain, as a sound pruner.

Each space of the grammar gets a summary that holds the values of all its trees. A node is refused
if it cannot be what is wanted even with summaries for its unfinished children. A finished text is
judged by its own value.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from math import inf
from typing import Any

import networkx as nx

from chopchop.analysis.algebra import Algebra, Production
from chopchop.analysis.intervals import Interval
from chopchop.analysis.leaves import NumeralLeaves, Partition, ReadLeaves
from chopchop.analysis.summaries import SummarizedNode, Summary, SummaryAlgebra
from chopchop.analysis.wants import Context, Range, Want
from chopchop.automata import decimals
from chopchop.automata.texts import ANYTHING, Texts
from chopchop.errors import ChopChopError
from chopchop.smallest import smallest
from chopchop.space.nodes import Cons, Empty, Leaf, Space, done, refuse, union
from chopchop.space.pruner import Pruner
from chopchop.space.visit import shape_of

_EXACT_DEPTH = 2
"""Levels of left recursion that get an exact demand. Deeper ones share one that is widened."""
_PLAIN_ROUNDS = 6
"""Rounds of joining before widening starts, so that a space without recursion stays exact."""
_CACHED_MOVES = 4096


class FlowAnalysis(SummaryAlgebra):
    """The summaries of a grammar's spaces, and the pruners that consult them.

    If a list of numbers that are not negative must sum to 1, the rest of any list has the summary
    `Interval(0, inf)`. So after `[0.5,` the next number is asked to lie in `Interval(0, 0.5)`.
    """

    def __init__(self, algebra: Algebra, domain: Any, value_of: Callable[[Any], Any]) -> None:
        super().__init__(algebra, domain)
        self._value_of = value_of
        self._productions = [head for head in algebra.heads if isinstance(head, Production)]
        self._leaves = {terminal: self._leaf_summary(terminal) for terminal in algebra.leaves}
        summaries, small = self._summaries(), self._smallest()
        self._root = summaries[algebra.root]
        self._frames: dict[Any, SummarizedNode] = {}
        """For each shape, the frame in which nothing is finished."""
        self._steering: dict[Any, tuple[Summary, ...]] = {}
        """For the shapes of lists, the values of the children's smallest trees."""
        self._loops: dict[Any, tuple[SummarizedNode, ...]] = {}
        """For each left-recursive shape, the frames that can wrap one another."""
        self._read_shapes(summaries, small)
        self._moves = lru_cache(maxsize=_CACHED_MOVES)(self._move)

    def where(self, condition: Any, why: str) -> Callable[[Any], Any]:
        want: Want = Range(condition) if isinstance(condition, Interval) else Context(condition)
        if not want.admits(self, self._root):
            raise ChopChopError(
                f"no text meets the condition on fold `{self._algebra.name}`: it is false of "
                f"{', '.join(map(repr, self._root)) or 'every text'}, the summary of all texts. A "
                "condition must be true of a summary if any value in it may meet it."
            )

        def open_part(node: Any, want: Want) -> Any:
            return self._narrow(node, want, inner, why)

        def whole(node: Any) -> Any:
            if (tree := done(node)) is None:
                return open_part(node, want)
            if type(value := self._value_of(tree)) is Empty:
                return value
            return node if want.admits(self, (value,)) else refuse(why)

        inner, outer = Pruner(open_part), Pruner(whole)
        inner.name = outer.name = self._algebra.name
        return outer

    def _leaf_summary(self, terminal: str) -> Summary:
        algebra, leaves = self._algebra, self._algebra.leaves[terminal]
        if (texts := algebra.few_texts(terminal)) is not None:
            return self.joined(map(leaves.value, texts))
        if isinstance(leaves, NumeralLeaves):
            negative = algebra.shortest(terminal, decimals.between(None, 0, without_zero=True))
            bounds = leaves.summary.meet(Interval(-inf if negative else 0, inf))
            return (bounds,) if bounds else ()
        if isinstance(leaves, ReadLeaves):
            return (leaves.summary,)
        assert isinstance(leaves, Partition)
        return self.joined(leaves.values)

    def _summaries(self) -> dict[Space, Summary]:
        """The summary of each space of the grammar."""
        heads = self._algebra.heads

        def grown(known: dict[Space, Summary], add: Any) -> dict[Space, Summary]:
            found = defaultdict(tuple, known)
            for head, spaces in heads.items():
                if isinstance(head, str):
                    values = list(self._leaves[head])
                else:
                    children = tuple((None,) if c is None else found[c] for c in head.children)
                    values = self.results(SummarizedNode(head.shape[0], children, 0))
                found.update({space: add(found[space], values) for space in spaces})
            return found

        known: dict[Space, Summary] = {}
        for _ in range(min(len(heads), _PLAIN_ROUNDS)):
            known = grown(known, lambda old, more: self.joined((*old, *more)))
        summaries: dict[Space, Summary] = self.fixpoint(known, lambda k: grown(k, self.widened))
        return summaries

    def _smallest(self) -> dict[Space, tuple[int, Any]]:
        """The size and the value of a small tree of each space."""
        algebra = self._algebra

        def built(head: Production | str, parts: list[tuple[int, Any]]) -> tuple[int, Any] | None:
            if isinstance(head, str):
                if not (text := algebra.shortest(head, self._texts(head, Range()) or ANYTHING)):
                    return None
                size, value = len(text), algebra.leaves[head].value(text)
            else:
                size, values = 1 + sum(size for size, _ in parts), (value for _, value in parts)
                children = [None if child is None else next(values) for child in head.children]
                value = algebra.step(head.shape[0], children)
            return None if value is None or type(value) is Empty else (size, value)

        ways = [
            (space, [] if isinstance(head, str) else [c for c in head.children if c], head)
            for head, spaces in algebra.heads.items()
            for space in spaces
        ]
        return smallest(ways, built)

    def _read_shapes(
        self, summaries: dict[Space, Summary], small: dict[Space, tuple[int, Any]]
    ) -> None:
        algebra = self._algebra
        shapes_of = defaultdict(set)
        for production in self._productions:
            for space in algebra.heads[production]:
                shapes_of[space].add(production.shape)
        starts: nx.DiGraph[Any] = nx.DiGraph()
        for shape in dict.fromkeys(production.shape for production in self._productions):
            slots = [algebra.slots[shape, i] if here else {} for i, here in enumerate(shape[1])]
            hole = next((index for index, spaces in enumerate(slots) if spaces), len(slots))
            children = [self.joined(v for s in spaces for v in summaries[s]) for spaces in slots]
            present = tuple(
                c if spaces else (None,) for c, spaces in zip(children, slots, strict=True)
            )
            self._frames[shape] = SummarizedNode(shape[0], present, hole)
            for spaces in slots[hole : hole + 1]:
                starts.add_edges_from((shape, inner) for s in spaces for inner in shapes_of[s])
            if any(shape in shapes_of[s] for spaces in slots[hole + 1 :] for s in spaces):
                sized = [[small[s] for s in spaces if s in small] for spaces in slots]
                least = (min(pairs, key=lambda p: p[0], default=None) for pairs in sized)
                self._steering[shape] = tuple(
                    (pair[1],) if pair else c for pair, c in zip(least, present, strict=True)
                )
        for component in nx.strongly_connected_components(starts):
            if starts.subgraph(component).number_of_edges():
                loop = tuple(frame for s, frame in self._frames.items() if s in component)
                self._loops.update(dict.fromkeys(component, loop))

    def _narrow(self, node: Any, want: Want, again: Pruner, why: str) -> Any:
        if isinstance(node, Leaf):
            return self._narrow_leaf(node, want, why)
        shape: Any = shape_of(node)
        if shape not in self._frames:
            raise self._algebra.foreign(node)
        present = [index for index, child in enumerate(node.children) if child is not None]
        known = []
        for index in present[:-1]:
            if (tree := done(node.children[index])) is None:
                break
            if type(value := self._value_of(tree)) is Empty:
                return value
            known.append(value)
        wants, refusal = self._moves(shape, want, tuple(known))
        if not wants:
            return refusal or refuse(why)
        if not present:
            return node
        hole = present[len(known)]
        left, child, right = node.children[:hole], node.children[hole], node.children[hole + 1 :]
        return union(*[type(node)(*left, again(child, inner), *right) for inner in wants])

    def _move(self, shape: Any, want: Want, known: tuple[Any, ...]) -> tuple[list[Want], Any]:
        """What is wanted of the hole, the way to a witness first; or else the fold's refusal."""
        frame = self._frames[shape]
        present = [index for index, here in enumerate(shape[1]) if here]
        for index, value in zip(present, known, strict=False):
            frame = frame.filled((value,))._replace(hole=present[present.index(index) + 1])
        loop = () if known else self._loops.get(shape, ())
        results = self.results(frame)
        if not want.admits(self, self.joined(results)):
            return [], results[0] if results and not self.joined(results) else None
        if not present or (loop and want.loop is loop):
            return [want], None
        # Under left recursion the demands must end, so only the first few are exact.
        exact = want.depth + 1 if loop else 0
        last = frame.hole == present[-1]
        wants = []
        if exact <= _EXACT_DEPTH and last:
            loop = ()
        elif exact <= _EXACT_DEPTH and shape in self._steering and (not loop or shape[0] is Cons):
            children = frame.children[: frame.hole + 1] + self._steering[shape][frame.hole + 1 :]
            wants.append(want.inward(self, frame._replace(children=children), (), exact))
        wants.append(want.inward(self, frame, loop, 0 if loop else exact))
        return list(dict.fromkeys(filter(None, wants))), None

    def _narrow_leaf(self, leaf: Leaf, want: Want, why: str) -> Space:
        if (leaves := self._algebra.leaves.get(leaf.terminal)) is None:
            raise self._algebra.foreign(leaf)
        if (texts := self._texts(leaf.terminal, want)) is not None:
            return leaf.within(texts, why=lambda text: want.reason(leaves.value(text)) or why)
        if (finished := done(leaf)) is None:
            return leaf if want.admits(self, self._leaves[leaf.terminal]) else refuse(why)
        if type(value := leaves.value(finished.text)) is Empty:
            return value
        return leaf if want.admits(self, (value,)) else refuse(why)

    def _texts(self, terminal: str, want: Want) -> Texts | None:
        """The texts whose values are wanted, where that is a regular set."""
        leaves = self._algebra.leaves[terminal]
        if isinstance(leaves, Partition):
            return leaves.texts(frozenset(v for v in leaves.values if want.admits(self, (v,))))
        if isinstance(leaves, NumeralLeaves) and isinstance(want, Range):
            return want.numerals(leaves.summary)
        return None
