"""The result columns of a SELECT, and how many of them there are."""

from __future__ import annotations

from typing import Any, NamedTuple

from chopchop import Join, Leaf, done, fold, pruner, refuse
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import any_name, read, spellings
from chopchop.pruners.sql.scope import NO_NAMES, ColumnReference, QueryScope
from chopchop.pruners.sql.syntax import ast
from chopchop.rules import narrow, require, rule, through


@pruner
def results(node: Any, scope: QueryScope) -> Any:
    """Any number of result columns."""
    match node:
        case ast.Item(expr, alias):
            return ast.Item(expressions.expression(expr, scope), expressions.new_names(alias))
        case ast.TableStar(label):
            return ast.TableStar(any_name(label))
    return node.map(lambda child: results(child, scope))


class Tally(NamedTuple):
    """The result columns so far, where their number is bounded.

    A star stands for at least the columns that are named beside it, so those take room too.
    """

    width: CountRange
    """How many columns the SELECT must have."""
    items: int = 0
    """How many of those so far are no star."""
    references: frozenset[ColumnReference] = frozenset()
    has_star: bool = False
    starred: frozenset[str] = NO_NAMES

    @property
    def most(self) -> int:
        """The bound on the stars and the result columns to come."""
        assert self.width.most is not None
        return self.width.most - self.items

    def named(self, label: str) -> int:
        return sum(reference.label == label for reference in self.references) or 1

    @property
    def room(self) -> int:
        if self.has_star:
            return self.most - (len(self.references) or 1)
        return self.most - sum(map(self.named, self.starred))

    def wrong_width(self) -> str:
        return f"this SELECT must have {self.width} result column{'s' * (self.width.most != 1)}"

    def require_enough(self) -> None:
        is_enough = self.items >= self.width.least or self.has_star or self.starred
        require(is_enough, self.wrong_width)


def counted_results(chain: Any, scope: QueryScope, width: CountRange) -> Any:
    """Result columns whose number has an upper bound."""
    return through.given(tallied.given(scope), Tally(width), Tally.require_enough)(chain)


@rule
def tallied(node: Any, scope: QueryScope, tally: Tally) -> Tally:
    require(tally.room > 0, tally.wrong_width)
    match tree := narrow(node, lambda space: counted_result(space, scope, tally)):
        case ast.Star():
            return tally._replace(has_star=True)
        case ast.TableStar(label):
            return tally._replace(starred=tally.starred | {read(label.text)})
    references = tally.references | facts.uses(tree, scope.tables).references
    return tally._replace(items=tally.items + 1, references=references)


@pruner
def counted_result(node: Any, scope: QueryScope, tally: Tally) -> Any:
    too_wide = "this would make too many result columns"
    match node:
        case ast.Item(expr, alias):
            expr = expressions.expression(expr, scope)
            if tally.has_star:
                expr = few_columns(expr, tally.most - 1 - len(tally.references), None)
            elif tally.starred:
                expr = few_columns(expr, tally.room - 1, tally.starred)
            return ast.Item(expr, expressions.new_names(alias))
        case ast.Star() if not tally.has_star and not tally.starred:
            return node if len(tally.references) <= tally.most else refuse(too_wide)
        case ast.TableStar(label) if not tally.has_star:
            labels = {r.label for r in tally.references if r.label is not None}
            refused = tally.starred | {q for q in labels if tally.named(q) > tally.room}
            return ast.TableStar(
                any_name(label).excluding(spellings(refused), ignore_case=True, why=too_wide)
            )
    return refuse("where the number of columns matters, * cannot stand beside another star")


@pruner
def few_columns(node: Any, most: int, labels: frozenset[str] | None) -> Any:
    """At most that many columns: those of `labels`, or with None, any."""
    why = "the star beside this column would have to stand for too many columns"
    match node:
        case ast.Qualified(label, name) if most == 0 and labels:
            return ast.Qualified(
                label.excluding(spellings(labels), ignore_case=True, why=why), name
            )
        case ast.Column() | ast.Quoted() | ast.Qualified():
            return node if most or labels else refuse(why)
        case Leaf():
            return node
    children = []
    for child in node.children:
        children.append(few_columns(child, most, labels))
        if finished := done(children[-1]):
            most -= _count(finished, labels)
    return type(node)(*children)


@fold
def _count(tree: Any, labels: frozenset[str] | None) -> int:
    match tree:
        case ast.Qualified(label):
            return labels is None or read(label.text) in labels
        case ast.Column() | ast.Quoted():
            return labels is None
        case Join():
            return sum(_count(child, labels) for child in tree.children)
    return 0
