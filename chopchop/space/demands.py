"""Demands: the pruner calls, with their arguments, that a subtree has to survive."""

from __future__ import annotations

import reprlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final

from chopchop.errors import LimitError
from chopchop.limits import Limits
from chopchop.space.narrowings import Narrowing, Restriction

Called = tuple[Narrowing, tuple[Any, ...]]


class Demand:
    """Calls that must all be survived. A store holds each demand once, under its `serial`."""

    __slots__ = ("_calls", "serial")

    def __init__(self, serial: int, calls: tuple[Call, ...]) -> None:
        self.serial, self._calls = serial, calls

    @property
    def calls(self) -> tuple[Call, ...]:
        return self._calls


class Call(Demand):
    """One call. `Store.called` says of what."""

    __slots__ = ()

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self,)


NOTHING: Final = Demand(0, ())
"""The demand that every tree meets."""


def unbounded(calls: Iterable[Called], limits: Limits) -> LimitError:
    """The error for too many demands. It names the argument that takes the most values."""
    values: dict[tuple[Narrowing, int], dict[Any, None]] = defaultdict(dict)
    for narrowing, arguments in calls:
        if not isinstance(narrowing, Restriction):
            for index, argument in enumerate(arguments):
                values[narrowing, index][argument] = None
    if not values:
        return limits.exceeded("demands", "different demands at one position")
    (narrowing, index), taken = max(values.items(), key=lambda entry: len(entry[1]))
    return LimitError(
        f"pruner `{narrowing.name}` made more than {limits.demands:,} different demands at one "
        f"position, with {len(taken):,} different values of `{narrowing.parameter(index)}` (the "
        f"latest: {reprlib.repr(list(taken)[-1])}). Bound that argument, or raise Limits.demands."
    )
