"""`@rule`: one recursive function that is both a checker of finished trees and a pruner."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import cache, update_wrapper, wraps
from operator import is_
from types import MethodType
from typing import Any, Generic, TypeVar

from chopchop.errors import PrunerError
from chopchop.rules.call_sites import CallSites, drive
from chopchop.rules.evaluation import CURRENT, Evaluation, shielded
from chopchop.rules.placeholders import tree_in
from chopchop.rules.pruning import UNFINISHED, Ancestor, Narrow, PruningRun, Requirement
from chopchop.rules.refusals import Refused, Why
from chopchop.space.narrowings import Verdict
from chopchop.space.nodes import Leaf, done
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
        self.body: Callable[..., Any] = body
        sites = self._sites = _call_sites()

        @wraps(body)
        def pruned(node: Any, *arguments: Any) -> Any:
            return PruningRun(node, (), arguments, sites, replay).space(body)

        def replayed(node: Any, ancestors: tuple[Ancestor, ...], *arguments: Any) -> Any:
            return PruningRun(node, ancestors, arguments, sites, replay).space(body)

        @wraps(body)
        def verdict(tree: Any, *arguments: Any) -> Verdict:
            """With a reason, the value is the tree at fault."""
            evaluation = Evaluation(tree)
            try:
                return evaluation.run(body, tree, arguments), None, evaluation.is_avoided
            except Refused as refusal:
                return tree if refusal.where is None else refusal.where, refusal.why, False

        replayed.__name__, replayed.__module__ = body.__name__, body.__module__
        replay: Pruner = pruner(replayed)
        replay.rule, replay.hidden = self, 1
        self.pruner, self._verdict = pruner(pruned), verdict
        self.pruner.rule, self.pruner.judge = self, self._judged

    def __call__(self, node: Any, /, *arguments: Any, **named: Any) -> Value:
        evaluation: Any = CURRENT.get()
        if evaluation and evaluation.interruption:
            evaluation.resume_interruption()
        value: Any = None
        try:  # This is `shielded`, written out, which saves a frame for each call.
            if named:
                arguments = self._positional(arguments, named)
            if type(evaluation) is PruningRun:
                value = evaluation.call(self, node, arguments, sys._getframe(1))
            else:
                tree = tree_in(node, self.__name__)
                is_dropped = evaluation and self._sites.is_dropped(self.__name__, sys._getframe(1))
                if not (is_dropped and self._has_passed(tree, arguments)):
                    value = self.value(tree, arguments)
        except BaseException as error:
            if evaluation and not isinstance(error, Refused):
                evaluation.interruption = error
            raise
        if value is UNFINISHED:
            raise evaluation.supposition()
        return value  # type: ignore[no-any-return]

    def given(self, /, *arguments: Any, **named: Any) -> Given:
        """The pruner for the trees that this rule does not refuse, with these arguments."""
        arguments = self._positional(arguments, named) if named else arguments
        if type(run := CURRENT.get()) is PruningRun:
            arguments = run.finished_arguments(arguments)
        return Given(self, arguments)

    def narrowed(self, space: Any, arguments: tuple[Any, ...]) -> Any:
        try:
            return space.narrowed_by(self.pruner, arguments)
        except PrunerError:
            self.check_hashable(arguments)
            raise

    def value(self, tree: Any, arguments: tuple[Any, ...]) -> Any:
        try:
            if tree is None or tree.store is None:
                value, why, is_avoided = self._verdict(tree, *arguments)
            else:
                value, why, is_avoided = tree.store.memo.value(self._verdict, tree, arguments)
        except PrunerError:
            self.check_hashable(arguments)
            raise
        if why is not None:
            raise Refused(why, value)
        if is_avoided and (caller := CURRENT.get()) and caller.tree is tree:
            caller.is_avoided = True
        return value

    def _judged(self, tree: Any, arguments: tuple[Any, ...]) -> Verdict:
        """A plain run judges a finished tree, and leaves the value that its parent will ask for."""
        verdict: Verdict = tree.store.memo.value(self._verdict, tree, arguments)
        return verdict

    def _has_passed(self, tree: Any, arguments: tuple[Any, ...]) -> bool:
        """Whether the engine has parsed the tree under this very call."""
        if tree is None or tree.store is None:
            return False
        return any(
            call.narrowing is self.pruner and _are_same(call.arguments, arguments)
            for call in tree.passed.calls
        )

    def _positional(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        try:
            return positional(self.body, None, arguments, named)
        except TypeError as error:
            raise PrunerError(f"rule `{self.__name__}` was called wrongly: {error}.") from None

    def check_hashable(self, arguments: tuple[Any, ...]) -> None:
        for index, argument in enumerate(arguments, 1):
            try:
                hash(argument)
            except TypeError:
                names = list(inspect.signature(self.body).parameters)
                raise PrunerError(
                    f"rule `{self.__name__}` got an unhashable {type(argument).__name__} for "
                    f"`{names[min(index, len(names) - 1)]}`. Arguments must be hashable: use a "
                    "Scope for a dict, a tuple for a list, and a frozenset for a set."
                ) from None

    def __get__(self, instance: Any, owner: type | None = None) -> Checker[Value]:
        """As a method, a rule is one rule for each instance."""
        if instance is None:
            return self
        bound = Checker(MethodType(self.body, instance))
        return vars(instance).setdefault(self.__name__, bound)  # type: ignore[no-any-return]

    def __reduce__(self) -> Any:
        if isinstance(self.body, MethodType):
            return getattr, (self.body.__self__, self.__name__)
        if getattr(sys.modules.get(self.__module__), self.__qualname__, None) is self:
            return self.__qualname__
        return Checker, (self.body,)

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
            shielded(rule.check_hashable, arguments)

    def __call__(self, space: Any) -> Any:
        if space is None:  # An absent child has no space that could be made empty.
            return None
        return self.rule.pruner(space, *self.arguments)

    @property
    def __name__(self) -> str:
        return self.rule.__name__

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Given
            and self.rule is other.rule
            and _are_same(self.arguments, other.arguments)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Given, (self.rule, self.arguments)

    def __repr__(self) -> str:
        return f"{self.__name__}.given({', '.join(map(repr, self.arguments))})"


@cache
def _call_sites() -> CallSites:
    """All rules share one reader, since they share helpers and bytecode is slow to read."""
    return CallSites(drive.__code__)


def _are_same(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    """As for any demand, an argument of 1 differs from one of `True`."""
    return these == those and all(map(is_, map(type, these), map(type, those)))


def rule(body: Callable[..., Value]) -> Checker[Value]:
    """Mark a pure function of a tree and hashable arguments, which refuses with `require`.

    Called on a finished tree, it is a plain checker, memoized and safe at any depth.
    `.given(*arguments)` is the same function as a pruner.
    """
    return Checker(body)


def narrow(node: Any, pruner: Narrow = lambda space: space, why: Why | None = None) -> Any:
    """In a rule: the finished tree of `node`, which is refused unless it survives `pruner`."""
    return None if node is None else demanded("narrow", node, _Survival, (pruner, why))


class _Survival:
    """The requirement of `narrow`."""

    @staticmethod
    def narrowed(space: Any, arguments: tuple[Any, ...]) -> Any:
        return arguments[0](space)

    @staticmethod
    def value(tree: Any, arguments: tuple[Any, ...]) -> Any:
        pruner, why = arguments
        if isinstance(pruner, Given):
            pruner.rule(tree, *pruner.arguments)
        elif done(pruner(tree)) is None:
            name = getattr(pruner, "__name__", "a pruner")
            raise Refused(why or f"`{name}` does not hold", tree)
        return tree


def prefer(node: Any, pruner: Narrow) -> None:
    """In a rule: have the search for a witness try first what `pruner` leaves of `node`."""
    if type(run := CURRENT.get()) is PruningRun:
        run.prefer(node, pruner)


def avoid() -> None:
    """In a rule: have the search for a witness write this node only if all else fails."""
    if evaluation := CURRENT.get():
        evaluation.is_avoided = True


def demanded(name: str, node: Any, requirement: Requirement, arguments: tuple[Any, ...]) -> Any:
    """The value of `requirement`, for the function `name` that a rule has called on `node`."""
    evaluation: Any = CURRENT.get()
    if evaluation and evaluation.interruption:
        evaluation.resume_interruption()
    try:  # As in `Checker.__call__`.
        if type(evaluation) is not PruningRun or (index := evaluation.index_of(node)) is None:
            tree = node if type(node) is Leaf else tree_in(node, name)
            return requirement.value(tree, arguments)
        interest = evaluation.sites.interest(name, sys._getframe(2), evaluation.interest)
        value = evaluation.demand(node, index, requirement, arguments, interest)
    except BaseException as error:
        if evaluation and not isinstance(error, Refused):
            evaluation.interruption = error
        raise
    if value is UNFINISHED:
        raise evaluation.supposition()
    return value
