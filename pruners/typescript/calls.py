"""Calls and `new`. Each argument is checked as it is written, and all of them at the `)`."""

from __future__ import annotations

from dataclasses import replace

from chopchop.rules import Refused, narrow, prefer, require, rule, through

from ..values import Value, value
from . import hints
from .access import STATIC, continued, link_owner, member_read, reached
from .ambiguities import after_less
from .annotations import completed, type_arguments
from .assignability import assignable, best, derives
from .facts import NarrowedType
from .filters import truthy
from .judgements import checked, expression_case, suffix_case, typed
from .names import SUPER_CALLED, this_value
from .narrowing import grown_by, guarded, unfolded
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
    member_of,
    parameter_at,
    rest_element,
    shape_of,
    spread_out,
)
from .spelling import described
from .substitution import instantiated
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_PARAMETER,
    HAS_UNMODELED,
    HAS_UNSETTLED,
    NEVER,
    TRUE,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    InferenceVariable,
    IntersectionType,
    Signature,
    Tuple,
    Type,
    TypeParameter,
    either,
    members,
)
from .wants import ANYTHING, Form, Iterated, Typed, TypeWant, readable
from .world import TypeWorld, is_standard, remembered


@value
class _CallSoFar(Value):
    setting: CallSetting
    signatures: tuple[Signature, ...]
    """Those that the arguments so far may fit."""
    scope: FlowScope
    arguments: tuple[Argument, ...] = ()


@remembered
def signatures_of(world: TypeWorld, callee: Type, is_new: bool) -> tuple[Signature, ...]:
    callee = constraint_of(world, callee)
    if callee in WILD or (is_standard(callee, "Function") and not is_new):
        wild = callee if callee in WILD else ANY
        return (Signature((), 0, Array(wild), wild),)
    shapes = [shape_of(world, member) for member in members(callee)]
    lists = [
        [spread_out(world, s) for s in (shape.constructs if is_new else shape.calls)]
        for shape in shapes
    ]
    if len(lists) < 2 or not all(lists):
        return tuple(lists[0]) if len(lists) == 1 else ()

    def alike(one: Signature, other: Signature) -> bool:
        return (one.parameters, one.rest, one.variables) == (
            other.parameters,
            other.rest,
            other.variables,
        )

    shared = [
        [next((s for s in others if alike(first, s)), None) for others in lists]
        for first in lists[0]
    ]
    groups = [[s for s in group if s] for group in shared if all(group)]
    if not groups and sum(len(each) > 1 for each in lists) < 2:
        longest = max(lists, key=len)
        groups = [[one, *[each[0] for each in lists if each is not longest]] for one in longest]
    found = [
        _combined(world, group)
        for group in groups
        if sum(bool(s.variables) for s in set(group)) < 2 or alike(*group[:2])
    ]
    return tuple(found)


def _combined(world: TypeWorld, group: list[Signature]) -> Signature:
    """What can be passed to any of several functions."""

    def both(types: list[Type | None]) -> Type:
        return world.resolved(IntersectionType(tuple([type_ for type_ in types if type_])))

    size = max(len(signature.parameters) for signature in group)
    parameters = [both([parameter_at(world, s, place) for s in group]) for place in range(size)]
    rests = [rest_element(world, signature.rest) for signature in group]
    return Signature(
        tuple(parameters),
        max(signature.required for signature in group),
        Array(both(rests)) if any(rests) else None,
        best(world, *[world.resolved(signature.returns) for signature in group]),
        max((signature.variables for signature in group), key=len),
    )


@suffix_case(ast.Call, ast.ChainedCall)
def _call(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_chained = type(node) is ast.ChainedCall
    callee = link_owner(operand, is_chained)
    result = _invoked(node, callee, want, False)
    if callee.form & Form.GROWS and callee.inner and callee.inner.reference:
        scope = result.scope
        for argument in _pushed(node, callee):
            scope = grown_by(scope, callee.inner.reference, argument)
        result = replace(result, scope=scope)
    return continued(result, callee, operand)


def _pushed(node: Tree, callee: Typed) -> list[Type]:
    state = _CallSoFar(
        CallSetting(callee.scope.world, None, None),
        (Signature((), 0, Array(ANY), ANY),),
        callee.scope,
    )
    return [
        argument.type
        for argument in through(node.children[-1], _argument, state, _enough).arguments
    ]


@rule
def _constructed(node: Tree, callee: Typed, want: TypeWant) -> Typed:
    return _invoked(node, callee, want, True)


@expression_case(ast.New)
def _new(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    prefer(node.children[0], hints.expression("Object"))
    callee = reached(readable(typed(node.children[0], scope, CLASS)))
    for member in members(constraint_of(scope.world, callee.type)):
        shape = shape_of(scope.world, member)
        require(shape.origin != "abstract", "an abstract class has no instances of its own")
        if shape.origin in ("private", "protected"):
            made = scope.world.resolved(shape.constructs[0].returns)
            is_inside = any(
                derives(scope.world, around, made)
                and (shape.origin == "protected" or derives(scope.world, made, around))
                for around in scope.site.classes
            )
            require(is_inside, f"the constructor is {shape.origin}")
    return _constructed(node.children[1], callee, want)


@value
class _Constructible(TypeWant):
    @property
    def goal(self) -> str:
        return "a class"

    def admits(self, world: TypeWorld, type_: Type) -> bool:
        return bool(signatures_of(world, type_, True))


CLASS = _Constructible("what follows `new`")


@expression_case(ast.Super)
def _super(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    receiver = scope.site.receiver
    require(
        receiver.super or receiver.base_class, "`super` is only for a class that extends another"
    )
    return _after_super(node.children[0], scope, want)


@rule
def _after_super(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    receiver = scope.site.receiver
    if type(node) is ast.Call:
        require(
            receiver.base_class and node.children[0] is None,
            "`super(...)` is only for a constructor",
        )
        after = _invoked(node, Typed(receiver.base_class or ANY, scope), ANYTHING, True).scope
        return Typed(VOID, after.narrowed(SUPER_CALLED, NarrowedType(TRUE, ANY)), Form.ACCESS)
    require(type(node) is ast.Member and receiver.super, "`super` needs a `.` or a call")
    this = this_value(None, scope, want)
    result = member_read(
        node.children[0], Typed(receiver.super or ANY, scope, Form.EXPLICIT | Form.SUPER), want
    )
    found = member_of(scope.world, receiver.super or ANY, node.children[0].text)
    is_field = (
        found
        and found.owner
        and found.kind == "property"
        and not found.owner.name.startswith(STATIC)
    )
    require(
        not (is_field or (found and found.is_abstract)),
        "`super` reaches only methods that have a body",
    )
    return replace(result, inner=this)


def _invoked(node: Tree, callee: Typed, want: TypeWant, is_new: bool) -> Typed:
    scope, world = callee.scope, callee.scope.world
    signatures = signatures_of(world, callee.type, is_new)
    require(signatures, lambda: f"{callee} is {described(callee.type)}, which cannot be called")
    if len(node.children) > 1 and node.children[0] is not None:
        signatures, scope = _given_types(node.children[0], signatures, callee)
    is_generic_call = any(signature.variables for signature in signatures)
    is_settled = len(signatures) == 1 and not is_generic_call
    if is_settled and not callee.unless_skipped and signatures[0].returns is not NEVER:
        want.require(world, signatures[0].returns)
    this = callee.inner.type if callee.inner and callee.form & Form.ACCESS else None
    expected = want.context if is_generic_call else None
    if expected and getattr(want, "is_async", False) and not isinstance(want, Iterated):
        expected = either(expected, world.standard("PromiseLike", expected))
    uses_this = any(signature.this for signature in signatures)
    setting = CallSetting(world, this if uses_this else None, expected)
    state = through(node.children[-1], _argument, _CallSoFar(setting, signatures, scope), _enough)
    signature, arguments, scope = state.signatures[0], state.arguments, state.scope
    if (
        is_settled
        and not signature.this
        and not (signature.rest and type(signature.rest) is not Array)
    ):
        for argument in arguments:
            scope = scope.noting(argument.written.scope.notes) if argument.written else scope
    else:
        fitting = tuple([s for s in state.signatures if has_enough(world, s, arguments)])
        try:
            signature, notes = OverloadResolution(setting, arguments).chosen(fitting)
        except Refused:
            if not (world.is_judged and is_generic_call):
                raise
            return Typed(UNMODELED, scope, Form.ACCESS)
        scope = scope.noting(notes)
        if len(fitting) > 1 and any(argument.type is UNSETTLED for argument in arguments):
            kinds = {type(s.returns) if type(s.returns) is Array else s.returns for s in fitting}
            if len(kinds) > 1:  # Which is chosen is not known yet.
                return Typed(UNSETTLED, scope, Form.ACCESS)
        # The compiler, which knows what is unmodeled here, may choose another overload.
        compared = [*signature.parameters[: len(arguments)], *[a.type for a in arguments]]
        if len({s.returns for s in fitting}) > 1 and any(
            t.traits & HAS_UNMODELED for t in compared
        ):
            return Typed(UNMODELED, scope, Form.ACCESS)
    return _result(signature, callee, arguments, scope, Form.CONTEXTUAL if is_generic_call else 0)


def _given_types(
    node: Tree, signatures: tuple[Signature, ...], callee: Typed
) -> tuple[tuple[Signature, ...], FlowScope]:
    world = callee.scope.world
    if callee.type in (UNSETTLED, UNMODELED):
        return signatures, type_arguments(node, None, callee.scope)[1]
    generic = [signature for signature in signatures if signature.variables]
    require(generic, "this takes no type arguments")
    taken: tuple[TypeParameter, ...] | None = generic[0].variables
    if len(generic) > 1:
        is_plain = not any(p.bound or p.default for s in generic for p in s.variables)
        taken = taken if is_plain and len({len(s.variables) for s in generic}) == 1 else None
    given, scope = type_arguments(node, taken, callee.scope)
    found = []
    for signature in generic:
        try:
            found.append(
                spread_out(
                    world, instantiated(signature, completed(world, signature.variables, given))
                )
            )
        except Refused:
            continue
    require(found, "no signature takes these type arguments")
    return tuple(found), scope


def _result(
    signature: Signature,
    callee: Typed,
    arguments: tuple[Argument, ...],
    scope: FlowScope,
    form: int,
) -> Typed:
    world, form = scope.world, form | Form.ACCESS
    type_, predicate = world.resolved(signature.returns), signature.predicate
    if predicate is None:
        is_end = type_ is NEVER and callee.form & Form.EXPLICIT
        return Typed(type_, scope, form, afterwards=scope.unreachable() if is_end else None)
    subject = callee.inner
    if predicate.position >= 0:
        subject = (
            arguments[predicate.position].written if predicate.position < len(arguments) else None
        )
    if predicate.asserts:
        require(
            callee.form & Form.EXPLICIT,
            "a function that asserts needs a declaration or a written type",
        )
    if subject is None:
        return Typed(type_, scope, form)
    if predicate.type is None:
        held = (
            subject.scope.unreachable()
            if subject.form & Form.KEYWORD and truthy(world, subject.type) is NEVER
            else unfolded(subject)[0]
        )
        return Typed(type_, scope, form, afterwards=held.noting(scope.notes))
    tested = guarded(scope, subject, predicate.type)
    return (
        Typed(type_, scope, form, afterwards=tested[0])
        if predicate.asserts
        else Typed(type_, scope, form, branches=tested)
    )


def _enough(state: _CallSoFar) -> None:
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


def _taken(state: _CallSoFar, signature: Signature) -> Type | None:
    """The type of the next parameter."""
    position = len(state.arguments)
    if not signature.variables:
        return parameter_at(state.setting.world, signature, position)
    call = GenericCall(state.setting, signature)
    for place, argument in enumerate(state.arguments):
        call.learn(place, argument.type)
    return call.context(position, False)


@rule
def _argument(node: Tree, state: _CallSoFar) -> _CallSoFar:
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
        tree = narrow(node) if result.form & Form.OF_CONTEXT else None
        added = [Argument(result.type, result, scope, None, tree)]
    arguments = (*before, *added)
    fitting = [
        s
        for s, taken in choices.items()
        if has_room(s, arguments) and _may_fit(world, s, taken, added, len(before))
    ]
    require(fitting, lambda: f"no signature takes {described(result.type)} here")
    return _CallSoFar(
        state.setting, tuple(fitting), result.scope.with_notes(scope.notes), arguments
    )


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
