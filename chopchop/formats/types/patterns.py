"""Pydantic's `pattern`, in Rust's dialect or Python's, as a Python regex of the whole string."""

from __future__ import annotations

import re
import sys
from array import array
from dataclasses import dataclass, field
from functools import cache, lru_cache

from pydantic_core import SchemaValidator, core_schema

from chopchop.automata.patterns import parse
from chopchop.formats.json_schema.allowance import ClassAllowance

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_TOKEN = re.compile(
    r"""\\(?:[pPxuU]\{[^}]*\}|b\{[a-z-]+\}|[pP].|x..|u....|U.{8}|.)
    |\(\?P?<[^>]*>|\(\?[a-zA-Z-]*[:)]|\{[^}]*\}\??|[*+?]\??|.""",
    re.VERBOSE | re.DOTALL,
)
_IN_CLASS = re.compile(r"\\.|\[\^?\]?|.", re.DOTALL)
_PLAIN_CLASS = re.compile(r"\[\^?(?!.*(?:--|&&|~~))[^\\\[\]]+\]")
"""A class that both dialects read alike."""
_CHARACTERS_FOR_A_SYMBOL, _TO_ASK = 40, 100
"""In a `ClassAllowance`: the cost of reading a translation, and of asking about a letter."""
_PLANE = 0x10000
_CASED_PLANES = 2
"""No letter in a later plane of Unicode has a case."""


def whole_string(
    pattern: str | re.Pattern[str], engine: str | None, allowance: ClassAllowance
) -> str:
    """A regex that matches in full the strings in which Pydantic finds `pattern`."""
    if isinstance(pattern, str) and engine != "python-re":
        allowance.admit(pattern)
        source = _from_rust(pattern, allowance)
    else:
        compiled = re.compile(pattern)
        flags = "".join(letter for letter, flag in _FLAGS.items() if compiled.flags & flag)
        body = re.sub(r"\A(?:\(\?[a-zL]+\))+", "", compiled.pattern)
        source = f"(?{flags}:{body}{chr(10) * ('x' in flags)})"
    if parse(source)[:1] == parse(r"\A"):
        return f"(?:{source})(?s:.*)"
    # As a lookahead, the search leaves nothing behind once it has succeeded.
    return f"(?=(?s:.*)(?:{source}))(?s:.*)"


@dataclass
class _OpenGroup:
    flags: frozenset[str]
    pieces: list[str] = field(default_factory=list)


def _from_rust(pattern: str, allowance: ClassAllowance) -> str:
    """Pydantic has compiled `pattern`, so it is well formed. The result sets no flags."""
    groups, at = [_OpenGroup(frozenset("u"))], 0
    while match := _TOKEN.match(pattern, at):
        token, group = match[0], groups[-1]
        if token == "[":
            token = _class_at(pattern, at)
        at += len(token)
        if "x" in group.flags and token == "#":
            at = (pattern + "\n").index("\n", at)
        elif "x" in group.flags and token.isspace():
            continue
        elif token[0] == "(":
            on, _, off = ("" if token[-1] == ">" else token[2:-1]).partition("-")
            flags = group.flags.union(on).difference(off)
            if token[-1] == ")":
                group.flags = flags
            else:
                groups.append(_OpenGroup(flags))
        elif token == ")":
            groups.pop()
            groups[-1].pieces.append(f"(?:{''.join(group.pieces)})")
        elif token[0] in "*+?{":  # Whether a repetition is lazy does not change what is found.
            count = "".join(token.split()).removesuffix("?") or "?"
            group.pieces[-1] = f"(?:{group.pieces[-1]}){count}"
        else:
            piece = _anchor(token, group.flags) or _atom(token, group.flags, allowance)
            allowance.spend(token, each_time=len(piece) // _CHARACTERS_FOR_A_SYMBOL, at_first=0)
            group.pieces.append(piece)
    return "".join(groups[0].pieces)


def _class_at(pattern: str, start: int) -> str:
    """Rust's classes nest, as in `[[:alpha:]&&[^x]]`, and a `]` that comes first is a member."""
    depth = 0
    for match in _IN_CLASS.finditer(pattern, start):
        depth += (match[0][0] == "[") - (match[0] == "]")
        if not depth:
            return pattern[start : match.end()]
    return pattern[start:]


def _anchor(token: str, flags: frozenset[str]) -> str | None:
    if token in ("^", "$") and "m" in flags:
        if "R" not in flags:
            return f"(?m:{token})"
        return r"(?:(?m:^)|(?<=\r)(?!\n))" if token == "^" else r"(?:\Z|(?=\r)|(?<!\r)(?=\n))"
    if token[:2] not in (r"\b", r"\B", r"\<", r"\>"):
        return {"|": "|", "^": r"\A", r"\A": r"\A", "$": r"\Z", r"\z": r"\Z"}.get(token)
    word = _members(r"\w" if "u" in flags else r"(?-u:\w)", None)
    start, end = f"(?<!{word})(?={word})", f"(?<={word})(?!{word})"
    return {
        r"\b": f"(?:{start}|{end})",
        r"\B": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
        r"\<": start,
        r"\b{start}": start,
        r"\>": end,
        r"\b{end}": end,
        r"\b{start-half}": f"(?<!{word})",
        r"\b{end-half}": f"(?!{word})",
    }[token]


def _atom(token: str, flags: frozenset[str], allowance: ClassAllowance) -> str:
    """What matches one character: a literal, an escape, a dot or a class."""
    if token == ".":
        return "(?s:.)" if "s" in flags else r"[^\r\n]" if "R" in flags else r"[^\n]"
    literal = len(token) == 1 or (len(token) == 2 and not token[1].isalnum())
    if literal and ("i" not in flags or token.lower() == token.upper()):
        return re.escape(token[-1])
    if _PLAIN_CLASS.fullmatch(token) and flags.isdisjoint("ix"):
        return token
    setting = "".join(sorted(flags & {"i", "x"})) + ("u" if "u" in flags else "-u")
    members = _members(atom := f"(?{setting}:{token})", _CASED_PLANES if literal else None)
    allowance.spend(atom, each_time=0, at_first=len(members) + _TO_ASK * (1 if literal else 5))
    return members


@lru_cache(maxsize=1024)
def _members(atom: str, planes: int | None) -> str:
    """The characters that Pydantic's own engine matches with `atom`, found by bisection.

    Asking the engine gives its tables of Unicode scripts, properties and cases, of any version.
    """
    some, every = (
        SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
        for pattern in (atom, rf"\A{atom}*\z")
    )
    ranges: list[list[int]] = []
    todo = list(reversed(_planes()[: planes and planes + 1]))
    while todo:
        text = todo.pop()
        if not every(text):
            if len(text) > 1 and some(text):
                todo += [text[len(text) // 2 :], text[: len(text) // 2]]
        elif ranges and ranges[-1][1] + 1 == ord(text[0]):
            ranges[-1][1] = ord(text[-1])
        else:
            ranges.append([ord(text[0]), ord(text[-1])])
    listed = "".join(f"{re.escape(chr(low))}-{re.escape(chr(high))}" for low, high in ranges)
    return f"[{listed}]" if listed else "(?!)"


@cache
def _planes() -> tuple[str, ...]:
    """All characters in order, a plane at a time. The surrogates cut the first plane in two."""
    later = range(_PLANE, sys.maxunicode, _PLANE)
    runs = [range(0xD800), range(0xE000, _PLANE), *(range(n, n + _PLANE) for n in later)]
    return tuple(array("I", run).tobytes().decode("utf-32") for run in runs)
