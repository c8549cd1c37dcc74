"""What Python 3.11's tokenizer refuses and no grammar can see, as an automaton on the whole text.

The lexer ignores white space at the start of a text, and line breaks and comments in brackets. But
the first line cannot be indented, and the field of an f-string cannot hold a comment, a backslash,
its own quote, or in a short string a line break.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

from chopchop import Texts

_QUOTES, _BLANKS, _LINE_ENDS = b"'\"", b" \t\f", b"\r\n"
_HASH, _BACKSLASH, _COLON, _OPEN, _CLOSE = b"#\\:{}"
_SPECIAL = b"'\" \t\f\r\n#\\:{}()[]fFrRN_"
_CUTS = sum(
    {1 << byte + more for byte in _SPECIAL for more in (0, 1)} | {1 << b for b in b"0:A[a{\x80"}
)


class OpenString(NamedTuple):
    quote: int
    is_formatted: bool
    length: int = 0
    """Of its quotes, 1 or 3. It is 0 until the third byte shows which."""
    run: int = 1
    """How many of its quotes have just been read."""
    fields: tuple[int, ...] = ()
    """For each open field, its open brackets, or -1 in its format."""


@dataclass(frozen=True, slots=True)
class Quoting(Texts):
    """`pending` says what the last bytes were, such as the prefix `f`, or `#` in a comment."""

    strings: tuple[OpenString, ...] = ()
    pending: str = "start"

    @property
    def accepting(self) -> bool:
        return True

    @property
    def cuts(self) -> int:
        return _CUTS

    def step(self, byte: int) -> Texts | None:
        strings, pending = self.strings, self.pending
        if pending in ("start", "indented"):
            if byte in _BLANKS:
                return Quoting((), "indented")
            if byte == _BACKSLASH or (pending == "indented" and byte not in b"#\r\n"):
                return None
        if not strings:
            return self._in_code(byte)
        # What ends an outer string or its line cannot stand in a string within it.
        for outer in strings[:-1]:
            if byte == _BACKSLASH or (outer.length == 1 and byte in (outer.quote, *_LINE_ENDS)):
                return None
        top = strings[-1]
        if top.length == 0:
            return self._opening(top, byte)
        if top.length == 1 and byte in _LINE_ENDS and pending != "\\":
            return None
        if top.fields and top.fields[-1] >= 0:
            return self._in_field(top, byte)
        return self._in_text(top, byte)

    def _with(self, top: OpenString, pending: str = "") -> Quoting:
        return Quoting((*self.strings[:-1], top), pending)

    def _in_code(self, byte: int) -> Quoting | None:
        pending = self.pending
        if pending == "#" or byte == _HASH:
            return Quoting(self.strings, "" if byte in _LINE_ENDS else "#")
        if byte in _QUOTES:
            return Quoting((*self.strings, OpenString(byte, pending in ("f", "fr"))), "")
        if not (byte >= 0x80 or chr(byte).isalnum() or chr(byte) == "_"):
            return replace(self, pending="")
        letters = "".join(sorted(chr(byte).lower() + ("" if pending == "start" else pending)))
        return replace(self, pending=letters if letters in ("f", "r", "fr") else "word")

    def _opening(self, top: OpenString, byte: int) -> Texts | None:
        if byte != top.quote:
            is_empty = top.run == 2
            later = (
                Quoting(self.strings[:-1], "")
                if is_empty
                else self._with(top._replace(length=1, run=0))
            )
            return later.step(byte)
        if top.run == 1:
            return self._with(top._replace(run=2))
        is_taken = any(outer.quote == byte for outer in self.strings[:-1])
        return None if is_taken else self._with(top._replace(length=3, run=0))

    def _in_field(self, top: OpenString, byte: int) -> Quoting | None:
        if byte in (_HASH, _BACKSLASH) or (byte == top.quote and top.length == 1):
            return None
        *outer, depth = top.fields
        if byte == _CLOSE and depth == 0:
            return self._with(top._replace(fields=tuple(outer)))
        if byte in b"([{)]}" or (byte == _COLON and depth == 0):
            depth += 1 if byte in b"([{" else -1
            return self._with(top._replace(fields=(*outer, depth)))
        return self._in_code(byte)

    def _in_text(self, top: OpenString, byte: int) -> Texts | None:
        pending, plain = self.pending, top._replace(run=0)
        if pending == "{" and byte != _OPEN:
            return self._with(plain._replace(fields=(0,))).step(byte)
        if top.is_formatted and byte == _OPEN and pending not in ("{", "\\N"):
            if top.fields:
                return self._with(plain._replace(fields=(*top.fields, 0)))
            return self._with(plain, "{")
        if byte == _CLOSE and top.fields:
            return self._with(plain._replace(fields=top.fields[:-1]))
        if pending == "\\":
            return self._with(plain, {ord("N"): "\\N", ord("\r"): "\\"}.get(byte, ""))
        if byte == top.quote:
            is_over = top.run + 1 == top.length
            return (
                Quoting(self.strings[:-1], "")
                if is_over
                else self._with(top._replace(run=top.run + 1))
            )
        return self._with(plain, "\\" if byte == _BACKSLASH else "")
