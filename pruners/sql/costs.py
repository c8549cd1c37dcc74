"""Which queries are certain to cost SQLite little, so that they need no child process.

To prepare a query, SQLite replaces names by copies of what they stand for: a view, a WITH table, a
column of a subquery, an alias, a position or a named window. Copies of copies are what makes a
short text expensive. Everything here errs towards calling a query expensive.
"""

from typing import Any, NamedTuple

from chopchop import Cons, Join, fold
from chopchop.pruners.sql.facts import MOST_COLUMNS, table_names
from chopchop.pruners.sql.names import read
from chopchop.pruners.sql.syntax import ast

_LONGEST_QUERY = 4_000
"""Characters. Even without copies, SQLite's planner takes more than linear time."""
_SHORT_QUERY = 200
"""Characters. With no subquery, so short a text has few copies, whatever it holds."""
_LARGEST_EXPANSION = 250_000
"""Nodes, of which SQLite makes a few million a second, at about 100 bytes each."""
_PLANNER_COPIES = 3
"""The planner copies parts of a SELECT itself, as when it splits `x BETWEEN a AND b` in three."""
_PAIR_OF_SOURCES = 10
"""Ordering a join takes about as long as making this many nodes for each pair of its sources."""

_WIDE = (ast.Star, ast.TableStar, ast.Natural)
"""What stands for any number of columns."""
_NAMING = (ast.Column, ast.Quoted, ast.Qualified, ast.OverNamed, ast.Using)
_REPLACED = (*_WIDE, *_NAMING, ast.Core, ast.ValuesRow)
"""What SQLite may replace by a copy. Each SELECT of a compound can get one of the outer query."""


class _Expansion(NamedTuple):
    """Upper bounds on what SQLite makes of a piece of a query."""

    nodes: int = 1
    places: int = 0
    """The places in it where a copy can be put."""
    rounds: int = 0
    """How many times the query that it belongs to may have a copy put in each of its places."""
    terms: int = 0
    """Its terms of GROUP BY and ORDER BY, each of which may be a copy of a result column."""
    subqueries: int = 0
    """Its sources that are subqueries. The columns of all of them are copied in one round."""
    compounds: int = 0
    """The compound queries in it. As a part of a source, each takes a round of its own."""


def is_cheap_query(tree: Any, text: str, views: frozenset[str]) -> bool:
    """For a query that the pruners accept, on tables that have no generated columns.

    `text` has its keywords in capitals.
    """
    if len(text) > _LONGEST_QUERY or (views and not views.isdisjoint(table_names(tree))):
        return False
    if len(text) <= _SHORT_QUERY and text.count("SELECT") + text.count("VALUES") == 1:
        return True
    return bool(_expansion(tree, ()).nodes <= _LARGEST_EXPANSION)


@fold
def _expansion(tree: Any, defined: tuple[tuple[str, _Expansion], ...]) -> _Expansion:
    """`defined` has the WITH tables in scope. Each counts as a subquery wherever it is read."""
    children = list(tree if isinstance(tree, Cons) else tree.children)
    if isinstance(tree, ast.Query) and (clause := children.pop(0)) is not None:
        for name, _, body in (definition.children for definition in clause.children[1]):
            defined += ((read(name.text), _expansion(body, defined)),)
    parts = [_expansion(child, defined) for child in children if isinstance(child, Join)]
    nodes, places, rounds, terms, subqueries, compounds = map(
        sum, zip(_Expansion(), *parts, strict=True)
    )
    nodes += MOST_COLUMNS * isinstance(tree, _WIDE)
    places += isinstance(tree, _REPLACED)
    match tree:
        case ast.Query(_, _, rest, _, _):
            copies = _PLANNER_COPIES * (1 + terms) * (1 + places) ** (rounds + bool(subqueries))
            nodes = min(nodes * copies, _LARGEST_EXPANSION + 1)
            return _Expansion(nodes, places, compounds=compounds + isinstance(rest, Cons))
        case ast.Table(name, _) if body := dict(defined).get(read(name.text)):
            return body._replace(nodes=nodes + body.nodes, rounds=body.compounds, subqueries=1)
        case ast.InTable(_, name) if body := dict(defined).get(read(name.text)):
            nodes, places = nodes + body.nodes, places + body.places
        case ast.RowCondition(_, ast.Row(_, others), _):
            nodes *= 1 + len(list(others))  # SQLite may copy its subquery for each member.
        case ast.From(_, joins) if joins is not None:
            nodes += _PAIR_OF_SOURCES * len(list(joins)) ** 2
        case ast.Derived():
            rounds, subqueries = compounds, 1
        case ast.Values():
            compounds += 1
        case ast.Core(_, results, _, _, _, windows):
            items = [result for result in results if isinstance(result, ast.Item)]
            rounds += any(item.children[1].children[0] is not None for item in items)
            rounds += windows.children[0] is not None
        case ast.Grouping(keys, _) | ast.Order(keys) if keys is not None:
            terms += len(list(keys))
    return _Expansion(nodes, places, rounds, terms, subqueries, compounds)
