"""Declarations of functions, arrows and function expressions."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.rules import narrow, prefer, require, rule, word

from ..values import replace
from . import hints
from .assignability import assignable
from .bodies import checked_body, entered, left_function, provisional
from .contexts import signature_context
from .headers import Header, function_type, header
from .judgements import (
    Announcer,
    Flow,
    expression_case,
    statement_case,
    unsupported,
)
from .names import ARROW, declare
from .scopes import VALUES, FlowScope, NameBinding, Notes, Receiver
from .shapes import parameter_at
from .substitution import instantiated
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_UNSETTLED,
    UNMODELED,
    UNSETTLED,
    VOID,
    Signature,
    Type,
    TypePredicate,
)
from .wants import ANYTHING, CALLED_AT_ONCE, CONDITION, DISCARDED, Form, Initial, Typed, TypeWant
from .world import TypeWorld

_FUNCTION = Form.TRUTHY | Form.NEVER_EQUAL | Form.LAMBDA | Form.CONTEXTUAL | Form.PURE


def _knowing_itself(written: Header, name: str) -> Header:
    scope = written.scope
    binding = scope.names.get(name)
    if binding is None or binding.level == scope.site.level or not binding.is_ahead:
        return written
    if binding.type is UNSETTLED or written.returns:
        scope = scope.binding(VALUES, replace(binding, type=function_type(provisional(written))))
    if not binding.is_mutable:
        scope = scope.at(name=ARROW * (scope.site.name == ARROW) + name)
    return written._replace(scope=scope)


@expression_case(ast.Arrow, ast.ShortArrow, ast.FunctionValue)
def function_value(node: Tree, outer: FlowScope, want: TypeWant, this: Type | None = None) -> Typed:
    """`this` is that of the object literal, where the function is a member of one."""
    world = outer.world
    require(want is not CONDITION, "a function is always truthy, so it is no condition")
    require(
        want is not DISCARDED and want.takes_objects(world),
        lambda: f"this is a function, and {want.place} must be {want.goal}",
    )
    # In parentheses, a later cast or call may give its parameters their types.
    is_open = world.is_judged and want in (ANYTHING, CALLED_AT_ONCE)
    context = signature_context(world, UNMODELED if is_open else want.context)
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
        receiver = Receiver((context and context.this) or this)
        inner = entered(around, flavor, receiver, keeps_facts=True)
    else:
        receiver = outer.site.receiver
        inner = entered(outer, flavor, Receiver(receiver.this, receiver.super), ARROW, True)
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
    name = "" if type(node) is ast.Nothing else str(word(node))
    require(name not in ("arguments", "eval"), f'"{name}" cannot be declared')
    return name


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
    if earlier and not is_overload:
        outer = outer.binding(VALUES, replace(binding, type=function_type(*earlier)))
    check = None
    # In a script, the first overload must fit the calls before it, so that a helper with the wrong
    # parameters is refused at them, and does not have to become an overload.
    may_differ = earlier or (is_overload and outer.site.is_module)
    if flow.announce and flow.announce.is_owed(name) and not may_differ:
        prefer(head, hints.loose_signature)
        check = _Called(flow.announce, binding, outer)
    written = header(head, entered(outer, flavor, Receiver(), name), None, "", check)
    if is_overload:
        require(written.returns, "this signature needs a return type")
        require(not written.has_default, "only a function with a body can have defaults")
        overloads = (*earlier, provisional(written))
        # Until the body comes, a further overload could make an earlier call right.
        type_ = function_type(*overloads) if is_ambient else UNSETTLED
        scope = left_function(written.scope, outer).binding(VALUES, replace(binding, type=type_))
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
        return replace(flow, scope=scope.noting(_declares(name)), overloads=None)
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
        signature = provisional(written)
        if written.returns is None:  # It may yet turn out to be a type guard.
            signature = replace(signature, predicate=TypePredicate(0, UNSETTLED))
        type_ = function_type(signature)
        self.announce(VALUES, replace(self.binding, type=type_), self.scope)


def _declares(name: str) -> Notes:
    return Notes(declared=frozenset([(VALUES, name)]))


def check_implementation(
    world: TypeWorld,
    overloads: tuple[Signature, ...],
    signature: Signature,
    is_method: bool = False,
) -> None:
    def takes(taken: Type | None, given: Type | None) -> bool:
        if is_method or not (taken and given):
            return overlap(taken, given)
        return assignable(world, given, taken)

    def overlap(one: Type | None, other: Type | None) -> bool:
        return not (one and other) or assignable(world, one, other) or assignable(world, other, one)

    if world.is_judged:  # `tsc` compares these more loosely than any other types.
        return
    body = instantiated(signature, [ANY] * len(signature.variables))
    for generic in overloads:
        overload = instantiated(generic, [ANY] * len(generic.variables))
        places = range(max(len(body.parameters), len(overload.parameters)) + 1)
        require(
            (overload.rest or body.required <= len(overload.parameters))
            and (overload.returns is VOID or overlap(overload.returns, body.returns))
            and overlap(overload.this, body.this)
            and all(
                takes(parameter_at(world, body, at), parameter_at(world, overload, at))
                for at in places
            ),
            "this function does not fit one of its overloads",
        )
