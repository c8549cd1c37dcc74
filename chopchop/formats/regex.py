"""A regular expression as a constraint."""

import re
from functools import partial

from chopchop.automata.regex import full_match
from chopchop.constraint.constraint import Constraint
from chopchop.errors import GrammarError
from chopchop.formats.plain import text_in
from chopchop.limits import Limits

_FLAGS = (("a", re.ASCII), ("i", re.IGNORECASE), ("m", re.MULTILINE), ("s", re.DOTALL), ("x", re.X))


def from_regex(pattern: str | re.Pattern[str], *, limits: Limits) -> Constraint:
    """The texts that `re.fullmatch` matches."""
    source = pattern.pattern if isinstance(pattern, re.Pattern) else pattern
    if not isinstance(source, str):
        raise GrammarError(f"expected a regular expression as a string, not {pattern!r:.60}")
    flags = pattern.flags if isinstance(pattern, re.Pattern) else 0
    letters = "".join(letter for letter, flag in _FLAGS if flags & flag)
    flagged = f"(?{letters}){source}" if letters else source
    texts = partial(full_match, flagged, of_any_text=True, limits=limits)
    constraint = text_in(texts, f"the text must match /{source}/", limits)
    if not constraint.realizable(""):
        raise GrammarError(f"/{source}/ matches no text")
    return constraint
