"""A logits processor for vLLM, with a constraint for each request that asks for one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor

from chopchop import Constraint, Matcher, Vocabulary
from chopchop.errors import BudgetError, ChopChopError
from chopchop.integrations.positions import Position
from chopchop.integrations.requests import requested_constraint
from chopchop.integrations.scores import masked

__all__ = ["ConstraintProcessor"]

_log = logging.getLogger(__name__)

# Each of these would end a text that is not accepted, or go on after one that is.
_CONFLICTS = ("ignore_eos", "min_tokens", "stop", "structured_outputs", "thinking_token_budget")


@dataclass(slots=True)
class _Request:
    position: Position | None
    """None once the request has failed."""
    read: int
    """How many of its tokens, the prompt's included, lie before `position`."""
    filler: int
    """The token that a failed request repeats."""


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
        self._states = req_states
        self._requests: dict[int, _Request] = {}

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
        request = _Request(None, prompt_length, filler)
        try:
            constraint = requested_constraint(sampling_params.extra_args)
            if constraint is None:
                return False
            room = self._states.all_token_ids.gpu.shape[1] - prompt_length
            budget = min(room, sampling_params.max_tokens or room) - 1  # The end token counts.
            request.position = Position(self._matcher(constraint, ends, budget))
        except Exception:
            _log.exception("a request's constraint could not start")
        self._requests[req_idx] = request
        return True

    def _matcher(self, constraint: Constraint, ends: set[int], budget: int) -> Matcher:
        # vLLM decodes a reply as the rest of its prompt, so a first space stays.
        vocabulary = self._vocabulary.with_end_tokens(ends)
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
        masks = {}
        for row, slot in enumerate(slots):
            # A request's rows are adjacent: one after its committed tokens, then one per draft.
            committed = places[row] - offsets[row] + 1
            if slot in self._requests and committed >= self._states.prefill_len.np[slot]:
                drafts = inputs[row - offsets[row] + 1 : row + 1]
                masks[row] = self._allowed(slot, committed, drafts, logits.shape[-1])
        if masks:
            rows = list(masks)
            logits[rows] = masked(logits[rows], np.stack(list(masks.values())))
        return logits

    def _allowed(
        self, slot: int, committed: int, drafts: Sequence[int], width: int
    ) -> NDArray[np.bool_]:
        request = self._requests[slot]
        if request.position is not None:
            try:
                tokens = self._states.all_token_ids.gpu[slot, request.read : committed].tolist()
                request.position, request.read = request.position.after(tokens), committed
                # Closed, it has ended and vLLM drops this step, or it took a forbidden token.
                if request.position.is_open:
                    return request.position.after(drafts).allowed(width)
            except Exception:
                _log.exception("a request's constraint failed")
                if not drafts:  # A draft may yet be thrown away. If it is kept, so is the filler.
                    request.position = None
        allowed = np.zeros(width, dtype=np.bool_)
        allowed[request.filler] = True
        return allowed
