"""The rule of an object with named fields, each of which may have aliases."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

from chopchop.formats.json_schema import facts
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
from chopchop.formats.types.checks import Node

AliasPath = tuple[str | int, ...]
"""Where a field's value stands: a key, and then any keys and indices below it."""

_MIXED_SPELLINGS = 8
"""Up to this many ways to name all the fields of an object, each field chooses for itself."""


class RecordField(NamedTuple):
    paths: tuple[AliasPath, ...]
    """The places where Pydantic looks for the value."""
    dumped: AliasPath
    """The place that a dump uses if Pydantic looks there, and otherwise the first."""
    rule: SchemaRule
    required: bool


def record_field(
    name: str, node: Node, rule: SchemaRule, required: bool, config: Node
) -> RecordField:
    alias = node.get("validation_alias", node.get("alias"))
    paths = alias_paths(alias) if alias and config.get("validate_by_alias", True) else []
    if not paths or config.get("validate_by_name"):
        paths.append((name,))
    dumped = (node.get("serialization_alias", name),)
    return RecordField(
        tuple(dict.fromkeys(paths)), dumped if dumped in paths else paths[0], rule, required
    )


def alias_paths(alias: Any) -> list[AliasPath]:
    """A core schema gives an alias as a key, a path, or a list of paths."""
    if isinstance(alias, str):
        return [(alias,)]
    return list(map(tuple, alias)) if isinstance(alias[0], list) else [tuple(alias)]


def record(
    fields: Sequence[RecordField], other_keys: SchemaRule = NEVER, others: SchemaRule = ALWAYS
) -> SchemaRule:
    """An object with each field under one of its names, and any `other_keys` with `others`."""
    if prod(len(field.paths) for field in fields) <= _MIXED_SPELLINGS:
        spellings = list(product(*(field.paths for field in fields)))
    else:
        # The ways would multiply, so the fields all take their first name, or their second...
        places = range(max(len(field.paths) for field in fields))
        spellings = [tuple(f.paths[min(i, len(f.paths) - 1)] for f in fields) for i in places]
        spellings.append(tuple(field.dumped for field in fields))
    taken = Among(frozenset(str(path[0]) for field in fields for path in field.paths))
    other_keys = NEVER if other_keys is NEVER else All((other_keys, Not(taken)))
    ways = [_spelled(fields, paths, other_keys, others) for paths in dict.fromkeys(spellings)]
    return ways[0] if len(ways) == 1 else AnyOf(tuple(ways))


def _spelled(
    fields: Sequence[RecordField],
    paths: Sequence[AliasPath],
    other_keys: SchemaRule,
    others: SchemaRule,
) -> SchemaRule:
    values: dict[str, list[SchemaRule]] = defaultdict(list)
    required = []
    for field, (key, *below) in zip(fields, paths, strict=True):
        values[str(key)].append(at_path(tuple(below), field.rule, field.required))
        required += [key] * field.required
    rules = {
        key: parts[0] if len(parts) == 1 else All(tuple(parts)) for key, parts in values.items()
    }
    names = Among(frozenset(rules))
    # The reader of schemas knows what the order of the properties means.
    outline = {"type": "object", "properties": dict.fromkeys(rules, True), "required": required}
    if other_keys is NEVER:
        return All(
            (read_schema(outline | {"additionalProperties": False}), facts.properties(rules))
        )
    undeclared = (
        every_member(Not(AnyOf((names, other_keys))), NEVER),
        every_member(Not(names), others),
    )
    return All((read_schema(outline), facts.properties(rules), *undeclared))


def at_path(path: AliasPath, rule: SchemaRule, required: bool) -> SchemaRule:
    """The values in which what stands at `path` follows `rule`."""
    for step in reversed(path):
        if isinstance(step, str):
            present: SchemaRule = facts.required((step,))
            inside = (facts.of_types(["object"]), facts.properties({step: rule}))
        else:
            present = facts.size("minItems", step + 1 if step >= 0 else -step)
            place = (
                facts.first_items((*[ALWAYS] * step, rule)) if step >= 0 else every_item(0, rule)
            )
            inside = (facts.of_types(["array"]), place)
        rule = All((*inside, present) if required else inside)
    return rule
