"""Loops. A later round may widen what is known at the start of one, so each is checked twice.

While the loop is being written, the facts from before it are in doubt: nothing is refused that a
wider type might allow. At its end the facts of all rounds are joined, and it is checked with those.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Final, NamedTuple

from chopchop.rules import narrow, require, rule, word

from ..values import value
from .assignability import assignable
from .circles import check_inference
from .expressions import may_await
from .facts import AUTO, AUTO_ARRAY, IN_LOOP, Facts, is_untouched
from .filters import defined
from .judgements import Flow, executed, statement_case, typed
from .listings import run_through
from .mentions import names_assigned, words_changed
from .narrowing import branches
from .operators import Container
from .patterns import Binder, bound, names_ahead
from .protocols import element_of
from .scopes import FlowScope, joined
from .shapes import is_generic, shape_of
from .statements import BREAK, CONTINUE, landed
from .substitution import keys_of
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    NON_PRIMITIVE,
    NUMBER,
    STRING,
    UNASSIGNED,
    UNKNOWN,
    IntersectionType,
    Type,
    TypeParameter,
    members,
)
from .unions import present
from .wants import CONDITION, Form, Iterated, Typed
from .world import TypeWorld

_MAX_ROUNDS: Final = 8


class _LoopRound(NamedTuple):
    entry: FlowScope
    """Before the first round."""
    flow: Flow
    """Its scope is the one after the loop."""
    again: FlowScope
    """Before the next round."""


class _LoopStart(NamedTuple):
    entry: FlowScope
    inside: FlowScope
    done: FlowScope
    """Where the header ends the loop."""
    steps: Tree = None


def _doubting(scope: FlowScope) -> FlowScope:
    known = dict(scope.facts.known)
    for path, fact in known.items():
        binding = scope.names.get(path[0])
        is_constant = (
            binding
            and binding.path == path
            and not binding.is_mutable
            and fact.declared is not AUTO_ARRAY
        )
        is_mark = (
            path[0] == "this"
            and isinstance(path[-1], tuple)
            and path[-1][0] in ("assigned", "super")
        )
        if not (is_constant or is_mark or UNASSIGNED in members(fact.type)):
            known[path] = fact._replace(doubt=fact.doubt | IN_LOOP)
    return scope if known == scope.facts.known else scope.knowing(Facts(known))


def _starting(entry: FlowScope, facts: Facts | None) -> FlowScope:
    return _doubting(entry) if facts is None else entry.knowing(facts)


@rule
def _condition(node: Tree, scope: FlowScope) -> tuple[FlowScope, FlowScope]:
    return (
        (scope, scope.unreachable())
        if type(node) is ast.Nothing
        else branches(typed(node, scope, CONDITION))
    )


@value
class _Enumerable(Container):
    def admits(self, world: TypeWorld, type_: Type) -> bool:
        found = defined(world, type_)
        if type_ is UNKNOWN or found is NEVER:
            return False
        return type(type_) is TypeParameter or assignable(world, found, NON_PRIMITIVE)


@rule
def _keyword(node: Tree) -> str:
    """That of a loop's variable, or "=" for one that is declared already."""
    return "=" if type(node) is ast.Nothing else str(word(node))


@rule
def _header(node: Tree, flow: Flow, facts: Facts | None) -> _LoopStart:
    """`facts` are those at the start of each round, once they are known."""
    scope = flow.scope
    if type(node) is ast.While:
        return _LoopStart(scope, *_condition(node.children[0], _starting(scope, facts)))
    if type(node) is ast.For:
        first, test, steps = node.children
        scope = executed(first, flow).scope
        yes, no = _condition(test, _starting(scope, facts))
        if facts is None:
            executed(steps, flow.then(_doubting(yes)))
        tree = narrow(steps)
        counters = names_assigned(tree) - yes.site.reassigned
        return _LoopStart(
            scope, yes.at(reassigned=yes.site.reassigned | counters) if counters else yes, no, tree
        )
    is_async, keyword, pattern, over, source = node.children
    require(is_async is None or may_await(scope), "`await` is only for an async function")
    binder = Binder(_keyword(keyword), flow.outer)
    ahead = names_ahead(pattern, scope, binder)
    is_plain = type(narrow(pattern)) in (ast.Bind, ast.Counter)
    if (
        word(
            over,
            among=["of", "in"][: 1 + (is_plain and is_async is None)],
            why="`for...in` gives names only",
        )
        == "of"
    ):
        whole = typed(
            source,
            ahead,
            Iterated("what a loop runs over", ANY, is_async is not None),
        )
        type_, form = element_of(scope.world, whole.type, is_async is not None) or NEVER, 0
    else:
        whole = typed(source, ahead, _Enumerable("what `for...in` runs over"))
        owner = present(whole.type)
        indexes = [index.key for index in shape_of(scope.world, owner).indexes]
        type_ = (
            scope.world.resolved(IntersectionType((keys_of(owner), STRING)))
            if is_generic(owner)
            else STRING
        )
        form = Form.NUMERIC_KEY if indexes == [NUMBER] else 0
    start = _starting(whole.scope, facts)
    inside = bound(pattern, Typed(type_, start, form | whole.form & Form.DOUBTFUL), binder)
    return _LoopStart(whole.scope, inside, start)


def _through_body(body: Tree, flow: Flow, scope: FlowScope, is_list: bool = False) -> Flow:
    """`body` is a statement, or with `is_list` the statements of a block."""
    continues = [CONTINUE, *[("continue", label) for label in flow.labels]]
    start = flow.inside(scope, BREAK, *continues)
    inner = run_through(body, start) if is_list else executed(body, start)
    return landed(inner, inner.scope.left(scope), *continues)


def _loop_round(
    is_list: bool, header: Tree, body: Tree, flow: Flow, facts: Facts | None
) -> _LoopRound:
    start = _header(header, flow.inside(flow.scope), facts)
    inner = _through_body(body, flow, start.inside, is_list)
    again = executed(start.steps, flow.inside(inner.scope)).scope if start.steps else inner.scope
    done = joined(start.done, again.unreachable())
    return _LoopRound(start.entry, landed(inner, done, BREAK), again)


def _repeat_round(body: Tree, test: Tree, flow: Flow, facts: Facts | None) -> _LoopRound:
    inner = _through_body(body, flow, _starting(flow.scope, facts))
    again, done = _condition(test, inner.scope)
    return _LoopRound(flow.scope, landed(inner, done, BREAK), again)


@statement_case(ast.Loop)
def _loop(node: Tree, flow: Flow) -> Flow:
    header, body = node.children
    _header(header, flow.inside(flow.scope), None)
    return _loop_body(body, narrow(header), flow)


@rule
def _loop_body(node: Tree, header: Tree, flow: Flow) -> Flow:
    """It waits for the statements of a block and not for the block, so as to refuse the `}`."""
    is_list = type(node) is ast.Block
    body = node.children[0] if is_list else node
    return _in_all_rounds(partial(_loop_round, is_list), header, body, flow)


@statement_case(ast.Repeat)
def _repeat(node: Tree, flow: Flow) -> Flow:
    return _in_all_rounds(_repeat_round, node.children[0], node.children[1], flow)


def _in_all_rounds(
    one_round: Callable[..., _LoopRound], first: Tree, second: Tree, flow: Flow
) -> Flow:
    found = one_round(first, second, flow, None)
    if (entry := found.entry).facts.known:
        trees, facts = (narrow(first), narrow(second)), None
        if found.again.is_reachable:
            check_inference(trees, entry.facts)
        is_doubted = any(fact.doubt for fact in _doubting(entry).facts.known.values())
        for rounds in count() if is_doubted else ():
            if (wider := _of_all_rounds(entry, found.again, facts, trees)) == facts:
                break
            require(rounds < _MAX_ROUNDS, "the types in this loop keep growing. Write them out")
            facts = wider
            found = one_round(*trees, flow, facts)
    return flow.after(found.flow, found.flow.scope.left(flow.scope))


def _of_all_rounds(
    entry: FlowScope, again: FlowScope, earlier: Facts | None, trees: tuple[Tree, Tree]
) -> Facts:
    """The facts before the loop, widened by those at the end of a round."""
    before = earlier or entry.facts
    facts = before.joined(again.facts) if again.is_reachable else before
    changed, known = words_changed(trees[0]) | words_changed(trees[1]), {}
    for path, fact in entry.facts.known.items():
        if is_untouched(path, changed) and fact.declared not in (AUTO, AUTO_ARRAY):
            known[path] = fact
        elif path in facts.known:
            known[path] = facts.known[path]._replace(doubt=fact.doubt)
    return Facts(known)
