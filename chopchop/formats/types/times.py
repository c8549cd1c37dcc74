"""The rules of `date`, `time` and `datetime`, with their bounds and time zones."""

from __future__ import annotations

import datetime as dt
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from time import time
from typing import Any

from chopchop.formats.json_schema.rules import NEVER, AnyOf, SchemaRule
from chopchop.formats.json_schema.string_formats import FORMATS
from chopchop.formats.types.checks import Checks, Node
from chopchop.formats.types.numbers import floats
from chopchop.formats.types.spellings import Finisher, Spelled, strings

MICROSECOND = dt.timedelta(microseconds=1)
SECOND = 1_000_000
"""All times here are counted in microseconds, from the start of the year 1 or from midnight."""
MINUTE, DAY = 60 * SECOND, 86_400 * SECOND
_END = (dt.datetime.max - dt.datetime.min) // MICROSECOND + 1
_EPOCH = (dt.datetime(1970, 1, 1) - dt.datetime.min) // MICROSECOND
_LARGEST_SECONDS = 2 * 10**10
"""Pydantic reads a larger timestamp as milliseconds."""

_HOUR_MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_ZONE = f"(?:[Zz]|[+-]{_HOUR_MINUTE})"
_MINUTES_A_DAY = DAY // MINUTE
_DATE_LENGTH = len("2025-06-03")
_RELATIONS = {"gt": "after", "ge": "not before", "lt": "before", "le": "not after"}
_LIFETIME = 60
"""The seconds for which a rule serves, if the present bounds a `datetime` in it."""


def the_present(kinds: Iterable[str]) -> dict[str, int]:
    """For `date` and `datetime`, a number that changes when a bound at the present must move."""
    now = time()
    numbers = {"date": dt.date.fromtimestamp(now).toordinal(), "datetime": int(now // _LIFETIME)}
    return {kind: numbers[kind] for kind in kinds}


def moments(node: Node, checks: Checks, *, strict: bool, timestamps: str | None) -> SchemaRule:
    """`timestamps` is `"seconds"` or `"milliseconds"` if the type is dumped as a number."""
    kind, zones = node["type"], set(checks.all("tz_constraint"))
    naive, aware = zones <= {"naive"}, "naive" not in zones and kind != "date"
    if not naive and not aware:
        return NEVER
    bounds = checks.bounds(dt.time if kind == "time" else dt.date)
    notes = [f"{_RELATIONS[name]} {bound.isoformat()}" for name, bound in bounds]
    for tense in checks.all("now_op"):
        # The rule lasts as long as `the_present`, and admits what is valid at any time in it.
        now = dt.datetime.fromtimestamp(time() + _LIFETIME * (tense == "past" and kind != "date"))
        bounds.append(
            ("lt" if tense == "past" else "gt", now.date() if kind == "date" else now.astimezone())
        )
        notes.append(f"in the {tense}")
    if kind != "date" and naive != aware:
        notes.append("with a time zone" if aware else "without a time zone")
    midnight = kind == "datetime" and naive and not strict
    condition = _Moments(
        kind,
        _within(kind, bounds) if naive else range(0),
        _within(kind, [b for b in bounds if _offset(b[1]) is None]) if aware else range(0),
        _within(kind, [b for b in bounds if _offset(b[1]) is not None], in_utc=True),
        naive,
        aware,
        midnight,
        DAY if "future" in checks.all("now_op") else 0,
    )
    places = "{1,9}" if bounds else "+"
    if node.get("microseconds_precision") == "error":
        places = "{1,6}"
    clock = rf"{_HOUR_MINUTE}(?::[0-5][0-9](?:\.[0-9]{places})?)?"
    clock += _ZONE + "?" * naive if aware else ""
    date = FORMATS["date"].surely
    syntax = {"date": date, "time": clock, "datetime": f"{date}(?:[Tt ]{clock}){'?' * midnight}"}
    parts = [Spelled(syntax[kind]), *[condition.automaton] * bool(bounds)]
    text = strings(", ".join([f"that holds a {kind}", *notes]), *parts)
    return AnyOf((text, _timestamps(condition, timestamps))) if timestamps else text


def _offset(bound: Any) -> dt.timedelta | None:
    return bound.utcoffset() if isinstance(bound, dt.datetime | dt.time) else None


def _within(kind: str, bounds: list[tuple[str, Any]], *, in_utc: bool = False) -> range:
    """The times that pass the bounds, as the bounds' own clocks show them or else in UTC."""
    unit, margin = DAY if kind == "date" else 1, DAY if in_utc else 0
    start, stop = -margin, (DAY if kind == "time" else _END) + margin
    for name, bound in bounds:
        day = dt.date.min if isinstance(bound, dt.time) else bound
        clock = bound.time() if isinstance(bound, dt.datetime) else bound
        local = dt.datetime.combine(day, clock if isinstance(clock, dt.time) else dt.time(), None)
        offset = _offset(bound) if in_utc else None
        count = (local - dt.datetime.min - (offset or dt.timedelta())) // MICROSECOND
        if name[0] == "g":
            start = max(start, count + unit * (name == "gt"))
        else:
            stop = min(stop, count + unit * (name == "le"))
    return range(start, stop)


def _timestamps(condition: _Moments, unit: str) -> SchemaRule:
    """Pydantic takes a number as a time in UTC."""
    times = condition.naive
    if condition.kind != "date":
        times = _common(condition.local, condition.instants)
    start, scale = (0, SECOND) if condition.kind == "time" else (_EPOCH, SECOND)
    pieces = [(scale, {"ge": -_LARGEST_SECONDS, "le": _LARGEST_SECONDS})]
    if unit == "milliseconds" and condition.kind != "time":
        pieces = [(1000, {"gt": _LARGEST_SECONDS}), (1000, {"lt": -_LARGEST_SECONDS})]
    options = []
    for scale, reach in pieces if times else ():
        # A double holds a timestamp to well within a millisecond, but not to a microsecond.
        first, last = Fraction(times[0] - start, scale), Fraction(times[-1] - 999 - start, scale)
        step = DAY // scale if condition.kind == "date" else None
        checks = Checks().plus(reach).plus({"ge": first, "le": last, "multiple_of": step})
        options.append(floats(checks, as_key=False))
    return AnyOf(tuple(options))


@dataclass(frozen=True)
class _Moments(Finisher):
    """The ISO 8601 texts within some bounds.

    Pydantic compares two times as instants if both have a zone, and otherwise by their clocks.
    """

    kind: str
    naive: range
    """What the clock may show in a text without a zone."""
    local: range
    """What it may show in a text with one."""
    instants: range
    """What such a text may be in UTC."""
    without_zone: bool
    with_zone: bool
    """Which of the two forms the syntax has."""
    midnight: bool
    """Whether a date alone may stand for its first moment."""
    lead: int
    """How far an ending stays ahead of the lower bound, if that bound is the moving present."""

    letters = " +-.0123456789:TZtz"

    def ending(self, prefix: str) -> str | None:
        body, zone = self._split(prefix)
        clocks = self._clocks(body, finished=bool(zone))
        if not zone and (naive := _common(clocks, self.naive)):
            return self._rest(body, self._chosen(naive, clocks), zoned=False)
        local, offsets = _common(clocks, self.local), _offsets(zone)
        if not local or not self.instants:
            return None
        least = -((self.instants[-1] - local[0]) // MINUTE)
        offsets = _common(offsets, range(least, (local[-1] - self.instants[0]) // MINUTE + 1))
        if not offsets:
            return None
        offset = min(max(0, offsets[0]), offsets[-1])
        if zone:
            return "" if zone in "Zz" else _hours(abs(offset))[len(zone) - 1 :]
        shifted = range(self.instants.start + offset * MINUTE, self.instants.stop + offset * MINUTE)
        rest = self._rest(body, self._chosen(_common(local, shifted), clocks), zoned=True)
        return rest + ("+-"[offset < 0] + _hours(abs(offset)) if offset else "Z")

    def settled(self, prefix: str) -> bool:
        body, zone = self._split(prefix)
        clocks = self._clocks(body, finished=bool(zone))
        around = range(clocks.start - DAY, clocks.stop + DAY)
        zoned = _common(clocks, self.local) == clocks and _common(around, self.instants) == around
        naive = _common(clocks, self.naive) == clocks
        return (naive or not self.without_zone) and (zoned or not self.with_zone)

    def _split(self, prefix: str) -> tuple[str, str]:
        """The date and clock with a `T` between them, and the zone."""
        date, clock = "", prefix
        if self.kind != "time":
            date, clock = prefix[:_DATE_LENGTH], re.sub("^.", "T", prefix[_DATE_LENGTH:])
        body = re.split("[Zz+-]", clock)[0]
        return date + body, clock[len(body) :]

    def _written(self, count: int) -> str:
        text = (dt.datetime.min + count * MICROSECOND).isoformat(timespec="microseconds")
        return text[_DATE_LENGTH + 1 :] if self.kind == "time" else text

    def _clocks(self, body: str, *, finished: bool) -> range:
        """The times whose texts start with `body`. Places after the sixth are ignored."""
        everything = range(DAY if self.kind == "time" else _END)
        clocks = _starting_with(body[: len(self._written(0))], everything, self._written)
        return clocks[:1] if finished else clocks

    def _chosen(self, times: range, clocks: range) -> int:
        """The first of `times` that is short to write."""
        first = times[0] if times[0] == clocks[0] else min(times[0] + self.lead, times[-1])
        rounded = (-(-first // unit) * unit for unit in (DAY, MINUTE, SECOND, 1))
        if self.kind == "date":
            return first - first % DAY
        return next(count for count in rounded if count in times)

    def _rest(self, body: str, count: int, *, zoned: bool) -> str:
        """What to add to `body` for the time `count`, without needless zeros at its end."""
        text = self._written(count)
        if self.kind == "date":
            return text[len(body) : _DATE_LENGTH]
        point = text.index(".")
        ends = [_DATE_LENGTH] * (self.midnight and not zoned) + [point - 3, point]
        for end in [*ends, *range(point + 2, len(text))]:
            if end >= len(body) and not text[end:].strip("T:.0"):
                return text[len(body) : end]
        return text[len(body) :]


def _hours(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _offsets(zone: str) -> range:
    """The offsets from UTC, in minutes, whose texts start with `zone`."""
    if not zone:
        return range(1 - _MINUTES_A_DAY, _MINUTES_A_DAY)
    sizes = range(1) if zone in "Zz" else _starting_with(zone[1:], range(_MINUTES_A_DAY), _hours)
    return range(1 - sizes.stop, 1 - sizes.start) if zone[0] == "-" else sizes


def _starting_with(prefix: str, counts: range, written: Callable[[int], str]) -> range:
    """The counts whose texts start with `prefix`, given that the texts sort as the counts do."""

    def start(count: int) -> str:
        return written(count)[: len(prefix)]

    return counts[bisect_left(counts, prefix, key=start) : bisect_right(counts, prefix, key=start)]


def _common(one: range, other: range) -> range:
    return range(max(one.start, other.start), min(one.stop, other.stop))
