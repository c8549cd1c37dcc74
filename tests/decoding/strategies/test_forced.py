"""Text about which the model has no choice."""

import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chopchop import Constraint, Vocabulary, generate
from chopchop.decoding.model import shared_length
from chopchop.decoding.strategies.forced import forced_tokens
from tests.decoding.toys import scripted

ANSWER = Constraint.from_regex("[ab] is the answer: [0-9]")
SCRIPT = ["b", " is", " the", " answer", ":", " 7"]


def test_forced_tokens_are_read_in_one_pass_and_the_last_is_left_to_the_model():
    model = scripted(*SCRIPT, others=["a", " ", "1"])
    result = generate(model, "", ANSWER)
    assert [step.text for step in result.steps] == SCRIPT and result.stop_reason == "end"
    assert model.calls == [[""], ["b is the answer:"], ["b is the answer: 7"]]


@pytest.mark.parametrize("options", [{"measure_mass": True}, {"strategy": "smc"}])
def test_the_model_is_asked_about_every_token_where_its_probabilities_are_needed(options):
    result = generate(scripted(*SCRIPT), "", ANSWER, **options)
    assert [step.probability for step in result.steps] == pytest.approx([1] * len(SCRIPT))


def test_forced_tokens_stop_at_max_tokens():
    result = generate(scripted(*SCRIPT), "", ANSWER, max_tokens=3, budget=False)
    assert (result.text, result.stop_reason) == ("b is the", "max_tokens")


@given(st.sets(st.text("abc", min_size=2, max_size=3), max_size=4), st.text("abc", max_size=6))
def test_no_token_can_straddle_the_end_of_the_forced_tokens(longer, text):
    tokens = [token.encode() for token in ["a", "b", "c", *sorted(longer)]]
    vocabulary = Vocabulary(tokens, [len(tokens)])
    written = vocabulary.text(forced_tokens(text.encode(), vocabulary, lambda _: [])).decode()
    assert text.startswith(written)
    for start, token, rest in product(range(len(written)), longer, product("abc", repeat=2)):
        if (text + "".join(rest)).startswith(token, start):
            assert start + len(token) <= len(written)


def test_a_required_key_and_a_constant_take_one_pass_each():
    schema = {"properties": {"one_long_key": {"const": "a/é_😀_b"}}, "required": ["one_long_key"]}
    constraint = Constraint.from_json_schema(schema | {"additionalProperties": False})
    model = scripted('{"', "one", "_", "long", "_", "key", '":"', *"a/é_😀_b", '"}')
    assert generate(model, "", constraint).value == {"one_long_key": "a/é_😀_b"}
    assert len(model.calls) == 4


@given(st.sets(st.text('ab/"\n\\é😀😁', max_size=3), min_size=1, max_size=3))
def test_forced_json_text_is_the_common_start_of_the_values(values):
    constraint = Constraint.from_json_schema({"enum": sorted(values)})
    forced = constraint.matcher(Vocabulary([b"a"], [1]), prefix='"').forced_json_text().decode()
    rests = [json.dumps(value, ensure_ascii=False)[1:] for value in values]
    common = min(rests)[: shared_length(min(rests), max(rests))]
    assert forced == common.partition("\\")[0]
