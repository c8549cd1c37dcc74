"""The words on a picture's nodes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import networkx as nx

from chopchop.printing import brief
from chopchop.reference.chart import Forest
from chopchop.reference.definition import Pruned
from chopchop.seeing.output import visible
from chopchop.space.demands import Call
from chopchop.space.nodes import Root

_IN_A_NOTE = 400
"""The characters of one argument in the note that a browser shows over a node."""


def add_node(
    graph: nx.MultiDiGraph[int],
    kind: str,
    lines: Iterable[str],
    remarks: Iterable[str],
    *,
    pruned: bool,
    width: int,
) -> int:
    """Adds a node, and gives its number. The label's lines are cut, and the note has them whole."""
    whole = [visible(line) for line in lines]
    label = "\n".join(line if len(line) <= width else line[: width - 1] + "…" for line in whole)
    note = "\n".join([*whole, *map(visible, remarks)])
    graph.add_node(number := len(graph), kind=kind, label=label, note=note, pruned=pruned)
    return number


def grammar_name(space: Pruned) -> str:
    """The rule or terminal of the grammar whose trees a space holds."""
    part: Any = space.part
    if isinstance(part, Forest):
        rules = (rule for rule, _, _ in part.packs if not (rule.shape and rule.shape[0] is Root))
        return next((rule.head.name for rule in rules), "any of")
    return str(getattr(part, "terminal", part).name)


def named_calls(space: Pruned) -> list[Call]:
    return [call for call in space.demand.calls if call.narrowing.name != "<lambda>"]


def arguments_of(call: Call, longest: int = _IN_A_NOTE) -> list[str]:
    """Each argument as `name = value`. A fold's sets of values, which are bytes, are left out."""
    named = call.narrowing.named(call.arguments)
    shown = [(name, brief(value, longest)) for name, value in named if type(value) is not bytes]
    return [f"{name} = {re.sub(r' at 0x[0-9a-f]+', '', text)}" for name, text in shown]
