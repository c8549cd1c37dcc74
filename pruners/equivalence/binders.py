"""Keeps the rules of a language with binders from capturing a variable or freeing one.

An equality in the e-graph must hold under any binders, since all places share a class. So a rule
that moves a part into or out of the scope of a name gets a condition: the name is not free in that
part. `(_not_free "x" class)` holds if `x` is not free in some tree of the class. That stays true as
the class grows, and means that no tree of the class depends on `x` for its value.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from chopchop.pruners.equivalence.any_language import LEAF, AnyLanguage
from chopchop.pruners.equivalence.rules import ShortRule, in_egglog
from chopchop.pruners.equivalence.saturation import EgglogRules
from chopchop.pruners.equivalence.sources import GivenText
from chopchop.pruners.equivalence.terms import Operand, Terms
from chopchop.pruners.equivalence.worker import NOTATION, PIECES, EgglogMistake, commands_in

_NEVER = "(= 0 1)"


class _Rewrite(NamedTuple):
    """A `rewrite` or `birewrite` in an egglog text, and how to give it more conditions."""

    rule: ShortRule
    offset: int
    template: str


def guarded_rules(
    language: AnyLanguage, reference: Terms, short: Sequence[ShortRule], given: Sequence[GivenText]
) -> EgglogRules:
    """The rules with their conditions, and the analysis that those ask."""
    commands = [list(_commands(source)) for source in given]
    rewrites = [[rewrite for each in found if (rewrite := _rewrite(each))] for found in commands]
    rules = [*short, *(rewrite.rule for found in rewrites for rewrite in found)]
    tables = [reference, *(rule.terms for rule in rules)]
    bound = {name for terms in tables for name in _Scopes(language, terms).all_bound()}
    bound = {name for name in bound if _is_literal(name)}

    own = list(_analysis(language, bound))
    for rule in short:
        own += in_egglog(rule, language, _Scopes(language, rule.terms).guard(rule, bound))
    sources = []
    for source, found, rewritten in zip(given, commands, rewrites, strict=True):
        for command in found:
            _check_command(source, command, {*language.binders, *bound})
        text = source.text
        for rule, offset, template in reversed(rewritten):
            if guard := _Scopes(language, rule.terms).guard(rule, bound):
                text = text[:offset] + template.format(guard) + text[offset:]
        sources.append(replace(source, text=text))
    return EgglogRules(own, sources, ["_not_free"])


class _Scopes:
    """Which names are bound at each place in some terms. A name is a literal or a variable."""

    def __init__(self, language: AnyLanguage, terms: Terms) -> None:
        self._language, self._terms = language, list(terms)

    def all_bound(self) -> Iterator[str]:
        for constructor, operands in self._terms:
            if binder := self._language.binders.get(constructor):
                yield from self._names(operands[binder[0] : binder[0] + 1])

    def guard(self, rule: ShortRule, bound: set[str]) -> str:
        """The facts under which each variable of the rule means the same on both sides."""
        facts: set[str] = set()
        scopes: dict[str, set[frozenset[str]]] = defaultdict(set)
        for operand, is_text, scope in self._places([rule.pattern, rule.result]):
            if not is_text:
                scopes[operand].add(scope)
                continue
            if operand in bound - scope:
                return _NEVER  # The rule means the free name, and the e-graph cannot tell which.
            facts.update(f"(!= {operand} {name})" for name in scope - {operand})
        for variable, found in scopes.items():
            for one, other in combinations(found, 2):
                facts.update(f"(_not_free {name} {variable})" for name in one ^ other)
        return " ".join(sorted(facts))

    def _places(self, roots: list[Operand]) -> Iterator[tuple[str, bool, frozenset[str]]]:
        """Each variable and text, whether it is for a text, and the names that are bound there."""
        language = self._language
        todo = [(root, False, frozenset[str]()) for root in roots]
        for operand, is_text, scope in todo:
            if not isinstance(operand, int):
                if operand != "_":
                    yield str(operand), is_text, scope
                continue
            constructor, operands = self._terms[operand]
            sorts = language.constructors.get(constructor, ())
            holder, bodies = language.binders.get(constructor, (-1, frozenset()))
            inner = scope.union(self._names(operands[holder : holder + 1])) if bodies else scope
            for index, child in enumerate(operands):
                if not self._cannot_be_name(constructor, operands, index):
                    holds_text = is_text or sorts[index : index + 1] == ("String",)
                    todo.append((child, holds_text, inner if index in {holder, *bodies} else scope))

    def _cannot_be_name(self, constructor: str, operands: Sequence[Operand], index: int) -> bool:
        if constructor == LEAF:
            return index == 0 or str(operands[0]).strip('"') in self._language.numeral_terminals
        return index in self._language.numerals.get(constructor, ())

    def _names(self, holders: Sequence[Operand]) -> Iterator[str]:
        todo = list(holders)
        for operand in todo:
            if isinstance(operand, int):
                constructor, operands = self._terms[operand]
                places = (
                    (1,) if constructor == LEAF else self._language.holders.get(constructor, ())
                )
                todo += [child for index, child in enumerate(operands) if index in places]
            else:
                yield str(operand)


def _is_literal(operand: str) -> bool:
    return operand.startswith('"')


def _analysis(language: AnyLanguage, bound: set[str]) -> Iterator[str]:
    """The rules for `_not_free`. `(_lists "x" class)` says that a binder's operand holds `x`."""
    yield "(relation _bound (String))"
    yield f"(relation _not_free (String {language.sort}))"
    yield f"(relation _lists (String {language.sort}))"
    yield from (f"(_bound {name})" for name in sorted(bound))
    for name, sorts in language.constructors.items():
        node = f"(= ?e ({' '.join([name, *(f'?c{i}' for i in range(len(sorts)))])})) (_bound ?x)"
        lacks, lists = (
            [f"({text if sort == 'String' else tree} ?x ?c{i})" for i, sort in enumerate(sorts)]
            for text, tree in (("!=", "_not_free"), ("=", "_lists"))
        )
        cases = [(lacks[1:] if name == LEAF else lacks, "_not_free")]
        if name in language.binders:
            holder, bodies = language.binders[name]
            outside = [fact for i, fact in enumerate(lacks) if i not in {holder, *bodies}]
            cases.append(([lists[holder], *outside], "_not_free"))
        places = (1,) if name == LEAF else language.holders.get(name, ())
        cases += [([lists[place]], "_lists") for place in places]
        for facts, relation in cases:
            yield f"(rule ({node} {' '.join(facts)}) (({relation} ?x ?e)) :ruleset {NOTATION})"


class _SExpression(NamedTuple):
    """A word of egglog, or the parts between two parentheses, and its extent in the text."""

    content: str | list["_SExpression"]
    start: int
    end: int


def _commands(source: GivenText) -> Iterator[_SExpression]:
    try:
        extents = list(commands_in(source.text))
    except EgglogMistake as mistake:
        raise source.error(mistake.args[1], mistake.args[0]) from None
    for _, start, end in extents:
        stack: list[tuple[list[_SExpression], int]] = [([], start)]
        for piece in PIECES.finditer(source.text, start, end):
            if piece[0] == "(":
                stack.append(([], piece.start()))
            elif piece[0] == ")":
                parts, opened = stack.pop()
                stack[-1][0].append(_SExpression(parts, opened, piece.end()))
            elif not piece[0].startswith(";"):
                stack[-1][0].append(_SExpression(piece[0], *piece.span()))
        yield stack[0][0][0]


def _is_rewrite(command: _SExpression) -> bool:
    parts: Any = command.content
    return len(parts) >= 3 and parts[0].content in ("rewrite", "birewrite")


def _rewrite(command: _SExpression) -> _Rewrite | None:
    if not _is_rewrite(command):
        return None
    parts: Any = command.content
    terms = Terms()

    def added(form: _SExpression) -> Operand:
        if isinstance(form.content, str):
            return form.content
        head, *operands = form.content or [_SExpression("", 0, 0)]
        return terms.add(str(head.content), *map(added, operands))

    rule = ShortRule(terms, added(parts[1]), added(parts[2]))
    for option, value in pairwise(parts[3:]):
        if option.content == ":when":
            return _Rewrite(rule, value.end - 1, " {}")
    return _Rewrite(rule, command.end - 1, " :when ({})")


def _check_command(source: GivenText, command: _SExpression, sensitive: set[str]) -> None:
    """Only the two sides of a rewrite show what moves where, so only they may touch a binder."""
    parts: Any = command.content
    todo = list(parts[3:] if _is_rewrite(command) else parts)
    if parts and parts[0].content == "datatype":
        return
    for form in todo:
        if not isinstance(form.content, str):
            todo += form.content
        elif form.content in sensitive:
            raise source.error(
                form.start,
                f"{form.content} is a binder or a bound name, so it may stand only in the two "
                "sides of a `rewrite` or a `birewrite`, where capture can be ruled out",
            )
