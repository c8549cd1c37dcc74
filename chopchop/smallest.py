"""The smallest member of each of some sets that are built from one another, as in a grammar."""

from collections.abc import Callable, Hashable, Sequence
from heapq import heappop, heappush
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Label = TypeVar("Label")
Member = TypeVar("Member")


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
