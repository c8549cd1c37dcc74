"""Functions: their parameters, and a body that ends as its return type needs."""

from __future__ import annotations

from typing import Any

from chopchop import Cons, done, refuse

from ...values import Value, value
from .. import flow, signatures
from ..circularity import mentioned
from ..names import Binding
from ..rules import Pruned, Tree, rule
from ..scopes import FlowScope
from ..signatures import Header
from ..syntax import ANY_ARRAY, ast
from ..types import ANY, NEVER, Function, Signature
from ..wants import ANYTHING, Form, Typed, TypeWant
from . import declarations, statements, type_annotations
from .declarations import Room
from .recursion import outer


class Fit(Value):
    """What a function's signature has to fit."""

    __slots__ = ()

    def check(self, signature: Signature) -> None:
        """Raise `IllTyped` if it does not. What is not written yet is `any`."""

    def check_unannotated(self) -> None:
        """Raise `IllTyped` if the function must state its return type."""


@value
class Wanted(Fit):
    want: TypeWant

    def check(self, signature: Signature) -> None:
        self.want.require(Function((signature,)))


FREE = Wanted(ANYTHING)


@value
class Returning(statements.BlockEnd):
    """The end of a function's body."""

    scope: FlowScope
    site: flow.Site

    def check(self, body: Tree) -> None:
        signatures.result_of(body, self.scope, self.site)

    @property
    def way_out(self) -> Any:
        return ast.Return


@rule
def lambda_(node: Tree, scope: FlowScope, want: TypeWant, own: Binding | None) -> Pruned:
    head, body = node.children
    least = Function((Signature((), 0, None, NEVER),))
    want.check(Typed(least, scope, Form.FIXED_TRUTH | Form.NEVER_EQUAL))
    start = Header.start(scope, signatures.expected(want.context))
    head = signature(head, start, Wanted(want) if start.expected else FREE)
    if finished := done(head):
        body = _body(body, *signatures.inside(finished, start, own))
    return ast.Lambda(head, body)


def declaration(
    name: Tree, head: Tree, body: Tree, scope: FlowScope, site: flow.Site, fit: Fit = FREE
) -> Pruned:
    """`name` has been narrowed to those that the function may take."""
    if written := done(name):
        head = signature(head, signatures.function_start(written, scope, site)[0], fit)
        if finished := done(head):
            body = _body(body, *signatures.function_inside(written, finished, scope, site))
    return ast.Function(name, head, body)


@rule
def _body(node: Tree, scope: FlowScope, site: flow.Site) -> Pruned:
    if isinstance(node, ast.Block):
        return ast.Block(statements.ended(node.children[0], scope, site, Returning(scope, site)))
    return outer.expression(node, scope, flow.returned(site))


@rule
def signature(node: Tree, start: Header, fit: Fit) -> Pruned:
    if isinstance(node, ast.Lone):
        if start.contextual is None:
            return refuse("this parameter needs a type, and so parentheses")
        return ast.Lone(declarations.fresh(node.children[0], start.scope, Room(start.depth)))
    parameters, annotation = node.children
    parameters = _parameters(parameters, start, Room(start.depth), fit)
    if annotation is None:
        fit.check_unannotated()
        return ast.Signature(parameters, None)
    library = start.scope.library
    if fit is FREE:
        return ast.Signature(parameters, type_annotations.annotation(annotation, library))
    node = ast.Signature(parameters, type_annotations.loosely(annotation, library))
    if finished := done(node):
        header, returns = signatures.header_of(finished, start)
        fit.check(header.signature(returns or ANY))
    return node


@rule
def _parameters(node: Tree, header: Header, room: Room, fit: Fit) -> Pruned:
    match node:
        case Cons(first, rest):
            if header.rest:
                return refuse("a rest parameter must be the last")
            first = _parameter(first, header, room, fit)
            if (finished := done(first)) is None:
                return Cons(first, rest)
            room = Room(room.depth, room.used | mentioned(finished, header.scope.names))
            header = signatures.with_parameter(finished, header)
            fit.check(_unfinished(header))
            return Cons(first, _parameters(rest, header, room, fit))
    fit.check(header.signature(ANY))
    return node


def _unfinished(header: Header) -> Signature:
    return Signature(header.parameters, header.required, header.rest or ANY, ANY)


@rule
def _parameter(node: Tree, header: Header, room: Room, fit: Fit) -> Pruned:
    scope, library = header.scope, header.scope.library
    if isinstance(node, ast.Rest):
        name, annotation = node.children
        if fit is not FREE:
            annotation = type_annotations.same(annotation, ANY_ARRAY)
        return ast.Rest(
            declarations.fresh(name, scope, room),
            type_annotations.array_annotation(annotation, library),
        )
    if isinstance(node, ast.Optional):
        name, annotation = node.children
        fit.check(_unfinished(header.adding(ANY, False, scope)))
        annotation = (type_annotations.annotation if fit is FREE else type_annotations.loosely)(
            annotation, library
        )
        return ast.Optional(declarations.fresh(name, scope, room), annotation)
    names, annotation, default = node.children
    if annotation is None and default is None and header.contextual is None:
        return refuse("this parameter needs a type")
    if fit is not FREE or header.required < len(header.parameters):
        fit.check(_unfinished(header.adding(ANY, default is None, scope)))
    known = header.contextual if annotation is None else None
    names = declarations.pattern(names, scope, room, known or ANY)
    if default is not None:
        names = _plain(names)
    if (written := done(names)) is None:
        return ast.Parameter(names, annotation, default)
    plain = fit is FREE and isinstance(written, ast.Bind) and default is None
    annotation = (type_annotations.annotation if plain else type_annotations.loosely)(
        annotation, library
    )
    if default is not None and (annotation is None or done(annotation)):
        inner, want = signatures.default_want(written, done(annotation), header)
        if annotation is not None:
            fit.check(_unfinished(header.adding(want.type, False, scope)))
        default = outer.expression(default, inner, want)
    return ast.Parameter(names, annotation, default)


@rule
def _plain(node: Tree) -> Pruned:
    return node if isinstance(node, ast.Bind) else refuse("a pattern cannot have a default")


outer.lambda_, outer.declaration = lambda_, declaration
