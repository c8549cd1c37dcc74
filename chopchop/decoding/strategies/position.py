"""A point in a text that is being written. Positions link backwards, so backing up is free."""

from __future__ import annotations

import codecs
from dataclasses import dataclass, replace

from chopchop.constraint.matcher import Matcher
from chopchop.decoding.results import Step
from chopchop.decoding.strategies.caps import blank_after
from chopchop.decoding.strategies.sampling import Rival


@dataclass(eq=False, repr=False, kw_only=True)
class TextPosition:
    """The state after some tokens. An *anchor* is a position whose matcher holds an ending that
    fits the budget, so a run that can go back to an anchor can always finish."""

    matcher: Matcher | None
    """Never advanced: a child gets a fork. There is none without a constraint."""
    plain: Matcher | None = None
    """The same state without the budget, if that was needed here."""
    parent: TextPosition | None = None
    earlier_anchor: TextPosition | None = None
    token: int = -1
    data: bytes = b""
    """The bytes that `token` added."""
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
    cut: int | None = None
    """For an end at which the model went on into the suffix, the bytes of the text that stay."""
    step: Step | None = None
    """How this position was chosen. A healed token that adds nothing has no step."""
    score: float = 0.0
    """The score of `token` in the draw that chose it."""
    rivals: tuple[Rival, ...] = ()
    """The best tokens of that draw. There are none if the model was not asked."""

    def after(
        self, token: int, data: bytes, matcher: Matcher | None, cost: int = 1
    ) -> TextPosition:
        pending = self.partial + data
        text, used = codecs.utf_8_decode(pending, "replace", False)
        line = data.rstrip(b" \t")
        return TextPosition(
            matcher=matcher,
            parent=self,
            earlier_anchor=self.anchor,
            token=token,
            data=data,
            key=hash((self.key, token)),
            length=self.length + cost,
            text=text,
            partial=pending[used:],
            blank=blank_after(self.blank, data),
            at_line_start=line.endswith(b"\n") if line else self.at_line_start,
        )

    def ended_by(self, token: int, data: bytes = b"", cut: int | None = None) -> TextPosition:
        """The end after this position. With a `cut`, it lies that far into the text and `data`."""
        end = TextPosition(matcher=None, parent=self, token=token, length=self.length, is_end=True)
        end.data, end.cut = data, cut
        return end

    def settled(self) -> TextPosition:
        """This end, hung from the last position before its `cut`. It adds what is left to that."""
        if self.cut is None:
            return self
        kept, last = self.data_so_far()[: self.cut], self
        for position in self.path()[:-1]:
            if not kept.startswith(position.data):
                break
            kept, last = kept[len(position.data) :], position
        end = last.ended_by(self.token, kept)
        end.text = (last.partial + kept).decode(errors="replace")
        end.step = self.step and replace(self.step, position=last.length, text=end.text)
        return end

    @property
    def is_complete(self) -> bool:
        return self.matcher is None or self.matcher.is_complete

    @property
    def anchor(self) -> TextPosition | None:
        """This position if it is an anchor, or else the last anchor on the way here."""
        return self if self.matcher is not None and self.matcher.has_ending else self.earlier_anchor

    def set_lenient(self, is_lenient: bool) -> None:
        """Whether a token may be taken here although the search for an ending after it gave up."""
        if self.matcher is not None:
            self.matcher = self.matcher.lenient() if is_lenient else self.matcher.strict()

    def path(self) -> list[TextPosition]:
        """The positions from the start to this one."""
        path = [self]
        while (parent := path[-1].parent) is not None:
            path.append(parent)
        return path[::-1]

    def data_so_far(self) -> bytes:
        return b"".join(position.data for position in self.path())

    def whole_text(self) -> str:
        """The prefix and what has been written, without the suffix."""
        return "".join(position.text for position in self.settled().path())

    def steps(self) -> list[Step]:
        return [position.step for position in self.path() if position.step is not None]
