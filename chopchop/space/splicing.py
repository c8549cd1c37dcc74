"""Nodes with too many optional children for each combination to be a rule of its own.

`select: [a] [b] ... [t]` has a million shapes. It is parsed as a `Spliced` node with one `Segment`
for each option, and the finished node is the ordinary `Select(a, None, ...)`. A pruner never meets
either class. If all it does is `node.map(...)`, that is passed on to the children at once.
Otherwise it depends on the shape, so it runs when the node is finished.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from chopchop.space.narrowings import Narrowing
from chopchop.space.nodes import Empty, HiddenChildren, Join, Space, Tree, done

_Calls = tuple[tuple[Narrowing, tuple[Any, ...]], ...]


class Segment(Join):
    """Some neighbouring children of a node, which take its place when that node is finished."""

    __slots__ = ()


class Spliced(Join):
    """An unfinished `target`. Each subclass says which of its children are `segments`."""

    __slots__ = ()
    target: ClassVar[type[Join]]
    segments: ClassVar[tuple[bool, ...]]


def built_by(constructor: type[Join]) -> type[Join]:
    """The constructor of the finished nodes."""
    return constructor.target if issubclass(constructor, Spliced) else constructor


def spliced_children(trees: tuple[Tree | None, ...]) -> tuple[Tree | None, ...]:
    children: list[Tree | None] = []
    for tree in trees:
        children += tree.children if type(tree) is Segment else [tree]
    return tuple(children)


class _NeedsShape(BaseException):
    """A pruner looked at a child. It is no `Exception`, so that `except Exception` lets it pass."""


def _needs_shape(*_: object) -> NoReturn:
    raise _NeedsShape


class _AnyChild(Space):
    """Stands for a child in a trial run of a pruner, and notes what is demanded of it."""

    __slots__ = ("calls",)

    def __init__(self, calls: _Calls) -> None:
        self.calls = calls

    def narrowed_by(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
        return _AnyChild((*self.calls, (narrowing, arguments)))

    finished_tree = __getattr__ = _needs_shape
    __class__ = property(_needs_shape)


class _AnyChildren(HiddenChildren):
    """Stands for the children in a trial run. They can be mapped, and nothing else."""

    def __init__(self, target: type[Join], calls: _Calls) -> None:
        self.target, self.calls = target, calls

    def node(self) -> Join:
        node = self.target()
        node.children = self  # type: ignore[assignment]
        return node

    def mapped(self, narrow: Callable[[Any], Any]) -> Join:
        """`narrow` might count the children, so it must answer alike for as many as can come."""
        results = [narrow(_AnyChild(self.calls)) for _ in ["", *self.target.__match_args__]]
        if any(type(each) is not _AnyChild or each.calls != results[0].calls for each in results):
            raise _NeedsShape
        return _AnyChildren(self.target, results[0].calls).node()

    __iter__ = __len__ = __getitem__ = __contains__ = __eq__ = _needs_shape


def _demanded(node: Join, calls: _Calls) -> Join:
    """`node`, with `calls` on each of the children that it holds or stands for."""
    segments = node.segments if isinstance(node, Spliced) else (False,) * len(node.children)
    children = []
    for child, is_segment in zip(node.children, segments, strict=True):
        for narrowing, arguments in [(_ON_SEGMENT, (calls,))] if is_segment else calls:
            child = None if child is None else child.narrowed_by(narrowing, arguments)
        children.append(child)
    return type(node)(*children)


def _on_spliced(node: Spliced, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Space:
    if narrowing is _ON_SEGMENT:
        return _demanded(node, *arguments)
    try:
        result = narrowing.body(_AnyChildren(node.target, ()).node(), *arguments)
    except (_NeedsShape, Exception):  # A true mistake is raised again on the finished node.
        result = None
    if type(result) is Empty:
        return result
    children: object = result.children if type(result) is node.target else None
    if isinstance(children, _AnyChildren):
        return _demanded(node, children.calls)
    done(node)
    return node


_ON_SEGMENT = Narrowing("a segment", _demanded)
ON_SPLICED = Narrowing("a node with many options", _on_spliced)
"""Given a pruner and its arguments, it does that pruner's work on an unfinished `Spliced` node."""
