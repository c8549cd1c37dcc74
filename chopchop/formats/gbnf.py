"""GBNF grammars. They have no lexer, so their regular parts become terminals that may end anywhere.

Those parts are made as long as they can be: a token that stays inside a terminal costs no parsing.
"""

from __future__ import annotations

from typing import NamedTuple

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.grammar import Grammar
from chopchop.errors import GrammarError
from chopchop.formats.gbnf_reader import (
    Characters,
    Counted,
    GbnfItem,
    RuleCall,
    Sequences,
    read_gbnf,
)
from chopchop.formats.gbnf_recursion import without_linear_recursion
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
    TerminalDefinition,
    Written,
    names_in,
)

_LONGEST = 20_000
_DEEPEST = 30
"""Past these sizes of a regex, rules are called and no longer copied into it."""
_COPIED = 40_000
_COPIED_PER_CHARACTER = 1
"""How much of other rules' regexes may be copied in all: well within `Limits.grammar_size`."""


def from_gbnf(text: str, *, limits: Limits) -> Constraint:
    """The texts of a grammar in llama.cpp's notation, which starts at the rule `root`."""
    if not isinstance(text, str):
        raise GrammarError(f"expected the text of a GBNF grammar, not {text!r:.60}")
    rules = without_linear_recursion(read_gbnf(text.removeprefix("\ufeff")))
    written = _Translator(rules, len(text)).written()
    return Constraint(Grammar.of_written(written, limits), limits=limits)


class _Regex(NamedTuple):
    source: str
    depth: int


class _Forms(NamedTuple):
    """An item as it stands in a rule, and as a regex if it is regular."""

    rule: Expression | None
    """`None` if the regex will do as a terminal, because it does not match the empty text."""
    regex: _Regex | None = None


class _Translator:
    """Turns the rules that `root` reaches into the definitions and terminals of a grammar."""

    def __init__(self, rules: dict[str, Sequences], length: int) -> None:
        self._rules, self._length = rules, length
        self._room = _COPIED + _COPIED_PER_CHARACTER * length
        self._parts: dict[str, _Forms] = {}
        self._definitions: dict[str, Definition] = {}
        self._terminals: dict[str, str] = {}
        self._names: set[str] = set()

    def written(self) -> Written:
        unnested(self._part(RuleCall("root")))
        used = self._used_names()
        named = ((name, regex) for regex, name in self._terminals.items() if name in used)
        tokens = tuple(
            TerminalDefinition(name, regex, None, False, (), False) for name, regex in named
        )
        definitions = {n: d for n, d in self._definitions.items() if n in used}
        return Written(definitions, tokens, "root", "any split", self._length)

    def _used_names(self) -> set[str]:
        seen = {"root"}
        for name in (todo := ["root"]):
            for used in names_in(self._definitions[name].alternatives[0][0]):
                if not used.is_terminal and used.name not in seen:
                    todo.append(used.name)
                seen.add(used.name)
        return seen

    def _part(self, item: GbnfItem) -> Nested[_Forms]:
        match item:
            case Characters(source):
                return _Forms(None, _Regex(source, 0))
            case RuleCall(name):
                if name not in self._parts:
                    self._parts[name] = _Forms(Name(name, False, True))  # as seen from inside
                    part = yield self._part(self._rules[name])
                    called = self._define(name, self._expression(part))
                    self._parts[name] = _Forms(part.rule and called, part.regex)
                elif regex := self._parts[name].regex:  # The first use is no copy.
                    self._room -= len(regex.source)
                    if self._room < 0:
                        return _Forms(Name(name, False, True))
                return self._parts[name]
            case Counted(inner, least, most):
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

    def _expression(self, part: _Forms) -> Expression:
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

    def _series(self, parts: list[_Forms]) -> _Forms:
        runs: list[list[_Forms]] = []
        for part in parts:
            if runs and runs[-1][-1].regex and part.regex:
                runs[-1].append(part)
            else:
                runs.append([part])
        if len(runs) > 1:
            return _Forms(
                self._group(Series(tuple(self._expression(self._series(r)) for r in runs)))
            )
        if len(parts) == 1:
            return parts[0]
        regex = _joined("", parts)
        if regex and any(part.rule is None for part in parts):
            return _Forms(None, regex)
        return _Forms(self._group(Series(tuple(map(self._expression, parts)))), regex)

    def _options(self, parts: list[_Forms]) -> _Forms:
        if len(parts) == 1:
            return parts[0]
        terminals = [part for part in parts if part.rule is None]
        if len(terminals) > 1 and (regex := _joined("|", terminals)):
            parts = [_Forms(None, regex), *(part for part in parts if part.rule is not None)]
        if len(parts) == 1:
            return parts[0]
        return _Forms(
            self._group(Options(tuple(map(self._expression, parts)))), _joined("|", parts)
        )

    def _repeated(self, part: _Forms, least: int, most: int | None) -> _Forms:
        def counted(least: int) -> _Regex | None:
            regex = _joined("", [part])
            return regex and regex._replace(source=f"{regex.source}{{{least},{most or ''}}}")

        if most == 0:
            return self._series([])
        if part.rule is not None or not (regex := counted(max(least, 1))):
            repetition = Repetition(self._expression(part), least, most)
            return _Forms(self._group(repetition), counted(least))
        if least:
            return _Forms(None, regex)
        return _Forms(self._group(Maybe(self._expression(_Forms(None, regex)), False)), counted(0))


def _joined(separator: str, parts: list[_Forms]) -> _Regex | None:
    regexes = [part.regex for part in parts if part.regex]
    depth = 1 + max((regex.depth for regex in regexes), default=0)
    length = sum(len(regex.source) for regex in regexes if regex.depth)
    if len(regexes) < len(parts) or depth > _DEEPEST or length > _LONGEST:
        return None
    return _Regex(f"(?:{separator.join(regex.source for regex in regexes)})", depth)
