"""The engines of one constraint, which are replaced when their caches are full."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from chopchop.automata.texts import Texts
from chopchop.constraint.grammar import Grammar
from chopchop.engine.cursor import Cursor
from chopchop.engine.engine import Engine
from chopchop.limits import Limits
from chopchop.space.store import Store
from chopchop.tokens.maskers import Maskers

_PIECE = 4096
"""A long text is read in pieces of this many bytes, since compiled code does not hear Ctrl-C."""


class Caches:
    """Holds two engines, each made when it is first needed.

    The *plain* engine serves checks and masks. The *hinting* one accepts the same texts, and also
    parses the part that each `hint` prefers, which is what steers the search for a witness.
    """

    def __init__(
        self,
        grammar: Grammar,
        pruners: Sequence[Callable[[Any], Any]],
        whole: Texts,
        limits: Limits,
    ) -> None:
        self._grammar, self._pruners, self._whole, self.limits = grammar, pruners, whole, limits
        self._current: dict[bool, tuple[int, Maskers]] = {}

    def current(self, *, hinting: bool) -> Maskers:
        """An engine with room in its caches. A full one is left to the matchers that use it."""
        process, maskers = self._current.get(hinting, (0, None))
        # A forked process starts again, since another thread may have held the lock at the fork.
        if maskers is None or process != os.getpid() or maskers.size > self.limits.cache_entries:
            maskers = Maskers(self.new_engine(hinting=hinting), self._grammar.scanners)
            self._current[hinting] = (os.getpid(), maskers)
        return maskers

    def new_engine(self, *, hinting: bool) -> Engine:
        tables = self._grammar.tables
        store = Store(self.limits, tables.labels, hinting=hinting)
        return Engine(tables, self._pruners, self._whole, store)


def read(cursor: Cursor | None, data: bytes) -> Cursor | None:
    """The cursor after `data`, however long that is."""
    for start in range(0, len(data), _PIECE):
        cursor = cursor and cursor.read(data[start : start + _PIECE])
    return cursor
