"""Runs what a file of records still lacks, and shows how far it has come."""

import dataclasses
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from chopchop.cli.progress import progress_bar
from chopchop.errors import ChopChopError
from chopchop.experiments.changes import Changes
from chopchop.experiments.config import Config
from chopchop.experiments.plan import Run, RunBatch, note_loaded_modules, plan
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
    with RecordFile(path) as file, ExitStack() as afterwards:
        afterwards.callback(note_loaded_modules, config)
        changes = Changes(path, file.records.values(), runs)
        file.set_aside(lambda record: record.key in runs and _is_rerun(record, changes, rerun))
        _notice_changes(file, changes, _by_key(everything))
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

        batches = _only(batches, missing)
        with progress, suppress(_OutOfTimeError):
            if ray and batches:
                from chopchop.experiments.cluster import run_on_ray

                run_on_ray(config, batches, emit, ray, workers)
            else:
                with closing(Worker(config)) as worker:
                    for batch in batches:
                        worker.run(batch, emit)
        return list(file.records.values()), len(missing)


def _by_key(batches: list[RunBatch]) -> dict[Key, Run]:
    return {run.key: run for batch in batches for run in batch.runs}


def _chosen(
    batches: list[RunBatch], benchmarks: Collection[str], modes: Collection[str]
) -> list[RunBatch]:
    keys = list(_by_key(batches))
    for what, names in (("benchmark", benchmarks), ("mode", modes)):
        known = dict.fromkeys(getattr(key, what) for key in keys)
        if unknown := [name for name in names if name not in known]:
            raise ChopChopError(f"{unknown[0]!r} is no {what} here. There are: {', '.join(known)}.")
        keys = [key for key in keys if not names or getattr(key, what) in names]
    return _only(batches, set(keys))


def _only(batches: list[RunBatch], keys: Collection[Key]) -> list[RunBatch]:
    return [
        dataclasses.replace(batch, runs=runs)
        for batch in batches
        if (runs := tuple(run for run in batch.runs if run.key in keys))
    ]


def _is_rerun(record: Record, changes: Changes, rerun: str | None) -> bool:
    failed, changed = record.error is not None, changes.of(record) is not None
    return rerun == "all" or (rerun == "failed" and failed) or (rerun == "changed" and changed)


def _notice_changes(file: RecordFile, changes: Changes, planned: Collection[Key]) -> None:
    if changed := list(filter(changes.of, file.records.values())):
        first = changed[0]
        raise ChopChopError(
            f"the config has changed since {len(changed)} runs in {file.path} were made. In "
            f"{first.key.benchmark}, {first.key.mode}, {first.key.task}: {changes.of(first)}. "
            "Undo the change, choose another file with --records, or pass --rerun changed."
        )
    if others := sum(key not in planned for key in file.records):
        print(f"{file.path} also holds {others} runs that this config lacks.", file=sys.stderr)
