"""`@fold`: a memoized function of a finished tree, safe at any depth. With a domain, it prunes."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Mapping
from functools import cached_property, update_wrapper
from typing import Any, Generic, Protocol, TypeVar, overload

from chopchop.analysis.algebra import Algebra
from chopchop.analysis.finite import FiniteAnalysis
from chopchop.analysis.flow import FlowAnalysis
from chopchop.analysis.intervals import EVERYTHING, Interval, interval_of
from chopchop.analysis.leaves import Leaves
from chopchop.automata.numerals import Number
from chopchop.errors import ChopChopError
from chopchop.limits import Limits
from chopchop.space.child import Child
from chopchop.space.nodes import Empty, Leaf, Space
from chopchop.space.pickling import picklable
from chopchop.space.pruner import positional

Value = TypeVar("Value")


class _HasSpace(Protocol):
    """What a fold needs of a `Grammar`, which is defined in a later layer."""

    limits: Limits

    @property
    def space(self) -> Space: ...


class Fold(Generic[Value]):
    """What `@fold` makes: a function of a finished tree that runs once for each subtree.

    For example:

        @fold
        def size(tree):
            return 1 + sum(size(child) for child in getattr(tree, "children", ()) if child)
    """

    def __init__(self, body: Callable[..., Value]) -> None:
        update_wrapper(self, body)
        self.body = body

    def __call__(self, tree: Any, /, *arguments: Any, **named: Any) -> Value:
        if named:
            arguments = positional(self.body, tree, arguments, named)
        if type(tree) is Child:
            tree = tree.finished(f"called the fold `{self.body.__name__}` on")
        if (store := getattr(tree, "store", None)) is None:
            return self.body(tree, *arguments)
        value: Value = store.memo.value(self.body, tree, arguments)
        return value

    def __reduce__(self) -> str:
        """Like a function, a fold is pickled by its name."""
        return self.__qualname__  # type: ignore[attr-defined, no-any-return]

    def where(self, condition: Any = None, *, why: str | None = None) -> Callable[[Any], Any]:
        raise ChopChopError(
            f"fold `{self.body.__name__}` has no domain, so it cannot prune. "
            "Define it with @fold(grammar, domain=...)."
        )


class DomainFold(Fold[Any]):
    """What `@fold(grammar, domain=...)` makes of a `step`, which gets values for children.

    Calling it gives a tree's value, and `where` gives the pruner for a condition on that value.
    """

    def __init__(
        self,
        step: Callable[[Any], Any],
        grammar: _HasSpace,
        domain: Any,
        leaves: Mapping[str, Leaves],
    ) -> None:
        self._domain, self._limits = domain, grammar.limits
        self._algebra = algebra = Algebra(grammar.space, step, leaves, _member_of(domain))

        def value(tree: Any) -> Any:
            if isinstance(tree, Leaf):
                if tree.terminal not in algebra.leaves:
                    raise algebra.foreign(tree)
                return algebra.leaves[tree.terminal].value(tree.text)
            values = [None if child is None else self(child) for child in tree.children]
            for child in values:
                if type(child) is Empty:
                    return child
            return algebra.step(type(tree), values)

        super().__init__(update_wrapper(value, step))

    @cached_property
    def _analysis(self) -> FiniteAnalysis | FlowAnalysis:
        if _has_join(self._domain):
            return FlowAnalysis(self._algebra, self._domain, self)
        return FiniteAnalysis(self._algebra, self, self._limits)

    def where(self, condition: Any = None, *, why: str | None = None) -> Callable[[Any], Any]:
        """The pruner for trees that the fold does not refuse and whose value meets `condition`.

        That is a function of a value, a collection of values, or an `Interval`.
        """
        why = why or f"`{self._algebra.name}` cannot meet its condition"
        return FoldCondition(self, condition, why)

    def _pruner(self, condition: Any, why: str) -> Callable[[Any], Any]:
        if self._domain is Interval and (condition is None or isinstance(condition, Interval)):
            bounds: Any = condition or EVERYTHING
            return self._analysis.where(bounds, why)
        if condition is None:
            return self._analysis.where(lambda value: True, why)
        if isinstance(condition, Container) and not _has_join(self._domain):
            return self._analysis.where(lambda value: value in condition, why)
        if not callable(condition):
            other = "an Interval" if self._domain is Interval else "a collection of values"
            hint = (
                "" if _has_join(self._domain) and self._domain is not Interval else f" or {other}"
            )
            raise ChopChopError(f"a condition is a function{hint}, not {condition!r}")
        return self._analysis.where(condition, why)


class FoldCondition:
    """The pruner that `where` gives. It is pickled as its fold and its condition."""

    def __init__(self, fold: DomainFold, condition: Any, why: str) -> None:
        self._fold, self._condition, self._why = fold, condition, why
        self._pruner, self.__name__ = fold._pruner(condition, why), fold.body.__name__

    def __call__(self, space: Any) -> Any:
        return self._pruner(space)

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldCondition, (self._fold, picklable(self._condition), self._why)


def _has_join(domain: Any) -> bool:
    return hasattr(domain, "join") and hasattr(domain, "widen")


def _member_of(domain: Any) -> Callable[[Any], Any]:
    if domain is Interval:
        return lambda value: interval_of(value) if isinstance(value, Interval | Number) else None
    if _has_join(domain):
        return lambda value: value if value.__hash__ else None
    if not isinstance(domain, Collection) or isinstance(domain, str):
        raise ChopChopError(
            "a fold's domain is a finite collection of values, or has the functions `join` and "
            f"`widen`, as Interval does. It is not {domain!r}"
        )
    members = domain if isinstance(domain, range) else frozenset(domain)
    return lambda value: value if value.__hash__ and value in members else None


@overload
def fold(body: Callable[..., Value], /) -> Fold[Value]: ...
@overload
def fold(
    grammar: _HasSpace, /, *, domain: Any, leaves: Mapping[str, Leaves] | None = None
) -> Callable[[Callable[[Any], Any]], DomainFold]: ...
def fold(subject: Any, /, *, domain: Any = None, leaves: Mapping[str, Leaves] | None = None) -> Any:
    """`@fold` marks a pure function of a finished tree and hashable arguments.

    `@fold(grammar, domain=..., leaves=...)` marks a function from a node, whose children have been
    replaced by their values, to the node's value or `refuse(why)`. Then `.where` makes a pruner.
    """
    if callable(subject) and domain is None and leaves is None:
        return Fold(subject)
    if not isinstance(getattr(subject, "space", None), Space):
        raise ChopChopError(
            f"write @fold, or @fold(grammar, domain=...). {subject!r} is no Grammar"
        )
    return lambda step: DomainFold(step, subject, domain, leaves or {})
