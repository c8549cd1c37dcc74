"""Reads a file of tasks: JSON Lines, a JSON array, or Parquet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.files import plain_lines, read_text


def read_rows(path: Path, *texts: str) -> dict[str, tuple[str, dict[str, Any]]]:
    """By `name` (or `id`): where each row stands, and the row, which has text under `texts`."""
    rows: dict[str, tuple[str, dict[str, Any]]] = {}
    for where, row in numbered_rows(path):
        if not isinstance(row, dict):
            raise ChopChopError(f"{where}: a task must be an object with name, {', '.join(texts)}")
        row.setdefault("name", row.get("id"))
        for field in ("name", *texts):
            if not isinstance(row.get(field), str) or not row[field].strip():
                raise ChopChopError(f"{where}: the task has no text under `{field}`")
            row[field] = plain_lines(row[field])
        if row["name"] in rows:
            raise ChopChopError(f"{where}: an earlier task is also named {row['name']!r}")
        rows[row["name"]] = where, row
    if not rows:
        raise ChopChopError(f"{path} holds no tasks")
    return rows


def numbered_rows(path: Path) -> Iterator[tuple[str, Any]]:
    """Each row, after the words that say where it stands."""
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
