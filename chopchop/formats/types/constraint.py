"""Typed objects: the JSON of a Python type, read back as an instance."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic_core import ValidationError

from chopchop.constraint.judges import Objection
from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.constraint import JsonConstraint, from_json_schema
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.types.json_type import JsonType
from chopchop.formats.types.objections import objection_from
from chopchop.limits import Limits


def constraint_for(hint: Any, *, ordered: bool = True, limits: Limits = Limits()) -> JsonConstraint:
    """The JSON of any type that Pydantic validates. Its `read_value` gives an instance.

    A dictionary is taken as a JSON Schema.
    """
    if isinstance(hint, Mapping):
        return from_json_schema(hint, ordered=ordered, limits=limits)
    is_function = callable(hint) and hasattr(hint, "__code__")
    if is_function or isinstance(hint, str | bytes | list | tuple | set | int | float):
        raise ChopChopError(
            f"expected a constraint, a type or a JSON Schema, not {hint!r:.60}. See "
            "Constraint.from_regex, .from_choices, .from_gbnf and .from_json_schema, "
            "and chopchop.formats.tool_call"
        )
    kind = JsonType(hint, hint.__name__ if isinstance(hint, type) else f"{hint!r:.120}", limits)
    return TypeConstraint(kind, ordered=ordered, limits=limits)


class TypeConstraint(JsonConstraint):
    """The JSON texts of one type. `constraint_for` makes one."""

    def __init__(self, kind: JsonType, *, ordered: bool, limits: Limits) -> None:
        self._type = kind
        try:
            super().__init__(kind.schema, kind, ordered=ordered, limits=limits)
        except SchemaError:
            raise kind.impossible() from None

    def read_value(self, text: str) -> Any:
        """An instance. A `ValueError` means that a validator refuses the text."""
        return self._type.read(text)

    def objection_from(self, error: ValueError, text: str) -> Objection:
        if isinstance(error, ValidationError):
            return objection_from(error, text)
        return super().objection_from(error, text)
