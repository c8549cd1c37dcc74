"""One subschema as rules. Every keyword is enforced, or refused with its JSON pointer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import isinf
from typing import Any, Protocol, cast

from chopchop.errors import ChopChopError, GrammarError
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.dialects import (
    DEPENDENCIES,
    DRAFT_3,
    REFERENCES,
    SIZES,
)
from chopchop.formats.json_schema.references import (
    BrokenReferenceError,
    Document,
    SchemaError,
    Subschema,
)
from chopchop.formats.json_schema.rules import (
    ALWAYS,
    NEVER,
    All,
    Among,
    AnyOf,
    If,
    Not,
    OneOf,
    SchemaRule,
    Unevaluated,
    every_item,
    every_member,
)
from chopchop.formats.json_schema.string_formats import FORMATS, HINTS, INTEGERS
from chopchop.formats.json_schema.values import ValueKind, frozen

_MOST_DIGITS = 400
"""More than any double has. The search for a numeral is slow under far longer bounds."""


class _DocumentReader(Protocol):
    """What the subschemas of one document share. `reader.py` has it."""

    document: Document
    bare_integers: bool
    targets: dict[tuple[int, str], Any]
    conditions: set[int]

    @property
    def pattern(self) -> Callable[[str], SchemaRule]: ...
    @property
    def format(self) -> Callable[[str], SchemaRule]: ...
    def rule(self, place: Subschema) -> SchemaRule: ...
    def warn_once(self, subject: Any, schema: Any, message: str) -> None: ...


class Keywords:
    """The keywords of one subschema."""

    def __init__(self, reader: _DocumentReader, place: Subschema, schema: dict[str, Any]) -> None:
        self.reader, self.document, self.place = reader, reader.document, place
        self.schema = schema
        self.draft = place.draft or 2020
        self.only_refers = "$ref" in schema and self.draft <= 7
        """Up to draft 7, the siblings of `$ref` have no effect."""

    def refusal(self, keyword: str, why: str) -> SchemaError:
        pointer = self.document.pointer(self.place.schema)
        return SchemaError(f"{keyword} at {pointer}/{keyword}: {why}")

    def declared(self) -> tuple[tuple[str, ...], list[str]]:
        """The names in `properties`, and those in `required`."""
        if self.only_refers or id(self.place.schema) in self.reader.conditions:
            return (), []
        return tuple(self.schema.get("properties") or ()), self.schema.get("required") or []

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
        if isinstance(value, int) and abs(value) >= 10**_MOST_DIGITS:
            raise self.refusal(keyword, f"it has more than {_MOST_DIGITS} digits")
        try:
            return None if value is None else cast(Fraction, frozen(value))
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

    def rule_of(self, keyword: str, schema: Any) -> SchemaRule:
        if isinstance(schema, bool):
            return ALWAYS if schema else NEVER
        if not isinstance(schema, dict):
            raise self.refusal(keyword, f"a schema is an object or a boolean, not {schema!r:.60}")
        return self.reader.rule(self.document.inside(self.place, schema))

    def one(self, keyword: str) -> SchemaRule:
        return self.rule_of(keyword, self.schema.get(keyword, True))

    def many(self, keyword: str) -> tuple[SchemaRule, ...]:
        schemas = self.get(keyword, [list], "a list of schemas", [])
        return tuple(self.rule_of(keyword, schema) for schema in schemas)

    def by_name(self, keyword: str) -> dict[str, SchemaRule]:
        schemas = self.get(keyword, [dict], "an object", {})
        return {name: self.rule_of(keyword, schema) for name, schema in schemas.items()}

    def target(self, keyword: str, reference: Any) -> Subschema:
        if not isinstance(reference, str):
            raise self.refusal(keyword, f"it must be a string, not {reference!r:.60}")
        try:
            place = self.document.follow(self.place, keyword, reference)
        except BrokenReferenceError as error:
            raise self.refusal(keyword, str(error)) from None
        if not isinstance(place.schema, dict | bool):
            raise self.refusal(keyword, f"{reference!r} is not a schema")
        return place

    def referred(self, keyword: str) -> SchemaRule:
        target = self.target(keyword, self.schema[keyword])
        self.reader.targets[id(self.place.schema), keyword] = target.schema
        return self.reader.rule(target)

    def rules(self) -> tuple[SchemaRule, ...]:
        """Plain facts come first, so that they cut the choices short."""
        schema = self.schema
        for keyword in DRAFT_3:
            if keyword in schema:
                raise self.refusal(keyword, "it belongs to draft 3, which is not supported")
        if self.draft == 3:
            raise self.refusal("$schema", "draft 3 is not supported")
        if self.only_refers:
            return (self.referred("$ref"),)
        groups = (self.kinds, self.scalars, self.arrays, self.objects, self.parts, self.choices)
        siblings = rules = tuple(rule for group in groups for rule in group())
        for kind, noun in ((ValueKind.ARRAY, "Items"), (ValueKind.OBJECT, "Properties")):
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

    def kinds(self) -> Iterator[SchemaRule]:
        if (types := self.types()) is not None:
            yield facts.of_types(types)
            if "integer" in types and "number" not in types:
                yield facts.integer(point=self.draft > 4 and not self.reader.bare_integers)
        for keyword in ("const", "enum"):
            if keyword in self.schema:
                value = self.schema[keyword]
                values = [value] if keyword == "const" else self.get(keyword, [list], "a list")
                try:
                    yield Among(frozenset(map(frozen, values)))
                except ChopChopError as error:
                    raise self.refusal(keyword, str(error)) from None
        for keyword in SIZES:
            if keyword in self.schema and (size := self.count(keyword)) is not None:
                yield facts.size(keyword, size)

    def scalars(self) -> Iterator[SchemaRule]:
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
                self.place.schema,
                f"format at {{}}/format: {name!r} is not known, so it is an annotation and rules "
                "nothing out. To enforce it, give a pattern",
            )

    def pattern(self, keyword: str, pattern: str) -> SchemaRule:
        try:
            return self.reader.pattern(pattern)
        except GrammarError as error:
            raise self.refusal(keyword, str(error)) from None

    def arrays(self) -> Iterator[SchemaRule]:
        prefix = self.many("prefixItems")
        if prefix:
            yield facts.first_items(prefix)
        rest, start = "items", len(prefix)
        if isinstance(self.schema.get("items"), list):
            yield facts.first_items(prefix := self.many("items"))
            rest, start = "additionalItems", len(prefix)
        if rest in self.schema:
            yield every_item(start, self.one(rest), evaluates=ALWAYS)
        if "contains" in self.schema:
            least, most = self.count("minContains"), self.count("maxContains")
            least = 1 if least is None else least
            yield facts.contains(self.one("contains"), least, most, evaluates=self.draft != 2019)
        if self.flag("uniqueItems"):
            yield facts.unique()

    def objects(self) -> Iterator[SchemaRule]:
        if "required" in self.schema:
            yield facts.required(self.names("required", self.schema["required"]))
        if named := self.by_name("properties"):
            yield facts.properties(named)
        covered: list[SchemaRule] = [Among(frozenset(named))]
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
        for keyword in DEPENDENCIES:
            for key, value in self.get(keyword, [dict], "an object", {}).items():
                yield keyword, key, value

    def parts(self) -> Iterator[SchemaRule]:
        """What declares properties whatever the value is, in the order in which it is written."""
        for keyword, value in self.schema.items():
            if keyword == "properties":
                yield facts.order(value)
            elif keyword == "allOf":
                yield from self.many(keyword)
            elif keyword in REFERENCES:
                yield self.referred(keyword)

    def choices(self) -> Iterator[SchemaRule]:
        for keyword, choice in (("anyOf", AnyOf), ("oneOf", OneOf)):
            if keyword in self.schema:
                branches = zip(self.many(keyword), self.schema[keyword], strict=True)
                yield choice(tuple(self.tagged(*branch) for branch in branches))
        if "if" in self.schema:
            self.reader.conditions.add(id(self.schema["if"]))
            yield If(self.one("if"), self.one("then"), self.one("else"))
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

    def tagged(self, rule: SchemaRule, branch: Any) -> SchemaRule:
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
