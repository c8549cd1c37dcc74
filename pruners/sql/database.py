"""A schema, read through SQLite itself from DDL, a file or a connection."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from os import PathLike, fspath
from os.path import isfile
from pathlib import Path
from typing import Any, Literal

from chopchop import ChopChopError
from chopchop.files import read_text
from chopchop.pruners.sql.names import ROWIDS, key, quote

Database = str | PathLike[str] | sqlite3.Connection

_HEADER = b"SQLite format 3\0"
_BLANK = re.compile(r"(?:\s|--[^\n]*|/\*.*?\*/)*", re.DOTALL)
_LEXEME = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^]]*]|--[^\n]*|/\*.*?\*/|;""", re.DOTALL)
# What a dump holds besides its schema: rows, settings, and tables that SQLite makes itself.
_NO_SCHEMA = re.compile(
    r"""(?:insert|replace|update|delete|pragma|analyze|begin|commit|end)\b
    | create\s+table\s+(?:if\s+not\s+exists\s+)?["'`[]?sqlite_""",
    re.IGNORECASE | re.VERBOSE,
)
_STEPS = 5_000_000
"""Steps of SQLite's machine for one statement. `CREATE TABLE ... AS` can run for ever."""
_LONGEST_VALUE = 1_000_000
_PAGES = 65_536
"""256 MB. An empty table or index takes one page."""


@dataclass(frozen=True, slots=True)
class Table:
    """A table or a view."""

    name: str
    columns: tuple[tuple[str, str], ...]
    """The name and the declared type of each column that `*` stands for."""
    hidden: tuple[str, ...]
    """The other columns, which only virtual tables have."""
    has_rowid: bool
    kind: Literal["table", "view", "virtual"]
    definition: str | None
    """The statement that made it."""

    def statement(self) -> str:
        """A CREATE TABLE statement that shows these columns."""
        if self.kind == "table" and self.definition:
            return f"{self.definition};"
        columns = ", ".join(f"{quote(name)} {kind}".strip() for name, kind in self.columns)
        return f"CREATE TABLE {quote(self.name)} ({columns});"

    def stand_in(self) -> str:
        """DDL that makes its like in an empty database, which lacks the application's functions."""
        names = [quote(name) for name, _ in self.columns]
        if self.kind == "view":
            nulls = ", ".join(f"NULL AS {name}" for name in names)
            return f"CREATE VIEW {quote(self.name)} AS SELECT {nulls};"
        with suppress(ChopChopError):
            if read_ddl(f"{self.definition};") == [self]:
                return f"{self.definition};"
        key, ending = (
            ("", "") if self.has_rowid else (f", PRIMARY KEY ({names[0]})", " WITHOUT ROWID")
        )
        return f"CREATE TABLE {quote(self.name)} ({', '.join(names)}{key}){ending};"


def read_schema(database: Database) -> list[Table]:
    if isinstance(database, sqlite3.Connection):
        return _tables(database, "the connection")
    if isinstance(database, str) and not isfile(database):
        if re.fullmatch(r"\S+|[^(;\n]+\.\w+", database):
            raise ChopChopError(f"{database!r} is neither a file nor a CREATE TABLE statement")
        return read_ddl(database)
    if not isinstance(database, str | PathLike):
        raise ChopChopError(
            "expected CREATE TABLE text, a path or a sqlite3.Connection, "
            f"not {type(database).__name__}"
        )
    path = Path(database)
    try:
        with path.open("rb") as file:
            header = file.read(20)
    except OSError as error:
        raise ChopChopError(f"cannot read {fspath(database)}: {error.strerror}") from error
    if not header.startswith(_HEADER):
        return read_ddl(read_text(path), str(path))
    # Even a reader leaves -wal and -shm files beside a WAL database, unless it is immutable.
    at_rest = header[18:19] == b"\2" and not isfile(f"{path.resolve()}-wal")
    uri = f"{path.resolve().as_uri()}?mode=ro&immutable={int(at_rest)}"
    try:
        with closing(sqlite3.connect(uri, uri=True)) as connection:
            return _tables(connection, str(path))
    except sqlite3.Error as error:
        raise ChopChopError(f"cannot open {path}: {error}") from error


def read_ddl(ddl: str, source: str = "the DDL") -> list[Table]:
    """The tables that `ddl` makes, in a database in memory that can open no file."""
    if found := re.search("[\0\ud800-\udfff]", ddl):
        line = ddl.count("\n", 0, found.start()) + 1
        raise ChopChopError(f"{source}, line {line}: {found[0]!r} cannot stand in SQL")
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.execute("PRAGMA temp_store = MEMORY")
        for schema in ("main", "temp"):
            connection.execute(f"PRAGMA {schema}.max_page_count = {_PAGES}")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        connection.set_authorizer(_no_files)
        for line, statement in _statements(ddl.removeprefix("\ufeff")):
            if _NO_SCHEMA.match(statement):
                continue
            if not re.match(r"(?i)(create|alter|drop)\b", statement):
                raise ChopChopError(
                    f"{source}, line {line}: {statement[:60]!r} is not run, because it defines no "
                    "table. A schema is made of CREATE, ALTER and DROP statements."
                )
            connection.set_progress_handler(lambda: True, _STEPS)
            try:
                connection.execute(statement)
            except sqlite3.Error as error:
                cause = "the statement runs too long" if str(error) == "interrupted" else error
                raise ChopChopError(f"{source}, line {line}: {cause}") from error
        connection.set_progress_handler(None, 0)
        return _tables(connection, source)


def _no_files(action: int, first: str | None, second: str | None, *_: object) -> int:
    unsafe = action == sqlite3.SQLITE_ATTACH or (
        action == sqlite3.SQLITE_FUNCTION and second in ("load_extension", "fts3_tokenizer")
    )
    return sqlite3.SQLITE_DENY if unsafe else sqlite3.SQLITE_OK


def _statements(ddl: str) -> Iterator[tuple[int, str]]:
    """Each statement, from its first word, and the line of that word."""
    start, line = 0, 1
    for end in [*(found.end() for found in _LEXEME.finditer(ddl) if found[0] == ";"), len(ddl)]:
        text = ddl[start:end]
        # A trigger's body holds semicolons too.
        if end == len(ddl) or sqlite3.complete_statement(text):
            blank = _BLANK.match(text)
            assert blank is not None
            if (statement := text[blank.end() :]).strip(";"):
                yield line + blank[0].count("\n"), statement
            start, line = end, line + text.count("\n")


def _tables(connection: sqlite3.Connection, source: str) -> list[Table]:
    """Of tables with one name, the one that a query would find. Only reads."""
    found: dict[str, Table | None] = {}
    try:
        schemas = [name for _, name, _ in _rows(connection, "PRAGMA database_list")]
        # The storage of a virtual table would give away what its columns hold.
        shadows = {row[:2] for row in _rows(connection, "PRAGMA table_list") if row[2] == "shadow"}
        for schema in sorted(schemas, key=lambda name: name != "temp"):
            listing = f"SELECT type, name, sql FROM {quote(schema)}.sqlite_master"
            for kind, name, sql in _rows(connection, listing):
                internal = key(name).startswith("sqlite_") or (schema, name) in shadows
                if kind in ("table", "view") and not internal and key(name) not in found:
                    found[key(name)] = _table(connection, schema, kind, name, sql)
    except sqlite3.Error as error:
        raise ChopChopError(f"cannot read the schema of {source}: {error}") from error
    if not (tables := [table for table in found.values() if table]):
        raise ChopChopError(f"{source} has no table")
    return tables


def _table(
    connection: sqlite3.Connection, schema: str, kind: str, name: str, sql: str
) -> Table | None:
    """None for what no query can read, such as a view of a table that has been dropped."""
    path = f"{quote(schema)}.{quote(name)}"
    is_virtual = bool(re.match(r"(?i)create\s+virtual", sql))
    if (kind == "view" or is_virtual) and not prepares(connection, f"SELECT * FROM {path}"):
        return None
    columns = _rows(connection, f"PRAGMA {quote(schema)}.table_xinfo({quote(name)})")
    rowid = min(ROWIDS - {key(column[1]) for column in columns}, default="rowid")
    return Table(
        name,
        columns=tuple((column[1], column[2]) for column in columns if column[6] != 1),
        hidden=tuple(column[1] for column in columns if column[6] == 1),
        has_rowid=kind == "table" and prepares(connection, f"SELECT {rowid} FROM {path}"),
        kind="virtual" if is_virtual else "view" if kind == "view" else "table",
        definition=sql,
    )


def prepares(connection: sqlite3.Connection, query: str) -> bool:
    try:
        connection.execute(f"EXPLAIN {query}").close()
    except sqlite3.DatabaseError:
        return False
    return True


def _rows(connection: sqlite3.Connection, query: str) -> list[tuple[Any, ...]]:
    """Plain tuples of plain strings, whatever factories the connection has."""
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        return [
            tuple(cell.decode() if isinstance(cell, bytes | bytearray) else cell for cell in row)
            for row in cursor.execute(query)
        ]
