"""The SQL constraint's speed on queries that it has not seen, and on a schema of 10,000 columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random
from time import perf_counter

from benchmarks.replay import Bench, Timing, check_step, mask_step
from benchmarks.sql_fuzz import spider
from benchmarks.sql_samples import Queries, random_schema, wide_schema
from chopchop import Matcher
from chopchop.pruners.sql import valid_query

_WARM_UP = 3
"""Queries of each schema that are not timed. Every later one is new, and is timed once."""
_TIMED = 12

Work = list[tuple[str, list[str]]]


def _generated() -> Iterator[tuple[str, list[str]]]:
    for seed in range(10):
        random = Random(seed)
        ddl, schema = random_schema(random)
        queries = (Queries(random, schema).query(depth=1) for _ in range(150))
        yield ddl, list(filter(valid_query(ddl).accepts, queries))


def _timing(bench: Bench, work: Work, step: Callable[[Matcher, int], bool]) -> Timing:
    """Seconds for a token. Each schema gets a new constraint."""
    seconds = []
    for ddl, queries in work:
        constraint, (warm_up, timed) = valid_query(ddl), halves(queries)
        bench.seconds(constraint, warm_up, step)
        seconds += bench.seconds(constraint, timed, step)
    return Timing.of(seconds)


def schemas_and_queries(bench: Bench) -> Work:
    return list(spider(bench.data).values() if bench.data else _generated())


def halves(queries: list[str]) -> tuple[list[str], list[str]]:
    """The queries of one schema to warm up on, and those to time."""
    distinct = list(dict.fromkeys(queries))
    return distinct[:_WARM_UP], distinct[_WARM_UP : _WARM_UP + _TIMED]


def run(bench: Bench) -> None:
    work = schemas_and_queries(bench)
    source, wide = "Spider" if bench.data else "generated", wide_schema(tables=500, columns=20)
    check = _timing(bench, work, check_step)
    bench.report_targets(f"SQL, {source}", check, _timing(bench, work, mask_step))

    start = perf_counter()
    valid_query(wide).matcher(bench.tokenizer, prefix="SELECT ").mask()
    ready = perf_counter() - start
    widened = [(ddl + wide, queries) for ddl, queries in work]
    slower = _timing(bench, widened, check_step).mean / check.mean
    print(f"500 tables and 10,000 columns, to the first mask: {ready:.2f} s (target: under 2)")
    print(f"a check with those tables added: {slower:.2f}x as slow (target: at most 2)")
