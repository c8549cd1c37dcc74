"""`generate` under a judge."""

import itertools
import math
import random

import pytest

from chopchop import Constraint, Objection, generate
from chopchop.decoding import Backtrack, Step
from tests.decoding.toys import END, ToyModel

BITS = Constraint.from_regex("[01]{4}")


def by_position(*chances):
    """A model of bits, with the chance of a 0 at each position."""

    def weights(text):
        if len(text) >= len(chances):
            return {END: 1}
        return {"0": chances[len(text)], "1": 1 - chances[len(text)]}

    return ToyModel(["0", "1"], weights)


def run(model, constraint, **options):
    """The result and its backtracks. The events must add up to its text."""
    events = []
    result = generate(model, "", constraint, on_event=events.append, **options)
    shown = options.get("prefix", "")
    for event in events:
        if isinstance(event, Backtrack):
            assert shown.startswith(event.text)
            shown = event.text
        elif isinstance(event, Step):
            shown += event.text
    assert shown == result.text
    return result, [event for event in events if isinstance(event, Backtrack)]


def test_it_backs_up_to_the_offset_however_sure_the_model_was_there():
    checked = BITS.checked_by(lambda text: text[1] == "1" or Objection("not 1", 1))
    result, [back] = run(by_position(0.6, 0.999, 0.6, 0.6), checked, temperature=0)
    assert (result.text, back.text, back.objection) == ("0100", "0", Objection("not 1", 1))
    assert result.stop_reason == "end" and result.objection is None
    assert result.steps[1].probability == pytest.approx(0.001)


def test_without_an_offset_the_texts_come_from_the_likeliest_down():
    chances, asked = (0.9, 0.55, 0.99, 0.7), []
    never = BITS.checked_by(lambda text: asked.append(text) or False)
    result, backs = run(by_position(*chances), never, temperature=0, max_backtracks=99)

    def chance(text):
        return -math.prod(abs(int(bit) - p) for bit, p in zip(text, chances, strict=True))

    assert asked == sorted(map("".join, itertools.product("01", repeat=4)), key=chance)
    assert backs[0].text == "0" and (result.stop_reason, result.backtracks) == ("dead_end", 15)


def test_an_offset_that_is_blamed_in_vain_is_given_up():
    digits = Constraint.from_regex("[01][0-9]")
    checked = digits.checked_by(lambda text: text[0] == "1" or Objection("too small", 1))
    weights = [{"0": 0.6, "1": 0.4}, {str(d): 10.0**-d for d in range(10)}, {END: 1}]
    result, _ = run(ToyModel("0123456789", lambda t: weights[len(t)]), checked, temperature=0)
    assert (result.text, result.backtracks) == ("10", 4)


def test_another_spelling_of_the_refused_text_is_not_worth_a_backtrack():
    weights = {"": {"ab": 0.5, "a": 0.4, "c": 0.1}, "a": {"b": 1}}
    model = ToyModel(["ab", "a", "b", "c"], lambda text: weights.get(text, {END: 1}))
    checked = Constraint.from_choices(["ab", "c"]).checked_by("c".__eq__)
    assert run(model, checked, temperature=0, max_backtracks=1)[0].text == "c"


def test_a_rival_is_found_behind_many_tokens_that_are_not_allowed():
    junk = [f"x{n}" for n in range(50)]
    first = {"a": 100, "b": 0.1} | dict.fromkeys(junk, 1)
    model = ToyModel(["a", "b", *junk], lambda text: {END: 1} if text else first)
    checked = Constraint.from_choices("a b".split()).checked_by("b".__eq__)
    assert run(model, checked, temperature=0)[0].text == "b"


@pytest.mark.parametrize("strategy", ["mask", "smc"])
def test_giving_up_keeps_the_text_and_says_why(strategy):
    checked = BITS.checked_by(lambda text: Objection(f"{text} is wrong", 2))
    model = by_position(0.5, 0.5, 0.5, 0.5)
    result, _ = run(model, checked, strategy=strategy, max_backtracks=3, seed=0)
    assert (result.finished, result.backtracks, result.value) == (False, 3, None)
    assert result.objection == Objection(f"{result.text} is wrong", 2)
    assert result.objection.reason in result.error


def test_a_judges_own_error_is_raised():
    with pytest.raises(ZeroDivisionError):
        generate(by_position(1, 1, 1, 1), "", BITS.checked_by(lambda text: 1 / 0))


@pytest.mark.parametrize("seed", range(40))
def test_the_one_text_that_the_judge_passes_is_found(seed):
    rng, asked = random.Random(seed), []
    prefix = rng.choice(["", "", "a"])
    wanted = prefix + "".join(rng.choices("aé", k=rng.randint(1, 2)))

    def judge(text):
        asked.append(text)
        return text == wanted or Objection("no", rng.choice([None, rng.randrange(5)]))

    tokens = ["a", "é", "aa", "aé", b"\xc3", b"\xa9"]
    model = ToyModel(tokens, {token: rng.random() for token in [END, *tokens]})
    options = rng.choice([{"temperature": 0}, {}, {"strategy": "smc", "particles": 2}])
    options |= {"prefix": prefix, "seed": seed, "max_backtracks": 200, "budget": seed % 3 > 0}
    result, _ = run(model, Constraint.from_regex("[aé]{1,3}").checked_by(judge), **options)
    assert result.finished and result.text == wanted and len(asked) == len(set(asked))
