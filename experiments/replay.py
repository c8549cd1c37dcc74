"""Sends the paper's recorded semantic outputs through our constraints, and times the checks."""

import os
import platform
import random
import re
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from chopchop import Constraint
from chopchop.cli.progress import progress_bar
from chopchop.errors import ChopChopError
from chopchop.experiments.artifact import recorded_runs
from chopchop.experiments.benchmark import Benchmark
from chopchop.experiments.equivalence import Refactoring
from chopchop.experiments.records import Record
from chopchop.experiments.report import is_semantic, kind, milliseconds
from chopchop.experiments.tables import Table
from chopchop.experiments.typescript import TypeScript

_OPENING = re.compile(r"\s*```(typescript)?")


class Followed(NamedTuple):
    to_the_end: bool
    tokens: int
    seconds: float


def load_tokenizer(name: str) -> Any:
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ChopChopError(f"cannot load the tokenizer {name}: {error}") from error


def replay(artifact: Path, tokenizer: Any, sample: int | None = None) -> Table:
    """Each constraint starts cold, and keeps its caches from one output to the next."""
    semantic = list(filter(is_semantic, recorded_runs(artifact)))
    rows = []
    for name, benchmark in (
        ("equivalence", Refactoring(artifact=artifact)),
        ("typescript", TypeScript(artifact=artifact)),
    ):
        runs = [run for run in semantic if kind(run) == name]
        if sample is not None and sample < len(runs):
            runs = random.Random(0).sample(runs, sample)
        with closing(benchmark):
            rows.append([name, *_row(runs, _follow_all(name, benchmark, runs, tokenizer))])
    columns = ["tasks", "outputs", "followed to the end", "our tokens", "our ms/token"]
    columns += ["recorded ms/token", "recorded ms/try"]
    caption = (
        "Replay of the recorded semantic outputs. The hardware differs: the recorded times are "
        f"from the machine of the paper, and ours from {_hardware()}."
    )
    return Table("replay", caption, columns, rows, 1)


def _follow_all(
    name: str, benchmark: Benchmark, runs: Sequence[Record], tokenizer: Any
) -> list[Followed]:
    tasks = {task.id: task for task in benchmark.tasks("paper")}
    if name == "typescript":
        # Two of these tasks have left the artifact, but all have the same constraint.
        tasks = dict.fromkeys((run.key.task for run in runs), next(iter(tasks.values())))
    constraints = {id: benchmark.constraint(tasks[id]) for id in {run.key.task for run in runs}}
    followed = []
    with progress_bar(f"replaying {name}", "outputs", total=len(runs)) as bar:
        for run in runs:
            constraint = constraints[run.key.task]
            followed.append(follow(constraint, tokenizer, code_of(run.text), run.finished))
            bar.update()
    return followed


def code_of(reply: str) -> str:
    """A recorded reply without its fence."""
    opening = _OPENING.match(reply)
    return reply[opening.end() :].partition("```")[0].rstrip("`") if opening else reply


def follow(constraint: Constraint, tokenizer: Any, code: str, finished: bool) -> Followed:
    """Checks and advances token by token, up to the first that is refused."""
    tokens = tokenizer.encode(code, add_special_tokens=False)
    matcher = constraint.matcher(tokenizer)
    start = time.perf_counter()
    for count, token in enumerate(tokens, 1):
        if not matcher.allows(token):
            return Followed(False, count, time.perf_counter() - start)
        matcher.advance(token)
    to_the_end = not finished or matcher.is_complete
    return Followed(to_the_end, len(tokens) + finished, time.perf_counter() - start)


def _row(runs: Sequence[Record], followed: Sequence[Followed]) -> list[str]:
    whole, tokens, seconds = map(sum, zip(*followed, strict=True))
    recorded = sum(run.check_seconds for run in runs)
    return [
        *map(str, (len(runs), whole, tokens)),
        milliseconds(seconds / max(tokens, 1)),
        milliseconds(recorded / sum(run.tokens for run in runs)),
        milliseconds(recorded / sum(run.total_tries for run in runs)),
    ]


def _hardware() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            name = found[1]
    return f"one of {os.cpu_count()} cores of {name}, with Python {platform.python_version()}"
