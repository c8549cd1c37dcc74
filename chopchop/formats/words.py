"""Words that must or must not appear in a text, wherever its tokens and lexemes are cut."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from chopchop.automata.texts import ALL_BYTES, ANYTHING, Texts
from chopchop.automata.utf8 import CONTINUATIONS, LEAD_CUTS, begun
from chopchop.constraint.constraint import Constraint
from chopchop.errors import ChopChopError
from chopchop.formats.json_schema.trees import JSON
from chopchop.formats.plain import PLAIN, text_in

_EDGE = "\ud800"
_OTHER = "\ud801"
"""Where a whole word starts or ends, and a character that no word has. No text holds either."""
_OPEN_ESCAPE = re.compile(
    rb"\\(u[0-9a-f]{0,3})?|\\ud[89ab][0-9a-f]{2}(\\(u[0-9a-f]{0,3})?)?", re.IGNORECASE
)
"""The start of an escape in JSON, or of a pair of them that spells one character."""


def with_words(
    constraint: Constraint | None = None,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    ignore_case: bool = False,
    whole_words: bool = False,
) -> Constraint:
    """The texts of `constraint`, or any texts, with all of `include` and none of `exclude`."""
    wanted, banned = checked_words(include, "include"), checked_words(exclude, "exclude")
    if "" in wanted or "" in banned:
        raise ChopChopError("a word cannot be empty: every text holds the empty one")
    lists = _Lists(wanted, banned, ignore_case, whole_words)
    for marked, word in lists.wanted.items():
        for other in lists.banned_in(marked):
            raise ChopChopError(
                f"{word!r} must appear, but it holds {lists.banned[other]!r}, which must not"
            )
    constraint = constraint or Constraint(PLAIN)
    if constraint.grammar is PLAIN and not (wanted or whole_words):
        # As one automaton with a regex this leaves no dead ends. The search for owed words, or
        # through all of Unicode for the edges of one, would be too long.
        why = "the text holds a word that is excluded"
        return constraint & text_in(partial(Mentions, lists, frozenset()), why, constraint.limits)
    mentions = Mentions(lists, frozenset(lists.wanted))
    return constraint.within(_Unescaped(mentions) if constraint.grammar is JSON else mentions)


def checked_words(words: Iterable[str], what: str) -> list[str]:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise ChopChopError(f"{what} must be a collection of strings, not {words!r:.60}")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str) or any("\ud800" <= letter <= "\udfff" for letter in word):
            raise ChopChopError(f"{what} must be strings of whole characters, not {word!r:.60}")
    return list(dict.fromkeys(listed))


def _is_letter(character: str) -> bool:
    return character.isalnum() or character == "_"


class _WordTrie:
    """Aho and Corasick's automaton. A node is a start of some word, and node 0 is the empty one."""

    def __init__(self, words: list[str]) -> None:
        self._children: list[dict[str, int]] = [{}]
        self.ending: list[tuple[str, ...]] = [()]
        """The words that a text ends with, if it has led to a node."""
        self.starts = [("", 0)]
        """For each node, a word that it starts, and with how many symbols."""
        for word in words:
            node = 0
            for length, symbol in enumerate(word, 1):
                node = self._children[node].setdefault(symbol, len(self._children))
                if node == len(self._children):
                    self._children.append({})
                    self.ending.append(())
                    self.starts.append((word, length))
            self.ending[node] = (word,)
        self._fallback = [0] * len(self._children)
        for node in (level_order := list(self._children[0].values())):
            for symbol, child in self._children[node].items():
                shorter = self._fallback[child] = self.after(self._fallback[node], symbol)
                self.ending[child] += self.ending[shorter]
                level_order.append(child)

    def after(self, node: int, symbol: str) -> int:
        while node and symbol not in self._children[node]:
            node = self._fallback[node]
        return self._children[node].get(symbol, 0)


class _Lists:
    """The words as they are searched for: in one case, and with their edges marked."""

    def __init__(self, wanted: list[str], banned: list[str], ignore_case: bool, whole: bool):
        self.whole = whole
        self.folded = {letter: letter for word in (*wanted, *banned) for letter in word}
        for letter in sorted(self.folded) if ignore_case else ():
            lower = letter.upper().lower() if len(letter.upper()) == 1 else letter
            for case in (letter, lower, letter.lower(), letter.upper(), letter.title()):
                self.folded[case] = lower if len(lower) == 1 else letter
        self.wanted = {self._marked(word): word for word in wanted}
        self.banned = {self._marked(word): word for word in banned}
        self.trie = _WordTrie([*self.wanted, *self.banned])
        encoded = [letter.encode() for letter in self.folded if len(letter) == 1]
        self.partial = {data[:stop] for data in encoded for stop in range(1, len(data))}
        self.bytes = {byte for data in encoded for byte in data}

    def banned_in(self, marked: str) -> Iterator[str]:
        node = 0
        for symbol in marked:
            node = self.trie.after(node, symbol)
            yield from (word for word in self.trie.ending[node] if word in self.banned)

    def _marked(self, word: str) -> str:
        marked, in_word = "", False
        for letter in word:
            is_letter = self.whole and _is_letter(letter)
            marked += _EDGE * (is_letter != in_word) + self.folded[letter]
            in_word = is_letter
        return marked + _EDGE * in_word

    @cached_property
    def cuts(self) -> int:
        if self.whole:
            return ALL_BYTES
        edges = {CONTINUATIONS.start, CONTINUATIONS.stop, *self.bytes, *(b + 1 for b in self.bytes)}
        return sum(1 << byte for byte in edges) | LEAD_CUTS


@dataclass(frozen=True, slots=True)
class Mentions(Texts):
    """The texts with no banned word, and with all the words that are still `owed`."""

    lists: _Lists
    owed: frozenset[str]
    tail: int = 0
    """The node of the longest end of the text that starts a word."""
    in_word: bool = False
    pending: bytes = b""
    """The first bytes of a character."""

    @property
    def accepting(self) -> bool:
        ended = self._read(_EDGE * self.in_word, False)
        return not self.pending and ended is not None and not ended.owed

    @property
    def cuts(self) -> int:
        return self.lists.cuts

    def step(self, byte: int) -> Texts | None:
        lists, data = self.lists, self.pending + bytes([byte])
        if data[0] in CONTINUATIONS:
            return self  # This is the rest of a character that is in no word.
        if (first := begun(data[0])) is None:
            return None
        whole = len(data) > first.pending
        if not whole and (lists.whole or data in lists.partial):
            return Mentions(lists, self.owed, self.tail, self.in_word, data)
        character = data.decode(errors="replace")[0]
        is_letter = lists.whole and _is_letter(character)
        symbols = _EDGE * (is_letter != self.in_word) + lists.folded.get(character, _OTHER)
        after = self._read(symbols, is_letter)
        return ANYTHING if after and not after.owed and not lists.banned else after

    def _read(self, symbols: str, in_word: bool) -> Mentions | None:
        tail, owed = self.tail, self.owed
        for symbol in symbols:
            tail = self.lists.trie.after(tail, symbol)
            ends = self.lists.trie.ending[tail]
            if any(end in self.lists.banned for end in ends):
                return None
            owed = owed if owed.isdisjoint(ends) else owed.difference(ends)
        return Mentions(self.lists, owed, tail, in_word)

    def example(self) -> bytes | None:
        if self.pending:
            return None
        words = [word for marked, word in self.lists.wanted.items() if marked in self.owed]
        longer, length = self.lists.trie.starts[self.tail]
        tail = longer[:length]
        for marked in sorted(self.owed):
            if tail and marked.startswith(tail):
                word = self.lists.wanted[marked]
                words.remove(word)
                return " ".join([word[len(tail.replace(_EDGE, "")) :], *words]).encode()
        return " ".join([""] * self.in_word + words).encode()


@dataclass(frozen=True, slots=True)
class _Unescaped(Texts):
    """The JSON texts that are in `inner` once each escape is replaced by its character."""

    inner: Texts
    escape: bytes = b""

    @property
    def accepting(self) -> bool:
        return not self.escape and self.inner.accepting

    def step(self, byte: int) -> Texts | None:
        data = self.escape + bytes([byte])
        if _OPEN_ESCAPE.fullmatch(data):
            return _Unescaped(self.inner, data)
        try:
            meant = json.loads(b'"%s"' % data).encode() if self.escape else data
        except ValueError:  # This is no escape, or is half of a character.
            return None
        inner: Texts | None = self.inner
        for each in meant:
            inner = inner and inner.step(each)
        return inner if inner is None or inner is ANYTHING else _Unescaped(inner)

    def example(self) -> bytes | None:
        text = None if self.escape else self.inner.example()
        return text and json.dumps(text.decode(), ensure_ascii=False)[1:-1].encode()
