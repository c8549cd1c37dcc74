"""The pruner for a user's own language: it runs the e-graph's automaton from the root down."""

from collections import defaultdict
from typing import Any

from chopchop import Join, Leaf, Space, pruner, refuse, union
from chopchop.printing import call_pieces, printed
from chopchop.pruners.equivalence.any_language import ABSENT, LEAF, AnyLanguage, signature
from chopchop.pruners.equivalence.automaton import LONGEST_QUOTE, ENode, TreeAutomaton


class Classes:
    """The automaton, indexed as the pruner reads it."""

    def __init__(self, automaton: TreeAutomaton, language: AnyLanguage) -> None:
        self.automaton, self.names = automaton, language.names
        self._nodes = defaultdict(list)
        for nodes in automaton.nodes:
            for node in nodes:
                self._nodes[node.constructor, node.state].append(node)

    def nodes(self, constructor: str, state: int) -> list[ENode]:
        return self._nodes.get((constructor, state), [])

    def why(self, text: str, state: int) -> str:
        return (
            f"{text} cannot be right here in a program equal to the reference. "
            f"One tree that could be is {printed(state, self._pieces, LONGEST_QUOTE)}"
        )

    def _pieces(self, state: int) -> list[Any]:
        """The root of the smallest tree in a class, with classes for its children."""
        node = self.automaton.smallest[state]
        name, operands = node.constructor, node.operands
        if name in (LEAF, ABSENT):
            return [repr(operands[1] if operands else None)]
        parts = [each if isinstance(each, int) else repr(each) for each in operands]
        return call_pieces(name.partition("/")[0].rstrip("_"), parts)


def of_root_class(space: Space, classes: Classes) -> Any:
    """The trees that are equal to the reference."""
    return member(space, classes, 0)


@pruner
def member(node: Join | Leaf, classes: Classes, state: int) -> Space:
    """A tree is in a class that has a node with its constructor and its children's classes."""
    if isinstance(node, Leaf):
        leaves = (each.operands for each in classes.nodes(LEAF, state))
        texts = {str(text) for terminal, text in leaves if terminal == node.terminal}
        return node.among(texts, why=lambda text: classes.why(repr(text), state))

    def narrowed(child: Any, operand: int | str) -> Any:
        if isinstance(operand, str):
            return child.among({operand}, why=lambda text: classes.why(repr(text), state))
        return member(child, classes, operand)

    alternatives = [
        type(node)(*map(narrowed, node.children, move.operands))
        for move in classes.nodes(classes.names[signature(node)], state)
        if all(
            child is not None or (isinstance(operand, int) and classes.nodes(ABSENT, operand))
            for child, operand in zip(node.children, move.operands, strict=True)
        )
    ]
    if not alternatives:
        return refuse(lambda: classes.why(f"{type(node).__name__}(...)", state))
    return union(*alternatives)  # type: ignore[no-any-return]
