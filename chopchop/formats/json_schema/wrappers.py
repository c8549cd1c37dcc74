"""Documents that hold a schema and are not one.

Unknown words are annotations, so a validator would take such a document to admit anything.
"""

from collections.abc import Mapping
from typing import Any

from chopchop.formats.json_schema.dialects import ANNOTATIONS, ASSERTIONS
from chopchop.formats.json_schema.references import SchemaError, escaped

_API_DESCRIPTIONS = ("openapi", "swagger", "asyncapi", "openrpc")
_WRAPPER_TYPES = ("function", "json", "json_object", "json_schema")
_HOLDERS = """response_format json_schema schema function toolSpec parameters input_schema
    inputSchema parametersJsonSchema parameters_json_schema response_schema responseSchema
    response_json_schema responseJsonSchema guided_json openAPIV3Schema""".split()
"""The keys under which model APIs, and OpenAPI, put a schema or another wrapper."""
_FORMAT_HOLDERS = ("text", "format", "output_format", "output_config")
"""These are ordinary words too, so they count only around a `{"type": "json_schema"}`."""
_SHOWN_NAMES = 10


def unwrapped(document: Any) -> Any:
    """The schema in a `response_format` or in a function's definition, or else `document`."""
    document = _output_format(document) or document
    while isinstance(document, dict) and not _is_schema(document):
        if any(isinstance(document.get(word), str | int | float) for word in _API_DESCRIPTIONS):
            raise SchemaError(_choose_from(document))
        if any(isinstance(document.get(word), list) for word in ("tools", "functions")):
            raise SchemaError("this is a list of tools. Give it to chopchop.formats.tool_call")
        holders = [word for word in _HOLDERS if isinstance(document.get(word), dict | bool | list)]
        if not holders:
            if document.get("type") == "json_object":
                return {"type": "object"}
            if "name" in document and document.keys() <= {"name", "description", "strict", "type"}:
                raise SchemaError(f"the definition of {document['name']!r:.60} holds no schema")
            break
        if isinstance(document.get("required"), list):
            raise SchemaError(f'"required" stands beside "{holders[0]}". Move it inside')
        document = held_in(document, holders[0])
        if is_only_a_holder(document) and document.keys().isdisjoint(_HOLDERS):
            raise SchemaError(
                f'"{holders[0]}" lists schemas, and is not one. Put them under "properties"'
            )
    return document


def held_in(wrapper: Mapping[str, Any], key: str) -> Any:
    """What a wrapper has under `key`. Amazon Bedrock puts a tool's schema one level lower."""
    part = wrapper[key]
    is_lower = key == "inputSchema" and isinstance(part, dict) and part.keys() == {"json"}
    return part["json"] if is_lower else part


def _output_format(document: Any) -> Any:
    """The format in `{"text": {"format": ...}}` and the like, if there is one."""
    parts = [document]
    for part in parts:
        if isinstance(part, dict) and part.keys().isdisjoint(ASSERTIONS - {"type", "format"}):
            if part.get("type") in _WRAPPER_TYPES:
                return part
            parts += [part[word] for word in _FORMAT_HOLDERS if word in part and "type" not in part]
    return None


def is_only_a_holder(part: Any) -> bool:
    """Whether `part` rules nothing out itself, and has objects under words that are no keywords."""
    if not isinstance(part, dict) or not ASSERTIONS.isdisjoint(part):
        return False
    return any(
        isinstance(part[word], dict) for word in part.keys() - ANNOTATIONS if word[:2] != "x-"
    )


def _is_schema(document: dict[str, Any]) -> bool:
    words = document.keys() & ASSERTIONS - {"required"}
    return bool(words - {"type"} if document.get("type") in _WRAPPER_TYPES else words)


def _choose_from(description: dict[str, Any]) -> str:
    components = description.get("components")
    folder, schemas = "definitions", description.get("definitions")
    if isinstance(components, dict):
        folder, schemas = "components/schemas", components.get("schemas")
    names = list(schemas) if isinstance(schemas, dict) else []
    example = f"FILE#/{folder}/{escaped(names[0]) if names else 'Name'}"
    more = f" and {len(names) - _SHOWN_NAMES} more" * (len(names) > _SHOWN_NAMES)
    listed = f". It has {', '.join(names[:_SHOWN_NAMES])}{more}" * bool(names)
    return f"this describes a whole API. Name one of its schemas, as in {example}{listed}"
