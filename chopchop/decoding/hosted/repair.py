"""After a refusal, moves a draft to a point from which the model will not do the same again."""

import math
import re
from itertools import accumulate
from typing import Literal

import numpy as np

from chopchop.constraint.judges import Objection
from chopchop.decoding.fences import closes, may_close
from chopchop.decoding.hosted.draft import Draft
from chopchop.decoding.hosted.pieces import ReplyPiece, is_end_token, is_text
from chopchop.decoding.hosted.reply import Reply
from chopchop.decoding.request import Request
from chopchop.decoding.strategies.sampling import Draw
from chopchop.decoding.verdicts import blamed_span, is_respelling

Repaired = Literal["again", "end", "budget"]
"""The text goes on with another request, was ended by the model, or was ended by force."""

_FIRST_WORD = re.compile(r"\s*\w+|\s*\S|\s+")


class Repairer:
    """Tries the model's other tokens, then a second sample, then the next word of a witness."""

    def __init__(self, draft: Draft, request: Request) -> None:
        self._draft, self._request = draft, request
        self._noise = np.random.default_rng(request.seed)
        self._resampled: set[str] = set()
        self._refused: list[bytes] = []

    def repair(self, reply: Reply) -> Repaired:
        draft = self._draft
        piece, before = reply.refused or (ReplyPiece(), "")
        if piece.alternatives:
            draft.cut(len(before))
            held = before[len(draft.text) :]
            if outcome := self._replace(piece, held, is_fenced=reply.preamble.is_fenced):
                return outcome
        if draft.text not in self._resampled and self._request.temperature > 0:
            self._resampled.add(draft.text)
            return "again"
        return self._follow_witness()

    def revise(self, objection: Objection) -> None:
        """Goes back to where a judge points, or else to where the model was least sure.

        Another token is written there, if the server has named one that no refused text has.
        """
        draft, first = self._draft, len(self._request.prefix.encode())
        self._refused.append(data := draft.text.encode())
        starts = list(accumulate((len(s.text.encode()) for s in draft.steps), initial=first))
        steps = range(len(draft.steps))
        if (span := blamed_span(data, objection, first)) is not None:
            steps = steps[sum(stop <= span.start for stop in starts[1:]) :]
        rivals = [
            (rival, step)
            for step in steps
            if (span is None or starts[step] <= span.stop)
            and (rival := self._rival(step, data[: starts[step]])) is not None
        ]
        if not rivals:
            return draft.keep(steps.start if steps else 0, objection)
        (_, token), step = max(rivals, key=lambda r: r[0][0]) if span is None else rivals[0]
        piece = draft.pieces[step]
        draft.keep(step, objection)
        draft.add(token)
        draft.pieces[step] = ReplyPiece(token, piece.alternatives)

    def _rival(self, step: int, before: bytes) -> tuple[float, str] | None:
        """The best new token for a step, after its log odds against the token that is there."""
        piece = self._draft.pieces.get(step, ReplyPiece())
        rests = [text[len(before) :] for text in self._refused if text.startswith(before)]
        own = dict(piece.alternatives).get(piece.text, -math.inf)
        for token, score in sorted(piece.alternatives, key=lambda pair: -pair[1]):
            data = token.encode(errors="replace")
            is_new = is_text(token) and not any(is_respelling(data, rest) for rest in rests)
            if is_new and not may_close(data) and self._draft.matchers[step].after(data):
                return score - own, token
        return None

    def _replace(self, piece: ReplyPiece, held: str, *, is_fenced: bool) -> Repaired | None:
        """Sample among the alternatives that may be written, as a local model does among all."""
        draft = self._draft
        tokens, scores = zip(*piece.alternatives, strict=True)
        at_line_start = not (draft.text + held).rpartition("\n")[2].strip()

        def ends(token: str) -> bool:
            data = token.encode(errors="replace")
            if not (is_fenced and may_close(data)):
                return is_end_token(token)
            # The refused piece has shown where it leads, which is not out of the fence.
            is_way_out = closes(data, at_line_start=at_line_start) or not draft.allows(held + token)
            return is_way_out and token != piece.text

        def fits(token: str) -> bool:
            if ends(token):
                return draft.matcher.is_complete
            return is_text(token) and draft.allows(held + token)

        draw = Draw(np.array(scores), (), self._request, self._noise)
        if self._request.truncates:
            draw.drop(np.array([not fits(token) for token in tokens]))
            draw.truncate()
        tries = 1
        while (index := draw.best()) is not None:
            token = tokens[index]
            tries += token != piece.text
            if fits(token):
                if ends(token):
                    return "end"
                if not held:
                    draft.pieces[len(draft.steps)] = ReplyPiece(token, piece.alternatives)
                draft.add(held + token, tries=tries)
                return "again"
            draw.drop(index)
        return None

    def _follow_witness(self) -> Repaired:
        draft = self._draft
        witness = draft.matcher.witness()
        if witness is None:
            draft.keep(max(len(draft.steps) - 1, 0))
        elif self._request.budget:
            if not (word := _FIRST_WORD.match(bytes(witness).decode())):
                return "budget"
            draft.add(word[0], forced=True)
        return "again"
