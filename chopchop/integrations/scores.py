"""Between torch's logits, on their own device, and the constraint, on the CPU."""

from collections.abc import Sequence

import numpy as np
import torch

from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores


def on_cpu(scores: torch.Tensor) -> Scores:
    return scores.detach().float().cpu().numpy()


def masked(scores: torch.Tensor, kept: Sequence[Mask]) -> torch.Tensor:
    """The scores, with minus infinity for each token that its row does not keep.

    Where an earlier processor has banned all the kept tokens of a row, the constraint wins, and
    those tokens become equally likely.
    """
    mask = torch.from_numpy(np.stack(kept)).to(scores.device)
    scores = scores.masked_fill(~mask, -torch.inf)
    if (starved := scores.amax(dim=-1, keepdim=True).isneginf()).any():
        scores.masked_fill_(mask & starved, 0.0)
    return scores
