"""UTF-8, one byte at a time: which characters the bytes read so far can still become."""

from __future__ import annotations

from bisect import bisect_left
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

Ranges = tuple[tuple[int, int], ...]
"""Sorted, disjoint ranges of code points, both ends included."""

LAST_CODE_POINT = 0x10FFFF
SURROGATES = range(0xD800, 0xE000)
"""Code points that are no characters."""
CONTINUATIONS = range(0x80, 0xC0)
"""The bytes after a character's first. Each gives six more bits of the code point."""
LEAD_CUTS = sum(1 << byte for byte in b"\xc2\xe0\xe1\xed\xee\xf0\xf1\xf4\xf5")
"""The first bytes of characters at which the length, or the range of the second byte, changes."""

_SETS_KEPT = 8192
"""Room for the parts of a dozen classes as ragged as `\\w`, which has about 300."""


class Begun(NamedTuple):
    """A character of which some bytes are read, and `pending` more must come.

    It is one of the code points `first` to `last`. The bytes still to come give its distance from
    `base`. So `begun(0xC3)` is `Begun(0xC0, 0xC0, 0xFF, 1)`, and `.then(0xA9)` of that is "é".
    """

    base: int
    first: int
    last: int
    pending: int

    def then(self, byte: int) -> Begun | None:
        """The character after one more byte, or `None` if that is not UTF-8."""
        if not self.pending or byte not in CONTINUATIONS:
            return None
        size = 64 ** (self.pending - 1)
        base = self.base + (byte - CONTINUATIONS.start) * size
        first, last = max(base, self.first), min(base + size - 1, self.last)
        return Begun(base, first, last, self.pending - 1) if first <= last else None


def begun(byte: int) -> Begun | None:
    """The character that starts with `byte`, or `None` if none does."""
    if byte < 0x80:
        return Begun(byte, byte, byte, 0)
    if not 0xC2 <= byte < 0xF5:
        return None
    pending = 1 + (byte >= 0xE0) + (byte >= 0xF0)
    base = (byte & 0x3F >> pending) << 6 * pending
    first = max(base, (0x80, 0x800, 0x10000)[pending - 1])  # No encoding is longer than needed,
    last = 0xD7FF if byte == 0xED else base + 64**pending - 1  # and none is of a surrogate.
    return Begun(base, first, min(last, LAST_CODE_POINT), pending)


class CharacterSet:
    """A set of characters as an automaton on their bytes. Make one with `character_set`.

    Inside a character, `ranges` are the values that its `pending` last bytes may spell. Equal sets
    are one object, so all the regular expressions in a process share their steps.
    """

    __slots__ = ("_next", "cuts", "pending", "ranges")

    def __init__(self, ranges: Ranges, pending: int) -> None:
        self.ranges, self.pending = ranges, pending
        self._next: dict[int, CharacterSet | None] = {}
        self.cuts = 0
        """A bit for each byte that `step` may treat otherwise than the byte before it."""
        for edge in (edge for low, high in ranges for edge in (low, high + 1)):
            if pending:
                block, within = divmod(edge, 64 ** (pending - 1))
                self.cuts |= (3 if within else 1) << CONTINUATIONS.start + block
            elif edge <= 0x80:
                self.cuts |= 1 << edge
            else:
                lead = chr(min(edge, LAST_CODE_POINT)).encode(errors="surrogatepass")[0]
                self.cuts |= 3 << lead | LEAD_CUTS | 1 << 0x80

    def step(self, byte: int) -> CharacterSet | None:
        """What is left to read after `byte`: `FINISHED` after a character's last."""
        if byte not in self._next:
            self._next[byte] = self._after(byte)
        return self._next[byte]

    def _after(self, byte: int) -> CharacterSet | None:
        so_far = Begun(0, 0, LAST_CODE_POINT, self.pending)
        if (character := so_far.then(byte) if self.pending else begun(byte)) is None:
            return None
        base, first, last, pending = character
        ranges = []
        for index in range(bisect_left(self.ranges, first, key=itemgetter(1)), len(self.ranges)):
            low, high = self.ranges[index]
            if low > last:
                break
            ranges.append((max(low, first) - base, min(high, last) - base))
        if not ranges:
            return None
        return character_set(tuple(ranges), pending) if pending else FINISHED


FINISHED = CharacterSet((), 0)


@lru_cache(maxsize=_SETS_KEPT)
def character_set(ranges: Ranges, pending: int = 0) -> CharacterSet:
    return CharacterSet(ranges, pending)
