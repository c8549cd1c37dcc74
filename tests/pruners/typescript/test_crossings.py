"""The plain checker against `tsc`, on the fuzzer's programs and on directed ones."""

from itertools import islice
from pathlib import Path

from benchmarks.typescript_crossing_tables import DECLARATIONS
from benchmarks.typescript_crossings import Crossing, crossings, judged, verdicts
from chopchop.pruners.typescript.library import standard_library
from chopchop.pruners.typescript.program import checker


def test_no_crossing_that_tsc_refuses_is_accepted(node):
    found = list(verdicts(islice(crossings(seed=0), 400)))
    assert [(text, error) for (text, refusal), error in found if error and not refusal] == []
    assert 80 < sum(refusal is None for (_, refusal), _ in found) < 320


def test_directed_programs_are_judged_as_tsc_judges_them(node):
    lines = Path(__file__).with_name("directed.txt").read_text(encoding="utf-8").splitlines()
    check = checker(standard_library(), DECLARATIONS)
    programs = [judged(check, f"function f(c: boolean) {{ {line} }}") for line in lines]
    found = list(verdicts(programs, refused_too=True))
    assert [
        (crossing, error) for crossing, error in found if bool(crossing.refusal) != bool(error)
    ] == []
    assert {bool(error) for _, error in found} == {True, False}


def test_an_error_of_syntax_hides_no_other_error_of_a_batch(node):
    texts = ["function f() { 1 + ; }", "function f() {}", "function f() { [].a; }"]
    found = verdicts([Crossing(text, None) for text in texts])
    assert [error and error[:6] for _, error in found] == ["TS1109", None, "TS2339"]
