"""The text of one row, which outlives the replies that it is put together from."""

from chopchop.constraint.judges import Objection
from chopchop.constraint.matcher import Matcher
from chopchop.decoding.hosted.pieces import ReplyPiece
from chopchop.decoding.results import Backtrack, BacktrackReason, Listener, Step, Thought

NO_TOKEN = -1
"""What a step has for a token's id, which a server does not give."""


class Draft:
    """The text so far, which is always realizable, as steps that can be taken back."""

    def __init__(self, start: Matcher, prefix: str, row: int, emit: Listener) -> None:
        self.matchers = [start]
        """The matcher before each step, and after the last."""
        self._prefix, self._row, self._emit = prefix, row, emit
        self.steps: list[Step] = []
        self.thoughts: list[str] = []
        self.backtracks = 0
        self.pieces: dict[int, ReplyPiece] = {}
        """By the number of a step, the token that it spells, if that came with alternatives."""

    @property
    def matcher(self) -> Matcher:
        return self.matchers[-1]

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
        self.matchers.append(after)
        self.steps.append(Step(self._row, len(self.steps), NO_TOKEN, text, tries, forced=forced))
        self._emit(self.steps[-1])

    def think(self, text: str) -> None:
        if text:
            self.thoughts.append(text)
            self._emit(Thought(self._row, text))

    def keep(self, steps: int, objection: Objection | None = None) -> None:
        """Take back all but this many steps."""
        self._back_to(steps, "dead_end" if objection is None else "value", objection)

    def cut(self, length: int, reason: BacktrackReason = "dead_end") -> None:
        """Take back all but this many characters."""
        kept, steps = self.text[len(self._prefix) : length], 0
        while steps < len(self.steps) and kept.startswith(self.steps[steps].text):
            kept, steps = kept[len(self.steps[steps].text) :], steps + 1
        self._back_to(steps, reason, None)
        if kept:
            self.add(kept)

    def _back_to(self, steps: int, reason: BacktrackReason, objection: Objection | None) -> None:
        if steps < len(self.steps):
            del self.steps[steps:], self.matchers[steps + 1 :]
            self.backtracks += reason != "suffix"
            self.pieces = {step: piece for step, piece in self.pieces.items() if step < steps}
            self._emit(Backtrack(self._row, steps, self.text, reason, objection))
