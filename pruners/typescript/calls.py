"""Calls, `new` and `super`."""

from __future__ import annotations

from chopchop.rules import Refused, prefer, require, rule, through

from ..values import replace, value
from . import hints
from .access import STATIC, continued, link_owner, member_read, reached
from .annotations import completed, type_arguments
from .arguments import CallSoFar, check_enough, next_argument
from .assignability import best, derives
from .bound_functions import bind_signatures
from .facts import NarrowedType
from .filters import truthy
from .judgements import expression_case, suffix_case, typed
from .names import SUPER_CALLED, this_value
from .narrowing import grown_by, guarded, narrowed, unfolded
from .overloads import (
    Argument,
    CallSetting,
    OverloadResolution,
    has_enough,
)
from .scopes import FlowScope
from .shapes import (
    constraint_of,
    is_generic,
    may_be_absent,
    member_of,
    parameter_at,
    rest_element,
    shape_of,
    spread_out,
    worked_out,
)
from .spelling import described
from .substitution import instantiated
from .syntax import Tree, ast
from .types import (
    ANY,
    BASES,
    HAS_UNMODELED,
    NEVER,
    TRUE,
    UNKNOWN,
    UNMODELED,
    UNSETTLED,
    VOID,
    WILD,
    Array,
    Computed,
    IntersectionType,
    Signature,
    Type,
    TypeParameter,
    UnionType,
    either,
    members,
)
from .unions import primitive
from .wants import ANYTHING, Form, Iterated, Typed, TypeWant, readable
from .world import TypeWorld, is_standard, remembered


@remembered
def signatures_of(world: TypeWorld, callee: Type, is_new: bool) -> tuple[Signature, ...]:
    if (
        world.is_judged
        and type(callee) is UnionType
        and any(isinstance(m, Computed) and is_generic(m) for m in callee.members)
    ):
        callee = UNMODELED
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
        return all(
            getattr(one, part) == getattr(other, part)
            for part in ("parameters", "rest", "variables", "this")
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
    if not found and world.is_judged:
        return signatures_of(world, UNMODELED, is_new)
    return tuple(found)


def _combined(world: TypeWorld, group: list[Signature]) -> Signature:
    """What can be passed to any of several functions."""

    def both(types: list[Type | None]) -> Type:
        return world.resolved(IntersectionType(tuple([type_ for type_ in types if type_])))

    # One that needs the most arguments may stand for them all, and then limits their number.
    first = max(group, key=lambda s: (s.required, bool(s.rest), len(s.parameters)))
    size = len(first.parameters) if not first.rest else max(len(s.parameters) for s in group)
    selves = [signature.this for signature in group]
    parameters = [both([parameter_at(world, s, place) for s in group]) for place in range(size)]
    rests = [rest_element(world, signature.rest) for signature in group]
    return Signature(
        tuple(parameters),
        max(signature.required for signature in group),
        Array(both(rests)) if first.rest else None,
        best(world, *[world.resolved(signature.returns) for signature in group]),
        max((signature.variables for signature in group), key=len),
        this=both(selves) if any(selves) else None,
    )


@suffix_case(ast.Call, ast.ChainedCall, ast.Tagged)
def _call(node: Tree, operand: Typed, want: TypeWant) -> Typed:
    is_chained = type(node) is ast.ChainedCall
    is_in_chain = operand.chain or operand.unless_skipped or operand.form & Form.GROWS
    require(type(node) is not ast.Tagged or not is_in_chain, "a template cannot follow this")
    callee = link_owner(operand, is_chained)
    result = _invoked(node, callee, want, False)
    if callee.form & Form.GROWS and callee.inner and callee.inner.reference:
        scope = result.scope
        for argument in _pushed(node, callee):
            scope = grown_by(scope, callee.inner.reference, argument)
        result = replace(result, scope=scope)
    return continued(result, callee, operand)


def _pushed(node: Tree, callee: Typed) -> list[Type]:
    state = CallSoFar(
        CallSetting(callee.scope.world, None, None),
        (Signature((), 0, Array(ANY), ANY),),
        callee.scope,
    )
    return [
        argument.type
        for argument in through(node.children[-1], next_argument, state, check_enough).arguments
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
            receiver.base_class and scope.site.returns and node.children[0] is None,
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
    elif signatures[-1].this and callee.inner and callee.form & Form.ACCESS:
        signatures = (*bind_signatures(world, callee.type, callee.inner.type),) or signatures
    is_generic_call = any(signature.variables for signature in signatures)
    strings = (
        (Argument(world.standard("TemplateStringsArray")),) if type(node) is ast.Tagged else ()
    )
    is_settled = len(signatures) == 1 and not is_generic_call and not strings
    if is_settled and not callee.unless_skipped and signatures[0].returns is not NEVER:
        want.require(world, signatures[0].returns)
    this = callee.inner.type if callee.inner and callee.form & Form.ACCESS else None
    expected = want.context if is_generic_call else None
    if expected and getattr(want, "is_async", False) and not isinstance(want, Iterated):
        expected = either(expected, world.standard("PromiseLike", expected))
    uses_this = any(signature.this for signature in signatures)
    setting = CallSetting(world, this if uses_this else None, expected)
    listed = node.children[-1] if node.children else None
    state = through(
        listed, next_argument, CallSoFar(setting, signatures, scope, strings), check_enough
    )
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
    may_guard = signature.predicate and signature.returns is UNSETTLED
    if (may_guard or callee.type in (UNSETTLED, UNMODELED)) and not is_new:
        return _of_unknown_callee(signature.returns, arguments, scope)
    return _result(signature, callee, arguments, scope, Form.CONTEXTUAL if is_generic_call else 0)


def _of_unknown_callee(wild: Type, arguments: tuple[Argument, ...], scope: FlowScope) -> Typed:
    """It may turn out to be a type guard, or an assertion, of its first argument."""
    subject, world = arguments[0].written if arguments else None, scope.world
    if subject is None or subject.reference is None or subject.type in WILD:
        return Typed(wild, scope, Form.ACCESS)
    is_vague = subject.type is UNKNOWN or may_be_absent(world, subject.type)
    if not is_vague and (primitive(subject.type) in BASES.values() or type(subject.type) is Array):
        return Typed(wild, scope, Form.ACCESS)
    tested = narrowed(scope, replace(subject, chain=()), lambda _: wild)
    after = tested if is_vague and wild is UNSETTLED else None
    return Typed(wild, scope, Form.ACCESS, branches=(tested, tested), afterwards=after)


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
    type_, predicate = worked_out(world, signature.returns), signature.predicate
    if predicate is None:
        is_end = type_ is NEVER and callee.form & (Form.EXPLICIT | Form.LAMBDA)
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
