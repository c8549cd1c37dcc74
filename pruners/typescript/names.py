"""The names in scope, as a persistent trie, which is also the automaton of what may be written.

A declaration copies one path of it, so it costs the same after ten names or a thousand.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from chopchop import Texts

if TYPE_CHECKING:
    from .scopes import Binding

READABLE, COUNTER, HOLDS_COUNTER, WRITABLE = 1, 2, 4, 8
"""What a name can be used for. A counter is what `++` can change."""


class Names:
    """Immutable, and equal only to itself: scopes share it where folds build it."""

    __slots__ = ("binding", "children", "firsts", "uses")

    def __init__(self, binding: Binding | None, children: dict[int, Names]) -> None:
        self.binding, self.children = binding, children
        self.uses = binding.uses if binding else 0
        """Those of all the names at or below this node."""
        self.firsts = 0
        for byte, child in children.items():
            self.uses |= child.uses
            self.firsts |= 1 << byte

    def get(self, name: str) -> Binding | None:
        node = self
        for byte in name.encode():
            if byte not in node.children:
                return None
            node = node.children[byte]
        return node.binding

    def add(self, binding: Binding) -> Names:
        spelling = binding.name.encode()
        path = [self]
        for byte in spelling:
            path.append(path[-1].children.get(byte, NO_NAMES))
        node = Names(binding, path.pop().children)
        for byte, parent in zip(reversed(spelling), reversed(path), strict=True):
            node = Names(parent.binding, {**parent.children, byte: node})
        return node


NO_NAMES = Names(None, {})


@dataclass(frozen=True, slots=True)
class Usable(Texts):
    """The names that have one of the `uses`."""

    names: Names
    uses: int

    @property
    def accepting(self) -> bool:
        return self.names.binding is not None and bool(self.names.binding.uses & self.uses)

    def step(self, byte: int) -> Texts | None:
        child = self.names.children.get(byte)
        return Usable(child, self.uses) if child and child.uses & self.uses else None

    @property
    def firsts(self) -> int:
        return self.names.firsts

    @property
    def cuts(self) -> int:
        return self.names.firsts | self.names.firsts << 1


@dataclass(frozen=True, slots=True)
class Undeclared(Texts):
    """Every text but the names declared in the block at `depth`, or deeper."""

    names: Names
    depth: int

    @property
    def accepting(self) -> bool:
        return self.names.binding is None or self.names.binding.depth < self.depth

    def step(self, byte: int) -> Texts:
        child = self.names.children.get(byte)
        return Undeclared(child, self.depth) if child else Texts.anything()

    @property
    def cuts(self) -> int:
        return self.names.firsts | self.names.firsts << 1
