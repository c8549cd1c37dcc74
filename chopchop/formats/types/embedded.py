"""The rule of Pydantic's `Json[T]`: a string whose characters are themselves JSON for `T`.

The parser sees the string as one lexeme. So the JSON inside is read by an automaton with a stack,
which asks the schema engine what each value, item and member may be.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from chopchop.automata.texts import Texts
from chopchop.formats.json_schema.arrays import RemainingItems
from chopchop.formats.json_schema.characters import CharacterAutomaton, Spans, merged, target
from chopchop.formats.json_schema.demands import Reasoner, ValueDemand
from chopchop.formats.json_schema.number_texts import written
from chopchop.formats.json_schema.objects import RemainingMembers, first_members
from chopchop.formats.json_schema.quoting import Inside
from chopchop.formats.json_schema.rules import SchemaRule
from chopchop.formats.json_schema.values import Value, ValueKind
from chopchop.formats.types.spellings import NUMERAL_LETTERS, strings
from chopchop.limits import Limits

_DEEPEST = 200
"""Pydantic's parser reads no deeper nesting."""
_ESCAPED = [*range(0x20), *b'"\\']
_UNESCAPED = ((0x20, 0x22), (0x23, 0x5C), (0x5D, 0x110000))


@dataclass(frozen=True, slots=True)
class _OpenContainer:
    """The rest of an array or an object, with its closing bracket."""

    state: RemainingItems | RemainingMembers
    first: bool


Task = str | ValueDemand | Inside | Texts | _OpenContainer
"""Something to write: these characters, a value, or the rest of a string, number or container."""
Tasks = tuple[Task, ...]


def embedded_json(rule: SchemaRule, limits: Limits) -> SchemaRule:
    reasoner = Reasoner(limits, RemainingItems, partial(first_members, ordered=False))
    return strings("that holds JSON", _EmbeddedJson(((reasoner.demand([rule]),),)))


@dataclass(frozen=True)
class _EmbeddedJson:
    """One stack of tasks for each reading of the characters so far."""

    stacks: tuple[Tasks, ...]

    @cached_property
    def _opened(self) -> list[Tasks]:
        return [opened for stack in self.stacks for opened in _opened(stack)]

    @property
    def accepting(self) -> bool:
        return () in self._opened

    @cached_property
    def ending(self) -> str | None:
        endings = ("".join(map(_ending, stack)) for stack in self._opened)
        return min(endings, key=len, default=None)

    @cached_property
    def edges(self) -> Spans[CharacterAutomaton]:
        moves = [
            (start, stop, after + stack[1:])
            for stack in filter(None, self._opened)
            for start, stop, after in _moves(stack[0])
        ]
        spans = []
        for start, stop in pairwise(sorted({edge for move in moves for edge in move[:2]})):
            if stacks := dict.fromkeys(stack for a, b, stack in moves if a <= start < b):
                spans.append((start, stop, _EmbeddedJson(tuple(stacks))))
        return merged(spans)


def _opened(stack: Tasks) -> Iterator[Tasks]:
    """The stacks that `stack` stands for. Each is empty, or its top task reads characters."""
    top, rest = stack[0] if stack else None, stack[1:]
    if isinstance(top, ValueDemand | _OpenContainer):
        for tasks in _values(top) if isinstance(top, ValueDemand) else _continuations(top):
            if len(rest) < _DEEPEST or tasks[0] not in ("[", "{"):
                yield from _opened(tasks + rest)
        return
    yield stack
    if isinstance(top, Texts) and top.accepting:  # A number ends without a mark of its own.
        yield from _opened(rest)


def _values(demand: ValueDemand) -> Iterator[Tasks]:
    yield from (
        (kind.value,)
        for kind in (ValueKind.NULL, ValueKind.TRUE, ValueKind.FALSE)
        if demand.has(kind)
    )
    yield from ((reals.texts,) for reals in demand.numbers)
    yield from (('"', demand.reasoner.inside(shape)) for shape in demand.strings)
    yield from (("[", _OpenContainer(state, True)) for state in demand.arrays)
    yield from (("{", _OpenContainer(state, True)) for state in demand.objects)


def _continuations(remainder: _OpenContainer) -> Iterator[Tasks]:
    """Items and keys may repeat here. Pydantic keeps one of each."""
    state = remainder.state
    commas: list[Tasks] = [()] if remainder.first else [(",",), (", ",)]
    if not state.lack:
        yield ("]" if isinstance(state, RemainingItems) else "}",)
    if isinstance(state, RemainingItems):
        for demand, items in state.moves:
            yield from ((*comma, demand, _OpenContainer(items, False)) for comma in commas)
        return
    keys: list[tuple[str, Tasks]] = [
        (name, (_dumped(name),)) for name in state.plan.listed(state.next_names())
    ]
    for example, shapes in state.next_others():
        keys += [(example, ('"', state.plan.reasoner.inside(shape))) for shape in shapes]
    for name, key in keys:
        for demand, members in state.moves(name):
            later = _OpenContainer(members._replace(seen=()), False)
            yield from ((*c, *key, colon, demand, later) for c in commas for colon in (":", ": "))


def _moves(task: Task) -> Iterator[tuple[int, int, Tasks]]:
    """Ranges of characters, each with the tasks that then take the place of `task`."""
    if isinstance(task, str):
        yield ord(task[0]), ord(task[0]) + 1, (task[1:],) if task[1:] else ()
    elif isinstance(task, Inside):
        yield from _in_string(task)
    elif isinstance(task, Texts):
        steps = ((code, task.step(code)) for code in NUMERAL_LETTERS.encode())
        yield from ((code, code + 1, (rest,)) for code, rest in steps if rest is not None)


def _in_string(inside: Inside) -> Iterator[tuple[int, int, Tasks]]:
    if inside.language.accepting and not inside.least:
        yield ord('"'), ord('"') + 1, ()
    least, most = max(inside.least - 1, 0), None if inside.most is None else inside.most - 1
    edges = inside.language.edges
    live = tuple((a, b, Inside(rest, least, most)) for a, b, rest in edges if rest.has(least, most))
    for start, stop, after in live:
        for low, high in _UNESCAPED:
            if max(start, low) < min(stop, high):
                yield max(start, low), min(stop, high), (after,)
    for code in _ESCAPED:
        if escaped := target(live, code):
            yield ord("\\"), ord("\\") + 1, (_dumped(chr(code))[2:-1], escaped)


def _ending(task: Task) -> str:
    if isinstance(task, str):
        return task
    if isinstance(task, ValueDemand):
        return _dumped(task.reasoner.example(task))
    if isinstance(task, Texts):
        return "" if task.accepting else (task.example() or b"0").decode()
    state: Any = task.state
    reasoner = state.reasoner if isinstance(state, RemainingItems) else state.plan.reasoner
    rest = _dumped(reasoner.example(state))[1:]
    return rest if task.first or len(rest) == 1 else "," + rest


def _dumped(value: Value) -> str:
    if isinstance(value, ValueKind):
        return value.value
    if isinstance(value, Fraction):
        return written(value)
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, tuple):
        return f"[{','.join(map(_dumped, value))}]"
    members = sorted(f"{_dumped(key)}:{_dumped(item)}" for key, item in value)
    return f"{{{','.join(members)}}}"
