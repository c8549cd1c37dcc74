"""`@rule`: one recursive function that is both a checker of finished trees and a pruner."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import update_wrapper, wraps
from types import MethodType
from typing import Any, Generic, TypeVar

from chopchop.analysis.fold import fold
from chopchop.errors import PrunerError
from chopchop.rules.call_sites import FAILURE, NOTHING, VALUE, CallSites
from chopchop.rules.evaluation import CURRENT, Evaluation, TrustingEvaluation, shielded
from chopchop.rules.pruning import (
    Ancestor,
    Narrow,
    Placeholder,
    PruningRun,
    finished,
    finished_arguments,
    is_opened,
    run_of,
)
from chopchop.rules.refusals import Refused, Why
from chopchop.space.nodes import Join, Leaf, Space, done
from chopchop.space.pruner import Pruner, positional, pruner

Value = TypeVar("Value")


class Checker(Generic[Value]):
    """What `@rule` makes of a function. The function itself is `__wrapped__`.

    For example:

        @rule
        def total(node, most):
            match node:
                case ast.Number(digits):
                    return int(word(digits, between=(0, most)))
                case ast.Pair(left, right):
                    first = total(left, most)
                    return first + total(right, most - first)

        total(grammar.parse("(1, 2)"), 10)    # 3, or it raises Refused
        Constraint(grammar, total.given(10))  # the texts for which it does not raise
    """

    __name__: str
    __qualname__: str

    def __init__(self, body: Callable[..., Value]) -> None:
        if not inspect.isroutine(body) or inspect.isgeneratorfunction(body):
            raise PrunerError(f"@rule marks a function that returns its value, not {body!r}")
        update_wrapper(self, body)
        self._body = body
        sites = CallSites()

        @wraps(body)
        def pruned(node: Any, *arguments: Any) -> Any:
            return PruningRun(node, (), arguments, sites, replay).space(body)

        def replayed(node: Any, ancestors: tuple[Ancestor, ...], *arguments: Any) -> Any:
            return PruningRun(node, ancestors, arguments, sites, replay).space(body)

        @wraps(body)
        def verdict(tree: Any, is_trusted: bool, *arguments: Any) -> tuple[Any, Why | None]:
            """The value and no reason, or else the tree at fault and the reason."""
            evaluation = TrustingEvaluation(sites) if is_trusted else Evaluation()
            try:
                return evaluation.run(body, tree, arguments), None
            except Refused as refusal:
                return tree if refusal.where is None else refusal.where, refusal.why

        replayed.__name__, replayed.__module__ = body.__name__, body.__module__
        replay: Pruner = pruner(replayed)
        replay.rule, replay.hidden = self, 1
        self._pruner, self._verdict = pruner(pruned), fold(verdict)
        self._pruner.rule = self

    def __call__(self, node: Any, /, *arguments: Any, **named: Any) -> Value:
        run, interest = run_of(node), FAILURE
        if run:
            interest = run.interest_in(self.__name__, 1)
        elif type(evaluation := CURRENT.get()) is TrustingEvaluation:
            interest = evaluation.interest_in(self.__name__, 1)
        value: Value = shielded(self._called, node, arguments, named, run, interest)
        return value

    def given(self, /, *arguments: Any, **named: Any) -> Given:
        """The pruner for the trees that this rule does not refuse, with these arguments."""
        arguments = self._positional(arguments, named) if named else arguments
        return Given(self, finished_arguments(arguments))

    def _called(
        self,
        node: Any,
        arguments: tuple[Any, ...],
        named: dict[str, Any],
        run: PruningRun | None,
        interest: int,
    ) -> Any:
        if run is None and interest == NOTHING:
            return None
        if named:
            arguments = self._positional(arguments, named)
        arguments, is_trusted = finished_arguments(arguments), interest == VALUE
        if run is None:
            return self._value(_tree(node, self.__name__), arguments, is_trusted)
        if is_opened(node):
            self._check_hashable(arguments)
            return run.inline(self._pruner, self._body, node, arguments, interest)
        return run.demand(
            node,
            lambda space: self._pruned(space, arguments),
            lambda tree: self._value(tree, arguments, is_trusted),
            interest,
            is_trusted,
        )

    def _pruned(self, space: Any, arguments: tuple[Any, ...]) -> Any:
        try:
            return self._pruner(space, *arguments)
        except PrunerError:
            self._check_hashable(arguments)
            raise

    def _value(self, tree: Any, arguments: tuple[Any, ...], is_trusted: bool) -> Any:
        try:
            value, why = self._verdict(tree, is_trusted, *arguments)
        except PrunerError:
            self._check_hashable(arguments)
            raise
        if why is not None:
            raise Refused(why, value)
        return value

    def _positional(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            return positional(self._body, None, arguments, named)
        except TypeError as error:
            raise PrunerError(f"rule `{self.__name__}` was called wrongly: {error}.") from None

    def _check_hashable(self, arguments: tuple[Any, ...]) -> None:
        for index, argument in enumerate(arguments, 1):
            try:
                hash(argument)
            except TypeError:
                names = list(inspect.signature(self._body).parameters)
                raise PrunerError(
                    f"rule `{self.__name__}` got an unhashable {type(argument).__name__} for "
                    f"`{names[min(index, len(names) - 1)]}`. Arguments must be hashable: use a "
                    "Scope for a dict, a tuple for a list, and a frozenset for a set."
                ) from None

    def __get__(self, instance: Any, owner: type | None = None) -> Checker[Value]:
        """As a method, a rule is one rule for each instance."""
        if instance is None:
            return self
        bound = Checker(MethodType(self._body, instance))
        return vars(instance).setdefault(self.__name__, bound)  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        if isinstance(self._body, MethodType):
            return getattr, (self._body.__self__, self.__name__)
        if getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self:
            return self.__qualname__
        return Checker, (self._body,)

    def __repr__(self) -> str:
        return f"<rule {self.__name__}>"


class Given:
    """A rule with its arguments. It is a pruner, and can itself be an argument."""

    __slots__ = ("_hash", "arguments", "rule")

    def __init__(self, rule: Checker[Any], arguments: tuple[Any, ...]) -> None:
        self.rule, self.arguments = rule, arguments
        try:
            self._hash = hash((rule, arguments))
        except TypeError:
            shielded(rule._check_hashable, arguments)

    def __call__(self, space: Any) -> Any:
        if space is None:  # An absent child has no space that could be made empty.
            return None
        return self.rule._pruner(space, *self.arguments)

    @property
    def __name__(self) -> str:
        return self.rule.__name__

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        """As for any demand, an argument of 1 differs from one of `True`."""
        return (
            type(other) is Given
            and (self.rule, self.arguments) == (other.rule, other.arguments)
            and [*map(type, self.arguments)] == [*map(type, other.arguments)]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Given, (self.rule, self.arguments)

    def __repr__(self) -> str:
        return f"{self.__name__}.given({', '.join(map(repr, self.arguments))})"


def rule(body: Callable[..., Value]) -> Checker[Value]:
    """Mark a pure function of a tree and hashable arguments, which refuses with `require`.

    Called on a finished tree, it is a plain checker, memoized and safe at any depth.
    `.given(*arguments)` is the same function as a pruner.
    """
    return Checker(body)


def narrow(node: Any, pruner: Narrow = lambda space: space, why: Why | None = None) -> Any:
    """In a rule: the finished tree of `node`, which is refused unless it survives `pruner`."""

    def survivor(tree: Any) -> Any:
        if isinstance(pruner, Given):
            pruner.rule(tree, *pruner.arguments)
        elif done(pruner(tree)) is None:
            name = getattr(pruner, "__name__", "a pruner")
            raise Refused(why or f"`{name}` does not hold", tree)
        return tree

    return None if node is None else demanded("narrow", node, pruner, survivor)


def prefer(node: Any, pruner: Narrow) -> None:
    """In a rule: have the search for a witness try first what `pruner` leaves of `node`."""
    if run := run_of(node):
        run.prefer(node, pruner)


def demanded(name: str, node: Any, pruner: Narrow, value: Narrow) -> Any:
    """`value` of the tree, for the function `name` that a rule has called on `node`.

    `pruner` must leave exactly the trees that `value` does not refuse.
    """
    if run := run_of(node):
        return shielded(run.demand, node, pruner, value, run.interest_in(name, 2))
    return shielded(value, node if type(node) is Leaf else shielded(_tree, node, name))


def _tree(node: Any, name: str) -> Any:
    kind = type(node)
    if node is None or issubclass(kind, (Join, Leaf)):
        return node
    if kind is Placeholder:
        return finished(node)
    if not issubclass(kind, Space):
        raise PrunerError(f"`{name}` takes a tree first, as `grammar.parse` gives, not {node!r}.")
    raise PrunerError(
        f"`{name}` was given a space, not a tree. In a @pruner, narrow a child with "
        "`some_rule.given(...)(child)`, and call the rule itself on what `done` gives."
    )
