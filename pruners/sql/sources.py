"""FROM: the unresolved columns can be bound after each source, and are bound after the last."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from chopchop import Cons, Space, done, hint, pruner, refuse, union
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.catalog import Relation, Tables
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import key, new_name, read, spellings, unquote
from chopchop.pruners.sql.patterns import Pattern, exactly, lone
from chopchop.pruners.sql.scope import FromItem, QueryScope
from chopchop.pruners.sql.syntax import ast
from chopchop.pruners.sql.unresolved import UnresolvedColumns
from chopchop.rules import Debts, narrow, prefer, require, rule, through, word

_SUBQUERY = 7
"""The entries of the stack of SQLite's parser that a subquery in FROM takes."""
_ARGUMENTS = 4
"""The entries that the arguments of a table-valued function take."""
_MOST_TABLES = 64
"""SQLite's limit on a join. What views and subqueries add is left to the last check."""


@pruner
def from_clause(node: Any, unresolved: UnresolvedColumns) -> Any:
    first, rest = node.children
    if first is None:
        return node if unresolved.is_paid else refuse(unresolved.complaint)
    first = _paying(first, source(first, unresolved, False), unresolved, _source_pattern)
    if (finished := done(first)) is None:
        return ast.From(first, rest)
    after = _after_arguments(unresolved, finished)
    after = after.plus(facts.source_of(finished, unresolved.outer.tables))
    return ast.From(first, through.given(next_join, after, _require_paid)(rest))


@rule
def next_join(node: Any, unresolved: UnresolvedColumns) -> UnresolvedColumns:
    has_room = len(unresolved.inputs.sources) < _MOST_TABLES
    require(has_room, f"SQLite allows at most {_MOST_TABLES} tables in a join")
    tree = narrow(
        node, lambda space: _paying(space, join(space, unresolved), unresolved, _join_pattern)
    )
    unresolved = _after_arguments(unresolved, tree.children[1])
    tables, conditions = unresolved.outer.tables, unresolved.conditions
    if isinstance(tree, ast.Joined):
        conditions |= facts.uses(tree.children[2], tables).references
    inputs = facts.joined(unresolved.inputs, tree, tables)
    return replace(unresolved, inputs=inputs, conditions=conditions)


def _after_arguments(unresolved: UnresolvedColumns, finished: Any) -> UnresolvedColumns:
    if not isinstance(finished, ast.TableFunction):
        return unresolved
    return unresolved.after_call(facts.uses(finished, unresolved.outer.tables).references)


def _require_paid(unresolved: UnresolvedColumns) -> None:
    require(unresolved.is_paid, unresolved.complaint)


def _paying(
    space: Any,
    allowed: Space,
    unresolved: UnresolvedColumns,
    pattern_of: Callable[[FromItem], Pattern],
) -> Any:
    """`allowed`, where the search for a witness first tries the source that is planned.

    The plan is more than a hint where `source` would refuse its subquery as too wide or too deep,
    or because it could hide a borrowed column. That one subquery is known to fit, and without it
    the debts might never be paid.
    """
    if unresolved.is_paid:
        return allowed

    def planned() -> Any:
        return exactly(space, pattern_of(unresolved.plan))

    is_narrow = unresolved.selection.has_star and unresolved.room is not None
    if is_narrow or unresolved.borrowed_names or unresolved.outer.stack < _SUBQUERY:
        return union(planned(), allowed)
    return hint(planned, allowed)


@pruner
def join(node: Any, unresolved: UnresolvedColumns) -> Any:
    inputs, natural = unresolved.inputs, isinstance(node, ast.Natural)
    if natural and (inputs.barred or (inputs.has_right_join and inputs.ambiguous)):
        return refuse("NATURAL could join on a column that is ambiguous, or may not be read")
    joiner, joined, *condition = node.children
    if inputs.ambiguous and (natural or inputs.ambiguous & inputs.merged):
        joiner = no_right_join(joiner)
    if isinstance(done(joiner), ast.RightJoiner):
        unresolved, joined = unresolved.before_right_join(), no_function(joined)
    joined = source(joined, unresolved, natural)
    if natural:
        return ast.Natural(joiner, joined)
    if (finished := done(joined)) is None:
        return ast.Joined(joiner, joined, *condition)
    new = facts.source_of(finished, unresolved.outer.tables)
    unresolved = _after_arguments(unresolved, finished)
    return ast.Joined(joiner, joined, join_condition(condition[0], unresolved, new))


@pruner
def no_right_join(node: Any) -> Any:
    if isinstance(node, ast.RightJoiner):
        return refuse("RIGHT and FULL joins cannot be mixed with a join on an ambiguous column")
    return node


@pruner
def no_function(node: Any) -> Any:
    if isinstance(node, ast.TableFunction):
        return refuse("a table-valued function cannot come after RIGHT JOIN or FULL JOIN")
    return node


@pruner
def source(node: Any, unresolved: UnresolvedColumns, natural: bool) -> Any:
    what, label = node.children
    if isinstance(node, ast.Table):
        what = _table_name(what, unresolved, natural)
        finished = done(what)
        relation = finished and unresolved.outer.tables[read(finished.text)]
    elif isinstance(node, ast.TableFunction):
        tables = unresolved.outer.tables
        finished = done(what := table_call(what, unresolved, natural))
        relation = finished and tables.catalog.functions[key(finished.children[0].text)]
        if finished:
            unresolved = unresolved.after_call(facts.uses(finished, tables).references)
    elif unresolved.borrowed_names:
        return refuse("to join a subquery here, qualify the outer columns in earlier arguments")
    elif unresolved.captured:
        return refuse("to RIGHT or FULL JOIN a subquery, qualify the columns in each earlier ON")
    else:
        room = unresolved.room if unresolved.selection.has_star else None
        outer = unresolved.outer.deeper(_SUBQUERY)
        what = outer.tables.subquery(what, outer, None if room is None else CountRange(1, room))
        finished = done(what)
        relation = finished and Relation.of(None, facts.column_names(finished, outer.tables))
    return type(node)(what, alias(label, unresolved, relation, natural) if relation else label)


@pruner
def table_call(node: Any, unresolved: UnresolvedColumns, natural: bool) -> Any:
    (name, given), tables = node.children, unresolved.outer.tables
    functions = {
        function: relation
        for function, relation in tables.catalog.functions.items()
        if function not in tables.defined_names and function not in tables.catalog.relations
    }

    def why(text: str) -> str:
        if key(text) in functions:
            return unresolved.objection(None, functions[key(text)], natural)
        return _no_such_table(tables, text, functions)

    fitting = [each for each in functions if unresolved.fitting_labels(functions[each], natural)]
    name = name.among(fitting, ignore_case=True, why=why)
    if finished := done(name):
        function = key(finished.text)
        scope = unresolved.argument_scope(functions[function], natural).deeper(_ARGUMENTS)
        wrong = f"{function}() takes a JSON value, and may take a path"
        given = expressions.counted(given, CountRange(1, 2), (function, 0, None), scope, wrong)
    return ast.TableCall(name, given)


def _no_such_table(tables: Tables, text: str, functions: Iterable[str]) -> str:
    """Before a bracket shows it, the name of a table cannot be told from that of a function."""
    real = [*tables.defined_names, *tables.catalog.relations]
    real += get_close_matches(key(text), functions, n=1)
    return tables.catalog.unknown("table", unquote(text), real)


def _table_name(name: Space, unresolved: UnresolvedColumns, natural: bool) -> Any:
    tables = unresolved.outer.tables
    catalog = tables.catalog

    def unknown(text: str) -> str:
        if key(text) in catalog.functions:
            return f"{text}() needs an argument, and cannot come after RIGHT JOIN or FULL JOIN"
        return _no_such_table(tables, text, catalog.functions)

    def unfit(text: str) -> str:
        return unresolved.objection(None, tables[read(text)], natural)

    known = name.among(catalog.table_words, ignore_case=True, why=unknown)
    if tables.defined:
        known = union(
            name.among(catalog.words(tables.defined_names), ignore_case=True, why=unknown), known
        )
    if refused := unresolved.unfit_tables(natural):
        return known.excluding(catalog.words(refused), ignore_case=True, why=unfit)
    return known


@pruner
def alias(node: Any, unresolved: UnresolvedColumns, relation: Relation, natural: bool) -> Any:
    (name,) = node.children
    if name is None:
        if unresolved.fits(relation.name, relation, natural):
            return node
        return refuse(lambda: unresolved.objection(relation.name, relation, natural))

    def why(text: str) -> str:
        return unresolved.objection(read(text), relation, natural)

    name, words = new_name(name), unresolved.outer.tables.catalog.words
    labels = frozenset(q for q in (*unresolved.wanted, *unresolved.inputs.labels) if q is not None)
    paying = frozenset(q for q in labels if unresolved.fits(q, relation, natural))
    choices = [name.among(words(paying), ignore_case=True)] if paying else []
    if not unresolved.fits(None, relation, natural):
        objection = refuse(lambda: unresolved.objection(None, relation, natural))
        return ast.Alias(union(*choices, objection))
    allowed = name.excluding(words(labels - paying), ignore_case=True, why=why)
    return ast.Alias(hint(union(*choices), allowed))


@pruner
def join_condition(node: Any, unresolved: UnresolvedColumns, new: FromItem) -> Any:
    (child,) = node.children
    clashes, overflow = unresolved.clashes(new.relation), unresolved.overflow(new)
    if isinstance(node, ast.Using):
        shared = (unresolved.joinable & new.relation.names) - new.relation.barred
        start = _UsingList(shared | clashes, Debts().owe(*sorted(clashes)), overflow)
        return ast.Using(through.given(using_column, start, _UsingList.require_enough)(child))
    if clashes:
        name = unresolved.outer.tables.catalog.written.get(min(clashes), min(clashes))
        return refuse(
            f'ambiguous column name: "{name}". Put its table before it, or join with USING'
        )
    if overflow:
        return refuse(f"* must stand for {unresolved.width} columns here")
    outer, inputs, aliases = (
        unresolved.outer,
        unresolved.plus(new).inputs,
        unresolved.selection.aliases,
    )
    # A later source could capture an outer column that has no qualifier.
    scope = QueryScope(
        outer.tables, inputs, outer, outer.stack, aliases, hides_aliases=True, reach="qualified"
    )
    return ast.On(expressions.expression(child, scope))


class _UsingList(NamedTuple):
    """What the rest of a USING may name, and what it must."""

    shared: frozenset[str]
    clashes: Debts
    """The columns that are ambiguous unless they are named."""
    least: int
    """How many more must be named for a star to fit."""

    def require_enough(self) -> None:
        self.clashes.settle(lambda name: f'ambiguous column name: "{name}". Add it to USING')
        require(self.least == 0, "* would stand for too many columns")


@rule
def using_column(leaf: Any, before: _UsingList) -> _UsingList:
    shared, clashes, least = before
    if clashes:
        prefer(leaf, lambda space: space.among(spellings(clashes), ignore_case=True))
    why = "USING takes a column that both sides have, once"
    name = read(word(leaf, among=spellings(shared), ignore_case=True, why=why))
    return _UsingList(shared - {name}, clashes.pay(name), max(least - 1, 0))


def _join_pattern(plan: FromItem) -> Pattern:
    names = [spellings([name]) for name in sorted(plan.merged)]
    condition = (ast.Using, (Cons, *names)) if names else (ast.On, None)
    return (ast.Joined, (ast.Comma,), _source_pattern(plan), condition)


def _source_pattern(plan: FromItem) -> Pattern:
    label, relation, _ = plan
    named = _alias_pattern(None if label == relation.name else label)
    if relation.name is not None:
        return (ast.Table, spellings([relation.name]), named)
    one = lone((ast.Literal, frozenset("1")))
    results = (Cons, *[(ast.Item, one, _alias_pattern(name)) for name in relation.columns])
    clauses = (
        (ast.From, None, None),
        (ast.Where, None),
        (ast.Grouping, None, None),
        (ast.Windows, None),
    )
    core = (ast.Core, None, results, *clauses)
    return (
        ast.Derived,
        (ast.Query, None, core, (Cons,), (ast.Order, None), (ast.Limit, None)),
        named,
    )


def _alias_pattern(name: str | None) -> Pattern:
    return (ast.Alias, None if name is None else spellings([name]) - {"match", "regexp"})
