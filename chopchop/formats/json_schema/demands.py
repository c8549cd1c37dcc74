"""What a schema demands of one value, and whether any value meets it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

from chopchop.formats.json_schema.expansion import Expander
from chopchop.formats.json_schema.quoting import Inside
from chopchop.formats.json_schema.rules import ALWAYS, SchemaRule
from chopchop.formats.json_schema.search import ValueSet, Way, find, given
from chopchop.formats.json_schema.shapes import Arrays, Objects, Reals, Strings
from chopchop.formats.json_schema.values import ValueKind
from chopchop.limits import Limits


class Reasoner(Expander):
    """What is known about one schema. It belongs to the constraint, and is bounded.

    `start_array` and `start_objects` give the states in which containers of some shapes begin.
    """

    def __init__(
        self,
        limits: Limits,
        start_array: Callable[[Reasoner, Arrays], ValueSet],
        start_objects: Callable[[Reasoner, list[Objects]], Iterable[ValueSet]],
        schema_size: int = 0,
    ) -> None:
        super().__init__(limits, schema_size)
        self.start_array, self.start_objects = start_array, start_objects
        self._members: dict[ValueSet, Any] = {}
        self._sizes: dict[int, int] = {}
        self._demands: dict[tuple[SchemaRule, ...], ValueDemand] = {}

    def demand(self, rules: Iterable[SchemaRule]) -> ValueDemand:
        key = tuple(dict.fromkeys([rule for rule in rules if rule is not ALWAYS]))
        if len(self._demands) > self.limits.cache_entries:
            self._demands = {}
        return self._demands.get(key) or self._demands.setdefault(key, ValueDemand(self, key))

    def example(self, goal: ValueSet) -> Any:
        """A value of `goal`, or `None` if it has none."""
        if len(self._members) > self.limits.cache_entries:
            self._members, self._sizes = {}, {}
        with self.allowance:
            return find(goal, self._members, self._sizes, self.allowance)

    def possible(self, *goals: ValueSet) -> bool:
        return all(self.example(goal) is not None for goal in goals)

    def inside(self, strings: Strings) -> Inside:
        return Inside(self.language(strings), strings.least, strings.most)


class ValueDemand:
    """The rules that a value must follow."""

    def __init__(self, reasoner: Reasoner, rules: tuple[SchemaRule, ...]) -> None:
        self.reasoner, self.rules = reasoner, rules
        self._hash = hash(rules)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        same_schema = isinstance(other, ValueDemand) and self.reasoner is other.reasoner
        return same_schema and self.rules == other.rules  # type: ignore[attr-defined]

    def also(self, *rules: SchemaRule) -> ValueDemand:
        return self.reasoner.demand(self.rules + rules)

    def has(self, kind: ValueKind) -> bool:
        if kind in (ValueKind.ARRAY, ValueKind.OBJECT):
            return bool(self.arrays if kind is ValueKind.ARRAY else self.objects)
        return bool(self.reasoner.shapes(self.rules, kind))

    @property
    def numbers(self) -> list[Reals]:
        return self.reasoner.shapes(self.rules, ValueKind.NUMBER)

    @property
    def strings(self) -> list[Strings]:
        return self.reasoner.shapes(self.rules, ValueKind.STRING)

    @cached_property
    def arrays(self) -> list[Any]:
        """The `RemainingItems` that an array may start with."""
        return list(filter(self.reasoner.possible, self._arrays))

    @cached_property
    def objects(self) -> list[Any]:
        """The `RemainingMembers` that an object may start with."""
        return list(filter(self.reasoner.possible, self._objects))

    @cached_property
    def _arrays(self) -> list[ValueSet]:
        reasoner = self.reasoner
        return [
            reasoner.start_array(reasoner, s) for s in reasoner.shapes(self.rules, ValueKind.ARRAY)
        ]

    @cached_property
    def _objects(self) -> list[ValueSet]:
        shapes = self.reasoner.shapes(self.rules, ValueKind.OBJECT)
        return list(self.reasoner.start_objects(self.reasoner, shapes))

    def ways(self) -> Iterator[Way]:
        yield from (
            given(kind)
            for kind in (ValueKind.NULL, ValueKind.TRUE, ValueKind.FALSE)
            if self.has(kind)
        )
        yield from (given(shape.example) for shape in self.numbers)
        for shape in self.strings:
            yield given(self.reasoner.language(shape).example(shape.least, shape.most))
        yield from map(_any_of, self._arrays)
        yield from map(_any_of, self._objects)


def _any_of(goal: ValueSet) -> Way:
    return (yield goal)
