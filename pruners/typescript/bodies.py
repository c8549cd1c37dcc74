"""The body of a function: what it sees of the code around it, and what it returns."""

from __future__ import annotations

from typing import Final

from chopchop.rules import Refused, narrow, require, rule

from ..values import replace
from .assignability import assignable, best
from .contexts import stored
from .escapes import EscapingTypes
from .facts import AUTO, AUTO_ARRAY, IN_CLOSURE, NO_FACTS, THIS_PATH, Facts
from .headers import CONSTRUCTOR, Header
from .judgements import (
    Flow,
    checked,
    typed,
)
from .listings import run_through
from .mentions import names_assigned
from .names import ARROW
from .narrowing import unfolded
from .protocols import ASYNC_ITERABLES, Iteration, awaited, iteration_of, promised
from .scopes import FlowScope, Notes, Receiver, joined
from .spelling import described
from .syntax import Tree, ast, elements
from .types import (
    ANY,
    BOOLEAN,
    HAS_OWN,
    HAS_UNSETTLED,
    NEVER,
    UNASSIGNED,
    UNDEFINED,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Signature,
    Type,
    TypePredicate,
    members,
)
from .unions import is_unit, settled
from .wants import CONDITION, Returned, Typed
from .world import TypeWorld, is_standard

RETURN: Final = ("return", "")
"""In a constructor a `return` counts as a jump, since the fields must be assigned there too."""


_RESULT = "what this function returns"
SETTER_RESULT: Final = "what a setter returns"


def entered(
    outer: FlowScope, flavor: str, receiver: Receiver, name: str = "", keeps_facts: bool = False
) -> FlowScope:
    """The scope at the start of a function. `flavor` has its `async` and its `*`."""
    site = outer.site
    site = replace(
        site, level=site.level + 1, runs_from=site.level + 1, outer_names=outer.names, name=name,
        is_async=flavor.startswith("async"), is_generator="*" in flavor, returns=None, yields=None,
        receiver=receiver,
    )  # fmt: skip
    facts = _captured(outer, name == ARROW) if keeps_facts and outer.facts.known else NO_FACTS
    return FlowScope(outer.world, outer.names, outer.types, site, facts)


def _captured(outer: FlowScope, is_arrow: bool) -> Facts:
    """What stays known inside a closure: the types of variables that are not assigned after it."""
    kept, site = {}, outer.site
    for path, fact in outer.facts.known.items():
        binding = outer.names.get(path[0])
        if path == THIS_PATH and is_arrow:
            kept[path] = fact
        elif binding is None or binding.path != path or UNASSIGNED in members(fact.type):
            continue
        elif fact.declared is AUTO and UNDEFINED in members(fact.type):
            continue  # A closure takes it to have been assigned, and so cannot tell its type.
        elif not binding.is_mutable:
            kept |= {} if fact.declared is AUTO_ARRAY else {path: fact}
        elif binding.kind != "var" and binding.level and binding.name not in site.unstable:
            kept[path] = (
                fact
                if binding.name in site.foreseen
                else fact._replace(doubt=fact.doubt | IN_CLOSURE)
            )
    return Facts(kept)


def _unwrapped(world: TypeWorld, type_: Type, scope: FlowScope) -> Iteration | None:
    """What a function with this return type yields and returns, by its `async` and its `*`."""
    site, type_ = scope.site, world.resolved(type_)
    if site.is_generator:
        if type_ in WILD:
            return Iteration(type_, type_, type_)
        return (
            iteration_of(type_)
            if is_standard(type_, *ASYNC_ITERABLES, "AsyncIterator") == site.is_async
            else None
        )
    if site.is_async and type_ is not UNSETTLED:
        return (
            Iteration(NEVER, awaited(world, type_))
            if any(promised(world, m) for m in members(type_))
            else None
        )
    return Iteration(NEVER, type_)


def _with_results(written: Header, context: Signature | None) -> FlowScope:
    """The scope of the body, which says what it may return and yield."""
    scope, world = written.scope, written.scope.world
    site = scope.site
    if written.role in (CONSTRUCTOR, "set"):
        is_setter = written.role == "set"
        return scope.at(
            returns=Returned(SETTER_RESULT, VOID) if is_setter else Returned(_RESULT, NEVER)
        )
    is_inferred = written.returns is None
    declared = written.returns or (context.returns if context else UNKNOWN)
    found = _unwrapped(world, declared, scope)
    if not is_inferred:
        is_promise = is_standard(world.resolved(declared), "Promise") or declared is UNSETTLED
        if found is None or (site.is_async and not site.is_generator and not is_promise):
            kinds = ("a Promise", "a Generator", "an AsyncGenerator")
            kind = kinds[site.is_generator * (1 + site.is_async)]
            raise Refused(f"the return type of this function must be {kind}")
    found = found or Iteration(UNKNOWN, UNKNOWN)
    # A context is only a guide where `void` takes anything, or where another alternative might fit.
    is_plain = not site.is_async and not site.is_generator and found.returns is not VOID
    is_binding, has_context = is_plain or not is_inferred, bool(written.returns or context)
    returns = Returned(_RESULT, found.returns, site.is_async, is_inferred, is_binding, has_context)
    if not site.is_generator:
        return scope.at(returns=returns)
    yields = replace(
        returns, place="what this generator yields", type=found.yields, is_binding=not is_inferred
    )
    return scope.at(returns=returns, yields=yields, takes=ANY if is_inferred else found.takes)


def may_fall_off(world: TypeWorld, want: Returned, has_return: bool) -> bool:
    """Whether a function may reach its end."""
    type_ = world.resolved(want.type)
    if want.is_inferred:
        return want.admits(world, VOID) or (
            want.admits(world, UNDEFINED) and (has_return or type_ is UNDEFINED)
        )
    if type_ in WILD or type_ is UNDEFINED or VOID in members(type_):
        return True
    return has_return and assignable(world, UNDEFINED, type_)


def returned_value(node: Tree, scope: FlowScope) -> Typed:
    """An expression that a function returns. Its type is unsettled if a part of it is."""
    want = scope.site.returns
    result = checked(node, scope.unguessed(), want)
    if (
        want.is_inferred
        and result.scope.notes.is_guessed
        and not result.type.traits & HAS_UNSETTLED
    ):
        return Typed(UNSETTLED, result.scope)
    return result


@rule
def body_flow(node: Tree, scope: FlowScope, outer: FlowScope, role: str) -> Flow:
    """The flow at the end of a function's block, or after the expression that it returns."""
    want, world = scope.site.returns, scope.world
    start = Flow(scope, outer, frozenset([RETURN] * (role == CONSTRUCTOR)))
    if type(node) is not ast.Block:
        result = returned_value(node, scope)
        own = (
            {
                name
                for name, generation in result.scope.notes.assumed
                if scope.names[name].level == scope.site.level
            }
            if result.scope.notes.assumed
            else set()
        )
        if own:
            names = frozenset(own)
            changed = names & names_assigned(narrow(node))
            site = scope.site
            result = returned_value(
                narrow(node),
                scope.at(
                    foreseen=site.foreseen | names,
                    reassigned=site.reassigned | changed,
                    unstable=site.unstable | changed,
                ),
            )
        return replace(start, scope=result.scope.unreachable(), returned=(result,))
    is_free = role in (CONSTRUCTOR, "set") or (may_fall_off(world, want, False) and role != "get")
    flow = run_through(node.children[0], start)
    if flow.scope.is_reachable and not is_free:
        has_return = bool(flow.returned)
        is_allowed = may_fall_off(world, want, has_return) and (has_return or role != "get")
        require(
            is_allowed,
            lambda: f"this function must return {_result_of(want)} on every path",
        )
    return flow


def _result_of(want: Returned) -> str:
    return "a value" if want.type is UNKNOWN else described(want.type)


def checked_body(
    body: Tree,
    written: Header,
    outer: FlowScope,
    context: Signature | None,
    may_never_return: bool = False,
) -> tuple[Signature, FlowScope]:
    """The whole signature of a function, and the scope after it."""
    scope = _with_results(written, context)
    flow = body_flow(body, scope, written.outer, written.role)
    after = left_function(flow.scope, outer)
    if written.returns:
        return written.signature(written.returns), after
    own = () if context or written.role else outer.site.own_results
    returns = _inferred(flow, may_never_return, bool(own and narrow(body) in own))
    if returns.traits & HAS_UNSETTLED and context and context.returns is VOID:
        returns = VOID
    predicate = (
        _inferred_predicate(written, flow, narrow(body), scope) if returns is BOOLEAN else None
    )
    if returns.traits & HAS_OWN:
        unknown = {variable.identity: UNMODELED for variable in written.variables}
        escape = EscapingTypes(flow.scope.world, outer, narrow(body), unknown)
        returns = escape.type(returns)
        after = after.in_world(escape.world)
    return written.signature(returns, predicate), after


def constructed(body: Tree, written: Header, outer: FlowScope) -> tuple[FlowScope, FlowScope]:
    """The scope where a constructor ends or returns, and the scope after it."""
    flow = body_flow(body, _with_results(written, None), written.outer, CONSTRUCTOR)
    return joined(
        flow.scope, *[flow.scope.resumed(facts) for _, facts in flow.jumps]
    ), left_function(flow.scope, outer)


def left_function(inner: FlowScope, outer: FlowScope) -> FlowScope:
    notes = inner.notes
    if not (notes.debts or notes.is_provisional or notes.assumed):
        return outer
    assumed = frozenset(
        [p for p in notes.assumed if p[0] in outer.names and outer.names[p[0]].path == p]
    )
    return outer.noting(Notes(notes.debts, notes.is_provisional, False, assumed))


def _inferred(flow: Flow, may_never_return: bool, is_own_context: bool) -> Type:
    scope, world = flow.scope, flow.scope.world
    site, context = scope.site, scope.site.returns.type
    types = [
        awaited(world, each.type) if site.is_async else each.type for each in flow.returned if each
    ]
    may_end = scope.is_reachable or None in flow.returned
    if types:
        found = best(world, *types, *[UNDEFINED] * may_end)
        context = found if is_own_context and not (site.is_async or site.is_generator) else context
        found = settled(stored(world, found, context) if is_unit(found) else found)
    elif not may_end and may_never_return and not site.is_generator:
        found = NEVER
    else:
        found = UNDEFINED if world.resolved(context) is UNDEFINED else VOID
    if site.is_generator:
        yields = best(world, *sorted(scope.notes.yielded, key=lambda type_: type_.serial))
        yields = awaited(world, yields) if site.is_async else yields
        yields = settled(stored(world, yields, site.yields.type) if is_unit(yields) else yields)
        return world.standard(
            "AsyncGenerator" if site.is_async else "Generator", yields, found, UNKNOWN
        )
    return world.standard("Promise", found) if site.is_async else found


def _inferred_predicate(
    written: Header, flow: Flow, body: Tree, scope: FlowScope
) -> TypePredicate | None:
    """`x => x !== null` says that `x` is not null, if it is true exactly then."""
    if len(flow.returned) != 1 or (result := flow.returned[0]) is None or not result.branches:
        return None
    test = body
    if type(body) is ast.Block:
        statements = elements(body.children[0])
        test = (
            statements[0].children[0]
            if len(statements) == 1 and type(statements[0]) is ast.Return
            else None
        )
    yes, no = unfolded(result)
    for position, name in enumerate(written.names):
        path = scope.names[name].path if name else ()
        fact = yes.facts.known.get(path)
        if fact is None or fact.declared is BOOLEAN or name in names_assigned(body):
            continue
        if (other := no.facts.known.get(path)) is None or set(members(other.type)) & set(
            members(fact.type)
        ):
            try:
                other = test and unfolded(typed(test, scope.narrowed(path, fact), CONDITION))[
                    1
                ].facts.known.get(path)
            except Refused:
                continue
            if not other or other.type is not NEVER:
                continue
        return TypePredicate(position, fact.type)
    return None


def provisional(written: Header) -> Signature:
    """What a function is known to be while its body is being written."""
    return written.signature(written.returns or UNSETTLED)
