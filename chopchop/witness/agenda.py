"""The order in which the search for a witness takes its steps."""

from __future__ import annotations

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from typing import Any, Final

BYTE: Final = 8
HINTED_BYTE: Final = 1
"""What a byte weighs in the order of plans. A long text that a hint asks for is likelier to help
than the many short ones that it would otherwise wait for."""
_DISCREPANCY: Final = 4 * BYTE
"""A second choice is tried before a first choice that weighs more than this much more."""
_DISCREPANCIES_PER_FRAME: Final = 2
"""In the mixed order, going back into an inner rule counts for this many second choices."""
_STALLED: Final = 40
"""Steps without progress after which the search stops trusting its first order."""
_RELUCTANCE: Final = 150
"""Steps without progress after which it also takes the tasks that it has put aside."""
_MOST_INHERITED: Final = 32
"""Work with this many discrepancies is as good as never done, so more are not passed down."""


class Subtree:
    """A subtree that the search is writing. Each task belongs to one.

    `depth` is that of the rule, left open by the text, for which it is written. `cost`, `weight`
    and `discrepancies` are what the plans around it add to its own.
    """

    __slots__ = ("byte_weight", "cost", "depth", "discrepancies", "inner", "weight")

    def __init__(self, depth: float) -> None:
        self.depth, self.byte_weight = depth, BYTE
        self.cost = self.weight = self.discrepancies = 0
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
        "arguments", "inherited", "is_taken", "number", "own", "owner", "rest", "step", "weight",
    )  # fmt: skip

    def __init__(
        self,
        owner: Subtree,
        weight: int,
        rest: int,
        discrepancies: int,
        step: Callable[..., None],
        arguments: tuple[Any, ...],
    ) -> None:
        self.owner, self.step, self.arguments = owner, step, arguments
        self.weight = weight
        """The least that an ending through this step can weigh, as far as is known."""
        self.rest = rest
        """The bytes of its rule that are still to be written. They break ties of `weight`."""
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

    That order makes the search hold on to whatever first closes a rule. So a step that is likely to
    make more work further out, such as inventing a name, is put aside until the others fail.
    """

    def __init__(self, patience: int) -> None:
        self._queues: list[list[_Entry]] = [[]]
        self._aside: list[SearchTask] = []
        self._reluctance = min(_RELUCTANCE, 3 * patience // 4)
        self.added = 0

    def put_aside(self, task: SearchTask) -> None:
        self._aside.append(task)

    def add(self, task: SearchTask) -> None:
        self.added = task.number = self.added + 1
        for order, queue in enumerate(self._queues):
            heappush(queue, _entry(order, task))

    def take(self, idle_steps: int) -> SearchTask | None:
        if idle_steps <= self._reluctance and (task := self._first(idle_steps)) is not None:
            return task
        for task in self._aside:
            self.add(task)
        self._aside.clear()
        return self._first(idle_steps)

    def _first(self, idle_steps: int) -> SearchTask | None:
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
                SearchTask(task.owner, task.weight, task.rest, task.own, task.step, task.arguments)
            )
        return None


def _entry(order: int, task: SearchTask) -> _Entry:
    depth, discrepancies = task.owner.depth, task.own + task.inherited
    if order == 0:
        weight = task.weight + _DISCREPANCY * discrepancies
        return depth, float(weight), task.rest, task.number, task
    if order == 1:
        mixed = _DISCREPANCIES_PER_FRAME * depth + discrepancies
        return mixed, float(task.weight), task.rest, task.number, task
    return float(discrepancies), depth, task.weight, task.number, task
