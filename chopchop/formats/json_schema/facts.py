"""The meaning of each plain keyword: the shapes for which it holds, and for which it fails."""

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import cache, partial
from types import MappingProxyType
from typing import Any

from chopchop.automata.numerals import Numbers
from chopchop.errors import GrammarError
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.characters import Matches
from chopchop.formats.json_schema.patterns import pay_for, possibly, surely
from chopchop.formats.json_schema.rules import (
    NEVER,
    All,
    Among,
    KeywordFact,
    Kinds,
    Not,
    SchemaRule,
)
from chopchop.formats.json_schema.shapes import (
    Arrays,
    ItemCount,
    ItemRule,
    Objects,
    Precedence,
    Reals,
    Strings,
)
from chopchop.formats.json_schema.string_formats import FORMATS
from chopchop.formats.json_schema.values import ValueKind

TYPES = MappingProxyType(
    {
        "null": (ValueKind.NULL,),
        "boolean": (ValueKind.TRUE, ValueKind.FALSE),
        "integer": (ValueKind.NUMBER,),
        "number": (ValueKind.NUMBER,),
        "string": (ValueKind.STRING,),
        "array": (ValueKind.ARRAY,),
        "object": (ValueKind.OBJECT,),
    }
)


def of_types(names: Iterable[str]) -> Kinds:
    return Kinds(frozenset(kind for name in names for kind in TYPES[name]))


def multiple(factor: Fraction) -> KeywordFact:
    fails = Reals.where(not_multiple_of=frozenset([factor]))
    return KeywordFact(ValueKind.NUMBER, (Reals.where(multiple_of=factor),), (fails,))


def integer(*, point: bool) -> KeywordFact:
    """Since draft 6, `1.0` is an integer too."""
    fact = multiple(Fraction(1))
    plain = Reals(Numbers(multiple_of=Fraction(1), places=0))
    return fact if point else KeywordFact(ValueKind.NUMBER, (plain,), fact.fails)


def bound(side: str, value: Fraction, *, is_open: bool) -> KeywordFact:
    other = "high" if side == "low" else "low"
    holds = Reals.where(**{side: value, f"{side}_open": is_open})
    fails = Reals.where(**{other: value, f"{other}_open": not is_open})
    return KeywordFact(ValueKind.NUMBER, (holds,), (fails,))


def size(keyword: str, count: int) -> KeywordFact:
    """`minLength`, `maxItems` and the like."""
    measured: dict[str, tuple[ValueKind, Any]] = {
        "Length": (ValueKind.STRING, Strings),
        "Items": (ValueKind.ARRAY, Arrays),
        "Properties": (ValueKind.OBJECT, Objects),
    }
    kind, shape = measured[keyword[3:]]
    if keyword.startswith("max"):
        return KeywordFact(kind, (shape(most=count),), (shape(least=count + 1),))
    return KeywordFact(kind, (shape(least=count),), (shape(most=count - 1),) if count else ())


def pattern(source: str, allowance: ClassAllowance) -> KeywordFact:
    pay_for(source, allowance)
    try:
        narrow, wide = (
            Matches(partial(reading, source), limits=allowance.limits)
            for reading in (surely, possibly)
        )
        narrow.accepting  # noqa: B018 (a mistake is reported now, not in the middle of a text)
    except GrammarError as error:
        # The message may quote the translation, which the user has never seen.
        fault = re.sub(
            r"^/.*/ (?=is not a regular|uses |has more)| at position.*", "", str(error), flags=re.S
        )
        raise GrammarError(f"/{source}/ {fault}") from None
    holds = Strings(inside=(narrow,), notes=(f"matching /{source}/",))
    fails = Strings(outside=(wide,), notes=(f"not matching /{source}/",))
    return KeywordFact(ValueKind.STRING, (holds,), (fails,))


@cache  # All schemas share the states of a format's automaton.
def string_format(name: str) -> KeywordFact:
    narrow, wide, longest, slack = FORMATS[name]
    holds = Strings(
        inside=(Matches(partial(str, narrow), slack),), most=longest, notes=(f"in {name} format",)
    )
    fails = Strings(
        outside=(Matches(partial(str, wide or narrow)),), notes=(f"not in {name} format",)
    )
    return KeywordFact(ValueKind.STRING, (holds,), (fails,))


def matching(regex: str, note: str) -> KeywordFact:
    """A Python regex, which is never denied."""
    return KeywordFact(
        ValueKind.STRING, (Strings(inside=(Matches(partial(str, regex)),), notes=(note,)),), ()
    )


def first_items(rules: tuple[SchemaRule, ...]) -> KeywordFact:
    holds = Arrays(each=tuple(ItemRule(i, i + 1, rule) for i, rule in enumerate(rules)))
    fails = (Arrays(each=(ItemRule(i, i + 1, Not(r)),), least=i + 1) for i, r in enumerate(rules))
    return KeywordFact(ValueKind.ARRAY, (holds,), tuple(fails), evaluates=len(rules))


def contains(rule: SchemaRule, least: int, most: int | None, *, evaluates: bool) -> KeywordFact:
    def counting(least: int, most: int | None) -> tuple[Arrays, ...]:
        possible = most is None or least <= most
        return (Arrays(counts=(ItemCount(0, rule, least, most),)),) if possible else ()

    too_many = () if most is None else counting(most + 1, None)
    fails = counting(0, least - 1) + too_many
    return KeywordFact(ValueKind.ARRAY, counting(least, most), fails, rule if evaluates else None)


def unique() -> KeywordFact:
    return KeywordFact(ValueKind.ARRAY, (Arrays(unique=True),), (Arrays(unique=False, least=2),))


def required(names: tuple[str, ...]) -> KeywordFact:
    fails = tuple(Objects(named=((name, NEVER),)) for name in names)
    return KeywordFact(ValueKind.OBJECT, (Objects(required=names),), fails)


def has_key(name: str) -> SchemaRule:
    return All((of_types(["object"]), required((name,))))


def properties(rules: dict[str, SchemaRule]) -> KeywordFact:
    fails = tuple(
        Objects(named=((name, Not(rule)),), required=(name,)) for name, rule in rules.items()
    )
    return KeywordFact(
        ValueKind.OBJECT, (Objects(named=tuple(rules.items())),), fails, Among(frozenset(rules))
    )


def needs(key: str, names: tuple[str, ...]) -> KeywordFact:
    fails = tuple(Objects(named=((name, NEVER),), required=(key,)) for name in names)
    return KeywordFact(
        ValueKind.OBJECT, (Objects(needs=tuple((key, name) for name in names)),), fails
    )


def order(names: Iterable[str]) -> KeywordFact:
    return KeywordFact(ValueKind.OBJECT, (Objects(order=tuple(names)),), ())


def precedence(names: tuple[str, ...], leading: frozenset[str]) -> KeywordFact:
    """None of `names` comes before one of `leading` that is ahead of it."""
    ahead = tuple(name for name in names if name in leading)
    return KeywordFact(ValueKind.OBJECT, (Objects(precedences=(Precedence(names, ahead),)),), ())
