"""What flow analysis asks of a subtree: the context that its value goes into, or a range for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from math import floor
from typing import Any

from chopchop.analysis.algebra import reason_of
from chopchop.analysis.intervals import EVERYTHING, Bound, Interval, TracedInterval
from chopchop.analysis.summaries import SummarizedNode, Summary, SummaryAlgebra
from chopchop.automata import decimals
from chopchop.automata.texts import Texts, Words
from chopchop.space.nodes import Empty

_CHECKED_HEIGHT = 256
"""Every context up to this height is checked. A check applies all the frames above it."""
_CHECKS_PER_DOUBLING = 4
"""Higher contexts are checked only this often as the height doubles, so the time stays linear."""
_FINEST = 10**100
"""Numerals are narrowed to this precision. The cost of a bound is cubic in its digits."""

Loop = tuple[SummarizedNode, ...]
"""Under left recursion, any number of these frames may lie between a subtree and its parent."""


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """For any domain: a value is wanted if the condition may hold once the frames are applied."""

    condition: Callable[[Any], object]
    outer: Context | None = field(default=None, repr=False)
    frame: SummarizedNode | None = None
    loop: Loop = ()
    depth: int = 0
    """How many frames of a loop have been entered one by one."""
    height: int = 0
    """How many frames lie above."""

    def admits(self, fold: SummaryAlgebra, summary: Summary) -> bool:
        """Whether some value in `summary` may be wanted."""
        stride = (1 << self.height.bit_length()) // (2 * _CHECKS_PER_DOUBLING)
        if self.height > _CHECKED_HEIGHT and self.height % stride:
            return bool(summary)
        context = self
        while context.outer and context.frame and summary:
            if context.loop:
                summary = context._wrapped(fold, summary)
            summary = fold.joined(fold.results(context.frame.filled(summary)))
            context = context.outer
        return any(map(self.condition, summary))

    def _wrapped(self, fold: SummaryAlgebra, summary: Summary) -> Summary:
        def grow(old: Summary) -> Summary:
            frames = (frame.filled(_fitting(old, frame)) for frame in self.loop)
            return fold.widened(old, [value for frame in frames for value in fold.results(frame)])

        assert self.frame is not None
        return _fitting(fold.fixpoint(summary, grow), self.frame)

    def inward(
        self, fold: SummaryAlgebra, frame: SummarizedNode, loop: Loop, depth: int
    ) -> Context:
        """What is wanted of the hole of `frame`, if this is wanted of the node."""
        return Context(self.condition, self, frame, loop, depth, self.height + 1)

    def reason(self, value: Any) -> str | None:
        return reason_of(value)


def _fitting(summary: Summary, frame: SummarizedNode) -> Summary:
    """`summary`, without the words that the frame's hole never has."""
    possible = frame.children[frame.hole]
    return tuple(v for v in summary if not isinstance(v, str) or v in possible)


@dataclass(frozen=True, slots=True)
class Range:
    """For intervals: the fold's arithmetic is run backwards, so that equal needs look equal."""

    bounds: Interval = EVERYTHING
    no_zero: str | None = None
    """Why zero is not wanted, where it is refused as a divisor."""
    loop: Loop = field(default=(), hash=False)
    depth: int = 0

    def admits(self, fold: SummaryAlgebra, summary: Summary) -> bool:
        return any(
            not isinstance(value, Interval)
            or (self.bounds.meet(value) and not (self.no_zero and value == 0))
            for value in summary
        )

    def inward(
        self, fold: SummaryAlgebra, frame: SummarizedNode, loop: Loop, depth: int
    ) -> Range | None:
        if (bounds := self._through(fold, frame, self.bounds)) is None:
            return None
        if loop:
            return Range(
                fold.fixpoint(bounds, lambda old: self._grown(fold, loop, old)), None, loop
            )
        if 0 not in bounds or not _is_numeric(frame):
            return Range(bounds, depth=depth)
        results = fold.results(frame.filled((Interval(0),)))
        if possible := fold.joined(results):
            return Range(bounds, self.no_zero if possible == (0,) else None, depth=depth)
        return Range(
            bounds,
            next(filter(None, map(reason_of, results)), "zero is not allowed here"),
            depth=depth,
        )

    def _grown(self, fold: SummaryAlgebra, loop: Loop, old: Interval) -> Interval:
        for frame in loop:
            if old != EVERYTHING and (inner := self._through(fold, frame, old)):
                old = old.widen(old.join(inner))
        return old

    @staticmethod
    def _through(fold: SummaryAlgebra, frame: SummarizedNode, wanted: Interval) -> Interval | None:
        """Where the hole's value must lie for the frame's to be in `wanted`."""
        if wanted == EVERYTHING or not _is_numeric(frame):
            return EVERYTHING
        [hole] = frame.children[frame.hole]
        results = fold.results(frame.filled((TracedInterval(hole),)))
        # Zero is tried by itself, since a fold may test for it before it divides.
        zeros = fold.results(frame.filled((Interval(0),))) if 0 in hole else []
        found = [Interval(0) for v in zeros if isinstance(v, Interval) and v.meet(wanted)]
        for value in results:
            if type(value) is not Empty:
                origin = value.origin(wanted) if isinstance(value, Interval) else EVERYTHING
                found += [origin] if origin else []
        return fold.joined(found)[0].meet(hole) if found else None

    def numerals(self, bounds: Interval) -> Texts:
        if (both := bounds.meet(self.bounds)) is None:
            return Words(())
        low, minus_high = _rounded_down(both.low), _rounded_down(-both.high)
        high = None if minus_high is None else -minus_high
        return decimals.between(low, high, without_zero=bool(self.no_zero))

    def reason(self, value: Any) -> str | None:
        return reason_of(value) or (self.no_zero if value == 0 else None)


Want = Context | Range


def _rounded_down(bound: Bound) -> int | Fraction | None:
    """A lower bound of moderate length, or `None` for no bound."""
    if isinstance(bound, float) or bound < -_FINEST:
        return None
    if bound.denominator > _FINEST:
        bound = Fraction(floor(bound * _FINEST), _FINEST)
    return min(bound, _FINEST)


def _is_numeric(frame: SummarizedNode) -> bool:
    summary = frame.children[frame.hole]
    return len(summary) == 1 and isinstance(summary[0], Interval)
