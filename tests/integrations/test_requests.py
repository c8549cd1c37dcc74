import json
import sqlite3
from contextlib import closing

import pytest

from chopchop import ChopChopError
from chopchop.integrations.requests import requested_constraint


def asked(name, **arguments):
    return requested_constraint({"chopchop": name, "chopchop_arguments": json.dumps(arguments)})


def test_a_request_that_names_no_constraint_has_none():
    assert requested_constraint(None) is None
    assert requested_constraint({"other": 1}) is None


@pytest.mark.parametrize(
    ("name", "arguments", "good", "bad"),
    [
        ("regex", {"pattern": "a+"}, "aa", "b"),
        ("gbnf", {"grammar": 'root ::= "x" | "y"'}, "y", "z"),
        ("json_schema", {"schema": {"type": "integer", "minimum": 3}}, "3", "2"),
        ("sql", {"database": "CREATE TABLE t(a)"}, "SELECT a FROM t", "SELECT b FROM t"),
        ("typescript", {}, "let a: number = 1;", 'let a: number = "";'),
    ],
)
def test_a_name_and_json_give_the_constraint(name, arguments, good, bad):
    constraint = asked(name, **arguments)
    assert constraint.accepts(good) and not constraint.accepts(bad)
    assert requested_constraint({"chopchop": name, "chopchop_arguments": arguments}) is constraint


@pytest.mark.parametrize(("fenced", "language"), [(True, "json"), (1, "json"), ("data", "data")])
def test_a_request_may_hold_only_the_fenced_blocks_to_its_constraint(fenced, language):
    fields = {"chopchop": "json_schema", "chopchop_arguments": {"schema": {"minimum": 3}}}
    constraint = requested_constraint(fields | {"chopchop_fenced": fenced})
    assert constraint.accepts(f"Not 2:\n```{language}\n3\n```\n```text\n2\n```")
    assert not constraint.accepts(f"```{language}\n2\n```")


def test_a_request_runs_no_code_and_opens_no_file(tmp_path):
    marker, script, database = tmp_path / "ran", tmp_path / "own.py", tmp_path / "own.db"
    script.write_text(f"open({str(marker)!r}, 'w').close()")
    (tmp_path / "own.gbnf").write_text('root ::= "x"')
    (tmp_path / "own.txt").write_text("a + b")
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("CREATE TABLE t(a)")
    for name, arguments in [
        (f"{script}:constraint", {}),
        ("sql", {"database": str(database)}),
        ("gbnf", {"grammar": str(tmp_path / "own.gbnf")}),
        ("equivalence", {"reference": str(tmp_path / "own.txt")}),
        ("equivalence", {"reference": "a", "rules": f'(include "{tmp_path}/own.txt")'}),
    ]:
        with pytest.raises(ChopChopError):
            asked(name, **arguments)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"chopchop": 3}, "must be the name"),
        ({"chopchop_arguments": "{}"}, "must be the name"),
        ({"chopchop": "regex", "chopchop_arguments": "{"}, "not JSON"),
        ({"chopchop": "regex", "chopchop_arguments": "[" * 100_000}, "not JSON"),
        ({"chopchop": "lark"}, "Known: .*json_schema"),
    ],
)
def test_a_bad_request_is_told_why(fields, complaint):
    with pytest.raises(ChopChopError, match=complaint):
        requested_constraint(fields)
