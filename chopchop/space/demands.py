"""Demands: the pruner calls, with their arguments, that a subtree has to survive."""

from __future__ import annotations

import reprlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final

from chopchop.errors import LimitError
from chopchop.limits import Limits
from chopchop.space.narrowings import Narrowing, Restriction


class Demand:
    """Calls that must all be survived. A store holds each demand once, under its `serial`."""

    __slots__ = ("_calls", "serial")

    def __init__(self, serial: int, calls: tuple[Call, ...]) -> None:
        self.serial, self._calls = serial, calls

    @property
    def calls(self) -> tuple[Call, ...]:
        return self._calls


class Call(Demand):
    __slots__ = ("arguments", "narrowing")

    def __init__(self, serial: int, narrowing: Narrowing, arguments: tuple[Any, ...]) -> None:
        self.serial, self.narrowing, self.arguments = serial, narrowing, arguments

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self,)


NOTHING: Final = Demand(0, ())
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
