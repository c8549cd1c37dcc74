import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

LINES = {"lines.lark": 'start: WORD ("\\n" WORD)*\nWORD: /[a-zé]+/\nother: "1"\n'}
OWN = """\
from dataclasses import dataclass
from chopchop import Constraint, Grammar, Option, Recipe, pruner

grammar = Grammar('start: WORD\\nWORD: /[a-z]+/')
ready = Constraint.from_regex("abc")
number = 3

def made():
    return ready

@pruner
def broken(node):
    return {}["key"]

failing = Constraint(grammar, broken)

@dataclass
class Point:
    x: int

recipe = Recipe(
    "words, repeated",
    lambda words, times=1: Constraint.from_regex(f"({'|'.join(words)}){{{times}}}"),
    options=(Option("words", "100% words", kind="words"), Option("times", "", kind="integer")),
)
"""


def test_each_file_gets_a_line_and_the_worst_decides_the_exit_code(chopchop):
    files = LINES | {"good": "ab\ncd", "bad": "ab\nc!d", "empty": ""}
    assert chopchop("check", "--grammar", "lines.lark", "good", files=files).code == 0
    run = chopchop("check", "good", "--grammar", "lines.lark", "bad", "empty")
    verdicts = [line.split(": ")[:2] for line in run.out.splitlines()]
    assert verdicts == [["good", "accepted"], ["bad:2:2", "refused"], ["empty:1:1", "unfinished"]]
    assert run.code == 1
    run = chopchop("check", "--grammar", "lines.lark", "absent", "good")
    assert (run.code, run.out) == (2, "good: accepted\n") and "cannot read absent" in run.err


def test_json_has_the_explanation(chopchop):
    run = chopchop("explain", "--regex", "é\nb+", "--json", stdin="é\nbx".encode())
    record = json.loads(run.out)
    wanted = {"accepted": False, "realizable": False, "offset": 3, "line": 2, "column": 2}
    assert run.code == 1 and record.items() >= (wanted | {"version": 1}).items()


def test_explain_shows_the_place_and_the_reason(chopchop):
    run = chopchop("explain", "typescript", "--text", "let count = 1; let b = count + cost;")
    assert run.code == 1 and "column 34" in run.out and "^" in run.out and "cost" in run.out


def test_partial_passes_what_is_only_unfinished(chopchop):
    codes = [chopchop("check", "--regex", "abc", "--partial", "--text", t).code for t in "ab"]
    assert codes == [0, 1]
    assert chopchop("check", "--regex", "abc", "--partial", stdin=b"ab\n").code == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("text", ["é\nb", "é\nb\n", "é\r\nb\r\n"])
def test_files_as_people_save_them_get_the_same_verdict(chopchop, text, encoding):
    grammar = LINES["lines.lark"].replace("\n", "\r\n").encode(encoding)
    files = {"g.lark": grammar, "text": text.encode(encoding)}
    assert chopchop("check", "--grammar", "g.lark", "text", files=files).code == 0
    assert chopchop("check", "--grammar", "g.lark", stdin=files["text"]).code == 0


def test_line_ends_count_where_the_constraint_or_exact_says_so(chopchop):
    assert chopchop("check", "--regex", r"a\r\n", stdin=b"a\r\n").code == 0
    assert chopchop("check", "--regex", "a", "--exact", stdin=b"a\n").code == 1
    assert chopchop("check", "--regex", "a", stdin=b"a\n\n").code == 1


def test_the_formats_flags(chopchop):
    files = LINES | {
        "s.yaml": "properties:\n  a: {type: integer}\n  b: {type: integer}\nrequired: [a]\n",
        "g.gbnf": 'root ::= "x"+',
    }
    for flags, good, bad in [
        (["--schema", "s.yaml"], '{"b": 1, "a": 2}', '{"a": true}'),
        (["--schema", "s.yaml", "--any-order"], '{"b": 1, "a": 2}', '{"b": ""}'),
        (["--gbnf", "g.gbnf"], "xx", "y"),
        (["--grammar", "lines.lark", "--start", "other", "--lexer", "basic"], "1", "a"),
    ]:
        assert chopchop("check", *flags, "--text", good, files=files).code == 0
        assert chopchop("check", *flags, "--text", bad).code == 1


def test_the_ready_constraints_flags(chopchop):
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.execute("CREATE TABLE orders(total)")
    files = {
        "shop.sql": "CREATE TABLE orders(total);",
        "reference.txt": "a * 2\n",
        "rules.txt": "a * 2 <=> a + a\n",
        "own.d.ts": "declare function size(): number;",
    }
    for flags, good, bad in [
        (["sql", "--database", "shop.db"], "SELECT total FROM orders", "SELECT x FROM orders"),
        (["--database", "shop.sql", "sql"], "SELECT total FROM orders", "SELECT x FROM orders"),
        (["equivalence", "--reference", "a + b"], "b + a", "a - b"),
        (["equivalence", "--reference", "reference.txt", "--rules", "rules.txt"], "a + a", "a"),
        (["typescript", "--declarations", "own.d.ts"], "let n = size();", "let n = size(1);"),
    ]:
        assert chopchop("check", *flags, "--text", good, files=files).code == 0
        assert chopchop("check", *flags, "--text", bad).code == 1


@pytest.mark.parametrize(
    ("words", "good"),
    [
        (["own.py:ready"], "abc"),
        (["own.py:made"], "abc"),
        (["own.py:grammar"], "word"),
        (["own.py:Point"], '{"x": 1}'),
        (["own.py:recipe", "--words", "a,b", "--words", "c", "--times", "2"], "ca"),
    ],
)
def test_a_users_own_file_gives_the_constraint(chopchop, words, good):
    assert chopchop("check", *words, "--text", good, files={"own.py": OWN}).code == 0
    assert chopchop("check", *words, "--text", good + "!").code == 1


def test_help_lists_the_commands_and_a_recipes_own_flags(chopchop):
    assert all(name in chopchop().out for name in ("generate", "audit", "show", "experiments"))
    assert "100% words" in chopchop("check", "own.py:recipe", "-h", files={"own.py": OWN}).out


def test_a_file_may_be_named_like_a_flag(chopchop):
    assert chopchop("check", "--regex", "a", "--", "-x", files={"-x": "a"}).code == 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "name a constraint"),
        (["typescirpt"], "Give one of equivalence, python, sql, typescript"),
        (["sql"], "sql needs --database"),
        (["sql", "--database", "absent.db"], "absent.db"),
        (["equivalence", "--reference", "absent.txt"], "no file has that name"),
        (["--regex", "a", "--start", "x"], "--start goes only with --grammar"),
        (["--regex", "a", "--gbnf", "b"], "not allowed with"),
        (["--regex", "a", "own.py", "--text", "a"], "not both"),
        (["--regex", "("], "("),
        (["--regex", "é", "--text", "\udcc3\udca9"], "not text in the locale's encoding"),
        (["--regex", "a", "latin"], "latin, line 1: this is not UTF-8"),
        (["--regex", "a", "."], "cannot read ."),
        (["--regex", "a", "some text"], "use --text"),
        (["--schema", "broken.json"], "line 2"),
        (["absent.py:x"], "no such file"),
        (["absent.module:x"], "cannot import absent.module"),
        (["own.py:redy"], "ready"),
        (["own.py:number"], "not a Constraint, but of type int"),
        (["own.py:broken"], "Constraint"),
        (["own.py:failing", "--text", "a"], "own.py, line 13: KeyError"),
        (["raises.py:x"], "raises.py, line 2: NameError"),
        (["syntax.py:x"], "line 1"),
    ],
)
def test_a_mistake_is_one_message_and_exit_code_2(chopchop, words, complaint):
    files = {"own.py": OWN, "raises.py": "\nnothing", "syntax.py": "def", "latin": b"caf\xe9"}
    run = chopchop("check", *words, files=files | {"broken.json": '{\n"type": }'})
    assert (run.code, run.out) == (2, "")
    assert complaint in run.err and "Traceback" not in run.err


def test_the_real_command_reads_a_pipe_and_does_not_import_torch(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "chopchop", "check", "--regex", "é"]
    run = subprocess.run(command, input="é\n".encode(), capture_output=True, cwd=tmp_path)
    assert (run.returncode, run.stdout) == (0, b"<stdin>: accepted\n")
    assert b"lark" in run.stderr and b"torch" not in run.stderr


def test_a_judge_has_the_last_word(chopchop):
    module = """from chopchop import Constraint, Objection
def even(text):
    return int(text) % 2 == 0 or Objection("it is odd")
evens = Constraint.from_regex("[0-9]+").checked_by(even)
"""
    files = {"judged.py": module, "a.txt": "12\n", "b.txt": "13\n"}
    run = chopchop("check", "judged.py:evens", "a.txt", "b.txt", "--partial", files=files)
    assert (run.code, run.out) == (1, "a.txt: accepted\nb.txt:1:3: refused: it is odd\n")
    assert "column 2: it is odd" in chopchop("explain", "judged.py:evens", "--text", "1").out
