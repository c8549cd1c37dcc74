"""What `max_tokens` adds to a matcher of `well_typed()`, far from its end and near it."""

import gc
import statistics
from time import perf_counter

from benchmarks.replay import Bench, check_step, mask_step
from chopchop.pruners.typescript import well_typed

_FAR = 4096
_SPARE = 20


def run(bench: Bench) -> None:
    warm_up, programs = bench.programs
    for name, step in [("check", check_step), ("mask", mask_step)]:
        means = []
        for max_tokens in (None, _FAR):
            gc.collect()
            bench.seconds(constraint := well_typed(), warm_up[:20], step, max_tokens)
            seconds = bench.seconds(constraint, programs[:60], step, max_tokens)
            means.append(statistics.mean(seconds))
        print(f"{name} with max_tokens={_FAR}, against none: {means[1] / means[0]:.2f}x")
    near, whole = [], 0
    short = [tokens for tokens in map(bench.tokens, programs) if len(tokens) <= 70][:8]
    for tokens in short:
        matcher = constraint.matcher(bench.tokenizer, len(tokens) + _SPARE)
        for token in tokens:
            start = perf_counter()
            if not matcher.mask()[token]:
                break
            matcher.advance(token)
            near.append(perf_counter() - start)
        else:
            whole += 1
    print(f"mask + advance near the end, mean: {statistics.mean(near) * 1e3:.0f} ms")
    print(f"programs admitted whole with {_SPARE} tokens to spare: {whole} of {len(short)}")
