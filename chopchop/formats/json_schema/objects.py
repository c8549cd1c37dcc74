"""An object in the making: which keys may come next, and what each demands."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from chopchop.formats.json_schema.arrays import parted
from chopchop.formats.json_schema.rules import NEVER, Among, AnyOf, Not, Rule, equal, with_value
from chopchop.formats.json_schema.search import Way, given
from chopchop.formats.json_schema.shapes import Clause, Objects, Strings
from chopchop.formats.json_schema.values import Kind

if TYPE_CHECKING:
    from chopchop.formats.json_schema.demands import Demand, Reasoner


class Plan:
    """What the states of one shape share. A set of its `names` is an integer's bits."""

    def __init__(self, reasoner: Reasoner, shape: Objects) -> None:
        self.reasoner, self.shape = reasoner, shape
        listed = [k for clause in shape.clauses for k, _ in clause.present if isinstance(k, Among)]
        mentioned: list[str] = [
            *shape.rules_by_name,
            *shape.required,
            *(name for pair in shape.needs for name in pair),
            *sorted({name for members in shape.unlike for name, _ in members}),
            *(name for keys in listed for name in sorted(map(str, keys.values))),
            *(name for clause in shape.clauses for name in sorted(clause.absent)),
        ]
        self.bits = {
            name: 1 << i for i, name in enumerate(dict.fromkeys([*shape.order, *mentioned]))
        }
        self.names = list(self.bits)
        self.in_order = self._set(shape.order) if reasoner.ordered else 0
        self._needs = [(self.bits[key], self.bits[other]) for key, other in shape.needs]
        self._values: dict[str, Demand] = {}
        self._splits: dict[tuple[Clause, str], tuple[tuple[Rule, ...], Clause]] = {}

    def _set(self, names: Iterable[str]) -> int:
        return sum(self.bits[name] for name in names)

    def listed(self, bits: int) -> list[str]:
        return [
            name for name, bit in zip(self.names, f"{bits:b}"[::-1], strict=False) if bit == "1"
        ]

    @property
    def start(self) -> Members:
        shape, owed = self.shape, self.needed_by(self._set(self.shape.required))
        names = self._set(self.names)
        return Members(self, names, owed, (), shape.least, shape.most, shape.clauses, shape.unlike)

    def needed_by(self, keys: int) -> int:
        while more := [other for key, other in self._needs if key & keys and not other & keys]:
            keys |= sum(set(more))
        return keys

    def needing(self, keys: int) -> int:
        while more := [key for key, other in self._needs if other & keys and not key & keys]:
            keys |= sum(set(more))
        return keys

    def value(self, key: str) -> Demand:
        if (demand := self._values.get(key)) is None:
            demand = self.reasoner.demand(self.reasoner.rules_for(self.shape, key))
            if key in self.bits:
                self._values[key] = demand
        return demand

    def split(self, clause: Clause, key: str) -> tuple[tuple[Rule, ...], Clause]:
        """The rules by which `key` would meet the clause, and what is left of it if it does not."""
        if (split := self._splits.get((clause, key))) is None:
            admits, only = self.reasoner.admits, equal(key)
            later = tuple(option for option in clause.present if option[0] != only)
            left = Clause(later, clause.absent - {key})
            rules = tuple(rule for keys, rule in clause.present if admits(keys, key))
            split = rules, clause if left == clause else left
            if key in self.bits and len(self._splits) < self.reasoner.limits.cache_entries:
                self._splits[clause, key] = split
        return split

    @cached_property
    def classes(self) -> list[tuple[Rule, ...]]:
        """The keys without a name, in classes that the schema does not tell apart."""
        classes: list[tuple[Rule, ...]] = [(Not(Among(frozenset(self.names))),)]
        present = (option for clause in self.shape.clauses for option in clause.present)
        for keys, rule in dict.fromkeys([*self.shape.each, *present]):
            if isinstance(keys, Among) and keys.values <= self.bits.keys():
                continue
            closed = rule is NEVER and (keys, rule) in self.shape.each
            split = [
                (*rules, side) for rules in classes for side in (Not(keys), keys)[: 2 - closed]
            ]
            classes = self.reasoner.distinct(
                c for c in split if self.reasoner.shapes(c, Kind.STRING)
            )
        return classes


class Members(NamedTuple):
    """What is demanded of the members that are still to come."""

    plan: Plan
    open: int
    """The names that may still be written."""
    owed: int
    seen: tuple[Among, ...]
    """The other keys so far."""
    least: int
    most: int | None
    clauses: tuple[Clause, ...]
    unlike: frozenset[Any]

    @property
    def lack(self) -> str | None:
        """Why the object cannot end here."""
        if self.owed:
            return f'the property "{self.plan.listed(self.owed)[0]}" is required'
        if self.least:
            return f"the object needs {self.least} more propert{'ies' if self.least > 1 else 'y'}"
        if self._unmet or frozenset() in self.unlike:
            return "the schema rules this object out"
        return None

    def moves(self, key: str) -> list[tuple[Demand, Members]]:
        """The ways to go on with `key` that lead to a whole object."""
        return list(self._live(key))

    def _live(self, key: str) -> Iterator[tuple[Demand, Members]]:
        plan = self.plan
        before = self._without(self.open & plan.in_order & plan.bits.get(key, 0) - 1)
        moves = before._moves(key) if before else ()
        needed = 1 if self._plain else 2  # the value, or the rest as well
        return (move for move in moves if plan.reasoner.possible(*move[:needed]))

    def next_names(self) -> list[str]:
        """The names that can come next, if the object can be finished at all."""
        plan, names = self.plan, self.open
        if blocking := self.owed & plan.in_order:
            names &= 2 * (blocking & -blocking) - 1
        if self._plain:
            return [name for name in plan.listed(names) if plan.reasoner.possible(plan.value(name))]
        return [name for name in plan.listed(names) if any(self._live(name))]

    def next_others(self) -> list[tuple[str, list[Strings]]]:
        """And those of `others` that can."""
        if self.owed & self.plan.in_order:
            return []
        return [(key, shapes) for key, shapes in self.others() if any(self._live(key))]

    def next_owed(self) -> str | None:
        """A key that brings the end nearer."""
        bits = self.plan.bits
        if self._plain:
            return next(iter(self.plan.listed(self.owed)), None)
        keys: set[str] = {key for key, _ in self.plan.reasoner.example(self) or ()}
        if named := keys & bits.keys():
            return min(named, key=bits.__getitem__)
        return next((key for key, _ in self.others() if key in keys), min(keys, default=None))

    @property
    def _unmet(self) -> Clause | None:
        return next((clause for clause in self.clauses if not clause.absent), None)

    @property
    def _plain(self) -> bool:
        """Whether the choice of one key has no bearing on another."""
        counted = self.most is not None or self.least > self.owed.bit_count()
        return not (counted or self.clauses or self.unlike or self.plan.shape.needs)

    def others(self) -> Iterator[tuple[str, list[Strings]]]:
        """Each class of keys that is not used up, after one of its keys."""
        reasoner = self.plan.reasoner
        for rules in self.plan.classes:
            if shapes := reasoner.shapes((*rules, *map(Not, self.seen)), Kind.STRING):
                first = shapes[0]
                yield reasoner.language(first).example(first.least, first.most) or "", shapes

    def _without(self, names: int) -> Members | None:
        names = self.plan.needing(names)
        return None if names & self.owed else self._replace(open=self.open & ~names)

    def _moves(self, key: str, needed: Clause | None = None) -> Iterator[tuple[Demand, Members]]:
        """Every way to go on with `key`, which meets the `needed` clause."""
        plan, bit = self.plan, self.plan.bits.get(key, 0)
        repeated = not bit & self.open if bit else any(key in part.values for part in self.seen)
        if repeated or self.most == 0:
            return
        names = self.open & ~bit
        owed = (self.owed | plan.needed_by(bit)) & names
        least, most = max(self.least - 1, 0), self.most and self.most - 1
        if most is not None and owed.bit_count() > most:
            return
        seen = self.seen if bit else with_value(self.seen, key)
        splits = [(v, whole - {(k, v)}) for whole in self.unlike for k, v in whole if k == key]
        for (differs, unlike), (demand, clauses) in product(parted(splits), self._met(key, needed)):
            rest = Members(plan, names, owed, seen, least, most, clauses, unlike)
            yield demand.also(*differs) if differs else demand, rest

    def _met(self, key: str, needed: Clause | None) -> list[tuple[Demand, tuple[Clause, ...]]]:
        """The values of `key`, split by the clauses that they leave unmet."""
        plan, reasoner = self.plan, self.plan.reasoner
        cases: list[tuple[Demand, tuple[Clause, ...]]] = [(plan.value(key), ())]
        for clause in self.clauses:
            if any(not plan.bits[name] & self.open for name in clause.absent):
                continue
            rules, left = plan.split(clause, key)
            can_wait = clause is not needed and (left.present or left.absent)
            unmet = [(demand, (*clauses, left)) for demand, clauses in cases if can_wait]
            if rules:
                met = [(demand.also(AnyOf(rules)), clauses) for demand, clauses in cases]
                unmet = [(demand.also(Not(AnyOf(rules))), clauses) for demand, clauses in unmet]
                unmet = reasoner.distinct(
                    c for c in met + unmet if reasoner.may_have_value(c[0].rules)
                )
            cases = unmet
        return cases

    def ways(self) -> Iterator[Way]:
        """Order is of no account here: any set of keys can be written in the declared one."""
        plan = self.plan
        if self.lack is None:
            yield given(frozenset())
        elif self._plain:
            yield self._owed()
        elif self.owed:
            yield from self._with(plan.listed(self.owed)[0])
        elif clause := self._unmet:
            for key in [*plan.listed(self.open), *(key for key, _ in self.others())]:
                yield from self._with(key, clause)
        else:
            for key in plan.listed(self.open):
                if later := self._without(self.open & plan.bits[key] - 1):
                    yield from later._with(key)
            for key, _ in self.others():
                yield from self._replace(open=0)._with(key)

    def _owed(self) -> Way:
        members = []
        for key in self.plan.listed(self.owed):
            members.append((key, (yield self.plan.value(key))))
        return frozenset(members)

    def _with(self, key: str, needed: Clause | None = None) -> Iterator[Way]:
        return (_member(key, *move) for move in self._moves(key, needed))


def _member(key: str, demand: Demand, rest: Members) -> Way:
    value = yield demand
    return (yield rest) | {(key, value)}
