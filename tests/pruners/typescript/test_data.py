"""Model-written programs, with the verdicts that `tsc --strict` gave them."""

import json

import pytest


def rows(path, step):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()[::step]]


def check(typed, sample, share):
    verdicts = [(row, typed.accepts(row["code"])) for row in sample]
    assert [row["code"] for row, accepted in verdicts if accepted and not row["tsc_ok"]] == []
    counted = [ok for row, ok in verdicts if row["tsc_ok"] and row.get("tier") != "wide"]
    assert sum(counted) >= share * len(counted) > 0


SHARES = {
    "typescript_core/model_outputs.jsonl": 0.98,
    "typescript_core/near_misses.jsonl": 0.9,
    "typescript_tasks/solutions.jsonl": 0.93,
}


def test_corner_cases(typed, data):
    check(typed, rows(data / "typescript_core/corner_cases.jsonl", 1), 0.85)


@pytest.mark.parametrize("name", SHARES)
def test_a_sample_of_each_set(typed, data, name):
    check(typed, rows(data / name, 30), SHARES[name])


@pytest.mark.large
@pytest.mark.parametrize("name", SHARES)
def test_the_whole_of_each_set(typed, data, name):
    check(typed, rows(data / name, 1), SHARES[name])
