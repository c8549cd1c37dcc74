"""Beam search, against the enumeration of all runs of tokens."""

import math
import random
import re
from collections import defaultdict

import pytest

from chopchop import ChopChopError, Constraint, Vocabulary, generate
from tests.decoding.toys import END, ToyModel

TOKENS = ["a", "b", "c", "ab"]
PATTERN = "(ab|c)+a?"


def random_model(seed, tokens=TOKENS):
    def chances(text):
        rng = random.Random(f"{seed} {text}")
        weights = {token: rng.random() ** 2 for token in [END, *tokens]}
        return {token: weight / sum(weights.values()) for token, weight in weights.items()}

    return ToyModel(tokens, chances)


def enumerated(model, accepts, most_tokens):
    """For each accepted text, the probability and the length of each way to spell it."""
    spellings, runs = defaultdict(list), [("", 1.0, 0)]
    for text, chance, length in runs:
        chances = model.next_probabilities(text)
        if accepts(text):
            spellings[text].append((chance * chances[END], length + 1))
        if length < most_tokens:
            runs += [(text + t, chance * chances[t], length + 1) for t in model.names[1:]]
    return spellings


def beam(model, constraint, **options):
    return generate(model, "", constraint, strategy="beam", **options)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("pattern", "options"),
    [(PATTERN, {}), (PATTERN, {"length_penalty": 1}), (PATTERN, {"budget": False}), (None, {})],
)
def test_wide_beams_find_every_text_with_its_own_probability(seed, pattern, options):
    model, power = random_model(seed), options.get("length_penalty", 0)
    spellings = enumerated(model, re.compile(pattern or ".*").fullmatch, 3)
    scores = {
        text: math.log(sum(chance for chance, _ in ways)) / max(ways)[1] ** power
        for text, ways in spellings.items()
    }
    constraint = pattern and Constraint.from_regex(pattern)
    result = beam(model, constraint, beams=400, max_tokens=3, **options)
    assert {each.text: each.score for each in result.candidates} == pytest.approx(scores)
    assert [each.text for each in result.candidates] == sorted(scores, key=scores.get)[::-1]
    assert result.finished and result.text == result.candidates[0].text
    assert len(model.calls) == 4


@pytest.mark.parametrize("seed", range(10))
def test_one_beam_is_greedy_and_any_number_finish_inside_the_budget(seed):
    constraint, model = Constraint.from_regex(PATTERN), random_model(seed)
    greedy = generate(model, "", constraint, temperature=0, max_tokens=5)
    one = beam(model, constraint, beams=1, max_tokens=5)
    assert (one.tokens, one.stop_reason) == (greedy.tokens, greedy.stop_reason)
    three = beam(model, constraint, beams=3, max_tokens=5, prefix="a")
    assert three.finished and len(three.tokens) <= 5 and len(three.candidates) == 3
    assert all(re.fullmatch(PATTERN, each.text) for each in three.candidates)


def test_a_path_pays_for_the_token_that_was_forced_on_it():
    chances = {"": {"a": 0.7, "b": 0.3}, "a": {"y": 0.99, "x": 0.01}, "b": {"y": 1}}
    model = ToyModel("abxy", lambda text: chances.get(text, {END: 1}))
    constraint = Constraint.from_choices(["ax", "by"])
    assert generate(model, "", constraint, temperature=0).text == "ax"
    result = beam(model, constraint, beams=2)
    assert result.text == "by" and ["a", "b"] in model.calls
    assert [each.probability for each in result.candidates] == pytest.approx([300 / 307, 7 / 307])


@pytest.mark.parametrize("seed", range(20))
def test_as_many_beams_as_choices_find_them_all(seed):
    rng = random.Random(seed)
    choices = {"".join(rng.choices("ab", k=rng.randint(1, 5))) for _ in range(4)}
    model = random_model(seed, ["a", "b", "aa", "ab", "ba", "aab", "bab"])
    result = beam(model, Constraint.from_choices(choices), beams=len(choices))
    assert {each.text for each in result.candidates} == choices
    assert sum(each.probability for each in result.candidates) == pytest.approx(1)


def test_all_end_tokens_count_for_a_text():
    model = ToyModel(["a", None], {END: 0.2, None: 0.3, "a": 0.5})
    model.vocabulary = Vocabulary([None, b"a", None], [0, 2])
    [only] = beam(model, Constraint.from_regex("a"), beams=1).candidates
    assert only.score == pytest.approx(math.log(0.25))


def test_a_judge_filters_the_candidates_and_is_satisfied_later_if_none_passes():
    model, constraint = random_model(0), Constraint.from_regex("[abc]{2}")
    best, *others = (each.text for each in beam(model, constraint, beams=9).candidates)
    result = beam(model, constraint.checked_by(best.__ne__), beams=9)
    assert [each.text for each in result.candidates] == others and result.text == others[0]
    result = beam(model, constraint.checked_by(others[-1].__eq__), beams=2)
    assert (result.text, result.finished, result.candidates) == (others[-1], True, ())
    result = beam(model, constraint.checked_by(lambda text: False), max_backtracks=0)
    assert not result.finished and result.objection is not None and len(result.text) == 2


def test_beams_lead_into_a_suffix():
    result = beam(random_model(1), Constraint.from_regex("a+b+c"), suffix="bc", max_tokens=3)
    assert len(result.candidates) == 4
    assert all(re.fullmatch("a+b+c", each.text) for each in result.candidates)


def test_a_model_that_never_ends_is_cut_off_without_a_constraint():
    result = beam(ToyModel("ab", {"a": 3, "b": 2, END: 1e-9}), None, beams=2, max_tokens=3)
    assert (result.text, result.stop_reason) == ("aaa", "max_tokens")


@pytest.mark.parametrize("option", [{"beams": 0}, {"length_penalty": -1}, {"top_k": 5}])
def test_a_wrong_option_is_named(option):
    with pytest.raises(ChopChopError, match=next(iter(option))):
        beam(random_model(0), None, **option)


def test_a_beam_still_finishes_when_the_budget_refuses_far_more_tokens_than_it_tries():
    """The model likes each of 90 openings better than `z`, and only `z` fits the budget."""
    openings = [f"{number:02}" for number in range(90)]
    chances = {END: 0.05, "z": 0.001, "!": 0.049} | dict.fromkeys(openings, 0.01)
    model = ToyModel([*openings, "z", "!"], lambda text: chances)
    result = beam(model, Constraint.from_regex("[0-9]{2}!!!|z"), max_tokens=2)
    assert [each.text for each in result.candidates] == ["z"] and result.finished


def test_a_beam_that_the_budget_has_cornered_is_not_searched_at_each_later_step():
    """Every digit is likelier than the `!` that has to come six times, and none fits."""
    digits = list("0123456789")
    model = ToyModel([*digits, "!"], {END: 0.01, "!": 0.01} | dict.fromkeys(digits, 0.098))
    result = beam(model, Constraint.from_regex("([0-9]*!){6}"), max_tokens=6)
    assert result.text == "!!!!!!" and result.stop_reason == "budget"
    assert result.tries[0] > 4 and max(result.tries[1:]) <= 2  # The end, and the witness.
