"""The opaque children that a pruner's body sees."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from chopchop.space.demands import Demand
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import LeafReason, Space, Tree

if TYPE_CHECKING:
    from chopchop.space.visit import Visit


class Child(Space):
    """A child of the node in a visit, and what has been demanded of it so far."""

    __slots__ = ("_demand", "_index", "_visit")
    _demand: Demand
    _index: int
    _visit: Visit

    def _narrowed(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return self._visit.narrowed(self, narrowing, arguments)

    def _done(self) -> Tree | None:
        return self._visit.done_child(self._index, self._demand)

    def _reason(self, why: LeafReason) -> LeafReason:
        return why if self._visit.store.explaining else None

    def finished(self, act: str) -> Tree:
        if (tree := self._visit.child_tree(self._index)) is None:
            raise self._visit.mistake(
                f"{act} an unfinished child. A child is opaque: pass it to a @pruner, narrow it "
                "as a leaf, or ask `done` for its tree"
            )
        return tree

    # `isinstance`, and so every class pattern, asks for `__class__` before it answers no.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if not self._visit.running:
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
