"""The type of a finished function, and the scope of its body."""

from __future__ import annotations

from dataclasses import replace

from ..values import Value, value
from . import bindings, flow
from .annotations import spelled
from .literals import stored
from .names import Binding
from .narrowing import unfolded
from .recursion import checked, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope
from .syntax import ast
from .types import (
    ANY,
    BOOLEAN,
    NEVER,
    UNDEFINED,
    UNINFERRED,
    VOID,
    Array,
    Function,
    Signature,
    Type,
    TypeParameter,
    between,
    contains,
    either,
    is_unit,
    low,
    members,
    regular,
    widened,
)
from .wants import ANYTHING, Form, Typed, TypeWant


def expected(context: Type | None) -> Signature | None:
    """The signature that a context gives a function, if it has just one."""
    found = [m for m in members(context) if isinstance(m, Function)] if context else []
    return found[0].overloads[0] if len(found) == 1 and len(found[0].overloads) == 1 else None


def written_types(lambda_: Tree, scope: FlowScope) -> list[Type | None]:
    """The type that each parameter is given in writing."""
    head = lambda_.children[0]
    if isinstance(head, ast.Lone):
        return [None]
    return [_written(p, scope) for p in head.children[0] if not isinstance(p, ast.Rest)]


def written_result(lambda_: Tree, scope: FlowScope) -> Type | None:
    head = lambda_.children[0]
    annotation = None if isinstance(head, ast.Lone) else head.children[1]
    return None if annotation is None else spelled(annotation, scope.library)


def _written(parameter: Tree, scope: FlowScope) -> Type | None:
    if (annotation := parameter.children[1]) is None:
        return None
    type_ = spelled(annotation, scope.library)
    is_optional = isinstance(parameter, ast.Optional) or parameter.children[2] is not None
    return either(type_, UNDEFINED) if is_optional else type_


@value
class Header(Value):
    """A function, as far as its parameters have been read."""

    scope: FlowScope
    depth: int
    expected: Signature | None
    parameters: tuple[Type, ...] = ()
    required: int = 0
    rest: Type | None = None

    @staticmethod
    def start(outer: FlowScope, expected: Signature | None, hoisted: bool = False) -> Header:
        return Header(outer.captured(hoisted), outer.depth + 1, expected)

    def signature(self, returns: Type) -> Signature:
        return Signature(self.parameters, self.required, self.rest, returns)

    def adding(self, type_: Type, required: bool, scope: FlowScope) -> Header:
        if required and self.required < len(self.parameters):
            raise IllTyped("a required parameter cannot come after an optional one")
        parameters = (*self.parameters, type_ if required else either(type_, UNDEFINED))
        return Header(scope, self.depth, self.expected, parameters, self.required + required)

    @property
    def contextual(self) -> Type | None:
        """The type that the context gives the next parameter."""
        type_ = self.expected and self.expected.at(len(self.parameters))
        if type_ is None or contains(type_, lambda part: isinstance(part, TypeParameter)):
            return None
        return type_


def default_want(pattern: Tree, annotation: Tree, header: Header) -> tuple[FlowScope, TypeWant]:
    type_ = header.contextual if annotation is None else spelled(annotation, header.scope.library)
    want = TypeWant("the default of this parameter", _with_default(type_)) if type_ else _DEFAULT
    return bindings.hiding(pattern, header.scope, header.depth), want


def _with_default(type_: Type) -> Type:
    if UNDEFINED in members(type_):
        raise IllTyped("a parameter with a default may not be `undefined`")
    return type_


@value
class _Default(TypeWant):
    def admits(self, type_: Type) -> bool:
        if UNDEFINED in members(type_):
            return False
        return ANYTHING.admits(type_) and not contains(type_, lambda part: part is NEVER)


_DEFAULT = _Default("a default without a type", ANYTHING.type)


@judgement
def with_parameter(tree: Tree, header: Header) -> Header:
    scope, depth = header.scope, header.depth
    match tree:
        case ast.Rest(name, annotation):
            array = spelled(annotation, scope.library)
            assert isinstance(array, Array)
            scope = bindings.declared(name, Binding(name.text, depth, array, True), scope)
            return replace(header, scope=scope, rest=array.element)
        case ast.Lone(name) if type_ := header.contextual:
            scope = bindings.declared(name, Binding(name.text, depth, type_, True), scope)
            return header.adding(type_, True, scope)
        case ast.Optional(name, annotation):
            type_ = either(spelled(annotation, scope.library), UNDEFINED)
            scope = bindings.declared(name, Binding(name.text, depth, type_, True), scope)
            return header.adding(type_, False, scope)
        case ast.Parameter(pattern, annotation, default):
            type_ = header.contextual if annotation is None else spelled(annotation, scope.library)
            if default is not None:
                given = checked(default, *default_want(pattern, annotation, header))
                type_, scope = type_ or widened(given.type), scope.owing(given.scope.owed)
            if type_:
                scope = bindings.bound(pattern, type_, scope, depth, mutable=True)
                return header.adding(type_, default is None, scope)
    raise IllTyped("this parameter needs a type")


@judgement
def header_of(head: Tree, header: Header) -> tuple[Header, Type | None]:
    """After all the parameters, with the return type if one is written."""
    if isinstance(head, ast.Lone):
        return with_parameter(head, header), None
    parameters, annotation = head.children
    for parameter in parameters:
        header = with_parameter(parameter, header)
    return header, None if annotation is None else spelled(annotation, header.scope.library)


@judgement
def inside(head: Tree, start: Header, own: Binding | None) -> tuple[FlowScope, flow.Site]:
    """Where a function's body is checked. By the name `own` it may call itself."""
    header, annotated = header_of(head, start)
    scope = header.scope
    if own and scope.names.get(own.name) == own:
        itself = Function((header.signature(annotated or UNINFERRED),))
        binding = Binding(own.name, own.depth, itself if own.type is NEVER else own.type)
        scope = scope.with_names(bindings.declared(head, binding, scope).names, scope.depth)
    returns = annotated or (start.expected and start.expected.returns)
    want = TypeWant("the result of this function", returns) if returns else ANYTHING
    if annotated is None and returns is VOID:
        want = ANYTHING
    return scope, flow.Site(header.depth, want, annotated is not None)


def result_of(statements: Tree, scope: FlowScope, site: flow.Site) -> Type:
    """What a function's block returns."""
    assert site.returns is not None
    outcome, want = flow.through(statements, scope, site), site.returns
    falls = outcome.scope.reachable
    if site.annotated:
        allowed = want.type is UNDEFINED or members(want.type) & {VOID, ANY}
        if falls and not (allowed or (outcome.has_returned and want.admits(UNDEFINED))):
            raise IllTyped(lambda: f"this function must return {want.goal} on every path")
        return want.type
    if outcome.returns is None:
        type_: Type = VOID if falls or outcome.leaves else NEVER
    else:
        type_ = _inferred(either(outcome.returns, *[UNDEFINED] * (falls or outcome.leaves)), want)
    if not want.admits(type_):
        raise IllTyped(lambda: f"this function must return {want.goal} on every path")
    return type_


def _inferred(type_: Type, want: TypeWant) -> Type:
    return stored(type_, want.context) if is_unit(low(type_)) else type_


@judgement
def lambda_of(
    tree: Tree, outer: FlowScope, context: Signature | None, own: Binding | None
) -> Typed:
    head, body = tree.children
    start = Header.start(outer, context)
    header, annotated = header_of(head, start)
    scope, site = inside(head, start, own)
    assert site.returns is not None
    form = Form.FIXED_TRUTH | Form.NEVER_EQUAL | Form.LAMBDA
    if isinstance(body, ast.Block):
        returns = result_of(body.children[0], scope, site)
        after = flow.through(body.children[0], scope, site).scope
    else:
        given = checked(body, scope, site.returns)
        returns, after = annotated or _inferred(given.type, site.returns), given.scope
        form |= given.form & Form.HAS_LESS
    signature = with_guard(header.signature(returns), head, body, scope, site)
    return Typed(Function((signature,)), outer.owing(after.owed), form)


def with_guard(
    signature: Signature, head: Tree, body: Tree, scope: FlowScope, site: flow.Site
) -> Signature:
    """`x => x !== null` says what `x` is, if it holds of exactly the values of some type."""
    first = head if isinstance(head, ast.Lone) else next(iter(head.children[0]), None)
    if site.annotated or signature.returns is not BOOLEAN or first is None:
        return signature
    name = first.children[0]
    if isinstance(name, ast.Bind):
        name = name.children[0]
    elif not isinstance(first, ast.Lone | ast.Optional):
        return signature
    sure = True
    if isinstance(body, ast.Block):
        statements = body.children[0]
        if not isinstance(statements, ast.Then) or not isinstance(
            statements.children[1], ast.Return
        ):
            return signature
        before, last = statements.children
        body, sure = last.children[0], isinstance(before, ast.Nothing)
        scope = flow.through(before, scope, site).scope
    path, declared = (name.text, site.depth), signature.parameters[0]

    def after(start: FlowScope, held: bool) -> Type:
        return unfolded(folds.typed(body, start, None))[not held].type_at(path, declared)

    guard = after(scope, True)
    if guard == declared or declared is BOOLEAN:
        return signature
    try:
        if after(scope.narrowed(path, guard, declared), False) is not NEVER and sure:
            return signature
    except IllTyped:
        sure = False
    return replace(signature, guards=regular(guard if sure else between(guard, declared)))


def function_start(name: Tree, scope: FlowScope, site: flow.Site) -> tuple[Header, Binding]:
    own = Binding(name.text, site.depth, NEVER, ready=False)
    return Header.start(bindings.declared(name, own, scope), None, hoisted=True), own


def function_inside(
    name: Tree, head: Tree, scope: FlowScope, site: flow.Site
) -> tuple[FlowScope, flow.Site]:
    inner, inner_site = inside(head, *function_start(name, scope, site))
    # What a later function returns cannot change the type of one that states its own.
    return inner.owing(frozenset()) if site.may_owe and inner_site.annotated else inner, inner_site


def after_function(
    name: Tree, head: Tree, body: Tree, scope: FlowScope, site: flow.Site
) -> FlowScope:
    """The scope after the declaration of a function."""
    header, _ = header_of(head, function_start(name, scope, site)[0])
    inner, inner_site = function_inside(name, head, scope, site)
    returns = result_of(flow.unbraced(body), inner, inner_site)
    signature = header.signature(VOID if returns is NEVER else returns)
    signature = with_guard(signature, head, body, inner, inner_site)
    scope = scope.owing(flow.through(flow.unbraced(body), inner, inner_site).scope.owed)
    return bindings.declared(name, Binding(name.text, site.depth, Function((signature,))), scope)


def function_value(
    tree: Tree, scope: FlowScope, context: Type | None, own: Binding | None
) -> Typed:
    """An arrow or a function expression where a value of the type `context` is wanted."""
    return lambda_of(tree, scope, expected(context), own)


folds.function_value, folds.after_function = function_value, after_function
