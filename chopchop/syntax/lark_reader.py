"""Reads a grammar with Lark. Only the modules named `lark_*` know Lark's internals.

Lark's compiler is not run as a whole, since it writes out every combination of a rule's options.
"""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

from lark import Tree
from lark.exceptions import LarkError, VisitError
from lark.grammar import Symbol, Terminal
from lark.load_grammar import (
    ApplyTemplates,
    GrammarBuilder,
    PrepareAnonTerminals,
    PrepareLiterals,
    ValidateSymbols,
    nr_deepcopy_tree,
)

from chopchop.errors import GrammarError
from chopchop.files import plain_lines, read_text
from chopchop.limits import Limits
from chopchop.syntax.allowance import Allowance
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
from chopchop.syntax.lark_layout import indentation_of, lalr_table
from chopchop.syntax.lark_terminals import USE, in_lexing_order, named_terminals

_OPERATORS = {"*": (0, None), "+": (1, None)}
_SYMBOLS_PER_NODE = 4
"""What one node of a template costs to copy, in the symbols of `Limits.grammar_size`."""


def read_lark(
    text: str, start: str, lexer: str | None, postlex: Any, limits: Limits, path: Path | None
) -> Written:
    """Relative imports are looked for beside `path`, or in the working directory."""
    try:
        source = path or Path.cwd() / "<grammar>"
        return _read(plain_lines(text), start, lexer, postlex, limits, source)
    except VisitError as error:
        raise GrammarError(str(error.orig_exc)) from None
    except (LarkError, AssertionError, re.error, OverflowError, ValueError) as error:
        raise GrammarError(str(error).strip() or "Lark cannot read this grammar") from None
    except FileNotFoundError as error:
        raise GrammarError(f"cannot import {error.filename}: there is no such file") from None
    except RecursionError:
        raise GrammarError("the grammar has more nesting than Lark reads") from None


class _LarkBuilder(GrammarBuilder):
    """Keeps Lark from copying terminals into one another, which can take exponential time."""

    def _unpack_definition(self, tree: Any, mangle: Any) -> Any:
        definition = super()._unpack_definition(tree, mangle)  # type: ignore[no-untyped-call]
        _, is_terminal, body, _, _ = definition
        for value in body.find_data("value") if is_terminal else ():
            if isinstance(used := value.children[0], Terminal):
                value.children[0] = Tree(USE, [str(used.name)])
        return definition

    def take_terminals(self) -> dict[str, tuple[Any, int]]:
        """The tree and the priority of each. To Lark they are then as if only declared."""
        taken = {}
        for name, definition in self._definitions.items():
            if definition.is_term and definition.tree is not None:
                taken[name], definition.tree = (definition.tree, definition.options), None
        return taken


def _read(
    text: str, start: str, lexer: str | None, postlex: Any, limits: Limits, path: Path
) -> Written:
    sources = [text]

    def imported(folder: Any, name: str) -> tuple[str, str]:
        """Reads a file however it was saved. An `OSError` tells Lark to look elsewhere."""
        if not isinstance(folder, str) or not (file := Path(folder, name)).is_file():
            raise FileNotFoundError(name)
        sources.append(read_text(file))
        return str(file), sources[-1]

    builder = _LarkBuilder(False, [imported])
    builder.load_grammar(text, str(path))
    terminal_trees = builder.take_terminals()
    grammar = builder.build()
    if not any(name == start and not params for name, params, _, _ in grammar.rule_defs):
        raise GrammarError(f"the grammar has no rule `{start}`. Pass start= to name another")
    allowance = Allowance(limits, length := sum(map(len, sources)))
    terminals = named_terminals(terminal_trees, allowance)
    rules, trees = _definitions(grammar.rule_defs, terminals, allowance)
    used = _used_terminals(rules, start) | set(grammar.ignore)
    names = {terminal.name for terminal in terminals}
    indentation = None if postlex is None else indentation_of(postlex, names)
    inserted = [indentation.indent, indentation.dedent] if indentation else []
    used |= {indentation.line_break} if indentation else set()
    reached = _reached(rules, start, names | set(inserted))
    table = None
    if lexer == "contextual" or (indentation and not lexer):
        try:
            table, lexer = lalr_table(trees, rules.values(), start, allowance), "contextual"
        except LarkError:
            if lexer:
                raise
    # Lark can use a grammar that is not LALR with an indenter too, but only by its basic lexer.
    lexer = lexer or ("basic" if indentation else "dynamic")
    kept = [each for each in terminals if each.name in used and each.name not in inserted]
    ordered = in_lexing_order(kept, grammar.ignore, lexer, allowance)
    # The lexer never reads these two. A pattern only lets them be planned like any other terminal.
    ordered += tuple(
        TerminalDefinition(name, "[ \t]+", None, False, (), False) for name in inserted
    )
    return Written(reached, ordered, start, lexer, length, indentation, table)


def _definitions(
    rule_defs: list[Any], terminals: list[Any], allowance: Allowance
) -> tuple[dict[str, Definition], list[Any]]:
    """Each rule and each use of a template, in our form and in Lark's.

    Their literals are given names, and added to `terminals`.
    """
    todo = [(n, p, nr_deepcopy_tree(t), o) for n, p, t, o in rule_defs if t is not None]  # type: ignore[no-untyped-call]
    sizes = {name: len(list(tree.iter_subtrees())) for name, params, tree, _ in todo if params}
    naming: Any = PrepareAnonTerminals(terminals)  # type: ignore[no-untyped-call]
    templates: Any = ApplyTemplates(todo)  # type: ignore[no-untyped-call]
    preparation = PrepareLiterals() * ValidateSymbols() * naming
    definitions, trees = {}, []
    for name, parameters, tree, options in todo:  # Each new use of a template is added to it.
        if parameters:
            continue
        prepared = preparation.transform(tree)
        longest = len(name) if options.template_source else 0
        for use in prepared.find_data("template_usage"):
            size = _SYMBOLS_PER_NODE * sizes.get(template := use.children[0].name, 0)
            allowance.spend(size + longest * len(use.children), f"the template `{template}`")
        alternatives = []
        trees.append((name, (), applied := templates.transform(prepared), options))
        for option in applied.children:
            body, alias = option.children if option.data == "alias" else (option, None)
            if alias and name.startswith("_"):
                raise GrammarError(f"rule `{name}` starts with _, so it cannot have an alias")
            expression = _expression(body, options.keep_all_tokens)
            alternatives.append((expression, alias and str(alias.name)))
        label = str(name).partition("{")[0]
        definitions[str(name)] = Definition(label, options.expand1, tuple(alternatives))
    return definitions, trees


def _expression(tree: Any, keep_all: bool) -> Expression:
    def inner(child: Any) -> Expression:
        return _expression(child, keep_all)

    if isinstance(tree, Symbol):
        return Name(
            str(tree.name), tree.is_term, keep_all or not getattr(tree, "filter_out", False)
        )
    match tree.data, tree.children:
        case (("expansion" | "expansions" | "value"), [only]):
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
            if not 0 <= (least := int(counts[0])) <= (most := int(counts[-1])):
                raise GrammarError(f"~{'..'.join(counts)} is not a range of counts")
            return Repetition(inner(body), least, most)
        case "expr", [body, operator]:
            return Repetition(inner(body), *_OPERATORS[operator])
    raise GrammarError(f"an {tree.data} inside a group is not supported")


def _names(definition: Definition) -> list[Name]:
    return list(names_in(Options(tuple(body for body, _ in definition.alternatives))))


def _used_terminals(rules: dict[str, Definition], start: str) -> set[str]:
    """Those that Lark's basic lexer knows. Unreachable rules count if they use one another."""
    uses = {name: {used.name for used in _names(rule)} - {name} for name, rule in rules.items()}
    users = Counter([start, *(used for names in uses.values() for used in names)])
    for unused in (todo := [name for name in rules if not users[name]]):
        users.subtract(uses[unused])
        todo += [name for name in uses[unused] if name in rules and not users[name]]
    return {name for name, count in users.items() if count and name not in rules}


def _reached(
    rules: dict[str, Definition], start: str, terminals: set[str]
) -> dict[str, Definition]:
    reached = {}
    todo, seen = [start], {start}
    while todo:
        if (name := todo.pop()) not in rules:
            raise GrammarError(
                f"rule `{name}` is only declared, or is a template that is used without arguments"
            )
        reached[name] = rules[name]
        for used in _names(rules[name]):
            if used.is_terminal and used.name not in terminals:
                raise GrammarError(
                    f"terminal {used.name} is only %declared, so it needs a post-lexer. "
                    "Pass postlex= a lark.indenter.Indenter that writes it"
                )
            if not used.is_terminal and used.name not in seen:
                seen.add(used.name)
                todo.append(used.name)
    return reached
