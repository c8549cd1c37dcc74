"""`well_typed()`: the check, the mask, long programs, start-up and memory."""

import gc
import statistics
import subprocess
import sys
from itertools import cycle, islice
from time import perf_counter

from benchmarks.replay import Bench, check_step, mask_step, peak_megabytes
from chopchop.pruners.typescript import well_typed

_STATEMENTS = [
    "let {v} = {n} * 2;\n",
    "if ({v} > 3) {{ const t = {v} + 1; {v} = t; }}\n",
    "for (let i = 0; i < {v}; i++) {{ let u = i * 2; {v} += u; }}\n",
    "{{ const s = {v} - 1; console.log(s); }}\n",
    "{v} = Math.max({v}, 2);\n",
]


def run(bench: Bench) -> None:
    warm_up, programs = bench.programs
    _report(bench, "core", warm_up, programs)
    if bench.data:
        _report(bench, "real solutions", *bench.solutions)
    for where, opening in [("at top level", ""), ("in a function", "function f(): void {\n")]:
        for name, step in [("check", check_step), ("mask", mask_step)]:
            early, late = (_after(bench, opening, count, step) for count in (10, 1000))
            print(f"{name} after 1,000 statements {where}, against 10: {late / early:.2f}x")
    command = [sys.executable, "-m", "benchmarks.typescript", bench.tokenizer_name]
    print(subprocess.run(command, check=True, capture_output=True, text=True).stdout, end="")


def _report(bench: Bench, name: str, warm_up: list[str], programs: list[str]) -> None:
    replay = bench.replay(well_typed, warm_up, programs)
    bench.report_targets(name, replay.check, replay.mask)
    bench.report(f"{name}: check, median", replay.check.median)
    bench.report(f"{name}: mask, median", replay.mask.median)
    bench.report(f"{name}: check, first program", replay.cold_check.mean)
    bench.report(f"{name}: mask, first program", replay.cold_mask.mean)


def statements(start: int, count: int, letter: str) -> str:
    indexes = range(start, start + count)
    return "".join(_STATEMENTS[i % 5].format(v=f"{letter}{i // 5:03}", n=i % 7) for i in indexes)


def _after(bench: Bench, opening: str, count: int, step) -> float:
    """Seconds a token over ten more statements: the median of three new constraints' means."""
    means = []
    for letter in "vwxy":
        prefix = opening + statements(0, count, letter)
        matcher = well_typed().matcher(bench.tokenizer, prefix=prefix)
        tokens = bench.tokens(statements(1000, 10, letter))
        gc.collect()
        start = perf_counter()
        for token in tokens:
            step(matcher, token)
            matcher.advance(token)
        means.append((perf_counter() - start) / len(tokens))
    return statistics.median(means[1:])


def _fresh_process() -> None:
    bench = Bench(sys.argv[1])
    programs = list(islice(cycle(bench.programs[1]), 200))
    bench.tokens("")
    before = peak_megabytes()
    start = perf_counter()
    (constraint := well_typed()).matcher(bench.tokenizer).mask()
    print(f"from well_typed() to the first mask: {perf_counter() - start:.2f} s")
    bench.seconds(constraint, programs, mask_step)
    print(f"growth of peak memory over 200 programs: {peak_megabytes() - before:.0f} MB")


if __name__ == "__main__":
    _fresh_process()
