"""`valid_program()`: the grammar, the rules and the compiler, put together."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Iterable
from pathlib import Path

from chopchop import ChopChopError, Constraint, Grammar, Limits
from chopchop.rules import Debts

from .environment import Environment, ModuleFiles, interpreter_of
from .judges import compiles, source_folder
from .library import Libraries, LibraryModule
from .names import built_in_names
from .quoting import Quoting
from .state import Mark, Need, Place, ProgramState, Setting, Tree
from .statements import program
from .symbols import SymbolTable
from .syntax import GRAMMAR
from .types import Overload, World

_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)*")


def grammar() -> Grammar:
    """The syntax alone: `Constraint(grammar())` checks no names and no types."""
    return GRAMMAR


def valid_program(
    *,
    modules: Iterable[str] | None = None,
    source: str | os.PathLike[str] | None = None,
    environment: str | os.PathLike[str] | None = None,
    defines: str | None = None,
    package: str | None = None,
    limits: Limits = Limits(),
) -> Constraint:
    """Python 3.11 programs that compile, and that use only what exists. It is no sandbox.

    `modules` lists the modules that may be imported, each with its submodules. `source` is a folder
    of the user's own modules, which always may. `environment` is the interpreter, or the folder of
    a virtual environment, whose libraries count in place of this process's. `defines` is the name
    or the signature of a function that the program must define, such as
    `"def area(r: float) -> float"`. `package` is the package in which relative imports start.
    """
    if isinstance(modules, str):
        raise ChopChopError(f"modules must be a list of names, such as [{modules!r}]")
    allowed = None if modules is None else tuple(modules)
    for option, name in [
        *[("modules", each) for each in allowed or ()],
        ("package", package or "a"),
    ]:
        if not isinstance(name, str) or not _DOTTED_NAME.fullmatch(name):
            raise ChopChopError(f"{option}: {name!r} is not the name of a module")
    if not isinstance(defines, str | None):
        raise ChopChopError(f"defines must be Python in a string, not {defines!r}")
    pruner = _ValidProgram(
        allowed,
        None if source is None else source_folder(source),
        None if environment is None else interpreter_of(environment),
        defines,
        package or "",
    )
    return Constraint(GRAMMAR, pruner, limits=limits).within(Quoting()).checked_by(compiles)


class _ValidProgram:
    """The pruner of whole programs. It is pickled as its arguments, and built again from them."""

    def __init__(
        self,
        modules: tuple[str, ...] | None,
        source: Path | None,
        interpreter: Path | None,
        defines: str | None,
        package: str,
    ) -> None:
        self._arguments = modules, source, interpreter, defines, package
        libraries = Libraries(Environment(interpreter, [source] if source else []))
        for name in [*(modules or ()), *filter(None, [package])]:
            if libraries.environment.find(name) is None:
                option = "package" if name == package else "modules"
                raise ChopChopError(f"{option}: there is no module {name} in the environment")
        required, signature = ("", None) if defines is None else _required(defines, libraries)
        allowed = None if modules is None else frozenset(modules)
        setting = Setting(libraries, allowed, package, required, signature)
        self._start = ProgramState(
            Place(setting, (built_in_names(may_import=modules is None),)),
            World(libraries),
            debts=Debts().owe(*[Need("function", required)] * bool(required)),
            marks=frozenset({Mark.AT_START}),
        )

    def __call__(self, space: Tree) -> Tree:
        return program.given(self._start)(space)

    def __reduce__(self) -> tuple[object, ...]:
        return _ValidProgram, self._arguments


def _required(defines: str, libraries: Libraries) -> tuple[str, Overload | None]:
    """The function's name and signature. Imports may come before it, and `typing` needs none."""
    text = defines.strip().removesuffix("...").rstrip().removesuffix(":")
    if not re.search(r"^(async +)?def ", text, re.MULTILINE):
        if text.isidentifier():
            return _required(f"def {text}()", libraries)[0], None
        text = f"def {text}"
    try:
        compile(text := f"from typing import *\n{text}: ...", "<defines>", "exec")
        *imports, function = body = ast.parse(text).body
    except (SyntaxError, ValueError):
        imports, function = [], ast.Pass()
    is_alone = all(isinstance(each, ast.Import | ast.ImportFrom) for each in imports)
    if not (is_alone and isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)):
        raise ChopChopError(
            "defines must be a function's name, or its signature, such as "
            f'"def area(r: float) -> float", not {defines!r}'
        )
    module = LibraryModule("__main__", ModuleFiles(), libraries)
    module.table = SymbolTable(body, libraries.environment.context, is_stub=True)
    plain = ast.FunctionDef(function.name, function.args, [], [], function.returns)
    return function.name, module.reader.overload(plain)
