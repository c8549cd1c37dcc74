"""`Grammar`: ordinary Lark, with a constructor for each rule and alias."""

from __future__ import annotations

from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from chopchop.errors import GrammarError, ParseError
from chopchop.files import read_text
from chopchop.limits import Limits
from chopchop.space.nodes import Join, Root, Tree
from chopchop.space.states import State
from chopchop.space.store import Store
from chopchop.space.texts import ANYTHING
from chopchop.syntax.analysis import analyse
from chopchop.syntax.chart import Chart
from chopchop.syntax.definition import Pruned, Pruning
from chopchop.syntax.ebnf import Written
from chopchop.syntax.lark_reader import read_lark
from chopchop.syntax.lexer import AnySplitLexer, Lexer
from chopchop.syntax.positions import Position, encoded
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.shaping import Shaper
from chopchop.syntax.spelling import Speller

_LEXER_STATES = 20_000
"""The size at which a lexer's lazily built states are dropped, for texts that start later."""


class NoSuchConstructor(GrammarError, AttributeError):
    pass


class Constructors:
    """A grammar's constructors, as attributes: `if_statement` is `IfStatement`."""

    def __init__(self, constructors: dict[str, type[Join]]) -> None:
        vars(self).update(constructors)

    def __getattr__(self, name: str) -> Any:
        near = get_close_matches(name, vars(self)) or sorted(vars(self))[:20]
        raise NoSuchConstructor(f"no rule or alias is called {name}. There are: {', '.join(near)}")


class Grammar:
    """A grammar in Lark's notation. `lexer` means what it means in Lark."""

    def __init__(
        self, text: str, start: str = "start", lexer: Literal["dynamic", "basic"] = "dynamic"
    ) -> None:
        self._load(text, start, lexer, None)

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        start: str = "start",
        lexer: Literal["dynamic", "basic"] = "dynamic",
    ) -> Grammar:
        """The grammar in a file. Its relative imports are looked for beside it."""
        grammar = cls.__new__(cls)
        try:
            grammar._load(read_text(path), start, lexer, Path(path).absolute())
        except GrammarError as error:
            raise GrammarError(f"{path}: {error}") from None
        return grammar

    def _load(self, text: str, start: str, lexer: str, path: Path | None) -> None:
        if lexer not in ("dynamic", "basic"):
            raise GrammarError(f'lexer={lexer!r} is not supported. Use "dynamic" or "basic"')
        if not isinstance(text, str):
            raise GrammarError(
                f"expected a grammar's text, not {text!r}. Grammar.open reads a file"
            )
        self._build(read_lark(text, start, path), start, basic=lexer == "basic", any_split=False)

    @classmethod
    def _from_written(cls, written: Written, start: str, *, any_split: bool) -> Grammar:
        grammar = cls.__new__(cls)
        grammar._build(written, start, basic=False, any_split=any_split)
        return grammar

    def _build(self, written: Written, start: str, *, basic: bool, any_split: bool) -> None:
        self._tokens, self._basic = written.tokens, basic
        self._lexer_class = AnySplitLexer if any_split else Lexer
        self._named = {
            token.name: Terminal(token.name, index, token.literal)
            for index, token in enumerate(written.tokens, END.index + 1)
        }
        self._terminals = list(self._named.values())
        self._cached_lexer = self._lexer_class(self._tokens, self._named, self._basic)
        shaper = Shaper(written.definitions, self._named)
        self._start = shaper.rules_from(start)
        self._root = Nonterminal("the text")
        # Every text starts just after ignored text, of no length.
        symbols = (IGNORED, self._start, END)
        self._root.rules.append(Rule(self._root, symbols, (None, 0, None), (Root, (True,))))
        readable = [IGNORED, END, *filter(self._find_cost, self._terminals)]
        nonterminals = analyse(self._root, readable)
        if not self._root.rules:
            raise GrammarError(f"rule `{start}` derives no text that the lexer can read")
        for index, nonterminal in enumerate(nonterminals, len(self._terminals) + END.index + 1):
            nonterminal.index = index
        self._symbols: list[Symbol] = [IGNORED, END, *self._terminals, *nonterminals]
        """By index."""
        self.ast: Any = Constructors(shaper.constructors)

    def _find_cost(self, terminal: Terminal) -> bool:
        """Notes the length of a terminal's shortest text, and returns whether there is one."""
        texts = Speller(self._lexer(), Limits()).whole_texts(terminal, State(ANYTHING, {}))
        terminal.cost = len(next(texts, b""))
        return terminal.cost > 0

    def _lexer(self) -> Lexer:
        if self._cached_lexer.size > _LEXER_STATES:
            self._cached_lexer = self._lexer_class(self._tokens, self._named, self._basic)
        return self._cached_lexer

    def _definition(self, store: Store) -> tuple[Chart, Pruning]:
        lexer = self._lexer()
        chart = Chart(self._root, lexer, self._terminals, store.limits)
        return chart, Pruning(store, Speller(lexer, store.limits))

    @property
    def space(self) -> Pruned:
        """Every tree."""
        return self._definition(Store(Limits()))[1].of(self._start)

    def parse(self, text: str | bytes) -> Any:
        """A finished tree of `text`: one of them, if it has several."""
        chart, pruning = self._definition(store := Store(Limits()))
        data = encoded(text, store.limits)
        read = chart.read(data)
        if read == len(data) and (parses := chart.ended()):
            tree: Tree = pruning.first_parse(parses[0][0].parts[0])
            return tree
        position = Position.of(data, self._definition(store)[0].last_sensible(data[:read]))
        error = ParseError(position.report(position.surprise))
        error.reason, error.offset = position.surprise, len(position.before)
        error.line, error.column = position.line, position.column
        raise error
