"""Text to SQL on Spider's development set, judged by whether SQLite prepares the query."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Constraint
from chopchop.experiments.benchmark import Benchmark, Task, Verdict
from chopchop.files import read_text
from chopchop.pruners.sql.recipe import RECIPE

_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)


class Spider(Benchmark):
    """The questions in `folder`, or those about `databases`; one in `every`.

    The schemas have no rows, so nothing here says that a query answers its question.
    """

    def __init__(self, folder: Path, databases: list[str] | None = None, every: int = 1) -> None:
        self._schemas = {
            row["db_id"]: row["ddl"] for row in _rows(folder / "schemas.jsonl", "db_id", "ddl")
        }
        self._questions = _rows(folder / "dev.jsonl", "db_id", "question", "query")
        self._databases = set(databases or {row["db_id"] for row in self._questions})
        if unknown := sorted(self._databases - self._schemas.keys()):
            known = ", ".join(self._schemas)
            raise ChopChopError(f'{folder} has no database "{unknown[0]}". It has: {known}')
        if type(every) is not int or every < 1:
            raise ChopChopError(f"every must be a positive integer, not {every!r}")
        self._every = every
        self._constraints: dict[str, Constraint] = {}

    def tasks(self, protocol: str) -> Iterable[Task]:
        chosen = [
            (i, row) for i, row in enumerate(self._questions) if row["db_id"] in self._databases
        ]
        for index, row in chosen[:: self._every]:
            prompt = RECIPE.prompt(row["question"], database=self._schemas[row["db_id"]])
            yield Task(
                f"{row['db_id']}/{index}", prompt, fence="sql", data={"database": row["db_id"]}
            )

    def constraint(self, task: Task) -> Constraint:
        name = task.data["database"]
        if name not in self._constraints:
            self._constraints[name] = RECIPE.build(database=self._schemas[name])
        return self._constraints[name]

    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            connection.executescript(self._schemas[task.data["database"]])
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            try:
                connection.execute(f"EXPLAIN {text}")
            except (sqlite3.Error, ValueError) as error:
                return {"success": False, "note": str(error)}
        return True

    def versions(self) -> Mapping[str, str]:
        return {"sqlite": sqlite3.sqlite_version}


def _rows(path: Path, *fields: str) -> list[dict[str, Any]]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError as error:
            raise ChopChopError(f"{path}, line {number}: this is not JSON: {error}") from None
        if not isinstance(row, dict) or not all(isinstance(row.get(name), str) for name in fields):
            raise ChopChopError(
                f"{path}, line {number}: expected an object with {', '.join(fields)}"
            )
        rows.append(row)
    return rows
