"""The constraint on a reply: one call, a list of calls, or plain text in place of a call."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from chopchop.constraint.grammar import Grammar
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.parts import BLANKS, parts_of
from chopchop.formats.json_schema.reader import read_schema
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import All, AnyOf, SchemaRule, equal, every_item
from chopchop.formats.json_schema.trees import JSON, JSON_RULES
from chopchop.formats.json_schema.variants import Varying, variant
from chopchop.formats.tools.calls import ToolCall
from chopchop.formats.tools.definitions import DefinedTool, Tool, defined, definition
from chopchop.limits import Limits
from chopchop.space.pruner import pruner


def tool_call(
    tools: Iterable[Tool],
    *,
    several: bool = False,
    or_text: bool = False,
    ordered: bool = True,
    limits: Limits = Limits(),
) -> JsonConstraint:
    """A call to one of `tools`: functions, Pydantic models, or definitions in OpenAI's style.

    Its `read_value` gives a `ToolCall`. With `several` a reply may be an array of calls, and the
    value is always a list. With `or_text` it may be plain text instead, whose value is a string.
    """
    return ToolConstraint(defined(tools, limits), several, or_text, ordered=ordered, limits=limits)


def tool_instructions(tools: dict[str, DefinedTool], *, several: bool, or_text: bool) -> str:
    """The definitions of the tools, and the form of a reply."""
    call = '{"name": <the name of the tool>, "arguments": <an object with its arguments>}'
    lines = ["You have these tools:"]
    lines += [json.dumps(definition(tool), ensure_ascii=False) for tool in tools.values()]
    lines.append(f"{'To call a tool, answer' if or_text else 'Answer'} with JSON: {call}")
    if several:
        lines.append("To make several calls, answer with a JSON array of them.")
    if or_text:
        lines.append("If no tool is needed, answer in plain text.")
    return "\n".join(lines)


class ToolConstraint(JsonConstraint):
    """The replies that call some tools. `tool_call` makes one."""

    def __init__(
        self,
        tools: dict[str, DefinedTool],
        several: bool,
        or_text: bool,
        *,
        ordered: bool,
        limits: Limits,
    ) -> None:
        self._tools, self._several, self._or_text = tools, several, or_text
        for tool in tools.values():  # A tool that can never be called is a mistake.
            try:
                arguments = All((facts.of_types(["object"]), tool.rule))
                JsonConstraint({}, arguments, ordered=ordered, limits=limits)
            except SchemaError:
                raise tool.impossible() from None
        schema = _envelope(tools)
        if several:
            schema = {"anyOf": [schema, {"type": "array", "items": schema, "minItems": 1}]}
        super().__init__(schema, _CallRule(tools, several), ordered=ordered, limits=limits)
        if or_text:
            self.grammar = _with_prose(self._openers)
            self.pruners = (_UnlessProse(self.pruners[0]),)

    @property
    def _openers(self) -> str:
        """The characters that start a call, and so start no plain text."""
        return "{[" if self._several else "{"

    def such_that(self, *relations: Any) -> Self:
        narrower = super().such_that(*relations)
        if self._or_text:
            narrower.pruners = tuple(
                each if isinstance(each, _UnlessProse) else _UnlessProse(each)
                for each in narrower.pruners
            )
        return narrower

    @property
    def instructions(self) -> str:
        return tool_instructions(self._tools, several=self._several, or_text=self._or_text)

    def read_value(self, text: str) -> ToolCall | list[ToolCall] | str:
        """A `ValueError` means that a validator refuses the arguments."""
        if self._or_text and not text.lstrip(BLANKS).startswith(tuple(self._openers)):
            return text
        is_list = text.lstrip(BLANKS).startswith("[")
        calls = []
        for call in parts_of(text) if is_list else [text]:
            parts = parts_of(call)
            members = dict(zip(map(json.loads, parts[::2]), parts[1::2], strict=True))
            calls.append(self._tools[json.loads(members["name"])].call(members["arguments"]))
        return calls if self._several else calls[0]


def _envelope(names: Iterable[str]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {"name": {"enum": list(names)}, "arguments": {"type": "object"}},
        "required": ["name", "arguments"],
        "additionalProperties": False,
    }


def _calls(arguments: dict[str, SchemaRule], several: bool) -> SchemaRule:
    each = (facts.properties({"name": equal(n), "arguments": arguments[n]}) for n in arguments)
    rule = All((read_schema(_envelope(arguments)), AnyOf(tuple(each))))
    array = (facts.of_types(["array"]), facts.size("minItems", 1), every_item(0, rule))
    return AnyOf((rule, All(array))) if several else rule


class _CallRule(All, Varying):
    """The rule of a call, or of an array of calls too. It is pickled as its tools."""

    def __init__(self, tools: dict[str, DefinedTool], several: bool) -> None:
        self._source = tools, several
        self._arguments = {name: tool.rule for name, tool in tools.items()}
        self._latest: tuple[dict[str, SchemaRule], SchemaRule] = (self._arguments, self)
        super().__init__((_calls(self._arguments, several),))

    def variant(self) -> SchemaRule:
        arguments = {name: variant(rule) for name, rule in self._arguments.items()}
        if arguments != self._latest[0]:
            self._latest = arguments, _calls(arguments, several=self._source[1])
        return self._latest[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return _CallRule, self._source


@cache
def _with_prose(openers: str) -> Grammar:
    """JSON's grammar and constructors, with plain text that starts with none of `openers`."""
    first = "".join("\\" + opener for opener in openers)
    rules = rf"""{JSON_RULES}
    ?reply: value | PROSE -> prose
    PROSE: /[^{first} \t\n\r][\x00-\U0010ffff]*/
    """
    return Grammar.of_written(Grammar(rules, start="reply").tables.written, JSON.limits, base=JSON)


@dataclass(frozen=True)
class _UnlessProse(Varying):
    """A pruner of JSON that lets plain text through."""

    narrow: Callable[[Any], Any]

    def variant(self) -> _UnlessProse:
        narrow = variant(self.narrow)
        return self if narrow is self.narrow else _UnlessProse(narrow)

    def __call__(self, space: Any) -> Any:
        return _unless_prose(space, self)


@pruner
def _unless_prose(node: Any, wrapped: _UnlessProse) -> Any:
    return wrapped.narrow(node) if type(node) in vars(JSON.ast).values() else node
