"""Quill as one checker, beside the same language as hand-written pruners."""

from __future__ import annotations

import gc
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from runpy import run_module
from time import process_time

from benchmarks.kit import TIMED, WARM_UP, quill_program
from benchmarks.replay import Bench, Replay, report_ratio
from chopchop import Constraint

EXAMPLES = Path(__file__).parent.parent / "examples"
ONE_CHECKER, HAND_WRITTEN = "examples.quill", "benchmarks.quill_pruners"
MUTANTS = 1_000
ROUNDS = 3
"""Each time is the best of so many, on fresh constraints that take turns."""
COPIES = (10, 100)


def fresh(module: str) -> Constraint:
    constraint: Constraint = run_module(module)["quill"]
    return constraint


def lines(name: str) -> int:
    return len((EXAMPLES / name).read_text().splitlines())


def mutants(random: Random) -> Iterator[str]:
    """Programs in which a few lexemes are replaced by a few others of the same program."""
    while True:
        lexemes = re.findall(r"\w+|=>|\S", quill_program(random))
        start, source = random.randrange(len(lexemes)), random.randrange(len(lexemes))
        new = lexemes[source : source + random.choice([0, 1, 1, 1, 2, 3])]
        lexemes[start : start + random.choice([0, 1, 1, 1, 2])] = new
        yield " ".join(lexemes)


def is_dead_end(constraint: Constraint, text: str) -> bool:
    """Whether the longest realizable prefix of `text` has no witness."""
    refusal = constraint.explain(text)
    return refusal is not None and constraint.complete(text[: refusal.offset]) is None


def long_program(copies: int) -> str:
    """Every copy declares types, cases and functions with names of its own."""
    random, declared = Random(0), r"\b(?!Int\b)[A-Z]\w*|\b(?!then\b|if\b|else\b)[a-z]+(?=\()"
    programs = (quill_program(random) for _ in range(copies))
    return "\n".join(re.sub(declared, rf"\g<0>{i}", text) for i, text in enumerate(programs))


def seconds_to_accept(module: str, text: str) -> float:
    constraint = fresh(module)
    gc.collect()
    start = process_time()
    assert constraint.accepts(text)
    return process_time() - start


def run(bench: Bench) -> None:
    ours, plain = lines("quill.py"), lines("quill_checker.py")
    print(f"lines: {ours}, to {plain} of the plain checker: {ours / plain:.2f}x  target 1.3x")
    dead_ends = map(partial(is_dead_end, fresh(ONE_CHECKER)), islice(mutants(Random(0)), MUTANTS))
    print(f"dead ends in {MUTANTS:,} mutants: {sum(dead_ends)}  target 0")
    random = Random(0)
    texts = [quill_program(random) for _ in range(WARM_UP + TIMED)]
    bench.tokens("")  # This loads the tokenizer.
    gc.collect()
    gc.freeze()  # One pass of the collector over the tokenizer's library would outweigh a replay.
    replays: dict[str, list[Replay]] = {HAND_WRITTEN: [], ONE_CHECKER: []}
    for module in [*replays] * ROUNDS:
        make = partial(fresh, module)
        replays[module].append(bench.replay(make, texts[:WARM_UP], texts[WARM_UP:]))
    for step in ("check", "mask"):
        hand, one = (min(getattr(r, step).mean for r in rounds) for rounds in replays.values())
        report_ratio(f"{step}, to the hand-written pruners'", one, hand, 1.5)
    short, long = (
        min(seconds_to_accept(ONE_CHECKER, long_program(copies)) for _ in range(ROUNDS))
        for copies in COPIES
    )
    report_ratio("ten times the text", long, short)
    gc.unfreeze()
