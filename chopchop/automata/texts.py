"""Regular sets of texts, as values that read one byte at a time."""

from __future__ import annotations

import string
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_

ALL_BYTES = (1 << 256) - 1
_PLAIN = (string.digits + string.ascii_letters + '_" ' + string.punctuation + "\n\t").encode()
PLAINEST_FIRST = bytes(dict.fromkeys(_PLAIN + bytes(range(0x80, 0x100)) + bytes(range(0x80))))
"""Every byte, in the order in which they are tried where a text is made up."""


class Texts(ABC):
    """A set of UTF-8 texts, for `leaf.within(texts)`.

    A subclass is an immutable, hashable value, such as a frozen dataclass: one state of an
    automaton. Only the states that are visited are built, and equal states are built once.
    `accepting` and `step` define the set. The other members only save time.
    """

    __slots__ = ()

    @staticmethod
    def anything() -> Texts:
        """Every text. Return it from `step` once nothing is left to check: it costs nothing."""
        return ANYTHING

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

    @property
    def firsts(self) -> int:
        """A bit for each byte that a text may start with."""
        return ALL_BYTES

    @property
    def exact(self) -> bool:
        """A promise that the set has a text that its leaf's terminal takes, so none is sought."""
        return False

    def example(self) -> bytes | None:
        """A short text that is probably in the set. It is tried before any search."""
        return None

    def horizon(self, length: int) -> Texts:
        """A set with the same texts, and the same prefixes of texts, up to `length` bytes.

        Masks are cached under it, so a counter that is far from its bound can share them.
        """
        return self

    @property
    def _weight(self) -> int:
        """For a set of an automaton's states, how many: a search counts each against its limit."""
        return 0

    def skip(self, data: bytes, start: int) -> tuple[Texts | None, int] | None:
        """Where several steps from `start` lead, if the states between are not worth building."""
        return None


@dataclass(frozen=True, slots=True)
class Anything(Texts):
    @property
    def accepting(self) -> bool:
        return True

    def step(self, byte: int) -> Texts:
        return self

    @property
    def cuts(self) -> int:
        return 0

    def __reduce__(self) -> str:
        return "ANYTHING"


ANYTHING = Anything()


@dataclass(frozen=True, slots=True)
class Words(Texts):
    """A finite set. The words are sorted, and in lower case if case is ignored."""

    words: tuple[bytes, ...]
    ignore_case: bool = False

    @classmethod
    def of(cls, words: Iterable[str], ignore_case: bool = False) -> Words:
        encoded = [word.encode(errors="surrogatepass") for word in words]
        return cls(
            tuple(sorted(map(bytes.lower, encoded) if ignore_case else encoded)), ignore_case
        )

    @property
    def accepting(self) -> bool:
        return bool(self.words) and not self.words[0]

    def step(self, byte: int) -> Texts | None:
        if self.ignore_case and 65 <= byte <= 90:
            byte += 32
        low = bisect_left(self.words, bytes((byte,)))
        high = bisect_left(self.words, bytes((byte + 1,)), low) if byte < 255 else len(self.words)
        rests = tuple([word[1:] for word in self.words[low:high]])
        return Words(rests, self.ignore_case) if rests else None

    @property
    def firsts(self) -> int:
        starts = bytes({word[0] for word in self.words if word})
        return sum([1 << byte for byte in {*starts, *(starts.upper() * self.ignore_case)}])

    @property
    def cuts(self) -> int:
        firsts = self.firsts
        return firsts | firsts << 1

    def example(self) -> bytes | None:
        return min(self.words, key=len, default=None)


@dataclass(frozen=True, slots=True)
class Complement(Texts):
    inside: Texts

    @property
    def accepting(self) -> bool:
        return not self.inside.accepting

    def step(self, byte: int) -> Texts | None:
        rest = self.inside.step(byte)
        return ANYTHING if rest is None else Complement(rest)

    @property
    def cuts(self) -> int:
        return self.inside.cuts


@dataclass(frozen=True, slots=True)
class Intersection(Texts):
    parts: tuple[Texts, ...]

    @property
    def accepting(self) -> bool:
        return all(part.accepting for part in self.parts)

    def step(self, byte: int) -> Texts | None:
        rests = []
        for part in self.parts:
            if (rest := part.step(byte)) is None:
                return None
            rests.append(rest)
        return intersection(rests)

    @property
    def cuts(self) -> int:
        return reduce(or_, (part.cuts for part in self.parts))

    @property
    def firsts(self) -> int:
        return reduce(and_, (part.firsts for part in self.parts))

    def example(self) -> bytes | None:
        examples = [text for part in self.parts if (text := part.example()) is not None]
        return max(examples, key=len, default=None)

    def horizon(self, length: int) -> Texts:
        return intersection(part.horizon(length) for part in self.parts)

    @property
    def _weight(self) -> int:
        return sum(part._weight for part in self.parts)


def intersection(parts: Iterable[Texts]) -> Texts:
    narrow = tuple(part for part in parts if part is not ANYTHING)
    if len(narrow) > 1:
        return Intersection(narrow)
    return narrow[0] if narrow else ANYTHING
