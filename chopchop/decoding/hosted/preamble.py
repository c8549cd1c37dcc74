"""Finds where the new text starts in a reply.

In the reply "<think>Hm.</think>Sure:\\n```\\nx = 1", to a request with the prefix "x =", the new
text is " 1". The preamble is all that comes before: a thought, talk, an opening fence, a repetition
of the prefix, and white space that is no part of the text.
"""

import re
from dataclasses import dataclass

from chopchop.decoding.fences import FENCE, OPENING_LINE
from chopchop.decoding.hosted.draft import Draft
from chopchop.decoding.hosted.pieces import ReplyPiece

THOUGHT_END = "</think>"
_THOUGHT_TAGS = {
    "<think>": THOUGHT_END,
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
}

_LANGUAGES = "bash javascript js json plaintext python sql text ts typescript yaml".split()
"""What models write after a bare opening fence whose line break a template has trimmed."""

_TELLING_REPETITION = 8
"""A reply that repeats a prefill of this many characters has started over. A shorter repetition,
such as "1" after "1", is as likely to be a continuation."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Prefill:
    """How a request handed the answer so far to the server."""

    is_sent: bool
    """The reply is to continue it. Otherwise the model was only asked to start with it."""
    has_template: bool
    """A chat template was applied, so the model may think or open a fence unasked."""
    may_be_trimmed: bool
    """The template may have cut the white space at its end, which the model then writes again."""
    may_be_ignored: bool
    """The server is not known to continue, and may start over."""


class Preamble:
    """Holds back the first pieces of a reply until it is clear where the new text starts.

    Each `_skip_*` method takes its part off the front of what is held, or returns False if it
    needs more of the reply to tell.
    """

    def __init__(self, draft: Draft, fence_opening: str, prefill: Prefill) -> None:
        self._draft, self._fence_opening, self._prefill = draft, fence_opening, prefill
        self._text = draft.text
        self._pieces: list[ReplyPiece] = []
        self._held = ""
        self._is_last = False
        self._thought_end = ""
        self._is_repeated = False
        self._is_own_start = not (prefill.is_sent and fence_opening + self._text)
        self._stages = [
            self._skip_thought,
            self._skip_fence,
            self._skip_language,
            self._skip_repetition,
            self._skip_blank,
        ]
        self.is_fenced = bool(fence_opening)
        self.has_thought = False
        self.talk = ""
        """What came before the opening fence."""
        self.starts_over = False
        """The reply repeats what the model wrote before, so the server does not continue."""

    @property
    def is_in_thought(self) -> bool:
        return bool(self._thought_end)

    def read(self, piece: ReplyPiece, *, is_last: bool = False) -> list[ReplyPiece]:
        """The pieces of new text that are known once this one is read."""
        if not self._stages:
            return [piece]
        self._pieces.append(piece)
        self._held += piece.text
        self._is_last = is_last
        while self._stages and self._stages[0]():
            del self._stages[0]
        return [] if self._stages else self._pieces

    def _skip_thought(self) -> bool:
        while self._thought_end or self._opens_thought():
            thought, end, _ = self._held.partition(self._thought_end)
            if not (end or self._is_last):  # The last characters may become the closing tag.
                thought = thought[: -len(self._thought_end)]
            self._draft.think(thought)
            self._drop(len(thought + end))
            if not end:
                return False
            self._thought_end = ""
        return not self._may_become(*_THOUGHT_TAGS)

    def _opens_thought(self) -> bool:
        tag = next((tag for tag in _THOUGHT_TAGS if self._held.lstrip().startswith(tag)), "")
        if not (tag and self._prefill.has_template):
            return False
        # The tag is text in the middle of one, or where the constraint asks for this very word.
        misspelt = f"{tag[:-2]}Q{tag[-1]}"
        if self._draft.allows(tag) and (self._draft.steps or not self._draft.allows(misspelt)):
            return False
        self._drop(self._held.index(tag) + len(tag))
        self._thought_end, self.has_thought = _THOUGHT_TAGS[tag], True
        return True

    def _skip_fence(self) -> bool:
        if not (self._is_own_start and self.is_fenced):  # Then no talk is expected before one.
            if self._may_become(FENCE):
                return False
            if not (self._held.lstrip().startswith(FENCE) and self._may_open_fence()):
                return True
        if not (opening := OPENING_LINE.search(self._held)):
            return self._is_last
        self.talk = self._held[: opening.start()].strip()
        self._drop(opening.end())
        self.is_fenced = self._is_own_start = True
        return True

    def _may_open_fence(self) -> bool:
        """Whether backticks at the start of the reply are neither text nor the closing fence."""
        draft = self._draft
        if draft.steps or (draft.allows(FENCE) and (self._text or not self.is_fenced)):
            return False
        return self._is_own_start or self.has_thought or not draft.matcher.is_complete

    def _skip_language(self) -> bool:
        is_bare = self._fence_opening + self._text == f"{FENCE}\n"
        if self._is_own_start or not (is_bare and self._prefill.may_be_trimmed):
            return True
        name, _, rest = self._held.partition("\n")
        if name in _LANGUAGES and rest.strip()[:1] not in ("", "`"):
            self._drop(len(name))
            return True
        return bool(rest.strip()) or not self._may_become(*(f"{name}\n`" for name in _LANGUAGES))

    def _skip_repetition(self) -> bool:
        if not self._text.strip():
            return True
        is_expected = self._is_own_start or self._prefill.may_be_ignored
        repetitions = [
            text
            for text in (self._fence_opening + self._text, self._text.lstrip())
            if is_expected or len(text) >= _TELLING_REPETITION or text.startswith(FENCE)
        ]
        for text in repetitions:
            if self._held.lstrip().startswith(text.lstrip()):
                self._drop(self._held.index(text.lstrip()) + len(text.lstrip()))
                self._is_repeated = True
                self.starts_over = bool(self._draft.steps)
                return True
        return not self._may_become(*repetitions)

    def _skip_blank(self) -> bool:
        if self._is_repeated:
            return True
        rest = self._held.lstrip()
        if not (rest or self._is_last):
            return False
        blank = self._held.removesuffix(rest)
        readings = self._readings(blank)
        fitting = [text for text in readings if self._draft.allows(text + rest[:1])]
        fitting = fitting or [text for text in readings if self._draft.allows(text)] or [blank]
        self._drop(len(blank) - len(fitting[0]))
        return True

    def _readings(self, blank: str) -> list[str]:
        """How much of the white space that starts the reply may be text, the likeliest first."""
        if self.has_thought and not self._draft.steps:
            return [re.sub(r"\s*\n", "", blank), blank, ""]
        if self._is_own_start:
            return [blank, ""]
        sent = self._fence_opening + self._text
        trailing = sent.removeprefix(sent.rstrip())
        if not (trailing and self._prefill.has_template):
            return [blank] if self._text else [blank, ""]
        rest = blank.removeprefix(trailing)
        return [rest, blank, ""] if self._prefill.may_be_trimmed else [blank, rest, ""]

    def _may_become(self, *texts: str) -> bool:
        head = self._held.lstrip()
        return not self._is_last and any(text != head and text.startswith(head) for text in texts)

    def _drop(self, count: int) -> None:
        """Take characters off the front. A piece that is cut has its alternatives cut alike."""
        self._held = self._held[count:]
        while count and len(self._pieces[0].text) <= count:
            count -= len(self._pieces.pop(0).text)
        if count:
            first = self._pieces[0]
            cut = first.text[:count]
            others = tuple((t.removeprefix(cut), p) for t, p in first.alternatives if t != cut)
            self._pieces[0] = ReplyPiece(first.text[count:], others)
