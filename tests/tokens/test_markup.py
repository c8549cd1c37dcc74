import pytest

from chopchop import Constraint, Grammar
from tests.constraint.test_matcher import assert_mask_is_allows, vocabulary_of

VOCABULARY = vocabulary_of(["<tool_call>", *'"<>]_toalc'], markup=[0])


@pytest.mark.parametrize(
    ("constraint", "prefix", "is_allowed"),
    [
        (Constraint.from_regex("<tool_call>[a-z]+"), "", True),
        (Constraint.from_regex("(?s).*<tool_call>"), "a", True),
        (Constraint.from_json_schema({"enum": ["a<tool_call>", "a"]}), '"a', True),
        (Constraint(Grammar('start: /[a-z]/ ("<tool_call>" | "<llac_loot>" "a")')), "a", True),
        (Constraint.from_regex("(?s).*"), "a", False),
        (Constraint.from_regex("[a-t<>_]{3,40}"), "", False),
        (Constraint.from_json_schema({"uniqueItems": True}), '["a', False),
        (Constraint(Grammar('start: "<" /[a-z_]+/ ">"')), "", False),
    ],
)
@pytest.mark.parametrize("max_tokens", [None, 20])
def test_markup_passes_only_where_it_is_spelled_out(constraint, prefix, is_allowed, max_tokens):
    assert constraint.realizable(prefix + "<tool_call>")
    matcher = constraint.matcher(VOCABULARY, max_tokens, prefix=prefix)
    assert assert_mask_is_allows(matcher)[0] == is_allowed
