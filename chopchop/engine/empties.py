"""The trees of the empty text that meet a goal: just `None`, if the goal does not keep them."""

from __future__ import annotations

from chopchop.engine.items import Goal, Item, Items
from chopchop.space.nodes import Tree
from chopchop.space.store import pair
from chopchop.space.visit import Trees
from chopchop.syntax.rules import Nonterminal

_Call = tuple[Nonterminal, Goal]


def empty_trees(items: Items, symbol: Nonterminal, goal: Goal) -> Trees:
    if (key := pair(goal.serial, symbol.index)) not in items.empties:
        rules = symbol.flat  # The shortest first.
        if not rules[0].symbols and (len(rules) == 1 or rules[1].rest_cost[0]):
            items.empties[key] = items.finish_empty(rules[0], goal)
        else:
            _Chart(items).fill((symbol, goal))
    return items.empties[key]


class _Chart:
    """A small chart of its own, for rules whose symbols are all empty."""

    def __init__(self, items: Items) -> None:
        self._items = items
        self._found: dict[_Call, dict[Tree | None, None]] = {}
        self._waiting: dict[_Call, dict[tuple[Item, _Call], None]] = {}
        self._agenda: list[tuple[Item, _Call, Tree | None]] = []
        self._opening: list[_Call] = []

    def fill(self, root: _Call) -> None:
        items, count = self._items, 0
        self._opening.append(root)
        while self._opening or self._agenda:
            if not self._agenda:
                self._open(self._opening.pop())
                continue
            item, caller, tree = self._agenda.pop()
            count += tree is not None
            if count > items.limits.parses:
                raise items.limits.exceeded("parses", "parses of the empty text")
            if item.last:
                self._deliver(caller, items.finish(item, tree))
            else:
                self._wait(items.advance(item, tree), caller)
        for (symbol, goal), trees in self._found.items():
            items.empties[pair(goal.serial, symbol.index)] = tuple(trees)

    def _open(self, call: _Call) -> None:
        items, (symbol, goal) = self._items, call
        if call in self._found:
            return
        self._found[call] = {}
        if len(self._found) > items.limits.demands:
            raise items.store.too_many([each.demand for _, each in self._found])
        for rule in symbol.flat:
            if rule.rest_cost[0]:
                break
            if rule.symbols:
                self._wait(items.start(rule, goal), call)
            else:
                self._deliver(call, items.finish_empty(rule, goal))

    def _deliver(self, call: _Call, trees: Trees) -> None:
        for tree in trees:
            if tree not in self._found[call]:
                self._found[call][tree] = None
                self._agenda += [(item, outer, tree) for item, outer in self._waiting.get(call, {})]

    def _wait(self, items: tuple[Item, ...], caller: _Call) -> None:
        for item in items:
            assert isinstance(item.symbol, Nonterminal)
            waiting = self._waiting.setdefault(call := (item.symbol, item.hole), {})
            if (item, caller) not in waiting:
                waiting[item, caller] = None
                self._opening.append(call)
                self._agenda += [(item, caller, tree) for tree in self._found.get(call, {})]
