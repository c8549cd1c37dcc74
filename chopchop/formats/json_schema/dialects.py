"""Which words are keywords, and in which drafts. A draft is named by its number or its year."""

from types import MappingProxyType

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
