"""Rules and pruners that are not the same at all times, or for all uses.

The rule of `PastDate` changes every night. That of a `float` of at most 1 accepts `5e-7`, which is
what Pydantic dumps, but a model that writes `5` under it must be stopped there.
"""

from __future__ import annotations

from typing import Any, TypeVar

T = TypeVar("T")


class Varying:
    """A rule or a pruner that has variants."""

    def variant(self, *, writing: bool) -> Any:
        """What holds now, for a model that is `writing` or for a check of a text.

        It is the same object for as long as it is valid, and has no variants unless it is `self`.
        """
        raise NotImplementedError


def variant(part: T, *, writing: bool) -> T:
    return part.variant(writing=writing) if isinstance(part, Varying) else part
