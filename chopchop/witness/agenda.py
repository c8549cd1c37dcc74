"""The order in which the search for a witness takes its steps."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any, Final

_BYTES_PER_DISCREPANCY: Final = 4
"""A second choice is tried before a first choice that is more than this much longer."""
_DISCREPANCIES_PER_FRAME: Final = 2
"""In the mixed order, going back into an inner rule counts for this many second choices."""
_STALLED: Final = 40
"""Steps without progress after which the search stops trusting its first order."""
_MOST_INHERITED: Final = 32
"""Work with this many discrepancies is as good as never done, so more are not passed down."""


class Subtree:
    """A subtree that the search is writing. Each task belongs to one.

    `depth` is that of the rule, left open by the text, for which it is written. `cost` and
    `discrepancies` are what the plans around it add to its own.
    """

    __slots__ = ("cost", "depth", "discrepancies", "inner")

    def __init__(self, depth: float, cost: int, discrepancies: int) -> None:
        self.depth, self.cost, self.discrepancies = depth, cost, discrepancies
        self.inner: list[Subtree] = []
        """The subtrees that were begun for its holes."""

    def demote(self) -> None:
        """Once a subtree has one tree, any more work on it can only give a second choice."""
        todo = [self]
        for subtree in todo:
            if subtree.discrepancies < _MOST_INHERITED:
                subtree.discrepancies += 1
                todo.extend(subtree.inner)


class SearchTask:
    """One step that is still to be taken: `step(*arguments)`."""

    __slots__ = (
        "arguments", "cost", "inherited", "is_taken", "number", "own", "owner", "rest", "step",
    )  # fmt: skip

    def __init__(
        self,
        owner: Subtree,
        cost: int,
        rest: int,
        discrepancies: int,
        step: Callable[..., None],
        arguments: tuple[Any, ...],
    ) -> None:
        self.owner, self.step, self.arguments = owner, step, arguments
        self.cost = cost
        """The fewest bytes that an ending through this step can have, as far as is known."""
        self.rest = rest
        """The part of `cost` that is still to be written. It breaks ties of `cost`."""
        self.own, self.inherited = discrepancies, owner.discrepancies
        self.number = 0
        self.is_taken = False


_Entry = tuple[float, float, int, int, SearchTask]


class Agenda:
    """A priority queue of tasks, under three orders.

    The first order goes outwards: it prefers the outermost open rule that has been reached, and
    there the shortest plan. That nearly always succeeds at once. If it stalls, the fault may be an
    earlier choice in an inner rule. Then it takes turns with an order by discrepancies alone, and
    with a mix of the two.
    """

    def __init__(self) -> None:
        self._queues: list[list[_Entry]] = [[]]
        self.added = 0

    def add(self, task: SearchTask) -> None:
        self.added = task.number = self.added + 1
        for order, queue in enumerate(self._queues):
            heappush(queue, _entry(order, task))

    def take(self, idle_steps: int) -> SearchTask | None:
        if idle_steps > _STALLED and len(self._queues) == 1:
            for order in (1, 2):
                self._queues.append([_entry(order, entry[4]) for entry in self._queues[0]])
                heapify(self._queues[order])
        queue = self._queues[idle_steps % 3 if idle_steps > _STALLED else 0]
        while queue:
            task = heappop(queue)[4]
            if task.is_taken:
                continue
            task.is_taken = True
            if task.owner.discrepancies <= task.inherited:
                return task
            # Its subtree has been demoted since it was added, so it takes a later place.
            self.add(
                SearchTask(task.owner, task.cost, task.rest, task.own, task.step, task.arguments)
            )
        return None


def _entry(order: int, task: SearchTask) -> _Entry:
    depth, discrepancies = task.owner.depth, task.own + task.inherited
    if order == 0:
        cost = task.cost + _BYTES_PER_DISCREPANCY * discrepancies
        return depth, float(cost), task.rest, task.number, task
    if order == 1:
        mixed = _DISCREPANCIES_PER_FRAME * depth + discrepancies
        return mixed, float(task.cost), task.rest, task.number, task
    return float(discrepancies), depth, task.cost, task.number, task
