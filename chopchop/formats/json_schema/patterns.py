"""`pattern`, which the standard reads as ECMA-262 does and Python's validators as `re` does.

The two disagree on a few strings (is `é` in `\\w`? does `$` match before a last line feed?). So a
pattern becomes two regexes: the strings that match in both readings, and those that do in either.
"""

import re
import sys
import unicodedata
from functools import cache, lru_cache
from itertools import groupby

from chopchop.automata.patterns import Chars, parse
from chopchop.errors import GrammarError
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.characters import clipped

_ESCAPE = r"""\\(?:[pP]\{[^}]*\}|u\{[0-9a-fA-F]+\}|c[A-Za-z]
    |u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|.)"""
_TOKEN = re.compile(
    rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\(\?(?:<?[=!]|P?<\w+>|[a-zA-Z-]*[:)])|.", re.X | re.S
)
_MEMBER = re.compile(rf"{_ESCAPE}|.", re.X | re.S)
_SHORTHAND = re.compile(r"\\[dDwWsS]|\\[pP]\{.*")
_ECMA_SPACE = r"\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_RAGGED = re.compile(r"\\[pPwW]")
"""The shorthands that stand for hundreds of ranges."""
_CATEGORIES = {
    "Letter": "L",
    "Cased_Letter": "LC",
    "Uppercase_Letter": "Lu",
    "Lowercase_Letter": "Ll",
    "Mark": "M",
    "Number": "N",
    "Decimal_Number": "Nd",
    "digit": "Nd",
    "Punctuation": "P",
    "Symbol": "S",
    "Separator": "Z",
    "Control": "Cc",
}


def pay_for(pattern: str, allowance: ClassAllowance) -> None:
    """Counts what both translations of `pattern` will cost, before either is made."""
    allowance.admit(pattern)
    for token in _TOKEN.findall(pattern):
        if ragged := len(_RAGGED.findall(token)):
            size = ragged * (2 if "\\p" in token.lower() else 1)
            allowance.spend(token, each_time=75 * size, at_first=200 * size)
        elif _SHORTHAND.search(token):
            allowance.spend(token, each_time=0, at_first=40)


def surely(pattern: str) -> str:
    """A Python regex that matches, in full, the strings in which both dialects find `pattern`."""
    return _translated(pattern, narrow=True)


def possibly(pattern: str) -> str:
    """The same for the strings in which either does."""
    return _translated(pattern, narrow=False)


def _translated(pattern: str, *, narrow: bool) -> str:
    flags = "i" if pattern.startswith("(?i)") else ""
    pattern = pattern.removeprefix("(?i)")
    anchored = pattern.startswith("^")
    senses = [narrow]  # for each open group; a negative lookaround swaps narrow and wide
    pieces = []
    for token in _TOKEN.findall(pattern):
        if re.fullmatch(r"\(\?[a-zA-Z-]*[:)]", token) and token not in ("(?:", "(?i:"):
            raise GrammarError(f"sets a flag with {token}, which is not supported")
        if token[0] == "(":
            senses.append(senses[-1] != token.endswith("!"))
        elif token == ")":
            senses.pop()
            if not senses:
                raise GrammarError("closes a group that is not open")
        elif token == "|" and len(senses) == 1:
            anchored = False
        pieces.append(_piece(token, senses[-1]))
    if anchored:
        return f"(?{flags}:{''.join(pieces[1:])})(?s:.*)"
    # As a lookahead, the search leaves nothing behind once it has succeeded.
    return f"(?=(?s:.*)(?{flags}:{''.join(pieces)}))(?s:.*)"


@lru_cache(maxsize=1024)
def _piece(token: str, narrow: bool) -> str:
    if token == ".":
        return r"[^\n\r\u2028\u2029]" if narrow else "."
    if token == "$":
        return r"\Z" if narrow else "$"
    if token in (r"\b", r"\B"):
        return f"(?:(?a:{token}){'' if narrow else '|'}{token})"
    if token.startswith("(?") and token.endswith(">"):
        return "("
    if token == r"\z":
        return r"\Z"
    if _SHORTHAND.fullmatch(token):
        return _class(token, narrow)
    if token[0] == "[" and len(token) > 1:
        return _class(token[1:-1], narrow)
    return _character(token)


def _character(token: str) -> str:
    if token.startswith(r"\u{"):
        return rf"\U{int(token[3:-1], 16):08x}"
    if token.startswith(r"\u") and len(token) == 12:
        return bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be")
    if token.startswith(r"\c") and len(token) == 3:
        return rf"\x{ord(token[2]) % 32:02x}"
    return token


def _class(body: str, narrow: bool) -> str:
    if body in ("", "^"):
        return "(?s:.)" if body else "(?!)"
    members = _MEMBER.findall(body)
    shorthands = {i for i, member in enumerate(members) if _SHORTHAND.fullmatch(member)}
    for index, member in enumerate(members):
        if member in "[&~|" or (member == "-" and shorthands & {index - 1, index + 1}):
            members[index] = "\\" + member
        elif member[:3] in (r"\p{", r"\P{"):
            inside = _property(member[3:-1])
            members[index] = inside if member[1] == "p" else _listed(_ranges(f"[^{inside}]"))
        else:
            members[index] = _character(member)
    python = f"[{''.join(members)}]"
    disputed = set(members) & {r"\d", r"\D", r"\w", r"\W", r"\s", r"\S"}
    if not disputed:
        return python
    ecma = f"[{''.join(_in_ecma(m) if m in disputed else m for m in members)}]"
    if narrow and members[0] != "^" and disputed <= {r"\d", r"\w"}:
        return ecma
    if not narrow:
        listed = _listed(_ranges(python) + _ranges(ecma))
    else:
        spans = tuple((low, high + 1, None) for low, high in _ranges(ecma))
        both = (span for low, high in _ranges(python) for span in clipped(spans, low, high + 1))
        listed = _listed(tuple((start, stop - 1) for start, stop, _ in both))
    return f"[{listed}]" if listed else "(?!)"


def _in_ecma(shorthand: str) -> str:
    members = {"d": "0-9", "w": "0-9A-Z_a-z", "s": _ECMA_SPACE}[shorthand[1].lower()]
    return members if shorthand.islower() else _listed(_ranges(f"[^{members}]"))


def _ranges(regex: str) -> tuple[tuple[int, int], ...]:
    (chars,) = parse(regex)
    assert isinstance(chars, Chars)
    return chars.ranges


def _listed(ranges: tuple[tuple[int, int], ...]) -> str:
    ends = ([chr(end) if end > 0x7F else rf"\x{end:02x}" for end in pair] for pair in ranges)
    return "".join(map("-".join, ends))


@cache
def _property(name: str) -> str:
    short = name.removeprefix("General_Category=").removeprefix("gc=")
    short = _CATEGORIES.get(short, short)
    wanted = ("Lu", "Ll", "Lt") if short == "LC" else short
    ranges = tuple(run for category, run in _category_runs() if category.startswith(wanted))
    if not short or not ranges:
        raise GrammarError(f"uses \\p{{{name}}}, and only general categories are supported")
    return _listed(ranges)


@cache
def _category_runs() -> tuple[tuple[str, tuple[int, int]], ...]:
    runs, start = [], 0
    for category, run in groupby(map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))):
        stop = start + len(list(run))
        runs.append((category, (start, stop - 1)))
        start = stop
    return tuple(runs)
