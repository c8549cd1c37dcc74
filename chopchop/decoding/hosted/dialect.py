"""The body of each request, in the form that this server takes."""

from collections.abc import Mapping
from typing import Any

from chopchop.decoding.hosted.endpoint import Endpoint, Rejection
from chopchop.decoding.hosted.options import HostedOptions
from chopchop.decoding.hosted.preamble import Prefill
from chopchop.decoding.messages import Message, as_mapping, as_text, with_instructions
from chopchop.decoding.request import Request

_CONTINUING: Mapping[str, Mapping[str, bool]] = {
    "llamacpp": {},
    "vllm": {"continue_final_message": True, "add_generation_prompt": False},
}
"""The servers that can continue the last message of a chat, and the fields that ask for it."""

_DEFAULT_TEMPERATURE = Request(prompt="").temperature


class Dialect:
    """What a server takes, as one row finds out from the requests that it rejects.

    A request that *continues* puts the answer so far in the model's mouth (a prefill). One that
    does not asks for the whole answer, after feedback on the last attempt.
    """

    def __init__(self, endpoint: Endpoint, options: HostedOptions, request: Request) -> None:
        self._endpoint, self._options, self._request = endpoint, options, request
        self._may_continue = True
        self._starts_over = False
        self._length_field = "max_tokens"
        self._left_out: set[str] = set()
        self._sent: dict[str, Any] = {}
        self._was_prefilled = False
        self.path = "chat/completions" if request.chat else "completions"

    @property
    def continues(self) -> bool:
        if not self._may_continue:
            return False
        if self._options.continues is not None:
            return self._options.continues
        return self._endpoint.software in _CONTINUING or not self._has_template

    @property
    def _has_template(self) -> bool:
        """Ollama puts even a raw prompt into the chat template."""
        return self._request.chat or self._endpoint.software == "ollama"

    def stop_continuing(self, *, starts_over: bool = False) -> None:
        self._may_continue = False
        self._starts_over |= starts_over

    def prefill(self, *, has_steps: bool) -> Prefill:
        """How the next request hands over the answer so far, to which the model `has_steps`."""
        software = self._endpoint.software
        return Prefill(
            is_sent=self.continues or not self._has_template,
            has_template=self._has_template,
            may_be_trimmed=self._has_template and software != "llamacpp",
            may_be_ignored=self._starts_over or (has_steps and software not in _CONTINUING),
        )

    def body(self, answer: str, feedback: list[Message], room: int, number: int) -> dict[str, Any]:
        """The request with this `number`, for at most `room` tokens that follow `answer`."""
        request, software = self._request, self._endpoint.software
        penalty = "repeat_penalty" if software == "llamacpp" else "repetition_penalty"
        body: dict[str, Any] = {
            "model": self._options.model,
            "stream": True,
            self._length_field: room,
            "temperature": request.temperature,
            "seed": None if request.seed is None else request.seed + number,
            "top_p": request.top_p,
            "top_k": request.top_k,
            penalty: None if request.repetition_penalty == 1 else request.repetition_penalty,
            "chat_template_kwargs": dict(request.template_options or {}) or None,
            **self._conversation(answer, feedback),
        }
        if self.continues and (count := self._options.top_logprobs):
            body |= (
                {"logprobs": True, "top_logprobs": count} if request.chat else {"logprobs": count}
            )
        body = {name: value for name, value in body.items() if name not in self._left_out}
        body |= self._options.extra_body
        if request.template_options:
            shared = body.get("chat_template_kwargs") or {}
            body["chat_template_kwargs"] = {**shared, **request.template_options}
        self._sent = {name: value for name, value in body.items() if value is not None}
        self._was_prefilled = request.chat and self.continues and bool(answer)
        return self._sent

    def _conversation(self, answer: str, feedback: list[Message]) -> dict[str, Any]:
        request, chat = self._request, [_plain(message) for message in self._request.messages]
        if not request.chat and (self.continues or not self._has_template):
            return {"prompt": f"{request.prompt}{answer}"}
        if not self.continues:
            messages = [*_asking_for(answer, chat), *feedback]
            if request.chat:
                return {"messages": messages}
            return {"prompt": as_text(messages)}
        if not answer:
            return {"messages": [*chat, *feedback]}
        messages = [*chat, *feedback, {"role": "assistant", "content": answer}]
        return {"messages": messages, **_CONTINUING.get(self._endpoint.software, {})}

    def give_way(self, rejection: Rejection) -> bool:
        """Do without what the last request was rejected for, if the caller loses nothing by it."""
        spare = {"logprobs", "seed"}
        if self._request.temperature == _DEFAULT_TEMPERATURE:
            spare.add("temperature")
        spare = (spare & self._sent.keys()) - self._options.extra_body.keys()
        if named := {name for name in spare if name in rejection.said}:
            self._left_out |= named | ({"top_logprobs"} if "logprobs" in named else set())
        elif self._length_field == "max_tokens" and "max_completion_tokens" in rejection.said:
            self._length_field = "max_completion_tokens"
        elif self._was_prefilled:
            self.stop_continuing()
        else:
            return False
        return True


def _asking_for(start: str, messages: list[Message]) -> list[Message]:
    """The messages, with the wish that the answer start so."""
    if not start:
        return messages
    return with_instructions(messages, f"Start your answer with exactly this:\n{start}")


def _plain(message: Message) -> Message:
    """OpenAI's client gives tool calls as Pydantic objects, which JSON cannot carry."""
    if not isinstance(calls := message.get("tool_calls"), list | tuple):
        return message
    return {**message, "tool_calls": [as_mapping(call) for call in calls]}
