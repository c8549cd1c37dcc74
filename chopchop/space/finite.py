"""A fold with a finite domain, as a tree automaton: an exact pruner that demands sets of values.

The hole is asked for every value that some values of its right siblings make good. A pruner does
not know which rule it is in, so the siblings' values are split into classes that each rule has
wholly or not at all. There is an alternative for each class, often just one, not for each value.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.errors import ChopChopError, LimitError
from chopchop.space.algebra import Algebra, Production, Slot, reason_of
from chopchop.space.leaves import Partition
from chopchop.space.nodes import Empty, Leaf, Space, done, refuse, union
from chopchop.space.pruner import Pruner
from chopchop.space.visit import shape_of

MAX_CASES = 5_000_000
"""Combinations of children's values, over all the rules."""

Wanted = bytes
"""A set of values: one byte, 0 or 1, for each."""


class _Axis(NamedTuple):
    """One child of a table."""

    child: int
    values: NDArray[np.intp]
    places: dict[int, int]
    costs: NDArray[np.float64]
    classes: list[NDArray[np.intp]]
    """Places on the axis, grouped by the spaces that have them."""


class _Table(NamedTuple):
    axes: list[_Axis]
    results: NDArray[np.int32]
    """Values by number. A refusal is negative, and -1 is a case that no rule has."""


class Automaton:
    def __init__(self, algebra: Algebra, value_of: Callable[[Any], Any]) -> None:
        self._algebra, self._value_of = algebra, value_of
        self._values: list[Any] = []
        self._numbers: dict[tuple[type, Any], int] = {}
        self._refusals: dict[str | None, int] = {"": -1}
        self._costs: dict[Space, dict[int, int]] = defaultdict(dict)
        """For each space, its values, with the size of the smallest tree that has each."""
        self._tables = {shape: self._table(shape, cases) for shape, cases in self._run().items()}
        self._plans = lru_cache(maxsize=4096)(self._plan)
        self._pruner = Pruner(self._narrow)
        self._pruner.name = algebra.name

    def where(self, condition: Callable[[Any], object], why: str) -> Callable[[Any], Any]:
        wanted = bytes(
            bool(self._may_meet(condition, number)) for number in range(len(self._values))
        )
        return lambda space: self._demand(space, wanted, why)

    def _may_meet(self, condition: Callable[[Any], object], number: int) -> object:
        """A condition is written for the values of one part of the grammar, not for operators."""
        try:
            return condition(self._values[number])
        except Exception:
            if number in self._costs[self._algebra.root]:
                raise
            return False

    def _number(self, value: Any) -> int:
        if type(value) is Empty:
            return self._refusals.setdefault(reason_of(value), -1 - len(self._refusals))
        number = self._numbers.setdefault((type(value), value), len(self._values))
        if number == len(self._values):
            self._values.append(value)
        return number

    def _run(self) -> dict[Any, array[int]]:
        """Every case that arises, smallest trees first: the children's values and the result."""
        algebra, values, order = self._algebra, self._values, count()
        cases: dict[Any, array[int]] = {}
        queue: list[tuple[int, int, Production | str, int]] = []
        offered: dict[Production, dict[int, int]] = defaultdict(dict)
        users: dict[Space, list[tuple[Production, int]]] = defaultdict(list)
        total = 0

        def combine(production: Production, choices: list[dict[int, int]]) -> None:
            nonlocal total
            if (total := total + prod(map(len, choices))) > MAX_CASES:
                raise self._too_large()
            constructor, best = production.shape[0], offered[production]
            found = cases[production.shape]
            children = product(*[[values[n] if n >= 0 else None for n in c] for c in choices])
            sizes = map(sum, product(*[choice.values() for choice in choices]))
            for numbers, given, size in zip(product(*choices), children, sizes, strict=True):
                result = self._number(algebra.step(constructor, given))
                found.extend((*numbers, result))
                if result >= 0 and size < best.get(result, size + 1):
                    best[result] = size
                    heappush(queue, (size + 1, next(order), production, result))

        for head in algebra.heads:
            if isinstance(head, str):
                for size, number in self._leaf_values(head):
                    heappush(queue, (size, next(order), head, number))
                continue
            cases.setdefault(head.shape, array("i"))
            for index, child in enumerate(head.children):
                if child is not None:
                    users[child].append((head, index))
            if not any(head.shape[1]):
                combine(head, [{-1: 0}] * len(head.children))
        while queue:
            size, _, head, number = heappop(queue)
            for space in algebra.heads[head]:
                if number not in self._costs[space]:
                    self._costs[space][number] = size
                    for user, index in users[space]:
                        choices = [{-1: 0} if c is None else self._costs[c] for c in user.children]
                        combine(user, [*choices[:index], {number: size}, *choices[index + 1 :]])
        return cases

    def _leaf_values(self, terminal: str) -> Iterator[tuple[int, int]]:
        for value in (leaves := self._partition(terminal)).values:
            text = self._algebra.shortest(terminal, leaves.texts(frozenset([value])))
            if text is not None:
                yield len(text), self._number(value)

    def _partition(self, terminal: str) -> Partition:
        if not isinstance(leaves := self._algebra.leaves[terminal], Partition):
            raise ChopChopError(
                f"fold `{self._algebra.name}` has a finite domain, so {terminal} needs finitely "
                "many values: use Leaves.classes, Leaves.integers or Leaves.remainders"
            )
        return leaves

    def _too_large(self) -> LimitError:
        return LimitError(
            f"fold `{self._algebra.name}` has more than {MAX_CASES:,} combinations of children's "
            "values. Use a smaller domain, rules with fewer children, or a domain with a join."
        )

    def _table(self, shape: Any, cases: array[int]) -> _Table:
        axes = [self._axis((shape, index)) for index, here in enumerate(shape[1]) if here]
        if prod(sizes := [len(axis.values) for axis in axes]) > MAX_CASES:
            raise self._too_large()
        rows = np.array(cases, np.int32).reshape(-1, len(shape[1]) + 1)
        results = np.full(sizes, -1, np.int32)
        places = tuple(np.searchsorted(axis.values, rows[:, axis.child]) for axis in axes)
        results[places] = rows[:, -1] if axes else rows[0, -1]
        return _Table(axes, results)

    def _axis(self, slot: Slot) -> _Axis:
        spaces = [self._costs[space] for space in self._algebra.slots[slot]]
        values = sorted({number for space in spaces for number in space})
        classes = defaultdict(list)
        for place, number in enumerate(values):
            classes[tuple(number in space for space in spaces)].append(place)
        return _Axis(
            slot[1],
            np.array(values, np.intp),
            {number: place for place, number in enumerate(values)},
            np.array([min(s[n] for s in spaces if n in s) for n in values], np.float64),
            [np.array(places, np.intp) for places in classes.values()],
        )

    def _demand(self, child: Any, wanted: Wanted, why: str | None) -> Any:
        return None if child is None else self._pruner(child, wanted, child._reason(why))

    def _narrow(self, node: Any, wanted: Wanted, why: str | None) -> Any:
        if isinstance(node, Leaf):
            return self._narrow_leaf(node, wanted, why)
        if (table := self._tables.get(shape := shape_of(node))) is None:
            raise self._algebra.foreign(node)
        known = []
        # The last child gets an exact demand, so it is not waited for, and a list keeps no trees.
        for axis in table.axes[:-1]:
            if len(axis.values) == 1:
                known.append(0)
            elif (tree := done(node.children[axis.child])) is None:
                break
            elif type(value := self._value_of(tree)) is Empty:
                return value
            else:
                known.append(axis.places[self._numbers[type(value), value]])
        plans, own = self._plans(shape, wanted, tuple(known))
        why = own or why
        options = [
            type(node)(*[c if w is None else self._demand(c, w, why) for c, w in wants])
            for wants in (zip(node.children, plan, strict=True) for plan in plans)
        ]
        return union(*options) if options else refuse(why or "")

    def _narrow_leaf(self, leaf: Leaf, wanted: Wanted, why: str | None) -> Space:
        if leaf.terminal not in self._algebra.leaves:
            raise self._algebra.foreign(leaf)
        leaves = self._partition(leaf.terminal)
        numbers = ((value, self._numbers.get((type(value), value))) for value in leaves.values)
        values = frozenset(value for value, n in numbers if n is not None and wanted[n])
        if not values:
            return refuse(why or "")
        return leaf.within(
            leaves.texts(values), why=lambda text: reason_of(leaves.value(text)) or why or ""
        )

    def _plan(
        self, shape: Any, wanted: Wanted, known: tuple[int, ...]
    ) -> tuple[list[list[Wanted | None]], str | None]:
        """A demand for each child in each alternative, and the fold's reason if it has just one."""
        table = self._tables[shape]
        results = table.results[known]
        # Refusals are negative, so they index the zeros at the end.
        good = np.frombuffer(wanted + bytes(len(self._refusals)), np.bool_)[results]
        reasons = {why for why, n in self._refusals.items() if why and (results == n).any()}
        own = reasons.pop() if len(reasons) == 1 and (good | (results < 0)).all() else None
        if not table.axes or not good.any():
            return [[None] * len(shape[1])] * bool(good.any()), own
        hole, *right = table.axes[len(known) :]
        choices: list[list[NDArray[np.intp]]] = []
        for classes in product(*[axis.classes for axis in right]):
            part = good[np.ix_(np.arange(len(hole.values)), *classes)]
            viable = np.flatnonzero(part.reshape(len(part), -1).any(axis=1))
            choices += [[viable, *classes]] if len(viable) else []
        plans = []
        for choice in (*self._steering(good, hole, right), *choices):
            plan: list[Wanted | None] = [None] * len(shape[1])
            unasked = [(a, slice(None)) for a in table.axes[: len(known)] if len(a.values) == 1]
            for axis, places in (*unasked, *zip((hole, *right), choice, strict=True)):
                chosen = np.zeros(len(self._values), np.bool_)
                chosen[axis.values[places]] = True
                plan[axis.child] = chosen.tobytes()
            plans.append(plan)
        return plans, own

    @staticmethod
    def _steering(
        good: NDArray[np.bool_], hole: _Axis, right: list[_Axis]
    ) -> list[list[NDArray[np.intp]]]:
        """The values of the smallest tree, for witnesses, if the cheapest hole leads elsewhere."""
        if not right:
            return []
        sizes = np.where(good, sum(np.ix_(hole.costs, *[axis.costs for axis in right])), np.inf)
        totals = sizes.reshape(len(sizes), -1).min(axis=1)
        viable = np.isfinite(totals)
        cheapest = viable & (hole.costs == hole.costs[viable].min())
        if (totals[cheapest] == totals.min()).all():
            return []
        return [[np.array([place]) for place in np.unravel_index(sizes.argmin(), sizes.shape)]]
