"""Relations between the fields of a document, each refused at its first impossible character."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import isinf
from typing import Any, Self

from chopchop.automata.numerals import Number, Numbers, exact
from chopchop.errors import ChopChopError
from chopchop.formats.json_schema import facts, paths, totals
from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.demands import ValueDemand
from chopchop.formats.json_schema.number_texts import written
from chopchop.formats.json_schema.objects import RemainingMembers
from chopchop.formats.json_schema.paths import Path, Step, everywhere, read_path
from chopchop.formats.json_schema.rules import (
    NEVER,
    Among,
    AnyOf,
    KeywordFact,
    Kinds,
    Not,
    Noted,
    SchemaRule,
    with_value,
)
from chopchop.formats.json_schema.shapes import Reals
from chopchop.formats.json_schema.values import Value, ValueKind
from chopchop.formats.json_schema.watches import PrunerAt, Watch


def drawn_from(path: str, source: str, *, within: str = "") -> Watch:
    """Every value at `path` is one that was written earlier at `source`."""
    scope, (target, origin) = _relative(within, path, source)
    return _each(scope, _DrawnFrom(f"{path} must be one of the earlier {source}", target, origin))


def unique(path: str, *, within: str = "") -> Watch:
    """No two values at `path` are equal."""
    scope, (target,) = _relative(within, path)
    return _each(scope, _Unique(f"no two {path} may be equal", target, None))


def not_before(end: str, start: str) -> Watch:
    """In the nearest value that holds both, `end` is no less than `start`."""
    both = read_path(end), read_path(start)
    scope = paths.shared(*both)
    last, first = (path[len(scope) :] for path in both)
    if not last or not first or last == first or paths.EVERY in last + first:
        raise ChopChopError(f"{end} and {start} must be two fields of one object or array")
    return _each(scope, _NotBefore(f"{end} must not be before {start}", last, first))


def sums_to(total: Number, *parts: str, within: str | None = None) -> Watch:
    """The numbers at `parts` add up to exactly `total`, in each array or object that lists them."""
    if not parts:
        raise ChopChopError('sums_to needs a path, as in sums_to(100, "/shares/*/percent")')
    scope = paths.shared(*map(read_path, parts))
    if len(parts) == 1 and paths.EVERY in (path := read_path(parts[0])):
        scope = path[: -1 - path[::-1].index(paths.EVERY)]
    if within is not None:
        scope = _relative(within, *parts)[0]
    relative = tuple(dict.fromkeys(read_path(part)[len(scope) :] for part in parts))
    why = f"{' and '.join(parts)} must add up to {total}"
    return _each(scope, _Sum(why, relative, totals.exactly(exact(total)), exact(total)))


def at(path: str, narrow: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A pruner that applies `narrow` to every value at `path`."""
    if not callable(narrow):
        raise ChopChopError(f"expected a pruner, not {narrow!r:.60}")
    return PrunerAt(read_path(path), narrow)


def _relative(within: str, *pointers: str) -> tuple[Path, list[Path]]:
    scope, whole = read_path(within), list(map(read_path, pointers))
    for pointer, path in zip(pointers, whole, strict=True):
        if path[: len(scope)] != scope or path == scope:
            raise ChopChopError(f"{pointer!r} is not inside {within or 'the document'}")
    return scope, [path[len(scope) :] for path in whole]


def _each(scope: Path, relation: Watch) -> Watch:
    return _InEachScope(scope, relation) if scope else relation


@dataclass(frozen=True)
class _InEachScope(Watch):
    """A relation that starts anew in each value at `scope`."""

    scope: Path
    relation: Watch

    def __str__(self) -> str:
        return str(self.relation)

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self.scope + path for path in self.relation.paths)

    def into(self, step: Step, later: RemainingItems | RemainingMembers) -> Watch | None:
        scope = paths.inside(self.scope, step)
        return None if scope is None else _each(scope, self.relation)

    def past(self, step: Step, value: Value | None) -> Watch | None:
        return _each(scope, self.relation) if (scope := paths.beyond(self.scope, step)) else None


@dataclass(frozen=True)
class _Pair(Watch):
    """A relation between the values at two paths. One is `None` where it cannot occur."""

    why: str
    target: Path | None
    source: Path | None
    targets: tuple[Among, ...] = ()
    sources: tuple[Among, ...] = ()
    """The values so far, where they are remembered."""

    def __str__(self) -> str:
        return self.why

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(path for path in (self.target, self.source) if path is not None)

    @property
    @abstractmethod
    def _remembered(self) -> tuple[Path | None, Path | None]:
        """The paths whose values bear on later ones."""

    def _moved(self, move: Callable[[Path, Step], Path | None], step: Step) -> Self | None:
        target, source = (p if p is None else move(p, step) for p in (self.target, self.source))
        return None if target is source is None else replace(self, target=target, source=source)

    def into(self, step: Step, later: RemainingItems | RemainingMembers) -> Watch | None:
        return self._moved(paths.inside, step)

    def reads(self, step: Step) -> bool:
        below = (path and paths.inside(path, step) is not None for path in self._remembered)
        return any(below) and self._moved(paths.beyond, step) is not None

    def past(self, step: Step, value: Value | None) -> Watch | None:
        if (rest := self._moved(paths.beyond, step)) is None or value is None:
            return rest
        known = [self.targets, self.sources]
        for index, path in enumerate(self._remembered):
            if path and (below := paths.inside(path, step)) is not None:
                for found in paths.found(value, below):
                    known[index] = with_value(known[index], found)
        return replace(rest, targets=known[0], sources=known[1])


class _DrawnFrom(_Pair):
    @property
    def _remembered(self) -> tuple[Path | None, Path | None]:
        return None, None if self.target is None else self.source

    @property
    def settled(self) -> bool:
        return not (self.target and self.source)

    def rules(self, demand: ValueDemand) -> tuple[SchemaRule, ...]:
        if self.target is None:
            return ()
        if self.settled or not self.source:
            values = frozenset().union(*(part.values for part in self.sources))
            return (everywhere(self.target, Noted(Among(values), self.why)),)
        if self.sources or demand.reasoner.possible(demand.also(everywhere(self.target, NEVER))):
            return ()
        return (Not(everywhere(self.source, NEVER)),)  # There must be something to draw from.


class _Unique(_Pair):
    @property
    def _remembered(self) -> tuple[Path | None, Path | None]:
        return self.target, None

    @property
    def settled(self) -> bool:
        return paths.EVERY not in (self.target or ())

    def rules(self, demand: ValueDemand) -> tuple[SchemaRule, ...]:
        others = Noted(Not(AnyOf(self.targets)), self.why)
        return (everywhere(self.target or (), others),) if self.targets else ()


class _NotBefore(_Pair):
    @property
    def _remembered(self) -> tuple[Path | None, Path | None]:
        return self.target, self.source

    @property
    def settled(self) -> bool:
        return self.target is None or self.source is None

    def rules(self, demand: ValueDemand) -> tuple[SchemaRule, ...]:
        return self._rules

    @cached_property
    def _rules(self) -> tuple[SchemaRule, ...]:
        sides = ((self.target, self.sources, "low"), (self.source, self.targets, "high"))
        return tuple(
            everywhere(path, Noted(_compared(side, value), self.why))
            for path, known, side in sides
            if known and path is not None
            for value in known[0].values
            if isinstance(value, Fraction | str)
        )


_STAMP = re.compile(r"(.*\d\d:\d\d:\d\d)(?:\.(\d+))?([Zz]|[+-]\d\d:\d\d)?", re.ASCII)


def _compared(side: str, bound: Fraction | str) -> SchemaRule:
    """Strings compare by their characters, and times by their digits, in one time zone."""
    if isinstance(bound, Fraction):
        return facts.bound(side, bound, is_open=False)
    later = side == "low"
    if stamp := _STAMP.fullmatch(bound):
        clock, fraction, zone = stamp[1], (stamp[2] or "").rstrip("0"), stamp[3] or ""
        text, lowest, highest, anything = f"{clock}.{fraction}", "0", "9", "[0-9:.Tt -]*?"
        ending = "(?:[Zz]|[+-]00:00)" if zone in ("Z", "z", "+00:00", "-00:00") else re.escape(zone)
        digits = "|".join(fraction[:stop] for stop in range(len(fraction) + 1))
        rest = (
            rf"(?:\.{fraction}[0-9]*){'' if fraction else '?'}"
            if later
            else rf"(?:\.(?:{digits})0*)?"
        )
        options = [_literally(clock) + rest]
    else:
        text, lowest, highest, anything, ending = bound, "\0", "\U0010ffff", "(?s:.*)", ""
        prefixes = [re.escape(bound[:stop]) for stop in range(len(bound) + 1)]
        options = [prefixes[-1] + anything] if later else prefixes
    for index, letter in enumerate(text):
        low, high = (ord(letter) + 1, ord(highest)) if later else (ord(lowest), ord(letter) - 1)
        if lowest <= letter <= highest and low <= high:
            before = (_literally if stamp else re.escape)(text[:index])
            options.append(rf"{before}[\U{low:08x}-\U{high:08x}]{anything}")
    note = f"not {'before' if later else 'after'} {bound}"
    return facts.matching(f"(?:{'|'.join(options)}){ending}", note)


def _literally(stamp: str) -> str:
    return re.sub("[Tt]", "[Tt]", re.escape(stamp))


@dataclass(frozen=True)
class _Sum(Watch):
    why: str
    parts: tuple[Path, ...]
    allowed: totals.Totals
    """What the numbers here may add up to, given those before and what can come after."""
    missing: Fraction
    """What is left of the total."""

    def __str__(self) -> str:
        return f"{self.why}, and {written(self.missing)} is left"

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.parts

    @property
    def settled(self) -> bool:
        return not self.parts or () in self.parts

    @property
    def lack(self) -> str | None:
        return None if totals.overlap(self.allowed, totals.ZERO) else str(self)

    def rules(self, demand: ValueDemand) -> tuple[SchemaRule, ...]:
        if not totals.overlap(self.allowed, totals.of_value(demand, self.parts)):
            return (NEVER,)
        if () not in self.parts:
            return (Kinds(frozenset([ValueKind.ARRAY, ValueKind.OBJECT])),) if self.lack else ()
        shapes = (
            Numbers(low=_finite(low), high=_finite(high), low_open=above > 0, high_open=below < 0)
            for (low, above), (high, below) in self.allowed
        )
        fact = KeywordFact(
            ValueKind.NUMBER, tuple(Reals(n, preferred=self.missing) for n in shapes), ()
        )
        return (Noted(fact, str(self)), *[facts.of_types(["number"])] * bool(self.lack))

    def into(self, step: Step, later: RemainingItems | RemainingMembers) -> Watch:
        after = totals.of_rest(later, totals.beyond(self.parts, step))
        allowed = totals.minus(self.allowed, after)
        return replace(self, parts=totals.inside(self.parts, step), allowed=allowed)

    def reads(self, step: Step) -> bool:
        return bool(totals.inside(self.parts, step))

    def past(self, step: Step, value: Value | None) -> Watch:
        found = (n for path in totals.inside(self.parts, step) for n in paths.found(value, path))
        spent = sum((n for n in found if isinstance(n, Fraction)), Fraction(0))
        allowed = totals.minus(self.allowed, totals.exactly(spent))
        return _Sum(self.why, totals.beyond(self.parts, step), allowed, self.missing - spent)


def _finite(end: Fraction | float) -> Fraction | None:
    return None if isinstance(end, float) and isinf(end) else Fraction(end)
