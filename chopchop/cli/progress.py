"""The settings of tqdm that every command shares."""

from __future__ import annotations

import sys
from typing import NoReturn

from tqdm import tqdm

DELAY = 2.0
"""Seconds before a bar appears, so that short work shows none."""
LOG_INTERVAL = 10.0
"""Seconds between two updates when standard error is a log, which keeps every one of them."""


def progress_bar(
    work: str, unit: str, *, total: int | None = None, done: int = 0, quiet: bool = False
) -> tqdm[NoReturn]:
    """A bar on standard error that is erased at the end. Use it in a `with`."""
    return tqdm(
        desc=work,
        unit=f" {unit}",
        total=total,
        initial=done,
        disable=quiet,
        leave=False,
        delay=DELAY,
        mininterval=0.1 if sys.stderr.isatty() else LOG_INTERVAL,
    )
