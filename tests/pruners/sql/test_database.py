"""Schemas from files and connections, and through the recipe."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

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


def elsewhere(path, statement):
    """What another process gets from a statement: its rows, or its error."""
    code = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0);"
        "print(c.execute(sys.argv[2]).fetchall()); c.close()"
    )
    command = [sys.executable, "-S", "-c", code, path, statement]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    return (run.stdout or run.stderr).splitlines()[-1]


READERS = pytest.mark.parametrize(
    "read",
    [valid_query, describe, Recipe.named("sql").options[0].read],
    ids=["valid_query", "describe", "command line"],
)


@READERS
def test_no_committed_row_is_lost(tmp_path, read):
    with closing(sqlite3.connect(path := tmp_path / "shop.db", isolation_level=None)) as app:
        app.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        read(path)
        with pytest.raises(ChopChopError, match="is a part of the database"):
            read(tmp_path / "shop.db-shm")
        elsewhere(path, "SELECT * FROM t")
        app.execute("INSERT INTO t VALUES (2)")
        elsewhere(path, "INSERT INTO t VALUES (3)")
        app.execute("INSERT INTO t VALUES (4)")
    assert elsewhere(path, "SELECT x FROM t ORDER BY x") == "[(1,), (2,), (3,), (4,)]"


@READERS
def test_a_transaction_keeps_its_lock(tmp_path, read):
    with closing(sqlite3.connect(path := make(tmp_path / "shop.sql", SHOP))) as app:
        app.execute("INSERT INTO tags VALUES (1)")
        read(path)
        assert "database is locked" in elsewhere(path, "INSERT INTO tags VALUES (2)")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_read_only_file_behind_a_link(tmp_path, journal):
    (folder := tmp_path / "données").mkdir()
    make(folder / "shop", f"PRAGMA journal_mode = {journal}; {SHOP}").chmod(0o444)
    (tmp_path / "link").symlink_to(folder / "shop")
    folder.chmod(0o555)
    assert describe(tmp_path / "link") == describe(SHOP)
    folder.chmod(0o755)
    assert os.listdir(folder) == ["shop"]


def test_a_script_from_a_pipe():
    reading, writing = os.pipe()
    with os.fdopen(writing, "w", encoding="utf-8") as pipe:
        pipe.write(SHOP)
    with os.fdopen(reading):
        assert describe(Path(f"/dev/fd/{reading}")) == describe(SHOP)


def test_views_use_the_functions_and_attached_tables_of_a_connection():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.create_function("twice", 1, lambda x: 2 * x)
        connection.create_collation("custom", lambda a, b: 0)
        connection.executescript(
            """ATTACH ':memory:' AS "the other"; CREATE TABLE "the other".t (x COLLATE custom);
            CREATE INDEX "the other".i ON t (x);
            CREATE TEMP VIEW v AS SELECT twice(x) AS y FROM t INDEXED BY i WHERE x = 1"""
        )
        assert valid_query(connection).accepts("SELECT x, y FROM t, v ORDER BY x")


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
    (tmp_path / "shop.db").write_text(SHOP, encoding, newline="\r\n")
    assert describe(tmp_path / "shop.db") == describe(SHOP)
    assert os.listdir(tmp_path) == ["shop.db"]


def test_a_virtual_table_hides_its_storage():
    constraint = valid_query("CREATE VIRTUAL TABLE notes USING fts5(body); CREATE TABLE t (rank)")
    assert constraint.accepts("SELECT * FROM notes UNION SELECT body FROM notes")
    assert not constraint.accepts("SELECT * FROM notes_content")
    assert not constraint.accepts("SELECT rank FROM notes, t")


@pytest.mark.parametrize(
    ("ddl", "message"),
    [
        ("", "has no table"),
        ("shop.db", "neither a file nor"),
        ("my data/shop.db", "neither a file nor"),
        ("CREATE TABLE a (x);\n\n-- b\nCREATE TABLE b (x,);", "line 4: near"),
        ("CREATE TABLE a (x\0)", "cannot stand in SQL"),
        (b"CREATE TABLE a (x)", "not bytes"),
    ],
)
def test_bad_input_names_its_cause(ddl, message):
    with pytest.raises(ChopChopError, match=message):
        valid_query(ddl)


def test_a_damaged_or_missing_file(tmp_path):
    (tmp_path / "bad.db").write_bytes(b"SQLite format 3\0" + b"\1" * 200)
    with pytest.raises(ChopChopError, match="encrypted, damaged"):
        valid_query(tmp_path / "bad.db")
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
