"""Expressions: columns that are in scope, and functions where they are allowed."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Any

from chopchop import EMPTY, Cons, Leaf, Nil, Space, done, pruner, refuse, union
from chopchop.pruners.sql import strings
from chopchop.pruners.sql.functions import (
    CountRange,
    FunctionKind,
    built_in,
    callable_names,
    reads_double_quoted_strings,
)
from chopchop.pruners.sql.names import (
    BOOLEANS,
    COLLATIONS,
    ROWIDS,
    any_name,
    key,
    new_name,
    read,
    unknown,
    unquote,
)
from chopchop.pruners.sql.patterns import exactly, lone
from chopchop.pruners.sql.scope import QueryScope
from chopchop.pruners.sql.strings import AFFIX, VALUE, Strings
from chopchop.pruners.sql.syntax import ast

TOO_DEEP = "this is nested more deeply than SQLite's parser can read"
ONE = CountRange(1, 1)
_COMPARISONS = frozenset("= == != <> < <= > >=".split())
_NO_CALL = ("", 0, None)
_LOGICAL = frozenset({"and", "or"})


@pruner
def expression(node: Any, scope: QueryScope, quoted: Strings = None, is_first: bool = False) -> Any:
    """`quoted` tells which words in double quotes may be strings here. An operand that `is_first`
    in its expression may also be a string that `||` follows.

    The numbers are the entries of the stack of SQLite's parser that each kind of nesting takes.
    """
    match node:
        case ast.Expr(first, operations):
            first = expression(first, scope, quoted, True)
            operations = operations_after(done(first), operations, scope)
            if _needs_concatenation(done(first), scope, quoted):
                why = "no column has this name. Put a string in single quotes"
                operations = _starting_with(operations, frozenset({"||"}), why, False)
            return ast.Expr(first, operations)
        case Cons() | Nil() | ast.Where():
            return node.map(lambda child: expression(child, scope, quoted))
        case ast.When(condition, result):
            return ast.When(expression(condition, scope, quoted), expression(result, scope, VALUE))
        case ast.Otherwise(result):
            return ast.Otherwise(expression(result, scope, VALUE))
        case ast.Literal() | ast.NullTest():
            return node
        case ast.Parameter(name):
            catalog = scope.tables.catalog
            return ast.Parameter(name.among(catalog.parameter_words, why=catalog.unknown_parameter))
        case ast.Binary(operator, right):
            if (finished := done(operator)) is None:
                return node
            return ast.Binary(operator, expression(right, scope, strings.after(finished)))
        case ast.Signed(sign, operand):
            return ast.Signed(sign, expression(operand, scope))
        case ast.Column(name):
            return ast.Column(_column(name, scope))
        case ast.Quoted(name):
            return ast.Quoted(_column_or_string(name, scope, quoted, is_first))
        case ast.Qualified(label, name):
            return _qualified(label, name, scope)
        case ast.Collate(name):
            why = "the collations are BINARY, NOCASE and RTRIM"
            return ast.Collate(name.among(COLLATIONS, ignore_case=True, why=why))
        case ast.Like(negation, operator, pattern):
            return ast.Like(negation, operator, expression(pattern, scope, VALUE))
        case ast.DistinctFrom() | ast.EscapedLike() | ast.Between():
            negation, *operands = node.children
            return type(node)(negation, *[expression(each, scope, VALUE) for each in operands])
        case _ if scope.stack <= 0:
            return refuse(TOO_DEEP)
        case ast.Negation(operand):
            return ast.Negation(expression(operand, scope.deeper(2), quoted))
        case ast.Parenthesized(inner):
            return ast.Parenthesized(expression(inner, scope.deeper(3), quoted))
        case ast.InList(negation, members):
            return ast.InList(negation, expression(members, scope.deeper(6), VALUE))
        case ast.Case(subject, whens, otherwise):
            inner, compared = scope.deeper(7), None if subject is None else VALUE
            return ast.Case(
                expression(subject, inner),
                expression(whens, inner, compared),
                expression(otherwise, inner),
            )
        case ast.Cast(inner, words, size):
            return ast.Cast(expression(inner, scope.deeper(4)), new_names(words), size)
        case ast.Call():
            return _call(node, scope, quoted)
        case ast.Subquery(inner):
            return ast.Subquery(scope.tables.subquery(inner, scope.around_subquery(9), ONE))
        case ast.InQuery(negation, inner):
            return ast.InQuery(
                negation, scope.tables.subquery(inner, scope.around_subquery(10), ONE)
            )
        case ast.InTable(negation, name):
            why = "after IN, a table must have exactly one column"
            words = scope.tables.catalog.words(scope.tables.lists)
            return ast.InTable(negation, name.among(words, ignore_case=True, why=why))
        case ast.RowCondition(negation, left, test):
            left = row(left, scope.deeper(3 if negation is None else 4), CountRange(2, None))
            if finished := done(left):
                test = row(test, scope.deeper(7), width_of(finished))
            return ast.RowCondition(negation, left, test)
        case ast.Exists(inner):
            return ast.Exists(scope.tables.subquery(inner, scope.around_subquery(10), None))


def operations_after(operand: Any, chain: Any, scope: QueryScope) -> Any:
    """`operand` is the finished one before the chain, or None, and then the chain has to wait."""
    if operand is None:
        return chain
    allowed = _operations(chain, scope)
    if isinstance(operand, ast.RowCondition):
        return _starting_with(allowed, _LOGICAL, "only AND or OR can follow a test of row values")
    return allowed


@pruner
def _operations(node: Any, scope: QueryScope) -> Any:
    if isinstance(node, Nil):
        return node
    head, rest = node.children
    finished = done(head := expression(head, scope))
    last = finished.children[1] if isinstance(finished, ast.Binary) else finished
    return Cons(head, operations_after(last, rest, scope))


@pruner
def _starting_with(node: Any, operators: frozenset[str], why: str, may_end: bool = True) -> Any:
    """Operations of which the first has one of the `operators`."""
    match node:
        case Nil() if may_end:
            return node
        case Cons(head, rest):
            return Cons(_starting_with(head, operators, why), rest)
        case ast.Binary(operator, right):
            return ast.Binary(operator.among(operators, ignore_case=True, why=why), right)
    return refuse(why)


@pruner
def row(node: Any, scope: QueryScope, width: CountRange) -> Any:
    """Each row value and subquery in a test of row values, or in VALUES, has `width` columns."""
    match node:
        case ast.Row(first, others):
            others = counted(others, width.less(1), _NO_CALL, scope, _wrong_row(width))
            return ast.Row(expression(first, scope), others)
        case ast.ValuesRow(members):
            return ast.ValuesRow(counted(members, width, _NO_CALL, scope, _wrong_row(width)))
        case ast.Subquery(inner):
            return ast.Subquery(row(inner, scope, width))
        case ast.Query():
            return scope.tables.subquery(node, scope.around_subquery(4), width)
        case ast.RowInList(negation, rows):  # SQLite makes a subquery of them.
            return ast.RowInList(negation, row(rows, scope.around_subquery(0), width))
        case ast.RowCompared(operator, right):
            why = "row values can only be compared"
            return ast.RowCompared(operator.among(_COMPARISONS, why=why), row(right, scope, width))
        case Leaf():
            return node
    return node.map(lambda child: row(child, scope, width))


def _wrong_row(width: CountRange) -> str:
    return f"this row must have {width} value{'s' * (width != ONE)}"


def width_of(finished_row: Any) -> CountRange:
    count = isinstance(finished_row, ast.Row) + len(list(finished_row.children[-1]))
    return CountRange(count, count)


@pruner
def new_names(node: Any) -> Any:
    """Names that the query makes up, in a list or an alias."""
    return new_name(node) if isinstance(node, Leaf) else node.map(new_names)


# Columns


def _column(name: Space, scope: QueryScope) -> Any:
    def why(text: str) -> str:
        return scope.why_not(unquote(text))

    words, (readable, refused, is_open) = scope.tables.catalog.words, scope.visible
    bound = name.among(words(readable), ignore_case=True, why=why)
    if not is_open:
        return bound
    owed = _any_column(name, scope, why)
    if refused:
        owed = owed.excluding(words(refused), ignore_case=True, why=why)
    return union(bound, owed) if readable else owed


def _any_column(name: Space, scope: QueryScope, why: Any) -> Any:
    """A column for a later FROM to bind."""
    catalog = scope.tables.catalog
    if catalog.later_names:
        return any_name(name).excluding(catalog.words(BOOLEANS), ignore_case=True)
    stored = name.among(catalog.column_words, ignore_case=True, why=why)
    if not scope.coined:
        return stored
    return union(stored, name.among(catalog.words(scope.coined), ignore_case=True, why=why))


def _column_or_string(name: Space, scope: QueryScope, quoted: Strings, is_first: bool) -> Any:
    patterns = [pattern for pattern in (quoted, AFFIX if is_first else None) if pattern]
    if not patterns or not reads_double_quoted_strings():
        return _column(name, scope)
    string = _string(name, scope)
    if quoted == VALUE:
        return string
    return union(_column(name, scope), string.matching("|".join(patterns)))


def _string(name: Space, scope: QueryScope) -> Any:
    """Any word but the name of a column that SQLite would find, and that may not be used."""
    catalog = scope.tables.catalog
    if not (refused := scope.visible.refused | catalog.row_numbers):
        return name
    words = catalog.words(refused)
    return name.excluding(words, ignore_case=True, why=lambda text: scope.why_not(unquote(text)))


def _needs_concatenation(first: Any, scope: QueryScope, quoted: Strings) -> bool:
    """Whether a first operand is allowed only as the string in `"Mr. " || name`."""
    if not isinstance(first, ast.Quoted):
        return False
    lexeme = first.children[0].text
    is_affix = strings.admits(AFFIX, lexeme) and not strings.admits(quoted, lexeme)
    return is_affix and not scope.may_have(read(lexeme))


def _qualified(label: Space, name: Space, scope: QueryScope) -> Any:
    catalog, (labels, is_open) = scope.tables.catalog, scope.labels
    usable = frozenset(q for q, relation in labels.items() if relation.readable)
    if is_open:
        label = any_name(label)
        if unusable := frozenset(labels) - usable:
            label = label.excluding(catalog.words(unusable), ignore_case=True)
    else:
        label = label.among(
            catalog.words(usable),
            ignore_case=True,
            why=lambda text: catalog.unknown("table or alias", unquote(text), usable),
        )
    if (finished := done(label)) is None:
        return ast.Qualified(label, name)
    relation = labels.get(read(finished.text))

    def why(text: str) -> str:
        if relation and read(text) in relation.barred:
            return f'the column "{unquote(text)}" may not be read'
        real = relation.readable if relation else {*catalog.having, *scope.coined}
        return catalog.unknown("column", unquote(text), real - ROWIDS, f"{unquote(finished.text)}.")

    if relation is None:
        return ast.Qualified(label, _any_column(name, scope, why))
    return ast.Qualified(
        label, name.among(catalog.words(relation.readable), ignore_case=True, why=why)
    )


# Functions


def _call(node: Any, scope: QueryScope, quoted: Strings) -> Any:
    name, *rest = node.children
    allowed = callable_names(scope.aggregates, scope.windows)
    name = name.among(allowed, ignore_case=True, why=lambda text: _why_not_word(text, scope))
    if (finished := done(name)) is None:
        return ast.Call(name, *rest)
    function, (given, only, over), inner = key(finished.text), rest, scope.deeper(6)
    counts = built_in()[function]

    def called(kind: FunctionKind, windowed: bool, inside: QueryScope) -> Any:
        may_filter = kind == "aggregate"
        return ast.Call(
            name,
            arguments(given, function, counts[kind], may_filter and not windowed, inside, quoted),
            row_filter(only, inside.aggregating(False) if may_filter else None),
            over_clause(over, function, inside.deeper(6) if windowed else None),
        )

    ways = []  # The search tries them in order, and the aggregate max needs no second argument.
    if "aggregate" in counts and scope.aggregates:
        ways.append(called("aggregate", False, inner.in_aggregate()))
    elif "aggregate" in counts:
        ways.append(refuse(_why_not_called(function)))
    if "scalar" in counts:
        ways.append(called("scalar", False, inner))
    if scope.windows and counts.keys() != {"scalar"}:
        kind: FunctionKind = "window" if "window" in counts else "aggregate"
        ways.append(called(kind, True, inner.in_window()))
    return union(*ways)


def _why_not_word(word: str, scope: QueryScope) -> str:
    """Before its bracket, a word that is refused may as well have been meant for a column."""
    readable, refused, is_open = scope.visible
    if not is_open and key(word) not in readable and key(word) not in built_in():
        nearest = get_close_matches(key(word), [*readable, *refused, *built_in()], n=1, cutoff=0.75)
        if not nearest:
            return f"{scope.why_not(word)}. No function has that name either"
        if nearest[0] in readable | refused:
            return scope.why_not(word)
    return _why_not_called(word)


def _why_not_called(name: str) -> str:
    counts = built_in().get(key(name))
    if counts is None:
        return unknown("function", name, built_in())
    if "window" in counts:
        return f"misuse of window function {name}(): it belongs in the result or in ORDER BY"
    return (
        f"misuse of aggregate {name}(): it belongs in the result, in HAVING or in the ORDER BY of "
        "a query that aggregates, and not in another aggregate"
    )


@pruner
def arguments(
    node: Any,
    function: str,
    count: CountRange,
    may_be_distinct: bool,
    scope: QueryScope,
    around: Strings,
) -> Any:
    wrong = f"wrong number of arguments: {function}() takes {count} here"
    call = (function, 0, around)
    match node:
        case ast.NoArguments(star):
            return (
                node
                if count.least == 0 and (star is None or function == "count")
                else refuse(wrong)
            )
        case ast.Arguments(None, given) if function == "likelihood":
            return ast.Arguments(None, _likelihood(given, scope))
        case ast.Arguments(None, given):
            return ast.Arguments(None, counted(given, count, call, scope, wrong))
        case ast.Arguments(distinct, given) if may_be_distinct and count.admits(1):
            return ast.Arguments(
                distinct, counted(given, ONE, call, scope, "DISTINCT takes one argument")
            )
    return refuse("DISTINCT belongs in an aggregate of one argument, with no OVER")


@pruner
def counted(
    node: Any, count: CountRange, call: tuple[str, int, Strings], scope: QueryScope, why: str
) -> Any:
    """The remaining arguments. `call` is what `strings.in_argument` takes for the first of them."""
    function, index, around = call
    match node:
        case Nil() if count.least == 0:
            return node
        case Cons(head, rest) if count.most != 0:
            following = (function, strings.next_index(function, index), around)
            return Cons(
                expression(head, scope, strings.in_argument(*call)),
                counted(rest, count.less(1), following, scope, why),
            )
    return refuse(why)


@pruner
def _likelihood(node: Any, scope: QueryScope) -> Any:
    """The one function that wants a literal: `likelihood(x, 0.5)`."""
    if isinstance(node, Nil):
        return EMPTY
    first, rest = node.children
    why = "likelihood() takes a value, and a number from 0.0 to 1.0"
    probability = lone((ast.Literal, r"0?\.[0-9]+|1\.0+"))
    return Cons(expression(first, scope), exactly(rest, (Cons, probability), why))


@pruner
def row_filter(node: Any, scope: QueryScope | None) -> Any:
    (condition,) = node.children
    if condition is None:
        return node
    return (
        ast.Filter(expression(condition, scope))
        if scope
        else refuse("only an aggregate takes FILTER")
    )


# Windows


@pruner
def over_clause(node: Any, function: str, scope: QueryScope | None) -> Any:
    """`scope` is None for a call that is no window function."""
    (child,) = node.children
    if child is None:
        return refuse(f"{function}() needs OVER here") if scope else node
    if scope is None:
        return refuse(f"{function}() cannot be a window function here")
    if isinstance(node, ast.Over):
        return ast.Over(window(child, scope))
    if scope.inputs is None:
        return ast.OverNamed(new_name(child))
    return ast.OverNamed(child.among(scope.window_names, ignore_case=True, why="no such window"))


@pruner
def window(node: Any, scope: QueryScope) -> Any:
    match node:
        case ast.Window(partition, order, frame):
            order = window(order, scope)
            if (finished := done(order)) is not None and len(list(finished.children[0] or ())) != 1:
                frame = no_distance_in_range(frame)
            return ast.Window(window(partition, scope), order, frame)
        case ast.Expr():
            return expression(node, scope)
        case ast.Direction():
            return node
    return node.map(lambda child: window(child, scope))


@pruner
def no_distance_in_range(node: Any) -> Any:
    match node:
        case ast.Frame(unit, extent, exclusion):
            finished = done(unit)
            if finished and finished.terminal == "RANGE":
                return ast.Frame(unit, no_distance_in_range(extent), exclusion)
        case ast.Span():
            return node.map(no_distance_in_range)
        case ast.Distance():
            return refuse("RANGE with a number needs exactly one ORDER BY term")
    return node
