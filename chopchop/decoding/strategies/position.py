"""A point in a text that is being written. Positions link backwards, so backing up is free."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from chopchop.decoding.results import Step

if TYPE_CHECKING:
    from chopchop import Matcher


@dataclass(eq=False, repr=False, kw_only=True)
class Position:
    matcher: Matcher | None
    """Never advanced: a child gets a fork. There is none without a constraint."""
    parent: Position | None = None
    token: int = -1
    key: int = 0
    """A hash of the tokens so far, the same whenever the run comes by here."""
    length: int = 0
    """Tokens spent of the budget."""
    text: str = ""
    """The characters that `token` added."""
    partial: bytes = b""
    """The first bytes of a character."""
    blank: int = 0
    """Bytes of white space at the end."""
    at_line_start: bool = True
    is_end: bool = False
    step: Step | None = None
    """How this position was chosen. A healed token that adds nothing has no step."""
    share: float = 0.0
    """The chance of that choice, where the value of the text may yet be refused."""

    def after(self, token: int, data: bytes, matcher: Matcher | None, cost: int = 1) -> Position:
        pending = self.partial + data
        text, used = codecs.utf_8_decode(pending, "replace", False)
        visible = len(data.rstrip())
        line = data.rstrip(b" \t")
        return Position(
            matcher=matcher,
            parent=self,
            token=token,
            key=hash((self.key, token)),
            length=self.length + cost,
            text=text,
            partial=pending[used:],
            blank=len(data) - visible + (0 if visible else self.blank),
            at_line_start=line.endswith(b"\n") if line else self.at_line_start,
        )

    def ended_by(self, token: int) -> Position:
        return Position(matcher=None, parent=self, token=token, length=self.length, is_end=True)

    @property
    def is_complete(self) -> bool:
        return self.matcher is None or self.matcher.is_complete

    @cached_property
    def witness(self) -> list[int] | None:
        """Tokens that finish the text from here, if the search finds any."""
        return None if self.matcher is None else self.matcher.witness()

    @property
    def is_searched(self) -> bool:
        return "witness" in vars(self)

    def path(self) -> list[Position]:
        """The positions from the start to this one."""
        path = [self]
        while (parent := path[-1].parent) is not None:
            path.append(parent)
        return path[::-1]

    def whole_text(self) -> str:
        return "".join(position.text for position in self.path())

    def steps(self) -> list[Step]:
        return [position.step for position in self.path() if position.step is not None]
