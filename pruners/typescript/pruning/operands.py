"""What the pruners of expressions, suffixes, containers and statements share."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable

from chopchop import Cons, done

from .. import members
from ..names import READABLE, Usable
from ..recursion import checked
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import FlowScope
from ..types import LiteralType, low
from ..types import members as alternatives
from ..wants import Form, Typed, TypeWant
from .recursion import outer


def readable(name: Tree, scope: FlowScope) -> Pruned:
    def why(text: str) -> str:
        return members.why_unusable(text, scope)

    name = name.within(Usable(scope.names, READABLE), why=why)
    return name.excluding(scope.unassigned, why=why) if scope.facts.unassigned else name


def allowed(leaf: Tree, candidates: Iterable[str], check: Callable[[str], object]) -> Pruned:
    """A leaf, narrowed to the candidates for which `check` does not raise."""
    reasons: dict[str, IllTyped] = {}
    words = []
    for word in candidates:
        try:
            check(word)
            words.append(word)
        except IllTyped as error:
            reasons[word] = IllTyped(error.why)

    def why(text: str) -> str:
        near = [word for word in reasons if word.startswith(text)]
        return str(reasons[min(near, key=len)]) if near else f"`{text}` cannot stand here"

    return leaf.among(words, why=why)


def wanted_literals(want: TypeWant) -> list[LiteralType]:
    wanted = alternatives(low(want.type))
    return [m for m in wanted if isinstance(m, LiteralType) and m.base != "boolean"]


def spelling(literal: LiteralType) -> str:
    value = literal.value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else f"{value:g}"


@rule
def in_turn(node: Tree, scope: FlowScope, want: TypeWant) -> Pruned:
    """Each expression is checked in the scope that those before it leave."""
    match node:
        case Cons(first, rest):
            first = outer.expression(first, scope, want)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            return Cons(first, in_turn(rest, after_comma(checked(finished, scope, want)), want))
    return node


def after_comma(typed: Typed) -> FlowScope:
    """In `f(a < b, c > (d))`, `tsc` would read `<b, c>` as type arguments."""
    scope = typed.scope
    return scope.banning(scope.banned | {">"}) if typed.form & Form.HAS_LESS else scope
