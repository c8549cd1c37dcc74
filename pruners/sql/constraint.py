"""The constraint, and the schema as a prompt shows it."""

import sqlite3
from collections.abc import Iterable, Mapping

from chopchop import ChopChopError, Constraint, Grammar, Limits
from chopchop.pruners.sql.catalog import Catalog, Tables
from chopchop.pruners.sql.database import Database, read_schema
from chopchop.pruners.sql.queries import statement
from chopchop.pruners.sql.rehearsal import Rehearsal
from chopchop.pruners.sql.syntax import GRAMMAR


def valid_query(
    ddl: Database,
    *,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
    require_limit: bool = False,
    later_names: bool = False,
    limits: Limits = Limits(),
) -> Constraint:
    """One read-only SELECT that SQLite can prepare against a schema.

    `ddl` is CREATE TABLE text, the path of a SQLite file or of such text, or a connection. It is
    read once, and never written.

    `tables` lists the tables and views that may be read. `columns` maps a table to those of its
    columns that may be read; with it, a view may be read only if either option names it.
    `require_limit` demands that the query end with LIMIT and a number. `later_names` admits any
    name as a result column, for a later subquery to define.
    """
    catalog = Catalog(read_schema(ddl), tables, columns, later_names)
    return constraint_of(catalog, require_limit, limits)


def constraint_of(catalog: Catalog, require_limit: bool, limits: Limits) -> Constraint:
    if sqlite3.sqlite_version_info < (3, 31):
        raise ChopChopError(f"SQLite {sqlite3.sqlite_version} is too old: 3.31 or later is needed")
    tables, rehearsal = Tables(catalog), Rehearsal(catalog)
    return Constraint(
        GRAMMAR, lambda space: statement(space, tables, require_limit, rehearsal), limits=limits
    )


def describe(
    ddl: Database,
    *,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
) -> str:
    """What a query may read, as CREATE TABLE statements for a prompt."""
    return Catalog(read_schema(ddl), tables, columns).statements()


def grammar() -> Grammar:
    """The syntax alone. Every `valid_query` has this one grammar, so `&` combines them."""
    return GRAMMAR
