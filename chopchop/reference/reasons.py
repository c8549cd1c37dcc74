"""The reason that a pruner gave for refusing a text, read off the definition's empty space."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from chopchop.errors import LimitError
from chopchop.reference.chart import Forest, Lexeme
from chopchop.reference.definition import OpenLeaf, Pruned
from chopchop.space.nodes import Join, Reason, Space

_SPACES_SEARCHED = 50_000
"""The search for a reason stops after this many empty spaces."""


class _Rank(IntEnum):
    """Where a reason was given, the most telling first."""

    CURRENT_LEXEME = 0
    FINISHED_TEXT = 1
    OPEN_RULE = 2
    SILENT_RESTRICTION = 3
    UNWRITTEN_PART = 4


class PathStep(NamedTuple):
    """An empty space, one of its alternatives, and the index of that one's first empty child."""

    space: Pruned
    node: Space | None = None
    child: int = 0


def path_to(root: Pruned, reason: str) -> list[PathStep]:
    """The way from `root` down to the space where `reason` was given.

    If nobody gave it, the way leads to where a pruner refused in silence. It is empty if the
    pruners refused nothing.
    """
    above: dict[Pruned, PathStep | None] = {}
    spaces = list(_empty_spaces(root, above))
    given = [(rank, s) for s in spaces for rank, why in _given_at(s) if _said(why) == reason]
    ends = set(spaces) - {step.space for step in above.values() if step}
    given = given or [(_rank(s), s) for s in spaces if s in ends and _is_written(s)]
    if not given:
        return []
    path = [PathStep(min(given, key=lambda pair: pair[0])[1])]
    while (step := above[path[-1].space]) is not None:
        path.append(step)
    return path[::-1]


def _is_written(space: Pruned) -> bool:
    return isinstance(space.part, Lexeme) or (
        isinstance(space.part, Forest) and bool(space.part.packs)
    )


def reason_for(refused: Callable[[int], Pruned]) -> str | None:
    """The most telling reason that a pruner gave, if any did.

    `refused(n)` is the space of the text to the end of `n` lexemes, the refused one first.
    """
    try:
        found = list(_reasons(refused(1)))
        best = min((rank for rank, _ in found), default=None)
        candidates = list(dict.fromkeys(_said(why) for rank, why in found if rank is best))
        if len(candidates) > 1 and best is _Rank.CURRENT_LEXEME:
            # The lexeme has several roles, and only what follows tells which was meant.
            later = (_said(why) for _, why in _reasons(refused(2)))
            return next((reason for reason in later if reason in candidates), candidates[0])
    except LimitError:
        return None  # The reason is a courtesy. The verdict and its position stand without it.
    return candidates[0] if candidates else None


def _said(why: Reason) -> str:
    return why() if callable(why) else why


def _reasons(root: Pruned) -> Iterator[tuple[_Rank, Reason]]:
    for space in _empty_spaces(root, {}):
        yield from _given_at(space)


def _empty_spaces(root: Pruned, above: dict[Pruned, PathStep | None]) -> Iterator[Pruned]:
    """Depth first, into the first empty child of each alternative. Fills `above` on the way."""
    todo: list[tuple[Pruned, PathStep | None]] = [(root, None)]
    while todo and len(above) < _SPACES_SEARCHED:
        space, step = todo.pop()
        if space in above or not space.is_empty:
            continue
        above[space] = step
        yield space
        for option in reversed(space.alternatives):
            parts = option.children if isinstance(option, Join) else (option,)
            for index, part in enumerate(parts):
                if isinstance(part, Pruned) and part.is_empty:
                    todo.append((part, PathStep(space, option, index)))
                    break


def _given_at(space: Pruned) -> Iterator[tuple[_Rank, Reason]]:
    options = space.alternatives  # Finding them is what collects the reasons.
    yield from ((_rank(space), why) for why in space.reasons)
    for option in options:
        if isinstance(option, OpenLeaf):
            yield from _refusals(option, space)


def _rank(space: Pruned) -> _Rank:
    if isinstance(space.part, Lexeme):
        return _Rank.CURRENT_LEXEME if space.part.place else _Rank.FINISHED_TEXT
    if isinstance(space.part, Forest):
        return _Rank.FINISHED_TEXT if space.part.finished else _Rank.OPEN_RULE
    return _Rank.UNWRITTEN_PART


def _refusals(leaf: OpenLeaf, space: Pruned) -> Iterator[tuple[_Rank, Reason]]:
    """What the restrictions that refuse a written lexeme have to say."""
    text, store = leaf.written.decode(errors="replace"), space.pruning.store
    for call in leaf.restrictions.calls:
        if text and not store.demands.automaton(call).accepts(leaf.written):
            if why := call.arguments[-1]:
                yield _rank(space), why(text) if callable(why) else why
            else:
                yield _Rank.SILENT_RESTRICTION, f"{text!r} is not allowed here"
