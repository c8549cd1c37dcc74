"""Emptiness, as a least fixpoint: a space has a member only if a finite tree shows it."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def inhabited(
    root: Key,
    ways: Callable[[Key], Iterator[Sequence[Key]]],
    verdicts: dict[Key, bool],
    watch: Callable[[Sequence[Key]], None],
) -> bool:
    """Whether `root` has a member. A key has one if all the keys of one of its `ways` do.

    The search is breadth first and stops at the first member. What it learns goes into `verdicts`.
    `watch` sees the keys opened so far whenever they have grown, and may raise.
    """
    opened = [root]
    waiting: dict[Key, list[tuple[Key, Sequence[Key]]]] = {root: []}
    queue = deque([(root, ways(root))])
    while queue:
        key, remaining = queue.popleft()
        if key in verdicts or (way := next(remaining, None)) is None:
            continue
        ready = [(key, way)]
        while ready:
            parent, parts = ready.pop()
            unknown = [part for part in parts if not verdicts.get(part)]
            if not unknown:
                verdicts[parent] = True
                if parent == root:
                    return True
                ready += waiting.pop(parent, ())
            elif not any(part in verdicts for part in unknown):
                if unknown[0] not in waiting:
                    opened.append(unknown[0])
                    watch(opened)
                    queue.append((unknown[0], ways(unknown[0])))
                waiting.setdefault(unknown[0], []).append((parent, parts))
        queue.append((key, remaining))
    verdicts.update(dict.fromkeys(waiting, False))
    return False
