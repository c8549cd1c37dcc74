import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import EMPTY, BudgetError, Constraint, Grammar, Limits, done, pruner
from tests.constraint.test_matcher import (
    PROGRAM,
    assert_mask_is_allows,
    declared_first,
    vocabulary_of,
)
from tests.engine.test_engines import grammar_of
from tests.engine.worlds import tables, texts, worlds


def stubborn_walk(matcher, rng):
    """Takes an end token only when nothing else is allowed. Returns the number of other tokens."""
    for count in range(10_000):
        mask = matcher.mask()
        mask[list(matcher.vocabulary.end_tokens)] = False
        if not mask.any():
            return count
        matcher.advance(rng.choice(mask.nonzero()[0]))
    raise AssertionError(matcher.text)


@settings(max_examples=100)
@given(worlds(), tables(waits=True), st.integers(0, 3), st.randoms(use_true_random=True))
def test_every_walk_finishes_under_random_pruners(world, table, spare, rng):
    assume(world.parses() is not None)
    constraint = Constraint(grammar_of(world), table.as_pruner(), limits=Limits(witness_steps=300))
    vocabulary = vocabulary_of(texts(2)[1:])
    assume(constraint.complete("") is not None)
    budget = len(constraint.matcher(vocabulary).witness()) + spare
    matcher = constraint.matcher(vocabulary, budget)
    assert_mask_is_allows(matcher)
    assert stubborn_walk(matcher, rng) <= budget
    assert constraint.accepts(matcher.text)


@pytest.mark.parametrize("budget", [0, 5, 12, 40, 160])
def test_nesting_strings_and_comments_all_end_in_time(budget):
    constraint = declared_first()
    vocabulary = vocabulary_of([*sorted(set(PROGRAM)), "let ", "show(", "((((", '="', "/*", "*/"])
    for seed in range(5):
        matcher = constraint.matcher(vocabulary, budget)
        assert stubborn_walk(matcher, random.Random(seed)) <= budget
        assert constraint.accepts(matcher.text)


def test_a_real_vocabulary_ends_in_time_and_keeps_new_names(tokenizer):
    constraint, tokens = declared_first(), tokenizer.encode(PROGRAM)
    matcher = constraint.matcher(tokenizer, len(tokens) + 10)
    for token in tokens:
        matcher.advance(token)
    for seed, prefix in enumerate(["let", 'let a = "', "let abc = /*"]):
        matcher = constraint.matcher(tokenizer, 12, prefix=prefix)
        assert stubborn_walk(matcher, random.Random(seed)) <= 12
        assert constraint.accepts(matcher.text)


def test_near_the_end_a_token_is_kept_if_the_vocabulary_can_spell_some_ending_after_it():
    constraint = Constraint(Grammar('start: "a" | "b" ("0" | "xyz")'))
    matcher = constraint.matcher(vocabulary_of(["a", "b", "xyz"]), max_tokens=2)
    assert list(matcher.mask()) == [True, True, False, False]


def test_a_budget_that_is_too_small_is_refused_with_the_number_needed():
    constraint, vocabulary = Constraint(Grammar('start: "a"~5')), vocabulary_of(["a", "aa"])
    with pytest.raises(BudgetError, match="needs 3 tokens"):
        constraint.matcher(vocabulary, max_tokens=2)
    matcher = constraint.matcher(vocabulary, max_tokens=3)
    matcher.advance(0)
    assert list(matcher.mask()) == [False, True, False]
    matcher.rollback(1)
    assert list(matcher.mask()) == [True, True, False]


def test_a_search_that_finds_no_first_witness_says_so():
    @pruner
    def secret(node):
        return EMPTY if done(node) and node.text != "opensesame" else node

    constraint = Constraint(Grammar("?start: /[a-z]+/"), secret, limits=Limits(witness_steps=50))
    with pytest.warns(UserWarning, match="witness_steps"):
        matcher = constraint.matcher(vocabulary_of(["opensesame"]), max_tokens=1)
    matcher.advance(0)
    assert matcher.is_complete
