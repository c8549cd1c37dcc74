"""What is owed: the bindings that nothing has used yet, and where the result has room for them.

A program can still use all its bindings exactly if some tree of the root class has, in places
that do not overlap, a subtree of the class of each. Names of one class are interchangeable, so
only their number matters. A *share* is a part of the debt, as bits: a class that is owed n times
has n bits, and k of those n are always the lowest k. So `a & ~b == 0` says that a is within b.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from chopchop import Limits
from chopchop.pruners.equivalence.automaton import ENode, TreeAutomaton

_PAYMENTS_PER_CLASS = 6
"""After this many payments for each class, `_fill` prefers large shares to small trees."""


class Payment(NamedTuple):
    """A tree of some class that uses a share of the debt."""

    size: int
    share: int
    node: ENode | None
    """The top of the tree, or None for a bound name."""
    parts: tuple[int, ...]
    """The share that each child uses."""


class BindingDebt:
    """For each class, the largest shares of the `owed` classes that one of its trees can use."""

    def __init__(
        self,
        automaton: TreeAutomaton,
        parents: list[list[ENode]],
        owed: tuple[int, ...],
        limits: Limits,
    ) -> None:
        self.total = (1 << len(owed)) - 1
        self._fields = {
            state: ((1 << times) - 1) << owed.index(state) for state, times in Counter(owed).items()
        }
        self._wide = [field for field in self._fields.values() if field.bit_count() > 1]
        self._payments = [
            [Payment(size, 0, node, (0,) * len(node.children))]
            for size, node in zip(automaton.size, automaton.smallest, strict=True)
        ]
        self.room = [{0: size} for size in automaton.size]
        """For each class, its largest shares, each with the size of a tree that uses it."""
        self._fill(parents, limits)

    def share_of(self, states: Iterable[int]) -> int:
        """The share that is made of one name for each of `states`."""
        share = 0
        for state in states:
            field = self._fields.get(state, 0)
            share = self.plus(share, field & -field)
        return share

    def plus(self, share: int, more: int) -> int:
        total = share | more
        for field in self._wide:
            if share & field and more & field:
                total |= field & _lowest(
                    field, (share & field).bit_count() + (more & field).bit_count()
                )
        return total

    def minus(self, share: int, paid: int) -> int:
        rest = share & ~paid
        for field in self._wide:
            if rest & field and paid & field:
                rest = rest & ~field | _lowest(field, (rest & field).bit_count())
        return rest

    def fits(self, state: int, share: int) -> bool:
        return 0 in [share & ~room for room in self.room[state]]

    def payment(self, state: int, share: int) -> Payment:
        """A small tree of the class that uses at least the share, which must fit.

        The payments for its children's parts were found before it, so following them ends.
        """
        return next(each for each in self._payments[state] if not share & ~each.share)

    def pick(self, share: int, names: Iterable[tuple[str, int]]) -> frozenset[tuple[str, int]]:
        """Those of `names`, each with its class, that make up the share."""
        picked = []
        for name, state in sorted(names):
            if bits := share & self._fields[state]:
                picked.append((name, state))
                share ^= bits & -bits
        return frozenset(picked)

    def left_to(self, node: ENode, index: int, share: int) -> list[int]:
        """The least that one child can be left with, when the other uses all it has room for."""
        if not share:
            return [0]
        children = node.children
        rooms = self.room[children[1 - index]] if len(children) == 2 else (0,)
        rests = [self.minus(share, room) for room in rooms]
        return [rest for rest in rests if self.fits(children[index], rest)]

    def _fill(self, parents: list[list[ENode]], limits: Limits) -> None:
        """A least fixpoint. Any order finds the same room, but not the same trees.

        Smallest trees first gives short witnesses. But where each binding can be worked in at a
        price, as with `* 1` or `+ 0`, it visits every subset. So it gives way to largest shares
        first, which goes straight to the top.
        """
        order, patience = count(), _PAYMENTS_PER_CLASS * len(self.room)

        def entry(state: int, payment: Payment) -> tuple[int, int, int, int, Payment]:
            urgency = payment.share.bit_count() if settled >= patience else 0
            return -urgency, payment.size, next(order), state, payment

        room, settled = self.room, 0
        agenda = [entry(s, Payment(1, bits & -bits, None, ())) for s, bits in self._fields.items()]
        offered: list[dict[int, int]] = [{} for _ in room]
        while agenda:
            *_, state, payment = heappop(agenda)
            size, share = payment.size, payment.share
            if self.fits(state, share):
                continue
            if (settled := settled + 1) == patience:
                agenda = sorted(entry(*each[3:]) for each in agenda)
            if settled > limits.work:
                raise limits.exceeded("work", "ways for the parts of a program to use its bindings")
            self._payments[state].append(payment)
            room[state] = {old: each for old, each in room[state].items() if old & ~share}
            room[state][share] = size
            for node in parents[state]:
                known = offered[node.state]
                for total, parts, sibling in self._with(node, state, share):
                    if (larger := node.weight + size + sibling) < known.get(total, larger + 1):
                        known[total] = larger
                        heappush(agenda, entry(node.state, Payment(larger, total, node, parts)))

    def _with(self, node: ENode, state: int, share: int) -> list[tuple[int, tuple[int, ...], int]]:
        """What a node uses if a child uses `share`: in all, by child, and the sibling's size."""
        if len(node.children) == 1:
            return [(share, (share,), 0)]
        left, right = node.children
        return [
            (self.plus(share, other), (share, other) if left == state else (other, share), size)
            for other, size in self.room[right if left == state else left].items()
        ]


def _lowest(field: int, number: int) -> int:
    return (field & -field) * ((1 << number) - 1)
