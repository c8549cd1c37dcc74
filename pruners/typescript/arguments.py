"""The arguments of a call, each checked as it is written."""

from __future__ import annotations

from chopchop.rules import Refused, narrow, prefer, require, rule

from ..values import Value, value
from . import hints
from .ambiguities import after_less
from .assignability import assignable
from .judgements import checked, typed
from .overloads import (
    ARGUMENT,
    Argument,
    CallSetting,
    GenericCall,
    OverloadResolution,
    has_enough,
    has_room,
)
from .protocols import element_of
from .scopes import FlowScope
from .shapes import (
    as_array,
    constraint_of,
    is_generic,
    parameter_at,
    rest_element,
)
from .spelling import described
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_PARAMETER,
    HAS_UNSETTLED,
    NEVER,
    UNKNOWN,
    UNSETTLED,
    Array,
    InferenceVariable,
    Object,
    Signature,
    Tuple,
    Type,
    either,
)
from .wants import Form, Iterated, Typed, TypeWant
from .world import TypeWorld


@value
class CallSoFar(Value):
    setting: CallSetting
    signatures: tuple[Signature, ...]
    """Those that the arguments so far may fit."""
    scope: FlowScope
    arguments: tuple[Argument, ...] = ()


def check_enough(state: CallSoFar) -> None:
    world = state.setting.world
    require(
        any(has_enough(world, s, state.arguments) for s in state.signatures),
        "an argument is missing",
    )
    if any(a.form & Form.SENSITIVE and a.type.traits & HAS_UNSETTLED for a in state.arguments):
        # The call checks this too. To refuse the end here tells a search to add an argument.
        fitting = [s for s in state.signatures if has_enough(world, s, state.arguments)]
        if not world.is_judged:
            OverloadResolution(state.setting, state.arguments).chosen(tuple(fitting))


def _taken(state: CallSoFar, signature: Signature) -> Type | None:
    """The type of the next parameter."""
    position = len(state.arguments)
    if not signature.variables:
        return parameter_at(state.setting.world, signature, position)
    call = GenericCall(state.setting, signature)
    for place, argument in enumerate(state.arguments):
        call.learn(place, argument.type)
    return call.context(position, False)


@rule
def next_argument(node: Tree, state: CallSoFar) -> CallSoFar:
    scope, world, before = state.scope, state.setting.world, state.arguments
    choices = {s: taken for s in state.signatures if (taken := _taken(state, s))}
    require(choices, "this call has too many arguments")
    if any(argument.form & Form.HAS_LESS for argument in before):
        after_less(node)
    wanted = either(*choices.values())
    if len(choices) > 1 and wanted in (ANY, UNKNOWN) and len(set(choices.values())) > 1:
        wanted = UNSETTLED
    if type(node) is ast.Spread:
        has_rests = all(type(s.rest) is Array and len(before) >= len(s.parameters) for s in choices)
        result = typed(
            node.children[0], scope, _Spread("what is spread", Array(wanted), False, has_rests)
        )
        added = _spread(result, scope)
    else:
        if any(argument.type.traits & HAS_UNSETTLED for argument in before):
            prefer(node, hints.any_value)  # With it, `reduce` allows whatever its callback did.
        result = checked(node, scope, TypeWant(ARGUMENT, wanted))
        may_be_frozen = type(node) is ast.Extend and isinstance(result.type, Object | Tuple)
        tree = narrow(node) if result.form & Form.OF_CONTEXT or may_be_frozen else None
        added = [Argument(result.type, result, scope, None, tree)]
    arguments = (*before, *added)
    fitting = [
        s
        for s, taken in choices.items()
        if has_room(s, arguments) and _may_fit(world, s, taken, added, len(before))
    ]
    require(fitting, lambda: f"no signature takes {described(result.type)} here")
    return CallSoFar(state.setting, tuple(fitting), result.scope.with_notes(scope.notes), arguments)


def _may_fit(
    world: TypeWorld, signature: Signature, taken: Type, added: list[Argument], start: int
) -> bool:
    if (
        len(added) == 1
        and not added[0].spread
        and added[0].before
        and added[0].written
        and added[0].type is added[0].written.type
    ):
        if (
            type(taken) is InferenceVariable
            and (bound := taken.parameter.bound)
            and not bound.traits & HAS_PARAMETER
        ):
            taken = bound
        return bool(added[0].form & Form.OF_CONTEXT) or assignable(world, added[0].type, taken)
    for place, argument in enumerate(added if not signature.variables else (), start):
        for position in range(
            place, max(place, len(signature.parameters) if argument.spread else 0) + 1
        ):
            if not assignable(
                world, argument.type, parameter_at(world, signature, position) or NEVER
            ):
                return False
    return True


@value
class _Spread(Iterated):
    is_binding: bool = False
    """Whether each element must fit that of `type`."""

    @property
    def goal(self) -> str:
        return f"iterable, as {described(self.type)} is" if self.is_binding else "iterable"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        if not Iterated.admits(self, world, type_):
            return False
        return not self.is_binding or assignable(
            world, Array(element_of(world, type_) or NEVER), self.type
        )


def _spread(result: Typed, before: FlowScope) -> list[Argument]:
    """A tuple counts as its elements. The first stands for the tree, and carries what it owes."""
    world, type_ = before.world, result.type
    carrier = Typed(UNKNOWN, result.scope)
    if type(type_) is not Tuple or not type_.elements:
        if type_ is Tuple((), 0):
            raise Refused("spreading an empty tuple is not supported")
        element = element_of(world, type_) or NEVER
        whole = type_ if is_generic(type_) else Array(element)
        if as_array(world, constraint_of(world, whole)):
            element = rest_element(world, whole) or NEVER
        return [Argument(element, carrier, before, whole)]
    found = [Argument(world.resolved(element)) for element in type_.elements]
    if type_.rest:
        found.append(Argument(rest_element(world, type_.rest) or NEVER, spread=type_.rest))
    return [found[0]._replace(written=carrier, before=before), *found[1:]]
