"""Healing, the fence, the caps on ignored text, and thinking."""

import json
import re

import pytest

from chopchop import ChopChopError, Constraint, Grammar, generate
from chopchop.decoding import Step, Thought
from tests.decoding.toys import END, ToyModel, scripted

WORDS = Constraint(
    Grammar('start: WORD+ "."\nWORD: /[a-zé]+/\n%ignore /[ \\n]+/\n%ignore /#.*\\n/')
)
DIGITS = Constraint(Grammar("start: /[0-9]+/"))


@pytest.mark.parametrize("constraint", [WORDS, None])
def test_the_last_token_of_the_prefix_is_healed(constraint):
    model = scripted("say", " hello", ".", others=[" ", "x"])
    result = generate(model, "", constraint, prefix="say ")
    assert result.text == "say hello."
    assert [step.text for step in result.steps] == ["hello", "."]
    assert model.calls[0] == ["say"]
    generate(model, "", constraint, prefix="say ", heal=False, max_tokens=2)
    assert ["say "] in model.calls


def test_a_healed_token_that_is_written_again_costs_nothing():
    model = scripted("a", ".", others=["ab"])
    result = generate(model, "", WORDS, prefix="a", max_tokens=1)
    assert (result.text, model.decode(result.tokens), result.stop_reason) == ("a.", ".", "end")


def test_a_wrong_prefix_is_an_error():
    with pytest.raises(ChopChopError):
        generate(scripted("1", "a", others=["ab"]), "", DIGITS, prefix="1a")


def test_a_character_may_be_split_between_tokens():
    order = {"": b"\xc3", "\ufffd": b"\xa9", "é": ".", "é.": END}
    model = ToyModel([b"\xc3", b"\xa9", ".", "a"], lambda text: {order[text]: 1})
    assert [step.text for step in generate(model, "", WORDS).steps] == ["", "é", "."]
    assert generate(model, "", WORDS, max_tokens=1, budget=False).text == ""


def test_the_first_space_of_sentencepiece_is_dropped_only_at_the_start_of_the_answer():
    def rule(text):
        return {END if "1" in text else " 1": 1}

    model = ToyModel([" 1", "1", "```\n"], rule, drops_first_space=True)
    assert generate(model, "", DIGITS).tokens == [1]
    assert generate(model, "", None).text == "1"
    assert generate(model, "", None, fence=True).text == " 1"


@pytest.mark.parametrize("mask_after", [0, None])
@pytest.mark.parametrize(
    ("constraint", "script", "text"),
    [
        (WORDS, ["a", ".", "\n", "```", "more"], "a.\n"),
        (None, ["a", "```", "\n", "``", "`", "more"], "a```\n"),
        (None, ["a", "\n```", "more"], "a"),
        (None, ["a", "\n", "`", "`", "`"], "a\n"),
        (DIGITS, ["1", "\n", "```"], "1"),
        (DIGITS, ["1", "```"], "1"),
    ],
)
def test_the_closing_fence_is_the_end(constraint, script, text, mask_after):
    model = scripted("```ts\n", *script)
    result = generate(model, "", constraint, fence="ts", mask_after=mask_after)
    assert (result.text, result.stop_reason) == (text, "end")
    assert result.ending.token != 0


def test_the_fence_does_not_close_on_an_unfinished_text():
    model = scripted("```\n", "a", "\n", "```", others=["."])
    result = generate(model, "", WORDS, fence=True, temperature=0, max_tokens=9, min_mass=0)
    assert WORDS.accepts(result.text)
    assert result.steps[2].refused[0].text == "```"


def test_endless_white_space_is_capped_and_the_model_goes_on():
    model = ToyModel(
        [" " * n for n in range(1, 30)] + ["a", "."],
        lambda text: (
            {END: 1} if "." in text else {" " * n: 9 for n in range(1, 30)} | {"a": 1, ".": 2}
        ),
    )
    result = generate(model, "", WORDS, temperature=0, max_blank=5)
    assert (result.text, result.stop_reason) == ("     a     .", "end")
    assert WORDS.accepts(" " * 500 + "a.")


def test_an_endless_comment_is_capped():
    model = ToyModel(list("#!\na."), lambda text: {"!" if text else "#": 1, END: 1e-9})
    result = generate(model, "", WORDS, temperature=0, max_ignored=10, min_mass=0)
    assert result.finished and result.text.startswith("#" + "!" * 9 + "\n")


def test_the_longest_runs_in_real_solutions_are_those_that_the_docs_give(data):
    strings = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`"""
    ignored = re.compile(strings + r"|((?:\s|//[^\n]*|/\*[\s\S]*?\*/)+)")
    lines = (data / "typescript_tasks/solutions.jsonl").read_bytes().splitlines()
    runs = [run.encode() for line in lines for run in ignored.findall(json.loads(line)["code"])]
    blanks = [blank for run in runs for blank in re.findall(rb"\s+", run)]
    assert (len(lines), max(map(len, runs)), max(map(len, blanks))) == (929, 336, 52)


def test_white_space_that_is_not_ignored_has_no_cap():
    quoted = Constraint(Grammar("start: /'[ ]*'/\n%ignore \" \""))
    assert generate(scripted(*"'      '"), "", quoted, max_blank=2).text == "'      '"


@pytest.mark.parametrize(
    ("script", "options", "thought"),
    [
        (["Hm", ".", "\n", "```\n", "4", "2"], {"fence": True}, "Hm.\n"),
        (["Hm", "<", "</", "think", ">", "\n", "4", "2"], {"think_until": "</think>"}, "Hm<"),
    ],
)
def test_the_thought_is_kept_apart_from_the_text(script, options, thought):
    events = []
    result = generate(
        scripted(*script),
        "",
        DIGITS,
        think_tokens=9,
        max_tokens=2,
        on_event=events.append,
        **options,
    )
    assert (result.thought, result.text, result.stop_reason) == (thought, "42", "end")
    assert "".join(event.text for event in events if isinstance(event, Thought)) == thought
    assert "".join(event.text for event in events if isinstance(event, Step)) == "42"


def test_a_thought_that_runs_out_of_budget_is_closed_for_the_model():
    model = ToyModel(["Hm", "\n", "```\n", "4"], {"Hm": 1, "4": 1e-9})
    result = generate(model, "", DIGITS, fence=True, think_tokens=3, max_tokens=1, prefix="4")
    assert (result.thought, result.text) == ("HmHmHm", "44")
    assert ["HmHmHm\n```\n4"] in model.calls
