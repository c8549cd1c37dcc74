"""JSON Schema: one grammar of JSON, with the schema as the demand on it."""

from chopchop.formats.json_schema.constraint import JsonConstraint, from_json_schema

__all__ = ["JsonConstraint", "from_json_schema"]
