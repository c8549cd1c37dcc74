"""A choice among strings as a constraint."""

from collections.abc import Iterable
from functools import partial

from chopchop.automata.texts import Words
from chopchop.constraint.constraint import Constraint
from chopchop.errors import ChopChopError
from chopchop.formats.plain import text_in
from chopchop.formats.words import checked_words
from chopchop.limits import Limits


def from_choices(strings: Iterable[str], *, limits: Limits) -> Constraint:
    """Exactly one of `strings`."""
    if not (choices := checked_words(strings, "the choices")):
        raise ChopChopError("there must be at least one choice")
    shown = ", ".join(map(repr, choices[:8])) + ", ..." * (len(choices) > 8)
    return text_in(partial(Words.of, choices), f"the text must be one of {shown}", limits)
