"""How a model writes tool calls, as its chat template shows.

No template declares its format. So we render chats with made-up calls, and cut the result at the
names and the arguments. What is left between them is the format.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from chopchop.decoding.model import LanguageModel, TemplatedModel

NAME = "chopchop_probe"
"""Stands for the tool's name, where a format repeats it."""
_OTHER_NAME, _ANSWER, _DESCRIPTION = "chopchop_second", "ChopChopAnswer", "ChopChopDescription"
_TEXT, _LIST = 'Some "text"\nover <2> lines', [{"inner": "x"}, 7]
_ARGUMENTS = {"alpha_key": _TEXT, "beta_key": _LIST, "gamma_key": "LastValue"}
_END = "\0"
_TAG = re.compile(r"<[^<>\n]+>|\[[A-Z_]+\]")


@dataclass(frozen=True, slots=True)
class ParameterFormat:
    """The marks of a format that writes each argument apart, with strings unquoted.

    <function=f>⏎<parameter=city>⏎Oslo⏎</parameter>⏎<parameter=days>⏎3⏎</parameter>⏎</function>
    """

    before_string: str
    before_json: str
    """These two stand between a key and its value."""
    before_next_key: str
    value_end: str
    """The tag that a string cannot hold."""
    empty_closing: str
    empty_separator: str | None
    """These two follow the name of a call that has no arguments."""


@dataclass(frozen=True, slots=True)
class CallFormat:
    """Calls are `opening name middle arguments`, with a `separator` before each further name, and
    `closing` at the end. The arguments are one JSON object, unless there are `parameters`.

        <tool_call>⏎{"name": "f", "arguments": {"x": 1}}⏎</tool_call>
        |-----opening-------| |---middle------|        |--closing--|
    """

    opening: str
    middles: tuple[str, ...]
    """The first call's, and the second's, which may have another id or number."""
    closing: str
    separator: str | None
    """There is none if the model makes one call at a time."""
    parameters: ParameterFormat | None = None
    shows_tools: bool = False
    """Whether the template tells the model about the `tools` that it is given."""
    special_tokens: Mapping[int, str] = field(default_factory=dict)
    """The tokens in these marks that are no text, with the spelling that stands for each."""

    @property
    def tag(self) -> str:
        """The tag that opens the calls, if they have one, and so can follow prose."""
        return found[0] if (found := _TAG.match(self.opening)) else ""


def call_format_of(model: LanguageModel) -> CallFormat | None:
    """`None` if the template has no calls, or writes them in a way that is not understood."""
    if isinstance(model, TemplatedModel) and model.template is not None:
        for as_json, content in product((False, True), ("", None)):
            try:
                probe = _TemplateProbe(model, as_json, content)
                call = probe.calls(_ARGUMENTS)
            except Exception:  # A template is a program, and may fail in any way.
                continue
            # Some templates show no call beside content, or expect its arguments in a string.
            if NAME in call and str(_ARGUMENTS) not in call:
                with suppress(Exception):
                    return probe.call_format(call)
                break
    return None


class _TemplateProbe:
    """Its methods raise wherever the rendering is not what they look for."""

    def __init__(self, model: TemplatedModel, as_json: bool, content: str | None) -> None:
        self._model, self._as_json, self._content = model, as_json, content
        self._special: dict[int, str] = {}
        self._before, self._after = self._render({"content": _ANSWER}).split(_ANSWER)

    def call_format(self, call: str) -> CallFormat:
        opening, rest = call.split(NAME, 1)
        if (split := _around_object(rest)) is not None:
            found = CallFormat(opening, (split[0],), split[1], None)
            with suppress(Exception):
                found = self._with_second_object(found)
        else:
            found = self._with_parameters(opening, rest)
        marks = repr(found)
        if _OTHER_NAME in marks or NAME in found.closing or not found.opening:
            raise ValueError("the marks of a call are not apart from its name")
        if found.tag and self._after.lstrip().startswith(found.tag):
            raise ValueError("a call begins with the tag that ends an answer")
        special = {token: text for token, text in self._special.items() if text in marks}
        return replace(found, shows_tools=_DESCRIPTION in self._before, special_tokens=special)

    def _with_second_object(self, one: CallFormat) -> CallFormat:
        first, second = self.calls(_ARGUMENTS, _ARGUMENTS).split(_OTHER_NAME, 1)
        ends = _around_object(first), _around_object(second.replace(_OTHER_NAME, NAME))
        if not (ends[0] and ends[1] and first.startswith(one.opening + NAME)):
            raise ValueError("two calls are not written as one is")
        return replace(one, middles=(*one.middles, ends[1][0]), separator=ends[0][1])

    def _with_parameters(self, opening: str, rest: str) -> CallFormat:
        as_json = re.escape(json.dumps(_LIST)).replace("\\ ", " ?")
        values = (re.escape(_TEXT), as_json, "LastValue")
        cuts = [cut for pair in zip(_ARGUMENTS, values, strict=True) for cut in pair]
        found = re.fullmatch("(.*)" + "(.*)".join(cuts) + "(.*)", rest, re.DOTALL)
        if found is None:
            raise ValueError("the arguments are in a notation of their own")
        middle, before_string, before_key, before_json, after_json, _, closing = found.groups()
        end = _TAG.search(before_key)
        if not (end and after_json == before_key and closing.startswith(before_key[: end.end()])):
            raise ValueError("no one tag ends every value")
        separator = empty_separator = None
        with suppress(Exception):
            after_value = self.calls(_ARGUMENTS, {}).split("LastValue")[1]
            after_name = self.calls({}, {}).split(NAME)[1]
            (separator, _), (empty_separator, _) = (
                after_value.split(_OTHER_NAME),
                after_name.split(_OTHER_NAME),
            )
        empty = self.calls({}).split(NAME)[1]
        marks = ParameterFormat(
            before_string, before_json, before_key, end[0], empty, empty_separator
        )
        return CallFormat(opening, (middle,), closing, separator, marks)

    def calls(self, *arguments: Mapping[str, Any]) -> str:
        """What the model would write for one or two calls, up to its end token."""
        calls = [
            {
                "id": f"call0000{index}",
                "type": "function",
                "function": {
                    "name": name,
                    "arguments": json.dumps(each) if self._as_json else each,
                },
            }
            for index, (name, each) in enumerate(zip((NAME, _OTHER_NAME), arguments, strict=False))
        ]
        text = self._render({"content": self._content, "tool_calls": calls})
        if not text.startswith(before := self._before.rstrip()):
            raise ValueError("a call does not begin where an answer does")
        return text[len(before) :].removesuffix(self._after).partition(_END)[0].strip()

    def _render(self, reply: Mapping[str, Any]) -> str:
        """The rendered chat as the model reads it, with a spelling for each special token."""
        model, kinds = self._model, ("string", "array", "string")
        properties = {
            key: {"type": kind, "description": "An argument."}
            for key, kind in zip(_ARGUMENTS, kinds, strict=True)
        }
        schema = {"type": "object", "properties": properties, "required": []}
        tools = [
            {
                "type": "function",
                "function": {"name": name, "description": _DESCRIPTION, "parameters": schema},
            }
            for name in (NAME, _OTHER_NAME)
        ]
        chat = [{"role": "user", "content": "Hello."}, {"role": "assistant", **reply}]
        assert model.template is not None
        text = model.template(chat, tools=tools, add_generation_prompt=False, enable_thinking=False)
        return b"".join(map(self._spelling, model.encode_rendered(text, ""))).decode()

    def _spelling(self, token: int) -> bytes:
        vocabulary = self._model.vocabulary
        if token in vocabulary.end_tokens:
            return _END.encode()
        if (data := vocabulary.tokens[token]) is not None:
            return data
        return self._special.setdefault(token, f"<|special_{token}|>").encode()


def _around_object(text: str) -> tuple[str, str] | None:
    """What comes before and after the probe's arguments, if the text has them as JSON."""
    for brace in re.finditer("{", text):
        with suppress(ValueError):
            value, end = json.JSONDecoder().raw_decode(text, brace.start())
            if value == _ARGUMENTS:
                return text[: brace.start()], text[end:]
    return None
