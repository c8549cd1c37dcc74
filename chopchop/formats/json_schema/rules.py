"""Rules: a schema as a formula over facts, each about one kind of value."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from chopchop.formats.json_schema.characters import CharacterTrie
from chopchop.formats.json_schema.number_texts import ExcludedNumbers
from chopchop.formats.json_schema.shapes import (
    Arrays,
    Clause,
    ItemCount,
    ItemRule,
    Objects,
    Reals,
    Shape,
    Strings,
    Unexamined,
)
from chopchop.formats.json_schema.shapes import SchemaRule as SchemaRule
from chopchop.formats.json_schema.values import Value, ValueKind, kind_of, parsed

_PART_GROWTH = 6
"""Each part of a growing set is more than so many times as large as the next."""


@dataclass(eq=False)
class All(SchemaRule):
    """A schema. It is filled in after it is made, so that schemas can refer to each other."""

    rules: tuple[SchemaRule, ...] = field(default=(), repr=False)


@dataclass(frozen=True, slots=True)
class Not(SchemaRule):
    rule: SchemaRule


@dataclass(frozen=True, slots=True)
class Noted(SchemaRule):
    """A rule that is not the schema's, with the reason to give for it."""

    rule: SchemaRule
    why: str


@dataclass(frozen=True, slots=True)
class AnyOf(SchemaRule):
    rules: tuple[SchemaRule, ...]


@dataclass(frozen=True, slots=True)
class OneOf(SchemaRule):
    rules: tuple[SchemaRule, ...]


@dataclass(frozen=True, slots=True)
class If(SchemaRule):
    condition: SchemaRule
    then: SchemaRule
    otherwise: SchemaRule


@dataclass(frozen=True, slots=True)
class Kinds(SchemaRule):
    """Every value of these kinds."""

    kinds: frozenset[ValueKind]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """`ALWAYS` and `NEVER` are told by identity, so they are pickled by name."""
        return "ALWAYS" if self is ALWAYS else "NEVER" if self is NEVER else (Kinds, (self.kinds,))


@dataclass(frozen=True, slots=True, eq=False)
class KeywordFact(SchemaRule):
    """A keyword about one kind of value: the shapes for which it holds, and fails.

    All values of other kinds pass.
    """

    kind: ValueKind
    holds: Iterable[Shape]
    fails: tuple[Shape, ...]
    evaluates: SchemaRule | int | None = None
    """What `unevaluated…` leaves alone: the keys or the items that follow a rule, or the first
    so many items."""


@dataclass(frozen=True, slots=True, eq=False)
class Unevaluated(SchemaRule):
    """The items or properties that none of `siblings` has evaluated follow the rule."""

    kind: ValueKind
    siblings: tuple[SchemaRule, ...]
    rule: SchemaRule


@dataclass(frozen=True)
class Among(SchemaRule):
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
    def _by_kind(self) -> dict[ValueKind, frozenset[Any]]:
        groups = defaultdict(list)
        for value in self.values:
            groups[kind_of(value)].append(value)
        return {kind: frozenset(values) for kind, values in groups.items()}

    @cached_property
    def _merged(self) -> WeakValueDictionary[Among, Among]:
        return WeakValueDictionary()

    def merged_with(self, newer: Among) -> Among:
        """The union, which is one object for as long as it is in use."""
        if (union := self._merged.get(newer)) is None:
            union = self._merged[newer] = Among(self.values | newer.values)
        return union

    def has(self, kind: ValueKind) -> bool:
        return kind in self._by_kind

    @cached_property
    def _facts(self) -> dict[ValueKind, KeywordFact]:
        return {}

    def fact(self, kind: ValueKind) -> KeywordFact:
        """What this says of a kind that it `has`."""
        if kind not in self._facts:
            self._facts[kind] = KeywordFact(kind, *_equal_and_unlike(kind, self._by_kind[kind]))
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
    def trie(self) -> CharacterTrie:
        """The automaton of the strings."""
        return CharacterTrie(self._by_kind.get(ValueKind.STRING, frozenset()))

    @cached_property
    def longest(self) -> int:
        """The length of the longest array."""
        return max(map(len, self._by_kind.get(ValueKind.ARRAY, ())), default=0)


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
    kind: ValueKind, values: frozenset[Any]
) -> tuple[Iterable[Shape], tuple[Shape, ...]]:
    match kind:
        case ValueKind.STRING:
            others = Strings(
                outside=(CharacterTrie(values),), notes=("other than those ruled out",)
            )
            return (Strings(among=values),), (others,)
        case ValueKind.NUMBER:
            return (Reals(among=values),), (Reals(excluded=(ExcludedNumbers(values),)),)
        case ValueKind.ARRAY:
            return _Lazily(_array, values), (Arrays(unlike=(Among(values),)),)
        case ValueKind.OBJECT:
            return _Lazily(_object, values), (Objects(unlike=(Among(values),)),)
    return (Unexamined(),), ()


def _array(items: tuple[Value, ...]) -> Arrays:
    each = tuple(ItemRule(index, index + 1, equal(item)) for index, item in enumerate(items))
    return Arrays(each=each, least=len(items), most=len(items))


def _object(members: frozenset[tuple[str, Value]]) -> Objects:
    values = dict(members)
    return Objects(
        named=tuple((name, equal(values[name])) for name in sorted(values)),
        each=((Not(Among(frozenset(values))), NEVER),),
        required=tuple(sorted(values)),
    )


ALWAYS = Kinds(frozenset(ValueKind))
NEVER = Kinds(frozenset())


def equal(value: Value) -> Among:
    return Among(frozenset([value]))


def with_value(sets: tuple[Among, ...], value: Value) -> tuple[Among, ...]:
    """A growing set is kept in parts of growing size, so that a new value copies few others.

    The new value is merged only when the next one comes. A mask tries many values in one place,
    and so all of them share the older parts, with the automata that were built for those.
    """
    if any(value in part.values for part in sets):
        return sets
    while len(sets) > 1 and len(sets[-2].values) <= _PART_GROWTH * len(sets[-1].values):
        sets = (*sets[:-2], sets[-2].merged_with(sets[-1]))
    return (*sets, equal(value))


def in_place(rule: SchemaRule) -> tuple[SchemaRule, ...]:
    """The rules that this one applies to the same value."""
    match rule:
        case All(rules) | AnyOf(rules) | OneOf(rules):
            return rules
        case Not(inner):
            return (inner,)
        case If(condition, then, otherwise):
            return condition, then, otherwise
    return ()


def every_item(start: int, rule: SchemaRule, evaluates: SchemaRule | None = None) -> KeywordFact:
    holds = Arrays(each=(ItemRule(start, None, rule),))
    return KeywordFact(
        ValueKind.ARRAY,
        (holds,),
        (Arrays(counts=(ItemCount(start, Not(rule), 1, None),)),),
        evaluates,
    )


def every_member(
    keys: SchemaRule, rule: SchemaRule, evaluates: SchemaRule | None = None
) -> KeywordFact:
    holds, fails = Objects(each=((keys, rule),)), Objects(clauses=(Clause(((keys, Not(rule)),)),))
    return KeywordFact(ValueKind.OBJECT, (holds,), (fails,), evaluates)
