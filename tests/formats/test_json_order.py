"""The order of properties under `ordered=True`."""

import json
from itertools import permutations
from random import Random

import pytest

from chopchop import Constraint
from tests.formats.marks import assert_refused_at_mark

schema = Constraint.from_json_schema


def record(names, required):
    return {"type": "object", "properties": {name: {} for name in names}, "required": [*required]}


def text(keys):
    return json.dumps(dict.fromkeys(keys, 1))


@pytest.mark.parametrize("seed", range(12))
def test_a_property_waits_only_for_required_ones_ahead_of_it_in_its_own_list(seed):
    rng = Random(seed)
    lists = ["abc", "de"] if seed % 2 else ["abcde"]
    required = rng.sample("abcde", rng.randrange(4))
    parts = [{"properties": {name: {} for name in names}} for names in lists]
    constraint = schema({"type": "object", "allOf": parts, "required": required})
    for keys in rng.sample([p for n in range(6) for p in permutations("abcdez", n)], 120):
        in_order = all(
            ahead in keys[:index]
            for index, key in enumerate(keys)
            for names in lists
            if key in names
            for ahead in names[: names.index(key)]
            if ahead in required
        )
        assert constraint.accepts(text(keys)) == (in_order and {*required} <= {*keys}), keys


def test_a_name_that_waits_does_not_become_a_junk_key():
    constraint = schema(record(["reasoning", "limit"], ["reasoning"]))
    assert_refused_at_mark(constraint, '{"limi‸t_": 1')
    assert '"limit" is declared later' in constraint.explain('{"limit": 1').reason
    assert constraint.accepts(text(["note", "reasoning", "limit_", "limit"]))


def test_opposite_orders_still_leave_a_way():
    constraint = schema({"allOf": [record("abc", "abc"), record("cba", "abc")]})
    assert sorted(json.loads(constraint.complete(""))) == ["a", "b", "c"]


def test_a_condition_is_not_lost_to_order():
    needs_a = {"if": {"properties": {"k": {"const": 1}}}, "then": {"required": ["a"]}, "else": {}}
    assert schema(record("abk", "") | needs_a).accepts(text("bka"))


def test_a_key_out_of_order_does_not_choose_the_other_branch():
    cat, dog = record(["pet", "lives"], ["pet"]), record(["pet"], ["pet"])
    cat["properties"]["pet"], dog["properties"]["pet"] = {"const": "cat"}, {"const": "dog"}
    assert_refused_at_mark(schema({"anyOf": [cat, dog]}), '{"‸lives": 9, "pet": "cat"}')


def test_any_order_is_taken_if_asked_for():
    assert schema(record("ab", "ab"), ordered=False).accepts(text("zba"))
