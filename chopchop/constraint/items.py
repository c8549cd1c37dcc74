"""Earley items that carry demands: the grammar, specialized lazily to what the pruners allow.

Nothing here knows a position in a text, so all of it is shared between texts.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from chopchop.space.demands import NOTHING, Demand, too_many
from chopchop.space.nodes import Tree
from chopchop.space.solver import inhabited
from chopchop.space.store import Store
from chopchop.space.texts import State
from chopchop.space.visit import WHOLE, Trees, Wants
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.spelling import Speller

if TYPE_CHECKING:
    from chopchop.constraint.predictions import Prediction


class Expected(NamedTuple):
    """What goals leave of a terminal."""

    states: tuple[State, ...]
    reads: bool
    """Whether a pruner may see the lexeme's text, and not only narrow it."""
    waiting: bool
    """Whether a pruner of the leaf itself waits for it."""

    def joined(self, other: Expected | None) -> Expected:
        if other is None or other == self:
            return self
        states = tuple(dict.fromkeys(other.states + self.states))
        return Expected(states, self.reads or other.reads, self.waiting or other.waiting)


UNEXPECTED = Expected((), reads=False, waiting=False)


class Goal:
    """A demand on a subtree, and whether some pruner above waits for the tree itself."""

    __slots__ = ("demand", "empties", "keep", "leaves", "predictions", "starts")

    def __init__(self, demand: Demand, keep: bool) -> None:
        self.demand, self.keep = demand, keep
        self.starts: dict[Rule, tuple[Item, ...]] = {}
        self.leaves: dict[Terminal, Expected] = {}
        self.empties: dict[Nonterminal, Trees] = {}
        self.predictions: dict[Nonterminal, Prediction] = {}


class Item:
    """A rule with finished `trees` on the left, a hole at the dot, and whole spaces on the right.

    It carries one alternative of its goal's demand, and the spaces on the right are not empty
    under it. `symbol` fills the hole, under the goal `hole`.
    """

    __slots__ = (
        "after", "dot", "goal", "hole", "last", "next", "rule", "symbol", "trees", "waiting",
        "wants",
    )  # fmt: skip

    def __init__(
        self, rule: Rule, dot: int, goal: Goal, wants: Wants, waiting: int, trees: Trees, hole: Goal
    ) -> None:
        self.rule, self.dot, self.goal, self.hole = rule, dot, goal, hole
        self.wants, self.waiting, self.trees = wants, waiting, trees
        self.symbol = rule.symbols[dot]
        self.after = rule.ahead[dot + 1]
        self.last = dot + 1 == len(rule.symbols)
        self.next: tuple[Item, ...] | None = None


class Items:
    """Makes each goal and item once."""

    def __init__(self, symbols: Sequence[Symbol], store: Store, speller: Speller) -> None:
        self.store, self.speller, self.limits = store, speller, store.limits
        self._symbols, self._width = symbols, len(symbols)
        self.plain = Goal(NOTHING, keep=False)
        self._goals: tuple[dict[Demand, Goal], ...] = ({NOTHING: self.plain}, {})
        self._items: dict[tuple[object, ...], Item] = {}
        self._moves: dict[tuple[Item, Tree], tuple[Item, ...]] = {}
        # A (symbol, demand) is one integer here, which the garbage collector need not visit.
        self._verdicts = dict.fromkeys(range(self._width), True)

    def __len__(self) -> int:
        return len(self._items) + len(self._moves) + len(self._verdicts)

    def goal(self, demand: Demand, keep: bool) -> Goal:
        goals = self._goals[keep]
        return goals.get(demand) or goals.setdefault(demand, Goal(demand, keep))

    def start(self, rule: Rule, goal: Goal) -> tuple[Item, ...]:
        """The items that begin a rule that has symbols."""
        items = goal.starts.get(rule)
        if items is None:
            alternatives: tuple[Wants, ...] = ((goal.demand,),)
            waiting = 0
            if rule.shape:
                alternatives, waiting, _ = self.store.outcome(goal.demand, rule.shape)
            items = goal.starts[rule] = tuple(
                [
                    self._item(rule, 0, goal, wants, waiting, ())
                    for wants in alternatives
                    if self._all_inhabited(rule, 1, wants)
                ]
            )
        return items

    def advance(self, item: Item, tree: Tree | None) -> tuple[Item, ...]:
        """The items after a hole that is not the last. `tree` fills it, if its goal keeps trees."""
        if tree is None:
            if item.next is None:
                item.next = self._advanced(item, item.trees, rerun=False)
            return item.next
        items = self._moves.get((item, tree))
        if items is None:
            trees = self._with(item, tree)
            items = self._advanced(item, trees, rerun=bool(item.waiting >> len(trees) & 1))
            self._moves[item, tree] = items
        return items

    def finish(self, item: Item, tree: Tree | None) -> Tree | Literal[False] | None:
        """Fills the last hole. Returns the rule's tree if it is kept, and `False` if refused."""
        keep, shape = item.goal.keep, item.rule.shape
        if not (keep or item.waiting):
            return None
        trees = item.trees if tree is None else self._with(item, tree)
        if shape is None:
            return trees[0]
        children = trees + (None,) * (len(shape[1]) - len(trees))
        store = self.store
        whole = store.join(shape[0], children)
        if item.waiting & WHOLE or (tree and item.waiting >> len(trees) & 1):
            _note_passed(trees, item.wants)
            for wants in store.outcome(item.goal.demand, shape, children, whole).alternatives:
                if store.all_survive(trees, wants):
                    break
            else:
                return False
        return whole if keep else None

    def _with(self, item: Item, tree: Tree) -> Trees:
        slot = item.rule.slots[item.dot] or 0
        return (*item.trees, *(None,) * (slot - len(item.trees)), tree)

    def _advanced(self, item: Item, trees: Trees, rerun: bool) -> tuple[Item, ...]:
        """A verdict stands unless the pruner asked `done` about the child that has finished."""
        rule, dot, goal = item.rule, item.dot + 1, item.goal
        alternatives: Sequence[Wants] = (item.wants,)
        waiting = item.waiting
        if rerun:
            assert rule.shape is not None
            _note_passed(trees, item.wants)
            outcomes, waiting, _ = self.store.outcome(goal.demand, rule.shape, trees)
            alternatives = [
                wants
                for wants in outcomes
                if self.store.all_survive(trees, wants)
                and self._all_inhabited(rule, dot + 1, wants)
            ]
        if not (waiting or goal.keep):
            trees = ()
        upcoming = rule.children_from[dot]
        items = []
        for wants in alternatives:
            key = (rule, dot, goal, trees, *(wants[upcoming[0][0] :] if upcoming else ()))
            if (made := self._items.get(key)) is None:
                made = self._items[key] = self._item(rule, dot, goal, wants, waiting, trees)
            if made not in items:
                items.append(made)
        return tuple(items)

    def _item(
        self, rule: Rule, dot: int, goal: Goal, wants: Wants, waiting: int, trees: Trees
    ) -> Item:
        slot = rule.slots[dot]
        hole = self.plain if slot is None else self.goal(wants[slot], goal.keep or waiting != 0)
        return Item(rule, dot, goal, wants, waiting, trees, hole)

    def narrowed(self, terminal: Terminal, goal: Goal) -> Expected:
        found = goal.leaves.get(terminal)
        if found is None:
            alternatives, waiting, _ = self.store.outcome(goal.demand, terminal.name)
            states = dict.fromkeys([self.store.texts(wants[0]) for wants in alternatives])
            found = goal.leaves[terminal] = Expected(
                tuple(states), goal.keep or waiting != 0, waiting != 0
            )
        return found

    def empty_tree(self, rule: Rule, goal: Goal) -> Tree | Literal[False] | None:
        """`finish`, for a rule without symbols."""
        assert rule.shape is not None
        store, children = self.store, (None,) * len(rule.shape[1])
        tree = store.join(rule.shape[0], children)
        outcome = store.outcome(goal.demand, rule.shape)
        if outcome.waiting:
            outcome = store.outcome(goal.demand, rule.shape, children, tree)
        return bool(outcome.alternatives) and (tree if goal.keep else None)

    def inhabited(self, symbol: Symbol, demand: Demand) -> bool:
        """Whether `demand` leaves any of a symbol's trees, while none of them is finished."""
        verdict = self._verdicts.get(key := demand.serial * self._width + symbol.index)
        if verdict is None:
            return inhabited(key, self._ways, self._verdicts, self._watch)
        return verdict

    def _all_inhabited(self, rule: Rule, dot: int, wants: Wants) -> bool:
        for slot, symbol in rule.children_from[dot]:
            if not self.inhabited(symbol, wants[slot]):
                return False
        return True

    def _ways(self, key: int) -> Iterator[Sequence[int]]:
        width, store = self._width, self.store
        symbol, demand = self._symbols[key % width], store.demands[key // width]
        if isinstance(symbol, Terminal):
            for (restrictions,) in store.outcome(demand, symbol.name).alternatives:
                if self.speller.exists(symbol, store.texts(restrictions)):
                    yield ()
            return
        for rule in symbol.flat:
            outcome = store.outcome(demand, rule.shape).alternatives if rule.shape else [(demand,)]
            for wants in outcome:
                yield [wants[slot].serial * width + s.index for slot, s in rule.children_from[0]]

    def _watch(self, opened: Sequence[int]) -> None:
        if len(opened) > self.limits.demands and len(opened) % 64 == 0:
            serials = dict.fromkeys(key // self._width for key in opened)
            if len(serials) > self.limits.demands:
                raise too_many([self.store.demands[serial] for serial in serials], self.limits)


def _note_passed(trees: Trees, wants: Wants) -> None:
    """A tree that was parsed under a demand survives it, which spares `done` a second look."""
    for tree, demand in zip(trees, wants, strict=False):
        if tree and demand is not NOTHING:
            tree._passed = demand
