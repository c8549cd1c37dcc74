"""Which call a logits processor of transformers is serving, and with what settings.

transformers hands a processor only token ids and scores. From those alone, a new prompt can look
just like a step of an earlier call. But the processor runs inside `generate`, whose arguments are
on the call stack, and `generate` makes its own copy of the configuration for each call.
"""

import inspect
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import (
    GenerationMixin,
    LogitsProcessorList,
    MinPLogitsWarper,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)
from transformers.utils.hub import cached_file

from chopchop.decoding.strategies.truncation import Cutoffs
from chopchop.integrations.samplers import Best, EngineSampler, Sampled, UnknownSampler

_GENERATE = inspect.unwrap(GenerationMixin.generate).__code__
_WARPERS = {
    TemperatureLogitsWarper: "temperature",
    TopKLogitsWarper: "top_k",
    TopPLogitsWarper: "top_p",
    MinPLogitsWarper: "min_p",
}
"""The warpers that `Sampled` can stand in for, in the order in which it applies them."""


class RunningCall(NamedTuple):
    """A call of `model.generate`. Its `config` is an object that no other call has."""

    config: Any
    is_plain: bool
    """Whether it decodes in one of transformers' own ways, and without drafts."""
    is_foreign_draft: bool
    """Whether the scores are those of a draft model that has another tokenizer."""
    keeps_first_space: bool
    """A pipeline decodes the text as the rest of its prompt, so SentencePiece drops no space."""

    @property
    def end_tokens(self) -> frozenset[int]:
        return as_ids(self.config.eos_token_id)

    def sampler(self, later: Sequence[Any] | None) -> EngineSampler:
        """`later` has the processors that come after the constraint's, if they are known."""
        config = self.config
        if later is None or not self.is_plain or config.output_scores:
            return UnknownSampler()
        beams, kinds = config.num_beams or 1, [type(processor) for processor in later]
        if not config.do_sample and not later:
            # Beam search looks at this many candidates, so that enough of them do not end.
            return Best(1 if beams == 1 else beams * max(2, 1 + len(self.end_tokens)))
        if not config.do_sample or beams > 1 or kinds != [k for k in _WARPERS if k in kinds]:
            return UnknownSampler()
        if any(getattr(warper, "min_tokens_to_keep", 1) != 1 for warper in later):
            return UnknownSampler()
        settings = {(name := _WARPERS[type(w)]): getattr(w, name) for w in later}
        temperature = settings.pop("temperature", 1.0)
        noise = np.random.default_rng(int(torch.randint(2**62, (), device="cpu")))
        return Sampled(noise, temperature, Cutoffs(**settings), temperature)


def running_call(frame: FrameType | None) -> RunningCall | None:
    """The innermost call of `generate` around `frame`, not counting those of a draft model."""
    is_draft = False
    while frame is not None:
        if frame.f_code is _GENERATE:
            arguments = frame.f_locals
            config, custom = arguments["generation_config"], arguments.get("custom_generate")
            if not hasattr(config, "get_generation_mode") or isinstance(custom, str):
                return None  # The loop is not transformers' own, and has no copy of the config.
            if not getattr(config, "is_assistant", False):
                mode = config.get_generation_mode(arguments.get("assistant_model"))
                is_plain = custom is None and mode in ("greedy_search", "sample", "beam_search")
                is_foreign = is_draft and _has_two_tokenizers(arguments)
                return RunningCall(config, is_plain, is_foreign, _is_in_pipeline(frame))
            is_draft = True
        frame = frame.f_back
    return None


def _is_in_pipeline(frame: FrameType | None) -> bool:
    while frame is not None:
        if frame.f_globals.get("__name__") == "transformers.pipelines.text_generation":
            return True
        frame = frame.f_back
    return False


def _has_two_tokenizers(arguments: dict[str, Any]) -> bool:
    """`generate` demands two tokenizers exactly when the two vocabularies differ in size."""
    model, draft = arguments["self"], arguments.get("assistant_model")
    sizes = {each.config.get_text_config().vocab_size for each in (model, draft or model)}
    return len(sizes) > 1


def later_processors(processor: object, caller: FrameType | None) -> list[Any] | None:
    """The processors that follow `processor`, if `caller` is their list's own `__call__`."""
    while caller is not None and caller.f_locals.get("self") is processor:  # A subclass's method.
        caller = caller.f_back
    processors = caller and caller.f_locals.get("self")
    if not isinstance(processors, LogitsProcessorList) or processor not in processors:
        return None
    return processors[processors.index(processor) + 1 :]


def saved_end_tokens(tokenizer: Any) -> frozenset[int]:
    """The end tokens of the model whose files lie beside the tokenizer's. Nothing is downloaded."""
    name = getattr(tokenizer, "name_or_path", "")
    for file in ("generation_config.json", "config.json") if name else ():
        with suppress(OSError, ValueError):
            if path := cached_file(name, file, local_files_only=True):
                return as_ids(json.loads(Path(path).read_bytes()).get("eos_token_id"))
    return frozenset()


def as_ids(tokens: Any) -> frozenset[int]:
    """From None, one id, or several."""
    tokens = tokens.tolist() if hasattr(tokens, "tolist") else tokens
    return frozenset([tokens] if isinstance(tokens, int) else map(int, tokens or ()))
