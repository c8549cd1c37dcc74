"""What a finished statement does: the scope after it, and where else control may go."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..values import Value, value
from . import bindings
from .assignability import as_array, best, element_of, shape_of
from .circularity import check_inference
from .names import Binding
from .narrowing import branches, equality
from .operators import CONTAINER
from .recursion import checked, checked_in_turn, folds
from .rules import IllTyped, Tree, judgement
from .scopes import FlowScope, joined, met
from .syntax import ast
from .types import (
    NEVER,
    NULL,
    NUMBER,
    STRING,
    UNDEFINED,
    Iterates,
    Type,
    is_unit,
    only,
    regular,
)
from .wants import (
    ANYTHING,
    CONDITION,
    DISCARDED,
    ComparableTo,
    Form,
    Present,
    Typed,
    TypeWant,
    ever_equal,
)

_MAX_ROUNDS = 8


@value
class Site(Value):
    """Where a statement stands."""

    depth: int
    """The depth of the names that the statement declares."""
    returns: TypeWant | None = None
    annotated: bool = False
    """Whether the function around it has a return type."""
    jumps: frozenset[str] = frozenset()
    may_owe: bool = False
    """Whether a function that is declared here may call one that is declared later."""

    def nested(self, scope: FlowScope, *jumps: str) -> Site:
        return Site(scope.depth + 1, self.returns, self.annotated, self.jumps.union(jumps))


class ControlFlow(NamedTuple):
    """The ways out of a statement: through its end, by `break` or `continue`, and by `return`."""

    scope: FlowScope
    breaks: FlowScope | None = None
    continues: FlowScope | None = None
    returns: Type | None = None
    leaves: bool = False
    """The statement has a `return` without a value."""
    has_returned: bool = False
    """Some `return` in it can be reached."""

    def beside(self, other: ControlFlow, scope: FlowScope) -> ControlFlow:
        """The ways out of both, and `scope` as the way on."""
        returns = self.returns or other.returns
        if self.returns and other.returns:
            returns = best(self.returns, other.returns)
        return ControlFlow(
            scope,
            met(self.breaks, other.breaks),
            met(self.continues, other.continues),
            returns,
            self.leaves or other.leaves,
            self.has_returned or other.has_returned,
        )

    def back_in(self, outer: FlowScope) -> ControlFlow:
        if self.scope.names is outer.names:
            return self
        return self.jumping_to(outer)._replace(scope=self.scope.back_in(outer))

    def jumping_to(self, outer: FlowScope) -> ControlFlow:
        """With jumps that have left the blocks entered since `outer`."""
        if self.breaks is None and self.continues is None:
            return self
        breaks, continues = (s and s.back_in(outer) for s in (self.breaks, self.continues))
        return self._replace(breaks=breaks, continues=continues)


@judgement
def through(tree: Tree, scope: FlowScope, site: Site) -> ControlFlow:
    """The flow through a statement, or a list of them."""
    match tree:
        case ast.Then(before, last):
            first = through(before, scope, site)
            second = through(last, first.scope, site).jumping_to(scope)
            return first.beside(second, second.scope)
        case ast.Evaluate(expression):
            return ControlFlow(checked(expression, scope, DISCARDED).scope)
        case ast.Variables(kind, variables):
            for variable in variables:
                scope = bindings.variable(variable, scope, site.depth, kind.text == "let")
            return ControlFlow(scope)
        case ast.Return(expression):
            given = checked(expression, scope, returned(site))
            return ControlFlow(
                given.scope.unreachable(), returns=given.type, has_returned=scope.reachable
            )
        case ast.If(condition, then, otherwise):
            yes, no = tested(condition, scope)
            one, other = enclosed(then, yes, site), enclosed(otherwise, no, site)
            return one.beside(other, joined(one.scope, other.scope))
        case ast.Block():
            return enclosed(tree, scope, site)
        case ast.Loop(header, body):
            return looped(unbraced(body), header, scope, site)
        case ast.Function(name, head, body):
            return ControlFlow(folds.after_function(name, head, body, scope, site))
        case ast.Leave():
            returned(site).require(UNDEFINED, "a bare `return`")
            return ControlFlow(scope.unreachable(), leaves=True, has_returned=scope.reachable)
        case ast.Throw(expression):
            return ControlFlow(checked(expression, scope, ANYTHING).scope.unreachable())
        case ast.Jump(word) if word.text == "break":
            return ControlFlow(scope.unreachable(), breaks=scope)
        case ast.Jump():
            return ControlFlow(scope.unreachable(), continues=scope)
        case ast.Repeat(body, condition):
            return repeated(body, condition, scope, site)
        case ast.Switch(subject, clauses):
            return _switched(subject, clauses, scope, site)
        case ast.Steps(expressions):
            return ControlFlow(checked_in_turn(expressions, scope, DISCARDED))
    return ControlFlow(scope)


def returned(site: Site) -> TypeWant:
    if site.returns is None:
        raise IllTyped("`return` belongs in a function")
    return site.returns


def tested(condition: Tree, scope: FlowScope) -> tuple[FlowScope, FlowScope]:
    return branches(checked(condition, scope, CONDITION))


def unbraced(statement: Tree) -> Tree:
    return statement.children[0] if isinstance(statement, ast.Block) else statement


def enclosed(statement: Tree, scope: FlowScope, site: Site, *jumps: str) -> ControlFlow:
    """The flow through a part of a statement, which is a block of its own."""
    if isinstance(statement, ast.Nothing):
        return ControlFlow(scope)
    return through(unbraced(statement), scope, site.nested(scope, *jumps)).back_in(scope)


def traversed(pattern: Tree, over: str) -> TypeWant:
    """The want on what a `for...of` or a `for...in` runs over."""
    if over == "in":
        if not isinstance(pattern, ast.Bind):
            raise IllTyped("a key cannot be taken apart")
        return CONTAINER
    return bindings.Unpacks("what a loop runs over", Iterates(bindings.outline(pattern)))


@judgement
def loop_start(header: Tree, scope: FlowScope, site: Site) -> FlowScope:
    """Before the first round, with the loop's own variables."""
    depth = scope.depth + 1
    match header:
        case ast.For(first, _, _):
            return through(first, scope, site.nested(scope)).scope
        case ast.Each(kind, pattern, over, source):
            hidden = bindings.hiding(pattern, scope, depth)
            given = checked(source, hidden, traversed(pattern, over.text))
            mutable = kind.text == "let"
            if over.text == "of":
                element = element_of(given.type) or NEVER
                return bindings.bound(pattern, element, given.scope, depth, mutable)
            shape = shape_of(given.type)
            numeric = bool(as_array(given.type) or (shape and shape.key is NUMBER))
            binding = Binding(pattern.children[0].text, depth, STRING, mutable, numeric_key=numeric)
            return bindings.declared(pattern, binding, given.scope)
    return scope


def loop_test(header: Tree, scope: FlowScope) -> tuple[FlowScope, FlowScope]:
    """The scopes in which a round is run, and in which the loop ends."""
    match header:
        case ast.For(_, ast.Nothing(), _):
            return scope, scope.unreachable()
        case ast.For(_, condition, _) | ast.While(condition):
            return tested(condition, scope)
    return scope, scope


@judgement
def looped(body: Tree, header: Tree, scope: FlowScope, site: Site) -> ControlFlow:
    def round_from(head: FlowScope) -> tuple[ControlFlow, FlowScope, FlowScope]:
        yes, no = loop_test(header, head)
        flow = enclosed(body, yes, site, "break", "continue")
        again = joined(flow.scope, flow.continues)
        if isinstance(header, ast.For):
            again = through(header.children[2], again, site).scope
        return flow, again, no

    return _settled(round_from, loop_start(header, scope, site), (header, body)).back_in(scope)


def repeated(body: Tree, condition: Tree, scope: FlowScope, site: Site) -> ControlFlow:
    def round_from(head: FlowScope) -> tuple[ControlFlow, FlowScope, FlowScope]:
        flow = enclosed(body, head, site, "break", "continue")
        return flow, *tested(condition, joined(flow.scope, flow.continues))

    return _settled(round_from, scope, (condition, body))


def _settled(
    round_from: Callable[[FlowScope], tuple[ControlFlow, FlowScope, FlowScope]],
    start: FlowScope,
    trees: tuple[Tree, Tree],
) -> ControlFlow:
    """Check a loop again and again, until what is known at its head holds in every round."""
    head = start
    for _ in range(_MAX_ROUNDS):
        flow, again, ended = round_from(head)
        if head is start and start.facts.known and again.reachable:
            check_inference(trees, start)
        wider = joined(head, again)
        if wider.facts == head.facts:
            after = joined(ended, flow.breaks).owing(wider.owed)
            return flow._replace(scope=after, breaks=None, continues=None)
        head = wider.owing(start.owed)
    raise IllTyped("a variable's type grows with each round of this loop. Give it a type")


@value
class _Subject(Present):
    def admits(self, type_: Type) -> bool:
        return Present.admits(self, type_) and type_ not in (NULL, UNDEFINED)

    def check(self, typed: Typed) -> Typed:
        return TypeWant.check(self, ever_equal(typed))


SUBJECT = _Subject("the subject of a switch")


@value
class Cases(Value):
    """A `switch`, as far as its clauses have been read."""

    subject: Typed
    site: Site
    unmatched: FlowScope
    left: Type
    """The values of the subject that no case has taken."""
    flow: ControlFlow
    """The flow through the clauses so far. Its scope is the one that falls through to the next."""

    @staticmethod
    def start(subject: Typed, site: Site) -> Cases:
        return Cases(
            subject, site, subject.scope, subject.type, ControlFlow(subject.scope.unreachable())
        )

    @property
    def want(self) -> TypeWant:
        return ComparableTo("a case", self.subject.type)

    def matching(self, label: Tree | None) -> Cases:
        """At the start of a clause. `default` has no label."""
        if label is None:
            return self._entered(self.unmatched, self.unmatched.unreachable(), NEVER)
        given = checked(label, self.subject.scope, self.want)
        type_, unmatched = (
            regular(given.type),
            self.unmatched.owing(joined(self.unmatched, given.scope).owed),
        )
        if self.subject.form & Form.KEYWORD:
            yes, no = equality(self.subject, folds.typed(label, unmatched, None), strict=True)
        else:
            yes, no = equality(self.subject, Typed(type_, unmatched), strict=True)
        return self._entered(
            yes, no, only(self.left, lambda m: not is_unit(m) or regular(m) != type_)
        )

    def _entered(self, yes: FlowScope, no: FlowScope, left: Type) -> Cases:
        flow = self.flow._replace(scope=joined(yes, self.flow.scope))
        return Cases(self.subject, self.site, no, left, flow)

    def running(self, statements: Tree) -> Cases:
        flow = enclosed(statements, self.flow.scope, self.site, "break")
        return replace(self, flow=self.flow.beside(flow, flow.scope))


def _switched(subject: Tree, clauses: Tree, scope: FlowScope, site: Site) -> ControlFlow:
    cases = Cases.start(checked(subject, scope, SUBJECT), site)
    while isinstance(clauses, ast.Case):
        label, statements, clauses = clauses.children
        cases = cases.matching(label).running(statements)
    if isinstance(clauses, ast.Default):
        cases = cases.matching(None).running(clauses.children[0])
    exhaustive = cases.left is NEVER and cases.subject.type is not NEVER
    passed = cases.unmatched.unreachable() if exhaustive else cases.unmatched
    after = joined(joined(cases.flow.scope, cases.flow.breaks), passed)
    return cases.flow._replace(scope=after, breaks=None)
