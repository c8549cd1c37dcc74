"""Databases in memory, on which SQLite's time and memory are bounded.

SQLite expands each use of a view, a WITH table or an alias when it prepares a statement, so a
statement of a few lines can take hours and gigabytes. Nothing interrupts that work, and SQLite's
limit on memory holds for a whole process, which would bind the application's own databases too.
So a statement runs in a child process, unless it is known to be cheap.
"""

import re
from typing import Any

from chopchop.pruners.sql.hosts import (
    CHILD_PROCESS,
    THIS_PROCESS,
    ChangeLog,
    DatabaseHost,
    TimeLeft,
)
from chopchop.pruners.sql.names import QUOTED_OR_COMMENT

_FLAGS = re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII
_ONLY_RECORDED = re.compile(
    r"""create\s+(?:temp\w*\s+)?table\b(?!.*\bas\b)
    | create\s+(?:unique\s+)?index\b[^(]*\([^(]*\Z
    | (?:drop|begin|commit|end|rollback|savepoint|release)\b
    | pragma\s+legacy_alter_table\b""",
    _FLAGS,
)
"""Statements that SQLite reads once, and that evaluate nothing. Quotes and comments are left out.

A table with AS runs a query or has generated columns, and an index with more brackets may call a
function.
"""
_STORES_A_BODY = re.compile(r"create\s+(?:temp\w*\s+)?(?:view|trigger)\b", _FLAGS)
"""These are as cheap, because a view or a trigger is expanded only where it is used."""
_EXPANDS_BODIES = re.compile(r"alter\b(?!.*\b(?:as|check)\b)", _FLAGS)
"""These are cheap while there is no view or trigger."""


class Sandbox:
    """A database that starts empty. Its methods raise `sqlite3.Error` where SQLite reports one.

    It holds only the list of its changes, from which either process builds it on demand. So it can
    be pickled, and it outlives a fork and the end of the child. With `is_cheap`, a caller promises
    that a query names no view, and costs little on plain tables.

        sandbox, time = Sandbox(), TimeLeft(Limits(), 0)
        sandbox.run("CREATE TABLE t (a)", time)
        sandbox.prepare("SELECT a FROM t", time, is_cheap=True)
    """

    def __init__(self) -> None:
        self._log = ChangeLog()
        self._is_plain = True
        """Whether every change was cheap. If so, it has no generated column or virtual table."""
        self._has_bodies = False

    def run(self, statement: str, time: TimeLeft) -> None:
        """Runs a statement that changes the database."""
        code = QUOTED_OR_COMMENT.sub(" ", statement)
        if _STORES_A_BODY.match(code):
            self._has_bodies = True
        elif _EXPANDS_BODIES.match(code):
            self._is_plain &= not self._has_bodies
        elif not _ONLY_RECORDED.match(code):
            self._is_plain = False
        self._host(is_cheap=True).ask(self._log, ("execute", statement), time, is_change=True)

    def rows(self, query: str, time: TimeLeft, is_cheap: bool) -> list[Any]:
        return list(self._host(is_cheap).ask(self._log, ("execute", query), time))

    def prepare(self, query: str, time: TimeLeft, is_cheap: bool) -> None:
        self._host(is_cheap).ask(self._log, ("prepare", query), time)

    def _host(self, is_cheap: bool) -> DatabaseHost:
        return THIS_PROCESS if is_cheap and self._is_plain else CHILD_PROCESS

    def bar(self, table: str, column: str) -> None:
        """Makes it an error to read this column."""
        self._log.requests.append(("bar", table, column))

    def add_collation(self, name: str) -> None:
        """Adds a dummy for a collation that only the application has."""
        self._log.requests.append(("collation", name))

    def add_function(self, name: str, arguments: int = -1, is_scalar: bool = True) -> None:
        """Adds a dummy for a function that only the application has."""
        self._log.requests.append(("function", name, arguments, is_scalar))

    def close(self) -> None:
        """Frees the copies that have been built."""
        THIS_PROCESS.forget(self._log)
        CHILD_PROCESS.forget(self._log)
