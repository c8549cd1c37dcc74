"""The judging of the tokens that might come next at one point of a matcher's text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from chopchop.engine.cursor import Cursor
from chopchop.tokens.markup import is_spelled_out
from chopchop.tokens.maskers import Maskers
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores, descending
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import Budget, NoWitness, Witness
from chopchop.witness.safe_mask import SafeMask

_REFUSALS_BEFORE_MASK = 16
"""A mask costs about as much as this many checks, so it is computed once that many have failed."""
_MOST_FAILURES, _MOST_STEPS, _MOST_SECONDS = 512, 300_000, 2.0
"""Once the vain searches at one point have cost any of these, only the safe mask is ranked."""
_REMEMBERED = 64
"""Allowed tokens whose next point is kept, so that `advance` does not judge them again."""


class TextPoint(NamedTuple):
    """A matcher's state after some token. Points are immutable and linked, so forks share them."""

    previous: TextPoint | None
    data: bytes
    """What the last token added to the text. At the first point it is the prefix."""
    cursor: Cursor
    tokens: int
    ended: bool = False
    drops_space: bool = False
    """Whether the next token loses a space that it starts with."""
    witness: Witness | None = None
    """An ending that fits the budget, if there is a budget and one is known."""


class Candidates:
    """Judges tokens at `point`, and remembers what it finds. Its user holds the engine's lock."""

    def __init__(
        self,
        point: TextPoint,
        vocabulary: Vocabulary,
        maskers: Maskers,
        max_tokens: int | None,
        is_lenient: bool,
    ) -> None:
        self.point, self._vocabulary, self._maskers = point, vocabulary, maskers
        self._is_lenient = is_lenient
        self._is_over = point.ended or point.tokens == max_tokens
        self._budget: Budget | None = None
        if point.witness is not None and max_tokens is not None:
            left, limits = max_tokens - point.tokens, point.cursor.engine.limits
            self._budget = Budget(vocabulary, point.witness, left, limits)
        self._allowed: dict[int, TextPoint] = {}
        self._safe: SafeMask | None = None
        self._has_offered = False
        """Whether a mask was handed out here. Its tokens stay allowed, whatever a search says."""

    @property
    def is_near_end(self) -> bool:
        return self._budget is not None and not self._budget.is_far

    def after(self, token: int) -> TextPoint | None:
        """The point after `token`, or `None` if it is not allowed."""
        return self._after(token, takes_offers=self._has_offered)

    def mask(self) -> Mask:
        """Tokens that may be picked blindly: the plain mask, or near the end the safe one."""
        self._has_offered = True
        if self._budget is None or self._budget.is_far or self._is_over:
            return self.plain_mask()
        return self._finished(self._safe_mask(self._budget).mask.copy())

    def plain_mask(self) -> Mask:
        """The tokens that the constraint allows, whether or not an ending after them fits."""
        point, vocabulary = self.point, self._vocabulary
        if self._is_over:
            return self._finished(np.zeros(len(vocabulary), np.bool_))
        masker = self._maskers.of(vocabulary.index)
        return self._finished(masker.mask(point.cursor, point.drops_space))

    def ranked(self, scores: Scores) -> Iterator[int]:
        """The allowed tokens, from the highest score down."""
        budget, judged, refusals = self._budget, [], 0
        for token in descending(scores):
            judged.append(token)
            if self._is_pickable(token):
                yield token
            elif (refusals := refusals + 1) == _REFUSALS_BEFORE_MASK:
                break
        else:
            return
        mask = self.plain_mask()[: len(scores)]
        mask[judged] = False
        ids = np.flatnonzero(mask)
        for place in descending(scores[ids]):
            token = int(ids[place])
            if budget is not None and self._is_tired(budget) and not self._is_safe(budget, token):
                continue
            if self._is_pickable(token):
                yield token

    def _is_pickable(self, token: int) -> bool:
        """Far from the end, a mask's offer vouches for nothing, so `ranked` does not take it."""
        takes_offers = self.is_near_end and self._safe is not None
        return self._after(token, takes_offers=takes_offers) is not None

    def _is_tired(self, budget: Budget) -> bool:
        is_late = budget.seconds > _MOST_SECONDS
        return is_late or budget.failures >= _MOST_FAILURES or budget.steps > _MOST_STEPS

    def _is_safe(self, budget: Budget, token: int) -> bool:
        return token in self._vocabulary.end_tokens or bool(self._safe_mask(budget).mask[token])

    def _safe_mask(self, budget: Budget) -> SafeMask:
        if self._safe is None:
            masker = self._maskers.of(self._vocabulary.index)
            self._safe = SafeMask(self.point.cursor, budget, masker, self.point.drops_space)
        return self._safe

    def _finished(self, mask: Mask) -> Mask:
        """Settles the tokens that the trie cannot: markup, and the ends of a text."""
        for token in self._vocabulary.markup:
            if mask[token]:
                mask[token] = self._read(token) is not None
        for token in self._vocabulary.end_tokens if self.point.cursor.is_complete else ():
            mask[token] = True
        return mask

    def _after(self, token: int, *, takes_offers: bool) -> TextPoint | None:
        if (known := self._allowed.get(token)) is not None:
            return known
        point, budget = self.point, self._budget
        if token in self._vocabulary.end_tokens:
            if not point.cursor.is_complete:
                return None
            return TextPoint(point, b"", point.cursor, point.tokens + 1, ended=True)
        if self._is_over or (read := self._read(token)) is None:
            return None
        (data, cursor), witness = read, None
        if budget is not None:
            found = budget.after_token(token, data, cursor, budget.patience)
            if isinstance(found, Witness):
                witness = found
            elif not (self._is_lenient and budget.is_far and found is NoWitness.GAVE_UP):
                return self._as_offered(budget, token, data, cursor) if takes_offers else None
        if len(self._allowed) == _REMEMBERED:
            self._allowed.clear()
        after = TextPoint(point, data, cursor, point.tokens + 1, False, False, witness)
        self._allowed[token] = after
        return after

    def _as_offered(
        self, budget: Budget, token: int, data: bytes, cursor: Cursor
    ) -> TextPoint | None:
        """The point after a token whose own search has failed, if the mask had the token."""
        after = TextPoint(self.point, data, cursor, self.point.tokens + 1)
        if budget.is_far:
            return after
        safe = self._safe_mask(budget)
        return after._replace(witness=safe.witness_after(token)) if safe.mask[token] else None

    def _read(self, token: int) -> tuple[bytes, Cursor] | None:
        """The token's bytes and the cursor after them, if the constraint allows the token."""
        point = self.point
        data = self._vocabulary.bytes_of(token, point.drops_space)
        if data is None or (cursor := point.cursor.read(data)) is None:
            return None
        is_planned = point.witness is not None and point.witness.tokens[:1] == (token,)
        if token in self._vocabulary.markup and not is_planned:
            return (data, cursor) if is_spelled_out(point.cursor, data, cursor) else None
        return data, cursor
