"""Text to SQL on Spider's development set: whether a query prepares, and what it returns."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Constraint
from chopchop.experiments import sql_judge
from chopchop.experiments.benchmark import Benchmark, Task, Verdict
from chopchop.files import read_text
from chopchop.pruners.sql.recipe import RECIPE


class Spider(Benchmark):
    """The questions in `folder`, or those about `databases`; one in `every`.

    A query is a success if SQLite prepares it. `rows` is a folder of the databases themselves, on
    which it passes if it returns what the gold query does. With `prefer_rows`, a search's
    candidate that returns a row is taken before one that does not.
    """

    def __init__(
        self,
        folder: Path,
        databases: list[str] | None = None,
        every: int = 1,
        rows: Path | None = None,
        prefer_rows: bool = False,
    ) -> None:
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
        if not isinstance(prefer_rows, bool) or (prefer_rows and rows is None):
            raise ChopChopError("prefer_rows must be true or false, and true needs rows")
        self._every, self._prefer_rows = every, prefer_rows
        self._files = None if rows is None else _files_in(rows, self._databases)
        self._constraints: dict[str, Constraint] = {}

    def tasks(self, protocol: str) -> Iterable[Task]:
        chosen = [
            (i, row) for i, row in enumerate(self._questions) if row["db_id"] in self._databases
        ]
        for index, row in chosen[:: self._every]:
            prompt = RECIPE.prompt(row["question"], database=self._schemas[row["db_id"]])
            gold = {} if self._files is None else {"gold": row["query"]}
            data = {"database": row["db_id"], **gold}
            yield Task(f"{row['db_id']}/{index}", prompt, fence="sql", data=data)

    def constraint(self, task: Task) -> Constraint:
        name = task.data["database"]
        if name not in self._constraints:
            self._constraints[name] = RECIPE.build(database=self._schemas[name])
        return self._constraints[name]

    def check(self, task: Task, text: str, protocol: str) -> bool:
        return sql_judge.error_in(text, self._schemas[task.data["database"]]) is None

    def looks_right(self, task: Task, text: str, protocol: str) -> bool:
        return not self._prefer_rows or sql_judge.has_rows(text, self._file_of(task))

    def judge(self, task: Task, text: str, protocol: str) -> Verdict:
        error = sql_judge.error_in(text, self._schemas[task.data["database"]])
        if self._files is None:
            return error is None or {"success": False, "note": error}
        if error is not None:
            return {"success": False, "passes": False, "note": error}
        wrong = sql_judge.difference(text, task.data["gold"], self._file_of(task))
        return {"success": True, "passes": wrong is None} | ({"note": wrong} if wrong else {})

    def _file_of(self, task: Task) -> Path:
        assert self._files is not None
        return self._files[task.data["database"]]

    def versions(self) -> Mapping[str, str]:
        return {"sqlite": sqlite3.sqlite_version}


def _files_in(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """Spider's own archive has a folder for each database."""
    files = {}
    for name in sorted(names):
        places = (folder / f"{name}.sqlite", folder / name / f"{name}.sqlite")
        if (found := next(filter(Path.is_file, places), None)) is None:
            raise ChopChopError(
                f"{folder} has no {name}.sqlite. Add it, or list the others under databases"
            )
        files[name] = found
    return files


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
