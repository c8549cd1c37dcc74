"""`Grammar`: ordinary Lark, with a constructor for each rule and alias."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, get_args
from weakref import WeakValueDictionary

from lark.indenter import Indenter

from chopchop.constraint.derivations import Deriver, first_pack, parsed_tree
from chopchop.constraint.lark_trees import larks_children
from chopchop.errors import GrammarError, ParseError
from chopchop.files import read_text
from chopchop.limits import Limits
from chopchop.reference.chart import Forest
from chopchop.reference.definition import Pruned, definition
from chopchop.space.nodes import Tree
from chopchop.space.store import Store
from chopchop.syntax.constructors import Constructors, publish
from chopchop.syntax.ebnf import Written
from chopchop.syntax.lark_reader import read_lark
from chopchop.syntax.operators import keeping_operators
from chopchop.syntax.positions import Position, encoded
from chopchop.syntax.shapes import ConstructorShape, shapes_in
from chopchop.syntax.tables import GrammarTables
from chopchop.tokens.maskers import SharedScanners

LexerName = Literal["dynamic", "basic", "contextual"]

_loaded: WeakValueDictionary[tuple[type, str], Any] = WeakValueDictionary()
"""The grammars that are alive, by their class and a digest of what they were made from."""


class Grammar:
    """A grammar in Lark's notation. `lexer` and `postlex` mean what they mean in Lark.

        sums = Grammar('?start: /[0-9]/ | start "+" /[0-9]/ -> add')
        assert isinstance(sums.parse("1+2"), sums.ast.Add)

    `ast` holds a constructor for each rule and alias. One source with the same options is one
    object in a process, however it got there. So a grammar that is unpickled in a worker has the
    very constructors that the worker's own modules match on.
    """

    tables: GrammarTables
    limits: Limits
    """The bounds on loading it, and on `parse`."""
    ast: Any
    scanners: SharedScanners
    """How its lexer reads each vocabulary. All its constraints share this cache."""
    _base: Grammar | None

    def __new__(
        cls,
        text: str,
        start: str = "start",
        lexer: LexerName | None = None,
        *,
        postlex: Indenter | None = None,
        limits: Limits = Limits(),
    ) -> Self:
        return cls._read(text, start, lexer, postlex, limits, None)

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        start: str = "start",
        lexer: LexerName | None = None,
        *,
        postlex: Indenter | None = None,
        limits: Limits = Limits(),
    ) -> Self:
        """The grammar in a file. Its relative imports are looked for beside it."""
        try:
            return cls._read(read_text(path), start, lexer, postlex, limits, Path(path).absolute())
        except GrammarError as error:
            raise GrammarError(f"{path}: {error}") from None

    @classmethod
    def _read(
        cls,
        text: str,
        start: str,
        lexer: str | None,
        postlex: Indenter | None,
        limits: Limits,
        path: Path | None,
    ) -> Self:
        if lexer not in (None, *get_args(LexerName)):
            raise GrammarError(
                f"lexer={lexer!r} is not supported. Use one of {get_args(LexerName)}"
            )
        if lexer == "dynamic" and postlex is not None:
            raise GrammarError('as in Lark, postlex needs lexer="contextual" or lexer="basic"')
        if not isinstance(text, str):
            raise GrammarError(
                f"expected a grammar's text, not {text!r}. Grammar.open reads a file"
            )
        return cls.of_written(read_lark(text, start, lexer, postlex, limits, path), limits)

    @classmethod
    def of_written(cls, written: Written, limits: Limits, base: Grammar | None = None) -> Self:
        """The grammar that a reader found, in whichever notation.

        One that adds rules to a `base` has the base's constructors too, so its pruners apply.
        """
        source = repr((cls.__name__, written, limits, base and base.tables.written)).encode()
        inherited = base.tables.constructors if base else {}
        name = f"grammar_{sha256(source).hexdigest()[:20]}"
        grammar: Self | None = _loaded.get((cls, name))
        if grammar is None:
            made = object.__new__(cls)
            made.tables, made.limits = GrammarTables(written, limits, inherited), limits
            made.scanners, made._base = SharedScanners(), base
            made.ast = Constructors(made.tables.constructors, made)
            grammar = _loaded.setdefault((cls, name), made)
            if grammar is made:
                publish(made.ast, name)
        return grammar

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of_written, (self.tables.written, self.limits, self._base)

    @property
    def space(self) -> Pruned:
        """Every tree."""
        return definition(self.tables, Store(self.limits))[1].of(self.tables.start)

    @property
    def shapes(self) -> tuple[ConstructorShape, ...]:
        """Each way in which a constructor is built, with its children and its punctuation."""
        return shapes_in(self.tables)

    @property
    def terminals(self) -> dict[str, str]:
        """The regular expression of each terminal, by its name."""
        return {token.name: token.regex for token in self.tables.written.terminals}

    def keeping_operators(self) -> Self:
        """This grammar, or where `a + b` and `a - b` have one tree, one that keeps the signs."""
        return self.of_written(keeping_operators(self.tables, self.limits), self.limits)

    def parse(self, text: str | bytes) -> Any:
        """A finished tree of `text`: one of them, if it has several."""
        chart, _ = definition(self.tables, store := Store(self.limits))
        data = encoded(text, store.limits)
        with _collector_paused():
            read = chart.read(data)
            if read == len(data) and (parses := chart.ended()):
                return parsed_tree(parses[0][0].parts[0], data, store)
        position = Position.of(data, definition(self.tables, store)[0].last_sensible(data[:read]))
        error = ParseError(position.report(position.surprise))
        error.reason, error.offset = position.surprise, len(position.before)
        error.line, error.column = position.line, position.column
        raise error

    def to_lark(self, tree: Tree) -> Any:
        """What Lark builds for a finished tree: a `Tree` or a `Token`, or for a chain a list.

        For a tree from `parse`, the tokens and each `meta` have their positions in the text.
        """
        origin = self._deriver.origin(tree)
        children, derivation = larks_children(origin), origin.derivation
        label = first_pack(derivation).rule.in_lark.label if isinstance(derivation, Forest) else ""
        return children if label is None or label.startswith("_") else children[0]

    def source(self, tree: Tree) -> str:
        """A text whose tree is `tree`.

        Equal trees are one object, so a tree from `parse` gives the text of the first place where
        it stands. A pruner's tree from `done` stands for every text with that tree. So its text is
        written anew, from its leaves and the fewest other lexemes, with spaces between them.
        """
        return self._deriver.text(tree)

    @cached_property
    def _deriver(self) -> Deriver:
        return Deriver(self.tables, self.limits)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A chart only grows, so passes of the garbage collector over it take time and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
