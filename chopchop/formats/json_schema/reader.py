"""A schema document as rules: one for each subschema that can be reached."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.bundling import bundled
from chopchop.formats.json_schema.dialects import (
    ANNOTATIONS,
    ASSERTIONS,
    FOREIGN,
)
from chopchop.formats.json_schema.keywords import Keywords
from chopchop.formats.json_schema.references import (
    Document,
    SchemaError,
    Subschema,
)
from chopchop.formats.json_schema.rules import (
    ALWAYS,
    NEVER,
    All,
    SchemaRule,
    in_place,
)
from chopchop.formats.json_schema.wrappers import is_only_a_holder, unwrapped
from chopchop.limits import Limits

_IN_LOWER_CASE = {keyword.lower(): keyword for keyword in sorted(ASSERTIONS)}
_DATA = ("contentSchema", "default", "example", "$vocabulary")
"""Annotations whose values are objects."""
_ALIKE = 0.88
"""The similarity to a keyword from which an unknown word is taken for a misspelling."""


def read_schema(
    schema: Any, limits: Limits = Limits(), *, bare_integers: bool = False
) -> SchemaRule:
    """The rule of a schema that is made of what `json.loads` returns.

    With `bare_integers` an integer has no point or exponent, so that it is read as an `int`.
    """
    if not isinstance(schema, dict | bool):
        raise SchemaError(f"a schema is an object or a boolean, not {schema!r:.60}")
    if isinstance(schema, dict) and not isinstance(schema.get("$id", ""), str):
        raise SchemaError("$id at #/$id: it must be a string")
    document = Document(schema)
    rule = _SchemaReader(document, bare_integers, limits).read(document.root)
    return _Rereadable((rule,), partial(read_schema, schema, limits, bare_integers=bare_integers))


def read_part(document: Any, fragment: str, limits: Limits) -> tuple[SchemaRule, Any]:
    """The rule of the subschema at `#fragment`, and that subschema as one that stands alone."""
    if not isinstance(document, dict | list):
        raise SchemaError(f"there is nothing at #{fragment}")
    reader = _SchemaReader(Document(document), bare_integers=False, limits=limits)
    part = reader.document.at(fragment)
    part = replace(part, schema=unwrapped(part.schema))
    if not isinstance(part.schema, dict | bool) or is_only_a_holder(part.schema):
        raise SchemaError(f"#{fragment} is not a schema, but {part.schema!r:.60}")
    rule = reader.read(part)
    alone = bundled(part.schema, reader.targets)
    if isinstance(alone, dict) and "$schema" in document:
        alone = {"$schema": document["$schema"]} | alone  # type: ignore[call-overload]
    return _Rereadable((rule,), partial(_rule_of_part, document, fragment, limits)), alone


def _rule_of_part(document: Any, fragment: str, limits: Limits) -> SchemaRule:
    return read_part(document, fragment, limits)[0]


@dataclass(eq=False)
class _Rereadable(All):
    """A whole schema. It is pickled as its source, since its rules are a deep graph with cycles."""

    read: Callable[[], SchemaRule] = All

    def __reduce__(self) -> tuple[Any, ...]:
        return _quietly, (self.read,)


def _quietly(read: Callable[[], SchemaRule]) -> SchemaRule:
    with warnings.catch_warnings(action="ignore"):
        return read()


class _SchemaReader:
    """Reads each subschema that can be reached, once.

    A schema may declare one draft and use keywords of another. Its validator ignores those, and its
    author meant them. So it is read both ways, and a value must be valid in both.
    """

    def __init__(self, document: Document, bare_integers: bool, limits: Limits) -> None:
        self.document, self.bare_integers = document, bare_integers
        self.pattern = cache(partial(facts.pattern, allowance=ClassAllowance(limits)))
        self.format = facts.string_format
        self.reads_foreign = False
        """Whether this is the reading in which the keywords of other drafts count."""
        self.targets: dict[tuple[int, str], Any] = {}
        """Where each reference leads, by the `id` of the schema that makes it and its keyword."""
        self.conditions: set[int] = set()
        """The `id` of each schema under an `if`, which tests properties and declares none."""
        self._warned: set[Any] = set()
        self._rules: dict[Any, All] = {}
        self._places: list[tuple[All, Subschema]] = []
        self._reading: Any = None
        self._users: dict[Any, list[Any]] = defaultdict(list)
        self._with_foreign: list[Any] = []
        self._declared: dict[SchemaRule, tuple[tuple[tuple[str, ...], ...], frozenset[str]]] = {}

    def rule(self, place: Subschema) -> SchemaRule:
        if isinstance(place.schema, bool) or ASSERTIONS.isdisjoint(place.schema):
            self._check_spelling(place.schema)
            return NEVER if place.schema is False else ALWAYS
        if (key := place.key) not in self._rules:
            self._rules[key] = All()
            self._places.append((self._rules[key], place))
        self._users[key].append(self._reading)
        return self._rules[key]

    def read(self, root: Subschema) -> SchemaRule:
        as_declared = self._read_from(root)
        if as_declared is ALWAYS and root.schema is not True:
            self._check_for_contents(root.schema)
        if not self._with_foreign:
            return as_declared
        for key in (stale := self._with_foreign):  # The two readings share all other rules.
            if self._rules.pop(key, None):
                stale += self._users[key]
        self.reads_foreign, self._with_foreign = True, []
        return All((as_declared, self._read_from(root)))

    def _read_from(self, root: Subschema) -> SchemaRule:
        self._places, self._reading = [], None
        first = self.rule(root)
        own = {}
        for rule, place in self._places:  # The list grows as subschemas are met.
            self._reading = place.key
            self._check_spelling(place.schema)
            own[rule] = Keywords(self, place, self._keywords(place))
            rule.rules = own[rule].rules()
        graph = {rule: list(_schemas_in_place(rule)) for rule in own}
        try:
            inner_first = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            looping = next(place for rule, place in self._places if rule in error.args[1])
            raise SchemaError(
                f"$ref at {self.document.pointer(looping.schema)}: the schema leads back to itself "
                "without going into an item or a property, so it admits no value that a validator "
                "could finish checking"
            ) from None
        for rule in filter(own.__contains__, inner_first):
            self._add_precedence(rule, *own[rule].declared())
        return first

    def _keywords(self, place: Subschema) -> dict[str, Any]:
        """The keywords of a subschema that count in this reading."""
        schema: dict[str, Any] = place.schema
        foreign = schema.keys() & FOREIGN.get(place.draft or 0, ())
        if self.reads_foreign or not foreign:
            return schema
        self._with_foreign.append(place.key)
        if "nullable" in foreign and schema["nullable"] is True:
            self.warn_once(
                "nullable",
                schema,
                "nullable at {}/nullable belongs to OpenAPI 3.0, and admits no null under the "
                'draft that is declared. Add "null" to the type',
            )
        return {word: value for word, value in schema.items() if word not in foreign}

    def _add_precedence(self, rule: All, names: tuple[str, ...], required: list[str]) -> None:
        """Puts required properties ahead of those declared after them.

        Only what `allOf` and `$ref` join counts. If a condition could make a property lead, writing
        its follower first would rule the condition out.
        """
        parts = [self._declared[part] for part in rule.rules if part in self._declared]
        lists = tuple(dict.fromkeys([names, *(each for part, _ in parts for each in part)]))
        leading = frozenset(required).union(*(part for _, part in parts))
        self._declared[rule] = lists, leading
        rule.rules += tuple(
            facts.precedence(each, leading)
            for each in lists
            if not leading.isdisjoint(each[:-1])
            and not any(each in part and leading == same for part, same in parts)
        )

    def _check_for_contents(self, schema: dict[str, Any]) -> None:
        """A root without assertions that holds schemas is most likely a file of definitions."""
        for word, value in schema.items():
            if isinstance(value, dict) and value and word not in _DATA:
                self.warn_once(
                    "contents",
                    schema,
                    f"the schema at {{}} has no keyword that rules anything out, so it admits any "
                    f"JSON. To use a part of {word!r}, name it with $ref, or as FILE#/pointer",
                )

    def warn_once(self, subject: Any, schema: Any, message: str) -> None:
        """Warns of the first subschema with `subject`, whose pointer goes at the first `{}`."""
        if subject not in self._warned:
            self._warned.add(subject)
            warnings.warn(message.replace("{}", self.document.pointer(schema), 1), stacklevel=2)

    def _check_spelling(self, schema: Any) -> None:
        for word in () if isinstance(schema, bool) else schema.keys() - ASSERTIONS - ANNOTATIONS:
            if word in self._warned or word.startswith("x-"):
                continue
            for near in get_close_matches(word.lower(), _IN_LOWER_CASE, 1, _ALIKE):
                self.warn_once(
                    word,
                    schema,
                    f"{word} at {{}} is no keyword of JSON Schema, and has no effect. "
                    f"Did you mean {_IN_LOWER_CASE[near]}?",
                )
            self._warned.add(word)


def _schemas_in_place(schema: All) -> Iterator[All]:
    todo = list(schema.rules)
    while todo:
        if isinstance(rule := todo.pop(), All):
            yield rule
        else:
            todo += in_place(rule)
