"""GBNF grammars. They have no lexer, so their regular parts become terminals that may end anywhere.

Those parts are made as long as they can be: a token that stays inside a terminal costs no parsing.
"""

from __future__ import annotations

from typing import NamedTuple

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.grammar import Grammar
from chopchop.errors import GrammarError
from chopchop.formats.gbnf_reader import Choice, Item, Reference, Repeat, Text, read_gbnf
from chopchop.formats.nesting import Nested, unnested
from chopchop.limits import Limits
from chopchop.syntax.ebnf import (
    Definition,
    Expression,
    Maybe,
    Name,
    Options,
    Repetition,
    Series,
    Token,
    Written,
)

_LONGEST = 20_000
_DEEPEST = 30
"""Past these sizes of a regex, rules are called and no longer copied into it."""


def from_gbnf(text: str, *, limits: Limits) -> Constraint:
    """The texts of a grammar in llama.cpp's notation, which starts at the rule `root`."""
    if not isinstance(text, str):
        raise GrammarError(f"expected the text of a GBNF grammar, not {text!r:.60}")
    written = _Translator(read_gbnf(text.removeprefix("\ufeff"))).written(len(text))
    return Constraint(Grammar.of_written(written, limits), limits=limits)


class _Regex(NamedTuple):
    source: str
    depth: int


class _Part(NamedTuple):
    """An item as it stands in a rule, and as a regex if it is regular."""

    rule: Expression | None
    """`None` if the regex will do as a terminal, because it does not match the empty text."""
    regex: _Regex | None = None


class _Translator:
    def __init__(self, rules: dict[str, Choice]) -> None:
        self._rules = rules
        self._parts: dict[str, _Part] = {}
        self._definitions: dict[str, Definition] = {}
        self._terminals: dict[str, str] = {}
        self._names: set[str] = set()

    def written(self, length: int) -> Written:
        unnested(self._part(Reference("root")))
        used = self._used_names()
        named = ((name, regex) for regex, name in self._terminals.items() if name in used)
        tokens = tuple(Token(name, regex, None, False, (), False) for name, regex in named)
        definitions = {n: d for n, d in self._definitions.items() if n in used}
        return Written(definitions, tokens, "root", "any split", length)

    def _used_names(self) -> set[str]:
        seen: set[str] = set()
        todo: list[Expression] = [Name("root", False, True)]
        while todo:
            match todo.pop():
                case Name(name, is_terminal) if name not in seen:
                    seen.add(name)
                    todo += [] if is_terminal else [self._definitions[name].alternatives[0][0]]
                case Series(parts) | Options(parts):
                    todo += parts
                case Maybe(body) | Repetition(body):
                    todo.append(body)
        return seen

    def _part(self, item: Item) -> Nested[_Part]:
        match item:
            case Text(source):
                return _Part(None, _Regex(source, 0))
            case Reference(name):
                if name not in self._parts:
                    self._parts[name] = _Part(Name(name, False, True))  # as seen from inside
                    part = yield self._part(self._rules[name])
                    called = self._define(name, self._expression(part))
                    self._parts[name] = _Part(part.rule and called, part.regex)
                return self._parts[name]
            case Repeat(inner, least, most):
                return self._repeated((yield self._part(inner)), least, most)
        options = []
        for sequence in item.sequences:
            parts = []
            for inner in sequence:
                parts.append((yield self._part(inner)))
            options.append(self._series(parts))
        return self._options(options)

    def _define(self, name: str, expression: Expression) -> Name:
        self._definitions[name] = Definition(name, False, ((expression, None),))
        return Name(name, False, True)

    def _group(self, expression: Expression) -> Name:
        """A rule of its own keeps expressions flat, and options from multiplying."""
        return self._define(f"group {len(self._definitions)}", expression)

    def _expression(self, part: _Part) -> Expression:
        if part.rule is not None:
            return part.rule
        assert part.regex is not None
        source = part.regex.source
        shown = source.replace("(?:", "(")
        name = f"/{shown}/" if len(shown) <= 60 else f"/{shown[:50]}.../"
        if source not in self._terminals and name in self._names:
            name += f" ({len(self._names)})"
        self._names.add(name := self._terminals.setdefault(source, name))
        return Name(name, True, True)

    def _series(self, parts: list[_Part]) -> _Part:
        runs: list[list[_Part]] = []
        for part in parts:
            if runs and runs[-1][-1].regex and part.regex:
                runs[-1].append(part)
            else:
                runs.append([part])
        if len(runs) > 1:
            return _Part(
                self._group(Series(tuple(self._expression(self._series(r)) for r in runs)))
            )
        if len(parts) == 1:
            return parts[0]
        regex = _joined("", parts)
        if regex and any(part.rule is None for part in parts):
            return _Part(None, regex)
        return _Part(self._group(Series(tuple(map(self._expression, parts)))), regex)

    def _options(self, parts: list[_Part]) -> _Part:
        if len(parts) == 1:
            return parts[0]
        terminals = [part for part in parts if part.rule is None]
        if len(terminals) > 1 and (regex := _joined("|", terminals)):
            parts = [_Part(None, regex), *(part for part in parts if part.rule is not None)]
        if len(parts) == 1:
            return parts[0]
        return _Part(self._group(Options(tuple(map(self._expression, parts)))), _joined("|", parts))

    def _repeated(self, part: _Part, least: int, most: int | None) -> _Part:
        def counted(least: int) -> _Regex | None:
            regex = _joined("", [part])
            return regex and regex._replace(source=f"{regex.source}{{{least},{most or ''}}}")

        if most == 0:
            return self._series([])
        if part.rule is not None or not (regex := counted(max(least, 1))):
            repetition = Repetition(self._expression(part), least, most)
            return _Part(self._group(repetition), counted(least))
        if least:
            return _Part(None, regex)
        return _Part(self._group(Maybe(self._expression(_Part(None, regex)), False)), counted(0))


def _joined(separator: str, parts: list[_Part]) -> _Regex | None:
    regexes = [part.regex for part in parts if part.regex]
    depth = 1 + max((regex.depth for regex in regexes), default=0)
    length = sum(len(regex.source) for regex in regexes if regex.depth)
    if len(regexes) < len(parts) or depth > _DEEPEST or length > _LONGEST:
        return None
    return _Regex(f"(?:{separator.join(regex.source for regex in regexes)})", depth)
