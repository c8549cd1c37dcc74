"""`JsonConstraint`: a schema, what relates its parts, and the way from a text to its value."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

from chopchop.automata.texts import ANYTHING
from chopchop.constraint.caches import Caches
from chopchop.constraint.constraint import Constraint
from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.demands import Reasoner, ValueDemand
from chopchop.formats.json_schema.dialects import drop_null_keywords
from chopchop.formats.json_schema.notation import plain, read_json
from chopchop.formats.json_schema.objects import first_members
from chopchop.formats.json_schema.paths import check_path
from chopchop.formats.json_schema.reader import read_part, read_schema
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import SchemaRule
from chopchop.formats.json_schema.trees import JSON
from chopchop.formats.json_schema.variants import Varying, variant
from chopchop.formats.json_schema.watches import PrunerAt, Watch, narrowed, watched
from chopchop.formats.json_schema.wrappers import unwrapped
from chopchop.limits import Limits


@dataclass(frozen=True, eq=False)
class _Conformance(Varying):
    """The pruner of a schema and its relations. What it has learned is not pickled."""

    rule: SchemaRule
    ordered: bool
    limits: Limits
    schema_size: int
    watches: tuple[Watch, ...] = ()

    @cached_property
    def demand(self) -> ValueDemand:
        start_objects = partial(first_members, ordered=self.ordered)
        return Reasoner(self.limits, RemainingItems, start_objects, self.schema_size).demand(
            [self.rule]
        )

    @cached_property
    def _variants(self) -> dict[SchemaRule, _Conformance]:
        """The latest variant, by its rule."""
        return {}

    def variant(self) -> _Conformance:
        if (rule := variant(self.rule)) is self.rule:
            return self
        if (known := self._variants.get(rule)) is None:
            self._variants.clear()
            known = self._variants[rule] = replace(self, rule=rule)
        return known

    def __call__(self, space: Any) -> Any:
        return watched(space, self.demand, self.watches)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Conformance, (self.rule, self.ordered, self.limits, self.schema_size, self.watches)


class JsonConstraint(Constraint):
    """The JSON texts that are valid under `schema`. `Constraint.from_json_schema` makes one.

    >>> digit = Constraint.from_json_schema({"type": "integer", "minimum": 3, "maximum": 9})
    >>> digit.complete(""), digit.realizable("1")
    ('3', False)
    """

    is_json = True

    def __init__(
        self,
        schema: Any,
        rule: SchemaRule,
        read: Callable[[Any], Any] | None = None,
        *,
        ordered: bool,
        limits: Limits,
    ) -> None:
        self.schema, self._read = schema, read
        self._present: JsonConstraint | None = None
        size = len(json.dumps(schema, separators=(",", ":"), default=str))
        self._conformance = _Conformance(rule, ordered, limits, size)
        if narrowed(self._conformance.demand, ()) is None:
            raise SchemaError("the schema admits no value: its keywords contradict each other")
        super().__init__(JSON, self._conformance, limits=limits)

    def such_that(self, *relations: Watch | Callable[[Any], Any]) -> Self:
        """This constraint, with relations between fields or pruners of your own."""
        for relation in relations:
            if isinstance(relation, Watch | PrunerAt):
                for path in relation.paths:
                    check_path(self._conformance.demand, path)
            elif not callable(relation):
                raise ChopChopError(f"expected a relation or a pruner, not {relation!r:.60}")
        narrower = self.within(ANYTHING)
        watches = self._conformance.watches + tuple(r for r in relations if isinstance(r, Watch))
        narrower._conformance = replace(self._conformance, watches=watches)
        if narrowed(narrower._conformance.demand, watches) is None:
            raise SchemaError("the schema admits no value in which these relations hold")
        own = (r for r in relations if not isinstance(r, Watch))
        narrower.pruners = (narrower._conformance, *self.pruners[1:], *own)
        return narrower

    @property
    def caches(self) -> Caches:
        """Those of the pruners as they are now, if time has changed them."""
        if (pruners := tuple(map(variant, self.pruners))) == self.pruners:
            return super().caches
        if (present := self._present) is None or present.pruners != pruners:
            present = self.within(ANYTHING)
            present.pruners, self._present = pruners, present
        return present.caches

    def __getstate__(self) -> dict[str, Any]:
        """A copy, which may be narrowed, finds its own variants."""
        return {**super().__getstate__(), "_present": None}

    @property
    def instructions(self) -> str | None:
        """The schema with its descriptions, for `generate` to show to the model."""
        schema = json.dumps(self.schema, ensure_ascii=False)
        return f"Answer with JSON that follows this schema:\n{schema}"

    @property
    def has_validators(self) -> bool:
        return self._read is not None or type(self).read_value is not JsonConstraint.read_value

    def read_value(self, text: str) -> Any:
        """The value of an accepted text. A `ValueError` means that a validator refuses it."""
        try:
            data = json.loads(text)
            return data if self._read is None else self._read(data)
        except (AssertionError, OverflowError, RecursionError) as error:
            raise ValueError(str(error)) from error


def from_json_schema(
    schema: Any, ordered: bool = True, *, limits: Limits, fragment: str = ""
) -> JsonConstraint:
    """The constraint of a schema that is given as data or as JSON text, or of a part of it."""
    document = read_json(schema) if isinstance(schema, str) else plain(schema)
    drop_null_keywords(document)
    if fragment:
        rule, schema = read_part(document, fragment, limits)
    else:
        rule = read_schema(schema := unwrapped(document), limits)
    return JsonConstraint(schema, rule, ordered=ordered, limits=limits)
