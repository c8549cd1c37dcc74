"""A text as a path through *sections*, each of which has a constraint of its own.

    prose -> opening fence -> code -> line break -> closing fence -> line break -> prose ...

Sections form a graph, which may have cycles. Each keeps its own engine, so code in a reply is
checked exactly as it is alone.
"""

from __future__ import annotations

import heapq
import os
import re
import threading
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.caches import Caches
from chopchop.constraint.constraint import Constraint
from chopchop.engine.cursor import Cursor
from chopchop.limits import Limits
from chopchop.tokens.maskers import Maskers
from chopchop.tokens.vocabulary import TokenIndex


@dataclass(eq=False, repr=False)
class Section:
    """A stretch of text that `constraint` accepts, after which one of `following` begins."""

    constraint: Constraint
    _: KW_ONLY
    following: list[Section] = field(default_factory=list)
    may_end: bool = False
    """Whether the whole text may end with this section."""
    label: str | None = None
    """Set if the section is a part that the user has constrained, rather than prose or a mark."""
    usual: str = ""
    """How a mark is usually spelled, for endings and explanations."""
    is_literal: bool = False
    """Whether `usual` is its only spelling. It speeds up the search for forced text."""
    last_byte: bytes = b""
    """The byte in which every text of the section ends, if there is one. It speeds up masks."""
    only_after: bytes = b""
    """A byte that must precede the section. The start of the text counts as a line break."""
    not_after: bytes = b""
    """A byte that must not precede it. No ending is planned through such a section."""
    commits: bool = False
    """Whether every other reading of the text is dropped once this section is complete."""
    is_thought: bool = False

    @classmethod
    def matching(cls, pattern: str, *following: Section, **fields: Any) -> Section:
        """A mark, given as a regular expression."""
        return cls(Constraint.from_regex(pattern), following=[*following], **fields)

    @classmethod
    def spelled(cls, text: str, *following: Section, **fields: Any) -> Section:
        """A mark that has one spelling."""
        fields |= {"usual": text, "is_literal": True, "last_byte": text.encode()[-1:]}
        return cls.matching(re.escape(text), *following, **fields)

    def can_begin_after(self, previous: bytes) -> bool:
        return self.only_after in (b"", previous) and not (previous and previous == self.not_after)

    def reachable(self) -> list[Section]:
        found, seen = [self], {self}
        for section in found:
            found += (new := [each for each in section.following if each not in seen])
            seen.update(new)
        return found


Finish = Callable[[Section, Cursor], bytes | None]
"""Gives an ending for the text of one section."""


class SectionEntry(NamedTuple):
    """A way into a section: the sections on it, of which all but the last are empty."""

    path: tuple[Section, ...]
    cursor: Cursor


class VocabularyNotes(NamedTuple):
    """What matchers have worked out about the sections, for one vocabulary."""

    ways_out: dict[tuple[Section, bytes], bytes | None]
    crossing_tokens: dict[Section | bytes, NDArray[np.intp]]


class SectionEngines:
    """The engines of a graph's sections, each made when a text first reaches its section.

    To a matcher it stands for one engine and its maskers. Whoever uses it holds `lock`, and also
    the lock of a section's engine while working with a cursor of that engine.
    """

    def __init__(
        self, first: Section, limits: Limits, maskers_of: Callable[[Constraint], Maskers]
    ) -> None:
        self.first, self.limits, self.lock = first, limits, threading.RLock()
        self._maskers_of = maskers_of
        self._telling = {b for s in first.reachable() for b in (s.only_after, s.not_after)}
        self._maskers: dict[Constraint, Maskers] = {}
        self._entries: dict[tuple[Section, bytes, bytes], list[SectionEntry]] = {}
        self._for_vocabulary: WeakKeyDictionary[TokenIndex, VocabularyNotes] = WeakKeyDictionary()

    @property
    def engine(self) -> SectionEngines:
        return self

    @property
    def size(self) -> int:
        return max([maskers.size for maskers in list(self._maskers.values())], default=0)

    def previous(self, data: bytes) -> bytes:
        """The last byte of a text, or nothing if no section cares whether that one precedes it."""
        return data[-1:] if data[-1:] in self._telling else b""

    def notes(self, index: TokenIndex) -> VocabularyNotes:
        return self._for_vocabulary.setdefault(index, VocabularyNotes({}, {}))

    def maskers(self, section: Section) -> Maskers:
        if section.constraint not in self._maskers:
            self._maskers[section.constraint] = self._maskers_of(section.constraint)
        return self._maskers[section.constraint]

    def start(self, section: Section) -> Cursor | None:
        with (engine := self.maskers(section).engine).lock:
            return Cursor.start(engine)

    def entries(self, left: Section, previous: bytes, byte: bytes = b"") -> list[SectionEntry]:
        """The sections that can begin where `left` ends, with their cursors after `byte`."""
        if (found := self._entries.get(key := (left, previous, byte))) is None:
            if byte:
                ways = [(way.path, read_on(way.cursor, byte)) for way in self.entries(*key[:2])]
                found = [SectionEntry(path, cursor) for path, cursor in ways if cursor]
            else:
                found = list(self._entries_after(left, previous))
            self._entries[key] = found
        return found

    def _entries_after(self, left: Section, previous: bytes) -> Iterator[SectionEntry]:
        paths: list[tuple[Section, ...]] = [(section,) for section in left.following]
        seen = set()
        for path in paths:
            if (section := path[-1]) in seen or not section.can_begin_after(previous):
                continue
            seen.add(section)
            if (cursor := self.start(section)) is not None:
                yield SectionEntry(path, cursor)
                if is_complete(cursor):
                    paths += [(*path, after) for after in section.following]

    def way_out(self, left: Section, previous: bytes, finish: Finish) -> bytes | None:
        """The shortest text that ends the reply after `left`, by Dijkstra's algorithm."""
        order, seen = count(), set()
        heap = [(0, next(order), left, b"", previous)]
        while heap:
            _, _, section, text, previous = heapq.heappop(heap)
            if section.may_end:
                return text
            if (section, previous) in seen:
                continue
            seen.add((section, previous))
            for after in section.following:
                is_open = after.can_begin_after(previous) and not after.not_after
                cursor = self.start(after) if is_open else None
                for own in section_endings(after, cursor, finish) if cursor else ():
                    last = self.previous(own) if own else previous
                    heapq.heappush(heap, (len(text + own), next(order), after, text + own, last))
        return None


class SectionCaches:
    """What `Caches` is to one grammar: it replaces the engines when one of them is full."""

    def __init__(
        self, first: Section, limits: Limits, caches_of: Callable[[Constraint], Caches]
    ) -> None:
        self._first, self.limits, self._caches_of = first, limits, caches_of
        self._current: dict[bool, tuple[int, SectionEngines]] = {}

    def current(self, *, hinting: bool) -> SectionEngines:
        process, engines = self._current.get(hinting, (0, None))
        if engines is None or process != os.getpid() or engines.size > self.limits.cache_entries:
            engines = SectionEngines(
                self._first,
                self.limits,
                lambda each: self._caches_of(each).current(hinting=hinting),
            )
            self._current[hinting] = (os.getpid(), engines)
        return engines


def section_endings(section: Section, cursor: Cursor, finish: Finish) -> list[bytes]:
    """An ending for one section, and the same with a line break if what follows may need one."""
    with cursor.engine.lock:
        is_usual = section.usual and not cursor.length
        if (own := section.usual.encode() if is_usual else finish(section, cursor)) is None:
            return []
        needed = {after.only_after for after in section.following} - {b""}
        return [own, *(own + byte for byte in needed if cursor.is_finished_by(own + byte))]


def read_on(cursor: Cursor, data: bytes) -> Cursor | None:
    with cursor.engine.lock:
        return cursor.read(data) if data else cursor


def is_complete(cursor: Cursor) -> bool:
    with cursor.engine.lock:
        return cursor.is_complete
