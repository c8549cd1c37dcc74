"""FROM: the unresolved columns can be bound after each source, and are bound after the last."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from chopchop import Cons, Nil, Space, done, pruner, refuse, union
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.catalog import Relation
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import new_name, read, spellings, unquote
from chopchop.pruners.sql.patterns import Pattern, exactly, lone
from chopchop.pruners.sql.scope import FromItem, QueryScope
from chopchop.pruners.sql.syntax import ast
from chopchop.pruners.sql.unresolved import UnresolvedColumns

_SUBQUERY = 7
"""The entries of the stack of SQLite's parser that a subquery in FROM takes."""
_MOST_TABLES = 64
"""SQLite's limit on a join. What views and subqueries add is left to the last check."""


@pruner
def from_clause(node: Any, unresolved: UnresolvedColumns) -> Any:
    first, rest = node.children
    if first is None:
        return node if unresolved.is_paid else refuse(unresolved.complaint)
    plan = None if unresolved.is_paid else _source_pattern(unresolved.plan())
    first = _steered(first, source(first, unresolved, False), plan)
    if (finished := done(first)) is None:
        return ast.From(first, rest)
    return ast.From(
        first, joins(rest, unresolved.plus(facts.source_of(finished, unresolved.outer.tables)))
    )


@pruner
def joins(node: Any, unresolved: UnresolvedColumns) -> Any:
    if isinstance(node, Nil):
        return node if unresolved.is_paid else refuse(unresolved.complaint)
    if len(unresolved.inputs.sources) == _MOST_TABLES:
        return refuse(f"SQLite allows at most {_MOST_TABLES} tables in a join")
    head, rest = node.children
    head = _steered(
        head,
        join(head, unresolved),
        None if unresolved.is_paid else _join_pattern(unresolved.plan()),
    )
    if (finished := done(head)) is None:
        return Cons(head, rest)
    tables, conditions = unresolved.outer.tables, unresolved.conditions
    if isinstance(finished, ast.Joined):
        conditions |= facts.uses(finished.children[2], tables).references
    inputs = facts.joined(unresolved.inputs, finished, tables)
    return Cons(head, joins(rest, replace(unresolved, inputs=inputs, conditions=conditions)))


def _steered(child: Any, allowed: Space, plan: Pattern | None) -> Any:
    """Puts the planned source first, where the search for a witness tries it before the others."""
    return allowed if plan is None else union(exactly(child, plan), allowed)


@pruner
def join(node: Any, unresolved: UnresolvedColumns) -> Any:
    inputs, natural = unresolved.inputs, isinstance(node, ast.Natural)
    if natural and (inputs.barred or (inputs.has_right_join and inputs.ambiguous)):
        return refuse("NATURAL could join on a column that is ambiguous, or may not be read")
    joiner, joined, *condition = node.children
    if inputs.ambiguous and (natural or inputs.ambiguous & inputs.merged):
        joiner = no_right_join(joiner)
    if isinstance(done(joiner), ast.RightJoiner):
        unresolved = unresolved.before_right_join()
    joined = source(joined, unresolved, natural)
    if natural:
        return ast.Natural(joiner, joined)
    if (finished := done(joined)) is None:
        return ast.Joined(joiner, joined, *condition)
    new = facts.source_of(finished, unresolved.outer.tables)
    return ast.Joined(joiner, joined, join_condition(condition[0], unresolved, new))


@pruner
def no_right_join(node: Any) -> Any:
    if isinstance(node, ast.RightJoiner):
        return refuse("RIGHT and FULL joins cannot be mixed with a join on an ambiguous column")
    return node


@pruner
def source(node: Any, unresolved: UnresolvedColumns, natural: bool) -> Any:
    what, label = node.children
    if isinstance(node, ast.Table):
        what = _table_name(what, unresolved, natural)
        finished = done(what)
        relation = finished and unresolved.outer.tables[read(finished.text)]
    elif unresolved.captured:
        return refuse("to RIGHT or FULL JOIN a subquery, qualify the columns in each earlier ON")
    else:
        room = unresolved.room if unresolved.selection.has_star else None
        outer = unresolved.outer.deeper(_SUBQUERY)
        what = outer.tables.subquery(what, outer, None if room is None else CountRange(1, room))
        finished = done(what)
        relation = finished and Relation.of(None, facts.column_names(finished, outer.tables))
    return type(node)(what, alias(label, unresolved, relation, natural) if relation else label)


def _table_name(name: Space, unresolved: UnresolvedColumns, natural: bool) -> Any:
    tables = unresolved.outer.tables
    catalog = tables.catalog

    def unknown(text: str) -> str:
        return catalog.unknown("table", unquote(text), [*tables.defined_names, *catalog.relations])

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
    if unresolved.fits(None, relation, natural):
        return ast.Alias(union(*choices, name.excluding(words(labels), ignore_case=True, why=why)))
    return ast.Alias(union(*choices, refuse(lambda: unresolved.objection(None, relation, natural))))


@pruner
def join_condition(node: Any, unresolved: UnresolvedColumns, new: FromItem) -> Any:
    (child,) = node.children
    clashes, overflow = unresolved.clashes(new.relation), unresolved.overflow(new)
    if isinstance(node, ast.Using):
        shared = (unresolved.joinable & new.relation.names) - new.relation.barred
        return ast.Using(using(child, shared, clashes, overflow))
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


@pruner
def using(node: Any, shared: frozenset[str], clashes: frozenset[str], least: int) -> Any:
    """Shared columns, each once: all of `clashes`, and at least `least`."""
    if isinstance(node, Nil):
        if clashes:
            return refuse(f'ambiguous column name: "{min(clashes)}". Add it to USING')
        return refuse("* would stand for too many columns") if least > 0 else node
    name, rest = node.children
    why = "USING takes a column that both sides have, once"
    name = union(
        *[name.among(spellings(n), ignore_case=True, why=why) for n in (clashes, shared - clashes)]
    )
    if (finished := done(name)) is None:
        return Cons(name, rest)
    taken = {read(finished.text)}
    return Cons(name, using(rest, shared - taken, clashes - taken, max(least - 1, 0)))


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
