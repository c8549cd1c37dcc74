"""What Lark's `postlex` and contextual lexer need, taken from Lark as plain values."""

from __future__ import annotations

from collections.abc import Collection
from math import prod
from typing import Any

from lark.common import ParserConf
from lark.indenter import Indenter
from lark.load_grammar import Grammar
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

from chopchop.errors import GrammarError
from chopchop.syntax.allowance import Allowance
from chopchop.syntax.ebnf import (
    LARK_UNROLLS,
    Definition,
    Expression,
    Indentation,
    LalrTable,
    Maybe,
    Options,
    Repetition,
    Series,
)

_SYMBOLS_PER_RULE = 40
"""What a plain rule costs Lark's LALR analysis, in the symbols of `Limits.grammar_size`."""
_ITEMS_PER_SYMBOL = 8
"""The same for the items in the table's states, of which there can be exponentially many."""
_TABLE = 'an LALR table, which lexer="basic" does without'


class _BoundedAnalyzer(LALR_Analyzer):
    def __init__(self, conf: ParserConf, allowance: Allowance) -> None:
        self._allowance = allowance
        super().__init__(conf)

    def expand_rule(self, source_rule: Any, rules_by_origin: Any = None) -> Any:
        items = super().expand_rule(source_rule, rules_by_origin)
        self._allowance.spend(2 + len(items) // _ITEMS_PER_SYMBOL, _TABLE)
        return items


def indentation_of(postlex: Any, terminals: Collection[str]) -> Indentation:
    """An indenter's settings. Its code is never run, so it must be Lark's own."""
    if not isinstance(postlex, Indenter):
        raise GrammarError(
            f"postlex must be an instance of lark.indenter.Indenter, such as PythonIndenter(), "
            f"not {postlex!r}"
        )
    for method in ("process", "_process", "handle_NL"):
        if getattr(type(postlex), method) is not getattr(Indenter, method):
            raise GrammarError(f"an indenter with its own `{method}` is not supported")
    if postlex.NL_type not in terminals:
        raise GrammarError(f"the indenter's NL_type is {postlex.NL_type}, which is no terminal")
    return Indentation(
        line_break=postlex.NL_type,
        indent=postlex.INDENT_type,
        dedent=postlex.DEDENT_type,
        opening=tuple(sorted(postlex.OPEN_PAREN_types)),
        closing=tuple(sorted(postlex.CLOSE_PAREN_types)),
        tab_length=postlex.tab_len,
    )


def lalr_table(
    trees: list[Any], definitions: Collection[Definition], start: str, allowance: Allowance
) -> LalrTable:
    """The table of Lark's LALR parser, with its states numbered alike in every process."""
    count = sum(_plain_rules(body) for rule in definitions for body, _ in rule.alternatives)
    allowance.spend(_SYMBOLS_PER_RULE * count, _TABLE)
    _, rules, _ = Grammar(trees, [], []).compile([start], "*")
    analyzer = _BoundedAnalyzer(ParserConf(rules, {}, [start]), allowance)
    analyzer.compute_lalr()  # type: ignore[no-untyped-call]
    table = analyzer.parse_table
    numbers = {table.start_states[start]: 0}
    actions = []
    for state in (todo := list(numbers)):
        row: dict[str, int | tuple[str, int]] = {}
        for symbol, (action, target) in sorted(table.states[state].items()):
            if action is not Shift:
                row[str(symbol)] = (str(target.origin.name), len(target.expansion))
                continue
            if target not in numbers:
                numbers[target] = len(numbers)
                todo.append(target)
            row[str(symbol)] = numbers[target]
        actions.append(row)
    return LalrTable(tuple(actions), numbers[table.end_states[start]])


def _plain_rules(expression: Expression) -> int:
    """About how many rules Lark makes of it."""
    match expression:
        case Series(items):
            return prod(map(_plain_rules, items))
        case Options(options):
            return sum(map(_plain_rules, options))
        case Maybe(body):
            return _plain_rules(body) + 1
        case Repetition(body, least, most) if most is not None and most < LARK_UNROLLS:
            return sum(int(_plain_rules(body) ** count) for count in range(least, most + 1))
        case Repetition(body, least):
            return max(_plain_rules(body), 1 + (least == 0))
    return 1
