"""`JsonConstraint`: a schema, what relates its parts, and the way from a text to its value."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from chopchop.automata.texts import ANYTHING
from chopchop.constraint.constraint import Constraint
from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.demands import Reasoner
from chopchop.formats.json_schema.notation import plain, read_json
from chopchop.formats.json_schema.paths import check_path
from chopchop.formats.json_schema.reader import SchemaError, read_schema
from chopchop.formats.json_schema.rules import Rule
from chopchop.formats.json_schema.trees import JSON
from chopchop.formats.json_schema.watches import Watch, narrowed, watched
from chopchop.limits import Limits


class JsonConstraint(Constraint):
    """The JSON texts that are valid under `schema`."""

    def __init__(
        self,
        schema: Any,
        rule: Rule,
        read: Callable[[Any], Any] | None = None,
        *,
        ordered: bool,
        limits: Limits,
    ) -> None:
        self.schema, self._read = schema, read
        self._demand = Reasoner(limits, ordered=ordered).demand([rule])
        self._watches: tuple[Watch, ...] = ()
        if not self._demand.reasoner.possible(self._demand):
            raise SchemaError("the schema admits no value: its keywords contradict each other")
        super().__init__(JSON, self._pruner(), limits=limits)

    def _pruner(self) -> Callable[[Any], Any]:
        return partial(watched, demand=self._demand, watches=self._watches)

    def such_that(self, *relations: Watch | Callable[[Any], Any]) -> Self:
        """This constraint, with relations between fields or pruners of your own."""
        for relation in relations:
            if isinstance(relation, Watch):
                for path in relation.paths:
                    check_path(self._demand, path)
            elif not callable(relation):
                raise ChopChopError(f"expected a relation or a pruner, not {relation!r:.60}")
        narrower = self.within(ANYTHING)
        narrower._watches += tuple(r for r in relations if isinstance(r, Watch))
        if narrowed(self._demand, narrower._watches) is None:
            raise SchemaError("the schema admits no value in which these relations hold")
        own = (r for r in relations if not isinstance(r, Watch))
        narrower.pruners = (narrower._pruner(), *self.pruners[1:], *own)
        return narrower

    @property
    def instructions(self) -> str | None:
        """The schema with its descriptions, for `generate` to show to the model."""
        schema = json.dumps(self.schema, ensure_ascii=False)
        return f"Answer with JSON that follows this schema:\n{schema}"

    def read_value(self, text: str) -> Any:
        """The value of an accepted text. A `ValueError` means that a validator refuses it."""
        try:
            data = json.loads(text)
            return data if self._read is None else self._read(data)
        except (AssertionError, OverflowError, RecursionError) as error:
            raise ValueError(str(error)) from error


def from_json_schema(schema: Any, ordered: bool = True, *, limits: Limits) -> JsonConstraint:
    """The constraint of a schema that is given as data, or as JSON text."""
    schema = read_json(schema) if isinstance(schema, str) else plain(schema)
    return JsonConstraint(schema, read_schema(schema), ordered=ordered, limits=limits)
