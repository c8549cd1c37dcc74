"""Inputs on subjects that have tripped other constrained decoders."""

import json

from chopchop import Constraint

READERS = {
    "json_schema": Constraint.from_json_schema,
    "gbnf": Constraint.from_gbnf,
    "regex": Constraint.from_regex,
}


def test_every_case_of_a_format(data):
    lines = (data / "cases/cases.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["format"] in READERS]
    assert len(cases) == 35
    for case in cases:
        constraint = READERS[case["format"]](case["source"])
        assert [text for text in case["accept"] if not constraint.accepts(text)] == []
        assert [text for text in case["reject"] if constraint.accepts(text)] == []
        assert [text for text in case["dead_prefixes"] if constraint.realizable(text)] == []
        for whole in (text.encode()[:60] for text in case["accept"]):
            for stop in range(len(whole)):
                assert constraint.accepts(constraint.complete(whole[:stop])), whole[:stop]
