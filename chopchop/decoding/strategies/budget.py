"""The budget: when to look for a witness, and how far to back up when none fits.

An *anchor* is a position with a witness that fits. A run that can always return to an anchor can
always finish, so the searches between anchors may be as rare as we like.
"""

import warnings

from chopchop.decoding.results import RefusalReason
from chopchop.decoding.strategies.position import Position
from chopchop.decoding.strategies.rules import Rules
from chopchop.errors import BudgetError
from chopchop.limits import Limits
from chopchop.witness.budget import quick_steps

NEAR = 8
"""With fewer spare tokens than this, every candidate needs a witness."""
STRIDE = 64
"""The most tokens between two searches."""
PATIENCE = 128
"""Tokens past the last anchor at which "no witness found" is taken for a dead end."""
LAST_TOKENS = 64
"""With fewer tokens left only a short witness will do, so every search is quick."""


class Budget:
    def __init__(self, rules: Rules, max_tokens: int, limits: Limits) -> None:
        self._rules = rules
        self._quick_steps = quick_steps(limits)
        self._max_tokens = max_tokens
        start = rules.start
        first = start if rules.healed is None else rules.extend(start, rules.healed)
        if first.witness is None:
            start.witness = None
            warnings.warn(
                "no witness was found at the start, so this run may not finish inside max_tokens",
                stacklevel=2,
            )
        elif len(first.witness) > max_tokens:
            raise BudgetError(len(first.witness), max_tokens)
        elif rules.healed is not None:
            start.witness = [rules.healed, *first.witness]

    def spare(self, position: Position) -> int:
        """Tokens left over after the witness, which is searched for. Negative if none fits."""
        if position.witness is None:
            return -1
        needed = len(position.witness) - self._rules.is_healing(position)
        return self._max_tokens - position.length - needed

    def is_anchor(self, position: Position) -> bool:
        return position.is_searched and self.spare(position) >= 0

    def is_near(self, anchor: Position) -> bool:
        return self.spare(anchor) < NEAR

    def veto(self, position: Position) -> RefusalReason | None:
        """Why the run cannot be sure to finish from a position, if it cannot."""
        if position.length > self._max_tokens:
            return "budget"
        parent = position.parent
        held = parent.witness if parent is not None and self.is_anchor(parent) else None
        if held and held[0] == position.token and not position.is_searched:
            position.witness = held[1:]  # A new search might fail, or find a longer one.
        if self._max_tokens - position.length < LAST_TOKENS:
            self._search_quickly(position)
        if position.witness is None:
            return "dead_end"
        return "budget" if self.spare(position) < 0 else None

    def inspect(self, position: Position) -> RefusalReason | None:
        """Search for a witness if one is due, and say why the run must back up, if it must."""
        anchor, searched = self._landmarks(position)
        left = self._max_tokens - position.length
        stride = min(STRIDE, left if anchor is None else self.spare(anchor) // 4)
        if anchor is not None:  # A search that fails is dear, so each doubles the distance.
            stride = max(stride, min(STRIDE, searched.length - anchor.length))
        if left and position.length - searched.length < stride:
            return None
        is_routine = anchor is None or position.length - anchor.length < PATIENCE
        if is_routine and stride > 1:
            self._search_quickly(position)
        reason = self.veto(position)
        if anchor is None:
            return None
        if reason == "dead_end" and left and is_routine:
            return None  # The search is bounded, and may well succeed further on.
        return reason

    def last_anchor(self, position: Position) -> Position | None:
        """An anchor on the way here whose successor is none, by bisection. May be `position`."""
        if self.veto(position) is None:
            return position
        anchor, _ = self._landmarks(position)
        if anchor is None:
            return None
        path = position.path()
        good, bad = path.index(anchor), len(path) - 1
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (middle, bad) if self.veto(path[middle]) is None else (good, middle)
        return path[good]

    def _search_quickly(self, position: Position) -> None:
        if not position.is_searched and position.matcher is not None:
            position.witness = position.matcher.witness(self._quick_steps)

    def _landmarks(self, position: Position) -> tuple[Position | None, Position]:
        """The latest known anchor, and the latest position at which a search was made."""
        searched: Position | None = None
        earlier: Position | None = position
        while earlier is not None and not self.is_anchor(earlier):
            searched = searched or (earlier if earlier.is_searched else None)
            earlier = earlier.parent
        return earlier, searched or earlier or self._rules.start

    def next_of_witness(self, anchor: Position) -> Position:
        """One step along the witness that is held, or the end if it is empty."""
        if not anchor.witness:
            return anchor.ended_by(min(self._rules.vocabulary.end_tokens, default=-1))
        child = self._rules.extend(anchor, anchor.witness[0])
        child.witness = anchor.witness[1:]
        return child
