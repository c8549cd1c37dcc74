"""What is owed: the bindings that nothing has used yet, and where the result has room for them.

A program can still use all its bindings exactly if some tree of the root class has, in places
that do not overlap, a subtree of the class of each. Names of one class are interchangeable, so
only their number matters. A *share* is a part of the debt, as bits: a class that is owed n times
has n bits, and k of those n are always the lowest k. So `a & ~b == 0` says that a is within b.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import count, product
from typing import NamedTuple

from chopchop import Limits
from chopchop.pruners.equivalence.automaton import Automaton, Node


class Payment(NamedTuple):
    """A tree of some class that uses a share of the debt."""

    size: int
    share: int
    node: Node | None
    """The top of the tree, or None for a bound name."""
    parts: tuple[int, ...]
    """The share that each child uses."""


class Debt:
    """For each class, the largest shares of the `owed` classes that one of its trees can use."""

    def __init__(
        self, automaton: Automaton, parents: list[list[Node]], owed: tuple[int, ...], limits: Limits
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

        The payments for its children's parts are smaller still, so following them ends.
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

    def left_to(self, node: Node, index: int, share: int) -> list[int]:
        """The least that one child can be left with, when the other uses all it has room for."""
        if not share:
            return [0]
        children = node.children
        rooms = self.room[children[1 - index]] if len(children) == 2 else (0,)
        rests = [self.minus(share, room) for room in rooms]
        return [rest for rest in rests if self.fits(children[index], rest)]

    def _fill(self, parents: list[list[Node]], limits: Limits) -> None:
        """Smallest trees first. A name is the smallest of all, so full shares come early."""
        order = count()
        agenda = [
            (1, next(order), state, Payment(1, field & -field, None, ()))
            for state, field in self._fields.items()
        ]
        room, steps = self.room, 0
        while agenda:
            _, _, state, payment = heappop(agenda)
            children = payment.node.children if payment.node else ()
            outdone = any(p not in room[c] for c, p in zip(children, payment.parts, strict=True))
            if outdone or self.fits(state, payment.share):
                continue
            self._payments[state].append(payment)
            room[state] = {old: size for old, size in room[state].items() if old & ~payment.share}
            room[state][payment.share] = payment.size
            for node in parents[state]:
                choices = [room[child].items() for child in node.children]
                for choice in product(*choices):
                    steps += len(room[node.state])
                    parts = tuple([part for part, _ in choice])
                    share = self.plus(parts[0], parts[1]) if len(parts) == 2 else parts[0]
                    if not self.fits(node.state, share):
                        size = node.weight + sum([size for _, size in choice])
                        found = Payment(size, share, node, parts)
                        heappush(agenda, (size, next(order), node.state, found))
                if steps > limits.work:
                    raise limits.exceeded("work", "steps to find where the bindings can be used")


def _lowest(field: int, number: int) -> int:
    return (field & -field) * ((1 << number) - 1)
