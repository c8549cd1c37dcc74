"""Terms as egglog reads them, and what a language must say to have its trees made terms."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Set
from typing import NamedTuple

from chopchop import Grammar, Space


class Variable(NamedTuple):
    """What stands for anything in a rule."""

    name: str
    is_text: bool = False
    """Whether it stands for a leaf's text, not for a term."""

    def __str__(self) -> str:
        return f"?{self.name}"


Operand = int | str | Variable
"""A term's number, a literal as egglog spells it, or a variable."""


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Terms:
    """A flat table of terms, each held once, so that neither depth nor sharing costs anything."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, tuple[Operand, ...]], int] = {}

    def add(self, constructor: str, *operands: Operand) -> int:
        return self._numbers.setdefault((constructor, operands), len(self._numbers))

    def definitions(self, root: Operand, prefix: str) -> Iterator[tuple[str, str]]:
        """A name and an expression for each term in `root`, operands first."""
        for number, constructor, operands in self._within(root):
            spelled = (name_of(operand, prefix) for operand in operands)
            yield name_of(number, prefix), f"({' '.join([constructor, *spelled])})"

    def literals(self, constructor: str) -> set[str]:
        """The operands of a constructor of leaves, in any term."""
        return {str(operands[0]) for name, operands in self._numbers if name == constructor}

    def variables(self, root: Operand) -> set[Variable]:
        operands = [root, *(each for _, _, operands in self._within(root) for each in operands)]
        return {operand for operand in operands if isinstance(operand, Variable)}

    def _within(self, root: Operand) -> list[tuple[int, str, tuple[Operand, ...]]]:
        needed = {root}
        found = []
        for (constructor, operands), number in reversed(self._numbers.items()):
            if number in needed:
                needed.update(operands)
                found.append((number, constructor, operands))
        return found[::-1]


def name_of(operand: Operand, prefix: str) -> str:
    return f"?{prefix}-{operand}" if isinstance(operand, int) else str(operand)


class Language(ABC):
    """A grammar, and the egglog datatype that mirrors its trees."""

    grammar: Grammar
    sort: str
    constructors: Mapping[str, tuple[str, ...]]
    """The sorts of each constructor's operands: `sort`, String or i64."""

    @abstractmethod
    def term(self, tree: Space, terms: Terms, variables: Set[str] = frozenset()) -> Operand:
        """Add a program to `terms`. A leaf whose text is in `variables` stands for anything."""

    def sides(self, left: Space, right: Space) -> tuple[Space, Space]:
        """The parts of two programs that a rule between them relates."""
        return left, right

    def datatype(self) -> str:
        variants = (f"({' '.join([name, *sorts])})" for name, sorts in self.constructors.items())
        return f"(datatype {self.sort} {' '.join(variants)})"
