"""The choice of one token: the first candidate, in sampled order, that may be written."""

from functools import cached_property

import numpy as np

from chopchop.decoding.meter import RowMeter
from chopchop.decoding.results import Refusal, Step
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.sampling import Draw, with_gumbel_noise
from chopchop.decoding.strategies.truncation import Cutoffs, Truncation
from chopchop.tokens.masks import Mask
from chopchop.tokens.ranking import Scores

LISTED_MISFITS = 4
"""Refusals by the budget or a cap that are listed in a step. To say why the budget refused takes a
second search, so after this many the matcher is just asked for its best token."""


class TokenChoice:
    """Picks the token that `Matcher.best` would pick from the draw's order.

    The first few candidates are judged here, one by one, so that the step can list what was refused
    and why. If many are refused, the matcher's own ranking takes over.
    """

    def __init__(self, rules: TokenRules, meter: RowMeter, here: TextPosition, draw: Draw) -> None:
        self._rules = rules
        self._meter = meter
        self._here = here
        self._draw = draw
        self._refused: list[Refusal] = []
        self._tries = self._misfits = 0
        self._is_overruled = False
        """Whether the budget has refused a token that the model would have written."""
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
        """What the model gives the tokens that the constraint allows. It takes a mask."""
        return self._mass(self._mask)

    def estimate_mass(self, noise: np.random.Generator) -> float:
        """An unbiased estimate of the mass of the tokens that may be written, from a few checks.

        This is the weight of adaptive weighted rejection sampling (Lipkin et al., 2025). Sample
        without replacement up to an allowed token, put that one back, and go on up to a second.
        The estimate is the mass that was left at the first, over one more than all the refusals.
        """
        scores, refusals = self._draw.scores.copy(), 0
        masses = []
        for _ in range(2):
            keys = with_gumbel_noise(scores, noise)
            if (token := self._first_allowed(keys)) is None:
                return 0.0
            refused = keys > keys[token]
            scores[refused] = -np.inf
            refusals += int(refused.sum())
            masses.append(self._mass(scores > -np.inf))
        return masses[0] / (1 + refusals)

    def probability(self, token: int) -> float:
        return float(self._draw.probabilities[token]) / self._healing_mass

    def make(self) -> TextPosition | None:
        """The position after the first candidate that the rules and the cutoffs take, if any."""
        draw, truncation = self._draw, self._truncation()
        while (token := self._candidate()) is not None:
            with self._meter.checking():
                is_kept = truncation is None or truncation.keeps(token)
            if not is_kept:
                draw.drop(draw.scores <= draw.scores[token])
            elif (child := self._try(token)) is not None:
                if truncation is not None and truncation.found and self._rules.has_budget:
                    # The token may be among the best only because the budget refuses a better one.
                    with self._meter.checking():
                        best = self._rules.follow(self._here, int(draw.scores.argmax()))
                    self._is_overruled |= best == "budget"
                return child
        return None

    def record(
        self, child: TextPosition, row: int, *, forced: bool = False, mass: float | None = None
    ) -> None:
        """Gives the chosen position its step. `mass` is an estimate of the allowed mass."""
        if self._meter.request.constraint is not None and not forced:
            child.score, child.rivals = float(self._draw.scores[child.token]), self._draw.rivals()
        if child.length == self._here.length and not child.is_end:
            return
        child.step = Step(
            row,
            self._here.length,
            child.token,
            child.text,
            tries=self._tries + forced,
            refused=tuple(self._refused),
            forced=forced or self._is_overruled,
            probability=self.probability(child.token) if child.token >= 0 else None,
            allowed_mass=self.allowed_mass if self._meter.request.measure_mass else mass,
            check_seconds=self._meter.lap(),
            is_end=child.is_end,
        )

    def _mass(self, tokens: Mask) -> float:
        return min(1.0, float(self._draw.probabilities[tokens].sum()) / self._healing_mass)

    def _truncation(self) -> Truncation | None:
        request, rules, here = self._meter.request, self._rules, self._here
        if not request.truncates:
            return None
        scores = self._draw.scores.copy()
        cutoffs = Cutoffs(request.top_k or 0, 1 if request.top_p is None else request.top_p)
        return Truncation(scores, cutoffs, rules.ranked(here, scores), lambda: rules.mask(here))

    def _candidate(self) -> int | None:
        if len(self._refused) == self._meter.request.mask_after:
            self._draw.drop(~self._mask)
        if self._misfits < LISTED_MISFITS:
            return self._draw.best()
        return self._first_allowed(self._draw.keys)

    def _first_allowed(self, keys: Scores) -> int | None:
        with self._meter.checking():
            return next(self._rules.ranked(self._here, keys), None)

    def _try(self, token: int) -> TextPosition | None:
        self._meter.count_try()
        self._tries += 1
        with self._meter.checking():
            outcome = self._rules.follow(self._here, token)
        if isinstance(outcome, TextPosition):
            return outcome
        data = self._rules.vocabulary.tokens[token] or b""
        self._refused.append(Refusal(token, data.decode(errors="replace"), outcome))
        self._draw.drop(token)
        self._misfits += outcome != "constraint"
        self._is_overruled |= outcome == "budget"
        if outcome == "ignored" and data.isspace() and not self._rules.is_healing(self._here):
            self._draw.drop(self._rules.blank_tokens())
        return None
