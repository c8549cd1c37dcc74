"""What one event of an OpenAI-compatible stream says."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_FINISHES = {
    **dict.fromkeys(("eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    "max_tokens": "length",
    "model_length": "length",
}
"""Other servers' words for OpenAI's "stop" and "length"."""

# A server gives a special token by its spelling alone. Tokenizers split ordinary text between
# letters and brackets, so one token that is a word in brackets is a special one.
_NOT_TEXT = re.compile(r"|<\S*\w\S*>|\[/?[A-Za-z_]{3,}\]|◁\S+▷|\[e~\[|\]~!?b[\[\]]|bytes:.*")
_ENDS_REPLY = re.compile(r"^$|end|eo[stm]|</s>|\|return|turn\|>|e~", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class ReplyPiece:
    """One token of a reply, or all the text of an event that does not tell its tokens apart."""

    text: str = ""
    alternatives: tuple[tuple[str, float], ...] = ()
    """The likeliest tokens in its place, with their log-probabilities."""
    reasoning: str = ""
    """Thought that the server has taken out of the text."""
    refusal: str = ""
    """Words with which the model declines to answer."""
    finish: str | None = None
    """Why the reply ends here: "stop", "length", or a server's word for a failure."""


def is_text(token: str) -> bool:
    """False for a special token, and for a token that holds only part of a character."""
    return not _NOT_TEXT.fullmatch(token) and "\ufffd" not in token


def is_end_token(token: str) -> bool:
    """Whether this is one such as `<|im_end|>`. llama-server spells them as the empty text."""
    return bool(_NOT_TEXT.fullmatch(token) and _ENDS_REPLY.search(token))


def pieces_of(choice: Mapping[str, Any]) -> list[ReplyPiece]:
    """The pieces in one entry of `choices`. A malformed entry raises TypeError or the like."""
    delta = choice.get("delta") or choice.get("message") or {}
    pieces = []
    if reasoning := _text(delta.get("reasoning_content") or delta.get("reasoning")):
        pieces.append(ReplyPiece(reasoning=reasoning))
    if text := _text(delta.get("content") or choice.get("text")):
        tokens = _tokens(choice.get("logprobs") or {})
        pieces += tokens if "".join(token.text for token in tokens) == text else [ReplyPiece(text)]
    if refusal := _text(delta.get("refusal")):
        pieces.append(ReplyPiece(refusal=refusal))
    if finish := "tool_calls" if delta.get("tool_calls") else choice.get("finish_reason"):
        pieces.append(ReplyPiece(finish=_FINISHES.get(finish, str(finish))))
    return pieces


def _text(field: Any) -> str:
    text: str = "" + (field or "")
    text.encode()  # This raises for half a surrogate pair, which JSON can spell.
    return text


def _tokens(logprobs: Mapping[str, Any]) -> list[ReplyPiece]:
    """Log-probabilities come in one shape from chats, and in an older one from completions."""
    if "tokens" in logprobs:
        pairs = zip(logprobs["tokens"], logprobs.get("top_logprobs") or (), strict=False)
        entries = [(token, list((top or {}).items())) for token, top in pairs]
    else:
        entries = [
            (entry["token"], [(t["token"], t["logprob"]) for t in entry.get("top_logprobs") or ()])
            for entry in logprobs.get("content") or ()
        ]
    return [
        ReplyPiece(
            token, tuple((str(t), float(p)) for t, p in top if p is not None and math.isfinite(p))
        )
        for token, top in entries
    ]
