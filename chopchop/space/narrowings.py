"""The ways to narrow a space: a pruner's body, or a restriction of a leaf's text."""

import inspect
from collections.abc import Callable
from typing import Any

from chopchop.automata.regex import full_match
from chopchop.automata.texts import Complement, Texts, Words


class Narrowing:
    def __init__(self, name: str, body: Callable[..., Any]) -> None:
        self.name = name
        self.body = body

    def parameter(self, index: int) -> str:
        """The name of the argument at `index`, not counting the node."""
        try:
            return list(inspect.signature(self.body).parameters)[index + 1]
        except (IndexError, ValueError):
            return f"argument {index + 1}"


class Restriction(Narrowing):
    """Its body turns the arguments, but for the last, which is the reason, into `Texts`."""

    body: Callable[..., Texts]


MATCHING = Restriction("matching", full_match)
AMONG = Restriction("among", Words.of)
EXCLUDING = Restriction("excluding", lambda words, fold: Complement(Words.of(words, fold)))
WITHIN = Restriction("within", lambda texts: texts)
