"""The result columns of a SELECT, and how many of them there are."""

from __future__ import annotations

from typing import Any, NamedTuple

from chopchop import Cons, Join, Leaf, Nil, done, fold, pruner, refuse
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.functions import CountRange
from chopchop.pruners.sql.names import any_name, read, spellings
from chopchop.pruners.sql.scope import NO_NAMES, ColumnReference, QueryScope
from chopchop.pruners.sql.syntax import ast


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

    least: int
    most: int
    """The bounds on the stars and the result columns to come."""
    references: frozenset[ColumnReference] = frozenset()
    has_star: bool = False
    starred: frozenset[str] = NO_NAMES

    def named(self, label: str) -> int:
        return sum(reference.label == label for reference in self.references) or 1

    @property
    def room(self) -> int:
        if self.has_star:
            return self.most - (len(self.references) or 1)
        return self.most - sum(map(self.named, self.starred))


@pruner
def counted_results(node: Any, scope: QueryScope, tally: Tally, width: CountRange) -> Any:
    wrong = f"this SELECT must have {width} result column{'s' * (width.most != 1)}"
    if isinstance(node, Nil):
        return node if tally.least <= 0 or tally.has_star or tally.starred else refuse(wrong)
    if tally.room <= 0:
        return refuse(wrong)
    head, rest = node.children
    head = counted_result(head, scope, tally)
    match finished := done(head):
        case None:
            return Cons(head, rest)
        case ast.Star():
            tally = tally._replace(has_star=True)
        case ast.TableStar(label):
            tally = tally._replace(starred=tally.starred | {read(label.text)})
        case _:
            references = tally.references | facts.uses(finished, scope.tables).references
            tally = tally._replace(
                least=tally.least - 1, most=tally.most - 1, references=references
            )
    return Cons(head, counted_results(rest, scope, tally, width))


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
