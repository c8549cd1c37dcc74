"""No way leads to a hidden column. The oracle is a database in which that column holds a secret."""

import sqlite3
from contextlib import closing

import pytest

from chopchop import ChopChopError, Recipe
from chopchop.pruners.sql import describe, valid_query

SCRIPT = """
CREATE TABLE users (id INTEGER PRIMARY KEY, name, password UNIQUE, hint AS (lower(password)));
CREATE TABLE posts (id INTEGER PRIMARY KEY, body, author REFERENCES users);
CREATE TABLE logins (at, used REFERENCES users (password));
CREATE TABLE audit (old);
CREATE TABLE names (seen);
CREATE VIEW everything AS SELECT * FROM users;
CREATE VIRTUAL TABLE five USING fts5(name, password, content=users, content_rowid=id);
CREATE VIRTUAL TABLE four USING fts4(name, password, content="Users");
CREATE VIRTUAL TABLE short USING FTS5(password, /* a comment */ cont = 'users');
CREATE VIRTUAL TABLE of_view USING fts5(password, content=everything, content_rowid=id);
CREATE VIRTUAL TABLE three USING fts3(copy);
CREATE VIRTUAL TABLE bare USING fts5(copy, content='');
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high, +label);
CREATE VIRTUAL TABLE terms USING fts5vocab(five, row);
CREATE VIRTUAL TABLE bare_terms USING fts5vocab('bare', 'instance');
CREATE VIRTUAL TABLE aux USING fts4aux(four);
CREATE VIRTUAL TABLE notes USING fts5(title);
CREATE VIRTUAL TABLE search USING fts5(body, content=posts);
CREATE VIRTUAL TABLE search_terms USING fts5vocab(search, row);
CREATE TRIGGER copies AFTER INSERT ON users BEGIN
    INSERT INTO audit VALUES (new.password);
    INSERT INTO bare VALUES (new.password);
    INSERT INTO boxes VALUES (1, 0, 1, new.hint);
END;
CREATE TRIGGER again AFTER INSERT ON audit BEGIN INSERT INTO three VALUES (new.old); END;
CREATE TRIGGER harmless AFTER INSERT ON users BEGIN INSERT INTO names VALUES (new.name); END;
INSERT INTO users VALUES (1, 'Ann', 'hunter2');
INSERT INTO five (five) VALUES ('rebuild');
INSERT INTO four (four) VALUES ('rebuild');
ANALYZE;
"""
PUBLIC = {"users": ["id", "name"]}


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    path = tmp_path_factory.mktemp("access") / "users.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(SCRIPT)
        yield path, connection


@pytest.mark.parametrize("way", ["script", "file", "connection", "command line"])
def test_only_what_holds_no_secret_can_be_read(database, way):
    path, connection = database
    if way == "command line":
        recipe = Recipe.named("sql")
        text = recipe.options[0].read(path)
        queries = recipe.build(database=text, columns=["users.id", "users.name"])
    else:
        given = {"script": SCRIPT, "file": path, "connection": connection}[way]
        queries = valid_query(given, columns=PUBLIC)
    listed = connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    names = {name for (name,) in listed} | {"sqlite_master", "dbstat", "pragma_table_list"}
    readable = {name for name in names if queries.accepts(f"SELECT * FROM {name}")}
    assert readable == {"posts", "logins", "names", "notes", "search", "search_terms"}

    def is_secret(name):
        return "hunter2" in repr(connection.execute(f"SELECT * FROM {name}").fetchall())

    assert not any(map(is_secret, readable))
    assert all(map(is_secret, "five four short of_view three boxes terms bare_terms aux".split()))
    assert not queries.accepts("SELECT hint FROM users")


@pytest.mark.parametrize("index", ["five", "four"])
def test_an_index_that_is_named_hides_what_its_table_hides(index):
    queries = valid_query(SCRIPT, tables=["users", index], columns={"users": ["name"]})
    assert queries.accepts(f"SELECT name FROM {index}")
    for query in (
        "SELECT password FROM {0}",
        "SELECT * FROM {0}",
        "SELECT rowid FROM {0}",
        "SELECT name FROM {0} WHERE {0} = 'hunter2'",
        "SELECT name FROM {0} NATURAL JOIN (SELECT 'hunter2' AS password)",
        """WITH c AS (SELECT 'hunter2' = "password") SELECT (SELECT * FROM c) FROM {0}""",
    ):
        assert not queries.accepts(query.format(index)), query


def test_the_rowid_of_an_index_has_no_other_name():
    queries = valid_query(SCRIPT, columns={"users": ["name"], "four": ["name", "password"]})
    assert queries.accepts("SELECT password FROM four")
    for name in ("docid", "rowid", "oid"):
        query = f'WITH c AS (SELECT coalesce(NULL, "{name}")) SELECT (SELECT * FROM c) FROM four'
        assert not queries.accepts(query), name


def test_a_vocabulary_of_hidden_words_needs_its_own_columns_listed():
    with pytest.raises(ChopChopError, match='"terms", which shows what columns hides'):
        valid_query(SCRIPT, tables=["users", "terms"], columns=PUBLIC)
    assert valid_query(SCRIPT, columns=PUBLIC | {"terms": ["cnt"]}).accepts("SELECT cnt FROM terms")


def test_tables_leaves_out_every_table_that_it_does_not_name():
    queries = valid_query(SCRIPT, tables=["posts"])
    for name in ("five", "terms", "aux", "search", "five_data", "everything"):
        assert not queries.accepts(f"SELECT * FROM {name}")


def test_a_prompt_names_nothing_that_is_hidden():
    shown = describe(SCRIPT, columns=PUBLIC)
    assert "author REFERENCES users" in shown and "logins" in shown
    assert not any(word in shown for word in ("password", "hint", "audit", "five"))
    assert "users" not in describe(SCRIPT, tables=["posts"])
    commented = (
        "CREATE TABLE a (x); CREATE TABLE b (y -- Like salaries.\n); CREATE TABLE salaries (z)"
    )
    assert "salaries" not in describe(commented, tables=["a", "b"])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT passwor FROM users",
        "SELECT u.pass FROM users u",
        "SELECT name FROM users WHERE passwrd(1)",
        "SELECT * FROM users",
        "SELECT name FROM users NATURAL JOIN users b",
        "SELECT name FROM users JOIN posts USING (p",
        "SELECT * FROM audi",
    ],
)
def test_a_reason_names_nothing_that_is_hidden(query):
    explanation = str(valid_query(SCRIPT, columns=PUBLIC).explain(query))
    assert explanation != "None"
    assert not any(word in explanation for word in ("password", "hint", "audit"))
