"""What one row has spent, and the limits that stop it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from chopchop.decoding.request import Request
from chopchop.decoding.results import StopReason


class Stop(Exception):
    """The row ends here, unfinished."""

    def __init__(self, reason: StopReason) -> None:
        self.reason: StopReason = reason


@dataclass(slots=True)
class RowMeter:
    """Counts the tries, backtracks and seconds of one row, and raises `Stop` at a limit."""

    request: Request
    deadline: float | None
    tries: int = 0
    backtracks: int = 0
    forward_passes: int = 0
    seconds: float = 0.0
    check_seconds: float = 0.0
    _lapped: float = 0.0
    _resumed: float | None = None

    def count_try(self) -> None:
        if self.tries == self.request.max_tries:
            raise Stop("max_tries")
        self.check_time()
        self.tries += 1

    def check_time(self) -> None:
        now, limit = time.monotonic(), self.request.row_time_limit
        spent = self.seconds + (0 if self._resumed is None else now - self._resumed)
        if (self.deadline is not None and now >= self.deadline) or (
            limit is not None and spent >= limit
        ):
            raise Stop("time_limit")

    def lap(self) -> float:
        """The seconds of checking since the last lap."""
        lap, self._lapped = self.check_seconds - self._lapped, self.check_seconds
        return lap

    @contextmanager
    def running(self) -> Iterator[None]:
        self._resumed = start = time.monotonic()
        try:
            yield
        finally:
            self._resumed = None
            self.seconds += time.monotonic() - start

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Counts this thread's CPU time, which other work on the machine does not inflate."""
        start = time.thread_time()
        try:
            yield
        finally:
            self.check_seconds += time.thread_time() - start
