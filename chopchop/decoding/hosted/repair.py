"""After a refusal, moves a draft to a point from which the model will not do the same again."""

import re
from typing import Literal

import numpy as np

from chopchop.decoding.fences import closes, may_close
from chopchop.decoding.hosted.draft import Draft
from chopchop.decoding.hosted.pieces import ReplyPiece, is_end_token, is_text
from chopchop.decoding.hosted.reply import Reply
from chopchop.decoding.request import Request
from chopchop.decoding.strategies.sampling import Draw

Repaired = Literal["again", "end", "budget"]
"""The text goes on with another request, was ended by the model, or was ended by force."""

_FIRST_WORD = re.compile(r"\s*\w+|\s*\S|\s+")


class Repairer:
    """Tries the model's other tokens, then a second sample, then the next word of a witness."""

    def __init__(self, draft: Draft, request: Request) -> None:
        self._draft, self._request = draft, request
        self._noise = np.random.default_rng(request.seed)
        self._resampled: set[str] = set()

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
