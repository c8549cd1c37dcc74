"""Which tokens may come next: the matcher's verdict, with healing, the fence and the caps."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from chopchop.constraint.matcher import Matcher
from chopchop.decoding.fences import may_close
from chopchop.decoding.holes import Hole
from chopchop.decoding.request import Request
from chopchop.decoding.results import RefusalReason
from chopchop.decoding.strategies.caps import MOST_CAPPED, Caps
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.spellings import Spellings
from chopchop.errors import BudgetError
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores, descending
from chopchop.witness.budget import quick_steps

_LIKELY_EXITS = 8
"""Any token may leave a hole. A ranking asks that of so many of the best, if the budget refuses."""


class TokenRules:
    """The rules of one row, for a text that follows `prompt`, whose last tokens spell the prefix.

    The matcher judges a token by the constraint and the budget. Four rules come on top of that:

    - Healing takes the prompt's last token back, and lets the model write any token that starts
      with the same bytes. If it writes the same one again, that costs nothing and is no step.
    - In a Markdown fence, the tokens that close it count as end tokens.
    - The caps refuse a token that makes a run of ignored text too long.
    - Before a suffix, a token with which the model leaves the `hole` counts as an end token.
    """

    def __init__(
        self,
        request: Request,
        spellings: Spellings,
        prompt: Sequence[int],
        hole: Hole | None,
        *,
        is_opened: bool,
    ) -> None:
        self._hole = hole
        self._request = request
        self._spellings = spellings
        self._caps = Caps(request.max_ignored, request.max_blank)
        self.vocabulary = spellings.vocabulary
        self.has_budget = request.budget and request.constraint is not None
        self._drops_space = self.vocabulary.drops_first_space and not is_opened
        self._prefix = prefix = request.prefix.encode()
        budget = request.max_tokens if self.has_budget else None
        matcher = self._matcher(prefix, budget)
        self.start = TextPosition(matcher=None).after(-1, prefix, matcher, cost=0)
        self.start.parent = None

        self._owed = _healable(prompt, prefix, spellings) if request.heal else b""
        self._healer: Matcher | None = None
        """The matcher before the token that healing has taken back."""
        if self._owed and matcher is not None:
            with suppress(BudgetError):  # Only the prefix as it stands leaves enough tokens.
                self._healer = self._matcher(prefix.removesuffix(self._owed), budget)
            if self._healer is None or self._healer.has_ending != matcher.has_ending:
                self._owed = b""
        self._healed = prompt[-1] if self._owed else None
        self._prompt = list(prompt[:-1] if self._owed else prompt)

    def _matcher(self, prefix: bytes, budget: int | None) -> Matcher | None:
        if (constraint := self._request.constraint) is None:
            return None
        return constraint.matcher(
            self.vocabulary,
            budget,
            prefix=prefix,
            suffix=self._request.suffix,
            drop_first_space=self._drops_space,
        ).without_judges()

    def context(self, position: TextPosition) -> list[int]:
        """All that the model has read at a position."""
        return self._prompt + [earlier.token for earlier in position.path()[1:]]

    def whole_text(self, position: TextPosition) -> str:
        return position.whole_text() + self._request.suffix

    def is_healing(self, position: TextPosition) -> bool:
        return self._healed is not None and position is self.start

    def healing_tokens(self) -> Mask:
        return self._spellings.starting_with(self._owed)

    def blank_tokens(self) -> Mask:
        return self._spellings.blanks

    def forced_text(self, position: TextPosition) -> bytes:
        """The bytes that have to come next, where the next token will add just its own bytes."""
        is_altered = self.is_healing(position) or (self._drops_space and position is self.start)
        if (matcher := position.matcher) is None or is_altered:
            return b""
        assert self._request.constraint is not None
        return (
            matcher.forced_json_text()
            if self._request.constraint.is_json
            else matcher.forced_text()
        )

    def follow(self, position: TextPosition, token: int) -> TextPosition | RefusalReason:
        """Where a token leads, or why it may not be written."""
        data = self.vocabulary.tokens[token]
        if token in self.vocabulary.end_tokens:
            return self._ended(position, token) or "constraint"
        if data is None:
            return "constraint"
        if self.is_healing(position) and token == self._healed:
            return self.extend(position, token)
        matcher = self._judge(position)
        fits = matcher is None or matcher.allows(token)
        plain_child = None if fits else self._plain_child(position, token)
        if self._leaves_fence(position, data, fits or plain_child is not None):
            return self._ended(position, token) or "constraint"
        child = self.extend(position, token) if fits else None
        if (child or plain_child) and (end := self._out_of_hole(position, token, child)):
            return end
        if child is None:
            return "constraint" if plain_child is None else self._why_unfit(position, plain_child)
        if child.matcher is not None and self._caps.are_passed(child.matcher, child.blank):
            return "ignored"
        return child

    def extend(self, position: TextPosition, token: int) -> TextPosition:
        """Writes a token that the matcher allows."""
        if self.is_healing(position) and token == self._healed:
            return position.after(token, b"", position.matcher, cost=0)
        if (matcher := self._judge(position)) is not None:
            matcher = matcher.fork()
            matcher.advance(token)
        return position.after(token, self.added_by(position, token) or b"", matcher)

    def ranked(self, position: TextPosition, scores: Scores) -> Iterator[int]:
        """The tokens that `follow` takes, from the highest score down to the last finite one."""
        matcher, extras = self._judge(position), self._beyond_matcher(position, scores)
        allowed = descending(scores) if matcher is None else matcher.ranked(scores)
        extras = sorted(extras, key=lambda token: -scores[token])
        seen, capped = set(), 0
        for token in heapq.merge(allowed, extras, key=lambda token: -scores[token]):
            if scores[token] == -np.inf or capped == MOST_CAPPED:
                return
            if token not in seen:
                seen.add(token)
                if isinstance(outcome := self.follow(position, token), TextPosition):
                    yield token
                capped += outcome == "ignored" and not self.blank_tokens()[token]

    def mask(self, position: TextPosition) -> Mask:
        """The tokens that `follow` does not refuse for the constraint's sake."""
        if (matcher := self._judge(position)) is None:
            mask = self._spellings.writable.copy()
        elif self._is_spent(position) and not self.is_healing(position):
            mask = self._plain(position).plain_mask()
        else:
            mask = matcher.plain_mask()
        if self._hole is not None and self._ended(position, -1):
            mask[list(self.vocabulary.end_tokens)] = True
        if self.is_healing(position):
            mask[self._healed] = True
            return mask & self.healing_tokens()
        for token in self._spellings.closers if self._request.fence_opening else ():
            if self._leaves_fence(position, self.vocabulary.tokens[token] or b"", mask[token]):
                mask[token] = self._ended(position, token) is not None
        return mask

    def next_of_witness(self, anchor: TextPosition) -> TextPosition:
        """One step along the ending that the matcher holds, or the end if that is empty."""
        assert anchor.matcher is not None
        if self._healed is not None and anchor is self.start:
            return self.extend(anchor, self._healed)
        if witness := anchor.matcher.witness():
            return self.extend(anchor, witness[0])
        return anchor.ended_by(min(self.vocabulary.end_tokens, default=-1))

    def search_in_full(self, position: TextPosition) -> bool:
        """Spends all of `Limits.witness_steps` on an ending, and says whether one exists.

        If it fits, the position gets a matcher that holds it.
        """
        assert position.matcher is not None
        if position.matcher.witness() is None:
            return False
        with suppress(BudgetError):
            left = self._request.max_tokens - position.length
            position.matcher = self._matcher(position.matcher.text, left)
        return True

    def _ended(self, position: TextPosition, token: int) -> TextPosition | None:
        """The end that the model asks for with `token`, if the text may end here."""
        if position.is_complete:
            return position.ended_by(token)
        cut = None if self._hole is None else self._hole.end_of(position.data_so_far())
        return None if cut is None else position.ended_by(token, cut=cut)

    def _out_of_hole(
        self, position: TextPosition, token: int, child: TextPosition | None
    ) -> TextPosition | None:
        """The end, if `token` leaves the hole. It has no `child` if the budget refuses it."""

        def is_stranded() -> bool:
            if child is None or (constraint := self._request.constraint) is None:
                return child is None
            assert child.matcher is not None
            if self.has_budget:
                return not child.matcher.has_ending
            return child.matcher.witness(quick_steps(constraint.limits)) is None

        if self._hole is None:
            return None
        data = self.added_by(position, token) or b""
        cut = self._hole.end_within(position.data_so_far() + data, len(data), is_stranded)
        if cut is None or (self._is_spent(position) and cut > len(position.data_so_far())):
            return None
        return position.ended_by(token, data, cut)

    def _judge(self, position: TextPosition) -> Matcher | None:
        return self._healer if self.is_healing(position) else position.matcher

    def added_by(self, position: TextPosition, token: int) -> bytes | None:
        """The bytes that a token would add, or `None` if it is no text."""
        if (data := self.vocabulary.tokens[token]) is None:
            return None
        if self.is_healing(position):
            return data[len(self._owed) :]
        return data.removeprefix(b" ") if self._drops_space and position is self.start else data

    def _is_spent(self, position: TextPosition) -> bool:
        return self.has_budget and position.length == self._request.max_tokens

    def _beyond_matcher(self, position: TextPosition, scores: Scores) -> Iterable[int]:
        """Tokens that `follow` may take although the matcher refuses them."""
        if self._healed is not None and position is self.start:
            return [self._healed]
        may_end = self._request.fence_opening and self._ended(position, -1)
        extras = self._spellings.closers if may_end else []
        if self._hole is None:
            return extras
        return [*extras, *self.vocabulary.end_tokens, *islice(descending(scores), _LIKELY_EXITS)]

    def _plain_child(self, position: TextPosition, token: int) -> Matcher | None:
        """The matcher after a refused token, if it was only the budget that refused it."""
        if not self.has_budget:
            return None
        plain = self._plain(position)
        if self.is_healing(position) or plain.allows(token):
            return plain.after(self.added_by(position, token) or b"")
        return None

    def _why_unfit(self, position: TextPosition, plain_child: Matcher) -> RefusalReason:
        assert self._request.constraint is not None
        steps = quick_steps(self._request.constraint.limits)
        is_too_long = self._is_spent(position) or plain_child.witness(steps) is not None
        return "budget" if is_too_long else "dead_end"

    def _plain(self, position: TextPosition) -> Matcher:
        """A matcher with no budget, which catches up with the text only when a token is refused."""
        pieces, earlier = [], position
        while earlier.plain is None and earlier.parent is not None:
            pieces.append(earlier.data)
            earlier = earlier.parent
        earlier.plain = earlier.plain or self._matcher(self._prefix, None)
        assert earlier.plain is not None
        if pieces:
            position.plain = earlier.plain.after(b"".join(reversed(pieces)))
        assert position.plain is not None
        return position.plain

    def _leaves_fence(self, position: TextPosition, data: bytes, is_allowed: bool) -> bool:
        if not self._request.fence_opening or self.is_healing(position):
            return False
        if is_allowed:
            return self._spellings.closes(data, position.at_line_start)
        return may_close(data)


def _healable(prompt: Sequence[int], prefix: bytes, spellings: Spellings) -> bytes:
    """The bytes of the last token, if it lies within the prefix and a longer token starts so."""
    tokens = spellings.vocabulary.tokens
    last = tokens[prompt[-1]] if len(prompt) > 1 and prompt[-1] < len(tokens) else None
    if last and prefix.endswith(last) and spellings.starting_with(last).sum() > 1:
        return last
    return b""
