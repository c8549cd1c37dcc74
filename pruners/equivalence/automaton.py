"""An e-graph read as a tree automaton: its classes are the states, and its nodes the moves."""

from collections import defaultdict
from collections.abc import Iterable

from chopchop import ChopChopError
from chopchop.smallest import smallest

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
        tops = _smallest(nodes)
        if root not in tops:
            raise ChopChopError("the reference cannot be written in the language")
        members = defaultdict(list)
        for node in nodes:
            if all(child in tops for child in node.children):
                members[node.state].append(node)

        # Numbers follow the trees, not egglog's ids.
        numbers, states = {root: 0}, [root]
        for state in states:
            for node in (tops[state][1], *members[state]):
                for child in node.children:
                    if child not in numbers:
                        numbers[child] = len(states)
                        states.append(child)

        def renumbered(node: ENode) -> ENode:
            operands = [numbers[each] if isinstance(each, int) else each for each in node.operands]
            return ENode(node.constructor, tuple(operands), numbers[node.state])

        self.nodes = [[renumbered(node) for node in members[state]] for state in states]
        self.size = [tops[state][0] for state in states]
        self.smallest = [renumbered(tops[state][1]) for state in states]
        """The top node of each state's smallest tree."""
        self.state = {(n.constructor, n.operands): n.state for nodes in self.nodes for n in nodes}
        """The state that a constructor leads to from its operands."""

    def __repr__(self) -> str:
        return f"<e-graph of {len(self.nodes)} classes and {len(self.state)} nodes>"


def _smallest(nodes: list[ENode]) -> dict[int, tuple[int, ENode]]:
    """The size and the top node of each state's smallest tree."""

    def built(node: ENode, parts: list[tuple[int, ENode]]) -> tuple[int, ENode]:
        return node.weight + sum(size for size, _ in parts), node

    return smallest([(node.state, node.children, node) for node in nodes], built)
