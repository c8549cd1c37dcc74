"""Whole queries: WITH, each SELECT and its clauses, set operations, ORDER BY and LIMIT."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from chopchop import Cons, Nil, done, hint, pruner, refuse, union
from chopchop.pruners.sql import expressions, facts, results, sources, terms
from chopchop.pruners.sql.catalog import Catalog, Relation, Tables
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import key, new_name
from chopchop.pruners.sql.patterns import exactly, lone
from chopchop.pruners.sql.rehearsal import Rehearsal
from chopchop.pruners.sql.scope import NO_NAMES, QueryInputs, QueryScope
from chopchop.pruners.sql.syntax import ast
from chopchop.pruners.sql.unresolved import UnresolvedColumns
from chopchop.rules import Debts, narrow, require, rule, through

_DEFINITION = 8
"""The entries of the stack of SQLite's parser that the body of a WITH table takes."""
_VALUES = 2
"""The entries that a row of VALUES takes, beyond those of a result column."""


@pruner
def statement(node: Any, catalog: Catalog, require_limit: bool, rehearsal: Rehearsal | None) -> Any:
    (whole,) = node.children
    whole = query(whole, QueryScope(Tables(catalog, query), QueryInputs()), None)
    if require_limit:
        whole = limited(whole)
    if rehearsal and (finished := done(whole)) and (error := rehearsal.error(finished)):
        return refuse(f"SQLite says: {error}")
    return ast.Start(whole)


@pruner
def limited(node: Any) -> Any:
    """A LIMIT that is a plain number. A negative one is no limit to SQLite."""
    number = lone((ast.Literal, "[0-9]{1,18}"))
    match node:
        case ast.Query():
            return ast.Query(*node.children[:-1], limited(node.children[-1]))
        case ast.Limit(None):
            return refuse("the query must end with LIMIT and a number")
    patterns = (ast.Limit, number), (ast.Page, number, frozenset({"offset", ","}), number)
    return union(*[exactly(node, pattern, "LIMIT takes a plain number") for pattern in patterns])


@pruner
def query(
    node: Any, outer: QueryScope, width: CountRange | None, defines: Relation | None = None
) -> Any:
    """`width` bounds the number of its columns. It is the body of the WITH table `defines`."""
    if outer.stack < 0:
        return refuse(expressions.TOO_DEEP)
    if width and width.most == 0:
        return refuse("* would stand for too many columns")
    definitions, first, rest, order, limit = node.children
    if definitions is not None:
        definitions = with_clause(definitions, outer.detached().deeper(_DEFINITION))
        if (defined := done(definitions)) is None:
            return ast.Query(definitions, first, rest, order, limit)
        outer, defines = replace(outer, tables=facts.with_tables(defined, outer.tables)), None
    first = core(first, outer, width, False)
    if (leading := done(first)) is None:
        return ast.Query(definitions, first, rest, order, limit)
    names = [result.name for result in facts.results_of(leading, outer.tables)]
    if len(names) > facts.MOST_COLUMNS:
        return refuse(f"SQLite allows at most {facts.MOST_COLUMNS:,} result columns")
    if defines:
        itself = replace(Relation.of(defines.name, defines.columns or names), is_unfinished=True)
        outer = replace(outer, tables=outer.tables.plus(itself))
    width = CountRange(len(names), len(names))
    if defines:
        rest = through.given(compound_in_definition.given(outer, width), False)(rest)
    else:
        rest = compounds(rest, outer, width, False)
    if (following := done(rest)) is not None:
        cores = (leading, *[compound.children[-1] for compound in following])
        if isinstance(cores[-1], ast.Values):
            why = "VALUES takes no ORDER BY or LIMIT. Put it in the FROM of a SELECT"
            order = exactly(order, (ast.Order, None), why)
            limit = exactly(limit, (ast.Limit, None), why)
        else:
            order, limit = order_clause(order, cores, outer), limit_clause(limit, outer.detached())
    return ast.Query(definitions, first, rest, order, limit)


# WITH


@pruner
def with_clause(node: Any, scope: QueryScope) -> Any:
    recursive, chain = node.children
    return ast.With(recursive, through.given(with_table, (scope, NO_NAMES))(chain))


@rule
def with_table(
    node: Any, before: tuple[QueryScope, frozenset[str]]
) -> tuple[QueryScope, frozenset[str]]:
    """A WITH table is seen by those before it too, so it may not take a name that they read."""
    scope, taken = before
    tree = narrow(node, lambda space: definition(space, scope, taken))
    relation = facts.defined_by(tree, scope.tables)
    taken |= facts.table_names(tree) | {str(relation.name)}
    return replace(scope, tables=scope.tables.plus(relation)), taken


@pruner
def definition(node: Any, scope: QueryScope, taken: frozenset[str]) -> Any:
    name, header, body = node.children
    why = "this WITH has already defined or read a table of that name"
    name = new_name(name).excluding(scope.tables.catalog.words(taken), ignore_case=True, why=why)
    header = column_list(header)
    if done(name) and done(header):
        relation = facts.headed(done(name), done(header))
        width = (
            CountRange(len(relation.columns), len(relation.columns)) if relation.columns else None
        )
        body = query(body, replace(scope, tables=scope.tables.plus(relation)), width, relation)
    return ast.Definition(name, header, body)


@pruner
def column_list(node: Any) -> Any:
    names, materialization = node.children
    return ast.Header(expressions.new_names(names), materialization)


# SELECT


@pruner
def compounds(node: Any, outer: QueryScope, width: CountRange, may_recurse: bool) -> Any:
    if isinstance(node, Cons | Nil):
        return node.map(lambda child: compounds(child, outer, width, may_recurse))
    *operator, select = node.children
    may_recurse &= isinstance(node, ast.Compound)
    return type(node)(*operator, core(select, outer, width, may_recurse))


@rule
def compound_in_definition(
    node: Any, outer: QueryScope, width: CountRange, has_recursed: bool
) -> bool:
    """A later SELECT of a WITH table, and whether it reads that table. Only the last one may."""
    require(not has_recursed, "the SELECT that reads its own WITH table must be the last")
    *_, select = narrow(node, lambda space: compounds(space, outer, width, True)).children
    return facts.read_by(select, outer.tables).is_recursive


@pruner
def core(node: Any, outer: QueryScope, width: CountRange | None, may_recurse: bool) -> Any:
    if isinstance(node, ast.Values):
        scope = QueryScope(outer.tables, QueryInputs(), outer, outer.stack - _VALUES)
        return ast.Values(values_rows(node.children[0], scope, width or CountRange(1, None)))
    quantifier, columns, clause, where, grouping, windows = node.children
    tables = outer.tables
    scope = outer.of_results
    if width is None or width.most is None:
        columns = results.results(columns, scope)
    else:
        columns = results.counted_results(columns, scope, width)
    if (chosen := done(columns)) is None:
        return ast.Core(quantifier, columns, clause, where, grouping, windows)

    selection = facts.selection(chosen, tables)
    stars = width.less(selection.items) if width and selection.has_any_star else None
    may_recurse &= not (selection.uses.aggregates or selection.uses.has_window)
    clause = sources.from_clause(clause, UnresolvedColumns(outer, selection, stars, may_recurse))
    if (joined := done(clause)) is None:
        return ast.Core(quantifier, columns, clause, where, grouping, windows)

    scope = QueryScope(
        tables, facts.inputs_of(joined, tables), outer, outer.stack, selection.aliases
    )
    where = expressions.expression(where, scope)
    grouping = grouping_clause(grouping, chosen, scope)
    if grouped := done(grouping):
        scope = scope.aggregating(_aggregates(selection, grouped))
        windows = window_clause(windows, scope, selection.uses.window_names)
    return ast.Core(quantifier, columns, clause, where, grouping, windows)


@pruner
def values_rows(node: Any, scope: QueryScope, width: CountRange) -> Any:
    """The first row decides how wide the others are."""
    if isinstance(node, Nil):
        return node
    first, rest = node.children
    first = expressions.row(first, scope, width)
    if finished := done(first):
        rest = expressions.row(rest, scope, expressions.width_of(finished))
    return Cons(first, rest)


def _aggregates(selection: facts.Selection, grouping: Any) -> bool:
    return bool(selection.uses.aggregates or grouping.children[0])


@pruner
def grouping_clause(node: Any, columns: Any, scope: QueryScope) -> Any:
    keys, having = node.children
    assert scope.inputs is not None
    if keys is not None:
        if scope.inputs.is_recursive:
            return refuse("a recursive SELECT cannot have GROUP BY")
        plain = terms.groupable(columns, scope.inputs, scope.tables)
        keys = terms.terms(keys, replace(scope, reach="none"), plain, NO_NAMES)
    elif having is not None and not facts.uses(columns, scope.tables).aggregates:
        return refuse("HAVING needs GROUP BY, or an aggregate among the result columns")
    return ast.Grouping(keys, having and expressions.expression(having, scope.aggregating(True)))


@pruner
def window_clause(node: Any, scope: QueryScope, used: frozenset[str]) -> Any:
    """Each window that the result columns have `used` is a debt, which its definition pays."""
    (chain,) = node.children
    if chain is None:
        return refuse(_no_such_window(min(used))) if used else node
    # A window is read where it is used, and the result columns see no alias.
    inner = replace(scope.deeper(8), hides_aliases=True, reach="none")
    start = Debts().owe(*sorted(used)), NO_NAMES
    return ast.Windows(through.given(window_definition.given(inner), start, _all_defined)(chain))


@rule
def window_definition(
    node: Any, scope: QueryScope, before: tuple[Debts, frozenset[str]]
) -> tuple[Debts, frozenset[str]]:
    debts, taken = before
    tree = narrow(node, lambda space: named_window(space, scope, debts, taken))
    name = key(tree.children[0].text)
    return debts.pay(name), taken | {name}


@pruner
def named_window(node: Any, scope: QueryScope, debts: Debts, taken: frozenset[str]) -> Any:
    name, window = node.children
    name = new_name(name).excluding(taken, ignore_case=True, why="this window is already defined")
    if debts:
        name = hint(name.among(frozenset(debts), ignore_case=True), name)
    return ast.NamedWindow(name, expressions.window(window, scope))


def _all_defined(state: tuple[Debts, frozenset[str]]) -> None:
    debts, _ = state
    debts.settle(_no_such_window)


def _no_such_window(name: str) -> str:
    return f'no such window: "{name}". Define it with WINDOW'


# ORDER BY and LIMIT


@pruner
def order_clause(node: Any, cores: tuple[Any, ...], outer: QueryScope) -> Any:
    (keys,), tables = node.children, outer.tables
    if keys is None:
        return node
    if len(cores) > 1:
        return ast.Order(terms.compound_terms(keys, cores, tables))
    _, columns, clause, _, grouping, windows = cores[0].children
    selection, inputs = facts.selection(columns, tables), facts.inputs_of(clause, tables)
    scope = QueryScope(
        tables,
        inputs,
        outer,
        outer.stack,
        selection.aliases,
        reach="none",
        aggregates=_aggregates(selection, grouping),
        windows=True,
        window_names=frozenset(key(named.children[0].text) for named in windows.children[0] or ()),
    )
    chosen = facts.spelled_out(columns, inputs)
    names = scope.visible.refused.intersection(result.name for result in chosen if result.is_alias)
    return ast.Order(terms.terms(keys, scope, frozenset(range(1, len(chosen) + 1)), names))


@pruner
def limit_clause(node: Any, scope: QueryScope) -> Any:
    match node:
        case ast.Limit(count):
            return ast.Limit(expressions.expression(count, scope))
        case ast.Page(first, separator, second):
            first, second = (expressions.expression(part, scope) for part in (first, second))
            return ast.Page(first, separator, second)
