"""Rules: a schema as a formula over facts, each about one kind of value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from chopchop.formats.json_schema.characters import Trie
from chopchop.formats.json_schema.number_texts import ExcludedNumbers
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
from chopchop.formats.json_schema.shapes import Rule as Rule
from chopchop.formats.json_schema.values import Kind, Value, kind_of, parsed


@dataclass(eq=False)
class All(Rule):
    """A schema. It is filled in after it is made, so that schemas can refer to each other."""

    rules: tuple[Rule, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Not(Rule):
    rule: Rule


@dataclass(frozen=True, slots=True)
class Noted(Rule):
    """A rule that is not the schema's, with the reason to give for it."""

    rule: Rule
    why: str


@dataclass(frozen=True, slots=True)
class AnyOf(Rule):
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class OneOf(Rule):
    rules: tuple[Rule, ...]


@dataclass(frozen=True, slots=True)
class If(Rule):
    condition: Rule
    then: Rule
    otherwise: Rule


@dataclass(frozen=True, slots=True)
class Kinds(Rule):
    """Every value of these kinds."""

    kinds: frozenset[Kind]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """`ALWAYS` and `NEVER` are told by identity, so they are pickled by name."""
        return "ALWAYS" if self is ALWAYS else "NEVER" if self is NEVER else (Kinds, (self.kinds,))


@dataclass(frozen=True, slots=True, eq=False)
class Fact(Rule):
    """A keyword about one kind of value: the shapes for which it holds, and fails.

    All values of other kinds pass.
    """

    kind: Kind
    holds: Iterable[Shape]
    fails: tuple[Shape, ...]
    evaluates: Rule | int | None = None
    """What `unevaluated…` leaves alone: the keys or the items that follow a rule, or the first
    so many items."""


@dataclass(frozen=True, slots=True, eq=False)
class Unevaluated(Rule):
    """The items or properties that none of `siblings` has evaluated follow the rule."""

    kind: Kind
    siblings: tuple[Rule, ...]
    rule: Rule


@dataclass(frozen=True)
class Among(Rule):
    """Exactly these values."""

    values: frozenset[Value]

    def __reduce__(self) -> tuple[Any, ...]:
        return Among, (self.values,)

    def __hash__(self) -> int:
        return hash(self.values)

    def __eq__(self, other: object) -> bool:
        """`9007199254740993.0` equals that integer, but a parser reads it as another."""
        same = isinstance(other, Among) and self.values == other.values
        return same and self._parsed == other._parsed  # type: ignore[attr-defined]

    @cached_property
    def _parsed(self) -> frozenset[Hashable]:
        return frozenset(map(parsed, self.values))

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

    @cached_property
    def by_step(self) -> dict[str | None, Beginnings]:
        """For a set of objects, their values at each key. For one of arrays, their first items."""
        rests: dict[Any, dict[Value, list[Value]]] = defaultdict(lambda: defaultdict(list))
        for whole in self.values:
            if isinstance(whole, frozenset):
                for key, value in whole:
                    rests[key][value].append(whole - {(key, value)})
            elif isinstance(whole, tuple) and whole:
                rests[None][whole[0]].append(whole[1:])
        return {step: Beginnings(by_value) for step, by_value in rests.items()}

    @cached_property
    def trie(self) -> Trie:
        """The automaton of the strings."""
        return Trie(self._by_kind.get(Kind.STRING, frozenset()))

    @cached_property
    def longest(self) -> int:
        """The length of the longest array."""
        return max(map(len, self._by_kind.get(Kind.ARRAY, ())), default=0)


class Beginnings:
    """The values that some containers have at one step, and what is left of each container."""

    def __init__(self, rests: dict[Value, list[Value]]) -> None:
        self.values = Among(frozenset(rests))
        self.in_order, self._rests = list(rests), rests

    @cached_property
    def _alike(self) -> dict[Hashable, list[Value]]:
        alike = defaultdict(list)
        for value in self._rests:
            alike[parsed(value)].append(value)
        return alike

    @cached_property
    def by_rest(self) -> dict[Value, set[Value]]:
        """For each rest, the values that it follows."""
        values = defaultdict(set)
        for value, rests in self._rests.items():
            for rest in rests:
                values[rest].add(value)
        return dict(values)

    def after(self, value: Value) -> list[Value]:
        """The rests of the containers with this value, exactly or as a parser reads it."""
        equals = {value, *self._alike.get(parsed(value), ())}
        return [rest for each in equals for rest in self._rests.get(each, ())]


@dataclass(frozen=True)
class _Lazily:
    """The shapes of some containers. `uniqueItems` only ever denies them, and needs none."""

    shape_of: Callable[[Any], Shape]
    values: frozenset[Any]

    def __iter__(self) -> Iterator[Shape]:
        return map(self.shape_of, self.values)


def _equal_and_unlike(
    kind: Kind, values: frozenset[Any]
) -> tuple[Iterable[Shape], tuple[Shape, ...]]:
    match kind:
        case Kind.STRING:
            others = Strings(outside=(Trie(values),), notes=("other than those ruled out",))
            return (Strings(among=values),), (others,)
        case Kind.NUMBER:
            return (Reals(among=values),), (Reals(excluded=(ExcludedNumbers(values),)),)
        case Kind.ARRAY:
            return _Lazily(_array, values), (Arrays(unlike=(Among(values),)),)
        case Kind.OBJECT:
            return _Lazily(_object, values), (Objects(unlike=(Among(values),)),)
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
