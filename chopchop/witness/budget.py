"""The budget: under `max_tokens`, a token is allowed if an ending after it is found, and fits.

A matcher holds one such ending, its *witness*. Suppose that the text is `f(1` and the witness `)`.
The token `)` follows the witness, and needs no work. After `2`, the same witness still ends the
text, which one reading shows. Only after a token such as ` +` is a new ending searched for,
and at first only for its innermost rules: the rest of the old one usually still serves.
"""

from __future__ import annotations

from enum import Enum, auto
from time import thread_time
from typing import NamedTuple

from chopchop.engine.cursor import Cursor
from chopchop.limits import Limits
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.effort import Effort
from chopchop.witness.endings import Fits, any_length, mended_ending, spellable_ending
from chopchop.witness.plans import Tail

_PATIENCE_PER_TOKEN = 2_000
"""The patience of a search that may be made at every token. `Limits.witness_steps` caps it."""
_PATIENCE_PER_BYTE = 20
"""It grows with the witness that is held, since the next one is likely to be as long."""
_RETRIES, _RETRY_PATIENCE, _SHORTER = 2, 400, 0.75
"""An ending that is too long is searched for again so often, each time within this share of it."""
_FAR_TOKENS, _FAR_WITNESSES = 96, 3
"""The end is far while this many tokens are left, beyond this many times the witness's own."""


class Witness(NamedTuple):
    """An ending that is known to finish the text, and the fewest tokens that spell it."""

    text: bytes
    tokens: tuple[int, ...]
    tail: Tail | None = None


class NoWitness(Enum):
    NONE_FITS = auto()
    """There is no ending, or the shortest one that was found is too long."""
    GAVE_UP = auto()
    """The search ran out of steps, so there may be an ending."""


def quick_steps(limits: Limits) -> int:
    """The patience of a search that is one of many."""
    return min(_PATIENCE_PER_TOKEN, limits.witness_steps)


def search(
    cursor: Cursor,
    vocabulary: Vocabulary,
    effort: Effort,
    drops_space: bool = False,
    fits: Fits = any_length,
) -> Witness | None:
    """A new witness. With `drops_space`, its first token loses a space that it starts with.

    A text that `fits` refuses is unchecked, and only shows that an ending would be too long.
    """
    if (found := spellable_ending(cursor, vocabulary, effort, fits)) is None:
        return None
    tokens = vocabulary.spell(found.text) or []
    if found.text and drops_space:
        spaced = vocabulary.spell(b" " + found.text)
        if found.text.startswith(b" ") or (spaced and len(spaced) < len(tokens)):
            return None if spaced is None else Witness(found.text, tuple(spaced), found.tail)
    return Witness(found.text, tuple(tokens), found.tail)


def _joins_a_word(cursor: Cursor, ending: bytes) -> bool:
    """After `f(x`, the ending `0)` would make another name, which is found out only late."""
    lexeme = cursor.readings[0].text_key
    return isinstance(lexeme, bytes) and lexeme[-1:].isalnum() and ending[:1].isalnum()


class Budget:
    """Finds a witness after each candidate for one position, where `left` tokens are left."""

    def __init__(self, vocabulary: Vocabulary, held: Witness, left: int, limits: Limits) -> None:
        self.vocabulary, self.held = vocabulary, held
        self.room = left - 1
        """The tokens that an ending may have, after the candidate."""
        self.is_far = left > _FAR_TOKENS + _FAR_WITNESSES * len(held.tokens)
        """Whether so much is left that one token is not expected to use it up."""
        self.patience = min(
            _PATIENCE_PER_TOKEN + _PATIENCE_PER_BYTE * len(held.text), limits.witness_steps
        )
        self.steps = 0
        """The work that has been done here, in steps of a search."""
        self.failures = 0
        """The searches here that found nothing that fits."""
        self.seconds = 0.0
        """The CPU time of those searches."""
        self._first: tuple[int, Cursor, Witness | NoWitness] | None = None
        self._known: dict[tuple[object, ...], Witness | NoWitness] = {}

    def after_token(
        self, token: int, data: bytes, cursor: Cursor, patience: int
    ) -> Witness | NoWitness:
        """The witness after `token`, whose bytes `data` have led to `cursor`."""
        text, tokens, tail = self.held
        if tokens and tokens[0] == token:
            return Witness(text[len(data) :], tokens[1:], tail)
        if text.startswith(data) and (rest := self._if_it_fits(text[len(data) :], tail)):
            return rest
        # A witness has no space that it can do without, and the token may begin it but for one.
        if (bare := data.lstrip()) and bare != data and text.startswith(bare):
            rest = self._if_it_fits(text[len(bare) :], tail)
            if rest and cursor.is_finished_by(rest.text):
                return rest
        return self.after(cursor, patience)

    def after(self, cursor: Cursor, patience: int) -> Witness | NoWitness:
        """Tokens that lead to the same situation, as most do inside a string, share one answer."""
        self.steps += 1
        if cursor.is_complete:
            return Witness(b"", ())
        if self.room == 0:
            return NoWitness.NONE_FITS
        if self._first is None:  # Mostly there is no second candidate, and a key costs pruner runs.
            self._first = (patience, cursor, self._ending(cursor, patience))
            return self._first[2]
        if not self._known:
            self._known[self._first[0], *self._first[1].situation()] = self._first[2]
        if (found := self._known.get(key := (patience, *cursor.situation()))) is None:
            found = self._known[key] = self._ending(cursor, patience)
        return found

    def _ending(self, cursor: Cursor, patience: int) -> Witness | NoWitness:
        start, longest = thread_time(), self.room * self.vocabulary.index.trie.longest
        quick, full = Effort(patience, longest), Effort(patience, longest)
        if _joins_a_word(cursor, self.held.text):
            mended = self._mended(cursor, quick) or self._reused(cursor, quick)
        else:
            mended = self._reused(cursor, quick) or self._mended(cursor, quick)
        found = mended or self._searched(cursor, full)
        self.steps += quick.spent + full.spent
        self.seconds += 0 if isinstance(found, Witness) else thread_time() - start
        return found

    def _reused(self, cursor: Cursor, effort: Effort) -> Witness | None:
        text, tokens, tail = self.held
        if not text or len(tokens) > self.room:
            return None
        effort.spend_on_reading(len(text))
        if not cursor.is_finished_by(text):
            return None
        # At the very start of a text, the held tokens may spell a space that is then dropped.
        return self.held if self.vocabulary.text(tokens) == text else self._if_it_fits(text, tail)

    def _mended(self, cursor: Cursor, effort: Effort) -> Witness | None:
        found = self.held.tail and mended_ending(cursor, self.held.tail, effort, self._may_fit)
        return self._if_it_fits(*found) if found else None

    def _searched(self, cursor: Cursor, effort: Effort) -> Witness | NoWitness:
        """The first ending that is found need not be the shortest, so a shorter one is sought."""
        found = search(cursor, self.vocabulary, effort, fits=self._may_fit)
        failure = NoWitness.GAVE_UP if found is None and effort.gave_up else NoWitness.NONE_FITS
        for _ in range(_RETRIES):
            if found is None or len(found.tokens) <= self.room:
                break
            retry = Effort(min(effort.patience, _RETRY_PATIENCE), int(len(found.text) * _SHORTER))
            found = search(cursor, self.vocabulary, retry, fits=self._may_fit)
            self.steps += retry.spent
        if found is not None and len(found.tokens) <= self.room:
            return found
        self.failures += 1
        return failure

    def _may_fit(self, text: bytes) -> bool:
        return len(text) <= self.room or len(self.vocabulary.spell(text) or ()) <= self.room

    def _if_it_fits(self, text: bytes, tail: Tail | None) -> Witness | None:
        if (tokens := self.vocabulary.spell(text)) is None or len(tokens) > self.room:
            return None
        return Witness(text, tuple(tokens), tail)
