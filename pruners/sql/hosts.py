"""The two processes that can hold a sandbox's database: this one, and a child that is bounded."""

from __future__ import annotations

import atexit
import json
import os
import signal
import sqlite3
import subprocess
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from threading import Lock
from time import thread_time
from typing import Any

from chopchop import ChopChopError, LimitError, Limits
from chopchop.pruners.sql import worker

_OPEN_DATABASES = 32
"""A host keeps the databases that were used last. Any other is built again when it is used."""
_CHARACTERS = 10_000
"""`Limits.sqlite_seconds` is the time for this much SQL. A longer text gets more in proportion."""
_LONGEST_TIMER = 1e6
"""Seconds. A limit may be infinite, and a timer may not."""

DatabaseRequest = tuple[Any, ...]
"""The name of a method of `worker.MemoryDatabase`, and its arguments."""


class ChangeLog:
    """The requests that build a database. A log is compared by identity."""

    def __init__(self) -> None:
        self.requests: list[DatabaseRequest] = []


class TimeLeft:
    """The CPU time that SQLite has left for one job, on SQL of `length` characters."""

    def __init__(self, limits: Limits, length: int) -> None:
        self.limits = limits
        self.seconds = min(limits.sqlite_seconds * max(1, length / _CHARACTERS), _LONGEST_TIMER)

    def exceeded(self) -> LimitError:
        what = f"seconds of SQLite's work for each {_CHARACTERS:,} characters"
        return LimitError(f"it runs too long: {self.limits.exceeded('sqlite_seconds', what)}")


class DatabaseHost(ABC):
    """Builds databases from their logs on demand, and answers requests about them."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._applied: dict[ChangeLog, int] = {}
        """How many changes of each open database it has seen, the latest used last."""

    def ask(
        self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft, is_change: bool = False
    ) -> Any:
        with self._lock:
            try:
                return self._ask(log, request, time, is_change)
            except BaseException as error:
                # After an interrupt, a database may lack one of its changes.
                if not isinstance(error, sqlite3.Error):
                    self.stop()
                raise

    def _ask(
        self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft, is_change: bool
    ) -> Any:
        applied = self._applied.pop(log, 0)
        if len(self._applied) >= _OPEN_DATABASES:
            self._close(next(iter(self._applied)))
        self._applied[log] = len(log.requests)
        for change in log.requests[applied:]:
            with suppress(sqlite3.Error):  # SQLite may refuse a dummy's name.
                self._exchange(log, change, TimeLeft(time.limits, len(str(change))))
        if time.seconds <= 0:
            raise time.exceeded()
        result = self._exchange(log, request, time)
        if is_change:
            log.requests.append(request)
            self._applied[log] += 1
        return result

    def forget(self, log: ChangeLog) -> None:
        with self._lock:
            if log in self._applied:
                self._close(log)

    def _close(self, log: ChangeLog) -> None:
        del self._applied[log]
        self._exchange(log, ("close",), TimeLeft(Limits(), 0))

    @abstractmethod
    def _exchange(self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft) -> Any:
        """Answers one request, and takes its cost from `time`."""

    @abstractmethod
    def stop(self) -> None:
        """Drops all the databases."""


class _ThisProcess(DatabaseHost):
    """Nothing can interrupt a request here, so it must get only cheap ones."""

    def __init__(self) -> None:
        super().__init__()
        self._databases: dict[ChangeLog, worker.MemoryDatabase] = {}

    def _exchange(self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft) -> Any:
        method, *arguments = request
        if log not in self._databases:
            self._databases[log] = worker.MemoryDatabase()
        database = self._databases.pop(log) if method == "close" else self._databases[log]
        start = thread_time()
        try:
            return getattr(database, method)(*arguments)
        except ValueError as error:
            raise sqlite3.OperationalError(str(error)) from error
        finally:
            time.seconds -= thread_time() - start

    def stop(self) -> None:
        databases, self._databases, self._applied = self._databases, {}, {}
        for database in databases.values():
            database.close()

    def stop_when_idle(self) -> None:
        with self._lock:
            self.stop()

    def wait_at_forks(self) -> None:
        """A fork in the middle of a request would leave SQLite's own locks taken for ever."""
        acquire, release = self._lock.acquire, self._lock.release
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)


class _ChildProcess(DatabaseHost):
    """The one child that all sandboxes share. It starts at the first request."""

    def __init__(self) -> None:
        super().__init__()
        self._process: Any = None

    def _ask(
        self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft, is_change: bool
    ) -> Any:
        if self._process is None or self._process.poll() is not None:
            self._start()
        return super()._ask(log, request, time, is_change)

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

    def _exchange(self, log: ChangeLog, request: DatabaseRequest, time: TimeLeft) -> Any:
        process, line = self._process, b""
        try:
            with suppress(OSError):
                process.stdin.write(json.dumps([id(log), time.seconds, *request]).encode())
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


THIS_PROCESS, CHILD_PROCESS = _ThisProcess(), _ChildProcess()
atexit.register(THIS_PROCESS.stop_when_idle)
atexit.register(CHILD_PROCESS.stop)
if sys.platform != "win32":
    THIS_PROCESS.wait_at_forks()
    os.register_at_fork(after_in_child=CHILD_PROCESS.after_fork)
