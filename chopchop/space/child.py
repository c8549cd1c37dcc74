"""The opaque children that a pruner's body sees."""

from __future__ import annotations

from typing import Any

from chopchop.space.demands import Demand
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import LeafReason, RunningPruner, Space, Tree


class Child(Space):
    """A placeholder for one child of the node that a pruner is run on, with the demand on it.

    Narrowing it gives another placeholder with a larger demand. Looking into it works only if the
    child is finished, and is otherwise an error that says what to do.
    """

    __slots__ = ("_demand", "_index", "_visit")
    _demand: Demand
    _index: int
    _visit: RunningPruner

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return self._visit.defer(self, narrowing, arguments)

    def finished_tree(self) -> Tree | None:
        return self._visit.done_child(self._index, self._demand)

    def kept_reason(self, why: LeafReason) -> LeafReason:
        return why if self._visit.store.explaining else None

    def _seen_by(self) -> RunningPruner:
        return self._visit

    def finished(self, act: str) -> Tree:
        """The child's tree. If there is none yet, the error says that the pruner did `act`."""
        if (tree := self._visit.child_tree(self._index)) is None:
            raise self._visit.mistake(
                f"{act} an unfinished child. A child is opaque: pass it to a @pruner, narrow it "
                "as a leaf, or ask `done` for its tree"
            )
        return tree

    # `isinstance`, and so every class pattern, asks for `__class__` before it answers no.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if not self._visit.is_running:
            return Child
        return type(self.finished("matched a nested pattern on"))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.finished(f"read `.{name}` of"), name)

    def __iter__(self) -> Any:
        chain: Any = self.finished("iterated over")
        return iter(chain)

    def __eq__(self, other: object) -> bool:
        if type(other) is str:
            raise self._visit.mistake("compared a child with a string. Use `done(child).text`")
        return self is other

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"<child {self._index}>"
