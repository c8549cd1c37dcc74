"""Endings: a plan of the search, written out, and read back before it is trusted.

The search sees the grammar and the pruners. It does not see how lexemes meet, an automaton on the
whole text, or what a vocabulary can spell. If its plans fail on one of those, we make a *detour*:
we write a little of our own, such as a word that is owed, and search again from there.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from chopchop.automata.texts import ALL_BYTES
from chopchop.engine.cursor import Cursor
from chopchop.syntax.spelling import Speller, representatives
from chopchop.tokens.trie import ROOT
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.effort import Effort
from chopchop.witness.plans import Plan, Tail
from chopchop.witness.search import Search
from chopchop.witness.writing import written_out

_PLANS = 6
"""Plans that are read back at the text's own end. Later ones tend to fail for the same reason."""
_MENDED_PLANS = 2
"""One plan with the old tail, and if that fails, one without."""
_SHORT_PATIENCE = 200
"""For a search that is one of many: for a second plan, or after a detour."""
_STEPS_PER_DETOUR = 50
_MOST_DETOURS = 400
_SMALL_VOCABULARY = 2_000
"""Up to this size every token is tried as a detour. In a larger one, only single bytes are."""
_LEXEMES_PER_STEP = 2
"""A plan shares its repeated parts, so it can be far too long to write out. This is the charge."""


class Ending(NamedTuple):
    """Bytes that finish a text, and if they are known, the parts that follow its open rules."""

    text: bytes
    tail: Tail | None = None


Fits = Callable[[bytes], bool]
"""Whether a text is short enough. One that is not is never read back, which would cost the most."""


def any_length(text: bytes) -> bool:
    return True


def ending(cursor: Cursor, effort: Effort, fits: Fits = any_length) -> Ending | None:
    """An ending, or else the first plan, unchecked, if that is already too long."""

    def pieces() -> list[bytes]:
        return [bytes((byte,)) for byte in representatives(ALL_BYTES, ALL_BYTES)]

    return _Attempt(cursor.engine.speller, effort, lambda text: True, pieces).ending(cursor, fits)


def mended_ending(
    cursor: Cursor, tail: Tail, effort: Effort, fits: Fits = any_length
) -> Ending | None:
    """A quick try: new text for the innermost rules, and then the `tail` of an earlier ending."""
    patience = min(effort.patience, _SHORT_PATIENCE)
    search = Search(cursor.engine, cursor.engine.speller, patience, effort, tail)
    for found in _proposals(cursor, search, patience, _MENDED_PLANS):
        if found and not fits(found.text):
            break
        if found and cursor.is_finished_by(found.text):
            return found
    return None


def spellable_ending(
    cursor: Cursor, vocabulary: Vocabulary, effort: Effort, fits: Fits
) -> Ending | None:
    """The same as `ending`, in bytes that the vocabulary can spell."""
    if (found := ending(cursor, effort, fits)) is None or vocabulary.spell(found.text) is not None:
        return found
    # The vocabulary cannot spell that ending, so the search is held to the bytes that it has.
    trie, engine = vocabulary.index.trie, cursor.engine
    single_bytes = [trie.byte[node] for node in trie.children(ROOT) if trie.token[node] >= 0]

    def pieces() -> list[bytes]:
        is_small = len(vocabulary) <= _SMALL_VOCABULARY
        return [data for data in vocabulary.tokens if data and (is_small or len(data) == 1)]

    def can_spell(text: bytes) -> bool:
        return vocabulary.spell(text) is not None

    for alphabet in dict.fromkeys([sum(1 << byte for byte in single_bytes), trie.alphabet]):
        speller = Speller(engine.lexer, engine.limits, alphabet)
        if (found := _Attempt(speller, effort, can_spell, pieces).ending(cursor, fits)) is not None:
            return found
    return None


class _Attempt:
    """Looks for an ending that is `usable`. A detour may write any one of the `pieces`."""

    def __init__(
        self,
        speller: Speller,
        effort: Effort,
        usable: Callable[[bytes], bool],
        pieces: Callable[[], Sequence[bytes]],
    ) -> None:
        self._speller, self._effort, self._usable, self._pieces = speller, effort, usable, pieces
        self._detours: deque[tuple[bytes, Cursor]] = deque()

    def ending(self, cursor: Cursor, fits: Fits) -> Ending | None:
        if cursor.is_complete:
            return Ending(b"")
        patience, has_plan = self._effort.patience, False
        for found in self._planned(cursor, patience, _SHORT_PATIENCE, _PLANS):
            has_plan = True
            if found and not fits(found.text):
                return found
            if found and self._usable(found.text) and (after := cursor.read(found.text)):
                if after.is_complete:
                    return found
                self._insert_what_is_owed(cursor, found.text)
        if not has_plan:
            return None
        self._add_detours(b"", cursor)
        if (text := self._after_detours()) is not None:
            return Ending(text)
        # A patient search for other plans comes last, since it often runs to its limit.
        for found in self._planned(cursor, patience, patience, _PLANS):
            if found and self._usable(found.text) and cursor.is_finished_by(found.text):
                return found
        self._effort.gave_up = True
        return None

    def _after_detours(self) -> bytes | None:
        """Takes the detours breadth first, on no more than a part of the effort."""
        effort, patience = self._effort, self._effort.patience
        most_spent = effort.spent + 2 * patience
        for _ in range(min(_MOST_DETOURS, patience // _STEPS_PER_DETOUR)):
            if not self._detours or effort.spent > most_spent:
                break
            written, cursor = self._detours.popleft()
            if cursor.is_complete:
                return written
            for found in self._planned(cursor, min(patience, _SHORT_PATIENCE), 0, 1):
                if (
                    found
                    and self._usable(written + found.text)
                    and cursor.is_finished_by(found.text)
                ):
                    return written + found.text
                self._add_detours(written, cursor)
        return None

    def _planned(
        self, cursor: Cursor, patience: int, later_patience: int, count: int
    ) -> Iterator[Ending | None]:
        search = Search(cursor.engine, self._speller, patience, self._effort, None)
        return _proposals(cursor, search, later_patience, count)

    def _add_detours(self, written: bytes, cursor: Cursor) -> None:
        if len(self._detours) < _MOST_DETOURS:
            pieces = [*_owed(cursor), *self._pieces()]
            self._effort.spend_on_reading(len(pieces))
            for piece in pieces:
                if after := cursor.read(piece):
                    self._detours.append((written + piece, after))

    def _insert_what_is_owed(self, cursor: Cursor, text: bytes) -> None:
        """Adds a detour for each place in `text` where the words that are owed can stand."""
        at: Cursor | None = cursor
        for cut in range(len(text) + 1):
            if at is None or len(self._detours) >= _MOST_DETOURS or not self._effort.spend(1):
                return
            for owed in _owed(at):
                if after := at.read(owed):
                    self._detours.append((text[:cut] + owed, after))
            at = at.read(text[cut : cut + 1])


def _proposals(
    cursor: Cursor, search: Search, later_patience: int, count: int
) -> Iterator[Ending | None]:
    """The first `count` plans as texts that are yet to be read back, or `None` for no text."""
    with closing(search):
        for plan in islice(search.plans(cursor.readings, later_patience), count):
            if not search.effort.spend(plan.count // _LEXEMES_PER_STEP):
                return
            yield _written(cursor, plan, search.speller)
            search.effort.spend_on_reading(plan.cost)  # Only a plan that failed leads back here.


def _written(cursor: Cursor, plan: Plan, speller: Speller) -> Ending | None:
    lexemes = plan.lexemes()
    reading = next(r for r in cursor.readings if r.lexer_state is lexemes[0].lexer_state)
    context = reading.before.context
    text = written_out(lexemes, speller, context, reading.text if context else b"")
    return None if text is None else Ending(text, plan.tails(lexemes))


def _owed(cursor: Cursor) -> list[bytes]:
    """Texts that the automaton on the whole text still wants to see, if there are any."""
    example = None if cursor.whole.accepting else cursor.whole.texts.example()
    # Where no space can stand between its words, they may be run together or listed.
    ways = [example.replace(b" ", between) for between in (b" ", b"", b",")] if example else []
    return list(dict.fromkeys(filter(None, ways)))
