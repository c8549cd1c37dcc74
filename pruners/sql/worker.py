"""The child process in which SQLite compiles what users and models write. `sandbox.py` starts it.

It reads one request from each line of its input, and writes one reply. It runs as a script with the
standard library alone, so that it starts in a few milliseconds.
"""

import faulthandler
import json
import signal
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time
from typing import Any

HEAP_MEGABYTES = 256
"""All that SQLite may allocate here. An empty table takes about a kilobyte."""

_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")


class _MemoryDatabase:
    """A database that can open no file. Each public method is a request."""

    def __init__(self) -> None:
        self._barred: set[tuple[str | None, str | None]] = set()
        self._connection = sqlite3.connect(":memory:", isolation_level=None, cached_statements=0)
        for pragma in (
            f"hard_heap_limit = {HEAP_MEGABYTES << 20}",
            "temp_store = MEMORY",
            "page_size = 1024",
        ):
            self._connection.execute(f"PRAGMA {pragma}")
        self._connection.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        refused = (
            (action == sqlite3.SQLITE_ATTACH and first != ":memory:")
            or (action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS)
            or (action == sqlite3.SQLITE_READ and (first, second) in self._barred)
        )
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    def execute(self, statement: str) -> list[Any]:
        return self._connection.execute(statement).fetchall()

    def prepare(self, query: str) -> None:
        self._connection.execute(f"EXPLAIN {query}").close()

    def bar(self, table: str, column: str) -> None:
        self._barred.add((table, column))

    def collation(self, name: str) -> None:
        self._connection.create_collation(name, lambda left, right: 0)

    def function(self, name: str, arguments: int, is_scalar: bool) -> None:
        if is_scalar:
            self._connection.create_function(name, arguments, lambda *_: None, deterministic=True)
        else:
            never_called: Any = object
            self._connection.create_window_function(name, arguments, never_called)

    def close(self) -> None:
        self._connection.close()


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Ends this process after so much CPU time, or on Windows after so much time."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle.
    databases: dict[int, _MemoryDatabase] = {}
    for line in sys.stdin.buffer:
        number, seconds, method, *arguments = json.loads(line)
        if number not in databases:
            databases[number] = _MemoryDatabase()
        database = databases.pop(number) if method == "close" else databases[number]
        start = process_time()
        with _deadline(seconds):
            try:
                reply = ["done", getattr(database, method)(*arguments)]
            except (sqlite3.Error, ValueError) as error:
                reply = ["error", str(error)]
            except MemoryError:
                reply = ["memory", None]
        print(json.dumps([*reply, process_time() - start], default=repr), flush=True)


if __name__ == "__main__":
    _serve()
