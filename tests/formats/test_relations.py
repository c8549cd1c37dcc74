import json
import random
import runpy
from datetime import datetime
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from chopchop import ChopChopError, Constraint, pruner
from chopchop.formats import JSON, at, drawn_from, not_before, sums_to, unique
from tests.formats.marks import assert_refused_at_mark
from tests.formats.random_schemas import walk

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


def array(items, **keywords):
    return {"type": "array", "items": items, **keywords}


def record(**properties):
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def related(schema, *relations, ordered=True):
    return Constraint.from_json_schema(schema, ordered).such_that(*relations)


def tags(least=0):
    items = array(record(tags=array(STRING, minItems=least)), minItems=least)
    schema = record(tags=array(STRING), items=items)
    return related(schema, drawn_from("/items/*/tags/*", "/tags/*"))


def graph():
    edges = array(record(a=INTEGER, b=INTEGER))
    schema = record(nodes=array(record(id=INTEGER)), edges=edges)
    return related(schema, unique("/nodes/*/id"), drawn_from("/edges/*/*", "/nodes/*/id"))


def shares(total, share, **keywords):
    return related(array(record(a=share), **keywords), sums_to(total, "/*/a"))


def period(value, ordered=True):
    schema = array(record(a=value, b=value))
    return related(schema, not_before("/*/b", "/*/a"), ordered=ordered)


PERCENT = {"type": "integer", "minimum": 0}
PART = {"type": "number", "exclusiveMinimum": 0}
DATE = {"type": "string", "format": "date"}


@pytest.mark.parametrize(
    ("constraint", "marked"),
    [
        (tags, '{"tags":["red","green"],"items":[{"tags":["green","re‸al"]}]}'),
        (tags, '{"tags":["red"],"items":[{"tags":["\\u0072ed"]},{"tags":["re‸"]}]}'),
        (tags, '{"tags":[],"items":[{"tags":[‸"red"]}]}'),
        (lambda: tags(least=1), '{"tags":[‸],"items":[{"tags":["red"]}]}'),
        (graph, '{"nodes":[{"id":1},{"id":12},{"id":1‸}],"edges":[]}'),
        (graph, '{"nodes":[{"id":1},{"id":12}],"edges":[{"a":12,"b":1‸3}]}'),
        (graph, '{"nodes":[],"edges":[‸{"a":1,"b":1}]}'),
        (lambda: shares(100, PERCENT), '[{"a":60},{"a":4‸1}]'),
        (lambda: shares(100, PERCENT), '[{"a":60},{"a":30}‸]'),
        (lambda: shares(100, PERCENT, maxItems=2), '[{"a":60},{"a":‸30}]'),
        (lambda: shares(100, PERCENT | {"maximum": 40}, maxItems=3), '[{"a":‸19},{"a":40}]'),
        (lambda: shares(1, PART), '[{"a":0.1},{"a":0.2},{"a":0.7}‸,{"a":0.1}]'),
        (lambda: shares(1, PART, minItems=2), '[{"a":‸1},{"a":0.1}]'),
        (lambda: period(DATE), '[{"a":"2024-03-15","b":"2024-03-1‸4"}]'),
        (lambda: period(DATE, ordered=False), '[{"b":"2024-03-15","a":"2024-0‸4-01"}]'),
        (lambda: period(INTEGER), '[{"a":9,"b":10},{"a":5,"b":4‸}]'),
    ],
)
def test_a_relation_is_refused_at_its_first_impossible_character(constraint, marked):
    assert_refused_at_mark(constraint(), marked)


def exact_loads(text):
    return json.loads(text, parse_float=Fraction)


def tags_hold(d):
    return all(tag in d["tags"] for item in d["items"] for tag in item["tags"])


def graph_holds(d):
    ids = [node["id"] for node in d["nodes"]]
    return len(set(ids)) == len(ids) and all(n in ids for e in d["edges"] for n in e.values())


@pytest.mark.parametrize(
    ("constraint", "holds"),
    [
        (tags, tags_hold),
        (lambda: tags(least=2), tags_hold),
        (graph, graph_holds),
        (lambda: shares(100, PERCENT), lambda d: sum(s["a"] for s in d) == 100),
        (lambda: shares(100, PERCENT | {"maximum": 25}), lambda d: sum(s["a"] for s in d) == 100),
        (lambda: shares(1, PART, minItems=3, maxItems=4), lambda d: sum(s["a"] for s in d) == 1),
        (lambda: shares(5, {"enum": [1, 2]}, maxItems=3), lambda d: sum(s["a"] for s in d) == 5),
        (lambda: period(STRING, ordered=False), lambda d: all(p["a"] <= p["b"] for p in d)),
        (lambda: period(INTEGER), lambda d: all(p["a"] <= p["b"] for p in d)),
    ],
)
def test_every_start_can_be_finished_so_that_the_relation_holds(constraint, holds):
    constraint, rng = constraint(), random.Random(0)
    whole = constraint.complete("")
    starts = [whole[:stop] for stop in range(len(whole))]
    for _ in range(6):
        starts += list(walk(constraint, rng, steps=60))[::4]
    for start in starts:
        assert holds(exact_loads(constraint.complete(start))), start


def test_a_sum_agrees_with_arithmetic():
    share = {"type": "integer", "minimum": -1, "maximum": 3}
    constraint = related(array(share, maxItems=3), sums_to(4, "/*"))
    lists = [list(p) for n in range(4) for p in product(range(-1, 4), repeat=n)]
    good = [json.dumps(numbers) for numbers in lists if sum(numbers) == 4]
    for text in map(json.dumps, lists):
        assert constraint.accepts(text) == (text in good)
        start = text[:-1] + ","
        assert constraint.realizable(start) == any(g.startswith(start) for g in good), start


def test_named_parts_add_up_in_each_object():
    constraint = related(array(record(a=PERCENT, b=PERCENT)), sums_to(10, "/*/a", "/*/b"))
    assert constraint.complete('[{"a":3,"b":7},{"a":4,') == '[{"a":3,"b":7},{"a":4,"b":6}]'


def test_the_values_of_a_map_add_up():
    constraint = related({"type": "object", "additionalProperties": PERCENT}, sums_to(10, "/*"))
    assert sum(json.loads(constraint.complete('{"x":3')).values()) == 10
    assert not constraint.accepts('{"x":3,"y":6}')


def test_within_starts_a_relation_anew():
    constraint = related(array(array(INTEGER)), unique("/*/*", within="/*"))
    assert constraint.accepts("[[1,2],[2,1]]")
    assert not constraint.accepts("[[1,2],[2,2]]")


def test_an_item_can_refer_to_earlier_ones():
    schema = array(record(needs=array(STRING), id=STRING))
    constraint = related(schema, drawn_from("/*/needs/*", "/*/id"))
    assert constraint.accepts('[{"needs":[],"id":"x"},{"needs":["x"],"id":"y"}]')
    assert_refused_at_mark(constraint, '[{"needs":[],"id":"x"},{"needs":["‸y"],"id":"y"}]')


def test_times_compare_as_times():
    constraint = period({"type": "string", "format": "date-time"})
    clocks = ["09:59:59.99", "10:00:00", "10:00:00.0", "10:00:00.25", "10:00:00.5", "10:00:01"]
    stamps = [f"2024-05-01T{clock}Z" for clock in clocks] + ["2023-12-31T23:00:00+00:00"]
    for a, b in product(stamps, repeat=2):
        in_order = datetime.fromisoformat(a) <= datetime.fromisoformat(b)
        assert constraint.accepts(json.dumps([{"a": a, "b": b}])) == in_order, (a, b)
    earlier_elsewhere = [{"a": stamps[1], "b": "2024-05-01T11:00:00+05:00"}]
    assert not constraint.accepts(json.dumps(earlier_elsewhere))


def test_a_pruner_of_ones_own_applies_at_a_path():
    @pruner
    def even(node):
        return JSON.ast.Number(node.children[0].matching("[0-9]*[02468]"))

    constraint = related(array(record(a=INTEGER, b=INTEGER)), at("/*/b", even))
    assert_refused_at_mark(constraint, '[{"a":1,"b":2},{"a":1,"b":3‸}]')
    assert constraint.read_value("[]") == []


def test_mistakes_in_a_relation_are_named():
    with pytest.raises(ChopChopError, match="declares nothing at /itms"):
        tags().such_that(unique("/itms/*"))
    with pytest.raises(ChopChopError, match="a path is written like"):
        unique("items.id")
    with pytest.raises(ChopChopError, match="no value"):
        shares(100, PERCENT | {"maximum": 10}, maxItems=3)


def test_the_example_holds_tags_to_the_list():
    tagged = runpy.run_path(str(Path(__file__).parents[2] / "examples/tags.py"))["tagged"]
    document = json.loads(tagged.complete('{"tags":["food","tool"]'))
    assert len({item["name"] for item in document["items"]}) == 4
    assert tags_hold(document)


@pytest.mark.parametrize("relation", [unique("/*/nmae"), at("/*/nmae", lambda space: space)])
def test_a_misspelt_name_is_an_error_even_if_another_branch_is_open(relation):
    item = {"anyOf": [{"properties": {"name": {}}, "required": ["name"]}, {"maxProperties": 1}]}
    with pytest.raises(ChopChopError, match="Did you mean name"):
        related({"type": "array", "items": item}, relation)
