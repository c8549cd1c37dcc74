"""`best` and `advance`, without a budget and under a tight one, on texts that are new.

Each text's own next token gets the highest score, above random scores for all the others.
"""

import gc
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import numpy as np

from benchmarks import sql
from benchmarks.replay import Bench, Timing
from chopchop import BudgetError, Constraint
from chopchop.pruners.sql import valid_query
from chopchop.pruners.typescript import well_typed

SPARE = 8
_MASKED_TEXTS = 10

Job = tuple[Callable[[], Constraint], list[str], list[str]]
"""How to make a constraint, texts to warm it up on, and texts to time."""


def jobs(bench: Bench) -> dict[str, list[Job]]:
    """A text that its constraint refuses is left out. Another constraint is asked about that."""
    found = {
        "TypeScript": [(well_typed, *bench.solutions)],
        "SQL": [
            (partial(valid_query, ddl), *sql.halves(queries))
            for ddl, queries in sql.schemas_and_queries(bench)
        ],
    }
    return {
        name: [(make, warm, list(filter(make().accepts, timed))) for make, warm, timed in some]
        for name, some in found.items()
    }


def run(bench: Bench) -> None:
    for name, some in jobs(bench).items():
        plain, _ = picked(bench, some, None)
        bench.report(f"{name}: best and advance, mean", plain.mean, target=0.4)
        tight, passed = picked(bench, some, SPARE)
        bench.report(f"{name}: with {SPARE} spare tokens, mean", tight.mean, target=2.5)
        bench.report(f"{name}: with {SPARE} spare tokens, 99th percentile", tight.p99, target=15)
        print(f"{name}: texts that pass whole under that budget: {sum(passed)} of {len(passed)}")
        seconds = list(_masks(bench, some))
        masks = Timing.of(seconds)
        print(
            f"{name}: a bare mask under that budget: {masks.mean * 1e3:.1f} ms on average, "
            f"{masks.p99 * 1e3:.1f} at the 99th percentile, {max(seconds) * 1e3:.1f} at most"
        )


def picked(bench: Bench, some: list[Job], spare: int | None) -> tuple[Timing, list[bool]]:
    """The time for a token, and for each text whether all its tokens were picked."""
    scores = np.random.default_rng(0).standard_normal(len(bench.tokenizer), np.float32)
    seconds: list[float] = []
    passed = []
    gc.collect()
    for make, warm_up, timed in some:
        constraint = make()
        for text in warm_up:
            _replay(bench, constraint, text, spare, scores, [])
        passed += [_replay(bench, constraint, text, spare, scores, seconds) for text in timed]
    return Timing.of(seconds), passed


def _replay(bench, constraint, text, spare, scores, seconds) -> bool:
    """The first token's time includes making the matcher, and so the first search."""
    tokens = bench.tokens(text)
    start = perf_counter()
    try:
        matcher = constraint.matcher(bench.tokenizer, spare and len(tokens) + spare)
    except BudgetError:
        return False
    for token in tokens:
        own, scores[token] = scores[token], 99
        is_picked = matcher.best(scores) == [token]
        scores[token] = own
        if is_picked:
            matcher.advance(token)
        seconds.append(-start + (start := perf_counter()))
        if not is_picked:
            return False
    return True


def _masks(bench: Bench, some: list[Job]) -> Iterator[float]:
    """The first texts of the first constraint, after it has computed masks on its warm-up."""
    make, warm_up, timed = some[0]
    constraint = make()
    for count, text in enumerate([*warm_up[:3], *timed[:_MASKED_TEXTS]]):
        tokens = bench.tokens(text)
        matcher = constraint.matcher(bench.tokenizer, len(tokens) + SPARE)
        for token in tokens:
            start = perf_counter()
            matcher.mask()
            if count >= len(warm_up[:3]):
                yield perf_counter() - start
            if not matcher.allows(token):
                break
            matcher.advance(token)
