"""Spider's development set, from its authors' repository, in the form that `Spider` reads."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chopchop.experiments.sources.data_set import Converted, DataSet, Rows
from chopchop.files import read_text
from chopchop.pruners.sql.names import quote

_QUESTIONS = "evaluation_examples/examples/dev.json"
_TABLES = "evaluation_examples/examples/tables.json"
_TYPES = {"text": "TEXT", "number": "NUMERIC", "time": "DATETIME"}


def _questions(path: Path) -> Rows:
    rows = json.loads(read_text(path))
    return [{key: row[key] for key in ("db_id", "question", "query")} for row in rows]


def _schemas(tables: Path, questions: Path) -> Rows:
    used = {row["db_id"] for row in _questions(questions)}
    return [
        {"db_id": schema["db_id"], "ddl": "".join(_statements(schema))}
        for schema in sorted(json.loads(read_text(tables)), key=lambda schema: schema["db_id"])
        if schema["db_id"] in used
    ]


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


SPIDER = DataSet(
    "https://github.com/taoyds/spider.git",
    "b7b5b8c890cd30e35427348bb9eb8c6d1350ca7c",
    {
        "dev.jsonl": Converted(_questions, [_QUESTIONS]),
        "schemas.jsonl": Converted(_schemas, [_TABLES, _QUESTIONS]),
    },
)
