"""Strongly connected components, in the order in which an analysis can settle them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def components(successors: Mapping[T, Sequence[T]]) -> Iterator[list[T]]:
    """Each component comes after all that it reaches (Tarjan's algorithm, without recursion).

    NetworkX's `condensation` takes most of the time of loading a large grammar.
    """
    settled = len(successors)
    low: dict[T, int] = {}
    open_nodes: list[T] = []
    for root in successors:
        if root in low:
            continue
        low[root] = 0
        open_nodes.append(root)
        path = [(root, 0, iter(successors[root]))]
        while path:
            node, depth, later = path[-1]
            for successor in later:
                if successor not in low:
                    low[successor] = len(open_nodes)
                    path.append((successor, len(open_nodes), iter(successors[successor])))
                    open_nodes.append(successor)
                    break
                low[node] = min(low[node], low[successor])
            else:
                path.pop()
                if low[node] < depth:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
                    continue
                component, open_nodes[depth:] = open_nodes[depth:], []
                low.update(dict.fromkeys(component, settled))
                yield component
