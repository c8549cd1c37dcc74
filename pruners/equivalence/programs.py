"""The pruners of the paper's language. A demand is a set of classes; a `let` names a class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from chopchop import EMPTY, Join, Space, done, fold, hint, pruner, refuse
from chopchop.pruners.equivalence.arithmetic import Let, Neg, Num, Var, written
from chopchop.pruners.equivalence.goals import ExpressionGoal, Names
from chopchop.pruners.equivalence.wants import Planner


class BindingScope(NamedTuple):
    """What the bindings so far leave to the rest of the program."""

    planner: Planner
    taken: frozenset[str]
    must_use: bool
    bound: Names = frozenset()
    unused: Names = frozenset()

    def after(self, name: str, value: Join) -> BindingScope:
        state = class_of(value, self.planner, self.bound)
        new = frozenset() if state is None else frozenset({(name, state)})
        unused = (self.unused - _used(value, self.unused)) | new if self.must_use else self.unused
        return self._replace(taken=self.taken | {name}, bound=self.bound | new, unused=unused)

    def result(self) -> ExpressionGoal:
        """The goal of the program's last expression."""
        want = self.planner.result(_classes(self.unused))
        return ExpressionGoal(self.planner, want, self.bound, self.unused)

    def value(self) -> ExpressionGoal:
        """The goal of one more binding's value: the result must still be able to use them all."""
        return self.result().narrowed(self.planner.bindable(_classes(self.unused)))


def equal(space: Space, scope: BindingScope) -> Any:
    """The programs that, after the bindings of `scope`, equal the reference."""
    return hint(lambda: planned(space, scope.result()), program(space, scope))


def meeting(space: Space, goal: ExpressionGoal) -> Any:
    """The expressions that meet the goal."""
    return hint(lambda: planned(space, goal), expression(space, goal))


@pruner
def program(node: Join, scope: BindingScope) -> Any:
    """Each binding is checked in the scope that those before it leave."""
    match node:
        case Let(name, value, rest):
            name = name.excluding(scope.taken, why=_rebound)
            if scope.must_use:
                value = meeting(value, scope.value())
            if (new := done(name)) is not None and (finished := done(value)) is not None:
                rest = equal(rest, scope.after(new.text, finished))
            return Let(name, value, rest)
        case _:
            return expression(node, scope.result())


@pruner
def expression(node: Join, goal: ExpressionGoal) -> Any:
    """The first operand is any that some second one goes with. The second then has to."""
    planner, want = goal.planner, goal.want
    constructor = type(node)
    operator = constructor.__name__
    match node:
        case Var(name):
            return Var(name.among(goal.names(), why=lambda text: _why(text, goal)))
        case Num(digits):
            return Num(digits.among(planner.texts(want, "Num"), why=lambda text: _why(text, goal)))
        case Neg(operand):
            if not (inner := planner.first(want, operator)).choices:
                return refuse(lambda: _why("-...", goal))
            return Neg(meeting(operand, goal.narrowed(inner)))

    left, right = node.children
    if (finished := done(left)) is None:
        if not (first := planner.first(want, operator)).choices:
            return EMPTY
        return constructor(expression(left, goal.narrowed(first)), right)
    used = _used(finished, goal.unused)
    second = planner.second(want, operator, class_of(finished, planner, goal.bound), _classes(used))
    if not second.choices:
        wrong = done(node) or (operator, (finished, "..."))
        return refuse(lambda: _why(written(wrong, _opened), goal))
    return constructor(left, meeting(right, goal.narrowed(second, used)))


@pruner
def planned(node: Join, goal: ExpressionGoal) -> Any:
    """One small expression that meets the goal.

    It is a hint. Without it, the search for a witness takes the cheapest first operand, and after
    the 1 of `1 * x` it is where it began.
    """
    constructor, parts = goal.plan()
    if type(node).__name__ != constructor:
        return EMPTY
    if isinstance(parts, str):
        return node.map(lambda leaf: leaf.among({parts}))
    return type(node)(*map(planned, node.children, parts))


@fold
def class_of(tree: Any, planner: Planner, bound: Names) -> int | None:
    """The class of an expression, or None if the e-graph does not hold it."""
    operands: tuple[Any, ...]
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


def _classes(names: Names) -> tuple[int, ...]:
    return tuple(sorted([state for _, state in names]))


def _rebound(name: str) -> str:
    return (
        f"`{name}` is taken: a `let` may not rebind a name of the reference or of an earlier `let`"
    )


def _why(text: str, goal: ExpressionGoal) -> str:
    reason = f"`{text}` cannot be right here"
    if goal.unused:
        names = ", ".join(f"`{name}`" for name, _ in sorted(goal.unused))
        reason += f", with {names} not used yet"
    return f"{reason}. One expression that could be is `{written(goal, _opened)}`"


def _opened(part: Any) -> str | tuple[str, Sequence[Any]]:
    """A goal's plan, or a finished tree, one level deep."""
    if isinstance(part, ExpressionGoal):
        constructor, parts = part.plan()
        return parts if isinstance(parts, str) else (constructor, parts)
    if isinstance(part, Var | Num):
        return str(part.children[0].text)
    return (type(part).__name__, part.children) if isinstance(part, Join) else part
