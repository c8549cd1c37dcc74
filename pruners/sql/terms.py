"""The terms of GROUP BY and ORDER BY, where a whole number stands for a result column."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from chopchop import Cons, Nil, done, fold, pruner, refuse, union
from chopchop.pruners.sql import expressions, facts
from chopchop.pruners.sql.catalog import Tables
from chopchop.pruners.sql.names import BOOLEANS, key, read, spellings
from chopchop.pruners.sql.patterns import Pattern, exactly, lone
from chopchop.pruners.sql.scope import Frame, Scope
from chopchop.pruners.sql.syntax import ast

_INTEGER = re.compile(r"0*([0-9]{1,10})|0x([0-9a-f]+)", re.IGNORECASE)


@pruner
def terms(node: Any, scope: Scope, positions: frozenset[int], names: frozenset[str]) -> Any:
    """Expressions, `positions`, and `names` of result columns, which count only alone."""
    match node:
        case ast.Expr(first, operations):
            first = expressions.expression(first, scope)
            operations = expressions.expression(operations, scope)
            if finished := done(first):
                operations = no_wrong_position(operations, (finished,), positions)
            if names:
                return union(
                    ast.Expr(first, operations),
                    *[exactly(node, p) for p in _collated(_names(names))],
                )
            return ast.Expr(first, operations)
        case ast.Direction():
            return node
    return node.map(lambda child: terms(child, scope, positions, names))


@pruner
def no_wrong_position(node: Any, written: tuple[Any, ...], positions: frozenset[int]) -> Any:
    """The operations after `written`. They may not end while the term is a wrong position."""
    number = _position(written)
    is_wrong = number is not None and number not in positions
    if isinstance(node, Nil):
        listed = ", ".join(map(str, sorted(positions))) or "none"
        return (
            refuse(f"{number} is no result column that may stand here. Those are: {listed}")
            if is_wrong
            else node
        )
    head, rest = node.children
    if is_wrong:  # For the search for a witness: nothing else mends `x AND 0`.
        head = union(exactly(head, (ast.Binary, frozenset({"or"}), (ast.Literal, "1"))), head)
    if (finished := done(head)) is None:
        return Cons(head, rest)
    return Cons(head, no_wrong_position(rest, (*written, finished), positions))


def groupable(columns: Any, frame: Frame, tables: Tables) -> frozenset[int]:
    """The positions that GROUP BY may name."""
    has_window = facts.uses(columns, tables).has_window
    positions = []
    for position, (_, expr, _) in enumerate(facts.spelled_out(columns, frame), 1):
        used = facts.uses(expr, tables)
        # For a window, SQLite copies the result into GROUP BY and reads a number there again.
        is_number = has_window and expr and _number(expr) is not None
        if not (used.aggregates or used.has_window or is_number):
            positions.append(position)
    return frozenset(positions)


def _position(parts: Sequence[Any]) -> int | None:
    """The number that SQLite's parser may make of an operand and its operations."""
    conjuncts = [[parts[0]]]
    for operation in parts[1:]:
        operator = operation.children[0].terminal if isinstance(operation, ast.Binary) else None
        if operator == "OR":
            return None
        if operator == "AND":
            conjuncts.append([operation.children[1]])
        elif not isinstance(operation, ast.Collate):
            conjuncts[-1].append(operation)
    numbers = [None if rest else _number(operand) for operand, *rest in conjuncts]
    return numbers[0] if len(numbers) == 1 else 0 if 0 in numbers else None


@fold
def _number(operand: Any) -> int | None:
    match operand:
        case ast.Expr(first, operations) | ast.Parenthesized(ast.Expr(first, operations)):
            return _position([first, *operations])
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
    collate = (Cons, (ast.Collate, expressions.COLLATIONS))
    return [(ast.Expr, operand, tail) for operand in operands for tail in ((Cons,), collate)]


def compound_terms(chain: Any, cores: tuple[Any, ...], tables: Tables) -> Any:
    """After UNION, INTERSECT or EXCEPT, a term has to be one of the result columns."""
    first = facts.results_of(cores[0], tables)
    positions = (ast.Literal, frozenset(str(index + 1) for index in range(len(first))))
    names = frozenset(name for core in cores for name in _result_names(core, tables))
    copies = [copy for core in cores for copy in _result_copies(core, tables)]
    plain = listed_terms(chain, (*map(lone, [positions, *_names(names)]), *copies))
    if facts.frame_of(cores[-1].children[2], tables).is_recursive:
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
    frame = facts.frame_of(core.children[2], tables)
    for name, expr, is_alias in facts.results_of(core, tables):
        if is_alias and name is not None:
            yield name
        match expr:
            case ast.Expr(ast.Column(leaf) | ast.Quoted(leaf), Nil()):
                if read(leaf.text) in frame.readable:
                    yield read(leaf.text)
            case ast.Expr(ast.Qualified(label, leaf), Nil()) if read(label.text) in frame.labels:
                if read(leaf.text) in (frame.readable & frame.names) - frame.merged:
                    yield read(leaf.text)


def _result_copies(core: Any, tables: Tables) -> Iterator[Pattern]:
    frame = facts.frame_of(core.children[2], tables)
    for result in facts.results_of(core, tables):
        if copy := _copy(result.expr, frame):
            yield copy


@fold
def _copy(tree: Any, frame: Frame) -> Pattern | None:
    """A pattern of the same column, or the same call on columns. None for anything else."""
    match tree:
        case ast.Column(name) if read(name.text) in frame.readable:
            return (ast.Column, spellings([read(name.text)]))
        case ast.Qualified(label, name) if read(label.text) in frame.labels:
            return (ast.Qualified, spellings([read(label.text)]), spellings([read(name.text)]))
        case ast.Expr(first, Nil()):
            copy = _copy(first, frame)
            return copy and lone(copy)
        case ast.Call(name, given, ast.Filter(None), ast.Over(None)):
            copy = _copy(given, frame)
            word = frozenset({key(name.text)})
            return copy and (ast.Call, word, copy, (ast.Filter, None), (ast.Over, None))
        case ast.NoArguments(star):
            return (ast.NoArguments, star and frozenset("*"))
        case ast.Arguments(distinct, given):
            copies = [_copy(argument, frame) for argument in given]
            if all(copies):
                return (ast.Arguments, distinct and frozenset({"distinct"}), (Cons, *copies))
    return None
