"""A validator's error, as an objection that points at the field that it is about."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count

from pydantic_core import ValidationError

from chopchop.constraint.judges import Objection

_BETWEEN = re.compile(r"[\s,:]*")
_PARTS = json.JSONDecoder(parse_int=str, parse_float=str)


def objection_from(error: ValidationError, text: str) -> Objection:
    """It has every error as its reason, and the earliest place that one of them names."""
    details = error.errors(include_url=False, include_context=False, include_input=False)
    reasons = [
        ": ".join(filter(None, (".".join(map(str, each["loc"])), each["msg"]))) for each in details
    ]
    offsets = [offset for each in details if (offset := _offset(text, each["loc"])) is not None]
    return Objection("; ".join(reasons), min(offsets, default=None))


def _offset(text: str, path: Sequence[int | str]) -> int | None:
    """Where the value at `path` starts. An error about a whole object or list has no one place."""
    start = len(text) - len(text.lstrip())
    for key in path:  # A key that is not in the text names a member of a union.
        start = next((at for name, at in _members(text, start) if name == key), start)
    return None if text[start] in "{[" else start


def _members(text: str, start: int) -> Iterator[tuple[int | str, int]]:
    """The keys or indices of the value at `start`, each with the offset of its own value."""
    at = _next_part(text, start + 1)
    for index in count() if text[start] in "{[" else ():
        if text[at] in "}]":
            return
        name: int | str = index
        if text[start] == "{":
            name, end = _PARTS.raw_decode(text, at)
            at = _next_part(text, end)
        yield name, at
        at = _next_part(text, _PARTS.raw_decode(text, at)[1])


def _next_part(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return at if between is None else between.end()
