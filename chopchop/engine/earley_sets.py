"""The parser's state between two lexemes: an Earley set, over a stack of frames.

A textbook Earley set is computed in full as soon as a lexeme has been read. Ours starts as just
the items whose hole that lexeme filled. It runs the completer and the predictor only when it is
asked whether some terminal can come next, and only as far as that terminal needs. Each step of
either may run a pruner, so what is never asked is time saved.

A set of terminals is an integer with one bit for each.
"""

from __future__ import annotations

from typing import Final

from chopchop.automata.states import State
from chopchop.engine.items import UNEXPECTED, Expected, Goal, Item, Items
from chopchop.engine.predictions import Prediction, Predictions
from chopchop.space.nodes import Tree
from chopchop.syntax.contexts import NO_TEAM, Insertion, LexingContext
from chopchop.syntax.rules import END, Nonterminal, Terminal, indexes_in

_ENTRIES_PER_SHARED: Final = 8
"""A shared set, frame or shift takes about as much memory as this many other cache entries."""
_LONGEST_SHARED_LEXEME: Final = 64
"""A longer lexeme is unlikely to be met again, so its shift is not remembered."""
_STEPS_PER_OPEN_RULE: Final = 4
"""Closing an open rule takes about this many steps, which do not count towards `Limits.work`."""
_TEXT_IS_READ: Final = Expected((), reads=True, waiting=False)


class Frame:
    """A prediction that was made at one position of the text, and the items that made it.

    It stands for the "origin" of a textbook Earley item. When the predicted symbol is finished,
    the holes of the `parents` are filled. Each parent has a frame too, so frames form a stack that
    branches where the text is ambiguous: the graph-structured stack of GLR and GLL parsers.
    """

    __slots__ = ("depth", "follow", "nesting", "parents", "prediction")

    def __init__(self, prediction: Prediction, parents: tuple[OpenItem, ...]) -> None:
        self.prediction, self.parents = prediction, parents
        self.depth = 1
        """The number of frames on the longest way down the stack."""
        self.nesting = 0
        """The same, without the frames that end when this one does, as the tails of a list do."""
        self.follow = 0
        """The terminals that the open rules allow after the predicted symbol."""
        for item, frame in parents:
            self.follow |= frame.after_hole(item)
            self.depth = max(self.depth, frame.depth + 1)
            is_tail = item.last and frame.prediction.is_met_by(item.goal, item.rule.head)
            self.nesting = max(self.nesting, frame.nesting + (not is_tail))

    def after_hole(self, item: Item) -> int:
        """The terminals that the open rules allow after the hole of an item of this frame."""
        rule = item.rule
        terminals = rule.firsts_from[item.dot + 1]
        if rule.rest_cost[item.dot + 1] == 0:
            followers = self.prediction.corners[rule.head]
            terminals |= followers.terminals
            if followers.may_end:
                terminals |= self.follow
        return terminals

    def allows_after_hole(self, item: Item, terminals: int) -> bool:
        return item.after & terminals != 0 and self.after_hole(item) & terminals != 0


OpenItem = tuple[Item, Frame]
"""An item whose hole is still to be filled, with the frame in which its rule began."""
FilledItem = tuple[Item, Frame, Tree | None]
"""An item whose hole has just been filled, with the tree that filled it if that is kept."""


class EarleySets:
    """Makes frames and Earley sets.

    Where no pruner keeps a tree, as in most JSON, the same frames and sets come up again and
    again. Those are *shared*: each is made once, so the parser becomes a lazily built automaton.
    """

    def __init__(self, items: Items) -> None:
        self.items, self.predictions = items, Predictions(items)
        self.size = 0
        self.safe_steps = min(items.limits.parses, items.limits.work)
        """The steps at one position below which no limit can have been passed."""
        self.picky = items.speller.lexer.picky
        """The terminals that cannot follow every ignored text, because of a lookbehind."""
        self.not_picky = (1 << len(items.symbols)) - 1 & ~self.picky
        if layout := items.speller.lexer.layout:
            self.not_picky &= ~layout.indent.first  # Only a line break can come before it.
        self._room = items.limits.cache_entries // 2
        self._nesting = items.limits.nesting
        self._frames: dict[tuple[Prediction, tuple[OpenItem, ...]], Frame] = {}
        self._sets: dict[object, EarleySet] = {}

    def has_room(self) -> bool:
        """Whether one more thing may be shared. If so, it is counted."""
        if self.size >= self._room:
            return False
        self.size += _ENTRIES_PER_SHARED
        return True

    def frame(self, prediction: Prediction, parents: tuple[OpenItem, ...]) -> Frame:
        recurs = not any(item.goal.keep for item, _ in parents)
        frame = self._frames.get((prediction, parents)) if recurs else None
        if frame is None:
            frame = Frame(prediction, parents)
            if frame.nesting > self._nesting:
                raise self.items.limits.exceeded("nesting", "rules open inside one another")
            if recurs and self.has_room():
                self._frames[prediction, parents] = frame
        return frame

    def of(self, kernel: tuple[FilledItem, ...], context: LexingContext | None) -> EarleySet:
        recurs = not any(item.goal.keep for item, _, _ in kernel)
        key: object = kernel if context is None else (kernel, context)
        found = self._sets.get(key) if recurs else None
        if found is None:
            found = EarleySet(self, kernel, context, shared=recurs and self.has_room())
            if found.shared:
                self._sets[key] = found
        return found


class EarleySet:
    """All the ways in which the parser can go on after some lexemes.

    After `1 +` under the grammar of sums, the `kernel` is `sum: sum . "+" lit` with its hole
    filled. `explore(INT)` advances that item, predicts `lit`, and finds that `INT` is expected.
    `expected(INT)` gives the texts that the pruners leave of it, and `shift` reads one of them and
    gives the next set. A set only ever fills its own caches, so matchers can share it.
    """

    __slots__ = (
        "_can_end", "_direct", "_expected", "_explored", "_frames", "_picky", "_sets", "_shifts",
        "_viable", "ahead", "context", "depth", "kernel", "shared", "team", "terminals",
    )  # fmt: skip

    def __init__(
        self,
        sets: EarleySets,
        kernel: tuple[FilledItem, ...],
        context: LexingContext | None,
        *,
        shared: bool,
    ) -> None:
        self._sets, self.kernel = sets, kernel
        self.context = context
        """The indentation and the contextual lexer's state, if the grammar has either."""
        self.team = NO_TEAM if context is None else context.team
        self.shared = shared
        """Whether other positions and texts with the same kernel get this very object."""
        self.ahead = 0
        """The terminals that might come next if there were no pruners."""
        self.depth = 0
        """The depth of its deepest frame."""
        for item, frame, _ in kernel:
            self.ahead |= frame.after_hole(item)
            self.depth = max(self.depth, frame.depth)
        self.terminals = 0
        """The explored terminals that some item expects."""
        self._explored = 0
        self._direct: tuple[OpenItem, ...] = ()
        """The items begun earlier whose hole is a terminal."""
        self._frames: tuple[tuple[Frame, int], ...] = ()
        """The predictions made here, each with the terminals for which it was made."""
        self._expected: dict[Terminal, Expected] = {}
        self._shifts: dict[tuple[Terminal, tuple[State, ...], bytes], EarleySet | None] = {}
        self._viable: bool | None = None
        self._picky = -1
        self._can_end: bool | None = None

    def merged(self, other: EarleySet) -> EarleySet:
        """The set with the items of both, for two ways of lexing that end at the same place."""
        kernel = tuple(dict.fromkeys(self.kernel + other.kernel))
        return self if len(kernel) == len(self.kernel) else self._sets.of(kernel, self.context)

    # What can come next.

    def explore(self, terminals: int) -> int:
        """Those of `terminals` that some item expects."""
        terminals &= self.ahead
        if new := terminals & ~self._explored:
            self._predict(new)
        return terminals & self.terminals

    def expecting(self, terminal: Terminal) -> list[OpenItem]:
        """The items whose hole is `terminal`."""
        if not self.explore(terminal.first):
            return []
        found = [each for each in self._direct if each[0].symbol is terminal]
        for frame, begins in self._frames:
            if begins & terminal.first:
                for item in frame.prediction.expecting(terminal):
                    found.append((item, frame))
        return found

    def expected(self, terminal: Terminal) -> Expected:
        """The texts of an explored terminal that some item can take."""
        found = self._expected.get(terminal)
        if found is None:
            items, found = self._sets.items, UNEXPECTED
            for item, _ in self._direct:
                if item.symbol is terminal:
                    found = items.either(found, items.expected(terminal, item.hole))
            for frame, begins in self._frames:
                if begins & terminal.first:
                    found = items.either(found, frame.prediction.expected(items, terminal))
            if self.context is not None and terminal is self.context.layout.line_break:
                found = items.either(found, _TEXT_IS_READ)
            self._expected[terminal] = found
        return found

    @property
    def can_end(self) -> bool:
        """Whether the text is accepted if it ends here."""
        if self._can_end is None:
            items, context = self._sets.items, self.context
            last = self if context is None else self._inserted(context.at_end(), context)
            ends = [] if last is None else last.expecting(END)
            self._can_end = any(items.finish(item, None) for item, _ in ends)
        return self._can_end

    @property
    def viable(self) -> bool:
        """Whether the end, or a terminal that is not picky, can come next."""
        if self._viable is None:
            self._viable = bool(self._complete(self._sets.not_picky, stop_at_first=True))
        return self._viable

    @property
    def picky(self) -> int:
        """The picky terminals that can come next."""
        if self._picky < 0:
            bits = [1 << index for index in indexes_in(self.ahead & self._sets.picky)]
            self._picky = sum([bit for bit in bits if self._complete(bit, stop_at_first=True)])
        return self._picky

    # Earley's three steps: the scanner, the predictor and the completer.

    def shift(
        self, terminal: Terminal, accepted: tuple[State, ...], text: bytes
    ) -> EarleySet | None:
        """The set after the lexeme `text`, which just the automata in `accepted` accept."""
        if not self.shared or len(text) > _LONGEST_SHARED_LEXEME:
            return self._shifted(terminal, accepted, text)
        if (key := (terminal, accepted, text)) in self._shifts:
            return self._shifts[key]
        after = self._shifted(terminal, accepted, text)
        if (after is None or after.shared) and self._sets.has_room():
            self._shifts[key] = after
        return after

    def _shifted(
        self, terminal: Terminal, accepted: tuple[State, ...], text: bytes
    ) -> EarleySet | None:
        if self.context is None:
            return self._scan(terminal, accepted, text, None)
        if (moved := self.context.after(terminal, text)) is None:
            return None
        context, insertions = moved
        after = self._scan(terminal, accepted, text, context)
        return None if after is None else after._inserted(insertions, context)

    def _inserted(
        self, insertions: list[Insertion] | None, context: LexingContext
    ) -> EarleySet | None:
        """The set after the lexemes that an indenter adds to the text."""
        after = None if insertions is None else self
        for terminal, text in insertions or []:
            if after is None or not after.explore(terminal.first):
                return None
            accepted = [state for state in after.expected(terminal).states if state.accepts(text)]
            after = after._scan(terminal, tuple(accepted), text, context)
        return after

    def _scan(
        self,
        terminal: Terminal,
        accepted: tuple[State, ...],
        text: bytes,
        context: LexingContext | None,
    ) -> EarleySet | None:
        items = self._sets.items
        kernel: list[FilledItem] = []
        leaf: Tree | None = None
        for item, frame in self.expecting(terminal):
            hole = item.hole
            expected = items.expected(terminal, hole)
            if not any(state in accepted for state in expected.states):
                continue
            if expected.reads:
                leaf = leaf or items.store.leaf(terminal.name, text)
                if expected.waiting and not items.store.survives(leaf, hole.demand):
                    continue
            kernel.append((item, frame, leaf if hole.keep else None))
        return self._sets.of(tuple(kernel), context) if kernel else None

    def _predict(self, terminals: int) -> None:
        predictions = self._sets.predictions
        direct: list[OpenItem] = []
        callers: dict[Prediction, list[OpenItem]] = {}
        found = 0
        for item, frame in self._complete(terminals, stop_at_first=False):
            symbol = item.symbol
            if isinstance(symbol, Terminal):
                direct.append((item, frame))
                found |= symbol.first
                continue
            parents = callers.setdefault(predictions.of(symbol, item.hole), [])
            if _only_passes_on(item, frame):
                parents.extend(frame.parents)
            else:
                parents.append((item, frame))
        frames = []
        for prediction, parents in callers.items():
            predictions.explore(prediction, terminals)
            if begins := prediction.terminals & terminals:
                distinct = tuple(parents) if len(parents) < 2 else tuple(dict.fromkeys(parents))
                frames.append((self._sets.frame(prediction, distinct), begins))
                found |= begins
        self._direct += tuple(direct)
        self._frames += tuple(frames)
        self.terminals |= found
        self._explored |= terminals

    def _complete(self, terminals: int, *, stop_at_first: bool) -> list[OpenItem]:
        """Finishes what rules it can, and gives the items whose hole may start with `terminals`.

        With `stop_at_first`, it gives only the first item that the pruners leave a way to go on.
        """
        items, predictions = self._sets.items, self._sets.predictions
        agenda = [each for each in self.kernel if each[1].allows_after_hole(each[0], terminals)]
        opened: dict[OpenItem, None] = {}
        closed: set[tuple[Goal, Nonterminal, Frame, Tree | None]] = set()
        found: list[OpenItem] = []
        safe_steps = self._sets.safe_steps
        for item, frame, tree in agenda:  # The agenda grows as rules are finished.
            if len(agenda) > safe_steps:
                safe_steps = self._check_limits(agenda)
            if item.last:
                goal, head = item.goal, item.rule.head
                for whole in items.finish(item, tree):
                    if (goal, head, frame, whole) not in closed:
                        closed.add((goal, head, frame, whole))
                        _fill_above(agenda, goal, head, frame, whole, terminals)
                continue
            for advanced in items.advance(item, tree):
                if (advanced, frame) in opened:
                    continue
                opened[advanced, frame] = None
                symbol = advanced.symbol
                if stop_at_first and _can_start(predictions, advanced, terminals):
                    return [(advanced, frame)]
                if not stop_at_first and symbol.first & terminals:
                    found.append((advanced, frame))
                if (
                    isinstance(symbol, Nonterminal)
                    and symbol.nullable
                    and frame.allows_after_hole(advanced, terminals)
                ):
                    for empty in predictions.empties.of(symbol, advanced.hole):
                        agenda.append((advanced, frame, empty))
        return found

    def _check_limits(self, agenda: list[FilledItem]) -> int:
        """Raises if the completer has done too much, or returns the size at which to look again."""
        limits = self._sets.items.limits
        most = limits.work + _STEPS_PER_OPEN_RULE * self.depth
        if len(agenda) > most:
            raise limits.exceeded("work", "steps of the parser at one position")
        kept = {filled for filled in agenda if filled[0].hole.keep or filled[0].goal.keep}
        holes = {(item.rule, item.dot, item.goal, frame) for item, frame, _ in kept}
        if len(kept) - len(holes) > limits.parses:
            raise limits.exceeded("parses", "parses kept at one position, for a pruner's `done`")
        return min(2 * len(agenda), most)


def _fill_above(
    agenda: list[FilledItem],
    goal: Goal,
    head: Nonterminal,
    frame: Frame,
    tree: Tree | None,
    terminals: int,
) -> None:
    """Puts a finished rule into each hole that waits for it and that `terminals` may follow."""
    for inner in frame.prediction.above(goal, head):
        if frame.allows_after_hole(inner, terminals):
            agenda.append((inner, frame, tree))
    if frame.prediction.is_met_by(goal, head):
        for parent, outer in frame.parents:
            if outer.allows_after_hole(parent, terminals):
                agenda.append((parent, outer, tree))


def _only_passes_on(item: Item, frame: Frame) -> bool:
    """Whether filling this item's hole would do nothing but finish its frame.

    The frame's parents can then wait in the item's place. This is Leo's optimization, by which
    the end of a right-recursive list takes constant time.
    """
    if not item.last or item.waiting or item.goal.keep:
        return False
    prediction, head = frame.prediction, item.rule.head
    return prediction.is_met_by(item.goal, head) and not prediction.above(item.goal, head)


def _can_start(predictions: Predictions, item: Item, terminals: int) -> bool:
    """Whether the pruners leave a tree for the item's hole that starts with one of `terminals`."""
    items, symbol, goal = predictions.items, item.symbol, item.hole
    if not (firsts := symbol.first & terminals):
        return False
    if isinstance(symbol, Terminal) or (symbol.solid and firsts == symbol.first):
        return items.inhabited(symbol, goal.demand)
    # One rule that answers yes, such as a list's first element, saves exploring all the others.
    for rule in () if symbol.solid else symbol.flat:
        if len(rule.symbols) > 0 and rule.symbols[0].solid:
            for begun in items.start(rule, goal):
                if _can_start(predictions, begun, firsts):
                    return True
    prediction = predictions.of(symbol, goal)
    predictions.explore(prediction, firsts)
    return any(_can_start(predictions, begun, firsts) for begun in prediction.all_expecting())
