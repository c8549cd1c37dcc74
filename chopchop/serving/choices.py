"""One choice of a reply: from the events of its row to the deltas that a client gets."""

import secrets
import string
from collections.abc import Callable, Sequence
from typing import Any

from chopchop.decoding.results import Backtrack, Done, Event, Generation, Step, Thought
from chopchop.serving.errors import ApiError
from chopchop.serving.plans import ReplyPlan

Json = dict[str, Any]
_ID_LENGTH = 9
"""Mistral's templates refuse a call whose id is not nine letters and digits."""


class ChoiceWriter:
    """Sends each piece of a choice once it is sure to stay, and at last the reason for its end.

    With `is_live`, the row never backs up, and text is sent as it is written. Text that may yet
    become a stop string or a tool call is held back. Otherwise all is sent when the row ends.
    """

    def __init__(
        self,
        index: int,
        plan: ReplyPlan,
        stops: Sequence[str],
        send: Callable[[Json], None],
        *,
        is_live: bool,
    ) -> None:
        self._index, self._plan, self._stops, self._send = index, plan, stops, send
        self._is_live = is_live
        self._text = self._sent = self.thought = ""
        self.tokens = 0
        self.is_over = False

    def follow(self, event: Event) -> None:
        match event:
            case _ if self.is_over:
                pass
            case Thought(text=text):
                self.thought += text
                self._delta({"reasoning_content": text})
            case Step(is_end=False, text=text, position=position):
                self._text, self.tokens = self._text + text, position + 1
                if self._is_live or self._stops:
                    self._send_what_is_sure()
            case Backtrack(text=text, position=position):
                self._text, self.tokens = text, position
            case Done(result=result):
                self._finish(result)

    def _content(self, text: str) -> str:
        return text if self._plan.tools is None else self._plan.tools.content(text)

    def _before_stop(self, content: str) -> str:
        return min((content.partition(stop)[0] for stop in self._stops), key=len, default=content)

    def _send_what_is_sure(self) -> None:
        content = self._content(self._text)
        if (kept := self._before_stop(content)) != content:
            self._publish(kept)
            self._end("stop", "stop")
        elif self._is_live:
            starts = (stop[:length] for stop in self._stops for length in range(len(stop)))
            held = max(map(len, filter(content.endswith, starts)), default=0)
            self._publish(content[: len(content) - held])

    def _finish(self, result: Generation) -> None:
        if not result.finished and result.stop_reason != "max_tokens":
            why = f": {result.error}" if result.error else ""
            message = f"the constraint could not be met ({result.stop_reason}){why}"
            raise ApiError(422, "constraint_failed", message)
        content = result.text
        calls: list[tuple[str, str]] = []
        if (tools := self._plan.tools) is not None:
            content, calls = (
                tools.read(content) if result.finished else (tools.content(content), [])
            )
        self._publish(self._before_stop(content))
        for index, (name, arguments) in enumerate(calls):
            function = {"name": name, "arguments": arguments}
            call = {"index": index, "id": _call_id(), "type": "function", "function": function}
            self._delta({"tool_calls": [call]})
        # Free text is always accepted, but where the budget ended it, it is cut off all the same.
        is_cut = self._plan.content is None and result.stop_reason == "budget"
        finish = "tool_calls" if calls else "length" if is_cut or not result.finished else "stop"
        self._end(finish, result.stop_reason)

    def _publish(self, content: str) -> None:
        if not content.startswith(self._sent):
            raise ApiError(422, "constraint_failed", "the text that was sent leads to a dead end")
        if piece := content[len(self._sent) :]:
            self._sent = content
            self._delta({"content": piece})

    def _delta(self, delta: Json) -> None:
        self._send({"index": self._index, "delta": delta, "finish_reason": None})

    def _end(self, finish_reason: str, stop_reason: str) -> None:
        self.is_over = True
        own = {"stop_reason": stop_reason, "forced": stop_reason == "budget"}
        self._send(
            {"index": self._index, "delta": {}, "finish_reason": finish_reason, "chopchop": own}
        )


def _call_id() -> str:
    return "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(_ID_LENGTH))


def joined(index: int, deltas: Sequence[Json]) -> Json:
    """The choice of a reply that is not streamed, from what a stream would have sent of it."""
    pieces = [each["delta"] for each in deltas]
    message: Json = {"role": "assistant", "refusal": None}
    message["content"] = "".join(piece.get("content", "") for piece in pieces)
    if thought := "".join(piece.get("reasoning_content", "") for piece in pieces):
        message["reasoning_content"] = thought
    if calls := [call for piece in pieces for call in piece.get("tool_calls", ())]:
        message["tool_calls"] = [{k: v for k, v in call.items() if k != "index"} for call in calls]
        message["content"] = message["content"] or None
    last = {name: deltas[-1][name] for name in ("finish_reason", "chopchop")}
    return {"index": index, "message": message, "logprobs": None, **last}
