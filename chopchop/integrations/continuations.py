"""Matchers keyed by the tokens generated so far, for engines that reorder rows and step back."""

from __future__ import annotations

import string
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from itertools import takewhile

import numpy as np

from chopchop.constraint.judges import Objection
from chopchop.constraint.matcher import Matcher
from chopchop.decoding.request import require_count
from chopchop.decoding.strategies.caps import MOST_CAPPED, Caps, blank_after
from chopchop.errors import ChopChopError
from chopchop.integrations.samplers import EngineSampler, TokenIds
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores
from chopchop.tokens.trie import ROOT
from chopchop.tokens.vocabulary import Vocabulary

_BLANK_BYTES = string.whitespace.encode()
_MOST_OBJECTIONS = 64
"""A judge may be slow. Once it has refused so many ways to end one row, the row fails."""


class CappedVocabulary:
    """The caps on ignored text, and what a mask must know of the tokens to keep them."""

    def __init__(self, vocabulary: Vocabulary, max_ignored: int | None, max_blank: int | None):
        for name, cap in (("max_ignored", max_ignored), ("max_blank", max_blank)):
            if cap is not None:
                require_count(name, cap, least=0)
        self.caps = Caps(max_ignored, max_blank)
        self._index = vocabulary.index

    @property
    def longest(self) -> int:
        return self._index.trie.longest

    def too_long_blanks(self, run: int, blank: int) -> list[int]:
        """The blank tokens that would take a run of ignored text past a cap."""
        blank, passes = min(run, blank), self.caps.are_passed_by
        longest_first = takewhile(lambda t: passes(run + t[0], blank + t[0]), self._blanks)
        return [token for _, token in longest_first]

    def are_blank(self, tokens: Mask) -> bool:
        return bool(tokens.sum() == tokens[[token for _, token in self._blanks]].sum())

    @cached_property
    def _blanks(self) -> list[tuple[int, int]]:
        """The length and the id of each blank token, longest first."""
        trie, nodes = self._index.trie, [ROOT]
        for node in nodes:
            nodes += [child for byte in _BLANK_BYTES if (child := trie.child(node, byte)) >= 0]
        tokens = {trie.token[node] for node in nodes} - {-1}
        tokens |= {twin for twin, first in trie.first_twin.items() if first in tokens}
        return sorted(((int(trie.lengths[token]), token) for token in tokens), reverse=True)


class Continuation:
    """The state after some tokens. It never changes, and remembers the states after it.

    It is *closed* once its row has ended, or has taken a forbidden token, as a draft or a spare
    beam may. Engines still ask about such rows, and are told to end them.
    """

    __slots__ = ("_blank", "_capped", "_matcher", "_objections", "following", "is_open")

    def __init__(
        self, matcher: Matcher, capped: CappedVocabulary, blank: int = 0, *, is_open: bool = True
    ) -> None:
        self._matcher = matcher
        self._capped = capped
        self._blank = blank
        self._objections: dict[bytes, Objection] = {}
        """The texts that a judge has kept this row from ending with, the latest last."""
        self.is_open = is_open
        self.following: dict[int, Continuation] = {}

    @classmethod
    def start(cls, matcher: Matcher, capped: CappedVocabulary) -> Continuation:
        return cls(matcher.fork(), capped, blank_after(0, matcher.text))

    def after(self, tokens: Iterable[int]) -> Continuation:
        state = self
        for token in tokens:
            if token not in state.following:
                state.following[token] = state._step(token)
            state = state.following[token]
        return state

    def could_take(self, tokens: Iterable[int]) -> bool:
        """Whether the state after these tokens is open. Unlike `after`, this remembers nothing."""
        return reduce(Continuation._step, tokens, self).is_open

    def narrowed(self, scores: Scores, sampler: EngineSampler) -> TokenIds:
        """The ids that the engine's sampler may see: at least one, and each with a score."""
        vocabulary, width = self._matcher.vocabulary, len(scores)
        if not self.is_open:
            return self._checked([token for token in vocabulary.end_tokens if token < width])
        if self._is_doomed():
            raise self._dead_end()
        fitted = np.full(len(vocabulary), -np.inf)
        fitted[:width] = scores[: len(vocabulary)]
        kept = sampler.narrow(self, fitted)
        if not len(kept) and np.isneginf(scores).any():
            # An earlier processor has banned every allowed token. The constraint wins.
            fitted[:width] = 0
            kept = sampler.narrow(self, fitted)
        if not len(kept):  # The caps have refused all that was tried, or this is a dead end.
            planned = (self._matcher.witness() or [])[:1]
            kept = [token for token in planned if token < width and not self._dooms(token)]
        return self._checked(kept)

    def ranked(self, scores: Scores) -> Iterator[int]:
        """The allowed tokens within the caps, best first, down to the last finite score."""
        scores, capped = self._without_long_blanks(scores), 0
        for token in self._matcher.ranked(scores):
            if scores[token] == -np.inf or capped == MOST_CAPPED:
                return
            if self._passes_a_cap(token):
                capped += 1
            elif not self._dooms(token):
                yield token

    def plain_mask(self) -> Mask:
        """The tokens that the constraint allows, less the blank ones that would pass a cap."""
        return self._capped_mask(self._matcher.plain_mask())

    def safe_mask(self) -> Mask | None:
        """All the allowed tokens, if an engine may take any of them: not near a limit."""
        run, caps = self._matcher.ignored_run, self._capped.caps
        if self._matcher.is_near_end or (run and caps.are_passed_by(run + self._capped.longest, 0)):
            return None
        return self._capped_mask(self._matcher.mask())

    def _capped_mask(self, mask: Mask) -> Mask:
        mask[self._long_blanks()] = False
        return mask

    def _without_long_blanks(self, scores: Scores) -> Scores:
        if blanks := self._long_blanks():
            scores = scores.copy()
            scores[blanks] = -np.inf
        return scores

    def _long_blanks(self) -> list[int]:
        run = self._matcher.ignored_run
        return self._capped.too_long_blanks(run, self._blank) if run else []

    def _passes_a_cap(self, token: int) -> bool:
        data, caps = self._matcher.vocabulary.tokens[token], self._capped.caps
        if data is None:
            return False
        blank = blank_after(self._blank, data)
        # Most tokens are too short to reach a cap, and then need not be read.
        is_in_reach = caps.are_passed_by(self._matcher.ignored_run + len(data), blank)
        return is_in_reach and caps.are_passed(self._step(token)._matcher, blank)

    def _dooms(self, token: int) -> bool:
        """Whether a judge refuses the text after `token`, which would have to end there.

        An engine stops at its last token without asking for an end token, so this is the moment.
        """
        if not self._matcher.judges or not (after := self._step(token)).is_open:
            return False
        if not after._is_doomed():
            return False
        self._objections = after._objections
        if len(self._objections) >= _MOST_OBJECTIONS:
            raise self._dead_end()
        return True

    def _is_doomed(self) -> bool:
        """Whether a judge refuses the text, and at most ignored white space can follow."""
        matcher = self._matcher
        if not (matcher.judges and (unjudged := matcher.without_judges()).is_complete):
            return False
        following = unjudged.plain_mask()
        following[list(matcher.vocabulary.end_tokens)] = False
        if not self._capped.are_blank(following):
            return False
        blanks = [self._step(int(token))._matcher for token in np.flatnonzero(following)[:1]]
        if any(not blank.ignored_run for blank in blanks) or (why := matcher.objection) is None:
            return False
        if blanks and (ended := matcher.after(b"\n")) is not None and ended.is_complete:
            return False  # The judge only wants a last line break.
        self._objections = {**self._objections, matcher.text: why}
        return True

    def _step(self, token: int) -> Continuation:
        vocabulary = self._matcher.vocabulary
        is_text = 0 <= token < len(vocabulary) and token not in vocabulary.end_tokens
        if not (self.is_open and is_text and self._matcher.allows(token)):
            return Continuation(self._matcher, self._capped, is_open=False)
        matcher = self._matcher.fork()
        matcher.advance(token)
        blank = blank_after(self._blank, vocabulary.tokens[token] or b"")
        after = Continuation(matcher, self._capped, blank)
        after._objections = self._objections
        return after

    def _checked(self, kept: TokenIds) -> TokenIds:
        if not len(kept):
            raise self._dead_end()
        return kept

    def _dead_end(self) -> ChopChopError:
        text = self._matcher.text.decode(errors="replace")
        objections = [self._matcher.objection, *reversed(self._objections.values())]
        why = next((f" A judge objects: {each}." for each in objections if each is not None), "")
        return ChopChopError(
            f"dead end: no token can follow {text[-200:]!r}.{why} This engine cannot back up; "
            "chopchop.generate can."
        )
