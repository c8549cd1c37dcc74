"""The reason that a pruner gave for refusing a text, read off the definition's empty space.

That space has a reason for every way in which the text could go on. After `f(1`, the call might
be the left side of a `<` or the record before a `.field`, and each is refused for its own reason.
The reason to tell is that of the way that got furthest, and that assumes the least unwritten text.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

from chopchop.errors import LimitError
from chopchop.reference.chart import Forest, Lexeme, Part
from chopchop.reference.definition import OpenLeaf, Pruned, _packs
from chopchop.space.nodes import Cons, Reason, Root, Space
from chopchop.syntax.rules import Rule, Terminal

_SPACES_SEARCHED = 50_000
"""The search for a reason stops after this many empty spaces."""
_LOOKAHEADS = (2, 4, 8)
"""How many lexemes, from the refused one on, are read to see which way the text took."""


class _Rank(IntEnum):
    """Where a reason was given, the most telling first."""

    CURRENT_LEXEME = 0
    NEXT_PART = 1
    """A part that has to come next, and that is refused whatever it is."""
    WRITTEN_PART = 2
    LONGER_LEXEME = 3
    """The current lexeme as the start of another, such as `true` as the start of a name."""
    SILENT_RESTRICTION = 4
    UNWRITTEN_PART = 5


class _GivenReason(NamedTuple):
    """A reason, after all that makes it more telling than another, the least value first."""

    rank: _Rank
    earliness: int
    """Minus the number of lexemes before the one at which it was given."""
    assumptions: int
    """The nodes on the way of which nothing but a first child is begun."""
    space: Pruned
    why: Reason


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
    search = _ReasonSearch(root)
    last = next((each.space for each in search.reasons if _said(each.why) == reason), None)
    if last is None:
        inner = {step.space for step in search.above.values() if step}
        ends = [space for space in search.above if space not in inner and _is_written(space.part)]
        if not ends:
            return []
        last = min(ends, key=_rank)
    path = [PathStep(last)]
    while (step := search.above[path[-1].space]) is not None:
        path.append(step)
    return path[::-1]


def reason_for(refused: Callable[[int], Pruned]) -> str | None:
    """The most telling reason that a pruner gave, if any did.

    `refused(n)` is the space of the text to the end of `n` lexemes, the refused one first.
    """
    candidates: list[str] = []
    try:
        # To read on can lead to a lexeme that the grammar refuses, which leaves no reason.
        found = _ReasonSearch(refused(1)).reasons or _ReasonSearch(refused(0)).reasons
        best = [each for each in found if each[:2] == found[0][:2]]
        candidates = list(dict.fromkeys(_said(each.why) for each in best))
        for lexemes in _LOOKAHEADS:
            if len(candidates) < 2:
                break
            # The text has several roles, and only what follows tells which was meant.
            later = dict.fromkeys(
                _said(each.why) for each in _ReasonSearch(refused(lexemes)).reasons
            )
            if not (kept := [reason for reason in later if reason in candidates]):
                break
            candidates = kept
    except LimitError:
        pass  # The reason is a courtesy. The verdict and its position stand without it.
    return candidates[0] if candidates else None


def _said(why: Reason) -> str:
    return why() if callable(why) else why


class _Arrival(NamedTuple):
    """How the search gets to a space."""

    space: Pruned
    step: PathStep | None
    position: int
    """The number of lexemes before the space."""
    assumptions: int
    is_due: bool
    """Whether the space is a child of a node that is certainly begun."""


class _ReasonSearch:
    """Goes into the first empty child of each alternative, by the way that assumes least."""

    def __init__(self, root: Pruned) -> None:
        self.reasons: list[_GivenReason] = []
        """The most telling first."""
        self.above: dict[Pruned, PathStep | None] = {}
        self._lengths: dict[Part, int] = {}
        todo = deque([_Arrival(root, None, 0, 0, False)])
        while todo and len(self.above) < _SPACES_SEARCHED:
            here = todo.popleft()
            if here.space in self.above or not here.space.is_empty:
                continue
            self.above[here.space] = here.step
            if isinstance(here.space.part, Lexeme):
                self.reasons += _given_on_lexeme(here)
            below = list(self._below(here))
            todo.extendleft(each for each in below[::-1] if each.assumptions == here.assumptions)
            todo.extend(each for each in below if each.assumptions > here.assumptions)
        self.reasons.sort(key=lambda each: each[:3])

    def _below(self, here: _Arrival) -> Iterator[_Arrival]:
        """The children of `Pruning.alternatives`, with their positions. Notes reasons."""
        space, _, position, assumptions, is_due = here
        part, demand, pruning = space.part, space.demand, space.pruning
        is_written, is_finished = _is_written(part), isinstance(part, Forest) and part.finished
        rank = _Rank.WRITTEN_PART
        if not is_written:
            rank = _Rank.NEXT_PART if not space.alternatives and is_due else _Rank.UNWRITTEN_PART
        if isinstance(part, Terminal):
            self.reasons += [
                _GivenReason(rank, 0, assumptions, space, why) for why in space.reasons
            ]
        for pack in _packs(part):
            rule = pack.rule
            is_assumed = not pack.finished and _has_a_sequel(rule)
            count, is_begun = assumptions + is_assumed, is_written and not is_assumed
            starts = self._starts(rule, pack.parts, position)
            if rule.shape is None:
                child = pruning.of(pack.parts[0], demand)
                yield _Arrival(child, PathStep(space, child), starts[0], count, is_begun)
                continue
            # A node is refused at its start, or else at its last finished child.
            blank = pruning.store.outcome(demand, pruning.store.partial(rule.shape))
            last = starts[pack.finished - 1] if blank.alternatives and pack.finished else position
            for parts, outcome in pruning._outcomes(pack, demand, is_finished):
                for why in outcome.reasons:
                    self.reasons.append(_GivenReason(rank, -last * is_written, count, space, why))
                for wants in outcome.alternatives:
                    pairs = zip(rule.placed(parts), wants, strict=True)
                    children = [child and pruning.of(child, want) for child, want in pairs]
                    node = children[0] if rule.shape[0] is Root else rule.shape[0](*children)
                    present = [index for index, child in enumerate(children) if child]
                    for index, start in zip(present, starts, strict=True):
                        if children[index].is_empty:
                            step = PathStep(space, node, index)
                            yield _Arrival(children[index], step, start, count, is_begun)
                            break

    def _starts(self, rule: Rule, parts: tuple[Part, ...], position: int) -> list[int]:
        """The position of each part, among the punctuation of its rule."""
        starts: list[int] = []
        for slot in rule.slots:
            if slot is None:
                position += 1
            else:
                starts.append(position)
                position += self._length(parts[len(starts) - 1])
        return starts

    def _length(self, root: Part) -> int:
        """The lexemes in a finished part. Any other counts as one."""
        todo, lengths = [root], self._lengths
        while todo:
            part = todo.pop()
            if not (isinstance(part, Forest) and part.finished):
                lengths[part] = 1
            elif part not in lengths:
                rule, parts, _ = next(iter(part.packs))
                if missing := [each for each in parts if each not in lengths]:
                    todo += [part, *missing]
                else:
                    lengths[part] = rule.slots.count(None) + sum(lengths[each] for each in parts)
        return lengths[root]


def _has_a_sequel(rule: Rule) -> bool:
    """Whether the rule starts with a child, after which more must come, as in `a + b`."""
    is_list = rule.shape is not None and rule.shape[0] is Cons
    return not is_list and len(rule.symbols) > 1 and rule.slots[0] is not None


def _given_on_lexeme(here: _Arrival) -> Iterator[_GivenReason]:
    space, rank = here.space, _rank(here.space)
    options = space.alternatives  # Finding them is what collects the reasons.
    earliness = -here.position if rank is _Rank.WRITTEN_PART else 0
    yield from (
        _GivenReason(rank, earliness, here.assumptions, space, why) for why in space.reasons
    )
    for leaf in options:
        if isinstance(leaf, OpenLeaf) and (text := leaf.written.decode(errors="replace")):
            for call in leaf.restrictions.calls:
                if space.pruning.store.demands.automaton(call).accepts(leaf.written):
                    continue
                if why := call.arguments[-1]:
                    why = why(text) if callable(why) else why
                    yield _GivenReason(rank, earliness, here.assumptions, space, why)
                else:
                    why = f"{text!r} is not allowed here"
                    yield _GivenReason(_Rank.SILENT_RESTRICTION, 0, here.assumptions, space, why)


def _rank(space: Pruned) -> _Rank:
    part = space.part
    if isinstance(part, Lexeme) and part.lexer_state:
        return (
            _Rank.CURRENT_LEXEME if part.lexer_state.ends_as(part.terminal) else _Rank.LONGER_LEXEME
        )
    return _Rank.WRITTEN_PART if _is_written(part) else _Rank.UNWRITTEN_PART


def _is_written(part: Part) -> bool:
    return isinstance(part, Lexeme) or (isinstance(part, Forest) and bool(part.packs))
