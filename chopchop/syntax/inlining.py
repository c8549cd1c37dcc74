"""Splits a `?rule` into the cases where Lark finds exactly one child, and the others.

`?sum: x ("+" x)*` becomes `sum: x`, whose tree is that of `x`, and a rule that builds `Sum` around
a chain of two or more. Lark's count of children sees through chains, groups and `_rule`s, so those
get copies that derive only the texts with certain counts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from chopchop.syntax.productions import Expansion, Piece, Production, Productions
from chopchop.syntax.rules import Nonterminal

_MANY = 2
"""Two or more children. A `None` counts as many, because it cannot be a tree by itself."""

_Counts = frozenset[int]
_ZERO, _ONE, _SEVERAL = (frozenset([count]) for count in range(_MANY + 1))
_NOT_ONE = _ZERO | _SEVERAL


class Inliner:
    """`transparent` are the nonterminals whose children Lark hands to their parent."""

    def __init__(
        self,
        productions: Productions,
        transparent: Collection[Nonterminal],
        add: Callable[[Nonterminal, Production], None],
    ) -> None:
        self._productions, self._add = productions, add
        self._counts: dict[Nonterminal, _Counts] = dict.fromkeys(transparent, frozenset())
        self._copies: dict[tuple[Nonterminal, _Counts | None], Nonterminal] = {}
        self._unwritten: list[tuple[Nonterminal, _Counts | None]] = []
        self._find_counts()

    def split(self, head: Nonterminal, production: Production) -> None:
        """Adds the productions that one of a `?rule` stands for."""
        self._write(head, production, None)
        self._write(head, production, _NOT_ONE)
        while self._unwritten:
            original, counts = key = self._unwritten.pop()
            for each in self._productions[original]:
                self._write(self._copies[key], each, counts)

    def _write(self, head: Nonterminal, production: Production, counts: _Counts | None) -> None:
        """Adds the cases of `production` with such counts, or for `None` with its only child."""
        if counts is None:
            for expansion in self._only_child(production.expansion):
                self._add(head, Production(expansion, None))
        else:
            for expansion in self._restricted(production.expansion, counts):
                self._add(head, production._replace(expansion=expansion))

    def _find_counts(self) -> None:
        users: dict[object, list[Nonterminal]] = defaultdict(list)
        for head in self._counts:
            for production in self._productions[head]:
                for piece in production.expansion:
                    users[piece.symbol].append(head)
        todo = list(self._counts)
        for head in todo:
            totals = [self._totals(each.expansion)[0] for each in self._productions[head]]
            if (counts := frozenset().union(*totals)) != self._counts[head]:
                self._counts[head] = counts
                todo += dict.fromkeys(users[head])

    def _counts_of(self, piece: Piece) -> _Counts:
        if piece.symbol is None:
            return _SEVERAL if piece.is_larks_none else _ZERO
        if not piece.kept:
            return _ZERO
        return self._counts.get(piece.symbol, _ONE)  # type: ignore[arg-type]

    def _totals(self, expansion: Expansion) -> list[_Counts]:
        """The counts that the pieces from each position on can have together."""
        totals = [_ZERO]
        for piece in reversed(expansion):
            own = self._counts_of(piece)
            totals.append(frozenset(min(a + b, _MANY) for a in own for b in totals[-1]))
        return totals[::-1]

    def _restricted(self, expansion: Expansion, counts: _Counts) -> Iterator[Expansion]:
        """Expansions that share out, with no overlap, the texts that have one of `counts`."""
        totals = self._totals(expansion)
        todo: list[tuple[Expansion, _Counts]] = [((), counts)] if totals[0] & counts else []
        while todo:
            before, wanted = todo.pop()
            if totals[index := len(before)] <= wanted:
                yield before + expansion[index:]
                continue
            by_rest: dict[_Counts, set[int]] = defaultdict(set)
            for own in sorted(self._counts_of(expansion[index]), reverse=True):
                if rest := frozenset(n for n in totals[index + 1] if min(own + n, _MANY) in wanted):
                    by_rest[rest].add(own)
            for rest, owns in by_rest.items():
                todo.append(((*before, self._piece(expansion[index], frozenset(owns))), rest))

    def _only_child(self, expansion: Expansion) -> Iterator[Expansion]:
        """For each piece that can hold the only child, an expansion that keeps that child alone."""
        if 1 not in self._totals(expansion)[0]:
            return
        needed = [i for i, piece in enumerate(expansion) if 0 not in self._counts_of(piece)]
        for index in needed or range(len(expansion)):
            if 1 in self._counts_of(piece := expansion[index]):
                before, after = expansion[:index], expansion[index + 1 :]
                yield (*self._childless(before), self._piece(piece, None), *self._childless(after))

    def _childless(self, pieces: Expansion) -> Iterator[Piece]:
        for piece in pieces:
            if piece.symbol is not None and not self._is_childless_only_if_empty(piece):
                yield self._piece(piece, _ZERO)._replace(kept=False)

    def _is_childless_only_if_empty(self, piece: Piece) -> bool:
        if not (piece.kept and isinstance(piece.symbol, Nonterminal)):
            return False
        return not any(
            0 in self._totals(each.expansion)[0] and any(p.symbol for p in each.expansion)
            for each in self._productions[piece.symbol]
        )

    def _piece(self, piece: Piece, counts: _Counts | None) -> Piece:
        symbol = piece.symbol
        if not isinstance(symbol, Nonterminal) or symbol not in self._counts:
            return piece
        if counts == self._counts_of(piece):
            return piece
        if (key := (symbol, counts)) not in self._copies:
            self._copies[key] = Nonterminal(symbol.name)
            self._unwritten.append(key)
        return Piece(self._copies[key])
