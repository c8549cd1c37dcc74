"""The last word on a finished statement is SQLite's own.

The pruners steer, and know SQLite's rules. This covers what they cannot know: its limits
(64 tables in a join, 1,000 levels of an expression), and the ways in which its versions differ.
"""

import re
import sqlite3
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from chopchop import Cons, Leaf, LimitError, Limits, Nil, fold
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.costs import is_cheap_query
from chopchop.pruners.sql.hosts import TimeLeft
from chopchop.pruners.sql.names import key, quote
from chopchop.pruners.sql.sandbox import Sandbox
from chopchop.pruners.sql.schema import Schema
from chopchop.pruners.sql.syntax import ast

# The text around each child that is present, which stands at the _. A chain with a comma after it
# has commas between its elements. Any other constructor is its children, side by side.
_TEXTS: Mapping[Any, tuple[str, ...]] = MappingProxyType(
    {
        ast.Alias: ("AS _",),
        ast.Arguments: ("_", "_,"),
        ast.Between: ("_", "BETWEEN _", "AND _"),
        ast.Call: ("_", "(_)", "_", "_"),
        ast.Case: ("CASE", "_", "_", "_ END"),
        ast.Cast: ("CAST(_", "AS _", "_)"),
        ast.Collate: ("COLLATE _",),
        ast.Comma: (",",),
        ast.Core: ("SELECT", "_", "_,", "_", "_", "_", "_"),
        ast.Definition: ("_", "_", "(_)"),
        ast.Derived: ("(_)", "_"),
        ast.DistinctFrom: ("IS", "_", "DISTINCT FROM _"),
        ast.EscapedLike: ("_", "LIKE _", "ESCAPE _"),
        ast.Exists: ("EXISTS (_)",),
        ast.Filter: ("FILTER (WHERE _)",),
        ast.From: ("FROM _", "_"),
        ast.Grouping: ("GROUP BY _,", "HAVING _"),
        ast.Header: ("(_,)", "AS _"),
        ast.InList: ("_", "IN (_,)"),
        ast.InQuery: ("_", "IN (_)"),
        ast.InTable: ("_", "IN _"),
        ast.Limit: ("LIMIT _",),
        ast.NamedWindow: ("_", "AS _"),
        ast.Natural: ("NATURAL _", "_"),
        ast.Negation: ("NOT _",),
        ast.On: ("ON _",),
        ast.Order: ("ORDER BY _,",),
        ast.Otherwise: ("ELSE _",),
        ast.Over: ("OVER _",),
        ast.OverNamed: ("OVER _",),
        ast.Page: ("LIMIT _", "_", "_"),
        ast.Parenthesized: ("(_)",),
        ast.Partition: ("PARTITION BY _,",),
        ast.Qualified: ("_", ". _"),
        ast.Row: ("(_ ,", "_,)"),
        ast.RowBetween: ("_", "BETWEEN _", "AND _"),
        ast.RowInList: ("_", "IN (_,)"),
        ast.RowInQuery: ("_", "IN (_)"),
        ast.RowIs: ("IS", "_", "_"),
        ast.Span: ("BETWEEN _", "AND _"),
        ast.Star: ("*",),
        ast.Subquery: ("(_)",),
        ast.TableCall: ("_", "(_,)"),
        ast.TableStar: ("_ . *",),
        ast.Using: ("USING (_,)",),
        ast.Values: ("VALUES _,",),
        ast.ValuesRow: ("(_,)",),
        ast.When: ("WHEN _", "THEN _"),
        ast.Where: ("WHERE _",),
        ast.Window: ("(_", "_", "_)"),
        ast.Windows: ("WINDOW _,",),
        ast.With: ("WITH", "_", "_,"),
    }
)


@fold
def text_of(tree: Any) -> str:
    """A text that has this tree."""
    if isinstance(tree, Leaf):
        return tree.text
    if isinstance(tree, Cons | Nil):
        return " ".join(map(text_of, tree))
    children, pieces = iter(tree.children), []
    for piece in _TEXTS.get(type(tree), ["_"] * len(tree.children)):
        if "_" not in piece:
            pieces.append(piece)
        elif (child := next(children)) is not None:
            hole, parts = ("_,", child) if "_," in piece else ("_", [child])
            pieces.append(piece.replace(hole, ", ".join(map(text_of, parts))))
    return " ".join(filter(None, pieces))


class Rehearsal:
    """Prepares finished queries on an empty copy of the database.

    Where columns are hidden, a query is first prepared on a second copy that refuses to read them.
    Its views are plain tables, because a view that is allowed may itself read a hidden column.
    """

    def __init__(self, schema: Schema, catalog: Catalog, limits: Limits) -> None:
        self._limits, self._copies = limits, [schema.copy]
        self._views = frozenset(key(table.name) for table in schema.tables if table.kind == "view")
        if catalog.guarded:
            self._copies.insert(0, _guarded_copy(catalog, limits))

    def error(self, tree: Any) -> str | None:
        query = text_of(tree)
        time, is_cheap = (
            TimeLeft(self._limits, len(query)),
            is_cheap_query(tree, query, self._views),
        )
        try:
            for copy in self._copies:
                copy.prepare(query, time, is_cheap)
        except sqlite3.Error as error:
            # This one message can name a table behind a view, which the options may hide.
            return re.sub(r'(?s)(too many references to) ".*"', r"\1 one table", str(error))
        except LimitError as error:
            raise LimitError(f"cannot prepare the query: {error}") from error
        return None


def _guarded_copy(catalog: Catalog, limits: Limits) -> Sandbox:
    copy = Sandbox()
    for name, relation in catalog.relations.items():
        columns = ", ".join(quote(str(column)) for column in relation.columns)
        copy.run(f"CREATE TABLE {quote(name)} ({columns})", TimeLeft(limits, len(columns)))
        if relation.barred and "rowid" not in relation.readable - relation.names:
            for column in (*relation.barred, "ROWID"):
                copy.bar(name, column)
    return copy
