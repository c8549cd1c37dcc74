"""The child process in which SQLite compiles what users and models write. `hosts.py` starts it.

It reads one request from each line of its input, and writes one reply. It runs as a script with the
standard library alone, so that it starts in a few milliseconds.
"""

import faulthandler
import json
import re
import signal
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from time import process_time
from typing import Any

HEAP_MEGABYTES = 256
"""All that SQLite may allocate here. An empty table takes about a kilobyte."""

_UNSAFE_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_REFUSAL = re.compile(r"not authorized.*|access to .* is prohibited", re.DOTALL)


class MemoryDatabase:
    """A database in memory, in the child or in its parent. Each public method is a request."""

    def __init__(self) -> None:
        self._barred: set[tuple[str | None, str | None]] = set()
        self._has_refused = False
        self._connection = sqlite3.connect(
            ":memory:", isolation_level=None, check_same_thread=False, cached_statements=0
        )
        for pragma in ("temp_store = MEMORY", "page_size = 1024"):
            self._connection.execute(f"PRAGMA {pragma}")

    def confine(self) -> None:
        """Lets it open no file, and bounds SQLite's memory in the whole process."""
        self._connection.execute(f"PRAGMA hard_heap_limit = {HEAP_MEGABYTES << 20}")
        self._connection.set_authorizer(self._authorize)

    def _authorize(self, action: int, first: str | None, second: str | None, *_: object) -> int:
        refused = (
            (action == sqlite3.SQLITE_ATTACH and first != ":memory:")
            or (action == sqlite3.SQLITE_FUNCTION and second in _UNSAFE_FUNCTIONS)
            or (action == sqlite3.SQLITE_READ and (first, second) in self._barred)
        )
        self._has_refused |= refused
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    def execute(self, statement: str) -> list[Any]:
        return self._connection.execute(statement).fetchall()

    def prepare(self, query: str) -> None:
        """Python wants a value for each named parameter, even to explain a query."""
        self._has_refused = False
        try:
            self._connection.execute(f"EXPLAIN {query}", defaultdict(int)).close()
        except sqlite3.Error as error:
            # Python turns an interrupt inside the authorizer into a refusal, and drops it.
            if _REFUSAL.fullmatch(str(error)) and not self._has_refused:
                raise KeyboardInterrupt from None
            raise

    def bar(self, table: str, column: str) -> None:
        self._barred.add((table, column))
        self._connection.set_authorizer(self._authorize)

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
    databases: dict[int, MemoryDatabase] = {}
    for line in sys.stdin.buffer:
        number, seconds, method, *arguments = json.loads(line)
        if number not in databases:
            databases[number] = MemoryDatabase()
            databases[number].confine()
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
