"""The pruners that hold JSON to a schema."""

from collections.abc import Iterable
from typing import Any

from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.demands import ValueDemand
from chopchop.formats.json_schema.objects import RemainingMembers
from chopchop.formats.json_schema.quoting import Quoted
from chopchop.formats.json_schema.rules import Noted
from chopchop.formats.json_schema.shapes import Reals, Strings, one_of
from chopchop.formats.json_schema.trees import (
    Array,
    Constant,
    End,
    Item,
    Member,
    Number,
    Object,
    String,
    text_of,
    value_of,
)
from chopchop.formats.json_schema.values import ValueKind
from chopchop.space.nodes import done, refuse, union
from chopchop.space.pruner import pruner

_CONSTANTS = (ValueKind.NULL, ValueKind.TRUE, ValueKind.FALSE)


@pruner
def conforms(node: Any, demand: ValueDemand) -> Any:
    def expected(*_: str) -> str:
        notes = "; ".join(rule.why for rule in demand.rules if isinstance(rule, Noted))
        return f"{notes + ': ' if notes else ''}expected {described(demand)}"

    match node:
        case Object(chain) if demand.objects:
            return Object(union(*[members(chain, state) for state in demand.objects]))
        case Array(chain) if demand.arrays:
            return Array(union(*[items(chain, state) for state in demand.arrays]))
        case String(leaf) if demand.strings:
            if Strings() in demand.strings:
                return node
            choices = tuple(map(demand.reasoner.inside, demand.strings))
            return String(leaf.within(Quoted(choices), why=expected))
        case Number(leaf) if demand.numbers:
            if Reals() in demand.numbers:
                return node
            return Number(union(*[leaf.within(n.texts, why=expected) for n in demand.numbers]))
        case Constant(leaf) if words := [kind.value for kind in _CONSTANTS if demand.has(kind)]:
            return Constant(leaf.among(words, why=expected))
    return refuse(expected)


@pruner
def members(node: Any, state: RemainingMembers) -> Any:
    match node:
        case End():
            return refuse(state.lack) if state.lack else node
        case Member(key, value, rest):
            names, others, texts = state.next_keys()
            key = keys(key, state, names, others, texts)
            if names.bit_count() == 1 and not others:
                moves = state.moves(state.plan.first(names))
            elif (written := done(key)) is None:
                return Member(key, value, rest)
            else:
                moves = state.moves(text_of(written))
            return union(*[_member(key, conforms(value, d), rest, after) for d, after in moves])


def _member(key: Any, value: Any, rest: Any, after: RemainingMembers) -> Any:
    if after.waits:
        if (written := done(value)) is None:
            return Member(key, value, rest)
        after = after.after(value_of(written))
    return Member(key, value, members(rest, after))


def keys(
    leaf: Any, state: RemainingMembers, names: int, others: list[Strings], texts: Quoted
) -> Any:
    """Only keys after which the object can be finished, so that waiting for one loses nothing."""
    plan = state.plan
    if not names and not others:
        return refuse("the object can have no further property")

    def expected(_: str) -> str:
        more = ["a key that is neither declared nor used"] * bool(others)
        wanted = one_of([f'"{name}"' for name in plan.listed(names)] + more)
        if waiting := state.held_back:
            return f'the next key must be {wanted}: "{plan.first(waiting)}" is declared later'
        return f"the next key must be {wanted}"

    return leaf.within(texts, why=expected)


@pruner
def items(node: Any, state: RemainingItems) -> Any:
    match node:
        case End():
            return refuse(state.lack) if state.lack else node
        case Item(value, rest) if state.moves:
            return union(*[_item(conforms(value, d), rest, after) for d, after in state.moves])
    return refuse("the array can have no further item")


def _item(value: Any, rest: Any, after: RemainingItems) -> Any:
    if after.waits:
        if (written := done(value)) is None:
            return Item(value, rest)
        after = after.after(value_of(written))
        if not after.reasoner.possible(after):
            return refuse("the schema rules this array out")
    return Item(value, items(rest, after))


def described(demand: ValueDemand) -> str:
    plain: Iterable[ValueKind] = (
        ValueKind.OBJECT,
        ValueKind.ARRAY,
        ValueKind.TRUE,
        ValueKind.FALSE,
        ValueKind.NULL,
    )
    scalars = [str(shape) for shape in (*demand.strings, *demand.numbers)]
    return one_of([*scalars, *(kind.value for kind in plain if demand.has(kind))]) or "no value"
