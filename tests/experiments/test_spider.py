"""The Spider experiment's tasks and judge."""

import json
import sqlite3
from contextlib import closing

import pytest

from chopchop import ChopChopError
from chopchop.experiments import sql_judge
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


@pytest.fixture
def shop(folder):
    """The file of a database with rows, in the layout of Spider's archive."""
    (folder / "rows/shop").mkdir(parents=True)
    with closing(sqlite3.connect(file := folder / "rows/shop/shop.sqlite")) as connection:
        rows = "(1, 'Ann', 30, 'a'), (2, 'Bo', 30, 'b'), (3, 'Cy', 20, 'c')"
        connection.executescript(f"{SHOP} INSERT INTO users VALUES {rows};")
    return file


@pytest.mark.parametrize(
    ("query", "gold", "is_same"),
    [
        ("SELECT age, name FROM users ORDER BY age", "SELECT name, age FROM users", True),
        ("SELECT name FROM users", "SELECT name FROM users ORDER BY age", False),
        ("SELECT name FROM users", "SELECT name FROM (SELECT * FROM users ORDER BY age)", True),
        ("SELECT DISTINCT age FROM users", "SELECT age FROM users", False),
        ("VALUES (30), (20), (20)", "SELECT age FROM users", False),
        ("VALUES (1, 1), (2, 2)", "VALUES (1, 2), (2, 1)", False),
        ("VALUES (1, 2, 1), (2, 1, 2)", "VALUES (1, 1, 2), (2, 2, 1)", True),
        ("SELECT name, id FROM users", "SELECT name FROM users", False),
        ("SELECT value FROM json_each('[3.0]')", "SELECT count(*) FROM users", True),
        (
            "WITH n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT count(*) FROM n",
            "SELECT 1",
            False,
        ),
        ("DELETE FROM users", "SELECT 1 WHERE 0", False),
    ],
)
def test_results_are_compared_as_bags_of_rows(shop, monkeypatch, query, gold, is_same):
    monkeypatch.setattr(sql_judge, "_MOST_STEPS", 10_000)
    before = shop.read_bytes()
    assert (sql_judge.difference(query, gold, shop) is None) == is_same
    assert shop.read_bytes() == before


def test_with_rows_a_query_passes_and_a_search_prefers_one_that_returns_some(folder, shop):
    spider = Spider(folder, rows=folder / "rows", prefer_rows=True)
    task = next(iter(spider.tasks("ours")))
    texts = (
        "SELECT nme FROM users",
        "SELECT 1 FROM orders",
        "SELECT 2",
        "SELECT min(id) FROM users",
    )
    verdicts = [spider.judge(task, text, "ours") for text in texts]
    assert [(v["success"], v["passes"]) for v in verdicts] == [(0, 0), (1, 0), (1, 0), (1, 1)]
    assert [spider.looks_right(task, text, "ours") for text in texts[1:]] == [False, True, True]
    with pytest.raises(ChopChopError, match=r"has no shop\.sqlite"):
        Spider(folder, rows=folder)


def test_a_wrong_database_or_file_is_named(folder):
    with pytest.raises(ChopChopError, match='no database "shops"'):
        Spider(folder, databases=["shops"])
    (folder / "dev.jsonl").write_text('{"db_id": "shop"}')
    with pytest.raises(ChopChopError, match="line 1"):
        Spider(folder)
