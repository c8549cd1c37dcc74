"""The rules of `str` and `bytes`, plain or in Base64, and of the types that are special strings."""

from __future__ import annotations

import re
import string
import warnings
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import ByteSize

from chopchop.automata.regex import full_match
from chopchop.automata.texts import ANYTHING, Texts, intersection
from chopchop.errors import GrammarError
from chopchop.formats.json_schema.allowance import ClassAllowance
from chopchop.formats.json_schema.characters import CharacterAutomaton, Spans, merged, target
from chopchop.formats.json_schema.rules import NEVER, AnyOf, SchemaRule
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
_FAR = 1_000
"""A count from this size on reads a run of characters without building the states between."""
_LONGEST_RUN = 2**24
"""The most bytes of an ending that is one letter over and over."""
_LONGEST_FILLING = 10_000
"""A longer ending is left to the search, which `Limits.automaton_states` bounds."""
_CARD_LENGTHS = range(12, 20)


def plain_strings(checks: Checks, allowance: ClassAllowance) -> SchemaRule:
    conditions = _conditions(checks, allowance)
    parts = (Spelled(regex, allowance.limits) for regex in conditions.values())
    return strings(", ".join(conditions), *parts, least=checks.shortest, most=checks.longest)


def _conditions(checks: Checks, allowance: ClassAllowance) -> dict[str, str]:
    """Regexes for all that is checked of a string but its length, each after its description."""
    conditions = {}
    for pattern, engine in checks.all("pattern"):
        shown = getattr(pattern, "pattern", pattern)
        try:
            regex = whole_string(pattern, engine, allowance)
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
        return AnyOf(tuple(bytes_in_base64(checks, alphabet) for alphabet in alphabets))
    if not least and most is None:
        return strings("")
    note = f"of {least} to {most} bytes" if most is not None else f"of at least {least} bytes"
    return strings(note, _ByteCount(least, most))


def bytes_in_base64(checks: Checks, alphabet: str) -> SchemaRule:
    """The encodings of the bytes that pass `checks`."""
    least, most = checks.shortest, checks.longest
    decoded: Texts = _ByteCount(least, most) if least or most is not None else ANYTHING
    return strings("in Base64", _Base64(alphabet, decoded, is_trim=True))


def text_in_base64(checks: Checks, alphabet: str, allowance: ClassAllowance) -> SchemaRule:
    """The encodings of the UTF-8 texts that pass `checks`."""
    least, most = checks.shortest, checks.longest
    if most is not None and most < least:
        return NEVER
    counted = rf"[\x00-\ud7ff\ue000-\U0010ffff]{{{least},{'' if most is None else most}}}"
    regexes = [counted, *_conditions(checks, allowance).values()]
    decoded = intersection(full_match(regex, limits=allowance.limits) for regex in regexes)
    return strings("in Base64", _Base64(alphabet, decoded, is_trim=len(regexes) == 1))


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
        return "a" * self.least if self.finishable and self.least <= _LONGEST_RUN else None

    @property
    def finishable(self) -> bool:
        return self.most is None or self.least <= self.most

    @property
    def counts_far(self) -> bool:
        return max(self.least, self.most or 0) >= _FAR

    def after_text(self, text: str) -> _ByteCount | None:
        return self._after(len(text.encode()))

    def horizon(self, length: int) -> _ByteCount:
        is_far = self.finishable and (self.most is None or self.most > length)
        return _ByteCount(min(self.least, length + 1), None) if is_far else self

    def example(self) -> bytes | None:
        return None if (ending := self.ending) is None else ending.encode()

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
    is_trim: bool
    """Whether `decoded` can be finished after every byte that it takes."""
    bits: int = 0
    """The bits that do not yet make a byte."""
    count: int = 0
    """How many they are."""

    @property
    def accepting(self) -> bool:
        return not self.count and self.decoded.accepting

    @property
    def _next_bytes(self) -> range:
        free = 8 - self.count
        return range(self.bits << free, self.bits + 1 << free)

    @property
    def _may_pad(self) -> bool:
        return self.count in (2, 4) and not self.bits and self.decoded.accepting

    @cached_property
    def finishable(self) -> bool | None:
        if not self.is_trim:
            return None
        return self.accepting or self._may_pad or any(map(self.decoded.step, self._next_bytes))

    @property
    def effort(self) -> int:
        return len(self._filling[0])

    @property
    def ending(self) -> str | None:
        data, is_finished = self._filling
        written = (8 - self.count) // 2 % 4  # the letters so far in this group of four
        encoded = b64encode(bytes(max(written - 1, 0)) + data, self.alphabet[-2:].encode())
        return encoded[written:].decode() if is_finished else None

    @cached_property
    def _filling(self) -> tuple[bytes, bool]:
        """The plainest bytes that `decoded` takes, and whether they soon lead to its end."""
        choices: Sequence[int] = self._next_bytes if self.count else _FILLERS
        decoded, data = self.decoded, bytearray()
        while (self.count and not data) or not decoded.accepting:
            if data and self.is_trim and (rest := decoded.example()):
                return bytes(data) + rest, True
            step = next(((b, after) for b in choices if (after := decoded.step(b))), None)
            if step is None or len(data) > _LONGEST_FILLING:
                return bytes(data), False
            data.append(step[0])
            decoded, choices = step[1], _FILLERS
        return bytes(data), True

    @property
    def counts_far(self) -> bool:
        return self.is_trim and self.decoded is not ANYTHING

    def after_text(self, text: str) -> CharacterAutomaton | None:
        body, state = text.rstrip("="), self
        for letter in body:
            if (value := self.alphabet.find(letter)) < 0 or not (after := state._after(value)):
                return None
            state = after
        end: CharacterAutomaton | None = state
        for letter in text[len(body) :]:
            end = end and target(end.edges, ord(letter))
        return end

    def horizon(self, length: int) -> _Base64:
        return replace(self, decoded=self.decoded.horizon(length)) if self.is_trim else self

    def _after(self, value: int) -> _Base64 | None:
        bits, count = self.bits << 6 | value, self.count + 6
        decoded: Texts | None = self.decoded
        if count >= 8:
            count -= 8
            decoded, bits = self.decoded.step(bits >> count), bits % 2**count
        if decoded is None:
            return None
        return _Base64(self.alphabet, decoded, self.is_trim, bits, count)

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        steps = ((letter, self._after(value)) for value, letter in enumerate(self.alphabet))
        onward: dict[str, CharacterAutomaton] = {letter: after for letter, after in steps if after}
        if self._may_pad:
            onward["="] = Spelled("=" * (self.count // 4))
        return merged((ord(letter), ord(letter) + 1, onward[letter]) for letter in sorted(onward))
