"""The three points at which the folds call back up.

An expression holds functions, which hold statements, which hold expressions. So that the modules
import one another in one direction only, a module for an inner form reaches an outer one through
`folds`, where the module that defines the outer one registers it.
"""

from __future__ import annotations

from collections.abc import Callable

from .names import Binding
from .rules import Tree
from .scopes import FlowScope
from .types import Type
from .wants import Typed, TypeWant


class _OuterFolds:
    typed: Callable[[Tree, FlowScope, Type | None], Typed]
    """`checker.typed`: an expression."""
    function_value: Callable[[Tree, FlowScope, Type | None, Binding | None], Typed]
    """`signatures.function_value`: an arrow or a function expression."""
    after_function: Callable[..., FlowScope]
    """`signatures.after_function`: the declaration of a function."""


folds = _OuterFolds()


def checked(tree: Tree, scope: FlowScope, want: TypeWant) -> Typed:
    """The type of an expression, which must satisfy `want`."""
    return want.check(folds.typed(tree, scope, want.context))


def checked_in_turn(trees: Tree, scope: FlowScope, want: TypeWant) -> FlowScope:
    """The scope after several expressions, each of which must satisfy `want`."""
    for tree in trees:
        scope = checked(tree, scope, want).scope
    return scope
