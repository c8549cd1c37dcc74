"""The matcher of a text in sections: its masks, its witnesses and its budget.

`Matcher`, `Candidates` and `Budget` only read a cursor and ask if it is complete, which a
`SectionCursor` can do too. The subclasses here replace the steps that look inside one.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from chopchop.constraint.candidates import Candidates, TextPoint
from chopchop.constraint.forced import forced, only_byte
from chopchop.constraint.matcher import Matcher
from chopchop.constraint.section_cursor import SectionCursor
from chopchop.constraint.sections import Section, SectionEngines, read_on
from chopchop.engine.cursor import Cursor
from chopchop.tokens.markup import is_spelled_out
from chopchop.tokens.masks import Mask
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import Budget, NoWitness, Witness, search
from chopchop.witness.effort import Effort
from chopchop.witness.endings import mended_ending
from chopchop.witness.plans import Tail
from chopchop.witness.safe_mask import SafeMask


class SectionMatcher(Matcher):
    """Under `max_tokens` it finishes the section that it is in, and then the rest of the reply."""

    def forced_text(self) -> bytes:
        """The bytes that every accepted text goes on with, which is none at a choice."""
        with self._maskers.engine.lock:
            return (
                b"" if self._point.ended else forced(self._point.cursor, _only_byte, self._can_end)
            )

    def _start(self, engine: Any) -> Any:
        return SectionCursor.start(engine)

    def _here(self) -> Candidates:
        if self._candidates is None or self._candidates.point is not self._point:
            self._candidates = _SectionCandidates(
                self._point, self.vocabulary, self._maskers, self._max_tokens, self._is_lenient
            )
        return self._candidates

    def _search(self, point: TextPoint, cursor: Any, patience: int) -> Witness | None:
        with cursor.engine.lock:
            found = _SectionSearch(self.vocabulary, patience, cursor.engine.limits.text_bytes)
            return found.witness(cursor, point.drops_space)


def _only_byte(cursor: Any) -> tuple[bytes, Cursor] | None:
    strands = list(cast(SectionCursor, cursor).open_strands())
    if not all(strand.section.is_literal for strand in strands):
        return only_byte(cursor)
    nexts = {strand.section.usual.encode()[strand.cursor.length :][:1] for strand in strands}
    return only_byte(cursor, b"".join(nexts))


class _SectionSearch:
    """Looks for one witness. Each section that it has to finish gets the whole patience."""

    def __init__(
        self, vocabulary: Vocabulary, patience: int, longest: int, tail: Tail | None = None
    ) -> None:
        self._vocabulary, self._patience, self._longest = vocabulary, patience, longest
        self._old_tail = self._tail = tail
        self.efforts: list[Effort] = []

    def witness(self, cursor: SectionCursor, drops_space: bool = False) -> Witness | None:
        way_out = partial(_way_out, cursor.engine, self._vocabulary)
        if (text := cursor.ending(self._finish, way_out)) is None:
            return None
        tokens = self._vocabulary.spell(b" " * (drops_space and text.startswith(b" ")) + text)
        return None if tokens is None else Witness(text, tuple(tokens), self._tail)

    def _finish(self, section: Section, cursor: Cursor) -> bytes | None:
        if cursor.is_complete:
            return b""
        if section.label is not None and self._old_tail is not None:
            mended = mended_ending(cursor, self._old_tail, self._effort())
            if mended and self._vocabulary.spell(mended.text) is not None:
                self._tail = mended.tail
                return mended.text
        found = search(cursor, self._vocabulary, self._effort())
        if found is not None and section.label is not None:
            self._tail = found.tail
        return None if found is None else found.text

    def _effort(self) -> Effort:
        self.efforts.append(effort := Effort(self._patience, self._longest))
        return effort


def _way_out(
    engines: SectionEngines, vocabulary: Vocabulary, section: Section, previous: bytes
) -> bytes | None:
    def finish(_: Section, cursor: Cursor) -> bytes | None:
        effort = Effort(engines.limits.witness_steps, engines.limits.text_bytes)
        found = search(cursor, vocabulary, effort)
        return None if found is None else found.text

    if (key := (section, previous)) not in (known := engines.notes(vocabulary.index).ways_out):
        known[key] = engines.way_out(section, previous, finish)
    return known[key]


class _SectionBudget(Budget):
    def __init__(self, vocabulary: Vocabulary, held: Witness, left: int, cursor: Any) -> None:
        super().__init__(vocabulary, held, left, cursor.engine.limits)
        self._found: dict[tuple[object, ...], Witness | NoWitness] = {}

    def after(self, cursor: Any, patience: int) -> Witness | NoWitness:
        self.steps += 1
        if cursor.is_complete:
            return Witness(b"", ())
        if self.room == 0:
            return NoWitness.NONE_FITS
        if (found := self._found.get(key := (patience, *cursor.situation()))) is None:
            found = self._found[key] = self._new_witness(cursor, patience)
        return found

    def _new_witness(self, cursor: SectionCursor, patience: int) -> Witness | NoWitness:
        """The held one is tried first, then one that keeps its tail, and then any."""
        held, tokens = self.held, self.vocabulary.spell(self.held.text)
        if tokens and len(tokens) <= self.room and cursor.is_finished_by(held.text):
            return held._replace(tokens=tuple(tokens))
        longest = self.room * self.vocabulary.index.trie.longest
        for tail in dict.fromkeys([held.tail, None]):
            attempt = _SectionSearch(self.vocabulary, patience, longest, tail)
            found = attempt.witness(cursor)
            self.steps += sum(effort.spent for effort in attempt.efforts)
            if found is not None and len(found.tokens) <= self.room:
                return found
        self.failures += 1
        gave_up = found is None and any(effort.gave_up for effort in attempt.efforts)
        return NoWitness.GAVE_UP if gave_up else NoWitness.NONE_FITS


class _SectionCandidates(Candidates):
    def __init__(
        self,
        point: TextPoint,
        vocabulary: Vocabulary,
        maskers: Any,
        max_tokens: int | None,
        is_lenient: bool,
    ) -> None:
        super().__init__(point, vocabulary, maskers, max_tokens, is_lenient)
        self._cursor = cast(SectionCursor, point.cursor)
        if point.witness is not None and max_tokens is not None:
            left = max_tokens - point.tokens
            if self._cursor.is_thinking:  # A thought leaves half of the tokens to the answer.
                left = max(left - max_tokens // 2, len(point.witness.tokens))
            self._budget = _SectionBudget(vocabulary, point.witness, left, self._cursor)

    def plain_mask(self) -> Mask:
        mask = np.zeros(len(self._vocabulary), np.bool_)
        if self._is_over:
            return self._finished(mask)
        for strand in self._cursor.open_strands():
            maskers = self._cursor.engine.maskers(strand.section)
            with maskers.engine.lock:
                mask |= maskers.of(self._vocabulary.index).mask(
                    strand.cursor, self.point.drops_space
                )
        for token in self._crossing(mask):
            mask[token] = self._read(token) is not None
        return self._finished(mask)

    def _crossing(self, within: Mask) -> set[int]:
        """Tokens in which a section may end and the next begin. Those `within` one are left out."""
        found = set()
        for section in {strand.section for strand in self._cursor.open_strands()}:
            tokens, heads = _crossing_tokens(self._cursor.engine, section, self._vocabulary)
            may_fit = within[heads] | (heads < 0) | self.point.drops_space
            found.update(tokens[may_fit & ~within[tokens]].tolist())
        return found

    def _safe_mask(self, budget: Budget) -> SafeMask:
        if self._safe is None:
            self._safe = _SectionSafeMask(self._cursor, budget, self.point.drops_space, self._read)
        return self._safe

    def _read(self, token: int) -> tuple[bytes, Any] | None:
        data = self._vocabulary.bytes_of(token, self.point.drops_space)
        if data is None or (cursor := self._cursor.read(data)) is None:
            return None
        witness = self.point.witness
        is_planned = witness is not None and witness.tokens[:1] == (token,)
        if token in self._vocabulary.markup and not (is_planned or self._spells_out(data)):
            return None
        return data, cursor

    def _spells_out(self, tag: bytes) -> bool:
        for strand in self._cursor.open_strands():
            with strand.cursor.engine.lock:
                after = read_on(strand.cursor, tag)
                if after is not None and is_spelled_out(strand.cursor, tag, after):
                    return True
        return False


def _crossing_tokens(engines: SectionEngines, section: Section, vocabulary: Vocabulary) -> Any:
    """The tokens with two bytes that could stand on either side of the section's end.

    With each comes the token that spells what precedes the first such place, or -1 if none does.
    """
    notes = engines.notes(vocabulary.index).crossing_tokens
    if (known := notes.get(section)) is None:
        every = [bytes([byte]) for byte in range(256)]
        befores = {b"", *(each.only_after for each in section.reachable())}
        firsts = b"".join(b for b in every if any(engines.entries(section, p, b) for p in befores))
        last = re.escape(section.last_byte) or b"."
        pattern = last + b"(?=[" + re.escape(firsts) + b"])" if firsts else b"(?!)"
        if (known := notes.get(pattern)) is None:
            find, pairs = re.compile(pattern, re.DOTALL).search, []
            for token, data in enumerate(vocabulary.tokens):
                if data and (place := find(data)):
                    head = vocabulary.spell(data[: place.end()]) or []
                    is_plain = len(head) == 1 and head[0] not in vocabulary.markup
                    pairs.append((token, head[0] if is_plain else -1))
            known = np.array(pairs, np.intp).reshape(-1, 2).T
        notes[section] = notes[pattern] = known
    return known


class _SectionSafeMask(SafeMask):
    """The safe masks of the sections, each under what is left after its way out of the reply."""

    def __init__(
        self,
        cursor: SectionCursor,
        budget: Budget,
        drops_space: bool,
        read: Callable[[int], tuple[bytes, Any] | None],
    ) -> None:
        vocabulary, limits = budget.vocabulary, cursor.engine.limits
        self.mask = np.zeros(len(vocabulary), np.bool_)
        self._parts: list[tuple[SafeMask, bytes]] = []
        self._vocabulary, self._planned = vocabulary, {}
        strands = list(cursor.open_strands())
        may_commit = any(strand.section.commits for strand in strands)
        for strand in strands:
            rest = _way_out(cursor.engine, vocabulary, strand.section, b"")
            if rest is None or (may_commit and not strand.section.commits):
                continue
            left = budget.room + 1 - len(vocabulary.spell(rest) or ())
            maskers = cursor.engine.maskers(strand.section)
            with maskers.engine.lock:
                effort = Effort(budget.patience, limits.text_bytes)
                own = search(strand.cursor, vocabulary, effort, drops_space)
                if own is not None and 0 < left >= len(own.tokens):
                    masker, inner = (
                        maskers.of(vocabulary.index),
                        Budget(vocabulary, own, left, limits),
                    )
                    self._parts.append((SafeMask(strand.cursor, inner, masker, drops_space), rest))
                    self.mask |= self._parts[-1][0].mask
        for token in budget.held.tokens[:1]:
            if (after := read(token)) is not None:
                self._planned[token] = budget.after_token(token, *after, budget.patience)
                self.mask[token] = True

    def witness_after(self, token: int) -> Witness:
        if isinstance(planned := self._planned.get(token), Witness):
            return planned
        safe, rest = next(part for part in self._parts if part[0].mask[token])
        text = safe.witness_after(token).text + rest
        return Witness(text, tuple(self._vocabulary.spell(text) or ()))
