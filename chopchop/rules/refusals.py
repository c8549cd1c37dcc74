"""How a rule says no."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from chopchop.errors import ChopChopError

Why = str | Callable[[], str]
"""A reason, or a function that gives one when somebody asks."""
_NO_REASON = "a requirement does not hold"


class Refused(ChopChopError):
    """A rule does not hold. `where` is the finished tree at fault, if one is known."""

    why: Why
    where: Any
    is_real = True
    """False where a pruner only tries what a rule would do if an unfinished child failed."""

    def __init__(self, why: Why, where: Any = None) -> None:
        self.why, self.where = why or _NO_REASON, where

    def __str__(self) -> str:
        return str(self.why() if callable(self.why) else self.why)

    def __reduce__(self) -> tuple[Any, ...]:
        return Refused, (str(self),)


def require(condition: object, why: Why = _NO_REASON) -> None:
    """Refuse the tree that is being checked, unless `condition` holds."""
    if not condition:
        raise Refused(why)
