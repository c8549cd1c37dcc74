"""The mask near the end of a budget: a token is allowed only if an ending after it fits."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from chopchop.constraint.cursor import Cursor, Thread
from chopchop.constraint.masks import Mask, Masker
from chopchop.constraint.rows import Row
from chopchop.constraint.search import Effort
from chopchop.constraint.trie import ROOT
from chopchop.constraint.vocabulary import Vocabulary
from chopchop.constraint.walks import Spot
from chopchop.constraint.witness import ending, ending_tokens
from chopchop.space.states import State
from chopchop.syntax.rules import IGNORED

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


class _Kind(NamedTuple):
    """Tokens that end in one spot after one row. Their lexeme starts with `written`."""

    row: Row
    initial: State
    counting: State | None
    """The automaton before the token, if the spot has one that is only alike nearby."""
    spot: Spot
    written: bytes
    tokens: list[tuple[int, int]]
    """Each with the index of its first byte in the lexeme."""


class Vetting:
    """The mask at one position near the end. `left` tokens may follow the one that is chosen.

    Endings that have served other tokens are tried before any search, and the searches are bounded.
    Tokens that span several lexemes come last, since their text can be written without them.
    """

    def __init__(
        self, cursor: Cursor, vocabulary: Vocabulary, plan: tuple[int, ...], left: int
    ) -> None:
        self._cursor, self._vocabulary, self._left = cursor, vocabulary, left
        planned = b"".join(vocabulary.tokens[token] or b"" for token in plan)
        longest = len(planned) + _BYTES_PER_TOKEN * (left - len(plan) + 2)
        self._effort = Effort(_PATIENCE, longest)
        self._steps = min(_STEPS_PER_SPARE_TOKEN * (left - len(plan) + 4), _MOST_STEPS)
        """The effort after which endings are only guessed, and no longer searched for."""
        self._is_short_of_room = left - len(plan) < _ROOM
        self._planned = list(dict.fromkeys(planned[cut:] for cut in range(4)))
        self._tails: dict[object, list[tuple[bytes, bytes]]] = {}
        """For each terminal, the latest endings that served, each with its lexeme."""
        self._found: dict[object, bytes | None] = {}
        self._endings: dict[int, bytes] = {}
        self._sampled: list[tuple[_Kind, bytes, bytes]] = []
        self.mask: Mask = np.zeros(len(vocabulary), np.bool_)

    def vet_all(self, masker: Masker) -> None:
        threads = self._cursor.threads
        rows = [t.row for t in threads] + [t.ended(e) for t in threads for e, _ in t.place.endings]
        seeds = {seed for row in rows if row for seed in row.seeds}

        def turn(kinds: list[_Kind]) -> tuple[bool, int]:
            """Vocabularies list their commonest tokens first."""
            return not seeds.issuperset(kinds[0].row.seeds), min(kinds[0].tokens)[0]

        most = self._steps
        for kinds in sorted(self._families(masker), key=turn):
            share = _STEPS_FOR_LATER_LEXEME if turn(kinds)[0] else _STEPS_FOR_NEXT_LEXEME
            self._steps = min(self._effort.spent + share, most)
            for kind in self._unsampled(kinds):
                self._vet(kind)

    def _families(self, masker: Masker) -> list[list[_Kind]]:
        """The kinds of each automaton after each row, in the order of their first tokens."""
        families: dict[object, dict[Spot, _Kind]] = {}
        longest = self._vocabulary._index.trie.longest
        for scan, row, initial, thread in masker.allowed(self._cursor, ROOT):
            reached = (thread and thread.state(initial)) or initial
            counting = None if reached.horizon(longest) is reached else reached
            for walk, start in masker.walks(scan):
                for spot, tokens in walk.items():
                    kinds = families.setdefault((row, initial, thread, spot.terminal), {})
                    if spot not in kinds:
                        written = thread.text if thread else b""
                        kinds[spot] = _Kind(row, initial, counting, spot, written, [])
                    kinds[spot].tokens.extend(zip(tokens, repeat(start)))
        return [sorted(kinds.values(), key=lambda k: min(k.tokens)) for kinds in families.values()]

    def _unsampled(self, kinds: list[_Kind]) -> list[_Kind]:
        """A name that only starts like a keyword or another name goes with the new names."""
        main = max(kinds, key=lambda kind: len(kind.tokens))
        is_name = main.spot.state.free and _can_differ(main) and len(main.tokens) > _ALIKE
        if not (is_name and main.row.expected(main.spot.terminal).reads):
            return kinds
        others = [token for k in kinds if k is not main and _can_differ(k) for token in k.tokens]
        if not self._vet_by_sample(main._replace(tokens=others + main.tokens), main.tokens):
            return kinds
        return [kind for kind in kinds if not _can_differ(kind) or self._is_tight(kind)]

    def _is_tight(self, kind: _Kind) -> bool:
        """Whether a few tokens were refused by a sample, though an ending of their own may fit."""
        return len(kind.tokens) <= _ALIKE and not any(self.mask[token] for token, _ in kind.tokens)

    def vet_one(self, token: int, cursor: Cursor) -> None:
        if (text := self._ending(cursor, None)) is not None:
            self._admit([token], text)

    def plan_after(self, token: int, cursor: Cursor) -> list[int] | None:
        """The shortest ending at hand after an allowed token."""
        vocabulary = self._vocabulary
        plans = [vocabulary.spell(text) for text in self._endings_after(token, cursor)]
        patience = _PATIENCE if plans else cursor.engine.limits.witness_steps
        plans.append(ending_tokens(cursor, vocabulary, Effort(patience)))
        return min((plan for plan in plans if plan is not None), key=len, default=None)

    def _endings_after(self, token: int, cursor: Cursor) -> Iterator[bytes]:
        token = self._vocabulary._index.trie.first_twin.get(token, token)
        if token in self._endings:
            yield self._endings[token]
        for kind, sample, text in self._sampled:
            if (start := dict(kind.tokens).get(token)) is not None:
                yield from _adapted(cursor, text, sample, self._lexeme(kind, token, start))

    def _vet(self, kind: _Kind) -> None:
        row, terminal = kind.row, kind.spot.terminal
        tokens = sorted(kind.tokens)
        unread = terminal is IGNORED or not row.expected(terminal).reads
        if unread and not kind.counting and self._cursor.whole.free:
            if (text := self._ending_of(kind, *tokens[0])) is not None:
                self._admit([token for token, _ in tokens], text)
            return
        if len(tokens) > _ALIKE and self._vet_by_sample(kind, tokens):
            return
        for token, start in tokens[: _ALIKE * 4]:
            if not self.mask[token] and (text := self._ending_of(kind, token, start)) is not None:
                self._admit([token], text)

    def _vet_by_sample(self, kind: _Kind, tokens: list[tuple[int, int]]) -> bool:
        """A new name or a string: the ending of one of `tokens` serves the whole kind."""
        data, ids = self._vocabulary.tokens, np.array([token for token, _ in kind.tokens])
        lengths = self._vocabulary._index.trie.lengths[ids]
        if (text := self._ending_of(kind, *tokens[-1])) is None:
            return True
        sample = self._lexeme(kind, *tokens[-1])
        for token, start in (tokens[0], tokens[len(tokens) // 2], kind.tokens[lengths.argmax()]):
            after = self._cursor.read(data[token] or b"")
            if not after or not [*_adapted(after, text, sample, self._lexeme(kind, token, start))]:
                return False
        if (spelled := self._vocabulary.spell(text)) is not None:
            uses = text.count(sample)
            worst = len(spelled) + 4 + uses * (len(kind.written) + lengths + 4)
            self.mask[ids[worst <= self._left]] = True
            self._sampled.append((kind, sample, text))
        return True

    def _lexeme(self, kind: _Kind, token: int, start: int) -> bytes:
        return kind.written + (self._vocabulary.tokens[token] or b"")[start:]

    def _ending_of(self, kind: _Kind, token: int, start: int) -> bytes | None:
        """Finishes the token's lexeme in the shortest way, so that its prefixes share the rest."""
        row, (place, terminal, near) = kind.row, kind.spot
        engine, lexeme = self._cursor.engine, self._lexeme(kind, token, start)
        whole = self._cursor.whole.run(self._vocabulary.tokens[token] or b"")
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
        if thrifty := self._effort.spent >= self._steps:
            tails = [*tails[:1], self._planned[0]]
        else:
            tails += [*self._planned, *(tail for tail, _ in latest)]
        for tail in dict.fromkeys(tails):
            self._effort.spent += 1 + len(tail) // _BYTES_PER_STEP
            if _finishes(cursor, tail):
                break
        else:
            found = None if thrifty else ending(cursor, self._effort)
            if found is None:
                return None
            tail = found
        for recent in (own, latest):
            others = [entry for entry in recent if _exchanged(*entry, lexeme) != tail]
            recent[:] = [(tail, lexeme), *others][:_TAILS]
        return tail

    def _admit(self, tokens: list[int], text: bytes) -> None:
        plan = self._vocabulary.spell(text)
        if plan is not None and len(plan) <= self._left:
            self.mask[tokens] = True
            self._endings.update(dict.fromkeys(tokens, text))


def _can_differ(kind: _Kind) -> bool:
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
