"""Matchers keyed by the tokens generated so far, for engines that reorder rows and step back."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from chopchop import ChopChopError, Matcher


class Position:
    """The state after some tokens. It never changes, and remembers the positions after it.

    A position is closed once its row has ended, or has taken a forbidden token, as a draft or a
    spare beam may. Engines still ask about such rows, and are told to end them.
    """

    __slots__ = ("_matcher", "following", "is_open")

    def __init__(self, matcher: Matcher, *, is_open: bool = True) -> None:
        self._matcher = matcher
        self.is_open = is_open
        self.following: dict[int, Position] = {}

    def after(self, tokens: Iterable[int]) -> "Position":
        position = self
        for token in tokens:
            if token not in position.following:
                position.following[token] = position._step(token)
            position = position.following[token]
        return position

    def _step(self, token: int) -> "Position":
        vocabulary = self._matcher.vocabulary
        is_text = 0 <= token < len(vocabulary) and token not in vocabulary.end_tokens
        if not (self.is_open and is_text and self._matcher.allows(token)):
            return Position(self._matcher, is_open=False)
        matcher = self._matcher.fork()
        matcher.advance(token)
        return Position(matcher)

    def allowed(self, width: int) -> NDArray[np.bool_]:
        """The mask over logits of this width. At least one token is allowed."""
        allowed = np.zeros(width, dtype=np.bool_)
        if self.is_open:
            mask = self._matcher.mask()[:width]
            allowed[: len(mask)] = mask
        else:
            allowed[[end for end in self._matcher.vocabulary.end_tokens if end < width]] = True
        if not allowed.any():
            text = self._matcher.text.decode(errors="replace")
            raise ChopChopError(
                f"dead end: no token can follow {text[-200:]!r}. This engine cannot back up; "
                "chopchop.generate can."
            )
        return allowed
