"""Spider's development set, from its authors' repository, in the form that `Spider` reads."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.experiments.artifact import check_out
from chopchop.files import read_text
from chopchop.pruners.sql.names import quote

URL = "https://github.com/taoyds/spider.git"
COMMIT = "b7b5b8c890cd30e35427348bb9eb8c6d1350ca7c"

_SOURCES = ("evaluation_examples/examples/dev.json", "evaluation_examples/examples/tables.json")
_TYPES = {"text": "TEXT", "number": "NUMERIC", "time": "DATETIME"}


def fetch(folder: Path, url: str = URL, commit: str = COMMIT) -> None:
    """Writes `dev.jsonl` and `schemas.jsonl`, except for one that `folder` already has."""
    if not (missing := [n for n in ("dev.jsonl", "schemas.jsonl") if not (folder / n).exists()]):
        return
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            check_out(url, commit, clone := Path(scratch, "clone"), *_SOURCES)
            files = _converted(*[json.loads(read_text(clone / name)) for name in _SOURCES])
            for name in missing:
                lines = "".join(json.dumps(row) + "\n" for row in files[name])
                Path(scratch, name).write_text(lines, encoding="utf-8")
                Path(scratch, name).rename(folder / name)
    except OSError as error:
        raise ChopChopError(f"cannot write {folder}: {error.strerror}") from error


def _converted(questions: list[Any], schemas: list[Any]) -> dict[str, list[Any]]:
    used = {row["db_id"] for row in questions}
    return {
        "dev.jsonl": [{k: row[k] for k in ("db_id", "question", "query")} for row in questions],
        "schemas.jsonl": [
            {"db_id": schema["db_id"], "ddl": "".join(_statements(schema))}
            for schema in sorted(schemas, key=lambda schema: schema["db_id"])
            if schema["db_id"] in used
        ],
    }


def _statements(schema: Mapping[str, Any]) -> Iterator[str]:
    """Spider lists each column as the index of its table and its name, and keys by index too."""
    tables = [quote(name) for name in schema["table_names_original"]]
    owners = [owner for owner, _ in schema["column_names_original"]]
    names = [quote(name) for _, name in schema["column_names_original"]]
    for index, table in enumerate(tables):
        own = [column for column, owner in enumerate(owners) if owner == index]
        lines = [f"{names[c]} {_TYPES.get(schema['column_types'][c], 'BLOB')}" for c in own]
        if keys := [names[column] for column in schema["primary_keys"] if column in own]:
            lines.append(f"PRIMARY KEY ({', '.join(keys)})")
        lines += [
            f"FOREIGN KEY ({names[column]}) REFERENCES {tables[owners[other]]} ({names[other]})"
            for column, other in dict.fromkeys(map(tuple, schema["foreign_keys"]))
            if column in own
        ]
        if table != '"sqlite_sequence"':
            yield f"CREATE TABLE {table} (\n  " + ",\n  ".join(lines) + "\n);\n"
