"""The owners of the caches that masks need: one for a grammar, and one for an engine."""

from __future__ import annotations

import os
from weakref import WeakKeyDictionary

from chopchop.engine.engine import Engine
from chopchop.syntax.spelling import Speller
from chopchop.tokens.masks import Masker
from chopchop.tokens.scans import Scanner
from chopchop.tokens.vocabulary import TokenIndex

_MOST_SHARED_ENTRIES = 320_000
"""The size, in cache entries, at which a grammar's scans start again for later engines."""


class SharedScanners:
    """For each vocabulary, the scans of a grammar's terminals, which its constraints share."""

    def __init__(self) -> None:
        self._scanners: WeakKeyDictionary[TokenIndex, tuple[int, Scanner]] = WeakKeyDictionary()

    def of(self, engine: Engine, index: TokenIndex) -> Scanner:
        process, scanner = self._scanners.get(index, (0, None))
        if (
            scanner is None
            or scanner.speller.lexer is not engine.lexer
            or scanner.size > _MOST_SHARED_ENTRIES
            or process != os.getpid()  # Another thread may have held its lock during the fork.
        ):
            scanner = Scanner(index.trie, Speller(engine.lexer, engine.limits), None)
            self._scanners[index] = (os.getpid(), scanner)
        return scanner


class Maskers:
    """An engine, and its masker for each vocabulary. Whoever uses them holds the engine's lock."""

    def __init__(self, engine: Engine, shared: SharedScanners) -> None:
        self.engine, self._shared = engine, shared
        self._maskers: WeakKeyDictionary[TokenIndex, Masker] = WeakKeyDictionary()

    @property
    def size(self) -> int:
        """The entries in the caches of the engine and of its maskers."""
        with self.engine.lock:
            return self.engine.size + sum([masker.size for masker in self._maskers.values()])

    def of(self, index: TokenIndex) -> Masker:
        if (masker := self._maskers.get(index)) is None:
            masker = self._maskers[index] = Masker(self.engine, self._shared.of(self.engine, index))
        return masker
