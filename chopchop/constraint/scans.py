"""How the lexer reads a vocabulary's tokens, one lexeme at a time. None of it needs the parser."""

from __future__ import annotations

from collections.abc import Iterable
from threading import RLock

import numpy as np
from numpy.typing import NDArray

from chopchop.constraint.trie import Trie
from chopchop.constraint.walks import Spot, Walk, Walker
from chopchop.space.texts import ANYTHING, State
from chopchop.syntax.lexer import Gap, Place
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller

Exit = tuple[int, Gap]
Source = tuple[int, Spot, int]
"""A walk's first node and spot, and the depth at which the lexeme's new bytes begin."""

_MANY = 256
"""Tokens from which a set is held as the bits of an integer."""


class Scan:
    """What one lexeme does with the tokens under some nodes."""

    __slots__ = ("after", "bits", "each_after", "exits", "few", "sources")

    def __init__(self) -> None:
        self.bits = 0
        self.few: tuple[int, ...] = ()
        """With `bits`, the tokens that end while the lexeme is alive."""
        self.exits: dict[bytes, tuple[Exit, ...]] = {}
        """Where tokens go on after the lexeme, by the bytes that they gave it."""
        self.sources: tuple[Source, ...] = ()
        self.after: Fan | None = None
        """All the exits as one fan, once that has been asked for."""
        self.each_after: tuple[tuple[bytes, Fan], ...] | None = None


class Fan:
    """Points of the trie where a lexeme may begin, with the ignored text before it folded in."""

    __slots__ = ("idle", "starts", "terminals", "whole")

    def __init__(self, starts: list[tuple[int, Place]], idle: Scan) -> None:
        self.starts = starts
        """The node and the place after each first byte."""
        self.idle = idle
        """The tokens that end in ignored text."""
        self.whole: dict[Terminal, Scan] = {}
        """The scans of terminals that no pruner has narrowed."""
        self.terminals = 0
        for _, place in starts:
            self.terminals |= place.candidates & ~IGNORED.first


class Scanner:
    """Caches scans. A lexer has one for whole terminals, and an engine one for narrowed ones."""

    def __init__(self, trie: Trie, speller: Speller) -> None:
        self.trie = trie
        self.lock = RLock()
        self.free = State(ANYTHING, {})
        self._walker = Walker(trie, speller)
        self._scans: dict[Source, Scan] = {}
        self._fanned: dict[tuple[Fan, Terminal, State], Scan] = {}
        self._fans: dict[tuple[Exit, ...], Fan] = {}
        self._walks: dict[tuple[int, Spot], Walk] = {}
        self._surviving: dict[tuple[int, State], NDArray[np.bool_]] = {}

    def __len__(self) -> int:
        """Weighted, since a large scan holds a bit for each token."""
        small = len(self._scans) + len(self._fanned) + len(self._fans) + len(self._walker)
        return 4 * small + 64 * (len(self._walks) + len(self._surviving))

    def scan(self, node: int, spot: Spot, start: int) -> Scan:
        scan = self._scans.get(source := (node, spot, start))
        if scan is None:
            inside, exits = self._walker.walk(node, spot)
            scan = Scan()
            self._hold(scan, [token for tokens in inside.values() for token in tokens])
            for point in exits:
                text = self.trie.path(point[0], start)
                scan.exits[text] = (*scan.exits.get(text, ()), point)
            scan.sources = (source,) if inside else ()
            self._scans[source] = scan
        return scan

    def surviving(self, root: int, state: State) -> NDArray[np.bool_]:
        """The tokens under `root` that an automaton on the whole text can read."""
        if (root, state) not in self._surviving:
            trie = self.trie
            flags = np.zeros(len(trie.tokens) + 1, np.bool_)  # The last takes the -1s.
            todo = [(root, state)]
            while todo:
                node, reached = todo.pop()
                flags[trie.token[node]] = True
                for child in trie.children(node):
                    if after := reached.step(trie.byte[child]):
                        todo.append((child, after))
            self._surviving[root, state] = flags[:-1]
        return self._surviving[root, state]

    def walk(self, node: int, spot: Spot) -> Walk:
        """The detail that a scan drops."""
        if (node, spot) not in self._walks:
            self._walks[node, spot] = self._walker.walk(node, spot)
        return self._walks[node, spot]

    def fanned(self, fan: Fan, terminal: Terminal, state: State) -> Scan:
        """A scan from each start. Sets of words share most of these, whatever else they hold."""
        scan = self._fanned.get((fan, terminal, state))
        if scan is None:
            trie, firsts = self.trie, state.firsts
            scan = self._fanned[fan, terminal, state] = self._joined(
                self.scan(node, Spot(place, terminal, after), trie.depth[node] - 1)
                for node, place in fan.starts
                if place.candidates & terminal.first and firsts >> trie.byte[node] & 1
                if (after := state.step(trie.byte[node]))
            )
        return scan

    def fan(self, exits: tuple[Exit, ...]) -> Fan:
        fan = self._fans.get(exits)
        if fan is None:
            trie, starts, idle = self.trie, [], []
            seen = set(todo := list(exits))
            for node, gap in todo:
                for child in trie.children(node):
                    for place in gap.starts(trie.byte[child]):
                        starts.append((child, place))
                        if place.candidates & IGNORED.first:
                            idle.append(self.scan(child, Spot(place, IGNORED, self.free), 0))
                            todo += (later := [e for e in _all_exits(idle[-1]) if e not in seen])
                            seen.update(later)
            real = [
                start for start in dict.fromkeys(starts) if start[1].candidates != IGNORED.first
            ]
            fan = self._fans[exits] = Fan(real, self._joined(idle))
        return fan

    def after(self, scan: Scan) -> Fan:
        if scan.after is None:
            scan.after = self.fan(_all_exits(scan))
        return scan.after

    def each_after(self, scan: Scan) -> tuple[tuple[bytes, Fan], ...]:
        if scan.each_after is None:
            scan.each_after = tuple([(text, self.fan(at)) for text, at in scan.exits.items()])
        return scan.each_after

    def _joined(self, scans: Iterable[Scan]) -> Scan:
        joined = Scan()
        few: list[int] = []
        sources: list[Source] = []
        for scan in scans:
            if scan.bits:
                joined.bits |= scan.bits
            few += scan.few
            sources += scan.sources
            for text, points in scan.exits.items():
                joined.exits[text] = joined.exits.get(text, ()) + points
        joined.sources = tuple(sources)
        self._hold(joined, few)
        return joined

    def _hold(self, scan: Scan, tokens: list[int]) -> None:
        if len(tokens) < _MANY:
            scan.few = tuple(tokens)
            return
        flags = np.zeros(len(self.trie.tokens), np.bool_)
        flags[tokens] = True
        scan.bits |= int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _all_exits(scan: Scan) -> tuple[Exit, ...]:
    return tuple([point for points in scan.exits.values() for point in points])
