"""From a grammar as written to plain rules, with trees in Lark's shape and repetition as chains."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, product
from math import prod
from types import new_class

import networkx as nx

from chopchop.errors import GrammarError
from chopchop.space.nodes import Cons, Group, Join, Nil
from chopchop.syntax.ebnf import Definition, Expression, Maybe, Name, Options, Repetition, Series
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal

MAX_RULES = 200_000

Piece = tuple[Symbol, bool] | None
"""A symbol and whether it is a child of the tree, or a child that is absent."""
Expansion = tuple[Piece, ...]


@dataclass(frozen=True, slots=True)
class _Separated:
    """`element (separator element)*`"""

    element: Expression
    separator: Expression


class Shaper:
    def __init__(self, definitions: dict[str, Definition], terminals: dict[str, Terminal]) -> None:
        self._definitions, self._terminals = definitions, terminals
        self._named = {name: Nonterminal(name) for name in definitions}
        self._made: dict[object, list[Expansion]] = {}
        self._optional_chains: dict[Piece, Piece] = {}
        self._rules: dict[tuple[Nonterminal, Expansion, str | type[Join] | None], None] = {}
        self._inlined = _inlinable(definitions)
        self.constructors: dict[str, type[Join]] = {}

    def rules_from(self, start: str) -> Nonterminal:
        for name, definition in self._definitions.items():
            if name in self._inlined and name != start:
                continue
            for expression, alias in definition.alternatives:
                for expansion in self._expand(expression):
                    inline = definition.inline_single and not alias and _is_single(expansion)
                    label = None if inline else camel_case(alias or definition.label)
                    self._add(self._named[name], expansion, label)
        self._declare_constructors()
        for head, expansion, builds in self._rules:
            constructor = self.constructors[builds] if isinstance(builds, str) else builds
            head.rules.append(_rule(head, expansion, constructor))
        return self._named[start]

    def _declare_constructors(self) -> None:
        arities = {camel_case(d.label): 0 for d in self._definitions.values()}
        for _, expansion, label in self._rules:
            if isinstance(label, str):
                arities[label] = max(arities.get(label, 0), _width(expansion))
        for label, arity in arities.items():
            self.constructors[label] = new_class(
                label, (Join,), {"arity": arity}, lambda body: body.update(__slots__=())
            )

    def _add(
        self, head: Nonterminal, expansion: Expansion, builds: str | type[Join] | None
    ) -> None:
        self._rules[head, expansion, builds] = None
        _check_size(len(self._rules))

    def _expand(self, expression: Expression | _Separated) -> list[Expansion]:
        if expression not in self._made:
            self._made[expression] = list(dict.fromkeys(self._expansions(expression)))
        return self._made[expression]

    def _expansions(self, expression: Expression | _Separated) -> list[Expansion]:
        match expression:
            case Name(name, is_terminal=True, kept=kept):
                return [((self._terminals[name], kept),)]
            case Name(name) if name in self._inlined:
                bodies = tuple(body for body, _ in self._definitions[name].alternatives)
                return self._expand(Options(bodies))
            case Name(name):
                if name not in self._named:
                    raise GrammarError(f"template `{name}` is used without arguments")
                return [((self._named[name], True),)]
            case Series(items):
                parts = [self._gathered(item) for item in self._with_lists(items)]
                _check_size(prod(map(len, parts)))
                return [tuple(chain(*choice)) for choice in product(*parts)]
            case Options(options):
                return [expansion for option in options for expansion in self._expand(option)]
            case Maybe(body, placeholders):
                present = self._expand(body)
                if len(present) == len(present[0]) == 1 and present[0][0] in self._optional_chains:
                    return [(self._optional_chains[present[0][0]],)]
                return [*present, (None,) * (self._placeholders(body) if placeholders else 0)]
            case Repetition(body, least, most):
                return [((self._chain(body, least, most, ()), True),)]
            case _Separated(element, separator):
                [between] = self._gathered(separator)
                some = self._link(element, (), self._chain(element, 0, None, between))
                optional = Nonterminal("a list")
                self._add(optional, ((some, True),), None)
                self._add(optional, (), Nil)
                self._optional_chains[some, True] = (optional, True)
                return [((some, True),)]

    def _gathered(self, expression: Expression | _Separated) -> list[Expansion]:
        """Options with one child each, or none, become one symbol, lest the rules multiply."""
        expansions = self._expand(expression)
        single = all(map(_is_single, expansions))
        if len(expansions) < 2 or not (single or not any(map(_width, expansions))):
            return expansions
        if (key := ("gathered", expression)) not in self._made:
            group = Nonterminal("a group")
            for expansion in expansions:
                self._add(group, expansion, None if single else Group)
            self._made[key] = [((group, single),)]
        return self._made[key]

    def _with_lists(self, items: tuple[Expression, ...]) -> list[Expression | _Separated]:
        """`items`, with each `x (separator x)*` as one."""
        found: list[Expression | _Separated] = []
        for item in items:
            found.append(item)
            match item:
                case Repetition(Series(repeated), 0, None):
                    for cut in range(1, len(repeated)):
                        separator, element = Series(repeated[:cut]), repeated[cut:]
                        if any(map(_width, self._expand(separator))):
                            break
                        if tuple(found[-1 - len(element) : -1]) == element:
                            found[-1 - len(element) :] = [_Separated(Series(element), separator)]
                            break
        return found

    def _chain(
        self, element: Expression, least: int, most: int | None, before: Expansion
    ) -> Nonterminal:
        _check_size(most or least)
        rest = Nonterminal("a repetition")
        self._add(rest, (), Nil)
        if most is None:
            self._link(element, before, rest, head=rest)
        for count in reversed(range(least if most is None else most)):
            rest = self._link(element, before, rest)
            if count >= least:
                self._add(rest, (), Nil)
        return rest

    def _link(
        self,
        element: Expression,
        before: Expansion,
        rest: Nonterminal,
        head: Nonterminal | None = None,
    ) -> Nonterminal:
        head = head or Nonterminal("a repetition")
        if (key := ("heads", element)) not in self._made:
            heads = self._made[key] = [e for e in self._gathered(element) if _width(e) == 1]
            if others := [e for e in self._expand(element) if _width(e) != 1]:
                heads.append(((group := Nonterminal("a group"), True),))
                for expansion in others:
                    self._add(group, expansion, Group)
        for expansion in self._made[key]:
            self._add(head, (*before, *expansion, (rest, True)), Cons)
        return head

    def _placeholders(self, expression: Expression | _Separated) -> int:
        """Lark counts none for a `_rule`, whatever it holds."""
        match expression:
            case Name(name, is_terminal, kept):
                return kept and (is_terminal or not name.startswith("_"))
            case Series(items):
                return sum(map(self._placeholders, self._with_lists(items)))
            case Options(options):
                return max(map(self._placeholders, options))
            case Maybe(body):
                return self._placeholders(body)
        return 1


def camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def _inlinable(definitions: dict[str, Definition]) -> set[str]:
    """The `_rule`s that do not lead back to themselves through `_rule`s alone."""
    uses: nx.DiGraph[str] = nx.DiGraph()
    uses.add_nodes_from(name for name in definitions if name.startswith("_"))
    for name in list(uses):
        bodies = Options(tuple(body for body, _ in definitions[name].alternatives))
        uses.add_edges_from((name, used) for used in _names(bodies) if used in uses)
    alone = [part.pop() for part in nx.strongly_connected_components(uses) if len(part) == 1]
    return {name for name in alone if not uses.has_edge(name, name)}


def _names(expression: Expression) -> Iterator[str]:
    match expression:
        case Name(name, is_terminal=False):
            yield name
        case Series(parts) | Options(parts):
            for part in parts:
                yield from _names(part)
        case Maybe(body) | Repetition(body):
            yield from _names(body)


def _rule(head: Nonterminal, expansion: Expansion, constructor: type[Join] | None) -> Rule:
    symbols: list[Symbol] = []
    slots: list[int | None] = []
    present: list[bool] = []
    for piece in expansion:
        if piece is not None:
            symbols.append(piece[0])
            slots.append(len(present) if piece[1] else None)
        if piece is None or piece[1]:
            present.append(piece is not None)
    shape = (constructor, tuple(present)) if constructor else None
    return Rule(head, tuple(symbols), tuple(slots), shape)


def _width(expansion: Expansion) -> int:
    return sum(piece is None or piece[1] for piece in expansion)


def _is_single(expansion: Expansion) -> bool:
    return _width(expansion) == 1 and None not in expansion


def _check_size(rules: int) -> None:
    if rules > MAX_RULES:
        raise GrammarError(
            f"the grammar expands to more than {MAX_RULES:,} plain rules. "
            "Give its options and counted repetitions rules or terminals of their own"
        )
