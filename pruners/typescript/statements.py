"""Blocks, branches, jumps, `switch` and `try`."""

from __future__ import annotations

from typing import Any

from chopchop.rules import narrow, require, rule, word

from ..values import replace
from .annotations import annotated
from .assignability import comparable
from .bodies import RETURN, may_fall_off, returned_value
from .facts import AUTO, AUTO_ARRAY, Facts, NarrowedType, is_untouched
from .filters import TYPEOF, of_kind
from .judgements import (
    Destination,
    Flow,
    Switching,
    checked,
    executed,
    expression_case,
    grown,
    statement_case,
    typed,
    unsupported,
)
from .listings import run_through
from .mentions import words_changed, words_in
from .names import any_name
from .narrowing import branches, equality
from .operators import check_called, uncalled
from .patterns import Binder, bound, names_ahead
from .scopes import FlowScope, joined
from .shapes import constraint_of
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    NULL,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNSETTLED,
    Type,
    either,
    members,
)
from .unions import is_unit, regular
from .wants import ANYTHING, CONDITION, DISCARDED, ComparableTo, Form, Typed

BREAK, CONTINUE = ("break", ""), ("continue", "")


@statement_case(ast.Nothing)
def _nothing(node: Tree, flow: Flow) -> Flow:
    return flow


@expression_case(ast.Unsupported)
@statement_case(ast.Unsupported)
def _unsupported(node: Tree, *place: object) -> Any:
    word(node.children[0], among=(), why=_not_supported)


def _not_supported(text: str) -> str:
    keyword = text.removeprefix("declare ").split()[0]
    names = {"@": "a decorator", "class": "a class as an expression"}
    return f"{names.get(keyword.rstrip('{'), f'`{keyword}`')} is not supported"


@statement_case(ast.Evaluate)
def _evaluate(node: Tree, flow: Flow) -> Flow:
    result = typed(node.children[0], flow.scope, DISCARDED)
    if getattr(result.type, "value", None) == "use strict" and flow.scope.site.level:
        unsupported('"use strict" in a function')
    return flow.then(
        result.afterwards.noting(result.scope.notes) if result.afterwards else result.scope
    )


@statement_case(ast.Block)
def _block(node: Tree, flow: Flow) -> Flow:
    inner = run_through(node.children[0], flow.inside(flow.scope))
    return flow.after(inner, inner.scope.left(flow.scope))


@statement_case(ast.If)
def _if(node: Tree, flow: Flow) -> Flow:
    taken, untaken = grown(
        node.children[0], _branch, (flow.inside(flow.scope.unreachable()), flow.scope)
    )
    otherwise = executed(node.children[1], flow.inside(untaken))
    return flow.after(taken, taken.scope).after(otherwise, joined(taken.scope, otherwise.scope))


@rule
def _branch(node: Tree, state: tuple[Flow, FlowScope]) -> tuple[Flow, FlowScope]:
    """The state has the flow after any of the branches so far, and the scope if none is taken."""
    (condition, body), (taken, untaken) = node.children, state
    test = typed(condition, untaken, CONDITION)
    yes, no = branches(test)
    then = executed(body, taken.inside(yes))
    if names := uncalled(test):
        check_called(names, words_in(narrow(body)))
    return taken.after(then, joined(taken.scope, then.scope)), no


def _jumped(flow: Flow, scope: FlowScope, destination: Destination) -> Flow:
    jumps = (*flow.jumps, (destination, scope.facts)) if scope.is_reachable else flow.jumps
    return replace(flow, scope=scope.unreachable(), jumps=jumps)


def landed(flow: Flow, scope: FlowScope, *destinations: Destination) -> Flow:
    """`scope` joined with the jumps that lead to it, which the flow then no longer has."""
    if not any(destination in destinations for destination, _ in flow.jumps):
        return flow.then(scope)
    arriving = [
        scope.resumed(facts) for destination, facts in flow.jumps if destination in destinations
    ]
    others = tuple([jump for jump in flow.jumps if jump[0] not in destinations])
    return replace(flow, scope=joined(scope, *arriving), jumps=others)


@statement_case(ast.Jump, ast.JumpTo)
def _jump(node: Tree, flow: Flow) -> Flow:
    has_label = type(node) is ast.JumpTo
    known = [(keyword, label) for keyword, label in flow.destinations if bool(label) == has_label]
    require(known, "there is no loop here to leave")
    keyword = word(
        node.children[0],
        among=[k for k, _ in known],
        why=lambda text: f"there is nothing here to {text}",
    )
    label = (
        word(
            node.children[1],
            among=[n for k, n in known if k == keyword],
            why="there is no such label",
        )
        if has_label
        else ""
    )
    return _jumped(flow, flow.scope, (keyword, label))


@statement_case(ast.Labeled)
def _labeled(node: Tree, flow: Flow) -> Flow:
    require(flow.scope.site.may_owe, "where every name must be known at once, there are no labels")
    label = any_name(node.children[0])
    require(("break", label) not in flow.destinations, f'the label "{label}" is already in use')
    inner = _labeled_body(
        node.children[1],
        replace(flow.inside(flow.scope, ("break", label)), labels=(*flow.labels, label)),
    )
    inner = landed(inner, inner.scope, ("break", label))
    return flow.after(inner, inner.scope)


@rule
def _labeled_body(node: Tree, flow: Flow) -> Flow:
    require(
        type(node) in (ast.Loop, ast.Switch, ast.Repeat),
        "a label is supported only before a loop or a `switch`",
    )
    return executed(node, flow)


@statement_case(ast.Return, ast.Leave)
def _return(node: Tree, flow: Flow) -> Flow:
    scope, want = flow.scope, flow.scope.site.returns
    require(want, "`return` is only for a function")
    result = None
    if type(node) is ast.Return:
        require(
            RETURN not in flow.destinations and scope.site.name != "set",
            "this cannot return a value",
        )
        result = returned_value(node.children[0], scope)
        scope = result.scope
        if want.is_inferred and _is_call_of(narrow(node.children[0]), scope.site.name):
            result = Typed(
                NEVER, scope
            )  # A function that only calls itself learns nothing by that.
    elif RETURN in flow.destinations:
        return _jumped(flow, scope, RETURN)
    else:
        require(may_fall_off(scope.world, want, True), lambda: f"{want.place} must be {want.goal}")
    returned = (*flow.returned, result) if want.is_inferred else (None,)
    return replace(flow, scope=scope.unreachable(), returned=returned)


def _is_call_of(tree: Tree, name: str) -> bool:
    match tree:
        case ast.Access(ast.Name(leaf), ast.Call()):
            return bool(leaf.text == name)
    return False


@statement_case(ast.Throw)
def _throw(node: Tree, flow: Flow) -> Flow:
    return flow.then(typed(node.children[0], flow.scope, ANYTHING).scope.unreachable())


@statement_case(ast.Switch)
def _switch(node: Tree, flow: Flow) -> Flow:
    subject = typed(node.children[0], flow.scope, ANYTHING)
    scope = subject.scope
    start = replace(flow.inside(scope.unreachable(), BREAK), switch=Switching(subject, scope))
    inner = run_through(node.children[1], start)
    switch, end = inner.switch, inner.scope
    assert switch
    if not (switch.has_default or _is_exhaustive(switch)) and switch.unmatched.is_reachable:
        end = joined(end, end.resumed(switch.unmatched.facts))
    inner = landed(inner, end, BREAK)
    if not (inner.scope.is_reachable or switch.has_default):
        # Code after a `switch` that covers every case sees that nothing is left of its subject.
        inner = inner.then(replace(inner.scope, facts=switch.unmatched.facts))
    return flow.after(inner, inner.scope.left(scope))


def _is_exhaustive(switch: Switching) -> bool:
    subject, world = switch.subject, switch.unmatched.world
    if subject.inner and subject.type is TYPEOF:
        left = UNKNOWN if subject.inner.type is ANY else constraint_of(world, subject.inner.type)
        for case in switch.cases:
            left = of_kind(world, left, str(getattr(case, "value", "")), False)
        return left is NEVER or switch.cases.issuperset(members(TYPEOF))
    values = members(regular(constraint_of(world, subject.type)))
    return subject.type is UNSETTLED or (
        bool(switch.cases and values) and all(is_unit(v) and v in switch.cases for v in values)
    )


@statement_case(ast.Case, ast.Default)
def _case(node: Tree, flow: Flow) -> Flow:
    switch, scope = flow.switch, flow.scope
    assert switch
    before = (
        scope.resumed(switch.unmatched.facts)
        if switch.unmatched.is_reachable
        else scope.unreachable()
    )
    if type(node) is ast.Default:
        require(not switch.has_default, "a `switch` has only one `default`")
        matched, switch = before, switch._replace(has_default=True)
    else:
        subject = switch.subject
        other = ANY if subject.form & Form.DOUBTFUL else subject.type
        # A case is compared with the subject as it was before any case ruled something out.
        given = checked(node.children[0], before, ComparableTo("this case", other))
        if other in (NULL, UNDEFINED) and given.type not in (NULL, UNDEFINED):
            require(comparable(scope.world, other, given.type), "this case can never match")
        if subject.form & Form.KEYWORD and given.branches:
            matched, unmatched = branches(given)
        else:
            matched, unmatched = equality(subject, given, True)
            if regular(given.type) in switch.cases:
                matched = equality(
                    subject, replace(given, scope=before.resumed(subject.scope.facts)), True
                )[0]
        switch = switch._replace(unmatched=unmatched, cases=switch.cases | {regular(given.type)})
    # A variable that an earlier case declares has no value in this one.
    for name, binding in scope.names.items() if scope.names is not flow.outer.names else ():
        if (
            binding.kind in ("let", "const")
            and not binding.is_ahead
            and flow.outer.names.get(name) != binding
        ):
            matched = matched.narrowed(
                binding.path, NarrowedType(either(binding.type, UNASSIGNED), binding.type)
            )
    return replace(flow, scope=joined(scope, matched), switch=switch)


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
        _keeping_untyped(_interrupted(scope, [narrow(attempt)]), scope, tried.scope),
        tried.scope.unreachable(),
    )
    caught = _catch(handler, flow.inside(thrown))
    end = joined(tried.scope, caught.scope)
    anywhere = joined(
        _keeping_untyped(_interrupted(scope, [narrow(attempt), narrow(handler)]), scope, end),
        end.unreachable(),
    )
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


def _keeping_untyped(scope: FlowScope, before: FlowScope, after: FlowScope) -> FlowScope:
    """A variable without a type has only its facts, so it keeps what it had before or after."""
    for path, fact in before.facts.known.items():
        if fact.declared is AUTO or fact.declared is AUTO_ARRAY:
            scope = scope.narrowed(
                path, fact._replace(type=either(fact.type, after.facts.known.get(path, fact).type))
            )
    return scope


@rule
def _catch(node: Tree, flow: Flow) -> Flow:
    if type(node) is ast.Nothing:
        return flow.then(flow.scope.unreachable())
    (pattern, annotation, block), scope = node.children, flow.scope
    if pattern is not None:
        binder = Binder("let", flow.outer, False, True)
        names_ahead(pattern, scope, binder)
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
