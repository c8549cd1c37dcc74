"""Finds the punctuation and keywords that a grammar's trees leave out, although they matter.

Under `start: NAME "+" NAME | NAME "-" NAME`, both `a + b` and `a - b` are `Start(a, b)`. Such a
terminal is called an operator here. White space, and parentheses that only group, are none.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace

from chopchop.limits import Limits
from chopchop.space.nodes import Cons, Group, Nil
from chopchop.syntax.ebnf import Expression, Maybe, Name, Options, Repetition, Series, Written
from chopchop.syntax.rules import Nonterminal, Rule, Symbol, Terminal
from chopchop.syntax.tables import GrammarTables

# These two match the source of a terminal's regex: if it has only blank texts, or just one text.
_SPACE = r"(?:\\[nrtfs\s]|\s)"
_BLANK = re.compile(rf"(?:{_SPACE}|\[{_SPACE}+\]|\(\?:|[()|*+?]|\{{\d*,?\d*\}})*")
_FIXED = re.compile(r"(?:\\\W|[^\\.^$*+?{}\[\]|()])+")

_Spelling = tuple[Terminal | int, ...]
"""The terminals that a tree leaves out, in order, with a child's number where that stands."""


def keeping_operators(tables: GrammarTables, limits: Limits) -> Written:
    """The same language, with every operator kept as a leaf. It is unchanged if there is none."""
    written = tables.written
    kept: set[str] = set()
    # A terminal that is kept changes the shapes of trees, which can make others coincide.
    while operators := _OperatorFinder(tables).operators(limits) - kept:
        kept |= operators
        keeper = _Keeper(written, kept)
        definitions = {
            name: replace(
                rule, alternatives=tuple((keeper.of(body), to) for body, to in rule.alternatives)
            )
            for name, rule in written.definitions.items()
        }
        tables = GrammarTables(replace(written, definitions=definitions), limits, {})
    return tables.written


class _Keeper:
    def __init__(self, written: Written, kept: Set[str]) -> None:
        self._kept = kept
        self._literals = {token.name: token.literal for token in written.terminals}

    def of(self, expression: Expression) -> Expression:
        match expression:
            case Name(name, is_terminal=True) if name in self._kept:
                return replace(expression, kept=True)
            case Series((Name(left), Name(kept=True), Name(right))) if (
                self._literals.get(left) == "(" and self._literals.get(right) == ")"
            ):
                return expression
            case Series(items):
                return Series(tuple(map(self.of, items)))
            case Options(options):
                return Options(tuple(map(self.of, options)))
            case Maybe(body) | Repetition(body):
                return replace(expression, body=self.of(body))
        return expression


class _OperatorFinder:
    """Compares the spellings of all the rules that can give one tree."""

    def __init__(self, tables: GrammarTables) -> None:
        tokens = tables.written.terminals
        self._blank = {token.name for token in tokens if _BLANK.fullmatch(token.regex)}
        self._varied = {t.name for t in tokens if not (t.literal or _FIXED.fullmatch(t.regex))}
        self._heads = [
            head
            for head in tables.symbols
            if isinstance(head, Nonterminal) and head is not tables.root
        ]
        self._found: set[str] = set()
        self._around: dict[Symbol, _Spelling] = {}
        """What a nonterminal writes around its tree, as `?statement: "do" call` does."""
        self._whole: dict[Symbol, _Spelling] = {}
        """One text of a nonterminal, for where the tree leaves all of it out."""

    def operators(self, limits: Limits) -> set[str]:
        self._find_whole_texts()
        self._find_surroundings()
        named: dict[object, list[Rule]] = defaultdict(list)
        for head in self._heads:
            self._agree(self._surrounding(rule) for rule in head.rules)
            for rule in head.rules:
                if rule.shape and rule.shape[0] not in (Cons, Nil, Group):
                    named[rule.shape].append(rule)
        # A named constructor is one operator wherever it stands. A link of a chain is compared only
        # with those that can stand in the same place, since each list has its own separator.
        todo, seen = list(named.values()), set()
        for rules in todo:
            self._agree(map(self._spelling, rules))
            for column in zip(*(rule.children_from[0] for rule in rules), strict=True):
                if (place := frozenset(symbol for _, symbol in column)) not in seen:
                    seen.add(place)
                    todo += self._links(place)
            if len(seen) > len(self._heads) + limits.work:
                raise limits.exceeded("work", "places in the trees of this grammar")
        return self._found

    def _agree(self, spellings: Iterable[_Spelling]) -> None:
        """Notes as operators the terminals in which the spellings differ."""
        distinct = set(spellings)
        if len(distinct) > 1:
            terminals = [{p.name for p in each if isinstance(p, Terminal)} for each in distinct]
            every = set.union(*terminals)
            self._found |= every - set.intersection(*terminals) or every

    def _links(self, place: Iterable[Symbol]) -> Iterable[list[Rule]]:
        """The rules that build `Cons`, `Nil` and `Group` for the symbols, by shape."""
        links: dict[object, list[Rule]] = defaultdict(list)
        todo = list(place)
        seen = set(todo)
        for symbol in todo:
            for rule in symbol.rules if isinstance(symbol, Nonterminal) else ():
                if rule.shape is None and (child := _only_child(rule)) not in seen:
                    seen.add(child)
                    todo.append(child)
                elif rule.shape and rule.shape[0] in (Cons, Nil, Group):
                    links[rule.shape].append(rule)
        return links.values()

    def _find_whole_texts(self) -> None:
        """A symbol that is left out must have one text, and so must each symbol within it."""
        left_out = {
            symbol
            for head in self._heads
            for rule in head.rules
            for symbol, slot in zip(rule.symbols, rule.slots, strict=True)
            if slot is None
        }
        for symbol in left_out:
            within = [symbol]
            for each in within:
                for rule in each.rules if isinstance(each, Nonterminal) else ():
                    within += [part for part in dict.fromkeys(rule.symbols) if part not in within]
            terminals = [t for t in within if isinstance(t, Terminal) and t.name not in self._blank]
            self._whole[symbol] = tuple(terminals)
            if any(isinstance(each, Nonterminal) and len(each.rules) > 1 for each in within):
                self._found.update(terminal.name for terminal in terminals)
            self._found.update(t.name for t in terminals if t.name in self._varied)

    def _find_surroundings(self) -> None:
        """Takes each nonterminal's from one of its rules. `operators` holds the others to it."""
        users: dict[Symbol, list[Rule]] = defaultdict(list)
        todo = []
        for rule in (rule for head in self._heads for rule in head.rules):
            if rule.shape or isinstance(_only_child(rule), Terminal):
                todo.append(rule)
            else:
                users[_only_child(rule)].append(rule)
        for rule in todo:
            if rule.head not in self._around:
                self._around[rule.head] = self._surrounding(rule)
                todo += users[rule.head]

    def _surrounding(self, rule: Rule) -> _Spelling:
        return (0,) if rule.shape else self._spelling(rule)

    def _spelling(self, rule: Rule) -> _Spelling:
        parts: list[Terminal | int] = []
        for symbol, slot in zip(rule.symbols, rule.slots, strict=True):
            if slot is None:
                parts += self._whole[symbol]
            else:
                around = self._around.get(symbol, (0,))
                parts += [slot if isinstance(part, int) else part for part in around]
        groups = _is_parenthesized(parts) and _only_groups(rule)
        # A long series of `?rule`s could otherwise double a spelling at each one.
        if len(parts) > len(rule.symbols) + len(self._heads) + len(self._whole):
            self._found.update(part.name for part in parts if isinstance(part, Terminal))
            return (0,)
        return tuple(parts[1:-1] if groups else parts)


def _only_child(rule: Rule) -> Symbol:
    return rule.children_from[0][0][1]


def _literal(part: Symbol | int) -> str | None:
    return part.literal if isinstance(part, Terminal) else None


def _is_parenthesized(parts: Iterable[Symbol | int]) -> bool:
    literals = [*map(_literal, parts)]
    return literals[:1] == ["("] and literals[-1:] == [")"]


def _only_groups(rule: Rule) -> bool:
    """Whether a rule's parentheses only group. Those of `?e: "(" e+ ")"` call, even in `(f)`."""
    if len(rule.children_from[0]) != 1 or (rule.shape and _holds_list(rule)):
        return False
    return rule.shape is not None or not any(
        other.in_lark.collapses
        and _is_parenthesized(other.symbols)
        and _holds_list(other)
        and not _has_separator(other)
        for other in rule.head.rules
    )


def _chain_rules(rule: Rule) -> list[Rule]:
    """The rules of the chains that are children of the rule."""
    found = [rule]
    for each in found:
        for symbol in each.symbols:
            found += [
                inner
                for inner in (symbol.rules if isinstance(symbol, Nonterminal) else ())
                if inner not in found and symbol.name in ("a repetition", "a list")
            ]
    return found[1:]


def _holds_list(rule: Rule) -> bool:
    return any(inner.shape and inner.shape[0] is Cons for inner in _chain_rules(rule))


def _has_separator(rule: Rule) -> bool:
    return any(None in inner.slots for inner in _chain_rules(rule))
