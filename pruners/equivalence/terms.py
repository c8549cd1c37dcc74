"""Terms as egglog reads them, and what a language must say to have its trees made terms."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence, Set
from types import MappingProxyType
from typing import NamedTuple

from chopchop import Grammar, Space


class PatternVariable(NamedTuple):
    """What stands for anything in a rule."""

    name: str
    is_text: bool = False
    """Whether it stands for a leaf's text, not for a term."""

    def __str__(self) -> str:
        return f"?{self.name}"


Operand = int | str | PatternVariable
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
        for number, constructor, operands in self.within(root):
            spelled = (name_of(operand, prefix) for operand in operands)
            yield name_of(number, prefix), f"({' '.join([constructor, *spelled])})"

    def __iter__(self) -> Iterator[tuple[str, tuple[Operand, ...]]]:
        """Each term's constructor and operands, in the order of their numbers."""
        return iter(self._numbers)

    def literals(self, constructor: str) -> set[str]:
        """The operands of a constructor of leaves, in any term."""
        return {str(operands[0]) for name, operands in self._numbers if name == constructor}

    def variables(self, root: Operand) -> set[PatternVariable]:
        operands = [root, *(each for _, _, operands in self.within(root) for each in operands)]
        return {operand for operand in operands if isinstance(operand, PatternVariable)}

    def within(self, root: Operand) -> list[tuple[int, str, tuple[Operand, ...]]]:
        """The number, constructor and operands of each term in `root`, operands first."""
        needed = {root}
        found = []
        for (constructor, operands), number in reversed(self._numbers.items()):
            if number in needed:
                needed.update(operands)
                found.append((number, constructor, operands))
        return found[::-1]


def name_of(operand: Operand, prefix: str) -> str:
    return f"?{prefix}-{operand}" if isinstance(operand, int) else str(operand)


class TermLanguage(ABC):
    """A grammar, and the egglog datatype that mirrors its trees."""

    grammar: Grammar
    sort: str
    constructors: Mapping[str, tuple[str, ...]]
    """The sorts of each constructor's operands: `sort`, String or i64."""

    numeric: Mapping[str, str] = MappingProxyType({})
    """For a constructor that holds numerals as Strings, its twin that holds them as integers."""
    shorthands: Mapping[str, str] = MappingProxyType({})
    """Names that egglog texts may use without defining them, each with its term."""

    @abstractmethod
    def term(self, tree: Space, terms: Terms, variables: Set[str] = frozenset()) -> Operand:
        """Add a program to `terms`. A leaf whose text is in `variables` stands for anything."""

    def rule(self, sides: Sequence[Space], terms: Terms, variables: Set[str]) -> list[Operand]:
        """Add the two sides of a short rule, each of which was parsed as a program."""
        return [self.term(side, terms, variables) for side in sides]

    def guard(self, variables: Set[PatternVariable]) -> str:
        """egglog facts that must hold of whatever the variables of a short rule match."""
        return ""

    def datatype(self) -> str:
        variants = (f"({' '.join([name, *sorts])})" for name, sorts in self.constructors.items())
        return f"(datatype {self.sort} {' '.join(variants)})"
