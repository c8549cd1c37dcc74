"""`Matcher`: the state of one sequence of tokens."""

from __future__ import annotations

from copy import copy
from operator import index
from typing import NamedTuple

import numpy as np

from chopchop.constraint.cursor import Cursor
from chopchop.constraint.masks import Mask, Masker
from chopchop.constraint.trie import ROOT
from chopchop.constraint.vocabulary import Vocabulary
from chopchop.constraint.witness import ending_tokens
from chopchop.errors import ChopChopError

_SPACE = 0x20


class _Step(NamedTuple):
    """The state after a token. Steps are immutable and linked, so forks share their past."""

    previous: _Step | None
    data: bytes
    cursor: Cursor
    tokens: int
    ended: bool
    drops_space: bool


class Matcher:
    """Made by `Constraint.matcher`. Use one matcher from one thread at a time."""

    def __init__(
        self,
        cursor: Cursor,
        vocabulary: Vocabulary,
        prefix: bytes,
        drops_space: bool,
        max_tokens: int | None,
    ) -> None:
        self.vocabulary = vocabulary
        self._lock = cursor.engine.lock
        self._masker: Masker | None = None
        self._step = _Step(None, prefix, cursor, 0, False, drops_space)
        self._tried: tuple[_Step, int, _Step | None] | None = None

    @property
    def is_complete(self) -> bool:
        """Whether the text so far is accepted."""
        with self._lock:
            return self._step.cursor.is_complete

    @property
    def text(self) -> bytes:
        """The text so far, with the prefix."""
        pieces = []
        step: _Step | None = self._step
        while step:
            pieces.append(step.data)
            step = step.previous
        return b"".join(reversed(pieces))

    @property
    def ignored_run(self) -> int:
        """The bytes of white space, comments and other ignored text that the text ends in."""
        return self._step.cursor.ignored_run

    def allows(self, token: int) -> bool:
        return self._next(token) is not None

    def advance(self, token: int) -> None:
        """Takes a token. One that is not allowed is an error, and changes nothing."""
        if (step := self._next(token)) is None:
            known = 0 <= token < len(self.vocabulary)
            what = repr(self.vocabulary.tokens[token] or "not text") if known else "unknown"
            raise ChopChopError(f"token {token} ({what}) is not allowed after {self.text[-40:]!r}")
        self._step = step

    def mask(self) -> Mask:
        """`allows`, for every id of the vocabulary."""
        step, vocabulary = self._step, self.vocabulary
        with self._lock:
            mask = np.zeros(len(vocabulary), np.bool_) if step.ended else self._text_mask(step)
            if step.cursor.is_complete:
                mask[list(vocabulary.end_tokens)] = True
        return mask

    def witness(self) -> list[int] | None:
        """Tokens that finish the text, without an end token, or `None` if none were found."""
        step = self._step
        with self._lock:
            tokens = ending_tokens(step.cursor, self.vocabulary)
        if (
            tokens
            and step.drops_space
            and self._bytes(step, tokens[0]) != self.vocabulary.tokens[tokens[0]]
        ):
            return self.vocabulary.spell(
                b"".join([b" ", *(self.vocabulary.tokens[t] or b"" for t in tokens)])
            )
        return tokens

    def fork(self) -> Matcher:
        """An independent matcher in the same state."""
        return copy(self)

    def after(self, data: bytes) -> Matcher | None:
        """A fork that has read `data`, which counts as no token, or `None` if it cannot."""
        step = self._step
        with self._lock:
            cursor = None if step.ended and data else step.cursor.read(data)
        if cursor is None:
            return None
        fork = self.fork()
        drops_space = step.drops_space and not data
        fork._step = step._replace(data=step.data + data, cursor=cursor, drops_space=drops_space)
        return fork

    def rollback(self, tokens: int = 1) -> None:
        """Takes back the last `tokens` tokens."""
        step: _Step | None = self._step
        for _ in range(tokens):
            step = step and step.previous
        if step is None or tokens < 0:
            raise ChopChopError(f"cannot take back {tokens} tokens of {self._step.tokens}")
        self._step = step

    def _next(self, token: int) -> _Step | None:
        step, tried = self._step, self._tried
        if tried and tried[0] is step and tried[1] == token:
            return tried[2]
        with self._lock:
            after = self._after(step, index(token))
        self._tried = (step, token, after)
        return after

    def _after(self, step: _Step, token: int) -> _Step | None:
        if token in self.vocabulary.end_tokens:
            complete = step.cursor.is_complete
            return _Step(step, b"", step.cursor, step.tokens + 1, True, False) if complete else None
        data = self._bytes(step, token)
        cursor = None if data is None or step.ended else step.cursor.read(data)
        return cursor and _Step(step, data or b"", cursor, step.tokens + 1, False, False)

    def _bytes(self, step: _Step, token: int) -> bytes | None:
        tokens = self.vocabulary.tokens
        data = tokens[token] if 0 <= token < len(tokens) else None
        return data.removeprefix(b" ") if data and step.drops_space else data

    def _text_mask(self, step: _Step) -> Mask:
        if self._masker is None:
            self._masker = Masker(step.cursor.engine, self.vocabulary._index)
        trie = self.vocabulary._index.trie
        mask = self._masker.mask(step.cursor, ROOT)
        if step.drops_space and (space := trie.child(ROOT, _SPACE)) >= 0:
            mask &= [not (data and data[0] == _SPACE) for data in self.vocabulary.tokens]
            mask |= self._masker.mask(step.cursor, space)
        mask[trie.twins[0]] = mask[trie.twins[1]]
        return mask
