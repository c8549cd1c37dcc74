"""`chopchop generate sql --database FILE "question"`."""

from collections.abc import Iterable
from typing import Any

from chopchop import ChopChopError, Constraint, Option, Recipe
from chopchop.pruners.sql.access import grants
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.constraint import constraint_of, parameter_names
from chopchop.pruners.sql.database import read_script, script_of


def _by_table(columns: list[str] | None) -> dict[str, list[str]]:
    by_table: dict[str, list[str]] = {}
    for column in columns or ():
        table, dot, name = column.partition(".")
        if not dot:
            raise ChopChopError(f'columns: write "{column}" with its table, as in users.name')
        by_table.setdefault(table, []).append(name)
    return by_table


def _build(database: str, columns: list[str] | None = None, **options: Any) -> Constraint:
    """`database` may come from a server's client, so it is never taken for a path."""
    return constraint_of(read_script(database), columns=_by_table(columns), **options)


def _prompt(
    request: str,
    /,
    database: str,
    tables: list[str] | None = None,
    columns: list[str] | None = None,
    require_limit: bool = False,
    later_names: bool = True,
    parameters: list[str] | None = None,
) -> str:
    catalog = Catalog(grants(read_script(database), tables, _by_table(columns)))
    return question_prompt(catalog.statements(), request, require_limit, parameters or ())


def question_prompt(
    schema: str, question: str, require_limit: bool = False, parameters: Iterable[str] = ()
) -> str:
    wishes = " End it with LIMIT." if require_limit else ""
    if names := sorted(parameter_names(parameters)):
        wishes += f" It may use these parameters: {', '.join(':' + name for name in names)}."
    return (
        f"A SQLite database has these tables:\n\n{schema}\n\n"
        f"Write one SQLite query that answers the question.{wishes}\n\nQuestion: {question}"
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
            read=script_of,
            served=True,
        ),
        Option(
            "tables",
            "the tables and views that may be read (default: all)",
            kind="words",
            served=True,
        ),
        Option(
            "columns",
            "TABLE.COLUMN: of each table that is named here, only these may be read",
            kind="words",
            served=True,
        ),
        Option("require_limit", "the query must end with LIMIT and a number", kind="switch"),
        Option("later_names", "admit columns that a later subquery defines", kind="switch"),
        Option("parameters", "the names that may stand as :name", kind="words", served=True),
    ),
    prompt=_prompt,
    fence="sql",
    prefers_beams=True,
)
