"""Bindings, and the persistent trie that holds them, which is also the automaton of usable names.

A declaration copies one path of the trie, so it costs the same after ten names or a thousand.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from chopchop import Texts

from ..values import Value, value
from .assignability import shape_of
from .types import ANY, NUMBER, VOID, Array, Primitive, Tuple, Type, either, members

READABLE, COUNTER, HOLDS_COUNTER, WRITABLE = 1, 2, 4, 8
"""What a name can be used for. A counter is what `++` can change."""

_COUNTER_DEPTH, _COUNTER_PARTS = 4, 2000
"""How far below a name a counter is looked for, as in `++a.b[0].c`, and among how many members.
A recursive generic interface has new members without end."""


Path = tuple[object, ...]
"""A name and its depth, then for `a.b[i]` a key for `b` and the path of `i`."""

AUTO, AUTO_ARRAY = Primitive("any, until it is assigned"), Primitive("an array of what it is given")
"""The declared types of `let x;` and `let x = []`, which take the types of their writes."""
RESERVED = Primitive("reserved")
"""The type of a keyword, and of a name of the real library that is not supported."""


class NarrowedType(NamedTuple):
    """That a reference has a narrower type here than its declared one."""

    type: Type
    declared: Type


Knowledge = frozenset[tuple[Path, NarrowedType]]


@value
class Binding(Value):
    """A declared name, with its type."""

    name: str
    depth: int
    """The depth of its block. The library and the top level have 0."""
    type: Type
    mutable: bool = False
    ready: bool = True
    """False within its own declaration."""
    numeric_key: bool = False
    """It runs over the keys of an array, so it may index one although it is a string."""
    tests: tuple[Knowledge, Knowledge] | None = None
    """For `const zero = n === 0`: what follows if it is true, and if it is false."""

    @property
    def uses(self) -> int:
        if not self.ready or VOID in members(self.type):
            return 0
        uses = READABLE | HOLDS_COUNTER * holds_counter(self.type)
        return uses | WRITABLE | COUNTER * is_counter(self.type) if self.mutable else uses


def is_counter(type_: Type) -> bool:
    return type_ is NUMBER or type_ is ANY


def holds_counter(type_: Type) -> bool:
    """Whether some element or member of it, not far down, is a number that can be written."""
    level, seen, looked_at = [type_], {type_}, 0
    for _ in range(_COUNTER_DEPTH):
        deeper = []
        for owner in level:
            parts = _writable_parts(owner)
            if owner is ANY or any(map(is_counter, parts)):
                return True
            if (looked_at := looked_at + len(parts)) > _COUNTER_PARTS:
                return False
            deeper += [part for part in dict.fromkeys(parts) if part not in seen]
            seen.update(parts)
        level = deeper
    return False


def _writable_parts(type_: Type) -> list[Type]:
    if isinstance(type_, Array):
        return [type_.element]
    if isinstance(type_, Tuple):
        return [either(*type_.elements)]
    if (shape := shape_of(type_)) is None:
        return []
    fields = [member.type for _, member in shape.fields if not member.readonly]
    return [*fields, shape.entry] if shape.entry else fields


class Names:
    """A node of the trie. It is compared by identity, since a fold builds each trie only once."""

    __slots__ = ("binding", "children", "firsts", "uses")

    def __init__(self, binding: Binding | None, children: dict[int, Names]) -> None:
        self.binding, self.children = binding, children
        self.uses = binding.uses if binding else 0
        """The uses of all the names at or below this node."""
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
class UndeclaredNames(Texts):
    """Every text but the names declared in the block at `depth`, or deeper."""

    names: Names
    depth: int

    @property
    def accepting(self) -> bool:
        return self.names.binding is None or self.names.binding.depth < self.depth

    def step(self, byte: int) -> Texts:
        child = self.names.children.get(byte)
        return UndeclaredNames(child, self.depth) if child else Texts.anything()

    @property
    def cuts(self) -> int:
        return self.names.firsts | self.names.firsts << 1
