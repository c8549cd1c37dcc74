"""`Matcher`: the state of one sequence of tokens."""

from __future__ import annotations

import gc
import warnings
from collections.abc import Iterator
from itertools import islice
from numbers import Integral
from operator import index
from typing import Any

from chopchop.constraint.caches import Caches, read
from chopchop.constraint.candidates import Candidates, TextPoint
from chopchop.constraint.forced import forced, only_byte, only_json_character
from chopchop.constraint.judges import CachedJudge, Objection, first_objection
from chopchop.engine.cursor import Cursor
from chopchop.engine.engine import Engine
from chopchop.errors import BudgetError, ChopChopError
from chopchop.tokens.maskers import Maskers
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import as_scores
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import Witness, quick_steps, search
from chopchop.witness.effort import Effort

_TOKENS_BETWEEN_SIZE_CHECKS = 128
_PROMPT_RETRIES, _TOKENS_BETWEEN_RETRIES = 4, 8
_LONG_TEXT_ENTRIES = 100_000
"""To read a text with so many entries again takes far longer than a pass of the collector."""


class Matcher:
    """Follows one sequence of tokens under a constraint. `Constraint.matcher` makes it.

        matcher = constraint.matcher(tokenizer, max_tokens=100)
        while (token := matcher.best(logits())[0]) not in matcher.vocabulary.end_tokens:
            matcher.advance(token)

    Under `max_tokens`, a token is allowed only if an ending after it is found that fits, so this
    loop always ends in an accepted text. Only a judge can leave it with no token: a judge is asked
    about end tokens alone. Use one matcher from one thread at a time.
    """

    def __init__(
        self,
        caches: Caches,
        maskers: Maskers,
        start: TextPoint,
        vocabulary: Vocabulary,
        max_tokens: int | None,
        judges: tuple[CachedJudge, ...] = (),
    ) -> None:
        self.vocabulary, self.judges = vocabulary, judges
        self._caches, self._maskers, self._max_tokens = caches, maskers, max_tokens
        self._point = start
        self._is_lenient = False
        self._candidates: Candidates | None = None
        self._most_entries = caches.limits.cache_entries
        if maskers.size > self._most_entries:  # The prefix has filled them, and would again.
            self._most_entries = 2 * maskers.size
        self._hinted: tuple[TextPoint, Cursor] | None = None
        if max_tokens is None:
            return
        if (witness := self._search(start, start.cursor, caches.limits.witness_steps)) is None:
            warnings.warn(
                "found no accepted text within Limits.witness_steps. With no witness, max_tokens "
                "cannot be promised. It will be kept from the moment that one is found",
                stacklevel=3,
            )
        elif len(witness.tokens) > max_tokens:
            raise BudgetError(len(witness.tokens), max_tokens)
        self._point = start._replace(witness=witness)

    # The text so far.

    @property
    def is_complete(self) -> bool:
        """Whether the text so far is accepted."""
        with self._maskers.engine.lock:
            is_complete = self._can_end(self._point.cursor)
        return is_complete and self.objection is None

    @property
    def objection(self) -> Objection | None:
        """A judge's objection to the text so far, if nothing else keeps it from ending here."""
        return self._objection_at(self._point)

    @property
    def text(self) -> bytes:
        """The text so far, with the prefix."""
        return b"".join([point.data for point in _path(self._point)])

    @property
    def ignored_run(self) -> int:
        """The bytes of white space, comments and other ignored text that the text ends in."""
        return self._point.cursor.ignored_run

    @property
    def has_ending(self) -> bool:
        """Whether an ending is held that fits `max_tokens`, so that the text is sure to finish."""
        return self._point.witness is not None or self._point.ended

    @property
    def is_near_end(self) -> bool:
        """Whether so few tokens are left that `mask` is narrower than `plain_mask`."""
        return self._here().is_near_end

    # What may come next.

    def allows(self, token: int) -> bool:
        with self._maskers.engine.lock:
            point = self._here().after(index(token))
        return point is not None and not (point.ended and self.objection is not None)

    def best(self, scores: Any, k: int = 1) -> list[int]:
        """The `k` allowed ids with the highest scores, best first, or fewer if fewer are allowed.

        `scores` has a number for each id, in a list, a NumPy array or a torch tensor. Of equal
        scores the lowest id wins. A score of minus infinity is only the lowest score: such an id
        comes last, and is not left out. `best(logits / T + gumbel_noise)` is an exact sample.
        """
        if not (type(k) is int or isinstance(k, Integral)) or k < 0:
            raise ChopChopError(f"k must be a whole number, 0 or more: {k!r}")
        if self.judges:
            return list(islice(self.ranked(scores), k))
        ranked = self._here().ranked(as_scores(scores, len(self.vocabulary)))
        with self._maskers.engine.lock:
            return list(islice(ranked, k))

    def ranked(self, scores: Any) -> Iterator[int]:
        """The ids of `best`, one at a time, for a caller that does not know `k` in advance."""
        lock, point, ends = self._maskers.engine.lock, self._point, self.vocabulary.end_tokens
        ranked = self._here().ranked(as_scores(scores, len(self.vocabulary)))

        def next_id() -> int | None:
            with lock:
                return next(ranked, None)

        return (
            t for t in iter(next_id, None) if t not in ends or self._objection_at(point) is None
        )

    def mask(self) -> Mask:
        """For every id, whether it may be picked.

        Without `max_tokens` that is `allows`. With it, it is `plain_mask` while the end is far.
        Near the end it holds only tokens after which the text is known to end in time, which may
        be far fewer than `allows` and `best` would take.
        """
        with self._maskers.engine.lock:
            mask = self._here().mask()
        return self._judged(mask)

    def plain_mask(self) -> Mask:
        """The tokens that the constraint allows, without asking if an ending after them fits."""
        with self._maskers.engine.lock:
            mask = self._here().plain_mask()
        return self._judged(mask)

    def forced_text(self) -> bytes:
        """The bytes that every accepted text goes on with, which is none at a choice."""
        with self._maskers.engine.lock:
            return (
                b"" if self._point.ended else forced(self._point.cursor, only_byte, self._can_end)
            )

    def forced_json_text(self) -> bytes:
        """`forced_text` for a constraint on JSON, where a character's escapes are no choice."""
        with self._maskers.engine.lock:
            return (
                b""
                if self._point.ended
                else forced(self._point.cursor, only_json_character, self._can_end)
            )

    def witness(self, patience: int | None = None) -> list[int] | None:
        """Tokens that finish the text, without an end token, or `None` if none were found.

        `patience` takes the place of `Limits.witness_steps`. No judge is asked about them.
        """
        point = self._point
        steps = index(patience or self._caches.limits.witness_steps)
        witness = point.witness or self._search(point, self._hinting_cursor(), steps)
        return None if witness is None else list(witness.tokens)

    # Moving.

    def advance(self, token: int) -> None:
        """Takes a token. One that is not allowed is an error, and changes nothing."""
        with self._maskers.engine.lock:
            point = self._here().after(index(token))
        if point is None:
            known = 0 <= token < len(self.vocabulary)
            what = repr(self.vocabulary.tokens[token] or "not text") if known else "unknown"
            raise ChopChopError(f"token {token} ({what}) is not allowed after {self.text[-40:]!r}")
        if point.ended and (objection := self.objection) is not None:
            raise ChopChopError(f"the text cannot end after {self.text[-40:]!r}: {objection}")
        if self._max_tokens is not None and self._is_search_due(point):
            point = self._with_witness(point, quick_steps(self._caches.limits))
        self._point = point
        if point.tokens % _TOKENS_BETWEEN_SIZE_CHECKS == 0:
            del point  # It would keep the old caches alive.
            self._leave_full_caches()

    def rollback(self, tokens: int = 1) -> None:
        """Takes back the last `tokens` tokens."""
        point: TextPoint | None = self._point
        for _ in range(tokens):
            point = point and point.previous
        if point is None or tokens < 0:
            raise ChopChopError(f"cannot take back {tokens} tokens of {self._point.tokens}")
        self._point = point

    def fork(self) -> Matcher:
        """An independent matcher in the same state."""
        fork = object.__new__(type(self))
        vars(fork).update(vars(self))
        return fork

    def __deepcopy__(self, memo: dict[int, object]) -> Matcher:
        return self.fork()

    def lenient(self) -> Matcher:
        """A fork for a caller that can back up.

        Far from the end, it does not refuse a token only because the search for an ending ran out
        of steps. After such a token `has_ending` is false, and the budget is not kept, until a
        later search succeeds. If none does, the caller has to go back to where it was true.
        """
        fork = self.fork()
        fork._is_lenient, fork._candidates = True, None
        return fork

    def strict(self) -> Matcher:
        """A fork that is not `lenient`."""
        fork = self.fork()
        fork._is_lenient, fork._candidates = False, None
        return fork

    def without_judges(self) -> Matcher:
        """A fork for a caller that asks the judges itself, once it has chosen to end the text."""
        fork = self.fork()
        fork.judges = ()
        return fork

    def after(self, data: bytes) -> Matcher | None:
        """A fork that has read `data`, which counts as no token, or `None` if it cannot."""
        point, fork = self._point, self.fork()
        with self._maskers.engine.lock:
            if not data or point.ended or (cursor := point.cursor.read(data)) is None:
                return None if data else fork
        fork._point = TextPoint(point.previous, point.data + data, cursor, point.tokens)
        if self._max_tokens is not None:
            fork._point = self._with_witness(fork._point, self._caches.limits.witness_steps)
        return fork

    def _start(self, engine: Engine) -> Cursor | None:
        return Cursor.start(engine)

    def _here(self) -> Candidates:
        here = self._candidates
        if here is None or here.point is not self._point:
            here = self._candidates = Candidates(
                self._point, self.vocabulary, self._maskers, self._max_tokens, self._is_lenient
            )
        return here

    def _objection_at(self, point: TextPoint) -> Objection | None:
        """A judge may be slow, or use the constraint itself, so no caller holds the lock."""
        if not self.judges:
            return None
        with point.cursor.engine.lock:
            if not self._can_end(point.cursor):
                return None
        return first_objection(self.judges, self._whole_text(point))

    def _can_end(self, cursor: Cursor) -> bool:
        return cursor.is_complete

    def _whole_text(self, point: TextPoint) -> bytes:
        return b"".join([each.data for each in _path(point)])

    def _judged(self, mask: Mask) -> Mask:
        if self.objection is not None:
            mask[list(self.vocabulary.end_tokens)] = False
        return mask

    def _search(self, point: TextPoint, cursor: Cursor, patience: int) -> Witness | None:
        effort = Effort(patience, self._caches.limits.text_bytes)
        with cursor.engine.lock:
            return search(cursor, self.vocabulary, effort, point.drops_space)

    def _is_search_due(self, point: TextPoint) -> bool:
        """Searches that keep failing are dear, so a lenient matcher then makes them more rarely."""
        if point.witness is not None or point.ended:
            return False
        if not self._is_lenient or point.tokens % _TOKENS_BETWEEN_RETRIES == 0:
            return True
        earlier: TextPoint | None = point
        for _ in range(_PROMPT_RETRIES):
            if earlier is None or earlier.witness is not None:
                return True
            earlier = earlier.previous
        with point.cursor.engine.lock:
            return self._can_end(point.cursor)

    def _with_witness(self, point: TextPoint, patience: int) -> TextPoint:
        assert self._max_tokens is not None
        witness = self._search(point, point.cursor, patience)
        fits = witness is not None and point.tokens + len(witness.tokens) <= self._max_tokens
        return point._replace(witness=witness) if fits else point

    def _hinting_cursor(self) -> Cursor:
        """The text as the engine with hints reads it. Only what is new since last time is read."""
        if self._max_tokens is not None:
            return self._point.cursor
        known, cursor = self._hinted or (None, None)
        path = _path(self._point, since=known)
        if cursor is None or (path and path[0].previous is not known):
            engine = self._caches.current(hinting=True).engine
            with engine.lock:
                cursor = self._start(engine)
        assert cursor is not None
        with cursor.engine.lock:
            cursor = read(cursor, b"".join([point.data for point in path]))
        assert cursor is not None, "a hint changed what is realizable"
        self._hinted = (self._point, cursor)
        return cursor

    def _leave_full_caches(self) -> None:
        """Reads the text again on new caches, if the old ones have grown past their limit.

        Nearly all that masks and searches leave there is about tokens that were never taken. The
        limit rises with what the text itself needs, so that rereading stays a small share.
        """
        if self._maskers.size <= self._most_entries:
            return
        maskers = self._caches.current(hinting=self._max_tokens is not None)
        of_others = maskers.size
        self._read_again(maskers)
        own = maskers.size - of_others
        self._most_entries = max(self._caches.limits.cache_entries, 2 * own)
        if own > _LONG_TEXT_ENTRIES and gc.isenabled():
            gc.collect()  # The old caches have cycles, and would stay while the new ones fill.

    def _read_again(self, maskers: Maskers) -> None:
        latest: TextPoint | None = None
        with maskers.engine.lock:
            cursor = self._start(maskers.engine)
            for point in _path(self._point):
                cursor = read(cursor, point.data)
                assert cursor is not None, "a pruner that is not pure refused a text on rereading"
                # A witness's tail points into the old caches, and would keep them all alive.
                witness = point.witness and point.witness._replace(tail=None)
                latest = point._replace(previous=latest, cursor=cursor, witness=witness)
        assert latest is not None
        self._maskers, self._point, self._candidates, self._hinted = maskers, latest, None, None


def _path(last: TextPoint, since: TextPoint | None = None) -> list[TextPoint]:
    """The points up to `last`: those after `since` if that is on the way, or else all of them."""
    path = []
    point: TextPoint | None = last
    while point is not None and point is not since:
        path.append(point)
        point = point.previous
    return path[::-1]
