"""The prediction closure of a (nonterminal, goal), built only for the terminals that are met."""

from __future__ import annotations

from chopchop.constraint.empties import empty_trees
from chopchop.constraint.items import (
    UNEXPECTED,
    Expected,
    Goal,
    Item,
    Items,
    Packed,
    packed,
    unpacked,
)
from chopchop.space.demands import too_many
from chopchop.space.store import pair
from chopchop.syntax.rules import Nonterminal, Rule, Terminal


class Prediction:
    """The items that can begin where `symbol` begins."""

    __slots__ = (
        "_above", "_distances", "_expecting", "_waiting", "explored", "goal", "symbol", "terminals",
    )  # fmt: skip

    def __init__(self, symbol: Nonterminal, goal: Goal) -> None:
        self.symbol, self.goal = symbol, goal
        self.explored = 0
        self.terminals = 0
        """The explored terminals that some item expects."""
        self._expecting: dict[int, Packed] = {}
        """By the index of their terminal."""
        self._waiting: dict[int, dict[Item, None]] = {}
        """The items whose hole is a nonterminal, by the serial of its goal."""
        self._above: dict[int, Packed] = {}
        self._distances: dict[int, int] = {}

    @staticmethod
    def of(items: Items, symbol: Nonterminal, goal: Goal) -> Prediction:
        prediction = items.predictions.get(key := pair(goal.serial, symbol.index))
        if prediction is None:
            prediction = items.predictions[key] = Prediction(symbol, goal)
        return prediction

    def explore(self, items: Items, terminals: int) -> None:
        terminals &= self.symbol.first & ~self.explored
        if not terminals:
            return
        opened: dict[Goal, set[Nonterminal]] = {}
        expecting: dict[Terminal, dict[Item, None]] = {}
        todo = [(self.symbol, self.goal)]
        for called, goal in todo:
            begun: list[Item] = []
            for rule in _unopened(called, opened.setdefault(goal, set())):
                if rule.first & terminals:
                    begun.extend(items.start(rule, goal))
            if len(opened) > items.limits.demands:
                raise too_many([each.demand for each in opened], items.limits)
            for item in begun:
                symbol, hole = item.symbol, item.hole
                if isinstance(symbol, Terminal):
                    if symbol.first & terminals:
                        expecting.setdefault(symbol, {})[item] = None
                    continue
                if symbol.first & terminals:
                    self._waiting.setdefault(hole.serial, {})[item] = None
                    todo.append((symbol, hole))
                if symbol.nullable and not item.last and item.after & terminals:
                    for tree in empty_trees(items, symbol, hole):
                        begun += [n for n in items.advance(item, tree) if n not in begun]
                    if len(begun) > items.limits.parses:
                        raise items.limits.exceeded("parses", "parses of the empty text")
        for terminal, found in expecting.items():
            self._expecting[terminal.index] = packed(list(found))
            self.terminals |= terminal.first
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
        if goal.serial not in self._waiting:
            return ()
        found = self._above.get(key := pair(goal.serial, head.index))
        if found is None:
            found = self._above[key] = packed(
                [item for item in self._waiting[goal.serial] if head in item.symbol.units]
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


def _unopened(symbol: Nonterminal, heads: set[Nonterminal]) -> tuple[Rule, ...]:
    """The rules of `symbol` that are not those of `heads`, which it joins."""
    if symbol in heads:
        return ()
    rules = (
        tuple([rule for rule in symbol.flat if rule.head not in heads]) if heads else symbol.flat
    )
    heads.update(symbol.units)
    return rules
