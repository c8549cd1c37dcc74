"""A schema document as rules. Every keyword is enforced, or refused with its JSON pointer."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from difflib import get_close_matches
from fractions import Fraction
from functools import cache
from graphlib import CycleError, TopologicalSorter
from math import isinf
from typing import Any

from chopchop.automata.numerals import exact
from chopchop.errors import ChopChopError, GrammarError
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.references import BrokenReferenceError, Document, Place
from chopchop.formats.json_schema.rules import (
    ALWAYS,
    NEVER,
    All,
    Among,
    AnyOf,
    If,
    Not,
    OneOf,
    Rule,
    Unevaluated,
    every_item,
    every_member,
    in_place,
)
from chopchop.formats.json_schema.string_formats import FORMATS, HINTS, INTEGERS
from chopchop.formats.json_schema.values import Kind, frozen

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_SIZES = tuple(end + noun for noun in ("Length", "Items", "Properties") for end in ("min", "max"))
_DEPENDENCIES = ("dependencies", "dependentRequired", "dependentSchemas")
_DRAFT_3 = ("disallow", "divisibleBy", "extends")
_ASSERTIONS = frozenset(
    """additionalItems additionalProperties allOf anyOf const contains discriminator else enum
    exclusiveMaximum exclusiveMinimum format if items maxContains maximum minContains minimum
    multipleOf not nullable oneOf pattern patternProperties prefixItems properties propertyNames
    required then type unevaluatedItems unevaluatedProperties uniqueItems""".split()
).union(_REFERENCES, _SIZES, _DEPENDENCIES, _DRAFT_3)
_ANNOTATIONS = frozenset(
    """$anchor $comment $defs $dynamicAnchor $id $recursiveAnchor $schema $vocabulary
    contentEncoding contentMediaType contentSchema default definitions deprecated description
    example examples id readOnly title writeOnly""".split()
)


class SchemaError(GrammarError):
    """A schema is wrong, uses what cannot be enforced, or admits no value."""


def read_schema(schema: Any, *, bare_integers: bool = False) -> Rule:
    """The rule of a schema that is made of what `json.loads` returns.

    With `bare_integers` an integer has no point or exponent, so that it is read as an `int`.
    """
    if not isinstance(schema, dict | bool):
        raise SchemaError(f"a schema is an object or a boolean, not {schema!r:.60}")
    if isinstance(schema, dict) and not isinstance(schema.get("$id", ""), str):
        raise SchemaError("$id at #/$id: it must be a string")
    return _Reader(Document(schema), bare_integers).read()


class _Reader:
    def __init__(self, document: Document, bare_integers: bool) -> None:
        self.document, self.bare_integers = document, bare_integers
        self.pattern, self.format = cache(facts.pattern), cache(facts.string_format)
        self._warned: set[Any] = set()
        self._rules: dict[Any, All] = {}
        self._places: list[tuple[All, Place]] = []

    def rule(self, place: Place) -> Rule:
        if isinstance(place.schema, bool) or _ASSERTIONS.isdisjoint(place.schema):
            self._check_spelling(place.schema)
            return NEVER if place.schema is False else ALWAYS
        if (key := place.key) not in self._rules:
            self._rules[key] = All()
            self._places.append((self._rules[key], place))
        return self._rules[key]

    def read(self) -> Rule:
        root = self.rule(self.document.root)
        for rule, place in self._places:  # It grows as subschemas are met.
            self._check_spelling(place.schema)
            rule.rules = _Keywords(self, place).rules()
        graph = {rule: list(_schemas_in_place(rule)) for rule, _ in self._places}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            looping = next(place for rule, place in self._places if rule in error.args[1])
            raise SchemaError(
                f"$ref at {self.document.pointer(looping.schema)}: the schema leads back to itself "
                "without going into an item or a property, so it admits no value that a validator "
                "could finish checking"
            ) from None
        return root

    def warn_once(self, subject: Any, schema: Any, message: str) -> None:
        """Warns of the first subschema with `subject`, whose pointer goes at the first `{}`."""
        if subject not in self._warned:
            self._warned.add(subject)
            warnings.warn(message.replace("{}", self.document.pointer(schema), 1), stacklevel=2)

    def _check_spelling(self, schema: Any) -> None:
        for word in () if isinstance(schema, bool) else schema.keys() - _ASSERTIONS - _ANNOTATIONS:
            known = {keyword.lower(): keyword for keyword in _ASSERTIONS}
            for near in get_close_matches(word.lower(), known, 1, 0.88) * (word[:2] != "x-"):
                warnings.warn(
                    f"{word} at {self.document.pointer(schema)} is no keyword of JSON Schema, and "
                    f"has no effect. Did you mean {known[near]}?",
                    stacklevel=2,
                )


def _schemas_in_place(schema: All) -> Iterator[All]:
    todo = list(schema.rules)
    while todo:
        if isinstance(rule := todo.pop(), All):
            yield rule
        else:
            todo += in_place(rule)


class _Keywords:
    """The keywords of one subschema."""

    def __init__(self, reader: _Reader, place: Place) -> None:
        self.reader, self.document, self.place = reader, reader.document, place
        self.schema: dict[str, Any] = place.schema

    def refusal(self, keyword: str, why: str) -> SchemaError:
        return SchemaError(f"{keyword} at {self.document.pointer(self.schema)}/{keyword}: {why}")

    def get(self, keyword: str, kind: Any, noun: str, default: Any = None) -> Any:
        value = self.schema.get(keyword, default)
        if keyword in self.schema and type(value) not in kind:
            raise self.refusal(keyword, f"it must be {noun}, not {value!r:.60}")
        return value

    def flag(self, keyword: str) -> bool:
        return bool(self.get(keyword, [bool], "true or false"))

    def number(self, keyword: str) -> Fraction | None:
        value = self.get(keyword, [int, float], "a number")
        if isinstance(value, float) and isinf(value) and (value > 0) == ("ax" in keyword):
            return None
        try:
            return None if value is None else exact(value)
        except ChopChopError as error:
            raise self.refusal(keyword, str(error)) from None

    def count(self, keyword: str) -> int | None:
        if (value := self.number(keyword)) is not None and (value < 0 or value.denominator > 1):
            raise self.refusal(keyword, "it must be a whole number, 0 or more")
        return None if value is None else int(value)

    def names(self, keyword: str, names: Any) -> tuple[str, ...]:
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise self.refusal(keyword, f"it must list names, not {names!r:.60}")
        return tuple(dict.fromkeys(names))

    def rule_of(self, keyword: str, schema: Any) -> Rule:
        if isinstance(schema, bool):
            return ALWAYS if schema else NEVER
        if not isinstance(schema, dict):
            raise self.refusal(keyword, f"a schema is an object or a boolean, not {schema!r:.60}")
        return self.reader.rule(self.document.inside(self.place, schema))

    def one(self, keyword: str) -> Rule:
        return self.rule_of(keyword, self.schema.get(keyword, True))

    def many(self, keyword: str) -> tuple[Rule, ...]:
        schemas = self.get(keyword, [list], "a list of schemas", [])
        return tuple(self.rule_of(keyword, schema) for schema in schemas)

    def by_name(self, keyword: str) -> dict[str, Rule]:
        schemas = self.get(keyword, [dict], "an object", {})
        return {name: self.rule_of(keyword, schema) for name, schema in schemas.items()}

    def target(self, keyword: str, reference: Any) -> Place:
        if not isinstance(reference, str):
            raise self.refusal(keyword, f"it must be a string, not {reference!r:.60}")
        try:
            place = self.document.follow(self.place, keyword, reference)
        except BrokenReferenceError as error:
            raise self.refusal(keyword, str(error)) from None
        if not isinstance(place.schema, dict | bool):
            raise self.refusal(keyword, f"{reference!r} is not a schema")
        return place

    def rules(self) -> tuple[Rule, ...]:
        """Plain facts come first, so that they cut the choices short."""
        schema = self.schema
        for keyword in _DRAFT_3:
            if keyword in schema:
                raise self.refusal(keyword, "it belongs to draft 3, which is not supported")
        if self.place.draft == 3:
            raise self.refusal("$schema", "draft 3 is not supported")
        rules: tuple[Rule, ...]
        if "$ref" in schema and self.place.draft <= 7:  # These drafts ignore its siblings.
            rules = (self.reader.rule(self.target("$ref", schema["$ref"])),)
        else:
            groups = (self.kinds, self.scalars, self.arrays, self.objects, self.parts, self.choices)
            rules = tuple(rule for group in groups for rule in group())
        siblings = rules
        for kind, noun in ((Kind.ARRAY, "Items"), (Kind.OBJECT, "Properties")):
            if f"unevaluated{noun}" in schema:
                rules += (Unevaluated(kind, siblings, self.one(f"unevaluated{noun}")),)
        if self.flag("nullable") and "type" not in schema:
            return (AnyOf((facts.of_types(["null"]), All(rules))),)
        return rules

    def types(self) -> list[str] | None:
        types = self.get("type", [str, list], "a name or a list of names")
        if types is None:
            return None
        names = self.names("type", [types] if isinstance(types, str) else types)
        if unknown := [name for name in names if name not in facts.TYPES]:
            raise self.refusal("type", f"{unknown[0]!r} is none of {', '.join(facts.TYPES)}")
        return [*names, *["null"] * self.flag("nullable")]

    def kinds(self) -> Iterator[Rule]:
        if (types := self.types()) is not None:
            yield facts.of_types(types)
            if "integer" in types and "number" not in types:
                yield facts.integer(point=self.place.draft > 4 and not self.reader.bare_integers)
        for keyword in ("const", "enum"):
            if keyword in self.schema:
                value = self.schema[keyword]
                values = [value] if keyword == "const" else self.get(keyword, [list], "a list")
                try:
                    yield Among(frozenset(map(frozen, values)))
                except ChopChopError as error:
                    raise self.refusal(keyword, str(error)) from None
        for keyword in _SIZES:
            if keyword in self.schema and (size := self.count(keyword)) is not None:
                yield facts.size(keyword, size)

    def scalars(self) -> Iterator[Rule]:
        for side, keyword in (("low", "minimum"), ("high", "maximum")):
            exclusive = "exclusive" + keyword.title()
            is_flag = isinstance(self.schema.get(exclusive), bool)
            if (bound := self.number(keyword)) is not None:
                yield facts.bound(side, bound, is_open=is_flag and self.schema[exclusive])
            if not is_flag and (bound := self.number(exclusive)) is not None:
                yield facts.bound(side, bound, is_open=True)
        if (factor := self.number("multipleOf")) is not None:
            if factor <= 0:
                raise self.refusal("multipleOf", "it must be more than 0")
            yield facts.multiple(factor)
        if (pattern := self.get("pattern", [str], "a string")) is not None:
            yield self.pattern("pattern", pattern)
        name = self.get("format", [str], "a string")
        if name in FORMATS:
            yield self.reader.format(name)
        elif name in INTEGERS:
            yield facts.integer(point=True)
            yield facts.bound("low", Fraction(INTEGERS[name][0]), is_open=False)
            yield facts.bound("high", Fraction(INTEGERS[name][1]), is_open=False)
        elif name is not None and name not in HINTS:
            self.reader.warn_once(
                ("format", name),
                self.schema,
                f"format at {{}}/format: {name!r} is not known, so it is an annotation and rules "
                "nothing out. To enforce it, give a pattern",
            )

    def pattern(self, keyword: str, pattern: str) -> Rule:
        try:
            return self.reader.pattern(pattern)
        except GrammarError as error:
            raise self.refusal(keyword, str(error)) from None

    def arrays(self) -> Iterator[Rule]:
        prefix = self.many("prefixItems")
        if prefix:
            yield facts.first_items(prefix)
        rest, start = "items", len(prefix) if self.place.draft >= 2020 else 0
        if isinstance(self.schema.get("items"), list):
            yield facts.first_items(prefix := self.many("items"))
            rest, start = "additionalItems", len(prefix)
        if rest in self.schema:
            yield every_item(start, self.one(rest), evaluates=ALWAYS)
        if "contains" in self.schema:
            least, most = self.count("minContains"), self.count("maxContains")
            yield facts.contains(self.one("contains"), 1 if least is None else least, most)
        if self.flag("uniqueItems"):
            yield facts.unique()

    def objects(self) -> Iterator[Rule]:
        if "required" in self.schema:
            yield facts.required(self.names("required", self.schema["required"]))
        if named := self.by_name("properties"):
            yield facts.properties(named)
        covered: list[Rule] = [Among(frozenset(named))]
        for pattern, rule in self.by_name("patternProperties").items():
            covered.append(keys := self.pattern("patternProperties", pattern))
            yield every_member(keys, rule, evaluates=keys)
        if "additionalProperties" in self.schema:
            rest = Not(AnyOf(tuple(covered)))
            yield every_member(rest, self.one("additionalProperties"), evaluates=ALWAYS)
        if "propertyNames" in self.schema:
            yield every_member(Not(self.one("propertyNames")), NEVER)
        for keyword, key, value in self.dependencies():
            if isinstance(value, list) or keyword == "dependentRequired":
                yield facts.needs(key, self.names(keyword, value))
        if "discriminator" in self.schema:
            yield facts.required((self.discriminator()[0],))

    def dependencies(self) -> Iterator[tuple[str, str, Any]]:
        for keyword in _DEPENDENCIES:
            for key, value in self.get(keyword, [dict], "an object", {}).items():
                yield keyword, key, value

    def parts(self) -> Iterator[Rule]:
        """What declares properties whatever the value is, in the order in which it is written."""
        for keyword, value in self.schema.items():
            if keyword == "properties":
                yield facts.order(value)
            elif keyword == "allOf":
                yield from self.many(keyword)
            elif keyword in _REFERENCES:
                yield self.reader.rule(self.target(keyword, value))

    def choices(self) -> Iterator[Rule]:
        for keyword, choice in (("anyOf", AnyOf), ("oneOf", OneOf)):
            if keyword in self.schema:
                branches = zip(self.many(keyword), self.schema[keyword], strict=True)
                yield choice(tuple(self.tagged(*branch) for branch in branches))
        if "if" in self.schema:
            condition = If(self.one("if"), self.one("then"), self.one("else"))
            if isinstance(names := _at(self.schema, "if", "properties"), dict):
                yield facts.order(names)  # They have their place whether it holds or not.
            yield condition
        for keyword, key, value in self.dependencies():
            if not isinstance(value, list):
                yield If(facts.has_key(key), self.rule_of(keyword, value), ALWAYS)
        if "not" in self.schema:
            yield Not(self.one("not"))

    def discriminator(self) -> tuple[str, dict[str, Any]]:
        discriminator = self.schema["discriminator"]
        name = _at(discriminator, "propertyName") or discriminator
        mapping = _at(discriminator, "mapping") or {}
        if not isinstance(name, str) or not isinstance(mapping, dict):
            raise self.refusal("discriminator", "it needs a propertyName, and may have a mapping")
        return name, mapping

    def tagged(self, rule: Rule, branch: Any) -> Rule:
        """A branch, with the tags that OpenAPI's `discriminator` gives it."""
        if "discriminator" not in self.schema or not isinstance(_at(branch, "$ref"), str):
            return rule
        name, mapping = self.discriminator()
        target = self.target("$ref", branch["$ref"]).schema
        implicit = branch["$ref"].rpartition("/")[2]
        tags = [tag for tag, to in mapping.items() if to in (branch["$ref"], implicit)]
        declared = _at(target, "properties", name)
        if isinstance(declared, dict) and ("const" in declared or "enum" in declared):
            own = [declared["const"]] if "const" in declared else declared["enum"]
            if isinstance(own, list) and not any(tag in own for tag in tags or [implicit]):
                return rule  # It has tags of its own.
        return All((facts.properties({name: Among(frozenset(tags or [implicit]))}), rule))


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
