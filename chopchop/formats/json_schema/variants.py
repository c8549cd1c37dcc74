"""Rules and pruners that change with time, as that of `PastDate` does every night."""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")


class Varying:
    """A rule or a pruner that has variants."""

    def variant(self) -> Any:
        """What holds now.

        It is the same object for as long as it is valid, and has no variants unless it is `self`.
        """
        raise NotImplementedError


def variant(part: T) -> T:
    return part.variant() if isinstance(part, Varying) else part
