"""The law of waiting: what a pruner returns while it waits includes all that it returns later."""

from __future__ import annotations

from chopchop import Constraint, Join, ParseError
from chopchop.space.demands import Call
from chopchop.space.narrowings import Restriction
from chopchop.space.nodes import Root, Tree
from chopchop.space.pruner import root_demand
from chopchop.space.store import Store
from chopchop.space.visit import pruner_on, shape_of


def broken_law(constraint: Constraint, text: str) -> str | None:
    """Who breaks the law, if a text is lost that the pruners keep when they see it finished."""
    if constraint.accepts(text):
        return None
    try:
        tree = constraint.grammar.parse(text)
    except ParseError:
        return None
    store: Store = tree.store
    root, demand = store.join(Root, (tree,)), root_demand(store.demands, constraint.pruners)
    if not store.survives(root, demand):
        return None
    todo = [(root, call) for call in demand.calls]
    seen = set(todo)
    for node, call in todo:
        if blame := _blame(store, node, call):
            return blame
        if not isinstance(node, Join):
            continue
        # Each stage makes its own demands of the children, and any of them may be the one at fault.
        stages = [(node.children[:count], None) for count in range(len(node.children) + 1)]
        for trees, whole in (*stages, (node.children, node)):
            for wants in store.outcome(
                call, store.partial(shape_of(node), trees), whole
            ).alternatives:
                if store.meets(node, wants):
                    pairs = zip(node.children, wants, strict=True)
                    below = [(child, c) for child, want in pairs if child for c in want.calls]
                    todo += [pair for pair in below if pair not in seen]
                    seen.update(below)
    return None


def _blame(store: Store, node: Tree, call: Call) -> str | None:
    if isinstance(narrowing := call.narrowing, Restriction):
        return None
    shape, children = shape_of(node), node.children if isinstance(node, Join) else ()
    for count in reversed(range(len(children) + 1)):
        early = store.outcome(call, store.partial(shape, children[:count]))
        if not any(store.meets(node, wants) for wants in early.alternatives):
            run = pruner_on(narrowing, shape)
            awaited = f"child {count}" if count < len(children) else "the node itself"
            tree = repr(node.children[0] if isinstance(node, Root) else node)
            return f"{run} refuses {tree:.200} while it waits for {awaited}, and keeps it later"
    return None
