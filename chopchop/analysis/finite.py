"""A fold with a finite domain, as a tree automaton: an exact pruner that demands sets of values.

The hole is asked for every value that some values of its right siblings make good. A pruner does
not know which rule it is in, so the siblings' values are split into classes that each rule has
wholly or not at all. There is an alternative for each class, often just one, not for each value.
"""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.analysis.algebra import Algebra, Production, Slot, reason_of
from chopchop.analysis.leaves import Partition
from chopchop.automata.texts import Words
from chopchop.errors import ChopChopError, LimitError
from chopchop.limits import Limits
from chopchop.space.nodes import Empty, Leaf, Space, done, refuse, union
from chopchop.space.pruner import Pruner
from chopchop.space.visit import shape_of

_CASES_PER_LEAF_VALUE = 200
"""Finding the shortest text with some value takes about as long as this many runs of the fold."""
_CACHED_PLANS = 4096

Wanted = bytes
"""A set of values: one byte, 0 or 1, for each."""
Places = NDArray[np.intp]
_Plan = list[Wanted | None]
"""One alternative: a demand for each child that has one."""


class _Axis(NamedTuple):
    """One child of a table."""

    child: int
    values: NDArray[np.intp]
    places: dict[int, int]
    costs: NDArray[np.float64]
    classes: list[NDArray[np.bool_]]
    """The values in groups. Those of one group occur in the same spaces of the grammar."""


class _CaseTable(NamedTuple):
    """The fold's results on one shape, with an axis for each child that is present."""

    axes: list[_Axis]
    results: NDArray[np.int32]
    """Values by number. A refusal is negative, and -1 is a case that no rule has."""
    cases: list[Places]
    """For each value, where it is in the flattened results."""


class FiniteAnalysis:
    """A fold's results for every combination of children's values, and the pruner that reads them.

    If a product must be odd, the table for `Mul` shows that only (odd, odd) gives that. So each
    child is asked for the set {odd}. Values are numbered, and a set of them is a `Wanted`.
    """

    def __init__(self, algebra: Algebra, value_of: Callable[[Any], Any], limits: Limits) -> None:
        self._algebra, self._value_of, self._limits = algebra, value_of, limits
        self._values: list[Any] = []
        self._numbers: dict[tuple[type, Any], int] = {}
        self._refusals: dict[str | None, int] = {"": -1}
        self._costs: dict[Space, dict[int, int]] = defaultdict(dict)
        """For each space, its values, with the size of the smallest tree that has each."""
        self._tables = {shape: self._table(shape, cases) for shape, cases in self._run().items()}
        self._plans = lru_cache(maxsize=_CACHED_PLANS)(self._plan)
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
        leaves = [self._partition(head) for head in algebra.heads if isinstance(head, str)]
        total = for_leaves = _CASES_PER_LEAF_VALUE * sum(
            len(each.values[: self._limits.fold_cases]) for each in leaves
        )
        if total > self._limits.fold_cases:
            raise self._too_large()

        def combine(production: Production, choices: list[dict[int, int]]) -> None:
            nonlocal total
            if (total := total + prod(map(len, choices))) > self._limits.fold_cases:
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
        next_count = 0
        while queue:
            if total >= next_count:
                next_count = 2 * total - for_leaves + 1
                self._check_prospects([(head, number) for _, _, head, number in queue])
            size, _, head, number = heappop(queue)
            for space in algebra.heads[head]:
                if number not in self._costs[space]:
                    self._costs[space][number] = size
                    for user, index in users[space]:
                        choices = [{-1: 0} if c is None else self._costs[c] for c in user.children]
                        combine(user, [*choices[:index], {number: size}, *choices[index + 1 :]])
        return cases

    def _check_prospects(self, queued: list[tuple[Production | str, int]]) -> None:
        """Raises early, if the values that are known so far already make too many cases."""
        heads = self._algebra.heads
        values = defaultdict(set, {space: set(costs) for space, costs in self._costs.items()})
        for head, number in queued:
            for space in heads[head]:
                values[space].add(number)
        productions = (head for head in heads if isinstance(head, Production))
        cases = sum(prod(len(values[c]) for c in each.children if c) for each in productions)
        if cases > self._limits.fold_cases:
            raise self._too_large()

    def _leaf_values(self, terminal: str) -> Iterator[tuple[int, int]]:
        for value in (leaves := self._partition(terminal)).values:
            # A search through the states of `Leaves.remainders` for each value would be quadratic.
            numeral = str(value) if type(value) is int else ""
            is_own = bool(numeral) and leaves.value(numeral) == value
            text = self._algebra.shortest(terminal, Words.of([numeral])) if is_own else None
            if text is None:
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
            f"fold `{self._algebra.name}` has more than {self._limits.fold_cases:,} combinations "
            "of children's values. Use a smaller domain, rules with fewer children or a domain "
            "with a join, or raise Limits.fold_cases in the grammar's `limits`."
        )

    def _table(self, shape: Any, cases: array[int]) -> _CaseTable:
        axes = [self._axis((shape, index)) for index, here in enumerate(shape[1]) if here]
        if prod(sizes := [len(axis.values) for axis in axes]) > self._limits.fold_cases:
            raise self._too_large()
        rows = np.array(cases, np.int32).reshape(-1, len(shape[1]) + 1)
        results = np.full(sizes, -1, np.int32)
        places = tuple(np.searchsorted(axis.values, rows[:, axis.child]) for axis in axes)
        results[places] = rows[:, -1] if axes else rows[0, -1]
        order = np.argsort(results, axis=None, kind="stable")
        starts = np.searchsorted(results.ravel()[order], np.arange(len(self._values)))
        return _CaseTable(axes, results, np.split(order, starts)[1:])

    def _axis(self, slot: Slot) -> _Axis:
        spaces = [self._costs[space] for space in self._algebra.slots[slot]]
        values = sorted({number for space in spaces for number in space})
        kinds = [tuple(number in space for space in spaces) for number in values]
        return _Axis(
            slot[1],
            np.array(values, np.intp),
            {number: place for place, number in enumerate(values)},
            np.array([min(s[n] for s in spaces if n in s) for n in values], np.float64),
            [np.array([kind == one for kind in kinds]) for one in dict.fromkeys(kinds)],
        )

    def _demand(self, child: Any, wanted: Wanted, why: str | None) -> Any:
        return None if child is None else self._pruner(child, wanted, child.kept_reason(why))

    def _narrow(self, node: Any, wanted: Wanted, why: str | None) -> Any:
        if isinstance(node, Leaf):
            return self._narrow_leaf(node, wanted, why)
        shape: Any = shape_of(node)
        if (table := self._tables.get(shape)) is None:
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
        plans = self._plans(shape, wanted, tuple(known))
        if why:  # Only `explain` carries reasons.
            why = self._own_reason(table.results[tuple(known)], wanted) or why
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

    def _plan(self, shape: Any, wanted: Wanted, known: tuple[int, ...]) -> list[_Plan]:
        table = self._tables[shape]
        if known or not table.axes:
            cases = np.flatnonzero(self._good(table.results[known], wanted))
        else:
            numbers = np.flatnonzero(np.frombuffer(wanted, np.bool_))
            cases = np.concatenate([np.zeros(0, np.intp), *[table.cases[n] for n in numbers]])
        if not table.axes or not len(cases):
            return [[None] * len(shape[1])] * len(cases)
        axes = table.axes[len(known) :]
        places = np.unravel_index(cases, [len(axis.values) for axis in axes])
        unasked = [(a, np.arange(1)) for a in table.axes[: len(known)] if len(a.values) == 1]
        plans = []
        for choice in (*_steering(axes, places), *_by_class(axes, places)):
            plan: _Plan = [None] * len(shape[1])
            for axis, some in (*unasked, *zip(axes, choice, strict=True)):
                chosen = np.zeros(len(self._values), np.bool_)
                chosen[axis.values[some]] = True
                plan[axis.child] = chosen.tobytes()
            plans.append(plan)
        return plans

    def _good(self, results: NDArray[np.int32], wanted: Wanted) -> NDArray[np.bool_]:
        # Refusals are negative, so they index the zeros at the end.
        return np.frombuffer(wanted + bytes(len(self._refusals)), np.bool_)[results]

    def _own_reason(self, results: NDArray[np.int32], wanted: Wanted) -> str | None:
        """The fold's reason, if that alone rules out the cases that are not good."""
        reasons = [why for why, n in self._refusals.items() if why and (results == n).any()]
        alone = len(reasons) == 1 and (self._good(results, wanted) | (results < 0)).all()
        return reasons[0] if alone else None


def _by_class(axes: list[_Axis], places: Sequence[Places]) -> Iterator[list[Places]]:
    """For each choice of a class for each right sibling, the hole's places in the good cases."""
    for classes in product(*[axis.classes for axis in axes[1:]]):
        inside = np.ones(len(places[0]), np.bool_)
        for members, column in zip(classes, places[1:], strict=True):
            inside &= members[column]
        if inside.any():
            yield [places[0][inside], *map(np.flatnonzero, classes)]


def _steering(axes: list[_Axis], places: Sequence[Places]) -> Iterator[list[Places]]:
    """The case with the smallest tree, as a first alternative that steers witnesses.

    It is left out where every cheapest value of the hole leads to a tree that is as small.
    """
    costs = [axis.costs[column] for axis, column in zip(axes, places, strict=True)]
    sizes = np.sum(costs, axis=0)
    smallest = np.flatnonzero(sizes == sizes.min())
    if not np.isin(places[0][costs[0] == costs[0].min()], places[0][smallest]).all():
        yield [column[smallest[:1]] for column in places]
