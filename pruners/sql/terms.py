"""The terms of GROUP BY and ORDER BY, where a whole number stands for a result column."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any, NamedTuple

from chopchop import Cons, Nil, done, fold, pruner, union
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.catalog import Tables
from chopchop.pruners.sql.names import BOOLEANS, COLLATIONS, key, read, spellings
from chopchop.pruners.sql.patterns import Pattern, exactly, lone
from chopchop.pruners.sql.scope import QueryInputs, QueryScope
from chopchop.pruners.sql.syntax import ast
from chopchop.rules import narrow, prefer, require, rule, through

_INTEGER = re.compile(r"0*([0-9]{1,10})|0x([0-9a-f]+)", re.IGNORECASE)
_OR_ONE = (ast.Binary, frozenset({"or"}), (ast.Literal, "1"))
"""The hint after a wrong position. Nothing but OR mends `0 AND x`."""


class _Constant(NamedTuple):
    """The whole number, if any, that SQLite's parser makes of an expression so far.

    It looks through COLLATE, and it turns `x AND 0` into 0.
    """

    last: int | None
    """The number that the operand after the last AND is."""
    has_and: bool = False
    has_zero: bool = False
    """Whether an operand before that AND is 0."""
    has_or: bool = False

    @property
    def number(self) -> int | None:
        if self.has_or:
            return None
        if not self.has_and:
            return self.last
        return 0 if self.has_zero or self.last == 0 else None

    def then(self, operation: Any) -> _Constant:
        operator = operation.children[0].terminal if isinstance(operation, ast.Binary) else None
        if self.has_or or operator == "OR":
            return _Constant(None, has_or=True)
        if operator == "AND":
            return _Constant(_number(operation.children[1]), True, self.has_zero or self.last == 0)
        return self if isinstance(operation, ast.Collate) else self._replace(last=None)


@pruner
def terms(node: Any, scope: QueryScope, positions: frozenset[int], names: frozenset[str]) -> Any:
    """Expressions, `positions`, and `names` of result columns, which count only alone."""
    match node:
        case ast.Expr(first, operations):
            first = expressions.expression(first, scope)
            operations = expressions.operations_after(done(first), operations, scope)
            if finished := done(first):
                start = _TermSoFar(_Constant(_number(finished)), positions)
                operations = through.given(_operation, start, _TermSoFar.require_right)(operations)
            if names:
                return union(
                    ast.Expr(first, operations),
                    *[exactly(node, p) for p in _collated(_names(names))],
                )
            return ast.Expr(first, operations)
        case ast.Direction():
            return node
    return node.map(lambda child: terms(child, scope, positions, names))


class _TermSoFar(NamedTuple):
    """A term that is being written. It may not end while it is a wrong position."""

    written: _Constant
    positions: frozenset[int]

    @property
    def is_wrong(self) -> bool:
        return self.written.number is not None and self.written.number not in self.positions

    def require_right(self) -> None:
        require(not self.is_wrong, self._why)

    def _why(self) -> str:
        listed = ", ".join(map(str, sorted(self.positions))) or "none"
        return f"{self.written.number} is no result column that may stand here. Those are: {listed}"


@rule
def _operation(node: Any, term: _TermSoFar) -> _TermSoFar:
    if term.is_wrong:
        prefer(node, lambda space: exactly(space, _OR_ONE))
    return term._replace(written=term.written.then(narrow(node)))


def groupable(columns: Any, inputs: QueryInputs, tables: Tables) -> frozenset[int]:
    """The positions that GROUP BY may name."""
    has_window = facts.uses(columns, tables).has_window
    positions = []
    for position, (_, expr, _) in enumerate(facts.spelled_out(columns, inputs), 1):
        used = facts.uses(expr, tables)
        # For a window, SQLite copies the result into GROUP BY and reads a number there again.
        is_number = has_window and expr and _number(expr) is not None
        if not (used.aggregates or used.has_window or is_number):
            positions.append(position)
    return frozenset(positions)


@fold
def _number(operand: Any) -> int | None:
    match operand:
        case ast.Expr(first, operations) | ast.Parenthesized(ast.Expr(first, operations)):
            return reduce(_Constant.then, operations, _Constant(_number(first))).number
        case ast.Signed(sign, inner) if sign.terminal == "SIGN":
            number = _number(inner)
            return -number if number and sign.text == "-" else number
        case ast.Literal(leaf) if found := _INTEGER.fullmatch(leaf.text):
            number = int(found[1]) if found[1] else int(found[2], 16)
            return number if number < 2**31 else None
    return None


def _names(names: frozenset[str]) -> list[Pattern]:
    return [(kind, spellings(names)) for kind in (ast.Column, ast.Quoted)]


def _collated(operands: list[Pattern]) -> list[Pattern]:
    """Each operand alone, and with COLLATE."""
    collate = (Cons, (ast.Collate, COLLATIONS))
    return [(ast.Expr, operand, tail) for operand in operands for tail in ((Cons,), collate)]


def compound_terms(chain: Any, cores: tuple[Any, ...], tables: Tables) -> Any:
    """After UNION, INTERSECT or EXCEPT, a term has to be one of the result columns."""
    first = facts.results_of(cores[0], tables)
    positions = (ast.Literal, frozenset(str(index + 1) for index in range(len(first))))
    names = frozenset(name for core in cores for name in _result_names(core, tables))
    copies = [copy for core in cores for copy in _result_copies(core, tables)]
    plain = listed_terms(chain, (*map(lone, [positions, *_names(names)]), *copies))
    if facts.read_by(cores[-1], tables).is_recursive:
        return plain
    # With a COLLATE, SQLite sorts a subquery, which has only the names of the first SELECT.
    names = frozenset(_result_names(cores[0], tables)).intersection(result.name for result in first)
    return union(plain, listed_terms(chain, (*_collated([positions, *_names(names - BOOLEANS)]),)))


@pruner
def listed_terms(node: Any, patterns: tuple[Pattern, ...]) -> Any:
    if isinstance(node, ast.Term):
        expr, direction = node.children
        why = "after UNION, INTERSECT or EXCEPT, ORDER BY takes only result columns"
        return ast.Term(union(*[exactly(expr, each, why) for each in patterns]), direction)
    return node.map(lambda child: listed_terms(child, patterns))


def _result_names(core: Any, tables: Tables) -> Iterator[str]:
    inputs = facts.read_by(core, tables)
    for name, expr, is_alias in facts.results_of(core, tables):
        if is_alias and name is not None:
            yield name
        match expr:
            case ast.Expr(ast.Column(leaf) | ast.Quoted(leaf), Nil()):
                if read(leaf.text) in inputs.readable:
                    yield read(leaf.text)
            case ast.Expr(ast.Qualified(label, leaf), Nil()) if read(label.text) in inputs.labels:
                if read(leaf.text) in (inputs.readable & inputs.names) - inputs.merged:
                    yield read(leaf.text)


def _result_copies(core: Any, tables: Tables) -> Iterator[Pattern]:
    inputs = facts.read_by(core, tables)
    for result in facts.results_of(core, tables):
        if copy := _copy(result.expr, inputs):
            yield copy


@fold
def _copy(tree: Any, inputs: QueryInputs) -> Pattern | None:
    """A pattern of the same column, or the same call on columns. None for anything else."""
    match tree:
        case ast.Column(name) if read(name.text) in inputs.readable:
            return (ast.Column, spellings([read(name.text)]))
        case ast.Qualified(label, name) if read(label.text) in inputs.labels:
            return (ast.Qualified, spellings([read(label.text)]), spellings([read(name.text)]))
        case ast.Expr(first, Nil()):
            copy = _copy(first, inputs)
            return copy and lone(copy)
        case ast.Call(name, given, ast.Filter(None), ast.Over(None)):
            copy = _copy(given, inputs)
            word = frozenset({key(name.text)})
            return copy and (ast.Call, word, copy, (ast.Filter, None), (ast.Over, None))
        case ast.NoArguments(star):
            return (ast.NoArguments, star and frozenset("*"))
        case ast.Arguments(distinct, given):
            copies = [_copy(argument, inputs) for argument in given]
            if all(copies):
                return (ast.Arguments, distinct and frozenset({"distinct"}), (Cons, *copies))
    return None
