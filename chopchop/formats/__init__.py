"""The everyday formats: JSON Schema, typed objects, tool calls, regexes, GBNF and word lists."""

from chopchop.formats.files import open_gbnf, open_schema
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.relations import at, drawn_from, not_before, sums_to, unique
from chopchop.formats.json_schema.trees import JSON
from chopchop.formats.tools.calls import ToolCall
from chopchop.formats.tools.definitions import tool_definitions
from chopchop.formats.tools.replies import tool_call
from chopchop.formats.types.constraint import constraint_for
from chopchop.formats.words import with_words

__all__ = [
    "JSON",
    "JsonConstraint",
    "ToolCall",
    "at",
    "constraint_for",
    "drawn_from",
    "not_before",
    "open_gbnf",
    "open_schema",
    "sums_to",
    "tool_call",
    "tool_definitions",
    "unique",
    "with_words",
]
