"""Texts as bytes, and places in them as people count: by character, line and column."""

from __future__ import annotations

import codecs
from dataclasses import dataclass

from chopchop.errors import ChopChopError
from chopchop.limits import Limits

_EXCERPT = 60
"""Characters shown on each side of a position."""


def encoded(text: str | bytes, limits: Limits) -> bytes:
    """A lone surrogate becomes bytes that are not UTF-8, which no grammar accepts."""
    if not isinstance(text, str | bytes | bytearray):
        raise ChopChopError(f"expected a text, as str or bytes, not {type(text).__name__}")
    data = text.encode(errors="surrogatepass") if isinstance(text, str) else bytes(text)
    if len(data) > limits.text_bytes:
        raise limits.exceeded("text_bytes", "bytes of text")
    return data


@dataclass(frozen=True, slots=True)
class Position:
    before: str
    after: str

    @classmethod
    def of(cls, data: bytes, offset: int) -> Position:
        """The position of the character that the byte at `offset` belongs to."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        before = decoder.decode(data[:offset])
        return cls(before, decoder.decode(data[offset:], final=True))

    @classmethod
    def within(cls, text: str, offset: int) -> Position:
        return cls(text[:offset], text[offset:])

    @property
    def line(self) -> int:
        return self.before.count("\n") + 1

    @property
    def column(self) -> int:
        return len(self.before) - self.before.rfind("\n")

    @property
    def surprise(self) -> str:
        return f"unexpected {self.after[0]!r}" if self.after else "the text is unfinished"

    def report(self, reason: str) -> str:
        left = _printable(self.before.rpartition("\n")[2][-_EXCERPT:])
        right = _printable(self.after.partition("\n")[0][:_EXCERPT].rstrip())
        heading = f"line {self.line}, column {self.column}: {reason}"
        return f"{heading}\n    {left}{right}\n    {' ' * len(left)}^"


def _printable(text: str) -> str:
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)
