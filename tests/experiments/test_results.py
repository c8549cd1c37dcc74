"""The published records open whole, and docs/results.md says what they say."""

import json
from pathlib import Path

import pytest

from chopchop.experiments.artifact import recorded_runs
from chopchop.experiments.config import read_config
from chopchop.experiments.plan import open_benchmark, plan
from chopchop.experiments.records import read_records
from chopchop.experiments.report import renamed, tables

ROOT = Path(__file__).parents[2]
RESULTS = sorted(ROOT.glob("results/*.jsonl"))
VERSION_1 = Path(__file__).with_name("version_1.jsonl")


@pytest.mark.parametrize("path", [VERSION_1, *RESULTS], ids=lambda path: path.stem)
def test_stored_records_open_whole(path):
    stored = list(map(json.loads, path.read_text("utf-8").splitlines()))
    assert [json.loads(record.line()) for record in read_records(path)] == stored


def test_records_of_version_1_still_mean_what_their_configs_say(data):
    batches = [
        b for name in ("smollm2", "smollm2-paper", "spider") for b in plan(read_config(name))
    ]
    planned = {run.key: run.config for batch in batches for run in batch.runs}
    for record in read_records(VERSION_1):
        assert {"imports": {}, **record.config} == planned[record.key]


def test_the_records_come_from_one_clean_commit_and_from_shipped_configs():
    (commit,) = {record.versions["commit"] for record in read_records(*RESULTS)}
    assert "dirty" not in commit and f"`{commit}`" in (ROOT / "docs/results.md").read_text("utf-8")
    for path in RESULTS:
        suites = {suite.name for suite in read_config(path.stem).suites}
        assert {record.key.benchmark for record in read_records(path)} <= suites


def test_the_page_holds_the_tables_of_the_records(data):
    page = (ROOT / "docs/results.md").read_text("utf-8")
    answers = read_records(*ROOT.glob("results/*-answers.jsonl"))
    papers = recorded_runs(data / "paper") + read_records(*ROOT.glob("results/smollm2*.jsonl"))
    short = {f"HuggingFaceTB/SmolLM2-{size}-Instruct": size for size in ("360M", "1.7B")}
    for records, names in (
        (renamed(answers, short), {"headline"}),
        (papers, {"table1-totals", "table1", "table2"}),
        (papers + answers, {"paired", "outcomes"}),
    ):
        assert {table.name for table in tables(records) if table.markdown() in page} >= names


def test_the_recorded_queries_get_the_same_verdicts_again(data):
    (suite,) = read_config("spider-answers").suites
    spider = open_benchmark(suite, ROOT)
    tasks = {task.id: task for task in spider.tasks("ours")}
    records = read_records(ROOT / "results/spider-answers.jsonl")
    for record in [record for record in records if record.finished][::7]:
        verdict = spider.judge(tasks[record.key.task], record.text, "ours")
        assert (verdict["success"], verdict["passes"]) == (record.success, record.passes)
