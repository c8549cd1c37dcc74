"""What the names in an expression can mean."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, NamedTuple

from chopchop.pruners.sql.catalog import Relation, Tables
from chopchop.pruners.sql.names import BOOLEANS, ROWIDS, key
from chopchop.pruners.values import Caching, value

Reach = Literal["all", "qualified", "none"]

NO_NAMES: frozenset[str] = frozenset()
STACK = 82
"""The entries of the stack of SQLite's parser, of 100, that the innermost SELECT leaves free."""


class ColumnReference(NamedTuple):
    """A column, as an expression names it."""

    label: str | None
    name: str
    may_be_string: bool = False
    """It is in double quotes in the place of a value, so it is a string if it names no column."""


class Alias(NamedTuple):
    """The name that AS gives to a result column, and what that column holds."""

    name: str
    has_aggregate: bool
    has_window: bool


class FromItem(NamedTuple):
    """One source of a FROM. Its label is its alias, or else the name of its table."""

    label: str | None
    relation: Relation
    merged: frozenset[str] = NO_NAMES
    """The columns that USING or NATURAL makes one with those on the left."""

    @staticmethod
    def claiming(label: str | None, names: frozenset[str]) -> FromItem:
        """Stands in for a source that is still to come, so that its names mean nothing else."""
        return FromItem(label, Relation(None, (), barred=names))


@value
class QueryInputs(Caching):
    """The sources of one FROM, as far as it has been written."""

    sources: tuple[FromItem, ...] = ()
    has_right_join: bool = False

    @cached_property
    def labels(self) -> dict[str, Relation]:
        return {label: relation for label, relation, _ in self.sources if label is not None}

    @cached_property
    def names(self) -> frozenset[str]:
        return NO_NAMES.union(*[source.relation.names for source in self.sources])

    @cached_property
    def barred(self) -> frozenset[str]:
        return NO_NAMES.union(*[source.relation.barred for source in self.sources])

    @cached_property
    def set_aside(self) -> frozenset[str]:
        """The names that `FromItem.claiming` has taken."""
        return NO_NAMES.union(*[s.relation.barred for s in self.sources if not s.relation.columns])

    @cached_property
    def merged(self) -> frozenset[str]:
        return NO_NAMES.union(*[source.merged for source in self.sources])

    @cached_property
    def ambiguous(self) -> frozenset[str]:
        seen = ambiguous = NO_NAMES
        for _, relation, merged in self.sources:
            ambiguous |= (seen & relation.names) - merged
            seen |= relation.names
        return ambiguous

    @cached_property
    def found(self) -> frozenset[str]:
        """The names for which SQLite looks no further, to an alias or an outer query."""
        return self.names | ROWIDS if self.sources else self.names

    @cached_property
    def readable(self) -> frozenset[str]:
        """The columns that need no qualifier."""
        if len(self.sources) == 1:
            return self.sources[0].relation.readable
        return self.names - self.ambiguous - self.barred

    @property
    def is_recursive(self) -> bool:
        return any(source.relation.is_unfinished for source in self.sources)

    def binds(self, reference: ColumnReference) -> bool:
        if reference.label is None:
            return reference.name in self.found
        return reference.label in self.labels

    def columns(self) -> list[str | None]:
        """What `*` stands for."""
        return [
            c for _, relation, merged in self.sources for c in relation.columns if c not in merged
        ]


class Visible(NamedTuple):
    """The columns that an expression can name without a qualifier."""

    readable: frozenset[str]
    refused: frozenset[str]
    """Names that mean something here which may not be used. They hide those further out."""
    is_open: bool
    """Whether a FROM that is still to come may bind any other name."""


@value
class QueryScope(Caching):
    """One SELECT's names, those of the queries around it, and what may be called here.

    In `SELECT age AS years FROM users WHERE ...`, the scope of the condition has `users` as its
    `inputs` and `years` among its `aliases`, and it allows no aggregate.
    """

    tables: Tables
    inputs: QueryInputs | None
    """None in the result columns, whose FROM is still to come."""
    outer: QueryScope | None = None
    stack: int = STACK
    """How many entries the parser's stack has left."""
    aliases: tuple[Alias, ...] = ()
    hides_aliases: bool = False
    """SQLite may find the aliases here, and they may not be used."""
    reach: Reach = "all"
    """Which names of outer queries may be used."""
    aggregates: bool = False
    windows: bool = False
    window_names: frozenset[str] = NO_NAMES

    def deeper(self, entries: int) -> QueryScope:
        return self._nested(entries, self.reach, self.aggregates, self.windows)

    def detached(self) -> QueryScope:
        """The same tables, and no column."""
        return QueryScope(self.tables, QueryInputs(), stack=self.stack)

    def around_subquery(self, entries: int) -> QueryScope:
        return self._nested(entries, self.reach, False, False)

    def in_aggregate(self) -> QueryScope:
        """An aggregate of an outer query's columns would belong to that query."""
        return self._nested(0, self.reach if self.inputs is None else "none", False, False)

    def in_window(self) -> QueryScope:
        return self._nested(0, self.reach, self.aggregates, False)

    def aggregating(self, is_allowed: bool) -> QueryScope:
        return self._nested(0, self.reach, is_allowed, self.windows)

    @cached_property
    def of_results(self) -> QueryScope:
        """The scope of the result columns of a SELECT that stands here."""
        return QueryScope(self.tables, None, self, self.stack, aggregates=True, windows=True)

    def _nested(self, entries: int, reach: Reach, aggregates: bool, windows: bool) -> QueryScope:
        """Each way of nesting is made once, so that what it caches is not worked out again."""
        if (found := self._inner.get(way := (entries, reach, aggregates, windows))) is None:
            found = self._inner[way] = QueryScope(
                *(self.tables, self.inputs, self.outer, self.stack - entries, self.aliases),
                *(self.hides_aliases, reach, aggregates, windows, self.window_names),
            )
        return found

    @cached_property
    def _inner(self) -> dict[tuple[int, Reach, bool, bool], QueryScope]:
        return {}

    @cached_property
    def visible(self) -> Visible:
        outer = self.outer.visible if self.outer else Visible(NO_NAMES, NO_NAMES, False)
        if (inputs := self.inputs) is None:
            return Visible(NO_NAMES, NO_NAMES, True)
        own = inputs.found.union([alias.name for alias in self.aliases])
        readable = inputs.readable.union(
            [a.name for a in self.aliases if a.name not in inputs.found and self._allows(a)]
        )
        if self.reach != "all":
            return Visible(readable, (own | outer.readable | outer.refused) - readable, False)
        readable |= outer.readable - own
        return Visible(readable, (own | outer.refused) - readable, outer.is_open)

    def _allows(self, alias: Alias) -> bool:
        return (
            not self.hides_aliases
            and self.aggregates >= alias.has_aggregate
            and self.windows >= alias.has_window
        )

    @cached_property
    def labels(self) -> tuple[dict[str, Relation], bool]:
        """The qualifiers in reach, and whether a FROM that is still to come may bind any other."""
        if self.inputs is None:
            return {}, True
        if self.outer is None or self.reach == "none":
            return self.inputs.labels, False
        labels, is_open = self.outer.labels
        return labels | self.inputs.labels, is_open

    @cached_property
    def coined(self) -> frozenset[str]:
        """The names that the query has defined so far, and no table or view has."""
        relations = [*self.tables.defined]
        if self.inputs:
            relations += [s.relation for s in self.inputs.sources if s.relation.name is None]
        names = [name for relation in relations for name in relation.readable]
        names += [alias.name for alias in self.aliases]
        own = frozenset(n for n in names if n not in self.tables.catalog.having) - BOOLEANS
        return own | self.outer.coined if self.outer else own

    def resolves(self, reference: ColumnReference) -> bool:
        """Whether a subquery may leave `reference` to this scope."""
        if reference.label is None:
            readable, refused, is_open = self.visible
            if reference.name in readable:
                return True
            return (is_open or reference.may_be_string) and reference.name not in refused
        labels, is_open = self.labels
        if reference.label in labels:
            return reference.name in labels[reference.label].readable
        return is_open

    def may_have(self, name: str) -> bool:
        """Whether `name` in double quotes is, or may turn out to be, a column and no string."""
        is_known = name in self.tables.catalog.having or name in self.coined
        return name in self.visible.readable or (self.visible.is_open and is_known)

    def why_not(self, name: str) -> str:
        """Why the column `name` is refused without a qualifier."""
        scope: QueryScope | None = self
        in_reach = True
        while scope and (inputs := scope.inputs):
            alias = next((alias for alias in scope.aliases if alias.name == key(name)), None)
            if key(name) in inputs.set_aside:
                return f'ambiguous column name: "{name}". Put its table before it'
            if key(name) in inputs.barred:
                return f'the column "{name}" may not be read'
            if not in_reach and (alias or key(name) in inputs.found):
                return f'"{name}" belongs to an outer query, and cannot be used here'
            if key(name) in inputs.found - inputs.names:
                return f'no such column: "{name}". Name the table that has it'
            if key(name) in inputs.found:
                return f'ambiguous column name: "{name}". Put its table before it'
            if alias:
                kind = "an aggregate" if alias.has_aggregate else "a result column"
                kind = "a window function" if alias.has_window else kind
                return f'"{name}" stands for {kind}, and cannot be used here'
            in_reach &= scope.reach == "all"
            scope = scope.outer
        catalog, (readable, _, is_open) = self.tables.catalog, self.visible
        real = {*catalog.having, *self.coined, *readable} if is_open else readable
        ambiguous = self.inputs.ambiguous - self.inputs.barred if self.inputs else NO_NAMES
        return catalog.unknown("column", name, (real | ambiguous) - ROWIDS)
