"""The workers, as the server sees them.

Constraints run in processes, since a thread cannot be stopped at a time limit, and one that is
busy in Python makes every operation of a forward pass wait for the interpreter's lock.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import psutil

from chopchop.decoding.asynchronous import relayed
from chopchop.decoding.model import LanguageModel
from chopchop.decoding.results import describe_error
from chopchop.decoding.running_batch import Cancelled, RunningBatch, public_members
from chopchop.errors import ChopChopError
from chopchop.serving.call_formats import call_format_of
from chopchop.serving.chat_request import ChatRequest
from chopchop.serving.choices import Json
from chopchop.serving.errors import ApiError
from chopchop.serving.limits import ServerLimits
from chopchop.serving.offers import Offer
from chopchop.serving.worker import PLANS_KEPT, WorkerSetup

_log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.2
"""How often a worker that is silent is held against the limits."""
_WALL_CLOCK_FACTOR = 12
"""A worker that waits, and so uses no CPU time, gets this multiple of a limit on the clock."""


def _gone() -> ApiError:
    return ApiError(499, "cancelled", "the client has disconnected")


class _WorkerProcess:
    """One worker's process. It starts in the background, and `wait_until_ready` waits for it."""

    def __init__(self, setup: bytes, limits: ServerLimits) -> None:
        self._limits = limits
        self._process = psutil.Popen(
            [sys.executable, "-P", "-c", "from chopchop.serving.worker import main; main()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the server, which then stops its workers.
        )
        self._heard: SimpleQueue[tuple[str, Any] | None] = SimpleQueue()
        self._first_memory: int | None = None
        self.keys: deque[int] = deque(maxlen=PLANS_KEPT)
        """The hashes of the constraints that it is likely to have built."""
        self.is_busy = False
        threading.Thread(target=self._listen, args=[setup], daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return self._first_memory is not None or not self._heard.empty()

    def wait_until_ready(self) -> None:
        if self._first_memory is None:
            _, error = self._heard.get() or (None, "its process ended")
            if error is not None:
                raise ApiError(500, "worker_failed", f"a worker could not start: {error}")
            self._first_memory = self._memory()

    def tell(self, message: object) -> None:
        with suppress(OSError, ValueError):  # If it has died, `hear` says so.
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def hear(self, cancelled: threading.Event, time_limit: str) -> tuple[str, Any]:
        """The worker's next message. This raises if it passes a limit before it sends one."""
        limits, started, used = self._limits, time.monotonic(), self._cpu_seconds()
        while True:
            with suppress(Empty):
                if (message := self._heard.get(timeout=_WATCH_SECONDS)) is None:
                    raise ApiError(422, "constraint_failed", "the constraint's process crashed")
                return message
            waited = (time.monotonic() - started) / _WALL_CLOCK_FACTOR
            if cancelled.is_set():
                raise _gone()
            if max(self._cpu_seconds() - used, waited) > getattr(limits, time_limit):
                stated = limits.stated(time_limit)
                raise ApiError(400, "constraint_too_slow", f"the constraint is too slow: {stated}")
            if self._gained_megabytes() > limits.worker_megabytes:
                stated = limits.stated("worker_megabytes")
                raise ApiError(
                    400, "constraint_too_large", f"the constraint is too large: {stated}"
                )

    @property
    def is_fit(self) -> bool:
        """Whether it can take a request, with at least three quarters of its memory to spare."""
        is_idle = not self.is_busy and self._process.poll() is None
        return is_idle and self._gained_megabytes() <= self._limits.worker_megabytes / 4

    def stop(self) -> None:
        """Kills it, with any process that a judge has started."""
        with suppress(psutil.Error):
            for process in [*self._process.children(recursive=True), self._process]:
                with suppress(psutil.Error):
                    process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self, setup: bytes) -> None:
        with self._process.stdout, suppress(Exception):
            self._process.stdin.write(setup)
            self._process.stdin.flush()
            while True:
                self._heard.put(pickle.load(self._process.stdout))
        self._heard.put(None)

    def _cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return float(sum(self._process.cpu_times()[:2]))
        return 0.0

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return int(self._process.memory_info().rss)
        return 0

    def _gained_megabytes(self) -> float:
        return 0 if self._first_memory is None else (self._memory() - self._first_memory) / 2**20


class WorkerPool:
    """Gives each request a worker, first come first served, and the workers one running batch."""

    def __init__(
        self, model: LanguageModel, offers: Mapping[str, Offer], limits: ServerLimits
    ) -> None:
        members = public_members(model)
        self._methods = {name: member for name, member in members.items() if callable(member)}
        values = {name: members[name] for name in members.keys() - self._methods.keys()}
        told = WorkerSetup(
            values, (*self._methods,), call_format_of(model), offers, limits.max_tokens
        )
        try:
            setup = pickle.dumps(told)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ChopChopError(
                f"a constraint cannot be sent to the workers: {error}. In its place, give a "
                "function that returns it, from a module that can be imported."
            ) from None
        self._new_worker, self._limits = partial(_WorkerProcess, setup, limits), limits
        self._batch = RunningBatch(model)
        self._threads = ThreadPoolExecutor(limits.workers, "chopchop-request")
        self._lock = threading.Lock()
        self._workers: list[_WorkerProcess] = []
        self._idle: list[_WorkerProcess] = []
        self._admitted = 0

    def start(self) -> None:
        """The first worker starts alone, so that a wrong constraint is reported once."""
        for count in (1, self._limits.workers - 1):
            self._workers += [self._new_worker() for _ in range(count)]
            for worker in self._workers:
                worker.wait_until_ready()
        self._idle = list(self._workers)

    def stop(self) -> None:
        with self._lock:
            workers, self._workers = self._workers, []
        for worker in workers:
            worker.stop()
        self._threads.shutdown(cancel_futures=True)

    async def chunks(self, request: ChatRequest) -> AsyncGenerator[Json, None]:
        """What `Answer` sends for the request. Closing this stops the work on it."""
        if self._admitted >= self._limits.workers + self._limits.queue:
            message = f"too many requests are waiting: {self._limits.stated('queue')}"
            raise ApiError(429, "queue_full", message)
        self._admitted += 1
        try:
            async with aclosing(relayed(partial(self._serve, request), self._threads)) as chunks:
                async for chunk in chunks:
                    yield chunk
        finally:
            self._admitted -= 1

    def _serve(
        self, request: ChatRequest, send: Callable[[Json], None], cancelled: threading.Event
    ) -> None:
        worker = self._take(hash(request.constraint_key))
        try:
            worker.is_busy = True
            worker.wait_until_ready()
            worker.tell(request)
            with self._batch.joined(cancelled) as predict:
                methods, time_limit = {**self._methods, "predict": predict}, "build_seconds"
                while (message := worker.hear(cancelled, time_limit))[0] != "done":
                    if message[0] == "chunk":  # The first is sent once the constraint is built.
                        send(message[1])
                        time_limit = "token_seconds"
                    else:
                        worker.tell(_called(methods, *message[1]))
            worker.is_busy = False
        finally:
            self._give_back(worker)
        if message[1] is not None:
            raise message[1]

    def _take(self, key: int) -> _WorkerProcess:
        """An idle worker, if possible one that has built this constraint before."""
        with self._lock:
            worker = max(self._idle, key=lambda each: (key in each.keys, each.is_ready))
            self._idle.remove(worker)
        if key in worker.keys:
            worker.keys.remove(key)
        worker.keys.append(key)
        return worker if worker.is_fit else self._replaced(worker)

    def _give_back(self, worker: _WorkerProcess) -> None:
        worker = worker if worker.is_fit else self._replaced(worker)
        with self._lock:
            self._idle.insert(0, worker)

    def _replaced(self, worker: _WorkerProcess) -> _WorkerProcess:
        worker.stop()
        with self._lock:
            if worker not in self._workers:  # The pool has stopped.
                return worker
            self._workers[self._workers.index(worker)] = fresh = self._new_worker()
        return fresh


def _called(
    methods: Mapping[str, Callable[..., Any]], name: str, arguments: Any, keywords: Any
) -> tuple[Exception | None, Any]:
    """A template's error is the worker's to handle. A failed forward pass ends the request."""
    try:
        return None, methods[name](*arguments, **keywords)
    except Cancelled:
        return _gone(), None
    except Exception as error:
        if name != "predict":
            return ChopChopError(str(error)), None
        _log.exception("a forward pass failed")
        return ApiError(500, "model_failed", f"the model failed: {describe_error(error)}"), None
