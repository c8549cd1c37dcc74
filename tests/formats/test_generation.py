"""The formats, from a model's side."""

import json
import random

import jsonschema
import pytest
from pydantic import BaseModel, field_validator

from benchmarks.json_documents import schemas
from chopchop import Constraint, Vocabulary, generate
from chopchop.formats import ToolCall, tool_call
from tests.decoding.toys import END, ToyModel, scripted

BYTES = Vocabulary([bytes([byte]) for byte in range(256)] + [None], [256])


class Seat(BaseModel):
    row: int

    @field_validator("row")
    @classmethod
    def exists(cls, row):
        if row == 13:
            raise ValueError("there is no row 13")
        return row


def test_a_validators_refusal_backtracks():
    choices = {"": {'{"row":': 1}, '{"row":': {"13": 0.9, "14": 0.1}}
    model = ToyModel(
        ['{"row":', "13", "14", "}"],
        lambda text: choices.get(text, {END if text.endswith("}") else "}": 1}),
    )
    result = generate(model, "", Seat, temperature=0)
    assert result.value == Seat(row=14)
    assert result.backtracks > 0


def test_a_parsed_call_is_in_the_result():
    model = scripted('{"name":"stop","arguments":{}}')
    assert generate(model, "", tool_call([{"name": "stop"}])).value == ToolCall("stop", {})


@pytest.mark.parametrize("name", ["invoice", "ui_tree", "geo_feature", "package_manifest"])
def test_random_tokens_end_valid_within_the_budget(name):
    schema, rng = schemas()[name], random.Random(0)
    constraint = Constraint.from_json_schema(schema)
    budget = len(constraint.complete("")) + 12
    matcher = constraint.matcher(BYTES, budget)
    for _ in range(budget):
        if allowed := [t for t in matcher.mask().nonzero()[0].tolist() if 32 < t < 256]:
            matcher.advance(rng.choice(allowed))
    assert matcher.is_complete
    jsonschema.validate(json.loads(matcher.text), schema)


def test_masks_equal_allows_on_a_real_vocabulary(tokenizer):
    schema = {"properties": {"é": {"maxLength": 4}, "n": {"pattern": "^[^a]{2}", "maximum": 25}}}
    constraint, rng = Constraint.from_json_schema(schema), random.Random(0)
    for prefix in ['{"', '{"é":"ab', '{"é":"\\ud83d', '{"n":"', '{"n":2', '{"x":1,"x']:
        matcher = constraint.matcher(tokenizer, prefix=prefix)
        mask = matcher.mask()
        for token in [*range(400), *rng.sample(range(len(mask)), 600)]:
            assert mask[token] == matcher.allows(token), (prefix, token)
