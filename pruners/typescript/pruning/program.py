"""The top level, and the functions that a program has to declare before it may end."""

from __future__ import annotations

from dataclasses import replace

from chopchop import EMPTY, done, refuse, union

from ...values import Value, value
from .. import bindings, flow
from ..flow import Site
from ..names import Binding
from ..rules import IllTyped, Pruned, Tree, rule
from ..scopes import FlowScope
from ..syntax import ANY_SIGNATURE, ast
from ..types import Function, Signature
from . import (
    expressions,  # noqa: F401  # It registers itself in `recursion.outer`.
    functions,
    statements,
    type_annotations,
)


@value
class OwedFunction(Value):
    """A function that has called others which were not declared, and the scope before it."""

    function: Tree
    scope: FlowScope
    owed: frozenset[str]


@value
class ProgramSoFar(Value):
    scope: FlowScope
    site: Site
    required: Tree | None = None
    """The function that `defines` asks for, until it is written. It is in scope from the start."""
    debts: tuple[OwedFunction, ...] = ()

    @property
    def due(self) -> frozenset[str]:
        """The functions that must still be declared."""
        required = () if self.required is None else (self.required.children[0].text,)
        return frozenset(required).union(*(debt.owed for debt in self.debts))

    def after(self, statement: Tree) -> ProgramSoFar:
        scope = flow.through(statement, self.scope, self.site).scope
        required, debts = self.required, self.debts
        if isinstance(statement, ast.Function):
            name = statement.children[0]
            binding = scope.names.get(name.text)
            assert binding is not None
            debts = self.paid(binding)
            if required is not None and required.children[0].text == name.text:
                required = None
        if scope.owed:
            debts = (*debts, OwedFunction(statement, self.scope, scope.owed))
        return ProgramSoFar(scope.owing(None), self.site, required, debts)

    def paid(self, binding: Binding) -> tuple[OwedFunction, ...]:
        """The debts that are left, once each caller has been checked again with `binding`."""
        debts = []
        for debt in self.debts:
            if binding.name in debt.owed:
                scope = bindings.declared(debt.function, binding, debt.scope)
                try:
                    owed = flow.through(debt.function, scope, self.site).scope.owed
                except IllTyped as error:
                    caller = debt.function.children[0].text
                    raise IllTyped(f'this does not fit the call in "{caller}": {error}') from None
                debt = replace(debt, scope=scope, owed=owed or frozenset())
            debts += [debt] if debt.owed else []
        return tuple(debts)


@value
class _Called(functions.Fit):
    """The signature of a function that was called before its declaration."""

    name: str
    progress: ProgramSoFar

    def check(self, signature: Signature) -> None:
        self.progress.paid(Binding(self.name, 0, Function((signature,))))

    def check_unannotated(self) -> None:
        raise IllTyped(
            f'"{self.name}" was called before its declaration, and so needs a return type'
        )


@rule
def program(node: Tree, progress: ProgramSoFar) -> Pruned:
    due = progress.due
    match node:
        case ast.First(first, rest):
            paying = [_loosely(first, progress), _due(first, progress)] if due else []
            other = statements.statement(first, progress.scope, progress.site, due)
            if finished := done(first := union(*paying, other)):
                return ast.First(first, program(rest, progress.after(finished)))
            if due:
                return union(ast.First(union(*paying), rest), ast.First(other, _some(rest)))
            return ast.First(first, rest)
    if progress.required is not None:
        return refuse(f'the function "{progress.required.children[0].text}" is not defined')
    return refuse(f'"{min(due)}" is called, and is not declared') if due else node


@rule
def _some(node: Tree) -> Pruned:
    return node if node.children else EMPTY


@rule
def _due(node: Tree, progress: ProgramSoFar) -> Pruned:
    """The declaration of a function that is owed or required."""
    if not isinstance(node, ast.Function):
        return EMPTY
    name, head, body = node.children
    name = name.among(progress.due)
    if (written := done(name)) is None:
        return ast.Function(name, head, body)
    fit: functions.Fit = _Called(written.text, progress)
    if progress.required is not None and written.text == progress.required.children[0].text:
        why = f'this is not the signature that "{written.text}" must have'
        head, fit = type_annotations.same(head, progress.required.children[1], why), functions.FREE
    return functions.declaration(name, head, body, progress.scope, progress.site, fit)


@rule
def _loosely(node: Tree, progress: ProgramSoFar) -> Pruned:
    """`function f(...a: any[]): any`, which fits every call."""
    if not isinstance(node, ast.Function) or not progress.debts:
        return EMPTY
    name, head, body = node.children
    name, head = (
        name.among({min(progress.debts[0].owed)}),
        type_annotations.same(head, ANY_SIGNATURE),
    )
    return functions.declaration(name, head, body, progress.scope, progress.site, functions.FREE)
