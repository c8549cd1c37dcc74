"""Generation for asyncio: it can be awaited, streamed with `async for`, and cancelled."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing, suppress
from typing import Any, TypeVar, overload
from weakref import WeakValueDictionary

from chopchop.decoding.generation import generate
from chopchop.decoding.messages import Prompt
from chopchop.decoding.model import LanguageModel, RemoteModel, as_model
from chopchop.decoding.request import require
from chopchop.decoding.results import Event, Generation, Listener
from chopchop.decoding.running_batch import Cancelled, RunningBatch, with_predictor
from chopchop.errors import ChopChopError

T = TypeVar("T")
_Outcome = Generation | list[Generation]

_CALLS_AT_ONCE = 16
"""The calls on one model that run side by side. Later ones wait for their turn."""


@overload
async def agenerate(
    model: Any, prompt: Prompt, constraint: Any = None, *, samples: None = None, **options: Any
) -> Generation: ...
@overload
async def agenerate(
    model: Any,
    prompt: Prompt | Sequence[Prompt],
    constraint: Any = None,
    *,
    samples: int | None = None,
    **options: Any,
) -> list[Generation]: ...
async def agenerate(
    model: Any,
    prompt: Prompt | Sequence[Prompt],
    constraint: Any = None,
    *,
    on_event: Listener | None = None,
    **options: Any,
) -> Generation | list[Generation]:
    """`generate`, without blocking the event loop. Cancelling the task stops the model.

    Calls that run at the same time on one loaded model share its forward passes. `on_event` is
    called in the event loop's thread.
    """
    require("on_event", on_event, on_event is None or callable(on_event), "a function")
    async with aclosing(_events_and_outcome(model, prompt, constraint, **options)) as items:
        async for item in items:
            if isinstance(item, Generation | list):
                outcome = item
            elif on_event is not None:
                on_event(item)
    return outcome


async def astream(
    model: Any, prompt: Prompt | Sequence[Prompt], constraint: Any = None, **options: Any
) -> AsyncGenerator[Event, None]:
    """The events of `generate`, as they happen. Leaving the loop stops the model.

    async for event in astream(model, "Write a sum.", sums):
        if isinstance(event, Step):
            print(event.text, end="")
    """
    if "on_event" in options:
        raise ChopChopError("astream yields its events, so it takes no on_event")
    async with aclosing(_events_and_outcome(model, prompt, constraint, **options)) as items:
        async for item in items:
            if not isinstance(item, Generation | list):
                yield item


async def relayed(
    work: Callable[[Callable[[T], None], threading.Event], object], threads: Executor
) -> AsyncGenerator[T, None]:
    """Runs `work(send, cancelled)` in a thread, and yields what it sends. It raises what `work`
    raises. `cancelled` is set once nobody listens, and work that is still queued never starts."""
    loop, cancelled, end = asyncio.get_running_loop(), threading.Event(), object()
    queue: asyncio.Queue[Any] = asyncio.Queue()

    def send(item: object) -> None:
        with suppress(RuntimeError):  # The loop may have closed.
            loop.call_soon_threadsafe(queue.put_nowait, item)

    future = threads.submit(work, send, cancelled)
    future.add_done_callback(lambda _: send(end))
    try:
        while (item := await queue.get()) is not end:
            yield item
        future.result()
    finally:
        cancelled.set()
        future.cancel()


class _SharedModel:
    """The threads and the batch of the calls that are using one model."""

    def __init__(self, model: LanguageModel | RemoteModel) -> None:
        self._model = model
        self._batch: RunningBatch | None = None
        self._calls, self._lock = 0, threading.Lock()
        self.threads = ThreadPoolExecutor(_CALLS_AT_ONCE, "chopchop-generate")

    def generate(self, cancelled: threading.Event, *arguments: Any, **options: Any) -> Any:
        """The last call closes the batch, whose cache is too large to leave to the collector."""
        if isinstance(model := self._model, RemoteModel):
            return generate(model, *arguments, **options)
        with self._lock:
            self._batch = batch = self._batch or RunningBatch(model)
            self._calls += 1
        try:
            with batch.joined(cancelled) as predict:
                return generate(with_predictor(model, predict), *arguments, **options)
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._batch = None
                    batch.close()


_IN_USE: WeakValueDictionary[int, _SharedModel] = WeakValueDictionary()
"""By the model's id. An entry goes with the last call that uses it."""


async def _events_and_outcome(
    model: Any, prompt: Any, constraint: Any, tokenizer: Any = None, **options: Any
) -> AsyncGenerator[Event | _Outcome, None]:
    if not isinstance(model, LanguageModel | RemoteModel) or tokenizer is not None:
        model = await asyncio.to_thread(as_model, model, tokenizer)
    shared = _IN_USE.get(id(model)) or _IN_USE.setdefault(id(model), _SharedModel(model))

    def work(send: Callable[[Event | _Outcome], None], cancelled: threading.Event) -> None:
        def follow(event: Event) -> None:
            if cancelled.is_set():
                raise Cancelled
            send(event)

        send(shared.generate(cancelled, prompt, constraint, on_event=follow, **options))

    async with aclosing(relayed(work, shared.threads)) as items:
        async for item in items:
            yield item
