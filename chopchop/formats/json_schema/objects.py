"""An object in the making: which keys may come next, and what each demands."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, count
from string import ascii_lowercase
from typing import NamedTuple

from chopchop.formats.json_schema.characters import CharacterTrie, NameTree
from chopchop.formats.json_schema.demands import Reasoner, ValueDemand
from chopchop.formats.json_schema.quoting import Quoted
from chopchop.formats.json_schema.rules import (
    NEVER,
    Among,
    AnyOf,
    KeywordFact,
    Not,
    SchemaRule,
    equal,
    with_value,
)
from chopchop.formats.json_schema.search import Way, given
from chopchop.formats.json_schema.shapes import Clause, Objects, Strings
from chopchop.formats.json_schema.unlike import (
    Unlike,
    ends_here,
    is_large,
    rests_after,
    two_examples,
    values_to_avoid,
    ways_to_differ,
)
from chopchop.formats.json_schema.values import Value, ValueKind

_NEEDS_FOR_A_STEP = 32
"""So many dependencies are followed in one step of a `StepAllowance`."""


def first_members(
    reasoner: Reasoner, shapes: list[Objects], ordered: bool
) -> Iterator[RemainingMembers]:
    """The state before the first member, for each of a value's alternatives."""
    counts = Counter(each for shape in shapes for each in shape.precedences if ordered)
    tags = frozenset(name for each in counts if counts[each] < len(shapes) for name in each.leading)
    for shape in shapes:
        # Each item under `uniqueItems` is unlike other objects, and they can still share a plan.
        keys = frozenset(key for part in shape.unlike for key in part.by_step)
        common = replace(shape, unlike=(), precedences=shape.precedences if ordered else ())
        parts = common, keys, tags.intersection(shape.required)
        plan = reasoner.remembered(parts, partial(ObjectPlan, reasoner, *parts))
        owed = plan.needed_by(plan.set_of(shape.required))
        yield RemainingMembers(
            plan, plan.all, owed, (), shape.least, shape.most, shape.clauses, shape.unlike
        )


class ObjectPlan:
    """What the states of one shape share. A set of its `names` is an integer's bits.

    The names are all the keys that the shape mentions, and `more_names`. `tags` are required
    names that lead in some of the value's alternatives, and may decide between them.
    """

    def __init__(
        self, reasoner: Reasoner, shape: Objects, more_names: frozenset[str], tags: frozenset[str]
    ) -> None:
        self.reasoner, self.shape = reasoner, shape
        listed = [k for clause in shape.clauses for k, _ in clause.present if isinstance(k, Among)]
        entangled: list[str] = [
            *(name for pair in shape.needs for name in pair),
            *sorted(more_names),
            *(name for keys in listed for name in sorted(map(str, keys.values))),
            *(name for clause in shape.clauses for name in sorted(clause.absent)),
        ]
        ordered = (name for each in shape.precedences for name in each.names)
        mentioned = [*shape.rules_by_name, *shape.required, *ordered, *entangled]
        self.bits = {
            name: 1 << i for i, name in enumerate(dict.fromkeys([*shape.order, *mentioned]))
        }
        self.names = list(self.bits)
        self.all = (1 << len(self.names)) - 1
        self.tags = self.set_of(tags)
        by_pattern = len(listed) < sum(len(clause.present) for clause in shape.clauses)
        self.entangled = self.all if by_pattern else self.set_of(entangled)
        """The names that bear on others in more than being counted."""
        self._needs: dict[str, list[str]] = {}
        self._needed: dict[str, list[str]] = {}
        for key, other in shape.needs:
            self._needs.setdefault(key, []).append(other)
            self._needed.setdefault(other, []).append(key)
        self._values: dict[str, ValueDemand] = {}
        self._splits: dict[tuple[Clause, str], tuple[tuple[SchemaRule, ...], Clause]] = {}

    def set_of(self, names: Iterable[str]) -> int:
        return sum(self.bits[name] for name in set(names))

    def first(self, bits: int) -> str:
        return self.names[(bits & -bits).bit_length() - 1]

    def listed(self, bits: int) -> list[str]:
        return [
            name for name, bit in zip(self.names, f"{bits:b}"[::-1], strict=False) if bit == "1"
        ]

    @cached_property
    def tree(self) -> NameTree:
        return NameTree(self.bits)

    @cached_property
    def valued(self) -> int:
        """The names that can have a value."""
        return self.set_of(name for name in self.names if self.reasoner.possible(self.value(name)))

    @cached_property
    def _followers(self) -> list[list[tuple[int, int]]]:
        """For each `properties`, its leading names in order, each with the names after it."""
        lists = []
        for names, leading in self.shape.precedences:
            later, after = 0, {}
            for name in reversed(names):
                after[name], later = later, later | self.bits[name]
            lists.append([(self.bits[name], after[name]) for name in leading])
        return lists

    def held_back(self, owed: int) -> int:
        """The names that must wait for a required one that is declared ahead of them."""
        held = 0
        for leading in self._followers:
            index = bisect_left(leading, True, key=lambda pair: bool(pair[0] & owed))
            held |= leading[index][1] if index < len(leading) else 0
        # Two `properties` may order the same names in opposite ways. Then the first name goes.
        return held if owed & ~held else held & ~(owed & -owed)

    def matches(self, key: str) -> bool:
        """Whether one of `patternProperties` declares the key."""
        patterns = (keys for keys, _ in self.shape.each if isinstance(keys, KeywordFact))
        return any(self.reasoner.admits(keys, key) for keys in patterns)

    @cached_property
    def takes_any_key(self) -> bool:
        """Whether all keys without a name are treated alike, and none is ruled out."""
        if len(self.classes) != 1:
            return False
        shapes = self.reasoner.shapes(self.classes[0], ValueKind.STRING)
        return (
            len(shapes) == 1
            and replace(shapes[0], outside=(), notes=()) == Strings()
            and all(
                isinstance(part, CharacterTrie) and part.words <= self.bits.keys()
                for part in shapes[0].outside
            )
        )

    def needed_by(self, keys: int) -> int:
        """These keys, and all that they need."""
        return self._closure(keys, self._needs)

    def needing(self, keys: int) -> int:
        """These keys, and all that need them."""
        return self._closure(keys, self._needed)

    def _closure(self, keys: int, edges: dict[str, list[str]]) -> int:
        todo = [key for key in edges if self.bits[key] & keys]
        for key in todo:
            for other in edges.get(key, ()):
                if not self.bits[other] & keys:
                    keys |= self.bits[other]
                    todo.append(other)
        self.reasoner.allowance.spend(len(edges) // _NEEDS_FOR_A_STEP)
        return keys

    def value(self, key: str) -> ValueDemand:
        if (demand := self._values.get(key)) is None:
            demand = self.reasoner.demand(self.reasoner.rules_for(self.shape, key))
            if key in self.bits:
                self._values[key] = demand
        return demand

    def split(self, clause: Clause, key: str) -> tuple[tuple[SchemaRule, ...], Clause]:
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
    def classes(self) -> list[tuple[SchemaRule, ...]]:
        """The keys without a name, in classes that the schema does not tell apart."""
        classes: list[tuple[SchemaRule, ...]] = [(Not(Among(frozenset(self.names))),)]
        present = (option for clause in self.shape.clauses for option in clause.present)
        for keys, rule in dict.fromkeys([*self.shape.each, *present]):
            if isinstance(keys, Among) and keys.values <= self.bits.keys():
                continue
            closed = rule is NEVER and (keys, rule) in self.shape.each
            split = [
                (*rules, side) for rules in classes for side in (Not(keys), keys)[: 2 - closed]
            ]
            classes = self.reasoner.distinct(
                c for c in split if self.reasoner.shapes(c, ValueKind.STRING)
            )
        return classes


class RemainingMembers(NamedTuple):
    """What is demanded of the members that are still to come.

    Under `{"required": ["a", "b"]}` and after `{"b": 1`, the name `a` is both `open` and `owed`.
    """

    plan: ObjectPlan
    open: int
    """The names that may still be written."""
    owed: int
    seen: tuple[Among, ...]
    """The other keys so far."""
    least: int
    most: int | None
    clauses: tuple[Clause, ...]
    unlike: Unlike
    pending: tuple[str, Unlike] | None = None
    """The key whose value is being written, and the objects to be unlike, which still have it."""

    def __hash__(self) -> int:
        # The hash of an integer repeats every 61 bits, so the states of a wide object collide.
        return tuple.__hash__(self) ^ self.open.bit_count()

    @property
    def waits(self) -> bool:
        """Whether these depend on the value before them."""
        return self.pending is not None

    def after(self, value: Value) -> RemainingMembers:
        return (
            self
            if self.pending is None
            else self.unlike_after(self.pending[0], value, self.pending[1])
        )

    def unlike_after(self, key: str, value: Value, unlike: Unlike) -> RemainingMembers:
        return self._replace(unlike=rests_after(unlike, key, value), pending=None)

    def spares(self) -> list[Value]:
        return two_examples(self.plan.reasoner, lambda unlike: self._replace(unlike=unlike))

    @property
    def lack(self) -> str | None:
        """Why the object cannot end here."""
        if self.owed:
            return f'the property "{self.plan.first(self.owed)}" is required'
        if self.least:
            return f"the object needs {self.least} more propert{'ies' if self.least > 1 else 'y'}"
        if self._unmet or ends_here(self.unlike, frozenset()):
            return "the schema rules this object out"
        return None

    def moves(self, key: str) -> list[tuple[ValueDemand, RemainingMembers]]:
        """The ways to go on with `key` that lead to a whole object."""
        return list(self._live(key))

    def _live(self, key: str) -> Iterator[tuple[ValueDemand, RemainingMembers]]:
        reasoner, unlike = self.plan.reasoner, self.unlike
        if not is_large(unlike, key):
            needed = 1 if self._plain else 2  # the value, or the rest as well
            yield from (move for move in self._moves(key) if reasoner.possible(*move[:needed]))
            return
        for demand, rest in self._replace(unlike=())._live(key):
            demand = demand.also(*values_to_avoid(reasoner, unlike, key, rest))
            if reasoner.possible(demand):
                yield demand, rest._replace(pending=(key, unlike))

    @property
    def held_back(self) -> int:
        """The names that must wait for a required one."""
        return self.plan.held_back(self.owed) & self.open

    def next_names(self) -> int:
        """The names that can come next, if the object can be finished at all."""
        plan = self.plan
        names = self.open & plan.valued & ~self.held_back
        if self._plain:
            return names
        # Names that are only counted stand for each other, so one of each sort is tried.
        free = names & ~plan.entangled
        sorts = [free & self.owed, free & ~self.owed]
        sorts += [plan.bits[name] for name in plan.listed(names & plan.entangled)]
        return sum(sort for sort in sorts if sort and any(self._live(plan.first(sort))))

    def next_others(self) -> list[tuple[str, list[Strings]]]:
        """The classes of `others` that can come next.

        A model that is refused `limit` must not be steered to `limit_`, so a key waits as long as a
        name that it starts with. Where the value has other alternatives, the key may be one of
        theirs that is out of order, so it waits for the names that decide between them.
        """
        plan, held = self.plan, self.held_back
        if plan.tags & self.owed:
            return []
        live = [(key, shapes) for key, shapes in self.others() if any(self._live(key))]
        if not held or not live:
            return live
        later, language = (
            Strings(outside=(plan.tree.subset(held, extended=True),)),
            plan.reasoner.language,
        )

        def narrowed(shapes: list[Strings]) -> list[Strings]:
            return [s for s in map(later.meet, shapes) if s and language(s).has(s.least, s.most)]

        return [(key, left) for key, shapes in live if (left := narrowed(shapes))]

    def takes_other(self, key: str) -> bool:
        """Whether a key without a name can come next."""
        shapes = (shape for _, shapes in self.next_others() for shape in shapes)
        return any(self.plan.reasoner.includes(shape, key) for shape in shapes)

    def next_keys(self) -> tuple[int, list[Strings], Quoted]:
        """The names and the other keys that can come next, and the texts of them all."""

        def compute() -> tuple[int, list[Strings], Quoted]:
            with self.plan.reasoner.allowance:
                names = self.next_names()
                others = [shape for _, shapes in self.next_others() for shape in shapes]
            return names, others, self.quoted(names, others)

        return self.plan.reasoner.remembered(self, compute)

    def quoted(self, names: int, others: list[Strings]) -> Quoted:
        plan, held = self.plan, self.held_back
        shapes = [Strings(inside=(plan.tree.subset(names),)), *others] if names else others
        is_open = others and others[0].among is None and plan.takes_any_key
        if is_open and not plan.tree.extensions(held) & names:
            # "Any key but these few" is soon any string, whose masks all schemas share.
            used = plan.all & ~names & ~held
            taken = [plan.tree.subset(used)] if used else []
            taken += [plan.tree.subset(held, extended=True)] if held else []
            shapes = [Strings(outside=(*taken, *(part.trie for part in self.seen)))]
        return Quoted(tuple(map(plan.reasoner.inside, shapes)), self.next_owed())

    def next_owed(self) -> str | None:
        """A key that brings the end nearer."""
        plan = self.plan
        if ready := self.owed & ~self.held_back:
            return plan.first(ready)
        if self._plain:
            return None
        keys: set[str] = {key for key, _ in plan.reasoner.example(self) or ()}
        if named := keys & plan.bits.keys():
            return min(named, key=plan.bits.__getitem__)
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
        reasoner, seen = self.plan.reasoner, self.seen
        if self.plan.takes_any_key:
            used = [self.plan.bits.keys(), *(part.values for part in seen)]
            keys = chain(["", *ascii_lowercase], map(str, count(sum(map(len, used)))))
            taken = self.plan.tree.subset(self.plan.all), *(part.trie for part in seen)
            yield next(k for k in keys if not any(k in u for u in used)), [Strings(outside=taken)]
            return
        for rules in self.plan.classes:
            if shapes := reasoner.shapes((*rules, *map(Not, self.seen)), ValueKind.STRING):
                first = shapes[0]
                yield reasoner.language(first).example(first.least, first.most) or "", shapes

    def _without(self, names: int) -> RemainingMembers | None:
        names = self.plan.needing(names)
        return None if names & self.owed else self._replace(open=self.open & ~names)

    def _moves(
        self, key: str, needed: Clause | None = None
    ) -> Iterator[tuple[ValueDemand, RemainingMembers]]:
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
        cases = self._met(key, needed)
        for differs, unlike in ways_to_differ(self.unlike, key):
            for demand, clauses in cases:
                rest = RemainingMembers(plan, names, owed, seen, least, most, clauses, unlike)
                yield demand.also(*differs) if differs else demand, rest

    def _met(self, key: str, needed: Clause | None) -> list[tuple[ValueDemand, tuple[Clause, ...]]]:
        """The values of `key`, split by the clauses that they leave unmet."""
        plan, reasoner = self.plan, self.plan.reasoner
        cases: list[tuple[ValueDemand, tuple[Clause, ...]]] = [(plan.value(key), ())]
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
        """Order is of no account here: any set of keys can be written in some order."""
        plan = self.plan
        if self.lack is None:
            yield given(frozenset())
        elif self._plain:
            yield self._owed()
        elif self.owed:
            yield from self._with(plan.first(self.owed))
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


def _member(key: str, demand: ValueDemand, rest: RemainingMembers) -> Way:
    value = yield demand
    return (yield rest) | {(key, value)}
