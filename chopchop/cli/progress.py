"""A line on standard error that says what long work is doing. Short work shows nothing."""

import shutil
import sys
import threading
import time
from typing import Self

_CLEAR = "\r\x1b[K"


class Progress:
    """A terminal gets one line, redrawn and at last erased. A log gets a line now and then."""

    def __init__(self, work: str, *, quiet: bool = False, delay: float = 2.0) -> None:
        self._work, self._detail = work, ""
        self._quiet, self._delay = quiet, delay
        self._stream = sys.stderr
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> Self:
        if not self._quiet:
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        if not self._quiet:
            self._thread.join()

    def update(self, detail: str) -> None:
        self._detail = detail

    def _report(self) -> None:
        started, is_terminal = time.monotonic(), self._stream.isatty()
        if self._stop.wait(self._delay):
            return
        while True:
            line = f"{self._work} ({time.monotonic() - started:.0f} s) {self._detail}".rstrip()
            # A model's text must not drive the terminal.
            line = "".join(c if c.isprintable() else " " for c in line)
            width = shutil.get_terminal_size().columns - 1
            self._write(_CLEAR + line[:width] if is_terminal else line + "\n")
            if self._stop.wait(0.1 if is_terminal else 10):
                break
        if is_terminal:
            self._write(_CLEAR)

    def _write(self, text: str) -> None:
        print(text, end="", file=self._stream, flush=True)
