"""A logits processor for `model.generate` and pipelines in transformers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from transformers import LogitsProcessor

from chopchop import ChopChopError, Constraint, Vocabulary
from chopchop.integrations.positions import Position
from chopchop.integrations.scores import masked

__all__ = ["ConstraintProcessor"]


class ConstraintProcessor(LogitsProcessor):
    """Allow only the tokens after which the generated text is realizable.

    `constraint` is one for all rows, or a list with one for each prompt. With `max_tokens`, and
    at least as many `max_new_tokens`, every row is an accepted text. `end_tokens` adds to the
    tokenizer's end token, and `prefix` is the start of the text, with which the prompt ends.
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
    ) -> None:
        constraints = list(constraint) if isinstance(constraint, Sequence) else [constraint]
        if not constraints or not all(isinstance(each, Constraint) for each in constraints):
            raise ChopChopError("the constraint must be a Constraint, or a list of one per prompt")
        vocabulary = Vocabulary.of(tokenizer)
        if end_tokens is not None:
            more = [end_tokens] if isinstance(end_tokens, int) else end_tokens
            vocabulary = vocabulary.with_end_tokens(more)
        if not vocabulary.end_tokens:
            raise ChopChopError("the tokenizer has no end token. Pass end_tokens=.")
        self._starts = [each.matcher(vocabulary, max_tokens, prefix=prefix) for each in constraints]
        # An assistant with a vocabulary of its own calls this processor too, between the model's
        # steps and with other ids. The width of its logits tells the two apart.
        self._calls: dict[int, list[_Call]] = {}

    def reset(self) -> None:
        """Take the next input as a new prompt, even if it looks like a step of the last call."""
        self._calls.clear()

    def __call__(self, input_ids: torch.LongTensor, scores: torch.Tensor) -> torch.Tensor:
        width = scores.shape[-1]
        positions = self._locate(input_ids.tolist(), self._calls.setdefault(width, []))
        masks = {position: position.allowed(width) for position in set(positions)}
        return masked(scores, np.stack([masks[position] for position in positions]))

    def _locate(self, rows: list[list[int]], calls: "list[_Call]") -> list[Position]:
        """Where each row stands. The start of a call of `generate` has to be inferred.

        Rows that have all closed are a new prompt, which extends an earlier one, or else a draft
        that is about to be thrown away. So the call that they extend stays below on the stack.
        Beams, which repeat their prompt, are still asked about after they have all closed.
        """
        while calls and (positions := calls[-1].locate(rows)) is None:
            calls.pop()
        if calls and positions and (calls[-1].has_beams or any(p.is_open for p in positions)):
            return positions
        copies, surplus = divmod(len(rows), len(self._starts))
        if surplus:
            raise ChopChopError(
                f"{len(self._starts)} constraints do not fit a batch of {len(rows)} rows. "
                "Give one constraint, or one for each prompt."
            )
        starts = [Position(matcher) for matcher in self._starts]
        calls.append(_Call(rows, [start for start in starts for _ in range(copies)]))
        return calls[-1].starts


@dataclass(frozen=True, slots=True)
class _Call:
    """One call of `generate`. Beams move only among the rows of their own prompt."""

    prompts: list[list[int]]
    starts: list[Position]

    @property
    def has_beams(self) -> bool:
        return len(self.prompts) > 1 and self.prompts[0] == self.prompts[1]

    def locate(self, rows: list[list[int]]) -> list[Position] | None:
        """None unless each row is its prompt, tokens that this call has seen, and one more."""
        length = len(self.prompts[0])
        if [row[:length] for row in rows] != self.prompts:
            return None
        positions = []
        for row, position in zip(rows, self.starts, strict=True):
            for token in row[length:-1]:
                if token not in position.following:
                    return None
                position = position.following[token]
            positions.append(position.after(row[length:][-1:]))
        return positions
