"""Between torch's logits, on their own device, and the constraint, on the CPU."""

from collections.abc import Sequence

import torch

from chopchop.integrations.samplers import TokenIds
from chopchop.tokens.ranking import Scores


def on_cpu(scores: torch.Tensor) -> Scores:
    return scores.detach().float().cpu().numpy()


def masked(scores: torch.Tensor, kept: Sequence[TokenIds]) -> torch.Tensor:
    """The scores, with minus infinity for each token that its row does not keep.

    Where an earlier processor has banned all the kept tokens of a row, the constraint wins, and
    those tokens become equally likely.
    """
    narrowed = torch.full_like(scores, -torch.inf)
    for row, tokens in enumerate(kept):
        ids = torch.as_tensor(tokens, device=scores.device)
        values = scores[row, ids]
        narrowed[row, ids] = values.masked_fill(values.max().isneginf(), 0.0)
    return narrowed
