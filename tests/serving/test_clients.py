"""The real clients, on loopback."""

import json

import instructor
import openai
import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel, Field

from chopchop import Constraint, generate, load_model


class Person(BaseModel):
    name: str
    age: int = Field(le=130)


ADA = '{"name": "Ada", "age": 36}'
CALL = f'{{"name": "Person", "arguments": {ADA}}}'
TOOLS = [
    openai.pydantic_function_tool(Person),
    {"type": "function", "function": {"name": "stop"}},
]


def saying(text):
    return {"model": "parrot", "messages": [{"role": "user", "content": f"«{text}»"}]}


@pytest.fixture(scope="module")
def client(served):
    with openai.OpenAI(base_url=served.url, api_key="unused", max_retries=0) as client:
        yield client


def test_the_model_is_listed(client):
    assert [model.id for model in client.models.list()] == ["parrot"]
    assert client.models.retrieve("parrot").owned_by == "chopchop"
    with pytest.raises(openai.NotFoundError, match="This server has 'parrot'"):
        client.chat.completions.create(**saying("Hi") | {"model": "other"})


def test_a_reply_has_its_choices_and_their_usage(client):
    reply = client.chat.completions.create(**saying("Héllo"), n=2)
    assert [(c.index, c.message.content, c.finish_reason) for c in reply.choices] == [
        (0, "Héllo", "stop"),
        (1, "Héllo", "stop"),
    ]
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (10, 12)
    assert reply.choices[0].chopchop == {"stop_reason": "end", "forced": False}


def test_a_stream_adds_up_to_the_same_reply_under_a_seed(client):
    fields = saying("?") | {"seed": -5, "n": 2, "temperature": 1}
    fields["extra_body"] = {"chopchop": "regex", "chopchop_arguments": {"pattern": "[a-zé]{9}"}}
    whole = client.chat.completions.create(**fields)
    options = {"stream": True, "stream_options": {"include_usage": True}}
    *chunks, last = client.chat.completions.create(**fields, **options)
    texts = ["", ""]
    for [choice] in (chunk.choices for chunk in chunks):
        texts[choice.index] += choice.delta.content or ""
    assert texts == [choice.message.content for choice in whole.choices]
    assert len(chunks) > 18 and texts[0] != texts[1] and last.usage == whole.usage


def test_a_forced_ending_is_valid_and_marked(client):
    [choice] = client.chat.completions.parse(
        **saying('{"name": "Augusta Ada King, Countess'), response_format=Person, max_tokens=25
    ).choices
    assert choice.message.parsed.name.startswith("Aug")
    assert choice.finish_reason == "stop" and choice.chopchop["forced"]


def test_a_json_object_is_one(client):
    reply = client.chat.completions.create(**saying(ADA), response_format={"type": "json_object"})
    assert reply.choices[0].message.content == ADA
    reply = client.chat.completions.create(
        **saying("[1]"), response_format={"type": "json_object"}, max_tokens=9
    )
    assert isinstance(json.loads(reply.choices[0].message.content), dict)


@pytest.mark.parametrize(
    ("wish", "options", "names"),
    [
        ("Hello", {}, []),
        ('{"name": "stop"', {"tool_choice": "none"}, []),
        (f"[{CALL}, {CALL}]", {}, ["Person", "Person"]),
        ('[{"name": "stop"', {"parallel_tool_calls": False}, []),
        (CALL, {"tool_choice": "required"}, ["Person"]),
        ("", {"tool_choice": {"type": "function", "function": {"name": "stop"}}}, ["stop"]),
    ],
)
def test_tools_are_called_as_the_request_allows(client, wish, options, names):
    fields = saying(wish) | {
        "tools": TOOLS,
        "temperature": 0,
        "max_tokens": len(wish) + 40,
        **options,
    }
    [whole] = client.chat.completions.create(**fields).choices
    state = openai.lib.streaming.chat.ChatCompletionStreamState()
    for chunk in client.chat.completions.create(**fields, stream=True):
        state.handle_chunk(chunk)
    for choice in (whole, state.get_final_completion().choices[0]):
        calls = choice.message.tool_calls or []
        assert [call.function.name for call in calls] == names
        assert len({call.id for call in calls}) == len(names)
        assert (choice.message.content or "") == ("" if names else wish)
        assert choice.finish_reason == ("tool_calls" if names else "stop")
        for call in calls:
            arguments = call.function.arguments
            assert Person.model_validate_json(arguments) if names[0] == "Person" else arguments


def test_a_call_and_its_result_can_be_sent_back(client, server):
    fields = saying(CALL) | {"tools": TOOLS}
    message = client.chat.completions.create(**fields).choices[0].message
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": "«Saved»"}
    fields["messages"] += [message, result]
    assert client.chat.completions.create(**fields).choices[0].message.content == "Saved"
    assert CALL.encode() in server.model.passes[-1][0].rpartition(b"You have these tools")[2]


@pytest.mark.parametrize(
    ("mode", "wish"),
    [
        (instructor.Mode.TOOLS, CALL),
        (instructor.Mode.JSON_SCHEMA, ADA),
        (instructor.Mode.JSON, ADA),
    ],
)
def test_instructor(client, mode, wish):
    person = instructor.from_openai(client, mode).create(**saying(wish), response_model=Person)
    assert (person.name, person.age) == ("Ada", 36)


def test_langchain(server):
    chat = ChatOpenAI(base_url=server.url, api_key="unused", model="parrot", max_retries=0)
    assert "".join(chunk.content for chunk in chat.stream("«Hello»")) == "Hello"
    assert chat.invoke("«Hello»").usage_metadata["output_tokens"] == 5
    assert chat.with_structured_output(Person).invoke(f"«{ADA}»") == Person(name="Ada", age=36)
    [call] = chat.bind_tools([Person], tool_choice="any").invoke(f"«{CALL}»").tool_calls
    assert (call["name"], call["args"]) == ("Person", json.loads(ADA))


def test_our_hosted_backend(server):
    answers = Constraint.from_regex("yes|no")
    assert generate(server.url, "«yes»", answers).text == "yes"
    fields = {"chopchop": "regex", "chopchop_arguments": {"pattern": "yes|no"}}
    result = generate(load_model(server.url, extra_body=fields), "«nonsense»", answers)
    assert result.finished and result.text == "no"
