"""`=`, `+=` and its kin, `++` and `--`."""

from __future__ import annotations

from functools import partial

from chopchop.rules import Refused, rule

from ..values import replace
from . import operators
from .access import assigned_mark, may_gain_members
from .assignability import assignable
from .expressions import allowed_operator
from .facts import THIS_PATH, NarrowedType
from .filters import defined, missing
from .judgements import checked, expression_case, suffix_case, typed
from .narrowing import assigned, branches, grown_by, narrowed, unfolded, updated
from .operators import LOGICAL, NUMBERS
from .scopes import VALUES, FlowScope, joined
from .shapes import constraint_of
from .syntax import Tree, ast
from .types import (
    ANY,
    BIGINT,
    NUMBER,
    TRUE,
    UNMODELED,
    WILD,
    Object,
    Type,
    members,
)
from .unions import base, primitive, settled
from .wants import (
    OPERAND,
    Form,
    Typed,
    TypeWant,
    readable,
)


def _stored_in(target: Typed, operator: str) -> TypeWant:
    if target.writes is None:
        raise Refused(lambda: target.fault or f"{target} cannot be assigned to")
    if operator != "=":
        readable(target)
    if operator == "=" or operator[:-1] in LOGICAL:
        return TypeWant("what is assigned here", target.writes)
    # The result of `+=` must fit the type that the target has been narrowed to.
    is_name = target.reference and len(target.reference.path) == 2
    is_narrower = is_name or assignable(target.scope.world, base(target.type), target.writes)
    return TypeWant("what is assigned here", base(target.type) if is_narrower else target.writes)


def _as_method(want: TypeWant, owner: Type) -> TypeWant:
    """In `a.f = function () { ... }`, `this` is `a`."""
    type_ = want.type
    if type(type_) is not Object or len(type_.calls) != 1 or type_.calls[0].this:
        return want
    return replace(want, type=replace(type_, calls=(replace(type_.calls[0], this=owner),)))


def _assigned_want(target: Typed, operator: str) -> tuple[FlowScope, TypeWant]:
    stored = _stored_in(target, operator)
    if operator == "=":
        return target.scope, _as_method(stored, target.inner.type) if target.inner else stored
    if operator == "??=":
        return narrowed(target.scope, target, partial(missing, target.scope.world)), stored
    if operator[:-1] in LOGICAL:
        return branches(target)[operator == "||="], stored
    scope, wanted = operators.right_side(target, operator[:-1], stored)
    return scope, wanted.inner


@rule
def _assigning(leaf: Tree, target: Typed) -> str:
    _stored_in(target, "=")
    return allowed_operator(leaf, lambda text: _assigned_want(target, text))


@expression_case(ast.Assign)
def _assign(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    left, leaf, right = node.children
    target = typed(left, scope, OPERAND)
    if not want.admits(scope.world, ANY):  # Then no cast on the right can mend it.
        want.require(scope.world, target.writes or target.type)
    operator = _assigning(leaf, target)
    scope, wanted = _assigned_want(target, operator)
    given = checked(right, scope, wanted)
    form = given.form & Form.HAS_LESS
    if operator == "=":
        yes, no = unfolded(given)
        tested = None if yes is no else (store(target, yes, given), store(target, no, given))
        after = store(target, given.scope, given)
        return Typed(given.type, after, form | Form.ACCESS, target.reference, branches=tested)
    if operator[:-1] in LOGICAL:
        world = scope.world
        skipped = (
            narrowed(target.scope, target, partial(defined, world))
            if operator == "??="
            else branches(target)[operator == "&&="]
        )
        type_ = operators.binary(target, operator[:-1], given).type
        return Typed(type_, joined(skipped, store(target, given.scope, given)), form | Form.ACCESS)
    type_ = operators.binary(target, operator[:-1], given).type
    _stored_in(target, operator).require(scope.world, type_)
    return Typed(
        type_, updated(given.scope, target.reference) if target.reference else given.scope, form
    )


def store(target: Typed, scope: FlowScope, given: Typed) -> FlowScope:
    """The scope after a value is assigned."""
    reference = target.reference
    if target.form & Form.GROWS and target.inner and target.inner.reference:
        if reference and not given.form & Form.EMPTY_ARRAY:
            scope = scope.narrowed(reference.path, NarrowedType(settled(base(given.type)), ANY))
        return grown_by(scope, target.inner.reference, given.type)
    if (
        target.type is UNMODELED
        and target.inner
        and target.inner.reference
        and may_gain_members(target.inner)
    ):
        # A function that has gained a member may be passed where that member is wanted.
        return scope.binding(
            VALUES, replace(scope.names[target.inner.reference.path[0]], type=UNMODELED)
        )
    if reference is None:
        return scope
    if scope.site.receiver.unassigned is not None and reference.path[:-1] == THIS_PATH:
        scope = scope.narrowed(assigned_mark(reference.path[-1]), NarrowedType(TRUE, ANY))
    return assigned(scope, reference, given.type, given.form)


@suffix_case(ast.Step)
def _stepped(node: Tree, target: Typed, want: TypeWant) -> Typed:
    world = target.scope.world
    _stored_in(target, "+=")
    _COUNTER.check(target)
    is_big = target.type not in WILD and BIGINT in members(
        primitive(constraint_of(world, target.type))
    )
    scope = updated(target.scope, target.reference) if target.reference else target.scope
    return Typed(primitive(constraint_of(world, target.type)) if is_big else NUMBER, scope)


_COUNTER = TypeWant("what is counted up or down", NUMBERS)


@expression_case(ast.Increment)
def _increment(node: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    if not want.admits(scope.world, BIGINT):
        want.require(scope.world, NUMBER)
    return _stepped(node, typed(node.children[0], scope, _COUNTER), want)
