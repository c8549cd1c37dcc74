"""`defines=`: a function that the program must declare, and may call from anywhere."""

from __future__ import annotations

from chopchop import ChopChopError, Constraint

from ..values import replace
from .judgements import Flow, RequiredFunction, executed
from .program import program
from .scopes import VALUES
from .syntax import GRAMMAR, ast, elements


def requiring(defines: str, start: Flow) -> Flow:
    text = defines.strip().removesuffix(";").removesuffix("{").rstrip().removeprefix("export ")
    text = (
        text if text.split()[:1] in (["function"], ["function*"], ["async"]) else f"function {text}"
    )
    text += "\n{ throw 0; }"
    if mistake := Constraint(GRAMMAR, program.given(start)).explain(text):
        raise ChopChopError(f"defines: {mistake}")
    function, *others = elements(GRAMMAR.parse(text).children[0])
    if others or type(function) is not ast.Function or function.children[2].children[2] is None:
        raise ChopChopError(
            "defines must be one signature with its return type, such as "
            f'"function area(r: number): number", not {defines!r}'
        )
    keyword, name, signature, _ = function.children
    binding = replace(executed(function, start).scope.names[name.text], is_ahead=True)
    required = RequiredFunction(name.text, keyword.text, signature, text)
    return replace(start, scope=start.scope.binding(VALUES, binding), required=required)
