"""Making a text that shows a fault smaller."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from chopchop.testing.sampling import pieces

_CANDIDATES = 4_000
_CHARACTERS = 200_000
"""In all the candidates for one text. It takes over from `_CANDIDATES` where the text is long."""
_LONGEST_CUT = 14
"""The most words and signs that are taken out of the middle of a text at once."""
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def shrinking(
    text: str, plausible: Callable[[str], bool], faulty: Callable[[str], bool], trials: int
) -> Iterator[str]:
    """Ever smaller texts that are both plausible and faulty.

    `plausible` should be cheap. `faulty` is asked at most `trials` times.
    """
    tried, characters = {text}, 0
    candidates = _smaller(text)
    while (candidate := next(candidates, None)) is not None:
        if candidate in tried or (len(candidate), candidate) > (len(text), text):
            continue
        if not trials or len(tried) > _CANDIDATES or characters > _CHARACTERS:
            return
        tried.add(candidate)
        characters += len(candidate)
        if plausible(candidate):
            trials -= 1
            if faulty(candidate):
                text, candidates = candidate, _smaller(candidate)
                yield text


def _smaller(text: str) -> Iterator[str]:
    parts = pieces(text)
    solid = [index for index, part in enumerate(parts) if not part.isspace()] + [len(parts)]

    def replaced(start: int, stop: int, new: str = "") -> str:
        return "".join([*parts[:start], new, *parts[stop:]])

    lines = text.splitlines(keepends=True)
    for length in (len(lines) >> shift for shift in range(1, len(lines).bit_length())):
        for start in reversed(range(0, len(lines), length)):
            yield "".join(lines[:start] + lines[start + length :])
    yield from ("".join(parts[:stop]) for stop in solid)
    yield from ("".join(parts[start:]) for start in reversed(solid))
    words = sorted({"0", "1", *filter(str.isalnum, parts)}, key=lambda word: (len(word), word))[:4]
    for start, stop in _brackets(parts):
        inside = "".join(parts[start + 1 : stop])
        yield inside
        yield replaced(start + 1, stop)
        yield from (replaced(start, stop + 1, new) for new in ("", *words, inside))
    for length in range(min(len(solid) - 1, _LONGEST_CUT), 0, -1):
        for start, stop in zip(solid, solid[length:], strict=False):
            yield replaced(start, stop)
            yield from (replaced(start, stop, word) for word in words[: 4 if length < 4 else 0])
    for word in dict.fromkeys(parts):
        for new in (*words, word[:1], word[1:], word[:-1]):
            yield "".join(new if part == word else part for part in parts)
    yield from (text[:index] + text[index + 1 :] for index in range(len(text)))


def _brackets(parts: list[str]) -> list[tuple[int, int]]:
    """The indexes of matching brackets, outermost first."""
    opened, pairs = [], []
    for index, part in enumerate(parts):
        if part in _CLOSERS:
            opened.append(index)
        elif opened and part == _CLOSERS[parts[opened[-1]]]:
            pairs.append((opened.pop(), index))
    return pairs[::-1]
