"""The names that a stub or a source file defines, with the statements that define them."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from typeshed_client import SearchContext
from typeshed_client.parser import evaluate_expression_truthiness

_COMPUTED_GLOBALS = re.compile(
    rb"globals\(\)(?:\[[^\n]*\] *=[^=]|\.update|\.setdefault|\n)|sys\.modules\[__name__\]|\bexec\("
    rb"|_convert_\(|\bglobal_enum\b"
)
_ADDING_NOTHING = {
    f"__{name}__" for name in "getstate setstate reduce copy deepcopy repr str eq hash".split()
}
"""These methods handle all of an object's attributes, and bring no new ones."""
_GLOBAL = re.compile(rb"^[ \t]+global +([\w, ]+)", re.MULTILINE)


class ImportedName(NamedTuple):
    """`from module import name`, or without a name, the module itself."""

    module: str
    name: str | None = None
    level: int = 0


Symbol = ImportedName | ast.AST | None
"""What gives a name its value. `None` is a way that is not followed, such as a `for` loop."""


class SymbolTable:
    """Of a module's body or a class's. Only the branches that can run are read."""

    def __init__(self, body: Iterable[ast.stmt], context: SearchContext, is_stub: bool) -> None:
        self._context, self.is_stub = context, is_stub
        self.symbols: dict[str, list[Symbol]] = {}
        self.running: set[str] = set()
        """The names that exist when the code runs, and not only for a type checker."""
        self.elsewhere: dict[str, str] = {}
        """The names that only another platform or version has, each with the test that says so."""
        self.stars: list[ImportedName] = []
        self.exports: list[str] = []
        self.lists_every_export = False
        """Whether `exports` is the whole of `__all__`."""
        self.attached: dict[str, set[str]] = {}
        """The attributes that are set on each name from outside, as by `Point.origin = ...`."""
        self.is_open = False
        self._read(body, runs=True)
        self.running.update(self.exports)

    def _add(self, name: str, symbol: Symbol, runs: bool) -> None:
        self.symbols.setdefault(name, []).append(symbol)
        if runs:
            self.running.add(name)

    def _read(self, body: Iterable[ast.stmt], runs: bool) -> None:
        for node in body:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    marks = [getattr(each, "id", "") for each in node.decorator_list]
                    self._add(node.name, node, runs and "type_check_only" not in marks)
                case ast.Assign(targets, value):
                    for target in targets:
                        self._assign(target, node, value, runs)
                case ast.AnnAssign(target, _, value) | ast.AugAssign(target, _, value):
                    self._assign(target, node, value, runs)
                case ast.Import() | ast.ImportFrom():
                    self._import(node, runs)
                case ast.If(test, yes, no):
                    self._branch(test, yes, no, runs)
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("__all__")), [value])):
                    self._export(value)
                case ast.Expr(ast.Call(ast.Name("setattr"), [ast.Name(owner), *_])):
                    self.attached.setdefault(owner, set()).add("__getattr__")
                case ast.Try(inner, handlers, otherwise, final):
                    handled = [line for handler in handlers for line in handler.body]
                    self._read([*inner, *handled, *otherwise, *final], runs)
                case ast.For() | ast.While() | ast.With() | ast.Match():
                    self._read_loosely(node, runs)

    def _read_loosely(self, node: ast.AST, runs: bool) -> None:
        for inner in ast.iter_child_nodes(node):
            if isinstance(inner, ast.stmt):
                self._read([inner], runs)
            elif isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                self._add(inner.id, None, runs)
            else:
                self._read_loosely(inner, runs)

    def _assign(self, target: ast.expr, node: ast.stmt, value: ast.expr | None, runs: bool) -> None:
        match target:
            case ast.Name(name):
                if name == "__all__" and value:
                    self.lists_every_export |= name not in self.symbols
                    self._export(value)
                is_helper = self.is_stub and value is not None and re.match("_[^_]", name)
                self._add(name, node, runs and not is_helper)
            case ast.Attribute(ast.Name(owner), name):
                self.attached.setdefault(owner, set()).add(name)
            case ast.Tuple() | ast.List():
                self._read_loosely(target, runs)

    def _export(self, value: ast.expr) -> None:
        elements = value.elts if isinstance(value, ast.List | ast.Tuple) else [value]
        names = [each.value for each in elements if isinstance(each, ast.Constant)]
        self.exports += [name for name in names if isinstance(name, str)]
        self.lists_every_export &= len(names) == len(elements)

    def _import(self, node: ast.Import | ast.ImportFrom, runs: bool) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                top = alias.name.partition(".")[0]
                name, symbol = (
                    alias.asname or top,
                    ImportedName(alias.name if alias.asname else top),
                )
            else:
                name = alias.asname or alias.name
                symbol = ImportedName(node.module or "", alias.name, node.level)
            if name == "*":
                self.stars.append(symbol)
            else:
                self._add(name, symbol, runs and (not self.is_stub or alias.asname == alias.name))

    def _branch(self, test: ast.expr, yes: list[ast.stmt], no: list[ast.stmt], runs: bool) -> None:
        text = ast.unparse(test)
        if text.endswith("TYPE_CHECKING") and not text.startswith("not "):
            # What only a type checker sees may be there all the same, loaded on demand.
            self._read(yes, runs and (self.is_stub or bool(no)))
            self.running |= SymbolTable(no, self._context, self.is_stub).running
            return
        holds = False if text == "__name__ == '__main__'" else None
        if text.startswith(("sys.", "not sys.")):
            try:
                holds = evaluate_expression_truthiness(test, ctx=self._context, file_path=Path())
            except (TypeError, KeyError, IndexError):
                holds = None
        if holds is not None:
            skipped = SymbolTable(no if holds else yes, self._context, self.is_stub)
            self.elsewhere |= skipped.elsewhere | dict.fromkeys(skipped.running, text)
        self._read([*(yes if holds is not False else ()), *(no if not holds else ())], runs)


def symbols_of(path: Path, context: SearchContext) -> SymbolTable:
    """A file that cannot be read or parsed may define anything."""
    try:
        status = path.stat()
        stamp = (status.st_mtime_ns, status.st_size)
        return _parsed(path, stamp, context._replace(search_path=()))
    except (OSError, SyntaxError, ValueError, RecursionError):
        table = SymbolTable((), context, is_stub=False)
        table.is_open = True
        return table


@lru_cache(512)
def _parsed(path: Path, stamp: object, context: SearchContext) -> SymbolTable:
    data = path.read_bytes()
    with warnings.catch_warnings(action="ignore"):
        table = SymbolTable(ast.parse(data).body, context, path.suffix == ".pyi")
    table.is_open = "__getattr__" in table.running
    if not table.is_stub:
        table.is_open |= _COMPUTED_GLOBALS.search(data) is not None
        for name in b",".join(_GLOBAL.findall(data)).decode().replace(",", " ").split():
            table.symbols.setdefault(name, []).append(None)
            table.running.add(name)
    return table


class InstanceAttribute(NamedTuple):
    """An assignment to an attribute of `self`, with the method that makes it."""

    statement: ast.AST | None
    method: ast.FunctionDef | ast.AsyncFunctionDef


def instance_attributes(node: ast.ClassDef) -> tuple[dict[str, list[InstanceAttribute]], bool]:
    """What the methods of a class assign, and whether they also assign by computed names."""
    found: dict[str, list[InstanceAttribute]] = {}
    is_open = False
    for method in node.body:
        if not isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        statements: dict[ast.AST, ast.AST] = {}
        is_computed = False
        for inner in ast.walk(method):
            if isinstance(inner, ast.Attribute):
                if isinstance(inner.ctx, ast.Store) and isinstance(inner.value, ast.Name):
                    attribute = InstanceAttribute(statements.get(inner), method)
                    found.setdefault(inner.attr, []).append(attribute)
                is_computed |= inner.attr in ("__dict__", "__setattr__")
            elif isinstance(inner, ast.Name):
                is_computed |= inner.id in ("setattr", "vars")
            elif isinstance(inner, ast.Assign):
                statements.update(dict.fromkeys(inner.targets, inner))
            elif isinstance(inner, ast.AnnAssign):
                statements[inner.target] = inner
        is_open |= is_computed and method.name not in _ADDING_NOTHING
    return found, is_open
