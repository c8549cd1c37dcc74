"""One run of a pruner's body on one node, whose children are placeholders.

Suppose that the pruner `odds` is run on an `Add`, and returns `Add(odds(left), right)`. The call
`odds(left)` runs nothing: it notes a demand on the placeholder `left`. So the result reads as one
*alternative*: "the left child survives `odds`, and the right child may be anything". A `union`
gives several alternatives, and `EMPTY` gives none. Since the body never saw what the children are,
its answer holds for every `Add`.
"""

from __future__ import annotations

from itertools import product
from typing import Any, Final

from chopchop.errors import GrammarError, PrunerError
from chopchop.space.child import Child
from chopchop.space.demands import NOTHING, Call, Demand, Demands, outgrown
from chopchop.space.narrowings import Narrowing, Restriction
from chopchop.space.nodes import (
    EMPTY,
    Empty,
    Hint,
    Join,
    Leaf,
    Node,
    Reason,
    Root,
    Space,
    Tree,
    TreeStore,
    Union,
)

Shape = tuple[type[Join], tuple[bool, ...]] | str
"""A constructor, and which of its children are present; or the name of a leaf's terminal."""
Trees = tuple[Tree | None, ...]
Alternative = tuple[Demand, ...]
"""A demand for each child of a node. A leaf has one demand, made of restrictions, on its text."""

WHOLE: Final = 1
"""The bit of `waiting` that stands for the node itself. Child `i` has the bit `2 << i`."""


class Visit:
    """Runs `pruner` on a node of `shape` whose first children, `trees`, are finished.

    `whole` is the node's own tree, if the node is finished too.
    """

    __slots__ = (
        "_active", "_caller", "_demands", "_pruner", "_shape", "_trees", "_whole", "is_avoided",
        "reasons", "store", "waiting",
    )  # fmt: skip

    def __init__(
        self,
        store: TreeStore,
        demands: Demands,
        pruner: Narrowing,
        shape: Shape,
        trees: Trees,
        whole: Tree | None,
    ) -> None:
        self.store, self._demands = store, demands
        self._shape, self._trees, self._whole = shape, trees, whole
        self._pruner = pruner
        """The pruner to blame for a mistake: the innermost one that is running."""
        self._active: tuple[tuple[Narrowing, tuple[Any, ...], Node], ...] = ()
        """The calls on this node that have begun and not returned."""
        self._caller: Call | None = None
        """The call that is run, if nothing of the node is finished. See `Call.caller`."""
        self.waiting = 0
        """A bit for each unfinished part that the body has asked about."""
        self.reasons: tuple[Reason, ...] = ()
        self.is_avoided = False
        """Whether the body has asked the search for a witness to try this node last."""

    # Running the body.

    def run(self, call: Call) -> tuple[Alternative, ...]:
        """The alternatives of the pruner's result."""
        arguments = call.arguments
        if self._trees.count(None) == len(self._trees):
            self._caller = call
        try:
            found = self._alternatives(self.apply(self._subject(), self._pruner, arguments))
        except RecursionError:
            raise outgrown(call) or self.mistake(
                "recursed without end. Bound its arguments, and mark a function that walks a "
                "finished tree with @fold"
            ) from None
        except (PrunerError, GrammarError) as error:
            if isinstance(error.__cause__, RecursionError) and (growth := outgrown(call)):
                raise growth from None
            if "`, on " in str(error):  # The message already says where the mistake is.
                raise
            raise PrunerError(f"in {self} {error}") from error
        except Exception as error:
            error.add_note(f"in {self}".rstrip(","))
            raise
        return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))

    def _subject(self) -> Node:
        """The node that the body is given."""
        if isinstance(self._shape, str):
            return self._leaf(NOTHING)
        constructor, present = self._shape
        node = constructor(
            *[self._child(index, NOTHING) if here else None for index, here in enumerate(present)]
        )
        node.visit = self
        return node

    def _child(self, index: int, demand: Demand) -> Child:
        child = Child()  # It has no `__init__`, which would run as plain Python.
        child._visit, child._index, child._demand = self, index, demand
        return child

    def _leaf(self, demand: Demand) -> Leaf:
        leaf = Leaf(str(self._shape))
        leaf.visit, leaf.passed = self, demand
        return leaf

    # What the body can do with the node and its children.

    @property
    def is_running(self) -> bool:
        return len(self._active) > 0

    def apply(self, node: Node, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Any:
        """Runs a pruner on the node itself. Unlike a call on a child, this is not deferred."""
        if type(narrowing) is Restriction:
            if type(node) is not Leaf:
                self._pruner = narrowing
                raise self.mistake("was applied to what is not a leaf")
            call = self._demands.call(narrowing, arguments)
            return self._leaf(self._demands.meet(node.passed, call))
        entry, caller, active = (narrowing, arguments, node), self._pruner, self._active
        if active and entry in active:
            return EMPTY  # In a least fixpoint, a call that only repeats itself adds no tree.
        self._pruner, self._active = narrowing, (*active, entry)
        try:
            result = narrowing.body(node, *arguments)
        finally:
            self._active = active
        if not issubclass(type(result), Space):
            advice = ". Does a `match` lack a case?" if result is None else ""
            raise self.mistake(f"returned {result!r}, not a space{advice}")
        if active and issubclass(type(result), Join) and result.store is None:
            result.visit = self  # The caller may narrow it further.
        self._pruner = caller
        return result

    def defer(self, child: Child, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Child:
        """The same child, with one more call in its demand."""
        call = self._demands.call(narrowing, arguments, self._caller, self._pruner)
        return self._child(child._index, self._demands.meet(child._demand, call))

    def blame(self, pruner: Narrowing) -> Narrowing:
        """Has messages name `pruner` from here on, and returns the one that they named before."""
        earlier, self._pruner = self._pruner, pruner
        return earlier

    def child_tree(self, index: int) -> Tree | None:
        """A child's tree. If it is unfinished, the body will be run again when it is finished."""
        if index < len(self._trees):
            return self._trees[index]
        self.waiting |= 2 << index
        return None

    def whole_tree(self) -> Tree | None:
        """The same as `child_tree`, for the node itself."""
        if self._whole is None:
            self.waiting |= WHOLE
        return self._whole

    def done_child(self, index: int, demand: Demand) -> Tree | None:
        tree = self.child_tree(index)
        return tree if tree is not None and self.store.survives(tree, demand) else None

    def done_node(self, node: Node) -> Tree | None:
        if (whole := self.whole_tree()) is not None:
            for alternative in self._alternatives(node):
                if self.store.meets(whole, alternative):
                    return whole
        return None

    # Reading the body's result.

    def _alternatives(self, result: Any) -> list[Alternative]:
        """What a space that stands for the whole node demands of the children."""
        kind = type(result)
        if kind is Empty:
            return self._refused(result)
        if kind is Union:
            return [each for space in result.alternatives for each in self._alternatives(space)]
        if kind is Hint:
            plain = self._alternatives(result.space)
            preferred = self._alternatives(result.preferred) if self.store.hinting else []
            return [self._both(one, other) for one in preferred for other in plain] + plain
        if isinstance(self._shape, str):
            if kind is Leaf and (result.visit is self or result is self._whole):
                return [(NOTHING if result is self._whole else result.passed,)]
        elif kind is self._shape[0] and len(result.children) == len(self._shape[1]):
            return self._of_children(result.children)
        advice = ". Put the case with more children first" if kind is self._shape[0] else ""
        raise self.mistake(
            f"returned {result!r}. It may only return EMPTY, the same constructor with the same "
            f"children narrowed, or a union of those{advice}"
        )

    def _both(self, one: Alternative, other: Alternative) -> Alternative:
        return tuple([self._demands.meet(own, other[index]) for index, own in enumerate(one)])

    def _of_children(self, children: tuple[Any, ...]) -> list[Alternative]:
        demands: list[Demand] = []
        for child in children:
            if type(child) is Child and child._visit is self and child._index == len(demands):
                demands.append(child._demand)  # This is by far the commonest case.
            else:
                return list(product(*[self._in_place(i, each) for i, each in enumerate(children)]))
        return [tuple(demands)]

    def _in_place(self, index: int, space: Any) -> list[Demand]:
        """The demands that a space in the place of one child stands for, one an alternative."""
        kind, trees = type(space), self._trees
        if kind is Empty:
            return self._refused(space)
        if kind is Union:
            return [each for part in space.alternatives for each in self._in_place(index, part)]
        if kind is Hint:
            plain = self._in_place(index, space.space)
            preferred = self._in_place(index, space.preferred) if self.store.hinting else []
            both = [self._demands.meet(one, other) for one in preferred for other in plain]
            for demand in both:
                if demand not in plain:
                    demand.is_preferred = True
            for demand in plain if self.store.hinting else []:
                demand.has_hint = demand is not NOTHING
            return both + plain
        if kind is Child and space._visit is self and space._index == index:
            return [space._demand]
        if space is None:
            if not self._shape[1][index]:
                return [NOTHING]
        elif index < len(trees) and space is trees[index]:
            return [NOTHING]
        elif index < len(trees) and kind is type(trees[index]) and not space.store:
            # The body has taken a finished child apart and put it together again.
            tree: Any = trees[index]
            shape = shape_of(tree)
            inner = Visit(self.store, self._demands, self._pruner, shape, tree.children, tree)
            return [NOTHING] if inner._alternatives(space) else []
        if self._shape[0] is Root:
            raise self.mistake(f"returned {space!r}, not the space that it was given, narrowed")
        raise self.mistake(
            f"put {space!r} in the place of child {index}. Children may be narrowed, but not "
            "moved, dropped or replaced"
        )

    def _refused(self, empty: Empty) -> list[Any]:
        if empty.why and self.store.explaining:
            self.reasons += (empty.why,)
        return []

    def mistake(self, what: str) -> PrunerError:
        """The error for a pruner that has done `what`."""
        return PrunerError(f"{self} {what}{'' if what.endswith('?') else '.'}")

    def __str__(self) -> str:
        return pruner_on(self._pruner, self._shape)


def pruner_on(pruner: Narrowing, shape: Shape) -> str:
    """How a message names one run of a pruner, such as "pruner `odds`, on Add(_, _),"."""
    if isinstance(shape, str):
        return f"pruner `{pruner.name}`, on the Leaf {shape},"
    constructor, present = shape
    if constructor is Root:
        return f"pruner `{pruner.name}`, on the whole space,"
    children = ", ".join("_" if here else "None" for here in present)
    return f"pruner `{pruner.name}`, on {constructor.__name__}({children}),"


def shape_of(tree: Tree) -> Shape:
    if isinstance(tree, Join):
        return type(tree), tuple([child is not None for child in tree.children])
    assert isinstance(tree, Leaf)
    return tree.terminal
