"""The grammar, and the values that its literals spell."""

import re
from pathlib import Path
from typing import Any

import chopchop.grammars
from chopchop import Grammar

GRAMMAR = Grammar.open(Path(chopchop.grammars.__file__).with_name("typescript.lark"))
ast: Any = GRAMMAR.ast
Tree = Any
"""A tree, whose constructors are made at run time. In a rule it may be unfinished."""

_ESCAPE = re.compile(r"\\(?:x(..)|u\{(\w+)\}|u(....)|(.))", re.DOTALL)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0"}


def elements(tree: Tree) -> list[Tree]:
    """Those of a finished list that grows to the left, in order."""
    found = []
    while type(tree) is ast.Then:
        tree, last = tree.children
        found.append(last)
    return [*tree.children, *found[::-1]]  # `tree` is now `First(element)` or `Nothing()`.


def number_value(text: str) -> float:
    digits = text.lstrip("-").replace("_", "").removesuffix("n")
    if digits[:2].lower() in ("0x", "0b", "0o"):
        whole = int(digits, 0)
        size = float(whole) if whole.bit_length() < 1024 else float("inf")
    else:
        size = float(digits)
    return -size if text.startswith("-") else size


def string_value(text: str) -> str:
    """What a string or a template without substitutions holds."""

    def unescaped(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _ESCAPED.get(match[4], match[4])

    decoded = _ESCAPE.sub(unescaped, re.sub("\r\n?", "\n", text[1:-1]))
    # Two escaped surrogates are the same text as the character that they encode.
    return decoded.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
