"""Tells the texts of a user's own decoding loop apart, from their tokens alone."""

from collections.abc import Callable, Sequence

from chopchop.errors import ChopChopError
from chopchop.integrations.continuations import Continuation

_Start = Callable[[int, Sequence[int]], Continuation]
"""Makes the first state for the index of a constraint, and a prompt."""


class OwnLoop:
    """The texts of a loop that calls the processor itself, where no `generate` tells calls apart.

    A row is a step of an earlier prompt if it is that prompt, tokens that were seen, and one more.
    Any other row is a new prompt. Where both readings are likely, that is an error.
    """

    def __init__(self) -> None:
        self._starts: dict[tuple[int, tuple[int, ...]], Continuation] = {}
        """By the index of the constraint, and the prompt."""
        self._lengths: set[int] = set()

    def locate(self, rows: list[list[int]], owners: list[int], start: _Start) -> list[Continuation]:
        """`owners` has the index of each row's constraint."""
        states = [self._locate(tuple(r), i, start) for r, i in zip(rows, owners, strict=True)]
        if not any(state.is_open for state in states):
            raise _ambiguous("every row has ended, or has taken a forbidden token")
        return states

    def _locate(self, row: tuple[int, ...], owner: int, start: _Start) -> Continuation:
        steps, skips = [], []
        for length in self._lengths:
            if length <= len(row) and (first := self._starts.get((owner, row[:length]))):
                last = _seen(first, row[length:-1])
                if last is not None:
                    steps.append(last.after(row[length:][-1:]))
                else:
                    skips.append((first, row[length:]))
        if len(open_steps := [state for state in steps if state.is_open]) > 1:
            raise _ambiguous("a row continues two earlier prompts")
        if steps:
            return (open_steps or steps)[0]
        if any(first.could_take(tokens) for first, tokens in skips):
            raise _ambiguous("a row continues an earlier prompt by several tokens at once")
        self._lengths.add(len(row))
        self._starts[owner, row] = first = start(owner, row)
        return first


def _seen(state: Continuation, tokens: Sequence[int]) -> Continuation | None:
    for token in tokens:
        if token not in state.following:
            return None
        state = state.following[token]
    return state


def _ambiguous(what: str) -> ChopChopError:
    return ChopChopError(
        f"the processor cannot tell a new prompt from a step of an earlier one: {what}. "
        "Outside model.generate, call its reset() before such a prompt, or make a new processor."
    )
