"""The budget of a matcher: how far its end is, and when to look for a witness again."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.limits import Limits

_QUICK_STEPS = 2_000
_MARGIN = 96
_MARGIN_PER_TOKEN = 3
"""The end is far while more is left than `_MARGIN`, and this much for each token of the witness."""
_GROWTH = 16
"""Tokens by which one token is taken to lengthen the witness, on average, between two searches."""


def quick_steps(limits: Limits) -> int:
    """The bound on a search that is one of many."""
    return min(_QUICK_STEPS, limits.witness_steps)


class Outlook(NamedTuple):
    """What is known of the ending at one position."""

    plan: tuple[int, ...] | None
    """Tokens that finish the text inside the budget, if the end is near."""
    free: int
    """Tokens that may be taken before the next search. With no plan, 0 means that one failed."""

    @classmethod
    def of(cls, plan: list[int] | None, left: int) -> Outlook:
        if plan is None or len(plan) > left:
            return cls(None, 0)
        spare = left - _MARGIN - _MARGIN_PER_TOKEN * len(plan)
        return cls(None, 1 + spare // (1 + _GROWTH)) if spare > 0 else cls(tuple(plan), 0)
