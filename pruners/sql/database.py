"""The ways to a schema: a script, a file or a connection.

Only SQLite may open a database file. When a process closes any descriptor of a file, it loses all
its locks on that file, and then the application's own connections can lose committed rows.
"""

import re
import sqlite3
from contextlib import closing
from functools import partial
from os import PathLike
from os.path import exists, isfile
from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Limits
from chopchop.files import read_text
from chopchop.pruners.sql.dialects import SQLITE_HEADING
from chopchop.pruners.sql.names import COLLATIONS, key
from chopchop.pruners.sql.sandbox import Sandbox
from chopchop.pruners.sql.schema import Schema, SchemaEntry, definitions_in
from chopchop.pruners.sql.script import run_script

Database = str | PathLike[str] | sqlite3.Connection

_WAIT_SECONDS = 3
"""How long to wait for a writer that has locked the database."""


def read_schema(database: Database, limits: Limits = Limits()) -> Schema:
    if isinstance(database, sqlite3.Connection):
        return _read_connection(database, limits)
    if isinstance(database, str) and not isfile(database):
        if re.fullmatch(r"\S+|[^(;\n]+\.\w+", database):
            raise ChopChopError(f"{database!r} is neither a file nor a CREATE TABLE statement")
        return read_script(database, limits)
    if not isinstance(database, str | PathLike):
        raise ChopChopError(
            "expected CREATE TABLE text, a path or a sqlite3.Connection, "
            f"not {type(database).__name__}"
        )
    path = Path(database)
    if (definitions := _read_database(path)) is None:
        return read_script(_read_text(path), limits, str(path))
    return Schema(definitions, str(path), limits, Sandbox())


def read_script(script: str, limits: Limits = Limits(), origin: str = "the DDL") -> Schema:
    """`script` is never taken for a path."""
    return Schema(run_script(script, origin, limits), origin, limits, Sandbox())


def script_of(path: Path) -> str:
    """The text of a script file, or a script that makes the schema of a database file."""
    if (definitions := _read_database(path)) is None:
        return _read_text(path)
    # A statement may end with a comment, so its semicolon gets a line of its own.
    statements = Schema(definitions, str(path), Limits(), Sandbox()).statements
    return SQLITE_HEADING + "".join(f"{statement}\n;\n" for statement in statements)


def _read_text(path: Path) -> str:
    try:
        return read_text(path)
    except ChopChopError as error:
        if not isfile(path):
            raise
        other = "If it is meant to be a database, it is encrypted, damaged or not SQLite's."
        raise ChopChopError(f"{error}\n{other}") from error


def _read_connection(connection: sqlite3.Connection, limits: Limits) -> Schema:
    rows, copy = partial(_rows, connection), Sandbox()
    try:
        definitions = definitions_in(rows)
        # The views may use what the application has added to this connection.
        for name, is_built_in, kind, _, arguments, _ in rows("PRAGMA function_list"):
            if not is_built_in:
                copy.add_function(name, arguments, kind == "s")
        for _, name in rows("PRAGMA collation_list"):
            if key(name) not in COLLATIONS:
                copy.add_collation(name)
    except sqlite3.Error as error:
        raise ChopChopError(f"cannot read the schema of the connection: {error}") from error
    return Schema(definitions, "the connection", limits, copy)


def _read_database(path: Path) -> list[SchemaEntry] | None:
    """None if it is no database, and so may be opened as text. A pipe is none."""
    if not isfile(path):
        return None
    file = path.resolve()
    if (part := re.fullmatch("(.+)-(?:wal|shm|journal)", str(file))) and isfile(part[1]):
        raise ChopChopError(f"{path} is a part of the database {part[1]}. Give that file instead.")
    try:
        # Even a reader leaves -wal and -shm files beside a WAL database, unless it declares the
        # file immutable. That takes no lock, so the result counts only if nobody wrote meanwhile.
        if (before := _state_at_rest(file)) and _uses_wal(file):
            try:
                definitions = _read_file(file, "&immutable=1")
            except sqlite3.Error:
                before = None
            if before and before == _state_at_rest(file):
                return definitions
        return _read_file(file)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", None) == "SQLITE_NOTADB" and not _has_log(file):
            return None
        raise ChopChopError(f"cannot read the schema of {path}: {error}") from error


def _has_log(file: Path) -> bool:
    """An encrypted database that is in use has one, though SQLite does not recognize the file."""
    return any(exists(f"{file}-{ending}") for ending in ("wal", "journal"))


def _state_at_rest(file: Path) -> tuple[int, int] | None:
    """What changes when the file is written. None if it has a write-ahead log."""
    status = file.stat()
    return None if exists(f"{file}-wal") else (status.st_mtime_ns, status.st_size)


def _uses_wal(file: Path) -> bool:
    """SQLite cannot open a WAL database without locks, and says so before it makes any file."""
    try:
        with closing(_connect(file, "&nolock=1")) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorname == "SQLITE_CANTOPEN"
    return False


def _read_file(file: Path, options: str = "") -> list[SchemaEntry]:
    with closing(_connect(file, options)) as connection:
        connection.text_factory = bytes
        connection.execute("BEGIN")  # A migration must not come between two of the reads.
        return definitions_in(partial(_rows, connection))


def _connect(file: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.as_uri()}?mode=ro{options}", uri=True, timeout=_WAIT_SECONDS)


def _rows(connection: sqlite3.Connection, query: str) -> list[tuple[Any, ...]]:
    """Plain tuples of plain strings, whatever factories the connection has."""
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        return [tuple(map(_plain, row)) for row in cursor.execute(query)]


def _plain(cell: Any) -> Any:
    return cell.decode(errors="replace") if isinstance(cell, bytes | bytearray) else cell
