"""Samples of the measures that benchmarks/python.py takes in full."""

import json
import re

import numpy as np
import pytest

from benchmarks.python import fault_of
from chopchop import Vocabulary
from chopchop.pruners.python import Mypy, valid_program

WORDS = (
    'a b len print self . , : = + * ( ) [ ] { } \' f" " 0 1 # def class if else for in return '
    "lambda try except import os with as not yield global del await async"
).split()
PIECES = [*WORDS, *[f" {word}" for word in WORDS], " ", "\n", "\n  ", "\t"]


def test_solutions_are_judged_as_their_labels_say(data):
    lines = (data / "python_tasks/solutions.jsonl").read_text().splitlines()
    rows = [row for row in map(json.loads, lines[::20]) if row["expected"] != "either"]
    python = valid_program()
    wrong = [row for row in rows if python.accepts(row["code"]) != (row["expected"] == "accept")]
    assert len(rows) > 100 and len(wrong) <= 1, wrong


def test_random_walks_compile_and_bind_their_names(rules):
    pieces = dict.fromkeys([*PIECES, *map(chr, range(33, 127))])
    vocabulary = Vocabulary([*map(str.encode, pieces), None], end_tokens=[len(pieces)])
    bias = np.array([3.0 * (piece in PIECES) for piece in pieces] + [-9.0])
    rng = np.random.default_rng(0)
    for prefix in ["", "def f(a):\n  ", "class A:\n  def f(self):\n    "] * 3:
        matcher = rules.matcher(vocabulary, 60, prefix=prefix)
        for _ in range(12):
            [token] = matcher.best(bias + rng.gumbel(size=len(bias)))
            if token == len(pieces):
                break
            matcher.advance(token)
        text = matcher.text + vocabulary.text(matcher.witness())
        assert fault_of(text.decode()) is None, text


def test_mypy_objects_at_the_place_of_its_error(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mine.py").write_text("def size() -> int: ...\nbroken: str = 1\n")
    judge = Mypy(source=tmp_path)
    assert judge("import mine\nn: int = mine.size()\n") is True
    objection = judge(text := "import mine\nn: str = mine.size()\n")
    assert re.match("mypy: Incompatible types", objection.reason)
    assert objection.offset == text.index("mine.size")
