"""Where to write another token, once a judge has refused a finished text.

Suppose that the model wrote `x = 1`, and found `y` nearly as likely as `x`. Then `y` is a *rival*
of `x`, and the next text starts with it. Every rival is used once, so no run of tokens is written
twice. The rivals along all refused texts compete, so the likeliest texts come first.
"""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from chopchop.constraint.judges import Objection
from chopchop.decoding.meter import RowMeter
from chopchop.decoding.model import Logits
from chopchop.decoding.results import Step
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.sampling import RIVALS, Draw, Rival
from chopchop.decoding.verdicts import blamed_span, is_respelling

RETURNS_PER_OFFSET = 4
"""An offset that is blamed repeatedly may not be the cause, so one return in so many ignores it."""

_Search = Generator[list[list[int]], Logits, TextPosition | None]


@dataclass(eq=False)
class _Junction:
    """A position on the way to a refused text, with the tokens that are still to be tried there."""

    position: TextPosition
    rivals: list[Rival]
    """The likeliest is first."""
    base: float
    """Added to a rival's score, this gives its log odds against the first text that was refused."""
    rest: bytes
    """How the refused text went on."""
    is_too_late: bool
    """Whether the judge blamed an earlier word, which no token here can change."""
    has_more: bool
    """Whether there are rivals beyond those that were kept, which takes a forward pass to find."""
    floor: float
    """No such rival has a higher score."""
    has_ended: bool = False
    """Whether a refused text ends here."""
    seen: set[int] = field(default_factory=set)
    respellings: list[Rival] = field(default_factory=list)
    """Rivals that would most likely lead to the same text again. They are tried last."""

    @property
    def is_open(self) -> bool:
        return bool(self.rivals) or self.has_more

    @property
    def rank(self) -> tuple[int, float]:
        """The junction of the lowest rank is tried first."""
        if not self.is_open:
            return 2, -self.base - self.respellings[0].score
        return self.is_too_late, -self.base - (self.rivals[0].score if self.rivals else self.floor)


class Revisions:
    """Collects the refused texts of one row, and says how the next text leaves one of them."""

    def __init__(self, rules: TokenRules, meter: RowMeter, row: int) -> None:
        self._rules, self._meter, self._row = rules, meter, row
        self._junctions: dict[int, _Junction] = {}
        """By the key of the position."""
        self._blamed: list[_Junction] = []
        """The junctions in the word that the latest objection points at."""
        self._returns: Counter[int] = Counter()

    def add(self, end: TextPosition, objection: Objection) -> None:
        path = end.path()
        data = end.data_so_far()
        span = blamed_span(data[: end.cut], objection, len(path[0].data))
        starts = accumulate(len(position.data) for position in path)
        self._blamed, odds = [], 0.0
        for (position, child), start in zip(pairwise(path), starts, strict=False):
            if (junction := self._junctions.get(position.key)) is None:
                junction = self._junctions[position.key] = _Junction(
                    position,
                    list(child.rivals),
                    base=odds - child.score,
                    rest=data[start : start + 256],
                    is_too_late=span is not None and start > span.stop,
                    has_more=len(child.rivals) == RIVALS,
                    floor=child.rivals[-1].score if child.rivals else -np.inf,
                )
            junction.seen.add(child.token)
            junction.has_ended |= child.is_end
            odds = min(odds, junction.base + child.score)
            is_reached = span is not None and (child.is_end or start + len(child.data) > span.start)
            if span is not None and is_reached and start <= span.stop:
                self._blamed.append(junction)
        if self._blamed:
            self._returns[key := self._blamed[0].position.key] += 1
            if self._returns[key] % RETURNS_PER_OFFSET == 0:
                self._blamed = []

    def next(self) -> _Search:
        """The position after the most promising rival that may be written, if one is left."""
        for junction in self._in_order():
            self._meter.check_time()
            if junction.has_more and not junction.rivals:
                context = self._rules.context(junction.position)
                self._refill(junction, (yield [context])[0], context)
            elif (child := self._try_one(junction)) is not None:
                return child
        return None

    def _in_order(self) -> Iterator[_Junction]:
        """Yields a junction once for each thing that is to be tried there."""
        for junction in self._blamed:
            while junction.is_open:
                yield junction
        left = [
            junction
            for junction in self._junctions.values()
            if junction.is_open or junction.respellings
        ]
        heap = sorted((junction.rank, age, junction) for age, junction in enumerate(left))
        while heap:
            _, age, junction = heapq.heappop(heap)
            yield junction
            if junction.is_open or junction.respellings:
                heapq.heappush(heap, (junction.rank, age, junction))

    def _refill(self, junction: _Junction, logits: Logits, context: list[int]) -> None:
        draw = Draw(logits, context, self._meter.request, np.random.default_rng(0))
        with self._meter.checking():
            draw.drop(~self._rules.mask(junction.position) | self._rules.blank_tokens())
        for token in [*junction.seen, *(rival.token for rival in junction.respellings)]:
            draw.drop(token)
        junction.rivals, junction.has_more = list(draw.rivals()), False

    def _try_one(self, junction: _Junction) -> TextPosition | None:
        here, is_last_resort = junction.position, not junction.rivals
        rival = (junction.rivals or junction.respellings).pop(0)
        if rival.token in junction.seen:
            return None
        if not is_last_resort and is_respelling(
            self._rules.added_by(here, rival.token), junction.rest
        ):
            junction.respellings.append(rival)
            return None
        junction.seen.add(rival.token)
        self._meter.count_try()
        here.set_lenient(False)
        with self._meter.checking():
            child = self._rules.follow(here, rival.token)
        if not isinstance(child, TextPosition) or child.length > self._meter.request.max_tokens:
            return None
        # This may be the last backtrack, so the text must be able to finish without another.
        is_adrift = child.anchor not in (None, child)
        if is_adrift or (child.is_end and junction.has_ended):
            return None
        child.score = rival.score
        if child.is_end or child.length > here.length:
            child.step = Step(
                self._row,
                here.length,
                child.token,
                child.text,
                probability=rival.probability,
                check_seconds=self._meter.lap(),
                is_end=child.is_end,
            )
        return child
