"""The everyday formats: JSON Schema, typed objects, tool calls, regexes, GBNF and word lists."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chopchop.constraint.parts import Part, ReplyConstraint
from chopchop.formats.files import open_gbnf, open_schema
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.relations import at, drawn_from, not_before, sums_to, unique
from chopchop.formats.json_schema.trees import JSON
from chopchop.formats.prose import after_thought, fenced, in_prose, tagged
from chopchop.formats.words import with_words

if TYPE_CHECKING:
    from chopchop.formats.tools.calls import ToolCall
    from chopchop.formats.tools.definitions import tool_definitions
    from chopchop.formats.tools.replies import tool_call
    from chopchop.formats.types.constraint import constraint_for

_WITH_PYDANTIC = {
    "ToolCall": "chopchop.formats.tools.calls",
    "tool_definitions": "chopchop.formats.tools.definitions",
    "tool_call": "chopchop.formats.tools.replies",
    "constraint_for": "chopchop.formats.types.constraint",
}
"""Pydantic takes longer to import than most schemas take to compile, so these wait until used."""

__all__ = [
    "JSON",
    "JsonConstraint",
    "Part",
    "ReplyConstraint",
    "ToolCall",
    "after_thought",
    "at",
    "constraint_for",
    "drawn_from",
    "fenced",
    "in_prose",
    "not_before",
    "open_gbnf",
    "open_schema",
    "sums_to",
    "tagged",
    "tool_call",
    "tool_definitions",
    "unique",
    "with_words",
]


def __getattr__(name: str) -> Any:
    if name not in _WITH_PYDANTIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_WITH_PYDANTIC[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
