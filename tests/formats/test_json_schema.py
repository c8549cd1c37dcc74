import json
import re
import warnings
from collections import Counter, defaultdict

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.json_documents import documents, schemas
from benchmarks.json_schema_suite import format_files, outcomes, required_files
from benchmarks.maskbench import failures, shuffled
from chopchop import ChopChopError, Constraint, LimitError, Limits, Vocabulary
from chopchop.formats.json_schema.characters import Matches
from chopchop.formats.json_schema.string_formats import FORMATS
from tests.formats.marks import assert_refused_at_mark
from tests.formats.random_schemas import VOCABULARY, check_against_jsonschema, strict_loads

schema = Constraint.from_json_schema
DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
INTEGER = {"type": "integer"}


def test_the_required_tests_of_the_suite(data):
    results = list(outcomes(required_files(data)))
    assert [name for kind, name in results if kind == "invalid accepted"] == []
    counts = Counter(kind for kind, _ in results)
    assert counts == {"right": 1081, "no value": 40, "refused": 13, "valid refused": 1}


@pytest.mark.filterwarnings("ignore:format at")
def test_no_invalid_format_of_the_suite_is_accepted(data):
    files = [file for file in format_files(data) if file.stem != "ecmascript-regex"]
    wrong = [(kind, name) for kind, name in outcomes(files) if "valid" in kind]
    by_design = re.compile("leap second|^hostname: .*A-label|^idn-")
    assert [name for kind, name in wrong if kind != "valid refused"] == []
    assert [name for _, name in wrong if not by_design.search(name)] == []
    assert len(wrong) <= 57


def test_real_schemas_pass(data):
    if not (files := shuffled(data / "maskbench", seed=0)[:60]):
        pytest.skip("the data folder has no copy of MaskBench")
    with warnings.catch_warnings(action="ignore"):
        kinds = [kind for file in files for kind, _ in failures(json.loads(file.read_bytes()))]
    assert kinds in ([], ["schema refused"])


@pytest.mark.parametrize("name", ["hostname", "email", "uri", "date-time", "uuid", "uri-template"])
def test_any_start_of_a_format_can_be_finished_within_its_slack(name):
    states, sources = [Matches(lambda: FORMATS[name].surely)], defaultdict(set)
    for state in states:
        for after in {after for _, _, after in state.edges}:
            states += [after] * (after not in sources)
            sources[after].add(state)
    finished, distance = {state for state in states if state.accepting}, 0
    while more := {source for state in finished for source in sources[state]} - finished:
        finished, distance = finished | more, distance + 1
    assert distance <= FORMATS[name].slack


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_random_schemas_agree_with_jsonschema_and_have_no_dead_ends(first):
    for seed in range(first, first + 50):
        check_against_jsonschema(seed)


def test_the_benchmarks_documents_are_valid_and_accepted():
    assert len(schemas()) == 30
    for each in schemas().values():
        constraint = schema(each)
        for text in documents(each, 2):
            jsonschema.Draft202012Validator(each).validate(json.loads(text))
            assert constraint.accepts(text)


@pytest.mark.parametrize(
    "validator",
    [getattr(jsonschema, f"Draft{draft}Validator") for draft in (4, 7, 201909, 202012)],
)
def test_a_meta_schema_works_as_a_schema(validator):
    constraint = schema(validator.META_SCHEMA, ordered=False)
    assert constraint.accepts(json.dumps(schemas()["invoice"]))
    assert_refused_at_mark(constraint, '{"properties":{"a":{"not":{"type":"strin‸"}}}}')
    validator.check_schema(json.loads(constraint.complete('{"anyOf":[{"minLength":')))


PETS = {
    "oneOf": [{"$ref": "#/components/schemas/Cat"}, {"$ref": "#/components/schemas/Dog"}],
    "discriminator": {"propertyName": "pet", "mapping": {"dog": "#/components/schemas/Dog"}},
    "components": {
        "schemas": {
            "Cat": {"properties": {"pet": {}, "lives": INTEGER}, "type": "object"},
            "Dog": {"properties": {"pet": {}, "bark": {"type": "boolean"}}, "type": "object"},
        }
    },
}


@pytest.mark.parametrize(
    ("source", "good", "marked"),
    [
        (DRAFT_4 | {"items": {"minimum": 1, "exclusiveMinimum": True}}, "[1.5]", "[1‸]"),
        (DRAFT_4 | {"items": INTEGER}, "[1]", "[1‸.0]"),
        ({"items": [INTEGER], "additionalItems": False}, "[1]", "[1‸,2]"),
        ({"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}}, '{"c":1}', '{"a":1‸}'),
        (DRAFT_7 | {"$ref": "#/$defs/n", "maximum": 0, "$defs": {"n": INTEGER}}, "1", '‸""'),
        ({"items": {"$ref": "#n"}, "definitions": {"x": {"$id": "#n", **INTEGER}}}, "[1]", '[‸""]'),
        ({"type": "string", "nullable": True}, "null", "‸1"),
        ({"allOf": [INTEGER], "nullable": True}, "null", "‸true"),
        ({"format": "int32"}, "2147483647", "214748364‸8"),
        (PETS, '{"pet":"Cat","bark":1}', '{"pet":"dog","bark":‸1}'),
        (PETS, '{"pet":"dog"}', '{"pet":"‸Dog"}'),
        ({}, '{"a":1,"ab":2}', '{"a":1,"\\u0061‸":2}'),
        ({}, '"\\ud83d\\ude00"', '"\\ud83d‸"'),
        ({"enum": ["é"]}, '"\\u00E9"', '"\\u00e‸8"'),
        ({"pattern": r"^\d$"}, '"1"', '"‸٣"'),
        ({"pattern": "^a$"}, '"a"', '"a‸\\n"'),
        ({"not": {"pattern": "^a$"}}, '"a\\n\\n"', '"a\\n‸"'),
        ({"pattern": r"^[\w-.]\u{e9}(?<x>[^])[\s\S]$"}, '"-é\\n\\u0085"', '"‸,"'),
        ({"maximum": 100}, "1e2", "1e‸3"),
        ({"minimum": 0, "maximum": 1}, "1e-07", "‸5e-1"),
        ({"exclusiveMaximum": 1, "minimum": 0}, "0.9999999999999999", "0.9999999999999999‸9"),
        ({"multipleOf": 0.01}, "19.99", "19.99‸1"),
        ({"uniqueItems": True}, '[{"a":1},{"a":1,"b":1}]', '[{"a":1,"b":1},{"b":1.0,"a":1‸}]'),
        ({"uniqueItems": True, "items": {"type": "boolean"}}, "[true]", "[true,false‸,"),
        (
            {"uniqueItems": True, "minItems": 2, "prefixItems": [{"enum": [1, 2]}, {"const": 1}]},
            "[2,1]",
            "[‸1,1]",
        ),
    ],
)  # fmt: skip
def test_a_text_is_refused_at_its_first_impossible_character(source, good, marked):
    assert schema(source).accepts(good)
    assert_refused_at_mark(schema(source), marked)


def test_a_reason_is_given_in_the_schemas_terms():
    age = INTEGER | {"minimum": 0, "maximum": 130}
    constraint = schema({"properties": {"age": age}, "required": ["age"]})
    assert (
        "an integer that is at least 0 and at most 130" in constraint.explain('{"age":200').reason
    )
    assert '"age" is required' in constraint.explain("{}").reason


@pytest.mark.parametrize(
    "source",
    [
        False,
        {"enum": []},
        INTEGER | {"exclusiveMinimum": 1, "exclusiveMaximum": 2},
        {"type": "string", "pattern": "^(ab)+$", "minLength": 3, "maxLength": 3},
        {"type": "object", "required": ["next"], "properties": {"next": {"$ref": "#"}}},
        {"type": "object", "propertyNames": {"enum": ["a"]}, "minProperties": 2},
        {"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True, "minItems": 3},
        {"oneOf": [INTEGER, INTEGER]},
        {"$ref": "#"},
    ],
)
def test_a_schema_that_nothing_satisfies_is_an_error(source):
    with pytest.raises(ChopChopError, match="no value"):
        schema(source)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"properties": {"a/b": {"format": 1}}}, "format at #/properties/a~1b/format"),
        ({"anyOf": [{"pattern": r"(a)\1"}]}, r"#/anyOf/0/pattern: /(a)\1/ uses a backreference"),
        ({"patternProperties": {"[": {}}}, "#/patternProperties: /[/ is not a regular expression"),
        ({"items": {"$ref": "https://example.org/a"}}, "$ref at #/items/$ref"),
        ({"$ref": "#/$defs/missing"}, "'#/$defs/missing' is not in the schema"),
        ({"type": "int"}, "type at #/type: 'int' is none of"),
        ({"minLength": "3"}, "minLength at #/minLength: it must be a number"),
        ({"properties": {"a": {"required": True}}}, "required at #/properties/a/required"),
        ({"properties": {"a": "string"}}, "a schema is an object or a boolean"),
        ({"divisibleBy": 2}, "draft 3"),
        ({"const": float("nan")}, "const at #/const"),
        ({"enum": {1, 2}}, "not JSON"),
        ('{"type":\n string}', "line 2, column 2"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_keyword_and_pointer(source, message):
    with pytest.raises(ChopChopError, match=re.escape(message)):
        schema(source)


def test_an_unknown_format_is_an_annotation_with_one_warning():
    path = {"type": "string", "format": "path"}
    with pytest.warns(UserWarning, match="format at #/properties/a/format: 'path'") as caught:
        constraint = schema({"properties": {"a": path, "b": path}})
    assert len(caught) == 1
    assert (constraint.accepts('{"a": "x y"}'), constraint.accepts('{"a": 1}')) == (True, False)


def test_the_model_is_shown_the_schema_with_its_descriptions():
    source = {"properties": {"city": {"type": "string", "description": "As in Zürich"}}}
    shown = schema(source).instructions
    assert "As in Zürich" in shown
    assert json.loads(shown.partition("\n")[2]) == source


def test_a_misspelt_keyword_is_not_ignored_in_silence():
    with pytest.warns(UserWarning, match="max_length at # .* Did you mean maxLength"):
        schema({"type": "string", "max_length": 3})


@pytest.mark.parametrize("keyword", ["maxLength", "maxItems", "minItems", "maxProperties"])
def test_bounds_are_counted_and_not_unrolled(keyword):
    constraint = schema({keyword: 10**6})
    for prefix in ('"abc', "[1,2", '{"a":1,'):
        assert constraint.matcher(VOCABULARY, prefix=prefix).mask().any()
    assert constraint.caches.current(hinting=False).size < 2_000


def test_a_huge_bound_can_be_denied():
    constraint = schema({"oneOf": [{"maxLength": 2**53}, {"maxLength": 1}]})
    assert (constraint.accepts('"a"'), constraint.accepts('"ab"')) == (False, True)


def test_a_huge_least_length_costs_no_search():
    constraint = schema({"type": "string", "minLength": 10**6})
    assert constraint.realizable('"abc')
    assert not constraint.realizable('"abc"')
    assert constraint.caches.current(hinting=False).size < 2_000


def test_branches_that_overlap_do_not_multiply():
    names = [[f"{letter}{index}" for letter in "abc"] for index in range(9)]
    branches = [{"properties": dict.fromkeys(keys, INTEGER), "required": keys} for keys in names]
    constraint = schema({"type": "object", "oneOf": branches}, ordered=False)
    assert constraint.accepts('{"a1":0,"b1":0,"c1":0,"a2":0,"b2":0,"c2":null}')
    assert not constraint.realizable('{"a1":0,"b1":0,"c1":0,"a2":0,"b2":0,"c2":0,')


@pytest.mark.parametrize("tagged", [False, True])
def test_branches_with_different_tags_do_not_deny_each_other(tagged):
    branches = [{"const": f"c{index}"} for index in [*range(200), 7]]
    if tagged:
        branches = [{"properties": {"k": each}, "required": ["k"]} for each in branches]
    constraint = schema({"oneOf": branches}, limits=Limits(automaton_states=50_000))
    form = '{"k":"c%d"}' if tagged else '"c%d"'
    assert [constraint.accepts(form % index) for index in (6, 7, 200)] == [True, False, False]


def test_many_required_properties_in_any_order_have_a_witness():
    names = [f"key{index}" for index in range(40)]
    constraint = schema({"type": "object", "required": names}, ordered=False)
    assert sorted(strict_loads(constraint.complete('{"key7":0'))) == sorted(names)


def test_a_long_chain_of_references_needs_no_deep_stack():
    links = {f"d{i}": {"allOf": [{"$ref": f"#/$defs/d{i + 1}"}] * 2} for i in range(1100)}
    assert schema({"$ref": "#/$defs/d0", "$defs": links | {"d1100": INTEGER}}).complete("") == "0"


@given(st.text('aé😀"\n', max_size=8), st.integers(0, 12), st.sampled_from(["", "^[aé]*$"]))
def test_a_large_count_is_exact_however_its_text_is_cut(ending, cut, pattern):
    schema = {"type": "string", "minLength": 2_002, "maxLength": 2_005, "pattern": pattern}
    constraint, value = Constraint.from_json_schema(schema), "aé" * 1_000 + ending
    data = json.dumps(value, ensure_ascii=False).encode()
    matcher = constraint.matcher(Vocabulary([data[: -cut - 1], data[-cut - 1 :]], [2]))
    for token in range(3):
        if allowed := matcher.allows(token):
            matcher.advance(token)
        else:
            break
    valid = 2 <= len(ending) <= 5 and not (pattern and ending.strip("aé"))
    assert allowed == constraint.accepts(data) == valid


@pytest.mark.parametrize(
    "source",
    [
        {"type": "string", "pattern": "^a{1000000000}$"},
        {"type": "array", "minItems": 10**6, "uniqueItems": True},
        {"type": "array", "maxItems": 19, "allOf": [{"contains": {"const": n}} for n in range(20)]},
        {
            "type": "object",
            "anyOf": [{"properties": {f"a{n}": {"const": n}}} for n in range(60)],
            "unevaluatedProperties": False,
        },
    ],
)
def test_a_short_schema_that_is_too_hard_meets_its_limit(source):
    with pytest.raises(LimitError, match="automaton_states"):
        schema(source, limits=Limits(automaton_states=3_000))


def test_the_unicode_classes_of_all_patterns_count_in_one_limit():
    source = {"anyOf": [{"pattern": rf"^[\p{{Lt}}{digit}]$"} for digit in range(9)]}
    with pytest.raises(LimitError, match="grammar_size"):
        schema(source, limits=Limits(grammar_size=2_000))
    assert schema(source, limits=Limits(grammar_size=6_000)).accepts('"8"')


def test_a_count_in_a_pattern_is_exact_in_masks_as_its_bound_comes_near():
    vocabulary = Vocabulary([b'"', b"a", b"aaa", b"a\\u", b'a"'], end_tokens=[5])
    matcher = schema({"type": "string", "pattern": "^a{20,30}$"}).matcher(vocabulary, prefix='"')
    for done in range(30):
        fits = [done >= 20, True, done <= 27, done <= 28, done >= 19, False]
        assert matcher.mask().tolist() == fits, done
        matcher.advance(1)


def test_raising_the_limit_lets_a_hard_schema_through():
    source = {"type": "string", "pattern": "^a{300}$"}
    with pytest.raises(LimitError, match="automaton_states"):
        schema(source, limits=Limits(automaton_states=3_000))
    assert schema(source, limits=Limits(automaton_states=6_000)).accepts(json.dumps("a" * 300))


def test_a_wide_object_takes_its_keys_in_any_order_and_each_once():
    names = [f"key{index}" for index in range(60)]
    source = {"properties": dict.fromkeys(names, INTEGER), "additionalProperties": False}
    constraint, start = schema(source), json.dumps(dict.fromkeys(names[:4:-1], 1))[:-1]
    assert [name for name in names if constraint.realizable(f'{start},"{name}"')] == names[:5]
    assert not constraint.realizable(start + ',"key5')
