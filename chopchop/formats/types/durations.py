"""The rule of `timedelta`: ISO 8601 durations such as `P1DT2H30M`, within bounds."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import NamedTuple

from chopchop.formats.json_schema.rules import AnyOf, SchemaRule
from chopchop.formats.types.checks import Checks
from chopchop.formats.types.numbers import floats
from chopchop.formats.types.spellings import Finisher, Spelled, strings
from chopchop.formats.types.times import DAY, MICROSECOND, MINUTE, SECOND


class _DurationUnit(NamedTuple):
    letter: str
    size: int
    digits: int
    """As many as keep Pydantic's counters of days and of seconds from overflowing."""


_UNITS = (
    _DurationUnit("Y", 365 * DAY, 7),
    _DurationUnit("M", 30 * DAY, 5),
    _DurationUnit("W", 7 * DAY, 6),
    _DurationUnit("D", DAY, 8),
    _DurationUnit("H", 60 * MINUTE, 5),
    _DurationUnit("M", MINUTE, 7),
    _DurationUnit("S", SECOND, 9),
)
_HOURS, _SECONDS = 4, 6
"""Places in `_UNITS`. A `T` comes before the units from hours on."""
_PLACES = 6
_COUNTS = [f"(?:[0-9]{{1,{unit.digits}}}{unit.letter})?" for unit in _UNITS[:_SECONDS]]
_SYNTAX = (
    rf"-?P(?!\Z){''.join(_COUNTS[:_HOURS])}(?:T(?!\Z){''.join(_COUNTS[_HOURS:])}"
    rf"(?:[0-9]{{1,{_UNITS[_SECONDS].digits}}}(?:\.[0-9]{{1,{_PLACES}}})?S)?)?"
)
_LEAST, _MOST = dt.timedelta.min // MICROSECOND, dt.timedelta.max // MICROSECOND


def durations(checks: Checks, *, as_number: bool) -> SchemaRule:
    """With `as_number`, a count of seconds is taken too."""
    low, high, notes = _LEAST, _MOST, ["that holds an ISO 8601 duration"]
    for name, bound in checks.bounds(dt.timedelta):
        notes.append(f"{name}={bound}")
        if name[0] == "g":
            low = max(low, bound // MICROSECOND + (name == "gt"))
        else:
            high = min(high, bound // MICROSECOND - (name == "lt"))
    step = lcm(*(abs(step // MICROSECOND) for step in filter(None, checks.all("multiple_of"))))
    text = strings(", ".join(notes), Spelled(_SYNTAX), _Durations(low, high, step).automaton)
    if not as_number:
        return text
    seconds = {
        "ge": Fraction(low, SECOND),
        "le": Fraction(min(high, _MOST - SECOND), SECOND),  # A double rounds the very last up.
        "multiple_of": Fraction(step, SECOND) if step > 1 else None,
    }
    return AnyOf((text, floats(Checks().plus(seconds), as_key=False)))


@dataclass(frozen=True)
class _Durations(Finisher):
    """The durations from `low` to `high` microseconds that are multiples of `step`."""

    low: int
    high: int
    step: int
    letters = "-.0123456789DHMPSTWY"

    def ending(self, prefix: str) -> str | None:
        if "P" not in prefix:
            starts = ["P"] if prefix else ["P", "-P"]
            endings = ((start, self.ending(prefix + start)) for start in starts)
            return next((start + rest for start, rest in endings if rest is not None), None)
        total, place, digits = _read(prefix)
        timed = "T" in prefix
        if not digits:
            goal = self._least_from(total, prefix)
            rest = None if goal is None else _filled(goal - total, place, timed)
            return "T0S"[timed:] if rest == "" and prefix[-1] in "PT" else rest
        first = _SECONDS if "." in digits else place
        endings_by_unit = (
            self._in_unit(prefix, index)
            for index in reversed(range(first, len(_UNITS) if timed else _HOURS))
        )
        return min(filter(None, endings_by_unit), key=len, default=None)

    def settled(self, prefix: str) -> bool:
        if "P" not in prefix or self.step > 1:
            return False
        total, place, _ = _read(prefix)
        most = total + sum(unit.size * 10**unit.digits for unit in _UNITS[place:])
        ends = (-total, -most) if prefix[0] == "-" else (total, most)
        return all(self.low <= end <= self.high for end in ends)

    def _least_from(self, size: int, prefix: str) -> int | None:
        """The least size from `size` on that a duration with the sign of `prefix` may have."""
        low, high = (-self.high, -self.low) if prefix[0] == "-" else (self.low, self.high)
        goal = -(-max(size, low) // self.step) * self.step
        return goal if goal <= high else None

    def _in_unit(self, prefix: str, index: int) -> str | None:
        """An ending in which the unfinished number of `prefix` counts the unit at `index`."""
        total, _, digits = _read(prefix)
        unit, (whole, point, places) = _UNITS[index], digits.partition(".")
        if point:
            width = 10 ** (_PLACES - len(places))
            start = total + int(whole + places) * width
            if (goal := self._least_from(start, prefix)) is None or goal >= start + width:
                return None
            more = f"{(goal - total) % SECOND:06}"[len(places) :].rstrip("0")
            return (more if more or places else "0") + "S"
        for count in range(unit.digits - len(whole) + 1):
            first, stop = int(whole) * 10**count, (int(whole) + 1) * 10**count
            if (goal := self._least_from(total + first * unit.size, prefix)) is None:
                break
            number = min((goal - total) // unit.size, stop - 1)
            left = goal - total - number * unit.size
            more = str(number).zfill(len(whole) + count)[len(whole) :]
            if index == _SECONDS and left < SECOND:
                return more + _places(left) + "S"
            if (rest := _filled(left, index + 1, index >= _HOURS)) is not None:
                return more + unit.letter + rest
        return None


def _read(prefix: str) -> tuple[int, int, str]:
    """The size so far, the place of the first unit that may still come, and any loose digits."""
    total, place, digits = 0, 0, ""
    for digits, letter in re.findall("([0-9.]*)([A-Z]?)", prefix.partition("P")[2])[:-1]:
        if letter == "T":
            place = _HOURS
        elif letter:
            place = next(i for i in range(place, len(_UNITS)) if _UNITS[i].letter == letter) + 1
            total, digits = total + int(Fraction(digits) * _UNITS[place - 1].size), ""
    return total, place, digits


def _filled(size: int, place: int, timed: bool) -> str | None:
    """`size` in the units from `place` on. `timed` says that the `T` has been written."""
    text = ""
    for index, unit in list(enumerate(_UNITS))[place:]:
        number = min(size // unit.size, 10**unit.digits - 1)
        size -= number * unit.size
        places = ""
        if index == _SECONDS and size < SECOND:
            places, size = _places(size), 0
        if number or places:
            text += f"{'T' * (index >= _HOURS and not timed)}{number}{places}{unit.letter}"
            timed = index >= _HOURS
    return None if size else text


def _places(microseconds: int) -> str:
    return f".{microseconds:06}".rstrip("0.")
