"""The budget: under `max_tokens`, a token is allowed if an ending after it is found, and fits.

A matcher holds one such ending, its *witness*. Suppose that the text is `f(1` and the witness `)`.
The token `)` follows the witness, and needs no work. After `2`, the same witness still ends the
text, which one reading shows. Only after a token such as ` +` is a new ending searched for.
"""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from chopchop.engine.cursor import Cursor
from chopchop.limits import Limits
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.effort import Effort
from chopchop.witness.endings import ending_tokens

_PATIENCE_PER_TOKEN = 2_000
"""The patience of a search that may be made at every token. `Limits.witness_steps` caps it."""
_PATIENCE_PER_BYTE = 20
"""It grows with the witness that is held, since the next one is likely to be as long."""
_FAR_TOKENS, _FAR_WITNESSES = 96, 3
"""The end is far while this many tokens are left, beyond this many times the witness's own."""


class Witness(NamedTuple):
    """An ending that is known to finish the text, and the fewest tokens that spell it."""

    text: bytes
    tokens: tuple[int, ...]


class NoWitness(Enum):
    NONE_FITS = auto()
    """There is no ending, or the shortest one that was found is too long."""
    GAVE_UP = auto()
    """The search ran out of steps, so there may be an ending."""


def quick_steps(limits: Limits) -> int:
    """The patience of a search that is one of many."""
    return min(_PATIENCE_PER_TOKEN, limits.witness_steps)


def search(
    cursor: Cursor, vocabulary: Vocabulary, effort: Effort, drops_space: bool = False
) -> Witness | None:
    """A new witness. With `drops_space`, its first token loses a space that it starts with."""
    if (tokens := ending_tokens(cursor, vocabulary, effort)) is None:
        return None
    text = vocabulary.text(tokens)
    if text and drops_space:
        spaced = vocabulary.spell(b" " + text)
        if text.startswith(b" ") or (spaced and len(spaced) < len(tokens)):
            return None if spaced is None else Witness(text, tuple(spaced))
    return Witness(text, tuple(tokens))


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
        self._known: dict[tuple[object, ...], Witness | NoWitness] = {}

    def after_token(
        self, token: int, data: bytes, cursor: Cursor, patience: int
    ) -> Witness | NoWitness:
        """The witness after `token`, whose bytes `data` have led to `cursor`."""
        text, tokens = self.held
        if tokens and tokens[0] == token:
            return Witness(text[len(data) :], tokens[1:])
        if text.startswith(data) and (rest := self._if_it_fits(text[len(data) :])):
            return rest
        return self.after(cursor, patience)

    def after(self, cursor: Cursor, patience: int) -> Witness | NoWitness:
        """Tokens that lead to the same situation, as most do inside a string, share one answer."""
        self.steps += 1
        if cursor.is_complete:
            return Witness(b"", ())
        if self.room == 0:
            return NoWitness.NONE_FITS
        if (found := self._known.get(key := (patience, *cursor.situation()))) is None:
            effort = Effort(patience, self.room * self.vocabulary.index.trie.longest)
            found = self._reused(cursor, effort) or self._searched(cursor, effort)
            self._known[key] = found
            self.steps += effort.spent
        return found

    def _reused(self, cursor: Cursor, effort: Effort) -> Witness | None:
        text, tokens = self.held
        if not text or len(tokens) > self.room:
            return None
        effort.spend_on_reading(len(text))
        if not cursor.is_finished_by(text):
            return None
        # At the very start of a text, the held tokens may spell a space that is then dropped.
        return self.held if self.vocabulary.text(tokens) == text else self._if_it_fits(text)

    def _searched(self, cursor: Cursor, effort: Effort) -> Witness | NoWitness:
        found = search(cursor, self.vocabulary, effort)
        if found is not None and len(found.tokens) <= self.room:
            return found
        self.failures += 1
        return NoWitness.GAVE_UP if found is None and effort.gave_up else NoWitness.NONE_FITS

    def _if_it_fits(self, text: bytes) -> Witness | None:
        tokens = self.vocabulary.spell(text)
        return None if tokens is None or len(tokens) > self.room else Witness(text, tuple(tokens))
