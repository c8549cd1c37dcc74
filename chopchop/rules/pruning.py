"""A rule's body, run as a pruner: on one node, with placeholders for its children.

A call on a child that is not finished has two futures. Either the child will pass: that is noted as
one alternative, the node as narrowed so far. Or the child will fail: that future is played out at
once, by raising a refusal into the body. Mostly the refusal ends the run. If the author catches it,
the fallback adds alternatives of its own. The body runs again when the child is finished.

To look inside an unfinished child, with a nested pattern or a `for` loop, the run stops and leaves
a demand on that child. This demand replays the body with the child opened by one level.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FrameType
from typing import Any, Final, NamedTuple, NoReturn, Protocol

from chopchop.errors import PrunerError
from chopchop.rules.call_sites import FAILURE, NOTHING, CallSites
from chopchop.rules.evaluation import Body, Evaluation, shielded
from chopchop.rules.placeholders import Placeholder, Stopped, Supposed, misused, tree_in
from chopchop.rules.refusals import Refused
from chopchop.space.nodes import Join, Leaf, Nil, done, hint, refuse, union

Narrow = Callable[[Any], Any]
"""A function from space to space."""

OPENED_LEVELS: Final = 100
"""How deep a replay looks, where each element of a list is a level. The cost is quadratic."""
_OPENED_FIRST_CHILDREN: Final = 2
"""The same for levels that start at one place in the text, which left recursion multiplies."""

UNFINISHED: Final = object()
"""Stands for the value of a call that must wait. Only the outermost frame of the call raises, since
each frame that an exception leaves costs as much as several calls."""

_new: Final = object.__new__
_SUBJECT: Final = -1
_ELSEWHERE: Final = -2
"""In the place of a child's index: the node of the run, and a part of the tree outside it."""


class Requirement(Protocol):
    """What a call asks of a part of the tree, in two forms that refuse the same trees."""

    def narrowed(self, space: Any, arguments: tuple[Any, ...]) -> Any: ...

    def value(self, tree: Any, arguments: tuple[Any, ...]) -> Any:
        """Of a finished tree."""


class CalledRule(Requirement, Protocol):
    """What a run needs of a `Checker`, which is built on runs."""

    __name__: str
    body: Body
    pruner: Any

    def check_hashable(self, arguments: tuple[Any, ...]) -> None: ...


class Ancestor(NamedTuple):
    """A node that a replay has opened, seen from its one child that is being written."""

    constructor: type[Join]
    before: tuple[Any, ...]
    """The finished children."""
    after: tuple[bool, ...]
    """Which of the later children are present."""


class PruningRun(Evaluation):
    """Finds what a rule leaves of `node`. In a replay, the rule is of the first ancestor."""

    __slots__ = (
        "_alternatives", "_ancestors", "_arguments", "_assumed", "_children", "_explained",
        "_hints", "_node", "_on_subject", "_replay", "_supposed", "interest", "is_over",
        "root", "sites",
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
        self.tree, self.interruption, self.is_avoided = None, None, False
        self._node, self._ancestors, self._arguments = node, ancestors, arguments
        self.sites, self._replay, self.interest = sites, replay, interest
        self._alternatives: list[Any] = []
        self._on_subject: tuple[tuple[Requirement, tuple[Any, ...]], ...] = ()
        self._hints: tuple[tuple[int, Narrow], ...] = ()
        self.is_over = False
        self._assumed = self._supposed = False
        """Whether the body has been told that an unfinished child passes, and that one fails."""
        self._explained: Refused | None = None
        root: Any
        if type(node) is Leaf:
            self._children, root = [], Placeholder(self, _SUBJECT, node)
        else:
            self._children = list(node.children)
            parts: list[Any] = []
            for child in self._children:
                if child is not None:  # A call of `__init__` would be most of the cost.
                    child = _new(Placeholder)
                    child._run, child._index = self, len(parts)
                    child._opened = child._tree = None
                parts.append(child)
            root = _new(type(node))
            root.children, root.store, root.visit = tuple(parts), None, None
            if ancestors:
                root = Placeholder(self, _SUBJECT, root)
        for constructor, before, after in reversed(ancestors) if ancestors else ():
            later = [Placeholder(self, _ELSEWHERE) if present else None for present in after]
            root = Placeholder(self, _ELSEWHERE, constructor(*before, root, *later))
        self.root: Any = root._opened if ancestors else root
        """What the body is given."""

    def space(self, body: Body) -> Any:
        arguments = self._arguments
        try:
            root = self.root
            for argument in arguments:
                if type(argument) is type(root):  # Only finished trees can be compared.
                    root = self.finished(self.root)
            self.run(body, root, arguments)
            self._alternatives.append(self._narrowed())
        except Stopped:
            pass
        except Refused as refusal:
            if not self._supposed and refusal is not self._explained:
                self._alternatives.append(refuse(refusal.why))
        except PrunerError:
            if not self._assumed:
                raise
            # The body may have failed only because it went past a call that cannot succeed.
            start = (self._node, self._ancestors, arguments, self.sites, self._replay)
            return PruningRun(*start, FAILURE).space(body)
        finally:
            # Without these cycles, the run is freed at once and not by the garbage collector.
            self.is_over, self.root, self.interruption, self._explained = True, None, None, None
        if self.is_avoided and self._node.visit:
            self._node.visit.is_avoided = True
        return self._alternatives[0] if len(self._alternatives) == 1 else union(*self._alternatives)

    def index_of(self, part: Any) -> int | None:
        """Where `part` stands, if it stands in this run for a tree that may be unfinished."""
        if type(part) is Placeholder:
            return part._index if part._run is self and part._tree is None else None
        if part is not self.root:
            return None
        return _ELSEWHERE if self._ancestors else _SUBJECT

    def call(
        self, rule: CalledRule, part: Any, arguments: tuple[Any, ...], frame: FrameType
    ) -> Any:
        """The value of `rule`, which `frame` calls on `part`."""
        index = self.index_of(part)
        arguments = self.finished_arguments(arguments)
        if index is None:
            return rule.value(tree_in(part, rule.__name__), arguments)
        interest = self.sites.interest(rule.__name__, frame, self.interest)
        # The subject of a replay is left to the rule's own pruner, which starts with no ancestors.
        if part is self.root or (index == _ELSEWHERE and part._opened is not None):
            return self._inline(rule, part, arguments, interest)
        return self.demand(part, index, rule, arguments, interest)

    def finished_arguments(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """A call that hands down a part of the node waits for that part."""
        root = self.root
        for argument in arguments:
            if type(argument) is Placeholder or argument is root:
                return tuple(map(self._finished_value, arguments))
        return arguments

    def _finished_value(self, value: Any) -> Any:
        if type(value) is Placeholder:
            return value._finished()
        return self.finished(value) if value is self.root else value

    def _inline(
        self, rule: CalledRule, node: Any, arguments: tuple[Any, ...], interest: int
    ) -> Any:
        """Calls a rule on a node whose constructor is known."""
        rule.check_hashable(arguments)
        outer, self.interest = self.interest, interest
        visit = self._node.visit
        caller = visit and visit.blame(rule.pruner)
        try:
            return self.run(rule.body, node, arguments)
        finally:
            self.interest = outer
            if visit:
                visit.blame(caller)

    def demand(
        self,
        part: Any,
        index: int,
        requirement: Requirement,
        arguments: tuple[Any, ...],
        interest: int,
    ) -> Any:
        """The value of `requirement` on `part`, which is at `index`, or else `UNFINISHED`."""
        tree = None
        if interest != NOTHING and (tree := self.tree_of(part)) is None:
            self._alternatives.append(self._narrowed(index, requirement, arguments))
            return UNFINISHED
        if interest == NOTHING:
            # From here on the run describes only the trees whose part meets the requirement.
            self._assumed = True
            if index >= 0:
                self._children[index] = requirement.narrowed(self._children[index], arguments)
            elif index == _SUBJECT:
                self._on_subject += ((requirement, arguments),)
            return None
        try:
            return requirement.value(tree, arguments)
        except Refused as refusal:
            # This alternative is empty. It shows `explain` and pictures the way to the fault.
            self._alternatives.append(self._narrowed(index, requirement, arguments))
            self._explained = refusal
            raise

    def supposition(self) -> Refused:
        """What to raise into the body for `UNFINISHED`."""
        supposed: Supposed = Supposed()
        supposed._run, self._supposed = self, True
        return supposed

    def prefer(self, part: Any, narrow: Narrow) -> None:
        if (index := self.index_of(part)) is not None:
            self._hints += ((index, narrow),)

    def tree_of(self, part: Any) -> Any:
        """The finished tree. If there is none yet, the engine will run the rule again."""
        if type(part) is not Placeholder:
            return None if self._ancestors else done(self._node)
        if part._tree is not None:
            return part._tree
        if self.is_over:
            shielded(misused, "a rule handed down its own node inside a value. Pass it by itself")
        index = part._index
        if self._ancestors and (index < 0 or not any(self._children[index + 1 :])):
            return None  # When the last child is finished, an ancestor runs again anyway.
        space = self._node if index == _SUBJECT else self._node.children[index]
        part._tree = tree = space.finished_tree()
        return tree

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
        self.stop(index, _Replay, (self._replay, ancestors, *self._arguments))

    def stop(
        self,
        index: int = _ELSEWHERE,
        requirement: Any = None,
        arguments: tuple[Any, ...] = (),
    ) -> NoReturn:
        if self.interruption:
            self.resume_interruption()
        self._alternatives.append(self._narrowed(index, requirement, arguments))
        self.interruption = Stopped()
        raise self.interruption

    def _narrowed(
        self, index: int = _ELSEWHERE, requirement: Any = None, arguments: tuple[Any, ...] = ()
    ) -> Any:
        """The node with all that is demanded so far, and `requirement` on the part at `index`."""
        space = self._node
        if self._children and (index >= 0 or self._assumed or self._hints):
            children = self._children.copy()
            if index >= 0:
                children[index] = requirement.narrowed(children[index], arguments)
            for place, preferred in self._hints:
                if place >= 0:
                    # The hint is given the bare child, so that it refuses before the rule runs.
                    bare = space.children[place]
                    children[place] = hint(partial(preferred, bare), children[place])
            space = _new(type(space))
            space.children, space.store, space.visit = tuple(children), None, None
        for demanded, its_arguments in self._on_subject:
            space = demanded.narrowed(space, its_arguments)
        if index == _SUBJECT:
            space = requirement.narrowed(space, arguments)
        for place, preferred in self._hints:
            if place == _SUBJECT:
                space = hint(partial(preferred, space), space)
        return space


class _Replay:
    """The demand to run a rule's body again, on ancestors around this child."""

    @staticmethod
    def narrowed(space: Any, arguments: tuple[Any, ...]) -> Any:
        return space.narrowed_by(arguments[0], arguments[1:])


def _has_text(ancestor: Ancestor) -> bool:
    return any(type(tree) is not Nil for tree in ancestor.before if tree is not None)
