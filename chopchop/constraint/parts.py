"""`ReplyConstraint`: a constraint on a reply whose parts have constraints of their own."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import inf
from time import monotonic
from typing import Any, NoReturn, Self, cast

from chopchop.automata.texts import Texts
from chopchop.constraint.caches import Caches, read
from chopchop.constraint.candidates import TextPoint
from chopchop.constraint.constraint import Constraint, check_max_tokens, check_time_limit
from chopchop.constraint.explanation import Explanation, objected
from chopchop.constraint.judges import CachedJudge, Objection, first_objection
from chopchop.constraint.matcher import Matcher
from chopchop.constraint.section_cursor import SectionCursor, Strand, Trail
from chopchop.constraint.section_matcher import SectionMatcher
from chopchop.constraint.sections import Section, SectionCaches, is_complete
from chopchop.engine.cursor import Cursor
from chopchop.errors import ChopChopError
from chopchop.limits import Limits
from chopchop.syntax.positions import Position, encoded
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.effort import Effort
from chopchop.witness.endings import ending

_STRIDE = 64
"""`explain` reads this many bytes at a time, and the piece that fails a byte at a time."""


@dataclass(frozen=True, slots=True)
class Part:
    """One constrained part of a reply, without the marks around it."""

    label: str
    """The language of a fenced block, the opening tag of a tagged part, or "answer"."""
    text: str
    start: int
    """Its index in the reply."""
    constraint: Constraint = field(repr=False, compare=False)

    @property
    def value(self) -> Any:
        """What the part's constraint reads from it, such as a `ToolCall`."""
        return self.constraint.read_value(self.text)


class ReplyConstraint(Constraint):
    """The texts that are a path through the sections from `first`. `in_prose` makes one.

        reply = in_prose(fenced(Constraint.from_regex("[0-9]+"), "text"))
        assert [part.text for part in reply.parts("Here:\\n```text\\n42\\n```")] == ["42"]

    It has no grammar of its own. So `&`, `within`, pictures and audits are for its parts.
    """

    def __init__(self, first: Section, instructions: str | None = None) -> None:
        self.first, self._instructions, self.pruners = first, instructions, ()
        parts = self.part_constraints
        self.limits: Limits = parts[0].limits if parts else Limits()
        has_judges = any(part.judges for part in parts)
        self.judges = (CachedJudge(self._judge_parts),) * has_judges

    @property
    def part_constraints(self) -> list[Constraint]:
        return [each.constraint for each in self.first.reachable() if each.label is not None]

    @property
    def grammar(self) -> NoReturn:  # type: ignore[override]
        raise ChopChopError(
            "a reply in parts has no grammar of its own. Do this with the constraint of a part."
        )

    def within(self, texts: Texts) -> Self:
        return self.grammar

    def without_judges(self) -> Self:
        unchecked = copy(self)
        unchecked.judges = ()
        return unchecked

    def parts(self, text: str) -> list[Part]:
        """The constrained parts of a text that is accepted, in order. No judge is asked."""
        return [
            Part(s.label, text[a:b], a, s.constraint) for s, a, b in self.spans(text) if s.label
        ]

    def spans(self, text: str) -> list[tuple[Section, int, int]]:
        """Every section of a text that is accepted, with the indexes of its start and its end."""
        with (engines := self._reading.current(hinting=False)).lock:
            cursor = _read(SectionCursor.start(engines), data := encoded(text, self.limits))
            trail = None if cursor is None else cursor.finished_trail()
        if trail is None:
            raise ChopChopError(f"the reply is refused: {self.explain(text)}")
        spans, end, end_in_bytes = [], len(text), len(data)
        for section, start, _ in _backwards(trail):
            length = len(data[start:end_in_bytes].decode())
            spans.append((section, end - length, end))
            end, end_in_bytes = end - length, start
        return spans[::-1]

    def read_value(self, text: str) -> Any:
        return self.parts(text)

    @property
    def instructions(self) -> str | None:
        return self._instructions

    def realizable(self, prefix: str | bytes) -> bool:
        with (engines := self._reading.current(hinting=False)).lock:
            return _read(SectionCursor.start(engines), encoded(prefix, self.limits)) is not None

    def accepts(self, text: str | bytes) -> bool:
        with (engines := self._reading.current(hinting=False)).lock:
            cursor = _read(SectionCursor.start(engines), data := encoded(text, self.limits))
            is_whole = cursor is not None and cursor.is_complete
        return is_whole and first_objection(self.judges, data) is None

    def complete(self, prefix: str | bytes = "", *, time_limit: float | None = None) -> Any:
        """As for any constraint, but a judge is shown only the shortest ending."""
        check_time_limit(time_limit)
        data, limits = encoded(prefix, self.limits), self.limits
        deadline = monotonic() + (time_limit or inf)

        def finish(_: Section, cursor: Cursor) -> bytes | None:
            effort = Effort(limits.witness_steps, limits.text_bytes, deadline - monotonic())
            found = ending(cursor, effort)
            return None if found is None else found.text

        with (engines := self._reading.current(hinting=True)).lock:
            if (cursor := _read(SectionCursor.start(engines), data)) is None:
                return None
            rest = cursor.ending(finish, partial(engines.way_out, finish=finish))
        if rest is None or first_objection(self.judges, data + rest) is not None:
            return None
        return (data + rest).decode() if isinstance(prefix, str) else data + rest

    def explain(self, text: str | bytes) -> Explanation | None:
        data, in_bytes = encoded(text, self.limits), not isinstance(text, str)
        with (engines := self._reading.current(hinting=False)).lock:
            cursor, length = SectionCursor.start(engines), 0
            assert cursor is not None
            for stride in (_STRIDE, 1):
                while (piece := data[length : length + stride]) and (after := cursor.read(piece)):
                    cursor, length = after, length + len(piece)
            if length < len(data) or not cursor.is_complete:
                return _explanation(data, length, list(cursor.open_strands()), in_bytes)
        objection = first_objection(self.judges, data)
        return None if objection is None else objected(data, objection, in_bytes)

    def matcher(
        self,
        tokenizer: Any,
        max_tokens: int | None = None,
        *,
        prefix: str | bytes = "",
        suffix: str | bytes = "",
        drop_first_space: bool = True,
    ) -> Matcher:
        check_max_tokens(max_tokens)
        if suffix:
            raise ChopChopError("a reply in parts takes no suffix")
        vocabulary, data = Vocabulary.of(tokenizer), encoded(prefix, self.limits)
        with (engines := self._writing.current(hinting=max_tokens is not None)).lock:
            cursor = _read(SectionCursor.start(engines), data)
        if cursor is None:
            raise ChopChopError(f"no accepted text starts with the prefix: {self.explain(data)}")
        drops = drop_first_space and vocabulary.drops_first_space and not data
        start = TextPoint(None, data, cast(Cursor, cursor), 0, drops_space=drops)
        stand_ins: tuple[Any, Any] = self._writing, engines
        return SectionMatcher(*stand_ins, start, vocabulary, max_tokens, self.judges)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if not isinstance(v, SectionCaches)}

    @cached_property
    def _reading(self) -> SectionCaches:
        return SectionCaches(self.first, self.limits, lambda constraint: constraint.caches)

    @cached_property
    def _writing(self) -> SectionCaches:
        return SectionCaches(self.first, self.limits, _caches_for_writing)

    def _judge_parts(self, text: str) -> bool | Objection:
        """An objection with no offset of its own points at the start of its part."""
        for part in self.parts(text):
            objection = first_objection(part.constraint.judges, part.text.encode())
            if objection is not None:
                return Objection(objection.reason, part.start + (objection.offset or 0))
        return True


class ReplyWithFallback(ReplyConstraint):
    """A reply in which a part may offer a stricter constraint, as SQL does after a typo."""

    def stricter_after(self, text: str) -> Self | None:
        """This reply, with what the part in which `text` ends offers in its own place."""
        with (engines := self._reading.current(hinting=False)).lock:
            cursor = _read(SectionCursor.start(engines), data := encoded(text, self.limits))
        for (section, start, _), _ in cursor.strands if cursor else ():
            offer = getattr(section.constraint, "stricter_after", None)
            if stricter := offer and offer(data[start:].decode()):
                copies = {old: replace(old) for old in self.first.reachable()}
                for new in copies.values():
                    new.following = [copies[old] for old in new.following]
                    if new.constraint is section.constraint:
                        new.constraint = stricter
                reply = copy(self)
                reply.first = copies[self.first]
                return reply
        return None


def _caches_for_writing(constraint: Constraint) -> Caches:
    """A constraint may hold a model to fewer spellings than it accepts, as JSON's does."""
    if not constraint.realizable(""):
        return constraint.caches
    return constraint.matcher(Vocabulary([], [0]))._caches


def _read(cursor: SectionCursor | None, data: bytes) -> SectionCursor | None:
    return cast(SectionCursor | None, read(cast(Cursor, cursor), data))


def _backwards(trail: Trail | None) -> Iterator[Trail]:
    while trail is not None:
        yield trail
        trail = trail.earlier


def _explanation(data: bytes, length: int, strands: list[Strand], in_bytes: bool) -> Explanation:
    """The reason is that of the part in which the text fails, and else what the marks expect."""
    position = Position.of(data, length)
    reason, expected = position.surprise, list[str]()
    for strand in strands:
        section, start = strand.section, strand.trail.start
        if section.label is None:
            mark = section.usual.strip() or section.usual
            expected += [mark] if mark and not is_complete(strand.cursor) else []
            continue
        # A closing mark that comes too early may be read as a bit of the part before it fails.
        closing = section.following[-1].usual if section.following else ""
        end = data.find(closing.encode(), max(start, length - len(closing) + 1)) if closing else -1
        is_closed = 0 <= end <= length
        text = data[start:end] if is_closed else data[start:]
        if (inner := section.constraint.without_judges().explain(text)) is not None:
            reason = f"{closing} ends the part, but {inner.reason}" if is_closed else inner.reason
            expected = [*inner.expected, *expected]
    offset = len(position.before.encode() if in_bytes else position.before)
    shown = tuple(dict.fromkeys(expected))
    return Explanation(
        offset, position.line, position.column, shown, reason, position.report(reason)
    )
