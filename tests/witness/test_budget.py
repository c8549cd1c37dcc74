import random

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from chopchop import EMPTY, BudgetError, Constraint, Grammar, Limits, done, pruner
from chopchop.formats import with_words
from chopchop.rules import avoid, narrow, require, rule, word
from chopchop.witness import safe_mask
from tests.constraint.test_matcher import (
    PROGRAM,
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


def assert_mask_is_within_allows(matcher, sample=None):
    """A lenient fork judges afresh, and near the end it is as strict as any matcher."""
    offered = np.flatnonzero(matcher.mask())
    fresh = matcher.lenient()
    for token in offered if sample is None else random.Random(0).choices(offered, k=sample):
        assert fresh.allows(token), (matcher.text, matcher.vocabulary.tokens[token])


@settings(max_examples=100)
@given(worlds(), tables(waits=True), st.integers(0, 3), st.randoms(use_true_random=True))
def test_every_walk_finishes_under_random_pruners(world, table, spare, rng):
    assume(world.parses() is not None)
    constraint = Constraint(grammar_of(world), table.as_pruner(), limits=Limits(witness_steps=300))
    vocabulary = vocabulary_of(texts(2)[1:])
    assume(constraint.complete("") is not None)
    budget = len(constraint.matcher(vocabulary).witness()) + spare
    matcher = constraint.matcher(vocabulary, budget)
    assert_mask_is_within_allows(matcher)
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


@pytest.mark.parametrize("spare", [0, 3, 30, 140])
def test_best_always_ends_in_time(spare):
    constraint = declared_first()
    vocabulary = vocabulary_of([*sorted(set(PROGRAM)), "let ", "show(", "((((", '="', "/*", "*/"])
    for seed in range(4):
        rng, matcher = np.random.default_rng(seed), constraint.matcher(vocabulary, 4 + spare)
        for _ in range(4 + spare):
            [token] = matcher.best([*rng.random(len(vocabulary) - 1), -1])
            matcher.advance(token)
        assert constraint.accepts(matcher.text)


def test_a_token_is_allowed_exactly_if_some_ending_fits():
    constraint = Constraint(Grammar('start: "(" start* ")" | "x"'))
    vocabulary = vocabulary_of([*"()x"])

    def fits(text, left):
        return constraint.accepts(text) or (
            left > 0
            and constraint.realizable(text)
            and any(fits(text + c, left - 1) for c in "()x")
        )

    matchers = [constraint.matcher(vocabulary, max_tokens=6)]
    for matcher in matchers:
        text = matcher.text.decode()
        for token, letter in enumerate("()x"):
            assert matcher.allows(token) == (len(text) < 6 and fits(text + letter, 5 - len(text)))
            if matcher.allows(token):
                matchers.append(fork := matcher.fork())
                fork.advance(token)
    assert len(matchers) > 40


@pruner
def no_word_after_b(node):
    """After "b" every word is refused, but only once it is finished."""
    if type(node).__name__ == "Trap" and done(node):
        return EMPTY
    return node


def test_far_from_the_end_only_a_lenient_matcher_trusts_a_search_that_gave_up():
    grammar = Grammar(
        'start: "a" -> free | "b" WORD -> trap | "c" DIGIT -> trap\nWORD: /[a-z]+/\nDIGIT: "0"'
    )
    constraint, vocabulary = Constraint(grammar, no_word_after_b), vocabulary_of([*"abc0"])
    far, near, scores = (
        constraint.matcher(vocabulary, 500),
        constraint.matcher(vocabulary, 9),
        [1, 2, 3],
    )
    assert far.best(scores, 3) == near.lenient().best(scores, 3) == [0]
    assert far.lenient().best(scores, 3) == [1, 0]  # After "c" it is proved that nothing ends.
    (lost := far.lenient()).advance(1)
    assert far.has_ending and not lost.has_ending
    assert far.mask().tolist() == far.plain_mask().tolist() == [True, True, True, False, False]
    assert far.allows(1) and far.best(scores) == [0]


@pytest.mark.parametrize(
    ("constraint", "prefix", "least"),
    [
        (with_words(include=["dog"], exclude=["cat"]), "I saw a", 40_000),
        (with_words(exclude=["cat"]), "I saw a c", 40_000),
        (Constraint.from_json_schema({"items": {"type": "string"}}), '["a', 40_000),
        (Constraint.from_json_schema({"maxLength": 200}), '"a', 40_000),
        (Constraint.from_json_schema({"minLength": 9, "maxLength": 12}), '"a', 10_000),
        (declared_first(), "let a = ", 5),
    ],
)
def test_near_the_end_a_mask_is_wide_and_within_allows(
    tokenizer, monkeypatch, constraint, prefix, least
):
    monkeypatch.setattr(safe_mask, "_SECONDS", float("inf"))
    matcher = constraint.matcher(tokenizer, max_tokens=30, prefix=prefix)
    mask = matcher.mask()
    assert mask.sum() >= least and not (mask & ~matcher.plain_mask()).any()
    assert_mask_is_within_allows(matcher, sample=60)


def test_a_mask_that_runs_out_of_time_still_ends_the_text(tokenizer, monkeypatch):
    monkeypatch.setattr(safe_mask, "_SECONDS", 0.0)
    matcher = declared_first().matcher(tokenizer, max_tokens=6, prefix="let a = ")
    while not matcher.is_complete:
        matcher.advance(matcher.mask().nonzero()[0][-1])
    assert declared_first().accepts(matcher.text)


def test_a_budget_does_not_let_an_excluded_word_in(tokenizer):
    story, [cat] = with_words(include=["dog"], exclude=["cat"]), tokenizer.encode(" cat")
    for max_tokens in (4, 64, 500):
        assert not story.matcher(tokenizer, max_tokens, prefix="I saw a").mask()[cat]


@pytest.mark.parametrize("is_finished", [False, True])
def test_what_a_rule_avoids_is_written_only_if_nothing_else_will_do(is_finished):
    grammar = Grammar('start: item\n?item: SHORT -> short | "long" -> long\nSHORT: "s"')

    @rule
    def item(node, may_be_long):
        if isinstance(node, grammar.ast.Long):
            require(may_be_long)
        elif not is_finished or word(node.children[0]):
            avoid()

    @rule
    def start(node, may_be_long):
        item(narrow(node.children[0], item.given(may_be_long)), may_be_long)

    assert Constraint(grammar, start.given(True)).complete("") == "long"
    assert Constraint(grammar, start.given(False)).complete("") == "s"
