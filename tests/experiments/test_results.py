"""The published records open whole, and docs/results.md says what they say."""

import json
from pathlib import Path

from chopchop.experiments.artifact import recorded_runs
from chopchop.experiments.config import SHIPPED, read_config
from chopchop.experiments.records import read_records
from chopchop.experiments.report import tables

ROOT = Path(__file__).parents[2]


def test_records_and_configs_of_version_1_open_whole():
    for path in (ROOT / "results").glob("*.jsonl"):
        stored = list(map(json.loads, path.read_text("utf-8").splitlines()))
        assert [json.loads(record.line()) for record in read_records(path)] == stored
        assert read_config(SHIPPED / f"{path.stem}.toml").suites


def test_the_page_holds_the_tables_of_the_records(data):
    records = recorded_runs(data / "paper") + read_records(*ROOT.glob("results/smollm2*.jsonl"))
    page = (ROOT / "docs/results.md").read_text("utf-8")
    assert [table.name for table in tables(records) if table.markdown() not in page] == []


def test_on_humaneval_the_constraint_loses_two_tasks_and_wins_none():
    records = read_records(ROOT / "results/smollm2.jsonl")
    free, constrained = (
        {r.key.task for r in records if r.passes and r.key[:4:3] == ("humaneval", mode)}
        for mode in ("unconstrained", "semantic")
    )
    assert constrained < free
    assert {task.split("_", 2)[2] for task in free - constrained} == {
        "longest",
        "correct_bracketing",
    }
