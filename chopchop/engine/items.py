"""Earley items that carry demands: the grammar, specialized lazily to what the pruners allow.

Nothing here knows a position in a text, so all of it is shared between texts. What is cached is
filed under integers, since each tuple that is kept costs the garbage collector more than a lookup.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Final

from chopchop.automata.states import State
from chopchop.space.demands import NOTHING, Demand
from chopchop.space.nodes import Root, Tree
from chopchop.space.solver import inhabited
from chopchop.space.store import PartialNode, Store, pair
from chopchop.space.visit import WHOLE, Outcome, Trees, Wants
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.spelling import Speller

if TYPE_CHECKING:
    from chopchop.engine.predictions import Prediction


class Expected:
    """What goals leave of a terminal."""

    __slots__ = ("reads", "states", "waiting")

    def __init__(self, states: tuple[State, ...], reads: bool, waiting: bool) -> None:
        self.states = states
        self.reads = reads
        """Whether a pruner may see the lexeme's text, and not only narrow it."""
        self.waiting = waiting
        """Whether a pruner of the leaf itself waits for it."""


UNEXPECTED: Final = Expected((), reads=False, waiting=False)


class Goal:
    """A demand on a subtree, and whether some pruner above waits for the tree itself."""

    __slots__ = ("demand", "keep", "serial")

    def __init__(self, demand: Demand, keep: bool) -> None:
        self.demand, self.keep, self.serial = demand, keep, 2 * demand.serial + keep


class Item:
    """A rule with finished trees on the left, a hole at the dot, and whole spaces on the right.

    It carries one alternative of its goal's demand, and the spaces on the right are not empty
    under it. `symbol` fills the hole, under the goal `hole`. `stage` has any kept trees.
    """

    __slots__ = (
        "after", "dot", "goal", "hole", "last", "rule", "serial", "stage", "symbol", "waiting",
        "wants",
    )  # fmt: skip

    def __init__(
        self,
        serial: int,
        rule: Rule,
        dot: int,
        goal: Goal,
        wants: Wants,
        waiting: int,
        stage: PartialNode,
        hole: Goal,
    ) -> None:
        self.serial, self.rule, self.dot, self.goal, self.hole = serial, rule, dot, goal, hole
        self.wants, self.waiting, self.stage = wants, waiting, stage
        self.symbol = rule.symbols[dot]
        self.after = rule.ahead[dot + 1]
        self.last = dot + 1 == len(rule.symbols)


Packed = Item | tuple[Item, ...]
"""Items in a cache. Nearly always there is one, which then needs no tuple."""


def packed(items: list[Item]) -> Packed:
    return items[0] if len(items) == 1 else tuple(items)


def unpacked(items: Packed) -> tuple[Item, ...]:
    return (items,) if isinstance(items, Item) else items


class Items:
    """Makes each goal and item once."""

    def __init__(self, symbols: Sequence[Symbol], store: Store, speller: Speller) -> None:
        self.store, self.speller, self.limits = store, speller, store.limits
        self.predictions: dict[int, Prediction] = {}
        self.empties: dict[int, Trees] = {}
        """Both by the pair of a goal and a nonterminal."""
        self.symbols, self.width = symbols, len(symbols)
        self._plain = Goal(NOTHING, keep=False)
        self._goals = {self._plain.serial: self._plain}
        self._blanks: dict[Rule, PartialNode] = {}
        self._serials = 0
        self._items: dict[tuple[int, ...], Item] = {}
        self._rules: dict[tuple[int, int, int], tuple[Rule, ...]] = {}
        self._starts: dict[int, Packed] = {}
        self._moves: dict[int, Packed] = {}
        self._leaves: dict[int, Expected] = {}
        self._expected: dict[tuple[object, ...], Expected] = {}
        self._verdicts = dict.fromkeys(range(self.width), True)
        """Whether a symbol has a tree under a demand: `demand.serial * width + symbol.index`."""

    @property
    def size(self) -> int:
        return self._serials + len(self._moves) + len(self._verdicts) + len(self._rules)

    def goal(self, demand: Demand, keep: bool) -> Goal:
        goal = self._goals.get(2 * demand.serial + keep)
        if goal is None:
            goal = Goal(demand, keep)
            self._goals[goal.serial] = goal
        return goal

    def rules(self, symbol: Nonterminal, terminals: int, others: int) -> tuple[Rule, ...]:
        """Those that can start with one of `terminals`, and with none of the `others`."""
        rules = self._rules.get(key := (symbol.index, terminals, others))
        if rules is None:
            rules = self._rules[key] = tuple(
                [rule for rule in symbol.flat if rule.first & terminals and not rule.first & others]
            )
        return rules

    def start(self, rule: Rule, goal: Goal) -> tuple[Item, ...]:
        """The items that begin a rule that has symbols."""
        items = self._starts.get(key := pair(goal.serial, rule.index))
        if items is None:
            stage, outcome = self._blank(rule), self._first_outcome(rule, goal.demand)
            items = self._starts[key] = packed(
                [
                    self._item(rule, 0, goal, wants, outcome.waiting, stage)
                    for wants in outcome.alternatives
                    if self._all_inhabited(rule, 1, wants)
                ]
            )
        return unpacked(items)

    def advance(self, item: Item, tree: Tree | None) -> tuple[Item, ...]:
        """The items after a hole that is not the last. `tree` fills it, if its goal keeps trees."""
        items = self._moves.get(key := pair(item.serial, 0 if tree is None else tree._serial))
        if items is None:
            items = self._moves[key] = packed(self._advanced(item, tree))
        return unpacked(items)

    def finish(self, item: Item, tree: Tree | None) -> Trees:
        """Fills the last hole. If the rule survives, gives its tree, or `None` for one not kept."""
        keep, store = item.goal.keep, self.store
        if not (keep or item.waiting):
            return (None,)
        if item.rule.shape is None:
            return (store.trees(item.stage)[0] if tree is None else tree,)
        stage = item.stage if tree is None else store.extended(item.stage, tree)
        whole = store.finished(stage)
        if item.waiting & WHOLE or (tree is not None and _awaits_hole(item)):
            _note_passed(trees := store.trees(stage), item.wants)
            for wants in store.outcome(item.goal.demand, stage, whole).alternatives:
                if store.all_survive(trees, wants):
                    break
            else:
                return ()
        return (whole if keep else None,)

    def finish_empty(self, rule: Rule, goal: Goal) -> Trees:
        """`finish`, for a rule without symbols."""
        store, stage = self.store, self._blank(rule)
        outcome = store.outcome(goal.demand, stage)
        if outcome.waiting:
            outcome = store.outcome(goal.demand, stage, store.finished(stage))
        return (store.finished(stage) if goal.keep else None,) if outcome.alternatives else ()

    def _blank(self, rule: Rule) -> PartialNode:
        """The stage before any child. A rule with no shape holds its one child as a root does."""
        stage = self._blanks.get(rule)
        if stage is None:
            stage = self._blanks[rule] = self.store.stage(rule.shape or (Root, (True,)))
        return stage

    def _first_outcome(self, rule: Rule, demand: Demand) -> Outcome:
        if rule.shape is None:
            return Outcome(((demand,),), 0)
        return self.store.outcome(demand, self._blank(rule))

    def _advanced(self, item: Item, tree: Tree | None) -> list[Item]:
        """A verdict stands unless the pruner asked `done` about the child that has finished."""
        rule, dot, goal, store = item.rule, item.dot + 1, item.goal, self.store
        stage = item.stage if tree is None else store.extended(item.stage, tree)
        alternatives, waiting = [item.wants], item.waiting
        if tree is not None and _awaits_hole(item):
            _note_passed(trees := store.trees(stage), item.wants)
            outcome = store.outcome(goal.demand, stage)
            waiting = outcome.waiting
            alternatives = [
                wants
                for wants in outcome.alternatives
                if store.all_survive(trees, wants) and self._all_inhabited(rule, dot + 1, wants)
            ]
        if not (waiting or goal.keep):
            stage = self._blank(rule)
        items: list[Item] = []
        for wants in alternatives:
            serials = [rule.index, dot, goal.serial, stage.serial, waiting]
            for slot, _ in rule.children_from[dot]:
                serials.append(wants[slot].serial)
            if (made := self._items.get(key := tuple(serials))) is None:
                made = self._items[key] = self._item(rule, dot, goal, wants, waiting, stage)
            items.append(made)
        return items if len(items) < 2 else list(dict.fromkeys(items))

    def _item(
        self, rule: Rule, dot: int, goal: Goal, wants: Wants, waiting: int, stage: PartialNode
    ) -> Item:
        slot = rule.slots[dot]
        hole = self._plain if slot is None else self.goal(wants[slot], goal.keep or waiting != 0)
        self._serials += 1
        return Item(self._serials, rule, dot, goal, wants, waiting, stage, hole)

    def narrowed(self, terminal: Terminal, goal: Goal) -> Expected:
        found = self._leaves.get(key := pair(goal.serial, terminal.index))
        if found is None:
            store = self.store
            outcome = store.outcome(goal.demand, store.stage(terminal.name))
            states = [store.texts(wants[0]) for wants in outcome.alternatives]
            waiting = outcome.waiting != 0
            found = self._leaves[key] = self._expect(states, goal.keep or waiting, waiting)
        return found

    def either(self, one: Expected, other: Expected) -> Expected:
        if one is other or one is UNEXPECTED:
            return other
        states = [*one.states, *other.states]
        return self._expect(states, one.reads or other.reads, one.waiting or other.waiting)

    def _expect(self, states: list[State], reads: bool, waiting: bool) -> Expected:
        distinct = tuple(dict.fromkeys(states))
        found = self._expected.get(key := (*distinct, reads, waiting))
        if found is None:
            found = self._expected[key] = Expected(distinct, reads, waiting)
        return found

    def inhabited(self, symbol: Symbol, demand: Demand) -> bool:
        """Whether `demand` leaves any of a symbol's trees, while none of them is finished."""
        if demand is NOTHING:
            return True
        verdict = self._verdicts.get(key := demand.serial * self.width + symbol.index)
        if verdict is None:
            return inhabited(key, self._ways, self._verdicts, self._watch)
        return verdict

    def _all_inhabited(self, rule: Rule, dot: int, wants: Wants) -> bool:
        for slot, symbol in rule.children_from[dot]:
            if not self.inhabited(symbol, wants[slot]):
                return False
        return True

    def _ways(self, key: int) -> Iterator[Sequence[int]]:
        width, store = self.width, self.store
        symbol, demand = self.symbols[key % width], store.demands[key // width]
        if isinstance(symbol, Terminal):
            for wants in store.outcome(demand, store.stage(symbol.name)).alternatives:
                if self.speller.exists(symbol, store.texts(wants[0])):
                    yield ()
            return
        for rule in symbol.flat:
            for wants in self._first_outcome(rule, demand).alternatives:
                yield [wants[slot].serial * width + s.index for slot, s in rule.children_from[0]]

    def _watch(self, opened: Sequence[int]) -> None:
        if len(opened) > self.limits.demands and len(opened) % 64 == 0:
            serials = dict.fromkeys([key // self.width for key in opened])
            if len(serials) > self.limits.demands:
                raise self.store.too_many([self.store.demands[serial] for serial in serials])


def _awaits_hole(item: Item) -> bool:
    return item.waiting >> item.stage.count & 2 != 0


def _note_passed(trees: Trees, wants: Wants) -> None:
    """A tree that was parsed under a demand survives it, which spares `done` a second look."""
    for index, tree in enumerate(trees):
        if tree is not None and wants[index] is not NOTHING:
            tree._passed = wants[index]
