"""How the lexer reads a vocabulary's tokens, one lexeme at a time. None of it needs the parser."""

from __future__ import annotations

from threading import RLock
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.automata.texts import ALL_BYTES, ANYTHING
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import IGNORED, Terminal
from chopchop.syntax.spelling import Speller
from chopchop.tokens.trie import Trie
from chopchop.tokens.walks import Detail, Exit, Spot, Walk, Walker, by_spot

Source = tuple[int, Spot, int]
"""A walk's first node and spot, and the depth at which the lexeme's new bytes begin."""

_MANY: Final = 256
"""Tokens from which a set is held as the bits of an integer."""
_FEW_NODES: Final = 400
"""Nodes in which a narrowed lexeme may differ from the whole terminal, and borrow its scan."""


class Start(NamedTuple):
    """The node and the place after a lexeme's first byte."""

    node: int
    place: LexerState


class Exits:
    """Where tokens go on after a lexeme. Scans share these, and with them the fans."""

    __slots__ = ("by_text", "fan", "fans")

    def __init__(self, by_text: dict[bytes, tuple[Exit, ...]]) -> None:
        self.by_text = by_text
        """By the bytes that the tokens gave the lexeme."""
        self.fan: LexemeStarts | None = None
        """All of them as one fan, once that has been asked for."""
        self.fans: dict[bytes, LexemeStarts] | None = None

    @property
    def points(self) -> tuple[Exit, ...]:
        return tuple([point for points in self.by_text.values() for point in points])


class TokenScan:
    """What one lexeme does with the tokens under some nodes."""

    __slots__ = ("bits", "exits", "few", "origin")

    def __init__(
        self, origin: Source | tuple[LexemeStarts, Terminal, State] | list[TokenScan]
    ) -> None:
        self.origin = origin
        """What was scanned, or the scans that it joins."""
        self.bits = 0
        self.few: tuple[int, ...] = ()
        """With `bits`, the tokens that end while the lexeme is alive."""
        self.exits: Exits | None = None

    @property
    def has_tokens(self) -> bool:
        return len(self.few) > 0 or self.bits != 0


class LexemeStarts:
    """Points of the trie where a lexeme may begin, with the ignored text before it folded in."""

    __slots__ = ("_starts", "idle", "starts", "terminals", "whole")

    def __init__(self, starts: list[Start], idle: TokenScan) -> None:
        self.starts = starts
        self.idle = idle
        """The tokens that end in ignored text."""
        self.whole: dict[Terminal, TokenScan] = {}
        """The scans of terminals that no pruner has narrowed."""
        self.terminals = 0
        for _, place in starts:
            self.terminals |= place.candidates & ~IGNORED.first
        self._starts: dict[Terminal, list[Start]] = {}

    def starts_of(self, terminal: Terminal) -> list[Start]:
        if terminal not in self._starts:
            self._starts[terminal] = [s for s in self.starts if s.place.candidates & terminal.first]
        return self._starts[terminal]


class Scanner:
    """Caches scans. A lexer has one for whole terminals, which an engine's own builds on."""

    def __init__(self, trie: Trie, speller: Speller, shared: Scanner | None) -> None:
        self.trie, self._speller, self._shared = trie, speller, shared
        self.lock = RLock()
        self.free = State(ANYTHING, {})
        self._walker = Walker(trie, speller)
        self._scans: dict[tuple[int, LexerState, Terminal, State, int], TokenScan] = {}
        self._fanned: dict[tuple[LexemeStarts, Terminal, State], TokenScan] = {}
        self._fans: dict[tuple[Exit, ...], LexemeStarts] = {}
        self._followed: dict[tuple[TokenScan, int], TokenScan] = {}
        self._closed_at: dict[tuple[int, LexerState, Terminal, State], list[int] | None] = {}
        self._walks: dict[tuple[int, Spot], Detail] = {}
        self._surviving: dict[tuple[int, State], NDArray[np.bool_]] = {}
        self._large = 0

    @property
    def size(self) -> int:
        small = len(self._scans) + len(self._fanned) + len(self._fans) + self._walker.size
        large = self._large + 8 * len(self._surviving) + 4 * len(self._walks)
        return 2 * small + len(self._closed_at) + large * self.trie.weight

    def scan(
        self, node: int, place: LexerState, terminal: Terminal, state: State, start: int
    ) -> TokenScan:
        if state.free and self._shared is not None:
            return self._shared.scan(node, place, terminal, self._shared.free, start)
        scan = self._scans.get(key := (node, place, terminal, state, start))
        if scan is None:
            spot = Spot(place, terminal, state)
            scan = TokenScan((node, spot, start))
            if (closed := self._closed([(node, place, state)], terminal)) is not None:
                _borrow(scan, self.scan(node, place, terminal, self.free, start), closed)
            else:
                self._fill(scan, self._walker.walk(node, spot), start)
            self._scans[key] = scan
        return scan

    def fanned(self, fan: LexemeStarts, terminal: Terminal, state: State) -> TokenScan:
        """A scan from each start. Sets of words share most of these, whatever else they hold."""
        if state.free:
            if terminal not in fan.whole:
                shared = self._shared or self
                fan.whole[terminal] = shared._from_starts(fan, terminal, shared.free)
            return fan.whole[terminal]
        scan = self._fanned.get((fan, terminal, state))
        if scan is None:
            scan = self._fanned[fan, terminal, state] = self._from_starts(fan, terminal, state)
        return scan

    def _from_starts(self, fan: LexemeStarts, terminal: Terminal, state: State) -> TokenScan:
        scan, starts = TokenScan((fan, terminal, state)), self._stepped(fan, terminal, state)
        all_start = len(starts) == len(fan.starts_of(terminal)) and not state.free
        if all_start and (closed := self._closed(starts, terminal)) is not None:
            _borrow(scan, self.fanned(fan, terminal, self.free), closed)
        else:
            depth = self.trie.depth
            self._join(scan, [self.scan(n, at, terminal, s, depth[n] - 1) for n, at, s in starts])
        return scan

    def _stepped(
        self, fan: LexemeStarts, terminal: Terminal, state: State
    ) -> list[tuple[int, LexerState, State]]:
        starts = []
        for node, place in fan.starts_of(terminal):
            if (after := state.step(self.trie.byte[node])) is not None:
                starts.append((node, place, after))
        return starts

    def _closed(
        self, starts: list[tuple[int, LexerState, State]], terminal: Terminal
    ) -> set[int] | None:
        """If the states lose no token of the whole terminal, the nodes where they cannot end.

        That is so of "any name but these", which is new after each declaration.
        """
        if self._shared is None:
            return None
        closed: set[int] = set()
        for node, place, state in starts:
            if state.free:
                continue
            if state.firsts != ALL_BYTES:
                return None
            if (key := (node, place, terminal, state)) not in self._closed_at:
                self._closed_at[key] = self._closed_under(node, place, terminal, state)
            if (nodes := self._closed_at[key]) is None:
                return None
            closed.update(nodes)
        return closed

    def _closed_under(
        self, root: int, place: LexerState, terminal: Terminal, state: State
    ) -> list[int] | None:
        trie, closed = self.trie, []
        todo = [(root, place, state)]
        for node, place, state in todo:
            if state.firsts != ALL_BYTES or len(todo) > _FEW_NODES:
                return None
            if not self._speller.fits(place, terminal, state):
                return None
            if not state.accepting:
                closed.append(node)
            for child in trie.children(node):
                after = state.step(trie.byte[child])
                if after is not None and after.free:
                    continue
                further = place.step(trie.byte[child])
                if further is not None and further.candidates & terminal.first:
                    if after is None:
                        return None
                    todo.append((child, further, after))
        return closed

    def followed_by(self, scan: TokenScan, terminals: int) -> TokenScan:
        """Of the tokens that end in ignored text, those that one of `terminals` can follow."""
        if (scan, terminals) not in self._followed:
            tokens: list[int] = []
            for walk, _ in self.walks(scan):
                for spot, some in walk.items():
                    if self._speller.followers(spot.place) & terminals:
                        tokens += some.tolist()
            self._hold(followed := TokenScan([scan]), tokens)
            self._followed[scan, terminals] = followed
        return self._followed[scan, terminals]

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

    def walks(self, scan: TokenScan) -> list[tuple[Detail, int]]:
        """The detail that a scan drops: each walk, and the depth of the lexeme's new bytes."""
        if not scan.has_tokens:
            return []
        if isinstance(origin := scan.origin, list):
            return [walk for part in origin for walk in self.walks(part)]
        if isinstance(origin[0], int):
            return [(self._walk(origin[0], origin[1]), origin[2])]
        fan, terminal, state = origin
        return [
            (self._walk(node, Spot(place, terminal, after)), self.trie.depth[node] - 1)
            for node, place, after in self._stepped(fan, terminal, state)
        ]

    def _walk(self, node: int, spot: Spot) -> Detail:
        if spot.state.free and self._shared is not None:
            return self._shared._walk(node, Spot(spot.place, spot.terminal, self._shared.free))
        if (node, spot) not in self._walks:
            self._walks[node, spot] = by_spot(self._walker.walk(node, spot))
        return self._walks[node, spot]

    def fan(self, exits: tuple[Exit, ...]) -> LexemeStarts:
        fan = self._fans.get(exits)
        if fan is None:
            trie, starts, parts = self.trie, [], []
            seen = set(todo := list(exits))
            for node, gap in todo:
                for child in trie.children(node):
                    for place in gap.starts(trie.byte[child]):
                        starts.append(Start(child, place))
                        if place.candidates & IGNORED.first:
                            parts.append(self.scan(child, place, IGNORED, self.free, 0))
                            after = () if parts[-1].exits is None else parts[-1].exits.points
                            todo += (later := [point for point in after if point not in seen])
                            seen.update(later)
            real = [s for s in dict.fromkeys(starts) if s.place.candidates != IGNORED.first]
            self._join(idle := TokenScan(parts), parts)
            fan = self._fans[exits] = LexemeStarts(real, idle)
        return fan

    def after(self, exits: Exits) -> LexemeStarts:
        if exits.fan is None:
            exits.fan = self.fan(exits.points)
        return exits.fan

    def each_after(self, exits: Exits) -> dict[bytes, LexemeStarts]:
        if exits.fans is None:
            exits.fans = {text: self.fan(points) for text, points in exits.by_text.items()}
        return exits.fans

    def _fill(self, scan: TokenScan, walk: Walk, start: int) -> None:
        self._hold(scan, walk.tokens)
        by_text: dict[bytes, tuple[Exit, ...]] = {}
        for point in walk.exits:
            text = self.trie.path(point.node, start)
            by_text[text] = (*by_text.get(text, ()), point)
        scan.exits = Exits(by_text) if by_text else None

    def _join(self, joined: TokenScan, scans: list[TokenScan]) -> None:
        few: list[int] = []
        for scan in scans:
            if scan.bits:
                joined.bits |= scan.bits
            few.extend(scan.few)
        self._hold(joined, few)
        exits = [scan.exits for scan in scans if scan.exits is not None]
        by_text: dict[bytes, tuple[Exit, ...]] = {}
        for each in exits if len(exits) > 1 else []:
            for text, points in each.by_text.items():
                by_text[text] = by_text.get(text, ()) + points
        joined.exits = Exits(by_text) if by_text else exits[0] if exits else None

    def _hold(self, scan: TokenScan, tokens: list[int] | NDArray[np.intp]) -> None:
        if len(tokens) < _MANY:
            scan.few = tuple(tokens if isinstance(tokens, list) else tokens.tolist())
        else:
            flags = np.zeros(len(self.trie.tokens), np.bool_)
            flags[tokens] = True
            scan.bits |= int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
        self._large += scan.bits != 0


def _borrow(scan: TokenScan, whole: TokenScan, closed: set[int]) -> None:
    scan.bits, scan.few, scan.exits = whole.bits, whole.few, whole.exits
    if whole.exits is not None and any(point.node in closed for point in whole.exits.points):
        by_text = {
            text: left
            for text, points in whole.exits.by_text.items()
            if (left := tuple([point for point in points if point.node not in closed]))
        }
        scan.exits = Exits(by_text) if by_text else None
