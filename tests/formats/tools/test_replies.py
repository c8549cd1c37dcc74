import datetime as dt
import pickle
from decimal import Decimal
from typing import Annotated, Literal, TypedDict, Unpack

import pytest
from pydantic import BaseModel, Field, model_validator

from chopchop import ChopChopError, generate
from chopchop.formats import ToolCall, tool_call, tool_definitions, unique
from tests.decoding.toys import scripted
from tests.formats.marks import assert_refused_at_mark


def forecast(city: str, /, day: dt.date, unit: Literal["C", "F"] = "C"):
    """The weather in a city."""
    return city, day.isoformat(), unit


SEARCH = {
    "type": "function",
    "function": {
        "name": "search",
        "parameters": {
            "type": "object",
            "properties": {"limit": {"$ref": "#/$defs/small"}},
            "required": ["limit"],
            "additionalProperties": False,
            "$defs": {"small": {"type": "integer", "maximum": 9}},
        },
    },
}
TOOLS = [forecast, SEARCH, {"name": "stop"}]


def test_a_call_to_a_function_is_parsed_and_can_be_run():
    text = '{"name": "forecast", "arguments": {"city": "Oslo", "day": "2025-01-31"}}'
    assert tool_call(TOOLS).accepts(text)
    call = tool_call(TOOLS).read_value(text)
    assert call == ToolCall("forecast", {"city": "Oslo", "day": dt.date(2025, 1, 31)})
    assert call.run() == ("Oslo", "2025-01-31", "C")


@pytest.mark.parametrize(
    "marked",
    [
        '{"name":"s‸leep"',
        '{"name":"search","arguments":{"‸city"',
        '{"name":"search","arguments":{"limit":1‸0',
        '{"name":"stop","arguments":{‸"now"',
        '{"name":"forecast","arguments":{"city":"Oslo"‸}',
    ],
)
def test_a_tool_takes_only_its_own_arguments(marked):
    assert_refused_at_mark(tool_call(TOOLS), marked)


def test_definitions_describe_functions_and_mean_the_same():
    definitions = tool_definitions([forecast])
    assert definitions[0]["function"]["description"] == "The weather in a city."
    assert tool_call(definitions).complete("") == tool_call([forecast]).complete("")


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([], "at least one"),
        (forecast, "a list of tools"),
        ([forecast, forecast], "two tools are called 'forecast'"),
        ([lambda: 1], "needs a name"),
        ([forecast, {"name": "f", "parameters": {"type": "string"}}], "'f' admit no object"),
        ([{"name": "f", "parameters": {"minLength": -1}}], "tool 'f': minLength at #/minLength"),
    ],
)
def test_mistakes_in_tools_are_named(tools, message):
    with pytest.raises(ChopChopError, match=message):
        tool_call(tools)


def find(
    query: Annotated[str, "What to look for."],
    _page: int = 1,
    price: Decimal = Field(gt=0, description="The most to pay."),  # noqa: B008
    limit: int = Field(5, ge=1, le=20, alias="top"),
):
    return query, _page, price, limit


class Book(BaseModel):
    """Reserve a table."""

    guests: int = Field(le=4)
    children: int = Field(0, alias="kids")

    @model_validator(mode="after")
    def has_an_adult(self):
        if self.children >= self.guests:
            raise ValueError("an adult must come")
        return self


def test_a_field_as_a_default_keeps_its_bounds_description_and_default():
    calls, start = tool_call([find]), '{"name":"find","arguments":{"query":"tea"'
    assert_refused_at_mark(calls, start + "‸}")
    assert_refused_at_mark(calls, start + ',"price":1,"top":2‸1')
    run = calls.read_value(start + ',"price":0.10000000000000000010}}').run()
    assert repr(run) == repr(("tea", 1, Decimal("0.10000000000000000010"), 5))
    shown = tool_definitions([find])[0]["function"]["parameters"]["properties"]
    assert shown["query"]["description"] == "What to look for."
    assert shown["price"]["description"] == "The most to pay."
    assert (shown["_page"]["default"], shown["top"]["default"]) == (1, 5)


def test_a_model_as_a_tool_keeps_its_rules():
    calls, start = tool_call([Book]), '{"name":"Book","arguments":{"guests":'
    assert_refused_at_mark(calls, start + "‸99")
    call = calls.read_value(start + '3,"kids":1}}')
    assert (call.arguments, call.run()) == ({"guests": 3, "children": 1}, Book(guests=3, kids=1))
    with pytest.raises(ValueError, match="an adult must come"):
        calls.read_value(start + '2,"kids":2}}')
    assert tool_definitions([Book])[0]["function"]["description"] == "Reserve a table."


def test_a_null_keyword_is_absent_unless_null_is_its_value():
    properties = {
        "type": {"type": "integer", "enum": None, "maximum": None, "items": None},
        "const": {"const": None, "default": None, "description": None},
        "shape": {"const": {"type": None}},
    }
    parameters = {"$id": None, "properties": properties, "required": None, "anyOf": None}
    calls = tool_call([{"name": "f", "description": None, "parameters": parameters}])
    start = '{"name":"f","arguments":{'
    assert calls.accepts(start + '"type":1,"const":null,"shape":{"type":null}}}')
    for marked in ('"type":‸"', '"const":‸1', '"shape":{‸}'):
        assert_refused_at_mark(calls, start + marked)


STOP, STOPPED = '{"name": "stop", "arguments": {}}', ToolCall("stop", {})
REPLIES = [STOP, f" [{STOP} , {STOP}]", "Thanks, bye!\n{}", '"42" is true', "[1] says so"]


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ({}, [STOPPED, None, None, None, None]),
        ({"several": True}, [[STOPPED], [STOPPED] * 2, None, None, None]),
        ({"or_text": True}, [STOPPED, *REPLIES[1:]]),
        ({"several": True, "or_text": True}, [[STOPPED], [STOPPED] * 2, *REPLIES[2:4], None]),
    ],
)
def test_the_caller_chooses_the_forms_of_a_reply(options, values):
    calls = pickle.loads(pickle.dumps(tool_call([*TOOLS, Book, find], **options)))
    assert [calls.read_value(text) if calls.accepts(text) else None for text in REPLIES] == values
    assert not calls.realizable(' {"name": "sl') and not calls.accepts(" ")
    assert "The weather in a city." in calls.instructions
    assert ("array of them" in calls.instructions) == ("several" in options)
    assert ("plain text" in calls.instructions) == ("or_text" in options)


def test_plain_text_is_generated_and_relations_leave_it_alone():
    calls = tool_call(TOOLS, several=True, or_text=True).such_that(unique("/*/name"))
    assert not calls.accepts(f"[{STOP},{STOP}]")
    assert generate(scripted("Thanks, bye!"), "", calls).value == "Thanks, bye!"


QUERY = {"type": "object", "properties": {"q": {"type": "string"}}, "required": ["q"]}


class search(TypedDict):
    q: str


class ListedTool(BaseModel):
    name: str
    input_schema: dict = Field(alias="inputSchema")
    annotations: dict | None = None


def unpacking(**arguments: Unpack[search]): ...


unpacking.__name__ = "search"


@pytest.mark.parametrize(
    "tool",
    [
        search,
        unpacking,
        ListedTool(name="search", inputSchema=QUERY),
        {"toolSpec": {"name": "search", "inputSchema": {"json": QUERY}}},
        {"name": "search", "parametersJsonSchema": QUERY},
    ],
)
def test_the_arguments_are_found_wherever_a_tool_keeps_them(tool):
    calls, start = tool_call([tool]), '{"name":"search","arguments":{'
    assert calls.read_value(start + '"q":"a"}}').arguments == {"q": "a"}
    assert calls.accepts(start + '"q":"a"}}')
    assert not calls.realizable(start + "}") and not calls.realizable(start + '"q":1')


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"params": QUERY}, 'not "params"'),
        (QUERY, 'not "properties"'),
        ({"parameters": QUERY["properties"]}, 'under "properties"'),
        ({"type": "web_search_20250305"}, "only the provider"),
    ],
)
def test_a_schema_in_the_wrong_place_is_an_error(parts, cause):
    with pytest.raises(ChopChopError, match=cause):
        tool_call([{"name": "search", **parts}])
