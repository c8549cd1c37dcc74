"""Runs rows side by side: they share each forward pass, and a new one replaces each that ends."""

import time
import traceback
import warnings
from collections import deque
from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np

from chopchop.decoding.meter import Stop
from chopchop.decoding.model import LanguageModel, Logits, Predictor
from chopchop.decoding.request import Request
from chopchop.decoding.results import (
    Done,
    Event,
    Generation,
    Listener,
    StopReason,
    describe_error,
)
from chopchop.decoding.row import LocalRow
from chopchop.decoding.strategies.spellings import Spellings
from chopchop.decoding.strategies.walk import Steps
from chopchop.errors import BudgetError, LimitError


class _ListenerFailed(BaseException):
    """Carries an error of `on_event` past the handlers that would take it for a row's own."""

    def __init__(self, error: Exception) -> None:
        self.error = error


class RowScheduler:
    """Runs the rows of one call of `generate` on a local model.

    A row is a generator, which yields the sequences whose logits it needs. An error in a row ends
    that row alone. It is raised only if every row has failed, so that there is nothing to lose.
    """

    def __init__(
        self,
        model: LanguageModel,
        requests: Sequence[Request],
        emit: Listener,
        deadline: float | None,
    ) -> None:
        self._model = model
        self._requests = requests
        self._listener = emit
        self._failures: dict[int, Exception] = {}
        self._waiting: deque[LocalRow] = deque()
        spellings = Spellings(model.vocabulary)
        for index, request in enumerate(requests):
            try:
                self._waiting.append(
                    LocalRow(index, request, model, spellings, self._emit, deadline)
                )
            except BudgetError:
                raise
            except Exception as error:
                self._failures[index] = error
        if self._failures and not self._waiting:
            raise self._failures[0]
        self._open = {row.index: row for row in self._waiting}
        self._running: dict[LocalRow, tuple[Steps, list[list[int]]]] = {}
        self._results: dict[int, Generation] = {}

    def run(self, size: int) -> list[Generation]:
        unstarted = {
            index: Generation(text="", stop_reason="error", error=describe_error(error))
            for index, error in self._failures.items()
        }
        self._results |= unstarted
        try:
            try:
                for index, result in unstarted.items():
                    self._emit(Done(index, result))
                predict = self._model.predictor()
                while self._fill(size):
                    running, self._running = self._running, {}
                    self._pass(predict, running)
            except KeyboardInterrupt:
                for row in list(self._open.values()):
                    self._close(row, "interrupted")
        except _ListenerFailed as failure:
            raise failure.error from failure.error.__cause__
        if self._failures and len(self._failures) == len(self._requests):
            raise self._failures[0]
        return [self._results[index] for index in sorted(self._results)]

    def _fill(self, size: int) -> bool:
        """Rows with one prompt start together, since they share passes until their texts part."""
        while self._waiting and len(self._running) < size:
            prompts = (self._requests[row.index].prompt for row in islice(self._waiting, size))
            count = len(list(next(groupby(prompts))[1]))
            if count > size // 2:  # To wait for so many places would leave the model idle.
                count = 1
            if len(self._running) + count > size:
                break
            for row in [self._waiting.popleft() for _ in range(count)]:
                self._resume(row, row.steps(), None)
        return bool(self._running)

    def _pass(
        self, predict: Predictor, rows: dict[LocalRow, tuple[Steps, list[list[int]]]]
    ) -> None:
        """If the pass fails, its rows are run in two halves, to find those that cause it."""
        sequences = [sequence for _, asked in rows.values() for sequence in asked]
        start, logits = time.monotonic(), None
        try:
            logits = _fit(predict(sequences), len(self._model.vocabulary))
        except Exception as error:
            if len(rows) == 1:
                return self._fail(*rows, error=error)
        if logits is None:  # Outside the handler, which would hold on to the pass's memory.
            items, middle = list(rows.items()), len(rows) // 2
            self._pass(predict, dict(items[:middle]))
            return self._pass(predict, dict(items[middle:]))
        each, offset = (time.monotonic() - start) / len(sequences), 0
        for row, (steps, asked) in rows.items():
            row.meter.seconds += each * len(asked)
            row.meter.forward_passes += len(asked)
            self._resume(row, steps, logits[offset : offset + len(asked)])
            offset += len(asked)

    def _resume(self, row: LocalRow, steps: Steps, logits: Logits | None) -> None:
        try:
            with row.meter.running():
                asked = next(steps) if logits is None else steps.send(logits)
                row.meter.check_time()
        except StopIteration:
            self._close(row, None)
        except Stop as stop:
            self._close(row, stop.reason)
        except LimitError as error:
            self._close(row, "limit")
            warnings.warn(f"row {row.index} stopped unfinished: {error}", stacklevel=2)
        except Exception as error:
            self._fail(row, error=error)
        else:
            self._running[row] = steps, asked

    def _fail(self, row: LocalRow, *, error: Exception) -> None:
        traceback.clear_frames(error.__traceback__)  # They may hold a failed pass's tensors.
        self._failures[row.index] = error
        self._close(row, "error", describe_error(error))

    def _close(self, row: LocalRow, stopped: StopReason | None, error: str | None = None) -> None:
        self._results[row.index] = result = row.result(stopped, error)
        del self._open[row.index]
        try:
            self._emit(Done(row.index, result))
        except KeyboardInterrupt:
            if stopped != "interrupted":
                raise

    def _emit(self, event: Event) -> None:
        try:
            self._listener(event)
        except Exception as error:
            raise _ListenerFailed(error) from error


def _fit(logits: Logits, width: int) -> Logits:
    """Ids beyond the vocabulary are never text, and ids beyond the logits are never likely."""
    if (missing := width - logits.shape[1]) > 0:
        return np.pad(logits, ((0, 0), (0, missing)), constant_values=-np.inf)
    return logits[:, :width]
