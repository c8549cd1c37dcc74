"""Spreads the batches of a sweep over a Ray cluster. Only the driver writes records."""

import logging
import os
import site
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from chopchop.errors import ChopChopError
from chopchop.experiments.config import Config
from chopchop.experiments.plan import RunBatch
from chopchop.experiments.records import Key, Record
from chopchop.experiments.worker import Worker

_DEATHS_PER_BATCH = 3
_POLL_SECONDS = 0.2


class _Actor:
    """A worker whose records can be collected while it runs."""

    def __init__(self, config: Config, environment: Mapping[str, str]) -> None:
        os.environ.update(environment)
        self._worker = Worker(config)
        self._finished: deque[Record] = deque()

    def run(self, batch: RunBatch) -> str | None:
        """Returns the message of a mistake that ends the sweep."""
        try:
            self._worker.run(batch, self._finished.append)
        except ChopChopError as error:
            return str(error)
        return None

    def collect(self) -> list[Record]:
        return [self._finished.popleft() for _ in range(len(self._finished))]


@dataclass(slots=True)
class _Busy:
    actor: Any
    batch: RunBatch
    deaths: int
    ended: Any
    collected: Any
    """The reply to a call of `collect`, which waits as long as the actor has no machine."""
    is_last: bool = False


def run_on_ray(
    config: Config,
    batches: Sequence[RunBatch],
    emit: Callable[[Record], None],
    address: str,
    workers: int | None,
) -> None:
    """A batch whose worker dies is run again whole, so that its rows have the same neighbours.

    `emit` may therefore get a run twice. For the last try each run that is left goes alone, so
    that one which kills its worker fails no other.
    """
    recorded: set[Key] = set()

    def note(record: Record) -> None:
        emit(record)
        recorded.add(record.key)

    environment = {"HOME": str(Path.home())} if address == "local" else {}
    with _connection(address) as ray:
        count, resources = _share(ray.nodes(), workers)
        actors = ray.remote(max_concurrency=2, **resources)(_Actor)
        waiting = deque((batch, 0) for batch in batches)
        idle: list[Any] = []
        busy: list[_Busy] = []
        while waiting or busy:
            while waiting and len(busy) < count:
                actor = idle.pop() if idle else actors.remote(config, environment)
                batch, deaths = waiting.popleft()
                ended = actor.run.remote(batch)
                busy.append(_Busy(actor, batch, deaths, ended, actor.collect.remote()))
            # Workers that the cluster has lost room for must not wait behind idle ones.
            idle.clear()
            ray.wait([job.ended for job in busy], timeout=_POLL_SECONDS)
            for job in list(busy):
                try:
                    if _poll(ray, job, note):
                        busy.remove(job)
                        idle.append(job.actor)
                except ray.exceptions.RayTaskError:
                    raise
                except ray.exceptions.RayError:
                    busy.remove(job)
                    if job.deaths + 1 < _DEATHS_PER_BATCH:
                        print("A worker died, and its batch starts again.", file=sys.stderr)
                        waiting.extendleft(_next_tries(job, recorded))
                    else:
                        _give_up(job.batch, emit)


def _next_tries(job: _Busy, recorded: set[Key]) -> list[tuple[RunBatch, int]]:
    deaths = job.deaths + 1
    if deaths + 1 < _DEATHS_PER_BATCH:
        return [(job.batch, deaths)]
    left = [run for run in reversed(job.batch.runs) if run.key not in recorded]
    return [(replace(job.batch, runs=(run,)), deaths) for run in left]


def _poll(ray: Any, job: _Busy, emit: Callable[[Record], None]) -> bool:
    """Passes on the records that have come. True once there will be no more."""
    if not ray.wait([job.collected], timeout=_POLL_SECONDS)[0]:
        return False
    for record in ray.get(job.collected):
        emit(record)
    if job.is_last:
        if mistake := ray.get(job.ended):
            raise ChopChopError(mistake)
        return True
    job.is_last = bool(ray.wait([job.ended], timeout=0)[0])
    job.collected = job.actor.collect.remote()
    return False


def _give_up(batch: RunBatch, emit: Callable[[Record], None]) -> None:
    error = f"{_DEATHS_PER_BATCH} workers died while making this run"
    for run in batch.runs:
        emit(Record(key=run.key, config=run.config, error=error))


def _share(nodes: Sequence[Any], workers: int | None) -> tuple[int, dict[str, float]]:
    """How many workers to start, and what each asks for: a GPU, or an equal part of the CPUs."""
    alive = [node["Resources"] for node in nodes if node["Alive"]]
    if gpus := int(sum(node.get("GPU", 0) for node in alive)):
        count = workers or gpus
        return count, {"num_cpus": 0, "num_gpus": 1 / -(-count // gpus)}
    cpus = [int(node["CPU"]) for node in alive if node.get("CPU", 0) >= 1]
    if not cpus:
        raise ChopChopError("the Ray cluster has no node with a CPU or a GPU to give")
    count = workers or len(cpus)
    per_node = -(-count // len(cpus))
    return count, {"num_cpus": min(cpus) // per_node or min(cpus) / per_node}


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    with ExitStack() as stack:
        if address == "local":
            ray = _start_local(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        else:
            ray = _join(address)
        stack.callback(ray.shutdown)
        yield ray


def _join(address: str) -> Any:
    import ray

    try:
        ray.init(address, logging_level=logging.WARNING)
    except (OSError, ValueError, RuntimeError) as error:
        raise ChopChopError(f"cannot reach Ray at {address}: {error}") from error
    return ray


def _start_local(home: Path) -> Any:
    """Starts a Ray that uses the loopback address and contacts no other.

    Even with its usage reports off, Ray asks the clouds' metadata servers where it is running,
    unless it finds a cluster's config in its home folder. So it gets a home of its own.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    changes = {
        "HOME": str(home),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    before = dict(os.environ)
    os.environ.update(changes)
    try:
        import ray

        ray.init("local", include_dashboard=False, logging_level=logging.WARNING)
    finally:
        for name in changes.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
    return ray
