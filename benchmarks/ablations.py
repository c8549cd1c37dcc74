"""What each optimization buys: the time of a job without it, over the time with it.

    CHOPCHOP_COMPILED=0 python -m benchmarks.ablations

They are switched off by patching, which compiled code does not allow.
"""

import gc
import json
import sys
from collections.abc import Callable
from time import perf_counter
from unittest.mock import patch

from benchmarks.budget import picked
from benchmarks.json_documents import documents, schemas
from benchmarks.replay import Bench, check_step, mask_step
from chopchop import Constraint
from chopchop.compiled import is_used
from chopchop.engine import earley_sets, items, predictions
from chopchop.formats.json_schema.quoting import Inside
from chopchop.pruners.typescript import well_typed
from chopchop.space.store import Store
from chopchop.tokens import scans, walks
from chopchop.witness.budget import Budget

_ROUNDS = 2
bench = Bench()
_explore = predictions.Predictions.explore


def typescript_masks() -> None:
    bench.seconds(well_typed(), bench.programs[1][:6], mask_step)


def typescript_checks() -> None:
    bench.seconds(well_typed(), bench.programs[1][:40], check_step)


def typescript_under_a_budget() -> None:
    picked(bench, [(well_typed, [], bench.programs[1][:6])], spare=8)


def json_masks() -> None:
    schema = schemas()["invoice"]
    bench.seconds(Constraint.from_json_schema(schema), documents(schema, 60), mask_step)


def masks_in_a_counted_string() -> None:
    constraint = Constraint.from_json_schema({"maxLength": 40})
    bench.seconds(constraint, ['"a few words in a short string"'], mask_step)


def masks_in_a_long_array() -> None:
    bench.seconds(Constraint.from_json_schema({}), [json.dumps([1] * 1_000)], mask_step)


def a_long_counted_string() -> None:
    assert Constraint.from_json_schema({"maxLength": 10**6}).accepts(json.dumps("a" * 50_000))


ABLATIONS = [
    (
        "predicting only the terminals asked about",
        typescript_checks,
        patch.object(predictions.Predictions, "explore", lambda t, p, _: _explore(t, p, -1)),
    ),
    (
        "a tree's passed demand",
        typescript_checks,
        patch.object(items, "_note_passed", lambda *_: None),
    ),
    (
        "finished nodes judged by a plain run",
        typescript_under_a_budget,
        patch.object(Store, "_verdict", lambda *_: None),
    ),
    (
        "keywords allowed as names",
        typescript_masks,
        patch.object(scans.Scanner, "covered", lambda *_: 0),
    ),
    (
        "outcomes held once",
        typescript_masks,
        patch.object(Store, "_held_once", lambda _, outcome: outcome),
    ),
    (
        "borrowed scans",
        typescript_masks,
        patch.object(scans.Scanner, "_barred_exits", lambda *_: None),
    ),
    (
        "endings kept as a stack",
        typescript_under_a_budget,
        patch.object(Budget, "_mended", lambda *_: None),
    ),
    (
        "shared Earley sets",
        json_masks,
        patch.object(earley_sets.EarleySets, "has_room", lambda _: False),
    ),
    (
        "Leo's skip",
        masks_in_a_long_array,
        patch.object(earley_sets, "_only_passes_on", lambda *_: False),
    ),
    ("walks in NumPy", masks_in_a_counted_string, patch.object(walks, "_FEW_TOKENS", sys.maxsize)),
    ("skipping counts", a_long_counted_string, patch.object(Inside, "skip", lambda *_: None)),
]


def _seconds(job: Callable[[], None]) -> float:
    gc.collect()
    start = perf_counter()
    job()
    return perf_counter() - start


def main() -> None:
    if is_used():
        sys.exit("run this with CHOPCHOP_COMPILED=0")
    for name, job, without in ABLATIONS:
        tuned, plain = [], []
        for _ in range(_ROUNDS):
            tuned.append(_seconds(job))
            with without:
                plain.append(_seconds(job))
        subject = job.__name__.replace("_", " ")
        print(f"{name:<44}{subject:<28}{min(tuned):7.3f} s {min(plain) / min(tuned):7.2f}x")


if __name__ == "__main__":
    main()
