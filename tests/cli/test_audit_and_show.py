import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

ODDS = Path(__file__).parents[2] / "examples" / "odds.py"
CONSTRAINT, ORACLE = f"{ODDS}:only_odds", f"{ODDS}:all_odd"


def test_an_audit_passes(chopchop):
    result = chopchop("audit", CONSTRAINT, "--oracle", ORACLE, "--samples", "10")
    assert result.code == 0 and result.out.startswith("No fault in ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_an_audit_starts_from_examples_and_fails_on_a_fault(chopchop, encoding):
    files = {
        "fussy.py": "def oracle(text): return '7531' not in text",
        "example.txt": "1 + 7531 + 3\r\n".encode(encoding),
    }
    words = ["--oracle", "fussy.py:oracle", "--samples", "2", "--json", "example.txt"]
    result = chopchop("audit", CONSTRAINT, *words, files=files)
    faults = [(fault["kind"], fault["text"]) for fault in json.loads(result.out)["faults"]]
    assert result.code == 1 and ("accepted but wrong", "7531") in faults


def test_an_example_keeps_a_last_line_break_that_the_grammar_needs(chopchop):
    files = {
        "lines.py": "from chopchop import Constraint, Grammar\n"
        "lines = Constraint(Grammar(r'start: (/[0-9]+/ /\\n/)+'))\n"
        "def oracle(text): return text != '7531\\n'",
        "example.txt": "7531\n",
    }
    words = ["--oracle", "lines.py:oracle", "--samples", "1", "--json", "example.txt"]
    faults = json.loads(chopchop("audit", "lines.py:lines", *words, files=files).out)["faults"]
    assert [(f["kind"], f["text"]) for f in faults] == [("accepted but wrong", "7531\n")]


def test_an_interrupted_audit_prints_what_it_has(chopchop):
    oracle = """asked = []
def oracle(text):
    asked.append(text)
    if len(asked) > 9:
        raise KeyboardInterrupt
    return False"""
    result = chopchop(
        "audit", CONSTRAINT, "--oracle", "tired.py:oracle", files={"tired.py": oracle}
    )
    assert result.code == 130 and "Faults in 9 texts" in result.out and "interrupted" in result.out


def test_an_audit_stops_at_its_time_limit(chopchop):
    words = ["--oracle", ORACLE, "--samples", "1000000000", "--time-limit", "0.1", "--json"]
    assert json.loads(chopchop("audit", CONSTRAINT, *words).out)["stop_reason"] == "time_limit"


def test_show_prints_or_writes_a_picture(chopchop):
    assert chopchop("show", CONSTRAINT, "1 + 2").out.startswith("digraph")
    printed = chopchop("show", CONSTRAINT, "--svg", "--file", "-", stdin=b"1 + 2\r\n")
    assert chopchop("show", CONSTRAINT, "1 + 2", "-o", "space.svg").code == 0
    assert Path("space.svg").read_text(encoding="utf-8") == printed.out
    assert ElementTree.fromstring(printed.out).tag.endswith("svg")
    assert chopchop("show", CONSTRAINT, "2 +").code == 1


def test_show_profiles(chopchop):
    assert "pruner odds" in chopchop("show", CONSTRAINT, "1 + 3", "--profile").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit", CONSTRAINT], "needs --oracle"),
        (["audit", CONSTRAINT, "--oracle", CONSTRAINT], "an oracle is a function"),
        (["audit", CONSTRAINT, "--oracle", ORACLE, "--samples", "0"], "positive integer"),
        (["audit", CONSTRAINT, "--oracle", ORACLE, "absent.txt"], "cannot read absent.txt"),
        (["show", CONSTRAINT, "1", "+"], "one prefix, in quotes"),
        (["show", CONSTRAINT, "-o", "space.png"], ".svg or .dot"),
        (["show", CONSTRAINT, "--max-nodes", "0"], "at least one node"),
    ],
)
def test_a_mistake_is_told(chopchop, words, message):
    result = chopchop(*words)
    assert result.code == 2 and message in result.err
