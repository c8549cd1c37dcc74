"""The columns that a FROM still has to bind, and one way to bind them."""

from __future__ import annotations

from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

from chopchop.pruners.sql.catalog import Relation
from chopchop.pruners.sql.facts import Selection
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import ROWIDS
from chopchop.pruners.sql.scope import NO_NAMES, ColumnReference, FromItem, QueryInputs, QueryScope
from chopchop.pruners.values import Caching, value

_CANDIDATES = 12
"""Tables that a plan looks at before it settles for a subquery."""


@value
class UnresolvedColumns(Caching):
    """What a FROM, as far as it has been written, owes to the result columns before it.

    A debt is a name that is used and that no source has yet. After `SELECT o.total, name FROM
    users`, the one debt is a source labelled `o` with a column `total`, and `, orders o` pays it.

    The debts can always be paid: a subquery such as `(SELECT 1 a, 1 b) t` binds any names, and
    USING mends any ambiguity that it brings. `fits` refuses each source after which that would be
    false, and `plan` gives the next source of one FROM that pays.
    """

    outer: QueryScope
    selection: Selection
    width: CountRange | None
    """How many columns the stars must stand for."""
    may_recurse: bool
    inputs: QueryInputs = QueryInputs()
    conditions: frozenset[ColumnReference] = frozenset()
    """The columns in ON so far. A later source must not change what they mean."""
    captured: frozenset[str] = NO_NAMES
    """Names in ON that the next source may not have: a RIGHT JOIN would give them to it."""
    borrowed: frozenset[ColumnReference] = frozenset()
    """The outer columns that table-valued functions were given. No later source may hide one."""

    def before_right_join(self) -> UnresolvedColumns:
        captured = frozenset(name for label, name, _ in self.conditions if label is None)
        return replace(self, inputs=QueryInputs(self.inputs.sources, True), captured=captured)

    def plus(self, source: FromItem) -> UnresolvedColumns:
        return replace(
            self, inputs=QueryInputs((*self.inputs.sources, source), self.inputs.has_right_join)
        )

    def after_call(self, given: frozenset[ColumnReference]) -> UnresolvedColumns:
        """After the arguments of a table-valued function, which name the columns `given`."""
        borrowed = frozenset(each for each in given if not self.inputs.binds(each))
        return replace(self, conditions=self.conditions | given, borrowed=self.borrowed | borrowed)

    def argument_scope(self, function: Relation, natural: bool) -> QueryScope:
        """The sources on the left and the outer queries, less what a later source has to bind."""
        outer, labels = self.outer, self.fitting_labels(function, natural)
        choices = {label: self.plus(FromItem(label, function)).debts for label in labels}
        own, owed = min(choices.items(), key=lambda choice: len(choice[1]))
        claims = [FromItem.claiming(label, NO_NAMES) for label in (own, *owed)]
        names = owed.get(None, NO_NAMES) | ROWIDS
        later = QueryInputs((*claims, FromItem.claiming(None, names)))
        inputs = QueryInputs((*self.inputs.sources, FromItem.claiming(None, function.names)))
        around = QueryScope(outer.tables, later, outer, outer.stack)
        aliases = self.selection.aliases
        return QueryScope(outer.tables, inputs, around, outer.stack, aliases, hides_aliases=True)

    def fitting_labels(self, relation: Relation, natural: bool) -> list[str | None]:
        return [label for label in (None, *self.debts) if self.fits(label, relation, natural)]

    @cached_property
    def borrowed_names(self) -> frozenset[str]:
        return frozenset(name for label, name, _ in self.borrowed if label is None)

    @cached_property
    def wanted(self) -> dict[str | None, frozenset[str]]:
        """The columns that are named under each qualifier, and under None those without one."""
        wanted: dict[str | None, frozenset[str]] = dict.fromkeys(self.selection.starred, NO_NAMES)
        for label, name, _ in self.selection.uses.references | self.conditions:
            wanted[label] = wanted.get(label, NO_NAMES) | {name}
        return wanted

    @cached_property
    def unqualified(self) -> frozenset[str]:
        """The names that must stay unambiguous."""
        names = self.wanted.get(None, NO_NAMES)
        # Left of a RIGHT JOIN, a star stands for a merged column without its table.
        if self.inputs.has_right_join and self.selection.has_any_star:
            return names | self.inputs.merged
        return names

    @cached_property
    def debts(self) -> dict[str | None, frozenset[str]]:
        """The part of `wanted` that this FROM must still bind, qualified names first."""
        inputs, outer, uses = self.inputs, self.outer, self.selection.uses
        unpaid = [r for r in uses.references if not inputs.binds(r) and not outer.resolves(r)]
        if inputs.sources or self.width:
            # A table has a rowid only while it is alone, and so not if a star needs more.
            kept = inputs.names if self.width else inputs.readable | inputs.names
            unpaid += [ColumnReference(None, name) for name in (self.unqualified & ROWIDS) - kept]
        for columns in uses.aggregates:
            # An aggregate of an outer query's columns alone would belong to that query.
            real = [r for r in columns if not r.may_be_string or outer.may_have(r.name)]
            if real and not any(inputs.binds(r) or r in unpaid for r in columns):
                unpaid.append(min(real, key=repr))
        labels = {r.label for r in unpaid if r.label is not None}
        labels |= self.selection.starred - inputs.labels.keys()
        debts: dict[str | None, frozenset[str]] = {q: self.wanted[q] for q in sorted(labels)}
        if names := frozenset(r.name for r in unpaid if r.label is None):
            debts[None] = names
        return debts

    # The width of the stars.

    @cached_property
    def _starred_width(self) -> int:
        if self.selection.has_star:
            return len(self.inputs.columns())
        labels = self.inputs.labels
        return sum(len(labels[q].columns) for q in self.selection.starred & labels.keys())

    @cached_property
    def _wide_debts(self) -> list[str | None]:
        """The debts whose sources add to the width."""
        return [q for q in self.debts if self.selection.has_star or q in self.selection.starred]

    @property
    def shortfall(self) -> int:
        return self.width.least - self._starred_width if self.width else 0

    @property
    def room(self) -> int | None:
        """How many columns the stars can gain, beyond the fewest that pay the debts."""
        if self.width is None or self.width.most is None:
            return None
        needed = sum(len(self.debts[label]) or 1 for label in self._wide_debts)
        return self.width.most - self._starred_width - needed

    def overflow(self, source: FromItem) -> int:
        """How many more columns of `source` have to be merged for the rest to fit."""
        return max(-(self.plus(source).room or 0), 0) if self.width else 0

    # Which source may come next.

    @cached_property
    def joinable(self) -> frozenset[str]:
        """The columns on the left that USING may name."""
        inputs = self.inputs
        return (
            inputs.names - inputs.barred - (inputs.ambiguous if inputs.has_right_join else NO_NAMES)
        )

    def clashes(self, relation: Relation) -> frozenset[str]:
        """The names that `relation` makes ambiguous unless it is joined on them."""
        return self.unqualified & self.inputs.names & relation.names

    def fits(self, label: str | None, relation: Relation, natural: bool) -> bool:
        """Whether `relation` can be the next source, under that label."""
        return not self._lacks(label, relation) and not self._fault(label, relation, natural)

    def objection(self, label: str | None, relation: Relation, natural: bool) -> str:
        """Why `relation` cannot be the next source."""
        if label not in self.inputs.labels and (missing := self._lacks(label, relation)):
            real = relation.readable - ROWIDS
            return self.outer.tables.catalog.unknown("column", min(missing), real, f"{label}.")
        return str(self._fault(label, relation, natural))

    def _lacks(self, label: str | None, relation: Relation) -> frozenset[str]:
        return NO_NAMES if label is None else self.wanted.get(label, NO_NAMES) - relation.readable

    def _fault(self, label: str | None, relation: Relation, natural: bool) -> str | None:
        inputs, selection = self.inputs, self.selection
        if relation.is_unfinished and (not self.may_recurse or inputs.is_recursive):
            return (
                f'circular reference: "{relation.name}" can read itself only once, in the FROM of '
                "a last SELECT after UNION that has no aggregate or window function"
            )
        if label in inputs.labels:
            return f'"{label}" already names a table here. Give this one another alias'
        shared = inputs.names & relation.names
        if relation.is_restricted and (selection.has_star or label in selection.starred):
            return f'* would read columns of "{relation.name}" that may not be read'
        if barred := relation.barred & (self.unqualified | shared if natural else self.unqualified):
            return f'the column "{min(barred)}" may not be read'
        if captured := self.captured & relation.names:
            return f'ambiguous column name: "{min(captured)}" in an earlier ON'
        if self.borrowed and (hidden := self._hidden_argument(label, relation)):
            return f'this would change what "{hidden}" means in an earlier argument'
        if self.width:
            if not natural:
                shared -= inputs.ambiguous | inputs.barred | relation.barred
            after = self.plus(FromItem(label, relation, shared))
            is_last = not selection.has_star and not after._wide_debts
            if (after.room or 0) < 0 or (is_last and after.shortfall > 0):
                return self._wrong_width()
        return None

    def _hidden_argument(self, label: str | None, relation: Relation) -> str | None:
        """A borrowed name or qualifier that this source takes, or that a later one must take."""
        owed = self.plus(FromItem(label, relation)).debts
        labels = {each.label for each in self.borrowed if each.label is not None} & {label, *owed}
        names = self.borrowed_names & (relation.names | owed.get(None, NO_NAMES))
        return min(names.union(labels), default=None)

    def _wrong_width(self) -> str:
        return f"* must stand for {self.width} columns here"

    def unfit_tables(self, natural: bool) -> frozenset[str]:
        """The tables that cannot come next under any label."""
        catalog = self.outer.tables.catalog
        any_may_be = self.captured or self.borrowed or (self.width and self.selection.has_star)
        suspects = self.outer.tables.among(
            catalog.relations.values() if any_may_be else catalog.guarded
        )
        if not any_may_be:
            suspects = (each for each in suspects if each.barred or each.is_unfinished)
        return frozenset(
            relation.name
            for relation in suspects
            if relation.name is not None and not self.fitting_labels(relation, natural)
        )

    # Whether FROM may end, and how to get there.

    @property
    def is_paid(self) -> bool:
        lacks_table = self.selection.has_star and not self.inputs.sources
        return not (self.debts or lacks_table or self.shortfall > 0)

    def complaint(self) -> str:
        """Why FROM cannot end yet."""
        catalog, inputs = self.outer.tables.catalog, self.inputs
        for label, names in self.debts.items():
            if label is not None:
                column = f"{label}.{min(names, default='*')}"
                return f'no such column: "{column}". FROM has no table or alias "{label}"'
            name = catalog.written.get(min(names), min(names))
            real = inputs.names - inputs.barred
            if min(names) not in catalog.having and not get_close_matches(min(names), real):
                real = real.union(catalog.having) - ROWIDS
            message = catalog.unknown("column", name, real)
            owners = [catalog.written[str(r.name)] for r in catalog.having.get(min(names), ())[:3]]
            return f"{message}. It is a column of {', '.join(owners)}" if owners else message
        return self._wrong_width() if inputs.sources else "* needs a table. Add FROM"

    @cached_property
    def plan(self) -> FromItem:
        """A source that pays the first debt: a table, or else a subquery, which has no name."""
        label, names = next(iter(self.debts.items()), (None, NO_NAMES))
        tables = self._tables_that_pay(label, names)
        if tables:
            owed = self.debts.get(None, NO_NAMES)
            return min(tables, key=lambda t: (len(owed - t.relation.readable), _length(t)))
        is_last = self._wide_debts == [label] or not self.debts
        padding = max(self.shortfall if is_last else 0, 1) - len(names)
        relation = Relation(None, (*sorted(names), *[None] * padding))
        return FromItem(label, relation, self.clashes(relation))

    def _tables_that_pay(self, label: str | None, names: frozenset[str]) -> list[FromItem]:
        catalog = self.outer.tables.catalog
        owners = {name: catalog.having.get(name, []) for name in sorted(names)}
        rarest = min(owners, key=lambda name: len(owners[name]), default=None)
        stored = catalog.relations.values() if rarest is None else owners[rarest]
        needed = names if label is not None or rarest is None else {rarest}
        fitting = (r for r in self.outer.tables.among(stored) if r.readable >= needed)
        found = []
        for relation in islice(fitting, _CANDIDATES):
            named = relation.name if label is None else label
            source = FromItem(named, relation, self.clashes(relation))
            if not self.fits(source.label, relation, natural=False) or self.overflow(source):
                continue
            if self.debts or self.plus(source).is_paid:
                found.append(source)
        return found


def _length(source: FromItem) -> int:
    """About how many characters a planned table takes, with its USING."""
    using = len("USING()") + sum(map(len, source.merged)) if source.merged else 0
    return len(source.relation.name or "") + using
