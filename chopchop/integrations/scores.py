"""Applies masks to logits, on their own device."""

import numpy as np
import torch
from numpy.typing import NDArray


def masked(scores: torch.Tensor, allowed: NDArray[np.bool_]) -> torch.Tensor:
    """The scores, with minus infinity for each forbidden token.

    Where an earlier processor has banned every allowed token of a row, the constraint wins, and
    those tokens become equally likely.
    """
    mask = torch.from_numpy(allowed).to(scores.device)
    scores = scores.masked_fill(~mask, -torch.inf)
    starved = scores.amax(dim=-1, keepdim=True).isneginf()
    return scores.masked_fill_(mask & starved, 0.0)
