"""What a finished piece of a query uses, and what it yields."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from chopchop import Cons, Join, Nil, fold
from chopchop.pruners.sql import strings
from chopchop.pruners.sql.catalog import Relation, Tables
from chopchop.pruners.sql.functions import built_in
from chopchop.pruners.sql.names import key, read
from chopchop.pruners.sql.scope import NO_NAMES, Alias, ColumnReference, FromItem, QueryInputs
from chopchop.pruners.sql.strings import AFFIX, VALUE, Strings
from chopchop.pruners.sql.syntax import ast
from chopchop.pruners.values import Caching, value

MOST_COLUMNS = 2000
"""SQLite's limit on a result. Stars in a chain of WITH tables can double it at each step."""


class Uses(NamedTuple):
    """The columns, aggregates and windows in a piece of a query."""

    references: frozenset[ColumnReference] = frozenset()
    """The columns that it names, but for those that its own subqueries bind."""
    aggregates: frozenset[frozenset[ColumnReference]] = frozenset()
    """For each of its aggregates, the columns in it."""
    has_window: bool = False
    window_names: frozenset[str] = NO_NAMES

    @staticmethod
    def of_all(parts: Iterable[Uses]) -> Uses:
        some = [part for part in parts if part is not _NOTHING]
        if len(some) < 2:
            return some[0] if some else _NOTHING
        references, aggregates, windows, names = zip(*some, strict=True)
        union = frozenset[Any]().union
        return Uses(union(*references), union(*aggregates), any(windows), union(*names))


_NOTHING = Uses()
_OF_VALUES = (ast.Between, ast.DistinctFrom, ast.EscapedLike, ast.InList, ast.Like, ast.Otherwise)
"""The constructors whose operands are all places of values."""


@fold
def uses(tree: Any, tables: Tables, quoted: Strings = None) -> Uses:
    """What a part of a SELECT uses. `quoted` tells which words in double quotes may be strings."""
    match tree:
        case ast.Column(name):
            return Uses(frozenset({ColumnReference(None, read(name.text))}))
        case ast.Quoted(name):
            return Uses(
                frozenset(
                    {ColumnReference(None, read(name.text), strings.admits(quoted, name.text))}
                )
            )
        case ast.Qualified(label, name):
            return Uses(frozenset({ColumnReference(read(label.text), read(name.text))}))
        case ast.OverNamed(name):
            return Uses(has_window=True, window_names=frozenset({key(name.text)}))
        case ast.Window():
            return _uses_of(tree.children, tables)._replace(has_window=True)
        case ast.Call(name, arguments, only, over):
            given = arguments.children[1] if isinstance(arguments, ast.Arguments) else ()
            passed = _uses_of_arguments(key(name.text), given, tables, quoted)
            inside = Uses.of_all([passed, _uses_of([only, over], tables)])
            if over.children[0] is None and _is_aggregate(name, arguments):
                return inside._replace(aggregates=frozenset({inside.references}))
            return inside
        case ast.TableCall(name, given):
            return _uses_of_arguments(key(name.text), given, tables, None)
        case ast.Query():
            return Uses(_escaping(tree, tables))
        case ast.Expr(first, operations):
            if isinstance(first, ast.Quoted) and _is_affix(first, operations):
                quoted = AFFIX
            return Uses.of_all([uses(first, tables, quoted), uses(operations, tables, None)])
        case ast.Binary(operator, right):
            return uses(right, tables, strings.after(operator))
        case ast.Case(subject, whens, otherwise):
            compared = uses(whens, tables, None if subject is None else VALUE)
            return Uses.of_all([compared, _uses_of([subject, otherwise], tables)])
        case ast.When(condition, result):
            return Uses.of_all([uses(condition, tables, quoted), uses(result, tables, VALUE)])
        case ast.Parenthesized(inner) | ast.Negation(inner):
            return uses(inner, tables, quoted)
        case Cons():
            return _uses_of(tree, tables, quoted)
        case Join():
            return _uses_of(tree.children, tables, VALUE if type(tree) in _OF_VALUES else None)
    return _NOTHING


def _uses_of(trees: Iterable[Any], tables: Tables, quoted: Strings = None) -> Uses:
    return Uses.of_all(
        [uses(tree, tables, quoted) for tree in trees if isinstance(tree, Join) and tree.children]
    )


def _uses_of_arguments(function: str, given: Any, tables: Tables, around: Strings) -> Uses:
    return Uses.of_all(
        uses(argument, tables, strings.in_argument(function, index, around))
        for index, argument in enumerate(given)
    )


def _is_affix(first: Any, operations: Any) -> bool:
    """Whether an expression starts as `"Mr. " || name` does."""
    match operations:
        case Cons(ast.Binary(operator, _), _):
            return operator.text == "||" and strings.admits(AFFIX, first.children[0].text)
    return False


def _is_aggregate(name: Any, arguments: Any) -> bool:
    count = built_in()[key(name.text)].get("aggregate")
    given = len(list(arguments.children[1])) if isinstance(arguments, ast.Arguments) else 0
    return count is not None and count.admits(given)


def _escaping(query: Any, tables: Tables) -> frozenset[ColumnReference]:
    """The columns that a query leaves to those around it. WITH, ORDER BY and LIMIT leave none."""
    definitions, first, compounds, _, _ = query.children
    tables = with_tables(definitions, tables)
    escaping: list[ColumnReference] = []
    for core in (first, *[compound.children[-1] for compound in compounds]):
        if isinstance(core, ast.Values):
            escaping += uses(core, tables).references
            continue
        _, results, sources, *clauses = core.children
        inputs, aliases = inputs_of(sources, tables), selection(results, tables).aliases
        later = _uses_of(clauses, tables).references - {
            ColumnReference(None, alias.name, quoted)
            for alias in aliases
            for quoted in (False, True)
        }
        for source, condition in _sources(sources):
            later |= _uses_of([condition], tables).references
            if isinstance(source, ast.TableFunction):
                later |= uses(source, tables).references
            else:  # A subquery in FROM does not see the sources beside it.
                escaping += uses(source, tables).references
        escaping += [r for r in later | uses(results, tables).references if not inputs.binds(r)]
    return frozenset(escaping)


@value
class Selection(Caching):
    """The result columns of a SELECT, before FROM says where they live."""

    uses: Uses = _NOTHING
    aliases: tuple[Alias, ...] = ()
    items: int = 0
    """How many are no star."""
    has_star: bool = False
    starred: frozenset[str] = NO_NAMES
    """Each `t` of a `t.*`."""

    @cached_property
    def has_any_star(self) -> bool:
        return self.has_star or bool(self.starred)


@fold
def selection(results: Any, tables: Tables) -> Selection:
    aliases: dict[str, Alias] = {}
    for result in results:
        if isinstance(result, ast.Item) and (name := alias_of(result.children[1])) is not None:
            used = uses(result, tables)
            aliases.setdefault(name, Alias(name, bool(used.aggregates), used.has_window))
    return Selection(
        uses(results, tables),
        tuple(aliases.values()),
        items=sum(isinstance(result, ast.Item) for result in results),
        has_star=any(isinstance(result, ast.Star) for result in results),
        starred=frozenset(
            read(r.children[0].text) for r in results if isinstance(r, ast.TableStar)
        ),
    )


def alias_of(alias: Any) -> str | None:
    (name,) = alias.children
    return None if name is None else read(name.text)


class Result(NamedTuple):
    """One column of a SELECT, with the stars spelled out."""

    name: str | None
    expr: Any = None
    is_alias: bool = True
    """Whether ORDER BY finds it by its name alone, as it does an alias or a part of a star."""


@fold
def results_of(core: Any, tables: Tables) -> tuple[Result, ...]:
    if isinstance(core, ast.Values):
        (first,) = core.children[0].children[0].children
        return tuple(
            Result(_column_name(expr) or f"column{position}", is_alias=False)
            for position, expr in enumerate(first, 1)
        )
    return spelled_out(core.children[1], read_by(core, tables))


def read_by(core: Any, tables: Tables) -> QueryInputs:
    """The sources of a SELECT. VALUES has none."""
    return QueryInputs() if isinstance(core, ast.Values) else inputs_of(core.children[2], tables)


def spelled_out(results: Any, inputs: QueryInputs) -> tuple[Result, ...]:
    """The result columns, but no more than it takes to see that there are too many."""
    return tuple(islice(_spelled_out(results, inputs), MOST_COLUMNS + 1))


def _spelled_out(results: Any, inputs: QueryInputs) -> Iterator[Result]:
    for result in results:
        match result:
            case ast.Star():
                yield from map(Result, inputs.columns())
            case ast.TableStar(label):
                yield from map(Result, inputs.labels[read(label.text)].columns)
            case ast.Item(expr, ast.Alias(None)):
                yield Result(_column_name(expr), expr, is_alias=False)
            case ast.Item(expr, alias):
                yield Result(alias_of(alias), expr)


def _column_name(expr: Any) -> str | None:
    while all(isinstance(operation, ast.Collate) for operation in expr.children[1]):
        match expr.children[0]:
            case ast.Parenthesized(inner):
                expr = inner
            case ast.Column(name) | ast.Quoted(name) | ast.Qualified(_, name):
                return read(name.text)
            case _:
                break
    return None


@fold
def inputs_of(clause: Any, tables: Tables) -> QueryInputs:
    first, joins = clause.children
    if first is None:
        return QueryInputs()
    inputs = QueryInputs((source_of(first, tables),))
    for join in joins:
        inputs = joined(inputs, join, tables)
    return inputs


@fold
def source_of(source: Any, tables: Tables) -> FromItem:
    what, alias = source.children
    if isinstance(source, ast.Table):
        relation = tables[read(what.text)]
    elif isinstance(source, ast.TableFunction):
        relation = tables.catalog.functions[key(what.children[0].text)]
    else:
        relation = Relation.of(None, column_names(what, tables))
    label = alias_of(alias)
    return FromItem(relation.name if label is None else label, relation)


def joined(inputs: QueryInputs, join: Any, tables: Tables) -> QueryInputs:
    joiner, source = join.children[0], source_of(join.children[1], tables)
    match join:
        case ast.Natural():
            source = source._replace(merged=inputs.names & source.relation.names)
        case ast.Joined(_, _, ast.Using(names)):
            source = source._replace(merged=frozenset(read(name.text) for name in names))
    is_right = isinstance(joiner, ast.RightJoiner)
    return QueryInputs((*inputs.sources, source), inputs.has_right_join or is_right)


def _sources(clause: Any) -> list[tuple[Any, ...]]:
    """Each source of a FROM, with its condition."""
    first, joins = clause.children
    if first is None:
        return []
    rest = [(*join.children, None)[1:3] for join in joins]
    return [(first, None), *rest]


def column_names(query: Any, tables: Tables) -> list[str | None]:
    definitions, first, *_ = query.children
    return [result.name for result in results_of(first, with_tables(definitions, tables))]


@fold
def with_tables(definitions: Any, tables: Tables) -> Tables:
    for definition in Nil() if definitions is None else definitions.children[1]:
        tables = tables.plus(defined_by(definition, tables))
    return tables


@fold
def defined_by(definition: Any, tables: Tables) -> Relation:
    name, header, body = definition.children
    relation = headed(name, header)
    return Relation.of(relation.name, relation.columns or column_names(body, tables.plus(relation)))


def headed(name: Any, header: Any) -> Relation:
    """A WITH table before its body. It has columns if its header lists them."""
    columns = [read(column.text) for column in header.children[0] or ()]
    return replace(Relation.of(read(name.text), columns), is_unfinished=True)


@fold
def table_names(tree: Any) -> frozenset[str]:
    """Every name that a FROM or an IN in the tree reads."""
    own = NO_NAMES
    match tree:
        case ast.Table(name, _) | ast.InTable(_, name) | ast.TableCall(name, _):
            own = frozenset({read(name.text)})
    parts = tree if isinstance(tree, Cons) else tree.children
    return own.union(*[table_names(part) for part in parts if isinstance(part, Join)])
