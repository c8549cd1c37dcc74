"""`well_typed()`: the grammar and the pruners, put together."""

from __future__ import annotations

from chopchop import ChopChopError, Constraint, Grammar, Limits

from . import flow
from .library import Library
from .pruning.program import ProgramSoFar, program
from .rules import Pruned, Tree
from .scopes import Facts, FlowScope
from .syntax import GRAMMAR, ast


def grammar() -> Grammar:
    """The syntax alone: `Constraint(grammar())` checks no names and no types."""
    return GRAMMAR


def well_typed(
    declarations: str = "",
    defines: str | None = None,
    *,
    forward_calls: bool = True,
    limits: Limits = Limits(),
) -> Constraint:
    """The TypeScript programs that `tsc --strict` accepts, of those in docs/typescript.md.

    `declarations` is an API that they may use, as in a `.d.ts` file. `defines` is the signature of
    a function that they must define, such as `"function area(r: number): number"`. Without
    `forward_calls` a function must be declared before it is called, so that an unknown name is
    always refused at its first impossible letter.
    """
    for name, text in (("declarations", declarations), ("defines", defines or "")):
        if not isinstance(text, str):
            raise ChopChopError(f"{name} must be TypeScript in a string, not {text!r}")
    return Constraint(GRAMMAR, _WellTyped(declarations, defines, forward_calls), limits=limits)


class _WellTyped:
    """The pruner of whole programs. It is pickled as its arguments, and built again from them."""

    def __init__(self, declarations: str, defines: str | None, forward_calls: bool) -> None:
        self._arguments = declarations, defines, forward_calls
        library = Library(declarations)
        scope = FlowScope(library, library.names(), 0, Facts())
        start = ProgramSoFar(scope, flow.Site(0, may_owe=forward_calls))
        self._start = start if defines is None else _requiring(defines, start)

    def __call__(self, space: Tree) -> Pruned:
        return program(space, self._start)

    def __reduce__(self) -> tuple[object, ...]:
        return _WellTyped, self._arguments


def _requiring(defines: str, start: ProgramSoFar) -> ProgramSoFar:
    text = defines.strip().removesuffix(";").removesuffix("{").rstrip()
    text = text if text.split()[:1] == ["function"] else f"function {text}"
    text += "\n{ throw 0; }"
    if mistake := Constraint(GRAMMAR, lambda space: program(space, start)).explain(text):
        raise ChopChopError(f"defines: {mistake}")
    function: Tree
    function, rest = GRAMMAR.parse(text).children
    if not isinstance(rest, ast.Nothing) or function.children[1].children[1] is None:
        raise ChopChopError(
            "defines must be one signature with its return type, such as "
            f'"function area(r: number): number", not {defines!r}'
        )
    return ProgramSoFar(start.after(function).scope, start.site, required=function)
