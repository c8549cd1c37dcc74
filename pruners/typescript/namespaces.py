"""`namespace`: a block whose exports are the members of a value and of a name for types."""

from __future__ import annotations

from collections.abc import Iterator

from chopchop.rules import narrow, word

from ..values import replace
from .bodies import left_function
from .escapes import EscapingTypes
from .field_circles import check_enclosed_fields
from .judgements import Flow, statement_case
from .listings import run_through
from .names import declare
from .scopes import GLOBAL, TYPES, VALUES, FlowScope, NameBinding
from .symbols import Namespace, Symbol
from .syntax import Tree, ast
from .types import UNMODELED, UNSETTLED, Member, Object
from .unmodeled import left_to_judge, needs_judge
from .wants import Form


class _Exports(Namespace):
    """Those of a namespace of the program. It is made anew in each round, so it has equality."""

    def __init__(self, symbols: dict[str, Symbol]) -> None:
        self._symbols, self._hash = symbols, hash(frozenset(symbols.items()))

    def __getitem__(self, name: str) -> Symbol:
        return self._symbols[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._symbols)

    def __len__(self) -> int:
        return len(self._symbols)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return type(other) is _Exports and self._symbols == other._symbols


@statement_case(ast.Namespace)
def _namespace(node: Tree, flow: Flow) -> Flow:
    name, scope = word(node.children[0]), flow.scope
    if _is_merged(name, flow):
        needs_judge(scope, "a namespace that shares its name with another declaration")
        return flow.then(left_to_judge(scope, name))
    if flow.circle:
        check_enclosed_fields(node, flow.circle)
    for kind in (VALUES, TYPES):
        if name not in scope.of_kind(kind) or not scope.of_kind(kind)[name].is_ahead:
            ahead = NameBinding(name, "namespace", UNSETTLED, is_ahead=True)
            scope = declare(scope, flow.outer, kind, ahead)
    # As in a function, nothing is known of the variables around it. But it runs at once.
    site = replace(scope.site, is_module=True, outer_names=scope.names)
    start = FlowScope(scope.world, scope.names, scope.types, site)
    inner = run_through(node.children[1], Flow(start, start))
    escape = EscapingTypes(inner.scope.world, scope, (name, narrow(node.children[1])), {})
    fields, symbols = [], {}
    for kind, key in sorted(inner.exports):
        found = inner.scope.of_kind(kind)[key]
        if kind == TYPES and found.symbol:
            symbols[key] = _escaped(found.symbol, escape)
        elif kind == VALUES and not found.form & Form.CONST_ENUM:
            fields.append(
                (
                    key,
                    Member(
                        escape.type(found.type),
                        False,
                        not found.is_mutable,
                        is_inferred=not found.form & Form.EXPLICIT,
                    ),
                )
            )
    scope = left_function(inner.scope, scope).in_world(escape.world)
    # A namespace that has only types is no value.
    value = Object(tuple(fields)) if fields or scope.world.is_judged else UNMODELED
    scope = declare(
        scope, flow.outer, VALUES, NameBinding(name, "namespace", value, form=Form.EXPLICIT)
    )
    symbol = Symbol(namespace=_Exports(symbols))
    return flow.then(
        declare(scope, flow.outer, TYPES, NameBinding(name, "namespace", symbol=symbol))
    )


def _is_merged(name: str, flow: Flow) -> bool:
    scope, outer = flow.scope, flow.outer
    for kind in (VALUES, TYPES):
        old = scope.of_kind(kind).get(name)
        if old and old != outer.of_kind(kind).get(name):
            return not (old.kind == "namespace" and old.is_ahead)
    is_global = outer.site.level == GLOBAL and not scope.site.is_module
    return is_global and scope.world.is_judged and name in scope.world.library.globals


def _escaped(symbol: Symbol, escape: EscapingTypes) -> Symbol:
    inner = symbol.namespace
    if inner is not None:
        inner = _Exports({name: _escaped(each, escape) for name, each in inner.items()})
    return Symbol(None, symbol.type and escape.declaration(symbol.type), inner)
