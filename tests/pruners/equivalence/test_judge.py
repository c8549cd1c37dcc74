"""The judge is the oracle of the other tests, so it is held to the labels itself."""

from functools import cache

import pytest

from chopchop.errors import ChopChopError
from chopchop.experiments.equivalence_judge import Comparison, Judge


def test_the_judge_gives_every_recorded_program_its_reason(programs):
    judge_of = cache(Judge)
    for row in programs:
        reason = {"accept": "equivalent", "either": "not derived"}.get(row["expected"], row["why"])
        verdict = judge_of(row["reference"])(row["program"])
        assert verdict == Comparison(reason, row.get("unused_binding", False)), row["program"]


@pytest.mark.parametrize(
    ("program", "verdict"),
    [
        ("let p = pow (b - a) in p 2 / c", Comparison("equivalent")),
        ("let p = c in let q = p in pow (a - b) 2 / c", Comparison("equivalent", True)),
        ("(a - b) * (a - b) / c", Comparison("not derived")),
        ("pow (b - a) 3 / c", Comparison("different value")),
        ("let a = a in pow (a - b) 2 / c", Comparison("redefines a name")),
        ("pow(a - b, 2) / c", Comparison("syntax error")),
    ],
)
def test_verdicts(program, verdict):
    assert Judge("pow (a - b) 2 / c")(program) == verdict


def test_a_reference_must_parse():
    with pytest.raises(ChopChopError, match="the reference does not parse"):
        Judge("a +* b")
