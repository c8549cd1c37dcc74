"""The cases and refusals in the source of a rule, a pruner or one of their helpers."""

from __future__ import annotations

import ast
import linecache
import os
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import shorten
from types import CodeType
from typing import Any, Literal

_REFUSING = {"require", "refuse", "expect", "lookup"}
_REFUSING_WITH_A_CONDITION = {"word", "narrow"}
_REFUSING_METHODS = {"among", "excluding", "matching", "between", "within", "unify", "settle"}
_HINTS = {"hint": 0, "prefer": 1}
"""The position of the argument that only the search for a witness runs."""
_CODE_SHOWN = 80
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

Mark = tuple[str, int, int | None]
"""What a run leaves when it gets somewhere: a file and a line. A refusal adds the column at which
its call ends."""


@dataclass(frozen=True, slots=True)
class RuleBranch:
    """A case of a `match` or an `if`, or a place that can refuse a text."""

    file: str
    line: int
    kind: Literal["case", "refusal"]
    function: str
    code: str
    """The source text, such as `case Add(left, right)`."""

    def __str__(self) -> str:
        never = "is never taken" if self.kind == "case" else "never refuses"
        code = shorten(self.code, _CODE_SHOWN, placeholder=" ...")
        return f"{self.place}: in {self.function}, `{code}` {never}"

    @property
    def place(self) -> str:
        """The file and the line, as an editor takes them."""
        return f"{self.file.removeprefix(os.getcwd() + os.sep)}:{self.line}"


@dataclass(frozen=True, slots=True)
class Target:
    """A branch, with what the audit needs in order to aim at it."""

    branch: RuleBranch
    mark: Mark
    approaches: tuple[Mark, ...]
    """The statements around it, the innermost first. A text that gets to one of them is close."""
    names: frozenset[str]
    """The names in the conditions around it, some of which may be constructors."""


class Sources:
    """Finds the branches of functions. It parses each file once."""

    def __init__(self) -> None:
        self._functions: dict[str, dict[int, ast.FunctionDef]] = {}

    def targets(self, code: CodeType, namespace: dict[str, Any]) -> list[Target] | None:
        """`None` if Python has no source for the function, as for one that `exec` made."""
        if not (lines := linecache.getlines(file := code.co_filename, namespace)):
            return None
        if file not in self._functions:
            self._functions[file] = _functions_in("".join(lines))
        function = self._functions[file].get(code.co_firstlineno)
        if function is None or function.name != code.co_name:
            return [] if code.co_name.startswith("<") else None
        return list(
            _FunctionReader(file, lines, function.name).block(function.body, (), frozenset())
        )

    def only_in_hints(self, code: CodeType) -> frozenset[str]:
        """The names that a function uses for hints alone. What a hint refuses, no text can show."""
        function = self._functions.get(code.co_filename, {}).get(code.co_firstlineno)
        hinted: list[str] = []
        nodes = list(ast.walk(function)) if function else []
        for call in nodes:
            if isinstance(call, ast.Call) and (index := _HINTS.get(_name(call.func))) is not None:
                hinted += [
                    _name(n) for part in call.args[index : index + 1] for n in ast.walk(part)
                ]
        names = [_name(node) for node in nodes]
        return frozenset(name for name in hinted if hinted.count(name) == names.count(name))


def _functions_in(source: str) -> dict[int, ast.FunctionDef]:
    """By their first lines, which for Python include the decorators."""
    try:
        nodes = ast.walk(ast.parse(source))
    except SyntaxError:  # The file was edited after it was imported.
        return {}
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    return {min([f.lineno, *[d.lineno for d in f.decorator_list]]): f for f in functions}


class _FunctionReader:
    def __init__(self, file: str, lines: list[str], function: str) -> None:
        self._file, self._lines, self._function = file, lines, function

    def block(
        self, statements: list[ast.stmt], outer: tuple[Mark, ...], names: frozenset[str]
    ) -> Iterator[Target]:
        for statement in statements:
            if not isinstance(statement, _DEFINITIONS):
                around = ((self._file, statement.lineno, None), *outer)
                yield from self._statement(statement, around, names)

    def _statement(
        self, statement: ast.stmt, around: tuple[Mark, ...], names: frozenset[str]
    ) -> Iterator[Target]:
        for node in _refusals_in(statement):
            is_call = isinstance(node, ast.Call | ast.Raise)
            end = (node.end_lineno or 0, node.end_col_offset) if is_call else (node.lineno, None)
            branch = RuleBranch(
                self._file, node.lineno, "refusal", self._function, self._source(node)
            )
            yield Target(branch, (self._file, *end), around, names)
        for keyword, line, condition, body in _blocks_of(statement):
            inner = names | _names_in(condition) if condition else names
            if keyword and not isinstance(body[0], ast.Raise) and not _only_refuses(body):
                heading = f"{keyword} {self._source(condition)}" if condition else keyword
                branch = RuleBranch(self._file, line, "case", self._function, heading)
                yield Target(branch, (self._file, body[0].lineno, None), around, inner)
            yield from self.block(body, around, inner)

    def _source(self, node: Any) -> str:
        """As it is written, on one line. Columns count bytes."""
        lines = [line.encode() for line in self._lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        return " ".join(b"".join(lines)[node.col_offset :].decode().split())


def _blocks_of(statement: ast.stmt) -> Iterator[tuple[str, int, ast.AST | None, list[ast.stmt]]]:
    """The blocks in a statement: a keyword if the block is a case, its line, condition and body."""
    if isinstance(statement, ast.Match):
        for case in statement.cases:
            yield "case", case.pattern.lineno, case.pattern, case.body
    elif isinstance(statement, ast.If):
        test, rest = statement.test, statement.orelse
        yield "if", statement.lineno, test, statement.body
        if rest:
            yield "" if isinstance(rest[0], ast.If) else "else", rest[0].lineno, None, rest
    else:
        for name in ("body", "orelse", "finalbody"):
            yield "", statement.lineno, None, getattr(statement, name, [])
        for handler in getattr(statement, "handlers", ()):
            yield "except", handler.lineno, handler.type, handler.body


def _only_refuses(body: list[ast.stmt]) -> bool:
    """Such a block is listed once, as a refusal."""
    value = body[0].value if isinstance(body[0], ast.Return) else None
    return _name(value.func if isinstance(value, ast.Call) else value) in ("refuse", "EMPTY")


def _refusals_in(statement: ast.stmt) -> Iterator[ast.stmt | ast.expr]:
    """Those of the statement itself, and not of its blocks."""
    match statement:
        case ast.Raise(exc=ast.Call(func=raised)) if _name(raised) == "Refused":
            yield statement
        case ast.Return(value=value) if _name(value) == "EMPTY":
            yield statement
    for part in ast.iter_child_nodes(statement):
        for node in ast.walk(part) if isinstance(part, ast.expr) else ():
            if isinstance(node, ast.Call) and _can_refuse(node):
                yield node


def _can_refuse(call: ast.Call) -> bool:
    name = _name(call.func)
    if name in _REFUSING_WITH_A_CONDITION:
        return len(call.args) + len(call.keywords) > 1
    return name in _REFUSING or (name in _REFUSING_METHODS and isinstance(call.func, ast.Attribute))


def _name(node: ast.AST | None) -> str:
    """Of a variable, or of an attribute without its owner."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def _names_in(condition: ast.AST) -> frozenset[str]:
    return frozenset(filter(None, map(_name, ast.walk(condition))))
