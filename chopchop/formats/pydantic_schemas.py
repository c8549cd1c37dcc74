"""Pydantic's schemas, narrowed to what its validators go on to accept."""

import re
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from referencing.jsonschema import DRAFT202012

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.string_formats import FORMATS
from chopchop.formats.type_schemas import CLOCK

_LABEL = "[A-Za-z0-9]+(-[A-Za-z0-9]+)*"
_RESERVED = "arpa|invalid|local|localhost|onion|test"
_EMAIL = rf"^[\w%+'-]+(\.[\w%+'-]+)*@({_LABEL}\.)+(?!(?i:{_RESERVED})$)[A-Za-z]{{2,}}$"


class _Schemas(GenerateJsonSchema):
    def url_schema(self, schema: Any) -> dict[str, Any]:
        schemes = "|".join(map(re.escape, schema.get("allowed_schemes") or ())) or "[a-z]+"
        pattern = rf"^({schemes})://({_LABEL}\.)*(?=[A-Za-z]){_LABEL}(:[1-5]?\d{{1,4}})?([/?#]|$)"
        needs_host = schema.get("allowed_schemes") and "file" not in schema["allowed_schemes"]
        return super().url_schema(schema) | ({"pattern": pattern} if needs_host else {})

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        if schema.get("tz_constraint") != "naive":
            return super().datetime_schema(schema)
        return {"type": "string", "pattern": f"^{FORMATS['date'].surely}T{CLOCK}$"}

    def time_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "string", "pattern": rf"^{CLOCK}(Z|[+-]([01]\d|2[0-3]):[0-5]\d)?$"}

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        result = super().dict_schema(schema)
        if schema.get("keys_schema", {}).get("type") == "int":
            result["propertyNames"] = {"pattern": r"^(0|-?[1-9]\d*)$"}
        if "patternProperties" in result:
            result.setdefault("additionalProperties", False)
        return result


def adapted(hint: Any) -> tuple[dict[str, Any], Callable[[str], Any]]:
    """The schema of a type, and the function that validates JSON text into an instance."""
    try:
        adapter = TypeAdapter(hint)
        schema = adapter.json_schema(schema_generator=_Schemas)
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        raise ChopChopError(
            f"{hint!r} has no JSON Schema: {error.message.splitlines()[0]}"
        ) from None
    parts: list[Any] = [schema]
    for part in parts:
        if isinstance(part, dict):
            _narrow(part)
            parts += DRAFT202012.subresources_of(part)
    return schema, adapter.validate_json


def _narrow(schema: dict[str, Any]) -> None:
    if schema.get("type") == "object" and "properties" in schema:
        schema.setdefault("additionalProperties", False)  # Pydantic would drop them anyway.
    name = schema.get("format", "")
    pattern = None
    if name == "email":
        pattern = _EMAIL
    elif re.fullmatch("uuid[1-8]", name):
        schema["format"], pattern = "uuid", f"^.{{14}}{name[-1]}.{{4}}[89abAB]"
    elif name not in FORMATS:
        schema.pop("format", None)  # The type's validator checks it on the finished value.
    if pattern:
        schema.setdefault("allOf", []).append({"pattern": pattern})
