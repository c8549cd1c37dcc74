"""`SectionCursor`: the state of a text that runs through sections."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from chopchop.constraint.sections import (
    Finish,
    Section,
    SectionEngines,
    SectionEntry,
    is_complete,
    read_on,
    section_endings,
)
from chopchop.engine.cursor import Cursor


class Trail(NamedTuple):
    """The sections that a text has entered, last first, and the offset at which each began."""

    section: Section
    start: int
    earlier: Trail | None = None

    def through(self, path: tuple[Section, ...], start: int) -> Trail:
        trail = self
        for section in path:
            trail = Trail(section, start, trail)
        return trail


class Strand(NamedTuple):
    """One way to read the text: the sections so far, and the state inside the last of them."""

    trail: Trail
    cursor: Cursor

    @property
    def section(self) -> Section:
        return self.trail.section


class SectionCursor:
    """A realizable prefix, with the interface of a `Cursor`. It is immutable too.

    A line break in a block of code may belong to the code, or lead to the closing fence. So there
    are two strands, until the next bytes have ruled one out.
    """

    __slots__ = ("engine", "length", "previous", "strands")

    def __init__(
        self, engine: SectionEngines, strands: list[Strand], length: int, previous: bytes
    ) -> None:
        self.engine, self.strands = engine, strands
        self.length, self.previous = length, previous

    @staticmethod
    def start(engine: SectionEngines) -> SectionCursor | None:
        if (cursor := engine.start(engine.first)) is None:
            return None
        return SectionCursor(engine, [Strand(Trail(engine.first, 0), cursor)], 0, b"\n")

    @property
    def ignored_run(self) -> int:
        return max(strand.cursor.ignored_run for strand in self.strands)

    @property
    def is_complete(self) -> bool:
        return self.finished_trail() is not None

    @property
    def is_thinking(self) -> bool:
        return any(strand.section.is_thought for strand in self.strands)

    def finished_trail(self) -> Trail | None:
        """The sections of the text, if it may end here."""
        for strand in self.strands:
            ways = [SectionEntry((), strand.cursor)] if strand.section.may_end else []
            entries = self.engine.entries(strand.section, self.previous)
            ways += [entry for entry in entries if entry.path[-1].may_end]
            for path, cursor in ways:
                if is_complete(cursor) and (not path or is_complete(strand.cursor)):
                    return strand.trail.through(path, self.length)
        return None

    def open_strands(self) -> Iterator[Strand]:
        """The strands in which the next byte may fall, with those that would begin at it."""
        for strand in self.strands:
            yield strand
            if strand.section.following and is_complete(strand.cursor):
                for path, cursor in self.engine.entries(strand.section, self.previous):
                    yield Strand(strand.trail.through(path, self.length), cursor)

    def read(self, data: bytes) -> SectionCursor | None:
        """A strand reads `data` in one piece, but for the bytes at which another could begin."""
        if (length := self.length + len(data)) > self.engine.limits.text_bytes:
            raise self.engine.limits.exceeded("text_bytes", "bytes of text")
        lagging, previous = [(strand, 0) for strand in self.strands], self.previous
        for index in range(len(data)):
            if not (lagging := self._past_byte(lagging, data, index, previous)):
                return None
            previous = self.engine.previous(data[index : index + 1])
        moved = [(strand.trail, read_on(strand.cursor, data[at:])) for strand, at in lagging]
        strands = _merged([Strand(trail, cursor) for trail, cursor in moved if cursor])
        strands = [s for s in strands if s.section.commits and is_complete(s.cursor)] or strands
        return SectionCursor(self.engine, strands, length, previous) if strands else None

    def _past_byte(
        self, lagging: list[tuple[Strand, int]], data: bytes, index: int, previous: bytes
    ) -> list[tuple[Strand, int]]:
        """Each strand comes with the index up to which it has read."""
        kept, byte = [], data[index : index + 1]
        begun: dict[Section, tuple[Strand, int]] = {}
        for strand, at in lagging:
            entries = self.engine.entries(strand.section, previous, byte)
            if not (entries or strand.section.commits):
                kept.append((strand, at))
            elif (cursor := read_on(strand.cursor, data[at:index])) is not None:
                kept.append((Strand(strand.trail, cursor), index))
                if is_complete(cursor):
                    trails = [(strand.trail.through(p, self.length + index), c) for p, c in entries]
                    new = {trail.section: (Strand(trail, c), index + 1) for trail, c in trails}
                    if strand.section.commits:
                        return [*new.values()]
                    begun |= new
        return [*kept, *begun.values()]

    def is_finished_by(self, data: bytes) -> bool:
        after = self.read(data)
        return after is not None and after.is_complete

    def situation(self) -> tuple[object, ...]:
        """A key that is equal only for cursors after which the same texts can follow."""
        return (self.previous, *map(_situation, self.strands))

    def ending(
        self, finish: Finish, way_out: Callable[[Section, bytes], bytes | None]
    ) -> bytes | None:
        """The shortest of the strands' endings. `way_out` is that of `SectionEngines`."""
        if self.is_complete:
            return b""
        endings = [
            own + rest
            for strand in self.strands
            for own in section_endings(strand.section, strand.cursor, finish)
            if (rest := way_out(strand.section, self._previous_after(own))) is not None
        ]
        # An ending may spell a mark that commits the text to another reading.
        may_commit = not self.length or any(strand.section.commits for strand in self.strands)
        valid = filter(self.is_finished_by, endings) if may_commit else endings
        return min(valid, key=len, default=None)

    def _previous_after(self, data: bytes) -> bytes:
        return self.engine.previous(data) if data else self.previous


def _situation(strand: Strand) -> tuple[object, ...]:
    with strand.cursor.engine.lock:
        return (strand.section, *strand.cursor.situation())


def _merged(strands: list[Strand]) -> list[Strand]:
    """Of strands with the same future, keeps the one that gives the parts the least white space."""
    if len({strand.section for strand in strands}) == len(strands):
        return strands
    ranked = sorted(strands, key=lambda s: s.trail.start * (1 if s.section.label is None else -1))
    best = {_situation(strand): strand for strand in reversed(ranked)}
    return [strand for strand in strands if any(strand is each for each in best.values())]
