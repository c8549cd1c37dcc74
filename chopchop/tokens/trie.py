"""A vocabulary's tokens as a trie in flat arrays, which the garbage collector never visits."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Final

import numpy as np
from numpy.typing import NDArray

ROOT: Final = 0
_BITS_PER_CACHE_ENTRY: Final = 3_000
"""An entry of the engine's caches takes about this much memory."""


class Trie:
    """The tokens of a vocabulary, arranged by their common prefixes.

    A node is an integer, and each of its properties is an array. Nodes are numbered level by
    level, so the children of a range of nodes are again a range. Where several ids have the same
    bytes, the lowest is in the trie, and the others are its *twins*.
    """

    def __init__(self, tokens: Sequence[bytes | None]) -> None:
        self.tokens = tokens
        parents, labels, ends, below, depths, sizes = _table_of(tokens)
        self.lengths = np.array([len(data or b"") for data in tokens], np.intp)
        outside = self.lengths > 0
        outside[ends[ends >= 0]] = False
        self.weight = 1 + len(tokens) // _BITS_PER_CACHE_ENTRY
        """The cache entries that a set with one bit for each token counts for."""
        self.longest = int(depths[-1])
        self.parent_array: NDArray[np.intp] = parents.copy()
        self.byte_array: NDArray[np.intp] = labels.copy()
        self.token_array: NDArray[np.intp] = ends.copy()
        self.byte: bytes = labels.astype(np.uint8).tobytes()
        self.token = _plain(ends)
        """The token that ends at each node, or -1."""
        self.depth, self._below = _plain(depths), _plain(below)
        self.size = _plain(sizes)
        """The number of tokens at or under each node."""
        self.first_child = _plain(np.searchsorted(parents[1:], np.arange(len(parents) + 1)) + 1)
        self.alphabet = sum(1 << byte for byte in set(self.byte[1:]))
        self._spaced: NDArray[np.bool_] | None = None
        self.first_twin = {
            t: self._first_with(tokens[t] or b"") for t in outside.nonzero()[0].tolist()
        }
        """For each twin, the id in the trie that has the same bytes."""
        self.twins = np.array(list(self.first_twin.items()), np.intp).reshape(-1, 2).T

    def _first_with(self, data: bytes) -> int:
        node = ROOT
        for byte in data:
            node = self.child(node, byte)
        return self.token[node]

    @property
    def spaced(self) -> NDArray[np.bool_]:
        """Which tokens start with a space."""
        if self._spaced is None:
            flags = [data is not None and data.startswith(b" ") for data in self.tokens]
            self._spaced = np.array(flags, np.bool_)
        return self._spaced

    def children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node + 1])

    def child(self, node: int, byte: int) -> int:
        """The node that `byte` leads to from `node`, or -1 if there is none."""
        return self.byte.find(byte, self.first_child[node], self.first_child[node + 1])

    def spell(self, data: bytes) -> list[int] | None:
        """The fewest tokens with these bytes, by dynamic programming from the end."""
        size = len(data)
        counts, firsts, ends = [size + 1] * size + [0], [0] * size, [0] * size
        for start in reversed(range(size)):
            node = ROOT
            for end in range(start + 1, size + 1):
                if (node := self.child(node, data[end - 1])) < 0:
                    break
                if self.token[node] >= 0 and counts[end] < counts[start]:
                    counts[start], firsts[start], ends[start] = counts[end] + 1, node, end
        if counts[0] > size:
            return None
        tokens, start = [], 0
        while start < size:
            tokens.append(self.token[firsts[start]])
            start = ends[start]
        return tokens

    def path(self, node: int, start: int) -> bytes:
        """The bytes that lead to `node`, from the depth `start` on."""
        return (self.tokens[self._below[node]] or b"")[start : self.depth[node]] if node else b""


def _table_of(tokens: Sequence[bytes | None]) -> NDArray[np.intp]:
    """A column for each node: its parent, byte, token, a token below it, depth and size."""
    ids = {data: token for token, data in reversed(list(enumerate(tokens))) if data}
    ordered = sorted(ids)
    lengths = np.fromiter(map(len, ordered), np.intp, len(ordered))
    blob = np.frombuffer(b"".join(ordered), np.uint8)
    offsets = np.cumsum(lengths) - lengths
    numbers = np.fromiter(map(ids.__getitem__, ordered), np.intp, len(ordered))
    nodes = np.zeros(len(ordered), np.intp)
    levels = [np.array([[ROOT], [0], [-1], [0], [0], [len(ordered)]])]
    count = 1
    while len(nodes):
        depth, labels = len(levels), blob[offsets]
        keys = nodes * 256 + labels
        new = np.concatenate(([True], keys[1:] != keys[:-1]))
        firsts = np.flatnonzero(new)
        below = numbers[firsts]
        ends = np.where(lengths[firsts] == depth, below, -1)
        sizes = np.diff(firsts, append=len(nodes))
        depths = np.full(len(firsts), depth)
        levels.append(np.stack([nodes[firsts], labels[firsts], ends, below, depths, sizes]))
        nodes = count - 1 + np.cumsum(new)
        count += len(firsts)
        longer = lengths > depth
        nodes, lengths, numbers = nodes[longer], lengths[longer], numbers[longer]
        offsets = offsets[longer] + 1
    return np.concatenate(levels, axis=1).astype(np.intp)


def _plain(values: NDArray[np.intp]) -> array[int]:
    """Python reads one element of an `array` several times faster than one of NumPy's."""
    return array("i", values.astype(np.intc).tobytes())
