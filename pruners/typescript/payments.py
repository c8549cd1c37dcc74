"""The declarations with which the search for a witness pays for names that are used too early.

`var later:any` suits most uses. But `any` takes no type arguments, and gives the `x` in
`later(x => x)` no type. So each of a few declarations is tried on the text that uses the name.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from chopchop import Leaf
from chopchop.rules import Refused

from ..values import replace
from .judgements import Announcer, Flow, executed
from .mentions import gathered
from .scopes import NO_NAMES, TYPES, VALUES, Debt, FlowScope, NameBinding, Site
from .syntax import GRAMMAR, Tree, ast, elements
from .world import TypeWorld, remembered

_NAME: Final = "$owed"
_ANY: Final = f"var {_NAME}:any"
_GENERIC, _ANYTHING = "<A=any,B=any>", "(...a:any[])"
_ANY_OR_CALLBACK: Final = "{}|null|void|((...a:any[])=>any)"
_CALLBACKS: Final = f"(...a:({_ANY_OR_CALLBACK})[])"
_OPTIONS: Final = f"(...a:({_ANY_OR_CALLBACK}|{{[a:string]:{_ANY_OR_CALLBACK}}})[])"
"""Parameters that also give types to the callbacks in an object or an array."""
_DECLARATIONS: Final = (
    _ANY,
    f"var {_NAME}:any[]",
    f"function {_NAME}{_ANYTHING}:any[]{{throw 0}}",
    f"function {_NAME}{_GENERIC}{_ANYTHING}:any{{}}",
    f"var {_NAME}:new{_GENERIC}{_ANYTHING}=>any",
    f"function {_NAME}{_CALLBACKS}:any{{}}",
    f"function {_NAME}{_GENERIC}{_CALLBACKS}:any[]{{throw 0}}",
    f"var {_NAME}:new{_GENERIC}{_CALLBACKS}=>any",
    f"var {_NAME}:{{[a:string]:{_CALLBACKS}=>any}}",
    f"var {_NAME}:{{[a:string]:{_ANYTHING}=>any[]}}",
    f"var {_NAME}:{{[a:string]:any[]}}",
    f"function {_NAME}{_OPTIONS}:any{{}}",
    f"var {_NAME}:new{_OPTIONS}=>any",
    f"var {_NAME}:{{[a:string]:{_OPTIONS}=>any}}",
)
_ALIASED: Final = ("any", "any[]", "number", "never")
"""An array gives types to its callbacks, and the last two can be keys."""


def payment(
    debts: list[Debt], statements: list[Tree], scope: FlowScope, announce: Announcer
) -> str:
    """A statement that pays the first of `debts`, which `statements` have run up."""
    kind, name, _ = debts[0]
    if kind == TYPES:
        count = max(debt.detail for debt in debts if debt[:2] == (TYPES, name))
        return _enum(name, statements) or _alias(name, count, scope, announce)
    if kind != VALUES:
        return "export{}"
    if (declaration := _suitable(name, scope, announce)) != _ANY:
        return declaration.replace(_NAME, name)
    others = dict.fromkeys(debt.name for debt in debts if debt.kind == VALUES)
    plain = [each for each in others if _suitable(each, scope, announce) == _ANY]
    return "var " + ",".join(f"{each}:any" for each in plain)


def _suitable(name: str, scope: FlowScope, announce: Announcer) -> str:
    for declaration in _DECLARATIONS:
        with suppress(Refused):
            announce(VALUES, replace(_declared(scope.world, declaration), name=name), scope)
            return declaration
    return _ANY


@remembered
def _declared(world: TypeWorld, declaration: str) -> NameBinding:
    return _after(declaration, FlowScope(world, NO_NAMES, NO_NAMES, Site())).names[_NAME]


def _after(declaration: str, scope: FlowScope) -> FlowScope:
    [statement] = elements(GRAMMAR.parse(declaration).children[0])
    return executed(statement, Flow(scope, scope)).scope


def _alias(name: str, count: int, scope: FlowScope, announce: Announcer) -> str:
    parameters = ",".join(f"T{number}=any" for number in range(count))
    start = f"type {name}{f'<{parameters}>' * bool(count)}="
    for type_ in _ALIASED:
        with suppress(Refused):
            after = _after(start + type_, scope)
            announce(TYPES, after.types[name], after)
            return start + type_
    return start + "any"


def _enum(name: str, statements: list[Tree]) -> str | None:
    """For a type that is written as `name.Member`, which only an enum allows."""
    qualified = [pair for tree in statements for pair in gathered(tree, _qualified)]
    members = sorted({member for owner, member in qualified if owner == name})
    return f"enum {name}{{{','.join(members)}}}" if members else None


def _qualified(node: Tree) -> Iterable[tuple[str, str]]:
    is_pair = type(node) is ast.Qualified and type(node.children[0]) is Leaf
    return [(node.children[0].text, node.children[1].text)] if is_pair else []
