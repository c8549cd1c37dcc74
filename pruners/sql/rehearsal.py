"""The last word on a finished statement is SQLite's own.

The pruners steer, and know SQLite's rules. This covers what they cannot know: its limits
(64 tables in a join, 1,000 levels of an expression), and the ways in which its versions differ.
"""

import sqlite3
import weakref
from collections.abc import Mapping
from threading import Lock
from types import MappingProxyType
from typing import Any

from chopchop import Cons, Leaf, Nil, fold
from chopchop.pruners.sql.catalog import Catalog
from chopchop.pruners.sql.names import key, quote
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
        ast.Definition: ("_", "_", "AS (_)"),
        ast.Derived: ("(_)", "_"),
        ast.DistinctFrom: ("IS", "_", "DISTINCT FROM _"),
        ast.EscapedLike: ("_", "LIKE _", "ESCAPE _"),
        ast.Exists: ("EXISTS (_)",),
        ast.Filter: ("FILTER (WHERE _)",),
        ast.From: ("FROM _", "_"),
        ast.Grouping: ("GROUP BY _,", "HAVING _"),
        ast.Header: ("(_,)",),
        ast.InList: ("_", "IN (_,)"),
        ast.InQuery: ("_", "IN (_)"),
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
        ast.RowIn: ("(_ ,", "_,)", "_", "IN (_)"),
        ast.Span: ("BETWEEN _", "AND _"),
        ast.Star: ("*",),
        ast.Subquery: ("(_)",),
        ast.TableStar: ("_ . *",),
        ast.Using: ("USING (_,)",),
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
    """An empty copy of the tables that may be read, in memory, on which queries are prepared."""

    def __init__(self, catalog: Catalog) -> None:
        self._lock = Lock()
        self._connection = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
        weakref.finalize(self, self._connection.close)
        for name, relation in catalog.relations.items():
            columns = ", ".join(quote(str(column)) for column in relation.columns)
            self._connection.execute(f"CREATE TABLE {quote(name)} ({columns})")
        restricted = {relation.name: relation for relation in catalog.guarded}

        def authorize(action: int, table: str | None, column: str | None, *_: object) -> int:
            relation = restricted.get(table) if action == sqlite3.SQLITE_READ else None
            is_barred = relation and column and key(column) not in relation.readable
            return sqlite3.SQLITE_DENY if is_barred else sqlite3.SQLITE_OK

        if restricted:
            self._connection.set_authorizer(authorize)

    def error(self, query: str) -> str | None:
        with self._lock:
            try:
                self._connection.execute(f"EXPLAIN {query}").close()
            except sqlite3.Error as error:
                return str(error)
            except MemoryError:  # How some versions report a full parser stack.
                return "parser stack overflow"
        return None
