"""Functions: their bodies, what they return, and what they see of the code around them."""

from __future__ import annotations

from dataclasses import replace
from typing import Final, NamedTuple

from chopchop.rules import Refused, narrow, prefer, require, rule, word

from . import hints
from .assignability import assignable, best
from .contexts import signature_context, stored
from .facts import AUTO_ARRAY, IN_CLOSURE, NO_FACTS, THIS_PATH, Facts
from .headers import CONSTRUCTOR, Header, function_type, header
from .judgements import (
    Announcer,
    Flow,
    checked,
    expression_case,
    statement_case,
    typed,
    unsupported,
)
from .listings import run_through
from .mentions import names_assigned
from .names import declare
from .narrowing import unfolded
from .protocols import ASYNC_ITERABLES, Iteration, awaited, iteration_of, promised
from .scopes import VALUES, FlowScope, NameBinding, Notes, Receiver, joined
from .shapes import parameter_at
from .spelling import described
from .substitution import instantiated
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
    UNSETTLED,
    VOID,
    WILD,
    Signature,
    Type,
    TypePredicate,
    members,
)
from .unions import is_unit, settled
from .wants import CALLED_AT_ONCE, CONDITION, DISCARDED, Form, Initial, Returned, Typed, TypeWant
from .world import TypeWorld, is_standard

RETURN: Final = ("return", "")
"""In a constructor a `return` counts as a jump, since the fields must be assigned there too."""
_RESULT = "what this function returns"
_FUNCTION = Form.TRUTHY | Form.NEVER_EQUAL | Form.LAMBDA | Form.CONTEXTUAL | Form.PURE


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
    facts = _captured(outer, name == "=>") if keeps_facts and outer.facts.known else NO_FACTS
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
        return scope.at(returns=Returned(_RESULT, VOID if written.role == "set" else NEVER))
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
    returns = Returned(
        _RESULT, found.returns, site.is_async, is_inferred, is_plain or not is_inferred
    )
    if not site.is_generator:
        return scope.at(returns=returns)
    yields = Returned(
        "what this generator yields", found.yields, site.is_async, is_inferred, not is_inferred
    )
    return scope.at(returns=returns, yields=yields, takes=ANY if is_inferred else found.takes)


def may_fall_off(world: TypeWorld, want: Returned, has_return: bool) -> bool:
    """Whether a function may reach its end."""
    type_ = world.resolved(want.type)
    if want.is_inferred:
        return want.admits(world, VOID) or (
            want.admits(world, UNDEFINED) and (has_return or UNDEFINED in members(type_))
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
    returns = _inferred(flow, may_never_return)
    if returns.traits & HAS_UNSETTLED and context and context.returns is VOID:
        returns = VOID
    predicate = (
        _inferred_predicate(written, flow, narrow(body), scope) if returns is BOOLEAN else None
    )
    return written.signature(returns, predicate), after.in_world(
        flow.scope.world
    ) if returns.traits & HAS_OWN else after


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


def _inferred(flow: Flow, may_never_return: bool) -> Type:
    scope, world = flow.scope, flow.scope.world
    site, context = scope.site, scope.site.returns.type
    types = [
        awaited(world, each.type) if site.is_async else each.type for each in flow.returned if each
    ]
    may_end = scope.is_reachable or None in flow.returned
    if types:
        found = best(world, *types, *[UNDEFINED] * may_end)
        found = settled(stored(world, found, context) if is_unit(found) else found)
    elif not may_end and may_never_return and not site.is_generator:
        found = NEVER
    else:
        found = UNDEFINED if UNDEFINED in members(world.resolved(context)) else VOID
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


def _knowing_itself(written: Header, name: str) -> Header:
    scope = written.scope
    binding = scope.names.get(name)
    if binding is None or binding.level == scope.site.level or not binding.is_ahead:
        return written
    if binding.type is UNSETTLED or written.returns:
        scope = scope.binding(VALUES, replace(binding, type=function_type(provisional(written))))
    return written._replace(scope=scope.at(name=name))


@expression_case(ast.Arrow, ast.ShortArrow, ast.FunctionValue)
def _function_value(node: Tree, outer: FlowScope, want: TypeWant) -> Typed:
    world = outer.world
    require(want is not CONDITION, "a function is always truthy, so it is no condition")
    require(
        want is not DISCARDED and want.takes_objects(world),
        lambda: f"this is a function, and {want.place} must be {want.goal}",
    )
    context = signature_context(world, want.context)
    require(
        context or type(node) is not ast.ShortArrow or not world.has_option("noImplicitAny"),
        "this parameter needs a type",
    )
    flavor, own_name, (head, body) = word(node.children[0]) or "", "", node.children[-2:]
    if type(node) is ast.FunctionValue:
        own_name = _own_name(node.children[1])
        around = outer
        if own_name:
            generation = outer.names[own_name].generation + 1 if own_name in outer.names else 0
            around = outer.binding(
                VALUES,
                NameBinding(own_name, "function", UNSETTLED, generation, outer.site.level, True),
            )
        inner = entered(around, flavor, Receiver(context and context.this), keeps_facts=True)
    else:
        receiver = outer.site.receiver
        inner = entered(outer, flavor, Receiver(receiver.this, receiver.super), "=>", True)
    if want is CALLED_AT_ONCE:
        inner = inner.at(runs_from=outer.site.runs_from)
        inner = (
            inner if inner.site.is_async or inner.site.is_generator else inner.knowing(outer.facts)
        )
    check = _Fitting(want) if type(want) is TypeWant else None
    written = header(head, inner, context, "", check)
    if check:
        check(written)
    if want is CALLED_AT_ONCE and written.is_sensitive and not world.is_judged:
        unsupported("a parameter without a type, in a function that is called where it is written,")
    written = _knowing_itself(written, own_name or (want.name if type(want) is Initial else ""))
    signature, scope = checked_body(body, written, outer, context, True)
    if own_name and any(
        debt[:2] == (VALUES, own_name) for debt in scope.notes.debts - outer.notes.debts
    ):
        binding = replace(written.scope.names[own_name], type=function_type(signature))
        written = written._replace(scope=written.scope.binding(VALUES, binding))
        require(not signature.traits & HAS_UNSETTLED, f'"{own_name}" needs a return type')
        signature, scope = checked_body(narrow(body), written, outer, context, True)
    return Typed(
        function_type(signature), scope, _FUNCTION | (Form.SENSITIVE if written.is_sensitive else 0)
    )


class _Fitting(NamedTuple):
    """Refuses a function that cannot fit its place, by its signature so far."""

    want: TypeWant

    def __call__(self, written: Header) -> None:
        predicate = written.context.predicate if written.context else None
        loose = written.signature(written.returns or UNSETTLED, predicate)
        self.want.require(written.scope.world, function_type(loose))


@rule
def _own_name(node: Tree) -> str:
    return "" if type(node) is ast.Nothing else str(word(node))


@statement_case(ast.Function, ast.Overload)
def _function(node: Tree, flow: Flow) -> Flow:
    keyword, leaf, head = node.children[:3]
    flavor, name = word(keyword), word(leaf)
    is_overload, is_ambient = type(node) is ast.Overload, flow.scope.site.is_ambient
    require(is_overload or not is_ambient, "a declared function has no body")
    require(
        not is_overload or ("*" not in flavor and not (is_ambient and "async" in flavor)),
        "only a function with a body can be that",
    )
    earlier = flow.overloads[1] if flow.overloads and flow.overloads[0] == name else ()
    require(
        earlier or not flow.overloads or is_ambient,
        lambda: f'the body of "{flow.overloads and flow.overloads[0]}" must come next',
    )
    if (required := flow.required) and required.name == name:
        why = f'this is not the signature that "{name}" must have'
        require(flavor == required.keyword and not is_overload, why)
        narrow(head, lambda space: hints.same(space, required.signature, why), why)
        flow = replace(flow, required=None)
    outer = flow.scope
    if not earlier:
        outer = declare(
            outer,
            flow.outer,
            VALUES,
            NameBinding(name, "function", UNSETTLED, is_ahead=True, form=Form.EXPLICIT),
        )
    binding = replace(outer.names[name], is_ahead=False)
    check = None
    if flow.announce and flow.announce.is_owed(name) and not earlier:
        prefer(head, hints.loose_signature)
        check = _Called(flow.announce, binding, outer)
    written = header(head, entered(outer, flavor, Receiver(), name), None, "", check)
    if is_overload:
        require(written.returns, "this signature needs a return type")
        require(not written.has_default, "only a function with a body can have defaults")
        overloads = (*earlier, provisional(written))
        scope = left_function(written.scope, outer).binding(
            VALUES, replace(binding, type=function_type(*overloads))
        )
        return replace(flow, scope=scope.noting(_declares(name)), overloads=(name, overloads))
    if earlier:
        check_implementation(outer.world, earlier, provisional(written))
    elif flow.announce:
        _Called(flow.announce, binding, outer)(written)
    signature, scope = checked_body(
        node.children[3], written if earlier else _knowing_itself(written, name), outer, None
    )
    if earlier:
        check_implementation(outer.world, earlier, signature)
        return replace(flow, scope=scope, overloads=None)
    return flow.then(
        scope.binding(VALUES, replace(binding, type=function_type(signature))).noting(
            _declares(name)
        )
    )


class _Called(NamedTuple):
    """Checks the calls that came before a function's declaration against its signature so far."""

    announce: Announcer
    binding: NameBinding
    scope: FlowScope

    def __call__(self, written: Header) -> None:
        type_ = function_type(provisional(written))
        self.announce(VALUES, replace(self.binding, type=type_), self.scope)


def _declares(name: str) -> Notes:
    return Notes(declared=frozenset([(VALUES, name)]))


def check_implementation(
    world: TypeWorld, overloads: tuple[Signature, ...], signature: Signature
) -> None:
    def overlap(one: Type | None, other: Type | None) -> bool:
        return not (one and other) or assignable(world, one, other) or assignable(world, other, one)

    body = instantiated(signature, [ANY] * len(signature.variables))
    for generic in overloads:
        overload = instantiated(generic, [ANY] * len(generic.variables))
        places = range(max(len(body.parameters), len(overload.parameters)) + 1)
        require(
            (overload.rest or body.required <= len(overload.parameters))
            and (overload.returns is VOID or overlap(overload.returns, body.returns))
            and all(
                overlap(parameter_at(world, body, at), parameter_at(world, overload, at))
                for at in places
            ),
            "this function does not fit one of its overloads",
        )
