"""Schemas that mix drafts, and documents that only hold a schema."""

import json
import pickle
import re
import subprocess
import sys
from random import Random

import jsonschema
import pytest

from chopchop import ChopChopError, Constraint, pruner
from chopchop.formats import at, open_schema, unique
from tests.formats.random_schemas import random_schema, random_value

schema = Constraint.from_json_schema
DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
PET = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


@pytest.mark.filterwarnings("ignore:nullable")
@pytest.mark.parametrize(
    ("draft", "source", "good", "bad"),
    [
        (2020, {"type": "string", "nullable": True}, '""', "null"),
        (7, {"contains": {"const": 1}, "minContains": 0}, "[1]", "[2]"),
        (7, {"prefixItems": [{}], "items": {"type": "null"}}, "[null]", "[1]"),
        (7, {"dependentRequired": {"a": ["b"]}}, "{}", '{"a":1}'),
        (4, {"items": {"const": 1}}, "[1]", "[2]"),
        (4, {"not": {"type": "integer", "const": 1}}, '""', "2"),
        (2020, {"not": {"type": "object", "dependencies": {"a": ["b"]}}}, "1", '{"a":1}'),
        (2019, {"contains": {"const": 1}, "unevaluatedItems": {"const": 2}}, "1", "[1]"),
    ],
)
def test_a_value_is_valid_with_and_without_the_keywords_of_other_drafts(draft, source, good, bad):
    constraint = schema({"$schema": DRAFTS[draft], **source})
    assert (constraint.accepts(good), constraint.accepts(bad)) == (True, False)


@pytest.mark.parametrize("draft", [6, 7])
def test_random_schemas_accept_what_both_drafts_do(draft):
    for seed in range(40):
        rng = Random(seed)
        source = random_schema(rng, 2)
        if isinstance(source, bool) or re.search(r"\$ref|\\\\w", json.dumps(source)):
            continue
        own = jsonschema.validators.validator_for({"$schema": DRAFTS[draft]})(source)
        latest = jsonschema.Draft202012Validator(source)
        try:
            accepts = schema({"$schema": DRAFTS[draft], **source}, ordered=False).accepts
        except ChopChopError as error:
            assert "no value" in str(error)
            accepts = "".__eq__
        for value in (random_value(rng) for _ in range(12)):
            valid = own.is_valid(value) and latest.is_valid(value)
            assert accepts(json.dumps(value)) == valid, (source, value)


@pytest.mark.parametrize(
    "wrapper",
    [
        {"name": "Pet", "strict": True, "schema": PET},
        {"type": "json_schema", "json_schema": {"name": "Pet", "schema": PET}},
        {"type": "json_schema", "name": "Pet", "schema": PET},
        {"model": "m", "response_format": {"type": "json_object", "schema": PET}},
        {"type": "function", "function": {"name": "adopt", "parameters": PET}},
        {"name": "adopt", "description": "", "input_schema": PET},
        {"name": "adopt", "inputSchema": PET, "outputSchema": {}},
        {"toolSpec": {"name": "adopt", "inputSchema": {"json": PET}}},
        {"model": "m", "text": {"format": {"type": "json_schema", "name": "Pet", "schema": PET}}},
        {"output_format": {"type": "json_schema", "schema": PET}},
    ],
)
def test_a_wrapper_stands_for_the_schema_in_it(wrapper):
    constraint = schema(wrapper)
    assert constraint.schema == PET
    assert (constraint.accepts('{"name": ""}'), constraint.accepts('"garbage"')) == (True, False)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"openapi": "3.0.3", "components": {"schemas": {"Pet": PET}}}, "#/components/schemas/Pet"),
        ({"swagger": 2.0, "definitions": {"Pet": PET}}, "#/definitions/Pet"),
        ({"tools": [{"name": "adopt"}]}, "tool_call"),
        ({"type": "function", "function": {"name": "ping"}}, "holds no schema"),
        ({"name": "adopt", "parameters": PET, "required": ["age"]}, "Move it inside"),
        ({"name": "adopt", "parameters": {"pet": PET}}, 'Put them under "properties"'),
    ],
)
def test_a_document_that_is_no_schema_is_refused(document, message):
    with pytest.raises(ChopChopError, match=re.escape(message)):
        schema(document)


def test_a_file_of_definitions_is_not_taken_for_a_schema_in_silence():
    with pytest.warns(UserWarning, match="admits any JSON"):
        schema({"$defs": {"Pet": PET}})


API = """
openapi: 3.0.3
components:
  schemas:
    Pet:
      type: object
      required: [tag]
      properties:
        tag: {$ref: '#/components/schemas/Tag'}
        mother: {$ref: '#/components/schemas/Pet'}
    Tag: {type: string, nullable: true, maxLength: 2}
    Unused: {type: nonsense}
"""


def test_a_pointer_names_a_schema_in_a_file(tmp_path):
    (tmp_path / "api.yaml").write_text(API)
    pet = open_schema(f"{tmp_path}/api.yaml#/components/schemas/Pet")
    assert "Unused" not in pet.instructions
    for constraint in (pet, schema(pet.schema), pickle.loads(pickle.dumps(pet))):
        assert constraint.accepts('{"tag": "a", "mother": {"tag": null}}')
        assert not constraint.accepts('{"tag": "a", "mother": {"tag": "abc"}}')
    with pytest.raises(ChopChopError, match="Did you mean #/components/schemas/Pet"):
        open_schema(f"{tmp_path}/api.yaml#/pet")
    with pytest.raises(ChopChopError, match="whole API"):
        open_schema(f"{tmp_path}/api.yaml")
    with pytest.raises(ChopChopError, match="not a schema"):
        open_schema(f"{tmp_path}/api.yaml#/components/schemas")


@pruner
def _short(node):
    return node.map(lambda leaf: leaf.matching('"[a-z]?"'))


def short(space):
    return _short(space)


def test_a_used_constraint_works_in_another_process():
    item = {"properties": {"name": {"type": "string", "pattern": "^[a-c]"}, "next": {"$ref": "#"}}}
    constraint = schema({"items": item}).such_that(unique("/*/name"), at("/*/name", short))
    texts = [json.dumps([{"name": "a"}, {"name": name}]) for name in ("b", "a", "d", "bb")]
    assert list(map(constraint.accepts, texts)) == [True, False, False, False]
    code = "import pickle, sys; c, t = pickle.load(sys.stdin.buffer); print(*map(c.accepts, t))"
    data = pickle.dumps((constraint, texts))
    answer = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True)
    assert answer.stdout.split() == [b"True", b"False", b"False", b"False"], answer.stderr
