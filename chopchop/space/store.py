"""What pruning remembers: demands and finished trees, each held once, and what was run on them."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from threading import RLock
from typing import Any

from chopchop.errors import PrunerError
from chopchop.limits import Limits
from chopchop.space.demands import NOTHING, Call, Calls, Demand, Narrowing
from chopchop.space.nodes import Join, Leaf, Tree
from chopchop.space.texts import State, Texts, intersection
from chopchop.space.visit import Outcome, Shape, Trees, Visit, Wants, shape_of

_STACK_DEPTH = 24
"""Nested folds on Python's stack. A deeper one is computed first, and its callers start again."""
_MISSING = object()


class _TooDeep(BaseException):
    """Not an `Exception`, so that a fold's own handlers let it pass."""


class Store:
    """Whoever uses a store holds its `lock`."""

    def __init__(self, limits: Limits, *, explaining: bool = False) -> None:
        self.limits = limits
        self.explaining = explaining
        self.lock = RLock()
        self.demands: list[Demand] = [NOTHING]
        self.states: dict[Texts, State] = {}
        self._interned: dict[Any, Any] = {}
        self._trees: dict[tuple[Any, ...], Any] = {}
        self._outcomes: dict[tuple[Any, ...], Outcome] = {}
        self._results: dict[Outcome, Outcome] = {}
        self._texts: dict[Demand, State] = {}
        self._memo: dict[tuple[Any, ...], Any] = {}
        self._depth = 0

    def __len__(self) -> int:
        tables = (self.demands, self.states, self._trees, self._outcomes, self._memo)
        return sum(map(len, tables))

    def __bool__(self) -> bool:
        return True

    def call(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Call:
        key = (narrowing, *arguments, *map(type, arguments))  # 1 and True are different arguments.
        try:
            call: Call | None = self._interned.get(key)
        except TypeError:
            raise _unhashable(f"pruner `{narrowing.name}`", narrowing, arguments) from None
        if call is None:
            for index, argument in enumerate(arguments):
                if type(argument) in (str, tuple) and len(argument) > self.limits.text_bytes:
                    name = f"`{narrowing.parameter(index)}` of pruner `{narrowing.name}`"
                    raise self.limits.exceeded("text_bytes", f"elements in the argument {name}")
            call = Call(len(self.demands), narrowing, arguments)
            self.demands.append(call)
            self._interned[key] = call
        return call

    def meet(self, left: Demand, right: Demand) -> Demand:
        """The demand to survive both."""
        if left is NOTHING or left is right:
            return right
        if right is NOTHING:
            return left
        calls = tuple(dict.fromkeys(left.calls + right.calls))
        demand: Demand | None = self._interned.get(key := frozenset(calls))
        if demand is None:
            demand = Calls(len(self.demands), calls)
            self.demands.append(demand)
            self._interned[key] = demand
        return demand

    def join(self, constructor: type[Join], children: Trees) -> Tree:
        tree: Tree | None = self._trees.get(key := (constructor, children))
        return tree or self._finish(key, constructor(*children))

    def leaf(self, terminal: str, text: bytes) -> Tree:
        tree: Tree | None = self._trees.get(key := (terminal, text))
        return tree or self._finish(key, Leaf(terminal, text.decode()))

    def _finish(self, key: tuple[Any, ...], tree: Tree) -> Tree:
        tree._store, tree._passed = self, NOTHING
        self._trees[key] = tree
        return tree

    def outcome(
        self, demand: Demand, shape: Shape, trees: Trees = (), whole: Tree | None = None
    ) -> Outcome:
        """What `demand` asks of a node whose first children, or `whole` self, are finished."""
        outcome = self._outcomes.get(key := (demand, shape, whole or trees))
        if outcome is None:
            if type(demand) is Call:
                outcome = Visit(self, shape, trees, whole).run(demand)
            else:
                outcome = self._intersected(demand, shape, trees, whole)
            # Most runs end alike. Holding each result once spares the garbage collector.
            outcome = self._outcomes[key] = self._results.setdefault(outcome, outcome)
        return outcome

    def _intersected(
        self, demand: Demand, shape: Shape, trees: Trees, whole: Tree | None
    ) -> Outcome:
        width = 1 if isinstance(shape, str) else len(shape[1])
        joint = Outcome(((NOTHING,) * width,), 0)
        for call in demand.calls:
            outcome = self.outcome(call, shape, trees, whole)
            if not outcome.alternatives:
                return outcome
            if len(joint.alternatives) * len(outcome.alternatives) > self.limits.work:
                raise self.limits.exceeded("work", "alternatives for one node")
            pairs = product(joint.alternatives, outcome.alternatives)
            joint = Outcome(
                tuple(dict.fromkeys(tuple(map(self.meet, *pair)) for pair in pairs)),
                joint.waiting | outcome.waiting,
                joint.reasons + outcome.reasons,
            )
        return joint

    def texts(self, restrictions: Demand) -> State:
        """The automaton for a demand that is made of restrictions."""
        state = self._texts.get(restrictions)
        if state is None:
            if type(restrictions) is Call:
                texts = restrictions.narrowing.body(*restrictions.arguments[:-1])
            else:
                texts = intersection(self.texts(call).texts for call in restrictions.calls)
            state = self._texts[restrictions] = State.of(texts, self.states)
        return state

    def survives(self, tree: Tree, demand: Demand) -> bool:
        if demand is tree._passed or demand is NOTHING:
            return True
        passed = tree._passed.calls
        return all(
            call in passed or self.remembered(self._survives, tree, (call,))
            for call in demand.calls
        )

    def _survives(self, tree: Tree, call: Call) -> bool:
        children = tree.children if isinstance(tree, Join) else ()
        outcome = self.outcome(call, shape_of(tree), children, tree)
        return any(self.meets(tree, wants) for wants in outcome.alternatives)

    def all_survive(self, trees: Trees, wants: Wants) -> bool:
        for tree, demand in zip(trees, wants, strict=False):
            if tree and demand is not tree._passed and not self.survives(tree, demand):
                return False
        return True

    def meets(self, tree: Tree, wants: Wants) -> bool:
        """Whether a finished tree is in one alternative of an outcome."""
        if isinstance(tree, Join):
            return self.all_survive(tree.children, wants)
        assert isinstance(tree, Leaf)
        return self.texts(wants[0]).accepts(tree.text.encode())

    def remembered(self, body: Callable[..., Any], tree: Tree, arguments: tuple[Any, ...]) -> Any:
        """`body(tree, *arguments)`, computed once, and without a deep stack."""
        key = (body, tree, *arguments, *map(type, arguments))
        try:
            value = self._memo.get(key, _MISSING)
        except TypeError:
            name = f"fold `{body.__name__}`"
            raise _unhashable(name, Narrowing(name, body), arguments) from None
        if value is not _MISSING:
            return value
        with self.lock:
            depth = self._depth
            if depth >= _STACK_DEPTH:
                raise _TooDeep(key, arguments)
            try:
                self._depth = depth + 1
                value = self._memo[key] = body(tree, *arguments)
            except _TooDeep as deeper:
                if depth:
                    raise
                self._compute_deepest_first(dict([(key, arguments), deeper.args]))
                value = self._memo[key]
            finally:
                self._depth = depth
            return value

    def _compute_deepest_first(self, pending: dict[tuple[Any, ...], tuple[Any, ...]]) -> None:
        while pending:
            key, arguments = next(reversed(pending.items()))
            try:
                self._memo[key] = key[0](key[1], *arguments)
                del pending[key]
            except _TooDeep as deeper:
                key, arguments = deeper.args
                if key in pending or len(pending) * _STACK_DEPTH > len(self._trees) + 100_000:
                    raise PrunerError(
                        f"fold `{key[0].__name__}`, on {type(key[1]).__name__}, calls itself "
                        "without end."
                    ) from None
                pending[key] = arguments


def _unhashable(name: str, narrowing: Narrowing, arguments: tuple[Any, ...]) -> PrunerError:
    for index, argument in enumerate(arguments):
        try:
            hash(argument)
        except TypeError:
            name += (
                f" got an unhashable {type(argument).__name__} for `{narrowing.parameter(index)}`"
            )
            break
    return PrunerError(
        f"{name}. Arguments must be hashable: use a tuple, a frozenset, a frozen dataclass, or "
        "the tree that `done` gives."
    )
