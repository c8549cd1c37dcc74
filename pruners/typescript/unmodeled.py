"""Syntax that the rules do not follow. A project's compiler judges it. Elsewhere it is refused."""

from __future__ import annotations

from chopchop import Leaf
from chopchop.rules import Refused, narrow, rule, word

from ..values import replace
from .facts import is_untouched
from .judgements import Flow, executed, expression_case, statement_case, typed
from .mentions import names_bound, words_changed, words_in
from .names import declare
from .scopes import TYPES, VALUES, FlowScope, NameBinding, Notes
from .syntax import Tree, ast
from .types import UNMODELED
from .wants import ANYTHING, Typed, TypeWant


def needs_judge(scope: FlowScope, what: str, leaf: Tree = None) -> None:
    """Refuses `what` unless there is a project, and at its first letter if `leaf` starts it."""
    if not scope.world.library.is_judged:
        why = f"{what} is not supported without `project=`"
        word(leaf, among=(), why=why)
        raise Refused(why)


def left_to_judge(
    scope: FlowScope, name: str, kinds: tuple[str, ...] = (VALUES, TYPES)
) -> FlowScope:
    """`scope`, in which a name that may be declared already stands for what is not modeled."""
    for kind in kinds:
        old = scope.of_kind(kind).get(name) or NameBinding(name, "var", level=scope.site.level)
        new = NameBinding(name, old.kind, UNMODELED, old.generation, old.level)
        scope = scope.binding(kind, new)
        scope = scope.knowing(scope.facts.overwritten(new.path)) if kind == VALUES else scope
    return scope.noting(Notes(declared=frozenset([(kind, name) for kind in kinds])))


@statement_case(ast.Augmented)
def _augmented(node: Tree, flow: Flow) -> Flow:
    """A reference or a `declare` block can add to any name, so the rest goes unchecked."""
    leaf = node.children[0]
    what = "`/// <reference>`" if leaf.terminal == "REFERENCE" else "a `declare` block"
    needs_judge(flow.scope, what, leaf)
    return flow


@expression_case(ast.ClassValue)
def _class_value(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    needs_judge(scope, "a class as an expression", node.children[0])
    return Typed(UNMODELED, scope)


@rule
def prefixed(node: Tree, scope: FlowScope) -> FlowScope:
    """The scope after a decorator, or after a comment that suppresses the errors of a line."""
    if type(node) is ast.Decorator:
        needs_judge(scope, "a decorator", node.children[0])
        return typed(node.children[1], scope, ANYTHING).scope
    if not scope.world.library.is_judged:
        why = "`@ts-expect-error` is not supported without `project=`"
        word(node, matching=r"// ?@ts-ignore(?:[^@]|@[^t])*", why=why)
    return scope


@statement_case(ast.Prefixed)
def _prefixed(node: Tree, flow: Flow) -> Flow:
    flow = flow.then(prefixed(node.children[0], flow.scope))
    if not (flow.scope.world.is_judged and isinstance(node.children[0], Leaf)):
        return executed(node.children[1], flow)
    try:
        return executed(node.children[1], flow)
    except Refused:
        return _excused(narrow(node.children[1]), flow)


def _excused(statement: Tree, flow: Flow) -> Flow:
    """What follows from a statement whose error is suppressed."""
    scope = flow.scope
    if type(statement) is ast.Return:
        returned = (*flow.returned, Typed(UNMODELED, scope))
        return replace(flow, scope=scope.unreachable(), returned=returned)
    while type(statement) in (ast.Export, ast.ExportDefault):
        statement = statement.children[0]
    if type(statement) is ast.Variables:
        kind = "var" if statement.children[0].text == "var" else "let"
        for variable in statement.children[1]:
            for name in sorted(names_bound(variable.children[0])):
                scope = declare(scope, flow.outer, VALUES, NameBinding(name, kind, UNMODELED))
    elif type(statement) in (ast.Function, ast.Class, ast.Enum):
        scope = left_to_judge(scope, statement.children[1].text)
    elif type(statement) in (ast.Interface, ast.Alias):
        scope = left_to_judge(scope, statement.children[0].text, (TYPES,))
    elif type(statement) in (ast.Import, ast.ImportWhole):
        for name in sorted(words_in(statement)):
            scope = left_to_judge(scope, name)
    else:
        changed = words_changed(statement)
        scope = scope.knowing(scope.facts.keeping(lambda path: is_untouched(path, changed)))
    return flow.then(scope)
