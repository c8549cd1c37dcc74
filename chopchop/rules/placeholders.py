"""What the body of a rule sees in the place of a child, while the rule runs as a pruner."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NoReturn, Protocol

from chopchop.errors import PrunerError
from chopchop.rules.evaluation import shielded
from chopchop.rules.refusals import Refused
from chopchop.space.nodes import Join, Leaf, Space

_NARROWING_METHODS: Final = {"narrowed_by", "among", "excluding", "matching", "between", "within"}


class _PlaceholderOwner(Protocol):
    """What a placeholder needs of the `PruningRun` that made it."""

    is_over: bool

    def tree_of(self, part: Any) -> Any: ...
    def stop(self) -> NoReturn: ...
    def open(self, index: int) -> NoReturn: ...


class Placeholder:
    """Stands for a tree that may be unfinished. To read it is to wait for it."""

    __slots__ = ("_index", "_opened", "_run", "_tree")

    def __init__(self, run: _PlaceholderOwner, index: int, opened: Any = None) -> None:
        self._run, self._index, self._opened = run, index, opened
        self._tree: Any = None

    def _finished(self) -> Any:
        return self._run.tree_of(self) or self._run.stop()

    def _top(self) -> Any:
        """A node with the right constructor and children."""
        return self._opened or self._run.tree_of(self) or self._run.open(self._index)

    # `isinstance`, and so every class pattern, asks for `__class__` before it answers no.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._top())

    def __getattr__(self, name: str) -> Any:
        if name in ("children", "terminal") or name[1:].isdigit():
            return getattr(self._top(), name)
        if name in _NARROWING_METHODS:
            shielded(misused, "a rule narrows a child with `word`, or `narrow(child, pruner)`")
        return getattr(self._finished(), name)

    def __iter__(self) -> Iterator[Any]:
        elements: Iterator[Any] = iter(self._top())
        return elements

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(self._finished() == other)

    def __hash__(self) -> int:
        return hash(self._finished())

    def __repr__(self) -> str:
        return repr(self._finished())


class Stopped(BaseException):
    """The body cannot go on before more text is written."""


class Supposed(Refused):
    """The refusal of a child that is not finished, and may yet pass."""

    is_real, why, where = False, "the text is not finished", None

    _run: _PlaceholderOwner
    __init__ = Exception.__init__

    def __str__(self) -> str:
        if not self._run.is_over:
            self._run.stop()  # The handler may decide by the reason, which nobody knows yet.
        return super().__str__()

    def __format__(self, specification: str) -> str:
        return format(self.why, specification)


def tree_in(node: Any, name: str) -> Any:
    """The finished tree that `node` is or stands for, as the first argument of `name`."""
    kind = type(node)
    if node is None or issubclass(kind, (Join, Leaf)):
        return node
    if kind is Placeholder:
        return node._finished()
    if not issubclass(kind, Space):
        raise PrunerError(f"`{name}` takes a tree first, as `grammar.parse` gives, not {node!r}.")
    raise PrunerError(
        f"`{name}` was given a space, not a tree. In a @pruner, narrow a child with "
        "`some_rule.given(...)(child)`, and call the rule itself on what `done` gives."
    )


def misused(advice: str) -> NoReturn:
    raise PrunerError(f"{advice}.")
