"""The two ways to narrow a space: a pruner's body, and a restriction of a leaf's text."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from chopchop.automata.regex import full_match
from chopchop.automata.texts import Complement, Texts, Words
from chopchop.errors import PrunerError


def is_framework(module: str) -> bool:
    """Whether a module is ChopChop's own. The ready constraints count as a user's code."""
    return module.startswith("chopchop.") and not module.startswith("chopchop.pruners.")


Verdict = tuple[Any, Any, bool]
"""What a rule makes of a finished tree: a value, the reason if it refuses the tree, and whether the
search for a witness is to try the tree last."""


class Narrowing:
    """A named function that the framework runs for the user, when a demand calls for it."""

    labels: tuple[type | str, ...] = ()
    """The constructors and terminals that it was given by name, which the grammar must have."""
    rule: Callable[..., Any] | None = None
    """The `@rule` that it runs, if it runs one."""
    hidden = 0
    """How many of its first arguments are the framework's own, and not the rule's."""
    judge: Callable[[Any, tuple[Any, ...]], Verdict] | None = None
    """Judges a finished tree, if that can be done more quickly than by pruning it."""

    def __init__(self, name: str, body: Callable[..., Any]) -> None:
        self.name = name
        self.body = body

    @property
    def title(self) -> str:
        """How a message names it, such as "rule `typed`"."""
        return f"{'rule' if self.rule else 'pruner'} `{self.name}`"

    @property
    def is_built_in(self) -> bool:
        """Whether it is a part of the framework, and not of some constraint."""
        return is_framework(getattr(self, "__module__", None) or "")

    def named(self, arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
        """The arguments that the author gave, each with its name."""
        return [(self.parameter(i), each) for i, each in enumerate(arguments) if i >= self.hidden]

    def parameter(self, index: int) -> str:
        """The name of the argument at `index`, not counting the node."""
        try:
            return list(inspect.signature(self.rule or self.body).parameters)[
                index + 1 - self.hidden
            ]
        except (IndexError, ValueError):
            return f"argument {index + 1}"


class Restriction(Narrowing):
    """A narrowing of a leaf. Its last argument is a reason, and its body gets the others."""

    body: Callable[..., Texts]


MATCHING = Restriction("matching", full_match)
AMONG = Restriction("among", Words.of)
EXCLUDING = Restriction("excluding", lambda words, fold: Complement(Words.of(words, fold)))
WITHIN = Restriction("within", lambda texts: texts)


@dataclass(frozen=True, slots=True)
class TreeLabels:
    """What a node of a grammar's trees can be: one of its constructors, or a leaf of a terminal."""

    constructors: frozenset[type]
    terminals: frozenset[str]

    def check(self, narrowing: Narrowing) -> None:
        """Raises if `narrowing` names what no tree holds, since it would then do nothing."""
        for label in narrowing.labels:
            if isinstance(label, str) and label not in self.terminals:
                near = get_close_matches(label, self.terminals) or sorted(self.terminals)
                raise PrunerError(
                    f"`{narrowing.name}` names {label}, which is no terminal in this grammar's "
                    f"trees. They have: {', '.join(near) or 'none'}. A constructor is given as "
                    "grammar.ast.Name, not as a string."
                )
            if isinstance(label, type) and label not in self.constructors:
                raise PrunerError(
                    f"`{narrowing.name}` names {label.__name__}, a constructor of another grammar."
                )
