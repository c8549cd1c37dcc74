"""Judges a query with SQLite alone: whether it prepares, and whether it returns the right rows."""

import re
import sqlite3
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.pruners.sql.names import QUOTED_OR_COMMENT

_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
_MOST_STEPS = 100_000_000
"""Instructions of SQLite for one query, which take a few seconds. No clock decides a verdict."""
_LONGEST_VALUE = 1_000_000

ResultRows = Sequence[tuple[Any, ...]]


def error_in(query: str, ddl: str) -> str | None:
    """Why `query` is not one statement that only reads, and that prepares on this schema."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.executescript(ddl)
        _allow_reading_alone(connection)
        try:
            connection.execute(f"EXPLAIN {query}")
        except (sqlite3.Error, ValueError) as error:
            return str(error)
    return None


def has_rows(query: str, file: Path) -> bool:
    try:
        return bool(_result(query, file, 1))
    except sqlite3.Error:
        return False


def difference(query: str, gold: str, file: Path) -> str | None:
    """How the result of `query` differs from that of `gold`, if it does.

    The columns may come in any order, and so may the rows unless `gold` sorts its result.
    """
    try:
        wanted = _result(gold, file, None)
    except sqlite3.Error as error:
        raise ChopChopError(f"the gold query does not run on {file}: {error}") from error
    try:
        found = _result(query, file, len(wanted) + 1)
    except sqlite3.Error as error:
        return str(error)
    if len(found) != len(wanted):
        return f"{'more' if len(found) > len(wanted) else 'fewer'} rows than the gold query"
    if found and len(found[0]) != len(wanted[0]):
        return (
            f"{'more' if len(found[0]) > len(wanted[0]) else 'fewer'} columns than the gold query"
        )
    if found and not _can_align(found, wanted, _is_sorted(gold), ()):
        return "other rows than the gold query"
    return None


def _allow_reading_alone(connection: sqlite3.Connection) -> None:
    connection.execute("SELECT * FROM json_each(1), json_tree(1)")  # Their first use is a write.
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
    )


def _result(query: str, file: Path, most: int | None) -> ResultRows:
    with closing(sqlite3.connect(f"{file.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        _allow_reading_alone(connection)
        connection.set_progress_handler(lambda: 1, _MOST_STEPS)
        cursor = connection.execute(query)
        return cursor.fetchall() if most is None else cursor.fetchmany(most)


def _is_sorted(query: str) -> bool:
    """Whether it has an ORDER BY outside all brackets."""
    code, count = QUOTED_OR_COMMENT.sub(" ", query), 1
    while count:
        code, count = re.subn(r"\([^()]*\)", " ", code)
    return bool(re.search(r"(?i)\border\s+by\b", code))


def _can_align(
    found: ResultRows, wanted: ResultRows, is_sorted: bool, chosen: tuple[int, ...]
) -> bool:
    """Whether some order of the columns of `found` that starts with `chosen` gives `wanted`."""
    ours = [tuple(row[column] for column in chosen) for row in found]
    theirs = [row[: len(chosen)] for row in wanted]
    if ours != theirs and (is_sorted or Counter(ours) != Counter(theirs)):
        return False
    left = [column for column in range(len(found[0])) if column not in chosen]
    distinct = {tuple(row[column] for row in found): column for column in left}.values()
    return not left or any(_can_align(found, wanted, is_sorted, (*chosen, c)) for c in distinct)
