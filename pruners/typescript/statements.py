"""Blocks, branches, jumps, `switch` and `try`."""

from __future__ import annotations

from chopchop.rules import Refused, narrow, require, rule, word

from ..values import replace
from .assignability import comparable
from .bodies import RETURN, SETTER_RESULT, may_fall_off, returned_value
from .facts import NarrowedType
from .filters import TYPEOF, of_kind
from .judgements import (
    Destination,
    Flow,
    Switching,
    checked,
    executed,
    grown,
    statement_case,
    typed,
)
from .listings import run_through
from .mentions import references_in
from .names import ARROW, RECURSIVE, any_name
from .narrowing import branches, equality
from .operators import check_called, check_symbols, uncalled
from .scopes import VALUES, FlowScope, joined
from .shapes import constraint_of
from .syntax import Tree, ast
from .types import (
    ANY,
    NEVER,
    NULL,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    either,
    members,
)
from .unions import is_unit, regular
from .unmodeled import needs_judge
from .wants import ANYTHING, CONDITION, DISCARDED, ComparableTo, Form, Typed, TypeWant

BREAK, CONTINUE = ("break", ""), ("continue", "")


@statement_case(ast.Nothing)
def _nothing(node: Tree, flow: Flow) -> Flow:
    return flow


@statement_case(ast.Evaluate)
def _evaluate(node: Tree, flow: Flow) -> Flow:
    if flow.scope.site.is_result_only and type(node.children[0]) is ast.Access:
        return flow
    result = typed(node.children[0], flow.scope, DISCARDED)
    if getattr(result.type, "value", None) == "use strict" and flow.scope.site.level:
        needs_judge(flow.scope, '"use strict" in a function')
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
        check_called(names, references_in(narrow(body)))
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
        type(node) in (ast.Loop, ast.Switch, ast.Repeat, ast.Block),
        "a label is not supported here, but only before a loop, a block or a `switch`",
    )
    return executed(node, flow)


@statement_case(ast.Return, ast.Leave)
def _return(node: Tree, flow: Flow) -> Flow:
    scope, want = flow.scope, flow.scope.site.returns
    require(want, "`return` is only for a function")
    result = None
    if type(node) is ast.Return and RETURN in flow.destinations:
        instance = TypeWant("what a constructor returns", scope.site.classes[-1])
        return _jumped(flow, checked(node.children[0], scope, instance).scope, RETURN)
    if type(node) is ast.Return:
        require(want.place != SETTER_RESULT, "a setter cannot return a value")
        result = _returned(node.children[0], scope)
        scope = result.scope
    elif RETURN in flow.destinations:
        return _jumped(flow, scope, RETURN)
    else:
        require(may_fall_off(scope.world, want, True), lambda: f"{want.place} must be {want.goal}")
    returned = (*flow.returned, result) if want.is_inferred else (None,)
    return replace(flow, scope=scope.unreachable(), returned=returned)


def _returned(node: Tree, scope: FlowScope) -> Typed:
    """A function without a return type may return a call of itself, but nothing made from one."""
    site, name = scope.site, scope.site.name.removeprefix(ARROW)
    own = scope.names.get(name) if site.returns.is_inferred else None
    if own is None or own.level == site.level:
        return returned_value(node, scope)
    hidden = scope
    if own.is_ahead and not scope.world.is_judged:
        hidden = scope.binding(VALUES, replace(own, kind=RECURSIVE, level=site.level))
    try:
        _own_call(node, name)
    except Refused:
        result = returned_value(node, hidden)
        return replace(result, scope=replace(result.scope, names=scope.names))
    return Typed(NEVER, returned_value(node, scope).scope)


@rule
def _own_call(node: Tree, name: str) -> None:
    match node:
        case ast.Access(ast.Name(leaf), ast.Call()):
            word(leaf, among=[name])
        case _:
            raise Refused("this is no call of the function itself")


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
    if not all(is_unit(case) or case in (NEVER, UNSETTLED, UNMODELED) for case in switch.cases):
        return False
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
        check_symbols(subject, given)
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
