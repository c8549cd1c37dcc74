"""The parser's state between two lexemes. A row works only for the terminals asked about."""

from __future__ import annotations

from typing import Final

from chopchop.automata.states import State
from chopchop.engine.empties import empty_trees
from chopchop.engine.items import UNEXPECTED, Expected, Goal, Item, Items
from chopchop.engine.predictions import Prediction
from chopchop.space.nodes import Tree
from chopchop.syntax.rules import END, Nonterminal, Terminal, indexes_in

_SHARE_OF_CACHE: Final = 8
"""What a shared row, frame or shift counts for among a constraint's cache entries."""
_LONGEST_SHARED: Final = 64
"""Bytes of a lexeme whose shift is remembered."""


class Frame:
    """A prediction at one position, and the items that wait for it. Frames link into a stack."""

    __slots__ = ("depth", "nesting", "parents", "prediction")

    def __init__(self, prediction: Prediction, parents: tuple[Parent, ...]) -> None:
        self.prediction, self.parents = prediction, parents
        self.depth = 1
        self.nesting = 0
        """The depth without the frames that end when this one does, as a list's tails do."""
        for item, frame in parents:
            self.depth = max(self.depth, frame.depth + 1)
            is_tail = item.last and frame.prediction.is_met_by(item.goal, item.rule.head)
            self.nesting = max(self.nesting, frame.nesting + (not is_tail))


Parent = tuple[Item, Frame]
Seed = tuple[Item, Frame, Tree | None]
"""An item whose hole has just been filled, with the tree if it is kept."""


class EarleySets:
    """Makes frames and rows. Where no tree is kept they recur, so those are made once."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self.size = 0
        self.checkpoint = min(items.limits.parses, items.limits.work)
        """The steps at one position below which no limit can have been passed."""
        self.picky = items.speller.lexer.picky
        self.plain = (1 << items.width) - 1 & ~self.picky
        """The terminals that any ignored text may come before."""
        self._room = items.limits.cache_entries // 2
        self._nesting = items.limits.nesting
        self._frames: dict[tuple[Prediction, tuple[Parent, ...]], Frame] = {}
        self._rows: dict[tuple[Seed, ...], EarleySet] = {}

    def has_room(self) -> bool:
        """Whether one more thing may be shared, which is then counted."""
        if self.size >= self._room:
            return False
        self.size += _SHARE_OF_CACHE
        return True

    def frame(self, prediction: Prediction, parents: tuple[Parent, ...]) -> Frame:
        recurs = not any(item.goal.keep for item, _ in parents)
        frame = self._frames.get((prediction, parents)) if recurs else None
        if frame is None:
            frame = Frame(prediction, parents)
            if frame.nesting > self._nesting:
                raise self.items.limits.exceeded("nesting", "rules open inside one another")
            if recurs and self.has_room():
                self._frames[prediction, parents] = frame
        return frame

    def row(self, seeds: tuple[Seed, ...]) -> EarleySet:
        recurs = not any(item.goal.keep for item, _, _ in seeds)
        row = self._rows.get(seeds) if recurs else None
        if row is None:
            row = EarleySet(self, seeds, shared=recurs and self.has_room())
            if row.shared:
                self._rows[seeds] = row
        return row


class EarleySet:
    __slots__ = (
        "_can_end", "_direct", "_expected", "_explored", "_frames", "_picky", "_rows", "_shifts",
        "_viable", "ahead", "seeds", "shared", "terminals",
    )  # fmt: skip

    def __init__(self, rows: EarleySets, seeds: tuple[Seed, ...], *, shared: bool) -> None:
        self._rows, self.seeds = rows, seeds
        self.shared = shared
        """Whether other positions and texts with the same seeds get this very row."""
        self.ahead = 0
        """The terminals that the grammar alone might take next."""
        for item, _, _ in seeds:
            self.ahead |= item.after
        self.terminals = 0
        """The explored terminals that some item expects."""
        self._explored = 0
        self._direct: tuple[Parent, ...] = ()
        self._frames: tuple[tuple[Frame, int], ...] = ()
        self._expected: dict[Terminal, Expected] = {}
        self._shifts: dict[tuple[Terminal, tuple[State, ...], bytes], EarleySet | None] = {}
        self._viable: bool | None = None
        self._picky = -1
        self._can_end: bool | None = None

    def merged(self, other: EarleySet) -> EarleySet:
        seeds = tuple(dict.fromkeys(self.seeds + other.seeds))
        return self if len(seeds) == len(self.seeds) else self._rows.row(seeds)

    def explore(self, terminals: int) -> int:
        """Those of `terminals` that some item expects."""
        terminals &= self.ahead
        if new := terminals & ~self._explored:
            self._explore(new)
        return terminals & self.terminals

    def _explore(self, terminals: int) -> None:
        items = self._rows.items
        direct: list[Parent] = []
        callers: dict[Prediction, list[Parent]] = {}
        found = 0
        for item, frame in self._open(terminals, only_viable=False):
            symbol = item.symbol
            if isinstance(symbol, Terminal):
                direct.append((item, frame))
                found |= symbol.first
                continue
            parents = callers.setdefault(Prediction.of(items, symbol, item.hole), [])
            if _only_passes_on(item, frame):
                parents.extend(frame.parents)
            else:
                parents.append((item, frame))
        frames = []
        for prediction, parents in callers.items():
            prediction.explore(items, terminals)
            if begins := prediction.terminals & terminals:
                distinct = tuple(parents) if len(parents) < 2 else tuple(dict.fromkeys(parents))
                frames.append((self._rows.frame(prediction, distinct), begins))
                found |= begins
        self._direct += tuple(direct)
        self._frames += tuple(frames)
        self.terminals |= found
        self._explored |= terminals

    def _open(self, terminals: int, *, only_viable: bool) -> list[Parent]:
        """Earley's completer: the open items whose hole can start with one of `terminals`.

        With `only_viable`, it is the first that some text can follow, if there is one.
        """
        items = self._rows.items
        agenda = [seed for seed in self.seeds if seed[0].after & terminals]
        opened: dict[Parent, None] = {}
        closed: set[tuple[Goal, Nonterminal, Frame, Tree | None]] = set()
        found: list[Parent] = []
        checkpoint = self._rows.checkpoint
        for item, frame, tree in agenda:
            if len(agenda) > checkpoint:
                checkpoint = self._check_size(agenda)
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
                if only_viable and _can_start(items, advanced, terminals):
                    return [(advanced, frame)]
                if not only_viable and symbol.first & terminals:
                    found.append((advanced, frame))
                if (
                    isinstance(symbol, Nonterminal)
                    and symbol.nullable
                    and advanced.after & terminals
                ):
                    for empty in empty_trees(items, symbol, advanced.hole):
                        agenda.append((advanced, frame, empty))
        return found

    def _check_size(self, agenda: list[Seed]) -> int:
        """Returns the size at which to look again. Closing the open rules once each is not work."""
        limits = self._rows.items.limits
        most = limits.work + 4 * max([frame.depth for _, frame, _ in self.seeds])
        if len(agenda) > most:
            raise limits.exceeded("work", "steps of the parser at one position")
        kept = {seed for seed in agenda if seed[0].hole.keep or seed[0].goal.keep}
        places = {(item.rule, item.dot, item.goal, frame) for item, frame, _ in kept}
        if len(kept) - len(places) > limits.parses:
            raise limits.exceeded("parses", "parses kept at one position, for a pruner's `done`")
        return min(2 * len(agenda), most)

    def expecting(self, terminal: Terminal) -> list[Parent]:
        if not self.explore(terminal.first):
            return []
        found = [parent for parent in self._direct if parent[0].symbol is terminal]
        for frame, begins in self._frames:
            if begins & terminal.first:
                for item in frame.prediction.expecting(terminal):
                    found.append((item, frame))
        return found

    def expected(self, terminal: Terminal) -> Expected:
        """What the items that expect an explored terminal ask of it."""
        found = self._expected.get(terminal)
        if found is None:
            items, found = self._rows.items, UNEXPECTED
            for item, _ in self._direct:
                if item.symbol is terminal:
                    found = items.either(found, items.narrowed(terminal, item.hole))
            for frame, begins in self._frames:
                if begins & terminal.first:
                    found = items.either(found, frame.prediction.expected(items, terminal))
            self._expected[terminal] = found
        return found

    def shift(
        self, terminal: Terminal, accepted: tuple[State, ...], text: bytes
    ) -> EarleySet | None:
        """The row after a lexeme that the automata in `accepted` accept."""
        if not self.shared or len(text) > _LONGEST_SHARED:
            return self._shifted(terminal, accepted, text)
        if (key := (terminal, accepted, text)) in self._shifts:
            return self._shifts[key]
        row = self._shifted(terminal, accepted, text)
        if (row is None or row.shared) and self._rows.has_room():
            self._shifts[key] = row
        return row

    def _shifted(
        self, terminal: Terminal, accepted: tuple[State, ...], text: bytes
    ) -> EarleySet | None:
        items = self._rows.items
        seeds: list[Seed] = []
        leaf: Tree | None = None
        for item, frame in self.expecting(terminal):
            hole = item.hole
            expected = items.narrowed(terminal, hole)
            if not any(state in accepted for state in expected.states):
                continue
            if expected.reads:
                leaf = leaf or items.store.leaf(terminal.name, text)
                if expected.waiting and not items.store.survives(leaf, hole.demand):
                    continue
            seeds.append((item, frame, leaf if hole.keep else None))
        return self._rows.row(tuple(seeds)) if seeds else None

    @property
    def can_end(self) -> bool:
        if self._can_end is None:
            items = self._rows.items
            self._can_end = any(items.finish(item, None) for item, _ in self.expecting(END))
        return self._can_end

    @property
    def viable(self) -> bool:
        """Whether the end, or a terminal that is not picky, can come next."""
        if self._viable is None:
            self._viable = bool(self._open(self._rows.plain, only_viable=True))
        return self._viable

    @property
    def picky(self) -> int:
        """The picky terminals that can come next."""
        if self._picky < 0:
            bits = [1 << index for index in indexes_in(self.ahead & self._rows.picky)]
            self._picky = sum([bit for bit in bits if self._open(bit, only_viable=True)])
        return self._picky


def _fill_above(
    agenda: list[Seed], goal: Goal, head: Nonterminal, frame: Frame, tree: Tree | None, ahead: int
) -> None:
    for inner in frame.prediction.above(goal, head):
        if inner.after & ahead:
            agenda.append((inner, frame, tree))
    if frame.prediction.is_met_by(goal, head):
        for parent, outer in frame.parents:
            if parent.after & ahead:
                agenda.append((parent, outer, tree))


def _only_passes_on(item: Item, frame: Frame) -> bool:
    """Whether filling this hole does nothing but finish the frame. It is then skipped (Leo)."""
    if not item.last or item.waiting or item.goal.keep:
        return False
    prediction, head = frame.prediction, item.rule.head
    return prediction.is_met_by(item.goal, head) and not prediction.above(item.goal, head)


def _can_start(items: Items, item: Item, terminals: int) -> bool:
    symbol, goal = item.symbol, item.hole
    if not (firsts := symbol.first & terminals):
        return False
    if isinstance(symbol, Terminal) or (symbol.solid and firsts == symbol.first):
        return items.inhabited(symbol, goal.demand)
    for rule in () if symbol.solid else symbol.flat:
        solid = len(rule.symbols) > 0 and rule.symbols[0].solid
        if solid and any(_can_start(items, begun, firsts) for begun in items.start(rule, goal)):
            return True
    prediction = Prediction.of(items, symbol, goal)
    prediction.explore(items, firsts)
    return any(_can_start(items, begun, firsts) for begun in prediction.all_expecting())
