"""`Matcher.best`, held to `allows`."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import ChopChopError, Constraint, Grammar, Limits
from tests.constraint.test_matcher import PROGRAM, declared_first, vocabulary_of
from tests.engine.test_engines import grammar_of
from tests.engine.worlds import tables, texts, worlds


def by_allows(matcher, scores, k):
    order = sorted(range(len(matcher.vocabulary)), key=lambda token: -scores[token])
    return [token for token in order if matcher.fork().allows(token)][:k]


@settings(max_examples=60)
@given(worlds(), tables(waits=True), st.sampled_from([None, 0, 2, 200]), st.integers(0, 999))
def test_best_is_the_top_of_what_allows_takes(world, table, spare, seed):
    assume(world.parses() is not None)
    constraint = Constraint(grammar_of(world), table.as_pruner(), limits=Limits(witness_steps=100))
    assume(constraint.complete("") is not None)
    vocabulary, rng = vocabulary_of(texts(3)[1:]), np.random.default_rng(seed)
    needed = len(constraint.matcher(vocabulary).witness())
    matcher = constraint.matcher(vocabulary, None if spare is None else needed + spare)
    for _ in range(3):
        scores, k = rng.integers(0, 20, len(vocabulary)), int(rng.choice([1, 3, 1000]))
        best = matcher.best(scores, k)
        assert best == by_allows(matcher, scores, k) == list(matcher.ranked(scores))[:k]
        if not best:
            assert spare is None
            break
        matcher.advance(best[0])


def test_best_skips_ahead_through_a_real_vocabulary(tokenizer):
    matcher, rng = declared_first().matcher(tokenizer), np.random.default_rng(0)
    for token in tokenizer.encode(PROGRAM):
        scores = rng.standard_normal(len(tokenizer) + 64, np.float32)
        allowed = np.flatnonzero(matcher.mask())
        assert matcher.best(scores, 40) == allowed[np.argsort(-scores[allowed])][:40].tolist()
        matcher.advance(token)


def test_scores_come_in_any_form():
    import torch

    matcher = Constraint.from_regex("[bc]").matcher(vocabulary_of(["a", "b", "c"]))
    scores = [9, -np.inf, 2, 0]
    tensor = torch.tensor(scores, dtype=torch.bfloat16, requires_grad=True)
    for form in (scores, np.array(scores), tensor, [*scores, 99]):
        assert matcher.best(form, 3) == [2, 1]
    assert matcher.best([0, 1]) == [1] and matcher.best(scores, 0) == []


@pytest.mark.parametrize(
    ("scores", "k", "cause"),
    [([[1, 2]], 1, r"shape \(1, 2\)"), ([1, np.nan], 1, "id 1 is NaN"), ([1, 2], -1, "k must be")],
)
def test_wrong_scores_are_named(scores, k, cause):
    with pytest.raises(ChopChopError, match=cause):
        Constraint.from_regex("a").matcher(vocabulary_of(["a"])).best(scores, k)


def test_forced_text_runs_to_the_next_choice():
    constraint = Constraint(Grammar('start: "name: " ("Ann" | "Anton") "." "!"?'))
    forced = {
        prefix: constraint.matcher(vocabulary_of(["a"]), prefix=prefix).forced_text()
        for prefix in ["", "name: An", "name: Ant", "name: Ann."]
    }
    assert list(forced.values()) == [b"name: An", b"", b"on.", b""]
