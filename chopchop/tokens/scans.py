"""How the lexer reads a vocabulary's tokens, one lexeme at a time, without the parser.

Take the tokens `ab`, `abc` and `ab(` at the start of a name. The first two end inside the name, so
they are allowed whenever a name is. A `TokenScan` holds such tokens as a set. The third leaves the
name after `ab`, at an *exit*, and what lies below the exits is a `LexemeStarts`: the places in the
trie where the next lexeme begins. A mask asks the parser only what it expects at each of those.
"""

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
from chopchop.tokens.walks import Exit, ProductState, TokensByState, TrieWalk, TrieWalker, by_state

_MANY_TOKENS: Final = 256
"""From this many tokens on, a set is cheaper to join as the bits of an integer than as a list."""
_MANY_STARTS: Final = 26
"""With fewer places than this, too few keywords can begin for `Scanner.covered` to pay."""
_FEW_NODES: Final = 400
"""If a narrowed lexeme differs from its terminal in more nodes than this, it gets its own walk."""


class LexemeStart(NamedTuple):
    """The node of the trie, and the state of the lexer, after the first byte of a lexeme."""

    node: int
    lexer_state: LexerState


class Exits:
    """The places where tokens go on after a lexeme. Scans with equal exits share this object."""

    __slots__ = ("by_text", "starts", "starts_by_text")

    def __init__(self, by_text: dict[bytes, tuple[Exit, ...]]) -> None:
        self.by_text = by_text
        """The exits, by the bytes that their tokens have added to the lexeme."""
        self.starts: LexemeStarts | None = None
        self.starts_by_text: dict[bytes, LexemeStarts] | None = None

    @property
    def points(self) -> tuple[Exit, ...]:
        return tuple([point for points in self.by_text.values() for point in points])


class TokenScan:
    """What one lexeme does with the tokens under some nodes of the trie.

    `bits` and `few` together hold the tokens that end while the lexeme is alive. The other tokens
    are either refused, or leave the lexeme at one of its `exits`.
    """

    __slots__ = ("bits", "exits", "few", "origin")

    def __init__(
        self,
        origin: tuple[int, ProductState] | tuple[LexemeStarts, Terminal, State] | list[TokenScan],
    ) -> None:
        self.origin = origin
        """What was scanned: one node, or the starts of a lexeme. Or the scans that were joined."""
        self.bits = 0
        self.few: tuple[int, ...] = ()
        self.exits: Exits | None = None

    @property
    def has_tokens(self) -> bool:
        return len(self.few) > 0 or self.bits != 0


class LexemeStarts:
    """The places in the trie where the next lexeme can begin, after any ignored text."""

    __slots__ = (
        "_by_terminal",
        "_starts",
        "by_team",
        "covered",
        "exits",
        "ignored",
        "is_wide",
        "terminals",
        "unrestricted",
    )

    def __init__(
        self, exits: tuple[Exit, ...], starts: list[LexemeStart], ignored: TokenScan
    ) -> None:
        self.exits, self._starts = exits, starts
        self.by_team: dict[int, LexemeStarts] = {}
        self.ignored = ignored
        """The tokens that end inside the ignored text."""
        self.unrestricted: dict[Terminal, TokenScan] = {}
        """The scan of each terminal from here, when no pruner has narrowed it."""
        self.is_wide = len(starts) >= _MANY_STARTS
        self.covered: dict[Terminal, int] = {}
        """See `Scanner.covered`."""
        self.terminals = 0
        """The terminals that the next lexeme may turn out to be."""
        for _, lexer_state in starts:
            self.terminals |= lexer_state.candidates & ~IGNORED.first
        self._by_terminal: dict[Terminal, list[LexemeStart]] = {}

    def of(self, terminal: Terminal) -> list[LexemeStart]:
        if terminal not in self._by_terminal:
            self._by_terminal[terminal] = [
                start for start in self._starts if start.lexer_state.candidates & terminal.first
            ]
        return self._by_terminal[terminal]


_Begun = tuple[int, LexerState, State]
"""A lexeme under way: its node, and the states of the lexer and of the pruners' automaton."""


class Scanner:
    """Makes each scan once.

    Scans of whole terminals depend only on the grammar, so its constraints have one `shared`
    scanner for those. Each engine has a scanner of its own for terminals that pruners narrow.
    """

    def __init__(self, trie: Trie, speller: Speller, shared: Scanner | None) -> None:
        self.trie, self.speller, self._shared = trie, speller, shared
        self.lock = RLock()
        self.any_text = State(ANYTHING, {})
        self._walker = TrieWalker(trie, speller)
        self._from_node: dict[tuple[int, LexerState, Terminal, State, int], TokenScan] = {}
        self._from_starts: dict[tuple[LexemeStarts, Terminal, State], TokenScan] = {}
        self._starts: dict[tuple[Exit, ...], LexemeStarts] = {}
        self._followed: dict[tuple[TokenScan, int], TokenScan] = {}
        self._barred: dict[tuple[int, LexerState, Terminal, State], list[int] | None] = {}
        self._by_state: dict[tuple[int, ProductState], TokensByState] = {}
        self._large = 0

    @property
    def size(self) -> int:
        """Its memory in cache entries, of which a set with a bit for each token takes several."""
        small = len(self._from_node) + len(self._from_starts) + len(self._starts)
        large = self._large + 4 * len(self._by_state)
        return 2 * (small + self._walker.size) + len(self._barred) + large * self.trie.weight

    # Scans.

    def from_node(
        self, node: int, lexer_state: LexerState, terminal: Terminal, state: State, depth: int
    ) -> TokenScan:
        """Goes on with a lexeme at `node`. The tokens' bytes from `depth` on are added to it."""
        if state.free and self._shared is not None:
            return self._shared.from_node(node, lexer_state, terminal, self._shared.any_text, depth)
        scan = self._from_node.get(key := (node, lexer_state, terminal, state, depth))
        if scan is None:
            start = ProductState(lexer_state, terminal, state)
            scan = TokenScan((node, start))
            if (barred := self._barred_exits([(node, lexer_state, state)], terminal)) is not None:
                whole = self.from_node(node, lexer_state, terminal, self.any_text, depth)
                _borrow(scan, whole, barred)
            else:
                self._fill(scan, self._walker.walk(node, start), depth)
            self._from_node[key] = scan
        return scan

    def from_starts(self, starts: LexemeStarts, terminal: Terminal, state: State) -> TokenScan:
        """Begins a lexeme at each of `starts`."""
        if state.free:
            if terminal not in starts.unrestricted:
                shared = self._shared or self
                starts.unrestricted[terminal] = shared._joined(starts, terminal, shared.any_text)
            return starts.unrestricted[terminal]
        scan = self._from_starts.get(key := (starts, terminal, state))
        if scan is None:
            scan = self._from_starts[key] = self._joined(starts, terminal, state)
        return scan

    def covered(self, starts: LexemeStarts, wide: Terminal, terminals: tuple[Terminal, ...]) -> int:
        """Those of `terminals`, which are all at `starts`, whose tokens are also those of `wide`.

        Where any name may come, so may each token of a keyword, unless one goes on past its end.
        """
        if wide not in starts.covered:
            whole, found = self.from_starts(starts, wide, self.any_text), 0
            few = set(whole.few)
            for terminal in terminals if whole.bits else ():
                scan = self.from_starts(starts, terminal, self.any_text)
                if scan.exits is not None or scan.bits:
                    continue
                if all(token in few or whole.bits >> token & 1 for token in scan.few):
                    found |= terminal.first
            starts.covered[wide] = found
        return starts.covered[wide]

    def _joined(self, starts: LexemeStarts, terminal: Terminal, state: State) -> TokenScan:
        """Joins one scan for each first byte. Two sets of words have most of those in common."""
        scan, begun = TokenScan((starts, terminal, state)), self._begun(starts, terminal, state)
        all_begin = len(begun) == len(starts.of(terminal)) and not state.free
        if all_begin and (barred := self._barred_exits(begun, terminal)) is not None:
            _borrow(scan, self.from_starts(starts, terminal, self.any_text), barred)
        else:
            depth = self.trie.depth
            parts = [self.from_node(n, at, terminal, s, depth[n] - 1) for n, at, s in begun]
            self._join(scan, parts)
        return scan

    def _begun(self, starts: LexemeStarts, terminal: Terminal, state: State) -> list[_Begun]:
        begun = []
        for node, lexer_state in starts.of(terminal):
            if (after := state.step(self.trie.byte[node])) is not None:
                begun.append((node, lexer_state, after))
        return begun

    def followed_by(self, scan: TokenScan, terminals: int) -> TokenScan:
        """Of the tokens that end in ignored text, those that one of `terminals` can follow."""
        if (scan, terminals) not in self._followed:
            tokens: list[int] = []
            for groups in self.by_state(scan):
                for end, some in groups.items():
                    if self.speller.followers(end.lexer_state) & terminals:
                        tokens += some.tolist()
            self._hold(followed := TokenScan([scan]), tokens)
            self._followed[scan, terminals] = followed
        return self._followed[scan, terminals]

    def by_state(self, scan: TokenScan) -> list[TokensByState]:
        """Walks again to find what a scan forgets: the state in which each of its tokens ends."""
        if not scan.has_tokens:
            return []
        if isinstance(origin := scan.origin, list):
            return [groups for part in origin for groups in self.by_state(part)]
        if isinstance(origin[0], int):
            return [self._walked(origin[0], origin[1])]
        starts, terminal, state = origin
        return [
            self._walked(node, ProductState(lexer_state, terminal, after))
            for node, lexer_state, after in self._begun(starts, terminal, state)
        ]

    def _walked(self, node: int, start: ProductState) -> TokensByState:
        if start.state.free and self._shared is not None:
            free = ProductState(start.lexer_state, start.terminal, self._shared.any_text)
            return self._shared._walked(node, free)
        if (node, start) not in self._by_state:
            self._by_state[node, start] = by_state(self._walker.walk(node, start))
        return self._by_state[node, start]

    # "Any name but these", which is a new automaton after each declaration.

    def _barred_exits(self, begun: list[_Begun], terminal: Terminal) -> set[int] | None:
        """The nodes at which the lexeme may not end, if it loses no token of the whole terminal.

        "Any name but `ab`" allows every token that a name allows, since `ab` can still grow. It
        differs only in having no exit after `ab`, so it can borrow the scan of all names.
        """
        if self._shared is None:
            return None
        barred: set[int] = set()
        for node, lexer_state, state in begun:
            if state.free:
                continue
            if state.firsts != ALL_BYTES:
                return None
            if (key := (node, lexer_state, terminal, state)) not in self._barred:
                self._barred[key] = self._barred_under(node, lexer_state, terminal, state)
            if (nodes := self._barred[key]) is None:
                return None
            barred.update(nodes)
        return barred

    def _barred_under(
        self, root: int, lexer_state: LexerState, terminal: Terminal, state: State
    ) -> list[int] | None:
        trie, barred = self.trie, []
        todo = [(root, lexer_state, state)]
        for node, lexer_state, state in todo:
            if state.firsts != ALL_BYTES or len(todo) > _FEW_NODES:
                return None
            if not self.speller.fits(lexer_state, terminal, state):
                return None
            if not state.accepting:
                barred.append(node)
            for child in trie.children(node):
                after = state.step(trie.byte[child])
                if after is not None and after.free:
                    continue
                further = lexer_state.step(trie.byte[child])
                if further is not None and further.candidates & terminal.first:
                    if after is None:
                        return None
                    todo.append((child, further, after))
        return barred

    # From the end of one lexeme to the start of the next.

    def after(self, exits: Exits) -> LexemeStarts:
        """Where the next lexeme begins, if it does not matter what the last one's text was."""
        if exits.starts is None:
            exits.starts = self._starts_after(exits.points)
        return exits.starts

    def after_each_text(self, exits: Exits) -> dict[bytes, LexemeStarts]:
        """The same, for each text that tokens can add to the last lexeme."""
        if exits.starts_by_text is None:
            exits.starts_by_text = {
                text: self._starts_after(points) for text, points in exits.by_text.items()
            }
        return exits.starts_by_text

    def within(self, starts: LexemeStarts, team: int) -> LexemeStarts:
        """The same places, where a contextual lexer tries only the terminals of `team`."""
        if team not in starts.by_team:
            exits = [Exit(node, boundary.within(team)) for node, boundary in starts.exits]
            starts.by_team[team] = self._starts_after(tuple(exits))
        return starts.by_team[team]

    def _starts_after(self, exits: tuple[Exit, ...]) -> LexemeStarts:
        found = self._starts.get(exits)
        if found is None:
            trie, starts, blanks = self.trie, [], []
            seen = set(todo := list(exits))
            for node, boundary in todo:  # The exits of ignored text are added on the way.
                for child in trie.children(node):
                    for lexer_state in boundary.starts(trie.byte[child]):
                        starts.append(LexemeStart(child, lexer_state))
                        if lexer_state.candidates & IGNORED.first:
                            blank = self.from_node(child, lexer_state, IGNORED, self.any_text, 0)
                            blanks.append(blank)
                            after = () if blank.exits is None else blank.exits.points
                            after = tuple([Exit(n, b.within(boundary.team)) for n, b in after])
                            todo += (later := [point for point in after if point not in seen])
                            seen.update(later)
            real = [s for s in dict.fromkeys(starts) if s.lexer_state.candidates != IGNORED.first]
            self._join(ignored := TokenScan(blanks), blanks)
            found = self._starts[exits] = LexemeStarts(exits, real, ignored)
        return found

    # Filling a scan in.

    def _fill(self, scan: TokenScan, walk: TrieWalk, depth: int) -> None:
        self._hold(scan, walk.tokens)
        by_text: dict[bytes, tuple[Exit, ...]] = {}
        for point in walk.exits:
            text = self.trie.path(point.node, depth)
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
        if len(tokens) < _MANY_TOKENS:
            scan.few = tuple(tokens if isinstance(tokens, list) else tokens.tolist())
        else:
            flags = np.zeros(len(self.trie.tokens), np.bool_)
            flags[tokens] = True
            scan.bits |= int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
        self._large += scan.bits != 0


def _borrow(scan: TokenScan, whole: TokenScan, barred: set[int]) -> None:
    """Gives `scan` the tokens of `whole`, and those of its exits that are not at a barred node."""
    scan.bits, scan.few, scan.exits = whole.bits, whole.few, whole.exits
    if whole.exits is not None and any(point.node in barred for point in whole.exits.points):
        by_text = {
            text: left
            for text, points in whole.exits.by_text.items()
            if (left := tuple([point for point in points if point.node not in barred]))
        }
        scan.exits = Exits(by_text) if by_text else None
