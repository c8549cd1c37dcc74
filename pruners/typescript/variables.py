"""Declarations of variables."""

from __future__ import annotations

from chopchop.rules import Refused, narrow, prefer, require, rule, through, word

from ..values import replace
from . import hints
from .annotations import annotation_of
from .assignability import assignable
from .facts import AUTO, AUTO_ARRAY, NarrowedType
from .judgements import Flow, checked, statement_case, typed
from .mentions import names_bound, names_used, plain_name
from .names import declare
from .narrowing import assigned
from .patterns import Binder, bound, implied, names_ahead
from .receivers import returning_itself
from .scopes import VALUES, FlowScope, NameBinding
from .syntax import Tree, ast
from .types import (
    ANY,
    HAS_UNSETTLED,
    UNASSIGNED,
    UNDEFINED,
    UNSETTLED,
    VOID,
    Type,
    UnionType,
    either,
)
from .unions import only
from .unmodeled import needs_judge
from .wants import AccessPath, Form, Initial, Typed, TypeWant, guided

_VALUE = "the value of this variable"


@statement_case(ast.Variables)
def _variables(node: Tree, flow: Flow) -> Flow:
    if is_disposed := node.children[0].terminal == "USING":
        needs_judge(flow.scope, "`using`", node.children[0])
    kind = "const" if is_disposed else word(node.children[0])
    result: Flow = through(node.children[1], _variable.given(kind), flow)
    if len(result.scope.notes.declared) > 1:
        _check_order(list(narrow(node.children[1])), flow.outer)
    return result


def _check_order(variables: list[Tree], outer: FlowScope) -> None:
    """In `let a = b, b = 1`, the first `b` is not one from around the block."""
    for place, variable in enumerate(variables[1:], 1):
        for name in sorted(names_bound(variable.children[0])):
            if outer.find(VALUES, name) and any(name in names_used(v) for v in variables[:place]):
                raise Refused(f'"{name}" is used before its declaration')


@rule
def _variable(node: Tree, kind: str, flow: Flow) -> Flow:
    scope, binder = flow.scope, Binder(kind, flow.outer)
    if type(node) is ast.PromisedVariable:
        require(
            kind != "const" and not scope.site.is_ambient,
            "`!` is only for a variable that is assigned later",
        )
        scope = names_ahead(node.children[0], scope, binder)
        name = narrow(node.children[0]).children[0].text
        if flow.announce:
            flow.announce(VALUES, scope.names[name], scope)
        type_, scope = annotation_of(node.children[1], scope)
        return flow.then(
            declare(scope, flow.outer, VALUES, NameBinding(name, kind, type_, form=Form.EXPLICIT))
        )
    written, annotation, initializer = node.children
    require(initializer or kind != "const" or scope.site.is_ambient, "a constant needs a value")
    scope = names_ahead(written, scope, binder)
    pattern = narrow(written)
    name = plain_name(pattern)
    require(name or initializer, "a pattern needs a value")
    for again in sorted(names_bound(pattern)) if kind == "var" and flow.exports else ():
        require((VALUES, again) not in flow.exports, f'"{again}" is already declared and exported')
    for each in sorted(names_bound(pattern)) if flow.announce else ():
        if flow.announce and each in scope.names:
            flow.announce(VALUES, scope.names[each], scope)
    if flow.announce and flow.announce.is_owed(name):
        prefer(initializer, hints.loose_value)
    if annotation is None:
        return flow.then(_inferred(pattern, name, initializer, scope, binder))
    type_, scope = annotation_of(annotation, scope)
    declared, binder = scope.world.resolved(type_), binder._replace(is_annotated=True)
    if initializer is None:
        return flow.then(_unassigned(name, type_, scope, binder))
    if name and scope.names[name].is_ahead:
        scope = scope.binding(VALUES, replace(scope.names[name], type=type_))
    if scope.site.is_result_only and type(declared) is not UnionType:
        return flow.then(bound(pattern, Typed(declared, scope), binder))
    given = checked(initializer, scope, TypeWant(_VALUE, declared))
    scope = bound(pattern, Typed(declared, given.scope), binder)
    if name:
        scope = assigned(
            scope, AccessPath(scope.names[name].path, declared), given.type, given.form
        )
    return flow.then(scope)


def _unassigned(name: str, type_: Type, scope: FlowScope, binder: Binder) -> FlowScope:
    declared = scope.world.resolved(type_)
    kept = declared if declared is VOID else only(declared, lambda member: member is not VOID)
    must_be_assigned = not (scope.site.is_ambient or assignable(scope.world, UNDEFINED, kept))
    is_watched = must_be_assigned and binder.kind == "let"  # A later `export` could require it.
    is_new = scope.names[name].is_ahead
    binding = NameBinding(
        name, binder.kind, type_, form=Form.EXPLICIT, starts_unassigned=is_watched
    )
    scope = declare(scope, binder.outer, VALUES, binding)
    if not (must_be_assigned and is_new):
        return scope
    return scope.narrowed(
        scope.names[name].path, NarrowedType(either(declared, UNASSIGNED), declared)
    )


def _inferred(
    pattern: Tree, name: str, initializer: Tree, scope: FlowScope, binder: Binder
) -> FlowScope:
    given = Typed(UNDEFINED, scope, Form.NULLISH)
    if initializer is not None:
        want = Initial(_VALUE, name=name) if name else guided(implied(pattern))
        given = typed(initializer, scope.unguessed(), want)
        if given.scope.notes.is_guessed and not given.type.traits & HAS_UNSETTLED:
            given = Typed(UNSETTLED, given.scope)
        if name and binder.kind == "const" and type(tree := narrow(initializer)) is ast.Object:
            assumed = scope.names[name].type
            whole = returning_itself(given.type, tree.children[0], scope, name, assumed)
            given = replace(given, type=whole)
    if given.form & Form.NUMERIC_KEY:
        given = replace(given, form=given.form & ~Form.NUMERIC_KEY)
    is_empty = given.form & Form.EMPTY_ARRAY
    if not name or not (
        is_empty
        or (
            given.form & Form.NULLISH
            and given.form & Form.PURE | (initializer is None)
            and binder.kind != "const"
        )
    ):
        return bound(pattern, given, binder)
    if not scope.world.has_option("noImplicitAny"):
        return bound(pattern, Typed(ANY, given.scope), binder)
    declared = AUTO_ARRAY if is_empty else AUTO
    scope = declare(given.scope, binder.outer, VALUES, NameBinding(name, binder.kind, declared))
    return assigned(scope, AccessPath(scope.names[name].path, declared), given.type, given.form)
