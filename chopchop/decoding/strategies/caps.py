"""The caps that keep a model from writing white space or a comment without end."""

from typing import NamedTuple

from chopchop.constraint.matcher import Matcher

MAX_IGNORED, MAX_BLANK = 2048, 128
"""The defaults. They are a few times the longest runs that models were seen to write on purpose."""
MOST_CAPPED = 64
"""Candidates that a cap may refuse at one position. No mask holds these refusals, so inside a
comment the whole vocabulary might be tried. After so many, the caller follows a witness."""


class Caps(NamedTuple):
    """The most bytes in a run of ignored text, and of ignored white space. `None` is no cap."""

    max_ignored: int | None
    max_blank: int | None

    def are_passed(self, matcher: Matcher, blank: int) -> bool:
        """Whether the matcher's text, which ends in `blank` bytes of white space, is past a cap."""
        return self.are_passed_by(run := matcher.ignored_run, min(run, blank))

    def are_passed_by(self, ignored: int, blank: int) -> bool:
        return (self.max_ignored is not None and ignored > self.max_ignored) or (
            self.max_blank is not None and blank > self.max_blank
        )


def blank_after(blank: int, data: bytes) -> int:
    """The bytes of white space at the end of a text, once `data` is added to it."""
    visible = len(data.rstrip())
    return len(data) - visible + (0 if visible else blank)
