"""A grammar in the form that the parsers read: numbered symbols, plain rules and a lexer."""

from __future__ import annotations

from collections.abc import Iterator

from chopchop.automata.states import State
from chopchop.automata.texts import ANYTHING
from chopchop.errors import GrammarError
from chopchop.limits import Limits
from chopchop.space.narrowings import TreeLabels
from chopchop.space.nodes import Cons, Group, Join, Nil, Root
from chopchop.syntax.allowance import Allowance
from chopchop.syntax.contexts import Layout
from chopchop.syntax.ebnf import Written
from chopchop.syntax.lexer import AnySplitLexer, Lexer
from chopchop.syntax.properties import analyse
from chopchop.syntax.rules import END, IGNORED, LarkShape, Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.shaping import Shaper
from chopchop.syntax.spelling import Speller

_LEXER_STATES = 20_000
"""The size at which a lexer's lazily built states are dropped, for texts that start later."""


class GrammarTables:
    """Everything that is computed from a grammar once, when it is loaded."""

    def __init__(self, written: Written, limits: Limits, inherited: dict[str, type[Join]]) -> None:
        self.written, self._limits, start = written, limits, written.start
        self._named = {
            token.name: Terminal(token.name, index, token.literal)
            for index, token in enumerate(written.terminals, END.index + 1)
        }
        self.terminals = list(self._named.values())
        self.layout: Layout | None = None
        if written.indentation or written.table:
            self.layout = Layout(written.indentation, written.table, self._named)
        self._lexer = self._new_lexer()
        allowance = Allowance(limits, written.length)
        shaper = Shaper(written.definitions, self._named, allowance)
        shaper.constructors.update(inherited)
        self.start = shaper.rules_from(start)
        self.constructors = shaper.constructors
        self.root = Nonterminal("the text")
        # Every text starts just after ignored text, of no length.
        symbols = (IGNORED, self.start, END)
        shape, in_lark = (Root, (True,)), LarkShape(None, False, ())
        self.root.rules.append(Rule(self.root, symbols, (None, 0, None), shape, in_lark))
        readable = [IGNORED, END, *self._readable(allowance)]
        nonterminals = analyse(self.root, readable)
        if not self.root.rules:
            raise GrammarError(f"rule `{start}` derives no text that the lexer can read")
        if self.layout:
            self.layout.widen_follows(self.terminals, END)
        for index, nonterminal in enumerate(nonterminals, len(self.terminals) + END.index + 1):
            nonterminal.index = index
        self.symbols: list[Symbol] = [IGNORED, END, *self.terminals, *nonterminals]
        """Each symbol stands at its own `index`."""
        kept = [s for n in nonterminals for rule in n.rules for _, s in rule.children_from[0]]
        self.labels = TreeLabels(
            frozenset([*self.constructors.values(), Cons, Nil, Group]),
            frozenset([symbol.name for symbol in kept if isinstance(symbol, Terminal)]),
        )

    def lexer(self) -> Lexer:
        """The lexer for a new text. One that has grown large is left to the texts that use it."""
        if self._lexer.size > _LEXER_STATES:
            self._lexer = self._new_lexer()
        return self._lexer

    def _new_lexer(self) -> Lexer:
        written = self.written
        kind = AnySplitLexer if written.lexer == "any split" else Lexer
        basic = written.lexer in ("basic", "contextual")
        return kind(written.terminals, self._named, basic, self._limits, self.layout)

    def _readable(self, allowance: Allowance) -> Iterator[Terminal]:
        """The terminals that have a text. The length of the shortest is noted as the `cost`."""
        for terminal in self.terminals:
            speller = Speller(self.lexer(), self._limits)
            terminal.cost = len(next(speller.whole_texts(terminal, State(ANYTHING, {})), b""))
            allowance.spend(speller.visited, f"a text of the terminal {terminal.name}")
            if terminal.cost:
                yield terminal
