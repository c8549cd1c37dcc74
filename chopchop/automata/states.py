"""A set of texts as an automaton whose states are built when they are visited."""

from __future__ import annotations

from typing import Any

from chopchop.automata.texts import ANYTHING, Texts


class State:
    """A `Texts` value with its transitions remembered. One table holds each value once.

    `State.of(Words.of(["ab"]), {}).run(b"a")` is the state that accepts only `b`.
    """

    __slots__ = (
        "_firsts",
        "_horizon",
        "_near",
        "_next",
        "_table",
        "accepting",
        "exact",
        "free",
        "texts",
    )

    def __init__(self, texts: Texts, table: dict[Texts, State]) -> None:
        self.texts = texts
        # A user's subclass may answer with 1 or None, which compiled code rejects as a `bool`.
        users: Any = texts
        self.accepting, self.exact = bool(users.accepting), bool(users.exact)
        self.free = texts is ANYTHING
        self._table = table
        self._next: dict[int, State | None] = {}
        self._firsts = self._horizon = -1
        self._near: State | None = None

    @staticmethod
    def of(texts: Texts, table: dict[Texts, State]) -> State:
        return table.get(texts) or table.setdefault(texts, State(texts, table))

    @property
    def firsts(self) -> int:
        if self._firsts < 0:
            self._firsts = self.texts.firsts
        return self._firsts

    @property
    def weight(self) -> int:
        return self.texts._weight

    def step(self, byte: int) -> State | None:
        if byte in self._next:
            return self._next[byte]
        if not self.firsts >> byte & 1:
            return None
        rest = self.texts.step(byte)
        state = self._next[byte] = None if rest is None else State.of(rest, self._table)
        return state

    def run(self, data: bytes) -> State | None:
        state, index = self, 0
        while index < len(data) and not state.free:
            if data[index] not in state._next and (skip := state.texts.skip(data, index)):
                texts, index = skip
                after = None if texts is None else State.of(texts, self._table)
            else:
                after = state.step(data[index])
                index += 1
            if after is None:
                return None
            state = after
        return state

    def accepts(self, data: bytes) -> bool:
        state = self.run(data)
        return state is not None and state.accepting

    def horizon(self, length: int) -> State:
        if self._horizon != length and not self.free:
            near = self.texts.horizon(length)
            self._near = None if near is self.texts else State.of(near, self._table)
            self._horizon = length
        return self._near or self
