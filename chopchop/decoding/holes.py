"""Where the middle of a text ends, for a model that was not trained to fill a hole.

Such a model does not stop at the suffix: it writes on, and often writes the suffix itself. So we
watch for signs that it has left the hole, and end the middle where it did.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from chopchop.decoding.request import Request

_CLOSERS = b")]}"
_INDENTATION = re.compile(rb"\n([ \t]*)\Z")
_LONGEST_OVERLAP = 4096
_TELLING_COPY = 16
"""Where the suffix starts inside a line, a copy of this many of its bytes is no coincidence."""


class Hole:
    """The gap between a request's prefix and its suffix.

    Each method takes the text so far, with the prefix. It returns the length in bytes to which that
    is to be cut, so that it is accepted with the suffix after it, or `None` to go on.
    """

    def __init__(self, request: Request) -> None:
        constraint, self._first = request.constraint, len(request.prefix.encode())
        self._constraint = None if constraint is None else constraint.without_judges()
        self._suffix = suffix = request.suffix.encode()
        self._visible = suffix.lstrip()
        blank = suffix.removesuffix(self._visible)
        self._indentation = blank.rpartition(b"\n")[2]
        self._breaks_line = b"\n" in blank or not self._visible
        self._first_line = self._visible.partition(b"\n")[0].rstrip()
        self._is_spaced = bool(blank)

    def end_within(self, text: bytes, added: int, is_stranded: Callable[[], bool]) -> int | None:
        """Looks at the last `added` bytes of `text`, for one of two signs.

        Either they end a copy of the suffix's first line. Or they close a bracket or a block, or
        start the suffix, and `is_stranded` says that no way into the suffix is known after them.
        """
        if not self._visible:
            return None
        new = range(len(text) - added, len(text))
        if (cut := self._first_cut(text, self._copies(text, new))) is not None:
            return cut
        leaving = [index for index in new if self._leaves(text, index)]
        return self._first_cut(text, iter(leaving)) if leaving and is_stranded() else None

    def end_of(self, text: bytes) -> int | None:
        """For a text that the model ends although the suffix cannot follow it.

        It may have written the start of the suffix, or all of it.
        """
        shown = text.rstrip()
        starts = range(max(self._first, len(shown) - _LONGEST_OVERLAP), len(shown))
        return self._first_cut(text, (i for i in starts if self._visible.startswith(shown[i:])))

    def _copies(self, text: bytes, new: range) -> Iterator[int]:
        head = b"" if self._breaks_line else self._first_line[:_TELLING_COPY]
        is_inside_line = bool(text[: self._first].rpartition(b"\n")[2].strip())
        for index in new:
            if is_inside_line and len(head) == _TELLING_COPY:
                if text.endswith(head, self._first, index + 1):
                    yield index + 1 - len(head)
            elif text[index] == ord("\n") and (line := text[:index].rstrip(b" \t\r")).endswith(
                self._first_line
            ):
                start = len(line) - len(self._first_line)
                indentation = _INDENTATION.search(b"\n" + text[:start])
                is_aligned = indentation is not None and indentation[1] == self._indentation
                if start >= self._first and (is_aligned or not self._breaks_line):
                    yield start

    def _leaves(self, text: bytes, index: int) -> bool:
        rest = text[index:]
        if rest[:1].isspace():
            return False
        if rest[0] in _CLOSERS or (not rest[:1].isalnum() and self._visible.startswith(rest[:1])):
            return True
        line_start = text.rfind(b"\n", 0, index) + 1
        return not text[line_start:index].strip() and index - line_start < len(self._indentation)

    def _first_cut(self, text: bytes, starts: Iterator[int]) -> int | None:
        """The white space before a start is the suffix's own, if that begins with any."""
        for start in starts:
            blanks = None if self._breaks_line else b" \t" if self._is_spaced else b""
            for cut in dict.fromkeys([max(len(text[:start].rstrip(blanks)), self._first), start]):
                is_whole = cut == len(text) or text[cut] & 0xC0 != 0x80
                if is_whole and (
                    self._constraint is None or self._constraint.accepts(text[:cut] + self._suffix)
                ):
                    return cut
        return None
