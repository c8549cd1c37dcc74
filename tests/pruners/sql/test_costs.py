"""Which statements are prepared in this process, and which need the child."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.sql_fuzz import spider
from chopchop.pruners.sql import describe, grammar, valid_query, worker
from chopchop.pruners.sql.costs import is_cheap_query
from chopchop.pruners.sql.hosts import CHILD_PROCESS

ORDINARY = """
BEGIN;
CREATE TABLE t (a INTEGER PRIMARY KEY, b TEXT DEFAULT 'as' CHECK (b > '')); -- as before
CREATE UNIQUE INDEX i ON t (b DESC);
CREATE TABLE gone (x);
ALTER TABLE t ADD COLUMN c;
DROP TABLE gone;
CREATE TRIGGER r AFTER INSERT ON t BEGIN SELECT 1 AS one; END;
COMMIT;
"""


class NeedsChildError(Exception):
    pass


@pytest.fixture
def no_child(monkeypatch):
    """Call it to make every later request to the child an error."""

    def refuse(*_, **__):
        raise NeedsChildError

    return lambda: monkeypatch.setattr(CHILD_PROCESS, "ask", refuse)


def is_cheap(query):
    return is_cheap_query(grammar().parse(query), query, frozenset())


def nested(outer, inner, depth):
    for _ in range(depth):
        inner = outer.format(inner)
    return inner


def test_an_ordinary_schema_and_its_queries_need_no_child(no_child):
    no_child()
    for columns in (None, {"t": ["a", "b"]}):
        queries = valid_query(ORDINARY, columns=columns)
        assert queries.accepts(
            "WITH w AS (SELECT b, count(*) AS n FROM t GROUP BY b) SELECT max(n) FROM w"
        )
    join = ", ".join(f"t t{i}" for i in range(64))
    assert queries.accepts(f"SELECT 1 FROM {join}")


def test_only_a_query_that_names_a_view_needs_the_child(no_child):
    queries = valid_query(ORDINARY + "CREATE VIEW v AS SELECT a FROM t")
    no_child()
    assert queries.accepts("SELECT a AS v FROM t")
    with pytest.raises(NeedsChildError):
        queries.accepts("SELECT 1 WHERE EXISTS (SELECT a FROM [V])")


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE u (x, y/**/AS(x + x))",
        "CREATE TABLE u AS SELECT 1",
        "CREATE INDEX j ON t (abs(a))",
        "ALTER TABLE t RENAME TO u",
        "CREATE VIRTUAL TABLE u USING fts4(x)",
        "ATTACH ':memory:' AS other",
    ],
)
def test_a_statement_that_may_evaluate_or_expand_something_needs_the_child(no_child, statement):
    no_child()
    with pytest.raises(NeedsChildError):
        describe(ORDINARY + statement)


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("SELECT a + a + a + a + a + a AS a FROM ({})", "SELECT a FROM t"),
        ("SELECT ({}) AS x FROM t WHERE x + x + x + x + x + x", "SELECT 1"),
        ("SELECT ({}) FROM t GROUP BY 1, 1, 1 ORDER BY 1, 1, 1", "SELECT 1"),
        ("SELECT rank() OVER w + sum(a) OVER w FROM t WINDOW w AS (ORDER BY ({}))", "SELECT 1"),
        ("WITH w AS ({}) SELECT x.a FROM w x, w y, w z", "SELECT a FROM t"),
    ],
    ids=["subqueries", "aliases", "positions", "windows", "with"],
)
def test_copies_of_copies_are_not_cheap(outer, inner):
    assert is_cheap(nested(outer, inner, 1))
    assert not is_cheap(nested(outer, inner, 5))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (a)")
        connection.execute("EXPLAIN " + nested(outer, inner, 2))


def test_spiders_queries_are_cheap(data):
    queries = [query for _, some in spider(data).values() for query in some[::10]]
    assert [query for query in queries if not is_cheap(query)] == []


def test_an_interrupt_inside_the_authorizer_is_not_taken_for_a_refusal():
    class Interrupted(worker.MemoryDatabase):
        def _authorize(self, *_):
            raise KeyboardInterrupt

    with closing(Interrupted()) as database:
        database.bar("t", "a")
        with pytest.raises(KeyboardInterrupt):
            database.prepare("SELECT 1")
