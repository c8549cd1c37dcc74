"""The equivalence constraint's speed on accepted programs, beside llguidance on the syntax alone.

Each reference gets a new constraint, and each program is timed once, from cold. The programs are
those of the paper's runs, or without the data folder a few model-written ones.
"""

import json
from collections import defaultdict
from importlib.resources import files
from pathlib import Path
from time import perf_counter

from benchmarks.replay import Bench, Timing, check_step, mask_step
from chopchop import Constraint
from chopchop.pruners.equivalence import equivalent_to, grammar

Work = dict[str, list[str]]
"""The programs of each reference."""


def _own_programs() -> Work:
    return {
        "mass * speed * speed / 2 + mass * g * height": [
            "let kinetic = mass * speed * speed / 2 in\nkinetic + mass * g * height",
            "let weight = mass * g in\nlet momentum = mass * speed in\n"
            "weight * height + momentum * speed / 2",
            "let square = speed * speed in\nlet potential = g * height * mass in\n"
            "let energy = (1 / 2) * mass * square + potential in\nenergy",
        ],
        "(value - lowest xs) / (highest xs - lowest xs)": [
            "let low = lowest xs in\nlet range = highest xs - low in\n(value - low) / range",
            "let offset = value - lowest xs in\noffset * (1 / (highest xs - lowest xs))",
        ],
        "render (sort_by date (keep unread messages)) theme": [
            "let fresh = keep unread messages in\nlet ordered = sort_by date fresh in\n"
            "render ordered theme",
            "let by_date = sort_by date in\nrender (by_date (keep unread messages)) theme",
        ],
    }


def _recorded_programs(data: Path) -> Work:
    work = defaultdict(list)
    for line in (data / "equivalence/programs.jsonl").read_text("utf-8").splitlines():
        row = json.loads(line)
        if row["expected"] == "accept" and not row["unused_binding"]:
            work[row["reference"]].append(row["program"])
    return work


def _syntax_for_llguidance() -> str:
    """The grammar without its tree shaping."""
    text = files("chopchop.grammars").joinpath("arithmetic.lark").read_text("utf-8")
    lines = [line.partition(" -> ")[0].removeprefix("?") for line in text.splitlines()]
    return "\n".join(['%llguidance {"allow_initial_skip": true}', *lines])


def _seconds_to_build(reference: str) -> float:
    start = perf_counter()
    equivalent_to(reference).realizable("(")
    return perf_counter() - start


def run(bench: Bench) -> None:
    work = _recorded_programs(bench.data) if bench.data else _own_programs()
    everything = [program for programs in work.values() for program in programs]
    print(f"{len(everything)} accepted programs of {len(work)} references")
    slowest = max(map(_seconds_to_build, work))
    print(f"the slowest constraint to build: {slowest:.2f} s (target: under 1)")

    Constraint(grammar()).matcher(bench.tokenizer).mask()  # This indexes the vocabulary.
    tokens = sum(len(bench.tokens(program)) for program in everything)
    timings = []
    for step in (check_step, mask_step):
        seconds = []
        for reference, programs in work.items():
            seconds += bench.seconds(equivalent_to(reference), programs, step)
        assert len(seconds) == tokens, "a program was refused"
        timings.append(Timing.of(seconds))
    bench.report_targets("equivalence", *timings)
    peer = bench.syntax_only(_syntax_for_llguidance(), everything)
    bench.report("llguidance's mask on this syntax", peer.mean)
