"""Servers differ in the fields that they take, and in what they do with an answer's start."""

import json

import pydantic
import pytest

from chopchop import ChopChopError, Constraint, generate
from tests.decoding.hosted.fake_server import ask, by_request, prefills, says, sends, serving

YES_OR_NO, DIGITS = Constraint.from_regex("yes|no"), Constraint.from_regex("[0-9]+")


def reasoning_model(body):
    if "max_tokens" in body:
        return sends("'max_tokens' is not supported. Use 'max_completion_tokens' instead.", 400)
    if body.get("temperature", 1) != 1:
        return sends("'temperature' does not support this value with this model.", 400)
    return says("yes")


def test_a_reasoning_model_works_on_the_defaults():
    assert ask(YES_OR_NO, by_request(reasoning_model))[0].text == "yes"


def test_a_temperature_that_the_caller_chose_is_not_dropped_in_silence():
    with pytest.raises(ChopChopError, match="'temperature' does not support"):
        ask(YES_OR_NO, by_request(reasoning_model), temperature=0)


@pytest.mark.parametrize(
    ("pattern", "options", "pieces", "text"),
    [
        ("Answer: (yes|no)", {"prefix": "Answer: "}, [" yes"], "Answer: yes"),
        ("Answer: (yes|no)", {"prefix": "Answer: "}, ["yes"], "Answer: yes"),
        ("Answer: .*", {"prefix": "Answer: "}, [" ", "yes"], "Answer: yes"),
        ("a\n\nb", {"prefix": "a\n"}, ["\n", "b"], "a\n\nb"),
        ("(?s).*", {"prefix": "if x:\n  "}, ["\n", "    ", "y"], "if x:\n    y"),
        ("(?s).*", {"fence": "sql"}, ["\n", "1", "\n```"], "1"),
        ("(?s).*", {"fence": True}, ["py", "thon", "\n", "x", "\n```"], "x"),
        ("python|rust", {"fence": True}, ["python", "\n", "```"], "python"),
    ],
)
def test_a_template_may_trim_the_start_of_the_answer(pattern, options, pieces, text):
    result, [_] = ask(Constraint.from_regex(pattern), says(*pieces), owner="vllm", **options)
    assert (result.text, result.stop_reason) == (text, "end")


def completion(*pieces, **fields):
    choices = [*({"text": piece} for piece in pieces), {"finish_reason": "stop"}]
    return sends("".join(f"data: {json.dumps({'choices': [c], **fields})}\n\n" for c in choices))


@pytest.mark.parametrize(
    ("owner", "fields", "second"),
    [
        ("library", {}, "456"),
        ("someone", {"system_fingerprint": "fp_ollama"}, "456"),
        ("someone", {}, "123"),
    ],
)
def test_a_server_that_starts_over_is_not_taken_to_continue(owner, fields, second):
    script = completion("12", "x", **fields), completion(*second, **fields)
    result, requests = ask(DIGITS, *script, owner=owner, chat=False)
    assert (result.text, result.stop_reason) == (second, "end")
    assert requests[-1]["prompt"] != "Write it.12"


def test_a_server_that_is_known_to_continue_may_repeat_a_short_text():
    assert ask(DIGITS, says("12"), owner="vllm", prefix="12")[0].text == "1212"


@pytest.mark.parametrize("options", [{"prefix": "12345678"}, {"prefix": "1", "fence": "n"}])
def test_a_server_may_send_the_start_of_the_answer_back(options):
    start = "```n\n" * ("fence" in options) + options["prefix"]
    result, _ = ask(DIGITS, says(*start, "9"), owner="llamacpp", **options)
    assert result.text == options["prefix"] + "9"


@pytest.mark.parametrize(
    "objection",
    [
        sends("Assistant response prefill is incompatible with enable_thinking.", 400),
        sends("Assistant response prefill is incompatible with enable_thinking.", 500),
        sends("The last message must be the user's.", 422),
        says({"reasoning": "yes"}),
    ],
)
def test_a_server_that_will_not_continue_is_asked_again(objection):
    result, requests = ask(YES_OR_NO, objection, says("yes"), owner="llamacpp", fence=True)
    assert (result.text, result.stop_reason, prefills(requests)) == ("yes", "end", ["```\n", ""])


def test_template_options_join_those_of_the_model():
    load = {"extra_body": {"chat_template_kwargs": {"a": 1, "b": 1}}}
    _, [request] = ask(YES_OR_NO, says("yes"), load=load, template_options={"b": 2})
    assert request["chat_template_kwargs"] == {"a": 1, "b": 2}


@pytest.mark.parametrize("instruct", [True, False])
def test_the_model_is_shown_the_schema_unless_the_caller_declines(instruct):
    constraint = Constraint.from_json_schema({"properties": {"surname": {"type": "string"}}})
    _, [request] = ask(constraint, says("{}"), instruct=instruct)
    assert ("surname" in request["messages"][0]["content"]) == instruct


def test_openais_forms_of_a_message_reach_the_server():
    class Dumped(pydantic.BaseModel):
        model_config = {"extra": "allow"}

    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    parts = [{"type": "text", "text": "Cold?"}, {"type": "image_url", "image_url": {"url": "a"}}]
    sent = [
        {"role": "developer", "content": "Be brief."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "-3"},
        {"role": "user", "content": parts},
    ]
    chat = [Dumped(**sent[0]), sent[1] | {"tool_calls": [Dumped(**call)]}, *sent[2:]]
    with serving(says("yes")) as server:
        assert generate(server.url, chat, YES_OR_NO).text == "yes"
        assert generate(server.url, chat, YES_OR_NO, prefix="y").text == "yes"
    assert server.requests[0]["messages"] == sent
    assert server.requests[1]["messages"][-1]["content"][-1]["text"].endswith("this:\ny")
