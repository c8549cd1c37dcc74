"""Which classes of the e-graph an expression may be of, and what that leaves for its operands.

Only the classes of the unused bindings matter here. `goals.py` adds their names.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from chopchop import Limits
from chopchop.pruners.equivalence.automaton import ENode, TreeAutomaton
from chopchop.pruners.equivalence.debts import BindingDebt


class WantedClasses(NamedTuple):
    """The expression must be of one of the classes, and use at least that class's share."""

    choices: frozenset[tuple[int, int]]
    """A class, and a share that fits it."""
    owed: tuple[int, ...]
    """The debt that the shares are of: the class of each unused binding, in order."""


class Planner:
    """Works out wants. It is pure, and all the programs of a constraint share its caches."""

    def __init__(self, automaton: TreeAutomaton, limits: Limits) -> None:
        self.automaton = automaton
        self.limits = limits
        self._parents: list[list[ENode]] = [[] for _ in automaton.nodes]
        self._children = [{c for n in nodes for c in n.children} for nodes in automaton.nodes]
        self._moves: dict[tuple[str, int], list[ENode]] = defaultdict(list)
        for state, nodes in enumerate(automaton.nodes):
            for node in nodes:
                self._moves[node.constructor, state].append(node)
                for child in set(node.children):
                    self._parents[child].append(node)
        # A want may be as large as the automaton has states, and a debt always is.
        wants = 64 + int(min(limits.cache_entries, 1 << 30)) // len(automaton.nodes)
        debts = 8 + wants // 16
        self.debt = lru_cache(debts)(self._debt)
        self.bindable = lru_cache(debts)(self._bindable)
        self.first = lru_cache(wants)(self._first)
        self.second = lru_cache(wants)(self._second)
        self.easiest = lru_cache(wants)(self._easiest)
        self.inside = lru_cache(wants)(self._inside)

    def __reduce__(self) -> tuple[object, ...]:
        """The caches are left behind."""
        return Planner, (self.automaton, self.limits)

    def result(self, owed: tuple[int, ...]) -> WantedClasses:
        """The program's last expression is of the root class, and uses all that is owed."""
        debt = self.debt(owed)
        return want_of([(0, debt.total)] if debt.fits(0, debt.total) else [], owed)

    def texts(self, want: WantedClasses, constructor: str) -> frozenset[str]:
        """The free names, or the integers, that will do."""
        states = (state for state, share in want.choices if not share)
        return frozenset(str(node.operands[0]) for s in states for node in self._of(constructor, s))

    def _of(self, constructor: str, state: int) -> Iterable[ENode]:
        return self._moves.get((constructor, state), ())

    def _debt(self, owed: tuple[int, ...]) -> BindingDebt:
        return BindingDebt(self.automaton, self._parents, owed, self.limits)

    def _bindable(self, owed: tuple[int, ...]) -> WantedClasses:
        """A binding's value is any part of a result, and uses what the rest has no room for."""
        debt = self.debt(owed)
        todo = list(self.result(owed).choices)
        least: dict[int, list[int]] = defaultdict(list, {state: [share] for state, share in todo})
        for state, share in todo:
            if share not in least[state]:
                continue
            for node in self.automaton.nodes[state]:
                for index, child in enumerate(node.children):
                    for rest in () if least[child] == [0] else debt.left_to(node, index, share):
                        if all(known & ~rest for known in least[child]):
                            least[child] = [rest, *(old for old in least[child] if rest & ~old)]
                            todo.append((child, rest))
            if len(todo) > len(least) + self.limits.demands:
                raise self.limits.exceeded("demands", "ways to use the bindings in another")
        return want_of([(state, share) for state in least for share in least[state]], owed)

    def _first(self, want: WantedClasses, constructor: str) -> WantedClasses:
        """What the first operand may be, so that some second one goes with it."""
        debt = self.debt(want.owed)
        return want_of(
            [
                (node.children[0], rest)
                for state, share in want.choices
                for node in self._of(constructor, state)
                for rest in debt.left_to(node, 0, share)
            ],
            want.owed,
        )

    def _second(
        self, want: WantedClasses, constructor: str, first: int | None, paid: tuple[int, ...]
    ) -> WantedClasses:
        """What may follow a first operand of that class, which used names of the classes `paid`."""
        debt = self.debt(want.owed)
        used = debt.share_of(paid)
        choices = [
            (node.children[1], debt.minus(share, used))
            for state, share in want.choices
            for node in self._of(constructor, state)
            if node.operands[0] == first
        ]
        return want_of([choice for choice in choices if debt.fits(*choice)], want.owed)

    def _easiest(self, want: WantedClasses) -> tuple[int, int]:
        """The choice with the smallest payment."""
        debt = self.debt(want.owed)
        return min(want.choices, key=lambda choice: (debt.payment(*choice).size, choice))

    def _inside(self, want: WantedClasses) -> frozenset[int]:
        """The classes of all the parts of what is wanted."""
        states = list({state for state, _ in want.choices})
        seen = set(states)
        for state in states:
            fresh = self._children[state] - seen
            seen |= fresh
            states += fresh
        return frozenset(seen)


def want_of(choices: Iterable[tuple[int, int]], owed: tuple[int, ...]) -> WantedClasses:
    """Equal wants share all the engine's work, so what does not matter is left out."""
    shares = defaultdict(set)
    for state, share in set(choices):
        shares[state].add(share)
    least = frozenset(
        (state, share)
        for state, rivals in shares.items()
        for share in rivals
        if len(rivals) == 1 or not any(rival != share and not rival & ~share for rival in rivals)
    )
    return WantedClasses(least, owed if any(share for _, share in least) else ())
