"""SQLite's limits through views and WITH, the bounds on its work, and other processes."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from benchmarks.sql_fuzz import Subject
from chopchop import LimitError, Limits, Recipe
from chopchop.pruners.sql import valid_query

TABLE = "CREATE TABLE t (a);"
SHORT = Limits(sqlite_seconds=0.05)
JOIN = "SELECT 1 x FROM " + ", ".join(f"t t{i}" for i in range(40))
WIDE = "SELECT " + ", ".join(f"a x{i}" for i in range(1001)) + " FROM t"


def chain(body, length):
    """WITH tables, each of which is `body` on the one before."""
    links = [f"c{i + 1} AS ({body.format(f'c{i}')})" for i in range(length)]
    return f"WITH c0 AS (SELECT a FROM t), {', '.join(links)} SELECT 1 FROM c{length} WHERE a"


TRIPLING = chain("SELECT x.a FROM {0} x, {0} y, {0} z", 25)


@pytest.mark.parametrize(
    ("inner", "outer"),
    [(JOIN, "SELECT 1 FROM w p, w q"), (WIDE, "SELECT * FROM w p, w q")],
    ids=["tables", "columns"],
)
def test_a_view_or_with_table_counts_towards_sqlites_limits(tmp_path, inner, outer):
    oracle = Subject(ddl := f"{TABLE} CREATE VIEW w AS {inner};")
    oracle.connection.execute("VACUUM INTO ?", [str(path := tmp_path / "w.db")])
    recipe = Recipe.named("sql")
    assert oracle.error(outer)
    for queries in (
        valid_query(ddl),
        valid_query(oracle.connection, tables=["w"]),
        recipe.build(database=recipe.options[0].read(path)),
    ):
        assert queries.accepts("SELECT 1 FROM w") and not queries.accepts(outer)
    query = f"WITH u AS ({inner}), v AS ({inner}) SELECT * FROM u, v"
    assert oracle.error(query) and not valid_query(TABLE).accepts(query)


def test_a_chain_that_triples_its_tables_is_refused_or_raises():
    """Which of SQLite's limits and ours comes first depends on the machine."""
    with suppress(LimitError):
        assert not valid_query(TABLE).accepts(TRIPLING)


def test_an_exponential_query_raises_and_the_constraint_lives_on():
    query = chain("SELECT a + a + a AS a FROM {0}", 25)
    queries = valid_query(TABLE, limits=SHORT)
    with pytest.raises(LimitError, match=r"Limits\.sqlite_seconds"):
        queries.accepts(query)
    assert queries.accepts("SELECT a FROM t")


def test_a_long_chain_that_does_not_grow_is_accepted():
    assert valid_query(TABLE).accepts(chain("SELECT a + 1 AS a FROM {0}", 100))


def test_a_long_term_of_order_by_is_accepted():
    assert valid_query(TABLE).accepts("SELECT a FROM t ORDER BY a" + " + a" * 900)


def test_stars_cannot_double_without_end():
    assert not valid_query(TABLE).accepts(chain("SELECT *, * FROM {0}", 60))


def test_memory_is_bounded_whatever_the_time():
    ddl = "CREATE TABLE t AS SELECT randomblob(900000000)"
    with pytest.raises(LimitError, match="256 MB"):
        valid_query(ddl, limits=Limits(sqlite_seconds=float("inf")))


@pytest.mark.parametrize(
    ("statement", "place"),
    [
        (
            "CREATE TABLE u AS WITH n AS (VALUES (1) UNION ALL SELECT 1 FROM n) "
            "SELECT max(1) FROM n",
            "line 2",
        ),
        (f"CREATE VIEW v AS {chain('SELECT a + a + a AS a FROM {0}', 25)}", 'view "v"'),
    ],
    ids=["table", "view"],
)
def test_a_schema_that_takes_too_long_says_where(statement, place):
    with pytest.raises(LimitError, match=f"{place}: it runs too long.*sqlite_seconds"):
        valid_query(f"{TABLE}\n{statement}", limits=SHORT)


def test_threads_use_more_schemas_than_the_child_keeps():
    constraints = [valid_query(f"CREATE TABLE t{i} (a)") for i in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda i: constraints[i].accepts(f"SELECT a FROM t{i}"), range(40)))


def judge(queries):
    texts = ("SELECT a FROM t", "SELECT b FROM t", "SELECT 1 FROM w p, w q")
    assert [queries.accepts(text) for text in texts] == [True, False, False]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_constraint_works_in_another_process(method):
    ddl = f"CREATE TABLE t (a, b); CREATE VIEW w AS {JOIN}"
    queries = valid_query(ddl, columns={"t": ["a"], "w": ["x"]})
    process = multiprocessing.get_context(method).Process(target=judge, args=[queries])
    process.start()
    judge(pickle.loads(pickle.dumps(queries)))
    process.join()
    assert process.exitcode == 0
    judge(queries)
