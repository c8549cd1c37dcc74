"""An array in the making: what is demanded of its next item, and of the rest after that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from chopchop.formats.json_schema.demands import Reasoner, ValueDemand
from chopchop.formats.json_schema.rules import Among, AnyOf, Not, SchemaRule, equal, with_value
from chopchop.formats.json_schema.search import Way, given
from chopchop.formats.json_schema.shapes import Arrays, ItemCount, ItemRule
from chopchop.formats.json_schema.unlike import (
    Unlike,
    ends_here,
    is_large,
    rests_after,
    two_examples,
    values_to_avoid,
    ways_to_differ,
)
from chopchop.formats.json_schema.values import Value

Rules = tuple[SchemaRule, ...]

_LONGEST_EXAMPLE = 256
"""An example only shows that an array exists, so one of many equal items is cut short."""


@dataclass(frozen=True)
class RemainingItems:
    """The items that are still to come have `shape`."""

    reasoner: Reasoner
    shape: Arrays
    seen: tuple[Among, ...] = ()
    """The items so far, if `uniqueItems` needs them."""
    pending: Unlike = ()
    """Arrays to be unlike, still with the item that is being written. `after` takes it off."""

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.shape, self.seen, self.pending))

    @property
    def lack(self) -> str | None:
        """Why the array cannot end here."""
        shape = self.shape
        if shape.least:
            return f"the array needs {shape.least} more item{'s' * (shape.least > 1)}"
        if any(count.least for count in shape.counts):
            return "the array does not yet contain what the schema asks for"
        if shape.unique is False or ends_here(shape.unlike, ()):
            return "the schema rules this array out"
        return None

    @property
    def waits(self) -> bool:
        """Whether to demand these only once the item before them is finished: because they depend
        on it, or because so many are owed that looking ahead would count them all."""
        owes_many = 2 * self.shape.least > self.reasoner.limits.demands
        return self.shape.unique is not None or bool(self.pending) or owes_many

    def after(self, item: Value) -> RemainingItems:
        shape = self.shape
        if self.pending:
            shape = replace(shape, unlike=rests_after(self.pending, None, item))
        seen = self.seen if shape.unique is None else with_value(self.seen, item)
        return RemainingItems(self.reasoner, shape, seen)

    @cached_property
    def moves(self) -> list[tuple[ValueDemand, RemainingItems]]:
        """The ways to go on that lead to a whole array, if there is one from here."""
        possible, moves = self.reasoner.possible, []
        unlike = self.shape.unlike
        waiting = is_large(unlike, None)
        for demand, rest in self._moves(differing=[((), ())] if waiting else None):
            if rest.shape.unique is not False and not possible(rest):
                continue
            if rest.shape.unique and not self._uniform:
                # An item can only do harm by using up a value of the rest's example.
                needed = self.reasoner.example(rest)
                demand = demand.also(
                    Not(Among(frozenset(v for v in needed if not possible(rest.after(v)))))
                )
            if waiting:
                demand = demand.also(*values_to_avoid(self.reasoner, unlike, None, rest))
                rest = replace(rest, pending=unlike)
            if possible(demand):
                moves.append((demand, rest))
        return moves

    def unlike_after(self, step: None, item: Value, unlike: Unlike) -> RemainingItems:
        return replace(self, pending=unlike).after(item)

    def spares(self) -> list[Value]:
        if self.shape.unique is not None:
            return []
        return two_examples(
            self.reasoner, lambda u: RemainingItems(self.reasoner, replace(self.shape, unlike=u))
        )

    @property
    def prefix(self) -> int:
        """The number of places that differ from those after them."""
        shape = self.shape
        ends = [*(each.stop or each.start for each in shape.each), *(c.start for c in shape.counts)]
        return max([0, *ends, *(part.longest for part in shape.unlike)])

    @property
    def _uniform(self) -> bool:
        return not (self.prefix or self.shape.counts or self.shape.unlike)

    def _moves(
        self, *needed: ItemCount, differing: Iterable[tuple[Rules, Unlike]] | None = None
    ) -> Iterator[tuple[ValueDemand, RemainingItems]]:
        """Every way to go on, with the item counted by the `needed` counts."""
        shape = self.shape
        if shape.most == 0:
            return
        each = tuple(
            ItemRule(max(start - 1, 0), stop and stop - 1, rule)
            for start, stop, rule in shape.each
            if stop != 1
        )
        least, most = max(shape.least - 1, 0), shape.most and shape.most - 1
        choices: list[Any] = [_counted(count, count in needed) for count in shape.counts]
        cases: Iterator[Any] = (
            (difference, *others)
            for difference in differing or ways_to_differ(shape.unlike, None)
            for others in product(self._repeats(), *choices)
        )
        for (differs, unlike), (repeats, unique), *counted in cases:
            counts = tuple(count for _, count in counted if count.least or count.most is not None)
            rest = Arrays(
                each=each, counts=counts, least=least, most=most, unique=unique, unlike=unlike
            )
            if rest.has_room:
                matches = (rule for rules, _ in counted for rule in rules)
                demand = self.reasoner.demand((*shape.rules_at(0), *repeats, *differs, *matches))
                yield (
                    demand,
                    RemainingItems(self.reasoner, rest, () if unique is None else self.seen),
                )

    def _repeats(self) -> list[tuple[Rules, bool | None]]:
        if self.shape.unique is False:
            return [((AnyOf(self.seen),), None), ((), False)]
        return [(tuple(map(Not, self.seen)), self.shape.unique)]

    def ways(self) -> Iterator[Way]:
        shape = self.shape
        if self.lack is None:
            yield given(())
            return
        if self._uniform and shape.unique is None:
            yield self._repeated()
            return
        # Where order is of no account, an item that is owed may as well come next.
        owed = [] if self.prefix else [count for count in shape.counts if count.least][:1]
        for demand, rest in self._moves(*owed):
            yield self._way(demand, rest, 0)
            if rest.shape.unique is False:
                for index in range(self.prefix + 1):
                    yield self._way(demand.also(*rest.shape.rules_at(index)), rest, 0)
            elif rest.shape.unique and not self._uniform:
                # Of more values than the rest needs, one is to spare.
                needs = shape.least + self.prefix + sum(count.least for count in shape.counts)
                yield from (self._way(demand, rest, skip) for skip in range(1, needs + 2))

    def _repeated(self) -> Way:
        return ((yield self.reasoner.demand(self.shape.rules_at(0))),) * min(
            self.shape.least, _LONGEST_EXAMPLE
        )

    def _way(self, demand: ValueDemand, rest: RemainingItems, skipped: int) -> Way:
        item = yield demand
        for _ in range(skipped):
            item = yield (demand := demand.also(Not(equal(item))))
        return (item, *(yield rest.after(item)))


def _counted(count: ItemCount, needed: bool) -> list[tuple[Rules, ItemCount]]:
    start, rule, least, most = count
    if start:
        return [((), count._replace(start=start - 1))]
    hit: tuple[Rules, ItemCount] = (
        (rule,),
        ItemCount(0, rule, max(least - 1, 0), most and most - 1),
    )
    miss: tuple[Rules, ItemCount] = (() if most is None else (Not(rule),), count)
    return [hit][: most != 0] + [miss][: not needed]
