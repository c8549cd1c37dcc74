"""The totals that the numbers at some paths can add up to under a schema, as intervals.

The intervals may hold more than can be reached, and never less.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from math import ceil, floor, inf

from chopchop.formats.json_schema import paths
from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.demands import ValueDemand
from chopchop.formats.json_schema.objects import RemainingMembers
from chopchop.formats.json_schema.paths import Path, Step
from chopchop.formats.json_schema.shapes import Reals
from chopchop.formats.json_schema.values import ValueKind

End = tuple[Fraction | float, int]
"""A number, and 1 for just above it or -1 for just below it."""
Totals = tuple[tuple[End, End], ...]
Paths = tuple[Path, ...]

_MANY = 64
"""Intervals, or items, from which on only the least and the most are kept."""


def exactly(number: Fraction) -> Totals:
    return (((number, 0), (number, 0)),)


ZERO = exactly(Fraction(0))


def _joined(intervals: Iterable[tuple[End, End]]) -> Totals:
    joined: list[tuple[End, End]] = []
    for low, high in sorted(intervals):
        if joined and low <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], high))
        else:
            joined.append((low, high))
    return tuple(joined) if len(joined) <= _MANY else ((joined[0][0], joined[-1][1]),)


def plus(left: Totals, right: Totals) -> Totals:
    def add(one: End, other: End) -> End:
        return one[0] + other[0], one[1] or other[1]

    return _joined((add(a, c), add(b, d)) for a, b in left for c, d in right)


def minus(left: Totals, right: Totals) -> Totals:
    return plus(left, tuple(((-b, -f), (-a, -e)) for (a, e), (b, f) in right))


def overlap(left: Totals, right: Totals) -> bool:
    return any(max(a, c) <= min(b, d) for a, b in left for c, d in right)


def inside(all_paths: Paths, step: Step) -> Paths:
    return tuple(rest for path in all_paths if (rest := paths.inside(path, step)) is not None)


def beyond(all_paths: Paths, step: Step) -> Paths:
    return tuple(filter(None, (paths.beyond(path, step) for path in all_paths)))


def of_value(demand: ValueDemand, at: Paths) -> Totals:
    if not at:
        return ZERO if demand.reasoner.possible(demand) else ()
    if () in at:
        parts = list(map(_of_numbers, demand.numbers))
        counted: tuple[ValueKind, ...] = (ValueKind.NUMBER,)
    else:
        states: list[RemainingItems | RemainingMembers] = [*demand.arrays, *demand.objects]
        parts, counted = (
            [of_rest(state, at) for state in states],
            (ValueKind.ARRAY, ValueKind.OBJECT),
        )
    parts += [ZERO] * any(demand.has(kind) for kind in ValueKind if kind not in counted)
    return _joined(interval for part in parts for interval in part)


def of_rest(state: RemainingItems | RemainingMembers, at: Paths) -> Totals:
    if not at or (state.shape if isinstance(state, RemainingItems) else state).most == 0:
        return ZERO
    return _of_items(state, at) if isinstance(state, RemainingItems) else _of_members(state, at)


def _of_numbers(reals: Reals) -> Totals:
    if reals.among is not None:
        return _joined(exactly(value)[0] for value in reals.among)
    numbers, step = reals.numbers, reals.numbers.multiple_of
    low: End = (-inf, 0) if numbers.low is None else (numbers.low, int(numbers.low_open))
    high: End = (inf, 0) if numbers.high is None else (numbers.high, -int(numbers.high_open))
    if step and numbers.low is not None:
        steps = numbers.low / step
        low = (step * (floor(steps) + 1 if numbers.low_open else ceil(steps)), 0)
    if step and numbers.high is not None:
        steps = numbers.high / step
        high = (step * (ceil(steps) - 1 if numbers.high_open else floor(steps)), 0)
    return ((low, high),)


def _of_items(state: RemainingItems, at: Paths) -> Totals:
    shape, so_far, index = state.shape, ZERO, 0
    ended: Totals = ()
    while True:
        if index >= shape.least:
            ended = _joined(ended + so_far)
        item = of_value(state.reasoner.demand(shape.rules_at(index)), inside(at, None))
        if index == shape.most or not item:
            return ended
        if index >= state.prefix and at == beyond(at, None):
            left = None if shape.most is None else shape.most - index
            return _joined(ended + plus(so_far, _repeated(item, shape.least - index, left)))
        so_far, at, index = plus(so_far, item), beyond(at, None), index + 1


def _repeated(item: Totals, least: int, most: int | None) -> Totals:
    """The totals of between `least` and `most` items."""
    totals: Totals = ()
    so_far, count = ZERO, 0
    while count <= (_MANY if most is None else min(most, _MANY)):
        if count >= least:
            totals = _joined(totals + so_far)
        before, so_far, count = so_far, plus(so_far, item), count + 1
        if count > 1 and len(so_far) == 1 and overlap(before, so_far):
            break  # There are no gaps from here on.
    if most is not None and count > most:
        return totals
    counts = (max(count, least), inf if most is None else most)
    (low, above), (high, below) = item[0][0], item[-1][1]
    lowest, highest = (
        pick(end and end * n for n in counts) for pick, end in ((min, low), (max, high))
    )
    return _joined((*totals, ((lowest, above), (highest, below))))


def _of_members(state: RemainingMembers, at: Paths) -> Totals:
    plan, totals = state.plan, ZERO
    unnamed = [path[0] for path in at if path[0] != paths.EVERY and path[0] not in plan.bits]
    for name in dict.fromkeys(plan.listed(state.open) + unnamed):
        if rest := inside(at, name):
            value = of_value(plan.value(name), rest)
            owed = plan.bits.get(name, 0) & state.owed
            totals = plus(totals, value if owed else _joined(value + ZERO))
    if rest := inside(at, paths.EVERY):
        for key, _ in state.others():
            if value := of_value(plan.value(key), rest):
                totals = plus(totals, _repeated(value, 0, state.most))
    return totals
