"""The rules of the core schemas that have no parts: numbers, strings, times and the like."""

from __future__ import annotations

from dataclasses import dataclass, field

from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.rules import ALWAYS, NEVER, Among, SchemaRule
from chopchop.formats.types import numbers, texts
from chopchop.formats.types.addresses import urls
from chopchop.formats.types.checks import OF_NUMBERS, OF_SIZED, Checks, Node
from chopchop.formats.types.durations import durations
from chopchop.formats.types.times import moments

_NUMBERS = ("int", "float", "decimal", "fraction")
_STRING_SETTINGS = ("min_length", "max_length", "strip_whitespace")
"""A model's configuration sets these for all its strings, with `str_` before the name."""
_SCALARS = facts.of_types(["null", "boolean", "number", "string"])


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What the nodes around a node say about it."""

    config: Node = field(default_factory=dict)
    """That of the nearest model, dataclass or `TypedDict`."""
    checks: Checks = field(default_factory=Checks)
    as_key: bool = False
    """Whether the value is a dictionary's key, and so is written as a string."""
    hashed: bool = False
    prepared: bool = False
    """Whether a validator sees the value first."""
    declared: tuple[str, ...] = ()
    """A dataclass's fields in the order of a dump. Its core schema has keyword-only ones last."""

    def inside(self, *, hashed: bool = False) -> Surroundings:
        """Those of an item or a field."""
        return Surroundings(self.config, hashed=hashed or self.hashed)


def scalar_rule(node: Node, around: Surroundings, allowance: ClassAllowance) -> SchemaRule | None:
    """The rule of a type that is neither an array nor an object, or else `None`."""
    kind, config, as_key = node["type"], around.config, around.as_key
    if around.checks.rule_out(_inapplicable(kind)):
        return NEVER
    checks = around.checks.plus({**_defaults(kind, config), **node}, config.get("regex_engine"))
    temporal = config.get("ser_json_temporal", "iso8601")
    timestamps = None if as_key or temporal == "iso8601" else temporal
    strict = is_strict(node, around)
    match kind:
        case "any":
            return _SCALARS if around.hashed else ALWAYS
        case "none":
            return NEVER if as_key else facts.of_types(["null"])
        case "bool":
            return Among(frozenset(["true", "false"])) if as_key else facts.of_types(["boolean"])
        case "int":
            return numbers.integers(checks, as_key=as_key)
        case "float":
            named = config.get("ser_json_inf_nan") == "strings" and not strict
            return numbers.floats(checks, as_key=as_key, named=named)
        case "decimal":
            return numbers.decimals(checks, as_key=as_key)
        case "fraction":
            return numbers.fractions(checks, as_key=as_key)
        case "complex":
            return numbers.complexes(as_key=as_key or strict)
        case "str":
            return texts.plain_strings(checks, allowance)
        case "bytes":
            return texts.byte_strings(checks, config.get("val_json_bytes", "utf8"))
        case "uuid":
            return texts.uuids(node.get("version"))
        case "date" | "time" | "datetime":
            return moments(node, checks, strict=strict, timestamps=None if strict else timestamps)
        case "timedelta":
            counted = timestamps or config.get("ser_json_timedelta") == "float"
            return durations(checks, as_number=bool(counted) and not (as_key or strict))
        case "url" | "multi-host-url":
            return urls(node, checks, strict=strict)
    return None


def is_strict(node: Node, around: Surroundings) -> bool:
    return bool(node.get("strict", around.config.get("strict")))


def _defaults(kind: str, config: Node) -> Node:
    """The checks that a model's configuration gives to every value of a kind."""
    if kind == "str":
        return {name: config.get(f"str_{name}") for name in _STRING_SETTINGS}
    return {"allow_inf_nan": config.get("allow_inf_nan")} if kind in ("float", "decimal") else {}


def _inapplicable(kind: str) -> tuple[str, ...]:
    """The checks on a union that make Pydantic fail when it gets a value of this kind."""
    if kind == "none":
        return (*OF_NUMBERS, *OF_SIZED)
    return OF_SIZED if kind in (*_NUMBERS, "bool") else OF_NUMBERS if kind == "str" else ()
