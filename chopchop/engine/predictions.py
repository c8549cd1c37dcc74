"""Earley's predictor: the items that can begin where a nonterminal begins, under one goal."""

from __future__ import annotations

from chopchop.engine.empties import EmptyTrees
from chopchop.engine.items import (
    UNEXPECTED,
    Expected,
    Goal,
    Item,
    Items,
    PackedItems,
    packed,
    unpacked,
)
from chopchop.engine.lookahead import Followers, Lookahead
from chopchop.space.store import pair
from chopchop.syntax.rules import Nonterminal, Symbol, Terminal


class Prediction:
    """The items that can begin where `symbol` begins, if it is to meet `goal`.

    For `sum: lit | sum "+" lit` and `lit: INT`, they are `sum: . sum "+" lit`, whose hole is a
    nonterminal, and `lit: . INT`, which expects a terminal. A prediction knows no position, so it
    is shared by all texts. It is built lazily: `Predictions.explore` begins only the rules that
    can start with a terminal that has been asked about, since each rule costs a run of a pruner.
    """

    __slots__ = (
        "_above", "_distances", "_expecting", "corners", "explored", "goal", "openers", "symbol",
        "terminals", "waiting",
    )  # fmt: skip

    def __init__(
        self, symbol: Nonterminal, goal: Goal, corners: dict[Nonterminal, Followers]
    ) -> None:
        self.symbol, self.goal, self.corners = symbol, goal, corners
        self.explored = 0
        """The terminals that have been asked about."""
        self.terminals = 0
        """The terminals that some item expects. This is complete for the explored ones."""
        self.waiting: tuple[Item, ...] = ()
        """The items whose hole is a nonterminal."""
        self.openers: tuple[Item, ...] = ()
        """The waiting items whose holes brought in new rules. Exploring goes on from these."""
        self._expecting: dict[int, PackedItems] = {}
        """The items whose hole is a terminal, by the index of that terminal."""
        self._above: dict[int, PackedItems] = {}
        self._distances: dict[int, int] = {}

    def expect(self, terminal: Terminal, items: list[Item]) -> None:
        if (earlier := self._expecting.get(terminal.index)) is not None:
            items = list(dict.fromkeys([*unpacked(earlier), *items]))
        self._expecting[terminal.index] = packed(items)
        self.terminals |= terminal.first

    def expecting(self, terminal: Terminal) -> tuple[Item, ...]:
        return unpacked(self._expecting[terminal.index])

    def all_expecting(self) -> list[Item]:
        return [item for items in self._expecting.values() for item in unpacked(items)]

    def expected(self, items: Items, terminal: Terminal) -> Expected:
        """The texts of `terminal` that some item here can take."""
        found = UNEXPECTED
        for item in self.expecting(terminal):
            found = items.either(found, items.expected(terminal, item.hole))
        return found

    def is_met_by(self, goal: Goal, head: Nonterminal) -> bool:
        """Whether a finished rule for `head`, under `goal`, is the thing that was predicted."""
        return goal is self.goal and head in self.symbol.units

    def above(self, goal: Goal, head: Nonterminal) -> tuple[Item, ...]:
        """The items here whose hole is filled by a finished rule for `head`, under `goal`."""
        if not self.waiting:
            return ()
        found = self._above.get(key := pair(goal.serial, head.index))
        if found is None:
            found = self._above[key] = packed(
                [item for item in self.waiting if item.hole is goal and head in item.symbol.units]
            )
        return unpacked(found)

    def distance(self, goal: Goal, head: Nonterminal) -> int:
        """The fewest rules that must be finished after `head` to finish what was predicted."""
        if (key := pair(goal.serial, head.index)) not in self._distances:
            level, seen, distance = {(goal, head)}, {(goal, head)}, 0
            while level and not any(self.is_met_by(*span) for span in level):
                above = {(item.goal, item.rule.head) for g, h in level for item in self.above(g, h)}
                level, distance = above - seen, distance + 1
                seen |= above
            self._distances[key] = distance
        return self._distances[key]


class Predictions:
    """The table that makes each prediction once, and explores it on request."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self.empties = EmptyTrees(items)
        self._lookahead = Lookahead()
        self._known: dict[int, Prediction] = {}

    def of(self, symbol: Nonterminal, goal: Goal) -> Prediction:
        prediction = self._known.get(key := pair(goal.serial, symbol.index))
        if prediction is None:
            prediction = self._known[key] = Prediction(symbol, goal, self._lookahead.inside(symbol))
        return prediction

    def explore(self, prediction: Prediction, terminals: int) -> None:
        """Begins the rules that can start with one of `terminals`, and were not begun before."""
        terminals &= prediction.symbol.first & ~prediction.explored
        if not terminals:
            return
        closure = _Closure(self.items, self.empties, terminals, prediction.explored)
        closure.open(prediction.symbol, prediction.goal)
        for item in prediction.openers:
            closure.open(item.symbol, item.hole)
        waiting, openers = list(prediction.waiting), list(prediction.openers)
        expecting: dict[Terminal, list[Item]] = {}
        for item in closure.begun:  # The list grows as holes are opened.
            symbol = item.symbol
            if isinstance(symbol, Terminal):
                expecting.setdefault(symbol, []).append(item)
                continue
            waiting.append(item)
            if closure.open(symbol, item.hole):
                openers.append(item)
            if symbol.nullable and not item.last:
                closure.pass_over(item, symbol)
        # Nothing is recorded until here, so a pruner that raises leaves the prediction as it was.
        for terminal, found in expecting.items():
            prediction.expect(terminal, found)
        prediction.waiting, prediction.openers = tuple(waiting), tuple(openers)
        prediction.explored |= terminals


class _Closure:
    """One round of exploring a prediction. It collects the items that it begins in `begun`."""

    __slots__ = ("_empties", "_explored", "_items", "_opened", "_passed", "_terminals", "begun")

    def __init__(self, items: Items, empties: EmptyTrees, terminals: int, explored: int) -> None:
        self._items, self._empties = items, empties
        self._terminals, self._explored = terminals, explored
        self._opened: dict[Goal, list[Nonterminal]] = {}
        self._passed: dict[Item, None] = {}
        self.begun: list[Item] = []

    def open(self, symbol: Symbol, goal: Goal) -> bool:
        """Begins a symbol's rules, and returns whether any of them were new under this goal."""
        assert isinstance(symbol, Nonterminal)
        items, earlier = self._items, self._opened.get(goal)
        if earlier is None:
            earlier = self._opened[goal] = []
            if len(self._opened) > items.limits.demands:
                raise items.store.demands.too_many([each.demand for each in self._opened])
        elif _is_covered(symbol, earlier):
            return False
        for rule in items.rules(symbol, self._terminals, self._explored):
            if not _is_covered(rule.head, earlier):
                self.begun.extend(items.start(rule, goal))
        earlier.append(symbol)
        return True

    def pass_over(self, item: Item, symbol: Nonterminal) -> None:
        """Fills an item's hole with the empty text."""
        items = self._items
        for tree in self._empties.of(symbol, item.hole):
            for advanced in items.advance(item, tree):
                if advanced not in self._passed:
                    self._passed[advanced] = None
                    self.begun.append(advanced)
        if len(self._passed) > items.limits.parses:
            raise items.limits.exceeded("parses", "parses of the empty text")


def _is_covered(head: Nonterminal, symbols: list[Nonterminal]) -> bool:
    """Whether the rules of `head` are among those of `symbols`, as through `?sum: product`."""
    for symbol in symbols:
        if head in symbol.units:
            return True
    return False
