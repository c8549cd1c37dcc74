"""Reads MultiPL-E's TypeScript tasks, in the forms in which they are published."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.files import plain_lines, read_text

_SIGNATURE = re.compile(r"^function\s+[\w$]+\s*[(<]", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Problem:
    """A comment and a signature to continue, and the tests to append."""

    id: str
    prompt: str
    tests: str

    @property
    def request(self) -> str:
        """The comment above the signature, as plain text."""
        lines = self.prompt[: self._signature_start].splitlines()
        return "\n".join(line.removeprefix("//").strip() for line in lines).strip()

    @property
    def signature(self) -> str:
        """`function f(n: number): number`, without the brace."""
        return self.prompt[self._signature_start :].rstrip().removesuffix("{").rstrip()

    @property
    def _signature_start(self) -> int:
        return [found.start() for found in _SIGNATURE.finditer(self.prompt)][-1]


def read_problems(path: str | PathLike[str]) -> list[Problem]:
    """The tasks of a JSON Lines file, a JSON array, or a Parquet file of the data set."""
    problems: dict[str, Problem] = {}
    for where, row in _rows(Path(path)):
        problem = _problem(where, row)
        if problem.id in problems:
            raise ChopChopError(f"{where}: an earlier task is also named {problem.id!r}")
        problems[problem.id] = problem
    if not problems:
        raise ChopChopError(f"{path} holds no tasks")
    return list(problems.values())


def _problem(where: str, row: Any) -> Problem:
    if not isinstance(row, dict):
        raise ChopChopError(f"{where}: a task must be an object with `name`, `prompt` and `tests`")
    if row.get("language", "ts") != "ts":
        raise ChopChopError(f"{where}: the task's language is {row['language']!r}, not 'ts'")
    fields = {"name": row.get("name", row.get("id"))} | {k: row.get(k) for k in ("prompt", "tests")}
    for name, value in fields.items():
        if not isinstance(value, str) or not value.strip():
            raise ChopChopError(f"{where}: the task has no text under `{name}`")
    problem = Problem(*map(plain_lines, fields.values()))
    if not _SIGNATURE.search(problem.prompt):
        raise ChopChopError(f"{where}: no line of the prompt starts a `function`")
    return problem


def _rows(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix == ".parquet":
        rows = _parquet_rows(path)
    elif (text := read_text(path)).lstrip().startswith("["):
        rows = _parse(text, path, 1)
    else:
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield f"{path}, line {number}", _parse(line, path, number)
        return
    for number, row in enumerate(rows, 1):
        yield f"{path}, task {number}", row


def _parse(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise ChopChopError(f"{path}, line {line}: this is not JSON: {error.msg}") from None


def _parquet_rows(path: Path) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ChopChopError(f"reading {path} needs pyarrow: pip install pyarrow") from None
    try:
        return pyarrow.parquet.read_table(path).to_pylist()
    except (OSError, pyarrow.ArrowException) as error:
        raise ChopChopError(f"cannot read {path}: {error}") from error
