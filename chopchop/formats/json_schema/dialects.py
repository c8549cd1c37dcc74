"""Which words are keywords, and in which drafts. A draft is named by its number or its year."""

from types import MappingProxyType
from typing import Any

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
SIZES = tuple(end + noun for noun in ("Length", "Items", "Properties") for end in ("min", "max"))
DEPENDENCIES = ("dependencies", "dependentRequired", "dependentSchemas")
DRAFT_3 = ("disallow", "divisibleBy", "extends")
ASSERTIONS = frozenset(
    """additionalItems additionalProperties allOf anyOf const contains discriminator else enum
    exclusiveMaximum exclusiveMinimum format if items maxContains maximum minContains minimum
    multipleOf not nullable oneOf pattern patternProperties prefixItems properties propertyNames
    required then type unevaluatedItems unevaluatedProperties uniqueItems""".split()
).union(REFERENCES, SIZES, DEPENDENCIES, DRAFT_3)
ANNOTATIONS = frozenset(
    """$anchor $comment $defs $dynamicAnchor $id $recursiveAnchor $schema $vocabulary
    contentEncoding contentMediaType contentSchema default definitions deprecated description
    example examples id readOnly title writeOnly""".split()
)

_OPENAPI = frozenset(["discriminator", "nullable"])
_SINCE_2020 = _OPENAPI | {"$dynamicRef", "prefixItems"}
_SINCE_2019 = _SINCE_2020.union(
    """$recursiveRef dependentRequired dependentSchemas maxContains minContains unevaluatedItems
    unevaluatedProperties""".split()
)
_SINCE_7 = _SINCE_2019 | {"if", "then", "else"}
FOREIGN = MappingProxyType(
    {
        4: _SINCE_7 | {"const", "contains", "propertyNames"},
        6: _SINCE_7,
        7: _SINCE_2019,
        2019: _SINCE_2020 | {"dependencies"},
        2020: _OPENAPI | {"$recursiveRef", "dependencies"},
    }
)
"""For each draft, the keywords that only other drafts, or OpenAPI, have."""

_HOLD_VALUES = frozenset(["const", "default", "enum", "example", "examples"])
_HOLD_NAMES = frozenset(["$defs", "definitions", "patternProperties", "properties", *DEPENDENCIES])
_NEVER_NULL = (ASSERTIONS | ANNOTATIONS) - {"const", "default", "example"}


def drop_null_keywords(document: Any) -> None:
    """Removes keywords such as `"required": null`, which clients write for one that is absent."""
    parts = [document]
    for part in parts:
        if isinstance(part, list):
            parts += part
        elif isinstance(part, dict):
            for word, value in list(part.items()):
                if value is None and word in _NEVER_NULL:
                    del part[word]
                elif word in _HOLD_NAMES and isinstance(value, dict):
                    parts += value.values()
                elif word not in _HOLD_VALUES:
                    parts.append(value)
