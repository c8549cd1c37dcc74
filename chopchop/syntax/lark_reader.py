"""Reads a grammar with Lark. This is the one file that knows Lark's internals."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from lark.exceptions import LarkError, VisitError
from lark.lexer import PatternStr
from lark.load_grammar import PrepareLiterals, load_grammar

from chopchop.automata.patterns import parse
from chopchop.errors import GrammarError
from chopchop.files import plain_lines, read_text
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

_OPERATORS = {"*": (0, None), "+": (1, None)}


def read_lark(text: str, start: str, lexer: str, path: Path | None) -> Written:
    """Relative imports are looked for beside `path`, or in the working directory."""
    source = str(path or Path.cwd() / "<grammar>")
    try:
        grammar, _ = load_grammar(plain_lines(text), source, [_imported], False)  # type: ignore[no-untyped-call]
        if not any(name == start and not params for name, params, _, _ in grammar.rule_defs):
            raise GrammarError(f"the grammar has no rule `{start}`. Pass start= to name another")
        terminals, _, ignored = grammar.compile([start], set())
        definitions = _Reader(grammar.rule_defs, terminals).definitions_from(start)
        return Written(definitions, _tokens(terminals, ignored), start, lexer, len(text))
    except VisitError as error:
        raise GrammarError(str(error.orig_exc)) from None
    except (LarkError, AssertionError, re.error) as error:
        raise GrammarError(str(error).strip() or "Lark cannot read this grammar") from None
    except FileNotFoundError as error:
        raise GrammarError(f"cannot import {error.filename}: there is no such file") from None
    except RecursionError:
        raise GrammarError("the grammar has more nesting than Lark reads") from None


def _imported(folder: Any, name: str) -> tuple[str, str]:
    """A loader for Lark that reads files however they were saved. An `OSError` means: not here."""
    if not isinstance(folder, str) or not (path := Path(folder, name)).is_file():
        raise FileNotFoundError(name)
    return str(path), read_text(path)


def _tokens(terminals: list[Any], ignored: list[str]) -> tuple[Token, ...]:
    for terminal in terminals:
        try:
            parse(terminal.pattern.to_regexp())
        except GrammarError as error:
            raise GrammarError(f"terminal {terminal.name}: {error}") from None
        if terminal.pattern.min_width == 0:
            raise GrammarError(f"terminal {terminal.name} can match the empty text")
    ordered = sorted(
        terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name)
    )
    strings = [t for t in ordered if isinstance(t.pattern, PatternStr)]
    keywords = {
        host: [word for word in strings if _is_keyword(word, host)]
        for host in ordered
        if not isinstance(host.pattern, PatternStr)
    }
    embedded = {
        word
        for host, words in keywords.items()
        for word in words
        if word.pattern.flags <= host.pattern.flags
    }
    return tuple(
        Token(
            name=str(t.name),
            regex=t.pattern.to_regexp(),
            literal=t.pattern.value if isinstance(t.pattern, PatternStr) else None,
            ignored=t.name in ignored,
            keywords=tuple(str(word.name) for word in keywords.get(t, ())),
            embedded=t in embedded,
        )
        for t in ordered
    )


def _is_keyword(word: Any, host: Any) -> bool:
    match = re.match(host.pattern.to_regexp(), word.pattern.value)
    return bool(match and match[0] == word.pattern.value and word.priority == host.priority)


class _Reader:
    """Turns Lark's trees of rules into expressions, and applies templates."""

    def __init__(self, rule_defs: list[Any], terminals: list[Any]) -> None:
        self._rules = {str(name): rest for name, *rest in rule_defs}
        self._defined = {str(terminal.name) for terminal in terminals}
        self._by_pattern = {terminal.pattern: str(terminal.name) for terminal in terminals}
        self._uses: dict[str, tuple[str, tuple[Name, ...]]] = {}
        self._todo: list[str] = []

    def definitions_from(self, start: str) -> dict[str, Definition]:
        definitions = {}
        self._use(start, ())
        while self._todo:
            name = self._todo.pop()
            label, arguments = self._uses[name]
            parameters, tree, options = self._rules[label]
            scope = dict(zip(map(str, parameters), arguments, strict=True))
            alternatives = []
            for option in tree.children:
                body, alias = option.children if option.data == "alias" else (option, None)
                expression = self._expression(body, scope, options.keep_all_tokens)
                alternatives.append((expression, alias and str(alias.name)))
            definitions[name] = Definition(label, options.expand1, tuple(alternatives))
        return definitions

    def _use(self, label: str, arguments: tuple[Name, ...]) -> Name:
        name = f"{label}{{{','.join(a.name for a in arguments)}}}" if arguments else label
        if label not in self._rules or self._rules[label][1] is None:
            raise GrammarError(f"rule `{label}` is declared but not defined")
        if name not in self._uses:
            self._uses[name] = (label, arguments)
            self._todo.append(name)
        return Name(name, is_terminal=False, kept=True)

    def _expression(self, tree: Any, scope: dict[str, Name], keep_all: bool) -> Expression:
        def inner(child: Any) -> Expression:
            return self._expression(child, scope, keep_all)

        match tree.data, tree.children:
            case "value", [value]:
                return self._name(value, scope, keep_all)
            case (("expansion" | "expansions"), [only]):
                return inner(only)
            case "expansion", items:
                return Series(tuple(map(inner, items)))
            case "expansions", options:
                return Options(tuple(map(inner, options)))
            case "maybe", [body]:
                return Maybe(inner(body), placeholders=True)
            case "expr", [body, "?"]:
                return Maybe(inner(body), placeholders=False)
            case "expr", [body, "~", *counts]:
                return Repetition(inner(body), int(counts[0]), int(counts[-1]))
            case "expr", [body, operator]:
                return Repetition(inner(body), *_OPERATORS[operator])
        raise GrammarError(f"an {tree.data} inside a group is not supported")

    def _name(self, value: Any, scope: dict[str, Name], keep_all: bool) -> Name:
        kind = getattr(value, "data", None)
        if kind == "template_usage":
            template, *given = value.children
            arguments = tuple(self._name(a.children[0], scope, keep_all) for a in given)
            label = scope[template.name].name if template.name in scope else str(template.name)
            return self._use(label, arguments)
        if kind is not None:
            [pattern] = getattr(PrepareLiterals(), kind)(*value.children).children
            return Name(self._by_pattern[pattern], True, keep_all or pattern.type != "str")
        name = str(value.name)
        if name in scope:
            return replace(scope[name], kept=True) if keep_all else scope[name]
        if not value.is_term:
            is_template = name in self._rules and self._rules[name][0]
            return Name(name, False, True) if is_template else self._use(name, ())
        if name not in self._defined:
            raise GrammarError(
                f"terminal {name} is only %declared, so it needs a post-lexer such as an "
                "indenter, which is not supported"
            )
        return Name(name, True, keep_all or not value.filter_out)
