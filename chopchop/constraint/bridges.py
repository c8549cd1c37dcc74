"""The search for a *bridge*: a short text that leads from a prefix into a given suffix.

After `[f(1 +`, the shortest ending is `0)]`. It closes the open rules one at a time, so the suffix
is tried at each of its bytes, and for the suffix `, 2]` that finds the bridge `0)`. Most bridges
are found so. The suffix `2]` also needs a comma, and `)]` an opening bracket. Such *detours* are
searched best first: one after which more of the suffix can be read is followed up before others.
"""

from __future__ import annotations

import heapq
import re
import string
from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import NamedTuple

from chopchop.constraint.caches import read
from chopchop.constraint.explanation import continuations
from chopchop.engine.cursor import Cursor
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import search
from chopchop.witness.effort import Effort

_SIGNS = [bytes((byte,)) for byte in f",; \n({{[{string.punctuation}".encode()]
_LETTERS = [bytes((byte,)) for byte in (string.digits + string.ascii_letters).encode()]
_MOST_LETTERS, _MOST_WORDS, _MOST_HELD = 12, 48, 24
"""The most detours of each kind at one place."""
_DETOUR_PATIENCE = 150
_STEPS_PER_QUICK_LEAD = 12
"""A search at every token is charged more for each lead, since most long ones are in vain."""
_NAME = re.compile(rb"[A-Za-z_]\w*")
_FIRST_PIECE, _LONGEST_PIECE = 4, 256
_REMEMBERED = 20_000


class Suffix:
    """The text that follows a hole. It remembers how its readings went, since it is read often."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._reaches: dict[tuple[object, ...], int] = {}

    def finishes(self, cursor: Cursor, effort: Effort | None = None) -> bool:
        return self.reach(cursor, effort) > len(self.data)

    def reach(self, cursor: Cursor, effort: Effort | None = None) -> int:
        """How many of its bytes can follow `cursor`, and one more if they finish the text."""
        passed, offset, size = [], 0, _FIRST_PIECE
        while (reach := self._reaches.get(key := (offset, *cursor.situation()))) is None:
            passed.append(key)
            if not (piece := self.data[offset : offset + size]):
                reach = offset + cursor.is_complete
                break
            if (after := cursor.read(piece)) is None:
                reach = offset + sum(1 for _ in _along(cursor, piece)) - 1
                break
            cursor, offset, size = after, offset + len(piece), min(2 * size, _LONGEST_PIECE)
        if effort is not None and reach <= len(self.data):
            effort.spend_on_reading(offset)
        if len(self._reaches) > _REMEMBERED:
            self._reaches.clear()
        self._reaches.update(dict.fromkeys(passed, reach))
        return reach


class _Lead(NamedTuple):
    """The start of a bridge, and the cursor after it."""

    text: bytes
    cursor: Cursor


class _Detours(NamedTuple):
    """Leads that are still to be followed up. Those of the lowest `cost` come first."""

    cost: int
    age: int
    reach: int
    """The most of the suffix that was read on the way to them."""
    leads: Iterator[_Lead]


class BridgeSearch:
    """One search. `held` is an earlier bridge, whose last parts are likely to be needed again."""

    def __init__(
        self, suffix: Suffix, vocabulary: Vocabulary, effort: Effort, held: bytes = b""
    ) -> None:
        self._suffix, self._vocabulary, self._effort, self._held = suffix, vocabulary, effort, held
        self._seen: dict[tuple[object, ...], int] = {}

    def first(self, start: Cursor, is_usable: Callable[[bytes], bool]) -> bytes | None:
        """The first bridge that is usable. One that opens a comment would only hide the suffix."""
        effort = self._effort
        is_one_of_many = effort.patience < start.engine.limits.witness_steps
        for lead in self._leads(start):
            if not effort.spend(_STEPS_PER_QUICK_LEAD if is_one_of_many else 1):
                return None
            if not (self._suffix.finishes(lead.cursor, effort) and is_usable(lead.text)):
                continue
            if not _is_in_comment(lead.cursor) or _is_in_comment(start):
                return lead.text
        return None

    def _leads(self, start: Cursor) -> Iterator[_Lead]:
        """Texts that may be bridges. Those that take no search for an ending come first."""
        yield (root := _Lead(b"", start))
        yield from _extended(root, [self._held] * bool(self._held))
        ages = count()
        agenda = [_Detours(0, next(ages), -1, iter([root]))]
        while agenda:
            if (lead := next((task := agenda[0]).leads, None)) is None:
                heapq.heappop(agenda)
                continue
            places = self._closing(lead)
            yield from places
            reaches = [self._suffix.reach(place.cursor) for place in places]
            best = max(reaches)
            for place in places if self._held and not lead.text else ():
                yield from _extended(place, [self._held])
            cost = task.cost - 1 if best > task.reach else task.cost + 2
            for place, reach in sorted(zip(places, reaches, strict=True), key=lambda p: -p[1]):
                if best > task.reach:
                    yield from _extended(place, _SIGNS[:4])
                detours = self._detours(place, best)
                aside = reach < best and place is not lead
                heapq.heappush(
                    agenda, _Detours(cost + aside, next(ages), max(best, task.reach), detours)
                )

    def _closing(self, lead: _Lead) -> list[_Lead]:
        """The lead, and the lead with more and more of its shortest ending."""
        effort = self._effort
        patience = min(effort.patience, _DETOUR_PATIENCE) if lead.text else effort.patience
        own = Effort(patience, lead.cursor.engine.limits.text_bytes)
        ending = search(lead.cursor, self._vocabulary, own)
        if lead.text:
            effort.spend(own.spent)
        effort.gave_up |= own.gave_up
        text = b"" if ending is None else ending.text[: max(effort.longest - len(lead.text), 0)]
        return [_Lead(lead.text + text[:n], at) for n, at in enumerate(_along(lead.cursor, text))]

    def _detours(self, place: _Lead, reach: int) -> Iterator[_Lead]:
        held = [self._held[cut:] for cut in range(min(len(self._held), _MOST_HELD))]
        self._effort.spend_on_reading(len(_SIGNS) + len(_LETTERS))
        yield from self._new(place, [*held, *_SIGNS])
        words = [word.encode() for word in continuations(place.cursor)]
        yield from self._new(place, list(islice(self._halves(words), _MOST_WORDS)))
        del words[_MOST_WORDS:]
        # The suffix may use a name that the bridge has to declare.
        names = [
            name[0]
            for name in _NAME.finditer(self._suffix.data, 0, reach + 80)
            if name.start() <= reach
        ][-1:]
        declared = [word + b" " + name for word in words if word.isalpha() for name in names]
        words = [*names, *declared, *words]
        yield from self._new(place, [blank + word for word in words for blank in (b"", b" ")])
        yield from islice(self._new(place, _LETTERS), _MOST_LETTERS)

    def _halves(self, words: list[bytes]) -> Iterator[bytes]:
        """The suffix may start inside a word, of which the prefix may have the start."""
        for word in words:
            for stop in range(1, len(word)):
                if self._suffix.data.startswith(word[stop:]):
                    yield b" " + word[:stop]
                    yield from (word[start:stop] for start in range(stop))

    def _new(self, place: _Lead, pieces: list[bytes]) -> Iterator[_Lead]:
        """The leads to situations that are new, outside comments."""
        for lead in _extended(place, pieces):
            known = self._seen.get(key := lead.cursor.situation(), self._effort.longest + 1)
            if len(lead.text) < known and not _is_in_comment(lead.cursor):
                self._seen[key] = len(lead.text)
                yield lead


def _is_in_comment(cursor: Cursor) -> bool:
    return (after := cursor.read(b"?x?")) is not None and after.ignored_run > 0


def _extended(lead: _Lead, pieces: list[bytes]) -> Iterator[_Lead]:
    for piece in pieces:
        if (after := read(lead.cursor, piece)) is not None:
            yield _Lead(lead.text + piece, after)


def _along(start: Cursor, data: bytes) -> Iterator[Cursor]:
    """`start`, and the cursor after each byte for as long as the text is realizable."""
    yield (cursor := start)
    for byte in data:
        if (after := cursor.read(bytes((byte,)))) is None:
            return
        yield (cursor := after)
