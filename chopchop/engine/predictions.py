"""The prediction closure of a (nonterminal, goal), built only for the terminals that are met."""

from __future__ import annotations

from chopchop.engine.empties import empty_trees
from chopchop.engine.items import (
    UNEXPECTED,
    Expected,
    Goal,
    Item,
    Items,
    Packed,
    packed,
    unpacked,
)
from chopchop.space.store import pair
from chopchop.syntax.rules import Nonterminal, Symbol, Terminal


class Prediction:
    """The items that can begin where `symbol` begins."""

    __slots__ = (
        "_above", "_distances", "_expecting", "_openers", "_waiting", "explored", "goal", "symbol",
        "terminals",
    )  # fmt: skip

    def __init__(self, symbol: Nonterminal, goal: Goal) -> None:
        self.symbol, self.goal = symbol, goal
        self.explored = 0
        self.terminals = 0
        """Terminals that some item expects. It is complete for the explored ones."""
        self._expecting: dict[int, Packed] = {}
        """By the index of their terminal."""
        self._waiting: tuple[Item, ...] = ()
        """The items whose hole is a nonterminal."""
        self._openers: tuple[Item, ...] = ()
        """Those of them whose hole has rules that no earlier hole has under the same goal."""
        self._above: dict[int, Packed] = {}
        self._distances: dict[int, int] = {}

    @staticmethod
    def of(items: Items, symbol: Nonterminal, goal: Goal) -> Prediction:
        prediction = items.predictions.get(key := pair(goal.serial, symbol.index))
        if prediction is None:
            prediction = items.predictions[key] = Prediction(symbol, goal)
        return prediction

    def explore(self, items: Items, terminals: int) -> None:
        """Begins the rules that can start with one of `terminals`, and were not begun before."""
        terminals &= self.symbol.first & ~self.explored
        if not terminals:
            return
        closure = _Closure(items, terminals, self.explored)
        closure.open(self.symbol, self.goal)
        for item in self._openers:
            closure.open(item.symbol, item.hole)
        waiting, openers = list(self._waiting), list(self._openers)
        expecting: dict[Terminal, list[Item]] = {}
        for item in closure.begun:
            symbol = item.symbol
            if isinstance(symbol, Terminal):
                expecting.setdefault(symbol, []).append(item)
                continue
            waiting.append(item)
            if closure.open(symbol, item.hole):
                openers.append(item)
            if symbol.nullable and not item.last:
                closure.pass_over(item, symbol)
        for terminal, found in expecting.items():
            if (earlier := self._expecting.get(terminal.index)) is not None:
                found = list(dict.fromkeys([*unpacked(earlier), *found]))
            self._expecting[terminal.index] = packed(found)
            self.terminals |= terminal.first
        self._waiting, self._openers = tuple(waiting), tuple(openers)
        self.explored |= terminals

    def expecting(self, terminal: Terminal) -> tuple[Item, ...]:
        return unpacked(self._expecting[terminal.index])

    def all_expecting(self) -> list[Item]:
        return [item for items in self._expecting.values() for item in unpacked(items)]

    def expected(self, items: Items, terminal: Terminal) -> Expected:
        found = UNEXPECTED
        for item in self.expecting(terminal):
            found = items.either(found, items.narrowed(terminal, item.hole))
        return found

    def is_met_by(self, goal: Goal, head: Nonterminal) -> bool:
        """Whether a finished `head` is what was predicted."""
        return goal is self.goal and head in self.symbol.units

    def above(self, goal: Goal, head: Nonterminal) -> tuple[Item, ...]:
        """The items here that a finished `head` fills."""
        if not self._waiting:
            return ()
        found = self._above.get(key := pair(goal.serial, head.index))
        if found is None:
            found = self._above[key] = packed(
                [item for item in self._waiting if item.hole is goal and head in item.symbol.units]
            )
        return unpacked(found)

    def distance(self, goal: Goal, head: Nonterminal) -> int:
        """The fewest rules that must be finished, after `head`, to finish what was predicted."""
        if (key := pair(goal.serial, head.index)) not in self._distances:
            level, seen, distance = {(goal, head)}, {(goal, head)}, 0
            while level and not any(self.is_met_by(*span) for span in level):
                above = {(item.goal, item.rule.head) for g, h in level for item in self.above(g, h)}
                level, distance = above - seen, distance + 1
                seen |= above
            self._distances[key] = distance
        return self._distances[key]


class _Closure:
    """One round of exploring. `begun` grows while it is read."""

    __slots__ = ("_explored", "_items", "_opened", "_passed", "_terminals", "begun")

    def __init__(self, items: Items, terminals: int, explored: int) -> None:
        self._items, self._terminals, self._explored = items, terminals, explored
        self._opened: dict[Goal, list[Nonterminal]] = {}
        self._passed: dict[Item, None] = {}
        self.begun: list[Item] = []

    def open(self, symbol: Symbol, goal: Goal) -> bool:
        """Begins a symbol's rules. False if an earlier symbol has stood for it."""
        assert isinstance(symbol, Nonterminal)
        items, earlier = self._items, self._opened.get(goal)
        if earlier is None:
            earlier = self._opened[goal] = []
            if len(self._opened) > items.limits.demands:
                raise items.store.too_many([each.demand for each in self._opened])
        elif _stands_for(earlier, symbol):
            return False
        for rule in items.rules(symbol, self._terminals, self._explored):
            if not _stands_for(earlier, rule.head):
                self.begun.extend(items.start(rule, goal))
        earlier.append(symbol)
        return True

    def pass_over(self, item: Item, symbol: Nonterminal) -> None:
        """Fills a hole with the empty text."""
        items = self._items
        for tree in empty_trees(items, symbol, item.hole):
            for advanced in items.advance(item, tree):
                if advanced not in self._passed:
                    self._passed[advanced] = None
                    self.begun.append(advanced)
        if len(self._passed) > items.limits.parses:
            raise items.limits.exceeded("parses", "parses of the empty text")


def _stands_for(symbols: list[Nonterminal], head: Nonterminal) -> bool:
    for symbol in symbols:
        if head in symbol.units:
            return True
    return False
