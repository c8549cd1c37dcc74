"""What a processor leaves to an engine's sampler, given what it knows of that sampler.

The less it knows, the more tokens it has to judge:

| the sampler | is left with |
| --- | --- |
| is greedy, or searches with beams | `Best`: the few tokens that it could take |
| samples with known settings | `Sampled`: one token, drawn just as it would have drawn it |
| is unknown | `UnknownSampler`: every allowed token, or near a limit those that matter |
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from chopchop.decoding.strategies.sampling import with_gumbel_noise
from chopchop.decoding.strategies.truncation import Cutoffs, Truncation
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores

TokenIds = list[int] | NDArray[np.intp]

LEAST_KEPT, MOST_KEPT = 8, 256
"""Bounds on the tokens that an unknown sampler is left with near a limit. Each costs a search."""
MASS_LEFT_OUT = 0.001
"""Between those bounds, tokens are kept until the unjudged ones hold this share of the mass."""


class AllowedTokens(Protocol):
    """The questions that can be asked of one point in a text. See `Continuation`."""

    def ranked(self, scores: Scores) -> Iterator[int]: ...
    def plain_mask(self) -> Mask: ...
    def safe_mask(self) -> Mask | None: ...


class EngineSampler(Protocol):
    def narrow(self, allowed: AllowedTokens, scores: Scores) -> TokenIds:
        """The tokens to keep. Those scored minus infinity are never among them."""


@dataclass(frozen=True, slots=True)
class Best:
    count: int = 1

    def narrow(self, allowed: AllowedTokens, scores: Scores) -> TokenIds:
        return list(islice(allowed.ranked(scores), self.count))


@dataclass(frozen=True, slots=True)
class Sampled:
    noise: np.random.Generator
    temperature: float
    cutoffs: Cutoffs
    cutoff_temperature: float
    """The temperature at which the cutoffs see the scores. llama.cpp applies its own after them."""

    def narrow(self, allowed: AllowedTokens, scores: Scores) -> TokenIds:
        keys = with_gumbel_noise(scores / self.temperature, self.noise)
        seen = scores / self.cutoff_temperature
        truncation = Truncation(seen, self.cutoffs, allowed.ranked(seen), allowed.plain_mask)
        while (token := next(allowed.ranked(keys), None)) is not None:
            if truncation.keeps(token):
                return [token]
            keys[scores <= scores[token]] = -np.inf
        return []


@dataclass(frozen=True, slots=True)
class UnknownSampler:
    def narrow(self, allowed: AllowedTokens, scores: Scores) -> TokenIds:
        if (mask := allowed.safe_mask()) is not None:
            return np.flatnonzero(mask & (scores > -np.inf))
        kept: list[int] = []
        for token in allowed.ranked(scores):
            kept.append(token)
            if len(kept) == MOST_KEPT or (_is_round(len(kept)) and _hold_the_mass(kept, scores)):
                break
        return kept


def _is_round(count: int) -> bool:
    """The mass is summed over the whole vocabulary, so not after every token."""
    return count % LEAST_KEPT == 0


def _hold_the_mass(kept: list[int], scores: Scores) -> bool:
    best, last = scores[kept[0]], scores[kept[-1]]
    unjudged = np.exp(scores[scores <= last] - best).sum()
    return bool(unjudged <= MASS_LEFT_OUT * np.exp(scores[kept] - best).sum())
