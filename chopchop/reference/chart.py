"""A plain Earley chart, and the forest of the programs that start with a prefix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

from chopchop.limits import Limits
from chopchop.syntax.lexer import Lexer, LexerState
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Symbol, Terminal

_RIVALS_PER_STEP, _RIVALS_PER_BYTE = 6, 20

_LONG_LEXEME = 64
"""At this length a lexeme is dropped unless some item expects it. Otherwise each `}` of a program
could start the rest of a template string, and be read on to the end of the text."""


@dataclass(frozen=True, slots=True)
class Lexeme:
    """A finished lexeme, or one that has reached `place`."""

    terminal: Terminal
    text: bytes
    place: LexerState | None = None


class Pack(NamedTuple):
    """One way to build a tree: a rule, and a part for each symbol that it keeps."""

    rule: Rule
    parts: tuple[Part, ...]
    finished: int
    """How many of the parts are written to their end."""


class Forest:
    """The trees of one nonterminal over one span of the text, which may run past its end."""

    __slots__ = ("finished", "packs")

    def __init__(self, finished: bool) -> None:
        self.finished = finished
        self.packs: dict[Pack, None] = {}


Part = Forest | Lexeme | Symbol
"""A symbol stands for all its trees."""


class _ChartItem(NamedTuple):
    rule: Rule
    dot: int
    origin: _Column
    parts: tuple[Part, ...]

    def past(self, part: Part) -> _ChartItem:
        kept = self.rule.slots[self.dot] is not None
        return _ChartItem(
            self.rule, self.dot + 1, self.origin, (*self.parts, part) if kept else self.parts
        )


class _Column:
    """The items at one position that can go on with one of the terminals in `ahead`."""

    __slots__ = ("nesting", "rivals", "waiting")

    def __init__(self, seeds: Iterable[_ChartItem], ahead: int, limits: Limits) -> None:
        self.nesting = 0
        self.rivals = 0
        """The packs beyond the first of each forest, which only ambiguity makes."""
        self.waiting: dict[Symbol, list[_ChartItem]] = defaultdict(list)
        forests: dict[tuple[Nonterminal, _Column], Forest] = {}
        agenda, seen = list(seeds), set()
        for item in agenda:
            rule, dot, origin, parts = item
            if not rule.ahead[dot] & ahead or item in seen:
                continue
            seen.add(item)
            if dot == len(rule.symbols):
                if (forest := forests.get((rule.head, origin))) is None:
                    forest = forests[rule.head, origin] = Forest(finished=True)
                    agenda += [waiter.past(forest) for waiter in origin.waiting[rule.head]]
                else:
                    self.rivals += 1
                forest.packs[Pack(rule, parts, len(parts))] = None
                continue
            if origin is not self:
                self.nesting = max(self.nesting, origin.nesting + (dot + 1 < len(rule.symbols)))
            symbol = rule.symbols[dot]
            if isinstance(symbol, Nonterminal):
                if not self.waiting[symbol]:
                    agenda += [_ChartItem(option, 0, self, ()) for option in symbol.rules]
                if empty := forests.get((symbol, self)):
                    agenda.append(item.past(empty))
            self.waiting[symbol].append(item)
        if self.nesting > limits.nesting:
            raise limits.exceeded("nesting", "rules open inside one another")


class _ChartThread(NamedTuple):
    seeds: tuple[_ChartItem, ...]
    place: LexerState
    start: int


class Chart:
    """The state of the plain parser after `text`."""

    def __init__(
        self, root: Nonterminal, lexer: Lexer, terminals: list[Terminal], limits: Limits
    ) -> None:
        self._terminals, self._limits = terminals, limits
        self._root = (root, _Column((), 0, limits))
        seeds = tuple(_ChartItem(rule, 1, self._root[1], ()) for rule in root.rules)
        self._threads = [_ChartThread(seeds, lexer.start, 0)]
        self._rivals = 0
        self.text = bytearray()

    def read(self, data: bytes) -> int:
        """Reads on while the lexer and the finished lexemes allow. Returns how far that was."""
        for count, byte in enumerate(data):
            threads = []
            started: dict[LexerState, dict[_ChartItem, None]] = defaultdict(dict)
            for thread in self._threads:
                move = thread.place.move(byte)
                if move.inside and (
                    len(self.text) - thread.start != _LONG_LEXEME
                    or self._expects(thread.seeds, move.inside.candidates)
                ):
                    threads.append(thread._replace(place=move.inside))
                for ending in move.endings:
                    shifted = dict.fromkeys(self._shifted(thread, ending.terminal))
                    for place in ending.starts:
                        started[place].update(shifted)
            for place, seeds in started.items():
                ahead = [item.rule.ahead[item.dot] | IGNORED.first for item in seeds]
                if any(terminals & place.candidates for terminals in ahead):
                    threads.append(_ChartThread(tuple(seeds), place, len(self.text)))
            if not threads:
                return count
            self._threads = threads
            self.text.append(byte)
        return len(data)

    def _expects(self, seeds: Iterable[_ChartItem], candidates: int) -> bool:
        if candidates & IGNORED.first:
            return True
        waiting = _Column(seeds, candidates, self._limits).waiting
        return any(t.first & candidates and waiting[t] for t in self._terminals)

    def last_sensible(self, data: bytes) -> int:
        """How much of `data` can be read while some rule expects the last lexeme.

        `read` may go much further, inside a lexeme that nothing expects.
        """
        good, bad = self, len(data) + 1
        while (start := len(good.text)) + 1 < bad:
            chart, middle = copy(good), (start + bad) // 2
            chart.text = good.text.copy()
            is_read = chart.read(data[start:middle]) == middle - start
            if is_read and chart.going_on(lambda at: -1 if at.candidates & IGNORED.first else 0):
                good = chart
            else:
                bad = middle
        return len(good.text)

    def read_lexemes(self, data: bytes, count: int) -> None:
        """Reads to the end of the lexeme that has begun, and of more, up to `count` in all."""
        start = len(self.text)
        while count:
            self._finish_lexeme(data[len(self.text) - start :])
            count -= count == 1 or any(t.place.candidates != IGNORED.first for t in self._threads)
            if not count or not self.read(data[len(self.text) - start :][:1]):
                break

    def _finish_lexeme(self, data: bytes) -> None:
        for byte in data:
            threads = [
                thread._replace(place=place)
                for thread in self._threads
                if (place := thread.place.step(byte)) and place.candidates != IGNORED.first
            ]
            if not threads:
                break
            self._threads = threads
            self.text.append(byte)

    def _shifted(self, thread: _ChartThread, terminal: Terminal) -> tuple[_ChartItem, ...]:
        if terminal is IGNORED:
            return thread.seeds
        lexeme = Lexeme(terminal, bytes(self.text[thread.start :]))
        column = _Column(thread.seeds, terminal.first, self._limits)
        self._rivals += column.rivals
        if self._rivals > _RIVALS_PER_STEP * self._limits.work + _RIVALS_PER_BYTE * len(self.text):
            raise self._limits.exceeded("work", "steps spent on the text's ambiguity")
        return tuple(item.past(lexeme) for item in column.waiting[terminal])

    def ended(self) -> list[tuple[_ChartItem, Part]]:
        """The parses of the text as it stands."""
        return [
            (item, END)
            for thread in self._threads
            for terminal, gap in thread.place.endings
            if gap.can_end
            for item in _Column(self._shifted(thread, terminal), END.first, self._limits).waiting[
                END
            ]
        ]

    def going_on(self, followers: Callable[[LexerState], int]) -> list[tuple[_ChartItem, Part]]:
        """Each item that expects the lexeme being read, or its `followers` if it is ignored."""
        tips: list[tuple[_ChartItem, Part]] = []
        for seeds, place, start in self._threads:
            column = _Column(seeds, place.candidates, self._limits)
            for terminal in self._terminals:
                if terminal.first & place.candidates:
                    lexeme = Lexeme(terminal, bytes(self.text[start:]), place)
                    tips += [(item, lexeme) for item in column.waiting[terminal]]
            if ahead := followers(place):
                column = _Column(seeds, ahead, self._limits)
                terminals = [t for t in (*self._terminals, END) if t.first & ahead]
                tips += [(item, t) for t in terminals for item in column.waiting[t]]
        return tips

    def forest(self, tips: list[tuple[_ChartItem, Part]]) -> Forest:
        """Everything above the tips: finished parts on their left, whole symbols on their right."""
        forests = {self._root: Forest(finished=False)}
        for (rule, dot, origin, parts), part in (agenda := list(tips)):
            rest = zip((part, *rule.symbols[dot + 1 :]), rule.slots[dot:], strict=True)
            if (forest := forests.get((rule.head, origin))) is None:
                forest = forests[rule.head, origin] = Forest(finished=False)
                agenda += [(waiter, forest) for waiter in origin.waiting[rule.head]]
            kept = [part for part, slot in rest if slot is not None]
            forest.packs[Pack(rule, (*parts, *kept), len(parts))] = None
        return forests[self._root]
