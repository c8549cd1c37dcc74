"""Whether the code that calls a rule can tell how the call ends.

A call whose value is dropped, and which no `try` surrounds, can only end its caller or let it go
on. So a pruner need not wait for that call. This module reads both facts from the bytecode.

Waiting is always right. So a call that is not recognized counts as a use of its value, and on a
Python whose bytecode is misread in a trial, every call counts as one whose refusal is caught.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from types import CodeType, FrameType
from typing import Any, Final

_CALLS = {"CALL", "CALL_KW", "CALL_FUNCTION_EX"}
_NAMES = (
    "LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST", "LOAD_ATTR", "LOAD_METHOD",
    "LOAD_SUPER_ATTR",
)  # fmt: skip
_IDLE = {"NOP", "EXTENDED_ARG"}
_RESTORING = {"SWAP", "POP_TOP", "STORE_FAST", "EXTENDED_ARG"}
"""All that the handler of an inlined comprehension does before it raises the exception again."""

NOTHING: Final = 0
VALUE: Final = 1
FAILURE: Final = 2
"""A caller's interest in a call: none, its value, or also a refusal, which the caller may catch."""
_RETURNED: Final = 3
"""The interest is that of the caller's own caller."""

_Site = tuple[str | None, int]
"""The name that is called, if it is known, and the interest in the call."""
_UNKNOWN: Final[_Site] = (None, FAILURE)


def drive(body: Callable[..., Any], node: Any, arguments: tuple[Any, ...]) -> Any:
    """Calls a rule's body. Its frame marks where that body begins, and compiled code has none."""
    return body(node, *arguments)


class CallSites:
    """Reads each function once. The code of `driver` is what calls the bodies of rules."""

    def __init__(self, driver: CodeType, is_on_trial: bool = False) -> None:
        self.driver = driver
        self._reads = is_on_trial or _passes_the_trial()
        self._functions: dict[int, dict[int, _Site]] = {}
        self._codes: list[CodeType] = []
        """This keeps the `id` under which a function is filed from being reused."""

    def interest(self, name: str, frame: FrameType, outer: int) -> int:
        """The interest in the call of `name` that `frame` is making.

        The frames are followed outwards as far as the driver, whose own interest is `outer`.
        Comparing names rules out a call that comes by way of a built-in, as in `sum(map(...))`.
        """
        found, driver = _RETURNED, self.driver
        while (code := frame.f_code) is not driver:
            sites = self._functions.get(id(code))
            if sites is None:
                self._codes.append(code)
                sites = self._functions[id(code)] = _sites_in(code) if self._reads else {}
            called, interest = sites.get(frame.f_lasti, _UNKNOWN)
            if interest == FAILURE or (caller := frame.f_back) is None:
                return FAILURE
            if found == _RETURNED:
                found = interest if called == name else VALUE
            name, frame = code.co_name, caller
        return outer if found == _RETURNED or outer == FAILURE else found

    def is_dropped(self, name: str, frame: FrameType) -> bool:
        """Whether a body itself makes the call, and has no interest in it. A helper may cache."""
        if frame.f_back is None or frame.f_back.f_code is not self.driver:
            return False
        return self.interest(name, frame, VALUE) == NOTHING


def _sites_in(code: CodeType) -> dict[int, _Site]:
    """By each offset at which a frame can stand outside any `try`."""
    try:
        return dict(_read(code))
    except Exception:  # `dis` may fail in any way on bytecode that another tool has rewritten.
        return {}


def _read(code: CodeType) -> Iterator[tuple[int, _Site]]:
    bytecode = dis.Bytecode(code)
    instructions = list(bytecode)
    if any(each.opname not in dis.opmap for each in instructions):
        return
    ends = [each.offset for each in instructions[1:]] + [len(code.co_code)]
    at = {each.offset: (each, end) for each, end in zip(instructions, ends, strict=True)}
    entries = bytecode.exception_entries  # type: ignore[attr-defined]
    handlers = {offset: each.target for each in entries for offset in range(each.start, each.end)}

    def after(offset: int, passed: set[str]) -> dis.Instruction:
        """The first instruction from `offset` on that is not one of `passed`."""
        while (this := at[offset][0]).opname in passed or this.opname == "JUMP_FORWARD":
            offset = this.argval if this.opname == "JUMP_FORWARD" else at[offset][1]
        return this

    def is_guarded(offset: int) -> bool:
        while offset in handlers:
            if (last := after(handlers[offset], _RESTORING)).opname != "RERAISE":
                return True
            offset = last.offset
        return False

    names: dict[tuple[int | None, int], str] = {}
    for this, end in at.values():
        site: _Site = (None, VALUE)
        if this.positions is not None and this.positions.col_offset is not None:
            start = (this.positions.lineno, this.positions.col_offset)
            if this.opname.startswith(_NAMES):
                names[start] = this.argval
            elif this.opname in _CALLS and start in names:
                use = {"POP_TOP": NOTHING, "RETURN_VALUE": _RETURNED}
                site = (names[start], use.get(after(end, _IDLE).opname, VALUE))
        if not is_guarded(this.offset):
            yield from ((offset, site) for offset in range(this.offset, end))


@cache
def _passes_the_trial() -> bool:
    """Whether no call in `_trial` is taken for less than it is, on the Python that is running."""
    shortfalls: list[bool] = []

    def probe(least: int, *others: Any, **named: Any) -> int:
        found = sites.interest("probe", sys._getframe(1), VALUE)
        shortfalls.append(found < least)
        return 1

    def try_out() -> None:
        _trial(probe)

    sites = CallSites(try_out.__code__, is_on_trial=True)
    try:
        try_out()
    except Exception:
        return False
    return not any(shortfalls)


def _trial(probe: Any) -> Any:
    """Makes a call in each way that must be waited for, and tells it the interest in it."""
    value = probe(VALUE) + probe(VALUE, named=0) + probe(*[VALUE])
    value += probe(VALUE) and (probe(VALUE) or 0)
    if probe(VALUE):
        sum(map(probe, [probe(VALUE) for _ in range(1)]))
    try:
        probe(FAILURE)
        [probe(FAILURE) for _ in range(1)]
    except KeyError:
        value = 0
    try:
        probe(FAILURE)
    finally:
        value += 1
    with suppress(KeyError):
        probe(FAILURE)
    return probe(VALUE)
