"""The regular expression literals that `tsc` accepts, as an automaton on bytes.

Left out are the flag `v`, modifiers such as `(?i:`, references to later groups, and the rarer
Unicode properties.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from string import ascii_letters, digits
from typing import Final

from chopchop import Texts

from ..values import replace

_PROPERTIES: Final = (
    *"""L Lu Ll Lt Lm Lo M Mn Mc N Nd P Pd S Sc Sm Z Zs C Cc Cf Letter Lowercase_Letter Mark Number
    Uppercase_Letter Punctuation Symbol Separator Alphabetic ASCII Diacritic Lowercase Uppercase
    White_Space Emoji Emoji_Presentation Extended_Pictographic ID_Start ID_Continue""".split(),
    *[
        f"{key}={script}"
        for key in ("Script", "sc")
        for script in "Arabic Cyrillic Greek Han Hangul Hebrew Hiragana Katakana Latin".split()
    ],
)
_PROPERTY_ESCAPES: Final = tuple([f"\\{p}{{{name}}}" for p in "pP" for name in _PROPERTIES])
_CONTROLS: Final = {"n": 10, "r": 13, "t": 9, "f": 12, "v": 11, "b": 8}
_MAX_REFERENCE: Final = 9
_SET: Final = -1
"""In place of a code point, for an escape such as `\\d`."""

_HEX, _NAME = "[0-9a-fA-F]", "[A-Za-z_$][A-Za-z0-9_$]*"
_UNFINISHED_CODE = re.compile(rf"\\(c|x{_HEX}?|u{_HEX}{{0,3}}|u\{{(10{_HEX}{{4}}|{_HEX}{{0,5}}))?")
_CODE = re.compile(rf"\\(?:x({_HEX}{{2}})|u({_HEX}{{4}})|u\{{({_HEX}+)\}})")
_UNFINISHED_GROUP = re.compile(rf"\((\?(<({_NAME})?)?)?")
_GROUP = re.compile(rf"\(\?(?:(:)|<?[=!]|<({_NAME})>)")
_AFTER_GROUP_START: Final = sum(1 << byte for byte in f"{ascii_letters}{digits}_$>=!".encode())
_BOUNDS = re.compile(r"\{(0|[1-9][0-9]{0,8})(?:,(0|[1-9][0-9]{0,8})?)?(\})?")


@dataclass(frozen=True, slots=True)
class RegexLiteral(Texts):
    """The state after the start of a literal. An element is read once it is known to have ended."""

    mode: str = "start"
    """Or "pattern", "class" between square brackets, or "flags"."""
    pending: bytes = b""
    """The unfinished element, or the flags so far."""
    last: str = ""
    """In a pattern, "atom" or "quantifier". In a class, "start", "character" or "dash"."""
    low: int = _SET
    """The code point before a dash."""
    open_groups: tuple[bool, ...] = ()
    """For each, whether it may be repeated."""
    captures: int = 0
    names: frozenset[str] = frozenset()
    is_unicode: bool | None = None
    """Whether the flag `u` must follow, or must not."""

    @property
    def accepting(self) -> bool:
        return self.mode == "flags" and (not self.is_unicode or b"u" in self.pending)

    @property
    def exact(self) -> bool:
        """A group's name can always be finished, and each word of a vocabulary starts one."""
        return self.pending.startswith(b"(?<")

    @property
    def firsts(self) -> int:
        """With few of them, a mask builds only the states that some token reaches."""
        return _AFTER_GROUP_START if self.pending.startswith(b"(?<") else Texts.anything().firsts

    def step(self, byte: int) -> RegexLiteral | None:
        if self.mode == "start":
            return RegexLiteral("pattern") if byte == ord("/") else None
        pending = self.pending + bytes([byte])
        if self.mode == "flags":
            allowed = b"dgimsy" if self.is_unicode is False else b"dgimsuy"
            is_new = byte in allowed and byte not in self.pending
            return replace(self, pending=bytes(sorted(pending))) if is_new else None
        if (rest := _rest_of_character(pending)) is None:
            return None
        state = self._after((pending + rest).decode())
        return state and replace(self, pending=pending) if rest else state

    def _after(self, text: str) -> RegexLiteral | None:
        if text[-1] in "\r\n\u2028\u2029":
            return None
        state = replace(self, pending=b"")
        if text[0] == "\\":
            return state._escape(text)
        return state._in_class(text) if self.mode == "class" else state._in_pattern(text)

    def _waiting(self, text: str) -> RegexLiteral:
        return replace(self, pending=text.encode())

    def _then(self, text: str) -> RegexLiteral | None:
        state: RegexLiteral | None = self
        for byte in text.encode():
            state = state and state.step(byte)
        return state

    def _needing(self, is_unicode: bool) -> RegexLiteral | None:
        return None if self.is_unicode is (not is_unicode) else replace(self, is_unicode=is_unicode)

    def _in_pattern(self, text: str) -> RegexLiteral | None:
        if text[0] == "(":
            return self._group(text)
        if text[0] == "{":
            return self._bounds(text)
        if text == "/":
            return None if self.open_groups else RegexLiteral("flags", is_unicode=self.is_unicode)
        if text == "[":
            return replace(self, mode="class", last="start")
        if text == ")":
            if not self.open_groups:
                return None
            return replace(
                self, open_groups=self.open_groups[:-1], last="atom" * self.open_groups[-1]
            )
        if text in "*+?" and self.last == "atom":
            return replace(self, last="quantifier")
        if text in "*+?":
            return replace(self, last="") if (self.last, text) == ("quantifier", "?") else None
        state = self._needing(False) if text in "]}" else self
        return state and replace(state, last="" if text in "^$|" else "atom")

    def _group(self, text: str) -> RegexLiteral | None:
        if _UNFINISHED_GROUP.fullmatch(text):
            return self._waiting(text)
        found = _GROUP.fullmatch(text)
        if text[1] == "?" and (not found or found[2] in self.names):
            return None
        captures = not found or bool(found[2])
        state = replace(
            self,
            last="",
            open_groups=(*self.open_groups, captures or bool(found and found[1])),
            captures=min(self.captures + captures, _MAX_REFERENCE),
            names=self.names | {found[2]} if found and found[2] else self.names,
        )
        return state if found else state._then(text[1:])

    def _bounds(self, text: str) -> RegexLiteral | None:
        if text == "{":
            return self._waiting(text) if self.last == "atom" or not self.is_unicode else None
        if text[1] not in "0123456789":
            state = self._needing(False)
            return state and replace(state, last="atom")._then(text[1:])
        if self.last != "atom" or not (found := _BOUNDS.fullmatch(text)):
            return None
        least, most, is_closed = found.groups()
        if most and int(most) < int(least) and (is_closed or most == "0"):
            return None
        return replace(self, last="quantifier") if is_closed else self._waiting(text)

    def _in_class(self, text: str) -> RegexLiteral | None:
        if text == "]":
            return replace(self, mode="pattern", last="atom", low=_SET)
        if (text, self.last) in (("^", "start"), ("-", "character")):
            return replace(self, last="dash" if text == "-" else "")
        return self._character(ord(text))

    def _character(self, code: int) -> RegexLiteral | None:
        if self.mode == "pattern":
            return replace(self, last="atom")
        if self.last != "dash":
            return replace(self, last="character", low=code)
        state = replace(self, last="", low=_SET)
        if _SET in (self.low, code):
            return state._needing(False)
        if code < self.low:
            return None
        # Without `u` such a character counts as two, and both kinds of escape as one each.
        return state._needing(True) if code > 0xFFFF else state

    def _escape(self, text: str) -> RegexLiteral | None:
        letter, in_class = text[1:2], self.mode == "class"
        state: RegexLiteral | None = self
        if letter in ("p", "P") or text.startswith("\\u{"):
            state = self._needing(True)
        if state is None or _UNFINISHED_CODE.fullmatch(text):
            return state and state._waiting(text)
        if found := _CODE.fullmatch(text):
            code = int("".join(filter(None, found.groups())), 16)
            # With `u`, two surrogates are one character.
            state = state._needing(False) if in_class and 0xD800 <= code < 0xE000 else state
            return state and state._character(code)
        if letter in "pPk":
            references = [f"\\k<{name}>" for name in self.names if not in_class]
            escapes = references if letter == "k" else _PROPERTY_ESCAPES
            if text in escapes:
                return state._character(_SET)
            return state._waiting(text) if any(one.startswith(text) for one in escapes) else None
        if letter in "0123456789":
            if int(letter) > self.captures * (not in_class) or text[2:].isdigit():
                return None
            state = self._character(0) if text[2:] else self._waiting(text)
            return state and state._then(text[2:])
        if re.fullmatch(r"\\c[A-Za-z]", text):
            return self._character(ord(text[2]) % 32)
        if len(text) > 2:
            return None
        if letter in "bB" and not in_class:
            return replace(self, last="")
        if letter in "dDsSwW" or letter in _CONTROLS:
            return self._character(_CONTROLS.get(letter, _SET))
        state = self if letter in "^$\\.*+?()[]{}|/" + "-" * in_class else self._needing(False)
        return state and state._character(ord(letter))

    def example(self) -> bytes | None:
        if self.mode == "flags":
            return b"" if self.accepting else b"u"
        if rest := _rest_of_character(self.pending):
            whole = self._after((self.pending + rest).decode())
            later = whole.example() if whole else None
            return None if later is None else rest + later
        started = self.pending.decode()
        listed = [*_PROPERTY_ESCAPES, *[f"\\k<{name}>" for name in sorted(self.names)]]
        endings = [one[len(started) :] for one in listed if started[1:] and one.startswith(started)]
        for ending in (*endings[:1], *_ENDINGS):
            if (state := self._then(ending)) and not state.pending and state.mode != "start":
                ending += "]" * (state.mode == "class") + ")" * len(state.open_groups)
                return f"{ending}/{'u' * bool(state.is_unicode)}".encode()
        return None


def _rest_of_character(data: bytes) -> bytes | None:
    """The bytes that finish its last character as the highest one, which ends the most ranges."""
    if data.isascii():
        return b""
    for rest in _CONTINUATIONS:
        with suppress(UnicodeDecodeError):
            (data + rest).decode()
            return rest
    return None


_CONTINUATIONS: Final = (
    b"",
    *[first + b"\xbf" * more for more in range(3) for first in (b"\xbf", b"\x9f", b"\x8f")],
)
_ENDINGS: Final = ("", "a", "/a", ":", "=", "}", "f}", ">", "_>", "999}", "ff", "fff", "ffff", "d")
REGEX_LITERAL: Final = RegexLiteral()
