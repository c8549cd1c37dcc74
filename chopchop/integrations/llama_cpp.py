"""A constraint inside llama-cpp-python's own sampling."""

from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from llama_cpp import Llama
from numpy.typing import NDArray

from chopchop import ChopChopError, Constraint, Vocabulary
from chopchop.integrations.positions import Position

__all__ = ["ConstrainedLlama"]


class ConstrainedLlama(Llama):  # type: ignore[misc, unused-ignore]
    """A view of `llama` whose completions and chat completions obey `constraint`.

    It shares the weights and the cache, and installs the logits processor itself. One passed as
    `logits_processor=` would be dropped by `logit_bias`, and its exceptions would be swallowed by
    the C callback, after which sampling goes on unconstrained.
    """

    __slots__ = ("_owner", "_start")

    def __init__(
        self,
        llama: Llama,
        constraint: Constraint,
        max_tokens: int | None = None,
        *,
        prefix: str = "",
    ) -> None:
        if not isinstance(llama, Llama) or not isinstance(constraint, Constraint):
            raise ChopChopError("ConstrainedLlama takes a Llama and a Constraint, in that order")
        self.__dict__ = llama.__dict__  # type: ignore[misc, unused-ignore]
        self._owner = llama
        # A completion is decoded as the rest of its prompt, so a first space stays.
        self._start = constraint.matcher(
            Vocabulary.of(llama), max_tokens, prefix=prefix, drop_first_space=False
        )

    def __del__(self) -> None:
        """The model is its owner's to free."""

    def generate(self, tokens: Sequence[int], **options: Any) -> Generator[int, None, None]:
        """Every completion samples through here. Masks are computed outside the callback."""
        position = Position(self._start)

        def apply_mask(_: object, scores: NDArray[np.float32]) -> NDArray[np.float32]:
            kept = np.where(mask, scores, np.float32(-np.inf))
            # Where a bias has banned every allowed token, the constraint wins.
            return kept if kept.max() > -np.inf else np.where(mask, np.float32(0), kept)

        options["logits_processor"] = [*(options.get("logits_processor") or ()), apply_mask]
        with closing(super().generate(tokens, **options)) as samples:
            while True:
                mask = position.allowed(len(self._start.vocabulary))
                if (token := next(samples, None)) is None:
                    return
                position = position.after([token])
                yield token

    def detokenize(
        self, tokens: list[int], prev_tokens: list[int] | None = None, special: bool = False
    ) -> bytes:
        """The bytes that the constraint saw. The inherited method garbles a token over 32 bytes."""
        texts, inherited = self._start.vocabulary.tokens, super().detokenize
        return b"".join(texts[token] or inherited([token], special=special) for token in tokens)
