"""Free text: any text in which a mark does not occur."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from chopchop.automata.regex import full_match
from chopchop.automata.texts import ANYTHING, Texts
from chopchop.constraint.constraint import Constraint
from chopchop.formats.plain import text_in
from chopchop.limits import Limits


@dataclass(frozen=True, slots=True)
class _Avoiding(Texts):
    """The texts of which no prefix is in `forbidden`."""

    forbidden: Texts
    pattern: str = field(default="", compare=False)
    """Set in the first state, which is the only one that is pickled."""

    @property
    def accepting(self) -> bool:
        return True

    def step(self, byte: int) -> Texts | None:
        if (rest := self.forbidden.step(byte)) is None:
            return ANYTHING
        return None if rest.accepting else _Avoiding(rest)

    @property
    def cuts(self) -> int:
        return self.forbidden.cuts

    def __reduce__(self) -> tuple[Any, ...]:
        return avoiding, (self.pattern,)


def avoiding(pattern: str) -> Texts:
    """The texts of which no prefix matches `pattern`, in which `.` matches a line break too."""
    return _Avoiding(full_match(f"(?s){pattern}"), pattern)


def ending_in(mark: str) -> str:
    return f".*{re.escape(mark)}"


def free_text(pattern: str) -> Constraint:
    """The constraint of `avoiding(pattern)`."""
    return text_in(partial(avoiding, pattern), "free text cannot hold this mark", Limits())
