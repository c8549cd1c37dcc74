"""A grammar as the parsers use it: plain rules, each with the shape of the tree that it builds."""

from __future__ import annotations

from typing import Any, Final, NamedTuple

from chopchop.space.nodes import Join


class Terminal:
    """A kind of lexeme, such as `NAME` or `"+"`.

    A set of terminals is an integer, in which each has the bit `first`. The other members mirror
    those of `Nonterminal`, so that code can treat every symbol alike.
    """

    __slots__ = (
        "cost",
        "first",
        "follow",
        "index",
        "literal",
        "name",
        "nullable",
        "solid",
        "units",
    )

    def __init__(self, name: str, index: int, literal: str | None = None) -> None:
        self.name, self.index, self.literal = name, index, literal
        self.first = 1 << index
        self.cost, self.nullable, self.solid = 0, False, True
        self.units: frozenset[Nonterminal] = frozenset()
        self.follow = 0 if index else -1
        """The terminals that can come after it. After ignored text, any can."""

    def __repr__(self) -> str:
        return self.name


IGNORED: Final = Terminal("ignored text", 0)
END: Final = Terminal("the end of the text", 1)


def indexes_in(bits: int) -> list[int]:
    indexes = []
    while bits:
        indexes.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return indexes


class Nonterminal:
    """A named rule of the grammar, or a group or repetition in one, with its plain `rules`."""

    __slots__ = ("_flat", "_units", "cost", "first", "index", "name", "nullable", "rules", "solid")

    index: int
    """Its number among the symbols, terminals included."""
    first: int
    """The terminals that it can start with."""
    nullable: bool
    solid: bool
    """Whether its first terminal can be reached without passing a symbol that may be empty."""
    cost: int
    """The bytes in its shortest text, ignored text aside."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.rules: list[Rule] = []
        self._units: frozenset[Nonterminal] | None = None
        self._flat: tuple[Rule, ...] | None = None

    @property
    def units(self) -> frozenset[Nonterminal]:
        """Itself, and those that it stands for through rules such as `?sum: product`.

        They are found when asked for, since those of a long chain of such rules are quadratic.
        """
        if self._units is None:
            found, seen = [self], {self}
            for head in found:
                for rule in head.rules:
                    unit = rule.symbols[0] if rule.is_unit else None
                    if isinstance(unit, Nonterminal) and unit not in seen:
                        seen.add(unit)
                        found.append(unit)
            self._units = frozenset(seen)
        return self._units

    @property
    def flat(self) -> tuple[Rule, ...]:
        """The rules of all its `units` that are not unit rules themselves, the shortest first."""
        if self._flat is None:
            rules = [rule for unit in self.units for rule in unit.rules if not rule.is_unit]
            self._flat = tuple(sorted(rules, key=lambda rule: (rule.rest_cost[0], rule.index)))
        return self._flat

    def __repr__(self) -> str:
        return self.name


Symbol = Terminal | Nonterminal


class LarkShape(NamedTuple):
    """What Lark builds for a rule."""

    label: str | None
    """The name of Lark's tree. With `None`, the children go to the parent."""
    collapses: bool
    """Whether a single child stands in the tree's place."""
    nones: tuple[int, ...]
    """For each `None` among the children, the number of symbols before it."""


class Rule:
    """`head` derives `symbols`, and the tree is `shape`'s constructor over the kept ones.

    For `pair: NAME ["=" INT]` there are two rules. One has the symbols `NAME "=" INT`, the slots
    `(0, None, 1)` and the shape `(Pair, (True, True))`. The other has the symbol `NAME`, the slots
    `(0,)` and the shape `(Pair, (True, False))`, since its second child is absent.
    """

    __slots__ = (
        "ahead", "children_from", "first", "firsts_from", "head", "in_lark", "index", "rest_cost",
        "shape", "slots", "symbols",
    )  # fmt: skip

    index: int
    first: int
    firsts_from: tuple[int, ...]
    """For each position of the dot, the terminals that the symbols after it can start with."""
    ahead: tuple[int, ...]
    """For each position of the dot, the terminals that can come next in some text."""
    rest_cost: tuple[int, ...]
    """For each position of the dot, the cost of the symbols after it."""

    def __init__(
        self,
        head: Nonterminal,
        symbols: tuple[Symbol, ...],
        slots: tuple[int | None, ...],
        shape: tuple[type[Join], tuple[bool, ...]] | None,
        in_lark: LarkShape,
    ) -> None:
        """`slots` says which child each symbol is. Without a `shape`, the one child is the tree."""
        self.head, self.symbols, self.slots, self.shape = head, symbols, slots, shape
        self.in_lark = in_lark
        later = tuple([(slot, symbols[dot]) for dot, slot in enumerate(slots) if slot is not None])
        children_from = [later]
        for slot in (*slots, None):
            children_from.append(later := later if slot is None else later[1:])
        self.children_from = tuple(children_from)
        """For each position, the children from there on, with their symbols."""

    @property
    def is_unit(self) -> bool:
        only = self.symbols[0] if len(self.symbols) == 1 else None
        return self.shape is None and isinstance(only, Nonterminal)

    def placed(self, kept: tuple[Any, ...]) -> tuple[Any, ...]:
        """Adds a `None` for each absent child to the values of the first kept symbols."""
        assert self.shape is not None
        given = iter(kept)
        placed = tuple(next(given, None) if here else None for here in self.shape[1])
        missing = self.children_from[0][len(kept) :]
        return placed[: missing[0][0]] if missing else placed

    def __repr__(self) -> str:
        return f"{self.head}: {' '.join(map(repr, self.symbols))}"
