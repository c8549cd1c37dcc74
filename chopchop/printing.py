"""Values as text for people: a tree of any kind and depth, and a value that may be huge."""

import reprlib
from collections.abc import Callable, Sequence
from math import inf
from typing import Any


def printed(root: Any, pieces: Callable[[Any], Sequence[Any]], longest: float = inf) -> str:
    """Each part is replaced by its `pieces`: strings, and further parts.

    A text that passes `longest` ends in three dots, so a tree that shares its parts is safe too.
    """
    texts: list[str] = []
    todo, length = [root], 0
    while todo and length < longest:
        if type(part := todo.pop()) is str:
            texts.append(part)
            length += len(part)
        else:
            todo += reversed(pieces(part))
    return "".join(texts) + ("..." if todo else "")


def call_pieces(name: str, arguments: Sequence[Any]) -> list[Any]:
    """The pieces of `name(first, second)`."""
    return [f"{name}(", *[piece for each in arguments for piece in (", ", each)][1:], ")"]


def brief(value: Any, longest: int = 60) -> str:
    """The `repr` of a value, without its middle if it is long."""
    printer = reprlib.Repr()
    printer.maxstring = printer.maxother = printer.maxlong = longest
    text, half = printer.repr(value), longest // 2
    return text if len(text) <= longest else f"{text[: half - 2]}...{text[1 - half :]}"
