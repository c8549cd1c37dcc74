"""The rules of `str` and `bytes`, plain or in Base64, and of the types that are special strings."""

from __future__ import annotations

import re
import string
import warnings
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ByteSize

from chopchop.automata.regex import full_match
from chopchop.automata.texts import ANYTHING, Texts, intersection
from chopchop.errors import GrammarError
from chopchop.formats.json_schema.characters import CharacterAutomaton, Spans, merged
from chopchop.formats.json_schema.rules import AnyOf, SchemaRule
from chopchop.formats.types.checks import Checks
from chopchop.formats.types.numbers import integers
from chopchop.formats.types.patterns import whole_string
from chopchop.formats.types.spellings import Finisher, Spelled, strings

STANDARD_BASE64 = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
URL_SAFE_BASE64 = STANDARD_BASE64[:-2] + "-_"

_BLANK = r"\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
"""What `strip_whitespace` strips."""
_UTF8_WIDTHS = (
    (0, 0x80, 1),
    (0x80, 0x800, 2),
    (0x800, 0xD800, 3),
    (0xE000, 0x10000, 3),
    (0x10000, 0x110000, 4),
)
_FILLERS = (ord("a"), 0x80, 0xA0)
"""A letter, and enough continuation bytes to finish any character of UTF-8."""
_LONGEST_FILLING = 10_000
"""A longer ending is left to the search, which `Limits.automaton_states` bounds."""
_CARD_LENGTHS = range(12, 20)


def plain_strings(checks: Checks) -> SchemaRule:
    conditions = _conditions(checks)
    parts = map(Spelled, conditions.values())
    return strings(", ".join(conditions), *parts, least=checks.shortest, most=checks.longest)


def _conditions(checks: Checks) -> dict[str, str]:
    """Regexes for all that is checked of a string but its length, each after its description."""
    conditions = {}
    for pattern, engine in checks.all("pattern"):
        shown = getattr(pattern, "pattern", pattern)
        try:
            full_match(regex := whole_string(pattern, engine))
        except GrammarError as error:
            # The message quotes the translation, which the user has never seen.
            fault = re.sub(r"^/.*/ (?=is not a regular|uses |has more)", "", str(error), flags=re.S)
            raise GrammarError(f"the pattern /{shown:.80}/ {fault}") from None
        conditions[f"matching /{shown}/"] = regex
    if True in checks.all("strip_whitespace") and (conditions or checks.shortest):
        # Pydantic checks the stripped string, so the text must already be stripped.
        conditions["without white space at its ends"] = f"(?![{_BLANK}])(?s:.*)(?<![{_BLANK}])"
    if True in checks.all("ascii_only"):
        conditions["in ASCII"] = r"[\x00-\x7f]*"
    return conditions


def byte_strings(checks: Checks, encoding: str) -> SchemaRule:
    """`encoding` is a value of the setting `val_json_bytes`. Lengths are counted in bytes."""
    least, most = checks.shortest, checks.longest
    if encoding == "hex":
        digits = Spelled("(?:[0-9A-Fa-f]{2})*")
        return strings("in hexadecimal", digits, least=2 * least, most=most and 2 * most)
    if encoding == "base64":
        alphabets = (URL_SAFE_BASE64, STANDARD_BASE64)
        return AnyOf(tuple(in_base64(checks, alphabet, of_text=False) for alphabet in alphabets))
    if not least and most is None:
        return strings("")
    note = f"of {least} to {most} bytes" if most is not None else f"of at least {least} bytes"
    return strings(note, _ByteCount(least, most))


def in_base64(checks: Checks, alphabet: str, *, of_text: bool) -> SchemaRule:
    """The encodings of the bytes, or of the UTF-8 text, that pass `checks`."""
    least, most = checks.shortest, checks.longest
    decoded: Texts = _ByteCount(least, most) if least or most is not None else ANYTHING
    if of_text:
        counted = rf"[\x00-\ud7ff\ue000-\U0010ffff]{{{least},{'' if most is None else most}}}"
        decoded = intersection(map(full_match, [counted, *_conditions(checks).values()]))
    return strings("in Base64", _Base64(alphabet, decoded))


def uuids(version: int | None) -> SchemaRule:
    digit = "[0-9A-Fa-f]"
    third, fourth = (version, "[89ABab]") if version else (digit, digit)
    regex = f"{digit}{{8}}-{digit}{{4}}-{third}{digit}{{3}}-{fourth}{digit}{{3}}-{digit}{{12}}"
    return strings("that holds a UUID" + f" of version {version}" * bool(version), Spelled(regex))


def byte_sizes(checks: Checks, *, as_key: bool) -> SchemaRule:
    """A count of bytes. If it has no bounds, it may have a unit, as in `"1.5 GiB"`."""
    count = integers(checks.plus({"ge": 0}), as_key=as_key)
    if checks.pairs:
        return count
    sized = Spelled(rf"[0-9]{{1,15}}(?:\.[0-9]+)? ?(?ai:{'|'.join(ByteSize.byte_sizes)})?")
    return AnyOf((count, strings("that holds a size such as 1.5 GiB", sized)))


def card_numbers(card: Any) -> SchemaRule:
    """The numbers that `card`, which is Pydantic's class of payment cards, takes."""
    digits = Spelled(f"[0-9]{{{_CARD_LENGTHS[0]},{_CARD_LENGTHS[-1]}}}")
    return strings("that holds a card number", digits, _CardNumbers(card).automaton)


@dataclass(frozen=True)
class _CardNumbers(Finisher):
    card: Any
    letters = string.digits

    def ending(self, prefix: str) -> str | None:
        counts = [length - len(prefix) for length in _CARD_LENGTHS if length >= len(prefix)]
        endings = (str(n).zfill(count)[:count] for count in counts for n in range(10))
        with warnings.catch_warnings(action="ignore"):  # The class is deprecated.
            return next((ending for ending in endings if self._takes(prefix + ending)), None)

    def _takes(self, number: str) -> bool:
        try:
            self.card(number)
        except ValueError:
            return False
        return True


@dataclass(frozen=True)
class _ByteCount(Texts):
    """From `least` to `most` bytes. It reads bytes with `step`, and characters with `edges`."""

    least: int
    most: int | None

    @property
    def accepting(self) -> bool:
        return not self.least

    @property
    def ending(self) -> str | None:
        room = _LONGEST_FILLING if self.most is None else min(self.most, _LONGEST_FILLING)
        return "a" * self.least if self.least <= room else None

    def step(self, byte: int) -> Texts | None:
        return self._after(1)

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        steps = ((start, stop, self._after(width)) for start, stop, width in _UTF8_WIDTHS)
        return merged((start, stop, after) for start, stop, after in steps if after)

    def _after(self, count: int) -> _ByteCount | None:
        if self.most is not None and self.most < max(count, self.least):
            return None
        return _ByteCount(max(self.least - count, 0), self.most and self.most - count)


@dataclass(frozen=True)
class _Base64:
    """The padded encodings of the texts in `decoded`."""

    alphabet: str
    decoded: Texts
    bits: int = 0
    """The bits that do not yet make a byte."""
    count: int = 0
    """How many they are."""

    @property
    def accepting(self) -> bool:
        return not self.count and self.decoded.accepting

    @cached_property
    def ending(self) -> str | None:
        """The encoding of the plainest bytes that `decoded` takes, if they soon lead to its end."""
        free = 8 - self.count
        choices: Sequence[int] = (
            range(self.bits << free, self.bits + 1 << free) if self.count else _FILLERS
        )
        decoded, data = self.decoded, bytearray()
        while (self.count and not data) or not decoded.accepting:
            step = next(((b, rest) for b in choices if (rest := decoded.step(b))), None)
            if step is None or len(data) > _LONGEST_FILLING:
                return None
            data.append(step[0])
            decoded, choices = step[1], _FILLERS
        written = (8 - self.count) // 2 % 4  # the letters so far in this group of four
        encoded = b64encode(bytes(max(written - 1, 0)) + data, self.alphabet[-2:].encode())
        return encoded[written:].decode()

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        onward: dict[str, CharacterAutomaton] = {}
        for value, letter in enumerate(self.alphabet):
            bits, count = self.bits << 6 | value, self.count + 6
            decoded: Texts | None = self.decoded
            if count >= 8:
                count -= 8
                decoded, bits = self.decoded.step(bits >> count), bits % 2**count
            if decoded is not None:
                onward[letter] = _Base64(self.alphabet, decoded, bits, count)
        if self.count in (2, 4) and not self.bits and self.decoded.accepting:
            onward["="] = Spelled("=" * (self.count // 4))
        return merged((ord(letter), ord(letter) + 1, onward[letter]) for letter in sorted(onward))
