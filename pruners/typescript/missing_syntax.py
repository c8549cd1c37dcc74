"""Syntax that TypeScript has and the grammar lacks, so that `explain` can say "not supported"."""

from __future__ import annotations

import re
from typing import Final, NamedTuple


class _Missing(NamedTuple):
    """Patterns for the text on each side of the character that the grammar refuses."""

    before: str
    after: str
    what: str


_LINE_LENGTH: Final = 200
_OPERAND_END: Final = r"""[\w$)\]"'`]|\+\+|--"""
_MISSING: Final = (
    _Missing("", r"(?![\x00-\x7f])\w", "this letter in a name"),
    _Missing("", r"\\u", "an escape in a name"),
    _Missing(r"[\w$]<[^;]+>\s*", r"[;,)\]}]|\Z", "a list of type arguments without a call"),
    _Missing(r"\[.*,\s*", r"\]", "a hole at the end of an array"),
    _Missing("", r"#[\w$]+\s+in\b", "a test for a private name with `in`"),
    _Missing(r"\.", r"[ \t]+[\w$#]", "a space after the `.` of a member"),
    _Missing(
        r"(?:\S[ \t]{2,}|\S\t|\*/[ \t]*)",
        r"=>|(?:as|satisfies|is|extends)\b",
        "a comment, a tab or more than one space before this",
    ),
    _Missing(
        rf"(?:{_OPERAND_END})\s*",
        ",",
        "a comma operator, other than in a statement, in a `for` or in parentheses,",
    ),
)


def missing_syntax(before: str, after: str) -> str | None:
    """What the text seems to use where the grammar refuses it, between `before` and `after`."""
    for each in _MISSING:
        ends_so = re.search(rf"(?:{each.before})\Z", before[-_LINE_LENGTH:], re.DOTALL)
        if ends_so and re.match(each.after, after):
            return f"{each.what} is not supported"
    return None
