"""One run of a pruner's body on one node, whose children are opaque.

The body never sees the children's spaces, so its result holds for every node of the same shape:
it is a list of alternatives, each with one demand for each child.
"""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING, Any, Final

from chopchop.errors import GrammarError, PrunerError
from chopchop.space.child import Child
from chopchop.space.demands import NOTHING, Demand
from chopchop.space.narrowings import Narrowing, Restriction
from chopchop.space.nodes import (
    EMPTY,
    Empty,
    Join,
    Leaf,
    Node,
    Reason,
    Root,
    Space,
    Tree,
    Union,
)

if TYPE_CHECKING:
    from chopchop.space.store import Store

Shape = tuple[type[Join], tuple[bool, ...]] | str
"""A constructor, and which of its children are present; or the name of a leaf's terminal."""
Trees = tuple[Tree | None, ...]
Wants = tuple[Demand, ...]
"""A demand for each child. A leaf has one, made of restrictions, for its own text."""

WHOLE: Final = 1
"""The bit of `Outcome.waiting` for the node itself. Child `i` has bit `2 << i`."""


class Outcome:
    __slots__ = ("alternatives", "waiting")

    def __init__(self, alternatives: tuple[Wants, ...], waiting: int) -> None:
        self.alternatives = alternatives
        self.waiting = waiting
        """The unfinished things that `done` was asked about."""


class Visit:
    __slots__ = ("active", "pruner", "reasons", "shape", "store", "trees", "waiting", "whole")

    def __init__(self, store: Store, shape: Shape, trees: Trees, whole: Tree | None) -> None:
        self.store, self.shape, self.trees, self.whole = store, shape, trees, whole
        self.waiting = 0
        self.reasons: tuple[Reason, ...] = ()
        self.active: tuple[tuple[Narrowing, tuple[Any, ...], Node], ...] = ()

    @property
    def running(self) -> bool:
        return bool(self.active)

    def run(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Outcome:
        node: Node
        if isinstance(self.shape, str):
            node = self._leaf(NOTHING)
        else:
            constructor, present = self.shape
            children = [self._child(i, NOTHING) if here else None for i, here in enumerate(present)]
            node = constructor(*children)
            node._visit = self
        self.pruner = narrowing
        try:
            found = self.alternatives(self.hand_over(node, narrowing, arguments))
        except RecursionError:
            raise self.mistake(
                "recursed without end. Bound its arguments, and mark a function that walks a "
                "finished tree with @fold"
            ) from None
        except (PrunerError, GrammarError) as error:
            if "`, on " in str(error):
                raise
            raise PrunerError(f"in {self} {error}") from error
        except Exception as error:
            error.add_note(f"in {self}".rstrip(","))
            raise
        distinct = tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))
        return self.store.held(distinct, self.waiting, self.reasons)

    def hand_over(self, node: Node, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Any:
        """Run a pruner on the node of this visit."""
        if type(narrowing) is Restriction:
            if type(node) is not Leaf:
                self.pruner = narrowing
                raise self.mistake("was applied to what is not a leaf")
            return self._leaf(self.store.meet(node._demand, self.store.call(narrowing, arguments)))
        entry, outer, active = (narrowing, arguments, node), self.pruner, self.active
        if active and entry in active:
            return EMPTY  # The least fixpoint: a call adds nothing to itself.
        self.pruner, self.active = narrowing, (*active, entry)
        try:
            result = narrowing.body(node, *arguments)
        finally:
            self.active = active
        if not issubclass(type(result), Space):
            hint = ". Does a `match` lack a case?" if result is None else ""
            raise self.mistake(f"returned {result!r}, not a space{hint}")
        if active and issubclass(type(result), Join) and result._store is None:
            result._visit = self
        self.pruner = outer
        return result

    def narrowed(self, child: Child, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Child:
        demand = self.store.meet(child._demand, self.store.call(narrowing, arguments))
        return self._child(child._index, demand)

    def _child(self, index: int, demand: Demand) -> Child:
        child = Child()  # It has no `__init__`, which would run uncompiled.
        child._visit, child._index, child._demand = self, index, demand
        return child

    def done_child(self, index: int, demand: Demand) -> Tree | None:
        tree = self.child_tree(index)
        return tree if tree is not None and self.store.survives(tree, demand) else None

    def child_tree(self, index: int) -> Tree | None:
        if index < len(self.trees):
            return self.trees[index]
        self.waiting |= 2 << index
        return None

    def whole_tree(self) -> Tree | None:
        if self.whole is None:
            self.waiting |= WHOLE
        return self.whole

    def done_with(self, node: Node) -> Tree | None:
        whole = self.whole_tree()
        if whole and any(self.store.meets(whole, wants) for wants in self.alternatives(node)):
            return whole
        return None

    def alternatives(self, result: Any) -> list[Wants]:
        """What a pruner's result demands of the children."""
        kind = type(result)
        if kind is Empty:
            return self._refused(result)
        if kind is Union:
            return [wants for space in result.alternatives for wants in self.alternatives(space)]
        if isinstance(self.shape, str):
            if kind is Leaf and (result._visit is self or result is self.whole):
                return [(NOTHING if result is self.whole else result._demand,)]
        elif kind is self.shape[0] and len(result.children) == len(self.shape[1]):
            wants: list[Demand] = []
            for child in result.children:
                if type(child) is Child and child._visit is self and child._index == len(wants):
                    wants.append(child._demand)
                else:
                    each = [self._demands(i, c) for i, c in enumerate(result.children)]
                    return list(product(*each))
            return [tuple(wants)]
        longer = ". Put the case with more children first" if kind is self.shape[0] else ""
        raise self.mistake(
            f"returned {result!r}. It may only return EMPTY, the same constructor with the same "
            f"children narrowed, or a union of those{longer}"
        )

    def _demands(self, index: int, child: Any) -> list[Demand]:
        """The alternatives that a result has in the place of one child."""
        kind = type(child)
        if kind is Empty:
            return self._refused(child)
        if kind is Union:
            return [d for space in child.alternatives for d in self._demands(index, space)]
        if kind is Child and child._visit is self and child._index == index:
            return [child._demand]
        if child is None:
            if not self.shape[1][index]:
                return [NOTHING]
        elif index < len(self.trees) and child is self.trees[index]:
            return [NOTHING]
        elif index < len(self.trees) and kind is type(self.trees[index]) and not child._store:
            # A finished child, taken apart and put together again.
            tree: Any = self.trees[index]
            inner = Visit(self.store, shape_of(tree), tree.children, tree)
            inner.pruner = self.pruner
            return [NOTHING] if inner.alternatives(child) else []
        if self.shape[0] is Root:
            raise self.mistake(f"returned {child!r}, not the space that it was given, narrowed")
        raise self.mistake(
            f"put {child!r} in the place of child {index}. Children may be narrowed, but not "
            "moved, dropped or replaced"
        )

    def _refused(self, empty: Empty) -> list[Any]:
        if empty.why and self.store.explaining:
            self.reasons += (empty.why,)
        return []

    def _leaf(self, demand: Demand) -> Leaf:
        leaf = Leaf(str(self.shape))
        leaf._visit, leaf._demand = self, demand
        return leaf

    def mistake(self, what: str) -> PrunerError:
        return PrunerError(f"{self} {what}{'' if what.endswith('?') else '.'}")

    def __str__(self) -> str:
        if isinstance(self.shape, str):
            return f"pruner `{self.pruner.name}`, on the Leaf {self.shape},"
        constructor, present = self.shape
        if constructor is Root:
            return f"pruner `{self.pruner.name}`, on the whole space,"
        children = ", ".join("_" if here else "None" for here in present)
        return f"pruner `{self.pruner.name}`, on {constructor.__name__}({children}),"


def shape_of(tree: Tree) -> Shape:
    if isinstance(tree, Join):
        return type(tree), tuple([child is not None for child in tree.children])
    assert isinstance(tree, Leaf)
    return tree.terminal
