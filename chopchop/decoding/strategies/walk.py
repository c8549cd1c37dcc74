"""`strategy="mask"`: one text, token by token, which backs up when it has to."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from chopchop.constraint.judges import Objection
from chopchop.decoding.meter import RowMeter, Stop
from chopchop.decoding.model import Logits, shared_length
from chopchop.decoding.results import Backtrack, BacktrackReason, Listener, Step
from chopchop.decoding.strategies.choice import TokenChoice
from chopchop.decoding.strategies.forced import forced_tokens
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.revisions import Revisions
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.verdicts import verdict_on

Steps = Generator[list[list[int]], Logits, None]
"""A strategy yields the sequences whose logits it needs, and is sent those logits."""

TOKENS_WITHOUT_ENDING = 128
"""So far past the last anchor, "no ending was found" is taken to mean that there is none."""
DEAD_ENDS_PER_START = 4
"""With no witness to go by, the fault may be far back: so many dead ends, then a new start."""


class BacktrackingWalk:
    """Writes one text. Its matcher keeps the budget, and it backs up where that is not enough.

    Far from the end, the matcher takes a token even if the search for an ending after it gave up.
    If no later search succeeds, the walk returns to its last anchor (see `TextPosition`), and takes
    only tokens with a known ending until it is past the trouble.

    The noise at a position depends on its tokens alone. So a run that comes back to one draws the
    same order again, and leaves its old path only where a discount or a refusal makes it.
    """

    def __init__(
        self,
        rules: TokenRules,
        meter: RowMeter,
        row: int,
        seed: int,
        emit: Listener,
        encode: Callable[[str], list[int]],
    ) -> None:
        self._encode = encode
        self._rules = rules
        self._meter = meter
        self._request = meter.request
        self._row = row
        self._seed = seed
        self._emit = emit
        self.here = rules.start
        self.value: Any = None
        self.objection: Objection | None = None
        """Set while the text so far is one that a judge has refused."""
        self._refused_end = rules.start
        self._revisions = Revisions(rules, meter, row)
        self._discounts: dict[int, dict[int, float]] = {}
        """By a position's key, factors on the probabilities of tokens that led nowhere from it."""
        self._starts = 0
        self._careful_until = 0

    def steps(self) -> Steps:
        while not self.here.is_end:
            if self.objection is not None:
                yield from self._revise()
                continue
            self._write_forced_text()
            context = self._rules.context(self.here)
            logits = yield [context]
            noise = np.random.default_rng([self._seed, self._starts, self.here.key % 2**64])
            self._step(Draw(logits[0], context, self._request, noise))

    def move_to(self, position: TextPosition) -> None:
        """Go on from a position that was reached without sending events."""
        self.here = position.settled()
        for step in self.here.steps():
            self._emit(step)

    def take_over(
        self, leader: TextPosition, refused: Sequence[tuple[TextPosition, Objection]]
    ) -> Steps:
        """Goes on for a strategy that has no accepted text.

        It backs up from the last of the ends that a judge has `refused`, or finishes the `leader`.
        """
        for end, objection in refused:
            self._revisions.add(end, objection)
        if refused:
            self._refused_end, self.objection = refused[-1]
            assert self._refused_end.parent is not None
            self.move_to(self._refused_end.parent)
        elif leader.anchor is not None:
            self.move_to(leader.anchor)
        else:
            raise Stop("max_tokens" if leader.length == self._request.max_tokens else "dead_end")
        yield from self.steps()

    def _write_forced_text(self) -> None:
        """The model is not asked about these tokens. It reads them all in its next forward pass."""
        if self._request.measure_mass or self._request.min_mass:
            return  # Both need the model's probabilities at every token.
        with self._meter.checking():
            text = self._rules.forced_text(self.here)
            tokens = forced_tokens(text, self._rules.vocabulary, self._encode)
        for token in tokens[: self._request.max_tokens - self.here.length]:
            if (here := self.here).key in self._discounts:
                return
            here.set_lenient(not self._is_careful())
            with self._meter.checking():
                child = self._rules.follow(here, token)
            if not isinstance(child, TextPosition) or child.is_end:
                return
            self._meter.count_try()
            lap = self._meter.lap()
            child.step = Step(self._row, here.length, token, child.text, check_seconds=lap)
            self._enter(child)
            if self.here is not child:
                return

    def _step(self, draw: Draw) -> None:
        here = self.here
        here.set_lenient(not self._is_careful())
        choice = TokenChoice(self._rules, self._meter, here, draw)
        draw.discount(self._discounts.get(here.key, {}))
        if self._leaves_for_low_mass(choice, draw):
            return
        is_spent = here.length == self._request.max_tokens and not self._rules.is_healing(here)
        if is_spent and self._rules.has_budget and here.anchor is None:
            raise Stop("max_tokens")
        child = choice.make()
        forced = child is None
        if child is None:
            if here.anchor is not here:
                return self._leave_dead_end()
            with self._meter.checking():
                child = self._rules.next_of_witness(here)
        if child.length > self._request.max_tokens:
            raise Stop("max_tokens")
        choice.record(child, self._row, forced=forced)
        self._enter(child)

    def _is_careful(self) -> bool:
        """Whether each token needs a known ending, so that there will be no backing up."""
        return self.here.length < self._careful_until or not self._may_backtrack

    def _enter(self, child: TextPosition) -> None:
        if child.is_end:
            with self._meter.checking():
                self.objection, self.value = verdict_on(
                    self._rules.whole_text(child), self._request.constraint
                )
            if self.objection is not None:
                self._revisions.add(child, self.objection)
                self._refused_end = child
                return
            child = self._settle(child)
        if (anchor := child.anchor) is not None and anchor is not child:
            is_spent = child.length == self._request.max_tokens
            if is_spent or child.length - anchor.length >= TOKENS_WITHOUT_ENDING:
                with self._meter.checking():
                    has_long_ending = self._rules.search_in_full(child)
                if child.anchor is not child:
                    self._careful_until = child.length
                    return self._back_to(anchor, "budget" if has_long_ending else "dead_end")
        self.here = child
        if child.step is not None:
            self._emit(child.step)

    def _settle(self, end: TextPosition) -> TextPosition:
        """Takes back what the model wrote of the suffix."""
        end = end.settled()
        assert end.parent is not None
        if end.parent.data_so_far() != self.here.data_so_far():
            self._emit(Backtrack(self._row, end.length, end.parent.whole_text(), "suffix"))
        return end

    @property
    def _may_backtrack(self) -> bool:
        return self._meter.backtracks < self._request.max_backtracks

    def _leaves_for_low_mass(self, choice: TokenChoice, draw: Draw) -> bool:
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
        if here.anchor is not None:
            self._careful_until = here.length + 1
            self._discount(here, 0)
            self._back_to(here.anchor, "dead_end")
        elif here.parent is None or not self._may_backtrack:
            raise Stop("dead_end")
        else:
            self._discount(here, 0)
            if (self._meter.backtracks + 1) % DEAD_ENDS_PER_START:
                self._back_to(here.parent, "dead_end")
            else:
                self._start_again("dead_end")

    def _revise(self) -> Steps:
        """Leaves a text that a judge has refused, by another token at some earlier position."""
        child = (yield from self._revisions.next()) if self._may_backtrack else None
        if child is None:
            self._give_up()
        assert child.parent is not None
        ours, theirs = self.here.path(), child.parent.path()
        shared = shared_length([p.token for p in ours], [p.token for p in theirs])
        objection, self.objection, self.here = self.objection, None, theirs[shared - 1]
        self._meter.backtracks += 1
        self._careful_until = 0
        text = self.here.whole_text()
        self._emit(Backtrack(self._row, self.here.length, text, "value", objection))
        for position in theirs[shared:]:
            self.here = position
            if position.step is not None:
                self._emit(position.step)
        self._enter(child)

    def _give_up(self) -> NoReturn:
        """Leaves the very text that the judge refused, which may end short of the last token."""
        self.here = replace(self._settle(self._refused_end), is_end=False, step=None)
        if self.here.text:
            self._emit(Step(self._row, self.here.length, self.here.token, self.here.text))
        raise Stop("dead_end")

    def _discount(self, position: TextPosition, factor: float) -> None:
        assert position.parent is not None
        discounts = self._discounts.setdefault(position.parent.key, {})
        discounts[position.token] = discounts.get(position.token, 1.0) * factor

    def _start_again(self, reason: BacktrackReason) -> None:
        self._starts += 1
        self._careful_until = 0
        self._back_to(self._rules.start, reason)

    def _back_to(self, position: TextPosition, reason: BacktrackReason) -> None:
        self._meter.backtracks += 1
        if not self._may_backtrack:  # The last return has to be to an anchor.
            position = position.anchor or position
        self.here = position
        self._emit(Backtrack(self._row, position.length, position.whole_text(), reason))
