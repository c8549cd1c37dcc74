"""An e-graph read as a tree automaton: its classes are the states, and its nodes the moves."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import heapify, heappop, heappush

from chopchop import ChopChopError

LONGEST_QUOTE = 200
"""The characters of a tree that an explanation shows. A smallest tree can be exponentially long."""


class ENode:
    """A constructor leads from its operands, each a state or the text of a leaf, to `state`."""

    __slots__ = ("children", "constructor", "operands", "state", "weight")

    def __init__(self, constructor: str, operands: tuple[int | str, ...], state: int) -> None:
        self.constructor, self.operands, self.state = constructor, operands, state
        self.children = tuple([each for each in operands if isinstance(each, int)])
        self.weight = 2 + sum([len(each) for each in operands if isinstance(each, str)])
        """About how many characters the node adds to a text."""


class TreeAutomaton:
    """Only what some tree of the root state holds is kept. The root is state 0."""

    def __init__(self, root: int, nodes: Iterable[ENode]) -> None:
        nodes = list(nodes)
        smallest = _smallest(nodes)
        if root not in smallest:
            raise ChopChopError("the reference cannot be written in the language")
        members = defaultdict(list)
        for node in nodes:
            if all(child in smallest for child in node.children):
                members[node.state].append(node)

        # Numbers follow the trees, not egglog's ids.
        numbers, states = {root: 0}, [root]
        for state in states:
            for node in (smallest[state][1], *members[state]):
                for child in node.children:
                    if child not in numbers:
                        numbers[child] = len(states)
                        states.append(child)

        def renumbered(node: ENode) -> ENode:
            operands = [numbers[each] if isinstance(each, int) else each for each in node.operands]
            return ENode(node.constructor, tuple(operands), numbers[node.state])

        self.nodes = [[renumbered(node) for node in members[state]] for state in states]
        self.size = [smallest[state][0] for state in states]
        self.smallest = [renumbered(smallest[state][1]) for state in states]
        """The top node of each state's smallest tree."""
        self.state = {(n.constructor, n.operands): n.state for nodes in self.nodes for n in nodes}
        """The state that a constructor leads to from its operands."""

    def __repr__(self) -> str:
        return f"<e-graph of {len(self.nodes)} classes and {len(self.state)} nodes>"


def _smallest(nodes: list[ENode]) -> dict[int, tuple[int, ENode]]:
    """The size and the top node of each state's smallest tree (Knuth's algorithm)."""
    parents = defaultdict(list)
    for index, node in enumerate(nodes):
        for child in node.children:
            parents[child].append(index)
    missing = [len(node.children) for node in nodes]
    agenda = [(node.weight, index) for index, node in enumerate(nodes) if not missing[index]]
    heapify(agenda)
    found: dict[int, tuple[int, ENode]] = {}
    while agenda:
        size, index = heappop(agenda)
        if (state := nodes[index].state) in found:
            continue
        found[state] = size, nodes[index]
        for parent in parents[state]:
            missing[parent] -= 1
            if not missing[parent]:
                node = nodes[parent]
                heappush(agenda, (node.weight + sum(found[c][0] for c in node.children), parent))
    return found
