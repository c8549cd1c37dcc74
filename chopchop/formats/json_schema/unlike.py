"""Keeping a container different from some others, as `uniqueItems` and a denied `const` ask.

To be unlike `[1, 2]` and `[3, 4]`, an array either starts with neither 1 nor 3, or starts with 1
and goes on unlike `[2]`, or starts with 3 and goes on unlike `[4]`. Where that would be many cases,
the value is read first, and only its own case is looked up.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, Protocol

from chopchop.formats.json_schema.demands import Reasoner
from chopchop.formats.json_schema.rules import Among, Not, SchemaRule, equal
from chopchop.formats.json_schema.search import ValueSet
from chopchop.formats.json_schema.values import Value

Unlike = tuple[Among, ...]
"""Containers that are ruled out, in parts that a growing set can keep."""

_FEW_CASES = 4
"""The parser follows each case by itself, which costs more than waiting once they are more."""
_STEPS_FOR_A_VALUE = 100
"""What the check of one earlier value may cost, in the steps of a `StepAllowance`."""


class _RestOfContainer(ValueSet, Protocol):
    def unlike_after(self, step: Any, value: Value, unlike: Unlike, /) -> ValueSet:
        """The rest of a container that has `value` at `step`, and must be unlike these."""

    def spares(self) -> list[Value]:
        """Up to two ways to finish the container that are open after any value."""


def ends_here(unlike: Unlike, empty: Value) -> bool:
    """Whether nothing is left of one of the containers, so that ending now would repeat it."""
    return any(empty in part.values for part in unlike)


def is_large(unlike: Unlike, step: str | None) -> bool:
    sizes = (len(part.by_step[step].in_order) for part in unlike if step in part.by_step)
    return sum(sizes) > _FEW_CASES


def rests_after(unlike: Unlike, step: str | None, value: Value) -> Unlike:
    """What is left of those containers that have `value` at `step`: a key, or the first item."""
    beginnings = (part.by_step[step] for part in unlike if step in part.by_step)
    rests = frozenset(rest for each in beginnings for rest in each.after(value))
    return (Among(rests),) if rests else ()


def ways_to_differ(
    unlike: Unlike, step: str | None
) -> Iterator[tuple[tuple[SchemaRule, ...], Unlike]]:
    """The cases: rules for the value at `step`, and what the rest must then be unlike."""
    beginnings = [part.by_step[step] for part in unlike if step in part.by_step]
    yield tuple(Not(each.values) for each in beginnings), ()
    for value in dict.fromkeys(chain.from_iterable(each.in_order for each in beginnings)):
        yield (equal(value),), rests_after(unlike, step, value)


def two_examples(reasoner: Reasoner, rest: Callable[[Unlike], ValueSet]) -> list[Value]:
    """Two different values of a rest that is unlike nothing, or as many as it has."""
    if (first := reasoner.example(rest(()))) is None:
        return []
    second = reasoner.example(rest((equal(first),)))
    return [first] if second is None else [first, second]


def values_to_avoid(
    reasoner: Reasoner, unlike: Unlike, step: str | None, rest: _RestOfContainer
) -> Iterator[SchemaRule]:
    """Rules against the values at `step` after which `rest` could only repeat a container.

    A value is judged with the last part that has it, so that older parts keep their verdicts.
    """

    def dead_ends(parts: Unlike) -> SchemaRule:
        values = parts[-1].by_step[step].values.values
        for spare in rest.spares():  # A value is safe if one of these has not followed it yet.
            earlier = (part.by_step[step].by_rest for part in parts if step in part.by_step)
            values = frozenset().union(*(values & each.get(spare, set()) for each in earlier))
        reasoner.allowance.grant(_STEPS_FOR_A_VALUE * len(values))
        dead = (v for v in values if not reasoner.possible(rest.unlike_after(step, v, parts)))
        return Not(Among(frozenset(dead)))

    for count, part in enumerate(unlike, start=1):
        if step in part.by_step:
            parts = unlike[:count]
            yield reasoner.remembered((rest, step, parts), partial(dead_ends, parts))
