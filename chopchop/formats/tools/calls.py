"""`ToolCall`: a call that a model has written."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from chopchop.errors import ChopChopError


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call with validated arguments. Nothing has been run.

    call = tool_call([round_up]).read_value('{"name": "round_up", "arguments": {"x": 1.5}}')
    assert call.arguments == {"x": 1.5} and call.run() == 2
    """

    name: str
    arguments: dict[str, Any]
    function: Callable[..., Any] | None = field(default=None, compare=False, repr=False)
    instance: Any = field(default=None, compare=False, repr=False)
    """The validated object, if the tool is a Pydantic model, a dataclass or a `TypedDict`."""

    def run(self) -> Any:
        """Call the Python function that was named. A model or a dataclass gives its instance."""
        if self.instance is not None:
            return self.instance
        if self.function is None:
            raise ChopChopError(f"tool {self.name!r} is a definition, and has no function to run")
        parameters = inspect.signature(self.function).parameters.values()
        named = dict(self.arguments)
        first = [named.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
        return self.function(*first, **named)
