"""A matcher for the middle of a text, whose suffix is given."""

from __future__ import annotations

import heapq
from collections.abc import Iterator

import numpy as np

from chopchop.constraint.bridges import BridgeSearch, Suffix
from chopchop.constraint.caches import Caches
from chopchop.constraint.candidates import Candidates, TextPoint
from chopchop.constraint.judges import CachedJudge
from chopchop.constraint.matcher import Matcher
from chopchop.engine.cursor import Cursor
from chopchop.limits import Limits
from chopchop.tokens.maskers import Maskers
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import Budget, NoWitness, Witness
from chopchop.witness.effort import Effort

_MOST_STEPS = 60_000
"""After this many steps of search at one point, only the held bridge's own token is ranked."""


class InfillMatcher(Matcher):
    """A matcher whose text may end where it is accepted with `suffix` after it.

    Its witness is a bridge into the suffix. Without `max_tokens` it allows every token that the
    constraint does, even if the suffix is then out of reach.
    """

    def __init__(
        self,
        caches: Caches,
        maskers: Maskers,
        start: TextPoint,
        vocabulary: Vocabulary,
        max_tokens: int | None,
        judges: tuple[CachedJudge, ...],
        suffix: bytes,
    ) -> None:
        self._suffix = Suffix(suffix)
        super().__init__(caches, maskers, start, vocabulary, max_tokens, judges)

    def _can_end(self, cursor: Cursor) -> bool:
        return self._suffix.finishes(cursor)

    def _whole_text(self, point: TextPoint) -> bytes:
        return super()._whole_text(point) + self._suffix.data

    def _here(self) -> Candidates:
        here, point = self._candidates, self._point
        if here is None or here.point is not point:
            here = self._candidates = _InfillCandidates(
                point,
                self.vocabulary,
                self._maskers,
                self._max_tokens,
                self._is_lenient,
                self._suffix,
            )
        return here

    def _search(self, point: TextPoint, cursor: Cursor, patience: int) -> Witness | None:
        effort = Effort(patience, self._caches.limits.text_bytes)
        with cursor.engine.lock:
            text = BridgeSearch(self._suffix, self.vocabulary, effort).first(
                cursor, lambda text: _spelled(text, self.vocabulary, point.drops_space) is not None
            )
        return None if text is None else _spelled(text, self.vocabulary, point.drops_space)


def _spelled(text: bytes, vocabulary: Vocabulary, drops_space: bool = False) -> Witness | None:
    tokens = vocabulary.spell(b" " + text if drops_space and text.startswith(b" ") else text)
    return None if tokens is None else Witness(text, tuple(tokens))


class _BridgeBudget(Budget):
    """A budget whose witnesses lead into a suffix."""

    def __init__(
        self, vocabulary: Vocabulary, held: Witness, left: int, limits: Limits, suffix: Suffix
    ) -> None:
        super().__init__(vocabulary, held, left, limits)
        self.suffix = suffix
        self._bridges: dict[tuple[object, ...], Witness | NoWitness] = {}

    def after(self, cursor: Cursor, patience: int) -> Witness | NoWitness:
        self.steps += 1
        if self.suffix.finishes(cursor):
            return Witness(b"", ())
        if self.room == 0:
            return NoWitness.NONE_FITS
        if (found := self._bridges.get(key := cursor.situation())) is None:
            effort = Effort(patience, self.room * self.vocabulary.index.trie.longest)
            search = BridgeSearch(self.suffix, self.vocabulary, effort, self.held.text)
            text = search.first(cursor, lambda text: self._fitting(text) is not None)
            failure = NoWitness.GAVE_UP if effort.gave_up else NoWitness.NONE_FITS
            found = self._bridges[key] = (None if text is None else self._fitting(text)) or failure
            self.steps += effort.spent
        return found

    def _fitting(self, text: bytes) -> Witness | None:
        witness = _spelled(text, self.vocabulary)
        return witness if witness is not None and len(witness.tokens) <= self.room else None


class _InfillCandidates(Candidates):
    """Judges tokens before a suffix. No mask of tokens with a bridge is cheap, so under a budget
    the mask has only the way along the bridge that is held."""

    def __init__(
        self,
        point: TextPoint,
        vocabulary: Vocabulary,
        maskers: Maskers,
        max_tokens: int | None,
        is_lenient: bool,
        suffix: Suffix,
    ) -> None:
        super().__init__(point, vocabulary, maskers, None, is_lenient)
        self._is_over = point.ended or point.tokens == max_tokens
        self._suffix = suffix
        self._bridges: _BridgeBudget | None = None
        if point.witness is not None and max_tokens is not None:
            left, limits = max_tokens - point.tokens, point.cursor.engine.limits
            self._bridges = _BridgeBudget(vocabulary, point.witness, left, limits, suffix)

    @property
    def is_near_end(self) -> bool:
        return self._bridges is not None

    def after(self, token: int) -> TextPoint | None:
        point, budget = self.point, self._bridges
        if token in self._vocabulary.end_tokens:
            end = TextPoint(point, b"", point.cursor, point.tokens + 1, ended=True)
            return end if self._suffix.finishes(point.cursor) else None
        if (after := super().after(token)) is None or budget is None:
            return after
        found = budget.after_token(token, after.data, after.cursor, budget.patience)
        if isinstance(found, Witness):
            return after._replace(witness=found)
        return after if self._is_lenient and budget.is_far and found is NoWitness.GAVE_UP else None

    def mask(self) -> Mask:
        mask = self.plain_mask()
        if self._bridges is not None:
            safe = [*self._vocabulary.end_tokens, *self._bridges.held.tokens[:1]]
            mask &= np.isin(np.arange(len(mask)), safe)
        return mask

    def plain_mask(self) -> Mask:
        mask = super().plain_mask()
        mask[list(self._vocabulary.end_tokens)] = self._suffix.finishes(self.point.cursor)
        return mask

    def ranked(self, scores: Scores) -> Iterator[int]:
        def order(token: int) -> tuple[float, int]:
            return -scores[token], token

        budget, ends = self._bridges, self._vocabulary.end_tokens
        sure = {*ends, *(budget.held.tokens[:1] if budget else ())}
        for token in heapq.merge(
            self._others(scores, sure),
            sorted((token for token in sure if token < len(scores)), key=order),
            key=order,
        ):
            if self.after(token) is not None:
                yield token

    def _others(self, scores: Scores, sure: set[int]) -> Iterator[int]:
        for token in super().ranked(scores):
            if self._bridges is not None and self._bridges.steps > _MOST_STEPS:
                return
            if token not in sure:
                yield token
