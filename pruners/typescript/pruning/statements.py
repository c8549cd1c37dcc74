"""Statements, each in the scope that those before it leave."""

from __future__ import annotations

from typing import Any

from chopchop import EMPTY, Cons, done, refuse, union

from ...values import Value, value
from .. import bindings, flow
from ..circularity import mentioned
from ..flow import Cases, Site
from ..recursion import checked
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import FlowScope, joined
from ..syntax import ast
from ..types import ANY, UNDEFINED
from ..wants import ANYTHING, CONDITION, DISCARDED
from . import declarations, operands
from .recursion import outer

_NO_NAMES: frozenset[str] = frozenset()
_IN = frozenset({"in"})


class BlockEnd(Value):
    """What must hold of a block for its `}` to be written."""

    __slots__ = ()

    def check(self, body: Tree) -> None:
        raise NotImplementedError

    @property
    def way_out(self) -> Any:
        """The constructor of a last statement that makes it hold."""
        raise NotImplementedError


@value
class _Settling(BlockEnd):
    """A loop's body must also be well-typed with the types that it leaves for the next round."""

    header: Tree
    scope: FlowScope
    site: Site

    def check(self, body: Tree) -> None:
        flow.looped(body, self.header, self.scope, self.site)

    @property
    def way_out(self) -> Any:
        return ast.Jump


@rule
def statements(node: Tree, scope: FlowScope, site: Site) -> Pruned:
    match node:
        case ast.Then(before, last):
            before = statements(before, scope, site)
            if (finished := done(before)) is None:
                return ast.Then(before, last)
            now = flow.through(finished, scope, site).scope
            return ast.Then(before, statement(last, now, site, mentioned(finished, scope.names)))
    return node


@rule
def ended(node: Tree, scope: FlowScope, site: Site, ending: BlockEnd) -> Pruned:
    """All the statements of a block."""
    narrowed = statements(node, scope, site)
    if finished := done(narrowed):
        ending.check(finished)
    elif isinstance(narrowed, ast.Then) and (before := done(narrowed.children[0])):
        try:
            ending.check(before)
        except IllTyped:
            now = flow.through(before, scope, site).scope
            way_out = _way_out(node.children[1], ending.way_out, now, site)
            narrowed = union(ast.Then(narrowed.children[0], way_out), narrowed)
    return narrowed


@rule
def _way_out(node: Tree, constructor: type, scope: FlowScope, site: Site) -> Pruned:
    return statement(node, scope, site, _NO_NAMES) if isinstance(node, constructor) else EMPTY


@rule
def statement(node: Tree, scope: FlowScope, site: Site, used: frozenset[str]) -> Pruned:
    """`used` has the outer names that the block has used so far."""
    match node:
        case ast.Evaluate(expression):
            return ast.Evaluate(outer.expression(expression, scope, DISCARDED))
        case ast.Variables(kind, variables):
            if written := done(kind):
                room = declarations.Room(site.depth, used)
                variables = declarations.variables(variables, scope, room, written.text == "let")
            return ast.Variables(kind, variables)
        case ast.Return(expression):
            return ast.Return(outer.expression(expression, scope, flow.returned(site)))
        case ast.If(condition, then, otherwise):
            condition = outer.expression(condition, scope, CONDITION)
            if (finished := done(condition)) is None:
                return ast.If(condition, then, otherwise)
            yes, no = flow.tested(finished, scope)
            then = _enclosed(then, yes, site.nested(yes))
            return ast.If(condition, then, _enclosed(otherwise, no, site.nested(no)))
        case ast.Block():
            return _enclosed(node, scope, site.nested(scope))
        case ast.Loop(header, body):
            return _loop(header, body, scope, site)
        case ast.Function(name, head, body):
            name = declarations.fresh(name, scope, declarations.Room(site.depth, used))
            return outer.declaration(name, head, body, scope, site)
        case ast.Throw(expression):
            return ast.Throw(outer.expression(expression, scope, ANYTHING))
        case ast.Jump(word):
            return ast.Jump(word.among(site.jumps, why=lambda text: f"`{text}` belongs in a loop"))
        case ast.Repeat(body, condition):
            return _repeat(body, condition, scope, site)
        case ast.Switch(subject, clauses):
            subject = outer.expression(subject, scope, flow.SUBJECT)
            if finished := done(subject):
                start = Cases.start(checked(finished, scope, flow.SUBJECT), site)
                clauses = _clauses(clauses, start)
            return ast.Switch(subject, clauses)
        case ast.Steps(steps):
            return ast.Steps(_with_effect(operands.in_turn(steps, scope, DISCARDED)))
        case ast.Leave():
            flow.returned(site).require(UNDEFINED, "a bare `return`")
            return node
        case ast.Nothing():
            return node
    return refuse("`interface`, `type` and `declare` may only be used in the declarations")


@rule
def _enclosed(node: Tree, scope: FlowScope, site: Site, ending: BlockEnd | None = None) -> Pruned:
    """A part of a statement, with or without braces."""
    if not isinstance(node, ast.Block):
        return statement(node, scope, site, _NO_NAMES)
    body = node.children[0]
    return ast.Block(ended(body, scope, site, ending) if ending else statements(body, scope, site))


def _loop(header: Tree, body: Tree, scope: FlowScope, site: Site) -> Pruned:
    header = _header(header, scope, site)
    if finished := done(header):
        start = flow.loop_start(finished, scope, site)
        yes, _ = flow.loop_test(finished, start)
        ending = _Settling(finished, scope, site) if start.facts.known else None
        body = _enclosed(body, yes, site.nested(yes, "break", "continue"), ending)
    return ast.Loop(header, body)


@rule
def _header(node: Tree, scope: FlowScope, site: Site) -> Pruned:
    match node:
        case ast.While(condition):
            return ast.While(outer.expression(condition, scope, CONDITION))
        case ast.For(first, condition, steps):
            inner = site.nested(scope)
            first = statement(first, scope.banning(scope.banned | _IN), inner, _NO_NAMES)
            if (finished := done(first)) is None:
                return ast.For(first, condition, steps)
            scope = flow.through(finished, scope, inner).scope
            condition = _condition(condition, scope)
            if (finished := done(condition)) is None:
                return ast.For(first, condition, steps)
            if not isinstance(finished, ast.Nothing):
                scope, _ = flow.tested(finished, scope)
            return ast.For(first, condition, statement(steps, scope, inner, _NO_NAMES))
    kind, names, over, source = node.children
    names = declarations.pattern(names, scope, declarations.Room(scope.depth + 1), ANY)
    if written := done(names):
        over = operands.allowed(over, ("of", "in"), lambda text: flow.traversed(written, text))
        if word := done(over):
            hidden = bindings.hiding(written, scope, scope.depth + 1)
            source = outer.expression(source, hidden, flow.traversed(written, word.text))
    return ast.Each(kind, names, over, source)


@rule
def _with_effect(node: Tree) -> Pruned:
    """`tsc` refuses a comma after a first step that does nothing."""
    if isinstance(node, Cons) and (first := done(node.children[0])) and not _has_effect(first):
        return Cons(node.children[0], _no_more(node.children[1]))
    return node


def _has_effect(step: Tree) -> bool:
    if isinstance(step, ast.Access):
        return isinstance(step.children[1], ast.Step | ast.Call)
    return isinstance(step, ast.Assign | ast.Increment)


@rule
def _no_more(node: Tree) -> Pruned:
    return refuse("the left side of this comma has no effect") if isinstance(node, Cons) else node


@rule
def _condition(node: Tree, scope: FlowScope) -> Pruned:
    return node if isinstance(node, ast.Nothing) else outer.expression(node, scope, CONDITION)


def _repeat(body: Tree, condition: Tree, scope: FlowScope, site: Site) -> Pruned:
    body = _enclosed(body, scope, site.nested(scope, "break", "continue"))
    if finished := done(body):
        first = flow.enclosed(finished, scope, site, "break", "continue")
        condition = outer.expression(condition, joined(first.scope, first.continues), CONDITION)
        if test := done(condition):
            flow.repeated(finished, test, scope, site)
    return ast.Repeat(body, condition)


@rule
def _clauses(node: Tree, cases: Cases) -> Pruned:
    def clause(child: Tree, entered: Cases) -> Pruned:
        scope = entered.flow.scope
        return statements(child, scope, entered.site.nested(scope, "break"))

    match node:
        case ast.Case(label, body, rest):
            label = outer.expression(label, cases.subject.scope, cases.want)
            if written := done(label):
                entered = cases.matching(written)
                body = clause(body, entered)
                if finished := done(body):
                    rest = _clauses(rest, entered.running(finished))
            return ast.Case(label, body, rest)
        case ast.Default(body):
            return ast.Default(clause(body, cases.matching(None)))
    return node
