"""A picture's graph as DOT, for Graphviz, and as SVG, which needs no other program."""

from __future__ import annotations

from html import escape
from typing import NamedTuple

import networkx as nx

_INK, _GREY, _GREY_FILL, _CYCLE = "#1c2430", "#8b929b", "#f1f2f4", "#9a3fb5"
_FILLS = {"union": "#fff4d6", "join": "#dcebff", "leaf": "#dff5e1", "more": "#ffffff"}
_FAULTS = {"path": (_INK, "#fff0e8"), "refused": ("#a31515", "#ffdcdc")}
"""The ink and the fill on the way to a refused lexeme. All of it is pruned, and none is grey."""
_CHARACTER, _LINE, _PADDING, _GAP, _ROW = 7.3, 15, 8, 14, 46
"""In pixels: a character's width, a line's height, and the room in, beside and under a box."""


class _Box(NamedTuple):
    x: float
    """Of the middle of the box. `y` is of its top."""
    y: float
    width: float
    height: float


def as_dot(graph: nx.MultiDiGraph[int]) -> str:
    lines = ["digraph space {", "  ordering=out;", '  node [fontname="monospace", shape=box];']
    for number, node in graph.nodes.items():
        ink, fill = _colours(graph, number)
        style = "filled" + {"union": ",rounded", "more": ",dashed"}.get(node["kind"], "")
        lines.append(
            f"  {number} [label={_quoted(node['label'])}, tooltip={_quoted(node['note'])}, "
            f'style="{style}", color="{ink}", fontcolor="{ink}", fillcolor="{fill}"];'
        )
    for parent, child, _ in sorted(graph.edges(keys=True), key=lambda edge: (edge[0], edge[2])):
        ink = _GREY if _is_grey(graph, parent, child) else _INK
        lines.append(f'  {parent} -> {child} [color="{ink}"];')
    return "\n".join([*lines, "}\n"])


def _quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + text.replace("\n", "\\n") + '"'


def _is_grey(graph: nx.MultiDiGraph[int], *numbers: int) -> bool:
    return any(_colours(graph, number)[0] == _GREY for number in numbers)


def _colours(graph: nx.MultiDiGraph[int], number: int) -> tuple[str, str]:
    node = graph.nodes[number]
    if node["kind"] in _FAULTS:
        return _FAULTS[node["kind"]]
    return (_GREY, _GREY_FILL) if node["pruned"] else (_INK, _FILLS[node["kind"]])


def as_svg(graph: nx.MultiDiGraph[int]) -> str:
    boxes = _layout(graph)
    width = max(box.x + box.width / 2 for box in boxes.values()) + _ROW
    height = max(box.y + box.height for box in boxes.values()) + _ROW
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="monospace" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for parent, child, index in graph.edges(keys=True):
        pruned = _is_grey(graph, parent, child)
        along = (index + 1) / (max(key for _, _, key in graph.edges(parent, keys=True)) + 2)
        parts.append(_edge(boxes[parent], boxes[child], along, pruned))
    for number, (x, y, wide, high) in boxes.items():
        node, (ink, fill) = graph.nodes[number], _colours(graph, number)
        dashes = ' stroke-dasharray="4 3"' if node["kind"] == "more" else ""
        parts.append(
            f'<g class="{node["kind"]}{" pruned" * node["pruned"]}">'
            f"<title>{escape(node['note'])}</title>"
            f'<rect x="{x - wide / 2:.0f}" y="{y:.0f}" width="{wide:.0f}" height="{high:.0f}" '
            f'rx="{12 if node["kind"] == "union" else 2}" fill="{fill}" stroke="{ink}"{dashes}/>'
        )
        left, anchor = (
            (x - wide / 2 + _PADDING, "start") if node["kind"] == "path" else (x, "middle")
        )
        for row, line in enumerate(node["label"].split("\n"), start=1):
            parts.append(
                f'<text x="{left:.0f}" y="{y + row * _LINE:.0f}" text-anchor="{anchor}" '
                f'fill="{ink}" xml:space="preserve">{escape(line)}</text>'
            )
        parts.append("</g>")
    return "\n".join([*parts, "</svg>\n"])


def _layout(graph: nx.MultiDiGraph[int]) -> dict[int, _Box]:
    """The breadth-first tree, each node centred above its children. Other edges cross it."""
    tree = nx.bfs_tree(graph, 0)
    lines = {number: node["label"].split("\n") for number, node in graph.nodes.items()}
    widths = {n: _CHARACTER * max(map(len, label)) + 2 * _PADDING for n, label in lines.items()}
    # A subtree's outline: for each depth, its left and right ends, from the middle of its root.
    outlines: dict[int, list[tuple[float, float]]] = {}
    offsets: dict[int, float] = {0: 0}
    for number in nx.dfs_postorder_nodes(tree, 0):
        below: list[tuple[float, float]] = []
        children = sorted(tree[number], key=lambda child: min(graph[number][child]))
        for child in children:
            outline = outlines.pop(child)
            pairs = zip(below, outline, strict=False)
            at = offsets[child] = max((old[1] + _GAP - new[0] for old, new in pairs), default=0)
            moved = [(left + at, right + at) for left, right in outline]
            shared = [(old[0], new[1]) for old, new in zip(below, moved, strict=False)]
            below = shared + below[len(shared) :] + moved[len(shared) :]
        middle = offsets[children[-1]] / 2 if children else 0
        offsets.update({child: offsets[child] - middle for child in children})
        own = (-widths[number] / 2, widths[number] / 2)
        outlines[number] = [own, *[(left - middle, right - middle) for left, right in below]]
    boxes: dict[int, _Box] = {}
    y, margin = float(_GAP), _ROW - min(left for left, _ in outlines[0])
    for layer in nx.bfs_layers(tree, 0):
        for number in layer:
            x = next((boxes[parent].x for parent in tree.pred[number]), margin) + offsets[number]
            boxes[number] = _Box(x, y, widths[number], _LINE * len(lines[number]) + _PADDING)
        y += max(boxes[number].height for number in layer) + _ROW
    return boxes


def _edge(parent: _Box, child: _Box, along: float, pruned: bool) -> str:
    """An edge that does not go down closes a cycle or shares a part. It comes in from below."""
    x, y = parent.x + (along - 0.5) * parent.width, parent.y + parent.height
    down = child.y > parent.y
    end_x = child.x if down else child.x + (0.35 if x > child.x else -0.35) * child.width
    end_y, side = (child.y, -1) if down else (child.y + child.height, 1)
    ink = "#c4c9cf" if pruned else _INK if down else _CYCLE
    bend, dashes = (_ROW / 2, "") if down else (_ROW, ' stroke-dasharray="5 3"')
    return (
        f'<path d="M{x:.0f} {y:.0f}C{x:.0f} {y + bend:.0f} {end_x:.0f} {end_y + side * bend:.0f} '
        f'{end_x:.0f} {end_y:.0f}" fill="none" stroke="{ink}"{dashes}/>'
        f'<path d="M{end_x:.0f} {end_y:.0f}l-3 {side * 7}h6z" fill="{ink}"/>'
    )
