"""Which tokens may come next: the constraint, with healing, the fence and the caps around it."""

from __future__ import annotations

from collections.abc import Sequence

from chopchop.decoding.fences import may_close
from chopchop.decoding.request import Request
from chopchop.decoding.results import RefusalReason
from chopchop.decoding.strategies.position import Position
from chopchop.decoding.strategies.sampling import Mask
from chopchop.decoding.strategies.spellings import Spellings


class Rules:
    """The rules of one row, for a text that follows `prompt` (whose last tokens spell the prefix).

    Healing takes the prompt's last token back, and lets the model write any token that starts
    with the same bytes. If it writes the same one again, that costs nothing and is no step.
    """

    def __init__(
        self, request: Request, spellings: Spellings, prompt: Sequence[int], *, is_opened: bool
    ) -> None:
        self._request = request
        self._spellings = spellings
        self.vocabulary = vocabulary = spellings.vocabulary
        prefix = request.prefix.encode()
        self._owed = _healable(prompt, prefix, spellings) if request.heal else b""
        self.healed = prompt[-1] if self._owed else None
        self._prompt = list(prompt[:-1] if self._owed else prompt)
        self._drops_space = vocabulary.drops_first_space and not is_opened
        matcher = None
        if request.constraint is not None:
            matcher = request.constraint.matcher(
                vocabulary, prefix=prefix, drop_first_space=self._drops_space
            )
            if self._owed:  # Only now, so that a wrong prefix is reported whole.
                kept = prefix.removesuffix(self._owed)
                matcher = request.constraint.matcher(
                    vocabulary, prefix=kept, drop_first_space=False
                )
        self.start = Position(matcher=None).after(-1, prefix, matcher, cost=0)
        self.start.parent = None
        self._masks: dict[Position, Mask] = {}
        """The latest ones, which may have been computed ahead."""

    def context(self, position: Position) -> list[int]:
        """All that the model has read at a position."""
        return self._prompt + [earlier.token for earlier in position.path()[1:]]

    def is_healing(self, position: Position) -> bool:
        return self.healed is not None and position is self.start

    def healing_tokens(self) -> Mask:
        return self._spellings.starting_with(self._owed)

    def blank_tokens(self) -> Mask:
        return self._spellings.blanks

    def follow(self, position: Position, token: int) -> Position | RefusalReason:
        """Where a token leads, or why it may not be written."""
        data = self.vocabulary.tokens[token]
        if token in self.vocabulary.end_tokens:
            return position.ended_by(token) if position.is_complete else "constraint"
        if data is None:
            return "constraint"
        is_allowed = position.matcher is None or position.matcher.allows(token)
        if self._leaves_fence(position, data, is_allowed):
            return position.ended_by(token) if position.is_complete else "constraint"
        if not is_allowed:
            return "constraint"
        child = self.extend(position, token)
        return "ignored" if self._passes_a_cap(child) else child

    def extend(self, position: Position, token: int) -> Position:
        """Write a token that the constraint allows."""
        data, cost = self.vocabulary.tokens[token] or b"", 1
        if self.is_healing(position):
            data = data[len(self._owed) :]
            cost = 1 if data else 0
        elif self._drops_space and position is self.start:
            data = data.removeprefix(b" ")
        matcher = None
        if position.matcher is not None:
            matcher = position.matcher.fork()
            matcher.advance(token)
        return position.after(token, data, matcher, cost)

    def mask(self, position: Position) -> Mask:
        """The tokens that `follow` does not refuse for the constraint's sake."""
        if position not in self._masks:
            if len(self._masks) >= 2 * self._request.particles:
                del self._masks[next(iter(self._masks))]
            self._masks[position] = self._computed_mask(position)
        return self._masks[position]

    def _computed_mask(self, position: Position) -> Mask:
        matcher = position.matcher
        mask = (self._spellings.writable if matcher is None else matcher.mask()).copy()
        if self.is_healing(position):
            return mask & self.healing_tokens()
        if self._request.fence_opening:
            for token in self._spellings.closers:
                if self._leaves_fence(position, self.vocabulary.tokens[token] or b"", mask[token]):
                    mask[token] = position.is_complete
        return mask

    def _leaves_fence(self, position: Position, data: bytes, is_allowed: bool) -> bool:
        if not self._request.fence_opening or self.is_healing(position):
            return False
        if is_allowed:
            return self._spellings.closes(data, position.at_line_start)
        return may_close(data)

    def _passes_a_cap(self, child: Position) -> bool:
        most, most_blank = self._request.max_ignored, self._request.max_blank
        if child.matcher is None or not child.length or (most is None and most_blank is None):
            return False
        run = child.matcher.ignored_run
        return (most is not None and run > most) or (
            most_blank is not None and min(run, child.blank) > most_blank
        )


def _healable(prompt: Sequence[int], prefix: bytes, spellings: Spellings) -> bytes:
    """The bytes of the last token, if it lies within the prefix and a longer token starts so."""
    tokens = spellings.vocabulary.tokens
    last = tokens[prompt[-1]] if len(prompt) > 1 and prompt[-1] < len(tokens) else None
    if last and prefix.endswith(last) and spellings.starting_with(last).sum() > 1:
        return last
    return b""
