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

    def fits(self, place: LexerState, terminal: Terminal, state: State) -> bool:
        """Whether the lexeme can go on to be a `terminal` that `state` accepts."""
        known: dict[Any, bool] = self.lexer.fits if state.free else self._fits
        key: object = (place, terminal) if state.free else (place, terminal, state)
        verdict = known.get(key)
        if verdict is None:
            verdict = state.exact or (state.accepting and place.ends_as(terminal))
            verdict = verdict or self._search(place, terminal, state, self._fits) is not None
            known[key] = verdict
        return verdict

    def exists(self, terminal: Terminal, state: State) -> bool:
        return any(self.fits(place, terminal, state) for place in self.lexer.origins(terminal))

    def followers(self, place: LexerState) -> int:
        """The lexer's picky terminals that can come after this ignored lexeme, and any more."""
        lexer = self.lexer
        if place not in lexer.followers:
            found, seen = 0, {place}
            for at in (todo := [place]):
                for later in self._after_ignored(at):
                    found |= later.candidates & lexer.picky
                    if later.candidates & IGNORED.first and later not in seen:
                        seen.add(later)
                        todo.append(later)
                if found == lexer.picky:
                    break
                if len(todo) > self.limits.automaton_states:
                    raise self.limits.exceeded("automaton_states", "states of ignored text")
            lexer.followers[place] = found
        return lexer.followers[place]

    def _after_ignored(self, place: LexerState) -> list[LexerState]:
        """One byte on: inside the ignored lexeme, or in the next lexeme."""
        inside = [place.step(byte) for byte in representatives(place.cuts, ALL_BYTES)]
        places = [at for at in inside if at is not None and at.candidates & IGNORED.first]
        for ended, gap in place.endings:
            for byte in representatives(gap.cuts, ALL_BYTES) if ended is IGNORED else b"":
                places.extend(gap.starts(byte))
        return places

    @property
    def separators(self) -> list[bytes]:
        """A few short texts that are ignored."""
        if self._separators is None:
            texts = self.whole_texts(IGNORED, State(ANYTHING, {}))
            blanks = [bytes((byte,)) for byte in b" \n" if self._alphabet >> byte & 1]
            self._separators = list(dict.fromkeys([*blanks, *islice(texts, 3)]))
        return self._separators

    def whole_texts(self, terminal: Terminal, state: State) -> Iterator[bytes]:
        for place in self.lexer.origins(terminal):
            yield from self.rests(place, terminal, state)

    def several(self, place: LexerState | None, terminal: Terminal, state: State) -> list[bytes]:
        """The first few ways to finish a lexeme, or to write a whole one."""
        if (key := (place, terminal, state)) not in self._several:
            texts = (
                self.rests(place, terminal, state) if place else self.whole_texts(terminal, state)
            )
            self._several[key] = list(islice(texts, _SEVERAL))
        return self._several[key]

    def all_rests(self, place: LexerState, terminal: Terminal, state: State) -> list[bytes] | None:
        """Every way to finish the lexeme, if they are few."""
        found: list[bytes] = []
        todo = [(b"", place, state, frozenset([(place, state)]))]
        for _ in range(_FEW_PREFIXES):
            if not todo:
                return found
            text, place, state, path = todo.pop()
            if state.accepting and place.ends_as(terminal):
                found.append(text)
            for longer, at, left in self._after(text, place, terminal, state, ALL_BYTES):
                if (at, left) not in path:
                    todo.append((longer, at, left, path | {(at, left)}))
                elif self.fits(at, terminal, left):
                    return None
            if len(todo) > _FEW_PREFIXES:
                break
        return None

    def rests(self, place: LexerState, terminal: Terminal, state: State) -> Iterator[bytes]:
        """Every way to finish the lexeme, roughly from short to long."""
        seen = set()
        queue = deque([(b"", place, state)])
        while queue:
            text, place, state = queue.popleft()
            if (rest := self.rest(place, terminal, state)) is None:
                continue
            if text + rest not in seen:
                seen.add(text + rest)
                yield text + rest
            queue += self._after(text, place, terminal, state, ALL_BYTES)

    def rest(self, place: LexerState, terminal: Terminal, state: State) -> bytes | None:
        """A short way to finish the lexeme."""
        if state.accepting and place.ends_as(terminal):
            return b""
        if (key := (place, terminal, state)) not in self._rests:
            self._rests[key] = self._search(place, terminal, state, {})
        return self._rests[key]

    def _search(
        self, place: LexerState, terminal: Terminal, state: State, fitting: dict[_Key, bool]
    ) -> bytes | None:
        """A short text to the lexeme's end, or to a point that is known to be `fitting`."""
        for example in (state.texts.example(), terminal.literal and terminal.literal.encode()):
            if example and self._reads(place, terminal, state, example):
                return example
        trail: dict[tuple[LexerState, State], tuple[LexerState, State, bytes] | None] = {
            (place, state): None
        }
        queue = deque([origin := (place, state)])
        dive: list[tuple[LexerState, State]] = []
        steps, most = 0, self.visited + self.limits.automaton_states
        while queue or dive:
            steps += 1
            if steps == _BREADTH_FIRST and (probed := self._probe(origin[0], terminal, origin[1])):
                return probed
            diving = not queue or (steps > _BREADTH_FIRST and steps % 4 > 0)
            place, state = (dive or queue).pop() if diving else queue.popleft()
            cuts = place.cuts | state.texts.cuts
            for byte, next_place, next_state in self._after(b"", place, terminal, state, cuts):
                if (next_place, next_state) in trail:
                    continue
                is_end = next_state.accepting and next_place.ends_as(terminal)
                if is_end or fitting.get((next_place, terminal, next_state)):
                    pieces = [byte]
                    while step := trail[place, state]:
                        self._fits[place, terminal, state] = True
                        place, state, byte = step
                        pieces.append(byte)
                    return b"".join(reversed(pieces))
                trail[next_place, next_state] = (place, state, byte)
                (dive if diving else queue).append((next_place, next_state))
                self.visited += _STATE_COST + next_place.weight + next_state.weight
            if self.visited > most:
                what = f"automaton states visited in looking for a text of {terminal.name}"
                raise self.limits.exceeded("automaton_states", what)
        self._fits.update({(place, terminal, state): False for place, state in trail})
        return None

    def _probe(self, place: LexerState, terminal: Terminal, state: State) -> bytes | None:
        """Takes the plainest byte that leads somewhere new, and never backs up.

        That finishes `\\w{300}`, where a search would branch into all of Unicode at each step.
        """
        text, seen = bytearray(), {(place, state)}
        most = self.visited + self.limits.automaton_states // _PROBES_PER_SEARCH
        while not (state.accepting and place.ends_as(terminal)):
            cuts = place.cuts | state.texts.cuts
            for byte, next_place, next_state in self._after(b"", place, terminal, state, cuts):
                if (next_place, next_state) not in seen and self.visited < most:
                    seen.add((place := next_place, state := next_state))
                    text += byte
                    self.visited += _STATE_COST + place.weight + state.weight
                    break
            else:
                return None
        return bytes(text)

    def _reads(self, place: LexerState, terminal: Terminal, state: State, text: bytes) -> bool:
        end = place.run(text)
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
        self, text: bytes, place: LexerState, terminal: Terminal, state: State, cuts: int
    ) -> Iterator[tuple[bytes, LexerState, State]]:
        for byte in representatives(cuts, self._alphabet & state.firsts):
            next_place = place.step(byte)
            if next_place and next_place.candidates & terminal.first:
                next_state = state.step(byte)
                if next_state and self._fits.get((next_place, terminal, next_state), True):
                    yield text + bytes((byte,)), next_place, next_state
