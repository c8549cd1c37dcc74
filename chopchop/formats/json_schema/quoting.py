"""The JSON strings whose characters are in a language, however they are escaped.

These automata narrow a terminal that already has JSON's syntax. Once they have nothing to add to
it they become `ANYTHING`, so that all such strings share their masks.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import is_, or_

from chopchop.automata.texts import ALL_BYTES, ANYTHING, Texts
from chopchop.automata.utf8 import CONTINUATIONS, LEAD_CUTS, begun
from chopchop.formats.json_schema.characters import (
    Spans,
    clipped,
    merged,
    target,
)
from chopchop.formats.json_schema.languages import StringLanguage

_FEW = 20
"""With no more next characters than this, a mask follows each instead of walking all tokens."""
_LARGE = 1_000
"""From this count on, a run of plain characters is read in one step."""
_LONGEST_CHARACTER = 4
"""In bytes. A token that ends inside an escape depends on the character that it begins."""
_UNESCAPED = re.compile(rb'[^"\\\x00-\x1f]+')
_BROKEN = re.compile("[\udc80-\udcff]")
_QUOTE, _BACKSLASH, _U = b'"\\u'
_ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t', strict=True))
_HEX = {byte: int(chr(byte), 16) for byte in b"0123456789abcdefABCDEF"}
_CONTINUATIONS = {byte: value for value, byte in enumerate(CONTINUATIONS)}


def _bits(members: bytes) -> int:
    return sum(1 << byte for byte in set(members))


def _around(bits: int) -> int:
    return bits | bits << 1


_PLAIN_STARTS = _bits(bytes([*range(0x20, 0x80), *range(0xC2, 0xF5)])) & ~_bits(b'"\\')
_TEXT_CUTS = _around(_bits(b'"\\')) | 1 << 0x20 | 1 << 0x80
_HEX_CUTS = _around(_bits(bytes(_HEX)))
_ESCAPE_CUTS = _around(_bits(bytes([*_ESCAPES, _U])))


def spelled(text: str) -> bytes:
    return json.dumps(text, ensure_ascii=False).encode(errors="surrogatepass")


class _Open(Texts):
    """Before the closing quote of a string that can be finished."""

    __slots__ = ()

    @property
    def accepting(self) -> bool:
        return False

    @property
    def exact(self) -> bool:
        return True


@dataclass(frozen=True)
class Quoted(_Open):
    """Whole strings, quotes included, that are in any of `choices`."""

    choices: tuple[Inside, ...]
    preferred: str | None = None
    """The string to try first for a witness."""

    @property
    def firsts(self) -> int:
        return 1 << _QUOTE

    @property
    def cuts(self) -> int:
        return _around(1 << _QUOTE)

    def step(self, byte: int) -> Texts | None:
        if byte != _QUOTE:
            return None
        return _either(tuple(_inside(c.language, c.least, c.most) for c in self.choices))

    def example(self) -> bytes | None:
        if self.preferred is not None:
            return spelled(self.preferred)
        return b'"' + self.choices[0].example()

    def horizon(self, length: int) -> Texts:
        near = tuple(choice.horizon(length) for choice in self.choices)
        return self if all(map(is_, near, self.choices)) else _FixedStart(b'"', _either(near))


@dataclass(frozen=True)
class Inside(_Open):
    """Between two characters of a string."""

    language: StringLanguage
    least: int = 0
    most: int | None = None

    @property
    def counting(self) -> bool:
        return self.least > 0 or self.most is not None

    @cached_property
    def spans(self) -> Spans[Texts]:
        least, most = max(self.least - 1, 0), None if self.most is None else self.most - 1
        onward = {after for _, _, after in self.language.edges}
        live = {after: _inside(after, least, most) for after in onward if after.has(least, most)}
        return tuple((a, b, live[after]) for a, b, after in self.language.edges if after in live)

    @cached_property
    def _unwatched(self) -> int:
        """A bit for each first byte after which any string may follow, as far as is plain."""
        watched = None if self.counting else self.language.watched
        return 0 if watched is None else _PLAIN_STARTS & ~watched

    def after(self, code: int) -> Texts | None:
        """What may follow one character."""
        after = self.language.after(code) if self.most != 0 else None
        least, most = max(self.least - 1, 0), self.most and self.most - 1
        return _inside(after, least, most) if after and after.has(least, most) else None

    @cached_property
    def cuts(self) -> int:
        cuts = _TEXT_CUTS | LEAD_CUTS
        if self._unwatched:
            return cuts | _around(self.language.watched or 0)
        for start, stop, _ in self.spans:
            for edge in (start, stop):
                if edge <= 0x80:
                    cuts |= 1 << edge
                elif edge not in (0xD800, 0xE000, 0x110000):
                    cuts |= 3 << chr(edge).encode()[0]
        return cuts

    @cached_property
    def firsts(self) -> int:
        if self._unwatched:
            return ALL_BYTES
        if sum(stop - start for start, stop, _ in self.spans) > _FEW:
            return ALL_BYTES  # Walks over many tokens are faster without it.
        firsts = 1 << _QUOTE | 1 << _BACKSLASH
        for start, stop, _ in self.spans:
            firsts |= (2 << chr(stop - 1).encode()[0]) - (1 << chr(start).encode()[0])
        return firsts

    def step(self, byte: int) -> Texts | None:
        if self._unwatched >> byte & 1:
            return ANYTHING
        if byte == _QUOTE:
            return ANYTHING if self.language.accepting and not self.least else None
        if byte == _BACKSLASH:
            return _Escape(self) if self._unwatched or self.spans else None
        if byte < 0x80:
            return self.after(byte) if byte >= 0x20 else None
        if (character := begun(byte)) is None:
            return None
        base, start, last, following = character
        stop = last + 1
        if (spans := clipped(self.spans, start, stop)) == ((start, stop, ANYTHING),):
            return ANYTHING
        return _Digits(_moved(spans, -base), following, 64) if spans else None

    def skip(self, data: bytes, start: int) -> tuple[Texts | None, int] | None:
        """A large count is in a new state after every character, which no other text meets."""
        is_large = self.language.counts_far or max(self.least, self.most or 0) >= _LARGE
        if not is_large or not (run := _UNESCAPED.match(data, start)):
            return None
        text = run[0].decode(errors="surrogateescape")
        if broken := _BROKEN.search(text):
            text = text[: broken.start()]
        language = self.language.after_text(text)
        least, most = max(self.least - len(text), 0), self.most and self.most - len(text)
        if language is None or (self.most is not None and len(text) > self.most):
            return None, start
        after = _inside(language, least, most) if language.has(least, most) else None
        return (after, start + len(text.encode())) if text else None

    def example(self) -> bytes:
        with self.language.allowance:
            self.language.allowance.spend(self.least)
            example = self.language.example(self.least, self.most) or ""
            self.language.allowance.spend(len(example) - self.least)
        return spelled(example)[1:]

    def horizon(self, length: int) -> Texts:
        least, most, language = self.least, self.most, self.language
        if not self.counting:
            near = language.horizon(length + _LONGEST_CHARACTER)
            return self if near == language else Inside(near)
        if language.free:
            least = min(least, length + 1)
        if most is not None and most > length and (language.free or not least):
            slack = language.slack
            most = None if slack is not None and most > length + slack else most
        return _inside(language, least, most)


def _inside(language: StringLanguage, least: int, most: int | None) -> Texts:
    free = language.free and not least and most is None
    return ANYTHING if free else Inside(language, least, most)


def _moved(spans: Spans[Texts], offset: int) -> Spans[Texts]:
    return tuple([(start + offset, stop + offset, after) for start, stop, after in spans])


@dataclass(frozen=True, slots=True)
class _Escape(_Open):
    """After a backslash."""

    before: Inside

    @property
    def cuts(self) -> int:
        return _ESCAPE_CUTS

    def step(self, byte: int) -> Texts | None:
        if byte != _U:
            return self.before.after(_ESCAPES[byte]) if byte in _ESCAPES else None
        return _CodeUnit(self.before)

    def example(self) -> bytes | None:
        return _first_example(self, bytes([*_ESCAPES, _U]))

    def horizon(self, length: int) -> Texts:
        near = self.before.horizon(length)
        return _Escape(near) if isinstance(near, Inside) else near


@dataclass(frozen=True)
class _CodeUnit(_Open):
    """After `\\u`. Few tokens go further, so what may follow is worked out only when one does."""

    before: Inside

    @cached_property
    def _digits(self) -> _Digits:
        spans = self.before.spans
        below, above = clipped(spans, 0, 0xD800), clipped(spans, 0xE000, 0x10000)
        return _Digits((*below, *self._pairs(), *above), 4, 16)

    @property
    def cuts(self) -> int:
        return _HEX_CUTS

    def step(self, byte: int) -> Texts | None:
        return self._digits.step(byte) if byte in _HEX else None

    def _pairs(self) -> Spans[Texts]:
        """The first halves of surrogate pairs, each leading to its possible second halves."""
        astral = _moved(clipped(self.before.spans, 0x10000, 0x110000), -0x10000)
        edges = {edge // 1024 + d for span in astral for edge in span[:2] for d in (0, 1)}
        cuts = sorted({min(edge, 1024) for edge in edges})
        pairs: list[tuple[int, int, Texts]] = []
        for first, last in pairwise(cuts):
            if seconds := clipped(astral, first * 1024, first * 1024 + 1024):
                second = _Digits(_moved(seconds, 0xDC00 - first * 1024), 4, 16)
                pairs.append((0xD800 + first, 0xD800 + last, _FixedStart(b"\\u", second)))
        return merged(pairs)

    def example(self) -> bytes | None:
        return self._digits.example()

    def horizon(self, length: int) -> Texts:
        return self._digits.horizon(length) if self.before.counting else self


@dataclass(frozen=True, slots=True)
class _Digits(_Open):
    """The last hexadecimal digits, or continuation bytes, of a character."""

    spans: Spans[Texts]
    count: int
    radix: int

    @property
    def cuts(self) -> int:
        size = self.radix ** (self.count - 1)
        edges = {n for span in self.spans for e in span[:2] for n in (e // size, -(-e // size))}
        if self.radix == 64:
            return sum(1 << 0x80 + value for value in {0, 64, *edges})
        inner = bytes(byte for byte, value in _HEX.items() if value in edges)
        return _bits(b"0:AGag" + inner)

    def step(self, byte: int) -> Texts | None:
        if (value := (_HEX if self.radix == 16 else _CONTINUATIONS).get(byte)) is None:
            return None
        if self.count == 1:
            return target(self.spans, value)
        size = self.radix ** (self.count - 1)
        spans = _moved(clipped(self.spans, value * size, (value + 1) * size), -value * size)
        return _Digits(spans, self.count - 1, self.radix) if spans else None

    def example(self) -> bytes | None:
        return _first_example(self, bytes(_HEX if self.radix == 16 else _CONTINUATIONS))

    def horizon(self, length: int) -> Texts:
        return _Digits(_near(self.spans, length), self.count, self.radix)


@dataclass(frozen=True, slots=True)
class _FixedStart(_Open):
    text: bytes
    then: Texts

    @property
    def cuts(self) -> int:
        return 3 << self.text[0]

    def step(self, byte: int) -> Texts | None:
        if byte != self.text[0]:
            return None
        return _FixedStart(self.text[1:], self.then) if self.text[1:] else self.then

    def example(self) -> bytes | None:
        return _first_example(self, self.text[:1])


@dataclass(frozen=True, slots=True)
class _Either(_Open):
    parts: tuple[Texts, ...]

    @property
    def cuts(self) -> int:
        return reduce(or_, (part.cuts for part in self.parts))

    def step(self, byte: int) -> Texts | None:
        parts = tuple(after for part in self.parts if (after := part.step(byte)) is not None)
        return _either(parts) if parts else None

    def example(self) -> bytes | None:
        return self.parts[0].example()

    def horizon(self, length: int) -> Texts:
        parts = tuple(part.horizon(length) for part in self.parts)
        return self if all(map(is_, parts, self.parts)) else _either(parts)


def _either(parts: tuple[Texts, ...]) -> Texts:
    parts = (ANYTHING,) if ANYTHING in parts else tuple(dict.fromkeys(parts))
    return parts[0] if len(parts) == 1 else _Either(parts)


def _near(spans: Spans[Texts], length: int) -> Spans[Texts]:
    return tuple([(start, stop, after.horizon(length)) for start, stop, after in spans])


def _first_example(texts: Texts, candidates: bytes) -> bytes | None:
    for byte in candidates:
        if (after := texts.step(byte)) is not None:
            return bytes([byte]) + (after.example() or b'"')
    return None
