"""The JSON Schema of a type, as a model should read it. The constraint is not made from it."""

from __future__ import annotations

from typing import Any

from pydantic import PydanticUserError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import CoreSchema, to_jsonable_python

from chopchop.errors import ChopChopError

_KEYWORDS = {
    "ge": "minimum",
    "gt": "exclusiveMinimum",
    "le": "maximum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
}
_TENSES = {"past": "In the past.", "future": "In the future."}


def shown_schema(schema: CoreSchema) -> dict[str, Any]:
    try:
        return _ForReading().generate(schema)
    except PydanticUserError as error:
        raise ChopChopError(f"the type has no JSON Schema: {error.message}") from None


class _ForReading(GenerateJsonSchema):
    """Pydantic's schema, with the bounds that it drops and without what tells a model nothing."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # It would only repeat the field's name.

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        bounds = {_KEYWORDS[key]: float(schema[key]) for key in _KEYWORDS if key in schema}
        if (places := schema.get("decimal_places")) is not None:
            bounds.setdefault("multipleOf", 10.0**-places)
        return {"type": "number", **bounds}

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        result = super().generate_inner(schema)
        if schema.get("type") in ("date", "time", "datetime", "timedelta"):
            result |= {key: to_jsonable_python(schema[key]) for key in _KEYWORDS if key in schema}
            if "now_op" in schema:
                result.setdefault("description", _TENSES[schema["now_op"]])
        if schema.get("type") in ("model", "dataclass", "typed-dict"):
            fields = self.resolve_ref_schema(result) if "$ref" in result else result
            if "properties" in fields and not schema.get("root_model"):
                fields.setdefault("additionalProperties", False)
        for key in [key for key in _KEYWORDS if key in result]:
            keyword, bound = _KEYWORDS[key], result.pop(key)
            is_number = isinstance(bound, int | float)
            result[keyword if is_number else f"format{keyword[0].upper()}{keyword[1:]}"] = bound
        return result
