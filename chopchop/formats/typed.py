"""Typed objects: the JSON of a Python type, read back as an instance."""

from collections.abc import Mapping
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.constraint import JsonConstraint, from_json_schema
from chopchop.formats.json_schema.notation import plain
from chopchop.formats.json_schema.reader import read_schema
from chopchop.formats.type_schemas import Types
from chopchop.limits import Limits


def constraint_for(
    hint: Any,
    *,
    ordered: bool = True,
    limits: Limits = Limits(),
) -> JsonConstraint:
    """The JSON of a Pydantic model, a dataclass, a TypedDict, an Enum, a `Literal` or any type made
    of those. Its `read_value` gives an instance. A dictionary is taken as a JSON Schema."""
    if isinstance(hint, Mapping):
        return from_json_schema(hint, ordered=ordered, limits=limits)
    if isinstance(hint, str | bytes | list | tuple | set | int | float):
        raise ChopChopError(
            f"expected a constraint, a type or a JSON Schema, not {hint!r:.60}. See "
            "Constraint.from_regex, .from_choices, .from_gbnf and .from_json_schema"
        )
    types = Types()
    schema, read = types.codec(hint)
    schema = plain(types.document(schema))
    rule = read_schema(schema, bare_integers=True)
    return JsonConstraint(schema, rule, read, ordered=ordered, limits=limits)
