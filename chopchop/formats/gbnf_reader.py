"""GBNF, the grammar notation of llama.cpp, read into expressions."""

from __future__ import annotations

import re
from dataclasses import dataclass

from chopchop.errors import GrammarError
from chopchop.syntax.positions import Position


@dataclass(frozen=True, slots=True)
class Characters:
    """A literal or a character class that is not empty, as a Python regex."""

    regex: str


@dataclass(frozen=True, slots=True)
class RuleCall:
    name: str


@dataclass(frozen=True, slots=True)
class Sequences:
    sequences: list[list[GbnfItem]]


@dataclass(frozen=True, slots=True)
class Counted:
    item: GbnfItem
    least: int
    most: int | None


GbnfItem = Characters | RuleCall | Sequences | Counted

_BLANK = r"(?:\s|\#[^\r\n]*+)"
_TOKEN = re.compile(
    rf"""(?P<blank>{_BLANK}+)
    | (?P<head>[A-Za-z0-9_-]+){_BLANK}*::=
    | (?P<name>[A-Za-z0-9_-]+)
    | "(?P<literal>(?:[^"\\]|\\.)*)"
    | \[(?P<members>(?:[^\]\\]|\\.)*)\]
    | \{{\s*(?P<count>[0-9]+\s*(?:,\s*[0-9]*)?|,\s*[0-9]+)\s*\}}
    | (?P<mark>[()|*+?.])""",
    re.X | re.S,
)
_CHARACTER = re.compile(r"\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\U[0-9a-fA-F]{8}|\\?.", re.S)
_MISTAKES = (
    ('"', "this literal is not closed"),
    ("[", "this character class is not closed"),
    ("{", "a count is written {3}, {3,} or {3,5}"),
    ("<!", "tokens of a vocabulary cannot be named in a grammar, only text can"),
)


def _escaped(character: str) -> str:
    return re.escape(character) if character.isprintable() else ascii(character)[1:-1]


def read_gbnf(text: str) -> dict[str, Sequences]:
    return _GbnfReader(text).rules()


class _GbnfReader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.open: list[tuple[Sequences, int]] = []  # the rule, then its open groups, with offsets
        self.uses: dict[str, int] = {}

    def error(self, offset: int, message: str) -> GrammarError:
        return GrammarError(Position.within(self.text, offset).report(message))

    def rules(self) -> dict[str, Sequences]:
        rules: dict[str, Sequences] = {}
        offset = 0
        while offset < len(self.text):
            if (token := _TOKEN.match(self.text, offset)) is None:
                found = self.text[offset]
                mistakes = (message for marks, message in _MISTAKES if found in marks)
                raise self.error(offset, next(mistakes, f"{found!r} is not part of GBNF"))
            if name := token["head"]:
                self.end_rule()
                if name in rules:
                    raise self.error(offset, f"rule `{name}` is defined twice")
                self.open = [(rules.setdefault(name, Sequences([[]])), offset)]
            elif not token["blank"]:
                self.add(token)
            offset = token.end()
        self.end_rule()
        for name, offset in self.uses.items():
            if name not in rules:
                raise self.error(offset, f"rule `{name}` is used but not defined")
        if "root" not in rules:
            raise GrammarError("a GBNF grammar starts at the rule `root`, and this one has none")
        return rules

    def end_rule(self) -> None:
        if len(self.open) > 1:
            raise self.error(self.open[-1][1], "this ( is not closed")

    def add(self, token: re.Match[str]) -> None:
        offset, mark = token.start(), token["mark"]
        if not self.open:
            raise self.error(offset, "a rule starts with its name and ::=")
        choice = self.open[-1][0]
        sequence = choice.sequences[-1]
        if name := token["name"]:
            self.uses.setdefault(name, offset)
            sequence.append(RuleCall(name))
        elif token["literal"] is not None:
            letters = self.characters(token.start("literal"), token.end("literal"))
            sequence.append(
                Characters("".join(map(_escaped, letters))) if letters else Sequences([[]])
            )
        elif token["members"] is not None:
            sequence.append(self.character_class(token.start("members"), token.end("members")))
        elif mark == ".":
            sequence.append(Characters("(?s:.)"))
        elif mark == "|":
            choice.sequences.append([])
        elif mark == "(":
            sequence.append(group := Sequences([[]]))
            self.open.append((group, offset))
        elif mark == ")":
            if len(self.open) == 1:
                raise self.error(offset, "this ) closes nothing")
            self.open.pop()
        elif not sequence:
            raise self.error(offset, f"there is nothing for {token[0]} to repeat")
        else:
            sequence.append(Counted(sequence.pop(), *self.counts(token)))

    def counts(self, token: re.Match[str]) -> tuple[int, int | None]:
        count = token["count"] or {"*": "0,", "+": "1,", "?": "0,1"}[token["mark"]]
        first, comma, last = (part.strip() for part in count.partition(","))
        if max(len(first), len(last)) > 9:
            raise self.error(token.start(), "a count must be less than a billion")
        least = int(first or 0)
        most = int(last) if last else None if comma else least
        if most is not None and most < least:
            raise self.error(token.start(), "the first count is more than the second")
        return least, most

    def characters(self, start: int, stop: int) -> list[str]:
        return [self.character(match) for match in _CHARACTER.finditer(self.text, start, stop)]

    def character(self, match: re.Match[str]) -> str:
        written = match[0]
        if len(written) > 2 and int(written[2:], 16) <= 0x10FFFF:
            return chr(int(written[2:], 16))
        if len(written) == 1 or not written[1].isalnum():
            return written[-1]
        if written[1] not in "nrt":
            raise self.error(match.start(), f"{written} is not an escape of GBNF")
        return "\n\r\t"["nrt".index(written[1])]

    def character_class(self, start: int, stop: int) -> Characters:
        negated = self.text.startswith("^", start)
        members = list(_CHARACTER.finditer(self.text, start + negated, stop))[::-1]
        ranges = []
        while members:
            low = high = self.character(first := members.pop())
            if len(members) > 1 and members[-1][0] == "-":
                members.pop()
                if (high := self.character(members.pop())) < low:
                    raise self.error(first.start(), "this range runs backwards")
            ranges.append("-".join(map(_escaped, dict.fromkeys([low, high]))))
        if not ranges and not negated:
            raise self.error(start - 1, "this character class is empty")
        return Characters(f"[{'^' * negated}{''.join(ranges)}]" if ranges else "(?s:.)")
