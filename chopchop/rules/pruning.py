"""A rule's body, run as a pruner: on one node, with placeholders for its children.

A call on a child that is not finished has two futures. Either the child will pass: that is noted as
one alternative, the node as narrowed so far. Or the child will fail: that future is played out at
once, by raising a refusal into the body. Mostly the refusal ends the run. If the author catches it,
the fallback adds alternatives of its own. The body runs again when the child is finished.

To look inside an unfinished child, with a nested pattern or a `for` loop, the run stops and leaves
a demand on that child. This demand replays the body with the child opened by one level.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Final, NamedTuple, NoReturn

from chopchop.errors import PrunerError
from chopchop.rules.call_sites import FAILURE, NOTHING, CallSites
from chopchop.rules.evaluation import CURRENT, Body, Evaluation, shielded
from chopchop.rules.refusals import Refused
from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import Join, Leaf, Nil, done, hint, refuse, union

Narrow = Callable[[Any], Any]
"""A function from space to space."""

OPENED_LEVELS: Final = 100
"""How deep a replay looks, where each element of a list is a level. The cost is quadratic."""
_OPENED_FIRST_CHILDREN: Final = 2
"""The same for levels that start at one place in the text, which left recursion multiplies."""

_SUBJECT: Final = -1
_ELSEWHERE: Final = -2
"""In the place of a child's index: the node of the run, and a part of the tree outside it."""
_NARROWING_METHODS: Final = {"narrowed_by", "among", "excluding", "matching", "between", "within"}


class Ancestor(NamedTuple):
    """A node that a replay has opened, seen from its one child that is being written."""

    constructor: type[Join]
    before: tuple[Any, ...]
    """The finished children."""
    after: tuple[bool, ...]
    """Which of the later children are present."""


class _Stopped(BaseException):
    """The body cannot go on before more text is written."""


class _Supposed(Refused):
    """The refusal of a child that is not finished, and may yet pass."""

    is_real, why, where = False, "the text is not finished", None

    def __init__(self, run: PruningRun) -> None:
        self._run = run

    def __str__(self) -> str:
        if not self._run._is_over:
            self._run.stop()  # The handler may decide by the reason, which nobody knows yet.
        return super().__str__()

    def __format__(self, specification: str) -> str:
        return format(self.why, specification)


class Placeholder:
    """Stands for a tree that may be unfinished. To read it is to wait for it."""

    __slots__ = ("_index", "_opened", "_run", "_tree")

    def __init__(self, run: PruningRun, index: int, opened: Any = None) -> None:
        self._run, self._index, self._opened = run, index, opened
        self._tree: Any = None

    def _finished(self) -> Any:
        return self._run.tree_of(self) or self._run.stop()

    def _top(self) -> Any:
        """A node with the right constructor and children."""
        return self._opened or self._run.tree_of(self) or self._run.open(self._index)

    # `isinstance`, and so every class pattern, asks for `__class__` before it answers no.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._top())

    def __getattr__(self, name: str) -> Any:
        if name in ("children", "terminal") or name[1:].isdigit():
            return getattr(self._top(), name)
        if name in _NARROWING_METHODS:
            shielded(_misused, "a rule narrows a child with `word`, or `narrow(child, pruner)`")
        return getattr(self._finished(), name)

    def __iter__(self) -> Iterator[Any]:
        elements: Iterator[Any] = iter(self._top())
        return elements

    def __eq__(self, other: object) -> bool:
        return other is not None and bool(self._finished() == other)

    def __hash__(self) -> int:
        return hash(self._finished())

    def __repr__(self) -> str:
        return repr(self._finished())


class PruningRun(Evaluation):
    """Finds what a rule leaves of `node`. In a replay, the rule is of the first ancestor."""

    __slots__ = (
        "_alternatives", "_ancestors", "_arguments", "_assumed", "_children", "_explained",
        "_hints", "_interest", "_is_over", "_node", "_on_subject", "_replay", "_sites", "_supposed",
        "root",
    )  # fmt: skip

    def __init__(
        self,
        node: Any,
        ancestors: tuple[Ancestor, ...],
        arguments: tuple[Any, ...],
        sites: CallSites,
        replay: Callable[..., Any],
        interest: int = NOTHING,
    ) -> None:
        self.interruption = None
        self._node, self._ancestors, self._arguments = node, ancestors, arguments
        self._sites, self._replay, self._interest = sites, replay, interest
        self._alternatives: list[Any] = []
        self._on_subject: tuple[Narrow, ...] = ()
        self._hints: tuple[tuple[int, Narrow], ...] = ()
        self._is_over = False
        self._assumed = self._supposed = False
        """Whether the body has been told that an unfinished child passes, and that one fails."""
        self._explained: Refused | None = None
        root: Any
        if type(node) is Leaf:
            self._children, root = [], Placeholder(self, _SUBJECT, node)
        else:
            self._children = list(node.children)
            parts = [c and Placeholder(self, index) for index, c in enumerate(node.children)]
            root = type(node)(*parts)
            if ancestors:
                root = Placeholder(self, _SUBJECT, root)
        for constructor, before, after in reversed(ancestors):
            later = [Placeholder(self, _ELSEWHERE) if present else None for present in after]
            root = Placeholder(self, _ELSEWHERE, constructor(*before, root, *later))
        self.root: Any = root._opened if ancestors else root
        """What the body is given."""

    def space(self, body: Body) -> Any:
        arguments = self._arguments
        try:
            may_compare = type(self.root) in map(type, arguments)  # Only finished trees are equal.
            self.run(body, self.finished(self.root) if may_compare else self.root, arguments)
            self._alternatives.append(self._narrowed())
        except _Stopped:
            pass
        except Refused as refusal:
            if not self._supposed and refusal is not self._explained:
                self._alternatives.append(refuse(refusal.why))
        except PrunerError:
            if not self._assumed:
                raise
            # The body may have failed only because it went past a call that cannot succeed.
            start = (self._node, self._ancestors, arguments, self._sites, self._replay)
            return PruningRun(*start, FAILURE).space(body)
        finally:
            # Without these cycles, the run is freed at once and not by the garbage collector.
            self._is_over, self.root, self.interruption, self._explained = True, None, None, None
        return self._alternatives[0] if len(self._alternatives) == 1 else union(*self._alternatives)

    def interest_in(self, name: str, depth: int) -> int:
        """Of the body, in the call of `name` that the frame `depth` above the caller makes."""
        frame = sys._getframe(depth + 1)
        return self._sites.interest(name, frame, Evaluation.run.__code__, self._interest)

    def inline(
        self, rule: Narrowing, body: Body, node: Any, arguments: tuple[Any, ...], interest: int
    ) -> Any:
        """Calls a rule on a node whose constructor is known."""
        outer, self._interest = self._interest, interest
        visit = self._node.visit
        caller = visit and visit.blame(rule)
        try:
            return self.run(body, node, arguments)
        finally:
            self._interest = outer
            if visit:
                visit.blame(caller)

    def demand(
        self, part: Any, narrow: Narrow, value: Narrow, interest: int, is_trusted: bool = False
    ) -> Any:
        """`value` of the finished `part`.

        It refuses the trees that `narrow` does. If `is_trusted`, it may let some of them pass.
        """
        index = self._index_of(part)
        if interest == NOTHING:
            self._assume(index, narrow)
            return None
        if (tree := self.tree_of(part)) is None:
            self._alternatives.append(self._narrowed(index, narrow))
            self._supposed = True
            raise _Supposed(self)
        if is_trusted:
            self._assume(index, narrow)
        try:
            return value(tree)
        except Refused as refusal:
            # This alternative is empty. It shows `explain` and pictures the way to the fault.
            self._alternatives.append(self._narrowed(index, narrow))
            self._explained = refusal
            raise

    def _assume(self, index: int, narrow: Narrow) -> None:
        """From here on the run describes only the trees whose part at `index` survives `narrow`."""
        self._assumed = True
        if index >= 0:
            self._children[index] = narrow(self._children[index])
        elif index == _SUBJECT:
            self._on_subject += (narrow,)

    def prefer(self, part: Any, narrow: Narrow) -> None:
        self._hints += ((self._index_of(part), narrow),)

    def tree_of(self, part: Any) -> Any:
        """The finished tree. If there is none yet, the engine will run the rule again."""
        if type(part) is not Placeholder:
            return None if self._ancestors else done(self._node)
        if part._tree is not None:
            return part._tree
        if self._is_over:
            shielded(_misused, "a rule handed down its own node inside a value. Pass it by itself")
        index = part._index
        if self._ancestors and (index < 0 or not any(self._children[index + 1 :])):
            return None  # When the last child is finished, an ancestor runs again anyway.
        part._tree = done(self._node if index == _SUBJECT else self._node.children[index])
        return part._tree

    def finished(self, part: Any) -> Any:
        return self.tree_of(part) or self.stop()

    def open(self, index: int) -> NoReturn:
        """Stops, and has the body replayed on the child at `index` once that child is begun."""
        if index < 0 or len(self._ancestors) >= OPENED_LEVELS:
            self.stop()
        children = self._node.children
        before = tuple([done(child) for child in children[:index]])
        if any(child and not tree for child, tree in zip(children, before, strict=False)):
            self.stop()
        after = tuple([child is not None for child in children[index + 1 :]])
        ancestors = (*self._ancestors, Ancestor(type(self._node), before, after))
        latest = ancestors[-_OPENED_FIRST_CHILDREN - 1 :]
        if len(latest) > _OPENED_FIRST_CHILDREN and not any(map(_has_text, latest)):
            self.stop()
        self.stop(index, lambda child: self._replay(child, ancestors, *self._arguments))

    def stop(self, index: int = _ELSEWHERE, narrow: Narrow | None = None) -> NoReturn:
        if self.interruption:
            self.resume_interruption()
        self._alternatives.append(self._narrowed(index, narrow))
        self.interruption = _Stopped()
        raise self.interruption

    def _index_of(self, part: Any) -> int:
        if type(part) is Placeholder:
            return part._index
        return _ELSEWHERE if self._ancestors else _SUBJECT

    def _narrowed(self, index: int = _ELSEWHERE, narrow: Narrow | None = None) -> Any:
        """The node with all that has been demanded so far, and `narrow` on the part at `index`."""
        space = self._node
        if self._children and (self._assumed or self._hints or index >= 0):
            children = self._children.copy()
            if narrow and index >= 0:
                children[index] = narrow(children[index])
            for place, preferred in self._hints:
                if place >= 0:
                    child = children[place]
                    children[place] = hint(partial(preferred, child), child)
            space = type(space)(*children)
        for demanded in self._on_subject:
            space = demanded(space)
        if narrow and index == _SUBJECT:
            space = narrow(space)
        for place, preferred in self._hints:
            if place == _SUBJECT:
                space = hint(partial(preferred, space), space)
        return space


def run_of(node: Any) -> PruningRun | None:
    """The run in which `node` stands for a tree that may be unfinished."""
    run = CURRENT.get()
    if type(node) is Placeholder:
        return node._run if node._run is run and node._tree is None else None
    return run if type(run) is PruningRun and node is run.root else None


def is_opened(node: Any) -> bool:
    """Whether a rule can be run on `node` within the run that it belongs to.

    The subject of a replay is left to the rule's own pruner, which starts with no ancestors.
    """
    return type(node) is not Placeholder or (
        node._opened is not None and (node._index == _ELSEWHERE or node is node._run.root)
    )


def finished(value: Any) -> Any:
    """`value`, or the finished tree if it stands for one."""
    if type(value) is Placeholder:
        return value._finished()
    run = run_of(value)
    return run.finished(value) if run else value


def finished_arguments(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """A call that hands down a part of the node waits for that part."""
    if type(run := CURRENT.get()) is PruningRun:
        for argument in arguments:
            if type(argument) is Placeholder or argument is run.root:
                return tuple(map(finished, arguments))
    return arguments


def _has_text(ancestor: Ancestor) -> bool:
    return any(type(tree) is not Nil for tree in ancestor.before if tree is not None)


def _misused(advice: str) -> NoReturn:
    raise PrunerError(f"{advice}.")
