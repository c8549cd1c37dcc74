"""Whether the code that calls a rule can tell how the call ends.

A call whose value is dropped, and which no `try` surrounds, can only end its caller or let it go
on. So a pruner need not wait for that call. This module reads both facts from the bytecode.
Whatever it does not recognize counts as a use of the value, and waiting is always right.
"""

from __future__ import annotations

import dis
from itertools import pairwise
from types import CodeType, FrameType
from typing import Final

_CALLS = {"CALL", "CALL_KW", "CALL_FUNCTION_EX"}
_NAMES = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF", "LOAD_FAST", "LOAD_ATTR", "LOAD_METHOD")

NOTHING: Final = 0
VALUE: Final = 1
FAILURE: Final = 2
"""A caller's interest in a call: none, its value, or also a refusal, which the caller may catch."""


class _Calls:
    """The calls in one function, by the offsets at which a frame can stand during them."""

    def __init__(self, code: CodeType) -> None:
        self.code = code  # This keeps the `id` under which the object is filed from being reused.
        bytecode = dis.Bytecode(code)
        instructions = {each.offset: each for each in bytecode}
        handlers = bytecode.exception_entries  # type: ignore[attr-defined]
        self.guarded = {offset for each in handlers for offset in range(each.start, each.end)}
        self.dropped: dict[int, str] = {}
        self.returned: dict[int, str] = {}
        """Both give the name that is called."""
        names: dict[tuple[int | None, int], str] = {}
        for this, following in pairwise(instructions.values()):
            if this.positions is None or this.positions.col_offset is None:
                continue
            start = (this.positions.lineno, this.positions.col_offset)
            if this.opname.startswith(_NAMES):
                names[start] = this.argval
            elif this.opname in _CALLS and start in names:
                offsets = dict.fromkeys(range(this.offset, following.offset), names[start])
                if following.opname == "JUMP_FORWARD":
                    following = instructions[following.argval]
                if following.opname == "POP_TOP":
                    self.dropped |= offsets
                elif following.opname == "RETURN_VALUE":
                    self.returned |= offsets


class CallSites:
    """Reads each function once."""

    def __init__(self) -> None:
        self._functions: dict[int, _Calls] = {}

    def interest(self, name: str, frame: FrameType, driver: CodeType, outer: int) -> int:
        """The interest in the call of `name` that `frame` is making.

        The frames are followed outwards as far as `driver`, whose own interest is `outer`.
        Comparing names rules out a call that comes by way of a built-in, as in `sum(map(...))`.
        """
        found = None
        while (code := frame.f_code) is not driver:
            calls = self._functions.get(id(code))
            if calls is None:
                calls = self._functions[id(code)] = _Calls(code)
            if (offset := frame.f_lasti) in calls.guarded or frame.f_back is None:
                return FAILURE
            if found is None and calls.returned.get(offset) != name:
                found = NOTHING if calls.dropped.get(offset) == name else VALUE
            name, frame = code.co_name, frame.f_back
        return outer if found is None or outer == FAILURE else found
