"""A logits processor for `model.generate` and pipelines in transformers."""

import inspect
import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from transformers import LogitsProcessor

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.matcher import Matcher
from chopchop.decoding.strategies.caps import MAX_BLANK, MAX_IGNORED
from chopchop.decoding.templates import open_thought_closing
from chopchop.errors import ChopChopError
from chopchop.integrations.continuations import CappedVocabulary, Continuation
from chopchop.integrations.own_loops import OwnLoop
from chopchop.integrations.samplers import EngineSampler, UnknownSampler
from chopchop.integrations.scores import masked, on_cpu
from chopchop.integrations.transformers_calls import (
    RunningCall,
    as_ids,
    later_processors,
    running_call,
    saved_end_tokens,
)
from chopchop.tokens.vocabulary import Vocabulary

__all__ = ["ConstraintProcessor"]

_LAST_TOKENS = 16
"""Enough of a prompt, before the prefix, to hold an opening tag and the blanks after it."""


class _CallState(NamedTuple):
    """One call of `generate`: the length of its prompts, and a first state for each constraint."""

    prompt_length: int
    starts: list[Continuation]


class ConstraintProcessor(LogitsProcessor):
    """Lets a model write only texts that the constraint accepts.

        processor = ConstraintProcessor(constraint, tokenizer, max_tokens=100)
        model.generate(**inputs, logits_processor=[processor], max_new_tokens=100)

    `constraint` is one for all rows, or a list with one for each prompt. With `max_tokens`, and
    at least as many `max_new_tokens`, every row is an accepted text. `end_tokens` adds to those of
    the tokenizer and the model, and `prefix` is the start of the text, with which the prompt ends.
    One processor can serve any number of calls of `generate`, also at the same time.
    """

    supports_continuous_batching = False

    def __init__(
        self,
        constraint: Constraint | Sequence[Constraint],
        tokenizer: Any,
        max_tokens: int | None = None,
        *,
        end_tokens: int | Iterable[int] | None = None,
        prefix: str = "",
        max_ignored: int | None = MAX_IGNORED,
        max_blank: int | None = MAX_BLANK,
    ) -> None:
        constraints = list(constraint) if isinstance(constraint, Sequence) else [constraint]
        if not constraints or not all(isinstance(each, Constraint) for each in constraints):
            raise ChopChopError("the constraint must be a Constraint, or a list of one per prompt")
        self._constraints, self._max_tokens, self._prefix = constraints, max_tokens, prefix
        self._tokenizer = tokenizer
        ends = as_ids(end_tokens) | saved_end_tokens(tokenizer)
        self._vocabulary = Vocabulary.of(tokenizer).with_end_tokens(ends)
        self._capped = CappedVocabulary(self._vocabulary, max_ignored, max_blank)
        self._matchers: dict[tuple[frozenset[int], bool], list[Matcher]] = {}
        self._first_matchers(None)  # A wrong prefix or budget is an error here and now.
        self._calls: dict[int, _CallState] = {}
        """By the `id` of the call's configuration. An entry goes when its call does."""
        self._own_loop, self._lock = OwnLoop(), threading.Lock()

    def reset(self) -> None:
        """In a loop of your own, takes the next input as a new prompt, whatever it looks like."""
        self._own_loop = OwnLoop()

    def __call__(self, input_ids: torch.LongTensor, scores: torch.Tensor) -> torch.Tensor:
        caller = (frame := inspect.currentframe()) and frame.f_back
        del frame  # A frame that holds itself is freed only by the garbage collector.
        rows, call = input_ids.tolist(), running_call(caller)
        if call is None:
            with self._lock:
                states = self._own_loop.locate(rows, self._owners(rows), self._own_start)
                return _narrowed(scores, states, UnknownSampler())
        if call.is_foreign_draft:
            return scores  # Its ids mean other bytes. The model's own check of the draft is enough.
        length, starts = self._calls.get(id(call.config)) or self._begin(call, rows)
        pairs = zip(self._owners(rows), rows, strict=True)
        states = [starts[owner].after(row[length:]) for owner, row in pairs]
        return _narrowed(scores, states, call.sampler(later_processors(self, caller)))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_calls": {}, "_own_loop": OwnLoop(), "_lock": None, "_matchers": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _begin(self, call: RunningCall, prompts: list[list[int]]) -> _CallState:
        for owner, prompt in zip(self._owners(prompts), prompts, strict=True):
            self._refuse_open_thought(owner, prompt)
        starts = [self._start(matcher) for matcher in self._first_matchers(call)]
        self._calls[key := id(call.config)] = state = _CallState(len(prompts[0]), starts)
        weakref.finalize(call.config, self._calls.pop, key, None)
        return state

    def _own_start(self, owner: int, prompt: Sequence[int]) -> Continuation:
        self._refuse_open_thought(owner, prompt)
        return self._start(self._first_matchers(None)[owner])

    def _refuse_open_thought(self, owner: int, prompt: Sequence[int]) -> None:
        """Closing it here would put the tag among the new tokens, which must be the text alone."""
        prefix, constraint = self._prefix, self._constraints[owner]
        last = b"".join(map(self._spelling, prompt[-_LAST_TOKENS - len(prefix.encode()) :]))
        tag = open_thought_closing(last.decode(errors="ignore").removesuffix(prefix)).strip()
        if not tag or any(constraint.realizable(prefix + t + tag) for t in ("", "\n", "Hm.\n")):
            return
        if tag not in (constraint.without_judges().complete(prefix) or prefix):
            raise ChopChopError(
                f"the prompt ends in an open thought, and the constraint has no {tag}, so the "
                f"answer would be written inside the thought. Add {tag} to the prompt, or render "
                "it with enable_thinking=False. chopchop.generate does this itself, and its "
                "think_tokens lets the model think first."
            )

    def _spelling(self, token: int) -> bytes:
        """A tag may be a special token, which has a name and no bytes."""
        if not 0 <= token < len(self._vocabulary):
            return b""
        if (data := self._vocabulary.tokens[token]) is not None:
            return data
        name = getattr(self._tokenizer, "convert_ids_to_tokens", str)(token)
        return str(name).encode()

    def _start(self, matcher: Matcher) -> Continuation:
        if not matcher.vocabulary.end_tokens:
            raise ChopChopError(
                "neither the tokenizer nor the model has an end token. Pass end_tokens=."
            )
        return Continuation.start(matcher, self._capped)

    def _first_matchers(self, call: RunningCall | None) -> list[Matcher]:
        """One for each constraint. Calls differ in their end tokens, and in how they decode."""
        vocabulary = self._vocabulary
        ends = vocabulary.end_tokens.union(call.end_tokens if call else ())
        drops = vocabulary.drops_first_space and not (call and call.keeps_first_space)
        if (ends, drops) not in self._matchers:
            vocabulary, budget = vocabulary.with_end_tokens(ends), self._max_tokens
            self._matchers[ends, drops] = [
                each.matcher(vocabulary, budget, prefix=self._prefix, drop_first_space=drops)
                for each in self._constraints
            ]
        return self._matchers[ends, drops]

    def _owners(self, rows: list[list[int]]) -> list[int]:
        """The index of each row's constraint. A prompt's beams and samples are adjacent rows."""
        copies, surplus = divmod(len(rows), len(self._constraints))
        if surplus:
            raise ChopChopError(
                f"{len(self._constraints)} constraints do not fit a batch of {len(rows)} rows. "
                "Give one constraint, or one for each prompt."
            )
        return [row // copies for row in range(len(rows))]


def _narrowed(
    scores: torch.Tensor, states: list[Continuation], sampler: EngineSampler
) -> torch.Tensor:
    pairs = zip(states, on_cpu(scores), strict=True)
    return masked(scores, [state.narrowed(row, sampler) for state, row in pairs])
