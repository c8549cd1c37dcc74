"""The order in which the tokens of one position are tried."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.decoding.model import Logits
from chopchop.decoding.request import Request
from chopchop.errors import ChopChopError
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores

RIVALS = 32
"""The tokens that are kept for each position, in case that a judge refuses the text."""


class Rival(NamedTuple):
    """A token that might have been written in the place of another. It is not yet checked."""

    token: int
    score: float
    probability: float


def with_gumbel_noise(scores: Scores, noise: np.random.Generator) -> Scores:
    """The highest of the results is an exact sample from the softmax of `scores`."""
    keys: Scores = scores - np.log(noise.standard_exponential(len(scores)))
    return keys


class Draw:
    """A sample without replacement, by the Gumbel trick: add noise once, then take the largest.

    Of any set of tokens, the one that comes first in that order is an exact sample from the set.
    So trying tokens one by one picks the very token that applying a mask would.
    """

    def __init__(
        self,
        logits: Logits,
        context: Sequence[int],
        request: Request,
        noise: np.random.Generator,
    ) -> None:
        scores = logits.astype(np.float64)
        if not np.isfinite(scores.max()):
            raise ChopChopError("the model's logits are not finite. Try another dtype.")
        if (penalty := request.repetition_penalty) != 1:
            seen = np.asarray(context, dtype=np.int64)
            seen = seen[seen < len(scores)]
            scores[seen] *= np.where(scores[seen] < 0, penalty, 1 / penalty)
        scores -= scores.max()
        if request.temperature:
            scores /= max(request.temperature, 1e-30)
        self._request = request
        self.scores: Scores = scores
        """The logits after the penalty and the temperature, and minus infinity if dropped."""
        self.keys = with_gumbel_noise(scores, noise) if request.temperature else scores.copy()
        """The tokens are tried from the highest key down."""
        weights = np.exp(scores)
        self.probabilities: NDArray[np.float64] = weights / (total := weights.sum())
        """The model's own, after the penalty and the temperature. Greedy counts as 1."""
        self._log_total: float | None = float(np.log(total))
        """It is known until a score changes."""

    def best(self) -> int | None:
        """The first token that is left."""
        token = int(self.keys.argmax())
        return token if self.keys[token] > -np.inf else None

    def drop(self, tokens: int | Mask) -> None:
        self.keys[tokens] = self.scores[tokens] = -np.inf
        self._log_total = None

    def pool(self, tokens: Collection[int]) -> None:
        """In a greedy draw, gives the likeliest of these tokens the probability of them all."""
        if len(ids := [token for token in tokens if self.scores[token] > -np.inf]) > 1:
            best, total = (
                max(ids, key=self.scores.__getitem__),
                np.logaddexp.reduce(self.scores[ids]),
            )
            self.keys[ids] = self.scores[ids] = -np.inf
            self.keys[best] = self.scores[best] = total

    def log_total(self) -> float:
        """The logarithm of the sum of the weights of the tokens that are left."""
        if self._log_total is not None:
            return self._log_total
        return float(np.logaddexp.reduce(self.scores[self.scores > -np.inf]))

    def discount(self, factors: Mapping[int, float]) -> None:
        for token, factor in factors.items():
            change = np.log(factor) if factor > 0 else -np.inf
            self.keys[token] += change
            self.scores[token] += change
            self._log_total = None

    def rivals(self) -> tuple[Rival, ...]:
        """The likeliest of the tokens that are left, best first."""
        scores = self.scores
        # The rivals are at least as good as those of any sample, which rules most tokens out.
        sample = np.sort(scores[::RIVALS])
        floor = sample[-RIVALS] if len(sample) >= RIVALS else -np.inf
        ids = np.flatnonzero(scores >= floor if floor > -np.inf else scores > floor)
        if len(ids) > RIVALS:
            ids = np.sort(ids[np.argpartition(scores[ids], -RIVALS)[-RIVALS:]])
        ids = ids[np.argsort(-scores[ids], kind="stable")]
        return tuple(
            map(Rival, ids.tolist(), scores[ids].tolist(), self.probabilities[ids].tolist())
        )

    def truncate(self) -> None:
        """Keep the top k of the tokens that are left, and then their top p.

        This is for when every token that is left is known to be allowed. `Truncation` gives the
        same result where that is not known.
        """
        scores, k, p = self.scores, self._request.top_k, self._request.top_p
        if k and k < len(scores):
            self.drop(scores < np.partition(scores, -k)[-k])
        if p is None or p == 1 or self.best() is None:
            return
        shares = np.exp(scores - scores.max())
        shares /= shares.sum()
        # Tokens under this share hold less than 1 - p together, so they need no sorting.
        head = np.flatnonzero(shares >= min((1 - p) / len(shares), shares.max()))
        head = head[np.argsort(-shares[head], kind="stable")]
        outside = np.ones(len(scores), dtype=np.bool_)
        outside[head[: np.searchsorted(np.cumsum(shares[head]), p) + 1]] = False
        self.drop(outside)
