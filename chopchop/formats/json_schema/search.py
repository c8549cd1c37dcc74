"""The search for a member of a set that is defined by way of other sets, and perhaps itself."""

from collections import deque
from collections.abc import Generator, Iterator
from typing import Any, Protocol

from chopchop.limits import Limits

_FAIRNESS = 64


class Goal(Protocol):
    """A set of values."""

    def ways(self) -> Iterator["Way"]: ...


Way = Generator[Goal, Any, Any]
"""An attempt at a member. It yields other goals, and is sent a member of each that has one."""


def given(member: object) -> Way:
    yield from ()
    return member


def find(root: Goal, known: dict[Goal, Any], limits: Limits) -> Any:
    """A member of `root`, or `None`: a least fixpoint, depth first. `known` keeps the results."""
    if root in known:
        return known[root]
    waiting: dict[Goal, list[tuple[Goal, Way]]] = {root: []}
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
            try:
                needed = way.send(member)
            except StopIteration as stop:
                member = known.setdefault(goal, stop.value)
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
        if len(waiting) > limits.automaton_states:
            raise limits.exceeded("automaton_states", "states to find a value for a schema")
    known.update(dict.fromkeys(waiting))
    return None
