"""Calls in a model's own format, with small templates in the manner of real families."""

import json
import random

import jsonschema
import numpy as np
import pytest

from chopchop.serving.answers import Answer
from chopchop.serving.call_formats import call_format_of
from chopchop.serving.chat_request import parse_request
from chopchop.serving.choices import joined
from chopchop.serving.plans import plan_for
from chopchop.serving.tools import ToolUser
from tests.serving.parrot import END, Parrot


def parameters(arguments):
    values = {k: v if isinstance(v, str) else json.dumps(v) for k, v in arguments.items()}
    return "".join(f"<parameter={k}>\n{v}\n</parameter>\n" for k, v in values.items())


def each(write, between=""):
    return lambda calls: between.join(write(**call) for call in calls)


def only_one(calls):
    [call] = calls
    return json.dumps({"name": call["name"], "parameters": call["arguments"]})


# How each family writes a list of calls, and which of its tags are special tokens.
FAMILIES = {
    "Qwen3": (each(lambda **call: f"<tool_call>\n{json.dumps(call)}\n</tool_call>", "\n"), ()),
    "Qwen3.5": (
        each(lambda name, arguments: f"<call>\n<function={name}>\n{parameters(arguments)}</call>"),
        (),
    ),
    "Mistral Nemo": (
        lambda calls: "[CALLS]" + json.dumps([call | {"id": "call00000"} for call in calls]),
        ("[CALLS]",),
    ),
    "Ministral": (
        each(lambda name, arguments: f"[CALLS]{name}[ARGS]{json.dumps(arguments)}"),
        ("[CALLS]", "[ARGS]"),
    ),
    "Llama 3": (only_one, ()),
}
SCHEMA = {
    "type": "object",
    "properties": {
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None},
        "city": {"type": "string", "description": "Where."},
        "unit": {"$ref": "#/$defs/Unit"},
        "code": {"type": "string", "pattern": "^[A-Z]{2}$"},
        "days": {"type": "array", "items": {"type": "integer", "minimum": 1}, "maxItems": 2},
    },
    "required": ["city"],
    "additionalProperties": False,
    "$defs": {"Unit": {"enum": ["C", "F", 0]}},
}
TOOLS = [{"function": {"name": "weather", "parameters": SCHEMA}}, {"function": {"name": "stop"}}]
CALLS = [
    {
        "name": "weather",
        "arguments": {"note": None, "city": '7 "a"\n<b>', "unit": "C", "days": [1]},
    },
    {"name": "stop", "arguments": {}},
    {"name": "weather", "arguments": {"note": "5", "city": "null"}},
]


def user_of(write, special=()):
    def template(messages, tools=None, add_generation_prompt=False, **_):
        text = f"[tools]{json.dumps(tools)}" if tools else ""
        for message in messages:
            calls = [call["function"] for call in message.get("tool_calls", ())]
            text += f"[{message['role']}]{message['content']}{write(calls) if calls else ''}[/]"
        return text + "[assistant]" * add_generation_prompt

    model = Parrot(template, special)
    return ToolUser(model, call_format_of(model))


def answer(user, wish, **fields):
    """The choice, which is put together from a stream."""
    body = {"messages": [{"role": "user", "content": f"«{wish}»"}], "tools": TOOLS, "stream": True}
    request, chunks = parse_request(json.dumps(body | {"temperature": 0} | fields).encode()), []
    Answer(user.model, request, plan_for(request, {}, user), chunks.append).write(500)
    choice = joined(0, [choice for chunk in chunks for choice in chunk["choices"]])
    calls = [call["function"] for call in choice["message"].get("tool_calls", ())]
    return choice["message"]["content"], [
        c | {"arguments": json.loads(c["arguments"])} for c in calls
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_what_the_template_would_write_is_read_back(family):
    write, special = FAMILIES[family]
    user, is_bare = user_of(write, special), family == "Llama 3"
    calls, talk = (CALLS[:1], None) if is_bare else (CALLS, "Well [so] <t")
    assert answer(user, (f"{talk}\n" if talk else "") + write(calls)) == (talk, calls)
    prompt = user.model.passes[0][0]
    assert prompt.startswith(b'[tools][{"type": "function"') and b"You have" not in prompt
    assert answer(user, "No {call} <") == ("No {call} <", [])
    stops = CALLS[1:2] * (1 if is_bare else 2)
    assert answer(user, write(stops), parallel_tool_calls=False) == (None, stops[:1])


def test_a_special_token_is_written_as_that_token():
    user, read = user_of(*FAMILIES["Ministral"]), []
    predict = user.model._predict
    user.model._predict = lambda sequences: predict(read.append(sequences[0]) or sequences)
    named = {"function": {"name": "stop"}}
    assert answer(user, "Hi", tool_choice=named, max_tokens=8) == (None, [CALLS[1]])
    assert [token for token in read[-1] if token > END] == [END + 1, END + 2]


@pytest.mark.parametrize("family", ["Qwen3.5", "Mistral Nemo", None])
def test_whatever_the_model_wants_a_call_follows_its_schema(family):
    user, rng = user_of(*FAMILIES.get(family, [repr])), np.random.default_rng(0)
    fields = {"messages": [{"role": "user", "content": ""}], "tool_choice": "required"}
    request = parse_request(json.dumps(fields | {"tools": TOOLS[:1]}).encode())
    replies = plan_for(request, {}, user).tools
    for budget in random.Random(0).sample(range(80, 200), 3):
        matcher = replies.constraint.matcher(replies.model.vocabulary, budget)
        scores = np.zeros(len(matcher.vocabulary))
        scores[[*b'<>"\n,}', END]] = 2
        while (token := matcher.best(scores + rng.gumbel(size=len(scores)))[0]) != END:
            matcher.advance(token)
        content, calls = replies.read(matcher.text.decode())
        assert calls and not content
        for _, arguments in calls:
            jsonschema.validate(json.loads(arguments), SCHEMA)


def test_a_schema_that_ties_two_arguments_is_asked_for_as_json():
    user = user_of(*FAMILIES["Qwen3.5"])
    tied = SCHEMA | {"dependentRequired": {"city": ["unit"]}}
    tools = [{"function": {"name": "weather", "parameters": tied}}]
    assert answer(user, json.dumps(CALLS[0]), tools=tools) == (None, CALLS[:1])
    assert b"You have these tools" in user.model.passes[0][0]


@pytest.mark.parametrize("family", ["Qwen3", "Llama 3"])
def test_a_reply_that_calls_no_tool_keeps_to_the_response_format(family):
    user = user_of(write := FAMILIES[family][0])
    fields = {"response_format": {"type": "json_object"}, "max_tokens": 90}
    assert answer(user, write(CALLS[1:2]), **fields) == (None, CALLS[1:2])
    assert answer(user, '{"a": 1}', **fields) == ('{"a": 1}', [])


def test_a_thought_is_given_only_when_it_is_asked_for():
    def template(messages, add_generation_prompt, **_):
        return "".join(m["content"] for m in messages) + "<think>" * add_generation_prompt

    user, chunks = ToolUser(Parrot(template), None), []
    for fields in ({}, {"reasoning_effort": "low"}):
        body = {"messages": [{"role": "user", "content": "«a»..."}], "max_tokens": 7} | fields
        request = parse_request(json.dumps(body).encode())
        Answer(user.model, request, plan_for(request, {}, user), chunks.append).write(500)
        message = joined(0, [c for chunk in chunks for c in chunk["choices"]])["message"]
        texts = message.get("reasoning_content"), message["content"]
        assert texts == (("aaa", "aaaa") if fields else (None, "a" * 7))
        assert chunks.pop()["usage"]["completion_tokens"] == 7
        chunks.clear()
