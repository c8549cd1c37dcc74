"""Tool calls: `{"name": ..., "arguments": {...}}`, with the arguments that the named tool takes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.notation import plain
from chopchop.formats.json_schema.reader import SchemaError, read_schema
from chopchop.formats.json_schema.rules import All, AnyOf, Rule, equal
from chopchop.formats.type_schemas import Types, hints_of
from chopchop.limits import Limits

Tool = Callable[..., Any] | Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A parsed call. Nothing has been run."""

    name: str
    arguments: dict[str, Any]
    function: Callable[..., Any] | None = field(default=None, compare=False, repr=False)

    def run(self) -> Any:
        """Call the Python function that was named."""
        if self.function is None:
            raise ChopChopError(f"tool {self.name!r} is a definition, and has no function to run")
        parameters = inspect.signature(self.function).parameters.values()
        named = dict(self.arguments)
        first = [named.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        return self.function(*first, **named)


class _Described(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]
    read: Callable[[Any], dict[str, Any]]
    function: Callable[..., Any] | None


def tool_call(
    tools: Iterable[Tool],
    *,
    ordered: bool = True,
    limits: Limits = Limits(),
) -> JsonConstraint:
    """A call to one of `tools`: Python functions, or definitions in OpenAI's style."""
    described = _described(tools)

    def read(data: Any) -> ToolCall:
        tool = described[data["name"]]
        return ToolCall(tool.name, tool.read(data["arguments"]), tool.function)

    envelope = {
        "type": "object",
        "properties": {"name": {"enum": list(described)}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
        "additionalProperties": False,
    }
    rule = All((read_schema(envelope), AnyOf(tuple(map(_rule, described.values())))))
    return JsonConstraint(envelope, rule, read, ordered=ordered, limits=limits)


def tool_definitions(tools: Iterable[Tool]) -> list[dict[str, Any]]:
    """The tools in OpenAI's style, to show to the model."""
    return [
        {"type": "function", "function": {"name": n, "description": d, "parameters": p}}
        for n, d, p, _, _ in _described(tools).values()
    ]


def _rule(tool: _Described) -> Rule:
    try:
        arguments = read_schema(tool.parameters, bare_integers=True)
    except SchemaError as error:
        raise SchemaError(f"the parameters of tool {tool.name!r}: {error}") from None
    return facts.properties({"name": equal(tool.name), "arguments": arguments})


def _described(tools: Iterable[Tool]) -> dict[str, _Described]:
    if isinstance(tools, Mapping | str) or not isinstance(tools, Iterable):
        raise ChopChopError(f"expected a list of tools, not {tools!r:.60}")
    described: dict[str, _Described] = {}
    for tool in tools:
        one = _from_function(tool) if callable(tool) else _from_definition(tool)
        if described.setdefault(one.name, one) is not one:
            raise ChopChopError(f"two tools are called {one.name!r}")
    if not described:
        raise ChopChopError("there must be at least one tool")
    return described


def _from_definition(tool: Any) -> _Described:
    body = tool.get("function", tool) if isinstance(tool, Mapping) else None
    if not isinstance(body, Mapping) or not isinstance(body.get("name"), str):
        raise ChopChopError(f"a tool is a function, or a definition with a name, not {tool!r:.60}")
    given = (body[key] for key in ("parameters", "input_schema", "inputSchema") if body.get(key))
    parameters = next(given, {"type": "object", "properties": {}, "additionalProperties": False})
    return _Described(body["name"], body.get("description", ""), plain(parameters), dict, None)


def _from_function(function: Callable[..., Any]) -> _Described:
    if not (name := getattr(function, "__name__", "")).isidentifier():
        raise ChopChopError(f"a tool needs a name, and {function!r} has none. Write it with `def`")
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        raise ChopChopError(f"the parameters of tool {name!r} cannot be read") from None
    hints, types = hints_of(function), Types()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    required = {p.name for p in named if p.default is p.empty}
    schema, read = types.fields({p.name: hints.get(p.name, Any) for p in named}, required)
    description = inspect.getdoc(function) or ""
    return _Described(name, description, plain(types.document(schema)), read, function)
