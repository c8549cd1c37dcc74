"""What an expression must be in its scope, and one small expression that is."""

from __future__ import annotations

from typing import NamedTuple

from chopchop.pruners.equivalence.wants import Planner, WantedClasses, want_of

Names = frozenset[tuple[str, int]]
"""Bound names, each with the class of its value."""


class ExpressionGoal(NamedTuple):
    """A want, and the names that can matter to it."""

    planner: Planner
    want: WantedClasses
    bound: Names
    unused: Names

    def narrowed(self, want: WantedClasses, used: Names = frozenset()) -> ExpressionGoal:
        """The goal of a part. Without the other names, it recurs in later scopes."""
        if not self.bound:
            return ExpressionGoal(self.planner, want, self.bound, self.unused)
        inside = self.planner.inside(want)
        bound = frozenset([binding for binding in self.bound if binding[1] in inside])
        unused = (self.unused - used) & bound if want.owed else frozenset()
        return ExpressionGoal(self.planner, want, bound, unused)

    def names(self) -> frozenset[str]:
        """The names that will do as the whole expression."""
        choices, debt = self.want.choices, self.planner.debt(self.want.owed)
        return self.planner.texts(self.want, "Var").union(
            [name for name, state in self.bound if (state, 0) in choices],
            [name for name, state in self.unused if (state, debt.share_of([state])) in choices],
        )

    def plan(self) -> tuple[str, str | list[ExpressionGoal]]:
        """The top of a small expression that will do: a constructor, and its text or its parts."""
        debt = self.planner.debt(self.want.owed)
        state, share = self.planner.easiest(self.want)
        size, _, node, parts = debt.payment(state, share)
        usable = [name for name, each in (self.unused if share else self.bound) if each == state]
        shortest = min(usable, key=lambda name: (len(name), name), default="")
        if node is None or (not share and 0 < len(shortest) < size - 2):
            return "Var", shortest
        if not parts:
            return node.constructor, str(node.operands[0])
        goals, used = [], frozenset[tuple[str, int]]()
        for index, child in enumerate(node.children):
            mine = debt.minus(share, sum(parts[index + 1 :]))
            share = debt.minus(share, mine)
            goal = self.narrowed(want_of([(child, mine)], self.want.owed), used)
            goals.append(goal._replace(unused=(taken := debt.pick(mine, goal.unused))))
            used |= taken
        return node.constructor, goals
