"""What flow analysis asks of a subtree: the context that its value goes into, or a range for it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from chopchop.analysis.algebra import reason_of
from chopchop.analysis.intervals import EVERYTHING, Interval, Unknown
from chopchop.automata import decimals
from chopchop.automata.texts import Texts, Words
from chopchop.space.nodes import Empty, Join

if TYPE_CHECKING:
    from chopchop.analysis.flow import Flow

Summary = tuple[Any, ...]
"""Values that between them hold every value of a space."""


class Frame(NamedTuple):
    """A node with a summary for each child, and the index of the child that is being written."""

    constructor: type[Join]
    children: tuple[Summary, ...]
    hole: int

    def filled(self, summary: Summary) -> Frame:
        children = (*self.children[: self.hole], summary, *self.children[self.hole + 1 :])
        return Frame(self.constructor, children, self.hole)


Loop = tuple[Frame, ...]
"""Under left recursion, any number of these frames may lie between a subtree and its parent."""


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """For any domain: a value is wanted if the condition may hold once the frames are applied."""

    condition: Callable[[Any], object]
    outer: Context | None = field(default=None, repr=False)
    frame: Frame | None = None
    loop: Loop = ()
    depth: int = 0
    """How many frames of a loop have been entered one by one."""

    def admits(self, flow: Flow, summary: Summary) -> bool:
        context = self
        while context.outer and context.frame and summary:
            if context.loop:
                summary = context._wrapped(flow, summary)
            summary = flow.joined(flow.results(context.frame.filled(summary)))
            context = context.outer
        return any(map(self.condition, summary))

    def _wrapped(self, flow: Flow, summary: Summary) -> Summary:
        def grow(old: Summary) -> Summary:
            frames = (frame.filled(_fitting(old, frame)) for frame in self.loop)
            return flow.widened(old, [value for frame in frames for value in flow.results(frame)])

        assert self.frame is not None
        return _fitting(flow.fixpoint(summary, grow), self.frame)

    def inward(self, flow: Flow, frame: Frame, loop: Loop, depth: int) -> Context:
        return Context(self.condition, self, frame, loop, depth)

    def reason(self, value: Any) -> str | None:
        return reason_of(value)


def _fitting(summary: Summary, frame: Frame) -> Summary:
    """Without the words that the frame's hole never has."""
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

    def admits(self, flow: Flow, summary: Summary) -> bool:
        return any(
            not isinstance(value, Interval)
            or (self.bounds.meet(value) and not (self.no_zero and value == 0))
            for value in summary
        )

    def inward(self, flow: Flow, frame: Frame, loop: Loop, depth: int) -> Range | None:
        if (bounds := self._through(flow, frame, self.bounds)) is None:
            return None
        if loop:
            return Range(
                flow.fixpoint(bounds, lambda old: self._grown(flow, loop, old)), None, loop
            )
        if 0 not in bounds or not _is_numeric(frame):
            return Range(bounds, depth=depth)
        results = flow.results(frame.filled((Interval(0),)))
        if possible := flow.joined(results):
            return Range(bounds, self.no_zero if possible == (0,) else None, depth=depth)
        return Range(
            bounds,
            next(filter(None, map(reason_of, results)), "zero is not allowed here"),
            depth=depth,
        )

    def _grown(self, flow: Flow, loop: Loop, old: Interval) -> Interval:
        for frame in loop:
            if old != EVERYTHING and (inner := self._through(flow, frame, old)):
                old = old.widen(old.join(inner))
        return old

    @staticmethod
    def _through(flow: Flow, frame: Frame, wanted: Interval) -> Interval | None:
        """Where the hole's value must lie for the frame's to be in `wanted`."""
        if wanted == EVERYTHING or not _is_numeric(frame):
            return EVERYTHING
        [hole] = frame.children[frame.hole]
        results = flow.results(frame.filled((Unknown(hole),)))
        # Zero is tried by itself, since a fold may test for it before it divides.
        zeros = flow.results(frame.filled((Interval(0),))) if 0 in hole else []
        found = [Interval(0) for v in zeros if isinstance(v, Interval) and v.meet(wanted)]
        for value in results:
            if type(value) is not Empty:
                origin = value.origin(wanted) if isinstance(value, Interval) else EVERYTHING
                found += [origin] if origin else []
        return flow.joined(found)[0].meet(hole) if found else None

    def numerals(self, bounds: Interval) -> Texts:
        if (both := bounds.meet(self.bounds)) is None:
            return Words(())
        low, high = (None if isinstance(end, float) else end for end in (both.low, both.high))
        return decimals.between(low, high, without_zero=bool(self.no_zero))

    def reason(self, value: Any) -> str | None:
        return reason_of(value) or (self.no_zero if value == 0 else None)


Want = Context | Range


def _is_numeric(frame: Frame) -> bool:
    summary = frame.children[frame.hole]
    return len(summary) == 1 and isinstance(summary[0], Interval)
