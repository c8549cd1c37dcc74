"""Whether a string fits a template literal type."""

from __future__ import annotations

import math
import re

from .types import ANY, BIGINT, NUMBER, STRING, LiteralType, Operator, Type
from .unions import key_name

_NUMERAL = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WHOLE_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]*)")


def fits_template(source: Type, template: Operator) -> bool:
    """As in `tsc`, a hole ends where the next text first occurs, and is not tried again."""
    if type(source) is not LiteralType or source.base != "string":
        return False
    texts, holes = [""], []
    for part in template.operands:
        if (text := key_name(part)) is None:
            texts.append("")
            holes.append(part)
        else:
            texts[-1] += text
    rest = str(source.value)
    if not (holes and rest.startswith(texts[0]) and rest[len(texts[0]) :].endswith(texts[-1])):
        return False
    rest = rest[len(texts[0]) : len(rest) - len(texts[-1])]
    for hole, text in zip(holes[:-1], texts[1:], strict=False):
        end = rest.find(text) if text else 1 if rest else -1
        if end < 0 or not _fills(rest[:end], hole):
            return False
        rest = rest[end + len(text) :]
    return _fills(rest, holes[-1])


def _fills(text: str, hole: Type) -> bool:
    if hole is NUMBER:
        return bool(_NUMERAL.fullmatch(text)) and math.isfinite(float(text))
    return bool(_WHOLE_NUMERAL.fullmatch(text)) if hole is BIGINT else hole in (STRING, ANY)
