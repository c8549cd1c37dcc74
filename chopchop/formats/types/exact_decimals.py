"""Keeps a `Decimal` that is written as a JSON number from passing through a float.

Pydantic's parser makes every numeral with a point a double. There are two ways round that:

- `loaded` parses the text into floats that keep their numerals. Validators see the numbers that
  they expect, but a union ranks its branches as for Python's values: `date | str` gives a string.
- `DecimalQuoter` keeps Pydantic's parser, which reads a string exactly. For `tuple[Decimal, float]`
  it turns `[12.50, 1.50]` into `["12.50",1.50]`.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from chopchop.constraint.constraint import Constraint
from chopchop.formats.json_schema.constraint import JsonConstraint
from chopchop.formats.json_schema.parts import BLANKS, parts_of
from chopchop.formats.json_schema.references import SchemaError
from chopchop.formats.json_schema.rules import ALWAYS, NEVER, All, AnyOf, KeywordFact, SchemaRule
from chopchop.formats.json_schema.shapes import Arrays, Objects
from chopchop.formats.nesting import Nested, unnested
from chopchop.limits import Limits

_POINT_OR_EXPONENT = re.compile("[0-9][.eE]")


class _Numeral(float):
    """A float that keeps its numeral. Pydantic makes a `Decimal` from a float's `str`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def _is_rounded(numeral: str) -> bool:
    """Whether a double loses some of its digits, if only zeros at its end."""
    return repr(float(numeral)) != numeral or numeral.endswith("0") or "e" in numeral


def has_rounded_numerals(text: str) -> bool:
    numerals: list[str] = []
    json.loads(text, parse_float=numerals.append)
    return any(map(_is_rounded, numerals))


def loaded(text: str) -> Any:
    return json.loads(text, parse_float=lambda n: _Numeral(n) if _is_rounded(n) else float(n))


class DecimalRule(All):
    """The rule of a `Decimal`."""


class UnionRule(AnyOf):
    """The rule of a union. The branches of any other `AnyOf` are spellings of one type."""

    __slots__ = ()


@dataclass(eq=False)
class EmbeddedRule(All):
    """The rule of `Json[T]`, where `inside` is that of `T`."""

    inside: SchemaRule = ALWAYS


class TakenForString(Exception):
    """A double cannot hold the numeral, and in quotes it would go to the `str` of a union."""


class DecimalQuoter:
    """Follows a type's rule down a text, to find the numerals that belong to a `Decimal`."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._constraints: dict[SchemaRule, Constraint | None] = {}

    def quoted(self, rule: SchemaRule, text: str) -> str:
        return unnested(self._quoted(rule, text.strip(BLANKS)))

    def _quoted(self, rule: SchemaRule, text: str) -> Nested[str]:
        if not _POINT_OR_EXPONENT.search(text):
            return text
        match rule:
            case DecimalRule():
                return text if text[0] in '"[{' or not _is_rounded(text) else f'"{text}"'
            case EmbeddedRule() if text[0] == '"':
                inner = json.loads(text).strip(BLANKS)
                quoted = yield self._quoted(rule.inside, inner)
                return text if quoted == inner else json.dumps(quoted)
            case All(rules):
                for part in rules:
                    text = yield self._quoted(part, text)
            case AnyOf():
                text = yield self._in_branch(rule, text)
            case KeywordFact(holds=(Arrays(each=(_, *_)) as shape,)) if text[0] == "[":
                items = parts_of(text)
                for index in range(len(items)):
                    for part in shape.rules_at(index):
                        items[index] = yield self._quoted(part, items[index])
                return f"[{','.join(items)}]"
            case KeywordFact(holds=(Objects() as shape,)) if text[0] == "{":
                text = yield self._in_members(shape, text)
        return text

    def _in_members(self, shape: Objects, text: str) -> Nested[str]:
        parts, members = parts_of(text), []
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            rules = [r for keys, r in shape.each if r is not NEVER and self._accepts(keys, key)]
            for rule in (*shape.rules_by_name.get(json.loads(key), ()), *rules):
                value = yield self._quoted(rule, value)
            members.append(f"{key}:{value}")
        return f"{{{','.join(members)}}}"

    def _in_branch(self, choice: AnyOf, text: str) -> Nested[str]:
        branches = [rule for rule in choice.rules if self._may_start(rule, text[0])]
        if len(branches) > 1:
            branches = [rule for rule in branches if self._accepts(rule, text)]
        results = []
        for rule in branches if isinstance(choice, UnionRule) else branches[:1]:
            results.append((yield self._quoted(rule, text)))
            if results[-1] == text:
                return text  # Under `Decimal | float`, Pydantic makes a number a float.
        if not results:
            return text
        earlier = choice.rules[: choice.rules.index(branches[0])]
        if not isinstance(choice, UnionRule) or not any(
            self._accepts(rule, results[0]) for rule in earlier
        ):
            return str(results[0])
        if json.loads(text, parse_float=Decimal) != json.loads(text, parse_float=_as_double):
            raise TakenForString
        return text

    def _may_start(self, rule: SchemaRule, character: str) -> bool:
        return (constraint := self._of(rule)) is not None and constraint.realizable(character)

    def _accepts(self, rule: SchemaRule, text: str) -> bool:
        return rule is ALWAYS or ((known := self._of(rule)) is not None and known.accepts(text))

    def _of(self, rule: SchemaRule) -> Constraint | None:
        if rule not in self._constraints:
            try:
                self._constraints[rule] = JsonConstraint(
                    {}, rule, ordered=False, limits=self._limits
                )
            except SchemaError:
                self._constraints[rule] = None
        return self._constraints[rule]


def _as_double(numeral: str) -> Decimal:
    return Decimal(repr(float(numeral)))
