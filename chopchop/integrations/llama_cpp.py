"""A constraint inside llama-cpp-python's own sampling."""

import inspect
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from llama_cpp import LLAMA_DEFAULT_SEED, Llama
from numpy.typing import NDArray

from chopchop.constraint.constraint import Constraint
from chopchop.decoding.backends.llama_cpp import LlamaModel
from chopchop.decoding.strategies.caps import MAX_BLANK, MAX_IGNORED
from chopchop.decoding.strategies.truncation import Cutoffs
from chopchop.decoding.templates import missing_before_answer
from chopchop.errors import ChopChopError
from chopchop.integrations.continuations import CappedVocabulary, Continuation
from chopchop.integrations.samplers import Best, EngineSampler, Sampled, UnknownSampler
from chopchop.tokens.vocabulary import Vocabulary

__all__ = ["ConstrainedLlama"]

_DEFAULTS = {
    name: parameter.default
    for name, parameter in inspect.signature(Llama.generate).parameters.items()
}
_NEUTRAL = {
    "repeat_penalty": 1,
    "frequency_penalty": 0,
    "presence_penalty": 0,
    "typical_p": 1,
    "mirostat_mode": 0,
    "grammar": None,
}
"""The settings that `Sampled` cannot stand in for, with the values at which they do nothing."""


class ConstrainedLlama(Llama):  # type: ignore[misc, unused-ignore]
    """A view of `llama` whose completions and chat completions obey `constraint`.

    It shares the weights and the cache, and installs the logits processor itself. One passed as
    `logits_processor=` would be dropped by `logit_bias`, and its exceptions would be swallowed by
    the C callback, after which sampling goes on unconstrained.
    """

    __slots__ = ("_capped", "_owner", "_start")

    def __init__(
        self,
        llama: Llama,
        constraint: Constraint,
        max_tokens: int | None = None,
        *,
        prefix: str = "",
        max_ignored: int | None = MAX_IGNORED,
        max_blank: int | None = MAX_BLANK,
    ) -> None:
        if not isinstance(llama, Llama) or not isinstance(constraint, Constraint):
            raise ChopChopError("ConstrainedLlama takes a Llama and a Constraint, in that order")
        self.__dict__ = llama.__dict__  # type: ignore[misc, unused-ignore]
        self._owner = llama
        self._capped = CappedVocabulary(Vocabulary.of(llama), max_ignored, max_blank)
        # A completion is decoded as the rest of its prompt, so a first space stays.
        self._start = constraint.matcher(
            Vocabulary.of(llama), max_tokens, prefix=prefix, drop_first_space=False
        )

    def __del__(self) -> None:
        """The model is its owner's to free."""

    def generate(self, tokens: Sequence[int], **options: Any) -> Generator[int, None, None]:
        """Every completion samples through here."""
        state = Continuation.start(self._start, self._capped)
        sampler = self._sampler_for(_DEFAULTS | options)
        others = options.get("logits_processor") or ()
        errors: list[BaseException] = []

        def narrow(ids: NDArray[np.intc], scores: NDArray[np.float32]) -> NDArray[np.float32]:
            try:
                for processor in others:
                    scores = processor(ids, scores)
                kept = state.narrowed(scores, sampler)
            except BaseException as error:  # The C callback would swallow it, Ctrl-C included.
                errors.append(error)
                return np.zeros_like(scores)
            narrowed = np.full(len(scores), -np.inf, np.float32)
            # Where a bias has banned every allowed token, the constraint wins.
            narrowed[kept] = scores[kept] if scores[kept].max() > -np.inf else 0
            return narrowed

        options["logits_processor"] = [narrow]
        with closing(super().generate([*tokens, *self._lead(tokens)], **options)) as samples:
            for token in samples:
                if errors:
                    break
                state = state.after([token])
                if not (state.is_open or token in self._start.vocabulary.end_tokens):
                    raise ChopChopError("llama.cpp's sampler took a token that is not allowed")
                yield token
        if errors:
            raise errors[0]

    def _lead(self, prompt: Sequence[int]) -> list[int]:
        """What a reasoning model's chat lacks before the answer, such as `</think>`."""
        if (template := LlamaModel(self._owner).template) is None:
            return []
        try:
            ending, lead = missing_before_answer(template)
        except ChopChopError:
            return []  # The template refuses a plain chat, so this prompt is none of its.
        last = list(prompt[-len(ending.encode()) :])
        if not (lead and self.detokenize(last, special=True).endswith(ending.encode())):
            return []
        tokens: list[int] = self.tokenize(lead.encode(), add_bos=False, special=True)
        return tokens

    def _sampler_for(self, settings: dict[str, Any]) -> EngineSampler:
        temperature = settings["temp"]
        if temperature < 0 or any(settings.get(k, idle) != idle for k, idle in _NEUTRAL.items()):
            return UnknownSampler()
        if temperature == 0:
            return Best()
        seed = None if self._seed in (LLAMA_DEFAULT_SEED, -1) else self._seed % 2**32
        cutoffs = Cutoffs(max(settings["top_k"], 0), settings["top_p"], settings["min_p"])
        return Sampled(np.random.default_rng(seed), temperature, cutoffs, cutoff_temperature=1)

    def detokenize(
        self, tokens: list[int], prev_tokens: list[int] | None = None, special: bool = False
    ) -> bytes:
        """The bytes that the constraint saw. The inherited method garbles a token over 32 bytes."""
        texts, inherited = self._start.vocabulary.tokens, super().detokenize
        return b"".join(texts[token] or inherited([token], special=special) for token in tokens)
