"""Rules: a schema as a formula over facts, each about one kind of value."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from chopchop.formats.json_schema.characters import Trie
from chopchop.formats.json_schema.shapes import (
    Arrays,
    Clause,
    Count,
    Each,
    Objects,
    Reals,
    Shape,
    Strings,
    Unexamined,
)
from chopchop.formats.json_schema.values import Kind, Value, kind_of


@dataclass(eq=False)
class All:
    """A schema. It is filled in after it is made, so that schemas can refer to each other."""

    rules: tuple[Rule, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Not:
    rule: Rule


@dataclass(frozen=True, slots=True)
class Noted:
    """A rule that is not the schema's, with the reason to give for it."""

    rule: Rule
    why: str


@dataclass(frozen=True, slots=True)
class AnyOf:
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class OneOf:
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class If:
    condition: Rule
    then: Rule
    otherwise: Rule


@dataclass(frozen=True, slots=True)
class Kinds:
    kinds: frozenset[Kind]


@dataclass(frozen=True, slots=True, eq=False)
class Fact:
    """A keyword about one kind of value: the shapes for which it holds, and fails.

    All values of other kinds pass.
    """

    kind: Kind
    holds: tuple[Shape, ...]
    fails: tuple[Shape, ...]
    evaluates: Rule | int | None = None
    """What `unevaluated…` leaves alone: the keys or the items that follow a rule, or the first
    so many items."""


@dataclass(frozen=True, slots=True, eq=False)
class Unevaluated:
    """The items or properties that none of `siblings` has evaluated follow the rule."""

    kind: Kind
    siblings: tuple[Rule, ...]
    rule: Rule


@dataclass(frozen=True)
class Among:
    values: frozenset[Value]

    @cached_property
    def _by_kind(self) -> dict[Kind, frozenset[Any]]:
        groups = defaultdict(list)
        for value in self.values:
            groups[kind_of(value)].append(value)
        return {kind: frozenset(values) for kind, values in groups.items()}

    def has(self, kind: Kind) -> bool:
        return kind in self._by_kind

    @cached_property
    def _facts(self) -> dict[Kind, Fact]:
        return {}

    def fact(self, kind: Kind) -> Fact:
        """What this says of a kind that it `has`."""
        if kind not in self._facts:
            self._facts[kind] = Fact(kind, *_equal_and_unlike(kind, self._by_kind[kind]))
        return self._facts[kind]


def _equal_and_unlike(
    kind: Kind, values: frozenset[Any]
) -> tuple[tuple[Shape, ...], tuple[Shape, ...]]:
    match kind:
        case Kind.STRING:
            others = Strings(outside=(Trie(values),), notes=("other than those ruled out",))
            return (Strings(among=values),), (others,)
        case Kind.NUMBER:
            return (Reals(among=values),), (Reals.where(excluded=values),)
        case Kind.ARRAY:
            return tuple(map(_array, values)), (Arrays(unlike=values),)
        case Kind.OBJECT:
            return tuple(map(_object, values)), (Objects(unlike=values),)
    return (Unexamined(),), ()


def _array(items: tuple[Value, ...]) -> Arrays:
    each = tuple(Each(index, index + 1, equal(item)) for index, item in enumerate(items))
    return Arrays(each=each, least=len(items), most=len(items))


def _object(members: frozenset[tuple[str, Value]]) -> Objects:
    values = dict(members)
    return Objects(
        named=tuple((name, equal(values[name])) for name in sorted(values)),
        each=((Not(Among(frozenset(values))), NEVER),),
        required=tuple(sorted(values)),
    )


Rule = All | Not | Noted | AnyOf | OneOf | If | Kinds | Fact | Unevaluated | Among

ALWAYS = Kinds(frozenset(Kind))
NEVER = Kinds(frozenset())


def equal(value: Value) -> Among:
    return Among(frozenset([value]))


def with_value(sets: tuple[Among, ...], value: Value) -> tuple[Among, ...]:
    """A growing set is kept in parts of doubling size, so that a new value copies few others."""
    if any(value in part.values for part in sets):
        return sets
    values = frozenset([value])
    while sets and len(sets[-1].values) <= len(values):
        sets, values = sets[:-1], values | sets[-1].values
    return (*sets, Among(values))


def in_place(rule: Rule) -> tuple[Rule, ...]:
    """The rules that this one applies to the same value."""
    match rule:
        case All(rules) | AnyOf(rules) | OneOf(rules):
            return rules
        case Not(inner):
            return (inner,)
        case If(condition, then, otherwise):
            return condition, then, otherwise
    return ()


def every_item(start: int, rule: Rule, evaluates: Rule | None = None) -> Fact:
    holds = Arrays(each=(Each(start, None, rule),))
    return Fact(
        Kind.ARRAY, (holds,), (Arrays(counts=(Count(start, Not(rule), 1, None),)),), evaluates
    )


def every_member(keys: Rule, rule: Rule, evaluates: Rule | None = None) -> Fact:
    holds, fails = Objects(each=((keys, rule),)), Objects(clauses=(Clause(((keys, Not(rule)),)),))
    return Fact(Kind.OBJECT, (holds,), (fails,), evaluates)
