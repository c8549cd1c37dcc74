"""Where a word in double quotes may be a string.

SQLite reads such a word as a string if no column has that name, so `SELECT "Nmae"` prepares and
returns a constant. People do write `name = "Ann"`, so a string is allowed, but only in the places
of values. `Strings` is what one place allows.
"""

import re
from typing import Any

from chopchop.pruners.sql.functions import reads_double_quoted_strings

Strings = str | None
"""A regular expression of the lexemes that may be strings, or None if each must be a column."""

_ANY = r'(?:[^"]|"")*'
VALUE = f'"{_ANY}"'
AFFIX = rf'"(?:[ -!#-/:-@\[-^`{{-~]*| {_ANY}|{_ANY}[ :])"'
"""Beside `||` stand columns and strings alike. These look like no name: `", "` and `"Total: "`."""
_TIME = r'"(?:[Nn][Oo][Ww]|[0-9]{2,4}[-:][-0-9:. TZ+]+)"'

_BEFORE_A_VALUE = frozenset("= == != <> < <= > >= is -> ->>".split())
_ARGUMENTS: dict[str, tuple[Strings, ...]] = {
    **dict.fromkeys("date datetime julianday time unixepoch".split(), (_TIME, VALUE)),
    "strftime": (VALUE, _TIME, VALUE),
    **dict.fromkeys("format printf glob like".split(), (VALUE, None)),
    **dict.fromkeys("concat concat_ws".split(), (AFFIX,)),
    **dict.fromkeys(
        """coalesce group_concat ifnull iif instr json_array_length json_each json_extract
        json_remove json_tree json_type ltrim nullif replace rtrim string_agg trim""".split(),
        (None, VALUE),
    ),
    **dict.fromkeys("lag lead".split(), (None, None, VALUE)),
}
"""What each argument of a function allows. The last entry holds for all later arguments."""


def after(operator: Any) -> Strings:
    """What the right operand of a binary operator allows."""
    text = operator.text.lower()
    return VALUE if text in _BEFORE_A_VALUE else AFFIX if text == "||" else None


def in_argument(function: str, index: int, around: Strings) -> Strings:
    """`around` is what the place of the call allows: `name = lower("Ann")` compares to a value."""
    if function in ("lower", "upper"):
        return around
    if function == "json_object":
        return None if index % 2 else VALUE
    allowed = _ARGUMENTS.get(function, (None,))
    return allowed[min(index, len(allowed) - 1)]


def next_index(function: str, index: int) -> int:
    """The index of the next argument, or an earlier one that allows the same.

    A pruner's arguments must take finitely many values, and a call may have any length.
    """
    if function == "json_object":
        return 1 - index
    return min(index + 1, len(_ARGUMENTS.get(function, (None,))) - 1)


def admits(strings: Strings, lexeme: str) -> bool:
    return bool(strings and reads_double_quoted_strings() and re.fullmatch(strings, lexeme))
