"""The choice of one token: try the model's candidates in order until one may be written."""

from collections.abc import Callable
from functools import cached_property

from chopchop.decoding.meter import Meter
from chopchop.decoding.results import Refusal, RefusalReason, Step
from chopchop.decoding.strategies.position import Position
from chopchop.decoding.strategies.rules import Rules
from chopchop.decoding.strategies.sampling import Draw, Mask

COSTLY_REFUSALS = 16
"""Tokens that the constraint allows and something else refuses, before a position is given up.
No mask holds those refusals, so without a bound the whole vocabulary might be tried."""
FAILED_SEARCH = 6
"""How many of those a search counts for if it finds nothing, for it has run to its limit."""

Veto = Callable[[Position], RefusalReason | None]


class Choice:
    def __init__(self, rules: Rules, meter: Meter, here: Position, draw: Draw) -> None:
        self._rules = rules
        self._meter = meter
        self._here = here
        self._draw = draw
        self._refused: list[Refusal] = []
        self._tries = 0
        self._healing_mass = 1.0
        if rules.is_healing(here):
            extensions = rules.healing_tokens()
            draw.drop(~extensions)
            self._healing_mass = float(draw.probabilities[extensions].sum()) or 1.0

    @cached_property
    def _mask(self) -> Mask:
        with self._meter.checking():
            return self._rules.mask(self._here)

    @cached_property
    def allowed_mass(self) -> float:
        return min(1.0, float(self._draw.probabilities[self._mask].sum()) / self._healing_mass)

    def probability(self, token: int) -> float:
        return float(self._draw.probabilities[token]) / self._healing_mass

    def make(self, veto: Veto | None = None, patience: int = COSTLY_REFUSALS) -> Position | None:
        """The position after the first candidate that passes the rules and the veto, if any."""
        draw = self._draw
        if self._meter.request.truncates:
            draw.drop(~self._mask)
            draw.truncate()
        while patience > 0:
            if len(self._refused) == self._meter.request.mask_after:
                draw.drop(~self._mask)
            if (token := draw.best()) is None:
                break
            self._meter.count_try()
            self._tries += 1
            with self._meter.checking():
                outcome = self._rules.follow(self._here, token)
                if isinstance(outcome, Position) and veto is not None and not outcome.is_end:
                    outcome = veto(outcome) or outcome
            if isinstance(outcome, Position):
                return outcome
            data = self._rules.vocabulary.tokens[token] or b""
            self._refused.append(Refusal(token, data.decode(errors="replace"), outcome))
            draw.drop(token)
            if outcome == "ignored" and data.isspace() and not self._rules.is_healing(self._here):
                draw.drop(self._rules.blank_tokens())
            if outcome != "constraint":
                patience -= FAILED_SEARCH if outcome == "dead_end" else 1
        return None

    def record(self, child: Position, row: int, *, forced: bool = False) -> None:
        """Give the chosen position its step."""
        if child.length == self._here.length and not child.is_end:
            return
        child.step = Step(
            row,
            self._here.length,
            child.token,
            child.text,
            tries=self._tries + forced,
            refused=tuple(self._refused),
            forced=forced or any(refusal.why == "budget" for refusal in self._refused),
            probability=self.probability(child.token) if child.token >= 0 else None,
            allowed_mass=self.allowed_mass if self._meter.request.measures_mass else None,
            check_seconds=self._meter.lap(),
            is_end=child.is_end,
        )
