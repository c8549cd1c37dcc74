"""The free text that comes before the constrained one."""

import codecs
import re

import numpy as np

from chopchop.decoding.fences import FENCE
from chopchop.decoding.meter import RowMeter
from chopchop.decoding.prompts import RowPrompt
from chopchop.decoding.request import Request
from chopchop.decoding.results import Listener, Thought
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.strategies.walk import Steps
from chopchop.errors import ChopChopError
from chopchop.tokens.vocabulary import Vocabulary

_FIRST_TAG = re.compile(r"<[^<>]*>|\[[^\[\]]*\]|\S.*")


def thought_closing(request: Request, prompt: RowPrompt) -> str:
    """What is written after the thought, whatever ended it."""
    own, tag = prompt.after_thought, request.think_until
    if not (own or tag or request.fence_opening):
        raise ChopChopError(
            "think_tokens needs a mark for the end of the thought, and this model's template has "
            'none: pass fence=True, or think_until="</think>" or another tag'
        )
    return own if not tag or tag in own else f"{tag}\n{own}"


class Thinker:
    """Lets the model write until a closing mark, an end token or the end of `think_tokens`."""

    def __init__(
        self, vocabulary: Vocabulary, prompt: RowPrompt, meter: RowMeter, row: int, emit: Listener
    ) -> None:
        self._vocabulary = vocabulary
        self._prompt = prompt
        self._context = prompt.before_thought()
        self._meter = meter
        self._row = row
        self._emit = emit
        request, own = meter.request, _FIRST_TAG.search(prompt.after_thought)
        asked = request.think_until or (FENCE if request.fence_opening else "")
        self._marks = [mark for mark in (asked, own[0] if own else "") if mark]
        self._tokens: list[int] = []
        self._written = ""
        self.text = ""
        """What has been thought, without the mark or what may yet become it."""

    def steps(self, seed: int) -> Steps:
        request = self._meter.request
        # A reasoning model's closing tag is one token, which may be special and have no bytes.
        spelled = map(self._prompt.continuation, self._marks)
        ends = self._vocabulary.end_tokens.union(*(one for one in spelled if len(one) == 1))
        noise = np.random.default_rng([seed, 2**32])
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while len(self._tokens) < request.think_tokens and self._before_mark() == self._written:
            context = self._context + self._tokens
            draw = Draw((yield [context])[0], context, request, noise)
            if request.truncates:
                draw.truncate()
            if (token := draw.best()) is None or token in ends:
                break
            self._tokens.append(token)
            self._written += decoder.decode(self._bytes(token))
            self._publish(self._certain())
        self._publish(self._before_mark())

    def prompt_after(self) -> list[int]:
        """The prompt, the thought, and what opens the constrained text."""
        request = self._meter.request
        thought, kept, used = self.text.encode(), [], 0
        for token in self._tokens:
            if not thought.startswith(data := self._bytes(token), used):
                break
            kept.append(token)
            used += len(data)
        closing = thought_closing(request, self._prompt) or ("\n" if self.text else "")
        if self.text.endswith("\n"):
            closing = closing.removeprefix("\n")
        rest = thought[used:].decode(errors="ignore") + closing
        opening = request.fence_opening + request.prefix
        return self._context + kept + self._prompt.continuation(rest, opening)

    def _bytes(self, token: int) -> bytes:
        """Markup, such as a `<think>` that the model writes itself, is no part of the thought."""
        is_markup = token in self._vocabulary.markup
        return b"" if is_markup else self._vocabulary.tokens[token] or b""

    def _before_mark(self) -> str:
        return min((self._written.partition(mark)[0] for mark in self._marks), key=len)

    def _certain(self) -> str:
        text = self._before_mark()
        held = max(n for mark in self._marks for n in range(len(mark)) if text.endswith(mark[:n]))
        return text[: len(text) - held]

    def _publish(self, text: str) -> None:
        if piece := text[len(self.text) :]:
            self.text = text
            self._emit(Thought(self._row, piece))
