"""`chopchop generate sql --database FILE "question"`."""

from pathlib import Path
from typing import Any

from chopchop import ChopChopError, Constraint, Limits, Option, Recipe
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.constraint import constraint_of
from chopchop.pruners.sql.database import read_ddl, read_schema


def _ddl_of(path: Path) -> str:
    return "\n".join(table.stand_in() for table in read_schema(path))


def _catalog(
    database: str,
    tables: list[str] | None = None,
    columns: list[str] | None = None,
    later_names: bool = False,
) -> Catalog:
    """`database` may come from a server's client, so it is never taken for a path."""
    by_table: dict[str, list[str]] = {}
    for column in columns or ():
        table, dot, name = column.partition(".")
        if not dot:
            raise ChopChopError(f'columns: write "{column}" with its table, as in users.name')
        by_table.setdefault(table, []).append(name)
    return Catalog(read_ddl(database), tables, by_table, later_names)


def _build(require_limit: bool = False, **options: Any) -> Constraint:
    return constraint_of(_catalog(**options), require_limit, Limits())


def _prompt(request: str, /, require_limit: bool = False, **options: Any) -> str:
    return question_prompt(_catalog(**options).statements(), request, require_limit)


def question_prompt(schema: str, question: str, require_limit: bool = False) -> str:
    limit = " End it with LIMIT." if require_limit else ""
    return (
        f"A SQLite database has these tables:\n\n{schema}\n\n"
        f"Write one SQLite query that answers the question.{limit}\n\nQuestion: {question}"
    )


RECIPE = Recipe(
    "one SELECT that a SQLite database will prepare",
    _build,
    options=(
        Option(
            "database",
            "a SQLite file, or a file of CREATE TABLE statements",
            kind="file",
            required=True,
            read=_ddl_of,
        ),
        Option("tables", "the tables and views that may be read (default: all)", kind="words"),
        Option(
            "columns",
            "TABLE.COLUMN: of each table that is named here, only these may be read",
            kind="words",
        ),
        Option("require_limit", "the query must end with LIMIT and a number", kind="switch"),
        Option("later_names", "admit columns that a later subquery defines", kind="switch"),
    ),
    prompt=_prompt,
    fence="sql",
)
