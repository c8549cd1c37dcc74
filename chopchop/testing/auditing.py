"""`audit`: hold a constraint to an oracle on random texts, and report small examples of faults."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from random import Random

from chopchop import ChopChopError, Constraint
from chopchop.testing.auditor import Auditor, OutOfTime
from chopchop.testing.neighbours import neighbours
from chopchop.testing.reports import Audit, AuditEnd
from chopchop.testing.sampling import MaskWalker, pieces

_NEIGHBOURS_PER_ROUND = 2
_NEIGHBOURS_AT_FIRST = 30
"""These are tried however few the rounds are."""
_CANDIDATES_PER_NEIGHBOUR = 10
"""Most candidates are not in the grammar. This many of them count as one neighbour."""
_ORDINARY_LENGTH = 500
"""A text with more characters is changed less often, in proportion, so no round gets slower."""


def audit(
    constraint: Constraint,
    oracle: Callable[[str], bool],
    *,
    samples: int = 200,
    size: int = 30,
    seed: int = 0,
    examples: Iterable[str] = (),
    dead_ends: bool = True,
    time_limit: float | None = None,
    on_progress: Callable[[int], None] = lambda done: None,
) -> Audit:
    """Compare `constraint` with `oracle`, which says whether a text of the grammar is right.

    `samples` is the number of rounds. `examples` are judged, and changed in many small ways. After
    `time_limit` seconds, or at Ctrl-C, the report holds what has been found so far.
    """
    if not isinstance(constraint, Constraint):
        raise ChopChopError(f"an audit needs a Constraint, not a {type(constraint).__name__}")
    if not callable(oracle):
        raise ChopChopError(f"an oracle is a function from text to bool, not {oracle!r}")
    for name, number in (("samples", samples), ("size", size)):
        if not isinstance(number, int) or number < 1:
            raise ChopChopError(f"{name} must be a positive integer, not {number!r}")
    if time_limit is not None and not (isinstance(time_limit, int | float) and time_limit > 0):
        raise ChopChopError(f"time_limit must be a positive number of seconds, not {time_limit!r}")
    texts = list(examples) if isinstance(examples, Iterable) else [examples]
    if isinstance(examples, str) or not all(isinstance(text, str) for text in texts):
        raise ChopChopError(f"examples is a collection of texts, not {examples!r:.80}")
    auditor = Auditor(constraint, oracle, time_limit, dead_ends)
    stop_reason: AuditEnd = "samples"
    try:
        try:
            rounds = _Rounds(constraint, auditor, texts, size, Random(seed))
            for sample in range(samples):
                rounds.play()
                on_progress(sample + 1)
        except OutOfTime:
            stop_reason = "time_limit"
        auditor.shrink()
    except OutOfTime:
        stop_reason = "time_limit"
    except KeyboardInterrupt:
        stop_reason = "interrupted"
    return auditor.report(stop_reason)


class _Rounds:
    """Chooses the texts that an audit tries."""

    def __init__(
        self,
        constraint: Constraint,
        auditor: Auditor,
        examples: list[str],
        size: int,
        random: Random,
    ) -> None:
        self._constraint, self._auditor, self._sampler = constraint, auditor, auditor.sampler
        self._examples, self._size, self._random = examples, size, random
        for number, text in enumerate(examples, 1):
            auditor.judge_example(number, text)
        words = [word for text in examples for word in pieces(text) if word.isalnum()]
        self._walker = MaskWalker(constraint, self._sampler, words)
        self._neighbours = deque(map(self._neighbours_of, examples))
        self._explored = set(examples)
        self._credit = float(_NEIGHBOURS_AT_FIRST if examples else 0)

    def play(self) -> None:
        auditor, random = self._auditor, self._random
        self._try_neighbours()
        auditor.judge(self._sampler.text(random, self._size))
        with auditor.skipping_limits():
            auditor.finish(self._walker.prefix(random, self._size, auditor.seconds_left))
        for known in (auditor.right, self._examples or auditor.novel or auditor.right):
            with auditor.skipping_limits():
                if text := self._one_of(known):
                    auditor.judge(self._sampler.changed(text, known, random))
        with auditor.skipping_limits():
            self._aim()
        if auditor.coverage.unreached:
            auditor.judge(auditor.missing.search(random, auditor.seconds_left()))
        with auditor.skipping_limits():
            self._finish_refused()

    def _one_of(self, texts: list[str]) -> str | None:
        text = self._random.choice(texts) if texts else ""
        return text if self._random.random() * len(text) < _ORDINARY_LENGTH else None

    def _neighbours_of(self, text: str) -> Iterator[str]:
        return neighbours(text, self._sampler.signs, self._random)

    def _try_neighbours(self) -> None:
        """Those of the examples in turn, and then of the texts that reached something new."""
        self._credit += _NEIGHBOURS_PER_ROUND
        while self._credit > 0:
            if not self._neighbours:
                fresh = [text for text in self._auditor.novel if text not in self._explored]
                if not fresh:
                    self._credit = 0
                    return
                self._explored.update(fresh)
                self._neighbours += map(self._neighbours_of, fresh)
            if (text := next(self._neighbours[0], None)) is None:
                self._neighbours.popleft()
                continue
            cost = max(1, len(text) / _ORDINARY_LENGTH)
            self._credit -= cost / _CANDIDATES_PER_NEIGHBOUR
            with self._auditor.skipping_limits():
                if self._sampler.syntax.accepts(text):
                    self._credit -= cost
                    self._neighbours.rotate(-1)
                    self._auditor.judge(text)

    def _aim(self) -> None:
        """Takes a text that came close to an unreached branch, and changes or continues it."""
        auditor, random = self._auditor, self._random
        if not (unreached := auditor.coverage.unreached):
            return
        target = random.choice(unreached)
        near = next(filter(None, map(auditor.reaching.get, target.approaches)), auditor.right)
        if not (text := self._one_of(near)):
            return
        if random.random() < 0.5:
            start = text[: random.choice([len(text), random.randint(0, len(text))])]
            auditor.finish(self._walker.prefix(random, self._size, auditor.seconds_left, start))
        changed = self._sampler.changed(text, auditor.right or near, random, target.names)
        auditor.judge(changed)

    def _finish_refused(self) -> None:
        """Cuts the latest refused text where it is refused, and finishes it from there.

        A refusal that comes late leaves a dead end just before it. Otherwise the witness is a
        right text that keeps a part of a random change, which is seldom right as a whole.
        """
        if text := self._one_of(self._auditor.refused[-1:]):
            lengths, realizable = range(len(text) + 1), self._constraint.realizable
            refused = bisect_left(lengths, True, key=lambda length: not realizable(text[:length]))
            self._auditor.finish(text[: refused - 1] if refused else None)
