"""Demands: the pruner calls, with their arguments, that a subtree has to survive."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Final

from chopchop.automata.states import State
from chopchop.automata.texts import Texts, intersection
from chopchop.errors import LimitError, PrunerError
from chopchop.limits import Limits
from chopchop.printing import brief
from chopchop.space.narrowings import Narrowing, Restriction, TreeLabels


class Demand:
    """A set of calls, all of which a subtree must survive.

    When a pruner returns `Add(typed(left, INT), right)`, the demand on the left child is the one
    call `typed(_, INT)`, and the demand on the right child is `NOTHING`. Equal demands are one
    object, so a demand's `serial` can stand for it in the key of a cache.
    """

    __slots__ = ("_calls", "has_hint", "is_preferred", "serial")

    def __init__(self, serial: int, calls: tuple[Call, ...]) -> None:
        self.serial, self._calls = serial, calls
        self.has_hint = False
        """Whether a hint has said which of its trees are likely, so that the others are not."""
        self.is_preferred = False
        """Whether a hint has made it, so that the search for a witness follows it further."""

    @property
    def calls(self) -> tuple[Call, ...]:
        return self._calls


class Call(Demand):
    """The demand to survive one pruner, or one restriction of a leaf, with these arguments."""

    __slots__ = ("arguments", "caller", "maker", "narrowing")

    def __init__(self, serial: int, narrowing: Narrowing, arguments: tuple[Any, ...]) -> None:
        super().__init__(serial, ())
        self.narrowing, self.arguments = narrowing, arguments
        self.caller: Call | None = None
        """The call whose run first made this one, if it needed no finished text to do so."""
        self.maker: Narrowing | None = None
        """Who made it in that run: the caller's pruner, or one that was handed the same node."""

    @property
    def calls(self) -> tuple[Call, ...]:
        return (self,)


NOTHING: Final = Demand(0, ())
"""The demand that every tree meets."""
_SHORT_ARGUMENT: Final = 1_000
"""An argument of this length, such as a reason, passes however low `Limits.text_bytes` is."""
_LEAST_GROWTH: Final = 3
"""A chain of calls with fewer new values than this shows no growth."""
_NESTED_GROWTH: Final = 30
"""A value that has grown fewer times than this is not what overflowed Python's stack."""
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

    def call(
        self,
        narrowing: Narrowing,
        arguments: tuple[Any, ...],
        caller: Call | None = None,
        maker: Narrowing | None = None,
    ) -> Call:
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
            self._check_lengths(narrowing, arguments, maker)
            call = calls[key] = Call(len(self.by_serial), narrowing, arguments)
            call.caller, call.maker = caller, maker
            self.by_serial.append(call)
        return call

    def _check_lengths(
        self, narrowing: Narrowing, arguments: tuple[Any, ...], maker: Narrowing | None
    ) -> None:
        """An argument that doubles at each call would fill the memory before any other limit."""
        longest = max(self._limits.text_bytes, _SHORT_ARGUMENT)
        for index, argument in enumerate(arguments):
            if isinstance(argument, (str, tuple)) and len(argument) > longest:
                name = f"`{narrowing.parameter(index)}` of {narrowing.title}"
                name += f", as {maker.title} made it" if maker else ""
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
        """The error for `Limits.demands`.

        It names the pruner that makes an argument grow. If none does, it names the argument that
        takes the most values.
        """
        calls = dict.fromkeys([call for demand in demands for call in demand.calls])
        depths: dict[Call | None, int] = {}
        for call in sorted(calls, key=lambda each: each.serial):
            depths[call] = depths.get(call.caller, 0) + 1
        deepest = max(depths, key=lambda each: depths[each], default=None)
        if deepest and (growth := _growth(deepest, depths[deepest], _LEAST_GROWTH)):
            return LimitError(
                f"{growth}, which made more than {self._limits.demands:,} different demands at "
                "one position. Bound that argument, or raise Limits.demands."
            )
        values: dict[tuple[Narrowing, int], dict[Any, None]] = defaultdict(dict)
        for call in calls:
            if not isinstance(call.narrowing, Restriction):
                for index, argument in enumerate(call.arguments):
                    values[call.narrowing, index][argument] = None
        if not values:
            return self._limits.exceeded("demands", "different demands at one position")
        (narrowing, index), taken = max(values.items(), key=lambda entry: len(entry[1]))
        return LimitError(
            f"{narrowing.title} got more than {self._limits.demands:,} different demands "
            f"at one position, with {len(taken):,} different values of "
            f"`{narrowing.parameter(index)}` (the latest: {brief(list(taken)[-1])}). "
            "Bound that argument, or raise Limits.demands."
        )


def outgrown(call: Call) -> PrunerError | None:
    """The error for a run that overflowed Python's stack, if a growing argument explains that."""
    if all(isinstance(argument, (int, str)) for argument in call.arguments):
        return None
    if (growth := _growth(call, call.serial, _NESTED_GROWTH)) is None:
        return None
    return PrunerError(f"{growth}, until it is nested too deeply for Python. Bound that argument.")


def _growth(last: Call, length: int, least: int) -> str | None:
    """Says who made the most new values along the `length` calls that led to `last`.

    Growth without bound is a loop of calls, and that chain runs round the loop. A pruner that only
    receives the values is not on it, and one that only hands them on makes no new one.
    """
    chain = [last]
    while len(chain) < length and (caller := chain[-1].caller) is not None:
        chain.append(caller)
    seen: set[Any] = set()
    made: dict[tuple[Narrowing, Narrowing, int], list[Any]] = defaultdict(list)
    for call in reversed(chain):
        if call.maker is None or isinstance(call.narrowing, Restriction):
            continue
        for index, argument in enumerate(call.arguments):
            try:
                is_new = argument not in seen
                seen.add(argument)
            except RecursionError:
                is_new = False
            if is_new:
                made[call.maker, call.narrowing, index].append(argument)
    growing = [key for key in made if len(made[key]) >= least]
    if not growing:
        return None
    # A combinator such as `each` only unpacks what its caller made.
    suspects = [key for key in growing if not key[0].is_built_in] or growing
    most = max([len(made[key]) for key in suspects])
    maker, callee, index = next(key for key in suspects if len(made[key]) >= most - 1)
    target = "" if callee.name == maker.name else f" of `{callee.name}`"
    first = ", then ".join([brief(value) for value in made[maker, callee, index][:3]])
    if callee.is_built_in:
        return f"{maker.title} grows an argument that it hands down ({first}, ...)"
    return f"{maker.title} grows the argument `{callee.parameter(index)}`{target} ({first}, ...)"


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
