"""`Effort`: the bound on one search for a witness, with everything that the search does counted."""

from __future__ import annotations

from math import inf
from time import monotonic
from typing import Final

_STEPS_PER_PATIENCE: Final = 3
"""A search may stall and recover, or start again after a detour. All of it gets this multiple."""
_STEPS_PER_CLOSED_RULE: Final = 100
"""Steps that are free if they close an open rule, so that a deeply nested text can be finished."""
_BYTES_PER_STEP: Final = 4
"""Reading this many bytes takes about as long as one step of the search."""
_ENTRIES_PER_STEP: Final = 2
"""A step usually adds fewer entries than this to the pruners' store. One that adds more has run
many pruners, so the entries have a bound of their own, which holds both time and memory."""
_FREE_ENTRIES: Final = 50_000
"""A constraint that has read nothing yet may add this many entries in its very first steps."""


class Effort:
    """Counts the steps of a search, and says when it must give up.

    `patience` is the number of steps that it may take in a row without progress. `longest` is the
    length in bytes beyond which an ending is of no use. It also gives up after `seconds`.
    """

    __slots__ = ("_allowed", "_deadline", "_entries", "gave_up", "longest", "patience", "spent")

    def __init__(self, patience: int, longest: int, seconds: float = inf) -> None:
        self._deadline = monotonic() + seconds
        self.patience, self.longest = patience, longest
        self.spent = 0
        self._entries = 0
        self.gave_up = False
        """Whether a search stopped early. If none did, "not found" means that there is none."""
        self._allowed = _STEPS_PER_PATIENCE * patience

    def spend(self, steps: int) -> bool:
        """Counts `steps`, and returns whether the search may go on."""
        self.spent += steps
        if self.spent > self._allowed or (self._deadline < inf and monotonic() > self._deadline):
            self.gave_up = True
            return False
        return True

    def spend_on_entries(self, entries: int) -> bool:
        """Counts what a step added to the store, and returns whether the search may go on."""
        self._entries += entries
        if self._entries > _FREE_ENTRIES + _ENTRIES_PER_STEP * self._allowed:
            self.gave_up = True
            return False
        return True

    def spend_on_reading(self, length: int) -> bool:
        return self.spend(1 + length // _BYTES_PER_STEP)

    def note_progress(self, steps: int) -> None:
        """A rule that the text had left open was closed, at the cost of `steps`."""
        self._allowed += min(steps, _STEPS_PER_CLOSED_RULE)
