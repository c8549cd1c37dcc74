"""The built-in functions of the SQLite at hand, and how each may be called."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from functools import cache
from types import MappingProxyType
from typing import Literal, NamedTuple

FunctionKind = Literal["scalar", "aggregate", "window"]

_SIDE_EFFECTS = frozenset({"load_extension", "sqlite_log"})
_TABLE_FUNCTIONS = ("json_each", "json_tree", "jsonb_each", "jsonb_tree")
"""The others, such as `pragma_table_info` and `dbstat`, would show what the options hide."""
_PROBED = 6
"""A function that takes this many arguments takes any more."""


class CountRange(NamedTuple):
    """How many of something there may be: arguments, or columns."""

    least: int
    most: int | None

    def less(self, taken: int) -> "CountRange":
        return CountRange(
            max(self.least - taken, 0), None if self.most is None else self.most - taken
        )

    def admits(self, number: int) -> bool:
        return self.least <= number and (self.most is None or number <= self.most)

    def __str__(self) -> str:
        if self.least == self.most:
            return str(self.least)
        return f"{self.least} or more" if self.most is None else f"{self.least} to {self.most}"


@cache
def built_in() -> Mapping[str, Mapping[FunctionKind, CountRange]]:
    """For each function, the number of arguments that it takes as each kind."""
    with closing(sqlite3.connect(":memory:")) as connection:
        listed = connection.execute("PRAGMA function_list").fetchall()
        names = {row[0] for row in listed if row[1] and row[0].isidentifier()} - _SIDE_EFFECTS
        found = {name: dict(_counts(connection, name)) for name in sorted(names)}
    return MappingProxyType({name: counts for name, counts in found.items() if counts})


def _prepares(connection: sqlite3.Connection, query: str) -> bool:
    try:
        connection.execute(f"EXPLAIN {query}").close()
    except sqlite3.DatabaseError:
        return False
    return True


def _counts(connection: sqlite3.Connection, name: str) -> Iterator[tuple[FunctionKind, CountRange]]:
    """SQLite lists coalesce and max as taking any number of arguments, so each number is tried."""
    taken: dict[FunctionKind, list[int]] = {}
    for number in range(_PROBED + 1):
        call = f"SELECT {name}({', '.join(['0.5'] * number)})"
        plain, windowed = _prepares(connection, call), _prepares(connection, f"{call} OVER ()")
        if plain or windowed:
            kind: FunctionKind = "window" if not plain else "aggregate" if windowed else "scalar"
            taken.setdefault(kind, []).append(number)
    for kind, numbers in taken.items():
        yield kind, CountRange(numbers[0], None if numbers[-1] == _PROBED else numbers[-1])


@cache
def table_functions() -> Mapping[str, tuple[str, ...]]:
    """The columns of each function that FROM may call. These read their arguments alone."""
    found = {}
    with closing(sqlite3.connect(":memory:")) as connection:
        for name in _TABLE_FUNCTIONS:
            if _prepares(connection, query := f"SELECT * FROM {name}('[]')"):
                found[name] = tuple(column[0] for column in connection.execute(query).description)
    return MappingProxyType(found)


@cache
def callable_names(aggregates: bool, windows: bool) -> frozenset[str]:
    """The functions that may be called where aggregates, or window functions, are allowed."""
    return frozenset(
        name
        for name, counts in built_in().items()
        if windows or "scalar" in counts or (aggregates and "aggregate" in counts)
    )


@cache
def reads_double_quoted_strings() -> bool:
    """False where SQLite was built with SQLITE_DQS=0."""
    with closing(sqlite3.connect(":memory:")) as connection:
        return _prepares(connection, 'SELECT "text"')
