"""Rules as alternatives: the shapes of one kind that a conjunction of rules comes to.

Only the value itself is split up. The rules for its items and properties wait until they are met.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar

from chopchop.formats.json_schema.allowance import StepAllowance
from chopchop.formats.json_schema.characters import CharacterTrie
from chopchop.formats.json_schema.clauses import folded
from chopchop.formats.json_schema.languages import StringLanguage
from chopchop.formats.json_schema.rules import (
    ALWAYS,
    All,
    Among,
    AnyOf,
    If,
    KeywordFact,
    Kinds,
    Not,
    Noted,
    OneOf,
    SchemaRule,
    Unevaluated,
    every_item,
    every_member,
)
from chopchop.formats.json_schema.shapes import Arrays, Objects, Reals, Shape, Strings, Unexamined
from chopchop.formats.json_schema.tags import tags_of
from chopchop.formats.json_schema.values import ValueKind
from chopchop.formats.nesting import Nested, unnested
from chopchop.limits import Limits

T = TypeVar("T")

_PARTS_FOR_A_STEP, _STEPS_FOR_NUMBERS = 16, 30
"""What a shape costs in the steps of a `StepAllowance`: by its size, and to find a numeral."""
_CONTAINERS = (ValueKind.ARRAY, ValueKind.OBJECT)
_Marked = list[tuple[Shape, tuple[SchemaRule | int, ...]]]
"""Shapes, each with what the rules that hold for it have evaluated."""


class Expander:
    """Turns rules into shapes, and remembers the results.

    For numbers, `{"minimum": 0, "not": {"maximum": 5}}` comes to the one shape "more than 5".
    """

    def __init__(self, limits: Limits, schema_size: int) -> None:
        self.limits, self.allowance = limits, StepAllowance(limits, schema_size)
        self._memo: dict[Any, Any] = {}
        self._languages: dict[Any, StringLanguage] = {}

    def _remember(self, key: Any, value: Any) -> Any:
        if len(self._memo) > self.limits.cache_entries:
            self._memo = {}
        self._memo[key] = value
        return value

    def shapes(self, rules: tuple[SchemaRule, ...], kind: ValueKind) -> list[Any]:
        """Scalar shapes have values. An array's or an object's may yet turn out to have none."""
        if (shapes := self._memo.get((rules, kind))) is None:
            with self.allowance:
                # Under `uniqueItems`, the values that a mask tries differ in the last rule alone.
                first = self._alternatives(rules[:-1], kind) if rules[1:] else [_whole(kind)]
                shapes = unnested(self._all(first, rules[-1:], kind))
                shapes = self._remember((rules, kind), list(filter(self._has_scalar, shapes)))
        return shapes  # type: ignore[no-any-return]

    def _alternatives(self, rules: tuple[SchemaRule, ...], kind: ValueKind) -> list[Shape]:
        return self.remembered(
            (kind, rules), lambda: unnested(self._all([_whole(kind)], rules, kind))
        )

    def language(self, strings: Strings) -> StringLanguage:
        if len(self._languages) > self.limits.cache_entries:
            self._languages = {}
        words = (
            ()
            if strings.among is None
            else (self.remembered(strings.among, partial(CharacterTrie, strings.among)),)
        )
        parts = (*words, *strings.inside), strings.outside
        return self._languages.get(parts) or self._languages.setdefault(
            parts, StringLanguage(*parts, self.allowance, self._languages)
        )

    def remembered(self, key: Any, compute: Callable[[], T]) -> T:
        """The result of `compute`, which is kept under `key` while there is room."""
        known: T | None = self._memo.get(key)
        return self._remember(key, compute()) if known is None else known

    def admits(self, rule: SchemaRule, text: str) -> bool:
        return any(
            self.includes(strings, text) for strings in self.shapes((rule,), ValueKind.STRING)
        )

    def includes(self, strings: Strings, text: str) -> bool:
        return (
            strings.least <= len(text) <= (len(text) if strings.most is None else strings.most)
            and (strings.among is None or text in strings.among)
            and (not (strings.inside or strings.outside) or text in self.language(strings))
        )

    def rules_for(self, objects: Objects, key: str) -> tuple[SchemaRule, ...]:
        chosen = [rule for keys, rule in objects.each if not self.admits(Not(keys), key)]
        return (*objects.rules_by_name.get(key, ()), *chosen)

    def _has_scalar(self, shape: Shape) -> bool:
        if isinstance(shape, Strings):
            tries = (part for part in shape.outside if isinstance(part, CharacterTrie))
            if shape.among and any(shape.among <= part.words for part in tries):
                return False  # Every closed object asks this of its names.
            return self.language(shape).has(shape.least, shape.most)
        if isinstance(shape, Reals):
            self.allowance.spend(_STEPS_FOR_NUMBERS * (1 + 2 * len(shape.excluded)))
        return not isinstance(shape, Reals) or shape.example is not None

    def may_have_value(self, rules: tuple[SchemaRule, ...]) -> bool:
        """A quick test that does not look inside containers."""
        if (verdict := self._memo.get(rules)) is None:
            kinds = (k for k in ValueKind if unnested(self._all([Unexamined()], rules, k)))
            verdict = any(kind in _CONTAINERS or self.shapes(rules, kind) for kind in kinds)
            self._remember(rules, verdict)
        return bool(verdict)

    def _plausible(self, shape: Shape) -> bool:
        if isinstance(shape, Strings | Arrays | Objects) and shape.least > self.limits.text_bytes:
            return False  # No text is that long. This is the denial of `maxLength: 2147483647`.
        if isinstance(shape, Objects):
            if shape.least > self.limits.demands:
                raise self.limits.exceeded("demands", "properties in `minProperties`")
            self.allowance.spend(len(shape.required) * (1 + len(shape.each)))
            return all(self.may_have_value(self.rules_for(shape, key)) for key in shape.required)
        if isinstance(shape, Arrays) and shape.least:
            return self.may_have_value(shape.rules_at(0))
        return True

    def distinct(self, shapes: Iterable[Any]) -> list[Any]:
        distinct = list(dict.fromkeys(shapes))
        if len(distinct) > self.limits.demands:
            what = "alternatives for one value of the schema, from its oneOf, if, not and the like"
            raise self.limits.exceeded("demands", what)
        return distinct

    def _all(
        self, shapes: list[Shape], rules: Iterable[SchemaRule], kind: ValueKind
    ) -> Nested[list[Shape]]:
        for rule in rules:
            if not shapes:
                break
            narrowed = []
            for shape in shapes:
                narrowed += yield self._narrow(shape, rule, kind, True)
            shapes = narrowed if len(shapes) == 1 else self.distinct(narrowed)
        return shapes

    def _any(
        self, shape: Shape, cases: Iterable[Iterable[SchemaRule]], kind: ValueKind
    ) -> Nested[list[Shape]]:
        found: list[Shape] = []
        for rules in cases:
            shapes = yield self._all([shape], rules, kind)
            if shape in shapes:
                return [shape]
            found += shapes
        return self._fewer(shape, found)

    def _fewer(self, shape: Shape, alternatives: Iterable[Any]) -> list[Any]:
        distinct = self.distinct(alternatives)
        return folded(shape, distinct) if isinstance(shape, Objects) and distinct[1:] else distinct

    def _narrow(
        self, shape: Any, rule: SchemaRule, kind: ValueKind, holds: bool
    ) -> Nested[list[Shape]]:
        """The parts of `shape` for which `rule` holds, or for which it fails."""
        shapes: list[Shape]
        self.allowance.spend(_steps_for(shape))
        match rule:
            case Kinds(kinds):
                return [shape] if (kind in kinds) == holds else []
            case KeywordFact(other) | Unevaluated(other) if other is not kind:
                return [shape] if holds else []
            case KeywordFact():
                met = [shape.meet(other) for other in (rule.holds if holds else rule.fails)]
                plausible = (part for part in met if part and self._plausible(part))
                return [shape] if shape in met else self._fewer(shape, plausible)
            case Among() if not rule.has(kind):
                return [] if holds else [shape]
            case Among():
                shapes = yield self._narrow(shape, rule.fact(kind), kind, holds)
            case Not(inner):
                shapes = yield self._narrow(shape, inner, kind, not holds)
            case Noted(inner):
                shapes = yield self._narrow(shape, inner, kind, holds)
            case All():
                key = (shape, rule, kind, holds)
                if (known := self._memo.get(key)) is None:
                    known = self._remember(key, (yield self._schema(shape, rule, kind, holds)))
                shapes = known
            case AnyOf(rules) if holds:
                shapes = yield self._any(shape, [[branch] for branch in rules], kind)
            case AnyOf(rules):
                shapes = yield self._all([shape], map(Not, rules), kind)
            case OneOf(rules):
                cases = self._one(rule, kind) if holds else _not_one(rules)
                shapes = yield self._any(shape, cases, kind)
            case If(condition, then, otherwise) if holds and otherwise is ALWAYS:
                shapes = yield self._any(shape, [[Not(condition)], [then]], kind)
            case If(condition, then, otherwise):
                ends = (then, otherwise) if holds else (Not(then), Not(otherwise))
                shapes = yield self._any(
                    shape, zip((condition, Not(condition)), ends, strict=True), kind
                )
            case Unevaluated() if isinstance(shape, Unexamined):
                return [shape]
            case Unevaluated():
                shapes = []
                for part, marks in (yield self._marks([(shape, ())], rule.siblings, kind)):
                    shapes += yield self._narrow(part, _rest(rule, marks), kind, holds)
        return shapes

    def _one(self, choice: OneOf, kind: ValueKind) -> list[list[SchemaRule]]:
        """For each branch, the rules that it holds and no other does."""

        def cases() -> list[list[SchemaRule]]:
            branches = [(rule, tags_of(rule, kind)) for rule in choice.rules]
            self.allowance.spend(len(branches) ** 2 // _PARTS_FOR_A_STEP)
            return [
                [
                    rule,
                    *(
                        Not(other)
                        for other, more in branches
                        if more is not tags and not tags.excludes(more)
                    ),
                ]
                for rule, tags in branches
            ]

        return self.remembered((choice, kind), cases)

    def _schema(
        self, shape: Shape, schema: All, kind: ValueKind, holds: bool
    ) -> Nested[list[Shape]]:
        shapes: list[Shape]
        if holds:
            shapes = yield self._all([shape], schema.rules, kind)
        elif kind in _CONTAINERS and not (yield self._narrow(shape, schema, kind, True)):
            shapes = [shape]  # The branches of a tagged union need not deny each other.
        else:
            shapes = yield self._any(shape, [[Not(rule)] for rule in schema.rules], kind)
        return shapes

    def _marks(
        self, cases: _Marked, rules: Iterable[SchemaRule], kind: ValueKind
    ) -> Nested[_Marked]:
        """Split shapes for which `rules` hold, by which of their subschemas hold too."""
        for rule in rules:
            self.allowance.spend(sum(_steps_for(s) + len(m) // _PARTS_FOR_A_STEP for s, m in cases))
            match rule:
                case KeywordFact() if rule.kind is kind and rule.evaluates is not None:
                    cases = [(shape, (*marks, rule.evaluates)) for shape, marks in cases]
                case All(inner) if any(type(r) is Unevaluated and r.kind is kind for r in inner):
                    cases = [(shape, (ALWAYS,)) for shape, _ in cases]
                case All(inner):
                    cases = yield self._marks(cases, inner, kind)
                case AnyOf(branches) | OneOf(branches):
                    for branch in branches:
                        cases = yield self._marks(cases, [If(branch, ALWAYS, ALWAYS)], kind)
                case If(condition, then, otherwise):
                    split: _Marked = []
                    for holds, inner in ((True, (condition, then)), (False, (otherwise,))):
                        side = []
                        for shape, marks in cases:
                            parts = yield self._narrow(shape, condition, kind, holds)
                            side += [(part, marks) for part in parts]
                        split += (yield self._marks(side, inner, kind)) if side else []
                    cases = self.distinct(split)
        return cases


def _steps_for(shape: Shape) -> int:
    """A shape is copied and hashed whenever it is narrowed."""
    if not isinstance(shape, Objects):
        return 1
    parts = len(shape.named) + len(shape.each) + len(shape.required) + len(shape.clauses)
    return 1 + parts // _PARTS_FOR_A_STEP


def _whole(kind: ValueKind) -> Shape:
    shapes = {
        ValueKind.STRING: Strings,
        ValueKind.NUMBER: Reals,
        ValueKind.ARRAY: Arrays,
        ValueKind.OBJECT: Objects,
    }
    shape: Shape = shapes.get(kind, Unexamined)()
    return shape


def _not_one(rules: tuple[SchemaRule, ...]) -> Iterable[Iterable[SchemaRule]]:
    yield map(Not, rules)
    for index, rule in enumerate(rules):
        yield [rule, AnyOf(rules[index + 1 :])]


def _rest(rule: Unevaluated, marks: tuple[SchemaRule | int, ...]) -> KeywordFact:
    evaluated = tuple(mark for mark in marks if not isinstance(mark, int))
    if rule.kind is ValueKind.OBJECT:
        return every_member(Not(AnyOf(evaluated)), rule.rule)
    start = max((mark for mark in marks if isinstance(mark, int)), default=0)
    return every_item(start, AnyOf((*evaluated, rule.rule)))
