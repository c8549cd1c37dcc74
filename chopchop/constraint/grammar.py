"""`Grammar`: ordinary Lark, with a constructor for each rule and alias."""

from __future__ import annotations

from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from chopchop.errors import GrammarError, ParseError
from chopchop.files import read_text
from chopchop.limits import Limits
from chopchop.reference.definition import Pruned, definition
from chopchop.space.nodes import Join, Tree
from chopchop.space.store import Store
from chopchop.syntax.lark_reader import read_lark
from chopchop.syntax.positions import Position, encoded
from chopchop.syntax.tables import GrammarTables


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
        written = read_lark(text, start, path)
        self._take(GrammarTables(written, start, basic=lexer == "basic", any_split=False))

    @classmethod
    def of_tables(cls, tables: GrammarTables) -> Grammar:
        """A grammar that was read from another notation than Lark's."""
        grammar = cls.__new__(cls)
        grammar._take(tables)
        return grammar

    def _take(self, tables: GrammarTables) -> None:
        self.tables = tables
        self.ast: Any = Constructors(tables.constructors)

    @property
    def space(self) -> Pruned:
        """Every tree."""
        return definition(self.tables, Store(Limits()))[1].of(self.tables.start)

    def parse(self, text: str | bytes) -> Any:
        """A finished tree of `text`: one of them, if it has several."""
        chart, pruning = definition(self.tables, store := Store(Limits()))
        data = encoded(text, store.limits)
        read = chart.read(data)
        if read == len(data) and (parses := chart.ended()):
            tree: Tree = pruning.first_parse(parses[0][0].parts[0])
            return tree
        position = Position.of(data, definition(self.tables, store)[0].last_sensible(data[:read]))
        error = ParseError(position.report(position.surprise))
        error.reason, error.offset = position.surprise, len(position.before)
        error.line, error.column = position.line, position.column
        raise error
