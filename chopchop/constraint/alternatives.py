"""Other ways to finish a text, for when a judge refuses the shortest one."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from chopchop.automata.texts import ALL_BYTES
from chopchop.engine.cursor import Cursor
from chopchop.syntax.spelling import representatives

_Branches = Iterator[tuple[bytes, Cursor]]


def endings(start: Cursor, finish: Callable[[Cursor], bytes | None]) -> Iterator[bytes | None]:
    """Different endings of a text, and `None` for each search that fails.

    `finish` finds one ending. After `12`, the others either start with a byte that is not `1`, or
    with `1` and a byte that is not `2`, or go on after `12`. Each of those places takes its turn,
    and so do the places of every ending that is found on the way. No lock is held at a `yield`.
    """
    places: deque[_Branches] = deque([iter([(b"", start)])])
    while places:
        with start.engine.lock:
            if (branch := next(place := places.popleft(), None)) is None:
                continue
            written, cursor = branch
            rest = finish(cursor)
        yield None if rest is None else written + rest
        places.append(place)
        if rest is not None:
            places.extend(_branches(written, cursor, rest, cut) for cut in range(len(rest) + 1))


def _branches(written: bytes, cursor: Cursor, rest: bytes, cut: int) -> _Branches:
    """The bytes that can stand for `rest[cut]`. More ignored text would change no verdict."""
    at = cursor.read(rest[:cut]) if cut else cursor
    assert at is not None
    for byte in representatives(ALL_BYTES, ALL_BYTES):
        data = bytes((byte,))
        after = None if data == rest[cut : cut + 1] else at.read(data)
        if after and not (data.isspace() and after.ignored_run):
            yield written + rest[:cut] + data, after
