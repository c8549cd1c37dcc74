"""Answers one request, by a call of `generate`."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from chopchop.constraint.constraint import Constraint
from chopchop.decoding.generation import generate
from chopchop.decoding.messages import Message, simpler_forms
from chopchop.decoding.model import LanguageModel, Logits, TemplatedModel
from chopchop.decoding.results import Event
from chopchop.decoding.running_batch import Sequences, with_predictor
from chopchop.decoding.templates import render_chat
from chopchop.serving.chat_request import ChatRequest
from chopchop.serving.choices import ChoiceWriter, Json
from chopchop.serving.errors import invalid
from chopchop.serving.plans import ReplyPlan

_TEMPERATURE = 0.5
"""A client of OpenAI's interface expects sampling, and another answer when it asks again."""


class _AllStopped(Exception):
    """Every choice has ended, some of them at a stop string."""


def _may_start_over(constraint: Constraint | None) -> bool:
    """A judge, or the offer of a stricter constraint, can send a row back to any point."""
    return constraint is not None and bool(
        constraint.judges or hasattr(constraint, "stricter_after")
    )


class Answer:
    """Sends the chunks of a streamed reply, without the fields that they all have in common.

    The first chunk is sent once the request is known to be good, and the last has the usage.
    """

    def __init__(
        self,
        model: LanguageModel,
        request: ChatRequest,
        plan: ReplyPlan,
        send: Callable[[Json], None],
    ) -> None:
        if request.stops and plan.content is not None:
            raise invalid("stop", "it would cut off a text that has a constraint")
        if max(request.logit_bias, default=0) >= len(model.vocabulary):
            raise invalid("logit_bias", f"the model has only {len(model.vocabulary):,} tokens")
        self._model = model if plan.tools is None else plan.tools.model
        self._request, self._plan, self._send = request, plan, send
        self._predict = model.predictor()
        self._is_live = request.stream and not _may_start_over(plan.constraint)
        self._writers = [
            ChoiceWriter(index, plan, request.stops, self._send_choice, is_live=self._is_live)
            for index in range(request.n)
        ]
        self._prompt_tokens = 0
        self._has_begun = False

    def write(self, most_tokens: int) -> None:
        request, options = self._request, self._options(most_tokens)
        model = with_predictor(self._model, self._logits)
        with suppress(_AllStopped):
            generate(model, self._messages(), samples=request.n, on_event=self._follow, **options)
        thoughts = [writer.thought for writer in self._writers if writer.thought]
        thought = sum(len(model.encode("", text)) - len(model.encode("", "")) for text in thoughts)
        written = thought + sum(writer.tokens for writer in self._writers)
        usage = {
            "prompt_tokens": self._prompt_tokens,
            "completion_tokens": written,
            "total_tokens": self._prompt_tokens + written,
            "completion_tokens_details": {"reasoning_tokens": thought},
        }
        self._send({"choices": [], "usage": usage})

    def _messages(self) -> list[Message]:
        chat = next(simpler_forms(self._request.messages))
        last = max((i for i, message in enumerate(chat) if message["role"] == "user"), default=None)
        if last is not None:
            chat[last] = {**chat[last], "content": self._plan.prompt(chat[last]["content"])}
        return chat

    def _options(self, most_tokens: int) -> dict[str, Any]:
        request = self._request
        tokens = min(
            request.max_completion_tokens or request.max_tokens or most_tokens, most_tokens
        )
        options: dict[str, Any] = {
            "constraint": self._plan.constraint,
            "fence": self._plan.fence,
            "max_tokens": tokens,
            "max_backtracks": 0 if self._is_live else None,
            "seed": None if request.seed is None else request.seed % 2**64,
            "temperature": _TEMPERATURE if request.temperature is None else request.temperature,
            "top_p": request.top_p,
            "top_k": None if request.top_k == -1 else request.top_k,
            "repetition_penalty": request.repetition_penalty,
            **self._thinking(tokens),
        }
        if (tools := self._plan.tools) is not None:
            options["template_options"] = tools.template_options | options.get(
                "template_options", {}
            )
        return {name: value for name, value in options.items() if value is not None}

    def _thinking(self, tokens: int) -> dict[str, Any]:
        """A thought that is asked for gets half of the tokens, if the template has one at all."""
        model, given = self._model, self._request.chat_template_kwargs
        effort = self._request.reasoning_effort or given.reasoning_effort
        is_asked = (
            effort not in (None, "none") if given.enable_thinking is None else given.enable_thinking
        )
        if not (is_asked and isinstance(model, TemplatedModel) and model.template is not None):
            return {}
        variables = {"reasoning_effort": effort} if effort else {}
        greeting = [{"role": "user", "content": "Hello."}]
        if not render_chat(model.template, greeting, variables, thinks=True).after_thought:
            return {}
        thought = min(tokens, (model.context_length or 2 * tokens) // 2) // 2
        return {
            "think_tokens": thought,
            "max_tokens": tokens - thought,
            "template_options": variables,
        }

    def _logits(self, sequences: Sequences) -> Logits:
        if not self._prompt_tokens:  # Forced text may have been written before the first pass.
            self._prompt_tokens = len(sequences[0]) - self._writers[0].tokens
        self._begin()
        logits, request = self._predict(sequences), self._request
        if not (request.logit_bias or request.frequency_penalty or request.presence_penalty):
            return logits
        logits = logits.astype(np.float64)
        for row, sequence in zip(logits, sequences, strict=True):
            written = np.array(sequence[self._prompt_tokens :], np.intp)
            tokens, counts = np.unique(written, return_counts=True)
            row[tokens] -= request.presence_penalty + request.frequency_penalty * counts
            row[list(request.logit_bias)] += list(request.logit_bias.values())
        return logits

    def _follow(self, event: Event) -> None:
        self._writers[event.row].follow(event)
        if all(writer.is_over for writer in self._writers):
            raise _AllStopped

    def _begin(self) -> None:
        for index in () if self._has_begun else range(self._request.n):
            delta = {"role": "assistant", "content": ""}
            self._send({"choices": [{"index": index, "delta": delta, "finish_reason": None}]})
        self._has_begun = True

    def _send_choice(self, choice: Json) -> None:
        self._begin()
        self._send({"choices": [choice]})
