"""Top-k, top-p and min-p among the allowed tokens, without knowing which all of those are."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores

_MOST_RANKED = 64
"""Allowed tokens that are found one by one. If they do not decide, a mask is cheaper than more."""
_LARGEST_EXPONENT = 600.0
"""Keeps a sum of weights inside a float."""


class Cutoffs(NamedTuple):
    """They apply in this order. The defaults cut nothing off."""

    top_k: int = 0
    top_p: float = 1.0
    min_p: float = 0.0


class Truncation:
    """Says whether the cutoffs keep a sampled token, from as few other tokens as can decide it.

    With `top_k=40`, the token with the third-highest score is kept whatever else is allowed. In
    general a token does worst if all the unjudged tokens above it are allowed and all below it are
    refused, and best in the opposite case. Where both cases agree, that is the answer. Otherwise
    more are taken from `ranked`, which gives the allowed tokens from the highest score down.
    """

    def __init__(
        self, scores: Scores, cutoffs: Cutoffs, ranked: Iterator[int], mask: Callable[[], Mask]
    ) -> None:
        self._scores, self._cutoffs, self._ranked, self._mask = scores, cutoffs, ranked, mask
        self._allowed = np.zeros(len(scores), np.bool_)
        self._unjudged = np.ones(len(scores), np.bool_)
        self.found = 0
        """How many allowed tokens have been taken from `ranked`."""

    def keeps(self, token: int) -> bool:
        """Whether `token` is kept, supposing that it is allowed."""
        is_above = self._scores > self._scores[token]
        if self._cutoffs == Cutoffs() or not is_above.any():
            return True
        weights = np.exp(np.minimum(self._scores - self._scores[token], _LARGEST_EXPONENT))
        is_below = ~is_above
        is_below[token] = False
        while True:
            sure, possible = self._allowed, self._allowed | self._unjudged
            if self._is_kept(weights[is_above & possible], weights[is_below & sure]):
                return True
            if not self._is_kept(weights[is_above & sure], weights[is_below & possible]):
                return False
            self._judge_more()

    def _is_kept(self, above: Scores, below: Scores) -> bool:
        """For a token of weight 1, given the weights of the other allowed tokens."""
        k, p, min_p = self._cutoffs
        if not len(above):
            return True
        if (k and len(above) >= k) or min_p * above.max() > 1:
            return False
        if p >= 1:
            return True
        if k and len(below) > (room := k - len(above) - 1):
            below = -np.partition(-below, room)[:room]
        return bool((1 - p) * above.sum() < p * (1 + below.sum()))

    def _judge_more(self) -> None:
        if self.found >= _MOST_RANKED:
            self._allowed |= self._unjudged & self._mask()
            self._unjudged[:] = False
            return
        tokens = list(islice(self._ranked, wanted := max(1, self.found)))
        self.found += len(tokens)
        self._allowed[tokens] = True
        self._unjudged[tokens] = False
        self._unjudged &= len(tokens) == wanted and self._scores <= self._scores[tokens[-1]]
