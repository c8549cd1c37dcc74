"""Least fixpoints over sets that are built from one another: emptiness, and the smallest member.

A set has a member only if a finite tree shows it.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from heapq import heappop, heappush
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Label = TypeVar("Label")
Member = TypeVar("Member")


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


def smallest(
    ways: Sequence[tuple[Key, Sequence[Key], Label]],
    build: Callable[[Label, list[tuple[int, Member]]], tuple[int, Member] | None],
) -> dict[Key, tuple[int, Member]]:
    """The size and the smallest member of each key that has one (Knuth, 1977).

    A way is a key, the keys of its parts, and a label. `build` gets the label and the parts'
    smallest members. It gives a member that is no smaller than those, or `None`.
    """
    found: dict[Key, tuple[int, Member]] = {}
    users: dict[Key, list[int]] = {}
    missing = [len(set(way[1])) for way in ways]
    for index, way in enumerate(ways):
        for part in set(way[1]):
            users.setdefault(part, []).append(index)
    ready = [index for index, count in enumerate(missing) if not count]
    queue: list[tuple[int, int, Member]] = []
    while ready or queue:
        if ready:
            key, parts, label = ways[index := ready.pop()]
            built = None if key in found else build(label, [found[part] for part in parts])
            if built is not None:
                heappush(queue, (built[0], index, built[1]))
            continue
        size, index, member = heappop(queue)
        if (key := ways[index][0]) not in found:
            found[key] = (size, member)
            for user in users.get(key, []):
                missing[user] -= 1
                if not missing[user]:
                    ready.append(user)
    return found
