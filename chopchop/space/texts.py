"""Regular sets of texts, as values that read one byte at a time."""

from __future__ import annotations

from abc import ABC, abstractmethod

ALL_BYTES = (1 << 256) - 1


class Texts(ABC):
    """A set of UTF-8 texts, for `leaf.within(texts)`.

    A subclass is an immutable, hashable value, such as a frozen dataclass: one state of an
    automaton. Only the states that are visited are built, and equal states are built once.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def accepting(self) -> bool:
        """Whether the empty text is in the set."""

    @abstractmethod
    def step(self, byte: int) -> Texts | None:
        """What may follow `byte`, or `None` if no text starts with it."""

    @property
    def cuts(self) -> int:
        """A bit for each byte that `step` may treat otherwise than the byte before it."""
        return ALL_BYTES

    def horizon(self, length: int) -> Texts:
        """A set with the same texts, and the same prefixes of texts, up to `length` bytes.

        Masks are cached under it, so a counter that is far from its bound can share them.
        """
        return self
