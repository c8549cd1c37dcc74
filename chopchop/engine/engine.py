"""`Engine`: the tables that all texts under one constraint share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING, Texts
from chopchop.engine.earley_sets import EarleySet, EarleySets, Frame
from chopchop.engine.items import Items
from chopchop.space.pruner import root_demand
from chopchop.space.store import Store
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import END, IGNORED, Terminal, indexes_in
from chopchop.syntax.spelling import Speller
from chopchop.syntax.tables import GrammarTables

_NOT_LEXEMES: Final = IGNORED.first | END.first


class Engine:
    """A grammar's lexer and parser, with all that they have learned about some pruners.

    Everything in it is a cache, which fills as texts are read. `Cursor.start(engine)` begins a
    text. Whoever uses an engine, or one of its cursors, holds `lock`.
    """

    def __init__(
        self,
        grammar: GrammarTables,
        pruners: Sequence[Callable[[Any], Any]],
        whole: Texts,
        store: Store,
    ) -> None:
        self.grammar, self.store, self.limits, self.lock = grammar, store, store.limits, store.lock
        self.longest_text = self.limits.text_bytes
        self.lexer = grammar.lexer()
        self.speller = Speller(self.lexer, self.limits)
        self.items = Items(grammar.symbols, store, self.speller)
        self.sets = EarleySets(self.items)
        self.any_text = State.of(ANYTHING, store.demands.states)
        self.whole = State.of(whole, store.demands.states)
        """The automaton that the whole text must pass, beside the grammar and the pruners."""
        self._goal = self.items.goal(root_demand(store.demands, pruners), keep=False)
        self._first_set: EarleySet | None = None
        self._terminals: dict[int, tuple[Terminal, ...]] = {}

    @property
    def size(self) -> int:
        """The entries in its caches."""
        return self.store.size + self.items.size + self.sets.size + self.speller.size

    @property
    def first_set(self) -> EarleySet:
        """The parser's state before the first lexeme."""
        if self._first_set is None:
            root = self.grammar.root
            bottom = Frame(self.sets.predictions.of(root, self._goal), ())
            begun = self.items.start(root.rules[0], self._goal)
            context = self.grammar.layout.start if self.grammar.layout else None
            self._first_set = self.sets.of(tuple([(item, bottom, None) for item in begun]), context)
        return self._first_set

    def terminals(self, bits: int) -> tuple[Terminal, ...]:
        """The terminals in a set of bits, without ignored text and the end."""
        found = self._terminals.get(bits)
        if found is None:
            symbols = [self.items.symbols[index] for index in indexes_in(bits & ~_NOT_LEXEMES)]
            found = self._terminals[bits] = tuple([s for s in symbols if isinstance(s, Terminal)])
        return found

    def can_ignore(self, before: EarleySet, lexer_state: LexerState) -> bool:
        """Whether the lexeme being read can be ignored text that something is able to follow."""
        if not self.speller.fits(lexer_state, IGNORED, self.any_text):
            return False
        if before.viable:
            return True
        return before.picky != 0 and before.picky & self.speller.followers(lexer_state) != 0
