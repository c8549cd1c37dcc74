"""`try`, `catch` and `finally`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from chopchop.rules import narrow, require, rule

from ..values import replace
from .annotations import annotated
from .facts import AUTO, AUTO_ARRAY, Facts, NarrowedType, is_untouched
from .judgements import Flow, executed, statement_case
from .listings import listed, run_through
from .mentions import gathered, names_assigned, words_changed
from .patterns import Binder, bound, names_ahead
from .scopes import NO_NOTES, FlowScope, joined
from .syntax import Tree, ast
from .types import ANY, UNASSIGNED, UNKNOWN, UNMODELED, UNSETTLED, Type, either, members
from .wants import Typed

_JUMPS: Final = (ast.Throw, ast.Return, ast.Leave, ast.Jump, ast.JumpTo)


def _interrupted(scope: FlowScope, trees: list[Tree]) -> FlowScope:
    """What still holds wherever in these blocks an exception is thrown."""
    changed = frozenset[str]().union(*map(words_changed, trees))
    known = {}
    for path, fact in scope.facts.known.items():
        if is_untouched(path, changed):
            known[path] = fact
        elif UNASSIGNED in members(fact.type):
            known[path] = NarrowedType(either(fact.declared, UNASSIGNED), fact.declared)
    return scope.knowing(Facts(known))


@statement_case(ast.Try)
def _try(node: Tree, flow: Flow) -> Flow:
    attempt, handler, last = node.children
    scope = flow.scope
    tried = executed(attempt, flow.inside(scope))
    thrown = joined(
        _keeping_untyped(_interrupted(scope, [narrow(attempt)]), flow, narrow(attempt)),
        tried.scope.unreachable(),
    )
    caught = _catch(handler, flow.inside(thrown))
    end = joined(tried.scope, caught.scope)
    anywhere = joined(_interrupted(scope, [narrow(attempt), narrow(handler)]), end.unreachable())
    for path, fact in thrown.facts.known.items():
        if fact.declared in (AUTO, AUTO_ARRAY):
            after = caught.scope.facts.known.get(path)
            is_lost = not after and path[0] in names_assigned(narrow(handler))
            type_ = UNMODELED if is_lost else either(fact.type, (after or fact).type)
            anywhere = anywhere.narrowed(path, fact._replace(type=type_))
    closing = executed(last, flow.inside(anywhere))
    if type(narrow(last)) is not ast.Nothing:
        kept = _interrupted(end, [narrow(last)]).facts.known
        added = {
            p: f
            for p, f in closing.scope.facts.known.items()
            if p not in kept and p not in anywhere.facts.known
        }
        assigned = {
            p: f
            for p, f in kept.items()
            if UNASSIGNED not in members(f.type) or p in closing.scope.facts.known
        }
        end = end.knowing(Facts(assigned | added)).noting(closing.scope.notes)
        if not closing.scope.is_reachable and anywhere.is_reachable:
            return (
                flow.after(replace(tried, jumps=()), end)
                .after(replace(caught, jumps=()), end)
                .after(closing, end.unreachable())
            )
    return flow.after(tried, end).after(caught, end).after(closing, end)


def _keeping_untyped(scope: FlowScope, flow: Flow, block: Tree) -> FlowScope:
    """A variable without a type has only its facts, so it gets those after each statement."""
    before, known = flow.scope, flow.scope.facts.known
    untyped = [path for path, fact in known.items() if fact.declared in (AUTO, AUTO_ARRAY)]
    if not untyped:
        return scope
    start = flow.inside(before.with_notes(NO_NOTES))
    steps = list(listed(block.children[0], start).back_to(None))
    for path in untyped:
        types = [scope.facts.known.get(path, known[path]).type]
        for step in steps:
            writes = [
                node for node in gathered(step.tree, _event) if path[0] in names_assigned(node)
            ]
            jumps = [node for node in gathered(step.tree, _event) if type(node) in _JUMPS]
            if len(writes) > 1 or (writes and jumps):
                types.append(UNMODELED)  # The type that it has in the middle is not recorded.
            types.append(step.flow.scope.facts.known.get(path, known[path]).type)
        scope = scope.narrowed(path, known[path]._replace(type=either(*types)))
    return scope


def _event(node: Tree) -> Iterable[Tree]:
    return (node,) if type(node) in (ast.Assign, ast.Unpack, ast.Counter, *_JUMPS) else ()


@rule
def _catch(node: Tree, flow: Flow) -> Flow:
    if type(node) is ast.Nothing:
        return flow.then(flow.scope.unreachable())
    (pattern, annotation, block), scope = node.children, flow.scope
    if pattern is not None:
        binder = Binder("let", flow.outer, False, True)
        scope = names_ahead(pattern, scope, binder)
        type_: Type = UNKNOWN if scope.world.has_option("useUnknownInCatchVariables") else ANY
        if annotation is not None:
            type_, scope = annotated(annotation, scope)
            require(
                scope.world.resolved(type_) in (ANY, UNKNOWN, UNSETTLED),
                "what is caught is of the type any or unknown",
            )
        scope = bound(pattern, Typed(type_, scope), binder)
    inner = _handler(block, flow.then(scope))
    return inner.then(inner.scope.left(flow.scope))


@rule
def _handler(block: Tree, flow: Flow) -> Flow:
    return run_through(block.children[0], flow)
