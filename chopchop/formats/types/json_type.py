"""`JsonType`: a type's rule, its schema, and the way from a text to an instance."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import All
from chopchop.formats.types.core_schemas import CoreSchemaReader
from chopchop.formats.types.shown import shown_schema
from chopchop.formats.types.standard_types import adapter_for
from chopchop.limits import Limits


class JsonType(All):
    """The rule of a type's JSON, with the `schema` to show a model and the way to `read` a text.

        prices = JsonType(list[Decimal], "a list of prices", Limits())
        assert prices.read("[12.50]") == [Decimal("12.50")]

    It is pickled as the type, and read again. `name` is what to call the type in an error.
    """

    def __init__(self, hint: Any, name: str, limits: Limits) -> None:
        self._hint, self._name, self._limits = hint, name, limits
        self._adapter = adapter_for(hint, name)
        self._core = self._adapter.core_schema
        self._reader = CoreSchemaReader(self._core, limits)
        self.schema = shown_schema(self._core)
        super().__init__((self._reader.rule,))

    def __reduce__(self) -> tuple[Callable[..., JsonType], tuple[Any, ...]]:
        return JsonType, (self._hint, self._name, self._limits)

    def impossible(self) -> SchemaError:
        """The error to raise if no text follows this rule."""
        cause = "its checks contradict each other, or it always contains itself"
        if obstacles := self._reader.obstacles:
            cause = f"Pydantic takes no JSON for {obstacles[0]}"
        return SchemaError(f"{self._name} admits no value: {cause}")

    def read(self, text: str) -> Any:
        """An instance. A `ValueError` means that a validator refuses the text."""
        try:
            if self._reader.has_decimals and _has_rounded_numerals(text):
                return self._exact.validate_json(json.dumps(text), strict=False)
            return self._adapter.validate_json(text)
        except ArithmeticError as error:
            raise ValueError(str(error)) from error

    @cached_property
    def _exact(self) -> SchemaValidator:
        """Validates JSON that is given in a JSON string, and parses it without rounding.

        Pydantic's own parser makes every numeral with a point a double, even for a `Decimal`. The
        data of another parser has no dates or tuples, so strict mode would refuse it. Nothing is
        lost without that mode, since the rule has already held the text to it.
        """
        parse = core_schema.no_info_before_validator_function(
            lambda text: json.loads(text, parse_float=_number), self._core
        )
        return SchemaValidator(parse)


class _Numeral(float):
    """A float that keeps its numeral. Pydantic makes a `Decimal` from a float's `str`."""

    text: str

    def __str__(self) -> str:
        return self.text


def _number(text: str) -> float:
    if repr(float(text)) == text and not text.endswith("0") and "e" not in text:
        return float(text)
    numeral = _Numeral(text)
    numeral.text = text
    return numeral


def _has_rounded_numerals(text: str) -> bool:
    numbers: list[float] = []
    json.loads(text, parse_float=lambda numeral: numbers.append(_number(numeral)))
    return any(isinstance(number, _Numeral) for number in numbers)
