"""Runs the rows of a model that has a loop of its own, so that one failure loses no other row."""

import time
from collections.abc import Sequence

from chopchop.decoding.model import RemoteModel
from chopchop.decoding.request import Request
from chopchop.decoding.results import (
    Backtrack,
    Done,
    Event,
    Generation,
    Listener,
    Step,
    StopReason,
    Thought,
    describe_error,
)
from chopchop.errors import ChopChopError, LimitError


class AccessError(ChopChopError):
    """The server cannot be reached or refuses the key, which is no fault of one row."""


def run_remotely(
    model: RemoteModel, requests: Sequence[Request], emit: Listener, deadline: float | None
) -> list[Generation]:
    """One row after the other. A row that raises gets the stop reason "error" (or "limit").

    An error is raised only if there is nothing to lose: every row has raised, or an
    `AccessError` has come before any result.
    """
    results: list[Generation] = []
    errors: list[Exception] = []
    is_interrupted = False
    for row, request in enumerate(requests):
        transcript = _Transcript(request, emit)
        if is_interrupted:
            result = transcript.result("interrupted")
        elif deadline is not None and time.monotonic() >= deadline:
            result = transcript.result("time_limit")
        else:
            try:
                result = model.write(request, row, transcript.follow, deadline)
            except KeyboardInterrupt:
                is_interrupted = True
                result = transcript.result("interrupted")
            except Exception as error:
                if error is transcript.listener_error:
                    raise
                errors.append(error)
                if isinstance(error, AccessError) and len(errors) == row + 1:
                    raise
                if len(errors) == len(requests):
                    raise errors[0] from errors[0].__cause__
                reason: StopReason = "limit" if isinstance(error, LimitError) else "error"
                result = transcript.result(reason, describe_error(error))
        results.append(result)
        try:
            emit(Done(row, result))
        except KeyboardInterrupt:
            is_interrupted = True
    return results


class _Transcript:
    """Passes a row's events on, and keeps what they add up to in case the row does not return."""

    def __init__(self, request: Request, emit: Listener) -> None:
        self._request, self._emit = request, emit
        self._started = time.monotonic()
        self._steps: list[Step] = []
        self._thought: list[str] = []
        self.listener_error: Exception | None = None
        """What the caller's `on_event` raised. It ends the whole call, as the caller intends."""

    def follow(self, event: Event) -> None:
        if isinstance(event, Step) and not event.is_end:
            self._steps.append(event)
        elif isinstance(event, Backtrack):
            del self._steps[event.position :]
        elif isinstance(event, Thought):
            self._thought.append(event.text)
        try:
            self._emit(event)
        except Exception as error:
            self.listener_error = error
            raise

    def result(self, reason: StopReason, error: str | None = None) -> Generation:
        return Generation(
            text=self._request.prefix + "".join(step.text for step in self._steps),
            stop_reason=reason,
            error=error,
            thought="".join(self._thought),
            steps=tuple(self._steps),
            seconds=time.monotonic() - self._started,
            seed=self._request.seed,
        )
