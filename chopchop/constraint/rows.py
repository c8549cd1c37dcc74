"""The parser's state between two lexemes. A row works only for the terminals asked about."""

from __future__ import annotations

from collections.abc import Container, Iterator

from chopchop.constraint.items import UNEXPECTED, Expected, Goal, Item, Items
from chopchop.constraint.predictions import Prediction, empty_trees
from chopchop.space.nodes import Tree
from chopchop.space.texts import State
from chopchop.syntax.rules import END, Nonterminal, Terminal


class Frame:
    """A prediction at one position, and the items that wait for it. Frames link into a stack."""

    __slots__ = ("depth", "parents", "prediction")

    def __init__(self, prediction: Prediction, parents: tuple[Parent, ...]) -> None:
        self.prediction, self.parents = prediction, parents
        self.depth = 1
        for _, frame in parents:
            if frame.depth >= self.depth:
                self.depth = frame.depth + 1


Parent = tuple[Item, Frame]
Seed = tuple[Item, Frame, Tree | None]
"""An item whose hole has just been filled, with the tree if it is kept."""


class Row:
    __slots__ = (
        "_direct",
        "_explored",
        "_frames",
        "_viable",
        "ahead",
        "items",
        "seeds",
        "terminals",
    )

    def __init__(self, items: Items, seeds: tuple[Seed, ...]) -> None:
        self.items, self.seeds = items, seeds
        self.ahead = 0
        """The terminals that the grammar alone might take next."""
        for item, _, _ in seeds:
            self.ahead |= item.after
        self.terminals = 0
        """The explored terminals that some item expects."""
        self._explored = 0
        self._direct: dict[Terminal, tuple[Parent, ...]] = {}
        self._frames: tuple[tuple[Frame, int], ...] = ()
        self._viable: bool | None = None

    def merged(self, other: Row) -> Row:
        seeds = tuple(dict.fromkeys(self.seeds + other.seeds))
        return self if len(seeds) == len(self.seeds) else Row(self.items, seeds)

    def explore(self, terminals: int) -> int:
        """Those of `terminals` that some item expects."""
        new = terminals & self.ahead & ~self._explored
        if new:
            direct: dict[Terminal, tuple[Parent, ...]] = {}
            callers: dict[tuple[Nonterminal, Goal], dict[Parent, None]] = {}
            found = 0
            for parent in self._open(new):
                item = parent[0]
                symbol = item.symbol
                if isinstance(symbol, Terminal):
                    direct[symbol] = (*direct.get(symbol, ()), parent)
                    found |= symbol.first
                elif item.last and not item.hole.keep:
                    callers.setdefault((symbol, item.hole), {}).update(_returns(parent))
                else:
                    callers.setdefault((symbol, item.hole), {})[parent] = None
            frames = []
            for (called, goal), parents in callers.items():
                prediction = goal.predictions.get(called) or Prediction.of(called, goal)
                if new & called.first & ~prediction.explored:
                    prediction.explore(self.items, new)
                if begins := prediction.terminals & new:
                    frames.append((Frame(prediction, tuple(parents)), begins))
                    found |= begins
            self._direct.update(direct)
            self._frames += tuple(frames)
            self.terminals |= found
            self._explored |= new
        return terminals & self.terminals

    def _open(self, terminals: int) -> Iterator[Parent]:
        """Earley's completer: the open items whose hole can start with one of `terminals`."""
        items = self.items
        agenda = [seed for seed in self.seeds if seed[0].after & terminals]
        seen: set[object] = set()
        checkpoint = min(items.limits.parses, items.limits.work)
        for item, frame, tree in agenda:
            if len(agenda) > checkpoint:
                checkpoint = self._check_size(agenda)
            if not item.last:
                for advanced in items.advance(item, tree):
                    if (parent := (advanced, frame)) in seen:
                        continue
                    seen.add(parent)
                    symbol = advanced.symbol
                    if symbol.first & terminals:
                        yield parent
                    if symbol.nullable and advanced.after & terminals:
                        assert isinstance(symbol, Nonterminal)
                        trees = empty_trees(items, symbol, advanced.hole)
                        agenda += [(advanced, frame, empty) for empty in trees]
            elif (whole := items.finish(item, tree)) is not False:
                if (span := (item.goal, item.rule.head, frame, whole)) in seen:
                    continue
                seen.add(span)
                inside, predicted = frame.prediction.above(item.goal, item.rule.head)
                for above in inside:
                    if above.after & terminals:
                        agenda.append((above, frame, whole))
                for above, outer in frame.parents if predicted else ():
                    if above.after & terminals:
                        agenda.append((above, outer, whole))

    def _check_size(self, agenda: list[Seed]) -> int:
        limits = self.items.limits
        if len(agenda) > limits.work:
            raise limits.exceeded("work", "steps of the parser at one position")
        kept = {seed for seed in agenda if seed[2] or seed[0].trees}
        places = {(item.rule, item.dot, item.goal, frame) for item, frame, _ in kept}
        if len(kept) - len(places) > limits.parses:
            raise limits.exceeded("parses", "parses kept at one position, for a pruner's `done`")
        return min(2 * len(agenda), limits.work)

    def expecting(self, terminal: Terminal) -> list[Parent]:
        if not self.explore(terminal.first):
            return []
        found = [*self._direct.get(terminal, ())]
        for frame, begins in self._frames:
            if begins & terminal.first:
                found += [(item, frame) for item in frame.prediction.expecting[terminal]]
        return found

    def expected(self, terminal: Terminal) -> Expected:
        """What the items that expect an explored terminal ask of it."""
        found = None
        for item, _ in self._direct.get(terminal, ()):
            found = self.items.narrowed(terminal, item.hole).joined(found)
        for frame, begins in self._frames:
            if begins & terminal.first:
                found = frame.prediction.expected(self.items, terminal).joined(found)
        return found or UNEXPECTED

    def shift(self, terminal: Terminal, accepted: Container[State], text: bytes) -> Row | None:
        """The row after a lexeme that the automata in `accepted` accept."""
        store = self.items.store
        seeds = []
        leaf = hole = None
        fits = False
        for item, frame in self.expecting(terminal):
            if item.hole is not hole:
                hole = item.hole
                states, reads, waiting = self.items.narrowed(terminal, hole)
                fits = any(map(accepted.__contains__, states))
                if fits and reads:
                    leaf = leaf or store.leaf(terminal.name, text)
                    fits = not waiting or store.survives(leaf, hole.demand)
            if fits:
                seeds.append((item, frame, leaf if item.hole.keep else None))
        return Row(self.items, tuple(seeds)) if seeds else None

    @property
    def can_end(self) -> bool:
        return any(self.items.finish(item, None) is not False for item, _ in self.expecting(END))

    @property
    def viable(self) -> bool:
        """Whether any terminal, or the end, can come next. It stops at the first that can."""
        if self._viable is None:
            self._viable = any(_can_start(self.items, item) for item, _ in self._open(-1))
        return self._viable


def _returns(parent: Parent) -> dict[Parent, None]:
    """Who waits for this item's last hole. One that only passes the news on is skipped (Leo)."""
    item, frame = parent
    if not item.waiting and not item.goal.keep:
        inside, predicted = frame.prediction.above(item.goal, item.rule.head)
        if predicted and not inside:
            return dict.fromkeys(frame.parents)
    return {parent: None}


def _can_start(items: Items, item: Item) -> bool:
    symbol, goal = item.symbol, item.hole
    if isinstance(symbol, Terminal) or symbol.solid:
        return items.inhabited(symbol, goal.demand)
    for rule in symbol.flat:
        solid = rule.symbols and rule.symbols[0].solid
        if solid and any(_can_start(items, begun) for begun in items.start(rule, goal)):
            return True
    prediction = Prediction.of(symbol, goal)
    prediction.explore(items, symbol.first)
    return any(_can_start(items, i) for begun in prediction.expecting.values() for i in begun)
