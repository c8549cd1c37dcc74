"""Models behind an OpenAI-compatible endpoint, which give text and no logits.

The reply is checked as it streams. At its first impossible character the request is dropped, and
the next one continues from the last good point or, where the server cannot, asks again.
"""

import math
import random
import re
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar
from urllib.parse import unquote, urldefrag

from chopchop import ChopChopError, Constraint, Grammar, Vocabulary
from chopchop.decoding.fences import FENCE
from chopchop.decoding.hosted.endpoint import Endpoint, Fault, Piece, Rejected
from chopchop.decoding.hosted.reply import Draft, FreshReply, Reply, Verdict
from chopchop.decoding.request import Message, Request, require_count, require_number
from chopchop.decoding.results import Generation, Listener, StopReason

T = TypeVar("T")

# What a server needs to be told to continue the last message, by the owner that /models names.
_OPEN_MESSAGE = {"continue_final_message": True, "add_generation_prompt": False}
_CONTINUING: Mapping[str, Mapping[str, bool]] = {"llamacpp": {}, "vllm": _OPEN_MESSAGE}

# An alternative that stands for a special token is never text.
_SPECIAL = re.compile(r"|<\|.*\|>|</s>|<eos>|<end_of_turn>")
_FIRST_WORD = re.compile(r"\s*\w+|\s*\S|\s+")


@dataclass(frozen=True, slots=True, kw_only=True)
class _Options:
    """What `load_model` takes for a URL, beside `api_key`. docs/hosted.md describes each."""

    model: str | None = None
    continues: bool | None = None
    top_logprobs: int = 20
    max_requests: int | None = None
    max_total_tokens: int | None = None
    max_retries: int = 4
    max_wait: float = 60.0
    timeout: float = 120.0
    extra_body: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for name in ("top_logprobs", "max_retries"):
            require_count(name, getattr(self, name), least=0)
        for name in ("max_requests", "max_total_tokens"):
            if (value := getattr(self, name)) is not None:
                require_count(name, value, least=1)
        for name in ("max_wait", "timeout"):
            require_number(name, getattr(self, name))


def load(url: str, *, api_key: str | None = None, **given: Any) -> "HostedModel":
    """The model at a base URL, such as `http://127.0.0.1:8080/v1`. `#name` may follow it."""
    known = ["api_key", *(option.name for option in fields(_Options))]
    if unknown := sorted(given.keys() - known):
        raise ChopChopError(
            f"a hosted model has no option {unknown[0]}. It has {', '.join(known)}."
        )
    options = _Options(**given)
    endpoint = Endpoint(url, api_key, options.timeout)
    name = options.model or unquote(urldefrag(url).fragment)
    try:
        listed = _retrying(endpoint.models, options, math.inf) or []
    except Rejected:
        if not name:
            raise
        listed = []
    if not name and len(listed) != 1:
        offered = ", ".join(model["id"] for model in listed[:20]) or "none"
        raise ChopChopError(f"name the model, as in {endpoint.url}#NAME. Listed: {offered}.")
    name = name or listed[0]["id"]
    owner = str(listed[0].get("owned_by")) if listed else ""
    continues = owner in _CONTINUING if options.continues is None else options.continues
    return HostedModel(endpoint, owner, replace(options, model=name, continues=continues))


def _retrying(attempt: Callable[[], T], options: _Options, deadline: float) -> T | None:
    """The result of `attempt`, tried again after each fault. None if time runs out."""
    retries = 0
    while True:
        try:
            return attempt()
        except Fault as fault:
            backoff = min(2**retries * random.uniform(0.25, 0.5), options.max_wait)
            wait = backoff if fault.wait is None else fault.wait
            if time.monotonic() + min(wait, options.max_wait) >= deadline:
                return None
            if wait > options.max_wait:
                raise ChopChopError(f"{fault}. It asks for {wait:.0f} s, over max_wait.") from None
            if retries == options.max_retries:
                raise ChopChopError(f"{fault} (after max_retries={retries})") from None
            retries += 1
            time.sleep(wait)


class HostedModel:
    def __init__(self, endpoint: Endpoint, owner: str, options: _Options) -> None:
        self.endpoint, self.owner, self.options = endpoint, owner, options
        self.vocabulary = Vocabulary([*(bytes([byte]) for byte in range(256)), None], [256])

    def __repr__(self) -> str:
        return f"HostedModel({self.endpoint.url}#{self.options.model})"

    def write(
        self, request: Request, row: int, emit: Listener, deadline: float | None
    ) -> Generation:
        for name in ("think_tokens", "measure_mass", "min_mass"):
            if getattr(request, name):
                raise ChopChopError(f"{name} needs logits, which a hosted model does not give")
        if request.strategy != "mask":
            raise ChopChopError('strategy="smc" needs logits, which a hosted model does not give')
        return _Run(self, request, row, emit, deadline).result()


class _Run:
    """The requests for one row."""

    def __init__(
        self, model: HostedModel, request: Request, row: int, emit: Listener, deadline: float | None
    ) -> None:
        self._model, self._options, self._request = model, model.options, request
        self._started = time.monotonic()
        own_time = math.inf if request.row_time_limit is None else request.row_time_limit
        self._deadline = min(deadline or math.inf, self._started + own_time)
        self._constraint = request.constraint or Constraint(Grammar(r"start: /[\s\S]+/?"))
        start = self._constraint.matcher(model.vocabulary, prefix=request.prefix)
        self._draft = Draft(start, request.prefix, row, emit)
        self._random = random.Random(request.seed)
        self._continues = bool(self._options.continues) or not request.chat
        self._max_requests = self._options.max_requests or (32 if self._continues else 4)
        self._max_spent = self._options.max_total_tokens or 4 * request.max_tokens
        self._requests = self._spent = 0
        self._logprobs = self._options.top_logprobs if self._continues else 0
        self._length_field = "max_tokens"
        self._feedback: list[Message] = []
        self._stuck_at: set[str] = set()
        self._value: Any = None

    def result(self) -> Generation:
        reason: StopReason | Literal["again"] = "again"
        while reason == "again":
            reason = _retrying(self._attempt, self._options, self._deadline) or "time_limit"
        return Generation(
            text=self._draft.text,
            stop_reason=reason,
            value=self._value,
            steps=tuple(self._draft.steps),
            backtracks=self._draft.backtracks,
            total_tries=self._spent,
            seconds=time.monotonic() - self._started,
            seed=self._request.seed,
        )

    def _attempt(self) -> StopReason | Literal["again"]:
        """One request. After a fault, the next one goes on from whatever this one added."""
        draft = self._draft
        if time.monotonic() >= self._deadline:
            return "time_limit"
        if self._continues and len(draft.steps) >= self._request.max_tokens:
            return self._out_of_tokens()
        if self._requests >= self._max_requests or self._spent >= self._max_spent:
            return "max_tries"
        if not self._continues:
            draft.keep(0)
        reply = (Reply if self._continues else FreshReply)(
            draft, fenced=bool(self._request.fence_opening)
        )
        try:
            verdict, last, before = self._listen(reply)
        except Rejected as rejection:
            self._give_way(rejection)
            return "again"
        self._requests += 1
        if verdict == "open":
            spent_all = self._spent >= self._max_spent
            return "max_tries" if spent_all else self._out_of_tokens()
        if verdict == "impossible":
            if not self._continues:
                said = draft.text + reply.held
                return self._ask_again(said, str(self._constraint.explain(said)))
            if self._repair(last, before) == "open":
                return "again"
        return self._finish("budget" if any(step.forced for step in draft.steps) else "end")

    def _listen(self, reply: Reply) -> tuple[Verdict, Piece, str]:
        """Read a reply until it is decided. Also gives its last piece, and the text before that."""
        room = min(self._request.max_tokens - len(self._draft.steps), self._max_spent - self._spent)
        path = "chat/completions" if self._request.chat else "completions"
        with closing(self._model.endpoint.stream(path, self._body(room), self._deadline)) as pieces:
            for count, piece in enumerate(pieces):
                before = self._draft.text + reply.held if piece.alternatives else ""
                if piece.finish == "stop":
                    return reply.end(), piece, before
                if piece.finish not in (None, "length"):
                    raise ChopChopError(f"the server ended the reply for {piece.finish!r:.40}")
                if piece.finish or count >= room:
                    break
                self._spent += 1
                if (verdict := reply.read(piece.text)) != "open":
                    return verdict, piece, before
        return "open", Piece(""), ""

    def _body(self, room: int) -> dict[str, Any]:
        request, answer = self._request, self._request.fence_opening + self._draft.text
        penalty = "repeat_penalty" if self._model.owner == "llamacpp" else "repetition_penalty"
        body: dict[str, Any] = {
            "model": self._options.model,
            "stream": True,
            self._length_field: room,
            "temperature": request.temperature,
            "seed": None if request.seed is None else request.seed + self._requests,
            "top_p": request.top_p,
            "top_k": request.top_k,
            penalty: None if request.repetition_penalty == 1 else request.repetition_penalty,
        }
        if not request.chat:
            body |= {"prompt": f"{request.prompt}{answer}", "logprobs": self._logprobs or None}
        elif self._continues:
            body["messages"] = [*request.messages, *self._feedback]
            if answer:
                body["messages"].append({"role": "assistant", "content": answer})
                body |= _CONTINUING.get(self._model.owner, {})
            if self._logprobs:
                body |= {"logprobs": True, "top_logprobs": self._logprobs}
        else:
            body["messages"] = [*_with_opening(request.messages, answer), *self._feedback]
        body |= self._options.extra_body
        return {name: value for name, value in body.items() if value is not None}

    def _give_way(self, rejection: Rejected) -> None:
        """Two fields are refused by some servers, and can be done without."""
        if self._logprobs and "logprobs" in str(rejection):
            self._logprobs = 0
        elif self._length_field == "max_tokens" and "max_completion_tokens" in str(rejection):
            self._length_field = "max_completion_tokens"
        else:
            raise rejection

    def _repair(self, refused: Piece, before: str) -> Literal["open", "ended"]:
        """Leave the draft at a good point from which the model will not just do the same again."""
        draft = self._draft
        if refused.alternatives and len(draft.text) > len(before):
            partial = draft.steps[-1].text  # It ends with the good start of the refused piece.
            draft.keep(len(draft.steps) - 1)
            if kept := partial[: len(before) - len(draft.text)]:
                draft.add(kept)
        held = before[len(draft.text) :]
        for tries, text in enumerate(self._ranked(refused.alternatives), start=2):
            if _SPECIAL.fullmatch(text) or (self._request.fence_opening and text == FENCE):
                if draft.matcher.is_complete:
                    return "ended"
            elif "\ufffd" not in text and draft.allows(held + text):
                draft.add(held + text, tries=tries)
                return "open"
        if draft.text not in self._stuck_at and self._request.temperature > 0:
            self._stuck_at.add(draft.text)
            return "open"
        return self._follow_witness()

    def _ranked(self, alternatives: tuple[tuple[str, float], ...]) -> list[str]:
        """In the order of sampling without replacement, which Gumbel noise gives."""
        noise = self._request.temperature
        keys = {t: p - noise * math.log(self._random.expovariate(1)) for t, p in alternatives}
        return sorted(keys, key=keys.__getitem__, reverse=True)

    def _follow_witness(self) -> Literal["open", "ended"]:
        draft = self._draft
        witness = draft.matcher.witness()
        if witness is None:
            draft.keep(max(len(draft.steps) - 1, 0))
        elif not witness:
            return "ended"
        elif self._request.budget and (word := _FIRST_WORD.match(bytes(witness).decode())):
            draft.add(word[0], forced=True)
        return "open"

    def _ask_again(self, said: str, why: str) -> Literal["again"]:
        opening = self._request.fence_opening
        self._feedback = [
            {"role": "assistant", "content": opening + said},
            {"role": "user", "content": f"{why}\n\nWrite the whole answer again, corrected."},
        ]
        return "again"

    def _out_of_tokens(self) -> StopReason:
        if not (self._request.budget and self._draft.steps and self._draft.matcher.is_complete):
            return "max_tokens"
        reason = self._finish("budget")
        return "max_tokens" if reason == "again" else reason

    def _finish(self, reason: StopReason) -> StopReason | Literal["again"]:
        text = self._draft.text
        try:
            self._value = self._constraint.read_value(text)
        except ValueError as error:
            self._draft.keep(0, "value")
            return self._ask_again(text, str(error))
        return reason


def _with_opening(messages: list[Message], opening: str) -> list[Message]:
    """Ask for the start of the answer, where it cannot be put in the model's mouth."""
    if not opening:
        return messages
    wish = f"Start your answer with exactly this:\n{opening}"
    last = messages[-1]
    if last["role"] == "user" and isinstance(last["content"], str):
        return [*messages[:-1], {**last, "content": f"{last['content']}\n\n{wish}"}]
    return [*messages, {"role": "user", "content": wish}]
