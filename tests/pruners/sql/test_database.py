"""Schemas from DDL, files and connections."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.sql_samples import wide_schema
from chopchop import ChopChopError, Recipe
from chopchop.pruners.sql import describe, valid_query
from tests.pruners.sql.shop import SHOP

QUERY = 'SELECT years, "Unit Price", users.rowid FROM adults, "line items", users'


def make(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.create_collation("custom", lambda a, b: 0)
        connection.executescript(script)
    return path


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("as_given", [str, lambda path: path], ids=["str", "Path"])
def test_a_file_is_only_read(tmp_path, journal, as_given):
    path = make(tmp_path / "my shop?#%20.db", f"PRAGMA journal_mode = {journal}; {SHOP}")
    before = path.read_bytes()
    assert valid_query(as_given(path)).accepts(QUERY)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_a_table_that_is_still_in_the_write_ahead_log(tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as connection:
        connection.executescript("PRAGMA journal_mode = wal; CREATE TABLE fresh (x)")
        assert valid_query(tmp_path / "live.db").accepts("SELECT x FROM fresh")


def test_a_connection_is_left_as_it_was():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(f"{SHOP} CREATE TEMP TABLE tags (label)")
        connection.execute("INSERT INTO users (name) VALUES ('Ann')")
        connection.row_factory, connection.text_factory = lambda *_: None, bytes
        constraint = valid_query(connection)
        assert connection.in_transaction and connection.total_changes == 1
    assert constraint.accepts(QUERY)
    assert constraint.accepts("SELECT label FROM tags")
    assert not constraint.accepts("SELECT tag FROM tags")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_of_ddl(tmp_path, encoding):
    (tmp_path / "shop.sql").write_text(SHOP, encoding, newline="\r\n")
    assert describe(tmp_path / "shop.sql") == describe(SHOP)


def test_a_dump():
    dump = """PRAGMA foreign_keys=OFF; BEGIN TRANSACTION;
        -- It's a comment; with a semicolon
        CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, "a;b" DEFAULT ';');
        CREATE TABLE sqlite_sequence(name,seq);
        INSERT INTO t VALUES (1, 'it''s; here');
        CREATE TRIGGER log AFTER INSERT ON t BEGIN SELECT 1; SELECT 2; END;
        ALTER TABLE t ADD twice AS (id * 2);
        CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;
        COMMIT"""
    constraint = valid_query(dump)
    assert constraint.accepts("SELECT [a;b], twice FROM t")
    assert not constraint.accepts("SELECT * FROM broken")
    assert not constraint.accepts("SELECT * FROM sqlite_sequence")


def test_a_virtual_table_hides_its_storage():
    constraint = valid_query("CREATE VIRTUAL TABLE notes USING fts5(body); CREATE TABLE t (rank)")
    assert constraint.accepts("SELECT * FROM notes UNION SELECT body FROM notes")
    assert not constraint.accepts("SELECT * FROM notes_content")
    assert not constraint.accepts("SELECT rank FROM notes, t")


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{}' AS other; CREATE TABLE other.t (x)",
        "/* hidden */ attach database '{}' as other",
        "VACUUM INTO '{}'",
        "CREATE TABLE u AS SELECT load_extension('{}')",
    ],
)
def test_ddl_cannot_touch_a_file(tmp_path, statement):
    with pytest.raises(ChopChopError, match="line 2"):
        valid_query("CREATE TABLE t (x);\n" + statement.format(tmp_path / "new.db"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("ddl", "message"),
    [
        ("", "has no table"),
        ("shop.db", "neither a file nor"),
        ("my data/shop.db", "neither a file nor"),
        ("CREATE TABLE a (x);\n\n-- b\nCREATE TABLE b (x,);", "line 4: near"),
        ("CREATE TABLE a (x\0)", "cannot stand in SQL"),
        (b"CREATE TABLE a (x)", "not bytes"),
        (
            "CREATE TABLE a AS WITH n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT max(1) FROM n",
            "runs too long",
        ),
    ],
)
def test_bad_input_names_its_cause(ddl, message):
    with pytest.raises(ChopChopError, match=message):
        valid_query(ddl)


def test_a_damaged_or_missing_file(tmp_path):
    (tmp_path / "bad.db").write_bytes(b"SQLite format 3\0" + b"\1" * 200)
    for name in ("bad.db", "none.db"):
        with pytest.raises(ChopChopError, match=name):
            valid_query(tmp_path / name)
    assert not (tmp_path / "none.db").exists()


def test_a_large_schema():
    constraint = valid_query(wide_schema(500, 20))
    assert constraint.complete("SELECT t.field_417_13 ").endswith("FROM extra_417 t")
    assert not constraint.accepts("SELECT field_417_13 FROM extra_418")


def test_the_recipe_reads_a_file_and_words_the_question(tmp_path):
    path = make(tmp_path / "shop.db", f"{SHOP} CREATE TABLE odd (word TEXT COLLATE custom);")
    recipe = Recipe.named("sql")
    ddl = recipe.options[0].read(path)
    assert recipe.build(database=ddl).accepts(f"{QUERY}, odd WHERE word")
    assert not recipe.build(database=ddl).accepts("SELECT a.rowid FROM adults a")
    options = {"database": ddl, "columns": ["users.name"], "require_limit": True}
    assert recipe.build(**options).accepts("SELECT name FROM users LIMIT 1")
    assert not recipe.build(**options).accepts("SELECT years FROM adults LIMIT 1")
    prompt = recipe.prompt("Who is there?", **options)
    assert "Who is there?" in prompt and "CREATE TABLE orders" in prompt
    assert "password" not in prompt


def test_a_request_cannot_name_a_file(tmp_path):
    path = make(tmp_path / "shop.db", SHOP)
    with pytest.raises(ChopChopError, match="defines no table"):
        Recipe.named("sql").from_json({"database": str(path)})
