"""Model-written programs, with the verdicts that `tsc --strict` gave them.

Every ill-typed one is refused, and every well-typed one is accepted but for those named here. These
are the figures of docs/typescript.md.
"""

import json

import pytest

REFUSED = {"cc-056", "mo-1518"}

SETS = {  # Accepted, well-typed and ill-typed programs, and the stride of the quick sample.
    "typescript_tasks/solutions": (838, 838, 91, 60),
    "typescript_tasks/repair": (0, 0, 511, 50),
    "typescript_core/model_outputs": (1559, 1560, 325, 80),
    "typescript_core/near_misses": (161, 161, 1351, 80),
    "typescript_core/corner_cases": (67, 68, 76, 1),
}


def programs(data, name):
    lines = (data / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [{"id": n, "tsc_ok": False, **json.loads(line)} for n, line in enumerate(lines)]


def misjudged(accepts, rows):
    return [
        row["id"]
        for row in rows
        if accepts(row["code"]) != (row["tsc_ok"] and row["id"] not in REFUSED)
    ]


@pytest.mark.parametrize("name", SETS)
def test_the_figures_of_each_set_and_a_sample_of_it(typed, data, name):
    rows, (*figures, stride) = programs(data, name), SETS[name]
    good = {row["id"] for row in rows if row["tsc_ok"]}
    assert [len(good - REFUSED), len(good), sum(not row["tsc_ok"] for row in rows)] == figures
    assert (
        misjudged(typed.accepts, rows[::stride] + [row for row in rows if row["id"] in REFUSED])
        == []
    )


def test_every_solution_gets_the_verdict_of_tsc(passes, data):
    assert misjudged(passes, programs(data, "typescript_tasks/solutions")) == []


@pytest.mark.large
@pytest.mark.parametrize("name", SETS)
def test_the_whole_of_each_set(typed, data, name):
    assert misjudged(typed.accepts, programs(data, name)) == []
