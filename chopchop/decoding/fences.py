"""Markdown fences: how one opens, and the tokens with which a model leaves one."""

import re

FENCE = "```"

OPENING_LINE = re.compile(rf"{FENCE}[^`\n]*\n")

_TICKS = re.compile(rb"\s*(`+)\s*")
_LINE_BREAK = re.compile(rb"[ \t]*(\r?\n)+")


def may_close(token: bytes) -> bool:
    """Whether a model may write this token on its way out of a fence."""
    return bool(_TICKS.fullmatch(token) or _LINE_BREAK.fullmatch(token))


def closes(token: bytes, *, at_line_start: bool, least_ticks: int = 2) -> bool:
    """Whether this token can only be the start of the closing fence."""
    match = _TICKS.fullmatch(token)
    return (
        match is not None
        and (at_line_start or b"\n" in token[: match.start(1)])
        and len(match[1]) >= least_ticks
    )
