"""The prediction closure of a (nonterminal, goal), built only for the terminals that are met."""

from __future__ import annotations

from collections import defaultdict

from chopchop.constraint.items import UNEXPECTED, Expected, Goal, Item, Items
from chopchop.space.demands import too_many
from chopchop.space.nodes import Tree
from chopchop.space.visit import Trees
from chopchop.syntax.rules import Nonterminal, Terminal

Call = tuple[Nonterminal, Goal]


class Prediction:
    """The items that can begin where `symbol` begins."""

    __slots__ = (
        "_above", "_distances", "_expected", "_waiting", "expecting", "explored", "goal", "symbol",
        "terminals",
    )  # fmt: skip

    def __init__(self, symbol: Nonterminal, goal: Goal) -> None:
        self.symbol, self.goal = symbol, goal
        self.explored = 0
        self.terminals = 0
        """The explored terminals that some item expects."""
        self.expecting: dict[Terminal, dict[Item, None]] = {}
        self._distances: dict[tuple[Goal, Nonterminal], int] = {}
        self._expected: dict[Terminal, Expected] = {}
        self._waiting: dict[Goal, dict[Item, None]] = {}
        self._above: dict[tuple[Goal, Nonterminal], tuple[tuple[Item, ...], bool]] = {}

    @classmethod
    def of(cls, symbol: Nonterminal, goal: Goal) -> Prediction:
        return goal.predictions.get(symbol) or goal.predictions.setdefault(
            symbol, cls(symbol, goal)
        )

    def explore(self, items: Items, terminals: int) -> None:
        terminals &= self.symbol.first & ~self.explored
        if not terminals:
            return
        opened = {self.goal: self.symbol.units}
        todo = [(self.symbol.flat, self.goal)]
        for rules, goal in todo:
            starts = goal.starts
            begun: list[Item] = []
            for rule in rules:
                if rule.first & terminals:
                    begun += starts[rule] if rule in starts else items.start(rule, goal)
            for item in begun:
                symbol, hole = item.symbol, item.hole
                if type(symbol) is Terminal:
                    if symbol.first & terminals:
                        self.expecting.setdefault(symbol, {})[item] = None
                        self.terminals |= symbol.first
                    continue
                assert isinstance(symbol, Nonterminal)
                if symbol.first & terminals:
                    self._waiting.setdefault(hole, {})[item] = None
                    heads = opened.get(hole)
                    if heads is None:
                        opened[hole] = symbol.units
                        todo.append((symbol.flat, hole))
                    elif symbol not in heads:
                        opened[hole] = heads | symbol.units
                        todo.append((tuple(r for r in symbol.flat if r.head not in heads), hole))
                if symbol.nullable and not item.last and item.after & terminals:
                    for tree in empty_trees(items, symbol, hole):
                        begun += [n for n in items.advance(item, tree) if n not in begun]
                    if len(begun) > items.limits.parses:
                        raise items.limits.exceeded("parses", "parses of the empty text")
            if len(opened) > items.limits.demands:
                raise too_many([goal.demand for goal in opened], items.limits)
        self.explored |= terminals

    def expected(self, items: Items, terminal: Terminal) -> Expected:
        found = self._expected.get(terminal)
        if found is None:
            for item in self.expecting[terminal]:
                found = items.narrowed(terminal, item.hole).joined(found)
            found = self._expected[terminal] = found or UNEXPECTED
        return found

    def above(self, goal: Goal, head: Nonterminal) -> tuple[tuple[Item, ...], bool]:
        """The items here that a finished `head` fills, and whether it is what was predicted."""
        found = self._above.get((goal, head))
        if found is None:
            waiting = self._waiting.get(goal, ())
            filled = tuple([item for item in waiting if head in item.symbol.units])  # type: ignore[union-attr]
            found = self._above[goal, head] = (
                filled,
                goal is self.goal and head in self.symbol.units,
            )
        return found

    def distance(self, goal: Goal, head: Nonterminal) -> int:
        """The fewest rules that must be finished, after `head`, to finish what was predicted."""
        if (start := (goal, head)) not in self._distances:
            level, seen, distance = [start], {start}, 0
            while level and not any(self.above(*span)[1] for span in level):
                above = {(i.goal, i.rule.head) for span in level for i in self.above(*span)[0]}
                level, distance = list(above - seen), distance + 1
                seen |= above
            self._distances[start] = distance
        return self._distances[start]


def empty_trees(items: Items, symbol: Nonterminal, goal: Goal) -> Trees:
    """The trees of the empty text that meet a goal: just `None`, if it does not keep them."""
    if symbol in goal.empties:
        return goal.empties[symbol]
    shortest, *others = symbol.flat[:2]
    if not shortest.symbols and (not others or others[0].rest_cost[0]):
        tree = items.empty_tree(shortest, goal)
        goal.empties[symbol] = () if tree is False else (tree,)
        return goal.empties[symbol]
    return _all_empty_trees(items, symbol, goal)


def _all_empty_trees(items: Items, symbol: Nonterminal, goal: Goal) -> Trees:
    """A small chart of its own, for rules whose symbols are all empty."""
    found: dict[Call, dict[Tree | None, None]] = {}
    waiting: dict[Call, dict[tuple[Item, Call], None]] = defaultdict(dict)
    agenda: list[tuple[Item, Call, Tree | None]] = []
    opening: list[Call] = [(symbol, goal)]
    count = 0

    def deliver(call: Call, tree: Tree | bool | None) -> None:
        if not isinstance(tree, bool) and tree not in found[call]:
            found[call][tree] = None
            agenda.extend((item, caller, tree) for item, caller in waiting[call])

    def wait(item: Item, caller: Call) -> None:
        assert isinstance(item.symbol, Nonterminal)
        if (item, caller) not in waiting[call := (item.symbol, item.hole)]:
            waiting[call][item, caller] = None
            opening.append(call)
            agenda.extend((item, caller, tree) for tree in found.get(call, ()))

    while opening or agenda:
        if agenda:
            item, caller, tree = agenda.pop()
            if (count := count + (tree is not None)) > items.limits.parses:
                raise items.limits.exceeded("parses", "parses of the empty text")
            if item.last:
                deliver(caller, items.finish(item, tree))
                continue
            for advanced in items.advance(item, tree):
                wait(advanced, caller)
        elif (call := opening.pop()) not in found:
            found[call] = {}
            if len(found) > items.limits.demands:
                raise too_many([goal.demand for _, goal in found], items.limits)
            for rule in call[0].flat:
                if rule.rest_cost[0]:
                    break
                if not rule.symbols:
                    deliver(call, items.empty_tree(rule, call[1]))
                    continue
                for item in items.start(rule, call[1]):
                    wait(item, call)
    for (nonterminal, met), trees in found.items():
        met.empties[nonterminal] = tuple(trees)
    return goal.empties[symbol]
