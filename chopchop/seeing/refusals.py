"""The picture of a refused prefix: the way from the root of its tree down to the refused lexeme."""

from __future__ import annotations

import re
from textwrap import wrap
from typing import Any

import networkx as nx

from chopchop import Constraint, Explanation, Join
from chopchop.printing import call_pieces, printed
from chopchop.reference.chart import Forest, Lexeme
from chopchop.reference.definition import Pruned, definition
from chopchop.reference.reasons import PathStep, path_to
from chopchop.seeing.labels import add_node, arguments_of, grammar_name, named_calls
from chopchop.space.narrowings import Restriction
from chopchop.space.nodes import Root
from chopchop.space.store import Store

_WIDTH, _SIBLING_WIDTH = 64, 24
"""In characters: of a node on the path, and of one beside it."""
_ARGUMENT = 180
"""The characters of one argument in a label."""
_REASON_LINES = 8


def refusal_graph(
    constraint: Constraint, data: bytes, explanation: Explanation, max_nodes: int
) -> nx.MultiDiGraph[int]:
    """`explanation` is that of `data`, so its offset counts bytes."""
    lexeme, end = _lexeme_at(constraint, data, explanation.offset)
    path = path_to(constraint.space(data[:end], reasons=True), explanation.reason)
    if path and isinstance(part := path[-1].space.part, Lexeme):
        lexeme = part.text
    steps = [step for step in path[:-1] if isinstance(step.node, Join)] + path[-1:]
    shown = _last_that_fit(steps, max_nodes - 1)
    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    hole = None
    if len(shown) < len(steps) and max_nodes > 1:
        lines = [f"{len(steps) - len(shown)} nodes further out …"]
        hole = add_node(graph, "more", lines, (), pruned=True, width=_WIDTH), 0
    beside = []
    for step in shown:
        number = _add_step(graph, step)
        if hole:
            graph.add_edge(hole[0], number, hole[1])
        hole = number, step.child
        beside += [(number, index, sibling) for index, sibling in _siblings(step)]
    lines = [
        repr(lexeme.decode(errors="replace")) if lexeme else "the empty text",
        f"line {explanation.line}, column {explanation.column}",
        *wrap(explanation.reason, _WIDTH, max_lines=_REASON_LINES),
    ]
    number = add_node(
        graph, "refused", lines, str(explanation).split("\n"), pruned=True, width=_WIDTH
    )
    if hole:
        graph.add_edge(hole[0], number, hole[1])
    for parent, index, sibling in beside:
        graph.add_edge(parent, _add_sibling(graph, sibling), index)
    return graph


def _lexeme_at(constraint: Constraint, data: bytes, offset: int) -> tuple[bytes, int]:
    """The lexeme in which the character at `offset` stands, and the offset of its end."""
    chart, pruning = definition(constraint.grammar.tables, Store(constraint.limits))
    if chart.read(start := data[: offset + 1]) == len(start):
        chart.read_lexemes(data[len(start) :], 1)
        tips = chart.going_on(pruning.followers)
        texts = [part.text for _, part in tips if isinstance(part, Lexeme)]
        if texts:
            return max(texts, key=len), len(chart.text)
    word = re.match(r"\w+|.|", data[offset:].decode(errors="replace"), re.DOTALL)
    return word[0].encode() if word else b"", offset + 1


def _last_that_fit(steps: list[PathStep], room: int) -> list[PathStep]:
    """All the steps with their siblings, or the innermost ones and a node for the rest."""
    sizes = [1 + len(_siblings(step)) for step in steps]
    start, room = len(steps), room - (sum(sizes) > room)
    while start and (room := room - sizes[start - 1]) >= 0:
        start -= 1
    return steps[start:]


def _siblings(step: PathStep) -> list[tuple[int, Pruned]]:
    children = enumerate(step.node.children if isinstance(step.node, Join) else ())
    return [(index, child) for index, child in children if child and index != step.child]


def _add_step(graph: nx.MultiDiGraph[int], step: PathStep) -> int:
    lines, remarks = [_heading(step)], []
    for call in named_calls(step.space):
        if not isinstance(call.narrowing, Restriction):
            lines.append(call.narrowing.title.replace("`", ""))
            for argument in arguments_of(call, _ARGUMENT):
                lines += wrap(argument, _WIDTH, initial_indent="  ", subsequent_indent="    ")
            remarks += arguments_of(call)
    return add_node(graph, "path", lines, remarks, pruned=True, width=_WIDTH)


def _heading(step: PathStep) -> str:
    if isinstance(step.node, Join):
        return type(step.node).__name__
    if isinstance(part := step.space.part, Forest) and part.finished:
        return printed(part, _pieces, _ARGUMENT)
    packs = part.packs if isinstance(part, Forest) else ()
    names = [rule.shape[0].__name__ for rule, _, _ in packs if rule.shape]
    if Root.__name__ in names:
        return "the whole text"
    return " or ".join(dict.fromkeys(names)) or grammar_name(step.space)


def _add_sibling(graph: nx.MultiDiGraph[int], space: Pruned) -> int:
    """A part that is written shows its tree, and one that is to come shows its name."""
    if isinstance(space.part, Forest | Lexeme):
        kind, text = "leaf", printed(space.part, _pieces, _ARGUMENT)
    else:
        kind, text = "more", grammar_name(space)
    return add_node(graph, kind, [text], (), pruned=False, width=_SIBLING_WIDTH)


def _pieces(part: Any) -> list[Any]:
    if isinstance(part, Lexeme):
        return [repr(part.text.decode(errors="replace"))]
    if not isinstance(part, Forest):
        return ["None" if part is None else part.name]
    rule, parts, _ = next(iter(part.packs))
    return call_pieces(rule.shape[0].__name__, rule.placed(parts)) if rule.shape else [parts[0]]
