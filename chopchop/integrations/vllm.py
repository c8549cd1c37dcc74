"""A logits processor for vLLM, with a constraint for each request that asks for one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.matcher import Matcher
from chopchop.decoding.strategies.caps import MAX_BLANK, MAX_IGNORED
from chopchop.decoding.strategies.truncation import Cutoffs
from chopchop.errors import BudgetError, ChopChopError
from chopchop.integrations.continuations import CappedVocabulary, Continuation
from chopchop.integrations.requests import requested_constraint
from chopchop.integrations.samplers import Best, EngineSampler, Sampled, TokenIds, UnknownSampler
from chopchop.integrations.scores import masked, on_cpu
from chopchop.integrations.thoughts import ThoughtTags
from chopchop.tokens.ranking import Scores
from chopchop.tokens.vocabulary import Vocabulary

__all__ = ["ConstraintProcessor"]

_log = logging.getLogger(__name__)

# Each of these would end a text that is not accepted, or go on after one that is.
_CONFLICTS = ("ignore_eos", "min_tokens", "stop", "structured_outputs", "thinking_token_budget")
_LAST_TOKENS = 8
"""Enough of a prompt's end to hold an opening tag and the blanks after it."""


@dataclass(slots=True)
class _ServedRequest:
    constraint: Constraint | None
    """None once the request has failed."""
    read: int
    """How many of its tokens, the prompt's included, lie before `state`."""
    filler: int
    """The token that a failed request repeats."""
    params: Any
    ends: set[int]
    state: Continuation | None = None
    """It is made at the first step, when the end of the prompt can be read."""


class ConstraintProcessor(LogitsProcessor):  # type: ignore[misc, unused-ignore]
    """Serve with `--logits-processors chopchop.integrations.vllm:ConstraintProcessor`.

    An exception here would stop the whole engine, and a processor cannot abort one request. So a
    request that fails is logged, and filled with a token that is no text until it ends for its
    length. A constrained request thus ends with "stop" only if its text is accepted.
    """

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        tokenizer = cached_tokenizer_from_config(vllm_config.model_config)
        if tokenizer is None:
            raise ChopChopError("constraints need the tokenizer. Do not skip its initialization.")
        self._vocabulary = Vocabulary.of(getattr(tokenizer, "transformers_tokenizer", tokenizer))
        tokens = self._vocabulary.tokens[: req_states.vocab_size]
        self._fillers = sorted(range(len(tokens)), key=lambda token: tokens[token] is not None)
        self._capped = CappedVocabulary(self._vocabulary, MAX_IGNORED, MAX_BLANK)
        mode = str(getattr(vllm_config.model_config, "logprobs_mode", ""))
        self._reports_processed_logits = mode.startswith("processed")
        structured = getattr(vllm_config, "structured_outputs_config", None)
        has_parser = bool(getattr(structured, "reasoning_parser", ""))
        self._thoughts = ThoughtTags(tokenizer, self._vocabulary) if has_parser else None
        self._states = req_states
        self._requests: dict[int, _ServedRequest] = {}

    @classmethod
    def validate_params(cls, sampling_params: Any) -> None:
        """Refuse a bad request when it is admitted. vLLM answers a ValueError with status 400."""
        try:
            constraint = requested_constraint(sampling_params.extra_args)
        except Exception as error:
            raise ValueError(f"chopchop: {error}") from error
        for name in _CONFLICTS if constraint else ():
            if getattr(sampling_params, name, None):
                raise ValueError(f"chopchop: {name} cannot be combined with a constraint")

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        self._requests.pop(req_idx, None)
        prompt_length = int(self._states.prompt_len.np[req_idx])
        stops = (t for t in sampling_params.all_stop_token_ids if 0 <= t < self._states.vocab_size)
        ends = {*self._vocabulary.end_tokens, *stops}
        filler = next((token for token in self._fillers if token not in ends), 0)
        request = _ServedRequest(None, prompt_length, filler, sampling_params, ends)
        try:
            request.constraint = requested_constraint(sampling_params.extra_args)
            if request.constraint is None:
                return False
        except Exception:
            _log.exception("a request's constraint could not start")
        self._requests[req_idx] = request
        return True

    def _first_state(self, request: _ServedRequest, history: torch.Tensor) -> Continuation:
        constraint = request.constraint
        assert constraint is not None
        vocabulary = self._vocabulary
        if self._thoughts is not None:
            last_tokens = history[: request.read][-_LAST_TOKENS:].tolist()
            constraint, vocabulary = self._thoughts.allowed(constraint, last_tokens)
        vocabulary = vocabulary.with_end_tokens(request.ends)
        room = len(history) - request.read
        budget = min(room, request.params.max_tokens or room) - 1  # The end token counts.
        return Continuation.start(self._matcher(constraint, vocabulary, budget), self._capped)

    def _matcher(self, constraint: Constraint, vocabulary: Vocabulary, budget: int) -> Matcher:
        # vLLM decodes a reply as the rest of its prompt, so a first space stays.
        try:
            return constraint.matcher(vocabulary, budget, drop_first_space=False)
        except BudgetError as error:
            _log.warning("%s. The request may end unfinished.", error)
            return constraint.matcher(vocabulary, drop_first_space=False)

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        if self._requests.keys().isdisjoint(ctx.idx_mapping_np.tolist()):
            return logits
        slots, offsets = ctx.expanded_idx_mapping.tolist(), ctx.expanded_local_pos.tolist()
        inputs, places = ctx.input_ids.tolist(), ctx.pos.tolist()
        asked = {}
        for row, slot in enumerate(slots):
            # A request's rows are adjacent: one after its committed tokens, then one per draft.
            committed = places[row] - offsets[row] + 1
            if slot in self._requests and committed >= self._states.prefill_len.np[slot]:
                asked[row] = slot, committed, inputs[row - offsets[row] + 1 : row + 1]
        if rows := list(asked):
            scores = logits[rows]
            pairs = zip(on_cpu(scores), asked.values(), strict=True)
            logits[rows] = masked(scores, [self._kept(row, *where) for row, where in pairs])
        return logits

    def _kept(self, scores: Scores, slot: int, committed: int, drafts: Sequence[int]) -> TokenIds:
        request = self._requests[slot]
        if request.constraint is not None:
            try:
                history = self._states.all_token_ids.gpu[slot]
                request.state = request.state or self._first_state(request, history)
                tokens = history[request.read : committed].tolist()
                request.state = request.state.after(tokens)
                request.read += len(tokens)
                # If it is closed, it has ended and vLLM drops this step, or it took a wrong token.
                if request.state.is_open:
                    sampler = self._sampler(request.params, request.read + len(drafts))
                    return request.state.after(drafts).narrowed(scores, sampler)
            except Exception:
                _log.exception("a request's constraint failed")
                if not drafts:  # A draft may yet be thrown away. If it is kept, so is the filler.
                    request.constraint = None
        return [request.filler]

    def _sampler(self, params: Any, position: int) -> EngineSampler:
        """vLLM has applied the biases and the penalties already."""
        if params.logprobs is not None and self._reports_processed_logits:
            return UnknownSampler()
        if params.temperature == 0:
            return Best()
        if params.min_p and params.top_p < 1:  # vLLM applies these two in the other order.
            return UnknownSampler()
        # With a seed, a request that is preempted and resumed draws the same tokens again.
        seed = None if params.seed is None else [params.seed % 2**64, position]
        cutoffs = Cutoffs(max(params.top_k, 0), params.top_p, params.min_p)
        return Sampled(np.random.default_rng(seed), params.temperature, cutoffs, params.temperature)
