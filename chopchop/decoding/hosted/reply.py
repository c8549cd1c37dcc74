"""A hosted model's reply, checked one character at a time as it arrives."""

import re
from collections.abc import Callable
from typing import Literal

from chopchop import Matcher
from chopchop.decoding.fences import FENCE
from chopchop.decoding.results import Backtrack, Event, Step

NO_TOKEN = -1
"""What a step has for an id: a server does not say."""

Verdict = Literal["open", "ended", "impossible"]

_OPENING = re.compile(rf"{FENCE}[^`\n]*\n")


class Draft:
    """The text so far, which is always realizable, as steps that can be taken back."""

    def __init__(self, start: Matcher, prefix: str, row: int, emit: Callable[[Event], None]):
        self._matchers = [start]
        self._prefix, self._row, self._emit = prefix, row, emit
        self.steps: list[Step] = []
        self.backtracks = 0

    @property
    def matcher(self) -> Matcher:
        return self._matchers[-1]

    @property
    def text(self) -> str:
        return self._prefix + "".join(step.text for step in self.steps)

    def allows(self, text: str) -> bool:
        return self.matcher.after(text.encode(errors="surrogatepass")) is not None

    def add(
        self, text: str, after: Matcher | None = None, *, tries: int = 1, forced: bool = False
    ) -> None:
        """Add text that is allowed. `after` is the matcher after it, if that is at hand."""
        after = after or self.matcher.after(text.encode())
        assert after is not None
        self._matchers.append(after)
        self.steps.append(Step(self._row, len(self.steps), NO_TOKEN, text, tries, forced=forced))
        self._emit(self.steps[-1])

    def keep(self, steps: int, reason: Literal["dead_end", "value"] = "dead_end") -> None:
        if steps < len(self.steps):
            del self.steps[steps:], self._matchers[steps + 1 :]
            self.backtracks += 1
            self._emit(Backtrack(self._row, steps, self.text, reason))


class Reply:
    """Moves the pieces of one reply into a draft, and holds back what may not be part of it."""

    def __init__(self, draft: Draft, *, fenced: bool) -> None:
        self._draft, self._fenced = draft, fenced
        self.held = ""
        """Read and not added. After "impossible", it starts with the refused character."""

    def read(self, piece: str) -> Verdict:
        text, matcher = self.held + piece, self._draft.matcher
        verdict: Verdict = "open"
        good = 0
        while good < len(text):
            if self._fenced and text[good] in "\n`" and matcher.is_complete:
                rest = text[good:].removeprefix("\n")
                if rest.startswith(FENCE):
                    verdict = "ended"
                if verdict == "ended" or FENCE.startswith(rest):
                    break
            if (after := matcher.after(text[good].encode())) is None:
                verdict = self._refused(text[good:], matcher)
                break
            matcher, good = after, good + 1
        if good:
            self._draft.add(text[:good], matcher)
        self.held = text[good:]
        return verdict

    def _refused(self, rest: str, matcher: Matcher) -> Verdict:
        """White space after an accepted text does no harm, and nor does talk after a final one."""
        if not matcher.is_complete:
            return "impossible"
        # A letter is no talk: "not sure" does not say "no".
        is_final = not rest[0].isalnum() and not matcher.mask()[:256].any()
        if is_final or (self._fenced and rest.lstrip().startswith(FENCE)):
            return "ended"
        is_blank = FENCE.startswith(rest.lstrip()) if self._fenced else rest.isspace()
        return "open" if is_blank else "impossible"

    def end(self) -> Verdict:
        """The model has stopped."""
        return "ended" if self._draft.matcher.is_complete else "impossible"


class FreshReply(Reply):
    """A reply that the model starts itself: with talk, an opening fence, and the prefix again."""

    def __init__(self, draft: Draft, *, fenced: bool) -> None:
        super().__init__(draft, fenced=fenced)
        self._lead: str | None = ""
        """All that was read while the start of the text is still in doubt."""

    def read(self, piece: str) -> Verdict:
        if self._lead is None:
            return super().read(piece)
        self._lead += piece
        lead = self._lead.lstrip()
        # A chat model may open a fence that nobody asked for.
        unasked = FENCE.startswith(lead[:3]) and not self._draft.allows(FENCE)
        if self._fenced or unasked:
            if not (opening := _OPENING.search(self._lead)):
                return "open"
            body = self._lead[opening.end() :]
        else:
            body = self._lead
        if self._draft.text.startswith(body):
            return "open"
        self._fenced |= unasked
        return self._begin(body)

    def _begin(self, body: str) -> Verdict:
        self._lead = None
        body = body.removeprefix(self._draft.text)
        return super().read(body if self._draft.allows(body[:1]) else body.lstrip())

    def end(self) -> Verdict:
        if self._lead is not None:
            opening = _OPENING.search(self._lead)
            verdict = self._begin(self._lead[opening.end() if opening else 0 :])
            if verdict != "open":
                return verdict
        return super().end()
