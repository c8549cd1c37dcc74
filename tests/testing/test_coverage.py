"""What the audit says of the rules' own source, and how it steers."""

import re
import runpy
import shutil
from math import inf
from pathlib import Path
from random import Random

import pytest

from chopchop import EMPTY, Constraint, Grammar, Leaf, done, pruner, refuse
from chopchop.rules import Refused, prefer, require, rule, word
from chopchop.testing import audit
from chopchop.testing.holding import MissingShapes
from examples import quill_checker
from examples.quill import quill

EXAMPLES = Path(quill_checker.__file__).parent
TERMS = Grammar(r"""
    ?start: INT -> number | "-" start -> minus | "(" start "," start ")" -> pair
    INT: /[0-9]+/
""")
Number, Minus, Pair = TERMS.ast.Number, TERMS.ast.Minus, TERMS.ast.Pair


@rule
def checked(node, depth):
    require(depth >= 0, "never")  # unreached in rules
    match node:
        case Number(digits):
            word(digits, matching="[0-9]")
            word(digits, excluding=["x"])  # unreached in rules
        case Minus(inner):
            if depth > 1:  # unreached in rules
                forgotten(inner)
            checked(inner, 0)
        case Pair(left, right):
            if depth:
                raise Refused("a pair in a pair")
            checked(left, 1)
            checked(right, 1)
        case Leaf():  # unreached in rules
            pass


@rule
def forgotten(node):
    require(node, "never called")  # unreached in rules


@pruner
def pruned(node, depth):
    match node:
        case Number(digits):
            single = digits.matching("[0-9]")
            return Number(single.excluding(["x"]))  # unreached in pruners
        case Minus(inner):
            if done(inner) is None:
                return Minus(pruned(inner, 0))
            return Minus(pruned(inner, 0)) if depth < 2 else refuse("no")  # unreached in pruners
        case Pair(left, right):
            if depth:
                return EMPTY
            return Pair(pruned(left, 1), pruned(right, 1))
    return refuse("no such node")  # unreached in pruners


def lines_marked(comment):
    lines = Path(__file__).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith(f"# {comment}")]


@pytest.mark.parametrize(
    ("narrow", "kind"),
    [
        (checked.given(0), "rules"),
        (lambda space: checked.given(0)(space), "rules"),
        (lambda space: pruned(space, 0), "pruners"),
    ],
)
def test_exactly_the_dead_code_is_listed_with_its_file_and_line(narrow, kind):
    oracle = Constraint(TERMS, checked.given(0)).accepts
    report = audit(Constraint(TERMS, narrow), oracle, samples=15, size=8)
    expected = lines_marked(f"unreached in {kind}")
    assert report.ok and [(b.file, b.line) for b in report.unreached] == [
        (__file__, line) for line in expected
    ]
    assert f"test_coverage.py:{expected[0]}: in " in str(report)


def test_code_without_source_is_named():
    names = {"rule": rule, "require": require, "__name__": "typed_in"}
    exec("@rule\ndef anything(node): require(True)", names)
    report = audit(Constraint(TERMS, names["anything"].given()), lambda text: True, samples=1)
    assert report.without_source == ("anything",) and "anything" in str(report)


def planted(folder, right, wrong):
    source = (EXAMPLES / "quill.py").read_text()
    assert right in source
    shutil.copy(EXAMPLES / "quill.lark", folder)
    (folder / "faulty.py").write_text(source.replace(right, wrong))
    return runpy.run_path(str(folder / "faulty.py"))["quill"]


@pytest.mark.parametrize("seed", range(2))
def test_a_fault_one_letter_from_an_example_is_found_at_once(tmp_path, seed):
    first_field_only = planted(tmp_path, "owner).fields)", "owner).fields[:1])")
    example = (
        "record P { x: Int, y: Int }\nchoice C { A(Int), B }\n"
        "fun f(p: P, n: Int): Int = if n < 1 then p.x else f(p, n - 1);"
    )
    options = {"samples": 1, "seed": seed, "examples": [example], "dead_ends": False}
    report = audit(first_field_only, quill_checker.is_well_typed, **options)
    assert list(report.counts) == ["right but refused"]
    assert "refused in typed, at " in report.faults[0].detail


class Methods:
    @rule
    def top(self, node):
        if node is None:
            self.never(node)

    @rule
    def never(self, node):
        require(False)


def test_a_method_that_never_runs_is_listed():
    report = audit(Constraint(TERMS, Methods().top.given()), lambda text: True, samples=1)
    assert [branch.function for branch in report.unreached] == ["top", "never"]


def test_the_search_builds_on_declarations_until_it_has_every_shape():
    missing, random, texts = MissingShapes(quill), Random(0), []
    for _ in range(120):
        if text := missing.search(random, inf):
            missing.cross_off(text, quill.grammar.parse(text))
            texts.append(text)
    assert all(map(quill_checker.is_well_typed, texts))
    # A field can be read, or a case given its load, only after a declaration.
    trees = "".join(repr(quill.grammar.parse(text)) for text in texts)
    assert "Get(" in trees and "Build(" in trees and re.search(r"Pick\('\w+', (?!None)", trees)


@rule
def seven(node):
    require(isinstance(node, Number))
    word(node.children[0], among=["7"])


@rule
def hinted(node):
    prefer(node, seven.given())
    require(not isinstance(node, Pair))


def test_the_refusals_of_a_hint_are_not_listed_as_unreached():
    report = audit(Constraint(TERMS, hinted.given()), lambda text: text[0] != "(", samples=10)
    assert report.ok and (report.branches, report.unreached) == (1, ())


def test_an_example_that_both_refuse_is_named():
    constraint, examples = Constraint(TERMS, hinted.given()), ["1", "-", "-1"]
    report = audit(
        constraint, lambda text: text[0] != "(" and text != "-", samples=1, examples=examples
    )
    line = "Both refuse example 2, at line 1, column 2: the text is unfinished"
    assert report.wrong_examples == (line,) and line in str(report)
