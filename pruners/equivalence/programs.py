"""The pruners of the paper's language. A demand is a set of classes; a `let` names a class."""

from __future__ import annotations

from typing import Any, NamedTuple

from chopchop import Join, Space, done, fold, pruner, refuse, union
from chopchop.pruners.equivalence.arithmetic import Let, Neg, Num, Var, written
from chopchop.pruners.equivalence.wants import Planner, Want

Names = frozenset[tuple[str, int]]
"""Bound names, each with the class of its value."""


class Scope(NamedTuple):
    """What the bindings so far leave to the rest of the program."""

    planner: Planner
    taken: frozenset[str]
    must_use: bool
    bound: Names = frozenset()
    unused: Names = frozenset()

    @property
    def owed(self) -> tuple[int, ...]:
        return tuple(sorted(state for _, state in self.unused))

    def after(self, name: str, value: Join) -> Scope:
        state = class_of(value, self.planner, self.bound)
        new = frozenset() if state is None else frozenset({(name, state)})
        unused = self.unused - _used(value, self.unused) | new if self.must_use else self.unused
        return self._replace(taken=self.taken | {name}, bound=self.bound | new, unused=unused)


class Goal(NamedTuple):
    """What an expression must be, and the names that can matter to that."""

    planner: Planner
    want: Want
    bound: Names
    unused: Names

    @staticmethod
    def of(want: Want, around: Goal | Scope, used: Names = frozenset()) -> Goal:
        """Leaving out the other names lets a goal outlive the scope in which it was first met."""
        inside = around.planner.inside(want)
        bound = frozenset([binding for binding in around.bound if binding[1] in inside])
        unused = (around.unused - used) & bound if want.owed else frozenset()
        return Goal(around.planner, want, bound, unused)


@pruner
def program(node: Join, scope: Scope) -> Space:
    """A binding is worth making only if the result can still use it, and all the others."""
    match node:
        case Let(name, value, rest):
            name = name.excluding(scope.taken, why=_rebound)
            if scope.must_use:
                value = expression(value, Goal.of(scope.planner.bindable(scope.owed), scope))
            if (new := done(name)) is not None and (finished := done(value)) is not None:
                rest = program(rest, scope.after(new.text, finished))
            return Let(name, value, rest)  # type: ignore[no-any-return]
        case _:
            result: Space = expression(node, Goal.of(scope.planner.result(scope.owed), scope))
            return result


@pruner
def expression(node: Join, goal: Goal) -> Space:
    """The first operand is any that some second one goes with. The second then has to."""
    planner, want = goal.planner, goal.want
    constructor = type(node)
    operator = constructor.__name__
    match node:
        case Var(name):
            return constructor(name.among(_names(goal), why=lambda text: _why(text, goal)))
        case Num(digits):
            numbers = planner.texts(want, "Num")
            return constructor(digits.among(numbers, why=lambda text: _why(text, goal)))
        case Neg(operand):
            if not (inner := planner.first(want, operator)).choices:
                return refuse(lambda: _why("-...", goal))
            return constructor(expression(operand, Goal.of(inner, goal)))

    left, right = node.children
    if (first := done(left)) is None:
        return union(*[constructor(expression(left, g), right) for g in _firsts(goal, operator)])
    used = _used(first, goal.unused)
    paid = tuple(sorted(state for _, state in used))
    second = planner.second(want, operator, class_of(first, planner, goal.bound), paid)
    if not second.choices:
        return refuse(lambda: _why(written((operator, (first, "...")), _opened), goal))
    return constructor(left, expression(right, Goal.of(second, goal, used)))


def _firsts(goal: Goal, operator: str) -> list[Goal]:
    """The goal of the first operand, and the part of it that leads to the smallest tree.

    The second adds no tree. It is for witnesses, which take the cheapest first operand: where that
    is the 1 of `1 * x`, the goal of `x` is the one that they started from.
    """
    anything = goal.planner.first(goal.want, operator)
    if not anything.choices:
        return []
    best, planned = goal.planner.best(goal.want)
    if best.node and best.node.constructor == operator and planned != anything:
        return [Goal.of(planned, goal), Goal.of(anything, goal)]
    return [Goal.of(anything, goal)]


def _names(goal: Goal) -> frozenset[str]:
    """The names that will do as the whole expression."""
    choices, debt = goal.want.choices, goal.planner.debt(goal.want.owed)
    return goal.planner.texts(goal.want, "Var").union(
        [name for name, state in goal.bound if (state, 0) in choices],
        [name for name, state in goal.unused if (state, debt.share_of([state])) in choices],
    )


@fold
def class_of(tree: Any, planner: Planner, bound: Names) -> int | None:
    """The class of an expression, or None if the e-graph does not hold it."""
    operands: tuple[object, ...]
    if isinstance(tree, Var | Num):
        operands = (text := tree.children[0].text,)
        for name, state in bound:
            if name == text:
                return state
    else:
        operands = tuple([class_of(child, planner, bound) for child in tree.children])
    return planner.automaton.state.get((type(tree).__name__, operands))


@fold
def _mentioned(tree: Any) -> frozenset[str]:
    match tree:
        case Var(name):
            return frozenset({name.text})
        case Num():
            return frozenset()
    return frozenset().union(*map(_mentioned, tree.children))


def _used(tree: Join, unused: Names) -> Names:
    if not unused:
        return unused
    mentioned = _mentioned(tree)
    return frozenset([binding for binding in unused if binding[0] in mentioned])


def _rebound(name: str) -> str:
    return (
        f"`{name}` is taken: a `let` may not rebind a name of the reference or of an earlier `let`"
    )


def _why(text: str, goal: Goal) -> str:
    reason = f"`{text}` cannot be right here in a program equal to the reference"
    if goal.unused:
        names = ", ".join(f"`{name}`" for name, _ in sorted(goal.unused))
        reason += f" that uses all its bindings ({names} not used yet)"
    return f"{reason}. One expression that could be is `{_example(goal)}`"


def _example(goal: Goal) -> str:
    """A small expression that meets the goal."""
    debt, unused = goal.planner.debt(goal.want.owed), sorted(goal.unused, reverse=True)
    names = {state: name for name, state in sorted(goal.bound)}

    def opened(choice: tuple[int, int]) -> str | tuple[str, list[tuple[int, int]]]:
        state, share = choice
        _, _, node, parts = debt.payment(state, share)
        if node is None:
            unused.remove(binding := next(each for each in reversed(unused) if each[1] == state))
            return binding[0]
        if not share and state in names:
            return names[state]
        if not parts:
            return str(node.operands[0])
        first = debt.minus(share, sum(parts[1:]))
        shares = first, debt.minus(share, first)
        return node.constructor, list(zip(node.children, shares, strict=False))

    return written(debt.easiest(goal.want.choices), opened)


def _opened(part: Any) -> str | tuple[str, tuple[Any, ...]]:
    if isinstance(part, str | tuple):
        return part
    if isinstance(part, Var | Num):
        return str(part.children[0].text)
    return type(part).__name__, part.children
