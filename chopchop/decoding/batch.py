"""Runs rows side by side: they share each forward pass, and a new one replaces each that ends."""

import time
import warnings
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from chopchop.decoding.meter import Stop
from chopchop.decoding.model import LanguageModel, Logits, Overlapping, Predictor
from chopchop.decoding.request import Request
from chopchop.decoding.results import (
    Done,
    Generation,
    Listener,
    StopReason,
)
from chopchop.decoding.row import Row
from chopchop.decoding.strategies.spellings import Spellings
from chopchop.decoding.strategies.walk import Steps
from chopchop.errors import LimitError


class Batch:
    def __init__(
        self,
        model: LanguageModel,
        requests: Sequence[Request],
        emit: Listener,
        deadline: float | None,
    ) -> None:
        self._model = model
        self._emit = emit
        spellings = Spellings(model.vocabulary)
        self._waiting = deque(
            Row(index, request, model, spellings, emit, deadline)
            for index, request in enumerate(requests)
        )
        self._open = {row.index: row for row in self._waiting}
        self._running: dict[Row, tuple[Steps, list[list[int]]]] = {}
        self._results: dict[int, Generation] = {}

    def run(self, size: int) -> list[Generation]:
        try:
            predict = self._model.predictor()
            while self._fill(size):
                running, self._running = self._running, {}
                sequences = [sequence for _, asked in running.values() for sequence in asked]
                start = time.monotonic()
                logits = _fit(_predicted(predict, sequences, running), len(self._model.vocabulary))
                each, offset = (time.monotonic() - start) / len(sequences), 0
                for row, (steps, asked) in running.items():
                    row.meter.seconds += each * len(asked)
                    self._resume(row, steps, logits[offset : offset + len(asked)])
                    offset += len(asked)
        except KeyboardInterrupt:
            for row in list(self._open.values()):
                self._close(row, "interrupted")
        return [self._results[index] for index in sorted(self._results)]

    def _fill(self, size: int) -> bool:
        while self._waiting and len(self._running) < size:
            row = self._waiting.popleft()
            self._resume(row, row.steps(), None)
        return bool(self._running)

    def _resume(self, row: Row, steps: Steps, logits: Logits | None) -> None:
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
        else:
            self._running[row] = steps, asked

    def _close(self, row: Row, stopped: StopReason | None) -> None:
        self._results[row.index] = result = row.result(stopped)
        del self._open[row.index]
        try:
            self._emit(Done(row.index, result))
        except KeyboardInterrupt:
            if stopped != "interrupted":
                raise


def _predicted(predict: Predictor, sequences: list[list[int]], rows: Iterable[Row]) -> Logits:
    """Masks that are sure to be needed are computed while the model runs."""
    masking = [row for row in rows if row.meter.request.needs_masks]
    if not (masking and isinstance(predict, Overlapping)):
        return predict(sequences)
    wait = predict.start(sequences)
    try:
        for row in masking:
            row.prepare_masks()
    finally:
        logits = wait()
    return logits


def _fit(logits: Logits, width: int) -> Logits:
    """Ids beyond the vocabulary are never text, and ids beyond the logits are never likely."""
    if (missing := width - logits.shape[1]) > 0:
        return np.pad(logits, ((0, 0), (0, missing)), constant_values=-np.inf)
    return logits[:, :width]
