"""Scripts and dumps, of SQLite and of other databases."""

import sqlite3
from contextlib import closing

import pytest

from chopchop import ChopChopError, Recipe
from chopchop.pruners.sql import describe, valid_query

VIRTUAL = """
CREATE TABLE posts (id INTEGER PRIMARY KEY AUTOINCREMENT, body);
CREATE VIRTUAL TABLE notes USING fts5(title, body, tokenize = 'porter');
CREATE VIRTUAL TABLE "old notes" USING fts4(title);
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
CREATE TABLE found_content (body);
CREATE VIRTUAL TABLE found USING fts5(body, content = found_content);
CREATE VIRTUAL TABLE early USING fts4(content="posts");
CREATE TABLE notes_archive (title);
INSERT INTO notes VALUES ('it''s; here', 'CREATE TABLE no (x);');
ANALYZE;
"""


def dump(connection, row):
    """As SQLite's shell writes it. `row` words a virtual table, and storage may come before it."""
    listed = connection.execute("SELECT name, sql FROM sqlite_master ORDER BY name DESC")
    return "\n".join(
        row(name, sql) if "VIRTUAL" in sql else f"{sql};" for name, sql in listed if sql
    )


def as_row(name, sql):
    values = f"'table','{name}','{name}',0,'{sql.replace(chr(39), 2 * chr(39))}'"
    return f"INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES({values});"


@pytest.mark.parametrize(
    "write",
    [
        lambda connection: "\n".join(connection.iterdump()),
        lambda connection: dump(connection, as_row),
        lambda connection: dump(connection, lambda name, sql: f"{sql}\n/* {name}(a) */;"),
    ],
    ids=["iterdump", ".dump", ".schema"],
)
def test_a_dump_has_the_tables_of_its_database(write):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript(VIRTUAL)
        script, shown = write(connection), describe(connection).splitlines()
    assert sorted(describe(script).splitlines()) == sorted(shown)
    assert len(shown) == 8
    queries = valid_query(script)
    assert queries.accepts("SELECT * FROM notes, [old notes], boxes, found_content, notes_archive")
    for name in ("notes_content", "old notes_content", "boxes_node", "found_data", "sqlite_stat1"):
        assert not queries.accepts(f"SELECT * FROM [{name}]")


def test_a_dump_of_an_applications_database():
    dump = """PRAGMA foreign_keys=OFF; BEGIN TRANSACTION;
        -- It's a comment; with a semicolon
        CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, "a;b" DEFAULT ';');
        CREATE TABLE sqlite_sequence(name,seq);
        INSERT INTO t VALUES (1, 'it''s; here');
        CREATE TRIGGER log AFTER INSERT ON t BEGIN SELECT 1; SELECT 2; END;
        ALTER TABLE t ADD twice AS (id * 2);
        CREATE TABLE words (word COLLATE unicase CHECK (is_spelled(word)));
        CREATE VIRTUAL TABLE near USING vec0(embedding float[4]);
        CREATE TABLE "near_rowids" (id); CREATE TABLE "near_vector_chunks00" (vectors);
        CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;
        COMMIT"""
    constraint = valid_query(dump)
    assert constraint.accepts("SELECT [a;b], twice FROM t, words ORDER BY word")
    for name in ("broken", "sqlite_sequence", "near", "near_rowids", "near_vector_chunks00"):
        assert not constraint.accepts(f"SELECT * FROM {name}")


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM a;",
        "SELECT 'create it', load_extension('x');",
        "WITH n AS (SELECT 1 UNION ALL SELECT 1 FROM n) INSERT INTO a SELECT * FROM n;",
        "VALUES (1); EXPLAIN CREATE TABLE c (z); VACUUM; REINDEX; ANALYZE;;",
        "SAVEPOINT s; CREATE TABLE c (z); ROLLBACK TO s; RELEASE s;",
        "BEGIN; DROP TABLE a; ROLLBACK; COMMIT;",
        "ATTACH ':memory:' AS scratch; DETACH scratch;",
        ".headers on\n.print it's done\n# The shell's comment\n.mode csv",
    ],
)
def test_a_harmless_statement_changes_nothing(statement):
    script = f"CREATE TABLE a (x);\n{statement}\nCREATE TABLE b (y);"
    assert describe(script) == "CREATE TABLE a (x);\nCREATE TABLE b (y);"


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{}' AS other; CREATE TABLE other.t (x)",
        "/* hidden */ attach database '' || '{}' as other",
        "VACUUM INTO '{}'",
        "CREATE TABLE u AS SELECT load_extension('{}')",
        ".read {}",
    ],
)
def test_a_statement_that_needs_another_file_is_an_error(tmp_path, statement):
    with pytest.raises(ChopChopError, match="line 2"):
        valid_query("CREATE TABLE t (x);\n" + statement.format(tmp_path / "new.db"))
    assert not list(tmp_path.iterdir())


def test_the_shells_commands_are_not_run(tmp_path):
    script = f".open {tmp_path}/a.db\n.output {tmp_path}/b.txt\nCREATE TABLE t (x);"
    assert describe(script) == "CREATE TABLE t (x);"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "statement", ["INSERT INTO a VALUES (1)", "SELECT 'it's';", "COMMIT", "CREAT TABLE c (z);"]
)
def test_a_slip_does_not_lose_a_table_in_silence(statement):
    with pytest.raises(ChopChopError, match="line 2") as caught:
        describe(f"CREATE TABLE `a` (x, serial, key);\n{statement}\nCREATE TABLE b (y);")
    assert "looks like" not in str(caught.value)


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("PostgreSQL", "--\n-- PostgreSQL database dump\n--\nSET row_security = off;"),
        ("PostgreSQL", "CREATE TABLE public.users (id integer NOT NULL);"),
        ("PostgreSQL", "CREATE TABLE t (id SERIAL PRIMARY KEY, made TIMESTAMP DEFAULT now());"),
        ("PostgreSQL", "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE t (m mood);"),
        ("PostgreSQL", "CREATE TABLE t (a text DEFAULT ''::text);"),
        ("PostgreSQL", "\\connect shop\nCREATE TABLE t (a int);"),
        ("MySQL", "/*!40101 SET NAMES utf8 */;\nCREATE TABLE `t` (`a` int) ROW_FORMAT=DYNAMIC;"),
        ("MySQL", "CREATE TABLE t (id INT NOT NULL AUTO_INCREMENT, PRIMARY KEY (id));"),
        ("MySQL", "CREATE TABLE t (a int) ENGINE=InnoDB;"),
        ("MySQL", "CREATE TABLE t (a ENUM('x', 'y'));"),
        ("MySQL", "CREATE TABLE t (a int, KEY `by_a` (`a`));"),
        ("MySQL", "CREATE DATABASE shop;\nUSE shop;\nCREATE TABLE t (a int);"),
        ("SQL Server", "CREATE TABLE dbo.t (a nvarchar(max))\nGO"),
        ("PostgreSQL or MySQL", "CREATE TABLE t (made TIMESTAMP DEFAULT now());"),
        ("PostgreSQL", "CREATE TABLE t (id SERIAL PRIMARY KEY, name TEXT);"),
        ("PostgreSQL", "CREATE TABLE t (id bigserial NOT NULL);"),
        ("MySQL", "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY);"),
        ("MySQL", "CREATE TABLE t (a int);\n/*!50001 CREATE VIEW v AS SELECT 1 */;"),
        ("SQL Server", "CREATE TABLE t (id INT IDENTITY(1, 1) PRIMARY KEY);"),
        ("PostgreSQL or MySQL", "CREATE TABLE t (a int); CREATE TABLE u (LIKE t);"),
    ],
)
def test_another_dialect_is_named(dialect, script):
    with pytest.raises(ChopChopError, match=f"looks like a {dialect} script"):
        valid_query(script)


def test_a_real_database_with_another_dialects_types_loads(tmp_path):
    ddl = "CREATE TABLE t (id SERIAL PRIMARY KEY, n INT AUTO_INCREMENT);"
    with closing(sqlite3.connect(path := tmp_path / "ported.db")) as connection:
        connection.executescript(ddl)
    for database in (
        path,
        Recipe.named("sql").options[0].read(path),
        f"PRAGMA foreign_keys=OFF;\n{ddl}",
        f"-- SQLite\n{ddl}",
    ):
        assert describe(database) == ddl
    with pytest.raises(ChopChopError, match="start it with the line '-- SQLite'"):
        describe(ddl)


def test_names_that_are_another_dialects_words_are_no_sign_of_it():
    ddl = "CREATE TABLE t (serial TEXT, auto_increment INT, key VARCHAR(9), like INT, doc JSONB);"
    assert describe(ddl) == ddl


def test_the_command_line_passes_on_the_whole_schema_of_a_file(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "notes.db")) as connection:
        connection.executescript(
            f"""{VIRTUAL} CREATE VIEW v AS SELECT 1 AS one -- a comment
            ; CREATE TABLE gone (x); CREATE VIRTUAL TABLE broken USING fts4(content=gone);
            DROP TABLE gone"""
        )
    assert sorted(describe(Recipe.named("sql").options[0].read(path)).splitlines()) == sorted(
        describe(path).splitlines()
    )
