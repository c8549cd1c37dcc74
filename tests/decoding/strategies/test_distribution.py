"""What each strategy samples, against distributions that are worked out by enumeration."""

import re
from collections import Counter
from itertools import product

import pytest
from scipy.stats import chisquare, ttest_1samp

from chopchop import Constraint, Grammar, Matcher, generate
from tests.decoding.toys import END, ToyModel

PATTERN = "a(aa|bc)|b[abc]{1,2}"
LANGUAGE = [
    text
    for length in (1, 2, 3)
    for letters in product("abc", repeat=length)
    if re.fullmatch(PATTERN, text := "".join(letters))
]
TOKENS = ["a", "b", "c", "bc"]
CONSTRAINT = Constraint(Grammar(f"start: /{PATTERN}/"))


def next_probabilities(text):
    if text == "a":
        return {"a": 0.05, "b": 0.05, "c": 0.8, "bc": 0.05, END: 0.05}
    if text:
        return {"a": 0.2, "b": 0.15, "c": 0.15, "bc": 0.1, END: 0.4}
    return {"a": 0.6, "b": 0.15, "c": 0.15, "bc": 0.05, END: 0.05}


def enumerated(*, masked, top_k=None, top_p=1):
    """The chance of each text: with each step normalized, or only the whole."""
    chances, open_texts = Counter(), [("", 1.0)]
    while open_texts:
        text, chance = open_texts.pop()
        allowed = {
            token: p
            for token, p in next_probabilities(text).items()
            if (
                text in LANGUAGE
                if token == END
                else any(w.startswith(text + token) for w in LANGUAGE)
            )
        }
        ranked = sorted(allowed.values(), reverse=True)[:top_k]
        least = min(p for i, p in enumerate(ranked) if sum(ranked[:i]) < top_p * sum(ranked))
        allowed = {token: p for token, p in allowed.items() if p >= least}
        for token, p in allowed.items():
            p *= chance / (sum(allowed.values()) if masked else 1)
            if token == END:
                chances[text] += p
            else:
                open_texts.append((text + token, p))
    return {text: chance / chances.total() for text, chance in chances.items()}


def sample(count, **options):
    model = ToyModel(TOKENS, next_probabilities)
    return generate(model, "", CONSTRAINT, samples=count, seed=0, temperature=1, **options)


def fit(results, chances):
    counts = Counter(result.text for result in results)
    assert set(counts) <= set(chances)
    return chisquare([counts[t] for t in chances], [len(results) * p for p in chances.values()])


def distance(first, second):
    return sum(abs(first.get(text, 0) - second.get(text, 0)) for text in LANGUAGE) / 2


def test_lazy_tries_sample_the_masked_distribution_and_not_the_conditioned_one():
    results = sample(1500, mask_after=None, min_mass=0)
    assert max(max(result.tries) for result in results) > 2
    assert fit(results, enumerated(masked=True)).pvalue > 0.01
    assert fit(results, enumerated(masked=False)).pvalue < 1e-20


@pytest.mark.parametrize("cutoff", [{"top_k": 2}, {"top_p": 0.7}], ids=str)
def test_top_k_and_top_p_count_the_allowed_tokens_and_need_no_mask(cutoff, monkeypatch):
    monkeypatch.delattr(Matcher, "plain_mask")
    assert fit(sample(400, **cutoff), enumerated(masked=True, **cutoff)).pvalue > 0.01


def test_the_weight_of_a_particle_is_an_unbiased_estimate_of_the_allowed_mass(monkeypatch):
    monkeypatch.delattr(Matcher, "plain_mask")
    model = ToyModel(TOKENS, {"a": 0.1, "b": 0.3, "c": 0.25, "bc": 0.15, END: 0.2})
    options = {"strategy": "smc", "particles": 1, "temperature": 1, "seed": 0}
    results = generate(model, "", Constraint.from_regex("a|c"), samples=600, **options)
    assert ttest_1samp([result.allowed_mass[0] for result in results], 0.35).pvalue > 0.01


@pytest.mark.parametrize("mask_after", [0, 1])
def test_the_mask_picks_the_same_tokens_as_lazy_tries(mask_after):
    lazy, masked = sample(100, mask_after=None), sample(100, mask_after=mask_after)
    assert [result.tokens for result in lazy] == [result.tokens for result in masked]
    assert max(max(result.tries) for result in masked) == mask_after + 1


def test_smc_converges_to_the_conditioned_distribution():
    conditioned = enumerated(masked=False)
    errors = [
        distance(dict(sample(1, strategy="smc", particles=count)[0].particles), conditioned)
        for count in (4, 50, 3000)
    ]
    assert errors == sorted(errors, reverse=True)
    assert errors[-1] < 0.08  # Twice the sampling error of so many particles.
    assert distance(enumerated(masked=True), conditioned) > 0.35


def test_smc_returns_a_sample_by_weight():
    results = sample(120, strategy="smc", particles=16)
    expected = sum(p for text, p in enumerated(masked=False).items() if text[0] == "a")
    assert sum(result.text[0] == "a" for result in results) / 120 == pytest.approx(
        expected, abs=0.12
    )


def test_backtracking_on_low_mass_moves_towards_the_conditioned_distribution():
    results = sample(600, min_mass=0.3)
    shares = {text: n / 600 for text, n in Counter(result.text for result in results).items()}
    conditioned = enumerated(masked=False)
    assert distance(shares, conditioned) < distance(enumerated(masked=True), conditioned) / 2


def test_allowed_mass_is_measured_on_request():
    model = ToyModel(TOKENS, next_probabilities)
    result = generate(model, "", CONSTRAINT, temperature=0, min_mass=0, measure_mass=True)
    assert result.text == "aaa"
    assert result.allowed_mass == pytest.approx([0.8, 0.15, 0.2])
    assert result.ending.allowed_mass == pytest.approx(0.4)
