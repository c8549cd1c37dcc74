"""From a grammar as written to plain rules, with trees in Lark's shape and repetition as chains."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from math import prod

import networkx as nx

from chopchop.errors import GrammarError
from chopchop.space.nodes import Cons, Group, Join, Nil
from chopchop.syntax.constructors import constructor
from chopchop.syntax.ebnf import Definition, Expression, Maybe, Name, Options, Repetition, Series
from chopchop.syntax.inlining import Inliner
from chopchop.syntax.productions import (
    Expansion,
    Piece,
    Production,
    Productions,
    is_single,
    width,
)
from chopchop.syntax.rules import Nonterminal, Rule, Terminal

MAX_RULES = 200_000
_LARK_UNROLLS = 50
"""Lark writes `x~n..m` out in place if `m` is less than this, and as a `_rule` otherwise."""


@dataclass(frozen=True, slots=True)
class _Separated:
    """`element (separator element)*`"""

    element: Expression
    separator: Expression


class Shaper:
    """Expands the groups, options and repetitions of a grammar, and makes its constructors.

    `call: NAME "(" [arg ("," arg)*] ")"` becomes `call: NAME "(" list ")"`, which builds
    `Call(name, chain)`, and rules for `list` that build the chain of `Cons` and `Nil`.
    """

    def __init__(self, definitions: dict[str, Definition], terminals: dict[str, Terminal]) -> None:
        self._definitions, self._terminals = definitions, terminals
        self._named = {name: Nonterminal(name) for name in definitions}
        self._made: dict[object, list[Expansion]] = {}
        self._lists: set[Piece] = set()
        """The chains of `x (separator x)*`."""
        self._productions: Productions = defaultdict(dict)
        self._inlined = _inlinable(definitions)
        self._size = 0
        self.constructors: dict[str, type[Join]] = {}

    def rules_from(self, start: str) -> Nonterminal:
        for name in self._inlined:  # Inner ones first, which keeps the recursion shallow.
            self._expand(Name(name, is_terminal=False, kept=True))
        written = [
            (self._named[name], Production(expansion, alias or rule.label, collapses))
            for name, rule in self._definitions.items()
            if name not in self._inlined or name == start
            for expression, alias in rule.alternatives
            for collapses in [rule.inline_single and not alias]
            for expansion in self._expand(expression)
        ]
        transparent = list(self._productions)
        transparent += [head for name, head in self._named.items() if name.startswith("_")]
        for head, production in written:
            if head.name.startswith("_"):
                self._add(head, production)
        inliner = Inliner(self._productions, transparent, self._add)
        for head, production in written:
            (inliner.split if production.collapses else self._add)(head, production)
        self._declare_constructors()
        for head, productions in self._productions.items():
            rules: dict[object, Rule] = {}
            for production in productions:
                builds = production.builds
                made = self.constructors[camel_case(builds)] if isinstance(builds, str) else builds
                rule = production.rule(head, made)
                rules.setdefault((rule.symbols, rule.slots, rule.shape), rule)
            head.rules = list(rules.values())
        return self._named[start]

    def _declare_constructors(self) -> None:
        arities = {camel_case(d.label): 0 for d in self._definitions.values()}
        for expansion, builds, _ in chain(*self._productions.values()):
            if isinstance(builds, str):
                label = camel_case(builds)
                arities[label] = max(arities.get(label, 0), width(expansion))
        for label, arity in arities.items():
            self.constructors[label] = constructor(label, arity)

    def _add(self, head: Nonterminal, production: Production) -> None:
        self._productions[head][production] = None
        self._size += 1
        _check_size(self._size)

    def _expand(self, expression: Expression | _Separated) -> list[Expansion]:
        if (made := self._made.get(expression)) is None:
            made = self._made[expression] = list(dict.fromkeys(self._expansions(expression)))
        return made

    def _expansions(self, expression: Expression | _Separated) -> list[Expansion]:
        match expression:
            case Name(name, is_terminal=True, kept=kept):
                return [(Piece(self._terminals[name], kept),)]
            case Name(name) if name in self._inlined:
                bodies = tuple(body for body, _ in self._definitions[name].alternatives)
                return self._expand(Options(bodies))
            case Name(name):
                if name not in self._named:
                    raise GrammarError(f"template `{name}` is used without arguments")
                return [(Piece(self._named[name]),)]
            case Series(items):
                parts = [self._gathered(item) for item in self._with_lists(items)]
                _check_size(prod(map(len, parts)))
                return [tuple(chain(*choice)) for choice in product(*parts)]
            case Options(options):
                return [expansion for option in options for expansion in self._expand(option)]
            case Maybe(body, placeholders):
                return self._optional(body, placeholders)
            case Repetition(body, least, most):
                return [(Piece(self._chain(body, least, most, ())),)]
            case _Separated(element, separator):
                [between] = self._gathered(separator)
                some = Piece(self._link(element, (), self._chain(element, 0, None, between)))
                self._lists.add(some)
                return [(some,)]

    def _optional(self, body: Expression, placeholders: bool) -> list[Expansion]:
        present = self._expand(body)
        ours, larks = (self._placeholders(body), _larks_nones(body)) if placeholders else (0, 0)
        if len(present) == len(present[0]) == 1 and present[0][0] in self._lists:
            if (key := ("optional", present[0], larks)) not in self._made:
                optional = Nonterminal("a list")
                self._add(optional, Production(present[0], None))
                self._add(optional, Production((Piece(None, False, True),) * larks, Nil))
                self._made[key] = [(Piece(optional),)]
            return self._made[key]
        _check_size(larks)
        return [*present, tuple(Piece(None, n < ours, n < larks) for n in range(max(ours, larks)))]

    def _gathered(self, expression: Expression | _Separated) -> list[Expansion]:
        """Options with one child each, or none, become one symbol, lest the rules multiply."""
        expansions = self._expand(expression)
        single = all(map(is_single, expansions))
        if len(expansions) < 2 or not (single or not any(map(width, expansions))):
            return expansions
        if (key := ("gathered", expression)) not in self._made:
            group = Nonterminal("a group")
            for expansion in expansions:
                self._add(group, Production(expansion, None if single else Group))
            self._made[key] = [(Piece(group, single),)]
        return self._made[key]

    def _with_lists(self, items: tuple[Expression, ...]) -> list[Expression | _Separated]:
        """`items`, with each `x (separator x)*` as one."""
        found: list[Expression | _Separated] = []
        for item in items:
            found.append(item)
            match item:
                case Repetition(Series(repeated), 0, None):
                    for cut in range(1, len(repeated)):
                        if any(map(width, self._expand(repeated[cut - 1]))):
                            break
                        separator, element = Series(repeated[:cut]), repeated[cut:]
                        if tuple(found[-1 - len(element) : -1]) == element:
                            found[-1 - len(element) :] = [_Separated(Series(element), separator)]
                            break
        return found

    def _chain(
        self, element: Expression, least: int, most: int | None, before: Expansion
    ) -> Nonterminal:
        _check_size(most or least)
        rest = Nonterminal("a repetition")
        self._add(rest, Production((), Nil))
        if most is None:
            self._link(element, before, rest, head=rest)
        for count in reversed(range(least if most is None else most)):
            rest = self._link(element, before, rest)
            if count >= least:
                self._add(rest, Production((), Nil))
        return rest

    def _link(
        self,
        element: Expression,
        before: Expansion,
        rest: Nonterminal,
        head: Nonterminal | None = None,
    ) -> Nonterminal:
        """A nonterminal for `Cons(element, rest)`."""
        head = head or Nonterminal("a repetition")
        if (key := ("heads", element)) not in self._made:
            heads = self._made[key] = [e for e in self._gathered(element) if width(e) == 1]
            if others := [e for e in self._expand(element) if width(e) != 1]:
                heads.append((Piece(group := Nonterminal("a group")),))
                for expansion in others:
                    self._add(group, Production(expansion, Group))
        for expansion in self._made[key]:
            self._add(head, Production((*before, *expansion, Piece(rest)), Cons))
        return head

    def _placeholders(self, expression: Expression | _Separated) -> int:
        """The `None`s that an absent `[expression]` leaves. A chain leaves one."""
        match expression:
            case Name():
                return _larks_nones(expression)
            case Series(items):
                return sum(map(self._placeholders, self._with_lists(items)))
            case Options(options):
                return max(map(self._placeholders, options))
            case Maybe(body):
                return self._placeholders(body)
        return 1


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _larks_nones(expression: Expression) -> int:
    """The `None`s that an absent `[expression]` leaves in Lark: none for a `_rule` or for `x+`."""
    match expression:
        case Name(name, is_terminal, kept):
            return int(kept and (is_terminal or not name.startswith("_")))
        case Series(items):
            return sum(map(_larks_nones, items))
        case Options(options):
            return max(map(_larks_nones, options))
        case Maybe(body):
            return _larks_nones(body)
        case Repetition(body, _, most):
            return most * _larks_nones(body) if most and most < _LARK_UNROLLS else 0


def _inlinable(definitions: dict[str, Definition]) -> dict[str, None]:
    """The `_rule`s that do not lead back to themselves through `_rule`s alone, inner ones first."""
    uses: nx.DiGraph[str] = nx.DiGraph()
    uses.add_nodes_from(name for name in definitions if name.startswith("_"))
    for name in list(uses):
        bodies = Options(tuple(body for body, _ in definitions[name].alternatives))
        uses.add_edges_from((name, used) for used in _names(bodies) if used in uses)
    alone = {part.pop() for part in nx.strongly_connected_components(uses) if len(part) == 1}
    ordered = nx.dfs_postorder_nodes(uses)
    return {name: None for name in ordered if name in alone and not uses.has_edge(name, name)}


def _names(expression: Expression) -> Iterator[str]:
    match expression:
        case Name(name, is_terminal=False):
            yield name
        case Series(parts) | Options(parts):
            for part in parts:
                yield from _names(part)
        case Maybe(body) | Repetition(body):
            yield from _names(body)


def _check_size(rules: int) -> None:
    if rules > MAX_RULES:
        raise GrammarError(
            f"the grammar expands to more than {MAX_RULES:,} plain rules. "
            "Give its options and counted repetitions rules or terminals of their own"
        )
