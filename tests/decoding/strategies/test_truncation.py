"""The lazy cutoffs, against transformers' own warpers on masked scores."""

import numpy as np
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from chopchop.decoding.strategies.truncation import Cutoffs, Truncation


def truncation(scores, allowed, cutoffs):
    ranked = (token for token in np.argsort(-scores).tolist() if allowed[token])
    return Truncation(scores, cutoffs, ranked, lambda: allowed)


@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([6, 200]),
    spread=st.sampled_from([0.2, 3, 400]),
    cutoffs=st.builds(
        Cutoffs,
        st.sampled_from([0, 1, 3, 80]),
        st.sampled_from([0, 0.3, 0.9, 1]),
        st.sampled_from([0, 0.1, 0.7]),
    ),
)
def test_the_tokens_that_are_kept_are_those_that_transformers_keeps(seed, size, spread, cutoffs):
    random = np.random.default_rng(seed)
    scores, allowed = random.normal(0, spread, size), random.random(size) < 0.6
    allowed[0] = True
    warped = torch.tensor(np.where(allowed, scores, -np.inf))[None]
    warped = transformers.TopKLogitsWarper(cutoffs.top_k or size)(None, warped)
    if cutoffs.top_p < 1:
        warped = transformers.TopPLogitsWarper(cutoffs.top_p)(None, warped)
    warped = transformers.MinPLogitsWarper(cutoffs.min_p)(None, warped)
    lazy = truncation(scores, allowed, cutoffs)
    for token in random.permutation(np.flatnonzero(allowed))[:12]:
        assert lazy.keeps(token) == warped[0, token].isfinite()


def test_a_token_near_the_top_is_kept_without_judging_any_other():
    lazy = truncation(-np.arange(100.0) / 10, np.ones(100, bool), Cutoffs(top_k=40, top_p=0.95))
    assert lazy.keeps(5) and lazy.found == 0
