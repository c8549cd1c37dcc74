"""Demands: the pruner calls, with their arguments, that a subtree has to survive."""

from __future__ import annotations

import inspect
import reprlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from chopchop.errors import LimitError
from chopchop.limits import Limits
from chopchop.space.regex import full_match
from chopchop.space.texts import Complement, Texts, Words


class Narrowing:
    """A way to narrow a space: a pruner's body, or a restriction of a leaf's text."""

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


class Demand:
    """Calls that must all be survived. A store holds each demand once, under its `serial`."""

    __slots__ = ("serial",)
    serial: int

    @property
    def calls(self) -> tuple[Call, ...]:
        raise NotImplementedError


class Call(Demand):
    __slots__ = ("arguments", "narrowing")

    def __init__(self, serial: int, narrowing: Narrowing, arguments: tuple[Any, ...]) -> None:
        self.serial, self.narrowing, self.arguments = serial, narrowing, arguments

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self,)


class Calls(Demand):
    __slots__ = ("calls",)
    calls: tuple[Call, ...]

    def __init__(self, serial: int, calls: tuple[Call, ...]) -> None:
        self.serial, self.calls = serial, calls


NOTHING = Calls(0, ())
"""The demand that every tree meets."""


def too_many(demands: Iterable[Demand], limits: Limits) -> LimitError:
    """The error for unbounded demands. It names the argument that takes the most values."""
    values: dict[tuple[Narrowing, int], dict[Any, None]] = defaultdict(dict)
    for call in dict.fromkeys(call for demand in demands for call in demand.calls):
        if not isinstance(call.narrowing, Restriction):
            for index, argument in enumerate(call.arguments):
                values[call.narrowing, index][argument] = None
    if not values:
        return limits.exceeded("demands", "different demands at one position")
    (narrowing, index), taken = max(values.items(), key=lambda entry: len(entry[1]))
    return LimitError(
        f"pruner `{narrowing.name}` made more than {limits.demands:,} different demands at one "
        f"position, with {len(taken):,} different values of `{narrowing.parameter(index)}` (the "
        f"latest: {reprlib.repr(list(taken)[-1])}). Bound that argument, or raise Limits.demands."
    )
