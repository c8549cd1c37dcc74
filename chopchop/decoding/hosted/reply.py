"""A hosted model's reply, checked one character at a time as it arrives."""

import re
from typing import Literal

from chopchop.constraint.matcher import Matcher
from chopchop.decoding.fences import FENCE
from chopchop.decoding.holes import Hole
from chopchop.decoding.hosted.draft import Draft
from chopchop.decoding.hosted.pieces import ReplyPiece
from chopchop.decoding.hosted.preamble import Preamble

ReplyState = Literal["open", "ended", "impossible", "started_over"]

_HARMLESS_END = re.compile(r"[.!]?\s*")
"""What may follow an accepted text without changing its meaning, as in "yes.\\n"."""
_CLAUSE_BREAK = re.compile(r"[.!,]\s+|\s*\n\s*")
_PATIENCE = 2_000
"""For the search that says whether the suffix can still be reached."""


class Reply:
    """Moves the new text of one reply into a draft, and holds back what may not be part of it.

    A reply has "ended" only if the model itself stopped, or closed the fence, after an accepted
    text. So "4.5" is "impossible" for the constraint `[1-5]`, although "4" is accepted.
    """

    def __init__(self, draft: Draft, preamble: Preamble, hole: Hole | None) -> None:
        self._draft, self._hole = draft, hole
        self.preamble = preamble
        self.held = ""
        """Read and not added. After "impossible", it starts with the refused character."""
        self.refused: tuple[ReplyPiece, str] | None = None
        """The piece with the first refused character, and all the text before that piece."""

    def read(self, piece: ReplyPiece, *, is_last: bool = False) -> ReplyState:
        pieces = self.preamble.read(piece, is_last=is_last)
        if self.preamble.starts_over:
            return "started_over"
        for number, each in enumerate(pieces, start=1):
            if (state := self._check(each)) != "open":
                self.held += "".join(later.text for later in pieces[number:])
                return state
        if not is_last:
            return "open"
        if self._hole is not None and not self._draft.matcher.is_complete and not self.held.strip():
            self._end_at(self._hole.end_of(self._draft.text.encode()))
        is_cut = self.refused is not None and self.held.strip() == ","
        return "ended" if self._draft.matcher.is_complete and not is_cut else "impossible"

    @property
    def goes_on_talking(self) -> bool:
        """Whether nothing can follow the draft, and the model began a clause: "yes, it is"."""
        matcher, pause = self._draft.matcher, _CLAUSE_BREAK.match(self.held)
        is_prose = pause is not None and self.held[pause.end() :][:1].isalpha()
        return is_prose and matcher.is_complete and not matcher.mask()[:256].any()

    def _check(self, piece: ReplyPiece) -> ReplyState:
        text, matcher = self.held + piece.text, self._draft.matcher
        state: ReplyState = "open"
        good = 0
        while good < len(text):
            if self.preamble.is_fenced and text[good] in "\n`" and matcher.is_complete:
                rest = text[good:].removeprefix("\n")
                if rest.startswith(FENCE):
                    state = "ended"
                if state == "ended" or FENCE.startswith(rest):
                    break
            if (after := matcher.after(text[good].encode())) is None:
                self.refused = self.refused or (piece, self._draft.text + self.held)
                state = self._after_refusal(text[good:], matcher)
                break
            if (cut := self._out_of_hole(after, text[good])) is not None:
                if good:
                    self._draft.add(text[:good], matcher)
                self._end_at(cut)
                return "ended"
            matcher, good = after, good + 1
        if good and piece.alternatives and text[:good] == piece.text and not self.held:
            self._draft.pieces[len(self._draft.steps)] = piece
        if good:
            self._draft.add(text[:good], matcher)
        self.held = text[good:]
        return state

    def _out_of_hole(self, after: Matcher, character: str) -> int | None:
        if self._hole is None:
            return None
        added = len(character.encode())
        return self._hole.end_within(after.text, added, lambda: after.witness(_PATIENCE) is None)

    def _end_at(self, cut: int | None) -> None:
        if cut is not None:
            self._draft.cut(len(self._draft.text.encode()[:cut].decode()), "suffix")

    def _after_refusal(self, rest: str, matcher: Matcher) -> ReplyState:
        """The reply stays open for as long as `rest` may turn out to be no more than its end."""
        if not matcher.is_complete:
            return "impossible"
        if self.preamble.is_fenced and rest.lstrip().startswith(FENCE):
            return "ended"
        may_close = self.preamble.is_fenced and FENCE.startswith(rest.lstrip())
        is_pause = _HARMLESS_END.fullmatch(rest) or rest.rstrip() == ","
        return "open" if may_close or is_pause else "impossible"
