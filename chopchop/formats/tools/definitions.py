"""What a tool is called and which arguments it takes, from a function, a class or a definition."""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pydantic import BaseModel
from typing_extensions import TypedDict, is_typeddict

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.dialects import drop_null_keywords
from chopchop.formats.json_schema.notation import plain
from chopchop.formats.json_schema.reader import read_schema
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import SchemaRule
from chopchop.formats.json_schema.wrappers import held_in, is_only_a_holder
from chopchop.formats.tools.calls import ToolCall
from chopchop.formats.types.json_type import JsonType
from chopchop.formats.types.standard_types import parameter_fields
from chopchop.limits import Limits

Tool = Callable[..., Any] | Mapping[str, Any]

_PARAMETER_KEYS = """parameters input_schema inputSchema parametersJsonSchema parameters_json_schema
    args_schema schema""".split()
"""Where model APIs and the Model Context Protocol put the schema of the arguments."""
_OTHER_PARTS = """annotations _meta meta icons execution outputSchema output_schema cache_control
    input_examples allowed_callers response responseJsonSchema tags""".split()
"""The parts of a definition that are objects or arrays, and say nothing about the arguments."""


class DefinedTool:
    """A tool that is given by its definition. There is nothing to run."""

    name: str
    description: str
    parameters: Any
    """The JSON Schema of the arguments."""
    rule: SchemaRule

    def __init__(self, tool: Any, limits: Limits) -> None:
        if isinstance(tool, BaseModel):  # The clients of MCP list their tools as such objects.
            tool = tool.model_dump(mode="json", by_alias=True)
        body = None
        if isinstance(tool, Mapping):
            body = tool.get("function") or tool.get("toolSpec") or tool
        if not isinstance(body, Mapping) or not isinstance(body.get("name"), str):
            raise ChopChopError(
                f"a tool is a function, a Pydantic model or a definition with a name, "
                f"not {tool!r:.60}"
            )
        self.name, self.description = body["name"], body.get("description") or ""
        try:
            self.parameters = _schema_in(body)
            self.rule = read_schema(self.parameters, limits, bare_integers=True)
        except SchemaError as error:
            raise SchemaError(f"the parameters of tool {self.name!r}: {error}") from None

    def call(self, arguments: str) -> ToolCall:
        """The call with these arguments, which are JSON text."""
        return ToolCall(self.name, json.loads(arguments))

    def impossible(self) -> SchemaError:
        """The error to raise if no arguments follow the rule."""
        return SchemaError(f"the parameters of tool {self.name!r} admit no object")


def _schema_in(body: Mapping[str, Any]) -> Any:
    """A schema in the wrong place must not turn into a tool with no arguments, or with any."""
    if key := next(filter(body.get, _PARAMETER_KEYS), None):
        drop_null_keywords(schema := plain(held_in(body, key)))
        if is_only_a_holder(schema):
            raise SchemaError('they list schemas, and are not one. Put them under "properties"')
        return schema
    for key, value in body.items():
        if value and isinstance(value, Mapping | list | type) and key not in _OTHER_PARTS:
            raise SchemaError(f'their JSON Schema belongs under "parameters", not "{key}"')
    if body.get("type") not in (None, "function", "custom"):
        raise SchemaError(f"only the provider knows those of a tool of type {body['type']!r:.60}")
    return {"type": "object", "properties": {}, "additionalProperties": False}


class _PythonTool(DefinedTool):
    """A function, whose parameters Pydantic validates, or a class that Pydantic validates whole."""

    def __init__(self, function: Callable[..., Any], limits: Limits) -> None:
        self.name = getattr(function, "__name__", "").partition("[")[0]  # `Page[int]` is `Page`.
        if not self.name.isidentifier():
            raise ChopChopError(
                f"a tool needs a name, and {function!r} has none. Write it with `def`"
            )
        self._function, self._limits = function, limits
        self._is_model = isinstance(function, type) and (
            issubclass(function, BaseModel) or dataclasses.is_dataclass(function)
        )
        is_type = self._is_model or is_typeddict(function)
        hint = function if is_type else _parameters_of(function, self.name)
        self.rule = self._type = JsonType(hint, f"tool {self.name!r}", limits)
        self.parameters = dict(self._type.schema)
        self.parameters.pop("title", None)
        described = self.parameters.pop("description", "")
        own = self.parameters.get("$defs", {}).get(self.name, {}).get("description", described)
        self.description = own if is_type else inspect.getdoc(function) or ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _PythonTool, (self._function, self._limits)

    def call(self, arguments: str) -> ToolCall:
        value = self._type.read(arguments)
        if is_typeddict(self._function):
            return ToolCall(self.name, value, self._function, value)
        if not self._is_model:
            return ToolCall(self.name, value, self._function)
        if isinstance(value, BaseModel):
            given = {name: item for name, item in value if name in value.model_fields_set}
        else:
            given = {key: getattr(value, key, raw) for key, raw in json.loads(arguments).items()}
        return ToolCall(self.name, given, self._function, value)

    def impossible(self) -> SchemaError:
        return self._type.impossible()


def defined(tools: Iterable[Tool], limits: Limits) -> dict[str, DefinedTool]:
    """The tools by name."""
    if isinstance(tools, Mapping | str) or not isinstance(tools, Iterable):
        raise ChopChopError(f"expected a list of tools, not {tools!r:.60}")
    by_name: dict[str, DefinedTool] = {}
    for tool in tools:
        one = _PythonTool(tool, limits) if callable(tool) else DefinedTool(tool, limits)
        if by_name.setdefault(one.name, one) is not one:
            raise ChopChopError(f"two tools are called {one.name!r}")
    if not by_name:
        raise ChopChopError("there must be at least one tool")
    return by_name


def tool_definitions(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """The tools in OpenAI's style."""
    return [
        {"type": "function", "function": definition(tool)}
        for tool in defined(tools, Limits()).values()
    ]


def definition(tool: DefinedTool) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _parameters_of(function: Callable[..., Any], name: str) -> Any:
    try:
        fields = parameter_fields(function)
    except (NameError, TypeError, ValueError) as error:
        raise ChopChopError(f"the parameters of tool {name!r} cannot be read: {error}") from None
    typed_dict: Any = TypedDict
    return typed_dict(f"{name}_arguments", fields)
