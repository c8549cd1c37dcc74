"""`strategy="smc"`: sequential Monte Carlo, which corrects the bias of masking.

Each particle samples from the allowed tokens, and its weight takes an unbiased estimate of their
mass as a factor. As the particles grow in number, the text that is picked tends to a sample of the
model's distribution, conditioned on being accepted inside the budget.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.judges import Objection
from chopchop.decoding.meter import RowMeter
from chopchop.decoding.strategies.choice import TokenChoice
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.strategies.walk import BacktrackingWalk, Steps
from chopchop.decoding.verdicts import verdict_on


class Swarm:
    """The particles of one row. If they all die, `walk` finishes the last leader's text."""

    def __init__(
        self, walk: BacktrackingWalk, rules: TokenRules, meter: RowMeter, row: int, seed: int
    ) -> None:
        self._walk = walk
        self._rules = rules
        self._meter = meter
        self._row = row
        self._random = np.random.default_rng(seed)
        rules.start.set_lenient(True)
        self._particles = [rules.start] * meter.request.particles
        self._weights: NDArray[np.float64] = np.ones(len(self._particles))
        self._values: dict[TextPosition, Any] = {}
        self._refused: list[tuple[TextPosition, Objection]] = []
        self.leader = rules.start
        """The heaviest particle, when one was last alive."""

    def steps(self) -> Steps:
        while active := self._active():
            contexts = [self._rules.context(self._particles[i]) for i in active]
            logits = yield contexts
            for i, context, row in zip(active, contexts, logits, strict=True):
                self._advance(i, Draw(row, context, self._meter.request, self._random))
            if self._weights.any():
                self._weights /= self._weights.sum()
                self.leader = self._particles[int(self._weights.argmax())]
                self._resample_if_uneven()
        yield from self._finish()

    def _active(self) -> list[int]:
        return [i for i, p in enumerate(self._particles) if self._weights[i] and not p.is_end]

    def finished_texts(self) -> tuple[tuple[str, float], ...]:
        weights: dict[str, float] = defaultdict(float)
        for particle, weight in zip(self._particles, self._weights, strict=True):
            if particle.is_end and weight:
                weights[self._rules.whole_text(particle)] += float(weight)
        total = sum(weights.values())
        return tuple(sorted(((t, w / total) for t, w in weights.items()), key=lambda p: -p[1]))

    def _advance(self, i: int, draw: Draw) -> None:
        choice = TokenChoice(self._rules, self._meter, self._particles[i], draw)
        mass = choice.estimate_mass(self._random)
        child = choice.make()
        if child is not None:
            choice.record(child, self._row, mass=mass)
        if (
            child is None
            or child.length > self._meter.request.max_tokens
            or not self._passes(child)
        ):
            self._weights[i] = 0
            return
        self._particles[i] = child
        # Where the product underflows, the particle is still better than a dead one.
        self._weights[i] = max(self._weights[i] * mass, 1e-300)

    def _passes(self, position: TextPosition) -> bool:
        if not position.is_end:
            return True
        with self._meter.checking():
            verdict = verdict_on(self._rules.whole_text(position), self._meter.request.constraint)
        self._values[position] = verdict.value
        if verdict.objection is not None:
            self._refused.append((position, verdict.objection))
        return verdict.objection is None

    def _resample_if_uneven(self) -> None:
        """Systematic resampling, when the effective number of particles is under half."""
        count = len(self._particles)
        if 1 / np.square(self._weights).sum() >= count / 2:
            return
        totals = np.cumsum(self._weights)
        marks = (np.arange(count) + self._random.random()) / count * totals[-1]
        self._particles = [self._particles[i] for i in np.searchsorted(totals, marks)]
        self._weights = np.full(count, 1 / count)

    def _finish(self) -> Steps:
        walk = self._walk
        if self._weights.any():
            picked = self._particles[self._random.choice(len(self._particles), p=self._weights)]
            walk.value = self._values.get(picked)
            return walk.move_to(picked)
        yield from walk.take_over(self.leader, self._refused)
