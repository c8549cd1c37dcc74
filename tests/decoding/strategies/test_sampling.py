"""The order of candidates, against transformers' own logits processors."""

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint, generate
from chopchop.decoding import Request
from chopchop.decoding.strategies.sampling import RIVALS, Draw
from tests.decoding.toys import END, ToyModel


@given(
    seed=st.integers(0, 10**6),
    temperature=st.floats(0.1, 2),
    penalty=st.floats(0.5, 2),
    top_k=st.integers(1, 40),
    top_p=st.floats(0, 1),
)
def test_penalty_mask_temperature_top_k_and_top_p_are_those_of_transformers(
    seed, temperature, penalty, top_k, top_p
):
    random = np.random.default_rng(seed)
    logits, context = random.normal(0, 3, 30), random.integers(30, size=8).tolist()
    forbidden = (random.random(30) < 0.4) & (np.arange(30) > 0)
    request = Request(
        prompt="", temperature=temperature, repetition_penalty=penalty, top_k=top_k, top_p=top_p
    )
    draw = Draw(logits, context, request, random)
    draw.drop(forbidden)
    draw.truncate()

    scores = torch.tensor(logits)[None]
    for process in (
        transformers.RepetitionPenaltyLogitsProcessor(penalty),
        lambda _, scores: scores.masked_fill(torch.tensor(forbidden), -torch.inf),
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k),
        transformers.TopPLogitsWarper(top_p),
    ):
        scores = process(torch.tensor([context]), scores)
    shares = torch.softmax(torch.tensor(draw.scores), 0).tolist()
    np.testing.assert_allclose(shares, scores[0].softmax(0), atol=1e-9)


def test_tokens_too_unlikely_for_a_float_keep_their_order():
    request = Request(prompt="", temperature=0.001)
    draw = Draw(np.array([0.0, -90.0, -80.0]), [], request, np.random.default_rng(0))
    draw.drop(0)
    assert draw.best() == 2


def test_logits_that_are_not_numbers_are_an_error():
    with pytest.raises(ChopChopError, match="not finite"):
        Draw(np.array([0.0, np.nan]), [], Request(prompt=""), np.random.default_rng(0))


@pytest.mark.parametrize(
    "options", [{"temperature": 0}, {"top_k": 3}, {"top_p": 0.99}, {"strategy": "smc"}]
)
def test_a_token_of_no_probability_is_not_taken_while_another_is_allowed(options):
    junk = [f"x{n}" for n in range(40)]
    model = ToyModel(["a", "b", *junk], {END: 1, "b": 1e-30} | dict.fromkeys(junk, 1))
    results = generate(model, "", Constraint.from_regex("[ab]{2}"), samples=4, seed=0, **options)
    assert {result.text for result in results} == {"bb"}


@given(seed=st.integers(0, 10**6), size=st.sampled_from([3, 40, 1100, 5000]), left=st.floats(0, 1))
def test_the_rivals_and_the_total_are_those_of_the_tokens_that_are_left(seed, size, left):
    random = np.random.default_rng(seed)
    logits, dropped = random.normal(0, 3, size), random.random(size) > left
    draw = Draw(logits, [], Request(prompt="", temperature=0), random)
    assert draw.log_total() == pytest.approx(np.log(np.exp(logits - logits.max()).sum()))
    draw.drop(dropped)
    kept = sorted(np.flatnonzero(~dropped), key=lambda token: -logits[token])
    assert [rival.token for rival in draw.rivals()] == kept[:RIVALS]
    assert np.exp(draw.log_total()) == pytest.approx(np.exp(logits[kept] - logits.max()).sum())
