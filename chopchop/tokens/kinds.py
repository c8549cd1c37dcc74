"""The tokens of a mask, sorted by the state in which they leave the lexer and the parser."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.engine.cursor import Cursor, Thread
from chopchop.engine.earley_sets import EarleySet
from chopchop.syntax.rules import Terminal
from chopchop.tokens.masks import Masker
from chopchop.tokens.trie import ROOT
from chopchop.tokens.walks import Spot


class Kind(NamedTuple):
    """Tokens that end in one spot after one row. Their lexeme starts with `written`."""

    row: EarleySet
    initial: State
    counting: State | None
    """The automaton before the token, if the spot has one that is only alike nearby."""
    spot: Spot
    written: bytes
    tokens: NDArray[np.intp]
    """In order."""
    starts: NDArray[np.intp]
    """For each token, the index of its first byte in the lexeme."""

    def joined(self, others: list[Kind]) -> Kind:
        """With the tokens of `others` after its own."""
        tokens = np.concatenate([kind.tokens for kind in (self, *others)])
        return self._replace(
            tokens=tokens, starts=np.concatenate([kind.starts for kind in (self, *others)])
        )


_Family = tuple[EarleySet, State, Thread | None, Terminal]
_Parts = list[tuple[NDArray[np.intp], int]]
"""Sets of tokens, each with the index at which their lexeme starts."""


def families(cursor: Cursor, masker: Masker, longest: int) -> list[list[Kind]]:
    """The kinds of each automaton after each row, by first token. Low ids are the commonest."""
    walks: dict[_Family, dict[Spot, _Parts]] = {}
    for scan, row, initial, thread in masker.allowed(cursor, ROOT):
        for walk, start in masker.walks(scan):
            for spot, tokens in walk.items():
                spots = walks.setdefault((row, initial, thread, spot.terminal), {})
                spots.setdefault(spot, []).append((tokens, start))
    found = []
    for (row, initial, thread, _), spots in walks.items():
        reached = (thread and thread.state(initial)) or initial
        counting = None if reached.horizon(longest) is reached else reached
        written = thread.text if thread else b""
        kinds = [Kind(row, initial, counting, s, written, *_ordered(w)) for s, w in spots.items()]
        found.append(sorted(kinds, key=lambda kind: int(kind.tokens[0])))
    return sorted(found, key=lambda kinds: int(kinds[0].tokens[0]))


def _ordered(walks: _Parts) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    tokens = np.concatenate([some for some, _ in walks])
    starts = np.repeat([start for _, start in walks], [len(some) for some, _ in walks])
    order = tokens.argsort()
    return tokens[order], starts[order]
