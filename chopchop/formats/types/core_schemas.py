"""A Pydantic core schema as a rule of the JSON Schema engine.

The rule admits what Pydantic writes for a valid value, and nothing that its built-in checks refuse.
It leaves out most of what Pydantic only coerces, such as `"3"` for an `int`.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Flag
from typing import Any

from pydantic import WithJsonSchema
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import SchemaValidator, ValidationError, core_schema, to_jsonable_python

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.notation import plain
from chopchop.formats.json_schema.reader import read_schema
from chopchop.formats.json_schema.rules import (
    ALWAYS,
    NEVER,
    All,
    Among,
    AnyOf,
    Not,
    SchemaRule,
    every_item,
    every_member,
)
from chopchop.formats.json_schema.values import frozen
from chopchop.formats.types import functions
from chopchop.formats.types.checks import Checks, Node
from chopchop.formats.types.embedded import embedded_json
from chopchop.formats.types.exact_decimals import DecimalRule, EmbeddedRule, UnionRule
from chopchop.formats.types.records import RecordField, alias_paths, at_path, record, record_field
from chopchop.formats.types.scalars import Surroundings, is_strict, scalar_rule
from chopchop.limits import Limits

_SEQUENCES = ("list", "deque", "generator", "set", "frozenset")
_MAPPINGS = ("dict", "frozendict", "ordered-dict", "counter")
_FLAG_COMBINATIONS = 4096
"""The members of a `Flag` may be combined if their values are less than this."""


class CoreSchemaReader:
    """Reads one core schema. Its `rule` is the result, and the other attributes say what was met.

    For `list[Decimal]` the rule takes arrays of numerals, bare or quoted, and `has_decimals` holds.
    """

    def __init__(self, schema: Node, limits: Limits) -> None:
        self.has_decimals = False
        self.needs_own_parser = False
        """Whether a part means something else unless Pydantic's own parser reads the text."""
        self.bounded_by_present: set[str] = set()
        """The kinds of node, `date` or `datetime`, that must be in the past or in the future."""
        self.obstacles: list[str] = []
        """The parts of the type that Pydantic never takes from JSON."""
        self._limits = limits
        self._allowance = ClassAllowance(limits)
        self._definitions: dict[str, Node] = {}
        self._referred: dict[Any, All] = {}
        self._unread: list[tuple[All, Node, Surroundings]] = []
        self.rule = self._rule(schema, Surroundings())
        while self._unread:
            rule, node, around = self._unread.pop()
            rule.rules = (self._rule(node, around),)

    def _rule(self, node: Node, around: Surroundings) -> SchemaRule:
        """With what a user's serializer writes, if a user's validator is there to read it back."""
        if "config" in node:
            around = replace(around, config=node["config"])
        rule = self._validated(node, around)
        if not _is_prepared(node):
            return rule
        others = [self._described(schema) for schema in _declared_schemas(node)]
        serializer = node.get("serialization", {})
        if "function" in serializer and not functions.is_built_in(serializer["function"]):
            # Such a serializer nearly always makes a string of its own form, such as 03/06/2025.
            returned = serializer.get("return_schema", core_schema.str_schema())
            if not others and returned["type"] not in ("any", _innermost(node)["type"]):
                others.append(self._rule(returned, replace(around, checks=Checks())))
        return AnyOf((rule, *others)) if others else rule

    def _validated(self, node: Node, around: Surroundings) -> SchemaRule:
        self.needs_own_parser |= node["type"] in ("union", "json")
        match node["type"]:
            case "definitions":
                self._definitions |= {part["ref"]: part for part in node["definitions"]}
                return self._rule(node["schema"], around)
            case "definition-ref":
                return self._reference(node["schema_ref"], around)
            case "default" | "custom-error" | "model":
                return self._rule(node["schema"], around)
            case "dataclass":
                declared = tuple(node["cls"].__dataclass_fields__)
                return self._rule(node["schema"], replace(around, declared=declared))
            case "missing-sentinel":
                return self._rule(node["schema"], around) if "schema" in node else NEVER
            case "call":
                return self._rule(node["arguments_schema"], around)
            case "json-or-python":
                return self._rule(node["json_schema"], around)
            case "lax-or-strict":
                side = "strict_schema" if is_strict(node, around) else "lax_schema"
                return self._rule(node[side], around)
            case "nullable":
                return self._any_of([core_schema.none_schema(), node["schema"]], around)
            case "union":
                choices = (c[0] if isinstance(c, tuple) else c for c in node["choices"])
                return self._any_of(choices, around)
            case "tagged-union":
                return self._tagged(node, around)
            case "chain":
                return self._chain(node["steps"], around)
            case "function-before" | "function-after" | "function-wrap" | "function-plain":
                return self._function(node, around)
            case "json":
                inside = self._optional(node, "schema", around.inside())
                return EmbeddedRule((embedded_json(inside, self._limits),), inside)
            case "literal" | "enum":
                return self._members(node, around)
            case "is-instance" | "is-subclass" | "callable" | "ellipsis":
                if around.prepared:
                    return ALWAYS
                return self._obstacle(repr(node.get("cls", f"a {node['type']}")))
        if (scalar := self._scalar(node, around)) is not None:
            return scalar
        if around.as_key:
            return self._obstacle(f"a {node['type']} as a dictionary's key")
        return self._container(node, around)

    def _scalar(self, node: Node, around: Surroundings) -> SchemaRule | None:
        kind, checks = node["type"], around.checks.plus(node)
        self.has_decimals |= kind == "decimal"
        self.bounded_by_present.update([kind] if checks.all("now_op") else [])
        rule = scalar_rule(node, around, self._allowance)
        return DecimalRule((rule,)) if rule and kind == "decimal" else rule

    def _obstacle(self, what: str) -> SchemaRule:
        self.obstacles.append(what)
        return NEVER

    def _reference(self, name: str, around: Surroundings) -> SchemaRule:
        """The rule is filled in later, so that a type can refer to itself."""
        node = self._definitions[name]
        if "config" in node:
            around = replace(around, config=node["config"])
        if (key := (name, repr(around))) not in self._referred:
            if len(self._referred) > self._limits.demands:
                raise self._limits.exceeded("demands", "different uses of the classes in a type")
            self._referred[key] = All()
            self._unread.append((self._referred[key], node, around))
        return self._referred[key]

    def _any_of(self, nodes: Iterable[Node], around: Surroundings) -> SchemaRule:
        distinct = {id(node): node for node in nodes}.values()
        return UnionRule(tuple([self._rule(node, around) for node in distinct]))

    def _tagged(self, node: Node, around: Surroundings) -> SchemaRule:
        """The tag is required even where its field has a default."""
        choices = self._any_of(node["choices"].values(), around)
        if callable(node["discriminator"]):
            return choices
        tags = (at_path(path, ALWAYS, True) for path in alias_paths(node["discriminator"]))
        return All((choices, AnyOf(tuple(tags))))

    def _chain(self, steps: list[Node], around: Surroundings) -> SchemaRule:
        """The first step reads the JSON, and the later ones add their checks."""
        for step in steps[1:]:
            if step["type"] == "function-wrap" and not _prepares(step):
                step = step["schema"]
            elif step["type"].startswith("function-"):
                break
            checks = around.checks.plus(step, around.config.get("regex_engine"))
            hashed = around.hashed or getattr(step.get("cls"), "__name__", "") == "Hashable"
            around = replace(around, checks=checks, hashed=hashed)
        return self._rule(steps[0], around)

    def _function(self, node: Node, around: Surroundings) -> SchemaRule:
        function, checks = functions.function_of(node), around.checks
        if functions.is_built_in(function):
            allowance, as_key = self._allowance, around.as_key
            if rule := functions.rule_of_function(function, checks, allowance, as_key=as_key):
                return rule
            around = replace(around, checks=checks.plus(functions.checked_keywords(function)))
        elif node["type"] != "function-before":
            around = replace(around, checks=replace(checks, converted=True))
        if _prepares(node):
            around = replace(around, prepared=True)
        inner = node.get("json_schema_input_schema", node.get("schema"))
        if "schema" not in node and (inner is None or inner["type"] == "any"):
            # Only the type's author knows what the function takes, and may have given a schema.
            return self._described(_Described().generate(node))
        return self._rule(inner, around)

    def _described(self, schema: Any) -> SchemaRule:
        return read_schema(plain(schema), self._limits, bare_integers=True)

    def _members(self, node: Node, around: Surroundings) -> SchemaRule:
        members = node["expected" if node["type"] == "literal" else "members"]
        values = [to_jsonable_python(member) for member in members]
        if members and isinstance(members[0], Flag) and max(values) < _FLAG_COMBINATIONS:
            values = list(range(2 * max(values) + 1)) if node["type"] == "enum" else values
        if around.as_key:
            values = [value if isinstance(value, str) else json.dumps(value) for value in values]
        if not around.prepared:
            values = _taken(node, values, as_key=around.as_key)
        if not values:
            return self._obstacle(f"{members!r:.60}" + " as a dictionary's key" * around.as_key)
        among = Among(frozenset(map(frozen, values)))
        numeric = [value for value in values if type(value) in (int, float)]
        whole = numeric and all(type(value) is int for value in numeric)
        return All((facts.integer(point=False), among)) if whole else among

    def _optional(self, node: Node, key: str, around: Surroundings) -> SchemaRule:
        return self._rule(node.get(key, core_schema.any_schema()), around)

    def _container(self, node: Node, around: Surroundings) -> SchemaRule:
        kind, checks, inside = node["type"], around.checks.plus(node), around.inside()
        if kind in _SEQUENCES:
            is_set = kind.endswith("set")
            items = self._optional(node, "items_schema", around.inside(hashed=is_set))
            return _sized("Items", checks, every_item(0, items), *[facts.unique()] * is_set)
        if kind in _MAPPINGS:
            keys = self._optional(node, "keys_schema", replace(inside, as_key=True, hashed=False))
            values = every_member(ALWAYS, self._optional(node, "values_schema", inside))
            only = [] if keys is ALWAYS else [every_member(Not(keys), NEVER)]
            return _sized("Properties", checks, *only, values)
        if kind == "tuple":
            items_rules = [self._rule(item, inside) for item in node["items_schema"]]
            if (rest := node.get("variadic_item_index")) is None:
                return _row(items_rules, len(items_rules), checks)
            first, later = tuple(items_rules[:rest]), every_item(rest, items_rules[rest])
            least = checks.plus({"min_length": rest})
            return _sized("Items", least, *[facts.first_items(first)] * bool(first), later)
        if kind in ("model-fields", "typed-dict", "dataclass-args"):
            return self._record(node, around)
        if kind in ("named-tuple", "arguments"):  # It is dumped as an array.
            fields = list(self._fields(node, around))
            row = _row([f.rule for f in fields], sum(f.required for f in fields), checks)
            return AnyOf((record(fields), row))
        raise ChopChopError(f"Pydantic's core schema {kind!r} is not supported")

    def _record(self, node: Node, around: Surroundings) -> SchemaRule:
        fields, inside = list(self._fields(node, around)), around.inside()
        if _extra(node, around) != "allow":
            return record(fields)
        keys = self._optional(node, "extras_keys_schema", replace(inside, as_key=True))
        return record(fields, keys, self._optional(node, "extras_schema", inside))

    def _fields(self, node: Node, around: Surroundings) -> Iterator[RecordField]:
        listed = node["arguments_schema" if node["type"] == "arguments" else "fields"]
        named = listed if isinstance(listed, dict) else {part["name"]: part for part in listed}
        in_order = {name: named[name] for name in around.declared if name in named} | named
        for name, part in in_order.items():
            required = part.get("required", True) and not _has_default(part["schema"])
            if part.get("init") is False:  # A dump has the field, and validation ignores it.
                if _extra(node, around) == "forbid":
                    continue
                required = False
            rule = self._rule(part["schema"], around.inside())
            yield record_field(name, part, rule, required, around.config)


class _Described(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}

    def definition_ref_schema(self, schema: Any) -> dict[str, Any]:
        return {}


def _prepares(node: Node) -> bool:
    """Whether the node is a user's validator that gets the JSON before the type does."""
    first = node["type"] in ("function-before", "function-wrap")
    return first and not functions.is_built_in(functions.function_of(node))


def _is_prepared(node: Node) -> bool:
    while node["type"].startswith(("function-", "default")) and "schema" in node:
        if _prepares(node):
            return True
        node = node["schema"]
    return False


def _innermost(node: Node) -> Node:
    while node["type"].startswith(("function-", "default", "nullable")) and "schema" in node:
        node = node["schema"]
    return node


def _declared_schemas(node: Node) -> Iterator[Any]:
    for function in node.get("metadata", {}).get("pydantic_js_annotation_functions", ()):
        note = getattr(function, "__self__", None)
        if isinstance(note, WithJsonSchema) and note.json_schema and note.mode != "serialization":
            yield note.json_schema


def _has_default(node: Node) -> bool:
    while node["type"].startswith("function-") and "schema" in node:
        node = node["schema"]
    return node["type"] == "default" and ("default" in node or "default_factory" in node)


def _extra(node: Node, around: Surroundings) -> str | None:
    extra: str | None = node.get("extra_behavior", around.config.get("extra_fields_behavior"))
    return extra


def _taken(node: Any, values: list[Any], *, as_key: bool) -> list[Any]:
    """The values that Pydantic takes from JSON. It refuses a tuple that is an enum's value."""
    validator = SchemaValidator(core_schema.dict_schema(node) if as_key else node)
    taken = []
    for value in values:
        try:
            validator.validate_json(json.dumps({value: 0} if as_key else value))
        except ValidationError:
            continue
        taken.append(value)
    return taken


def _sized(noun: str, checks: Checks, *rules: SchemaRule) -> SchemaRule:
    sizes = [facts.size(f"min{noun}", checks.shortest)] if checks.shortest else []
    sizes += [] if checks.longest is None else [facts.size(f"max{noun}", checks.longest)]
    return All((facts.of_types(["array" if noun == "Items" else "object"]), *sizes, *rules))


def _row(items: list[SchemaRule], required: int, checks: Checks) -> SchemaRule:
    """An array with a rule for each place."""
    checks = checks.plus({"min_length": required, "max_length": len(items)})
    return _sized("Items", checks, *[facts.first_items(tuple(items))] * bool(items))
