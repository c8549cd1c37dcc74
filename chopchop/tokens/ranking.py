"""Ids in the order of their scores, sorted only as far as they are asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chopchop.errors import ChopChopError

Scores = NDArray[np.floating[Any]]

_FIRST_BATCH, _GROWTH = 32, 16
"""Ids are sorted in batches: this many first, and each later batch this many times as large."""


def as_scores(scores: Any, size: int) -> Scores:
    """The scores of the first `size` ids, from a list, a NumPy array or a torch tensor."""
    if hasattr(scores, "detach"):
        scores = scores.detach().cpu()
        scores = scores if scores.element_size() >= 4 else scores.float()  # NumPy has no bfloat16.
    array = np.asarray(scores)
    if array.ndim != 1 or not len(array) or array.dtype.kind not in "fiub":
        raise ChopChopError(
            f"scores are one number for each id, not an array of {array.dtype} "
            f"with the shape {array.shape}"
        )
    return array[:size] if array.dtype.kind == "f" else array[:size].astype(np.float64)


def descending(scores: Scores) -> Iterator[int]:
    """The indexes of `scores`, from the highest score down. Of equal ones, the lowest is first."""
    if not len(scores):
        return
    best = int(scores.argmax())
    if scores[best] != scores[best]:  # NumPy takes the first NaN for the maximum.
        raise ChopChopError(f"the score of id {best} is NaN")
    yield best
    given, count = 1, _FIRST_BATCH
    while given < len(scores):
        if count < len(scores):
            top = np.flatnonzero(scores > np.partition(scores, -count)[-count])
        else:
            top = np.arange(len(scores))
        yield from top[np.argsort(-scores[top], kind="stable")][given:].tolist()
        given, count = max(given, len(top)), count * _GROWTH
