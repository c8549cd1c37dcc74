"""Texts for a lexeme: what both the lexer and a narrowed leaf accept."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from chopchop.automata.states import State
from chopchop.automata.texts import ALL_BYTES, ANYTHING, PLAINEST_FIRST
from chopchop.limits import Limits
from chopchop.syntax.lexer import Lexer, LexerState
from chopchop.syntax.rules import IGNORED, Terminal

_SEVERAL = 30
"""Spellings of a lexeme that are tried, where the first would run into its neighbour."""
_FEW_PREFIXES = 2_000
"""Prefixes after which a lexeme is taken to have too many texts to list."""
_BREADTH_FIRST = 400
"""States after which a search also dives, which finds long texts in huge automata."""
_STATE_COST = 2
"""A visit counts for the lexer's state and the leaf's, and for each state inside those."""
_PROBES_PER_SEARCH = 4
"""A probe may use one part in this many of `Limits.automaton_states`."""
_CHUNK = 256
"""Bytes of an example that are read between two looks at the limit."""

_Key = tuple[LexerState, Terminal, State]


@lru_cache(maxsize=1024)
def representatives(cuts: int, allowed: int) -> bytes:
    """The plainest allowed byte of each range between two cuts."""
    chosen: dict[int, int] = {}
    for byte in PLAINEST_FIRST:
        if allowed >> byte & 1:
            chosen.setdefault((cuts & (2 << byte) - 1).bit_length(), byte)
    return bytes(chosen.values())


class Speller:
    """Finds the bytes that finish a lexeme, for both the lexer and the leaf's own automaton.

    After `co`, with the leaf narrowed to `among(["count"])`, `fits` is true and `rest` is `unt`.
    """

    def __init__(self, lexer: Lexer, limits: Limits, alphabet: int = ALL_BYTES) -> None:
        self.lexer, self.limits, self._alphabet = lexer, limits, alphabet
        self._fits: dict[_Key, bool] = {}
        self._rests: dict[_Key, bytes | None] = {}
        self._several: dict[tuple[LexerState | None, Terminal, State], list[bytes]] = {}
        self._separators: list[bytes] | None = None
        self.visited = 0
        """The automaton states that all its searches have visited."""

    @property
    def size(self) -> int:
        return len(self._fits) + len(self._rests)

    def fits(self, lexer_state: LexerState, terminal: Terminal, state: State) -> bool:
        """Whether the lexeme can go on to be a `terminal` that `state` accepts."""
        known: dict[Any, bool] = self.lexer.fits if state.free else self._fits
        key: object = (lexer_state, terminal) if state.free else (lexer_state, terminal, state)
        verdict = known.get(key)
        if verdict is None:
            verdict = state.exact or (state.accepting and lexer_state.ends_as(terminal))
            verdict = verdict or self._search(lexer_state, terminal, state, self._fits) is not None
            known[key] = verdict
        return verdict

    def exists(self, terminal: Terminal, state: State) -> bool:
        return any(
            self.fits(lexer_state, terminal, state) for lexer_state in self.lexer.origins(terminal)
        )

    def followers(self, lexer_state: LexerState) -> int:
        """The lexer's picky terminals that can come after this ignored lexeme, and any more."""
        lexer = self.lexer
        if lexer_state not in lexer.followers:
            found, seen = 0, {lexer_state}
            for at in (todo := [lexer_state]):
                for later in self._after_ignored(at):
                    found |= later.candidates & lexer.picky
                    if later.candidates & IGNORED.first and later not in seen:
                        seen.add(later)
                        todo.append(later)
                if found == lexer.picky:
                    break
                if len(todo) > self.limits.automaton_states:
                    raise self.limits.exceeded("automaton_states", "states of ignored text")
            lexer.followers[lexer_state] = found
        return lexer.followers[lexer_state]

    def _after_ignored(self, lexer_state: LexerState) -> list[LexerState]:
        """One byte on: inside the ignored lexeme, or in the next lexeme."""
        inside = [lexer_state.step(byte) for byte in representatives(lexer_state.cuts, ALL_BYTES)]
        lexer_states = [at for at in inside if at is not None and at.candidates & IGNORED.first]
        for ended, boundary in lexer_state.endings:
            for byte in representatives(boundary.cuts, ALL_BYTES) if ended is IGNORED else b"":
                lexer_states.extend(boundary.starts(byte))
        return lexer_states

    @property
    def separators(self) -> list[bytes]:
        """A few short texts that are ignored."""
        if self._separators is None:
            texts = self.whole_texts(IGNORED, State(ANYTHING, {}))
            blanks = [bytes((byte,)) for byte in b" \n" if self._alphabet >> byte & 1]
            self._separators = list(dict.fromkeys([*blanks, *islice(texts, 3)]))
        return self._separators

    def whole_texts(self, terminal: Terminal, state: State) -> Iterator[bytes]:
        for lexer_state in self.lexer.origins(terminal):
            yield from self.rests(lexer_state, terminal, state)

    def several(
        self, lexer_state: LexerState | None, terminal: Terminal, state: State
    ) -> list[bytes]:
        """The first few ways to finish a lexeme, or to write a whole one."""
        if (key := (lexer_state, terminal, state)) not in self._several:
            texts = (
                self.rests(lexer_state, terminal, state)
                if lexer_state
                else self.whole_texts(terminal, state)
            )
            self._several[key] = list(islice(texts, _SEVERAL))
        return self._several[key]

    def all_rests(
        self, lexer_state: LexerState, terminal: Terminal, state: State
    ) -> list[bytes] | None:
        """Every way to finish the lexeme, if they are few."""
        found: list[bytes] = []
        todo = [(b"", lexer_state, state, frozenset([(lexer_state, state)]))]
        for _ in range(_FEW_PREFIXES):
            if not todo:
                return found
            text, lexer_state, state, path = todo.pop()
            if state.accepting and lexer_state.ends_as(terminal):
                found.append(text)
            for longer, at, left in self._after(text, lexer_state, terminal, state, ALL_BYTES):
                if (at, left) not in path:
                    todo.append((longer, at, left, path | {(at, left)}))
                elif self.fits(at, terminal, left):
                    return None
            if len(todo) > _FEW_PREFIXES:
                break
        return None

    def rests(self, lexer_state: LexerState, terminal: Terminal, state: State) -> Iterator[bytes]:
        """Every way to finish the lexeme, roughly from short to long."""
        seen = set()
        queue = deque([(b"", lexer_state, state)])
        while queue:
            text, lexer_state, state = queue.popleft()
            if (rest := self.rest(lexer_state, terminal, state)) is None:
                continue
            if text + rest not in seen:
                seen.add(text + rest)
                yield text + rest
            queue += self._after(text, lexer_state, terminal, state, ALL_BYTES)

    def rest(self, lexer_state: LexerState, terminal: Terminal, state: State) -> bytes | None:
        """A short way to finish the lexeme."""
        if state.accepting and lexer_state.ends_as(terminal):
            return b""
        if (key := (lexer_state, terminal, state)) not in self._rests:
            self._rests[key] = self._search(lexer_state, terminal, state, {})
        return self._rests[key]

    def _search(
        self, lexer_state: LexerState, terminal: Terminal, state: State, fitting: dict[_Key, bool]
    ) -> bytes | None:
        """A short text to the lexeme's end, or to a point that is known to be `fitting`."""
        for example in (state.texts.example(), terminal.literal and terminal.literal.encode()):
            if example and self._reads(lexer_state, terminal, state, example):
                return example
        trail: dict[tuple[LexerState, State], tuple[LexerState, State, bytes] | None] = {
            (lexer_state, state): None
        }
        queue = deque([origin := (lexer_state, state)])
        dive: list[tuple[LexerState, State]] = []
        steps, most = 0, self.visited + self.limits.automaton_states
        while queue or dive:
            steps += 1
            if steps == _BREADTH_FIRST and (probed := self._probe(origin[0], terminal, origin[1])):
                return probed
            diving = not queue or (steps > _BREADTH_FIRST and steps % 4 > 0)
            lexer_state, state = (dive or queue).pop() if diving else queue.popleft()
            cuts = lexer_state.cuts | state.texts.cuts
            for byte, next_lexer_state, next_state in self._after(
                b"", lexer_state, terminal, state, cuts
            ):
                if (next_lexer_state, next_state) in trail:
                    continue
                is_end = next_state.accepting and next_lexer_state.ends_as(terminal)
                if is_end or fitting.get((next_lexer_state, terminal, next_state)):
                    pieces = [byte]
                    while step := trail[lexer_state, state]:
                        self._fits[lexer_state, terminal, state] = True
                        lexer_state, state, byte = step
                        pieces.append(byte)
                    return b"".join(reversed(pieces))
                trail[next_lexer_state, next_state] = (lexer_state, state, byte)
                (dive if diving else queue).append((next_lexer_state, next_state))
                self.visited += _STATE_COST + next_lexer_state.weight + next_state.weight
            if self.visited > most:
                what = f"automaton states visited in looking for a text of {terminal.name}"
                raise self.limits.exceeded("automaton_states", what)
        self._fits.update({(lexer_state, terminal, state): False for lexer_state, state in trail})
        return None

    def _probe(self, lexer_state: LexerState, terminal: Terminal, state: State) -> bytes | None:
        """Takes the plainest byte that leads somewhere new, and never backs up.

        That finishes `\\w{300}`, where a search would branch into all of Unicode at each step.
        """
        text, seen = bytearray(), {(lexer_state, state)}
        most = self.visited + self.limits.automaton_states // _PROBES_PER_SEARCH
        while not (state.accepting and lexer_state.ends_as(terminal)):
            cuts = lexer_state.cuts | state.texts.cuts
            for byte, next_lexer_state, next_state in self._after(
                b"", lexer_state, terminal, state, cuts
            ):
                if (next_lexer_state, next_state) not in seen and self.visited < most:
                    seen.add((lexer_state := next_lexer_state, state := next_state))
                    text += byte
                    self.visited += _STATE_COST + lexer_state.weight + state.weight
                    break
            else:
                return None
        return bytes(text)

    def _reads(
        self, lexer_state: LexerState, terminal: Terminal, state: State, text: bytes
    ) -> bool:
        end = lexer_state.run(text)
        spellable = self._alphabet == ALL_BYTES or all(self._alphabet >> b & 1 for b in set(text))
        if not (end and end.ends_as(terminal) and spellable):
            return False
        visited = 0
        for start in range(0, len(text), _CHUNK):
            after = state.run(text[start : start + _CHUNK])
            if after is None or visited > self.limits.automaton_states:
                return False
            state, visited = after, visited + _CHUNK * after.weight
        return state.accepting

    def _after(
        self, text: bytes, lexer_state: LexerState, terminal: Terminal, state: State, cuts: int
    ) -> Iterator[tuple[bytes, LexerState, State]]:
        for byte in representatives(cuts, self._alphabet & state.firsts):
            next_lexer_state = lexer_state.step(byte)
            if next_lexer_state and next_lexer_state.candidates & terminal.first:
                next_state = state.step(byte)
                if next_state and self._fits.get((next_lexer_state, terminal, next_state), True):
                    yield text + bytes((byte,)), next_lexer_state, next_state
