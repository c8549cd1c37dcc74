"""A schema: what a database defines, an empty copy of it, and the tables that a query can read."""

import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from chopchop import ChopChopError, LimitError, Limits
from chopchop.pruners.sql.hosts import TimeLeft
from chopchop.pruners.sql.names import ROWIDS, key, quote
from chopchop.pruners.sql.sandbox import Sandbox
from chopchop.pruners.sql.virtual import VirtualTable

Rows = Callable[[str], list[Any]]
"""Runs a query on some database."""

_BEFORE_NAME = re.compile(r"(?i)create\s+(?:\w+\s+)??(?:table|view|index)\s+")


class TableColumns(NamedTuple):
    starred: tuple[tuple[str, str], ...]
    """The name and the declared type of each column that `*` stands for."""
    hidden: tuple[str, ...]
    """The other columns, which only virtual tables have."""
    has_rowid: bool


class SchemaEntry(NamedTuple):
    """One row of SQLite's list of tables, views, indexes and triggers."""

    database: str
    """`main`, `temp`, or the name of an attached database."""
    kind: str
    name: str
    statement: str
    columns: TableColumns | None = None
    """None unless it is a table whose columns were safe to read where it lives."""

    @property
    def path(self) -> str:
        return f"{quote(self.database)}.{quote(self.name)}"


@dataclass(frozen=True, slots=True)
class SchemaTable:
    """A table or a view that a query can read."""

    name: str
    columns: tuple[tuple[str, str], ...]
    hidden: tuple[str, ...]
    has_rowid: bool
    kind: Literal["table", "view", "virtual"]
    definition: str | None
    """The statement that made it, unless that may not be shown."""

    def statement(self) -> str:
        """A CREATE TABLE statement that shows these columns."""
        if self.kind == "table" and self.definition:
            return f"{self.definition};"
        columns = ", ".join(f"{quote(name)} {kind}".strip() for name, kind in self.columns)
        return f"CREATE TABLE {quote(self.name)} ({columns});"


def definitions_in(rows: Rows) -> list[SchemaEntry]:
    """In the order in which a query looks for a name, without the storage of virtual tables.

    It expands no view, which can take exponential time, so it is safe outside the sandbox.
    """
    found = []
    databases = [name for _, name, _ in rows("PRAGMA database_list")]
    for database in sorted(databases, key=lambda name: name != "temp"):
        listed = rows(f"SELECT type, name, sql FROM {quote(database)}.sqlite_master WHERE sql > ''")
        virtual = {name: table for _, name, sql in listed if (table := VirtualTable.of(sql))}
        for kind, name, sql in listed:
            is_storage = kind == "table" and any(t.stores_in(key(name)) for t in virtual.values())
            if is_storage or key(name).startswith("sqlite_"):
                continue
            definition, table = SchemaEntry(database, kind, name, sql), virtual.get(name)
            if kind == "table" and table is None:
                definition = definition._replace(columns=_columns(definition, rows))
            # FTS4 takes its columns from the table after `content=`, which may be a view.
            elif kind == "table" and table and table.module != "fts4":
                with suppress(sqlite3.Error):  # Its module may be missing.
                    definition = definition._replace(columns=_columns(definition, rows))
            found.append(definition)
    return found


def _columns(definition: SchemaEntry, rows: Rows) -> TableColumns:
    listed = rows(f"PRAGMA {quote(definition.database)}.table_xinfo({quote(definition.name)})")
    rowid = min(ROWIDS - {key(column[1]) for column in listed}, default="rowid")
    has_rowid = False
    if definition.kind == "table":
        with suppress(sqlite3.Error):
            has_rowid = bool(rows(f"EXPLAIN SELECT {rowid} FROM {definition.path}"))
    return TableColumns(
        starred=tuple((column[1], column[2]) for column in listed if column[6] != 1),
        hidden=tuple(column[1] for column in listed if column[6] == 1),
        has_rowid=has_rowid,
    )


class Schema:
    """The tables of a database, and a copy of it with no rows, on which queries can be prepared.

    The copy has the real views, so that they count towards SQLite's limits as they really do. It is
    built in `copy`, which may hold the application's functions already.
    """

    def __init__(
        self, definitions: Sequence[SchemaEntry], origin: str, limits: Limits, copy: Sandbox
    ) -> None:
        self.copy = copy
        self.statements: list[str] = []
        """A script that makes a database with one schema like this, without the application."""
        self.virtual = [table for d in definitions if (table := VirtualTable.of(d.statement))]
        self.triggers = [d.statement for d in definitions if d.kind == "trigger"]
        time = TimeLeft(limits, sum(len(d.statement) for d in definitions))
        found: dict[str, SchemaTable | None] = {}
        place = origin
        try:
            self._fill(definitions, time)
            for definition in definitions:
                if definition.kind in ("table", "view") and key(definition.name) not in found:
                    place = f'{origin}, {definition.kind} "{definition.name}"'
                    found[key(definition.name)] = self._table(definition, time)
        except sqlite3.Error as error:
            raise ChopChopError(f"cannot read the schema of {origin}: {error}") from error
        except LimitError as error:
            raise LimitError(f"{place}: {error}") from error
        self.tables = [table for table in found.values() if table]
        if not self.tables:
            raise ChopChopError(f"{origin} has no table")

    def _fill(self, definitions: Sequence[SchemaEntry], time: TimeLeft) -> None:
        for database in dict.fromkeys(d.database for d in definitions):
            if database not in ("main", "temp"):
                self.copy.run(f"ATTACH ':memory:' AS {quote(database)}", time)
        for definition in _in_order_of_making(definitions):
            virtual = VirtualTable.of(definition.statement)
            # The copy needs no trigger and no unsafe module, but the options must see them.
            is_left_out = definition.kind == "trigger" or (virtual and not virtual.is_safe)
            if not is_left_out and self._make(definition, definition.statement, time):
                self.statements.append(definition.statement)
            elif definition.columns:
                self.statements.append(stand_in := _stand_in(definition.name, definition.columns))
                self._make(definition, stand_in, time)
            elif is_left_out:
                self.statements.append(definition.statement)

    def _make(self, definition: SchemaEntry, text: str, time: TimeLeft) -> bool:
        """Runs `text` in the entry's database. False if it needs a part of the application."""
        if not (start := _BEFORE_NAME.match(text)):
            return False
        try:
            self.copy.run(f"{start[0]}{quote(definition.database)}.{text[start.end() :]}", time)
        except sqlite3.Error:
            return False
        return True

    def _table(self, definition: SchemaEntry, time: TimeLeft) -> SchemaTable | None:
        """None for what no query can read, such as a view of a table that has been dropped."""
        if (columns := definition.columns) is None:
            try:
                self.copy.prepare(f"SELECT * FROM {definition.path}", time, is_cheap=False)
                columns = _columns(definition, partial(self.copy.rows, time=time, is_cheap=False))
            except sqlite3.Error:
                return None
        is_view, is_virtual = definition.kind == "view", VirtualTable.of(definition.statement)
        return SchemaTable(
            definition.name,
            *columns,
            kind="view" if is_view else "virtual" if is_virtual else "table",
            definition=definition.statement,
        )


def _in_order_of_making(definitions: Sequence[SchemaEntry]) -> list[SchemaEntry]:
    """A virtual table may need a table or a view. An index or a trigger may need any of those."""

    def rank(definition: SchemaEntry) -> tuple[bool, bool]:
        is_virtual = VirtualTable.of(definition.statement) is not None
        return definition.kind in ("index", "trigger"), is_virtual

    return sorted(definitions, key=rank)


def _stand_in(table: str, columns: TableColumns) -> str:
    """Makes an ordinary table with these columns."""
    path, names = quote(table), [quote(name) for name, _ in columns.starred]
    if columns.has_rowid:
        return f"CREATE TABLE {path} ({', '.join(names)})"
    return f"CREATE TABLE {path} ({', '.join(names)}, PRIMARY KEY ({names[0]})) WITHOUT ROWID"
