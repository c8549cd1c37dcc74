"""The text is the model's answer: no part of its thought, its talk or a reply that was refused."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chopchop import Constraint
from tests.decoding.hosted.fake_server import ask, says

YES_OR_NO, DIGITS = Constraint.from_regex("yes|no"), Constraint.from_regex("[0-9]+")


def cut(reply, size):
    return [reply[start : start + size] for start in range(0, len(reply), size)]


@settings(max_examples=60)
@given(
    tags=st.sampled_from([("<think>", "</think>"), ("\n[THINK]", "[/THINK]")]),
    thought=st.lists(st.sampled_from(["```\n", "41", "\n", "<", "/think", "No."])).map("".join),
    constraint=st.sampled_from([DIGITS, None]),
    owner=st.sampled_from(["someone", "vllm"]),
    fence=st.booleans(),
    size=st.integers(1, 12),
)
def test_the_answer_comes_after_the_thought(tags, thought, constraint, owner, fence, size):
    reply = f"{tags[0]}{thought}{tags[1]}\n\n" + ("```\n42\n```" if fence else "42")
    result, [_] = ask(constraint, says(*cut(reply, size)), owner=owner, fence=fence)
    assert (result.text, result.stop_reason, result.thought) == ("42", "end", thought)


@pytest.mark.parametrize(
    ("reply", "fence"),
    [
        ("First:\n```\n41\n```\nNo.</think>\n\n```\n42\n```", True),
        ("First:\n```\nx\n```\nNo.</think>\n\n```\n42\n```", True),
        ("Okay, 41?</think>\n\n42", None),
    ],
)
def test_a_thought_that_the_template_opened_is_not_the_answer(reply, fence):
    result, _ = ask(DIGITS, says(*cut(reply, 3)), fence=fence)
    assert (result.text, result.stop_reason) == ("42", "end") and result.thought


def test_a_thought_that_never_closes_is_no_empty_answer():
    assert not ask(Constraint.from_regex("[0-9]*"), says("<think>", "41"))[0].finished


def test_a_tag_that_the_constraint_spells_out_is_text():
    constraint = Constraint.from_regex("<think>[a-z]*</think>[0-9]")
    assert ask(constraint, says("<think>", "a", "</think>", "1"))[0].text == "<think>a</think>1"


@pytest.mark.parametrize("thought", [[], [{"reasoning": "It is."}]])
@pytest.mark.parametrize("pieces", [[("\n\n", {"\n\n": 0, "no": -9}), "yes"], [" yes"]])
def test_white_space_before_the_answer_forces_no_other(thought, pieces):
    result, [_] = ask(YES_OR_NO, says(*thought, *pieces), owner="vllm")
    assert (result.text, result.stop_reason) == ("yes", "end")


def test_the_alternatives_of_a_first_word_lose_their_space_too():
    script = says((" maybe", {" maybe": -1, " ": -2, " yes": -3})), says()
    result, _ = ask(YES_OR_NO, *script, owner="vllm", temperature=0)
    assert (result.text, result.stop_reason) == ("yes", "end")


@pytest.mark.parametrize(
    "token", ["<｜end▁of▁sentence｜>", "<eos>", "</think>", "[INST]", "<0x0A>", "<unused7>", "[e~["]
)
def test_a_special_token_among_the_alternatives_is_not_text(token):
    script = says('"Hi', ("\n", {"\n": 0, token: -9, '"': -18})), says()
    result, _ = ask(Constraint.from_regex('".*"'), *script, owner="vllm", temperature=0)
    assert result.text == '"Hi"'


def test_only_an_end_token_among_the_alternatives_ends_the_text():
    script = says("1", ("x", {"x": 0, "<|im_start|>": -1, "2": -2})), says()
    assert ask(DIGITS, *script, owner="vllm", temperature=0)[0].text == "12"


def test_top_k_counts_the_allowed_alternatives_as_for_a_local_model():
    script = says(("x", {"x": 0, "1": -1, "2": -1.01, "3": -1.02})), says()
    for seed in range(4):
        assert ask(DIGITS, *script, owner="vllm", top_k=1, seed=seed)[0].text == "1"


@pytest.mark.parametrize("reply", ["4.5", "4,5", "4, 5", "4/5", "4 or 5", "4%", "4\n5", "4,"])
def test_a_refused_reply_is_not_cut_down_to_an_accepted_one(reply):
    rating = Constraint.from_regex("[1-5]")
    assert not ask(rating, says(*reply))[0].finished
    assert ask(rating, says(*reply), says("5"))[0].text == "5"
    # Where the server continues, the text is ended by force, which the result says.
    rest = says(*reply[1:])
    assert ask(rating, says(*reply), rest, owner="vllm")[0].stop_reason == "budget"
    assert not ask(rating, says(*reply), rest, owner="vllm", budget=False)[0].finished


@pytest.mark.parametrize("ending", [".", "!\n", " "])
def test_a_full_stop_after_the_answer_is_taken_off(ending):
    result, [_] = ask(YES_OR_NO, says("yes", ending))
    assert (result.text, result.stop_reason) == ("yes", "end")
