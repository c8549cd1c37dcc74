"""The pruners that carry relations between fields down a document, beside the schema's demand."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.demands import ValueDemand
from chopchop.formats.json_schema.objects import RemainingMembers
from chopchop.formats.json_schema.paths import EVERY, Path, Step, beyond, inside
from chopchop.formats.json_schema.pruners import conforms, items, keys, members
from chopchop.formats.json_schema.rules import SchemaRule
from chopchop.formats.json_schema.shapes import Strings
from chopchop.formats.json_schema.trees import Array, End, Item, Member, Object, text_of, value_of
from chopchop.formats.json_schema.values import Value
from chopchop.space.nodes import done, refuse, union
from chopchop.space.pruner import pruner


class Watch(ABC):
    """A relation, as it bears on one value or on the rest of one container. It is immutable."""

    @property
    @abstractmethod
    def paths(self) -> tuple[Path, ...]:
        """Where the values are that it is about."""

    def rules(self, demand: ValueDemand) -> tuple[SchemaRule, ...]:
        """What can be said of the value as a schema would say it."""
        return ()

    @property
    def settled(self) -> bool:
        """Whether `rules` says all that there is to say."""
        return False

    @abstractmethod
    def into(self, step: Step, later: RemainingItems | RemainingMembers) -> Watch | None:
        """The watch on the child at `step`, after which `later` is demanded."""

    def reads(self, step: Step) -> bool:
        """Whether `past` needs the child's value."""
        return False

    @abstractmethod
    def past(self, step: Step, value: Value | None) -> Watch | None:
        """The watch on the rest of the container."""

    @property
    def lack(self) -> str | None:
        """Why the container cannot end here."""
        return None


Watches = tuple[Watch, ...]


@dataclass(frozen=True)
class PrunerAt:
    """A user's pruner, applied to every value at a path."""

    path: Path
    narrow: Callable[[Any], Any]

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,)

    def __call__(self, space: Any) -> Any:
        return _descend(space, self.path, self.narrow) if self.path else self.narrow(space)


@pruner
def _descend(node: Any, rest: Path, narrow: Callable[[Any], Any]) -> Any:
    def both(step: Step, value: Any, later: Any) -> tuple[Any, Any]:
        here, there = inside(rest, step), beyond(rest, step)
        inner = value if here is None else PrunerAt(here, narrow)(value)
        return inner, _descend(later, there, narrow) if there else later

    match node:
        case Object() | Array():
            return node.map(lambda chain: _descend(chain, rest, narrow))
        case Item(value, later):
            return Item(*both(None, value, later))
        case Member(key, value, later) if (name := done(key)) is not None:
            return Member(key, *both(text_of(name), value, later))
    return node


def narrowed(demand: ValueDemand, watches: Watches) -> ValueDemand | None:
    for watch in watches:
        demand = demand.also(*watch.rules(demand))
    return demand if demand.reasoner.possible(demand) else None


def watched(space: Any, demand: ValueDemand, watches: Watches) -> Any:
    if (joint := narrowed(demand, watches)) is None:
        return refuse(lambda: "; ".join(map(str, watches)))
    unsettled = tuple(watch for watch in watches if not watch.settled)
    return _value(space, joint, unsettled) if unsettled else conforms(space, joint)


@pruner
def _value(node: Any, demand: ValueDemand, watches: Watches) -> Any:
    match node:
        case Object(chain) if demand.objects:
            return Object(union(*[_members(chain, state, watches) for state in demand.objects]))
        case Array(chain) if demand.arrays:
            return Array(union(*[_items(chain, state, watches) for state in demand.arrays]))
    return conforms(node, demand)


@pruner
def _members(node: Any, state: RemainingMembers, watches: Watches) -> Any:
    if isinstance(node, End) or not watches:
        return members(_ended(node, watches), state)
    key, value, rest = node.children

    def open_to(name: str) -> bool:
        return any(narrowed(d, _into(watches, name, later)) for d, later in state.moves(name))

    names, others = state.next_names(), state.next_others()
    plan, firsts = state.plan, {path[0] for watch in watches for path in watch.paths}
    names = plan.set_of(filter(open_to, plan.listed(names)))
    unnamed = [name for name in sorted(firsts - {EVERY, *plan.bits}) if state.takes_other(name)]
    shapes = [shape for name, each in others if open_to(name) for shape in each]
    if wanted := frozenset(filter(open_to, unnamed)):
        shapes.append(Strings(among=wanted))
    key = keys(key, state, names, shapes, state.quoted(names, shapes))
    if (written := done(key)) is None:
        return Member(key, value, rest)
    name = text_of(written)
    return union(
        *[Member(key, *way) for way in _ways(value, rest, name, state.moves(name), watches)]
    )


@pruner
def _items(node: Any, state: RemainingItems, watches: Watches) -> Any:
    if isinstance(node, End) or not watches or not state.moves:
        return items(_ended(node, watches), state)
    value, rest = node.children
    return union(*[Item(*way) for way in _ways(value, rest, None, state.moves, watches)])


def _ended(node: Any, watches: Watches) -> Any:
    lack = next((watch.lack for watch in watches if watch.lack), None)
    return refuse(lack) if lack and isinstance(node, End) else node


def _into(watches: Watches, step: Step, later: RemainingItems | RemainingMembers) -> Watches:
    return tuple(filter(None, (watch.into(step, later) for watch in watches)))


def _ways(
    child: Any, rest: Any, step: Step, moves: list[tuple[ValueDemand, Any]], watches: Watches
) -> Iterator[tuple[Any, Any]]:
    for demand, later in moves:
        narrow = watched(child, demand, _into(watches, step, later))
        value = None
        if later.waits or any(watch.reads(step) for watch in watches):
            if (written := done(narrow)) is None:
                yield narrow, rest
                continue
            value = value_of(written)
            later = later.after(value)
        remaining = tuple(filter(None, (watch.past(step, value) for watch in watches)))
        yield narrow, (_items if step is None else _members)(rest, later, remaining)
