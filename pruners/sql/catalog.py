"""The tables and columns that a query may read."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

from chopchop.pruners.sql.access import Grant
from chopchop.pruners.sql.functions import table_functions
from chopchop.pruners.sql.names import BOOLEANS, ROWIDS, key, quote, spellings, unknown
from chopchop.pruners.sql.schema import SchemaTable
from chopchop.pruners.values import Caching, value

_WORD_LISTS = 1024
"""How many sets of names a catalog keeps the spellings of. One query needs a few dozen."""


@value
class Relation(Caching):
    """What FROM can name or nest: a table, a view, a WITH table or a subquery."""

    name: str | None
    columns: tuple[str | None, ...]
    """What `*` stands for. None is a column with no name."""
    barred: frozenset[str] = frozenset()
    """Columns that may not be read. SQLite finds them all the same, so they stay in scope."""
    has_rowid: bool = False
    is_unfinished: bool = False
    """A WITH table, seen from its own definition."""

    @staticmethod
    def of(name: str | None, columns: Iterable[str | None]) -> Relation:
        """A query's result. SQLite renames a repeated column, and one named like a boolean."""
        taken: set[str | None] = set(BOOLEANS)
        kept = []
        for column in columns:
            kept.append(None if column in taken else column)
            taken.add(column)
        return Relation(name, tuple(kept))

    @cached_property
    def names(self) -> frozenset[str]:
        return self.barred.union([name for name in self.columns if name is not None])

    @cached_property
    def is_restricted(self) -> bool:
        return not self.barred.isdisjoint(self.columns)

    @cached_property
    def readable(self) -> frozenset[str]:
        rowids = ROWIDS if self.has_rowid and not self.is_restricted else frozenset()
        return (self.names | rowids) - self.barred


class Catalog:
    """The tables that may be read, indexed by their names and by those of their columns.

    A catalog is compared by identity, so that it costs nothing as a pruner's argument.
    """

    def __init__(
        self,
        grants: Sequence[Grant],
        later_names: bool = True,
        parameters: frozenset[str] = frozenset(),
    ) -> None:
        self._grants = grants
        self.later_names = later_names
        self.parameters = parameters
        """The names of those that the caller will bind."""
        self.parameter_words = frozenset(mark + name for name in parameters for mark in ":@$")
        self.functions = {
            name: Relation(name, columns, barred=frozenset({"json", "root"}))
            for name, columns in table_functions().items()
        }
        """What each table-valued function yields. Its arguments are hidden columns."""
        self.relations: dict[str, Relation] = {}
        self.shown: list[SchemaTable] = []
        """The schema as a model may see it."""
        self.written: dict[str, str] = {}
        """Each key as the schema writes it."""
        for table, allowed in grants:
            names = tuple(key(name) for name, _ in table.columns)
            barred = frozenset(names) - allowed | {key(name) for name in table.hidden}
            relation = Relation(key(table.name), names, barred, table.has_rowid)
            self.relations[key(table.name)] = relation
            if relation.is_restricted:
                kept = tuple(column for column in table.columns if key(column[0]) in allowed)
                table = replace(table, columns=kept)
            self.shown.append(table)
            self.written |= {key(name): name for name in (table.name, *dict(table.columns))}

        self.having: dict[str, list[Relation]] = {}
        """For each column that may be read, the tables that have it."""
        for relation in self.relations.values():
            for name in relation.readable - (ROWIDS - relation.names - {"rowid"}) - BOOLEANS:
                self.having.setdefault(name, []).append(relation)
        self.guarded = tuple(relation for relation in self.relations.values() if relation.barred)
        self.narrow = tuple(each for each in self.relations.values() if len(each.columns) == 1)
        self.row_numbers = frozenset(
            "docid" for r in self.guarded if "docid" in r.barred and "rowid" not in r.readable
        )
        """FTS4's other name for a rowid that may not be read. It is never taken for a string."""
        self.table_words = spellings(self.relations)
        self.column_words = spellings(self.having)
        if "rowid" in self.having:  # Bare, its other names would lure a model that starts a word.
            self.column_words |= {quote(name) for name in ROWIDS}
        self.words = lru_cache(maxsize=_WORD_LISTS)(spellings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self._grants, self.later_names, self.parameters)

    @cached_property
    def without_later_names(self) -> Catalog:
        return Catalog(self._grants, False, self.parameters)

    def statements(self) -> str:
        return "\n".join(table.statement() for table in self.shown)

    def unknown(self, kind: str, name: str, real: Iterable[str], qualifier: str = "") -> str:
        return unknown(kind, name, [self.written.get(other, other) for other in real], qualifier)

    def unknown_parameter(self, text: str) -> str:
        if self.parameters:
            return unknown("parameter", text[1:], self.parameters, text[0])
        return f"nothing will bind {text}. Write its value, or name it in the option parameters"


@value
class Tables(Caching):
    """What a table's name can mean at one place in a query."""

    catalog: Catalog
    subquery: Callable[..., Any]
    """The pruner of a query. It is handed down, since queries and expressions hold each other."""
    defined: tuple[Relation, ...] = ()
    """The WITH tables."""

    def __getitem__(self, name: str) -> Relation:
        found = next((relation for relation in self.defined if relation.name == name), None)
        return found or self.catalog.relations[name]

    def plus(self, relation: Relation) -> Tables:
        kept = [other for other in self.defined if other.name != relation.name]
        return Tables(self.catalog, self.subquery, (relation, *kept))

    @cached_property
    def defined_names(self) -> frozenset[str]:
        return frozenset(relation.name for relation in self.defined if relation.name is not None)

    @cached_property
    def lists(self) -> frozenset[str]:
        """The tables that can stand after IN."""
        return frozenset(
            str(relation.name)
            for relation in self.among(self.catalog.narrow)
            if len(relation.columns) == 1 and not (relation.is_unfinished or relation.is_restricted)
        )

    def among(self, stored: Iterable[Relation]) -> Iterator[Relation]:
        """The WITH tables, then those of `stored` that they do not hide."""
        yield from self.defined
        yield from (relation for relation in stored if relation.name not in self.defined_names)
