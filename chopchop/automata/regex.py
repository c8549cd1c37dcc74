"""Patterns as lazily built automata on UTF-8 bytes, with `re`'s own priorities and lookarounds.

A strand is a point in the pattern and a condition on the rest of the text. Lookahead adds to the
condition. Lookbehind reads the `Past`, which tracks every lookbehind of a program at once.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from chopchop.automata.derivatives import Derivative, derivatives
from chopchop.automata.overrun import overrun_after
from chopchop.automata.patterns import (
    ANY_BYTE,
    AT_END,
    Branches,
    Chars,
    Look,
    Pattern,
    Repeat,
    parse,
    parts_of,
    without_lookaround,
)
from chopchop.automata.texts import Texts
from chopchop.automata.utf8 import FINISHED, CharacterSet, character_set
from chopchop.errors import GrammarError
from chopchop.limits import Limits


class RegexPoint:
    """A point in a pattern. A plain `RegexPoint` is the point where the pattern has matched."""

    __slots__ = ("label",)

    def __init__(self, label: int) -> None:
        self.label = label


class Read(RegexPoint):
    """Reads one of `characters`, or the rest of one. Without them it reads any one byte."""

    __slots__ = ("characters", "cuts", "then")

    def __init__(self, characters: CharacterSet | None, then: RegexPoint) -> None:
        self.label, self.characters, self.then = then.label, characters, then
        self.cuts = characters.cuts if characters else 0


class _Fork(RegexPoint):
    __slots__ = ("branches",)

    def __init__(self, branches: list[RegexPoint], label: int) -> None:
        self.label, self.branches = label, branches


class _Test(RegexPoint):
    __slots__ = ("body", "look", "then")

    def __init__(self, look: Look, body: RegexPoint, then: RegexPoint) -> None:
        self.label, self.look, self.body, self.then = then.label, look, body, then


class _Loop(RegexPoint):
    """A repetition after `count` rounds. Its next round is built when it is first entered."""

    __slots__ = ("body", "count", "first", "repeat", "then")

    def __init__(
        self, repeat: Repeat, then: RegexPoint, count: int = 0, first: RegexPoint | None = None
    ):
        self.label, self.repeat, self.then, self.count = then.label, repeat, then, count
        self.first = first or self
        self.body: RegexPoint | None = None


@dataclass(frozen=True, slots=True)
class _Negated:
    condition: Condition


Condition = frozenset[frozenset[Read | _Negated]]
"""A claim about the rest of the text: that one clause holds. A `Read` holds if it matches."""
Strand = tuple[RegexPoint, Condition]
Past = frozenset[RegexPoint]

TRUE: Condition = frozenset([frozenset()])
FALSE: Condition = frozenset()
_FEW_CONDITIONS = 100
"""A condition is taken to be satisfiable once this many have been derived from it."""
_BRANCHES_FOR_A_PLACE = 8
"""So many remembered steps are looked up in the time that it takes to follow one place."""
_MOST_CLAUSES = 8
"""A conjunction is multiplied out only up to this size."""
_MOST_WAYS, _WAYS_PER_PART = 200_000, 10
"""A bound on what one step may visit, for patterns such as `(a?){1000000000}` in a terminal."""


def both(left: Condition, right: Condition) -> Condition:
    if left is TRUE or right is TRUE:
        return right if left is TRUE else left
    if len(left) > 1 and len(right) > 1 and len(left) * len(right) > _MOST_CLAUSES:
        right = negation(negation(right))  # One clause, where multiplying out would never end.
    return either([frozenset([one | other for one in left for other in right])])


def either(conditions: Iterable[Condition]) -> Condition:
    clauses = FALSE.union(*conditions)
    return TRUE if clauses >= TRUE else clauses


def negation(condition: Condition) -> Condition:
    if condition is TRUE:
        return FALSE
    return frozenset([frozenset([_Negated(condition)])]) if condition else TRUE


def will_match(threads: Iterable[Strand]) -> Condition:
    return either(
        both(condition, frozenset([frozenset([node])])) if type(node) is Read else condition
        for node, condition in threads
    )


def holds_at_end(condition: Condition) -> bool:
    return any(
        all(type(claim) is _Negated and not holds_at_end(claim.condition) for claim in clause)
        for clause in condition
    )


def cuts_of(condition: Condition) -> int:
    return reduce(or_, (read.cuts for read in reads_in(condition)), 0)


def reads_in(condition: Condition) -> Iterator[Read]:
    for clause in condition:
        for claim in clause:
            yield from [claim] if isinstance(claim, Read) else reads_in(claim.condition)


def size_of(condition: Condition) -> int:
    """The claims in it, at any depth."""
    return sum(
        1 if isinstance(claim, Read) else 1 + size_of(claim.condition)
        for clause in condition
        for claim in clause
    )


def past_cuts(past: Past) -> int:
    return reduce(or_, (node.cuts for node in past if type(node) is Read), 0)


def first_alike(cuts: int, byte: int) -> int:
    """The first byte of the range between two cuts that holds `byte`."""
    return max((cuts & (2 << byte) - 1).bit_length() - 1, 0)


class RegexProgram:
    """Patterns that run over one text. `starts[i]` leads to a match labelled `i`.

    For `ab?`, `threads` gives the read of `a`. Once `read` has taken that byte, it gives the read
    of `b` and then the match, which is the order in which `re` would try them.
    """

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        parts = sum(1 for pattern in patterns for _ in parts_of(pattern))
        self._most_ways = _MOST_WAYS + _WAYS_PER_PART * parts
        self._tails: dict[tuple[CharacterSet, RegexPoint], Read] = {}
        self._claims: dict[tuple[RegexPoint, Past], Condition] = {}
        self._pasts: dict[tuple[Past, int], Past] = {}
        self._seen_behind = {
            part.body: RegexPoint(-1)
            for pattern in patterns
            for part in parts_of(pattern)
            if isinstance(part, Look) and part.behind
        }
        self.no_past: Past = frozenset()
        self.no_past = self.reached(self._build(*entry) for entry in self._seen_behind.items())
        self.starts = [self._build(pattern, RegexPoint(i)) for i, pattern in enumerate(patterns)]

    def threads(self, origins: Iterable[Strand], past: Past) -> list[Strand]:
        """The reads and matches that `origins` lead to, the preferred ones first."""
        found: dict[Strand, None] = {}
        seen = set()
        entered: frozenset[RegexPoint] = frozenset()
        todo = [(node, condition, entered) for node, condition in origins][::-1]
        while todo:
            node, condition, entered = point = todo.pop()
            if not condition or point in seen:
                continue
            seen.add(point)
            if len(seen) > self._most_ways:
                raise GrammarError(
                    f"a regular expression has more than {_MOST_WAYS:,} ways to match the empty "
                    "text at one position, which is not supported. Count only parts that read text"
                )
            if type(node) is _Fork:
                todo += [(branch, condition, entered) for branch in reversed(node.branches)]
            elif type(node) is _Test:
                todo.append((node.then, both(condition, self._test(node, past)), entered))
            elif type(node) is _Loop:
                todo += [(way, condition, loops) for way, loops in self._ways(node, entered)][::-1]
            else:
                found[node, condition] = None
        return list(found)

    def reached(self, nodes: Iterable[RegexPoint]) -> frozenset[RegexPoint]:
        """`threads`, for patterns without lookaround."""
        threads = self.threads([(node, TRUE) for node in nodes], self.no_past)
        return frozenset(node for node, _ in threads)

    def moved(self, nodes: Iterable[RegexPoint], byte: int) -> frozenset[RegexPoint]:
        return self.reached(after for node in nodes if (after := self.read(node, byte)))

    def past_after(self, past: Past, byte: int) -> Past:
        if past and (past, byte) not in self._pasts:
            self._pasts[past, byte] = self.moved(past, byte) | self.no_past
        return self._pasts[past, byte] if past else past

    def read(self, node: RegexPoint, byte: int) -> RegexPoint | None:
        if type(node) is not Read:
            return None
        rest = node.characters.step(byte) if node.characters else FINISHED
        if rest is None or rest is FINISHED:
            return None if rest is None else node.then
        tail = self._tails.get(key := (rest, node.then))
        return tail or self._tails.setdefault(key, Read(rest, node.then))

    def claim(self, node: RegexPoint, past: Past) -> Condition:
        """The condition that the pattern matches from `node` on."""
        if (node, past) not in self._claims:
            self._claims[node, past] = will_match(self.threads([(node, TRUE)], past))
        return self._claims[node, past]

    def derive(self, condition: Condition, byte: int, past: Past) -> Condition:
        """What `condition` leaves to hold after `byte`, which `past` includes."""
        if condition is TRUE:
            return TRUE
        clauses = []
        for clause in condition:
            rest = TRUE
            for claim in clause:
                if isinstance(claim, _Negated):
                    rest = both(rest, negation(self.derive(claim.condition, byte, past)))
                else:
                    after = self.read(claim, byte)
                    rest = both(rest, self.claim(after, past)) if after else FALSE
            clauses.append(rest)
        return either(clauses)

    def may_hold(self, condition: Condition, past: Past) -> bool:
        """False if no text meets `condition`, as far as a short search can tell."""
        seen = {(condition, past)}
        for left, before in (todo := [(condition, past)]):
            if holds_at_end(left) or len(todo) > _FEW_CONDITIONS:
                return True
            cuts = cuts_of(left) | past_cuts(before) | 1
            for byte in (byte for byte in range(256) if cuts >> byte & 1):
                after = self.past_after(before, byte)
                if (rest := self.derive(left, byte, after)) and (rest, after) not in seen:
                    seen.add((rest, after))
                    todo.append((rest, after))
        return False

    def _test(self, node: _Test, past: Past) -> Condition:
        if node.look.behind:
            return TRUE if (node.body in past) == node.look.positive else FALSE
        matches = self.claim(node.body, past)
        return matches if node.look.positive else negation(matches)

    def _ways(
        self, loop: _Loop, entered: frozenset[RegexPoint]
    ) -> list[tuple[RegexPoint, frozenset[RegexPoint]]]:
        """Where a loop may go. As in `re`, an optional round that read nothing is the last."""
        repeat = loop.repeat
        leave = (loop.then, entered - {loop.first})
        if loop.count == repeat.most or loop.first in entered:
            return [leave]
        if loop.body is None:
            endless = repeat.most is None and loop.count >= repeat.least
            after = loop if endless else _Loop(repeat, loop.then, loop.count + 1, loop.first)
            loop.body = self._build(repeat.body, after)
        if loop.count < repeat.least:
            return [(loop.body, entered)]
        again = (loop.body, entered | {loop.first})
        return [again, leave] if repeat.greedy else [leave, again]

    def _build(self, pattern: Pattern, then: RegexPoint) -> RegexPoint:
        for part in reversed(pattern):
            match part:
                case Chars(ranges):
                    then = Read(None if ranges is ANY_BYTE else character_set(ranges), then)
                case Branches(branches):
                    then = _Fork([self._build(branch, then) for branch in branches], then.label)
                case Repeat():
                    then = _Loop(part, then)
                case Look(body, behind=True):
                    then = _Test(part, self._seen_behind[body], then)
                case Look(body):
                    then = _Test(part, self._build(body, RegexPoint(-1)), then)
        return then


class _Branch:
    """One condition of a full match. States are sets of these, and share their steps."""

    __slots__ = (
        "_known",
        "_next",
        "_program",
        "accepting",
        "condition",
        "cuts",
        "past",
        "sets",
        "weight",
    )

    def __init__(
        self, program: RegexProgram, condition: Condition, past: Past, known: dict[object, _Branch]
    ) -> None:
        self._program, self.condition, self.past, self._known = program, condition, past, known
        self.accepting = holds_at_end(condition)
        reads = [*reads_in(condition), *(node for node in past if type(node) is Read)]
        self.sets = frozenset([read.characters for read in reads if read.characters])
        self.cuts = reduce(or_, [read.cuts for read in reads], 0)
        self.weight = size_of(condition) + len(past)
        self._next: dict[int, frozenset[_Branch]] = {}

    def step(self, byte: int) -> frozenset[_Branch]:
        if (alike := first_alike(self.cuts, byte)) not in self._next:
            program = self._program
            past = program.past_after(self.past, alike)
            rests = [program.derive(frozenset([clause]), alike, past) for clause in self.condition]
            self._next[alike] = frozenset([self._branch(rest, past) for rest in rests if rest])
        return self._next[alike]

    def cost(self, byte: int) -> int:
        """The places that a step has to follow."""
        return 0 if first_alike(self.cuts, byte) in self._next else self.weight

    def _branch(self, condition: Condition, past: Past) -> _Branch:
        if (key := (condition, past)) not in self._known:
            self._known.setdefault(key, _Branch(self._program, condition, past, self._known))
        return self._known[key]


@dataclass(frozen=True, slots=True)
class _FullMatch(Texts):
    branches: frozenset[_Branch]
    limits: Limits | None = field(compare=False)
    overrun: int = field(default=0, compare=False)
    """That of the text that first led here."""

    @property
    def sets(self) -> frozenset[CharacterSet]:
        """The sets of characters that the next step looks at."""
        return frozenset().union(*[branch.sets for branch in self.branches])

    @property
    def accepting(self) -> bool:
        return any(branch.accepting for branch in self.branches)

    def step(self, byte: int) -> _FullMatch | None:
        places = sum([branch.cost(byte) for branch in self.branches])
        places += len(self.branches) // _BRANCHES_FOR_A_PLACE
        overrun = overrun_after(self.overrun, places, self.limits)
        first, *others = [branch.step(byte) for branch in self.branches]
        branches = first.union(*others)
        return _FullMatch(branches, self.limits, overrun) if branches else None

    @property
    def cuts(self) -> int:
        return reduce(or_, [branch.cuts for branch in self.branches])

    @property
    def _weight(self) -> int:
        return sum([branch.weight for branch in self.branches])


RegexState = Derivative | _FullMatch


def full_match(
    regex: str, *, of_any_text: bool = False, limits: Limits | None = None
) -> RegexState:
    """The texts that `re.fullmatch(regex, text)` matches.

    `of_any_text` promises that they narrow a terminal that takes every text, which saves searches.
    `limits` bounds the work of reading a text under a user's regex.
    """
    pattern = parse(regex)
    if (plain := without_lookaround(pattern)) is not None:
        return derivatives(plain, of_any_text, limits)
    program = RegexProgram([(*pattern, AT_END)])
    condition = program.claim(program.starts[0], program.no_past)
    return _FullMatch(frozenset([_Branch(program, condition, program.no_past, {})]), limits)
