"""Values that must differ from others: exactly, and as a parser reads them."""

import json
from decimal import Decimal
from itertools import product
from random import Random

import pytest
from jsonschema import Draft202012Validator

from chopchop import Constraint

schema = Constraint.from_json_schema
NUMERALS = """0 -0.0 1e-400 1 1.0 1.00000000000000000001 0.99999999999999999999 0.1 1e-1
0.10000000000000001 0.10000000000000000001 0.30000000000000004 0.3 9007199254740992 9007199254740993
9007199254740993.0 1e23 3e23 99999999999999991611392 100000000000000000000000 1e400 1e401
99999999999999999999999.5 9223372036854775807 9223372036854775807.0""".split()


def is_valid(source, text):
    """Both where numbers are doubles, and where they are exact."""
    exact = json.loads(json.dumps(source), parse_float=Decimal)
    readings = (source, json.loads(text)), (exact, json.loads(text, parse_float=Decimal))
    return all(Draft202012Validator(each).is_valid(value) for each, value in readings)


@pytest.mark.parametrize("form", ["[%s,%s]", '[{"a":1},{"a":2},{"a":3},{"a":4},{"a":%s},{"a":%s}]'])
def test_no_two_unique_items_are_read_as_one(form):
    constraint = schema(source := {"uniqueItems": True})
    for pair in product(NUMERALS[::2] if "a" in form else NUMERALS, NUMERALS):
        assert not constraint.accepts(form % pair) or is_valid(source, form % pair), pair


@pytest.mark.parametrize("number", [1, 0.1, 0, 2**53 + 1, 2**63 - 1, 10**23, 1e23])
def test_no_numeral_passes_by_digits_that_a_parser_drops(number):
    for keyword in ("const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"):
        for source in ({keyword: number}, {"not": {keyword: number}}):
            accepted = list(filter(schema(source).accepts, NUMERALS))
            assert [text for text in accepted if not is_valid(source, text)] == [], source
            assert (repr(number) in accepted or schema(source).accepts(repr(number))) == is_valid(
                source, repr(number)
            ), source


def test_a_large_multiple_is_written_as_an_integer():
    thirds = schema({"multipleOf": 3})
    assert [thirds.accepts(text) for text in ("3e2", "3e23", str(3 * 10**23))] == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    "text", ["[0.3,0.30000000000000004]", "[9007199254740993,9007199254740992]", "[10,1,100,0.1]"]
)
def test_numbers_that_a_parser_tells_apart_are_unique(text):
    assert schema({"uniqueItems": True}).accepts(text)


@pytest.mark.parametrize("as_object", [True, False])
def test_many_unique_containers_are_refused_at_the_first_impossible_character(as_object):
    first, second = {"enum": [*range(7)]}, {"enum": [0, 1]}
    if as_object:
        item = {"properties": {"a": first, "b": second}, "required": ["a", "b"], "maxProperties": 2}
    else:
        item = {"prefixItems": [first, second], "items": False, "minItems": 2}
    item["type"] = "object" if as_object else "array"
    constraint = schema({"uniqueItems": True, "items": item})
    pairs = Random(0).sample(list(product(range(7), range(2))), 14)
    texts = [json.dumps(dict(zip("ab", p, strict=True)) if as_object else p) for p in pairs]
    for count in range(14):
        start = "[" + "".join(text + "," for text in texts[:count])
        for text in texts:
            for cut in (text.index(","), len(text)):
                is_left = any(other.startswith(text[:cut]) for other in texts[count:])
                assert constraint.realizable(start + text[:cut]) == is_left, (start, text[:cut])
    assert not constraint.realizable("[" + ",".join(texts) + ",")
