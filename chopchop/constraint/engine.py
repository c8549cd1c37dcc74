"""One generation of a constraint's caches, and the cursor before the first byte."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from chopchop.constraint.cursor import Cursor, Thread
from chopchop.constraint.items import Items
from chopchop.constraint.predictions import Prediction
from chopchop.constraint.rows import Frame, Row
from chopchop.limits import Limits
from chopchop.space.demands import NOTHING, Demand, Narrowing
from chopchop.space.store import Store
from chopchop.space.texts import ANYTHING, State, Texts
from chopchop.space.visit import Root
from chopchop.syntax.grammar import Grammar
from chopchop.syntax.lexer import Place
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller


def root_demand(store: Store, pruners: Sequence[Callable[[Any], Any]]) -> Demand:
    """Each function becomes a pruner of the node above the start rule."""

    def lifted(function: Callable[[Any], Any]) -> Narrowing:
        name = getattr(function, "__name__", repr(function))
        return Narrowing(name, lambda node: Root(function(node.children[0])))

    demand: Demand = NOTHING
    for function in pruners:
        demand = store.meet(demand, store.call(lifted(function), ()))
    return demand


class Engine:
    """Whoever uses an engine, or its cursors, holds `lock`."""

    def __init__(
        self,
        grammar: Grammar,
        pruners: Sequence[Callable[[Any], Any]],
        whole: Texts,
        limits: Limits,
    ) -> None:
        self.grammar, self.limits = grammar, limits
        self.store = Store(limits)
        self.lock = self.store.lock
        self.lexer = grammar._lexer()
        self.speller = Speller(self.lexer, limits)
        self.items = Items(grammar._symbols, self.store, self.speller)
        self.free = State.of(ANYTHING, self.store.states)
        self.scanners: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
        """For each vocabulary's index, how the narrowed leaves read its tokens."""
        self._terminals: dict[int, tuple[Terminal, ...]] = {}
        self._whole = State.of(whole, self.store.states)
        self._goal = self.items.goal(root_demand(self.store, pruners), keep=False)

    def __len__(self) -> int:
        with self.lock:
            scans = sum(map(len, self.scanners.values()))
        return len(self.store) + len(self.items) + len(self.speller) + scans

    def cursor(self, data: bytes) -> Cursor | None:
        root = self.grammar._root
        bottom = Frame(Prediction(root, self._goal), ())
        seeds = tuple((item, bottom, None) for item in self.items.start(root.rules[0], self._goal))
        return Cursor(self, (Thread(Row(self.items, seeds), self.lexer.start),), self._whole).read(
            data
        )

    def terminals(self, bits: int) -> tuple[Terminal, ...]:
        found = self._terminals.get(bits)
        if found is None:
            found = tuple([t for t in self.grammar._terminals if t.first & bits])
            self._terminals[bits] = found
        return found

    def ignorable(self, place: Place) -> bool:
        return self.speller.fits(place, IGNORED, self.free)
