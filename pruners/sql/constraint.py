"""The constraint, and the schema as a prompt shows it."""

import sqlite3
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from chopchop import ChopChopError, Constraint, Grammar, Limits
from chopchop.pruners.sql.access import grants
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.database import Database, read_schema
from chopchop.pruners.sql.queries import statement
from chopchop.pruners.sql.rehearsal import Rehearsal
from chopchop.pruners.sql.schema import Schema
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
    columns that may be read; with it, a view or a full-text index that could show the others may be
    read only if an option names it.
    `require_limit` demands that the query end with LIMIT and a number. `later_names` admits any
    name as a result column, for a later subquery to define.
    """
    schema = read_schema(ddl, limits)
    return constraint_of(schema, tables, columns, require_limit, later_names, limits)


def constraint_of(
    schema: Schema,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
    require_limit: bool = False,
    later_names: bool = False,
    limits: Limits = Limits(),
) -> Constraint:
    if sqlite3.sqlite_version_info < (3, 31):
        raise ChopChopError(f"SQLite {sqlite3.sqlite_version} is too old: 3.31 or later is needed")
    catalog = Catalog(grants(schema, tables, columns), later_names)
    rehearsal = Rehearsal(schema, catalog, limits)
    return Constraint(GRAMMAR, partial(_pruned, catalog, require_limit, rehearsal), limits=limits)


def _pruned(catalog: Catalog, require_limit: bool, rehearsal: Rehearsal, space: Any) -> Any:
    return statement(space, catalog, require_limit, rehearsal)


def describe(
    ddl: Database,
    *,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
    limits: Limits = Limits(),
) -> str:
    """What a query may read, as CREATE TABLE statements for a prompt."""
    return Catalog(grants(read_schema(ddl, limits), tables, columns)).statements()


def grammar() -> Grammar:
    """The syntax alone. Every `valid_query` has this one grammar, so `&` combines them."""
    return GRAMMAR
