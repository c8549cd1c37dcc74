"""Databases in memory, in a child process whose time and memory are bounded.

SQLite expands each use of a view, a WITH table or an alias when it prepares a statement, so a
statement of a few lines can take hours and gigabytes. Nothing interrupts that work, and SQLite's
limit on memory holds for a whole process, which would bind the application's own databases too.
"""

from __future__ import annotations

import atexit
import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import suppress
from threading import Lock
from typing import Any

from chopchop import ChopChopError, LimitError, Limits
from chopchop.pruners.sql import worker

_OPEN_DATABASES = 32
"""The child keeps the databases that were used last. Any other is built again when it is used."""
_CHARACTERS = 10_000
"""`Limits.sqlite_seconds` is the time for this much SQL. A longer text gets more in proportion."""
_LONGEST_TIMER = 1e6
"""Seconds. A limit may be infinite, and a timer may not."""

_Request = tuple[Any, ...]


class TimeLeft:
    """The CPU time that SQLite has left for one job, on SQL of `length` characters."""

    def __init__(self, limits: Limits, length: int) -> None:
        self.limits = limits
        self.seconds = min(limits.sqlite_seconds * max(1, length / _CHARACTERS), _LONGEST_TIMER)

    def exceeded(self) -> LimitError:
        what = f"seconds of SQLite's work for each {_CHARACTERS:,} characters"
        return LimitError(f"it runs too long: {self.limits.exceeded('sqlite_seconds', what)}")


class Sandbox:
    """A database that starts empty. Its methods raise `sqlite3.Error` where SQLite reports one.

    It holds only the list of its changes, from which the child builds it on demand. So it can be
    pickled, and it outlives a fork and the end of the child.

        sandbox, time = Sandbox(), TimeLeft(Limits(), 0)
        sandbox.run("CREATE TABLE t (a)", time)
        sandbox.prepare("SELECT a FROM t", time)
    """

    def __init__(self) -> None:
        self.changes: list[_Request] = []

    def run(self, statement: str, time: TimeLeft) -> None:
        """Runs a statement that changes the database."""
        _CHILD.ask(self, ("execute", statement), time, is_change=True)

    def rows(self, query: str, time: TimeLeft) -> list[Any]:
        return list(_CHILD.ask(self, ("execute", query), time))

    def prepare(self, query: str, time: TimeLeft) -> None:
        _CHILD.ask(self, ("prepare", query), time)

    def bar(self, table: str, column: str) -> None:
        """Makes it an error to read this column."""
        self.changes.append(("bar", table, column))

    def add_collation(self, name: str) -> None:
        """Adds a dummy for a collation that only the application has."""
        self.changes.append(("collation", name))

    def add_function(self, name: str, arguments: int = -1, is_scalar: bool = True) -> None:
        """Adds a dummy for a function that only the application has."""
        self.changes.append(("function", name, arguments, is_scalar))

    def close(self) -> None:
        """Frees the child's copy."""
        _CHILD.forget(self)


class _ChildProcess:
    """The one child that all sandboxes share. It starts at the first request."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._process: Any = None
        self._applied: dict[Sandbox, int] = {}
        """How many changes of each open database the child has seen, the latest used last."""

    def ask(
        self, sandbox: Sandbox, request: _Request, time: TimeLeft, is_change: bool = False
    ) -> Any:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._start()
            applied = self._applied.pop(sandbox, 0)
            if len(self._applied) >= _OPEN_DATABASES:
                self._close(next(iter(self._applied)))
            self._applied[sandbox] = len(sandbox.changes)
            for change in sandbox.changes[applied:]:
                with suppress(sqlite3.Error):  # SQLite may refuse a dummy's name.
                    self._exchange(sandbox, change, TimeLeft(time.limits, len(str(change))))
            result = self._exchange(sandbox, request, time)
            if is_change:
                sandbox.changes.append(request)
                self._applied[sandbox] += 1
            return result

    def forget(self, sandbox: Sandbox) -> None:
        with self._lock:
            if sandbox in self._applied:
                self._close(sandbox)

    def _close(self, sandbox: Sandbox) -> None:
        del self._applied[sandbox]
        self._exchange(sandbox, ("close",), TimeLeft(Limits(), 0))

    def _start(self) -> None:
        self.stop()
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-B", worker.__file__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        except OSError as error:
            raise ChopChopError(f"cannot start a process for SQLite: {error}") from error

    def _exchange(self, sandbox: Sandbox, request: _Request, time: TimeLeft) -> Any:
        if time.seconds <= 0:
            self.stop()
            raise time.exceeded()
        process, line = self._process, b""
        try:
            with suppress(OSError):
                process.stdin.write(json.dumps([id(sandbox), time.seconds, *request]).encode())
                process.stdin.write(b"\n")
                process.stdin.flush()
                if not (line := process.stdout.readline()):
                    process.wait()
        finally:
            # After an interrupt, the next request would get the reply to this one.
            if not line:
                self.stop()
        if not line:
            if sys.platform == "win32" or process.returncode == -signal.SIGPROF:
                raise time.exceeded()
            raise ChopChopError(f"SQLite's process ended with status {process.returncode}")
        outcome, value, seconds = json.loads(line)
        time.seconds -= seconds
        if outcome == "memory":
            self.stop()
            raise LimitError(
                f"SQLite needs more than its {worker.HEAP_MEGABYTES} MB for this. It copies a view "
                "or a WITH table for each use, so use fewer of them inside one another."
            )
        if outcome == "error":
            raise sqlite3.OperationalError(value)
        return value

    def stop(self) -> None:
        process, self._process, self._applied = self._process, None, {}
        if process is not None:
            # In a fork the child belongs to another parent. There `poll` reports it as ended,
            # so it is not killed, and closing the raw pipes sends it no half-written request.
            if process.poll() is None:
                process.kill()
                process.wait()
            process.stdin.raw.close()
            process.stdout.raw.close()

    def after_fork(self) -> None:
        self._lock = Lock()
        self.stop()


_CHILD = _ChildProcess()
atexit.register(_CHILD.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_CHILD.after_fork)
