"""How SQL spells a name. The pruners hold a name as its key: unquoted, with ASCII in lower case."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from string import ascii_lowercase, ascii_uppercase

from chopchop import Space

RESERVED = frozenset(
    """add all alter and as autoincrement between case check collate commit constraint create
    current_date current_time current_timestamp default deferrable delete distinct drop else escape
    except exists false foreign from group having in index indexed insert intersect into is isnull
    join limit not nothing notnull null on or order primary raise recursive references returning
    select set table then to transaction true union unique update using values when where
    with""".split()
)
"""The words that are names only in quotes."""
NOT_ALIASES = RESERVED | {"match", "regexp"}
"""SQLite reads these two as operators after an expression."""
COLLATIONS = frozenset({"binary", "nocase", "rtrim"})
ROWIDS = frozenset({"rowid", "oid", "_rowid_"})
BOOLEANS = frozenset({"true", "false"})
"""SQLite renames a subquery's column that has one of these names, so none can be owed."""

_SPELLED_NAMES = 4096
"""A long WITH spells all its names again for each table. No query is likely to have more."""
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
_UNQUOTED = re.compile(r"(?![0-9$])[^\x00-#%-/:-@\[-^`{-\x7f\ufeff]+")

_QUOTED = r"""'(?:[^']++|'')*+'|"(?:[^"]++|"")*+"|`(?:[^`]++|``)*+`|\[[^\]]*+\]"""
NAME = rf"(?:{_QUOTED}|[\w$\x80-\U0010ffff]++)"
"""A regular expression of a name in a script, where single quotes can hold one too."""
LEXEME = re.compile(rf"{NAME}|\S")
QUOTED_OR_COMMENT = re.compile(rf"{_QUOTED}|--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


def without_comments(statement: str) -> str:
    return QUOTED_OR_COMMENT.sub(lambda found: " " if found[0][0] in "-/" else found[0], statement)


def key(name: str) -> str:
    """The form in which names are compared. SQLite ignores the case of ASCII letters only."""
    return name.lower() if name.isascii() else name.translate(_LOWER)


def unquote(text: str) -> str:
    if text[0] == "[":
        return text[1:-1]
    return text[1:-1].replace(2 * text[0], text[0]) if text[0] in "\"'`" else text


def read(text: str) -> str:
    """The key of the name that a lexeme spells."""
    return key(unquote(text))


def quote(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, 2 * mark) + mark


def spellings(names: Iterable[str]) -> frozenset[str]:
    """Every lexeme that spells one of the keys, but for letter case."""
    return frozenset(chain.from_iterable(map(_spellings_of, names)))


@lru_cache(maxsize=_SPELLED_NAMES)
def _spellings_of(name: str) -> tuple[str, ...]:
    words = [quote(name), quote(name, "`")]
    if "]" not in name:
        words.append(f"[{name}]")
    if name not in RESERVED and _UNQUOTED.fullmatch(name):
        words.append(name)
    return tuple(words)


def new_name(leaf: Space) -> Space:
    """Any name that a query may give to something."""
    return leaf.excluding(NOT_ALIASES, ignore_case=True, why=_is_a_keyword)


def any_name(leaf: Space) -> Space:
    """Any name that something may have."""
    return leaf.excluding(RESERVED, ignore_case=True, why=_is_a_keyword)


def _is_a_keyword(text: str) -> str:
    return f"{text} is a keyword. To use it as a name, put it in double quotes"


def unknown(kind: str, name: str, real: Iterable[str], qualifier: str = "") -> str:
    """The reason for refusing `name`, with the nearest of the `real` ones."""
    by_key = {key(other): other for other in real}
    nearest = [by_key[near] for near in get_close_matches(key(name), by_key, n=3, cutoff=0)]
    hint = f". Nearest: {', '.join(nearest)}" if nearest else ""
    return f'no such {kind}: "{qualifier}{name}"{hint}'
