import datetime as dt
from typing import Literal

import pytest

from chopchop import ChopChopError
from chopchop.formats import ToolCall, tool_call, tool_definitions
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
        ([{"name": "f", "parameters": {"minLength": -1}}], "tool 'f': minLength at #/minLength"),
    ],
)
def test_mistakes_in_tools_are_named(tools, message):
    with pytest.raises(ChopChopError, match=message):
        tool_call(tools)
