"""The space of a prefix as a graph, with what was pruned marked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from chopchop import ChopChopError, Constraint, Join, Leaf
from chopchop.reference.chart import Forest, Lexeme
from chopchop.reference.definition import OpenLeaf, Pruned
from chopchop.seeing.drawing import as_dot, as_svg
from chopchop.seeing.labels import add_node, arguments_of, grammar_name, named_calls
from chopchop.seeing.output import write
from chopchop.seeing.refusals import refusal_graph
from chopchop.space.narrowings import Narrowing, Restriction
from chopchop.syntax.positions import encoded
from chopchop.syntax.rules import Nonterminal

_WIDTH = 30
"""Of a label, in characters."""
_EXAMPLES = 3
"""The texts that an unfinished leaf shows."""


@dataclass(frozen=True, slots=True)
class Picture:
    """A graph that can be saved as SVG or DOT, and that shows itself in a notebook.

    `graph` has node 0 as its root. Each node has a `kind`, a `label`, a `note` and whether it is
    `pruned`. The kinds are union, join, leaf and more, and for a refused prefix, path and refused.
    An edge's key is the index of the child.
    """

    graph: nx.MultiDiGraph[int]

    def dot(self) -> str:
        return as_dot(self.graph)

    def svg(self) -> str:
        return as_svg(self.graph)

    def save(self, path: str | PathLike[str]) -> None:
        """Write SVG or DOT, by the file's extension."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".svg", ".dot", ".gv"):
            raise ChopChopError(f"cannot tell the format of {path}. End it in .svg or .dot")
        write(path, self.svg() if suffix == ".svg" else self.dot())

    def _repr_svg_(self) -> str:
        return self.svg()


def picture(constraint: Constraint, prefix: str | bytes = "", *, max_nodes: int = 80) -> Picture:
    """The space of the texts that start with `prefix`, or if there are none, why that is.

    Past `max_nodes`, parts are left closed.
    """
    if not isinstance(constraint, Constraint):
        raise ChopChopError(f"a picture is of a Constraint, not a {type(constraint).__name__}")
    if not isinstance(max_nodes, int) or max_nodes < 1:
        raise ChopChopError(f"a picture needs at least one node, not {max_nodes!r}")
    data = encoded(prefix, constraint.limits)
    if not constraint.realizable(data) and (explanation := constraint.explain(data)):
        return Picture(refusal_graph(constraint, data, explanation, max_nodes))
    return Picture(_SpaceGraph(max_nodes).built(constraint.space(data, reasons=True)))


class _SpaceGraph:
    """Opens the parts of a space one by one, while there is room for their children."""

    def __init__(self, max_nodes: int) -> None:
        self._graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
        self._max_nodes = max_nodes
        self._numbers: dict[Any, int] = {}
        self._closed: list[tuple[int, Any]] = []

    def built(self, root: Pruned) -> nx.MultiDiGraph[int]:
        graph = self._graph
        self._number(root)
        while self._closed:
            # What has been written is opened first, and what was pruned last.
            entry = min(self._closed, key=lambda e: (graph.nodes[e[0]]["pruned"], _is_ahead(e[1])))
            self._closed.remove(entry)
            number, space = entry
            parts = list(_parts(space))
            new = sum(_shown(part) not in self._numbers for _, part in parts)
            if new and len(graph) + new > self._max_nodes:
                label = graph.nodes[number]["label"]
                graph.add_node(number, kind="more", label=f"{label} …")
                continue
            for index, part in parts:
                graph.add_edge(number, self._number(part), index)
        return graph

    def _number(self, space: Any) -> int:
        space = _shown(space)
        if space not in self._numbers:
            pruned = isinstance(space, _LostOption) or space.is_empty
            number = add_node(self._graph, *_described(space), pruned=pruned, width=_WIDTH)
            self._numbers[space] = number
            self._closed.append((number, space))
        return self._numbers[space]


@dataclass(frozen=True, slots=True)
class _LostOption:
    """A constructor or terminal that the grammar has in `space`, and the pruners do not."""

    space: Pruned
    name: str


def _name(node: Any) -> str:
    return str(node.terminal if isinstance(node, Leaf) else type(node).__name__)


def _options(space: Pruned) -> list[Any]:
    options = list(space.alternatives)
    kept = {_name(option) for option in options}
    plain = space.pruning.of(space.part).alternatives
    lost = dict.fromkeys(_name(o) for o in plain if isinstance(o, Join | Leaf))
    return options + [_LostOption(space, name) for name in lost if name not in kept]


def _shown(space: Any) -> Any:
    """A choice of one is drawn as that one. The grammar's own recursion keeps its name."""
    seen = set()
    while isinstance(space, Pruned) and space not in seen and len(only := _options(space)) == 1:
        seen.add(space)
        if isinstance(space.part, Nonterminal):
            break
        space = only[0]
    return space


def _is_ahead(space: Any) -> bool:
    return isinstance(space, Pruned) and not isinstance(space.part, Forest | Lexeme)


def _parts(space: Any) -> Iterator[tuple[int, Any]]:
    if isinstance(space, Pruned):
        yield from enumerate(_options(space))
    elif isinstance(space, Join):
        yield from ((i, child) for i, child in enumerate(space.children) if child is not None)


def _described(space: Any) -> tuple[str, list[str], list[str]]:
    """A node's kind, the lines of its label, and what more there is to say of it."""
    if isinstance(space, _LostOption):
        return "join", [space.name], _reasons(space.space)
    if isinstance(space, Pruned):
        calls = named_calls(space)
        lines = [grammar_name(space), *[_call(call.narrowing, call.arguments) for call in calls]]
        pruners = [call for call in calls if not isinstance(call.narrowing, Restriction)]
        return "union", lines, [*_reasons(space), *[a for c in pruners for a in arguments_of(c)]]
    if isinstance(space, OpenLeaf):
        texts = [repr(text.decode()) for text in islice(space.texts(), _EXAMPLES + 1)]
        examples = " ".join(texts[:_EXAMPLES]) + " …" * (len(texts) > _EXAMPLES)
        written = space.written.decode(errors="replace")
        whys = [call.arguments[-1] for call in space.restrictions.calls if not texts]
        notes = [why(written) if callable(why) else why for why in whys if why]
        return "leaf", [space.terminal, examples or repr(written) * bool(written)], notes
    return (
        ("leaf", [repr(space.text)], [])
        if isinstance(space, Leaf)
        else ("join", [_name(space)], [])
    )


def _call(narrowing: Narrowing, arguments: tuple[Any, ...]) -> str:
    """A call, with those of its arguments that are short and plain."""
    arguments = (
        arguments[:-1] if isinstance(narrowing, Restriction) else arguments[narrowing.hidden :]
    )
    plain = [repr(value) if isinstance(value, str | int | float) else "" for value in arguments]
    shown = [text if 0 < len(text) <= _WIDTH // 2 else "…" for text in plain]
    return narrowing.name + (f"({', '.join(shown)})" if set(shown) - {"…"} else "")


def _reasons(space: Pruned) -> list[str]:
    return list(dict.fromkeys(why() if callable(why) else why for why in space.reasons))
