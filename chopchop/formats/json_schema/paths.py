"""Paths into a document: JSON pointers in which `*` is every item, or every property."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.formats.json_schema import facts
from chopchop.formats.json_schema.demands import ValueDemand
from chopchop.formats.json_schema.rules import ALWAYS, All, SchemaRule, every_item, every_member

Path = tuple[str, ...]
Step = str | None
"""A key, or `None` for an array's next item."""

EVERY = "*"


def read_path(pointer: str) -> Path:
    if not isinstance(pointer, str) or pointer[:1] not in ("", "/"):
        raise ChopChopError(f'a path is written like "/items/*/id", not {pointer!r:.60}')
    return tuple(part.replace("~1", "/").replace("~0", "~") for part in pointer.split("/")[1:])


def shared(*paths: Path) -> Path:
    """The path of the nearest value that holds them all."""
    steps = zip(*(path[:-1] for path in paths), strict=False)
    return paths[0][
        : next((i for i, s in enumerate(steps) if len(set(s)) > 1), min(map(len, paths)) - 1)
    ]


def inside(path: Path, step: Step) -> Path | None:
    """What is left of the path inside the child at `step`."""
    return path[1:] if path and path[0] in (EVERY, "0" if step is None else step) else None


def beyond(path: Path, step: Step) -> Path | None:
    """What is left of it among the children after that one."""
    if not path or (path[0] != EVERY and inside(path, step) is not None):
        return None
    if step is None and path[0] != EVERY:
        return (str(int(path[0]) - 1), *path[1:]) if path[0].isdecimal() else None
    return path


def found(value: Any, path: Path) -> list[Any]:
    """The values at `path`."""
    values = [value]
    for step in path:
        pairs = (
            pair
            for part in values
            if isinstance(part, tuple | frozenset)
            for pair in (enumerate(part) if isinstance(part, tuple) else part)
        )
        values = [child for key, child in pairs if step in (EVERY, str(key))]
    return values


def everywhere(path: Path, rule: SchemaRule) -> SchemaRule:
    """The rule that every value at `path` follows `rule`."""
    for step in reversed(path):
        if step == EVERY:
            rule = All((every_item(0, rule), every_member(ALWAYS, rule)))
        elif step.isdecimal() and int(step) < 1000:
            rule = All(
                (facts.first_items((ALWAYS,) * int(step) + (rule,)), facts.properties({step: rule}))
            )
        else:
            rule = facts.properties({step: rule})
    return rule


def check_path(demand: ValueDemand, path: Path) -> None:
    """A key must be declared, where any is, so that a slip of the pen is noticed."""
    reasoner, demands = demand.reasoner, [demand]
    for depth, step in enumerate(path):
        inner, outers = [], demands
        declares = any(start.plan.names for outer in outers for start in outer.objects)
        for outer in outers:
            for array in outer.arrays if step == EVERY or step.isdecimal() else ():
                places = range(array.prefix + 1) if step == EVERY else [int(step)]
                inner += [reasoner.demand(array.shape.rules_at(index)) for index in places]
            for start in outer.objects:
                keys = start.plan.names + [key for key, _ in start.others()]
                if step != EVERY:
                    keys = [step] * (
                        step in start.plan.bits or not declares or start.plan.matches(step)
                    )
                inner += map(start.plan.value, keys)
        if not (demands := list(filter(reasoner.possible, dict.fromkeys(inner)))):
            known = [name for outer in outers for s in outer.objects for name in s.plan.names]
            hint = "".join(f". Did you mean {name}?" for name in get_close_matches(step, known, 1))
            pointer = "/".join(path[: depth + 1])
            raise ChopChopError(f"the schema declares nothing at /{pointer}{hint}")
