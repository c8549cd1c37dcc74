"""`python -m benchmarks [NAME ...]`: runs benchmarks in one process, against one yardstick."""

import argparse
import gc
from importlib import import_module

from benchmarks.replay import TOKENIZER, Bench
from chopchop.compiled import is_used

NAMES = [
    "typescript",
    "budget",
    "equivalence",
    "python",
    "sql",
    "kit",
    "quill",
    "json_schema",
    "maskbench",
    "patterns",
    "growth",
    "generation",
    "integrations",
]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(NAMES)}")
    parser.add_argument("--tokenizer", default=TOKENIZER, help="whose tokens are replayed")
    options = parser.parse_args()
    names = options.names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no benchmark is called {unknown[0]}. There are: {', '.join(NAMES)}")
    bench = Bench(options.tokenizer)
    engine = "compiled" if is_used() else "plain Python"
    print(f"a vocabulary of {len(bench.tokenizer):,} tokens; the engine is {engine}")
    source = "the programs in benchmarks/programs" if bench.data is None else "recorded programs"
    bench.report(f"yardstick: llguidance on {source}", bench.yardstick)
    bench.report("llguidance, 99th percentile", bench.peer.p99)
    for name in names:
        print(f"\n== {name}", flush=True)
        gc.collect()  # What the last benchmark left is not charged to this one.
        import_module(f"benchmarks.{name}").run(bench)


main()
