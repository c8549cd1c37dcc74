"""The requests for one row.

A reply is checked as it streams. At its first impossible character the request is dropped, and
the next one continues from the last good point or, where the server cannot, asks again.
"""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, Literal

from chopchop.constraint.constraint import Constraint
from chopchop.constraint.explanation import objected
from chopchop.constraint.grammar import Grammar
from chopchop.constraint.judges import Objection
from chopchop.decoding.holes import Hole
from chopchop.decoding.hosted.dialect import Dialect
from chopchop.decoding.hosted.draft import Draft
from chopchop.decoding.hosted.endpoint import Endpoint, Rejection, retrying
from chopchop.decoding.hosted.options import HostedOptions
from chopchop.decoding.hosted.pieces import ReplyPiece, is_end_token
from chopchop.decoding.hosted.preamble import THOUGHT_END, Preamble, Prefill
from chopchop.decoding.hosted.repair import Repairer
from chopchop.decoding.hosted.reply import Reply, ReplyState
from chopchop.decoding.messages import Message
from chopchop.decoding.request import Request
from chopchop.decoding.results import Generation, Listener, StopReason
from chopchop.decoding.verdicts import giving_up, verdict_on
from chopchop.tokens.vocabulary import Vocabulary

_CONTINUED_REQUESTS, _WHOLE_REQUESTS = 32, 4
"""The defaults of `max_requests`. A continued request pays for new tokens only, so it is cheap."""

_NextMove = StopReason | Literal["again"]


@dataclass(slots=True)
class _Heard:
    """What one reply held, beside its text."""

    has_text: bool = False
    has_reasoning: bool = False
    refusal: str = ""
    finish: str = ""
    """Empty if the reply was dropped before its end."""


class HostedRow:
    """Sends requests until the text is accepted, or the requests, tokens or time run out."""

    def __init__(
        self,
        endpoint: Endpoint,
        options: HostedOptions,
        vocabulary: Vocabulary,
        request: Request,
        row: int,
        emit: Listener,
    ) -> None:
        self._endpoint, self._options, self._request = endpoint, options, request
        self._constraint = request.constraint or Constraint(Grammar(r"start: /[\s\S]+/?"))
        start = self._constraint.matcher(
            vocabulary, prefix=request.prefix, suffix=request.suffix
        ).without_judges()
        self._hole = Hole(request) if request.suffix else None
        self._draft = Draft(start, request.prefix, row, emit)
        self._dialect = Dialect(endpoint, options, request)
        self._repairer = Repairer(self._draft, request)
        self._max_spent = options.max_total_tokens or _WHOLE_REQUESTS * request.max_tokens
        self._requests = self._whole_requests = self._spent = self._revisions = 0
        self._feedback: list[Message] = []
        self._value: Any = None
        self._error: str | None = None
        self._objection: Objection | None = None

    def run(self, deadline: float) -> Generation:
        started, own_time = time.monotonic(), self._request.row_time_limit
        deadline = min(deadline, math.inf if own_time is None else started + own_time)
        move: _NextMove = "again"
        while move == "again":
            move = (
                retrying(lambda: self._attempt(deadline), self._options, deadline) or "time_limit"
            )
        return Generation(
            text=self._draft.text + self._request.suffix,
            middle=self._draft.text.removeprefix(self._request.prefix),
            stop_reason=move,
            value=self._value,
            error=self._error,
            objection=self._objection,
            thought="".join(self._draft.thoughts),
            steps=tuple(self._draft.steps),
            backtracks=self._draft.backtracks,
            total_tries=self._spent,
            seconds=time.monotonic() - started,
            seed=self._request.seed,
        )

    @property
    def _has_run_out(self) -> bool:
        if self._spent >= self._max_spent or self._whole_requests >= (
            self._options.max_requests or _WHOLE_REQUESTS
        ):
            return True
        return self._requests >= (self._options.max_requests or _CONTINUED_REQUESTS)

    def _attempt(self, deadline: float) -> _NextMove:
        """One request. After a passing failure, the next goes on from whatever this one added."""
        draft, dialect, request = self._draft, self._dialect, self._request
        if time.monotonic() >= deadline:
            return "time_limit"
        if dialect.continues and len(draft.steps) >= request.max_tokens:
            return self._out_of_tokens()
        if self._has_run_out:
            return "max_tries"
        if not dialect.continues:
            draft.keep(0)
        room = min(request.max_tokens - len(draft.steps), self._max_spent - self._spent)
        answer = request.fence_opening + draft.text
        body = dialect.body(answer, self._feedback, room, self._requests)
        prefill, heard = dialect.prefill(has_steps=bool(draft.steps)), _Heard()
        try:
            with closing(self._endpoint.stream(dialect.path, body, deadline)) as stream:
                reply, state = self._listen(self._texts(stream, room, heard), prefill, heard)
        except Rejection as rejection:
            if not dialect.give_way(rejection):
                raise
            return "again"
        self._requests += 1
        self._whole_requests += not dialect.continues
        return self._decide(reply, state, heard, was_prefilled=prefill.is_sent and bool(answer))

    def _texts(
        self, stream: Iterator[ReplyPiece], room: int, heard: _Heard
    ) -> Iterator[ReplyPiece]:
        """The pieces of text in a stream, up to `room` tokens. All else is noted in `heard`."""
        for count, piece in enumerate(stream):
            is_one_token = bool(piece.text and piece.alternatives)
            finish = "stop" if is_one_token and is_end_token(piece.text) else piece.finish
            if finish or count >= room:
                heard.finish = finish or "length"
                return
            self._spent += 1
            self._draft.think(piece.reasoning)
            heard.has_reasoning |= bool(piece.reasoning)
            heard.has_text |= bool(piece.text.strip())
            heard.refusal += piece.refusal
            if piece.text:
                yield piece

    def _listen(
        self, pieces: Iterator[ReplyPiece], prefill: Prefill, heard: _Heard
    ) -> tuple[Reply, ReplyState]:
        """Read a reply until it is decided."""
        draft = self._draft
        reply = Reply(draft, Preamble(draft, self._request.fence_opening, prefill), self._hole)
        state: ReplyState = "open"
        for piece in pieces:
            reply.preamble.has_thought |= heard.has_reasoning
            if (state := reply.read(piece)) != "open":
                break
        else:
            return reply, reply.read(
                ReplyPiece(), is_last=True
            ) if heard.finish == "stop" else "open"
        if reply.preamble.has_thought or not self._may_be_thought(reply, prefill):
            return reply, state
        rest, end, after = "".join([reply.held, *(p.text for p in pieces)]).partition(THOUGHT_END)
        if not end:
            return reply, state
        thought = reply.preamble.talk + "".join(step.text for step in draft.steps) + rest
        draft.keep(0)
        draft.think(thought)
        heard.has_reasoning = True
        return self._listen(iter([ReplyPiece(after)]), replace(prefill, is_sent=False), heard)

    def _may_be_thought(self, reply: Reply, prefill: Prefill) -> bool:
        """Whether what was read may be a thought that the chat template opened.

        Only the closing tag shows such a thought, so the rest of the reply must be read and paid
        for. That is worth it after talk before a fence, or a second refusal of the first word.
        """
        is_refused_again = bool(self._feedback) and not (prefill.is_sent or self._draft.steps)
        return bool(reply.preamble.talk) or is_refused_again

    def _decide(
        self, reply: Reply, state: ReplyState, heard: _Heard, *, was_prefilled: bool
    ) -> _NextMove:
        draft, dialect, preamble = self._draft, self._dialect, reply.preamble
        has_reasoned = heard.has_reasoning or preamble.has_thought
        if heard.refusal:
            self._error = f"the model refused: {self._endpoint.safe(heard.refusal)}"
            return "error"
        if heard.finish not in ("", "stop", "length"):
            self._error = f"the server ended the reply for {self._endpoint.safe(heard.finish)}"
            return "error"
        if state == "open":
            return self._cut_short(has_reasoned=has_reasoned, has_text=heard.has_text)
        # A server that sorts a continued reply into "reasoning" cannot be made to continue.
        is_only_thought = has_reasoned and not heard.has_text
        if preamble.is_in_thought or (is_only_thought and (was_prefilled or state != "ended")):
            dialect.stop_continuing()
            return "again"
        if state == "started_over":
            dialect.stop_continuing(starts_over=True)
            return "again"
        if state == "ended":
            return self._finish("end")
        if dialect.continues:
            repaired = self._repairer.repair(reply)
            return "again" if repaired == "again" else self._finish(repaired)
        if self._has_run_out and self._request.budget and reply.goes_on_talking:
            return self._finish("budget")
        said = draft.text + reply.held
        why = self._constraint.without_judges().explain(said + self._request.suffix)
        return self._ask_again(said, str(why or "The answer does not end where it should."))

    def _cut_short(self, *, has_reasoned: bool, has_text: bool) -> _NextMove:
        """The reply used up its tokens."""
        is_spent = self._spent >= self._max_spent
        if has_reasoned or not has_text:
            limit = f"max_tokens={self._request.max_tokens}"
            limit = f"max_total_tokens={self._max_spent}" if is_spent else limit
            cause = "the model's reasoning" if has_reasoned else "no text came, so hidden reasoning"
            self._error = (
                f"{cause} used up {limit} before the answer was finished. "
                "Raise that limit, or have the model reason less."
            )
        if is_spent:
            return "max_tries"
        return "max_tokens" if self._error else self._out_of_tokens()

    def _ask_again(self, said: str, why: str) -> Literal["again"]:
        said = self._request.fence_opening + said
        self._feedback = [
            *([{"role": "assistant", "content": said}] if said.strip() else []),
            {"role": "user", "content": f"{why}\n\nWrite the whole answer again, corrected."},
        ]
        return "again"

    def _out_of_tokens(self) -> _NextMove:
        if not (self._request.budget and self._draft.steps and self._draft.matcher.is_complete):
            return "max_tokens"
        return self._finish("budget")

    def _finish(self, reason: StopReason) -> _NextMove:
        text = self._draft.text + self._request.suffix
        objection, self._value = verdict_on(text, self._constraint)
        if objection is None:
            return "budget" if any(step.forced for step in self._draft.steps) else reason
        if self._has_run_out or self._revisions == self._request.max_backtracks:
            self._objection, self._error = objection, giving_up(objection)
            return "max_tries" if self._has_run_out else "dead_end"
        self._revisions += 1
        if self._dialect.continues:
            self._repairer.revise(objection)
        else:
            self._draft.keep(0, objection)
        return self._ask_again(text, str(objected(text.encode(), objection, in_bytes=False)))
