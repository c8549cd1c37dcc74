"""The search for the lexemes that finish a text: Earley's algorithm, writing instead of reading.

It is best first over real trees, so that `done` sees what it would see in the text. A plan's `cost`
is its bytes. Its `doubt` counts the second choices in it: a later tree of a goal, a later text of a
leaf, or a later rule where a pruner waits. For exact pruners the search is finite and complete. It
settles the innermost open rule first, and returns to it only as doubt mounts outside.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Any, NamedTuple

from chopchop.automata.states import State
from chopchop.engine.cursor import Thread
from chopchop.engine.earley_sets import EarleySet, Frame, Parent
from chopchop.engine.engine import Engine
from chopchop.engine.items import Goal, Item
from chopchop.space.nodes import Tree
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Terminal
from chopchop.syntax.spelling import Speller

_BYTES_PER_DOUBT = 4
_DOUBTS_PER_FRAME = 2
_PATIENCE = 40
"""Steps without progress after which three orders take turns: by depth, by doubt, and by both."""


class Word(NamedTuple):
    """A lexeme of a plan. One with a `place` is the rest of the lexeme that is being read."""

    terminal: Terminal
    text: bytes
    state: State
    place: LexerState | None


class Effort:
    """When a search gives up: the steps without progress, and the bytes of a plan."""

    __slots__ = ("longest", "patience", "spent")

    def __init__(self, patience: int, longest: int = 1 << 60) -> None:
        self.patience, self.longest, self.spent = patience, longest, 0


class _Plan:
    __slots__ = ("cost", "doubt", "words")

    def __init__(self, words: object, cost: int, doubt: int) -> None:
        self.words = words
        """`None`, a `Word`, or a list of two of these."""
        self.cost, self.doubt = cost, doubt

    def then(self, other: _Plan) -> _Plan:
        return _Plan([self.words, other.words], self.cost + other.cost, self.doubt + other.doubt)

    def doubted(self, doubt: int) -> _Plan:
        return _Plan(self.words, self.cost, self.doubt + doubt) if doubt else self


_BLANK = _Plan(None, 0, 0)


class _Call:
    """A subtree to be written from nothing. `depth`, `cost` and `doubt` are its first caller's."""

    __slots__ = ("callers", "cost", "depth", "doubt", "offered", "parent", "results")

    def __init__(self, parent: _Owner, cost: int, doubt: int) -> None:
        self.parent, self.cost, self.doubt = parent, cost, doubt
        self.depth: float = parent.depth
        self.callers: list[tuple[Item, _Owner, _Plan]] = []
        self.results: list[tuple[Tree | None, _Plan]] = []
        self.offered = False


class _Span:
    """A subtree that the text has begun. Its `depth` falls as the search moves outwards."""

    __slots__ = ("depth", "frame")

    def __init__(self, frame: Frame, item: Item) -> None:
        distance = frame.prediction.distance(item.goal, item.rule.head)
        self.frame, self.depth = frame, frame.depth + distance / (distance + 4)


_Owner = _Call | _Span


def _doubt(owner: _Owner) -> int:
    """Of more work for `owner`. Work for a call that has a tree can only yield a second choice."""
    doubt = 0
    while type(owner) is _Call:
        doubt += owner.doubt + bool(owner.results)
        owner = owner.parent
    return doubt


class Search:
    def __init__(self, engine: Engine, speller: Speller, patience: int, effort: Effort) -> None:
        self._engine, self._items, self._speller = engine, engine.items, speller
        self._patience, self._effort = patience, effort
        self._queues: tuple[list[Any], ...] = ([], [], [])
        self._order = count()
        self._calls: dict[tuple[Nonterminal, Goal, float], _Call] = {}
        self._spans: dict[tuple[Frame, Goal, Nonterminal], _Span] = {}
        self._seen: set[object] = set()
        self._ranks: dict[object, int] = {}
        """How many trees each owner has had, and how many of them by each rule."""
        self._found: list[_Plan] = []
        self._shallowest = float("inf")
        self._idle = 0

    def plans(self, threads: tuple[Thread, ...], further: int) -> Iterator[list[Word]]:
        """`further` bounds the steps without progress once there has been a plan."""
        for thread in threads:
            self._begin(thread)
        while self._idle < self._patience:
            queue = self._queues[self._idle % 3 if self._idle > _PATIENCE else 0]
            while queue and not queue[0][-1]:
                heappop(queue)
            if not queue:
                return
            task = heappop(queue)[-1]
            owner, plan, rest, doubt, step, arguments = task
            task.clear()  # It is in the other queues too.
            if _doubt(owner) > doubt:
                self._later(owner, plan, rest, step, *arguments)
                continue
            self._idle += 1
            self._effort.spent += 1
            step(*arguments)
            while self._found:
                self._patience, self._idle = min(self._patience, further), 0
                yield _flattened(self._found.pop().words)

    def _later(
        self, owner: _Owner, plan: _Plan, rest: int, step: Callable[..., None], *arguments: Any
    ) -> None:
        cost = plan.cost + rest + (owner.cost if type(owner) is _Call else 0)
        if cost > self._effort.longest:
            return
        inherited, order = _doubt(owner), next(self._order)
        task, doubt = [owner, plan, rest, inherited, step, arguments], plan.doubt + inherited
        heappush(self._queues[0], (owner.depth, cost + _BYTES_PER_DOUBT * doubt, rest, order, task))
        heappush(
            self._queues[1], (_DOUBTS_PER_FRAME * owner.depth + doubt, cost, rest, order, task)
        )
        heappush(self._queues[2], (doubt, owner.depth, cost, order, task))

    def _begin(self, thread: Thread) -> None:
        row, place, engine = thread.row, thread.place, self._engine
        ignored = place.candidates & IGNORED.first
        if ignored and (rest := self._speller.rest(place, IGNORED, engine.free)) is not None:
            plan = _Plan(Word(IGNORED, rest, engine.free, place), len(rest), 0)
            self._begin_after(row, place, plan)
        for terminal in engine.terminals(row.explore(place.candidates)):
            for item, frame in _in_order(row.expecting(terminal)):
                for initial in self._items.narrowed(terminal, item.hole).states:
                    if state := thread.state(initial):
                        rests = self._speller.rests(place, terminal, state)
                        words = _words(terminal, rests, state, place)
                        self._write(item, self._span(item, frame), _BLANK, words, thread, 0)

    def _begin_after(self, row: EarleySet, place: LexerState, plan: _Plan) -> None:
        """After ignored text. Where that rules out a terminal, the others are taken one by one."""
        banned = row.picky & ~self._speller.followers(place) if row.picky else 0
        if not banned:
            for item, frame, tree in row.seeds:
                self._offer(item, self._span(item, frame), plan, tree)
            return
        if row.can_end:
            self._found.append(plan)
        for terminal in self._engine.terminals(row.explore(row.ahead & ~banned)):
            for item, frame in _in_order(row.expecting(terminal)):
                self._open(item, self._span(item, frame), plan)

    def _span(self, item: Item, frame: Frame) -> _Span:
        key = (frame, item.goal, item.rule.head)
        return self._spans.get(key) or self._spans.setdefault(key, _Span(frame, item))

    def _write(
        self,
        item: Item,
        owner: _Owner,
        plan: _Plan,
        words: Iterator[Word],
        thread: Thread | None,
        rank: int,
    ) -> None:
        """Fills a terminal's hole with its next text."""
        if (word := next(words, None)) is None:
            return
        store, hole = self._items.store, item.hole
        longer = plan.then(_Plan(word, len(word.text), rank.bit_length()))
        if not self._items.narrowed(word.terminal, hole).reads:
            self._offer(item, owner, longer, None)
            return
        leaf = store.leaf(word.terminal.name, (thread.text if thread else b"") + word.text)
        if store.survives(leaf, hole.demand):
            self._offer(item, owner, longer, leaf if hole.keep else None)
        rest = item.rule.rest_cost[item.dot + 1]
        arguments = (item, owner, plan, words, thread, rank + 1)
        self._later(owner, longer.doubted(1), rest, self._write, *arguments)

    def _offer(self, item: Item, owner: _Owner, plan: _Plan, tree: Tree | None) -> None:
        self._later(
            owner, plan, item.rule.rest_cost[item.dot + 1], self._fill, item, owner, plan, tree
        )

    def _fill(self, item: Item, owner: _Owner, plan: _Plan, tree: Tree | None) -> None:
        if type(owner) is _Span and owner.depth < self._shallowest:
            self._shallowest, self._idle = owner.depth, 0
        if not item.last:
            for rank, advanced in enumerate(self._items.advance(item, tree)):
                self._open(advanced, owner, plan.doubted(bool(rank and advanced.waiting)))
            return
        for whole in self._items.finish(item, tree):
            self._finish(item.rule, item.goal, owner, plan, whole)

    def _open(self, item: Item, owner: _Owner, plan: _Plan) -> None:
        symbol, goal = item.symbol, item.hole
        if symbol is END:
            if self._items.finish(item, None):
                self._found.append(plan)
            return
        if (item, owner) in self._seen:
            return
        self._seen.add((item, owner))
        if isinstance(symbol, Terminal):
            for state in self._items.narrowed(symbol, goal).states:
                words = _words(symbol, self._speller.whole_texts(symbol, state), state, None)
                self._write(item, owner, plan, words, None, 0)
            return
        call = self._calls.get(key := (symbol, goal, owner.depth))
        # A caller does not wait for a call that a more doubtful one has opened.
        if call is None or (not call.results and _doubt(call) > _doubt(owner) + plan.doubt):
            cost = plan.cost + item.rule.rest_cost[item.dot + 1]
            cost += owner.cost if type(owner) is _Call else 0
            call = self._calls[key] = _Call(owner, cost, plan.doubt)
            self._later(call, _BLANK, symbol.cost, self._predict, call, symbol.flat, 0, goal)
        call.callers.append((item, owner, plan))
        for tree, inner in call.results:
            self._offer(item, owner, plan.then(inner), tree)

    def _predict(self, call: _Call, rules: tuple[Rule, ...], index: int, goal: Goal) -> None:
        rule = rules[index]
        for tree in () if rule.symbols else self._items.finish_empty(rule, goal):
            call.offered = True
            self._finish(rule, goal, call, _BLANK, tree)
        for item in self._items.start(rule, goal) if rule.symbols else ():
            if self._items.inhabited(item.symbol, item.hole.demand):
                plan = _BLANK.doubted(call.offered and item.waiting != 0)
                self._later(call, plan, rule.rest_cost[0], self._open, item, call, plan)
                call.offered = True
        if index + 1 < len(rules):
            cost = rules[index + 1].rest_cost[0]
            self._later(call, _BLANK, cost, self._predict, call, rules, index + 1, goal)

    def _finish(
        self, rule: Rule, goal: Goal, owner: _Owner, plan: _Plan, tree: Tree | None
    ) -> None:
        if (owner, tree) in self._seen:
            return
        self._seen.add((owner, tree))
        rank, by_rule = self._ranks.get(owner, 0), self._ranks.get((owner, rule), 0)
        self._ranks[owner], self._ranks[owner, rule] = rank + 1, by_rule + 1
        plan = plan.doubted(by_rule or bool(rank))
        if isinstance(owner, _Call):
            owner.results.append((tree, plan))
            for item, outer, before in owner.callers:
                self._offer(item, outer, before.then(plan), tree)
            return
        prediction = owner.frame.prediction
        inside, predicted = prediction.above(goal, rule.head), prediction.is_met_by(goal, rule.head)
        callers = [(item, owner.frame) for item in sorted(inside, key=lambda i: i.rule.index)]
        settled = _Plan(plan.words, plan.cost, rank)
        for item, frame in [*(owner.frame.parents if predicted else ()), *callers]:
            span = self._span(item, frame)
            self._offer(item, span, settled if span.depth < owner.depth else plan, tree)


def _in_order(parents: list[Parent]) -> list[Parent]:
    return sorted(parents, key=lambda parent: parent[0].rule.index)


def _words(
    terminal: Terminal, texts: Iterator[bytes], state: State, place: LexerState | None
) -> Iterator[Word]:
    for text in texts:  # They may be endless, and mypyc makes a list of a generator expression.
        yield Word(terminal, text, state, place)


def _flattened(words: Any) -> list[Word]:
    flat, todo = [], [words]
    while todo:
        part = todo.pop()
        if type(part) is list:
            todo += reversed(part)
        elif part:
            flat.append(part)
    return flat
