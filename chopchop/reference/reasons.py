"""The reason that a pruner gave for refusing a text, read off the definition's empty space."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from enum import IntEnum

from chopchop.errors import LimitError
from chopchop.reference.chart import Forest, Lexeme
from chopchop.reference.definition import OpenLeaf, Pruned
from chopchop.space.nodes import Join, Reason

_SPACES_SEARCHED = 50_000


class _Rank(IntEnum):
    """Where a reason was given, the most telling first."""

    CURRENT_LEXEME = 0
    FINISHED_TEXT = 1
    OPEN_RULE = 2
    SILENT_RESTRICTION = 3
    UNWRITTEN_PART = 4


def reason_for(refused: Callable[[int], Pruned]) -> str | None:
    """`refused(n)` is the space of the text to the end of `n` lexemes, the offending one first."""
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
    """Depth first, into the first empty child of each alternative."""
    seen: set[Pruned] = set()
    todo = [root]
    while todo and len(seen) < _SPACES_SEARCHED:
        if (space := todo.pop()) in seen or not space.is_empty:
            continue
        seen.add(space)
        yield from ((_rank(space), why) for why in space.reasons)
        below = []
        for option in space.alternatives:
            if isinstance(option, OpenLeaf):
                yield from _refusals(option, space)
            parts = option.children if isinstance(option, Join) else (option,)
            below += [part for part in parts if isinstance(part, Pruned) and part.is_empty][:1]
        todo += reversed(below)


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
