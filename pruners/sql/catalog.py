"""The tables and columns that a query may read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from chopchop import ChopChopError
from chopchop.pruners.sql.database import Table
from chopchop.pruners.sql.names import BOOLEANS, ROWIDS, key, spellings, unknown
from chopchop.pruners.values import Caching, value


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
    """One schema under one set of options. It is compared by identity, so it hashes in O(1)."""

    def __init__(
        self,
        schema: Sequence[Table],
        tables: Iterable[str] | None = None,
        columns: Mapping[str, Iterable[str]] | None = None,
        later_names: bool = False,
    ) -> None:
        self.later_names = later_names
        self.relations: dict[str, Relation] = {}
        self.shown: list[Table] = []
        """The schema as a model may see it."""
        self.written: dict[str, str] = {}
        """Each key as the schema writes it."""
        for table, allowed in _allowed(schema, tables, columns):
            names = tuple(key(name) for name, _ in table.columns)
            barred = frozenset(names) - allowed | {key(name) for name in table.hidden}
            relation = Relation(key(table.name), names, barred, table.has_rowid)
            self.relations[key(table.name)] = relation
            if relation.is_restricted:
                kept = tuple(column for column in table.columns if key(column[0]) in allowed)
                table = replace(table, columns=kept, definition=None)
            self.shown.append(table)
            self.written |= {key(name): name for name in (table.name, *dict(table.columns))}

        self.having: dict[str, list[Relation]] = {}
        """For each column that may be read, the tables that have it."""
        for relation in self.relations.values():
            for name in relation.readable - (ROWIDS - relation.names - {"rowid"}) - BOOLEANS:
                self.having.setdefault(name, []).append(relation)
        self.guarded = tuple(relation for relation in self.relations.values() if relation.barred)
        self.table_words = spellings(self.relations)
        self.column_words = spellings(self.having)
        self.words = lru_cache(maxsize=1024)(spellings)

    def statements(self) -> str:
        return "\n".join(table.statement() for table in self.shown)

    def unknown(self, kind: str, name: str, real: Iterable[str], qualifier: str = "") -> str:
        return unknown(kind, name, [self.written.get(other, other) for other in real], qualifier)


@value
class Tables(Caching):
    """What a table's name can mean at one place in a query."""

    catalog: Catalog
    defined: tuple[Relation, ...] = ()
    """The WITH tables."""

    def __getitem__(self, name: str) -> Relation:
        found = next((relation for relation in self.defined if relation.name == name), None)
        return found or self.catalog.relations[name]

    def plus(self, relation: Relation) -> Tables:
        kept = [other for other in self.defined if other.name != relation.name]
        return Tables(self.catalog, (relation, *kept))

    @cached_property
    def defined_names(self) -> frozenset[str]:
        return frozenset(relation.name for relation in self.defined if relation.name is not None)

    def among(self, stored: Iterable[Relation]) -> Iterator[Relation]:
        """The WITH tables, then those of `stored` that they do not hide."""
        yield from self.defined
        yield from (relation for relation in stored if relation.name not in self.defined_names)


def _allowed(
    schema: Sequence[Table],
    tables: Iterable[str] | None,
    columns: Mapping[str, Iterable[str]] | None,
) -> Iterator[tuple[Table, frozenset[str]]]:
    """Each table that may be read, with those of its columns that may."""
    if columns is not None and not isinstance(columns, Mapping):
        raise ChopChopError('columns must map tables to their columns: {"users": ["id", "name"]}')
    by_key = {key(table.name): table for table in schema}
    real = [table.name for table in schema]
    listed: dict[str, frozenset[str]] = {}
    for name, names in (columns or {}).items():
        (table_key,) = _keys("columns", "table", [name], real)
        table = by_key[table_key]
        keys = _keys(f"columns[{name!r}]", "column", names, [name for name, _ in table.columns])
        listed[table_key] = keys | listed.get(table_key, frozenset())
    if tables is not None:
        chosen = _keys("tables", "table", tables, real)
        if extra := sorted(listed.keys() - chosen):
            raise ChopChopError(f'columns names the table "{extra[0]}", and tables leaves it out')
    else:
        # A view could show what the options hide, so it has to be named.
        chosen = frozenset(
            name for name, table in by_key.items() if not (listed and table.kind == "view")
        )
    for name, table in by_key.items():
        if name in listed:
            yield table, listed[name]
        elif name in chosen:
            yield table, frozenset(key(column) for column, _ in table.columns)


def _keys(option: str, kind: str, names: Iterable[str], real: Sequence[str]) -> frozenset[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ChopChopError(f"{option} must be a list of names, not {names!r}")
    names, known = list(names), set(map(key, real))
    for name in names:
        if not isinstance(name, str) or key(name) not in known:
            raise ChopChopError(f"{option}: {unknown(kind, str(name), real)}")
    if not names:
        raise ChopChopError(f"{option} is empty: name at least one {kind}")
    return frozenset(map(key, names))
