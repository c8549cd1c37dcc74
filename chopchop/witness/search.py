"""The search for the lexemes that finish a text: Earley's algorithm, writing instead of reading.

After `f(1 +`, the text has left two rules open: a sum, inside a call. The search fills the sum's
hole with the shortest tree that the pruners allow there, say `0`. It hands the finished sum to the
call, fills the call's remaining holes, and so on outwards until the text can end.

It builds real trees, so `done` sees what it would see in the text. If a pruner refuses one, the
search goes back for a second choice: a later rule, a later text of a leaf, or a later tree of a
hole. Where no pruner waits with `done` there are finitely many choices, and the search is complete.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final

from chopchop.automata.states import State
from chopchop.automata.texts import ALL_BYTES
from chopchop.engine.cursor import Reading
from chopchop.engine.earley_sets import EarleySet, Frame, OpenItem
from chopchop.engine.engine import Engine
from chopchop.engine.items import Goal, Item
from chopchop.space.nodes import Tree
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.witness.agenda import BYTE, HINTED_BYTE, Agenda, SearchTask, Subtree
from chopchop.witness.effort import Effort
from chopchop.witness.plans import NO_LEXEMES, Plan, PlannedLexeme, Tail

_TASKS_PER_STEP: Final = 4
"""Putting this many tasks on the agenda takes about as long as one step."""
_UNHINTED_TEXTS: Final = 100
"""Where a hint lists the likely texts of a leaf, only so many others are guessed."""
_HALF_A_FRAME: Final = 4
"""Inside one frame, a rule that is this many rules from finishing it lies half a frame deeper."""


class _Unwritten(Subtree):
    """A subtree of which the text has nothing yet. All holes with its symbol and goal share it."""

    __slots__ = ("callers", "has_choice", "results")

    def __init__(self, outer: Subtree, before: Plan, rest: int, goal: Goal) -> None:
        """`before` is the plan up to its hole, and at least `rest` bytes follow that."""
        super().__init__(outer.depth)
        self.cost = outer.cost + before.cost + rest
        self.weight = outer.weight + before.weight + rest * outer.byte_weight
        self.discrepancies = outer.discrepancies + before.discrepancies
        self.byte_weight = HINTED_BYTE if goal.demand.is_preferred else outer.byte_weight
        outer.inner.append(self)
        self.callers: list[tuple[Item, Subtree, Plan]] = []
        """The items that wait for it, each with its own subtree and its plan up to the hole."""
        self.results: list[tuple[Tree | None, Plan]] = []
        self.has_choice = False
        """Whether some rule has been begun for it, so that the next is a second choice."""


class _Unfinished(Subtree):
    """A subtree that the text has begun, in `frame`. Its depth falls as the search moves out."""

    __slots__ = ("frame",)

    def __init__(self, frame: Frame, item: Item) -> None:
        distance = frame.prediction.distance(item.goal, item.rule.head)
        super().__init__(frame.depth + distance / (distance + _HALF_A_FRAME))
        self.frame = frame


class Search:
    """One search from one cursor. It stops after `patience` steps in a row without progress.

    Given the `tail` of an earlier ending, it proposes that for all that lies outside the first rule
    which the two endings both close.
    """

    def __init__(
        self, engine: Engine, speller: Speller, patience: int, effort: Effort, tail: Tail | None
    ) -> None:
        self._tail = tail
        self._engine, self._items, self.speller = engine, engine.items, speller
        self._patience, self.effort = patience, effort
        self._agenda = Agenda(patience)
        self._unwritten: dict[tuple[Nonterminal, Goal, float], _Unwritten] = {}
        self._subtrees: list[_Unwritten] = []
        self._unfinished: dict[tuple[Frame, Goal, Nonterminal], _Unfinished] = {}
        self._seen: set[object] = set()
        self._tree_counts: dict[object, int] = {}
        """The number of trees that each subtree has had, in all and from each rule."""
        self._found: list[Plan] = []
        self._shallowest = float("inf")
        self._idle_steps = 0

    def plans(self, readings: tuple[Reading, ...], later_patience: int) -> Iterator[Plan]:
        """Plans that finish the text. After the first, the patience is `later_patience`."""
        whole = _whole_terminal(readings)
        for reading in readings:
            self._begin(reading, whole)
        agenda, store, counted = self._agenda, self._items.store, 0
        while True:
            while self._found:
                self._patience, self._idle_steps = min(self._patience, later_patience), 0
                yield self._found.pop()
            if (task := agenda.take(self._idle_steps)) is None:
                return
            steps = agenda.added // _TASKS_PER_STEP - counted
            counted += steps
            if self._idle_steps >= self._patience or not self.effort.spend(1 + steps):
                self.effort.gave_up = True
                return
            self._idle_steps += 1
            entries = store.size
            task.step(*task.arguments)
            if not self.effort.spend_on_entries(store.size - entries):
                return

    def close(self) -> None:
        """Breaks the search's reference cycles, which the garbage collector is slow to free."""
        self._agenda = Agenda(0)
        for subtree in self._subtrees:
            subtree.callers.clear()

    def _later(
        self, owner: Subtree, plan: Plan, rest: int, step: Callable[..., None], *arguments: Any
    ) -> None:
        """Puts a step on the agenda. At least `rest` more bytes must follow `plan` in its rule."""
        if owner.cost + plan.cost + rest <= self.effort.longest:
            weight = owner.weight + plan.weight + rest * owner.byte_weight
            self._agenda.add(SearchTask(owner, weight, rest, plan.discrepancies, step, arguments))

    def _last(self, owner: Subtree, plan: Plan, step: Callable[..., None], *arguments: Any) -> None:
        """The same for a step that is to be taken only if the others fail."""
        if owner.cost + plan.cost <= self.effort.longest:
            weight = owner.weight + plan.weight
            self._agenda.put_aside(
                SearchTask(owner, weight, 0, plan.discrepancies, step, arguments)
            )

    # Where the text stops.

    def _begin(self, reading: Reading, whole: Terminal | None) -> None:
        """Finishes the lexeme that is being read, as each thing that it may be.

        If it is a `whole` keyword, such as `if`, to make it into the name `if0` comes last.
        """
        before, lexer_state, engine = reading.before, reading.lexer_state, self._engine
        if lexer_state.candidates & IGNORED.first:
            rest = self.speller.rest(lexer_state, IGNORED, engine.any_text)
            if rest is not None:
                blank = PlannedLexeme(IGNORED, rest, engine.any_text, lexer_state)
                self._begin_after_ignored(before, lexer_state, Plan.of(blank, BYTE, 0))
        terminals = lexer_state.candidates & before.ahead
        for terminal in engine.terminals(terminals) if whole else ():
            if whole and terminal.cost < whole.cost and not lexer_state.ends_as(terminal):
                terminals &= ~terminal.first
                owner = Subtree(before.depth)
                self._last(owner, NO_LEXEMES, self._begin_as, reading, terminal, False)
        for terminal in engine.terminals(before.explore(terminals)):
            self._begin_as(reading, terminal, bool(whole) and not lexer_state.ends_as(terminal))

    def _begin_as(self, reading: Reading, terminal: Terminal, has_better: bool) -> None:
        """To invent a text comes last if the lexeme `has_better` ends, or can become a known text.

        A pruner may let `tot` through as a name to be declared later, but `total` is no debt.
        """
        before, lexer_state = reading.before, reading.lexer_state
        expecting = _in_grammar_order(before.expecting(terminal))
        for initial in before.expected(terminal).states:
            state = reading.state(initial)
            has_better = has_better or (state is not None and not _is_open(state))
        for item, frame in expecting:
            expected, owner = self._items.expected(terminal, item.hole), self._owner(item, frame)
            for initial in expected.states:
                if state := reading.state(initial):
                    rests = self.speller.rests(lexer_state, terminal, state)
                    lexemes = _lexemes(terminal, rests, state, lexer_state)
                    arguments = (item, owner, NO_LEXEMES, lexemes, reading, 0)
                    if has_better and expected.reads and _is_open(state):
                        self._last(owner, NO_LEXEMES, self._write, *arguments)
                    else:
                        self._write(*arguments)

    def _begin_after_ignored(self, before: EarleySet, lexer_state: LexerState, plan: Plan) -> None:
        banned = before.picky & ~self.speller.followers(lexer_state) if before.picky else 0
        if not banned:
            for item, frame, tree in before.kernel:
                self._offer(item, self._owner(item, frame), plan, tree)
            return
        # Some terminal cannot follow this ignored text, so the others are taken one by one.
        if before.can_end:
            self._found.append(plan)
        for terminal in self._engine.terminals(before.explore(before.ahead & ~banned)):
            for item, frame in _in_grammar_order(before.expecting(terminal)):
                self._open(item, self._owner(item, frame), plan)

    def _owner(self, item: Item, frame: Frame) -> _Unfinished:
        key = (frame, item.goal, item.rule.head)
        if (owner := self._unfinished.get(key)) is None:
            owner = self._unfinished[key] = _Unfinished(frame, item)
        return owner

    # The steps. Each has an item, the subtree that its rule builds, and the plan so far.

    def _open(self, item: Item, owner: Subtree, plan: Plan) -> None:
        """Starts to write what the item's hole needs."""
        symbol, goal = item.symbol, item.hole
        if symbol is END:
            if self._items.finish(item, None):
                self._found.append(plan)
            return
        if (item, owner) in self._seen:
            return
        self._seen.add((item, owner))
        if isinstance(symbol, Terminal):
            for state in self._items.expected(symbol, goal).states:
                lexemes = _lexemes(symbol, self.speller.whole_texts(symbol, state), state, None)
                self._write(item, owner, plan, lexemes, None, 0)
            return
        inner = self._unwritten.get(key := (symbol, goal, owner.depth))
        # A subtree that a worse plan has begun would keep this one waiting, so it is begun anew.
        if inner is None or (
            not inner.results and inner.discrepancies > owner.discrepancies + plan.discrepancies
        ):
            rest = item.rule.rest_cost[item.dot + 1]
            inner = self._unwritten[key] = _Unwritten(owner, plan, rest, goal)
            self._subtrees.append(inner)
            self._later(inner, NO_LEXEMES, symbol.cost, self._predict, inner, symbol.flat, 0, goal)
        inner.callers.append((item, owner, plan))
        for tree, written in inner.results:
            self._offer(item, owner, plan.then(written), tree)

    def _predict(self, owner: _Unwritten, rules: tuple[Rule, ...], index: int, goal: Goal) -> None:
        """Begins one rule for a subtree, and leaves the next, which is no shorter, for later."""
        rule = rules[index]
        # Rules that the pruners refuse at once are passed over, as long as they are no longer.
        while (
            index + 1 < len(rules)
            and rules[index + 1].rest_cost[0] == rule.rest_cost[0] > 0
            and not self._items.start(rule, goal)
        ):
            index += 1
            rule = rules[index]
        for tree in () if rule.symbols else self._items.finish_empty(rule, goal):
            owner.has_choice = True
            self._finish(rule, goal, owner, NO_LEXEMES, tree)
        for item in self._items.start(rule, goal) if rule.symbols else ():
            if item.is_avoided:
                self._last(owner, NO_LEXEMES, self._open, item, owner, NO_LEXEMES)
            elif self._items.inhabited(item.symbol, item.hole.demand):
                plan = NO_LEXEMES.departing(int(owner.has_choice and item.waiting != 0))
                self._later(owner, plan, rule.rest_cost[0], self._open, item, owner, plan)
                owner.has_choice = True
        if index + 1 < len(rules):
            cost = rules[index + 1].rest_cost[0]
            self._later(owner, NO_LEXEMES, cost, self._predict, owner, rules, index + 1, goal)

    def _write(
        self,
        item: Item,
        owner: Subtree,
        plan: Plan,
        lexemes: Iterator[PlannedLexeme],
        reading: Reading | None,
        rank: int,
    ) -> None:
        """Fills a terminal's hole with the next of its texts, of which `rank` have been tried."""
        if (lexeme := next(lexemes, None)) is None:
            return
        if rank == _UNHINTED_TEXTS and item.hole.demand.has_hint:
            self.effort.gave_up = True
            return
        store, hole = self._items.store, item.hole
        longer = plan.then(Plan.of(lexeme, owner.byte_weight, rank.bit_length()))
        if not self._items.expected(lexeme.terminal, hole).reads:
            self._offer(item, owner, longer, None)  # No other text could fare better.
            return
        leaf = store.leaf(lexeme.terminal.name, (reading.text if reading else b"") + lexeme.text)
        if rank:
            self.effort.spend_on_reading(len(lexeme.text))
        if store.survives(leaf, hole.demand):
            self._offer(item, owner, longer, leaf if hole.keep else None)
        rest = item.rule.rest_cost[item.dot + 1]
        arguments = (item, owner, plan, lexemes, reading, rank + 1)
        self._later(owner, longer.departing(1), rest, self._write, *arguments)

    def _offer(self, item: Item, owner: Subtree, plan: Plan, tree: Tree | None) -> None:
        if item.is_avoided:
            self._last(owner, plan, self._fill, item, owner, plan, tree)
        else:
            rest = item.rule.rest_cost[item.dot + 1]
            self._later(owner, plan, rest, self._fill, item, owner, plan, tree)

    def _fill(self, item: Item, owner: Subtree, plan: Plan, tree: Tree | None) -> None:
        """Puts a tree into the item's hole, and goes on with its rule."""
        if isinstance(owner, _Unfinished) and owner.depth < self._shallowest:
            self.effort.note_progress(self._idle_steps + 1)
            self._shallowest, self._idle_steps = owner.depth, 0
        if not item.last:
            for rank, advanced in enumerate(self._items.advance(item, tree)):
                self._open(advanced, owner, plan.departing(int(rank > 0 and advanced.waiting != 0)))
            return
        store = self._items.store
        for whole in self._items.finish(item, tree):
            arguments = (item.rule, item.goal, owner, plan, whole)
            if whole is not None and item.waiting and store.avoids(whole, item.goal.demand):
                self._last(owner, plan, self._finish, *arguments)
            else:
                self._finish(*arguments)

    def _finish(
        self, rule: Rule, goal: Goal, owner: Subtree, plan: Plan, tree: Tree | None
    ) -> None:
        """Offers a subtree's new tree to each item that waits for it."""
        if (owner, tree) in self._seen:
            return
        self._seen.add((owner, tree))
        counts = self._tree_counts
        earlier, earlier_by_rule = counts.get(owner, 0), counts.get((owner, rule), 0)
        counts[owner], counts[owner, rule] = earlier + 1, earlier_by_rule + 1
        plan = plan.departing(earlier_by_rule or min(earlier, 1))
        if isinstance(owner, _Unwritten):
            if not owner.results:
                owner.demote()
            owner.results.append((tree, plan))
            for item, outer, before in owner.callers:
                self._offer(item, outer, before.then(plan), tree)
            return
        assert isinstance(owner, _Unfinished)
        frame, prediction = owner.frame, owner.frame.prediction
        waiting: list[OpenItem] = []
        if prediction.is_met_by(goal, rule.head):
            self._try_tail(frame, plan)
            waiting += frame.parents
        closing = len(waiting)
        waiting += _in_grammar_order([(item, frame) for item in prediction.above(goal, rule.head)])
        # Further out, the first tree of a rule is a first choice, however hard it was to find.
        settled = plan.with_discrepancies(earlier)
        for index, (item, origin) in enumerate(waiting):
            above = self._owner(item, origin)
            onward = settled if above.depth < owner.depth else plan
            self._offer(item, above, onward.closing(frame) if index < closing else onward, tree)

    def _try_tail(self, frame: Frame, plan: Plan) -> None:
        tail = self._tail
        while tail is not None and tail.frame.depth > frame.depth:
            tail = tail.outer
        if tail is not None and tail.frame is frame:
            self._found.append(plan.followed_by(tail))
            self._tail = None


def _whole_terminal(readings: tuple[Reading, ...]) -> Terminal | None:
    """What the lexeme can end as where it is. Of several, a keyword goes before a name."""
    found: Terminal | None = None
    for reading in readings:
        for terminal, _ in reading.lexer_state.endings:
            if (found is None or terminal.cost > found.cost) and reading.ended(terminal):
                found = terminal
    return found


def _is_open(state: State) -> bool:
    """Whether a leaf's automaton lets any byte come next, as no set of known names does."""
    return state.firsts == ALL_BYTES


def _in_grammar_order(items: list[OpenItem]) -> list[OpenItem]:
    """The order in which items were explored depends on earlier texts, and a witness must not."""
    return items if len(items) < 2 else sorted(items, key=lambda each: each[0].rule.index)


def _lexemes(
    terminal: Terminal, texts: Iterator[bytes], state: State, lexer_state: LexerState | None
) -> Iterator[PlannedLexeme]:
    for text in texts:  # They may be endless, and mypyc makes a list of a generator expression.
        yield PlannedLexeme(terminal, text, state, lexer_state)
