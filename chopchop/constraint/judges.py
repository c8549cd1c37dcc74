"""Judges: functions of a whole text, such as a compiler, that have the last word on it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from typing import Any

import numpy as np

from chopchop.errors import ChopChopError

_REMEMBERED = 1024
"""The latest verdicts that each judge keeps."""


@dataclass(frozen=True, slots=True)
class Objection:
    """Why a judge refuses a text, and the index of the character at fault, if it knows that.

        def no_todo(text):
            return "TODO" not in text or Objection("it is not done", text.index("TODO"))

    An objection is false, so a judge also serves as a plain predicate.
    """

    reason: str
    offset: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.reason, str):
            raise ChopChopError(f"an objection's reason must be a string, not {self.reason!r:.60}")
        if (offset := self.offset) is None:
            return
        if isinstance(offset, bool) or not isinstance(offset, Integral) or offset < 0:
            raise ChopChopError(
                f"an objection's offset must be None or a whole number, 0 or more: {offset!r:.60}"
            )
        object.__setattr__(self, "offset", int(offset))

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return self.reason


class CachedJudge:
    """A user's function, held to the three answers that it may give, with its latest verdicts."""

    def __init__(self, function: Callable[[str], bool | Objection]) -> None:
        if not callable(function):
            raise ChopChopError(f"a judge is a function of the whole text, not {function!r:.60}")
        self.__setstate__({"function": function})

    def __getstate__(self) -> dict[str, Any]:
        return {"function": self.function}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.function: Callable[[str], object] = state["function"]
        self.objection = lru_cache(_REMEMBERED)(self._ask)

    def _ask(self, text: str) -> Objection | None:
        answer = self.function(text)
        if isinstance(answer, Objection):
            return replace(answer, offset=answer.offset and min(answer.offset, len(text)))
        name = getattr(self.function, "__name__", type(self.function).__name__)
        judge = "the judge" if name == "<lambda>" else f"the judge `{name}`"
        if not isinstance(answer, bool | np.bool_):
            raise ChopChopError(
                f"{judge} returned {answer!r:.60} for the text {text!r:.60}. "
                "A judge returns True, False or an Objection."
            )
        return None if answer else Objection(f"{judge} refuses the text")


@dataclass(eq=False)
class Validators:
    """The judge that objects where reading a text's value raises a `ValueError`."""

    read_value: Callable[[str], Any]
    objection_from: Callable[[ValueError, str], Objection]

    def __call__(self, text: str) -> bool | Objection:
        try:
            self.read_value(text)
        except ValueError as error:
            return self.objection_from(error, text)
        return True


def first_objection(judges: Sequence[CachedJudge], data: bytes) -> Objection | None:
    """Asks the judges in order, so that one only sees what those before it have passed."""
    for judge in judges:
        if (objection := judge.objection(data.decode())) is not None:
            return objection
    return None
