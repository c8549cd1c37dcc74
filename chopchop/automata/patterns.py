"""Python's regular expressions, read by Python's own parser into a few kinds of pattern."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

import numpy as np

from chopchop.automata.utf8 import LAST_CODE_POINT, Ranges
from chopchop.errors import GrammarError

_LAST_CASED = 0x1E943
_NO_LETTER = (_parser.LITERAL, 0)
"""With this second member a class stays a class, which `re` folds otherwise than a literal."""


@dataclass(frozen=True, slots=True)
class Chars:
    ranges: Ranges


@dataclass(frozen=True, slots=True)
class Branches:
    """The first branch that leads to a match wins."""

    branches: tuple[Pattern, ...]


@dataclass(frozen=True, slots=True)
class Repeat:
    body: Pattern
    least: int
    most: int | None
    greedy: bool


@dataclass(frozen=True, slots=True)
class Look:
    body: Pattern
    behind: bool
    positive: bool


Part = Chars | Branches | Repeat | Look
Pattern = tuple[Part, ...]

_ANY = Chars(((0, LAST_CODE_POINT),))
_ANY_TEXT = Repeat((_ANY,), 0, None, True)
_NEWLINE = Chars(((10, 10),))
_NOT_NEWLINE = Chars(((0, 9), (11, LAST_CODE_POINT)))
_AT_START = Look((_ANY,), behind=True, positive=False)
ANY_BYTE: Ranges = ((-1, -1),)
"""Stands for one byte, even one that is not UTF-8: the end of a text is where none comes."""
AT_END = Look((Chars(ANY_BYTE),), behind=False, positive=False)
_AT_LAST_LINE_END = Look((Repeat((_NEWLINE,), 0, 1, True), AT_END), behind=False, positive=True)

_UNSUPPORTED = {
    "GROUPREF": "a backreference",
    "GROUPREF_EXISTS": "a conditional backreference",
    "ATOMIC_GROUP": "an atomic group",
    "POSSESSIVE_REPEAT": "a possessive quantifier",
}


def parse(regex: str) -> Pattern:
    shown = regex if len(regex) <= 80 else regex[:77] + "..."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            parsed = _parser.parse(regex)
        return _sequence(parsed, parsed.state.flags)
    except (re.error, OverflowError, ValueError) as error:
        raise GrammarError(f"/{shown}/ is not a regular expression: {error}") from None
    except GrammarError as error:
        raise GrammarError(f"/{shown}/ uses {error}, which is not supported") from None
    except RecursionError:
        raise GrammarError(
            f"/{shown}/ has more nesting than Python's `re` reads, whatever Limits.nesting is"
        ) from None


def parts_of(pattern: Pattern) -> Iterable[Part]:
    """Every part of the pattern, at any depth."""
    todo = list(pattern)
    while todo:
        yield (part := todo.pop())
        if isinstance(part, Branches):
            todo += [inner for branch in part.branches for inner in branch]
        elif not isinstance(part, Chars):
            todo += part.body


def without_lookaround(pattern: Pattern) -> Pattern | None:
    """The same full matches with no `Look`, if the pattern has none but a first ^ or a last $."""
    inner = list(pattern)
    while inner and inner[0] is _AT_START:
        inner.pop(0)
    if inner[-1:] == [_ANY_TEXT] and inner[-2:-1] in ([AT_END], [_AT_LAST_LINE_END]):
        # A search for `^a+$` ends so. Nothing can follow the anchor but a last line feed.
        inner[-2:] = [] if inner[-2] == AT_END else [Repeat((_NEWLINE,), 0, 1, True)]
    while inner and inner[-1] in (AT_END, _AT_LAST_LINE_END):
        inner.pop()
    plain = tuple(inner)
    return None if any(isinstance(part, Look) for part in parts_of(plain)) else plain


def _sequence(parsed: Any, flags: int) -> Pattern:
    return tuple([part for op, value in parsed for part in _parts(op, value, flags)])


def _parts(op: Any, value: Any, flags: int) -> Pattern:
    match op.name:
        case "LITERAL" | "NOT_LITERAL" | "IN":
            return (Chars(_class(op, tuple(value) if op.name == "IN" else value, flags)),)
        case "ANY":
            return (_ANY if flags & re.DOTALL else _NOT_NEWLINE,)
        case "BRANCH":
            return (Branches(tuple([_sequence(branch, flags) for branch in value[1]])),)
        case "SUBPATTERN":
            _, added, removed, body = value
            return _sequence(body, _compiler._combine_flags(flags, added, removed))
        case "MAX_REPEAT" | "MIN_REPEAT":
            least, most, body = value
            most = None if most is _parser.MAXREPEAT else most
            return (Repeat(_sequence(body, flags), least, most, op.name == "MAX_REPEAT"),)
        case "ASSERT" | "ASSERT_NOT":
            look = Look(_sequence(value[1], flags), value[0] < 0, op.name == "ASSERT")
            if look.behind and len(set(value[1].getwidth())) > 1:
                raise GrammarError("a lookbehind of varying width")
            if look.behind and any(isinstance(part, Look) for part in parts_of(look.body)):
                raise GrammarError("an anchor or a lookaround inside a lookbehind")
            return (look,)
        case "AT":
            return _anchor(value.name, flags)
        case "FAILURE":
            return (Chars(()),)
    raise GrammarError(_UNSUPPORTED.get(op.name, op.name))


def _anchor(name: str, flags: int) -> Pattern:
    if name in ("AT_BEGINNING", "AT_END") and flags & re.MULTILINE:
        return (Look((_NOT_NEWLINE,), behind=name == "AT_BEGINNING", positive=False),)
    if name in ("AT_BEGINNING", "AT_BEGINNING_STRING"):
        return (_AT_START,)
    if name == "AT_END_STRING":
        return (AT_END,)
    if name == "AT_END":
        return (_AT_LAST_LINE_END,)
    word = _sequence(_parser.parse(r"\w"), flags & ~re.IGNORECASE)
    boundary = name == "AT_BOUNDARY"
    sides = Branches(
        tuple((Look(word, True, on), Look(word, False, on != boundary)) for on in (True, False))
    )
    if boundary or re.match(r"\B", ""):
        return (sides,)
    return (sides, Branches(((Look((_ANY,), True, True),), (Look((_ANY,), False, True),))))


@lru_cache(maxsize=4096)
def _class(op: Any, value: Any, flags: int) -> Ranges:
    """The characters that one literal or class matches."""
    members = value if op.name == "IN" else ((_parser.LITERAL, value),)
    ranges: list[tuple[int, int]] = []
    for kind, member in members:
        if kind.name == "LITERAL":
            ranges.append((member, member))
        elif kind.name == "RANGE":
            ranges.append(member)
        elif kind.name == "CATEGORY":
            ranges += _category(member, flags & (re.ASCII | re.UNICODE))
    negated = op.name == "NOT_LITERAL" or members[0][0].name == "NEGATE"
    found = _merged(ranges)
    if not flags & re.IGNORECASE:
        return _complement(found) if negated else found
    # Which letters fold into which is `re`'s own business, so ask it, a piece at a time.
    cased, cased_ranges = _cased()
    plainly = folding = 0
    for kind, member in members[negated and op.name == "IN" :]:
        pieces = _within(member, cased_ranges) if kind.name == "RANGE" else [member]
        for piece in pieces:
            part = (kind, piece) if op.name != "IN" else (_parser.IN, ((kind, piece), _NO_LETTER))
            plainly |= _cased_matches(*part, flags & ~re.IGNORECASE)
            folding |= _cased_matches(*part, flags)
    gained, lost = (
        [(ord(cased[bit.start()]),) * 2 for bit in re.finditer("1", f"{bits:b}"[::-1])]
        for bits in (folding & ~plainly, plainly & ~folding)
    )
    found = _merged([*found, *gained])
    found = _complement(_merged([*_complement(found), *lost])) if lost else found
    return _complement(found) if negated else found


def _within(span: tuple[int, int], ranges: Ranges) -> list[tuple[int, int]]:
    return [(max(a, span[0]), min(b, span[1])) for a, b in ranges if a <= span[1] and span[0] <= b]


@lru_cache(maxsize=4096)
def _cased_matches(op: Any, value: Any, flags: int) -> int:
    """A bit for each letter with a case that one literal or class matches."""
    part = _parser.SubPattern(_parser.State(), [(op, value)])
    runs = _compiled([(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, part))], flags)
    return sum((1 << run.end()) - (1 << run.start()) for run in runs.finditer(_cased()[0]))


@cache
def _category(category: Any, flags: int) -> Ranges:
    one = _parser.SubPattern(_parser.State(), [(_parser.IN, [(_parser.CATEGORY, category)])])
    members = [(_parser.NEGATE, None), (_parser.CATEGORY, category)]
    other = _parser.SubPattern(_parser.State(), [(_parser.IN, members)])
    inside, outside = (
        _compiled([(_parser.MAX_REPEAT, (0, _parser.MAXREPEAT, part))], flags).match
        for part in (one, other)
    )
    characters, ranges, stop = _up_to(LAST_CODE_POINT), [], 0
    while (run := outside(characters, stop)) and (run := inside(characters, run.end())) and run[0]:
        ranges.append((run.start(), (stop := run.end()) - 1))
    return tuple(ranges)


@cache
def _cased() -> tuple[str, Ranges]:
    letters = {c for c in _up_to(_LAST_CASED) if c.lower() != c or c.upper() != c}
    text = "".join(sorted({*letters, *"".join(c.lower() + c.upper() for c in letters)}))
    return text, _merged([(ord(c), ord(c)) for c in text])


def _up_to(last: int) -> str:
    return np.arange(last + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _compiled(parts: list[Any], flags: int) -> re.Pattern[str]:
    state = _parser.State()
    state.flags = flags
    compiled: re.Pattern[str] = _compiler.compile(_parser.SubPattern(state, parts), flags)
    return compiled


def _merged(ranges: list[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if merged and low <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
        else:
            merged.append((low, high))
    return tuple(merged)


def _complement(ranges: Ranges) -> Ranges:
    lows = [0, *(high + 1 for _, high in ranges)]
    highs = [*(low - 1 for low, _ in ranges), LAST_CODE_POINT]
    return tuple((low, high) for low, high in zip(lows, highs, strict=True) if low <= high)
