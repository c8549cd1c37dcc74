"""The constraint, and the schema as a prompt shows it."""

import re
import sqlite3
from collections.abc import Iterable, Mapping

from chopchop import ChopChopError, Constraint, Grammar, Limits
from chopchop.pruners.sql.access import grants
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.database import Database, read_schema
from chopchop.pruners.sql.rehearsal import Rehearsal
from chopchop.pruners.sql.schema import Schema
from chopchop.pruners.sql.syntax import GRAMMAR
from chopchop.pruners.sql.typos import QueryConstraint

_PARAMETER = re.compile(r"[:@$]?([A-Za-z_][A-Za-z0-9_]*)")


def valid_query(
    ddl: Database,
    *,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
    require_limit: bool = False,
    later_names: bool = True,
    parameters: Iterable[str] = (),
    limits: Limits = Limits(),
) -> Constraint:
    """One read-only SELECT that SQLite can prepare against a schema.

    `ddl` is CREATE TABLE text, the path of a SQLite file or of such text, or a connection. It is
    read once, and never written.

    `tables` lists the tables and views that may be read. `columns` maps a table to those of its
    columns that may be read; with it, a view or a full-text index that could show the others may be
    read only if an option names it.
    `require_limit` demands that the query end with LIMIT and a number. `parameters` names those
    that the caller will bind, such as `age` for `:age`. With `later_names=False`, a result column
    cannot be one that only a later subquery defines.
    """
    schema = read_schema(ddl, limits)
    return constraint_of(schema, tables, columns, require_limit, later_names, parameters, limits)


def constraint_of(
    schema: Schema,
    tables: Iterable[str] | None = None,
    columns: Mapping[str, Iterable[str]] | None = None,
    require_limit: bool = False,
    later_names: bool = True,
    parameters: Iterable[str] = (),
    limits: Limits = Limits(),
) -> Constraint:
    if sqlite3.sqlite_version_info < (3, 31):
        raise ChopChopError(f"SQLite {sqlite3.sqlite_version} is too old: 3.31 or later is needed")
    catalog = Catalog(grants(schema, tables, columns), later_names, parameter_names(parameters))
    return QueryConstraint(catalog, require_limit, Rehearsal(schema, catalog, limits), limits)


def parameter_names(parameters: Iterable[str]) -> frozenset[str]:
    if isinstance(parameters, str) or not isinstance(parameters, Iterable):
        raise ChopChopError(f"parameters must be a list of names, not {parameters!r}")
    names = set()
    for name in parameters:
        if not (found := isinstance(name, str) and _PARAMETER.fullmatch(name)):
            raise ChopChopError(
                f"parameters: {name!r} is no name of ASCII letters, digits and underscores. "
                'Parameters go by name: give "age" for :age'
            )
        names.add(found[1])
    return frozenset(names)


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
