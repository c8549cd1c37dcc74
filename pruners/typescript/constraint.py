"""`well_typed()`: the grammar and the rules, put together."""

from __future__ import annotations

from os import PathLike
from typing import Any

from chopchop import ChopChopError, Constraint, Grammar, Limits

from .declarations import declared
from .defines import requiring
from .library import standard_library
from .missing_syntax import missing_syntax
from .program import empty_scope, program, program_start
from .project import COMPILER_SECONDS, TypeScriptProject
from .syntax import GRAMMAR


def grammar() -> Grammar:
    """The syntax alone: `Constraint(grammar())` checks no names and no types."""
    return GRAMMAR


def well_typed(
    declarations: str = "",
    defines: str | None = None,
    *,
    project: str | PathLike[str] | None = None,
    file: str | PathLike[str] | None = None,
    forward_calls: bool = True,
    compiler_seconds: float = COMPILER_SECONDS,
    limits: Limits = Limits(),
) -> Constraint:
    """The TypeScript programs that `tsc --strict` accepts, of those in docs/typescript.md.

    `declarations` is an API that they may use, as in a `.d.ts` file. `defines` is the signature of
    a function that they must define, such as `"function area(r: number): number"`. Without
    `forward_calls` everything must be declared before it is used, so that an unknown name is
    always refused at its first impossible letter.

    With `project`, a folder or a tsconfig.json, the text is that project's `file`. It may import
    the other files and the packages, and the real compiler has the last word, within
    `compiler_seconds` for each answer. See docs/typescript-projects.md.
    """
    for name, text in (("declarations", declarations), ("defines", defines or "")):
        if not isinstance(text, str):
            raise ChopChopError(f"{name} must be TypeScript in a string, not {text!r}")
    if project is None:
        if file is not None:
            raise ChopChopError("file names a file of a project, and so needs project too")
        return _TypeScriptConstraint(
            GRAMMAR, _WellTyped(declarations, defines, forward_calls), limits=limits
        )
    opened = TypeScriptProject(project, file, declarations, compiler_seconds)
    pruner = _WellTyped(opened, defines, forward_calls)
    constraint = _TypeScriptConstraint(GRAMMAR, pruner, limits=limits).checked_by(opened)
    opened.wait()
    return constraint


class _TypeScriptConstraint(Constraint):
    def syntax_hint(self, before: str, after: str) -> str | None:
        return missing_syntax(before, after)


class _WellTyped:
    """The pruner of whole programs. It is pickled as its arguments, and built again from them."""

    def __init__(
        self, around: str | TypeScriptProject, defines: str | None, forward_calls: bool
    ) -> None:
        self._arguments = around, defines, forward_calls
        if isinstance(around, str):
            scope = declared(around, empty_scope(standard_library()))
        else:
            scope = empty_scope(around.library)
        start = program_start(scope, forward_calls)
        self._pruner = program.given(start if defines is None else requiring(defines, start))

    def __call__(self, space: Any) -> Any:
        return self._pruner(space)

    def __reduce__(self) -> tuple[object, ...]:
        return _WellTyped, self._arguments
