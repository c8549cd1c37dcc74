"""Which terminals can follow a finished rule, given the symbol that was predicted around it.

A grammar's FOLLOW set says that `else` can come after an `if` statement, since somewhere it can.
Here the open rules of the text decide, as in an LR(1) parser. So the parser does not finish rules,
and run their pruners, only to find that nothing above them takes the terminal.
"""

from __future__ import annotations

from chopchop.syntax.rules import Nonterminal


class Followers:
    """What can come after a rule that begins where a predicted symbol does."""

    __slots__ = ("may_end", "terminals")

    def __init__(self) -> None:
        self.terminals = 0
        """The terminals that can come next inside the predicted symbol."""
        self.may_end = False
        """Whether the predicted symbol can end with the rule."""


class Lookahead:
    """Computes `Followers` from the grammar alone, once for each predicted symbol."""

    def __init__(self) -> None:
        self._known: dict[Nonterminal, dict[Nonterminal, Followers]] = {}

    def inside(self, predicted: Nonterminal) -> dict[Nonterminal, Followers]:
        """The followers of each left corner: each nonterminal that `predicted` can begin with."""
        if (corners := self._known.get(predicted)) is not None:
            return corners
        corners = {predicted: Followers()}
        corners[predicted].may_end = True
        todo = [predicted]
        while todo:
            outer = corners[head := todo.pop()]
            for rule in head.rules:
                for dot, symbol in enumerate(rule.symbols):
                    if isinstance(symbol, Nonterminal):
                        terminals, may_end = rule.firsts_from[dot + 1], False
                        if rule.rest_cost[dot + 1] == 0:
                            terminals, may_end = terminals | outer.terminals, outer.may_end
                        if _grew(corners, symbol, terminals, may_end):
                            todo.append(symbol)
                    if not symbol.nullable:
                        break
        self._known[predicted] = corners
        return corners


def _grew(
    corners: dict[Nonterminal, Followers], symbol: Nonterminal, terminals: int, may_end: bool
) -> bool:
    if (known := corners.get(symbol)) is None:
        known = corners[symbol] = Followers()
    elif not terminals & ~known.terminals and (known.may_end or not may_end):
        return False
    known.terminals |= terminals
    known.may_end |= may_end
    return True
