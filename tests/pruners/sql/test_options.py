"""Restricted tables and columns, against SQLite's authorizer; and a demanded LIMIT."""

import sqlite3
from random import Random

import pytest

from benchmarks.sql_fuzz import Subject
from benchmarks.sql_samples import Queries
from chopchop import ChopChopError
from chopchop.pruners.sql import describe, valid_query
from tests.pruners.sql.shop import SHOP

OPTIONS = {"tables": ["users", "ORDERS", "tags"], "columns": {"Users": ["id", "NAME"]}}


def authorize(action, table, column, *_):
    hidden = table in ("Line Items", "café", "adults") or (table, column) in (
        ("users", "age"),
        ("users", "password"),
    )
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and hidden else sqlite3.SQLITE_OK


@pytest.fixture(scope="module")
def guarded():
    subject = Subject(SHOP, **OPTIONS)
    subject.connection.set_authorizer(authorize)
    return subject


@pytest.mark.parametrize(
    "query",
    [
        "SELECT password FROM users",
        'SELECT "password" FROM users',
        'SELECT name FROM users WHERE "age" > 1',
        'SELECT (SELECT "password") FROM users',
        'SELECT 1 FROM users WHERE EXISTS (SELECT 1 FROM tags WHERE tag = "password")',
        "SELECT name AS password FROM users WHERE password LIKE 'a%'",
        "SELECT name FROM users ORDER BY age",
        "SELECT * FROM users",
        "SELECT u.* FROM orders, users u",
        "SELECT name FROM (SELECT * FROM users)",
        "SELECT years FROM adults",
        "SELECT count(*) FROM café",
    ],
)
def test_refuses_what_the_authorizer_refuses(guarded, query):
    assert "prohibited" in guarded.error(query) or "not authorized" in guarded.error(query)
    assert not guarded.constraint.accepts(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name FROM users JOIN (SELECT 'guess' AS password) USING (password)",
        "SELECT name FROM users NATURAL JOIN (SELECT 'guess' AS password)",
        "SELECT name FROM (SELECT 'guess' AS password) NATURAL JOIN users",
        'WITH c AS (SELECT "password") SELECT (SELECT * FROM c) FROM users',
        "SELECT sql FROM sqlite_master",
    ],
)
def test_no_indirect_way_reads_a_hidden_column(rules, query):
    assert rules.error(query) is None
    assert not valid_query(SHOP, **OPTIONS).accepts(query)


def test_what_is_allowed_stays_allowed(guarded):
    query = "SELECT name, o.*, count(*) FROM users JOIN orders o ON users.id = user_id"
    assert guarded.error(query) is None
    assert valid_query(SHOP, **OPTIONS).accepts(query)


def test_random_queries_agree_with_the_authorizer(guarded, rules):
    random, denied, allowed = Random(0), 0, 0
    schema = {name: rules.schema[name] for name in ("users", "orders", "tags", "adults")}
    for _ in range(400):
        query = Queries(random, schema).query(depth=1)
        if rules.error(query) is None:
            accepted, error = guarded.constraint.accepts(query), guarded.error(query)
            assert not (accepted and error), query
            denied, allowed = denied + bool(error), allowed + accepted
    assert min(denied, allowed) > 30


def test_a_view_must_be_named_once_columns_are_restricted():
    query, columns = "SELECT years FROM adults", {"users": ["name"]}
    assert not valid_query(SHOP, columns=columns).accepts(query)
    assert valid_query(SHOP, columns=columns).accepts("SELECT * FROM orders")
    assert valid_query(SHOP, columns=columns, tables=["users", "adults"]).accepts(query)


def test_neither_the_prompt_nor_a_reason_shows_what_is_hidden():
    shown = describe(SHOP, **OPTIONS)
    assert "CREATE TABLE users (\n  id INTEGER PRIMARY KEY,\n  name TEXT\n);" in shown
    assert "user_id REFERENCES users" in shown
    assert "password" not in shown and "adults" not in shown
    reason = valid_query(SHOP, **OPTIONS).explain("SELECT passwort FROM users").reason
    assert "no such column" in reason and "password" not in reason


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tables": ["user"]}, 'no such table: "user". Nearest: users'),
        ({"tables": "users"}, "a list of names"),
        ({"tables": []}, "at least one table"),
        ({"columns": {"users": ["nme"]}}, 'no such column: "nme". Nearest: name'),
        ({"columns": ["users.name"]}, "must map tables"),
        ({"tables": ["tags"], "columns": {"users": ["id"]}}, "leaves it out"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ChopChopError, match=message):
        valid_query(SHOP, **options)


def test_a_limit_can_be_demanded():
    limited = valid_query(SHOP, require_limit=True)
    for ending in ("LIMIT 5", "limit 5 offset 10;", "UNION SELECT 1 LIMIT 2, 3"):
        assert limited.accepts(f"SELECT name FROM users {ending}")
    for ending in ("", "LIMIT -1", "LIMIT 1 - 2", "LIMIT 1, -1", "WHERE (SELECT 1 LIMIT 1)"):
        assert not limited.accepts(f"SELECT name FROM users {ending}")
    assert " LIMIT " in limited.complete("SELECT name")
