"""The strings that several automata agree on: whether there is one, and a short example."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from heapq import heappop, heappush
from itertools import count
from operator import or_
from typing import Any, TypeVar

from chopchop.formats.json_schema.allowance import StepAllowance
from chopchop.formats.json_schema.characters import (
    CHARACTERS,
    EVERYTHING,
    CharacterAutomaton,
    Spans,
    accepts,
    clipped,
    is_finite,
    merged,
    target,
)

T = TypeVar("T")

_STEPS_FOR_A_STATE = 12
"""What it costs to build a state, in the steps of a `StepAllowance`."""
_UNKNOWN = -1
_FEW_STATES = 64
"""The most states of an automaton that are visited only to let its masks be shared."""

Parts = tuple[CharacterAutomaton, ...]


class StringLanguage:
    """The strings that every automaton `inside` accepts, and none `outside` does.

    This is one state of the product automaton. `table` holds each state once, so that what is
    learned about it is kept.
    """

    def __init__(
        self,
        inside: Parts,
        outside: Parts,
        allowance: StepAllowance,
        table: dict[Any, StringLanguage],
    ) -> None:
        self._parts = inside, outside
        self._hash = hash(self._parts)
        self.allowance, self._table = allowance, table
        self.free = not inside and not outside
        self.cofinite = not inside and all(map(is_finite, outside))
        self._alone: Any = inside[0] if len(inside) == 1 and not outside else None
        self._finishable: bool | None = getattr(self._alone, "finishable", None)
        self.counts_far: bool = getattr(self._alone, "counts_far", False)
        self.accepting = all(a.accepting for a in inside) and not any(a.accepting for a in outside)
        self._distance: int | None = 0 if self.accepting else _UNKNOWN
        """The length of the shortest string, or `None` if there is no string."""
        if EVERYTHING in outside:
            self._distance = None
        self._onward: tuple[str, StringLanguage] | None = None
        self._ending = ""

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StringLanguage) and self._parts == other._parts

    @cached_property
    def edges(self) -> Spans[StringLanguage]:
        spans: list[tuple[int, int, Parts]] = [(start, stop, ()) for start, stop in CHARACTERS]
        inside, outside = self._parts
        for part in inside:
            spans = [
                (a, b, (*parts, after))
                for start, stop, parts in spans
                for a, b, after in clipped(part.edges, start, stop)
            ]
        for part in outside:
            spans = [
                (a, b, parts if after is None else (*parts, after))
                for start, stop, parts in spans
                for a, b, after in _filled(clipped(part.edges, start, stop), start, stop)
            ]
        size = len(inside)
        return merged((a, b, self.state(parts[:size], parts[size:])) for a, b, parts in spans)

    @cached_property
    def watched(self) -> int | None:
        """If this only excludes strings that start in ASCII, a bit for each first character."""
        inside, outside = self._parts
        if inside or any(part.edges and part.edges[-1][1] > 0x80 for part in outside):
            return None
        return reduce(or_, ((1 << b) - (1 << a) for part in outside for a, b, _ in part.edges), 0)

    def after(self, code: int) -> StringLanguage | None:
        """One of the `edges`, without the work for the others."""
        inside, outside = self._parts
        onward = [target(part.edges, code) for part in inside]
        if None in onward:
            return None
        left = (target(part.edges, code) for part in outside)
        return self.state(tuple(filter(None, onward)), tuple(filter(None, left)))

    def after_text(self, text: str) -> StringLanguage | None:
        if self.counts_far:
            after = self._alone.after_text(text)
            return after and self.state((after,), ())
        state: StringLanguage | None = self
        for character in () if self.free else text:
            state = state and target(state.edges, ord(character))
        return state

    def horizon(self, length: int) -> StringLanguage:
        """A language with the same strings and prefixes of strings, up to `length` bytes."""
        if not hasattr(self._alone, "horizon"):
            return self
        return self.state((self._alone.horizon(length),), ())

    def state(self, inside: Parts, outside: Parts) -> StringLanguage:
        known = self._table.get((inside, outside))
        return known or self._table.setdefault(
            (inside, outside), StringLanguage(inside, outside, self.allowance, self._table)
        )

    @cached_property
    def _moves(self) -> dict[StringLanguage, str]:
        """The states one character away, each with a character that leads there, plainest first."""
        moves: dict[StringLanguage, str] = {}
        parts = (*self._parts[0], *self._parts[1])
        steps = _STEPS_FOR_A_STATE + len(self.edges) * len(parts) // 2
        self.allowance.spend(steps + sum(getattr(part, "effort", 0) for part in parts))
        for start, stop in _PLAINEST:
            for first, _, after in clipped(self.edges, start, stop):
                moves.setdefault(after, chr(first))
        return moves

    def __contains__(self, text: str) -> bool:
        inside, outside = self._parts
        return all(accepts(a, text) for a in inside) and not any(accepts(a, text) for a in outside)

    def has(self, least: int, most: int | None) -> bool:
        """Whether some string has a length in these bounds."""
        if self.cofinite and (most is None or most >= max(least, 1)):
            return True  # There are more characters than a schema or a document rules out.
        if most is None and self.watched is not None:
            return True
        if self._finishable is not None and not least and most is None:
            return self._finishable
        if (distance := self._shortest()) is None or (
            most is not None and most < max(least, distance)
        ):
            return False
        if distance >= least or self._way_out(least, most):
            return True
        return self._length(least, most) is not None

    def _way_out(self, least: int, most: int | None) -> tuple[str, StringLanguage] | None:
        """A first character that no excluded word has, which spares a search through them all."""
        if self._relaxed is not self and most != 0:
            for after, letter in self._moves.items():
                if after._relaxed is after and after.has(least - 1, most and most - 1):
                    return letter, after
        return None

    @cached_property
    def _relaxed(self) -> StringLanguage:
        """This language with the single words that it excludes."""
        inside, outside = self._parts
        kept = tuple(part for part in outside if not is_finite(part))
        return self if len(kept) == len(outside) else self.state(inside, kept)

    def example(self, least: int, most: int | None) -> str | None:
        """A short string with a length in these bounds."""
        if not self.has(least, most):
            return None
        if self.free:
            return "a" * least
        letters, state = [], self
        if (self._shortest() or 0) >= least:
            while state._onward:
                letter, state = state._onward
                letters.append(letter)
            return "".join(letters) + state._ending
        if way_out := self._way_out(least, most):
            return way_out[0] + (way_out[1].example(least - 1, most and most - 1) or "")
        length = self._length(least, most) or 0
        state = next(last for last in self._layers.at(length) if last.accepting)
        for depth in range(length, 0, -1):
            letter, state = self._layers.at(depth)[state]
            letters.append(letter)
        return "".join(reversed(letters))

    def _length(self, least: int, most: int | None) -> int | None:
        layers, length = self._layers, least
        while most is None or length <= most:
            with self.allowance:
                layer = layers.at(length)
            if any(state.accepting for state in layer):
                return length
            if layers.period and length > least + len(layers):
                break
            length += 1
        return None

    @cached_property
    def _layers(self) -> _Layers:
        return _Layers(self)

    def _shortest(self) -> int | None:
        """A* search. Its estimate ignores the excluded words, so it does not visit them all."""
        if self._distance != _UNKNOWN:
            return self._distance
        with self.allowance:
            return self._search()

    def _search(self) -> int | None:
        before: dict[StringLanguage, tuple[str, StringLanguage] | None] = {self: None}
        depths, turn = {self: 0}, count()
        queue = [(0, 0, 0, self)]
        while queue:
            state = heappop(queue)[-1]
            if state._distance == _UNKNOWN and (ending := state._offered_ending()):
                state._ending, state._distance = ending, len(ending)
            if (distance := state._distance) is not None and distance != _UNKNOWN:
                while step := before[state]:
                    distance += 1
                    step[1]._onward, step[1]._distance = (step[0], state), distance
                    state = step[1]
                return distance
            depth = depths[state] + 1
            for after, letter in state._moves.items():
                if depth < depths.get(after, depth + 1) and (left := after._estimate()) is not None:
                    before[after], depths[after] = (letter, state), depth
                    heappush(queue, (depth + left, -depth, next(turn), after))
        for state in before:
            state._distance = None
        return None

    def _offered_ending(self) -> str | None:
        inside, outside = self._parts
        for part in inside:
            if (
                (ending := getattr(part, "ending", None))
                and all(other is part or accepts(other, ending) for other in inside)
                and not any(accepts(other, ending) for other in outside)
            ):
                return str(ending)
        return None

    def _estimate(self) -> int | None:
        """No more than the length of the shortest string."""
        if self._distance != _UNKNOWN:
            return self._distance
        return 0 if self._relaxed is self else self._relaxed._shortest()

    @cached_property
    def slack(self) -> int | None:
        """A length in which any start of a string can be finished, if that is cheap to find."""
        inside, outside = self._parts
        if len(inside) == 1 and not outside and (known := getattr(inside[0], "slack", None)):
            return int(known)
        seen, todo = {self}, [self]
        while todo and len(seen) <= _FEW_STATES:
            todo += (fresh := todo.pop()._moves.keys() - seen)
            seen |= fresh
        return None if todo else max(state._shortest() or 0 for state in seen)


class _Layers:
    """The states that are reached by strings of each length. They repeat sooner or later."""

    def __init__(self, start: StringLanguage) -> None:
        self._start = start
        self._layers = {0: {start: ("", start)}}
        self._depths: dict[frozenset[StringLanguage], int] = {}
        self.period = 0

    def __len__(self) -> int:
        return len(self._layers)

    def at(self, length: int) -> dict[StringLanguage, tuple[str, StringLanguage]]:
        """Each state, with a character and a state of the layer before that lead to it."""
        while not self.period and length >= (depth := len(self._layers)):
            layer: dict[StringLanguage, tuple[str, StringLanguage]] = {}
            for state in self._layers[depth - 1]:
                for after, letter in state._moves.items():
                    layer.setdefault(after, (letter, state))
            self._start.allowance.spend(len(layer))
            self._layers[depth] = layer
            self.period = depth - self._depths.setdefault(frozenset(layer), depth)
        last = len(self._layers) - 1
        return self._layers[length if length <= last else last - (last - length) % self.period]


_PLAINEST = (
    (97, 123),
    (48, 58),
    (65, 91),
    (35, 92),
    (93, 127),
    (32, 34),
    (0xA1, 0x110000),
    (0, 0xA1),
)


def _filled(spans: Spans[T], start: int, stop: int) -> Iterator[tuple[int, int, T | None]]:
    for span in spans:
        if start < span[0]:
            yield start, span[0], None
        yield span
        start = span[1]
    if start < stop:
        yield start, stop, None
