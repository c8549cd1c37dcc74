"""Splits a `?rule` into the cases where Lark finds exactly one child, and the others.

`?sum: x ("+" x)*` becomes `sum: x`, whose tree is that of `x`, and a rule that builds `Sum` around
a chain of two or more. Lark's count of children sees through chains, groups and `_rule`s, so those
get copies that derive only the texts with certain counts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from chopchop.syntax.drafts import Entry, Expansion, RuleDraft, RuleDrafts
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
        drafts: RuleDrafts,
        transparent: Collection[Nonterminal],
        add: Callable[[Nonterminal, RuleDraft], None],
    ) -> None:
        self._drafts, self._add = drafts, add
        self._counts: dict[Nonterminal, _Counts] = dict.fromkeys(transparent, frozenset())
        self._copies: dict[tuple[Nonterminal, _Counts | None], Nonterminal] = {}
        self._unwritten: list[tuple[Nonterminal, _Counts | None]] = []
        self._find_counts()

    def split(self, head: Nonterminal, draft: RuleDraft) -> None:
        """Adds the drafts that one of a `?rule` stands for."""
        self._write(head, draft, None)
        self._write(head, draft, _NOT_ONE)
        while self._unwritten:
            original, counts = key = self._unwritten.pop()
            for each in self._drafts[original]:
                self._write(self._copies[key], each, counts)

    def _write(self, head: Nonterminal, draft: RuleDraft, counts: _Counts | None) -> None:
        """Adds the cases of `draft` with such counts, or for `None` with its only child."""
        if counts is None:
            for expansion in self._only_child(draft.expansion):
                self._add(head, RuleDraft(expansion, None))
        else:
            for expansion in self._restricted(draft.expansion, counts):
                self._add(head, draft._replace(expansion=expansion))

    def _find_counts(self) -> None:
        users: dict[object, list[Nonterminal]] = defaultdict(list)
        for head in self._counts:
            for draft in self._drafts[head]:
                for entry in draft.expansion:
                    users[entry.symbol].append(head)
        todo = list(self._counts)
        for head in todo:
            totals = [self._totals(each.expansion)[0] for each in self._drafts[head]]
            if (counts := frozenset().union(*totals)) != self._counts[head]:
                self._counts[head] = counts
                todo += dict.fromkeys(users[head])

    def _counts_of(self, entry: Entry) -> _Counts:
        if entry.symbol is None:
            return _SEVERAL if entry.is_larks_none else _ZERO
        if not entry.kept:
            return _ZERO
        return self._counts.get(entry.symbol, _ONE)  # type: ignore[arg-type]

    def _totals(self, expansion: Expansion) -> list[_Counts]:
        """The counts that the entries from each position on can have together."""
        totals = [_ZERO]
        for entry in reversed(expansion):
            own = self._counts_of(entry)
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
                todo.append(((*before, self._entry(expansion[index], frozenset(owns))), rest))

    def _only_child(self, expansion: Expansion) -> Iterator[Expansion]:
        """For each entry that can hold the only child, an expansion that keeps that child alone."""
        if 1 not in self._totals(expansion)[0]:
            return
        needed = [i for i, entry in enumerate(expansion) if 0 not in self._counts_of(entry)]
        childless = {
            index: self._entry(entry, _ZERO)._replace(kept=False)
            for index, entry in enumerate(expansion)
            if entry.symbol and index not in needed and not self._is_childless_only_if_empty(entry)
        }
        for index in needed or range(len(expansion)):
            if 1 in self._counts_of(entry := expansion[index]):
                entries = {**childless, index: self._entry(entry, None)}
                yield tuple(entries[position] for position in sorted(entries))

    def _is_childless_only_if_empty(self, entry: Entry) -> bool:
        if not (entry.kept and isinstance(entry.symbol, Nonterminal)):
            return False
        return not any(
            0 in self._totals(each.expansion)[0] and any(p.symbol for p in each.expansion)
            for each in self._drafts[entry.symbol]
        )

    def _entry(self, entry: Entry, counts: _Counts | None) -> Entry:
        symbol = entry.symbol
        if not isinstance(symbol, Nonterminal) or symbol not in self._counts:
            return entry
        if counts == self._counts_of(entry):
            return entry
        if (key := (symbol, counts)) not in self._copies:
            self._copies[key] = Nonterminal(symbol.name)
            self._unwritten.append(key)
        return Entry(self._copies[key])
