"""The ways in which a nonterminal can match the empty text, and still meet a goal."""

from __future__ import annotations

from chopchop.engine.items import Goal, Item, Items
from chopchop.space.nodes import Tree
from chopchop.space.store import pair
from chopchop.space.visit import Trees
from chopchop.syntax.rules import Nonterminal

_Subgoal = tuple[Nonterminal, Goal]


class EmptyTrees:
    """Lets the parser step over a nullable symbol at once, as Aycock and Horspool's does."""

    def __init__(self, items: Items) -> None:
        self._items = items
        self._known: dict[int, Trees] = {}

    def of(self, symbol: Nonterminal, goal: Goal) -> Trees:
        """The trees of the empty text. If the goal keeps no trees, `None` stands for them all."""
        if (key := pair(goal.serial, symbol.index)) not in self._known:
            rules = symbol.flat  # They are sorted by the length of their shortest text.
            if not rules[0].symbols and (len(rules) == 1 or rules[1].rest_cost[0]):
                self._known[key] = self._items.finish_empty(rules[0], goal)
            else:
                for (inner, met), trees in _EmptyChart(self._items).filled(symbol, goal).items():
                    self._known[pair(met.serial, inner.index)] = tuple(trees)
        return self._known[key]


class _EmptyChart:
    """A small Earley chart of its own, for rules whose symbols can all be empty."""

    def __init__(self, items: Items) -> None:
        self._items = items
        self._found: dict[_Subgoal, dict[Tree | None, None]] = {}
        self._waiting: dict[_Subgoal, dict[tuple[Item, _Subgoal], None]] = {}
        self._to_fill: list[tuple[Item, _Subgoal, Tree | None]] = []
        self._to_open: list[_Subgoal] = []

    def filled(self, symbol: Nonterminal, goal: Goal) -> dict[_Subgoal, dict[Tree | None, None]]:
        items, count = self._items, 0
        self._to_open.append((symbol, goal))
        while self._to_open or self._to_fill:
            if not self._to_fill:
                self._open(self._to_open.pop())
                continue
            item, owner, tree = self._to_fill.pop()
            count += tree is not None
            if count > items.limits.parses:
                raise items.limits.exceeded("parses", "parses of the empty text")
            if item.last:
                self._deliver(owner, items.finish(item, tree))
            else:
                self._wait(items.advance(item, tree), owner)
        return self._found

    def _open(self, subgoal: _Subgoal) -> None:
        items, (symbol, goal) = self._items, subgoal
        if subgoal in self._found:
            return
        self._found[subgoal] = {}
        if len(self._found) > items.limits.demands:
            raise items.store.demands.too_many([each.demand for _, each in self._found])
        for rule in symbol.flat:
            if rule.rest_cost[0]:
                break
            if rule.symbols:
                self._wait(items.start(rule, goal), subgoal)
            else:
                self._deliver(subgoal, items.finish_empty(rule, goal))

    def _deliver(self, subgoal: _Subgoal, trees: Trees) -> None:
        for tree in trees:
            if tree not in self._found[subgoal]:
                self._found[subgoal][tree] = None
                for item, owner in self._waiting.get(subgoal, {}):
                    self._to_fill.append((item, owner, tree))

    def _wait(self, items: tuple[Item, ...], owner: _Subgoal) -> None:
        for item in items:
            assert isinstance(item.symbol, Nonterminal)
            waiting = self._waiting.setdefault(subgoal := (item.symbol, item.hole), {})
            if (item, owner) not in waiting:
                waiting[item, owner] = None
                self._to_open.append(subgoal)
                self._to_fill += [(item, owner, tree) for tree in self._found.get(subgoal, {})]
