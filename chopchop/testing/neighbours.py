"""The texts that differ from an example in one word or sign, the likeliest faults first.

A checker that reads only a record's first field takes every branch on `p.x`, so no coverage shows
that `p.y` is missing. Trying each word in the place of each other word does.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from random import Random

from chopchop.testing.sampling import pieces

_PLACES = 200
"""The places of one text that are changed. Those after rare signs and words are taken first."""
_WORDS = 100
"""The words of one text that are put in each place."""


def neighbours(text: str, signs: Sequence[str], random: Random) -> Iterator[str]:
    """`text` with one piece replaced: a word by another of its words, a sign by one of `signs`."""
    parts = pieces(text)
    solid = [index for index, part in enumerate(parts) if not part.isspace()]
    contexts: dict[str, set[tuple[int, str]]] = defaultdict(set)
    for before, after in pairwise(solid):
        contexts[parts[before]].add((1, parts[after]))
        contexts[parts[after]].add((-1, parts[before]))
    words = list(dict.fromkeys(part for part in parts if _is_word(part)))
    changes = []
    for turn, index in _places(parts, solid, random):
        old = parts[index]
        others = random.sample(words, min(len(words), _WORDS)) if _is_word(old) else [*signs]
        others += _next_numbers(old)
        for new in dict.fromkeys(others):
            if new != old:
                is_close = _is_word(old) and _one_letter_apart(old, new)
                is_used_alike = not contexts[old].isdisjoint(contexts[new])
                distance = (not _is_word(old)) + (not is_close) + (not is_used_alike)
                changes.append((distance, turn, random.random(), index, new))
    for *_, index, new in sorted(changes):
        yield "".join([*parts[:index], new, *parts[index + 1 :]])


def _places(parts: list[str], solid: list[int], random: Random) -> list[tuple[int, int]]:
    """Indexes of pieces, each with its turn among those that follow the same piece."""
    following = list(zip(["", *[parts[index] for index in solid]], solid, strict=False))
    random.shuffle(following)
    turns: Counter[tuple[str, bool]] = Counter()
    places = []
    for before, index in following:
        kind = ("" if _is_word(before) else before, _is_word(parts[index]))
        places.append((turns[kind], index))
        turns[kind] += 1
    return sorted(places)[:_PLACES]


def _is_word(piece: str) -> bool:
    return piece[:1].isalnum() or piece[:1] == "_"


def _next_numbers(piece: str) -> list[str]:
    """For a numeral, those whose last digit is one less or one more."""
    if piece[-1] not in "0123456789":
        return []
    return [piece[:-1] + str((int(piece[-1]) + step) % 10) for step in (-1, 1)]


def _one_letter_apart(one: str, other: str) -> bool:
    if len(one) == len(other):
        return sum(a != b for a, b in zip(one, other, strict=True)) == 1
    short, long = sorted((one, other), key=len)
    cuts = range(len(long) if len(long) == len(short) + 1 else 0)
    return any(long[:cut] + long[cut + 1 :] == short for cut in cuts)
