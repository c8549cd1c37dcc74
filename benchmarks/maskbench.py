"""MaskBench's real schemas: `python -m benchmarks.maskbench FOLDER [--seed N] [--count N]`.

`FOLDER` is a copy of github.com/guidance-ai/jsonschemabench, or its `maskbench` folder. A schema
passes if it is read, every valid instance is accepted, and every invalid one is refused, with
properties in any order. `python -m benchmarks maskbench` times masks instead, beside llguidance,
on the copy in `$CHOPCHOP_DATA/maskbench`.
"""

from __future__ import annotations

import argparse
import json
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.json_schema import chopchop_compiler, llguidance_compiler, replayed
from benchmarks.replay import Bench, Timing, report_ratio
from chopchop import ChopChopError, Constraint

_NOT_REAL = ("Synthesized", "Handwritten")
_DRAWN, _TIMED = 600, 100


def shuffled(folder: Path, seed: int) -> list[Path]:
    """The files of the real schemas, in a seeded random order."""
    inner = (folder / "maskbench" / "data", folder / "data", folder)
    files = sorted(next((each for each in inner if each.is_dir()), folder).glob("*.json"))
    real = [file for file in files if not file.name.startswith(_NOT_REAL)]
    return Random(seed).sample(real, len(real))


def failures(case: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The kind of each failure on one schema and its instances, and the reason."""
    try:
        constraint = Constraint.from_json_schema(case["schema"], ordered=False)
    except ChopChopError as error:
        yield "schema refused", str(error)
        return
    for number, test in enumerate(case.get("tests", [])):
        text = json.dumps(test["data"], ensure_ascii=False)
        try:
            if constraint.accepts(text) == test["valid"]:
                continue
            if why := constraint.explain(text):
                near = text[max(why.offset - 40, 0) : why.offset + 1]
                yield "valid refused", f"instance {number}, at {near!r}: {why.reason}"
            else:
                yield "invalid accepted", f"instance {number}"
        except ChopChopError as error:
            yield "limit reached", f"instance {number}: {error}"


def cold_masks(tokenizer: Any, files: list[Path]) -> tuple[list[float], list[float]]:
    """Our seconds for each mask and advance, and llguidance's, with each schema newly compiled.

    A schema counts if it has a valid instance, and both engines take all of its valid instances.
    """
    compilers = chopchop_compiler(tokenizer), llguidance_compiler(tokenizer)
    for compiler in compilers:
        compiler({"type": "null"})()[0]()  # This indexes the vocabulary.
    ours, theirs, counted = [], [], 0
    for file in files:
        case = json.loads(file.read_bytes())
        valid = (test["data"] for test in case.get("tests", []) if test["valid"])
        texts = (json.dumps(data, ensure_ascii=False) for data in valid)
        tokens = [tokenizer.encode(text, add_special_tokens=False) for text in texts]
        try:
            starts = [compiler(case["schema"]) for compiler in compilers]
            both = [[s for each in tokens for s in replayed(start(), each)] for start in starts]
        except (ChopChopError, ValueError):
            continue
        if tokens and len(both[1]) == sum(map(len, tokens)):
            ours, theirs, counted = ours + both[0], theirs + both[1], counted + 1
        if counted == _TIMED:
            break
    return ours, theirs


def run(bench: Bench) -> None:
    if bench.data is None or not (files := shuffled(bench.data / "maskbench", seed=0)):
        print("left out: $CHOPCHOP_DATA/maskbench holds no copy of MaskBench")
        return
    with warnings.catch_warnings(action="ignore"):
        ours, theirs = map(Timing.of, cold_masks(bench.tokenizer, files))
    report_ratio("cold mask, mean, to llguidance's", ours.mean, theirs.mean, 3)
    report_ratio("cold mask, 99th percentile, to llguidance's", ours.p99, theirs.p99, 5)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.maskbench", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=_DRAWN)
    options = parser.parse_args()
    if not (files := shuffled(options.folder, options.seed)[: options.count]):
        parser.error(f"{options.folder} holds none of MaskBench's files")
    warnings.simplefilter("ignore")  # Real schemas are full of unknown formats.
    passed, kinds = 0, Counter[str]()
    for file in files:
        found = dict(failures(json.loads(file.read_bytes())))
        passed += not found
        kinds.update(found.keys())
        for kind, reason in found.items():
            print(f"{file.stem}: {kind}: {reason:.300}", flush=True)
    print(f"{passed} of {len(files)} schemas pass ({passed / len(files):.1%}), target 99%")
    for kind in ("schema refused", "valid refused", "limit reached", "invalid accepted"):
        print(f"{kind}: {kinds[kind]}")
    return int(kinds["invalid accepted"] > 0)


if __name__ == "__main__":
    sys.exit(main())
