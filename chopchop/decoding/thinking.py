"""The free text that comes before the constrained one."""

import codecs

import numpy as np

from chopchop.decoding.fences import FENCE
from chopchop.decoding.meter import Meter
from chopchop.decoding.model import LanguageModel
from chopchop.decoding.results import Listener, Thought
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.strategies.walk import Steps


class Thinker:
    """Thinks until the mark, an end token or the budget. In each case we write the mark."""

    def __init__(
        self, model: LanguageModel, prompt: list[int], meter: Meter, row: int, emit: Listener
    ) -> None:
        self._model = model
        self._prompt = prompt
        self._meter = meter
        self._row = row
        self._emit = emit
        self._mark = meter.request.think_until or FENCE
        self._tokens: list[int] = []
        self._written = ""
        self.text = ""
        """What has been thought, without the mark or what may yet become it."""

    def steps(self, seed: int) -> Steps:
        request, vocabulary = self._meter.request, self._model.vocabulary
        # A reasoning model's closing tag is one token, which has no bytes.
        mark_tokens = self._encode(self._mark)
        ends = vocabulary.end_tokens.union(mark_tokens if len(mark_tokens) == 1 else ())
        noise = np.random.default_rng([seed, 2**32])
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while len(self._tokens) < request.think_tokens and self._mark not in self._written:
            context = self._prompt + self._tokens
            draw = Draw((yield [context])[0], context, request, noise)
            if request.truncates:
                draw.truncate()
            if (token := draw.best()) is None or token in ends:
                break
            self._tokens.append(token)
            self._written += decoder.decode(vocabulary.tokens[token] or b"")
            self._publish(self._certain())
        self._publish(self._written.partition(self._mark)[0])

    def prompt_after(self) -> list[int]:
        """The prompt, the thought, and what opens the constrained text."""
        request, spellings = self._meter.request, self._model.vocabulary.tokens
        thought, kept, used = self.text.encode(), [], 0
        for token in self._tokens:
            if not thought.startswith(data := spellings[token] or b"", used):
                break
            kept.append(token)
            used += len(data)
        rest = thought[used:].decode(errors="ignore")
        if request.think_until:
            rest += request.think_until + "\n"
        elif self.text and not self.text.endswith("\n"):
            rest += "\n"
        return self._prompt + kept + self._encode(rest + request.fence_opening + request.prefix)

    def _certain(self) -> str:
        text, mark = self._written.partition(self._mark)[0], self._mark
        held = max(n for n in range(len(mark)) if text.endswith(mark[:n]))
        return text[: len(text) - held]

    def _publish(self, text: str) -> None:
        if piece := text[len(self.text) :]:
            self.text = text
            self._emit(Thought(self._row, piece))

    def _encode(self, text: str) -> list[int]:
        """The tokens of `text` in the middle of a sequence: no start token, and no added space."""
        alone, followed = self._model.encode("0", ""), self._model.encode("0", text)
        while followed[: len(alone)] != alone:
            alone = alone[:-1]
        return followed[len(alone) :]
