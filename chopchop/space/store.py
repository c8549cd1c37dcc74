"""What pruning remembers: finished trees, each held once, and the outcomes of pruners on them."""

from __future__ import annotations

from collections.abc import Callable
from threading import RLock
from typing import Any, Final

from chopchop.limits import Limits
from chopchop.space.demands import NOTHING, Call, Demand, Demands
from chopchop.space.memo import Memo
from chopchop.space.narrowings import Restriction, TreeLabels, Verdict
from chopchop.space.nodes import Join, Leaf, Reason, Tree
from chopchop.space.splicing import ON_SPLICED, Spliced, spliced_children
from chopchop.space.visit import Alternative, Shape, Trees, Visit, shape_of

_STRIDE: Final = 1_000_000_007
"""It is above every serial, prime so that pairs spread over a hash table, and fits a C integer."""


def pair(first: int, second: int) -> int:
    """Two serials as one key. A tuple would be one more object for the garbage collector."""
    return first * _STRIDE + second


class PartialNode:
    """A node of some shape whose first children are finished, such as `Add(Lit('1'), _)`.

    `trees` holds those children. An absent child is finished as soon as those before it are.
    """

    __slots__ = ("finished", "serial", "shape", "trees")

    def __init__(self, serial: int, shape: Shape, trees: Trees) -> None:
        if not isinstance(shape, str):
            present = shape[1]
            while len(trees) < len(present) and not present[len(trees)]:
                trees = (*trees, None)
        self.serial, self.shape, self.trees = serial, shape, trees
        self.finished: Tree | None = None
        """The node as a tree, once it has all its children and has been asked for."""


class Outcome:
    """What a demand on a node asks of that node's children.

    A node survives if its children meet any one of the `alternatives`, so none means a refusal.
    `waiting` has a bit for each unfinished part that `done` was asked about: see `visit.WHOLE`.
    `reasons` are those of the refusals, and are kept only by a store that is explaining.
    """

    __slots__ = ("alternatives", "is_avoided", "reasons", "waiting")

    def __init__(
        self,
        alternatives: tuple[Alternative, ...],
        waiting: int,
        reasons: tuple[Reason, ...] = (),
        is_avoided: bool = False,
    ) -> None:
        self.alternatives, self.waiting, self.reasons = alternatives, waiting, reasons
        self.is_avoided = is_avoided
        """Whether the search for a witness is to try the node last."""


class Store:
    """The memory of one constraint's pruners. Whoever uses it holds its `lock`.

    It holds equal trees as one object, and runs a pruner once for each demand and partial node.
    That is why pruners must be pure, and why a recursive pruner ends on an infinite space.
    """

    def __init__(
        self,
        limits: Limits,
        labels: TreeLabels | None = None,
        *,
        explaining: bool = False,
        hinting: bool = False,
    ) -> None:
        self.limits = limits
        self.explaining = explaining
        """Whether the reasons for refusals are kept, which keeps equal demands apart."""
        self.hinting = hinting
        """Whether the preferred part of each `hint` is an alternative of its own."""
        self.lock = RLock()
        self.demands = Demands(limits, labels)
        self.memo = Memo(self.lock)
        self._meter: Callable[..., Any] | None = None
        self._serials = 0
        self._blanks: dict[Shape, PartialNode] = {}
        self._partials: dict[int, PartialNode] = {}
        self._leaves: dict[tuple[str, bytes], Tree] = {}
        self._outcomes: dict[int, Outcome] = {}
        self._distinct_outcomes: dict[tuple[int, ...], Outcome] = {}

    @property
    def size(self) -> int:
        return self.demands.size + self._serials + len(self._outcomes) + self.memo.size

    def measure_with(self, meter: Callable[..., Any]) -> None:
        """From here on, runs the user's code as `meter(name, function, *arguments)`."""

        def metered(body: Callable[..., Any], *arguments: Any) -> Any:
            if body is _survives:
                return body(*arguments)
            return meter(f"fold {body.__name__}", body, *arguments)

        self._meter, self.memo.meter = meter, metered

    # Trees.

    def partial(self, shape: Shape, trees: Trees = ()) -> PartialNode:
        """The node of `shape` whose first children are `trees`."""
        node = self._blanks.get(shape)
        if node is None:
            node = self._blanks[shape] = PartialNode(self._next_serial(), shape, ())
        for tree in trees:
            if tree is not None:
                node = self.extended(node, tree)
        return node

    def extended(self, node: PartialNode, tree: Tree) -> PartialNode:
        """`node`, with `tree` as its next child that is present."""
        longer = self._partials.get(key := pair(node.serial, tree.serial))
        if longer is None:
            longer = PartialNode(self._next_serial(), node.shape, (*node.trees, tree))
            self._partials[key] = longer
        return longer

    def finished(self, node: PartialNode) -> Tree:
        """The tree of a node that has all its children."""
        if node.finished is None:
            assert not isinstance(node.shape, str)
            constructor = node.shape[0]
            if issubclass(constructor, Spliced):
                node.finished = self.join(constructor.target, spliced_children(node.trees))
            else:
                join = constructor()
                join.children = node.trees
                node.finished = self._adopted(join)
        return node.finished

    def join(self, constructor: type[Join], children: Trees) -> Tree:
        present = tuple([child is not None for child in children])
        return self.finished(self.partial((constructor, present), children))

    def leaf(self, terminal: str, text: bytes) -> Tree:
        tree = self._leaves.get(key := (terminal, text))
        if tree is None:
            tree = self._leaves[key] = self._adopted(Leaf(terminal, text.decode()))
        return tree

    def _adopted(self, tree: Tree) -> Tree:
        tree.store, tree.serial, tree.passed = self, self._next_serial(), NOTHING
        return tree

    def _next_serial(self) -> int:
        self._serials += 1
        return self._serials

    # Running pruners.

    def outcome(self, demand: Demand, node: PartialNode, whole: Tree | None = None) -> Outcome:
        """What `demand` asks of the children of `node`. `whole` is its tree, if it is finished."""
        if whole is not None and _is_spliced(node):
            survivors = ((NOTHING,) * len(node.trees),) if self.survives(whole, demand) else ()
            return Outcome(survivors, 0)
        if whole is not None and (verdict := self._verdict(whole, demand)) is not None:
            width = 1 if isinstance(node.shape, str) else len(node.trees)
            return Outcome(((NOTHING,) * width,) if verdict[1] is None else (), 0)
        key = pair(demand.serial, node.serial if whole is None else whole.serial)
        outcome = self._outcomes.get(key)
        if outcome is None:
            if isinstance(demand, Call):
                outcome = self._visited(demand, node, whole)
            else:
                outcome = self._intersected(demand, node, whole)
            self._outcomes[key] = outcome
        return outcome

    def _visited(self, call: Call, node: PartialNode, whole: Tree | None) -> Outcome:
        if _is_spliced(node):
            call = self.demands.call(ON_SPLICED, (call.narrowing, call.arguments))
        visit = Visit(self, self.demands, call.narrowing, node.shape, node.trees, whole)
        if self._meter is None or type(call.narrowing) is Restriction:
            alternatives = visit.run(call)
        else:
            alternatives = self._meter(f"pruner {call.narrowing.name}", visit.run, call)
        is_avoided = visit.is_avoided and self.hinting
        return self._held_once(Outcome(alternatives, visit.waiting, visit.reasons, is_avoided))

    def _intersected(self, demand: Demand, node: PartialNode, whole: Tree | None) -> Outcome:
        """Several pruners on one node: every way to take one alternative from each of them."""
        width = 1 if isinstance(node.shape, str) else len(node.shape[1])
        joint: tuple[Alternative, ...] = ((NOTHING,) * width,)
        waiting, is_avoided = 0, False
        reasons: tuple[Reason, ...] = ()
        for call in demand.calls:
            outcome = self.outcome(call, node, whole)
            if not outcome.alternatives:
                return outcome
            if len(joint) * len(outcome.alternatives) > self.limits.work:
                raise self.limits.exceeded("work", "alternatives for one node")
            met = [
                tuple([self.demands.meet(own, other[index]) for index, own in enumerate(one)])
                for one in joint
                for other in outcome.alternatives
            ]
            joint = tuple(dict.fromkeys(met))
            waiting, reasons = waiting | outcome.waiting, reasons + outcome.reasons
            is_avoided = is_avoided or outcome.is_avoided
        return self._held_once(Outcome(joint, waiting, reasons, is_avoided))

    def _held_once(self, outcome: Outcome) -> Outcome:
        """Many runs of pruners have equal outcomes, which then share one object."""
        if outcome.reasons or outcome.is_avoided:
            return outcome
        serials = [outcome.waiting, len(outcome.alternatives)]
        for alternative in outcome.alternatives:
            for demand in alternative:
                serials.append(demand.serial)
        return self._distinct_outcomes.setdefault(tuple(serials), outcome)

    # Judging finished trees.

    def survives(self, tree: Tree, demand: Demand) -> bool:
        if demand is NOTHING or demand is tree.passed:
            return True
        for call in demand.calls:
            if call in tree.passed.calls:
                continue
            if (verdict := self._verdict(tree, call)) is not None:
                if verdict[1] is not None:
                    return False
            elif not self.memo.value(_survives, tree, (call,)):
                return False
        return True

    def early_outcome(self, demand: Demand, node: PartialNode) -> Outcome | None:
        """Of a node that has all its children and lacks only punctuation, if a rule accepts it.

        The plain run that shows this also leaves the value that the node's parent will ask for.
        """
        if isinstance(node.shape, str) or len(node.trees) < len(node.shape[1]):
            return None
        verdict = self._verdict(self.finished(node), demand)
        if verdict is None or verdict[1] is not None:
            return None
        return Outcome(((NOTHING,) * len(node.trees),), 0, (), verdict[2])

    def avoids(self, tree: Tree, demand: Demand) -> bool:
        """Whether a rule that accepts `tree` has asked the search for a witness to try it last."""
        for call in demand.calls:
            if (verdict := self._verdict(tree, call)) is not None and verdict[2]:
                return True
        return False

    def _verdict(self, tree: Tree, demand: Demand) -> Verdict | None:
        """That of a rule. An explaining store takes none, since it needs the pruner's result."""
        if self.explaining or not isinstance(demand, Call):
            return None
        judge = demand.narrowing.judge
        return None if judge is None else judge(tree, demand.arguments)

    def all_survive(self, trees: Trees, alternative: Alternative) -> bool:
        """Whether each of a node's finished children meets its demand in `alternative`."""
        for index, tree in enumerate(trees):
            if tree is not None and not self.survives(tree, alternative[index]):
                return False
        return True

    def meets(self, tree: Tree, alternative: Alternative) -> bool:
        """Whether a finished tree is in one alternative of an outcome."""
        if isinstance(tree, Join):
            return self.all_survive(tree.children, alternative)
        assert isinstance(tree, Leaf)
        return self.demands.automaton(alternative[0]).accepts(tree.text.encode())


def _is_spliced(node: PartialNode) -> bool:
    return not isinstance(node.shape, str) and issubclass(node.shape[0], Spliced)


def _survives(tree: Tree, call: Call) -> bool:
    store = tree.store
    assert isinstance(store, Store)
    node = store.partial(shape_of(tree), tree.children if isinstance(tree, Join) else ())
    for alternative in store.outcome(call, node, tree).alternatives:
        if store.meets(tree, alternative):
            return True
    return False
