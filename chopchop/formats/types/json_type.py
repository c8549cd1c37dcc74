"""`JsonType`: a type's rule, its schema, and the way from a text to an instance."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import All, SchemaRule
from chopchop.formats.json_schema.variants import Varying
from chopchop.formats.types.core_schemas import CoreSchemaReader
from chopchop.formats.types.exact_decimals import (
    DecimalQuoter,
    TakenForString,
    has_rounded_numerals,
    loaded,
)
from chopchop.formats.types.shown import shown_schema
from chopchop.formats.types.standard_types import adapter_for
from chopchop.formats.types.times import the_present
from chopchop.limits import Limits


class JsonType(All, Varying):
    """The rule of a type's JSON, with the `schema` to show a model and the way to `read` a text.

        prices = JsonType(list[Decimal], "a list of prices", Limits())
        assert prices.read("[12.50]") == [Decimal("12.50")]

    It is pickled as the type, and read again. `name` is what to call the type in an error.
    """

    def __init__(self, hint: Any, name: str, limits: Limits) -> None:
        self._hint, self._name, self._limits = hint, name, limits
        self._adapter = adapter_for(hint, name)
        self._core = self._adapter.core_schema
        began = the_present(["date", "datetime"])
        self._reader = CoreSchemaReader(self._core, limits)
        self._began = {kind: began[kind] for kind in self._reader.bounded_by_present}
        self._latest: tuple[dict[str, int], SchemaRule] = (self._began, self)
        self._quoter = DecimalQuoter(limits)
        self.schema = shown_schema(self._core)
        super().__init__((self._reader.rule,))

    def __reduce__(self) -> tuple[Callable[..., JsonType], tuple[Any, ...]]:
        return JsonType, (self._hint, self._name, self._limits)

    def variant(self) -> SchemaRule:
        if (present := the_present(self._began)) != self._latest[0]:
            self._latest = present, All((CoreSchemaReader(self._core, self._limits).rule,))
            self._quoter = DecimalQuoter(self._limits)  # It would keep every older variant.
        return self._latest[1]

    def impossible(self) -> SchemaError:
        """The error to raise if no text follows this rule."""
        cause = "its checks contradict each other, or it always contains itself"
        if obstacles := self._reader.obstacles:
            cause = f"Pydantic takes no JSON for {obstacles[0]}"
        return SchemaError(f"{self._name} admits no value: {cause}")

    def read(self, text: str) -> Any:
        """An instance. A `ValueError` means that a validator refuses the text."""
        try:
            if not self._reader.has_decimals:
                return self._adapter.validate_json(text)
            if self._reader.needs_own_parser:
                with suppress(TakenForString):
                    quoted = self._quoter.quoted(self.variant(), text)
                    return self._adapter.validate_json(quoted)
            if has_rounded_numerals(text):
                return self._exact.validate_json(json.dumps(text), strict=False)
            return self._adapter.validate_json(text)
        except ArithmeticError as error:
            raise ValueError(str(error)) from error

    @cached_property
    def _exact(self) -> SchemaValidator:
        """Validates JSON that is given in a JSON string, and parses it without rounding.

        The data of another parser has no dates or tuples, so strict mode would refuse it. Nothing
        is lost without that mode, since the rule has already held the text to it.
        """
        return SchemaValidator(core_schema.no_info_before_validator_function(loaded, self._core))
