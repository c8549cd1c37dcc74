"""`strategy="beam"`: the likeliest accepted texts, by the model's own probabilities.

Masking makes a forced token free: if the constraint allows one token, that gets probability 1. Here
a path pays what the model really gave each token. So a path that the constraint had to repair loses
to one that avoided the mistake, however long before the repair that was made.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from chopchop.decoding.meter import RowMeter
from chopchop.decoding.model import Logits
from chopchop.decoding.results import FinishedText
from chopchop.decoding.strategies.choice import LISTED_MISFITS, TokenChoice
from chopchop.decoding.strategies.position import TextPosition
from chopchop.decoding.strategies.rules import TokenRules
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.strategies.walk import TOKENS_WITHOUT_ENDING, BacktrackingWalk, Steps
from chopchop.decoding.verdicts import Verdict, verdict_on


@dataclass(eq=False)
class _Hypothesis:
    """A run of tokens, with the logarithm of its probability."""

    position: TextPosition
    log_probability: float
    untried: float = -math.inf
    """No child that has been left out has a higher log-probability than this."""
    is_cornered: bool = False
    """Whether the budget has refused so many of its tokens that it now only follows its witness."""


@dataclass(eq=False)
class _Finished:
    """A finished text. Each run of tokens that spells it adds to its probability."""

    best: _Hypothesis
    log_probability: float
    verdict: Verdict


class _ShortlistChoice(TokenChoice):
    """Once the budget refuses a beam's best tokens, only a few more are tried, and its witness.

    To learn that no other token fits takes a search for each. A beam that has run into the budget
    would repeat that at every step, so from then on it is cornered.
    """

    is_shortened = False

    def shorten(self, tokens: list[int]) -> None:
        """Leaves only these tokens, the ends, and the next token of the witness."""
        self.is_shortened = True
        others = np.ones(len(self._draw.scores), dtype=np.bool_)
        others[[*tokens, *self._rules.vocabulary.end_tokens]] = False
        with self._meter.checking():
            if (token := self._rules.next_of_witness(self._here).token) >= 0:
                others[token] = False
        self._draw.drop(others)

    def _candidate(self) -> int | None:
        here, draw = self._here, self._draw
        if self._misfits >= LISTED_MISFITS and here.anchor is here and not self.is_shortened:
            draw.drop(~self._mask)
            self.shorten([rival.token for rival in draw.rivals()])
        return super()._candidate()

    @property
    def has_cornered(self) -> bool:
        """A cap on white space shortens the list too, and that beam is free to go on."""
        return self.is_shortened and self._is_overruled


class BeamSearch:
    """The beams of one row. If no text of theirs is accepted, `walk` goes on from there.

    Each step keeps the `beams` likeliest of all the allowed next tokens, of which an end finishes
    its text. The search stops when that many texts are finished, and no beam is better than they.
    """

    def __init__(
        self, walk: BacktrackingWalk, rules: TokenRules, meter: RowMeter, row: int
    ) -> None:
        self._walk, self._rules, self._meter, self._row = walk, rules, meter, row
        self._request = meter.request
        self._finished: dict[str, _Finished] = {}
        self._expanded: list[_Hypothesis] = []
        self._reached: set[bytes] = set()
        """The texts of the hypotheses that have been expanded."""
        self._is_cut_off = False
        """Whether `max_tokens` has stopped a beam, which only the lack of a budget lets it do."""
        self.leader = rules.start
        """The best beam, when one was last alive."""

    def steps(self) -> Steps:
        request, live = self._request, [_Hypothesis(self._rules.start, 0.0)]
        rounds = 2 * (request.max_tokens + 2)
        while live and not self._is_decided(live) and (rounds := rounds - 1) >= 0:
            self._expanded += live
            self._reached.update(each.position.data_so_far() for each in live)
            self.leader = live[0].position
            live = yield from self._step(live, lambda child: True)
            while not live and (again := self._worth_another_look()) and (rounds := rounds - 1) > 0:
                live = yield from self._step(again, self._is_new)
        ranked = self._ranked()
        for _, text in ranked:
            if (spelled := self._finished[text]).verdict.objection is None:
                self._walk.value = spelled.verdict.value
                return self._walk.move_to(spelled.best.position)
        ends = [self._finished[text] for _, text in reversed(ranked)]
        refused = [(e.best.position, why) for e in ends if (why := e.verdict.objection) is not None]
        yield from self._walk.take_over(self.leader, refused)

    def candidates(self) -> tuple[FinishedText, ...]:
        """The best of the finished texts that no judge refuses."""
        passed = [
            (score, text, spelled)
            for score, text in self._ranked()
            if (spelled := self._finished[text]).verdict.objection is None
        ][: self._request.beams]
        total = np.logaddexp.reduce([spelled.log_probability for _, _, spelled in passed])
        return tuple(
            FinishedText(text, score, math.exp(each.log_probability - total), each.verdict.value)
            for score, text, each in passed
        )

    def _step(
        self, parents: list[_Hypothesis], is_wanted: Callable[[TextPosition], bool]
    ) -> Generator[list[list[int]], Logits, list[_Hypothesis]]:
        """One forward pass for all parents. It gives the next beams, the likeliest first."""
        contexts = [self._rules.context(parent.position) for parent in parents]
        logits, noise = (yield contexts), np.random.default_rng(0)
        families = [
            self._children(parent, Draw(row, context, self._request, noise), is_wanted)
            for parent, row, context in zip(parents, logits, contexts, strict=True)
        ]
        live, best_first = [], heapq.merge(*families, key=lambda child: -child.log_probability)
        for child in islice(best_first, self._request.beams):
            position, anchor = child.position, child.position.anchor
            if position.is_end:
                self._finish(child)
            elif position.length > self._request.max_tokens:
                self._is_cut_off = True
            elif anchor is None or position.length - anchor.length < TOKENS_WITHOUT_ENDING:
                live.append(child)
        return live

    def _children(
        self, parent: _Hypothesis, draw: Draw, is_wanted: Callable[[TextPosition], bool]
    ) -> Iterator[_Hypothesis]:
        """The allowed tokens, the likeliest first. Each is checked only when it is asked for."""
        parent.position.set_lenient(True)
        choice = _ShortlistChoice(self._rules, self._meter, parent.position, draw)
        # After healing has dropped tokens, these are the chances given how the prefix ends.
        log_total = draw.log_total()
        draw.pool(self._rules.vocabulary.end_tokens)
        rivals = draw.rivals()
        if parent.is_cornered and parent.position.anchor is parent.position:
            choice.shorten([])
        while (child := choice.make()) is not None:
            if is_wanted(child):
                choice.record(child, self._row)
                child.score, child.rivals = float(draw.scores[child.token]), rivals
                parent.untried = parent.log_probability + child.score - log_total
                is_cornered = parent.is_cornered or choice.has_cornered
                yield _Hypothesis(child, parent.untried, is_cornered=is_cornered)
            draw.drop(child.token)
        parent.untried = -math.inf

    def _finish(self, end: _Hypothesis) -> None:
        text = self._rules.whole_text(end.position)
        if (known := self._finished.get(text)) is None:
            with self._meter.checking():
                verdict = verdict_on(text, self._request.constraint)
            self._finished[text] = _Finished(end, end.log_probability, verdict)
            return
        known.log_probability = float(np.logaddexp(known.log_probability, end.log_probability))
        known.best = max(known.best, end, key=lambda each: each.log_probability)

    def _score(self, log_probability: float, length: int) -> float:
        """The end counts as a token."""
        return log_probability * math.exp(-self._request.length_penalty * math.log(length + 1))

    def _ranked(self) -> list[tuple[float, str]]:
        scores = [
            (self._score(each.log_probability, each.best.position.length), text)
            for text, each in self._finished.items()
        ]
        return sorted(scores, key=lambda pair: -pair[0])

    def _is_decided(self, live: list[_Hypothesis]) -> bool:
        """With a length penalty this is a guess, since likely tokens can raise a beam's score."""
        if len(self._finished) < self._request.beams:
            return False
        best = max(self._score(each.log_probability, each.position.length) for each in live)
        return best <= self._ranked()[self._request.beams - 1][0]

    def _worth_another_look(self) -> list[_Hypothesis]:
        """Where to go on, if the beams have run out with too few texts.

        The spellings `yes`, `ye` and `y` may have crowded out the choice `no`.
        """
        if self._is_cut_off or len(self._finished) >= self._request.beams:
            return []
        unexhausted = [each for each in self._expanded if each.untried > -math.inf]
        return heapq.nlargest(self._request.beams, unexhausted, key=lambda each: each.untried)

    def _is_new(self, child: TextPosition) -> bool:
        if child.is_end:
            return self._rules.whole_text(child) not in self._finished
        if (data := child.data_so_far()) in self._reached:
            return False
        with self._meter.checking():
            return data + self._rules.forced_text(child) not in self._reached
