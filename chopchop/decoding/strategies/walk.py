"""`strategy="mask"`: one text, token by token, which backs up when it has to."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from chopchop.decoding.meter import Meter, Stop
from chopchop.decoding.model import Logits
from chopchop.decoding.results import Backtrack, BacktrackReason, Listener
from chopchop.decoding.strategies.budget import Budget
from chopchop.decoding.strategies.choice import COSTLY_REFUSALS, Choice
from chopchop.decoding.strategies.position import Position
from chopchop.decoding.strategies.rules import Rules
from chopchop.decoding.strategies.sampling import Draw

Steps = Generator[list[list[int]], Logits, None]
"""A strategy yields the sequences whose logits it needs, and is sent those logits."""

REFUSALS_ONCE_FORCED = 3
"""After a forced token there is rarely a choice left, and each search is dear."""
DEAD_ENDS_PER_START = 4
"""With no witness to go by, the fault may be far back: so many dead ends, then a new start."""


class Walk:
    """The noise of a position depends on its tokens alone. So a run that comes back to one draws
    the same order again, and leaves its old path only where a discount or a refusal makes it."""

    def __init__(self, rules: Rules, meter: Meter, row: int, seed: int, emit: Listener) -> None:
        self._rules = rules
        self._meter = meter
        self._request = request = meter.request
        self._row = row
        self._seed = seed
        self._emit = emit
        self.budget: Budget | None = None
        if request.budget and request.constraint is not None:
            with meter.checking():
                self.budget = Budget(rules, request.max_tokens, request.constraint.limits)
        self.read_value = getattr(request.constraint, "read_value", None)
        self.here = rules.start
        self.value: Any = None
        self._discounts: dict[int, dict[int, float]] = {}
        self._starts = 0
        self._careful_until = 0

    def steps(self) -> Steps:
        while not self.here.is_end:
            context = self._rules.context(self.here)
            logits = yield [context]
            noise = np.random.default_rng([self._seed, self._starts, self.here.key % 2**64])
            self._step(Draw(logits[0], context, self._request, noise))

    def move_to(self, position: Position) -> None:
        """Go on from a position that was reached without sending events."""
        self.here = position
        for step in position.steps():
            self._emit(step)

    def _step(self, draw: Draw) -> None:
        here, budget = self.here, self.budget
        choice = Choice(self._rules, self._meter, here, draw)
        draw.discount(self._discounts.get(here.key, {}))
        if self._leaves_for_low_mass(choice, draw):
            return
        if budget is not None and self._is_careful(budget):
            child = choice.make(budget.veto, self._patience())
        else:
            child = choice.make()
        forced = child is None
        if child is None:
            if budget is None or not budget.is_anchor(here):
                return self._leave_dead_end()
            child = budget.next_of_witness(here)
        if child.length > self._request.max_tokens:
            raise Stop("max_tokens")
        choice.record(child, self._row, forced=forced)
        if self.read_value is not None:
            child.share = draw.share(child.token)
        self._enter(child)

    def _is_careful(self, budget: Budget) -> bool:
        """Whether each candidate needs a witness, so that there will be no backing up."""
        return budget.is_anchor(self.here) and (
            budget.is_near(self.here)
            or self.here.length < self._careful_until
            or not self._may_backtrack
        )

    def _patience(self) -> int:
        """How many candidates may fail a search here, before the held witness is followed."""
        here = self.here
        if here.length == self._request.max_tokens and not self._rules.is_healing(here):
            return 1
        return REFUSALS_ONCE_FORCED if here.step and here.step.forced else COSTLY_REFUSALS

    def _enter(self, child: Position) -> None:
        if child.is_end and self.read_value is not None:
            try:
                self.value = self.read_value(self.here.whole_text())
            except ValueError:
                return self._leave_refused_value(child)
        if self.budget is not None and not child.is_end:
            with self._meter.checking():
                reason = self.budget.inspect(child)
                anchor = self.budget.last_anchor(child) if reason else None
            if anchor is not None:
                self._careful_until = child.length
                if anchor is not self.here:
                    self._back_to(anchor, "budget" if reason == "budget" else "dead_end")
                return
        self.here = child
        if child.step is not None:
            self._emit(child.step)

    @property
    def _may_backtrack(self) -> bool:
        return self._meter.backtracks < self._request.max_backtracks

    def _leaves_for_low_mass(self, choice: Choice, draw: Draw) -> bool:
        """Discount the last token by the mass that is allowed after it, if that is too little."""
        here, least = self.here, self._request.min_mass
        if not least or here.matcher is None or here.parent is None or not self._may_backtrack:
            return False
        if here.token in self._discounts.get(here.parent.key, ()):
            return False
        discounts = self._discounts.get(here.key, {})
        likeliest = int(draw.probabilities.argmax())
        if not discounts and choice.probability(likeliest) >= least:
            with self._meter.checking():
                if self._rules.follow(here, likeliest) != "constraint":
                    return False  # The usual case, and it needs no mask.
        lost = sum(choice.probability(token) * (1 - kept) for token, kept in discounts.items())
        if (mass := choice.allowed_mass - lost) >= least:
            return False
        self._discount(here, mass)
        self._back_to(here.parent, "low_mass")
        return True

    def _leave_dead_end(self) -> None:
        here = self.here
        with self._meter.checking():
            anchor = None if self.budget is None else self.budget.last_anchor(here)
        if anchor is not None:
            self._careful_until = here.length + 1
            if anchor is not here:
                self._discount(here, 0)
                self._back_to(anchor, "dead_end")
        elif here.parent is None or not self._may_backtrack:
            raise Stop("dead_end")
        else:
            self._discount(here, 0)
            if (self._meter.backtracks + 1) % DEAD_ENDS_PER_START:
                self._back_to(here.parent, "dead_end")
            else:
                self._start_again("dead_end")

    def _leave_refused_value(self, end: Position) -> None:
        """Take the refused text's probability out of each token on its path, and draw anew."""
        if not self._may_backtrack:
            raise Stop("dead_end")
        lost = 1.0
        for position in reversed(end.path()[1:]):
            if position.token >= 0:
                self._discount(position, 1 - lost)
                lost *= position.share or 1.0
        if not self._request.temperature:  # Greedy would only vary the last few tokens.
            self._request = replace(self._request, temperature=1.0)
            self._seed = self._request.seed or 0
        self._start_again("value")

    def _discount(self, position: Position, factor: float) -> None:
        assert position.parent is not None
        discounts = self._discounts.setdefault(position.parent.key, {})
        discounts[position.token] = discounts.get(position.token, 1.0) * factor

    def _start_again(self, reason: BacktrackReason) -> None:
        self._starts += 1
        self._careful_until = 0
        self._back_to(self._rules.start, reason)

    def _back_to(self, position: Position, reason: BacktrackReason) -> None:
        self._meter.backtracks += 1
        if self.budget is not None and not self._may_backtrack:
            with self._meter.checking():  # The last return has to be to an anchor.
                position = self.budget.last_anchor(position) or position
        self.here = position
        self._emit(Backtrack(self._row, position.length, position.whole_text(), reason))
