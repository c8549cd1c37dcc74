"""Classes of tokens, by their bytes. Each is found when first asked for, once for all rows."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from chopchop.decoding.fences import closes, may_close
from chopchop.tokens.masks import Mask
from chopchop.tokens.vocabulary import Vocabulary


class Spellings:
    """Sets of a vocabulary's tokens that the rules ask about, such as those that are blank."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._extensions: dict[bytes, Mask] = {}

    def starting_with(self, start: bytes) -> Mask:
        if start not in self._extensions:
            self._extensions[start] = self._where(lambda data: data.startswith(start))
        return self._extensions[start]

    @cached_property
    def blanks(self) -> Mask:
        return self._where(bytes.isspace)

    @cached_property
    def writable(self) -> Mask:
        """Text and end tokens: all that an unconstrained text may use."""
        mask = self._where(lambda data: True)
        mask[list(self.vocabulary.end_tokens)] = True
        return mask

    @cached_property
    def closers(self) -> list[int]:
        return np.flatnonzero(self._where(may_close)).tolist()

    def closes(self, data: bytes, at_line_start: bool) -> bool:
        """Whether this can only be the start of the closing fence."""
        least = 1 if self._ticks_come_singly else 2
        return closes(data, at_line_start=at_line_start, least_ticks=least)

    @cached_property
    def _ticks_come_singly(self) -> bool:
        return not {b"``", b"```"}.intersection(self.vocabulary.tokens)

    def _where(self, holds: Callable[[bytes], bool]) -> Mask:
        tokens = self.vocabulary.tokens
        return np.array([data is not None and holds(data) for data in tokens], dtype=np.bool_)
