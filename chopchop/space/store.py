"""What pruning remembers: demands and finished trees, each held once, and what was run on them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from threading import RLock
from typing import Any, Final

from chopchop.automata.states import State
from chopchop.automata.texts import Texts, intersection
from chopchop.errors import LimitError, PrunerError
from chopchop.limits import Limits
from chopchop.space.demands import NOTHING, Call, Called, Demand, unbounded
from chopchop.space.narrowings import Narrowing, Restriction
from chopchop.space.nodes import Join, Leaf, Reason, Tree
from chopchop.space.visit import Outcome, Shape, Trees, Visit, Wants, shape_of

_STACK_DEPTH: Final = 24
"""Nested folds on Python's stack. A deeper one is computed first, and its callers start again."""
_MISSING: Final = object()
_STRIDE: Final = 1_000_000_007
"""Above every serial, odd so that pairs spread over a hash table, and small for mypyc's `*`."""


def pair(first: int, second: int) -> int:
    """Two serials as one key. The garbage collector would have to visit a tuple."""
    return first * _STRIDE + second


class _TooDeep(BaseException):
    """Not an `Exception`, so that a fold's own handlers let it pass."""


class PartialNode:
    """A node of some shape whose first `count` children are finished. `Store.trees` has them."""

    __slots__ = ("count", "serial", "shape")

    def __init__(self, serial: int, shape: Shape, count: int) -> None:
        self.serial, self.shape, self.count = serial, shape, count


class Store:
    """Whoever uses a store holds its `lock`."""

    def __init__(self, limits: Limits, *, explaining: bool = False) -> None:
        self.limits = limits
        self.explaining = explaining
        self.lock = RLock()
        self.meter: Callable[..., Any] | None = None
        """If set, a user's code is run as `meter(name, function, *arguments)`."""
        self.demands: list[Demand] = [NOTHING]
        self.states: dict[Texts, State] = {}
        self._calls: dict[Narrowing, dict[object, Call]] = {}
        self._narrowings: dict[Call, Narrowing] = {}
        self._arguments: dict[Call, tuple[Any, ...]] = {}
        self._meets: dict[tuple[int, ...], Demand] = {}
        self._serials = 0
        self._shapes: dict[Shape, PartialNode] = {}
        self._stages: dict[int, PartialNode] = {}
        self._trees: dict[PartialNode, Trees] = {}
        self._finished: dict[PartialNode, Tree] = {}
        self._leaves: dict[tuple[str, bytes], Tree] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._held: dict[tuple[int, ...], Outcome] = {}
        self._reasons: dict[Outcome, tuple[Reason, ...]] = {}
        self._texts: dict[Demand, State] = {}
        self._memo: dict[tuple[Any, ...], Any] = {}
        self._depth = 0

    @property
    def size(self) -> int:
        derived = len(self.states) + len(self._outcomes) + len(self._memo)
        return len(self.demands) + self._serials + derived

    def call(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Call:
        calls = self._calls.get(narrowing)
        if calls is None:
            calls = self._calls[narrowing] = {}
        key: object = arguments
        try:
            call = calls.get(key)
        except TypeError:
            raise _unhashable(f"pruner `{narrowing.name}`", narrowing, arguments) from None
        if call is not None and not _same_types(self._arguments[call], arguments):
            key = (_MISSING, *arguments, *map(type, arguments))  # 1 and True are different.
            call = calls.get(key)
        if call is None:
            for index, argument in enumerate(arguments):
                if isinstance(argument, (str, tuple)) and len(argument) > self.limits.text_bytes:
                    name = f"`{narrowing.parameter(index)}` of pruner `{narrowing.name}`"
                    raise self.limits.exceeded("text_bytes", f"elements in the argument {name}")
            call = Call(len(self.demands), ())
            self._narrowings[call], self._arguments[call] = narrowing, arguments
            self.demands.append(call)
            calls[key] = call
        return call

    def called(self, call: Call) -> Called:
        return self._narrowings[call], self._arguments[call]

    def too_many(self, demands: Iterable[Demand]) -> LimitError:
        calls = dict.fromkeys([call for demand in demands for call in demand.calls])
        return unbounded([self.called(call) for call in calls], self.limits)

    def meet(self, left: Demand, right: Demand) -> Demand:
        """The demand to survive both."""
        if left is NOTHING or left is right:
            return right
        if right is NOTHING:
            return left
        calls = {call.serial: call for call in left.calls + right.calls}
        demand = self._meets.get(key := tuple(sorted(calls)))
        if demand is None:
            demand = Demand(len(self.demands), tuple(calls.values()))
            self.demands.append(demand)
            self._meets[key] = demand
        return demand

    def stage(self, shape: Shape, trees: Trees = ()) -> PartialNode:
        stage = self._shapes.get(shape)
        if stage is None:
            stage = self._shapes[shape] = self._staged(shape, ())
        for tree in trees:
            if tree is not None:
                stage = self.extended(stage, tree)
        return stage

    def extended(self, stage: PartialNode, tree: Tree) -> PartialNode:
        """The stage at which the next child that is present is `tree`."""
        later = self._stages.get(key := pair(stage.serial, tree._serial))
        if later is None:
            later = self._stages[key] = self._staged(stage.shape, (*self._trees[stage], tree))
        return later

    def _staged(self, shape: Shape, trees: Trees) -> PartialNode:
        """An absent child is finished as soon as those before it are."""
        if not isinstance(shape, str):
            present = shape[1]
            while len(trees) < len(present) and not present[len(trees)]:
                trees = (*trees, None)
        self._serials += 1
        stage = PartialNode(self._serials, shape, len(trees))
        self._trees[stage] = trees
        return stage

    def trees(self, stage: PartialNode) -> Trees:
        return self._trees[stage]

    def finished(self, stage: PartialNode) -> Tree:
        """The node itself, for a stage with all its children."""
        tree = self._finished.get(stage)
        if tree is None:
            assert not isinstance(stage.shape, str)
            join = stage.shape[0]()
            join.children = self._trees[stage]
            tree = self._finished[stage] = self._adopted(join)
        return tree

    def join(self, constructor: type[Join], children: Trees) -> Tree:
        present = tuple([child is not None for child in children])
        return self.finished(self.stage((constructor, present), children))

    def leaf(self, terminal: str, text: bytes) -> Tree:
        tree = self._leaves.get(key := (terminal, text))
        if tree is None:
            tree = self._leaves[key] = self._adopted(Leaf(terminal, text.decode()))
        return tree

    def _adopted(self, tree: Tree) -> Tree:
        self._serials += 1
        tree._store, tree._serial, tree._passed = self, self._serials, NOTHING
        return tree

    def outcome(self, demand: Demand, stage: PartialNode, whole: Tree | None = None) -> Outcome:
        """What `demand` asks of a node at a stage, or of one that is finished and `whole`."""
        key = pair(demand.serial, stage.serial if whole is None else whole._serial)
        outcome = self._outcomes.get(key)
        if outcome is None:
            if isinstance(demand, Call):
                outcome = self._visited(demand, Visit(self, stage.shape, self._trees[stage], whole))
            else:
                outcome = self._intersected(demand, stage, whole)
            self._outcomes[key] = outcome
        return outcome

    def _visited(self, call: Call, visit: Visit) -> Outcome:
        narrowing, arguments = self.called(call)
        if self.meter is None or type(narrowing) is Restriction:
            return visit.run(narrowing, arguments)
        outcome: Outcome = self.meter(f"pruner {narrowing.name}", visit.run, narrowing, arguments)
        return outcome

    def _intersected(self, demand: Demand, stage: PartialNode, whole: Tree | None) -> Outcome:
        width = 1 if isinstance(stage.shape, str) else len(stage.shape[1])
        joint: tuple[Wants, ...] = ((NOTHING,) * width,)
        waiting = 0
        reasons: tuple[Reason, ...] = ()
        for call in demand.calls:
            outcome = self.outcome(call, stage, whole)
            if not outcome.alternatives:
                return outcome
            if len(joint) * len(outcome.alternatives) > self.limits.work:
                raise self.limits.exceeded("work", "alternatives for one node")
            met = [
                tuple([self.meet(a, b) for a, b in zip(one, other, strict=True)])
                for one in joint
                for other in outcome.alternatives
            ]
            joint = tuple(dict.fromkeys(met))
            waiting, reasons = waiting | outcome.waiting, reasons + self.reasons(outcome)
        return self.held(joint, waiting, reasons)

    def held(
        self, alternatives: tuple[Wants, ...], waiting: int, reasons: tuple[Reason, ...]
    ) -> Outcome:
        """Most runs end alike, so each outcome is held once."""
        if reasons:
            self._reasons[explained := Outcome(alternatives, waiting)] = reasons
            return explained
        serials = [waiting, len(alternatives)]
        for wants in alternatives:
            for demand in wants:
                serials.append(demand.serial)
        outcome = self._held.get(key := tuple(serials))
        if outcome is None:
            outcome = self._held[key] = Outcome(alternatives, waiting)
        return outcome

    def reasons(self, outcome: Outcome) -> tuple[Reason, ...]:
        return self._reasons.get(outcome, ())

    def texts(self, restrictions: Demand) -> State:
        """The automaton for a demand that is made of restrictions."""
        state = self._texts.get(restrictions)
        if state is None:
            if isinstance(restrictions, Call):
                restriction, arguments = self.called(restrictions)
                texts = restriction.body(*arguments[:-1])
            else:
                texts = intersection(self.texts(call).texts for call in restrictions.calls)
            state = self._texts[restrictions] = State.of(texts, self.states)
        return state

    def survives(self, tree: Tree, demand: Demand) -> bool:
        if demand is NOTHING or demand is tree._passed:
            return True
        for call in demand.calls:
            if call not in tree._passed.calls and not self.remembered(_survives, tree, (call,)):
                return False
        return True

    def all_survive(self, trees: Trees, wants: Wants) -> bool:
        for index, tree in enumerate(trees):
            if tree is not None and not self.survives(tree, wants[index]):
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
        key = (body, tree, *arguments, *[type(argument) for argument in arguments])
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
                value = self._memo[key] = self._folded(body, tree, arguments)
            except _TooDeep as deeper:
                if depth:
                    raise
                self._compute_deepest_first(dict([(key, arguments), deeper.args]))
                value = self._memo[key]
            finally:
                self._depth = depth
            return value

    def _folded(self, body: Callable[..., Any], tree: Tree, arguments: tuple[Any, ...]) -> Any:
        if self.meter is None or body is _survives:
            return body(tree, *arguments)
        return self.meter(f"fold {body.__name__}", body, tree, *arguments)

    def _compute_deepest_first(self, pending: dict[tuple[Any, ...], tuple[Any, ...]]) -> None:
        while pending:
            key, arguments = next(reversed(pending.items()))
            try:
                self._memo[key] = self._folded(key[0], key[1], arguments)
                del pending[key]
            except _TooDeep as deeper:
                key, arguments = deeper.args
                if key in pending or len(pending) * _STACK_DEPTH > self._serials + 100_000:
                    raise PrunerError(
                        f"fold `{key[0].__name__}`, on {type(key[1]).__name__}, calls itself "
                        "without end."
                    ) from None
                pending[key] = arguments


def _survives(tree: Tree, call: Call) -> bool:
    store = tree._store
    assert store is not None
    stage = store.stage(shape_of(tree), tree.children if isinstance(tree, Join) else ())
    for wants in store.outcome(call, stage, tree).alternatives:
        if store.meets(tree, wants):
            return True
    return False


def _same_types(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    for index, this in enumerate(these):
        if type(this) is not type(those[index]):
            return False
    return True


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
