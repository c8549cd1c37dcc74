"""Demands: the pruner calls, with their arguments, that a subtree has to survive."""

from __future__ import annotations

import reprlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final

from chopchop.automata.states import State
from chopchop.automata.texts import Texts, intersection
from chopchop.errors import LimitError, PrunerError
from chopchop.limits import Limits
from chopchop.space.narrowings import Narrowing, Restriction, TreeLabels


class Demand:
    """A set of calls, all of which a subtree must survive.

    When a pruner returns `Add(typed(left, INT), right)`, the demand on the left child is the one
    call `typed(_, INT)`, and the demand on the right child is `NOTHING`. Equal demands are one
    object, so a demand's `serial` can stand for it in the key of a cache.
    """

    __slots__ = ("_calls", "serial")

    def __init__(self, serial: int, calls: tuple[Call, ...]) -> None:
        self.serial, self._calls = serial, calls

    @property
    def calls(self) -> tuple[Call, ...]:
        return self._calls


class Call(Demand):
    """The demand to survive one pruner, or one restriction of a leaf, with these arguments."""

    __slots__ = ("arguments", "narrowing")

    def __init__(self, serial: int, narrowing: Narrowing, arguments: tuple[Any, ...]) -> None:
        super().__init__(serial, ())
        self.narrowing, self.arguments = narrowing, arguments

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self,)


NOTHING: Final = Demand(0, ())
"""The demand that every tree meets."""
_SHORT_ARGUMENT: Final = 1_000
"""An argument of this length, such as a reason, passes however low `Limits.text_bytes` is."""
_BY_TYPE: Final = object()
"""Marks a key that also holds the types of the arguments."""


class Demands:
    """The table that makes each demand once."""

    def __init__(self, limits: Limits, labels: TreeLabels | None) -> None:
        self._limits, self._labels = limits, labels
        self.by_serial: list[Demand] = [NOTHING]
        self.states: dict[Texts, State] = {}
        """The states of every automaton that a restriction has asked for."""
        self._calls: dict[Narrowing, dict[object, Call]] = {}
        self._meets: dict[tuple[int, ...], Demand] = {}
        self._automata: dict[Demand, State] = {}

    @property
    def size(self) -> int:
        return len(self.by_serial) + len(self.states)

    def call(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> Call:
        calls = self._calls.get(narrowing)
        if calls is None:
            if self._labels is not None:
                self._labels.check(narrowing)
            calls = self._calls[narrowing] = {}
        key: object = arguments
        try:
            call = calls.get(key)
        except TypeError:
            raise unhashable("pruner", narrowing, arguments) from None
        if call is not None and not _same_types(call.arguments, arguments):
            # Python takes 1 and True for equal, and a pruner need not.
            key = (_BY_TYPE, *arguments, *map(type, arguments))
            call = calls.get(key)
        if call is None:
            self._check_lengths(narrowing, arguments)
            call = calls[key] = Call(len(self.by_serial), narrowing, arguments)
            self.by_serial.append(call)
        return call

    def _check_lengths(self, narrowing: Narrowing, arguments: tuple[Any, ...]) -> None:
        """An argument that doubles at each call would fill the memory before any other limit."""
        longest = max(self._limits.text_bytes, _SHORT_ARGUMENT)
        for index, argument in enumerate(arguments):
            if isinstance(argument, (str, tuple)) and len(argument) > longest:
                name = f"`{narrowing.parameter(index)}` of pruner `{narrowing.name}`"
                raise self._limits.exceeded("text_bytes", f"elements in the argument {name}")

    def meet(self, left: Demand, right: Demand) -> Demand:
        """The demand to survive both."""
        if left is NOTHING or left is right:
            return right
        if right is NOTHING:
            return left
        calls = {call.serial: call for call in left.calls + right.calls}
        demand = self._meets.get(key := tuple(sorted(calls)))
        if demand is None:
            demand = self._meets[key] = Demand(len(self.by_serial), tuple(calls.values()))
            self.by_serial.append(demand)
        return demand

    def automaton(self, restrictions: Demand) -> State:
        """The automaton for the texts of a leaf that meet a demand made of restrictions."""
        state = self._automata.get(restrictions)
        if state is None:
            if isinstance(restrictions, Call):
                texts = restrictions.narrowing.body(*restrictions.arguments[:-1])
            else:
                texts = intersection([self.automaton(call).texts for call in restrictions.calls])
            state = self._automata[restrictions] = State.of(texts, self.states)
        return state

    def too_many(self, demands: Iterable[Demand]) -> LimitError:
        """The error for `Limits.demands`. It names the argument that takes the most values."""
        values: dict[tuple[Narrowing, int], dict[Any, None]] = defaultdict(dict)
        for call in dict.fromkeys([call for demand in demands for call in demand.calls]):
            if not isinstance(call.narrowing, Restriction):
                for index, argument in enumerate(call.arguments):
                    values[call.narrowing, index][argument] = None
        if not values:
            return self._limits.exceeded("demands", "different demands at one position")
        (narrowing, index), taken = max(values.items(), key=lambda entry: len(entry[1]))
        return LimitError(
            f"pruner `{narrowing.name}` made more than {self._limits.demands:,} different demands "
            f"at one position, with {len(taken):,} different values of "
            f"`{narrowing.parameter(index)}` (the latest: {reprlib.repr(list(taken)[-1])}). "
            "Bound that argument, or raise Limits.demands."
        )


def _same_types(these: tuple[Any, ...], those: tuple[Any, ...]) -> bool:
    for index, this in enumerate(these):
        if type(this) is not type(those[index]):
            return False
    return True


def unhashable(kind: str, narrowing: Narrowing, arguments: tuple[Any, ...]) -> PrunerError:
    """The error for a call of a pruner or a fold with an argument that cannot be hashed."""
    subject = f"{kind} `{narrowing.name}`"
    for index, argument in enumerate(arguments):
        try:
            hash(argument)
        except TypeError:
            parameter = narrowing.parameter(index)
            subject += f" got an unhashable {type(argument).__name__} for `{parameter}`"
            break
    return PrunerError(
        f"{subject}. Arguments must be hashable: use a tuple, a frozenset, a frozen dataclass, or "
        "the tree that `done` gives."
    )
