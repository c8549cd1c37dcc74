"""A plain Earley chart, and the forest of the programs that start with a prefix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from chopchop.limits import Limits
from chopchop.syntax.contexts import NO_TEAM, Insertion, LexingContext
from chopchop.syntax.lexer import Lexer, LexerState
from chopchop.syntax.rules import END, IGNORED, Nonterminal, Rule, Symbol, Terminal

_RIVALS_PER_STEP, _RIVALS_PER_BYTE = 6, 20
"""Second parses that a text may have: so many for each step of `Limits.work`, and for each byte."""

_LONG_LEXEME = 64
"""At this length a lexeme is dropped unless some item expects it. Otherwise each `}` of a program
could start the rest of a template string, and be read on to the end of the text."""


@dataclass(frozen=True, slots=True)
class Lexeme:
    """A finished lexeme, or one that has reached `lexer_state`."""

    terminal: Terminal
    text: bytes
    lexer_state: LexerState | None = None
    start: int = field(default=0, compare=False)


class Pack(NamedTuple):
    """One way to build a tree: a rule, and a part for each symbol that it keeps."""

    rule: Rule
    parts: tuple[Part, ...]
    finished: int
    """How many of the parts are written to their end."""


class Forest:
    """The trees of one nonterminal over one span of the text, which may run past its end.

    A finished one spans the bytes from `start` to `stop`, without the ignored text around it.
    """

    __slots__ = ("_packs", "finished", "start", "stop")

    def __init__(self, finished: bool, start: int = 0, stop: int = 0) -> None:
        self.finished, self.start, self.stop = finished, min(start, stop), stop
        self._packs: dict[Pack, None] = {}

    @property
    def packs(self) -> dict[Pack, None]:
        return self._packs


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


class _Link(NamedTuple):
    """The only item that waits for some symbol, which is its last. So finishing one finishes both.

    Links form chains, as along a list. A parser that jumps to the `top` of a chain need not close
    the whole list after each element (Leo, 1991).
    """

    waiter: _ChartItem
    above: _Link | None
    top: _ChartItem
    start: int
    """Where the text of the hole of `top` begins."""


class _SkippedForest(Forest):
    """The forest just under the top of a chain. It is built only if the parse needs it."""

    __slots__ = ("_bottom", "_link")

    def __init__(self, link: _Link, bottom: Forest) -> None:
        super().__init__(True, link.start, bottom.stop)
        self._link, self._bottom = link, bottom

    @property
    def packs(self) -> dict[Pack, None]:
        if not self._packs:
            link, forest = self._link, self._bottom
            while link.above is not None:
                rule, _, origin, parts = link.waiter.past(forest)
                forest = Forest(True, origin.start, self.stop)
                forest.packs[Pack(rule, parts, len(parts))] = None
                link = link.above
            self._packs = forest.packs
        return self._packs


class _Column:
    """The items at one position that can go on with one of the terminals in `ahead`.

    The lexeme before it stops at the byte `stop`, and the next one begins at `start`.
    """

    __slots__ = ("_links", "nesting", "rivals", "start", "waiting")

    def __init__(
        self, seeds: Iterable[_ChartItem], ahead: int, limits: Limits, stop: int = 0, start: int = 0
    ) -> None:
        self.start = start
        self._links: dict[Nonterminal, _Link | None] = {}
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
                    forest = forests[rule.head, origin] = Forest(True, origin.start, stop)
                    if origin is not self and (link := origin.link(rule.head)) and link.above:
                        agenda.append(link.top.past(_SkippedForest(link, forest)))
                    else:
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

    def link(self, symbol: Nonterminal) -> _Link | None:
        column, head, below = self, symbol, []
        while head not in column._links:
            waiters = column.waiting[head]
            if len(waiters) == 1 and waiters[0].dot + 1 == len(waiters[0].rule.symbols):
                below.append((column, head, waiter := waiters[0]))
                column, head = waiter.origin, waiter.rule.head
            else:
                column._links[head] = None
        link = column._links[head]
        for column, head, waiter in reversed(below):
            top, start = (link.top, link.start) if link else (waiter, column.start)
            link = column._links[head] = _Link(waiter, link, top, start)
        return link


class _ChartThread(NamedTuple):
    """The parser's items before the lexeme that began at `start`, and has reached `lexer_state`."""

    seeds: tuple[_ChartItem, ...]
    lexer_state: LexerState
    start: int
    stop: int
    """Where the last lexeme that is not ignored stopped."""
    context: LexingContext | None


class Chart:
    """The state of the plain parser after `text`.

    `read` takes more bytes. `ended` then gives the parses of the text as it stands, and `going_on`
    the items from which `forest` builds the trees of all that can follow.
    """

    def __init__(
        self, root: Nonterminal, lexer: Lexer, terminals: list[Terminal], limits: Limits
    ) -> None:
        self._terminals, self._limits = terminals, limits
        self._root = (root, _Column((), 0, limits))
        seeds = tuple(_ChartItem(rule, 1, self._root[1], ()) for rule in root.rules)
        context = lexer.layout.start if lexer.layout else None
        self._threads = [_ChartThread(seeds, lexer.start, 0, 0, context)]
        self._rivals = 0
        self.text = bytearray()

    def read(self, data: bytes) -> int:
        """Reads on while the lexer and the finished lexemes allow. Returns how far that was."""
        for count, byte in enumerate(data):
            threads = []
            started: dict[LexerState, _ChartThread] = {}
            for thread in self._threads:
                move = thread.lexer_state.move(byte)
                if move.inside and (
                    len(self.text) - thread.start != _LONG_LEXEME
                    or self._expects(thread.seeds, move.inside.candidates)
                ):
                    threads.append(thread._replace(lexer_state=move.inside))
                for ending in move.endings:
                    seeds, _, _, stop, context = self._shifted(thread, ending.terminal)
                    for lexer_state in (
                        ending.starts(context.team if context else NO_TEAM) if seeds else ()
                    ):
                        earlier = started[lexer_state].seeds if lexer_state in started else ()
                        merged = tuple(dict.fromkeys(earlier + seeds))
                        started[lexer_state] = _ChartThread(
                            merged, lexer_state, len(self.text), stop, context
                        )
            for lexer_state, thread in started.items():
                ahead = [item.rule.ahead[item.dot] | IGNORED.first for item in thread.seeds]
                if any(terminals & lexer_state.candidates for terminals in ahead):
                    threads.append(thread)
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
            count -= count == 1 or any(
                t.lexer_state.candidates != IGNORED.first for t in self._threads
            )
            if not count or not self.read(data[len(self.text) - start :][:1]):
                break

    def _finish_lexeme(self, data: bytes) -> None:
        for byte in data:
            threads = [
                thread._replace(lexer_state=lexer_state)
                for thread in self._threads
                if (lexer_state := thread.lexer_state.step(byte))
                and lexer_state.candidates != IGNORED.first
            ]
            if not threads:
                break
            self._threads = threads
            self.text.append(byte)

    def _shifted(self, thread: _ChartThread, terminal: Terminal) -> _ChartThread:
        """The thread with its lexeme given to the parser. It has no seeds if that is refused."""
        if terminal is IGNORED:
            return thread
        text = bytes(self.text[thread.start :])
        after = self._scanned(thread, Lexeme(terminal, text, None, thread.start))
        if thread.context is None:
            return after
        context, insertions = thread.context.after(terminal, text) or (None, None)
        return self._inserted(after._replace(context=context), insertions)

    def _inserted(self, thread: _ChartThread, insertions: list[Insertion] | None) -> _ChartThread:
        for terminal, text in insertions or ():
            start = len(self.text) - len(text)
            thread = self._scanned(
                thread._replace(start=start), Lexeme(terminal, text, None, start)
            )
        return thread._replace(seeds=()) if insertions is None else thread

    def _scanned(self, thread: _ChartThread, lexeme: Lexeme) -> _ChartThread:
        column = self._column(thread, lexeme.terminal.first)
        self._rivals += column.rivals
        if self._rivals > _RIVALS_PER_STEP * self._limits.work + _RIVALS_PER_BYTE * len(self.text):
            raise self._limits.exceeded("work", "steps spent on the text's ambiguity")
        seeds = tuple(item.past(lexeme) for item in column.waiting[lexeme.terminal])
        return thread._replace(seeds=seeds, stop=len(self.text))

    def _column(self, thread: _ChartThread, ahead: int) -> _Column:
        return _Column(thread.seeds, ahead, self._limits, thread.stop, thread.start)

    def ended(self) -> list[tuple[_ChartItem, Part]]:
        """The parses of the text as it stands."""
        parses: list[tuple[_ChartItem, Part]] = []
        for thread in self._threads:
            for terminal in [
                ended for ended, boundary in thread.lexer_state.endings if boundary.can_end
            ]:
                last = self._shifted(thread, terminal)._replace(start=len(self.text))
                if last.context is not None:
                    last = self._inserted(last, last.context.at_end())
                parses += [(item, END) for item in self._column(last, END.first).waiting[END]]
        return parses

    def going_on(self, followers: Callable[[LexerState], int]) -> list[tuple[_ChartItem, Part]]:
        """Each item that expects the lexeme being read, or its `followers` if it is ignored."""
        tips: list[tuple[_ChartItem, Part]] = []
        for thread in self._threads:
            _, lexer_state, start, _, context = thread
            column = self._column(thread, lexer_state.candidates)
            for terminal in self._terminals:
                if terminal.first & lexer_state.candidates:
                    lexeme = Lexeme(terminal, bytes(self.text[start:]), lexer_state, start)
                    tips += [(item, lexeme) for item in column.waiting[terminal]]
            if ahead := followers(lexer_state) & ~(context.layout.indent.first if context else 0):
                column = self._column(thread, ahead)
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
