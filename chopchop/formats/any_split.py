"""Grammars in which a lexeme may end at any match, and not only at the one that `re` prefers."""

from chopchop.errors import GrammarError
from chopchop.space import regex
from chopchop.space.regex import Condition, Node, Past, Thread
from chopchop.space.visit import Root
from chopchop.syntax.analysis import analyse
from chopchop.syntax.ebnf import Written
from chopchop.syntax.grammar import _LEXER_STATES, Constructors, Grammar
from chopchop.syntax.lexer import Gap, Lexer, _Core
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Terminal
from chopchop.syntax.shaping import Shaper


class _AnySplitLexer(Lexer):
    def _ranked(self, origins: list[Thread], past: Past) -> tuple[Thread, ...]:
        return tuple(sorted(self._program.threads(origins, past), key=lambda t: id(t[0])))

    def endings(self, core: _Core, guard: Condition) -> list[tuple[Terminal, Gap]]:
        threads, _, past = core
        return [
            (self._counts_as[node.label], self._gap(past, regex.both(guard, condition)))
            for node, condition in threads
            if type(node) is Node
        ]


class AnySplitGrammar(Grammar):
    def __init__(self, written: Written, start: str) -> None:
        self._tokens, self._basic = written.tokens, False
        numbered = enumerate(written.tokens, END.index + 1)
        self._named = {token.name: Terminal(token.name, index) for index, token in numbered}
        self._terminals = list(self._named.values())
        self._cached_lexer = _AnySplitLexer(self._tokens, self._named, basic=False)
        shaper = Shaper(written.definitions, self._named)
        self._start, self._root = shaper.rules_from(start), Nonterminal("the text")
        symbols = (IGNORED, self._start, END)
        self._root.rules.append(Rule(self._root, symbols, (None, 0, None), (Root, (True,))))
        rules = analyse(self._root, [IGNORED, END, *filter(self._find_cost, self._terminals)])
        if not self._root.rules:
            raise GrammarError(f"rule `{start}` derives no text")
        self._symbols = [IGNORED, END, *self._terminals, *rules]
        for index, symbol in enumerate(self._symbols):
            symbol.index = index
        self.ast = Constructors(shaper.constructors)

    def _lexer(self) -> Lexer:
        if len(self._cached_lexer) > _LEXER_STATES:
            self._cached_lexer = _AnySplitLexer(self._tokens, self._named, basic=False)
        return self._cached_lexer
