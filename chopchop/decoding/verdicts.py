"""Asking the judges about a text that is about to end, and reading what they object to."""

import re
from typing import Any, NamedTuple

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.judges import Objection, first_objection

_WORD = re.compile(r"\s*\W?\w*")
"""What an offset points at: a name, a number, or a sign such as a quote with the word after it."""


class Verdict(NamedTuple):
    objection: Objection | None = None
    value: Any = None
    """What the constraint reads from the text, if there is no objection."""


def verdict_on(text: str, constraint: Constraint | None) -> Verdict:
    """The verdict on a text that the grammar and the pruners accept."""
    if constraint is None:
        return Verdict()
    if (objection := first_objection(constraint.judges, text.encode())) is not None:
        return Verdict(objection)
    try:
        return Verdict(value=constraint.read_value(text))
    except ValueError as error:  # Valid JSON can be too deep or too long for Python to read.
        return Verdict(Objection(str(error)))


def blamed_span(data: bytes, objection: Objection, first: int) -> range | None:
    """The bytes of the word that an objection points at, if the model wrote it.

    The model wrote `data` from the byte `first` on. An offset at its very end asks for more text.
    """
    text, offset = data.decode(), objection.offset
    if offset is None or offset > len(text) or (word := _WORD.match(text, offset)) is None:
        return None
    start, stop = (len(text[:index].encode()) for index in word.span())
    return range(max(start, first), stop) if stop >= first else None


def is_respelling(token: bytes | None, rest: bytes) -> bool:
    """Whether a token only starts `rest` anew: cut elsewhere, or with other blanks before it."""
    return token is not None and rest.lstrip().startswith(token.lstrip())


def giving_up(objection: Objection) -> str:
    """The text of `Generation.error`."""
    return f"a judge refuses the text: {objection.reason}"
