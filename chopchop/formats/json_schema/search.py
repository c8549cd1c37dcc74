"""The search for a member of a set that is defined by way of other sets, and perhaps itself."""

from collections import deque
from collections.abc import Generator, Iterator
from operator import itemgetter
from typing import Any, Protocol

from chopchop.formats.json_schema.allowance import StepAllowance

_FAIRNESS = 64
"""Once in so many steps, the oldest goal has its turn."""
_STEPS_FOR_A_WAY = 8
_VALUES_FOR_A_STEP = 2
"""Members share their parts, so a few ways can make one that is too large even to compare."""


class ValueSet(Protocol):
    """A set of values."""

    def ways(self) -> Iterator["Way"]: ...


Way = Generator[ValueSet, Any, Any]
"""An attempt at a member. It yields other goals, and is sent a member of each that has one."""


def given(member: object) -> Way:
    yield from ()
    return member


def find(
    root: ValueSet, known: dict[ValueSet, Any], sizes: dict[int, int], allowance: StepAllowance
) -> Any:
    """A member of `root`, or `None`: a least fixpoint, depth first.

    `known` keeps the results, and `sizes` the number of values in each, by its `id`. Unlike the
    ways of `space.solver`, a way here sees each part's member before it names the next part, as
    `uniqueItems` needs.
    """
    if root in known:
        return known[root]
    waiting: dict[ValueSet, list[tuple[ValueSet, Way]]] = {root: []}
    untried = deque([(root, root.ways())])
    steps = 0
    while untried:
        # `uniqueItems` in a recursive schema makes new goals without end, so be fair to old ones.
        oldest = (steps := steps + 1) % _FAIRNESS == 0
        goal, ways = untried.popleft() if oldest else untried.pop()
        if goal not in waiting or (way := next(ways, None)) is None:
            continue
        untried.append((goal, ways))
        ready = [(goal, way, None)]
        while ready:
            goal, way, member = ready.pop()
            allowance.spend(_STEPS_FOR_A_WAY)
            try:
                needed = way.send(member)
            except StopIteration as stop:
                member = known.setdefault(goal, stop.value)
                if isinstance(member, tuple | frozenset):
                    parts = member if isinstance(member, tuple) else map(itemgetter(1), member)
                    size = sizes[id(member)] = sum(sizes.get(id(part), 1) for part in parts)
                    allowance.spend(size // _VALUES_FOR_A_STEP)
                if goal is root:
                    return member
                ready += [(*waiter, member) for waiter in waiting.pop(goal, ())]
                continue
            if needed in known:
                if (member := known[needed]) is not None:
                    ready.append((goal, way, member))
                continue
            if needed not in waiting:
                untried.append((needed, needed.ways()))
            waiting.setdefault(needed, []).append((goal, way))
    known.update(dict.fromkeys(waiting))
    return None
