"""Cuts a .d.ts file into declarations and members, by its brackets and keywords alone.

The grammar does not cover all that such a file may hold. With the file cut up, a part that the
grammar cannot read costs only that part.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from chopchop import ChopChopError

_LEXEME = re.compile(
    r"""(?P<gap>(?:\s|//[^\r\n]*|/\*.*?\*/)+)
    |(?P<word>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\.)*`|[\#\w$]+)
    |=>|/\*|.""",
    re.DOTALL | re.VERBOSE,
)
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_MODIFIERS = frozenset("export declare default abstract async".split())
_KEYWORDS = frozenset("class const enum function import interface let type var".split())
_STARTS = _MODIFIERS | _KEYWORDS | {"namespace", "module"}
_JOINING = frozenset("extends implements is keyof typeof infer".split())
_MEMBER_MODIFIERS = frozenset("public protected private static abstract override".split())
_MAX_DEPTH = 100


class OutlineItem(NamedTuple):
    """A word, a sign, or a pair of brackets with all that is between them."""

    text: str
    line: int
    gap: str
    """The white space before it, as "", a space or a line break. Comments count as space."""
    inside: Sequence[OutlineItem] = ()


def spelled(items: Sequence[OutlineItem]) -> str:
    return "".join([item.gap + item.text for item in items]).strip()


def _items(text: str) -> list[OutlineItem]:
    stack: list[tuple[OutlineItem, list[OutlineItem]]] = [(OutlineItem("", 0, ""), [])]
    line, gap = 1, ""
    for found in _LEXEME.finditer(text):
        lexeme = found[0]
        if found["gap"]:
            gap = "\n" if "\n" in lexeme else " "
        else:
            item, gap = OutlineItem(lexeme, line, gap), ""
            if len(stack) > _MAX_DEPTH:
                raise mistake(line, f"brackets are more than {_MAX_DEPTH} deep")
            if lexeme in _CLOSING:
                stack.append((item, []))
            elif lexeme == _CLOSING.get(stack[-1][0].text):
                opening, inside = stack.pop()
                whole = f"{opening.text}{spelled(inside)}{lexeme}"
                stack[-1][1].append(opening._replace(text=whole, inside=inside))
            elif lexeme in (")", "]", "}", '"', "'", "`", "/*"):
                raise mistake(line, f"this {lexeme} has no partner")
            else:
                stack[-1][1].append(item)
        line += lexeme.count("\n")
    if len(stack) > 1:
        raise mistake(stack[-1][0].line, f"this {stack[-1][0].text} is never closed")
    return stack[0][1]


def mistake(line: int, what: str) -> ChopChopError:
    return ChopChopError(f"declarations: line {line}: {what}")


def with_depths(items: Sequence[OutlineItem]) -> Iterator[tuple[OutlineItem, int]]:
    """Each item, with the number of angle brackets that are open before it."""
    depth = 0
    for item in items:
        yield item, depth
        depth = max(depth + (item.text == "<") - (item.text == ">"), 0)


def separated(
    items: Sequence[OutlineItem], signs: str, by_lines: bool = False
) -> list[list[OutlineItem]]:
    """The parts between `signs`. With `by_lines`, a line break parts members too."""
    parts: list[list[OutlineItem]] = [[]]
    for item, depth in with_depths(items):
        if not depth and item.text in signs:
            parts.append([])
        elif by_lines and not depth and parts[-1] and _starts_member(parts[-1][-1], item):
            parts.append([item])
        else:
            parts[-1].append(item)
    return [part for part in parts if part]


def _starts_member(before: OutlineItem, item: OutlineItem) -> bool:
    ends_type = before.text != "=>" and re.match(r"""[\w$"'`)\]}>]""", before.text[-1])
    may_start = re.match(r"""[\w$"'#(\[<]""", item.text)
    return bool(
        item.gap == "\n" and ends_type and may_start and not {before.text, item.text} & _JOINING
    )


@dataclass
class Outline:
    """One declaration, without its `export` and `declare`."""

    keyword: str
    name: str
    head: list[OutlineItem]
    """All of it, but the body of an interface or a class."""
    members: list[list[OutlineItem]] = field(default_factory=list)

    @property
    def line(self) -> int:
        return self.head[0].line


def outlines(text: str) -> tuple[list[Outline], bool]:
    """The declarations, and whether they are those of a module, whose names are its own."""
    statements = _statements(_items(text))
    is_module = any(first.text in ("import", "export") for first, *_ in statements)
    return [outline for statement in statements for outline in _outlined(statement)], is_module


def _statements(items: Sequence[OutlineItem]) -> list[list[OutlineItem]]:
    parts: list[list[OutlineItem]] = [[]]
    for item in items:
        before = parts[-1][-1].text if parts[-1] else ";"
        is_after_end = (item.gap == "\n" and before not in _MODIFIERS) or before[-1] == "}"
        is_type = item.text == "import" and not re.match(r"""[\w$"'`)\]}>]""", before[-1])
        if item.text == ";" or (item.text in _STARTS and is_after_end and not is_type):
            parts.append([])
        if item.text != ";":
            parts[-1].append(item)
    return [part for part in parts if part]


def _outlined(items: list[OutlineItem]) -> Iterator[Outline]:
    whole, line, is_exported = items, items[0].line, items[0].text == "export"
    items = items[
        next(
            (n for n, i in enumerate(items) if i.text not in ("export", "declare", "default")), 0
        ) :
    ]
    words = [item.text for item in items] + [""]
    place = words[0] in ("abstract", "async") or words[:2] == ["const", "enum"]
    keyword, name = words[place], words[min(place + 1, len(items))]
    has_body = words[-2].startswith("{")
    if keyword == "global" and has_body:
        for statement in _statements(items[-1].inside):
            yield from _outlined(statement)
    elif keyword in ("const", "let", "var"):
        for part in separated(items[1:], ","):
            yield Outline(
                "variable", part[0].text, [items[0], part[0]._replace(gap=" "), *part[1:]]
            )
    elif keyword in ("class", "interface") and has_body:
        yield Outline(keyword, name, items[:-1], separated(items[-1].inside, ";,", by_lines=True))
    elif keyword == "import" or (is_exported and (keyword not in _STARTS or name[:1] in "{*")):
        yield Outline("import" if keyword == "import" else "export", "", whole)
    elif keyword in _STARTS - _MODIFIERS:
        yield Outline("namespace" if keyword == "module" else keyword, name, items)
    else:
        raise mistake(line, f"only declarations may be used, and {spelled(items)[:40]} is none")


def member_head(member: Sequence[OutlineItem]) -> tuple[str, str]:
    """A member's name, and the start of a property of that name. Both are "" for a signature."""
    words = [item.text for item in member] + [""]
    start = 0
    while words[start] in _MEMBER_MODIFIERS | {"readonly", "get", "set", "declare", "accessor"}:
        if not re.match(r"""[\w$"'#\[]""", words[start + 1]):
            break
        start += 1
    is_index = any(item.text == ":" for item in member[start].inside)
    if words[start][0] in "(<" or words[start] in ("new", "constructor") or is_index:
        return "", ""
    kept = [word for word in words[:start] if word in _MEMBER_MODIFIERS]
    name = " ".join(["static"] * ("static" in kept) + [words[start]])
    return name, " ".join([*kept, words[start] + "?" * (words[start + 1] == "?")])


def renamings(outline: Outline) -> list[tuple[str, str]]:
    """What an import or an export calls each thing, and what it is called after that."""
    listed = [
        part for item in outline.head for part in separated(item.inside, ",") if item.text[0] == "{"
    ]
    pairs = [(part[-3 if len(part) > 2 else -1].text, part[-1].text) for part in listed]
    words = [item.text for item in outline.head] + [""]
    if outline.keyword == "import":
        pairs += [
            (word, word)
            for word, after in pairwise(words[1:])
            if after in ("from", ",", "=") and word[0] != "{"
        ]
    return pairs
