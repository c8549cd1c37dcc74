"""Runs what a file of records still lacks, and shows how far it has come."""

import dataclasses
import sys
import time
from collections.abc import Collection, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from chopchop.cli.progress import progress_bar
from chopchop.errors import ChopChopError
from chopchop.experiments.config import Config
from chopchop.experiments.plan import Batch, Run, plan
from chopchop.experiments.records import Key, Record, RecordFile
from chopchop.experiments.worker import Worker


class _OutOfTimeError(Exception):
    pass


def sweep(
    config: Config,
    path: Path,
    *,
    benchmarks: Collection[str] = (),
    modes: Collection[str] = (),
    rerun: str | None = None,
    seconds: float | None = None,
    ray: str | None = None,
    workers: int | None = None,
) -> tuple[list[Record], int]:
    """Returns all the records of the file, and how many of the chosen runs are left."""
    everything = plan(config)
    batches = _chosen(everything, benchmarks, modes)
    runs = _by_key(batches)
    with RecordFile(path) as file:
        file.set_aside(lambda record: _is_rerun(record, runs.get(record.key), rerun))
        _notice_changes(file, runs, _by_key(everything))
        missing = runs.keys() - file.records.keys()
        at_first, start = len(missing), time.monotonic()
        progress = progress_bar("sweeping", "runs", total=len(runs), done=len(runs) - at_first)

        def emit(record: Record) -> None:
            if record.key in missing:
                file.append(record)
                missing.remove(record.key)
                left, elapsed = len(missing), time.monotonic() - start
                progress.update()
                if seconds is not None and elapsed > seconds and left:
                    raise _OutOfTimeError

        batches = [
            dataclasses.replace(batch, runs=unmade)
            for batch in batches
            if (unmade := tuple(run for run in batch.runs if run.key in missing))
        ]
        with progress, suppress(_OutOfTimeError):
            if ray and batches:
                from chopchop.experiments.cluster import run_on_ray

                run_on_ray(config, batches, emit, ray, workers)
            else:
                with closing(Worker(config)) as worker:
                    for batch in batches:
                        worker.run(batch, emit)
        return list(file.records.values()), len(missing)


def _by_key(batches: list[Batch]) -> dict[Key, Run]:
    return {run.key: run for batch in batches for run in batch.runs}


def _chosen(
    batches: list[Batch], benchmarks: Collection[str], modes: Collection[str]
) -> list[Batch]:
    for what, names, field in (("benchmark", benchmarks, "suite"), ("mode", modes, "mode")):
        known = dict.fromkeys(getattr(batch, field).name for batch in batches)
        if unknown := [name for name in names if name not in known]:
            raise ChopChopError(f"{unknown[0]!r} is no {what} here. There are: {', '.join(known)}.")
        batches = [batch for batch in batches if not names or getattr(batch, field).name in names]
    return batches


def _is_rerun(record: Record, run: Run | None, rerun: str | None) -> bool:
    if run is None:
        return False
    failed, changed = record.error is not None, record.config != run.config
    return rerun == "all" or (rerun == "failed" and failed) or (rerun == "changed" and changed)


def _notice_changes(file: RecordFile, runs: Mapping[Key, Run], planned: Collection[Key]) -> None:
    changed = [
        record
        for key, record in file.records.items()
        if key in runs and record.config != runs[key].config
    ]
    if changed:
        first = changed[0]
        raise ChopChopError(
            f"the config has changed since {len(changed)} runs in {file.path} were made. In "
            f"{first.key.benchmark}, {first.key.mode}, {first.key.task}: "
            f"{_difference(first.config, runs[first.key].config)}. "
            "Undo the change, choose another file with --records, or pass --rerun changed."
        )
    if others := sum(key not in planned for key in file.records):
        print(f"{file.path} also holds {others} runs that this config lacks.", file=sys.stderr)


def _difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    name = next(name for name in {**old, **new} if old.get(name, ...) != new.get(name, ...))
    before, now = old.get(name, "not set"), new.get(name, "not set")
    if name == "task" or name.endswith(".py"):
        return f"{'the task' if name == 'task' else name} was edited"
    if isinstance(before, Mapping) and isinstance(now, Mapping):
        return _difference(before, now)
    return f"{name} was {before} and is {now}"
