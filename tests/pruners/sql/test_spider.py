"""The Spider experiment's tasks and judge."""

import json
from pathlib import Path

import pytest

from chopchop import ChopChopError
from chopchop.experiments.spider import Spider
from tests.pruners.sql.shop import SHOP


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "schemas.jsonl").write_text(json.dumps({"db_id": "shop", "ddl": SHOP}))
    rows = [{"db_id": "shop", "question": f"Question {i}?", "query": "SELECT 1"} for i in range(5)]
    (tmp_path / "dev.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path


def test_a_task_shows_the_schema_and_is_judged_by_sqlite(folder):
    spider = Spider(folder, every=2)
    tasks = list(spider.tasks("ours"))
    assert [task.id for task in tasks] == ["shop/0", "shop/2", "shop/4"]
    assert "CREATE TABLE users" in tasks[1].prompt and "Question 2?" in tasks[1].prompt
    assert spider.constraint(tasks[0]) is spider.constraint(tasks[1])
    assert spider.judge(tasks[0], "SELECT name FROM users;\n", "ours") is True
    for text in ("SELECT nme FROM users", "DELETE FROM users", "SELECT 1; SELECT 2", ""):
        assert spider.judge(tasks[0], text, "ours")["success"] is False


def test_the_page_reports_the_records():
    root = Path(__file__).parents[3]
    lines = (root / "results/spider.jsonl").read_text("utf-8").splitlines()
    records, page = list(map(json.loads, lines)), (root / "docs/sql.md").read_text("utf-8")
    for mode in ("unconstrained", "grammar", "semantic"):
        runs = [record for record in records if record["mode"] == mode]
        (row,) = [line for line in page.splitlines() if line.startswith(f"| {mode} |")]
        assert f"| {sum(run['success'] for run in runs)} of {len(runs)} " in row
        if mode != "unconstrained":
            assert row.endswith(f"| {sum(run['stop_reason'] != 'end' for run in runs)} |")
    notes = [str(r["notes"]) for r in records if r["mode"] == "unconstrained" and not r["success"]]
    unknown = sum("no such column" in note for note in notes)
    assert f"Of the {len(notes)} unconstrained failures, {unknown} name an unknown column" in page


def test_a_wrong_database_or_file_is_named(folder):
    with pytest.raises(ChopChopError, match='no database "shops"'):
        Spider(folder, databases=["shops"])
    (folder / "dev.jsonl").write_text('{"db_id": "shop"}')
    with pytest.raises(ChopChopError, match="line 1"):
        Spider(folder)
