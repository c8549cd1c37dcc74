"""Which branches of a `oneOf` plainly exclude each other, so that neither need deny the other.

Without this, a list of 250 countries, each a `const`, would take 62,000 denials.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chopchop.formats.json_schema.rules import All, Among, KeywordFact, SchemaRule
from chopchop.formats.json_schema.shapes import Objects
from chopchop.formats.json_schema.values import ValueKind

_MOST_PARTS = 64
"""Tags are looked for in so many parts of a schema. One that is missed only costs time."""


class Tags(NamedTuple):
    """The values that a branch lists: for itself under `None`, and for its properties by name."""

    listed: dict[str | None, Among]
    present: set[str | None]

    def excludes(self, other: "Tags") -> bool:
        """Whether no value of this branch is one of the other."""
        shared = self.present & self.listed.keys() & other.listed.keys()
        return any(self.listed[key].values.isdisjoint(other.listed[key].values) for key in shared)


def tags_of(rule: SchemaRule, kind: ValueKind) -> Tags:
    tags = Tags({}, {None})
    for part in _conjuncts(rule):
        if isinstance(part, Among):
            tags.listed[None] = part
        elif isinstance(part, KeywordFact) and part.kind is kind is ValueKind.OBJECT:
            shapes = list(part.holds)
            if len(shapes) == 1 and isinstance(shape := shapes[0], Objects):
                tags.present.update(shape.required)
                for name, inner in shape.named:
                    tags.listed.update((name, r) for r in _conjuncts(inner) if isinstance(r, Among))
    return tags


def _conjuncts(rule: SchemaRule) -> Iterator[SchemaRule]:
    parts = [rule]
    for part in parts:
        if not isinstance(part, All):
            yield part
        elif len(parts) < _MOST_PARTS:
            parts += part.rules
