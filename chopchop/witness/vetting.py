"""The mask near the end of a budget: a token is allowed only if an ending after it fits."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from chopchop.engine.cursor import Cursor, Thread
from chopchop.syntax.rules import IGNORED
from chopchop.tokens.kinds import Kind, families
from chopchop.tokens.masks import Mask, Masker
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.endings import ending_tokens
from chopchop.witness.search import Effort

_STEPS_FOR_NEXT_LEXEME, _STEPS_FOR_LATER_LEXEME = 600, 80
"""For the tokens that end in one automaton after one row. Past it, few endings are tried."""
_STEPS_PER_SPARE_TOKEN, _MOST_STEPS = 400, 12_000
"""For a whole mask."""
_PATIENCE = 400
_BYTES_PER_STEP = 3
"""Of an ending that is read back."""
_BYTES_PER_TOKEN = 4
_ALIKE = 40
"""Tokens that leave a lexeme in one state, from which they are judged by a sample."""
_TAILS = 6
_ROOM = 24
"""Spare tokens from which the likeliest ending is tried first, and not the shortest."""
_SUFFIXES = (b"", b"_", b"0", b"q", b"qq")
"""Added to a lexeme, one of these makes it differ from every name that means something."""


class Vetting:
    """The mask at one position near the end. `left` tokens may follow the one that is chosen.

    Endings that have served other tokens are tried before any search, and the searches are bounded.
    Tokens that span several lexemes come last, since their text can be written without them.
    """

    def __init__(
        self, cursor: Cursor, vocabulary: Vocabulary, plan: tuple[int, ...], left: int
    ) -> None:
        self._cursor, self._vocabulary, self._left = cursor, vocabulary, left
        planned = vocabulary._text(plan)
        longest = len(planned) + _BYTES_PER_TOKEN * (left - len(plan) + 2)
        self._effort = Effort(_PATIENCE, longest)
        self._most_steps = min(_STEPS_PER_SPARE_TOKEN * (left - len(plan) + 4), _MOST_STEPS)
        self._thrift = self._most_steps
        """The effort from which endings are only guessed, and no longer searched for."""
        self._is_short_of_room = left - len(plan) < _ROOM
        self._planned = list(dict.fromkeys(planned[cut:] for cut in range(4)))
        self._tails: dict[object, list[tuple[bytes, bytes]]] = {}
        """For each terminal, the latest endings that served, each with its lexeme."""
        self._found: dict[object, bytes | None] = {}
        self._endings: list[tuple[NDArray[np.intp], bytes]] = []
        self._sampled: list[tuple[Kind, bytes, bytes]] = []
        self.mask: Mask = np.zeros(len(vocabulary), np.bool_)

    def vet_all(self, masker: Masker) -> None:
        threads = self._cursor.threads
        rows = [t.row for t in threads] + [t.ended(e) for t in threads for e, _ in t.place.endings]
        seeds = {seed for row in rows if row for seed in row.seeds}
        shares = [
            (_STEPS_FOR_NEXT_LEXEME, kinds)
            if seeds.issuperset(kinds[0].row.seeds)
            else (_STEPS_FOR_LATER_LEXEME, kinds)
            for kinds in families(self._cursor, masker, self._vocabulary._index.trie.longest)
        ]
        for share, kinds in sorted(shares, key=lambda entry: -entry[0]):
            self._thrift = min(self._effort.spent + share, self._most_steps)
            for kind in self._unsampled(kinds):
                self._vet(kind)

    def _unsampled(self, kinds: list[Kind]) -> list[Kind]:
        """A name that only starts like a keyword or another name goes with the new names."""
        main = max(kinds, key=lambda kind: len(kind.tokens))
        is_name = main.spot.state.free and _can_differ(main) and len(main.tokens) > _ALIKE
        if not (is_name and main.row.expected(main.spot.terminal).reads):
            return kinds
        fixed: list[Kind] = []
        others: list[Kind] = []
        for kind in kinds:
            if kind is not main:
                (others if _can_differ(kind) else fixed).append(kind)
        if not self._vet_by_sample(main.joined(others), len(main.tokens)):
            return kinds
        # A few tokens that the sample leaves no room for may fit with an ending of their own.
        tight = [k for k in others if len(k.tokens) <= _ALIKE and not self.mask[k.tokens].any()]
        return fixed + tight

    def vet_one(self, token: int, cursor: Cursor) -> None:
        if (text := self._ending(cursor, None)) is not None:
            self._admit(np.array([token]), text)

    def plan_after(self, token: int, cursor: Cursor) -> list[int] | None:
        """The shortest ending at hand after an allowed token."""
        vocabulary = self._vocabulary
        plans = [vocabulary.spell(text) for text in self._endings_after(token, cursor)]
        patience = _PATIENCE if plans else cursor.engine.limits.witness_steps
        plans.append(ending_tokens(cursor, vocabulary, Effort(patience)))
        return min((plan for plan in plans if plan is not None), key=len, default=None)

    def _endings_after(self, token: int, cursor: Cursor) -> Iterator[bytes]:
        token = self._vocabulary._index.trie.first_twin.get(token, token)
        yield from (text for tokens, text in self._endings if token in tokens)
        for kind, sample, text in self._sampled:
            for index in np.flatnonzero(kind.tokens == token)[:1].tolist():
                yield from _adapted(cursor, text, sample, self._lexeme(kind, index))

    def _vet(self, kind: Kind) -> None:
        row, terminal, tokens = kind.row, kind.spot.terminal, kind.tokens
        unread = terminal is IGNORED or not row.expected(terminal).reads
        if unread and not kind.counting and self._cursor.whole.free:
            if (text := self._ending_of(kind, 0)) is not None:
                self._admit(tokens, text)
            return
        if len(tokens) > _ALIKE and self._vet_by_sample(kind, len(tokens)):
            return
        for index, token in enumerate(tokens[: _ALIKE * 4].tolist()):
            if not self.mask[token] and (text := self._ending_of(kind, index)) is not None:
                self._admit(tokens[index : index + 1], text)

    def _vet_by_sample(self, kind: Kind, count: int) -> bool:
        """A new name or a string: the ending of one of the first `count` tokens serves them all."""
        lengths = self._vocabulary._index.trie.lengths[kind.tokens]
        if (text := self._ending_of(kind, count - 1)) is None:
            return True
        sample = self._lexeme(kind, count - 1)
        for index in (0, count // 2, int(lengths.argmax())):
            after = self._cursor.read(self._bytes(kind, index))
            if not after or not [*_adapted(after, text, sample, self._lexeme(kind, index))]:
                return False
        if (spelled := self._vocabulary.spell(text)) is not None:
            uses = text.count(sample)
            worst = len(spelled) + 4 + uses * (len(kind.written) + lengths + 4)
            self.mask[kind.tokens[worst <= self._left]] = True
            self._sampled.append((kind, sample, text))
        return True

    def _bytes(self, kind: Kind, index: int) -> bytes:
        return self._vocabulary.tokens[int(kind.tokens[index])] or b""

    def _lexeme(self, kind: Kind, index: int) -> bytes:
        return kind.written + self._bytes(kind, index)[kind.starts[index] :]

    def _ending_of(self, kind: Kind, index: int) -> bytes | None:
        """Finishes a token's lexeme in the shortest way, so that its prefixes share the rest."""
        row, (place, terminal, near) = kind.row, kind.spot
        engine, lexeme = self._cursor.engine, self._lexeme(kind, index)
        whole = self._cursor.whole.run(self._bytes(kind, index))
        state = kind.counting.run(lexeme[len(kind.written) :]) if kind.counting else near
        if not whole or not state or (rest := engine.speller.rest(place, terminal, state)) is None:
            return None
        text = terminal is IGNORED or lexeme + rest
        key = (row, kind.initial, terminal, text, place.run(rest), whole.run(rest))
        if key not in self._found:
            thread = Thread(row, place, lexeme)
            if terminal is not IGNORED and not row.expected(terminal).reads:
                # Other automata may tell apart the tokens that this one does not.
                thread.progress = dict.fromkeys(row.expected(terminal).states)
                thread.progress[kind.initial] = state
            after = Cursor(engine, (thread,), whole, 0, self._cursor.length).read(rest)
            self._found[key] = self._ending(after, terminal, lexeme + rest) if after else None
        tail = self._found[key]
        return None if tail is None else rest + tail

    def _ending(self, cursor: Cursor, terminal: object, lexeme: bytes = b"") -> bytes | None:
        own, latest = self._tails.setdefault(terminal, []), self._tails.setdefault(None, [])
        tails = [_exchanged(tail, before, lexeme) for tail, before in own]
        if self._is_short_of_room:
            tails.sort(key=len)
        if thrifty := self._effort.spent >= self._thrift:
            tails = [*tails[:1], self._planned[0]]
        else:
            tails += [*self._planned, *(tail for tail, _ in latest)]
        for tail in dict.fromkeys(tails):
            self._effort.spent += 1 + len(tail) // _BYTES_PER_STEP
            if _finishes(cursor, tail):
                break
        else:
            plan = None if thrifty else ending_tokens(cursor, self._vocabulary, self._effort)
            if plan is None:
                return None
            tail = self._vocabulary._text(plan)
        for recent in (own, latest):
            others = [entry for entry in recent if _exchanged(*entry, lexeme) != tail]
            recent[:] = [(tail, lexeme), *others][:_TAILS]
        return tail

    def _admit(self, tokens: NDArray[np.intp], text: bytes) -> None:
        plan = self._vocabulary.spell(text)
        if plan is not None and len(plan) <= self._left:
            self.mask[tokens] = True
            self._endings.append((tokens, text))


def _can_differ(kind: Kind) -> bool:
    """Whether the lexeme can end here, and with some suffix is like a new name."""
    place, terminal, state = kind.spot
    ends = [(place.run(suffix), state.run(suffix)) for suffix in _SUFFIXES[1:]]
    return place.ends_as(terminal) and any(
        at and at.ends_as(terminal) and left and left.free for at, left in ends
    )


def _finishes(cursor: Cursor, text: bytes) -> bool:
    after = cursor.read(text)
    return after is not None and after.is_complete


def _exchanged(text: bytes, old: bytes, new: bytes) -> bytes:
    """An ending may have to declare the name that it follows."""
    if not old[:1].isalpha() or old not in text:
        return text
    return re.sub(rb"(?<![A-Za-z])%s(?![A-Za-z])" % re.escape(old), lambda _: new, text)


def _adapted(cursor: Cursor, text: bytes, sample: bytes, lexeme: bytes) -> Iterator[bytes]:
    """The ending `text`, which follows the lexeme `sample`, made to follow another."""
    for suffix in _SUFFIXES:
        if _finishes(cursor, adapted := suffix + text.replace(sample, lexeme + suffix)):
            yield adapted
            return
