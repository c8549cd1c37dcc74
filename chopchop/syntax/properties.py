"""What the parsers need to know of a grammar in advance: costs and lookahead."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import accumulate

from chopchop.smallest import smallest
from chopchop.syntax.graphs import components
from chopchop.syntax.rules import IGNORED, Nonterminal, Rule, Symbol, Terminal


def analyse(root: Nonterminal, readable: Iterable[Terminal]) -> list[Nonterminal]:
    """Drops the rules that derive no text, and fills in the fields of the rest."""
    nonterminals = _reachable(root)
    costs = _costs(nonterminals, readable)
    for head in nonterminals:
        head.rules = [rule for rule in head.rules if all(s in costs for s in rule.symbols)]
        head.cost = costs.get(head, 0)
    nonterminals = _reachable(root)
    rules = [rule for head in nonterminals for rule in head.rules]
    for index, rule in enumerate(rules):
        rule.index = index
        backwards = accumulate((symbol.cost for symbol in reversed(rule.symbols)), initial=0)
        rule.rest_cost = tuple(backwards)[::-1]
    for head in nonterminals:
        head.nullable = head.cost == 0 and head is not root
    _find_firsts(nonterminals, rules)
    _find_lookahead(nonterminals, rules)
    return nonterminals


def _reachable(root: Nonterminal) -> list[Nonterminal]:
    found, seen = [root], {root}
    for head in found:
        for symbol in (symbol for rule in head.rules for symbol in rule.symbols):
            if isinstance(symbol, Nonterminal) and symbol not in seen:
                seen.add(symbol)
                found.append(symbol)
    return found


def _costs(nonterminals: list[Nonterminal], readable: Iterable[Terminal]) -> dict[Symbol, int]:
    """The length of the shortest text of each symbol that has one."""
    ways: list[tuple[Symbol, Sequence[Symbol], int]] = [(t, (), t.cost) for t in readable]
    ways += [(head, rule.symbols, 0) for head in nonterminals for rule in head.rules]

    def built(own: int, parts: list[tuple[int, None]]) -> tuple[int, None]:
        return own + sum(cost for cost, _ in parts), None

    return {symbol: cost for symbol, (cost, _) in smallest(ways, built).items()}


def _corners(symbols: Iterable[Symbol]) -> Iterable[Symbol]:
    for symbol in symbols:
        yield symbol
        if not symbol.nullable:
            break


def _gathered(
    own: dict[Nonterminal, int], edges: Iterable[tuple[Nonterminal, Nonterminal]]
) -> dict[Nonterminal, int]:
    """For each nonterminal, the union of the bits of all that it reaches."""
    below: dict[Nonterminal, list[Nonterminal]] = {head: [] for head in own}
    for head, reached in edges:
        below[head].append(reached)
    bits = dict(own)
    for component in components(below):
        union = 0
        for member in component:
            for reached in (member, *below[member]):
                union |= bits[reached]
        bits.update(dict.fromkeys(component, union))
    return bits


def _find_firsts(nonterminals: list[Nonterminal], rules: list[Rule]) -> None:
    own = dict.fromkeys(nonterminals, 0)
    edges = []
    for rule in rules:
        for symbol in _corners(rule.symbols):
            if isinstance(symbol, Terminal):
                own[rule.head] |= symbol.first
            else:
                edges.append((rule.head, symbol))
    firsts = _gathered(own, edges)
    hollow = _gathered({head: int(head.nullable) for head in nonterminals}, edges)
    for head in nonterminals:
        head.first, head.solid = firsts[head], not hollow[head]
    for rule in rules:
        rule.firsts_from = _lookahead(rule, 0)
        rule.first = rule.firsts_from[0]


def _lookahead(rule: Rule, follow: int) -> tuple[int, ...]:
    ahead = [follow]
    for symbol in reversed(rule.symbols):
        ahead.append(symbol.first | (ahead[-1] if symbol.nullable else 0))
    return tuple(ahead[::-1])


def _find_lookahead(nonterminals: list[Nonterminal], rules: list[Rule]) -> None:
    own = dict.fromkeys(nonterminals, 0)
    edges = []
    for rule in rules:
        for symbol, after in zip(rule.symbols, rule.firsts_from[1:], strict=True):
            if isinstance(symbol, Nonterminal):
                own[symbol] |= after
        edges += [
            (s, rule.head) for s in _corners(rule.symbols[::-1]) if isinstance(s, Nonterminal)
        ]
    follows = _gathered(own, edges)
    for rule in rules:
        rule.ahead = _lookahead(rule, follows[rule.head])
        for symbol, after in zip(rule.symbols, rule.ahead[1:], strict=True):
            if isinstance(symbol, Terminal) and symbol is not IGNORED:
                symbol.follow |= after
