"""`Matcher`: the state of one sequence of tokens."""

from __future__ import annotations

import warnings
from copy import copy
from operator import index
from typing import NamedTuple

import numpy as np

from chopchop.engine.cursor import Cursor
from chopchop.errors import BudgetError, ChopChopError
from chopchop.tokens.masks import Mask, Masker
from chopchop.tokens.trie import ROOT
from chopchop.tokens.vocabulary import Vocabulary
from chopchop.witness.budget import Outlook, quick_steps
from chopchop.witness.endings import ending_tokens
from chopchop.witness.search import Effort
from chopchop.witness.vetting import Vetting

_SPACE = 0x20
_VETTED_FIRST_TOKENS = 300


class _Step(NamedTuple):
    """The state after a token. Steps are immutable and linked, so forks share their past."""

    previous: _Step | None
    data: bytes
    cursor: Cursor
    tokens: int
    ended: bool = False
    drops_space: bool = False
    outlook: Outlook | None = None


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
        self._lock, self._max_tokens = cursor.engine.lock, max_tokens
        self._cached_masker: Masker | None = None
        self._step = _Step(None, prefix, cursor, 0, drops_space=drops_space)
        self._tried: tuple[_Step, int, _Step | None] | None = None
        self._vetted: tuple[_Step, Vetting] | None = None
        if max_tokens is None:
            return
        if (plan := self.witness()) is None:
            warnings.warn(
                "found no accepted text within Limits.witness_steps, so max_tokens cannot be "
                "promised: the masks will keep to it as soon as one is found",
                stacklevel=3,
            )
        elif len(plan) > max_tokens:
            raise BudgetError(len(plan), max_tokens)
        self._step = self._step._replace(outlook=Outlook.of(plan, max_tokens))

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
        if self._step.outlook and not step.ended:
            with self._lock:
                step = step._replace(outlook=self._outlook_after(self._step.outlook, token, step))
        self._step = step

    def mask(self) -> Mask:
        """`allows`, for every id of the vocabulary."""
        step, vocabulary = self._step, self.vocabulary
        with self._lock:
            if step.ended or step.tokens == self._max_tokens:
                mask = np.zeros(len(vocabulary), np.bool_)
            elif step.outlook and step.outlook.plan is not None:
                mask = self._vetting(step.outlook.plan).mask.copy()
            else:
                mask = self._plain_mask()
            for token in vocabulary.end_tokens if step.cursor.is_complete else ():
                mask[token] = True
        return mask

    def witness(self, patience: int | None = None) -> list[int] | None:
        """Tokens that finish the text, without an end token, or `None` if none were found.

        `patience` takes the place of `Limits.witness_steps`.
        """
        step = self._step
        if step.outlook and step.outlook.plan is not None:
            return list(step.outlook.plan)
        with self._lock:
            return self._search(step, patience)

    def fork(self) -> Matcher:
        """An independent matcher in the same state."""
        return copy(self)

    def __deepcopy__(self, memo: dict[int, object]) -> Matcher:
        return self.fork()

    def after(self, data: bytes) -> Matcher | None:
        """A fork that has read `data`, which counts as no token, or `None` if it cannot."""
        step, fork = self._step, self.fork()
        with self._lock:
            if not data or step.ended or (cursor := step.cursor.read(data)) is None:
                return None if data else fork
            step = step._replace(data=step.data + data, cursor=cursor, drops_space=False)
            fork._step = step._replace(outlook=step.outlook and self._looked(step))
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
            return _Step(step, b"", step.cursor, step.tokens + 1, ended=True) if complete else None
        if (data := self._bytes(step, token)) is None or step.ended:
            return None
        if step.tokens == self._max_tokens or (cursor := step.cursor.read(data)) is None:
            return None
        plan = step.outlook.plan if step.outlook else None
        if plan is not None and plan[:1] != (token,) and not self._vetting(plan).mask[token]:
            return None
        return _Step(step, data, cursor, step.tokens + 1)

    def _bytes(self, step: _Step, token: int) -> bytes | None:
        tokens = self.vocabulary.tokens
        data = tokens[token] if 0 <= token < len(tokens) else None
        return data.removeprefix(b" ") if data and step.drops_space else data

    @property
    def _masker(self) -> Masker:
        if self._cached_masker is None:
            self._cached_masker = self._step.cursor.engine.masker(self.vocabulary._index)
        return self._cached_masker

    def _plain_mask(self) -> Mask:
        step, trie = self._step, self.vocabulary._index.trie
        mask = self._masker.mask(step.cursor, ROOT)
        if step.drops_space and (space := trie.child(ROOT, _SPACE)) >= 0:
            mask &= ~trie.spaced
            mask |= self._masker.mask(step.cursor, space)
        if trie.first_twin:
            mask[trie.twins[0]] = mask[trie.twins[1]]
        return mask

    def _search(self, step: _Step, patience: int | None = None) -> list[int] | None:
        effort = Effort(index(patience or step.cursor.engine.limits.witness_steps))
        plan = ending_tokens(step.cursor, self.vocabulary, effort)
        if plan and step.drops_space:
            text = self.vocabulary._text(plan)
            spaced = self.vocabulary.spell(b" " + text)
            if text[0] == _SPACE or (spaced and len(spaced) < len(plan)):
                return spaced
        return plan

    def _left(self, step: _Step) -> int:
        return (self._max_tokens or 0) - step.tokens

    def _looked(self, step: _Step, patience: int | None = None) -> Outlook:
        return Outlook.of(self._search(step, patience), self._left(step))

    def _outlook_after(self, outlook: Outlook, token: int, step: _Step) -> Outlook:
        held, free = outlook
        if held is None and not free:  # A search that fails is dear, and one follows each token.
            return self._looked(step, quick_steps(step.cursor.engine.limits))
        if held is None:
            return Outlook(None, free - 1) if free > 1 else self._looked(step)
        if held[:1] == (token,):
            return Outlook(held[1:], 0)
        return Outlook.of(self._vetting(held).plan_after(token, step.cursor), self._left(step))

    def _vetting(self, plan: tuple[int, ...]) -> Vetting:
        step, trie = self._step, self.vocabulary._index.trie
        if self._vetted is None or self._vetted[0] is not step:
            vetting = Vetting(step.cursor, self.vocabulary, plan, self._left(step) - 1)
            if step.drops_space:
                for token in self._plain_mask().nonzero()[0][:_VETTED_FIRST_TOKENS].tolist():
                    if after := step.cursor.read(self._bytes(step, token) or b""):
                        vetting.vet_one(token, after)
            else:
                vetting.vet_all(self._masker)
                vetting.mask[trie.twins[0]] = vetting.mask[trie.twins[1]]
            vetting.mask[list(plan[:1])] = True
            self._vetted = (step, vetting)
        return self._vetted[1]
