"""Earley items that carry demands: the grammar, specialized lazily to what the pruners allow.

An ordinary Earley item is a rule with a dot, such as `sum: sum "+" . lit`. Ours also says what the
pruners demand of the symbol after the dot, such as "`lit` survives `odds`". An item knows no
position in a text, so all texts share the same items, and a pruner's work is done once.

The caches here are keyed by integers, because every tuple that is kept as a key costs the garbage
collector more time than a lookup takes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from chopchop.automata.states import State
from chopchop.space.demands import NOTHING, Demand
from chopchop.space.nodes import Root, Tree
from chopchop.space.solver import inhabited
from chopchop.space.store import Outcome, PartialNode, Store, pair
from chopchop.space.visit import WHOLE, Alternative, Trees
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.spelling import Speller

_DEMANDS_BETWEEN_COUNTS: Final = 64
"""Counting the demands of a search takes a pass over it, so that is done only now and then."""


class Goal:
    """What is asked of a subtree: that it survives `demand`, and perhaps that it is kept.

    A tree is built only if `keep` is set, which it is when a pruner above has asked `done` about
    it or about a later sibling. Otherwise the parser only recognizes it.
    """

    __slots__ = ("demand", "keep", "serial")

    def __init__(self, demand: Demand, keep: bool) -> None:
        self.demand, self.keep, self.serial = demand, keep, 2 * demand.serial + keep


class Item:
    """A rule that is partly read, under one alternative of what its `goal` demands.

    The symbols before the dot are finished, and `node` holds their trees if those are kept. The
    symbol at the dot is the *hole*: it is `symbol`, and must meet the goal `hole`. Each symbol
    after it is known to have some tree that meets its demand in `alternative`.
    """

    __slots__ = (
        "after", "alternative", "dot", "goal", "hole", "is_avoided", "last", "node", "rule",
        "serial", "symbol", "waiting",
    )  # fmt: skip

    def __init__(
        self,
        serial: int,
        rule: Rule,
        dot: int,
        goal: Goal,
        alternative: Alternative,
        waiting: int,
        node: PartialNode,
        hole: Goal,
        is_avoided: bool,
    ) -> None:
        self.serial, self.rule, self.dot, self.goal, self.hole = serial, rule, dot, goal, hole
        self.alternative, self.node = alternative, node
        self.waiting = waiting
        """The unfinished parts that the pruners asked `done` about, as in `Outcome.waiting`."""
        self.is_avoided = is_avoided
        self.symbol = rule.symbols[dot]
        self.after = rule.ahead[dot + 1]
        """The terminals that the grammar alone allows after the hole."""
        self.last = dot + 1 == len(rule.symbols)
        """Whether filling the hole finishes the rule."""

    @property
    def awaits_hole(self) -> bool:
        """Whether the pruners must be run again once the hole is filled."""
        return self.waiting >> len(self.node.trees) & 2 != 0


class Expected:
    """What the pruners leave of a terminal: the texts that one of the automata `states` accepts."""

    __slots__ = ("reads", "states", "waiting")

    def __init__(self, states: tuple[State, ...], reads: bool, waiting: bool) -> None:
        self.states = states
        self.reads = reads
        """Whether a pruner may see the lexeme's text. If not, all accepted texts are alike."""
        self.waiting = waiting
        """Whether a pruner of the leaf itself asked `done`, and may yet refuse the text."""


UNEXPECTED: Final = Expected((), reads=False, waiting=False)

PackedItems = Item | tuple[Item, ...]
"""Items as a cache holds them. Nearly always there is just one, which is held without a tuple."""


def packed(items: list[Item]) -> PackedItems:
    return items[0] if len(items) == 1 else tuple(items)


def unpacked(items: PackedItems) -> tuple[Item, ...]:
    return (items,) if isinstance(items, Item) else items


class Items:
    """The table of goals and items, with the three steps of a rule: start, advance and finish."""

    def __init__(self, symbols: Sequence[Symbol], store: Store, speller: Speller) -> None:
        self.store, self.speller, self.limits = store, speller, store.limits
        self.symbols = symbols
        self._width = len(symbols)
        self._any_tree = Goal(NOTHING, keep=False)
        self._goals = {self._any_tree.serial: self._any_tree}
        self._blanks: dict[Rule, PartialNode] = {}
        self._serials = 0
        self._items: dict[tuple[int, ...], Item] = {}
        self._rules: dict[tuple[int, int, int], tuple[Rule, ...]] = {}
        self._started: dict[int, PackedItems] = {}
        self._advanced: dict[int, PackedItems] = {}
        self._expected: dict[int, Expected] = {}
        self._distinct_expected: dict[tuple[object, ...], Expected] = {}
        self._inhabited = dict.fromkeys(range(self._width), True)
        """Whether a symbol has a tree under a demand, by `demand.serial * width + symbol.index`."""

    @property
    def size(self) -> int:
        return self._serials + len(self._advanced) + len(self._inhabited) + len(self._rules)

    def goal(self, demand: Demand, keep: bool) -> Goal:
        goal = self._goals.get(2 * demand.serial + keep)
        if goal is None:
            goal = Goal(demand, keep)
            self._goals[goal.serial] = goal
        return goal

    def rules(self, symbol: Nonterminal, terminals: int, others: int) -> tuple[Rule, ...]:
        """The rules of `symbol` that can start with one of `terminals`, and none of `others`."""
        rules = self._rules.get(key := (symbol.index, terminals, others))
        if rules is None:
            rules = self._rules[key] = tuple(
                [rule for rule in symbol.flat if rule.first & terminals and not rule.first & others]
            )
        return rules

    # The steps of a rule.

    def start(self, rule: Rule, goal: Goal) -> tuple[Item, ...]:
        """The items at the start of a rule that is not empty: one for each live alternative."""
        items = self._started.get(key := pair(goal.serial, rule.index))
        if items is None:
            node, outcome = self._blank(rule), self._first_outcome(rule, goal.demand)
            waiting, is_avoided = outcome.waiting, outcome.is_avoided
            items = self._started[key] = packed(
                [
                    self._item(rule, 0, goal, alternative, waiting, node, is_avoided)
                    for alternative in outcome.alternatives
                    if self._all_inhabited(rule, 1, alternative)
                ]
            )
        return unpacked(items)

    def advance(self, item: Item, tree: Tree | None) -> tuple[Item, ...]:
        """The items that follow when a hole that is not the last is filled, by `tree` if kept."""
        items = self._advanced.get(key := pair(item.serial, 0 if tree is None else tree.serial))
        if items is None:
            items = self._advanced[key] = packed(self._next_items(item, tree))
        return unpacked(items)

    def finish(self, item: Item, tree: Tree | None) -> Trees:
        """Fills the last hole, and returns the rule's tree, or `None` for a tree that is not kept.

        The result is a tuple of that one value, or an empty tuple if a pruner refuses the tree.
        """
        keep, store = item.goal.keep, self.store
        if not (keep or item.waiting):
            return (None,)
        if item.rule.shape is None:
            return (item.node.trees[0] if tree is None else tree,)
        node = item.node if tree is None else store.extended(item.node, tree)
        whole = store.finished(node)
        _note_passed(node.trees, item.alternative)
        if item.waiting & WHOLE or (tree is not None and item.awaits_hole):
            for alternative in store.outcome(item.goal.demand, node, whole).alternatives:
                if store.all_survive(node.trees, alternative):
                    break
            else:
                return ()
        return (whole if keep else None,)

    def finish_empty(self, rule: Rule, goal: Goal) -> Trees:
        """The same as `finish`, for a rule without symbols."""
        store, node = self.store, self._blank(rule)
        outcome = store.outcome(goal.demand, node)
        if outcome.waiting:
            outcome = store.outcome(goal.demand, node, store.finished(node))
        return (store.finished(node) if goal.keep else None,) if outcome.alternatives else ()

    def _blank(self, rule: Rule) -> PartialNode:
        """A rule's node before any child. A rule that builds none holds its child in a `Root`."""
        node = self._blanks.get(rule)
        if node is None:
            node = self._blanks[rule] = self.store.partial(rule.shape or (Root, (True,)))
        return node

    def _first_outcome(self, rule: Rule, demand: Demand) -> Outcome:
        if rule.shape is None:  # The rule only passes its one child on, and with it the demand.
            return Outcome(((demand,),), 0)
        return self.store.outcome(demand, self._blank(rule))

    def _next_items(self, item: Item, tree: Tree | None) -> list[Item]:
        """The pruners' last answer stands, unless they asked `done` about the child just read."""
        rule, dot, goal, store = item.rule, item.dot + 1, item.goal, self.store
        node = item.node if tree is None else store.extended(item.node, tree)
        alternatives, waiting, is_avoided = [item.alternative], item.waiting, item.is_avoided
        if tree is not None and item.awaits_hole:
            _note_passed(node.trees, item.alternative)
            early = store.early_outcome(goal.demand, node) if goal.keep else None
            outcome = early or store.outcome(goal.demand, node)
            waiting, is_avoided = outcome.waiting, outcome.is_avoided
            alternatives = [
                each
                for each in outcome.alternatives
                if store.all_survive(node.trees, each) and self._all_inhabited(rule, dot + 1, each)
            ]
        if not (waiting or goal.keep):
            node = self._blank(rule)  # Nothing needs the trees, and without them items recur.
        items: list[Item] = []
        for alternative in alternatives:
            serials = [rule.index, dot, goal.serial, node.serial, waiting]
            for slot, _ in rule.children_from[dot]:
                serials.append(alternative[slot].serial)
            if (made := self._items.get(key := tuple(serials))) is None:
                made = self._item(rule, dot, goal, alternative, waiting, node, is_avoided)
                self._items[key] = made
            items.append(made)
        return items if len(items) < 2 else list(dict.fromkeys(items))

    def _item(
        self,
        rule: Rule,
        dot: int,
        goal: Goal,
        alternative: Alternative,
        waiting: int,
        node: PartialNode,
        is_avoided: bool,
    ) -> Item:
        slot, keep = rule.slots[dot], goal.keep or waiting != 0
        hole = self._any_tree if slot is None else self.goal(alternative[slot], keep)
        self._serials += 1
        return Item(self._serials, rule, dot, goal, alternative, waiting, node, hole, is_avoided)

    # What is left of a terminal.

    def expected(self, terminal: Terminal, goal: Goal) -> Expected:
        """The texts of `terminal` that can meet `goal`."""
        found = self._expected.get(key := pair(goal.serial, terminal.index))
        if found is None:
            store = self.store
            outcome = store.outcome(goal.demand, store.partial(terminal.name))
            states = [store.demands.automaton(each[0]) for each in outcome.alternatives]
            waiting = outcome.waiting != 0
            found = self._expected[key] = self._held_once(states, goal.keep or waiting, waiting)
        return found

    def either(self, one: Expected, other: Expected) -> Expected:
        if one is other or one is UNEXPECTED:
            return other
        states = [*one.states, *other.states]
        return self._held_once(states, one.reads or other.reads, one.waiting or other.waiting)

    def _held_once(self, states: list[State], reads: bool, waiting: bool) -> Expected:
        distinct = tuple(dict.fromkeys(states))
        found = self._distinct_expected.get(key := (*distinct, reads, waiting))
        if found is None:
            found = self._distinct_expected[key] = Expected(distinct, reads, waiting)
        return found

    # Emptiness.

    def inhabited(self, symbol: Symbol, demand: Demand) -> bool:
        """Whether `demand` leaves any tree of `symbol`, judged before any of it is written."""
        if demand is NOTHING:
            return True
        verdict = self._inhabited.get(key := demand.serial * self._width + symbol.index)
        if verdict is None:
            return inhabited(key, self._ways, self._inhabited, self._count_demands)
        return verdict

    def _all_inhabited(self, rule: Rule, dot: int, alternative: Alternative) -> bool:
        for slot, symbol in rule.children_from[dot]:
            if not self.inhabited(symbol, alternative[slot]):
                return False
        return True

    def _ways(self, key: int) -> Iterator[Sequence[int]]:
        """For the solver: each way to build a tree for `key`, as the keys of its children."""
        width, store = self._width, self.store
        symbol, demand = self.symbols[key % width], store.demands.by_serial[key // width]
        if isinstance(symbol, Terminal):
            for each in store.outcome(demand, store.partial(symbol.name)).alternatives:
                if self.speller.exists(symbol, store.demands.automaton(each[0])):
                    yield ()
            return
        for rule in symbol.flat:
            for each in self._first_outcome(rule, demand).alternatives:
                yield [each[slot].serial * width + s.index for slot, s in rule.children_from[0]]

    def _count_demands(self, opened: Sequence[int]) -> None:
        if len(opened) > self.limits.demands and len(opened) % _DEMANDS_BETWEEN_COUNTS == 0:
            serials, demands = {key // self._width: None for key in opened}, self.store.demands
            if len(serials) > self.limits.demands:
                raise demands.too_many([demands.by_serial[serial] for serial in serials])


def _note_passed(trees: Trees, alternative: Alternative) -> None:
    """A tree that was parsed under a demand survives it, so `done` need not check that again."""
    for index, tree in enumerate(trees):
        if tree is not None and alternative[index] is not NOTHING:
            tree.passed = alternative[index]
