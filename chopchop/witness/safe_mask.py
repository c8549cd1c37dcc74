"""The mask near the end of a budget: the tokens that a fixed effort can show to be allowed.

To judge every token would take a search for each. Two things are affordable. Tokens that leave the
lexer and the parser in the very same state, as thousands do inside a string that no pruner reads,
have the same endings, so one search decides them all. The other tokens are judged one at a time,
the commonest first, until the effort is spent.
"""

from __future__ import annotations

from math import inf
from time import thread_time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chopchop.automata.states import State
from chopchop.engine.cursor import Cursor, Reading
from chopchop.engine.earley_sets import EarleySet
from chopchop.syntax.lexer import LexerState
from chopchop.syntax.rules import IGNORED
from chopchop.tokens.masks import Mask, Masker
from chopchop.tokens.trie import ROOT
from chopchop.tokens.walks import ProductState
from chopchop.witness.budget import Budget, Witness

_STEPS = 2_000
"""The effort for one mask, where no pruner keeps trees and nearly every step is cached."""
_STEPS_WITH_TREES = 250
"""The effort where trees are kept, so that most steps run a pruner."""
_PATIENCE = 50
"""One token that is hard to judge must not use up the effort of all."""
_SECONDS = 0.025
"""Where trees are kept, a step costs whatever its pruners do. So after this much CPU time no more
tokens are judged, however few the steps have been."""
_LARGE_CLASS = 32
"""A smaller class of tokens waits for its turn among the single tokens."""


class _TokenClass(NamedTuple):
    """What some tokens have in common: they end in the state `end` of a lexeme after `before`."""

    before: EarleySet
    initial: State
    """The automaton that a pruner gave the lexeme."""
    end: ProductState
    is_counted: bool
    """Whether `end` holds a horizon of that automaton, which is right only for a few bytes."""
    whole: State


class SafeMask:
    """`mask` holds the tokens for which a witness was found, and `witness_after` gives it."""

    def __init__(self, cursor: Cursor, budget: Budget, masker: Masker, drops_space: bool) -> None:
        self._cursor, self._budget, self._masker = cursor, budget, masker
        self._trie, self._drops_space = budget.vocabulary.index.trie, drops_space
        self._patience = min(_PATIENCE, budget.patience)
        self._of_classes: list[tuple[NDArray[np.intp], Witness]] = []
        self._of_tokens: dict[int, Witness] = {}
        undecided = masker.mask(cursor, drops_space)
        self.mask: Mask = np.zeros_like(undecided)
        keeps_trees = not all(reading.before.shared for reading in cursor.readings)
        self._steps, self._seconds = (_STEPS_WITH_TREES, _SECONDS) if keeps_trees else (_STEPS, inf)
        classes = sorted(self._classes().items(), key=lambda entry: -len(entry[1]))
        self._first_step, self._start = budget.steps, thread_time()
        for token in budget.held.tokens[:1]:
            self._judge_token(token)
        for alike, tokens in classes:
            if len(tokens) < _LARGE_CLASS or self._has_spent(share=0.5):
                break
            undecided[self._judge_class(alike, tokens)] = False
        for token in undecided.nonzero()[0][: self._steps].tolist():
            if self._has_spent(share=1):
                break
            self._judge_token(token)

    def witness_after(self, token: int) -> Witness:
        if token in self._of_tokens:
            return self._of_tokens[token]
        return next(witness for tokens, witness in self._of_classes if token in tokens)

    def _has_spent(self, share: float) -> bool:
        steps, seconds = self._budget.steps - self._first_step, thread_time() - self._start
        return steps > share * self._steps or seconds > share * self._seconds

    def _judge_token(self, token: int) -> None:
        data = self._budget.vocabulary.bytes_of(token, self._drops_space)
        if data is not None and (after := self._cursor.read(data)) is not None:
            found = self._budget.after_token(token, data, after, self._patience)
            if isinstance(found, Witness):
                self.mask[token], self._of_tokens[token] = True, found

    def _classes(self) -> dict[_TokenClass, NDArray[np.intp]]:
        cursor, longest = self._cursor, self._trie.longest
        if cursor.whole.horizon(longest) is not cursor.whole:
            return {}
        parts: dict[_TokenClass, list[NDArray[np.intp]]] = {}
        for scan, before, terminal, initial, reading in self._masker.allowed(cursor, ROOT):
            is_large = scan.bits != 0 or len(scan.few) >= _LARGE_CLASS
            if not is_large or (terminal is not IGNORED and before.expected(terminal).reads):
                continue
            reached = (reading and reading.state(initial)) or initial
            is_counted = reached.horizon(longest) is not reached
            for groups in self._masker.by_state(scan):
                for end, tokens in groups.items():
                    for whole, some in self._by_whole_state(tokens):
                        alike = _TokenClass(before, initial, end, is_counted, whole)
                        parts.setdefault(alike, []).append(some)
        return {alike: np.concatenate(some) for alike, some in parts.items()}

    def _by_whole_state(self, tokens: NDArray[np.intp]) -> list[tuple[State, NDArray[np.intp]]]:
        if self._drops_space:  # Such a token is not read as the trie has it.
            tokens = tokens[~self._trie.spaced[tokens]]
        if self._cursor.whole.free:
            return [(self._cursor.whole, tokens)]
        all_numbers, states = self._masker.whole_states(self._cursor, ROOT)
        numbers = all_numbers[tokens]
        return [(states[n], tokens[numbers == n]) for n in np.unique(numbers).tolist() if n >= 0]

    def _judge_class(self, alike: _TokenClass, tokens: NDArray[np.intp]) -> NDArray[np.intp]:
        """Judges the one reading that the tokens have in common, and returns those it decides."""
        engine, before, lexer_state = self._cursor.engine, alike.before, alike.end.lexer_state
        reading = Reading(before, lexer_state, b"")
        for terminal in engine.terminals(before.explore(lexer_state.candidates)):
            if before.expected(terminal).reads:
                return tokens[:0]
            # The lexeme's other automata may tell the tokens apart, so they are left out.
            reading.progress.update(dict.fromkeys(before.expected(terminal).states))
        reading.progress[alike.initial] = alike.end.state
        after = Cursor(engine, (reading,), alike.whole, 0, self._cursor.length)
        if isinstance(found := self._budget.after(after, self._patience), Witness):
            if alike.is_counted:
                lengths = self._trie.lengths[tokens] + _longest_rest(lexer_state, found.text)
                tokens = tokens[lengths < self._trie.longest]
            self.mask[tokens] = True
            self._of_classes.append((tokens, found))
        return tokens


def _longest_rest(lexer_state: LexerState, ending: bytes) -> int:
    """How many of the first bytes of `ending` can belong to the lexeme that is being read."""
    for length, byte in enumerate(ending):
        if (after := lexer_state.step(byte)) is None:
            return length
        lexer_state = after
    return len(ending)
