"""Queries as analysts write them, with the default options. SQLite confirms each example."""

import sqlite3
from pathlib import Path

import pytest

from benchmarks.sql_fuzz import Subject
from chopchop import ChopChopError
from chopchop.pruners.sql import describe, grammar, valid_query
from chopchop.pruners.sql.recipe import RECIPE
from chopchop.pruners.sql.rehearsal import text_of
from tests.pruners.sql.shop import SHOP

BLOG = SHOP + "CREATE TABLE posts (id INTEGER PRIMARY KEY, title, labels, body);"
ORDINARY = Path(__file__).with_name("analyst.sql").read_text("utf-8").splitlines()

# The mark stands before the first character that cannot be.
INVALID = """
SELECT avg(m) FROM (SELECT count(*) AS n FROM users)‸
SELECT t.m FROM (SELECT 1 AS n) t‸
SELECT column3 FROM (VALUES (1, 2))‸
VALUES (1, 2), (3‸)
VALUES (1), (2‸, 3)
VALUES (1) ‸ORDER BY 1
SELECT 1 UNION VALUES (2) ‸LIMIT 1
WITH c(a, b) AS (VALUES (1‸)) SELECT a FROM c
SELECT (1, 2) ‸FROM users
SELECT (1, 2) = (1, 2‸, 3)
SELECT (1, 2) = ‸1
SELECT (1, 2) ‸|| (1, 2)
SELECT (1, 2) = (1, 2) ‸+ 1
SELECT 1 AND (1, 2) < (1, 2) ‸* 2
SELECT (1, 2) = (SELECT 1‸)
SELECT (1, 2) IN ((1, 2), ‸3)
SELECT (1, 2) IN ((count‸(*), 2), (3, 4))
SELECT 1 IN ‸users
SELECT 1 FROM posts p, json_each(p.l‸ost)
SELECT 1 FROM posts, json_each(labels, '$'‸, 1)
SELECT 1 FROM posts, json_each(i‸d)
SELECT id FROM posts, json_each(labels)‸
SELECT j.title FROM posts, json_each(labels) j‸
SELECT 1 FROM json_each(co‸unt(*))
WITH json_each AS (SELECT 1) SELECT 1 FROM json_each‸('[]')
WITH c AS MATERIALIZED ‸NOT (SELECT 1) SELECT 1
""".strip().split("\n")


@pytest.fixture(scope="module")
def blog():
    return Subject(BLOG)


def test_ordinary_queries_are_accepted(blog):
    constraint = valid_query(BLOG)
    assert [query for query in ORDINARY if blog.error(query)] == []
    assert [str(constraint.explain(q)) for q in ORDINARY if not constraint.accepts(q)] == []
    for query in ORDINARY:
        tree = grammar().parse(query).children[0]
        assert repr(grammar().parse(text_of(tree)).children[0]) == repr(tree)


def test_their_prefixes_have_witnesses_that_prepare(blog):
    for query in ORDINARY:
        for end in range(len(query) % 29, len(query), 29):
            witness = blog.constraint.complete(query[:end])
            assert witness and blog.error(witness) is None, query[:end]


@pytest.mark.parametrize("marked", INVALID)
def test_refused_at_the_first_impossible_character(blog, marked):
    query = marked.replace("‸", "")
    assert blog.error(query)
    assert blog.constraint.explain(query).offset == marked.index("‸")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name FROM pragma_table_info('users')",
        "SELECT name FROM pragma_table_list",
        "SELECT 'users' IN pragma_module_list",
        "SELECT value FROM users, json_each(password)",
        "SELECT value FROM users u, json_each(u.password)",
        "SELECT value FROM users, json_each('[]', \"password\")",
        "SELECT value FROM json_each('[]', \"password\"), users",
        "SELECT (SELECT value FROM json_each(password)) FROM users",
        "SELECT (SELECT value FROM json_each('[]', \"password\")) FROM users",
        "SELECT (VALUES (password)) FROM users",
        "SELECT name FROM users WHERE (name, password) = ('Ann', 'guess')",
        "SELECT name FROM users WHERE (1, 2) IN (VALUES (id, password))",
        "SELECT password FROM users JOIN (VALUES (1))",
        "SELECT 'guess' IN tags",
    ],
)
def test_nothing_hidden_is_read(blog, query):
    assert blog.error(query) is None
    guarded = Subject(BLOG, tables=["users", "posts"], columns={"users": ["id", "name"]})
    assert not guarded.constraint.accepts(query)


def test_the_new_forms_read_what_is_allowed():
    guarded = valid_query(BLOG, columns={"users": ["id", "name"]})
    assert guarded.accepts("SELECT value FROM users u, json_each(name) WHERE (u.id, 1) = (1, key)")


def test_a_parameter_must_be_named():
    query = "SELECT name FROM users WHERE age > :age AND name IN (@who, $who) LIMIT :age"
    assert "name it in the option parameters" in valid_query(SHOP).explain(query).reason
    named = valid_query(SHOP, parameters=["age", ":who"])
    assert named.accepts(query)
    connection = sqlite3.connect(":memory:")
    connection.executescript(SHOP)
    assert connection.execute(query, {"age": 1, "who": "Ann"}).fetchall() == []
    assert 'no such parameter: ":AGE". Nearest: age' in named.explain("SELECT :AGE").reason
    assert not named.accepts("SELECT ?") and not named.accepts("SELECT :ages")
    assert ":age, :who." in RECIPE.prompt("Who?", database=SHOP, parameters=["who", "age"])
    for wrong in ("age", ["?"], [1], None):
        with pytest.raises(ChopChopError, match="parameters"):
            valid_query(SHOP, parameters=wrong)


STAFF = """
CREATE TABLE teams (id INTEGER PRIMARY KEY, budget REAL);
CREATE TABLE staff (
    -- Given by the payroll.
    id INTEGER PRIMARY KEY,
    status TEXT NOT NULL CHECK (status IN ('on', 'off, (paid)')), -- "on" means at work
    salary REAL CHECK (salary > 0), -- in thousands
    -- before tax
    team NOT NULL REFERENCES teams (id) ON DELETE SET DEFAULT, /* decides the salary */
    bonus REAL GENERATED ALWAYS AS (salary / 10) UNIQUE,
    UNIQUE (id, status),
    CONSTRAINT fair CHECK (bonus < "SALARY")
);
"""


def test_describe_keeps_the_keys_checks_and_comments_that_hide_nothing():
    assert "-- in thousands" in describe(STAFF) and "CHECK (salary > 0)" in describe(STAFF)
    columns = {"staff": ["id", "status", "team", "bonus"]}
    assert "team NOT NULL REFERENCES teams (id) ON DELETE SET DEFAULT," in describe(
        STAFF, columns=columns
    )
    shown = describe(STAFF, tables=["staff"], columns=columns)
    assert shown.splitlines() == [
        "CREATE TABLE staff (",
        "  id INTEGER PRIMARY KEY, -- Given by the payroll.",
        "  status TEXT NOT NULL CHECK (status IN ('on', 'off, (paid)')), -- \"on\" means at work",
        "  team NOT NULL,",
        "  bonus REAL UNIQUE,",
        "  UNIQUE (id, status)",
        ");",
    ]
    sqlite3.connect(":memory:").executescript(shown)


@pytest.mark.parametrize(
    ("text", "needs_it"),
    [
        ("SELECT nme FROM users", True),
        ("SELECT u.nme FROM users u", True),
        ("SELECT m FROM (SELECT count(*) AS n FROM users)", True),
        ("SELECT n FROM (SELECT count(*), abs(", False),
        ("SELECT n FROM (SELECT count(*) AS n FROM users) WHERE ", False),
        ("SELECT total FROM users", False),
    ],
)
def test_a_stricter_constraint_is_offered_where_a_subquery_would_be_invented(shop, text, needs_it):
    stricter = shop.stricter_after(text)
    assert (stricter is not None) == needs_it
    assert stricter is None or not stricter.realizable(text)


def test_the_stricter_constraint_keeps_the_judges(shop):
    text = "SELECT nme FROM users"
    assert shop.stricter_after(text).accepts("SELECT 1")
    assert not shop.checked_by(lambda query: False).stricter_after(text).accepts("SELECT 1")


def test_a_typo_is_named_first(shop):
    for rest in ("", ";", " WHERE age > 1", " ORDER BY 1", " u JOIN orders ON u.id = user_id"):
        reason = shop.explain(f"SELECT nme FROM users{rest}").reason
        assert reason.startswith('no such column: "nme". Nearest: name'), reason


def test_half_a_name_is_completed_without_a_subquery(shop):
    assert shop.complete("SELECT max(tot").lower().count("select") == 1
