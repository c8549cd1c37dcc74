"""The replies to a request that offers tools."""

import json
from typing import Any

from chopchop.formats.tools.replies import tool_call


class ToolReplies:
    """The constraint on such a reply, and the way from its text to content and calls."""

    def __init__(self, tools: list[dict[str, Any]], *, several: bool, or_text: bool) -> None:
        self.constraint = tool_call(tools, several=several, or_text=or_text)
        self._openers = ("{", "[") if several else ("{",)

    def content(self, text: str) -> str:
        """The start of an unfinished text that is sure to be no call."""
        start = text.lstrip(" \t\r\n")
        return text if start and not start.startswith(self._openers) else ""

    def read(self, text: str) -> tuple[str, list[tuple[str, str]]]:
        """The content of a finished text, and the name and the arguments of each call."""
        if isinstance(value := self.constraint.read_value(text), str):
            return value, []
        calls = value if isinstance(value, list) else [value]
        return "", [(call.name, json.dumps(call.arguments, ensure_ascii=False)) for call in calls]
