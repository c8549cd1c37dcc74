"""One generation of a constraint's caches, and the cursor before the first byte."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final
from weakref import WeakKeyDictionary

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING, Texts
from chopchop.engine.cursor import Cursor, Thread
from chopchop.engine.earley_sets import EarleySet, EarleySets, Frame
from chopchop.engine.items import Items
from chopchop.engine.predictions import Prediction
from chopchop.limits import Limits
from chopchop.space.demands import NOTHING, Demand
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import Root
from chopchop.space.store import Store
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import END, IGNORED, Terminal, indexes_in
from chopchop.syntax.spelling import Speller
from chopchop.syntax.tables import GrammarTables
from chopchop.tokens.masks import Masker
from chopchop.tokens.vocabulary import Index

_NOT_LEXEMES: Final = IGNORED.first | END.first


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
        grammar: GrammarTables,
        pruners: Sequence[Callable[[Any], Any]],
        whole: Texts,
        limits: Limits,
    ) -> None:
        self.grammar, self.limits = grammar, limits
        self.longest_text = limits.text_bytes
        self.store = Store(limits)
        self.lock = self.store.lock
        self.lexer = grammar.lexer()
        self.speller = Speller(self.lexer, limits)
        self.items = Items(grammar.symbols, self.store, self.speller)
        self.rows = EarleySets(self.items)
        self.free = State.of(ANYTHING, self.store.states)
        self.maskers: WeakKeyDictionary[Index, Masker] = WeakKeyDictionary()
        self._start: EarleySet | None = None
        self._terminals: dict[int, tuple[Terminal, ...]] = {}
        self._whole = State.of(whole, self.store.states)
        self._goal = self.items.goal(root_demand(self.store, pruners), keep=False)

    @property
    def size(self) -> int:
        """Of its caches, in entries."""
        with self.lock:
            masks = sum([masker.size for masker in self.maskers.values()])
        return self.store.size + self.items.size + self.rows.size + self.speller.size + masks

    def cursor(self, data: bytes) -> Cursor | None:
        if self._start is None:
            root = self.grammar.root
            bottom = Frame(Prediction(root, self._goal), ())
            seeds = [(item, bottom, None) for item in self.items.start(root.rules[0], self._goal)]
            self._start = self.rows.row(tuple(seeds))
        thread = Thread(self._start, self.lexer.start, b"")
        return Cursor(self, (thread,), self._whole, 0, 0).read(data)

    def masker(self, index: Index) -> Masker:
        if index not in self.maskers:
            self.maskers[index] = Masker(self.speller, index)
        return self.maskers[index]

    def terminals(self, bits: int) -> tuple[Terminal, ...]:
        found = self._terminals.get(bits)
        if found is None:
            symbols = [self.items.symbols[index] for index in indexes_in(bits & ~_NOT_LEXEMES)]
            found = self._terminals[bits] = tuple([s for s in symbols if isinstance(s, Terminal)])
        return found

    def can_ignore(self, row: EarleySet, place: LexerState) -> bool:
        """Whether the lexeme in `place` can be ignored text, which something can follow."""
        if not self.speller.fits(place, IGNORED, self.free):
            return False
        return row.viable or (row.picky != 0 and row.picky & self.speller.followers(place) != 0)
